"""From ranks as people give them to rows of items, best first."""

from collections.abc import Iterable, Set
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.labels import encode
from preflearn.data.ragged import offsets_of, rows_of, runs
from preflearn.data.tables import numbers
from preflearn.errors import DataError, RowError, quoted

_CELLS_AT_ONCE = 2**17


class RankRows(NamedTuple):
    """Row j's ranked items are `entries[offsets[j]:offsets[j + 1]]`, with their `given` ranks.

    A tie given as its average rank (2.5 and 2.5) has become its best rank (2 and 2). `given` may
    be None if the ranks of every row are just 1, 2, 3, ...
    """

    offsets: Array
    entries: Array
    given: Array | None


def from_ranks(frame: pd.DataFrame) -> RankRows:
    """Sort each row of a table with a column for each item, a slice at a time."""
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes):
        columns = {name: numbers(cells, "a rank", required=False) for name, cells in frame.items()}
        frame = pd.DataFrame(columns, copy=False)
    step = max(1, _CELLS_AT_ONCE // frame.shape[1])
    if (plain := _plain_rows(frame, step)) is not None:
        return plain
    lengths = np.empty(len(frame), dtype=np.int64)
    size = int(frame.count().sum())
    entries, given = np.empty(size, dtype=np.int32), np.empty(size, dtype=np.int32)
    filled = 0
    for start in range(0, len(frame), step):
        ranks = frame.iloc[start : start + step].to_numpy(dtype=np.float64)
        lengths[start : start + step], order, values = _sort_rows(ranks, start, frame.columns)
        entries[filled : filled + len(order)], given[filled : filled + len(order)] = order, values
        filled += len(order)
    return RankRows(offsets_of(lengths), entries, given)


def _plain_rows(frame: pd.DataFrame, step: int) -> RankRows | None:
    """Most tables have no tie and skip no rank, so each item can go straight to its place."""
    n_rows, n = frame.shape
    columns = [cells.to_numpy() for _, cells in frame.items()] if n_rows > n else None
    lengths = np.full(n_rows, n)
    entries = np.empty((n_rows, n), dtype=np.int32)

    def place(start: int) -> bool:
        rows = slice(start, start + step)
        ranks = np.array([x[rows] for x in columns]) if columns else frame.iloc[rows].to_numpy().T
        lowest, highest = np.fmin.reduce(ranks, axis=None), np.fmax.reduce(ranks, axis=None)
        if lowest < 1 or highest > n:
            return False
        if ranks.dtype.kind == "f":
            lengths[rows] -= np.isnan(ranks).sum(axis=0, dtype=np.int32)
            ranks = np.fmin(ranks, n + 1)
            if (ranks != np.floor(ranks)).any():
                return False
        # Unranked items land in a spare place after the last.
        placed = np.full((ranks.shape[1], n + 1), -1, dtype=np.int32)
        cells = ranks.astype(np.intp)
        cells += np.arange(-1, placed.size - 1, n + 1)
        placed.ravel()[cells] = np.arange(n, dtype=np.int32)[:, None]
        entries[rows] = placed[:, :n]
        if lengths[rows].min() == n:
            return bool(entries[rows].min() >= 0)
        return bool(((entries[rows] >= 0) == (np.arange(n) < lengths[rows, None])).all())

    if not place(0):
        return None
    with ThreadPoolExecutor(4) as pool:
        if not all(pool.map(place, range(step, n_rows, step))):
            return None
    complete = lengths.min() == n
    return RankRows(
        offsets_of(lengths), entries.ravel() if complete else entries[entries >= 0], None
    )


def _sort_rows(ranks: Array, first_row: int, items: pd.Index) -> tuple[Array, Array, Array]:
    n = ranks.shape[1]
    outside = (ranks < 1) | (ranks > n)
    if outside.any():
        row, item = np.argwhere(outside)[0]
        cause = f"the rank {ranks[row, item]:g} is out of range. Ranks run from 1 (best) to {n}."
        raise RowError([first_row + row + 1], cause, items[item])
    # One integer holds twice the rank and the item, since sorting beats argsort several times.
    empty = np.isnan(ranks)
    doubled = np.where(empty, 2 * n + 2, 2 * ranks)
    shift = n.bit_length()
    keys: Array = doubled.astype(np.int32 if shift < 15 else np.int64, order="C")
    fraction = keys != doubled
    keys <<= shift
    keys |= np.arange(n, dtype=keys.dtype)
    keys.sort(axis=1)
    lengths = n - empty.sum(axis=1)
    keys = keys[np.arange(n) < lengths[:, None]] if empty.any() else keys.ravel()
    order, twice = keys & (2**shift - 1), keys >> shift
    if fraction.any() or (twice & 1).any():
        offsets = offsets_of(lengths)
        rows = rows_of(offsets)
        start, size = runs(rows, twice)
        average = twice == 2 * (start - offsets[rows]) + size + 1
        wrong = fraction[rows, order] | ((twice & 1).astype(bool) & ~average)
        if wrong.any():
            row, item = rows[np.argmax(wrong)], order[np.argmax(wrong)]
            cause = f"the rank {ranks[row, item]:g} is not a whole number, nor a tie's average."
            raise RowError([first_row + row + 1], cause, items[item])
        twice = np.where(average, twice - size + 1, twice)
    return lengths, order, twice >> 1


def from_orderings(
    orderings: Iterable[Any], items: Iterable[Any] | None
) -> tuple[RankRows, pd.Index]:
    """Flatten lists of labels, best first. A set is a tie, and None holds a place."""
    labels: list[Any] = []
    given: list[int] = []
    lengths = []
    for number, ordering in enumerate(orderings, 1):
        if isinstance(ordering, str | Set) or not isinstance(ordering, Iterable):
            raise RowError([number], f"{quoted(ordering)} is not a list of items, best first.")
        before, rank = len(labels), 1
        for place in ordering:
            if isinstance(place, list):
                raise RowError([number], f"write the tie {place} as a set, not as a list.")
            if isinstance(place, Set):
                labels.extend(sorted(place, key=str))
                given.extend([rank] * len(place))
                rank += len(place) - 1
            elif place is not None and place is not pd.NA and place == place:
                labels.append(place)
                given.append(rank)
            rank += 1
        lengths.append(len(labels) - before)
    if not labels:
        raise DataError("There are no rankings: no list names an item.")
    offsets = offsets_of(np.array(lengths))
    rows = rows_of(offsets)
    try:
        (entries,), index = encode([pd.Series(labels)], items)
    except RowError as error:
        raise RowError(np.unique(rows[np.array(error.rows) - 1]) + 1, error.cause) from None
    check_no_repeats(rows, entries, index)
    return RankRows(offsets, entries, np.array(given, dtype=np.int32)), index


def check_no_repeats(rows: Array, entries: Array, items: pd.Index) -> None:
    """Refuse a ranking that has an item twice."""
    keys = np.sort(rows.astype(np.int64) * len(items) + entries)
    repeated = keys[1:][keys[1:] == keys[:-1]]
    if len(repeated):
        row, item = divmod(repeated[0], len(items))
        raise RowError([row + 1], f"the item {quoted(items[item])} is repeated.")
