"""Each assessor's best unseen items, without a table of assessors by items."""

from functools import cached_property

import numpy as np

from preflearn.arrays import Array, Sparse
from preflearn.compiled import helper, kernel
from preflearn.compiled.lanes import (
    LANES,
    any_above,
    load,
    load_bytes,
    multiply_add,
    padded,
    plus,
    repeat,
    store,
)
from preflearn.models.recommenders.factorization.steps import product
from preflearn.models.recommenders.heaps import empty_heaps, replace_worst, sort_heap
from preflearn.models.recommenders.workers import each_piece, even_bounds

# A tile of scores is a group of assessors by a panel of items: eight registers.
_GROUP = 4
_PANEL = 2 * LANES
_PANELS_IN_CACHE = 32
# The bound on a score is widened by this, to cover rounding.
_ROUNDING_MARGIN = np.float32(1.001)
_LEAST_UNIT = np.float32(1e-30)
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
    """

    def __init__(self, vectors: Array, candidates: Array | None = None) -> None:
        codes = np.arange(len(vectors)) if candidates is None else candidates
        lengths = _lengths(vectors if candidates is None else vectors[candidates])
        order = np.argsort(-lengths, kind="stable")
        self.vectors = vectors
        self.codes = codes[order].astype(np.int32)
        self.lengths = np.ascontiguousarray(lengths[order][::_PANEL])

    @cached_property
    def panels(self) -> Array:
        """For each panel and each column, a row with that column of the panel's vectors."""
        width = self.vectors.shape[1]
        rows = self.vectors[np.resize(self.codes, len(self.lengths) * _PANEL)]
        panels = padded(len(self.lengths) * width, _PANEL)
        panels.reshape(-1, width, _PANEL)[:] = rows.reshape(-1, _PANEL, width).swapaxes(1, 2)
        return panels

    @cached_property
    def rounded(self) -> tuple[Array, Array]:
        """The panels in whole bytes, and for each panel what a byte's 1 is worth."""
        by_panel = self.panels.reshape(-1, self.vectors.shape[1] * _PANEL)
        units = np.maximum(np.abs(by_panel).max(axis=1) / np.float32(127), _LEAST_UNIT)
        return np.rint(by_panel / units[:, None]).astype(np.int8).reshape(-1, _PANEL), units

    def best(
        self, vectors: Array, people: Array, barred: Sparse, m: int, threads: int | None
    ) -> tuple[Array, Array]:
        """Codes and scores of the best `m` items for `vectors[people]`; -1 where they run out.

        The cells of `barred`, which has sorted indices, are left out.
        """
        items, scores = empty_heaps(len(people), min(m, len(self.codes)))
        if not items.size:
            return items, scores
        people = people.astype(np.int64, copy=False)
        barred_items = barred.indices.astype(np.int32, copy=False)

        if len(people) == 1:
            (person,) = people.tolist()
            hers = barred_items[barred.indptr[person] : barred.indptr[person + 1]]
            return self.best_for(vectors[person : person + 1], hers, items.shape[1])

        def search(first: int, last: int) -> None:
            some = people[first:last]
            _search(
                vectors[some],
                barred.indptr[some].astype(np.int64),
                barred.indptr[some + 1].astype(np.int64),
                barred_items,
                self.vectors,
                self.panels,
                self.lengths,
                self.codes,
                items[first:last],
                scores[first:last],
            )

        size = _PEOPLE_IN_PIECE if len(people) < _MANY_PEOPLE else _PEOPLE_IN_PIECE_IF_MANY
        size = min(size, max(_MOST_PRODUCTS_IN_PIECE // self.panels.size, _GROUP))
        each_piece(search, even_bounds(len(people), size), threads)
        return items, scores

    def best_for(self, query: Array, barred: Array, m: int) -> tuple[Array, Array]:
        """The same for a matrix of one vector, with a sorted array of items left out."""
        items, scores = empty_heaps(1, m)
        catalogue = self.vectors, *self.rounded, self.lengths, self.codes
        _search_for_one(query, barred, *catalogue, items, scores)
        return items, scores


def _lengths(vectors: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return lengths


@kernel
def _search(
    queries: Array,
    starts: Array,
    ends: Array,
    seen: Array,
    vectors: Array,
    panels: Array,
    lengths: Array,
    codes: Array,
    items: Array,
    scores: Array,
) -> None:
    """Fill `items` and `scores`. Until the end, each of their rows is a heap, worst first.

    Args:
        queries: The assessors' vectors.
        starts, ends: Where in `seen` each assessor's items are.
    """
    n_people = len(items)
    tile = np.empty((_GROUP, _PANEL), dtype=np.float32)
    reach = np.empty(n_people, dtype=np.float32)
    for person in range(n_people):
        reach[person] = product(queries, person, queries, person) ** 0.5 * _ROUNDING_MARGIN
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
                                _offer(queries, person, vectors, item, items, scores)
    for person in range(n_people):
        sort_heap(items, scores, person)


@kernel
def _search_for_one(
    query: Array,
    seen: Array,
    vectors: Array,
    rounded: Array,
    units: Array,
    lengths: Array,
    codes: Array,
    items: Array,
    scores: Array,
) -> None:
    """One search waits for memory, so it reads bytes, and then the few vectors that may be best."""
    width = query.shape[1]
    tile = np.empty((1, _PANEL), dtype=np.float32)
    reach = product(query, 0, query, 0) ** 0.5 * _ROUNDING_MARGIN
    # Each byte is off by at most a half.
    slack = np.float32(0)
    for j in range(width):
        slack += abs(query[0, j]) * _ROUNDING_MARGIN / 2
    for panel in range(len(lengths)):
        if reach * lengths[panel] <= scores[0, 0]:
            break
        low = high = next_low = next_high = repeat(np.float32(0))
        for j in range(0, width, 2):
            row = panel * width + j
            this, following = repeat(query[0, j]), repeat(query[0, j + 1])
            low = multiply_add(this, load_bytes(rounded, row, 0), low)
            high = multiply_add(this, load_bytes(rounded, row, LANES), high)
            next_low = multiply_add(following, load_bytes(rounded, row + 1, 0), next_low)
            next_high = multiply_add(following, load_bytes(rounded, row + 1, LANES), next_high)
        low = plus(low, next_low)
        high = plus(high, next_high)
        least = np.float32(scores[0, 0] / units[panel] - slack)
        if not (any_above(low, repeat(least)) or any_above(high, repeat(least))):
            continue
        store(tile, 0, 0, low)
        store(tile, 0, LANES, high)
        for lane in range(min(_PANEL, len(codes) - panel * _PANEL)):
            item = codes[panel * _PANEL + lane]
            if tile[0, lane] > least and not _holds(seen, 0, len(seen), item):
                _offer(query, 0, vectors, item, items, scores)
    sort_heap(items, scores, 0)


@helper
def _offer(
    queries: Array, person: int, vectors: Array, item: int, items: Array, scores: Array
) -> None:
    """Both searches end here, so that they round a score alike."""
    score = product(queries, person, vectors, item)
    if score > scores[person, 0]:
        replace_worst(items, scores, person, items.shape[1], item, score)


@helper
def _score_tile(queries: Array, group: int, panels: Array, panel: int, tile: Array) -> None:
    """The scores of the assessors a to d for a panel's low (0) and high (1) lanes."""
    a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = repeat(np.float32(0))
    width = queries.shape[1]
    # In a group that is not full, the last assessor stands for the rest.
    last = len(queries) - 1
    a, b = queries[group], queries[min(group + 1, last)]
    c, d = queries[min(group + 2, last)], queries[min(group + 3, last)]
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
