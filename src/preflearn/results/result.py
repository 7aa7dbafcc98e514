"""What every result has, whether it is a posterior or a single estimate."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, ClassVar, Self

import pandas as pd

from preflearn.data import Dataset
from preflearn.display.names import Names
from preflearn.display.overview import Overview, Presentable
from preflearn.display.result_tables import overview_of
from preflearn.errors import check_whole
from preflearn.files import FilePath
from preflearn.results.people import people_table
from preflearn.results.plots import Plots


class Result(Presentable):
    """The outcome of fitting `model` to `data`.

    Attributes:
        title: The model in words, with any choice that was made for the user.
        notes: What a user should know before trusting the answers.
        tag: Names its kind in a saved fit, where the model picks the class. It never changes.
    """

    tag: ClassVar[str]

    def __init__(self, model: Any, data: Dataset, title: str, notes: tuple[str, ...]) -> None:
        self.model, self.data, self.items = model, data, data.items
        self.title, self.notes = title, notes

    def overview(self) -> Overview:
        return overview_of(self)

    @property
    def plot(self) -> Plots:
        """The figures: `plot.heatmap()` and its siblings."""
        return Plots(self)

    def people(
        self, count: int | None = None, *, names: Mapping[Any, str] | None = None
    ) -> pd.DataFrame:
        """The report's table of individuals, for the first `count` assessors or for all."""
        if count is not None:
            check_whole("count", count)
        return people_table(self, count or len(self.data.assessors), Names(self.items, names))

    def report(
        self, path: FilePath, title: str | None = None, *, names: Mapping[Any, str] | None = None
    ) -> None:
        """Write one self-contained HTML page that a non-statistician can read.

        `names` says what to call the items, where their labels are codes.
        """
        from preflearn.display.report import write_report

        write_report(self, path, title, names=names)

    def save(self, path: FilePath) -> None:
        """Write the result and its data to one file, which `preflearn.load` opens."""
        from preflearn.io.archive import write_archive
        from preflearn.io.saved_data import data_state

        options = {field.name: getattr(self.model, field.name) for field in fields(self.model)}
        content = {"model": type(self.model).__name__, "options": options}
        content |= {"data": data_state(self.data), "result": self.tag}
        write_archive(path, content | {"state": self.saved_state()})

    def saved_state(self) -> dict[str, Any]:
        """All but the model and the data. Every later release must be able to read it."""
        raise NotImplementedError

    @classmethod
    def from_saved_state(cls, model: Any, data: Dataset, state: dict[str, Any]) -> Self:
        raise NotImplementedError
