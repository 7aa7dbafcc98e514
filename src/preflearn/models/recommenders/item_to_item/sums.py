"""Weighted sums of sparse rows, and the largest cells of each sum."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array, Sparse
from preflearn.compiled import helper, kernel
from preflearn.data.ragged import offsets_of
from preflearn.deadline import give_up_if_late
from preflearn.models.recommenders.heaps import empty_heaps, replace_worst, sort_heap
from preflearn.models.recommenders.lists import best_first
from preflearn.models.recommenders.workers import balanced_bounds, each_piece

# Rows added in a piece: a few tenths of a second, so that Ctrl-C is heard.
_MOST_ROWS_IN_PIECE = 500_000


class Rows(NamedTuple):
    """Row i has the cells from `starts[i]` up to `ends[i]`. Rows may overlap."""

    starts: Array
    ends: Array
    columns: Array
    values: Array

    @classmethod
    def of(cls, matrix: Sparse) -> "Rows":
        """Those of a CSR matrix, or the columns of a CSC one."""
        offsets = matrix.indptr.astype(np.int64)
        columns = matrix.indices.astype(np.int32, copy=False)
        return cls(offsets[:-1], offsets[1:], columns, matrix.data.astype(np.float32, copy=False))

    @classmethod
    def one(cls, columns: Array, values: Array) -> "Rows":
        offsets = np.array([0, len(columns)], dtype=np.int64)
        return cls(offsets[:1], offsets[1:], columns, values)

    def take(self, rows: Array | slice) -> "Rows":
        return Rows(self.starts[rows], self.ends[rows], self.columns, self.values)

    def bounds(self) -> list[int]:
        """Of pieces that take about equally long to add up."""
        return balanced_bounds(offsets_of(self.ends - self.starts), _MOST_ROWS_IN_PIECE)


class Base(NamedTuple):
    """What every sum starts from: minus infinity for an item that may not be listed.

    Attributes:
        order: The items, best first, that may be listed although no row adds to them.
    """

    scores: Array
    order: Array

    @classmethod
    def of(cls, scores: Array) -> "Base":
        return cls(scores.astype(np.float32), best_first(scores))

    @classmethod
    def zero(cls, n_items: int) -> "Base":
        return cls(np.zeros(n_items, dtype=np.float32), np.empty(0, dtype=np.int32))

    def only(self, allowed: Array | None) -> "Base":
        if allowed is None:
            return self
        scores = np.full_like(self.scores, -np.inf)
        scores[allowed] = self.scores[allowed]
        return Base(scores, self.order[np.isfinite(scores[self.order])])


def best_sums(
    queries: Rows, rows: Rows, base: Base, barred: Rows, m: int, threads: int | None
) -> tuple[Array, Array]:
    """The codes and values of the `m` largest cells of each row of base + queries × rows.

    Each query leaves out the columns of its row of `barred`. A code is -1 where they run out.
    """
    items, scores = empty_heaps(len(queries.starts), min(m, len(base.scores)))

    def piece(first: int, last: int) -> None:
        some = slice(first, last)
        bars = barred.starts[some], barred.ends[some], barred.columns
        _best_sums(*queries.take(some), *rows, *base, *bars, items[some], scores[some])

    each_piece(piece, queries.bounds() if len(items) > 1 else [0, len(items)], threads)
    return items, scores


def dense_sums(queries: Rows, rows: Rows, width: int, threads: int | None) -> Array:
    """The whole of queries × rows."""
    sums = np.zeros((len(queries.starts), width), dtype=np.float32)

    def piece(first: int, last: int) -> None:
        give_up_if_late()
        _add_rows(*queries.take(slice(first, last)), *rows, sums[first:last])

    each_piece(piece, queries.bounds(), threads)
    return sums


@kernel
def _add_rows(
    query_starts: Array,
    query_ends: Array,
    sources: Array,
    strengths: Array,
    starts: Array,
    ends: Array,
    columns: Array,
    values: Array,
    sums: Array,
) -> None:
    for query in range(len(sums)):
        for k in range(query_starts[query], query_ends[query]):
            strength = strengths[k]
            for cell in _unsigned_range(starts[sources[k]], ends[sources[k]]):
                sums[query, np.uint32(columns[cell])] += strength * values[cell]


@kernel
def _best_sums(
    query_starts: Array,
    query_ends: Array,
    sources: Array,
    strengths: Array,
    starts: Array,
    ends: Array,
    columns: Array,
    values: Array,
    base: Array,
    order: Array,
    barred_starts: Array,
    barred_ends: Array,
    barred: Array,
    items: Array,
    scores: Array,
) -> None:
    """Only the columns that a query reaches are visited, so its time is not that of all items."""
    m = items.shape[1]
    sums = np.zeros(len(base), dtype=np.float32)
    # The last query that reached each column, from 1.
    reached_by = np.zeros(len(base), dtype=np.int32)
    reached = np.empty(len(base) + 1, dtype=np.uint32)
    for query in range(len(items)):
        mark = np.int32(query + 1)
        for cell in range(barred_starts[query], barred_ends[query]):
            reached_by[barred[cell]] = mark
        count = 0
        for k in range(query_starts[query], query_ends[query]):
            strength = strengths[k]
            for cell in _unsigned_range(starts[sources[k]], ends[sources[k]]):
                column = np.uint32(columns[cell])
                sums[column] += strength * values[cell]
                # Writing every time, and counting only the first, needs no branch.
                reached[np.uint64(count)] = column
                count += reached_by[column] != mark
                reached_by[column] = mark
        for column in reached[:count]:
            score = base[column] + sums[column]
            sums[column] = 0
            if score > scores[query, 0]:
                replace_worst(items, scores, query, m, int(column), score)
        for cell in range(barred_starts[query], barred_ends[query]):
            sums[barred[cell]] = 0
        for item in order:
            if base[item] <= scores[query, 0]:
                break
            if reached_by[item] != mark:
                replace_worst(items, scores, query, m, item, base[item])
        sort_heap(items, scores, query)


@helper
def _unsigned_range(first: int, last: int) -> range:
    """Unsigned indexes need no wrap-around."""
    return range(np.uint64(first), np.uint64(last))
