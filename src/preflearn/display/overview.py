"""What a result has to say, in a form that text, HTML, JSON and spreadsheets are all made from."""

import textwrap
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace

import pandas as pd

from preflearn.display.escapes import plain
from preflearn.display.respondents import Respondents
from preflearn.display.table import Table
from preflearn.errors import check_whole
from preflearn.files import FilePath

SUMMARY_ROWS = 30


@dataclass(frozen=True)
class Overview:
    """The main table comes first in `tables`.

    Attributes:
        subject: The data, in a phrase.
        verdict: The line on convergence, if there is one.
        facts: Single values by name, for JSON.
        check: Whether the result suits its data, in a sentence or two.
    """

    title: str
    subject: str
    tables: tuple[Table, ...]
    verdict: str = ""
    notes: tuple[str, ...] = ()
    facts: dict[str, object] = field(default_factory=dict)
    check: str = ""

    @property
    def converged(self) -> bool:
        """True too for an answer that needed no sampling."""
        return bool(self.facts.get("converged", True))

    def table(self, name: str) -> Table | None:
        return next((table for table in self.tables if table.name == name), None)

    def frame(self, name: str) -> pd.DataFrame | None:
        table = self.table(name)
        return None if table is None else table.frame

    def led_by(self, table: Table) -> "Overview":
        """With another main table. The rest are then only exported."""
        hidden = (replace(each, shown=False) for each in self.tables)
        return replace(self, tables=(table, *hidden))

    def without_labels(self, respondents: Respondents) -> "Overview":
        """With a number for each respondent whom the notes name, or who has a row of her own."""
        tables = (
            replace(table, frame=table.frame.set_axis(respondents.numbered(table.frame.index)))
            if table.by_respondent
            else table
            for table in self.tables
        )
        return replace(self, tables=tuple(tables), notes=respondents.unnamed(self.notes))

    def text(self, rows: int | None = SUMMARY_ROWS, width: int = 100) -> str:
        """Plain text, with at most `rows` rows of each table."""

        def prose(*paragraphs: str) -> list[str]:
            return [
                line
                for each in paragraphs
                for line in textwrap.wrap(plain(each), width, break_on_hyphens=False)
            ]

        blocks = [prose(self.title, self.subject)]
        for table in self.tables:
            if table.shown:
                blocks.append(prose(table.caption) + table.lines(rows, width))
        blocks.append(prose(self.check))
        blocks.append(prose(self.verdict, *(f"Note: {note}" for note in self.notes)))
        return "\n\n".join("\n".join(block) for block in blocks if block)


class Presentable(ABC):
    """Shows itself in a terminal or a notebook, and exports its tables."""

    @abstractmethod
    def overview(self) -> Overview:
        """The tables and remarks that `summary` and `export` are made from."""

    @abstractmethod
    def respondents(self) -> Respondents:
        """Those whom the overview may name."""

    def overview_to_share(self, people: bool) -> Overview:
        """The overview with respondents by number, unless `people` asks for their labels."""
        overview = self.overview()
        return overview if people else overview.without_labels(self.respondents())

    def summary(self, rows: int | None = SUMMARY_ROWS) -> str:
        """The answer, the model and the data as text, with at most `rows` rows of each table."""
        if rows is not None:
            check_whole("rows", rows, least=0)
        return self.overview().text(rows)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from preflearn.display.pages import render

        return render("notebook.html", overview=self.overview(), rows=SUMMARY_ROWS)

    def export(self, path: FilePath, *, people: bool = False) -> None:
        """Write every table to .xlsx or .json, or the main one to .csv or .tsv.

        Args:
            people: Show the respondents' labels. Without it they appear by number.
        """
        from preflearn.display.export import export

        export(self.overview_to_share(people), path)
