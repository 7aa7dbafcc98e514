"""Draws for the Ulam distance, through the Robinson-Schensted correspondence.

A permutation is a pair of standard Young tableaux of one shape, whose first row is as long as
its longest increasing subsequence. So draw the shape, then the two tableaux uniformly. A shape
is held as its row lengths and its column heights, each padded with zeros.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.random import below, generator
from preflearn.permutations import exact, ulam

_MOST_LISTED_ITEMS = 30


def draw_ulam(stream: Array, rate: float, ranks: Array) -> None:
    """Overwrite each row of `ranks` with a draw."""
    count, n = ranks.shape
    if n <= _MOST_LISTED_ITEMS:
        shapes, log_counts = list_shapes(n)
        chosen = exact.choose(generator(stream), log_counts + rate * shapes[:, 0], count)
        np.take(shapes, chosen, axis=0, out=ranks, mode="clip")
    else:
        moved = exact.choose(generator(stream), ulam.log_counts(n) - rate * np.arange(n), count)
        steps = math.ceil(n * (math.log(n) + 4))
        _settle_shapes(stream, n - moved, steps, np.empty((2, n + 1), np.int64), ranks)
    _fill_shapes(stream, np.empty((4, n + 1), np.int64), ranks)


@lru_cache(maxsize=8)
def list_shapes(n: int) -> tuple[Array, Array]:
    """Every shape of n boxes, and the log of its number of permutations by the hook formula."""
    shapes = np.array([rows + (0,) * (n - len(rows)) for rows in _partitions(n, n)], np.int16)
    index = np.arange(n, dtype=np.int16)
    inside = shapes[:, :, None] > index
    # A box's arm and its leg each count the box itself here.
    arms = shapes[:, :, None] - index
    legs = inside.sum(axis=1, dtype=np.int16)[:, None, :] - index[:, None]
    hooks = (arms + legs - 1)[inside].reshape(-1, n)
    return shapes, 2 * (math.lgamma(n + 1) - np.log(hooks, dtype=float).sum(axis=1))


def _partitions(n: int, largest: int) -> Iterator[tuple[int, ...]]:
    if n == 0:
        yield ()
    for first in range(min(n, largest), 0, -1):
        for rest in _partitions(n - first, first):
            yield (first, *rest)


@helper
def _load(shape: Array, rows: Array, columns: Array) -> None:
    """Set the row lengths and the column heights to those of a shape."""
    for i in range(len(rows)):
        rows[i] = columns[i] = 0
    for i in range(len(shape)):
        rows[i] = shape[i]
        for j in range(shape[i]):
            columns[j] += 1


@helper
def _resize(rows: Array, columns: Array, i: int, j: int, change: int) -> None:
    """Add (1) or take away (−1) the box in row i and column j."""
    rows[i] += change
    columns[j] += change


@helper
def _last_box(stream: Array, rows: Array, columns: Array, size: int) -> tuple[int, int]:
    """Where a uniform tableau has its largest entry: Greene, Nijenhuis and Wilf's hook walk."""
    i = np.int64(0)
    j = below(stream, size)
    while j >= rows[i]:
        j -= rows[i]
        i += 1
    while True:
        arm = rows[i] - j - 1
        leg = columns[j] - i - 1
        if arm + leg == 0:
            return int(i), j
        step = below(stream, arm + leg) + 1
        if step <= arm:
            j += step
        else:
            i += step - arm


@helper
def _next_box(stream: Array, rows: Array, columns: Array) -> tuple[int, int]:
    """Where the shape of a uniform permutation grows next: the same walk, from outside."""
    i = columns[0]
    j = rows[0]
    while True:
        arm = j - rows[i]
        leg = i - columns[j]
        if arm + leg == 0:
            return i, j
        step = below(stream, arm + leg) + 1
        if step <= arm:
            j -= step
        else:
            i -= step - arm


@kernel
def _settle_shapes(stream: Array, longest: Array, steps: int, work: Array, shapes: Array) -> None:
    """Draw shapes with given first rows, by taking a box away and adding one.

    Without the fixed first row this chain forgets its start by a factor 1 - 2 / n a step.
    """
    rows = work[0]
    columns = work[1]
    n = shapes.shape[1]
    for which in range(len(shapes)):
        # Start with the other boxes in a rough square below the first row.
        shape = shapes[which]
        left = n - longest[which]
        shape[0] = longest[which]
        width = min(longest[which], int(math.sqrt(left)))
        for i in range(1, n):
            shape[i] = min(width, left)
            left -= shape[i]
        _load(shape, rows, columns)
        for _ in range(steps):
            i, j = _last_box(stream, rows, columns, n)
            if i > 0:
                _resize(rows, columns, i, j, -1)
                new_i, new_j = _next_box(stream, rows, columns)
                if new_i > 0:
                    i, j = new_i, new_j
                _resize(rows, columns, i, j, 1)
        for i in range(n):
            shape[i] = rows[i]


@kernel
def _fill_shapes(stream: Array, work: Array, ranks: Array) -> None:
    """Replace each shape by a uniform permutation of that shape."""
    rows = work[0]
    columns = work[1]
    # The first tableau's rows end to end, and where each starts.
    starts = work[2]
    tableau = work[3]
    n = ranks.shape[1]
    for row in ranks:
        _load(row, rows, columns)
        starts[0] = 0
        for i in range(n):
            starts[i + 1] = starts[i] + rows[i]
        for size in range(n, 0, -1):
            i, j = _last_box(stream, rows, columns, size)
            _resize(rows, columns, i, j, -1)
            tableau[starts[i] + j] = size - 1
        # The second tableau is never stored: it only gives the order in which boxes are emptied.
        _load(row, rows, columns)
        for size in range(n, 0, -1):
            i, j = _last_box(stream, rows, columns, size)
            _resize(rows, columns, i, j, -1)
            value = tableau[starts[i] + j]
            # Reverse bumping: in each row above, it displaces the largest entry that is smaller.
            for above in range(i - 1, -1, -1):
                while j + 1 < rows[above] and tableau[starts[above] + j + 1] < value:
                    j += 1
                value, tableau[starts[above] + j] = tableau[starts[above] + j], value
            row[size - 1] = value
