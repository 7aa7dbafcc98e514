"""What a result has to say, in a form that text, HTML, JSON and spreadsheets are all made from."""

import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from preflearn.display import text
from preflearn.display.escapes import plain
from preflearn.display.respondents import Respondents
from preflearn.errors import check_whole
from preflearn.files import FilePath

SUMMARY_ROWS = 30
_LABEL_COLUMNS = ("item", "assessor", "segment", "other")


Simple: TypeAlias = str | int | float | bool | None


def simple(value: object) -> Simple:
    """A value as JSON and workbooks hold it: text, a finite number, a truth value or None."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    return value if isinstance(value, str | int) else str(value)


class Column(NamedTuple):
    heading: str
    cells: list[str]
    numeric: bool


@dataclass(frozen=True)
class Table:
    """A table whose index and whose columns, where they have a name, hold the user's labels.

    Attributes:
        name: Its key in JSON, and its sheet in a workbook.
        probabilities, shares: The columns to show as percentages.
        shown: False for a table that is only exported.
    """

    name: str
    frame: pd.DataFrame
    caption: str = ""
    probabilities: Collection[Any] = ()
    shares: Collection[Any] = ()
    shown: bool = True

    def flat(self) -> pd.DataFrame:
        """The table with its labels as the first columns."""
        named = self.frame.index.names[0] is not None
        return self.frame.reset_index(drop=not named, allow_duplicates=True)

    def simple_columns(self) -> tuple[list[str], list[list[Simple]]]:
        """The headings and the columns of the flat table, unrounded."""
        frame = self.flat()
        columns = [[simple(value) for value in column.tolist()] for _, column in frame.items()]
        return [str(name) for name in frame.columns], columns

    def columns(self, rows: int | None = None) -> list[Column]:
        """The first rows as text. A `low` and a `high` column become one interval."""
        frame = self.flat().iloc[:rows]
        n_labels = frame.shape[1] - self.frame.shape[1]
        columns: list[Column] = []
        for position, (name, values) in enumerate(frame.items()):
            if position >= n_labels and self.frame.columns.name is not None:
                columns.append(Column(plain(name), self._cells(name, values), True))
            elif position < n_labels or name in _LABEL_COLUMNS:
                columns.append(Column(_heading(name), [plain(label) for label in values], False))
            elif self._ends_interval(name, frame.columns[position - 1]):
                both = text.numbers(pd.concat([frame.iloc[:, position - 1], values]))
                ends = zip(both[: len(values)], both[len(values) :], strict=True)
                cells = [low if low == high else f"{low} to {high}" for low, high in ends]
                columns[-1] = Column(_heading(name[:-4] + "95% interval"), cells, True)
            else:
                numeric = pd.api.types.is_numeric_dtype(values)
                column = Column(_heading(name), self._cells(name, values), numeric)
                columns.insert(0 if name == "rank" else len(columns), column)
        return columns

    def _ends_interval(self, name: str, before: Any) -> bool:
        paired = name.endswith("high") and before == name[:-4] + "low"
        return paired and name not in self.probabilities

    def _cells(self, name: Any, values: pd.Series) -> list[str]:
        if name in self.probabilities:
            return [text.percent(value) for value in values]
        if name in self.shares:
            return [text.share(value) for value in values]
        return text.numbers(values)

    def lines(self, rows: int | None, width: int) -> list[str]:
        """The table in fixed-width text. Labels give way first where `width` is short."""
        from rich.cells import cell_len

        columns = self.columns(rows)
        sizes = [max(map(cell_len, [column.heading, *column.cells])) for column in columns]
        words = [i for i, column in enumerate(columns) if not column.numeric]
        while words and sum(sizes) + 2 * len(sizes) - 2 > width:
            widest = max(words, key=sizes.__getitem__)
            if sizes[widest] <= 18:
                break
            sizes[widest] = min(sizes[widest] - 1, width)
        padded = []
        for (heading, cells, numeric), size in zip(columns, sizes, strict=True):
            cells = [heading, *cells] if numeric else text.shortened([heading, *cells], size)
            size = max(map(cell_len, cells))
            gaps = [(cell, " " * (size - cell_len(cell))) for cell in cells]
            padded.append([gap + cell if numeric else cell + gap for cell, gap in gaps])
        lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
        hidden = len(self.frame) - (len(lines) - 1)
        return lines + [f"... and {hidden:,} more"] * (hidden > 0)


def _heading(name: Any) -> str:
    words = plain(name)
    if words.startswith("p_"):
        return f"P({words[2:]})"
    return words[:1].upper() + words[1:].replace("_", " ")


@dataclass(frozen=True)
class Overview:
    """The main table comes first in `tables`.

    Attributes:
        subject: The data, in a phrase.
        verdict: The line on convergence, if there is one.
        facts: Single values by name, for JSON.
    """

    title: str
    subject: str
    tables: tuple[Table, ...]
    verdict: str = ""
    notes: tuple[str, ...] = ()
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def converged(self) -> bool:
        """True too for an answer that needed no sampling."""
        return bool(self.facts.get("converged", True))

    def led_by(self, table: Table) -> "Overview":
        """With another main table. The rest are then only exported."""
        hidden = (replace(each, shown=False) for each in self.tables)
        return replace(self, tables=(table, *hidden))

    def without_labels(self, respondents: Respondents) -> "Overview":
        """With a number for each respondent whom the notes name."""
        return replace(self, notes=respondents.unnamed(self.notes))

    def text(self, rows: int | None = SUMMARY_ROWS, width: int = 100) -> str:
        """Plain text, with at most `rows` rows of each table."""

        def prose(*paragraphs: str) -> list[str]:
            return [
                line
                for each in paragraphs
                for line in textwrap.wrap(plain(each), width, break_on_hyphens=False)
            ]

        blocks = [prose(self.title, self.subject)]
        blocks += [prose(t.caption) + t.lines(rows, width) for t in self.tables if t.shown]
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
