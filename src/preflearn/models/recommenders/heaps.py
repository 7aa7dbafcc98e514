"""The best items so far. Each row of `items` and `scores` is a heap, worst first."""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.limits import check_memory


def empty_heaps(n_rows: int, m: int) -> tuple[Array, Array]:
    """Items and scores, with -1 and minus infinity in every place."""
    check_memory("These recommendations", 48 * n_rows * m, "Ask for fewer at a time.")
    items = np.empty((n_rows, m), dtype=np.int32)
    scores = np.empty((n_rows, m), dtype=np.float32)
    items.fill(-1)
    scores.fill(-np.inf)
    return items, scores


def filled(items: Array, scores: Array) -> tuple[Array, Array]:
    """The places of one sorted row that hold an item."""
    size = items.shape[1] if items[0, -1] >= 0 else np.count_nonzero(items >= 0)
    return items[0, :size], scores[0, :size].astype(np.float64)


@helper
def replace_worst(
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


@helper
def sort_heap(items: Array, scores: Array, row: int) -> None:
    """Put a row's best first: the worst that is left moves to the end."""
    for size in range(items.shape[1] - 1, 0, -1):
        item, score = items[row, size], scores[row, size]
        items[row, size], scores[row, size] = items[row, 0], scores[row, 0]
        replace_worst(items, scores, row, size, item, score)
