"""Which cells say that an alternative was the best, and which that it was the worst."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import tables
from preflearn.data.spellings import keyword
from preflearn.errors import DataError, Remedy, RowError, listed, quoted
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import codes_of

BEST = 1
WORST = -1
UNKNOWN = 9

_CODES = {
    **dict.fromkeys(("1", "+1", "1.0", "true", "t", "yes", "y", "x", "chosen", "selected"), BEST),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", "na", "not chosen", "neither"), 0),
    **dict.fromkeys(("-1", "-1.0", "−1"), WORST),
}
_OF_THE_WORST = re.compile(r"\b(least|worst)\b")
_OF_THE_BEST = re.compile(r"\b(most|best)\b")
# A heading that ends in a number or a letter, such as variety_a.
MARKED = re.compile(r"(.*?)(\d+|[a-z])")


def ends_in(column: pd.Series) -> Array:
    """For a categorical column: `BEST`, `WORST`, 0 for neither, or `UNKNOWN`."""
    words = [str(word).casefold() for word in column.cat.categories]
    meanings = [_CODES.get(word, _end_named(word)) for word in words]
    return np.array([*meanings, 0])[codes_of(column)]


def two_codes(roles: Roles, labels: pd.Index) -> tuple[int, int]:
    """Of the two values in a survey's grids, the positions of the best's and the worst's."""
    named = [_end_named(str(label).casefold()) for label in labels]
    if sorted(named) == [WORST, BEST]:
        return named.index(BEST), named.index(WORST)
    low, high = np.argsort(pd.to_numeric(labels))
    if roles.options.better is None:
        raise DataError(
            f"Of {listed(sorted(labels))}, one marks the best of each set and one the worst, and "
            "the file does not say which."
        ).trying(
            Remedy(f"if {labels[high]} is the best", better="higher"),
            Remedy(f"if {labels[low]} is the best", better="lower"),
        )
    best, worst = (high, low) if roles.direction("higher") == "higher" else (low, high)
    roles.table.notes.append(f"The code {labels[best]} marks the best of each set.")
    return best, worst


def are_two_codes(labels: pd.Index) -> bool:
    """Whether `two_codes` can read these values."""
    named = {_end_named(str(label).casefold()) for label in labels}
    are_numbers = bool(pd.to_numeric(labels, errors="coerce").notna().all())
    return len(labels) == 2 and (named == {BEST, WORST} or are_numbers)


def marks_of(keys: Sequence[str]) -> dict[str, int]:
    """The column that each letter or number stands for: as the headings end, or else in turn."""
    parts = [MARKED.fullmatch(key) for key in keys]
    marks = {key: at for at, key in enumerate(keys)}
    ends = [part[2] for part in parts if part]
    order = list(range(len(keys)))
    if len(set(ends)) == len(keys) and len({part[1] for part in parts if part}) == 1:
        # The zeros put 2 before 10.
        order.sort(key=lambda at: ends[at].zfill(9))
        marks |= {end: at for at, end in enumerate(ends)}
    letters = {chr(ord("a") + turn): at for turn, at in enumerate(order)}
    numbers = {str(turn + 1): at for turn, at in enumerate(order)}
    return letters | numbers | marks


def chosen_places(
    columns: Sequence[pd.Series],
    codes: Array,
    labels: pd.Index,
    marks: dict[str, int],
    *,
    may_lack: bool,
) -> Array:
    """Columns by rows: which of the row's items is picked, by label or else by letter or number.

    Args:
        codes: Rows by places: positions in `labels`, or -1 where nothing was shown.
        may_lack: Whether an empty cell gives -1, and is no error.
    """
    by_label = np.array([_places_by_label(column, codes, labels) for column in columns])
    by_mark = np.array([_places_by_mark(column, codes, marks) for column in columns])
    is_asked = np.array([column.notna() | (not may_lack) for column in columns])
    both_fit = ((by_label >= 0) & (by_mark >= 0))[is_asked].all()
    chosen = by_label if (by_label >= 0).sum() >= (by_mark >= 0).sum() else by_mark
    for k, column in enumerate(columns):
        if both_fit and all(str(word).isdecimal() for word in column.cat.categories):
            cause = "{} could be an item or the number of a column. Give the items names."
            tables.refuse(by_label[k] != by_mark[k], column, cause)
        if len(invalid := np.flatnonzero((chosen[k] < 0) & is_asked[k])):
            cell = column.iloc[invalid[0]]
            told = "an empty cell" if pd.isna(cell) else quoted(cell)
            cause = f"{told} is not one of the row's items."
            raise RowError([invalid[0] + 1], cause, column.name, invalid + 1)
    return chosen


def _places_by_label(column: pd.Series, codes: Array, labels: pd.Index) -> Array:
    picked = np.append(labels.get_indexer(column.cat.categories), -1)[codes_of(column)]
    matches = (codes == picked[:, None]) & (codes >= 0)
    return np.where(matches.any(axis=1), matches.argmax(axis=1), -1)


def _places_by_mark(column: pd.Series, codes: Array, marks: dict[str, int]) -> Array:
    known = [marks.get(keyword(word), -1) for word in column.cat.categories]
    places = np.array([*known, -1])[codes_of(column)]
    return np.where(codes[np.arange(len(codes)), places] < 0, -1, places)


def _end_named(word: str) -> int:
    """By such words as "Most important"."""
    if _OF_THE_WORST.search(word):
        return WORST
    return BEST if _OF_THE_BEST.search(word) else UNKNOWN
