"""Threads for the factorization, arranged so that their number never changes a result."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from preflearn.arrays import Array
from preflearn.inference import thread_count

T = TypeVar("T")


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class Workers:
    """A pool that runs pieces of work whose bounds depend on the data alone.

    While any pool is open, BLAS keeps to one thread: its own split would change the rounding.
    """

    _lock: ClassVar = threading.Lock()
    _open: ClassVar[int] = 0
    _limit: ClassVar[Any] = None

    def __init__(self, threads: int | None) -> None:
        self._others = thread_count(threads) - 1
        self._pool = ThreadPoolExecutor(max(self._others, 1))

    def __enter__(self) -> Self:
        with Workers._lock:
            if not Workers._open:
                Workers._limit = _blas().limit(limits=1)
            Workers._open += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()
        with Workers._lock:
            Workers._open -= 1
            if not Workers._open:
                Workers._limit.restore_original_limits()

    def each(self, work: Callable[[int, int], T], bounds: list[int]) -> list[T]:
        """`work(first, last)` for each piece between `bounds`, with the results in order."""
        pieces = list(pairwise(bounds))
        waiting, lock = list(range(len(pieces)))[::-1], threading.Lock()
        results: dict[int, T] = {}

        def drain() -> None:
            try:
                while True:
                    with lock:
                        if not waiting:
                            return
                        number = waiting.pop()
                    results[number] = work(*pieces[number])
            finally:  # After an error or Ctrl-C, the other threads stop too.
                with lock:
                    waiting.clear()

        others = [self._pool.submit(drain) for _ in range(min(self._others, len(pieces) - 1))]
        drain()
        for future in others:
            if not future.cancel():
                future.result()
        return [results[number] for number in range(len(pieces))]


def even_bounds(n_rows: int, size: int) -> list[int]:
    """Bounds of pieces of `size` rows."""
    return [*range(0, n_rows, max(size, 1)), n_rows]


def balanced_bounds(starts: Array) -> list[int]:
    """Bounds of pieces of a sparse matrix's rows that take about equally long to solve."""
    cost = starts + 8 * np.arange(len(starts))
    n_pieces = int(np.clip(cost[-1] // 12_000, 1, max(64, cost[-1] // 1_000_000)))
    inner = np.searchsorted(cost, np.arange(1, n_pieces) * (cost[-1] / n_pieces))
    return sorted({0, *inner.tolist(), len(starts) - 1})
