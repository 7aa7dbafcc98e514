"""Threads for the recommenders, arranged so that their number never changes a result."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, ClassVar, Self, TypeVar

import numpy as np

from preflearn.arrays import Array
from preflearn.inference import thread_count

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

T = TypeVar("T")

# Costs are counted in cells. A row costs this many besides its own.
_ROW_COST = 8
_LEAST_PIECE_COST = 12_000
_LARGE_PIECE_COST = 1_000_000
_USUAL_PIECES = 64


@cache
def _blas() -> "ThreadpoolController":
    import scipy.linalg  # noqa: F401  (it has a BLAS of its own, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class Workers:
    """A pool that runs pieces of work whose bounds depend on the data alone.

    While any pool is open, BLAS keeps to one thread: its own split would change the rounding.
    """

    _lock: ClassVar = threading.Lock()
    _n_open: ClassVar[int] = 0
    _blas_limit: ClassVar = ExitStack()

    def __init__(self, threads: int | None) -> None:
        self.threads = threads
        # The calling thread works too.
        self._n_others = thread_count(threads) - 1
        self._pool = ThreadPoolExecutor(max(self._n_others, 1))

    def __enter__(self) -> Self:
        with Workers._lock:
            if not Workers._n_open:
                Workers._blas_limit.enter_context(_blas().limit(limits=1))
            Workers._n_open += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()
        with Workers._lock:
            Workers._n_open -= 1
            if not Workers._n_open:
                Workers._blas_limit.close()

    def each(self, work: Callable[[int, int], T], bounds: list[int]) -> list[T]:
        """`work(first, last)` for each piece between `bounds`, with the results in order."""
        pieces = list(pairwise(bounds))
        waiting = deque(range(len(pieces)))
        lock = threading.Lock()
        results: dict[int, T] = {}

        def drain() -> None:
            try:
                while True:
                    with lock:
                        if not waiting:
                            return
                        number = waiting.popleft()
                    results[number] = work(*pieces[number])
            finally:  # After an error or Ctrl-C, the other threads stop too.
                with lock:
                    waiting.clear()

        others = [self._pool.submit(drain) for _ in range(min(self._n_others, len(pieces) - 1))]
        drain()
        for future in others:
            if not future.cancel():
                future.result()
        return [results[number] for number in range(len(pieces))]


def each_piece(work: Callable[[int, int], T], bounds: list[int], threads: int | None) -> list[T]:
    """`Workers.each` for work without BLAS. A single piece does not wait for a pool."""
    if len(bounds) == 2:
        return [work(*bounds)]
    with Workers(threads) as workers:
        return workers.each(work, bounds)


def even_bounds(n_rows: int, size: int) -> list[int]:
    """Bounds of pieces of `size` rows."""
    return [*range(0, n_rows, max(size, 1)), n_rows]


def balanced_bounds(starts: Array, most_cells: int) -> list[int]:
    """Bounds of pieces of a sparse matrix's rows that take about equally long to solve.

    A piece has more than `most_cells` only by its last row.
    """
    cost = starts + _ROW_COST * np.arange(len(starts))
    total = int(cost[-1])
    n_pieces = min(total // _LEAST_PIECE_COST, max(_USUAL_PIECES, total // _LARGE_PIECE_COST))
    n_pieces = max(n_pieces, total // most_cells + 1)
    inner = np.searchsorted(cost, np.arange(1, n_pieces) * (total / n_pieces))
    return sorted({0, *inner.tolist(), len(starts) - 1})
