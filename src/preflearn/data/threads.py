"""Work on a large table, a piece to a thread."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# More would only wait for memory and for the interpreter.
_MOST_THREADS = 6


def core_count() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(function: Callable[[T], R], pieces: Sequence[T]) -> Iterator[R]:
    """Like `map`. The first error, in order of the pieces, cancels those that have not begun."""
    if len(pieces) < 2:
        yield from map(function, pieces)
        return
    with ThreadPoolExecutor(min(core_count(), _MOST_THREADS)) as pool:
        yield from pool.map(function, pieces)
