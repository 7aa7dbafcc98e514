"""A file's rows and columns, whatever its format was."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.spellings import keyword, parse_dates
from preflearn.data.tables import LARGEST_EXACT_FLOAT, THOUSANDS_OR_DECIMALS, refuse
from preflearn.data.threads import in_threads
from preflearn.errors import DataError, counted, listed
from preflearn.io.reading import values

NO_ROWS = "There are no data: the file has a header, but no rows."
MANY_ROWS = 2**15
MOST_EXACT_DIGITS = 15

_TOTALS = {"total", "totals", "grandtotal", "sum", "mean", "average"}
_SAMPLE_CELLS = 200_000
_FEWEST_SAMPLE_ROWS = 100
_MOST_SAMPLE_ROWS = 2000
# Why a cell gave no number: it is text, or it could have thousands or decimals.
_TEXT = 1
_UNSURE = 2


class Parsed(NamedTuple):
    """A column's numbers, with NaN where there is none.

    Attributes:
        unread: Not zero for a cell that is filled, but is not plainly a number.
    """

    numbers: Array
    unread: Array


class Heading(NamedTuple):
    """What the header says of a column. In a survey, several columns share a `question`."""

    name: str
    label: str
    question: str = ""


@dataclass
class Table:
    """Columns with distinct names. Text is tidy, and an empty cell is missing.

    Text is also categorical, except in a long column whose cells mostly differ: coding those
    takes ten times as long as parsing them, and is left to `labels`.

    Attributes:
        cells: The columns. Among thousands, a dict finds one far faster than a DataFrame.
        notes: How the file was read so far.
        survey: Whether this is a survey tool's export, in which everyone saw every item.
        european: Whether a point may separate thousands.
        spelled: Gives a column that was parsed as numbers as the file spells it, or None if
            that is as Python would. Formats that store types have no need of it.
        facts: Columns that are items only if their ranks prove it, such as a folder's day=12.
        nested: The fields that held objects. Their parts may be columns, as `chosen.text`.
        steps: For a grid's column whose labels stand for codes, each label as a step of a scale.
        rows: Each row's number in the file, once any row is left out.
    """

    cells: dict[str, pd.Series]
    headings: dict[str, Heading]
    notes: list[str]
    survey: bool = False
    european: bool = False
    spelled: Callable[[str], pd.Series | None] | None = None
    facts: Collection[str] = ()
    nested: Collection[str] = ()
    steps: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    rows: Array | None = None
    n_empty: int = field(default=0, init=False)
    _sample: "Table | None" = field(default=None, init=False)
    _parsed: dict[tuple[str, str], tuple[pd.Series, Parsed]] = field(
        default_factory=dict, init=False
    )

    def __post_init__(self) -> None:
        if not len(self):
            raise DataError(NO_ROWS)
        text = self._text()
        columns = [self.cells[name] for name in text]
        many = len(self) > MANY_ROWS
        tidied = in_threads(_long_text, columns) if many else map(_categorical, columns)
        self.cells.update(zip(text, tidied, strict=True))
        self.drop_empty(self.names)
        self._drop_repeated_headers()
        self._drop_totals()

    def __len__(self) -> int:
        return len(next(iter(self.cells.values())))

    @property
    def names(self) -> list[str]:
        return list(self.cells)

    @property
    def row_numbers(self) -> Array:
        return np.arange(1, len(self) + 1) if self.rows is None else self.rows

    def is_text(self, name: str) -> bool:
        return bool(self.cells[name].dtype.kind == "O")

    def copy(self) -> "Table":
        """A table that shares the cells, but loses rows and gains notes on its own."""
        other = copy(self)
        other.cells = dict(self.cells)
        other.notes = list(self.notes)
        return other

    def replace(self, name: str, column: pd.Series) -> None:
        """Go on with other cells in one column."""
        self.cells[name] = column.rename(name)
        self._sample = None

    def keep(self, rows: Array) -> None:
        """Go on with these rows, given by position or by mask."""
        positions = np.flatnonzero(rows) if rows.dtype == bool else rows
        index = pd.RangeIndex(len(positions))
        self.cells = {
            name: pd.Series(_array_of(column).take(positions), index, name=name, copy=False)
            for name, column in self.cells.items()
        }
        self._sample = None
        self._parsed = {}
        self.rows = positions + 1 if self.rows is None else self.rows[positions]

    def drop_empty(self, names: Sequence[str]) -> None:
        """Leave out, and count, the rows that have nothing in these columns."""
        empty = np.ones(len(self), dtype=bool)
        for name in names:
            empty &= self.cells[name].isna().to_numpy()
            if not empty.any():
                return
        if empty.all():
            raise DataError(f"There are no data: every row of {listed(names)} is empty.")
        self.n_empty += int(empty.sum())
        self.keep(~empty)

    def labels(self, name: str) -> pd.Series:
        """A column as a categorical of labels, spelled as in the file."""
        column = self.cells[name]
        if self.is_text(name):
            if not _is_coded(column):
                self.cells[name] = _categorical(column)
            return self.cells[name]
        if self.spelled is not None and (text := self.spelled(name)) is not None:
            text = text if self.rows is None else text.iloc[self.rows - 1]
            return _categorical(text).rename(name)
        codes, labels = pd.factorize(column)
        labels = pd.Index(labels.to_numpy()) if labels.dtype.kind in "iu" else labels
        labels = labels if self.spelled is None else values.as_text(labels)
        return pd.Series(pd.Categorical.from_codes(codes, labels, validate=False), name=name)

    def ids(self, *names: str) -> list[pd.Series]:
        """Like `labels`, but columns that all hold plain whole numbers stay numbers for now."""
        plain = all(self.cells[name].dtype.kind == "i" for name in names)
        if plain and (self.spelled is None or all(self.spelled(name) is None for name in names)):
            return [self.cells[name] for name in names]
        return [self.labels(name) for name in names]

    def numbers(self, name: str, what: str = "a number") -> pd.Series:
        """A column of numbers, with NaN for an empty cell. Other text is an error."""
        column = self.cells[name]
        if not self.is_text(name):
            return column
        parsed, unread = self.parse(name, what)
        refuse(unread == _TEXT, column, f"{{}} is text, and {what} must be a number.")
        refuse(unread == _UNSURE, column, THOUSANDS_OR_DECIMALS)
        return pd.Series(parsed, name=name, copy=False)

    def parse(self, name: str, what: str = "a number") -> Parsed:
        """The numbers in a column. "A rank" or "a rating" may be in words, such as "2nd"."""
        if len(self) > _MOST_SAMPLE_ROWS:
            return self._parse(name, what)
        # Each layout looks at the sample, and each remedy that is tried does so again.
        column, parsed = self._parsed.get((name, what), (None, None))
        if parsed is None or column is not self.cells[name]:
            parsed = self._parse(name, what)
            self._parsed[name, what] = self.cells[name], parsed
        return parsed

    def _parse(self, name: str, what: str) -> Parsed:
        column = self.cells[name]
        kind = column.dtype.kind
        if kind in "mM":
            return Parsed(np.full(len(self), np.nan), column.notna().to_numpy())
        if kind != "O":
            numbers = np.asarray(column.values, dtype=float)
            return Parsed(numbers, np.zeros(len(numbers), np.int8))
        column = self.labels(name)
        texts = [str(text) for text in column.cat.categories.tolist()]
        parsed, unsure = values.parse_numbers(texts, european=self.european)
        unread = np.where(unsure, _UNSURE, 0).astype(np.int8)
        for code in np.flatnonzero(np.isnan(parsed)):
            if what in ("a rank", "a rating"):
                parsed[code] = values.worded_number(texts[code], rank=what == "a rank")
            if np.isnan(parsed[code]) and texts[code].lower() not in values.NO_ANSWER:
                unread[code] = _TEXT
        # The code of an empty cell is -1, and so picks what is appended.
        codes = codes_of(column)
        return Parsed(np.append(parsed, np.nan)[codes], np.append(unread, np.int8(0))[codes])

    def sample(self) -> "Table":
        """Rows from all over the table, to tell what its columns hold."""
        size = min(max(_SAMPLE_CELLS // len(self.cells), _FEWEST_SAMPLE_ROWS), _MOST_SAMPLE_ROWS)
        if len(self) <= size:
            self.cells |= {name: self.labels(name) for name in self._text()}
            return self
        if self._sample is None:
            some = copy(self)
            some.keep(np.sort(np.random.default_rng(0).choice(len(self), size, replace=False)))
            some.cells |= {name: _categorical(some.cells[name]) for name in some._text()}
            self._sample = some
        return self._sample

    def covariate(self, name: str) -> pd.Series:
        """A column as numbers if that loses nothing, and otherwise as plain text."""
        column = self.cells[name]
        if not self.is_text(name):
            if self.spelled is None:
                return column
            whole = column.dtype.kind == "i"
            # One empty row is enough to turn whole numbers into floats.
            if self.rows is not None and column.dtype.kind == "f":
                whole = ((column % 1 == 0) & (abs(column) < LARGEST_EXACT_FLOAT)).all()
            return column.astype(np.int64) if whole else column
        codes, labels = texts_of(column)
        if self.spelled is not None and all(map(_is_quantity, labels)):
            parsed, unread = self.parse(name)
            if not unread.any() and not np.isnan(parsed).all():
                return pd.Series(parsed, name=name)
        return pd.Series(labels.array.take(codes, allow_fill=True), name=name)

    def time(self, name: str) -> pd.Series:
        """A column as dates where they are certain, and otherwise as it is."""
        if self.is_text(name) and self.cells[name].notna().any():
            codes, labels = texts_of(self.cells[name])
            labels = labels.astype(str)
            if values.is_number(labels[0]) and labels[0].count(".") < 2:
                return self.covariate(name)
            if (dates := parse_dates(labels)) is not None:
                return pd.Series(dates.array.take(codes, allow_fill=True))
            self.notes.append("The times were kept as text, since their format is not certain.")
        return self.covariate(name)

    def _drop_repeated_headers(self) -> None:
        """Files that were joined end to end have a header for each part."""
        if len(self.names) < 2:
            return
        repeated = np.ones(len(self), dtype=bool)
        for name, column in self.cells.items():
            if not self.is_text(name):
                return
            repeated &= (column == name).to_numpy(bool, na_value=False)
            if not repeated.any():
                return
        if not repeated.all():
            self.notes.append(f"Left out {counted(int(repeated.sum()), 'repeat')} of the header.")
            self.keep(~repeated)

    def _drop_totals(self) -> None:
        """A last row with a word such as "Total", which no other row has, and then numbers."""
        if len(self) < 3:
            return
        last = ((name, column.array[-1]) for name, column in self.cells.items())
        rest = ((name, cell) for name, cell in last if pd.notna(cell))
        name, word = next(rest)
        if (
            keyword(word) in _TOTALS
            and all(values.is_number(str(cell)) for _, cell in rest)
            and not any((self.cells[other].iloc[:-1] == word).any() for other in self._text())
        ):
            self.notes.append("Left out the last row, which has totals.")
            self.keep(np.arange(len(self) - 1))
            self.cells[name] = _categorical(self.cells[name])

    def _text(self) -> list[str]:
        return list(filter(self.is_text, self.names))


def codes_of(column: pd.Series) -> Array:
    """A categorical's codes, with -1 for an empty cell."""
    codes: Array = column.array.codes
    return codes


