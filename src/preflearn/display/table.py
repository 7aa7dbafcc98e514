"""One table of a result, and how its cells read as text."""

import math
import textwrap
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from preflearn.display import text
from preflearn.display.escapes import plain

Simple: TypeAlias = str | int | float | bool | None

_LABEL_COLUMNS = ("item", "assessor", "segment", "other", "next_item")
_GAP = "  "
_NARROWEST_LABELS = 18
# An aside is not worth cutting labels shorter than this.
_COMFORTABLE_LABELS = 26


class Section(Enum):
    """Where a table goes in a report. Details are folded away, below the order."""

    ANSWER = "answer"
    DETAILS = "details"
    GROUPS = "groups"
    MODEL = "model"


class Column(NamedTuple):
    """Cells as text. `ranges` has, if anything, an interval to put in brackets after each."""

    heading: str
    cells: list[str]
    numeric: bool
    ranges: Sequence[str] = ()

    def for_rows(self, rows: int) -> "Column":
        """Cut, or filled with empty cells, to so many rows."""

        def fitted(texts: Sequence[str]) -> list[str]:
            return [*texts[:rows], *[""] * (rows - len(texts))]

        return self._replace(cells=fitted(self.cells), ranges=fitted(self.ranges))

    def with_ranges_in_cells(self) -> "Column":
        """The values stay one above another."""
        brackets = [f"({each})" if each else "" for each in self.ranges]
        width = max(map(len, brackets), default=0)
        each = zip(self.cells, brackets, strict=True)
        cells = [f"{cell} {after:{width}}" for cell, after in each]
        return Column(self.heading, cells, self.numeric)


@dataclass(frozen=True)
class Table:
    """A table whose index and whose columns, where they have a name, hold the user's labels.

    Attributes:
        name: Its key in JSON, and its sheet in a workbook.
        probabilities, shares: The columns to show as percentages.
        shown: False for a table that is left out of the summary.
        heading: Its title in a report, if not its name.
        aside, aside_note: A last column for a summary that has room for it, and what it means.
        by_respondent: Whether its index has the assessors' labels, which are not handed on.
        unprinted: Columns that are only exported.
        headings, decimals: By column, how to print it if not as usual. An interval goes by its
            upper end.
    """

    name: str
    frame: pd.DataFrame
    caption: str = ""
    probabilities: Collection[Hashable] = ()
    shares: Collection[Hashable] = ()
    shown: bool = True
    section: Section = Section.ANSWER
    heading: str = ""
    aside: Column | None = None
    aside_note: str = ""
    by_respondent: bool = False
    unprinted: Collection[Hashable] = ()
    headings: Mapping[str, str] = field(default_factory=dict)
    decimals: Mapping[str, int] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return self.heading or _heading(self.name)

    def without_caption(self) -> "Table":
        return replace(self, caption="")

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
        """The first rows as text. `rank` leads, and a `low` and a `high` become one interval."""
        frame = self.flat().iloc[:rows]
        n_index_columns = frame.shape[1] - self.frame.shape[1]
        has_labels_as_headings = self.frame.columns.name is not None
        columns: list[Column] = []
        for position, (name, values) in enumerate(frame.items()):
            is_index = position < n_index_columns
            if name in self.unprinted:
                continue
            if has_labels_as_headings and not is_index:
                columns.append(Column(plain(name), self._cells(name, values), numeric=True))
            elif is_index or name in _LABEL_COLUMNS:
                columns.append(Column(_heading(name), text.each(plain, values), numeric=False))
            elif self._ends_interval(name, before=frame.columns[position - 1]):
                columns[-1] = self._interval(name, frame.iloc[:, position - 1], values)
            else:
                numeric = pd.api.types.is_numeric_dtype(values)
                column = Column(
                    self.headings.get(name, _heading(name)), self._cells(name, values), numeric
                )
                columns.insert(0 if name == "rank" else len(columns), column)
        return columns

    def columns_with_aside(self, rows: int | None) -> list[Column]:
        columns = self.columns(rows)
        if self.aside is None:
            return columns
        return [*columns, self.aside.for_rows(len(columns[0].cells)).with_ranges_in_cells()]

    def lines(self, rows: int | None, width: int) -> list[str]:
        """The table in fixed-width text."""
        columns = self.columns_with_aside(rows)
        note = self.aside_note
        if self.aside and _length(_widths(columns, width, _COMFORTABLE_LABELS)) > width:
            columns.pop()
            note = ""
        aligned = map(_aligned, columns, _widths(columns, width))
        lines = [_GAP.join(cells).rstrip() for cells in zip(*aligned, strict=True)]
        if hidden := len(self.frame) - len(columns[0].cells):
            lines.append(f"... and {hidden:,} more")
        return lines + textwrap.wrap(note, width)

    def _ends_interval(self, name: str, before: Hashable) -> bool:
        is_paired = name.endswith("high") and before == name.removesuffix("high") + "low"
        return is_paired and name not in self.probabilities

    def _cells(self, name: Hashable, values: pd.Series) -> list[str]:
        if name in self.probabilities:
            return text.each(text.percent, values)
        if name in self.shares:
            return text.each(text.share, values)
        return text.numbers(values, self.decimals.get(str(name)))

    def _interval(self, name: str, low: pd.Series, high: pd.Series) -> Column:
        # Both ends get the same number of decimals.
        ends = text.numbers(pd.concat([low, high]), self.decimals.get(name))
        cells = list(map(text.span, ends[: len(low)], ends[len(low) :]))
        heading = self.headings.get(name, _heading(name.removesuffix("high") + "95% interval"))
        return Column(heading, cells, numeric=True)


def simple(value: object) -> Simple:
    """A value as JSON and workbooks hold it: text, a finite number, a truth value or None."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    return value if isinstance(value, str | int) else str(value)


def _heading(name: Hashable) -> str:
    words = plain(name)
    if words.startswith("p_"):
        return f"P({words.removeprefix('p_')})"
    return words[:1].upper() + words[1:].replace("_", " ")


def _length(widths: list[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _widths(columns: list[Column], room: int, narrowest: int = _NARROWEST_LABELS) -> list[int]:
    """Where there is not room for all, the widest labels give way."""
    widths = [max(_cell_widths([column.heading, *column.cells])) for column in columns]
    labels = [position for position, column in enumerate(columns) if not column.numeric]
    while labels and _length(widths) > room:
        widest = max(labels, key=lambda position: widths[position])
        if widths[widest] <= narrowest:
            break
        widths[widest] = min(widths[widest] - 1, room)
    return widths


def _aligned(column: Column, width: int) -> list[str]:
    """The heading and the cells, with numbers to the right."""
    cells = [column.heading, *column.cells]
    # A long table repeats most of its cells.
    distinct = list(dict.fromkeys(cells))
    shown = distinct if column.numeric else text.shortened(distinct, width)
    widths = _cell_widths(shown)
    width = max(widths)
    pad = str.rjust if column.numeric else str.ljust
    padded = {
        cell: pad(short, len(short) + width - own)
        for cell, short, own in zip(distinct, shown, widths, strict=True)
    }
    return [padded[cell] for cell in cells]


def _cell_widths(cells: list[str]) -> list[int]:
    """In a terminal, where some characters take two places and some take none."""
    if all(map(str.isascii, cells)):
        return list(map(len, cells))
    from rich.cells import cell_len

    return list(map(cell_len, cells))
