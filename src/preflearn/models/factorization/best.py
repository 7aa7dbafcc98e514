"""Each assessor's best unseen items, without a table of assessors by items."""

import math
from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.lanes import (
    LANES,
    any_above,
    load,
    multiply_add,
    padded,
    repeat,
    store,
)
from preflearn.limits import check_memory
from preflearn.models.factorization.workers import Workers, even_bounds

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A tile of scores is a group of assessors by a panel of items: eight registers.
_GROUP = 4
_PANEL = 2 * LANES
_PANELS_IN_CACHE = 32
# The bound on a score is widened by this, to cover rounding.
_ROUNDING_MARGIN = np.float32(1.001)
_MANY_PEOPLE = 8192
_PEOPLE_IN_PIECE = 128
_PEOPLE_IN_PIECE_IF_MANY = 512
# A few tenths of a second, so that Ctrl-C is heard.
_MOST_PRODUCTS_IN_PIECE = 2**33


class Catalogue:
    """Item vectors laid out for the search, longest first.

    A score is at most the product of two lengths, so the search for an assessor ends at the first
    item too short to enter her list. With a long tail of items, that is early.

    Attributes:
        codes: The items, in that order.
        lengths: The length of each panel's first and longest vector.
        panels: For each panel and each column, a row with that column of the panel's vectors.
    """

    def __init__(self, vectors: Array, candidates: Array | None = None) -> None:
        codes = np.arange(len(vectors)) if candidates is None else candidates
        lengths = _lengths(vectors)[codes]
        order = np.argsort(-lengths, kind="stable")
        self.codes = codes[order].astype(np.int32)
        self.lengths = np.ascontiguousarray(lengths[order][::_PANEL])
        width = vectors.shape[1]
        rows = vectors[np.resize(self.codes, len(self.lengths) * _PANEL)]
        self.panels = padded(len(self.lengths) * width, _PANEL)
        self.panels.reshape(-1, width, _PANEL)[:] = rows.reshape(-1, _PANEL, width).swapaxes(1, 2)

    def best(
        self, vectors: Array, people: Array, seen: "csr_array", m: int, workers: Workers
    ) -> tuple[Array, Array]:
        """Codes and scores of the best `m` items for `vectors[people]`; -1 where they run out.

        The cells of `seen`, which has sorted indices, are left out.
        """
        m = min(m, len(self.codes))
        check_memory("These recommendations", 48 * len(people) * m, "Ask for fewer at a time.")
        items = np.full((len(people), m), -1, dtype=np.int32)
        scores = np.full((len(people), m), -np.inf, dtype=np.float32)
        if not m:
            return items, scores
        people = people.astype(np.int64)
        seen_items = seen.indices.astype(np.int32, copy=False)

        def search(first: int, last: int) -> None:
            some = people[first:last]
            whole_groups = _GROUP * math.ceil(len(some) / _GROUP)
            queries = vectors[np.resize(some, whole_groups)]
            _search(
                queries,
                _lengths(queries) * _ROUNDING_MARGIN,
                seen.indptr[some].astype(np.int64),
                seen.indptr[some + 1].astype(np.int64),
                seen_items,
                self.panels,
                self.lengths,
                self.codes,
                items[first:last],
                scores[first:last],
                padded(_GROUP, _PANEL),
            )

        size = _PEOPLE_IN_PIECE if len(people) < _MANY_PEOPLE else _PEOPLE_IN_PIECE_IF_MANY
        size = min(size, max(_MOST_PRODUCTS_IN_PIECE // self.panels.size, _GROUP))
        workers.each(search, even_bounds(len(people), size))
        return items, scores


def _lengths(vectors: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return lengths


@kernel
def _search(
    queries: Array,
    reach: Array,
    starts: Array,
    ends: Array,
    seen: Array,
    panels: Array,
    lengths: Array,
    codes: Array,
    items: Array,
    scores: Array,
    tile: Array,
) -> None:
    """Fill `items` and `scores`. Until the end, each of their rows is a heap, worst first.

    Args:
        queries, reach: The assessors' vectors, and their lengths.
        starts, ends: Where in `seen` each assessor's items are.
    """
    n_people, m = items.shape
    for block in range(0, len(lengths), _PANELS_IN_CACHE):
        for group in range(0, n_people, _GROUP):
            people = range(group, min(group + _GROUP, n_people))
            for panel in range(block, min(block + _PANELS_IN_CACHE, len(lengths))):
                wanted = False
                for person in people:
                    wanted |= reach[person] * lengths[panel] > scores[person, 0]
                if not wanted:
                    break
                _score_tile(queries, group, panels, panel, tile)
                for person in people:
                    row = person - group
                    worst = repeat(scores[person, 0])
                    low, high = load(tile, row, 0), load(tile, row, LANES)
                    if not (any_above(low, worst) or any_above(high, worst)):
                        continue
                    for lane in range(min(_PANEL, len(codes) - panel * _PANEL)):
                        if tile[row, lane] > scores[person, 0]:
                            item = codes[panel * _PANEL + lane]
                            if not _holds(seen, starts[person], ends[person], item):
                                _replace_worst(items, scores, person, m, item, tile[row, lane])
    # Heapsort: the worst that is left moves to the end.
    for person in range(n_people):
        for size in range(m - 1, 0, -1):
            item, score = items[person, size], scores[person, size]
            items[person, size], scores[person, size] = items[person, 0], scores[person, 0]
            _replace_worst(items, scores, person, size, item, score)


@helper
def _score_tile(queries: Array, group: int, panels: Array, panel: int, tile: Array) -> None:
    """The scores of the assessors a to d for a panel's low (0) and high (1) lanes."""
    a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = repeat(np.float32(0))
    width = queries.shape[1]
    a, b, c, d = queries[group], queries[group + 1], queries[group + 2], queries[group + 3]
    for j in range(width):
        low, high = load(panels, panel * width + j, 0), load(panels, panel * width + j, LANES)
        a0, a1 = multiply_add(repeat(a[j]), low, a0), multiply_add(repeat(a[j]), high, a1)
        b0, b1 = multiply_add(repeat(b[j]), low, b0), multiply_add(repeat(b[j]), high, b1)
        c0, c1 = multiply_add(repeat(c[j]), low, c0), multiply_add(repeat(c[j]), high, c1)
        d0, d1 = multiply_add(repeat(d[j]), low, d0), multiply_add(repeat(d[j]), high, d1)
    for row, (low, high) in enumerate(((a0, a1), (b0, b1), (c0, c1), (d0, d1))):
        store(tile, row, 0, low)
        store(tile, row, LANES, high)


@helper
def _holds(ordered: Array, first: int, last: int, value: int) -> bool:
    """Whether `ordered[first:last]` has the value, by a binary search without branches."""
    size = last - first
    while size > 1:
        half = size >> 1
        first += half if ordered[np.uint64(first + half)] <= value else 0
        size -= half
    return size > 0 and bool(ordered[first] == value)


@helper
def _replace_worst(
    items: Array, scores: Array, row: int, size: int, item: int, score: np.float32
) -> None:
    """Put an item in place of the root of the heap in the first `size` cells of a row."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and scores[row, child + 1] < scores[row, child]:
            child += 1
        if scores[row, child] >= score:
            break
        items[row, at], scores[row, at] = items[row, child], scores[row, child]
        at = child
    items[row, at], scores[row, at] = item, score
