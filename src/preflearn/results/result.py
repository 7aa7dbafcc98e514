"""What every result has, whether it is a posterior or a single estimate."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd

from preflearn.data import Dataset, Preferences
from preflearn.data.pair_covariates import covariate_names, stored_columns
from preflearn.display.names import Names
from preflearn.display.overview import Overview, Presentable
from preflearn.display.respondents import Respondents
from preflearn.errors import check_whole
from preflearn.files import FilePath
from preflearn.results.checks import Check

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from preflearn.results.plots import Plots

# The options that name further columns, whichever model has them.
_COLUMN_OPTIONS = ("covariates", "assessor_covariates", "context")


class Result(Presentable):
    """The outcome of fitting `model` to `data`.

    Attributes:
        title: The model in words, with any choice that was made for the user.
        notes: What a user should know before trusting the answers.
        tag: Names its kind in a saved fit, where the model picks the class. It never changes.
    """

    tag: ClassVar[str]
    _check: Check | None = None

    def __init__(self, model: Any, data: Dataset, title: str, notes: tuple[str, ...]) -> None:
        self.model = model
        self.data = data
        self.items = data.items
        self.title = title
        self.notes = notes

    @property
    def has_individuals(self) -> bool:
        """Whether it knows each assessor's own preferences, and so can `recommend`."""
        return False

    def check(self) -> Check:
        """Whether it suits the data: `passed`, a `verdict`, and a `table` of what it misses most.

        It looks for a majority against the order, a cycle of majorities and an item that divides
        people, and holds a model's own expectations against the answers.
        """
        if self._check is None:
            self._check = self._examined(self.data)
        return self._check

    def restore_check(self, state: dict[str, Any]) -> None:
        self._check = Check.from_saved_state(self.items, state)

    def _examined(self, data: Dataset) -> Check:
        return Check(self.items, obstacle="this model gives no one order")

    def respondents(self) -> Respondents:
        return Respondents(self.data)

    @property
    def plot(self) -> "Plots":
        """The figures: `plot.heatmap()` and its siblings."""
        from preflearn.results.plots import Plots

        return Plots(self)

    def main_figure(self, *, people: bool = False) -> "Figure":
        """The figure that `--out NAME.png` writes."""
        return self.plot.intervals()

    def people(
        self, count: int | None = None, *, names: Mapping[Any, str] | None = None
    ) -> pd.DataFrame:
        """The report's table of individuals, for the first `count` assessors or for all."""
        from preflearn.results.people import people_table

        if count is not None:
            check_whole("count", count)
        return people_table(self, count or len(self.data.assessors), Names(self.items, names))

    def report(
        self,
        path: FilePath,
        title: str | None = None,
        *,
        names: Mapping[Any, str] | None = None,
        people: bool = False,
        segments: Overview | None = None,
    ) -> None:
        """Write one self-contained HTML page that a non-statistician can read.

        Args:
            names: What to call the items, where their labels are codes.
            people: Show the respondents' labels. Without it they appear by number.
            segments: A comparison of groups to put in it, as `Segments.report` does.
        """
        from preflearn.results.report import write_report

        write_report(self, path, title, segments=segments, names=names, people=people)

    def save(self, path: FilePath, *, keep: Iterable[Hashable] = ()) -> None:
        """Write the result and its data to one file, which `preflearn.load` opens.

        Args:
            keep: Further columns to store, besides those that the fit used. The assessors'
                labels are always stored.
        """
        from preflearn.io.archive import write_archive

        write_archive(path, self.saved_content(keep))

    def saved_content(self, keep: Iterable[Hashable]) -> dict[str, Any]:
        from preflearn.io.saved_data import columns_to_keep, data_state

        data = self.data.keeping(columns_to_keep(self.data, keep))
        return {
            "model": type(self.model).__name__,
            "options": self._options,
            "data": data_state(data, self.columns_used),
            "result": self.tag,
            "state": self.saved_state(),
            "check": self.check().saved_state(),
        }

    def columns_used(self, part: Preferences) -> set[Hashable]:
        """The further columns of one part of the data that the answers rest on."""
        options = self._options
        used = {name for option in _COLUMN_OPTIONS for name in options.get(option, ())}
        of_sides = covariate_names(self.data, options.get("covariates", ()))
        return used.union(*(stored_columns(part, name) for name in of_sides))

    @property
    def _options(self) -> dict[str, Any]:
        return {field.name: getattr(self.model, field.name) for field in fields(self.model)}

    def saved_state(self) -> dict[str, Any]:
        """All but the model and the data. Every later release must be able to read it."""
        raise NotImplementedError

    @classmethod
    def from_saved_state(cls, model: Any, data: Dataset, state: dict[str, Any]) -> Self:
        raise NotImplementedError
