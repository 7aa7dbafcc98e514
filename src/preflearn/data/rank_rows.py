"""From ranks as people give them to rows of items, best first."""

from collections.abc import Iterable, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.labels import encode
from preflearn.data.ragged import cells_of, counting, offsets_of, repeats, rows_of, runs, spans
from preflearn.data.tables import numbers
from preflearn.data.threads import in_threads
from preflearn.errors import DataError, RowError, quoted

_RANKS_AT_ONCE = 2**17
_FEWEST_ROWS = 128


class RankRows(NamedTuple):
    """Row j's ranked items are `entries[offsets[j]:offsets[j + 1]]`, with their `given` ranks.

    A tie given as its average rank (2.5 and 2.5) has become its best rank (2 and 2). `given` may
    be None if the ranks of every row are just 1, 2, 3, ...
    """

    offsets: Array
    entries: Array
    given: Array | None


def from_table(frame: pd.DataFrame) -> RankRows:
    """The rows of a table with a column for each item."""
    if len(frame) > frame.shape[1] or not all(map(_is_plain, set(frame.dtypes))):
        return from_columns([as_ranks(cells) for _, cells in frame.items()], frame.columns)
    return from_columns(list(frame.to_numpy().T), frame.columns)


def as_ranks(column: pd.Series) -> Array:
    """A column as plain numbers, with NaN for an empty cell."""
    if _is_plain(column.dtype):
        return np.asarray(column.values)
    return numbers(column, "a rank", required=False)


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def from_columns(columns: Sequence[Array], names: Sequence[Any]) -> RankRows:
    """Put each row's items in order, a slice of rows at a time. NaN is unranked."""
    n_rows = len(columns[0])
    n = len(columns)
    step = max(_FEWEST_ROWS, _RANKS_AT_ONCE // n)
    starts = range(0, n_rows, step)

    def ordered(start: int) -> tuple[Array, Array, Array | None]:
        ranks = np.array([column[start : start + step] for column in columns])
        return _place_rows(ranks) or _sort_rows(ranks.T.astype(np.float64), start, names)

    # Of the room for every cell, only the part that is written takes up memory.
    lengths = np.empty(n_rows, dtype=np.int64)
    entries = np.empty(n_rows * n, dtype=np.int32)
    stated = {}
    size = 0
    for start, (counts, order, values) in zip(starts, in_threads(ordered, starts), strict=True):
        lengths[start : start + step] = counts
        entries[size : size + len(order)] = order
        if values is not None:
            stated[size] = values
        size += len(order)
    entries.resize(size, refcheck=False)
    if not stated:
        return RankRows(offsets_of(lengths), entries, None)
    given = counting(lengths) + 1
    for start, values in stated.items():
        given[start : start + len(values)] = values
    return RankRows(offsets_of(lengths), entries, given)


def _place_rows(ranks: Array) -> tuple[Array, Array, None] | None:
    """Items by rows. With no tie and no skipped rank, each item can go straight to its place."""
    n, n_rows = ranks.shape
    if np.fmin.reduce(ranks, axis=None) < 1 or np.fmax.reduce(ranks, axis=None) > n:
        return None
    lengths = np.full(n_rows, n, dtype=np.int32)
    if ranks.dtype.kind == "f":
        lengths -= np.isnan(ranks).sum(axis=0, dtype=np.int32)
        # Unranked items land in a spare place after the last.
        ranks = np.fmin(ranks, n + 1, dtype=np.float64)
    slots = ranks.astype(np.intp)
    if ranks.dtype.kind == "f" and (slots != ranks).any():
        return None
    width = n + 1 if lengths.min() < n else n
    placed = np.full(n_rows * width, -1, dtype=np.int32)
    # Rank r of a row goes to that row's slot r - 1. A tie or a skipped rank leaves a slot at -1.
    slots += np.arange(-1, len(placed) - 1, width)
    placed[slots] = np.arange(n, dtype=np.int32)[:, None]
    if width > n:
        placed = placed.take(spans(np.arange(0, len(placed), width), lengths), mode="clip")
    return (lengths, placed, None) if placed.min(initial=0) >= 0 else None


def _sort_rows(ranks: Array, first_row: int, items: Sequence[Any]) -> tuple[Array, Array, Array]:
    """Rows by items, with any ties. Returns each row's length, and its items and ranks in order."""
    n = ranks.shape[1]
    outside = (ranks < 1) | (ranks > n)
    if outside.any():
        row, item = np.argwhere(outside)[0]
        cause = f"the rank {ranks[row, item]:g} is out of range. Ranks run from 1 (best) to {n}."
        invalid = first_row + np.flatnonzero(outside.any(axis=1)) + 1
        raise RowError(invalid[:1], cause, items[item], invalid)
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
    order = keys & (2**shift - 1)
    twice = keys >> shift
    if fraction.any() or (twice & 1).any():
        offsets = offsets_of(lengths)
        rows = rows_of(offsets)
        start, size = runs(rows, twice)
        # Whether a block's rank is the average of the places that it fills.
        average = twice == 2 * (start - offsets[rows]) + size + 1
        wrong = fraction[rows, order] | ((twice & 1).astype(bool) & ~average)
        if wrong.any():
            row = rows[np.argmax(wrong)]
            item = order[np.argmax(wrong)]
            cause = f"the rank {ranks[row, item]:g} is not a whole number, nor a tie's average."
            invalid = first_row + np.unique(rows[wrong]) + 1
            raise RowError(invalid[:1], cause, items[item], invalid)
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
        before = len(labels)
        rank = 1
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
    if len(repeated := repeats(cells_of(rows, entries, len(items)))):
        invalid = np.unique(repeated // len(items)) + 1
        item = items[repeated[0] % len(items)]
        raise RowError(invalid[:1], f"the item {quoted(item)} is repeated.", invalid=invalid)
