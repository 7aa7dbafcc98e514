"""What columns of numbers look like, and numbers as an order."""

import re

import numpy as np

from preflearn.arrays import Array
from preflearn.data.ragged import offsets_of, runs
from preflearn.data.rank_rows import RankRows
from preflearn.errors import Remedy, RowError
from preflearn.io.reading.options import Better, values_of
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.screening import has_value
from preflearn.io.reading.table import Table

HIGHER = Remedy("if higher numbers are better", better="higher")
LOWER = Remedy("if lower numbers are better", better="lower")

# Seconds since 1970 from 1985 on, or the same in milliseconds.
_TIMESTAMPS = ((4.7e8, 4e9), (4.7e11, 4e12))
# Scales are unlike if one's largest number is so many times another's.
_UNLIKE = 5
_SMALLEST_SCALE = 5
_MOST_CODES = 12
_CODE = re.compile(r'[^,"]{1,24}')


def matrix_of(table: Table, names: list[str]) -> Array:
    """The numbers in some columns, with NaN for anything else."""
    return np.array([table.parse(name, "a rating").numbers for name in names]).T


def share_of_numbers(table: Table, names: list[str]) -> float:
    """Of the filled cells in some columns, the share that hold a number."""
    parsed = [table.parse(name, "a rating") for name in names]
    n_numbers = sum(np.count_nonzero(~np.isnan(column.numbers)) for column in parsed)
    n_texts = sum(np.count_nonzero(column.unread) for column in parsed)
    return float(n_numbers / max(1, n_numbers + n_texts))


def is_numeric(table: Table, name: str) -> bool:
    return share_of_numbers(table, [name]) > 0.5


def are_timestamps(numbers: Array) -> Array:
    """For each column of a matrix, whether it holds times as computers count them."""
    lowest = np.fmin.reduce(numbers, axis=0)
    highest = np.fmax.reduce(numbers, axis=0)
    return np.asarray(np.any([(lowest > a) & (highest < b) for a, b in _TIMESTAMPS], axis=0))


def like_scales(numbers: Array) -> Array:
    """For each column of a matrix, whether its numbers are of a size with most columns'."""
    sizes = np.fmax.reduce(np.abs(numbers), axis=0, initial=0)
    usual = np.sort(sizes)[(len(sizes) - 1) // 2]
    too_large = sizes > _UNLIKE * max(usual, _SMALLEST_SCALE)
    # An item that nobody likes has small numbers, but then so have others at times.
    floors = np.fmin.reduce(np.abs(numbers), axis=0, initial=np.inf)
    too_small = (sizes > 0) & (_UNLIKE * np.maximum(sizes, _SMALLEST_SCALE) < np.median(floors))
    return np.asarray(~too_large & ~too_small)


def positions_in(roles: Roles, names: list[str], usual: Better, what: str = "a rank") -> Array:
    """Rows by columns of numbers in which lower is better, with infinity for a last place."""
    table = roles.table
    sign = 1 if roles.direction(usual) == "lower" else -1
    last = values_of(roles.options.last)
    columns = []
    for name in names:
        is_last = has_value(table, name, last) if last else np.zeros(len(table), dtype=bool)
        if is_last.any():
            table.replace(name, table.labels(name).mask(is_last))
        try:
            numbers = table.numbers(name, what).to_numpy(dtype=float, na_value=np.nan)
        except RowError as error:
            raise error.trying(*meanings_of_words(table, names, what)) from None
        columns.append(np.where(is_last, np.inf, sign * numbers))
    return np.column_stack(columns)


def meanings_of_words(table: Table, names: list[str], what: str) -> list[Remedy]:
    """A few words among numbers, such as DNF, may mean the last place, or none."""
    found = (table.labels(name)[table.parse(name, what).unread > 0] for name in names)
    words = list(dict.fromkeys(str(word) for cells in found for word in cells.unique()))
    are_codes = all(_CODE.fullmatch(word) and not re.search(r"\d", word) for word in words)
    if not 0 < len(words) <= _MOST_CODES or not are_codes or share_of_numbers(table, names) < 0.5:
        return []
    text = ",".join(words)
    return [
        Remedy("if these mean the last place", last=text),
        Remedy("if these mean that there is no number", missing=text),
    ]


def ranked_rows(rows: Array, items: Array, positions: Array, n_rows: int) -> RankRows:
    """Each row's items in order of `positions`, with equal ones tied. NaN is unranked."""
    given = np.flatnonzero(~np.isnan(positions))
    steps = np.diff(rows[given])
    # Results are mostly listed from the winner down, and then need no sorting.
    is_sorted = (
        (steps > 0) | ((steps == 0) & (positions[given][1:] >= positions[given][:-1]))
    ).all()
    order = given if is_sorted else given[np.lexsort((positions[given], rows[given]))]
    rows = rows[order]
    offsets = offsets_of(np.bincount(rows, minlength=n_rows))
    ranks = runs(rows, positions[order])[0] - offsets[rows] + 1
    return RankRows(offsets, items[order].astype(np.int32), ranks.astype(np.int32))


def ranked_matrix(positions: Array, items: Array | None = None) -> RankRows:
    """Like `ranked_rows`. The columns are the items, unless a matrix of `items` is given."""
    rows, columns = np.nonzero(~np.isnan(positions))
    entries = columns if items is None else items[rows, columns]
    return ranked_rows(rows, entries, positions[rows, columns], len(positions))


def ratings_in(roles: Roles, names: list[str]) -> Array:
    """Rows by columns of ratings in which higher is better."""
    if roles.options.last is not None:
        raise ValueError("Ratings have no last place, so the option last is for rankings.")
    positions = positions_in(roles, names, "higher", "a rating")
    sign = "" if roles.better == "higher" else ", so each is given a minus sign"
    roles.table.notes.append(f"{str(roles.better).capitalize()} ratings are better{sign}.")
    return np.negative(positions, out=positions)