def texts_of(column: pd.Series) -> tuple[Array, pd.Index]:
    """Each cell's position among some texts, or -1 if it is empty. The texts may have repeats."""
    if _is_coded(column):
        return codes_of(column), column.cat.categories
    filled = column.notna().to_numpy()
    texts = pd.Index(column if filled.all() else column[filled])
    return np.where(filled, np.cumsum(filled) - 1, -1), texts


def named(headings: Sequence[Heading]) -> dict[str, Heading]:
    """Headings by distinct names. A name that is blank or repeated gains its column's number."""
    times = Counter(heading.name for heading in headings)
    by_name = {}
    for number, heading in enumerate(headings, 1):
        is_distinct = heading.name and times[heading.name] == 1
        name = heading.name if is_distinct else f"{heading.name} (column {number})".strip()
        by_name[name] = heading
    return by_name


def _array_of(column: pd.Series) -> "Array | pd.api.extensions.ExtensionArray":
    """Pandas's wrapper around a plain array costs more than taking a few hundred cells."""
    return column.values if isinstance(column.dtype, np.dtype) else column.array


def _is_coded(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def _long_text(column: pd.Series) -> pd.Series:
    """A long column of text, tidied, and coded unless its cells mostly differ."""
    if _is_coded(column) or not values.mostly_differ(column.iloc[:MANY_ROWS]):
        return _categorical(column)
    codes, labels = texts_of(column)
    if (tidied := values.tidied(labels)) is labels:
        return column
    return pd.Series(tidied.array.take(codes, allow_fill=True), name=column.name, copy=False)


def _categorical(column: pd.Series) -> pd.Series:
    return pd.Series(values.as_labels(*values.Coded.of(column)), name=column.name, copy=False)


def _is_quantity(text: str) -> bool:
    """A postcode such as 02134 is a label, and so is an id too long for a float."""
    padded = text[0] in "0+" and text[1:2].isdigit()
    too_long = text.isdigit() and len(text) > MOST_EXACT_DIGITS
    return text.lower() in values.MISSING or (
        values.is_number(text) and not padded and not too_long
    )
