"""How long work is cut short when the time is out, or on Ctrl-C.

One step of a chain on large data can take minutes, and a kernel cannot ask `out_of_time`. So the
long loops of kernels read a *stop flag*, which Python raises from another thread. A kernel that was
stopped leaves a valid state, but one that follows no distribution, and the runner discards it.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from typing import ParamSpec, TypeVar

import numpy as np

from preflearn.arrays import Array
from preflearn.deadline import Deadline, out_of_time

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

# About how much work an answer from an unconverged fit may take.
PROMPT_SECONDS = 1.5
# A call that should be this brief is not worth a thread, even if it takes ten times as long.
_BRIEF_SECONDS = 0.02
_POLL_SECONDS = 0.02
# NumPy sorts this many numbers in about a tenth of a second.
_NUMBERS_IN_A_BATCH = 2**20


def new_flag() -> Array:
    """A stop flag that is not raised. Kernels ask `if stop[0]`."""
    return np.zeros(1, dtype=np.bool_)


def run_stoppable(
    stop: Array,
    seconds: float,
    kernel: Callable[Arguments, Value],
    /,
    *arguments: Arguments.args,
    **options: Arguments.kwargs,
) -> Value:
    """Call a kernel that takes roughly `seconds` and reads `stop`, which is raised when due."""
    stop[0] = out_of_time()
    if stop[0] or seconds < _BRIEF_SECONDS:
        return kernel(*arguments, **options)
    pool = ThreadPoolExecutor(1)
    try:
        call = pool.submit(kernel, *arguments, **options)
        while not wait([call], _POLL_SECONDS).done:
            stop[0] = out_of_time()
    except BaseException:
        stop[0] = True
        raise
    finally:
        pool.shutdown(wait=False)
    return call.result()


def batches(sizes: Array, most: float = _NUMBERS_IN_A_BATCH) -> Iterator[slice]:
    """Runs of rows whose `sizes` add up to at most `most`, or single rows that are larger.

    They end early when the time is out, but there is always a first.
    """
    ends = np.cumsum(sizes)
    start = 0
    while start < len(sizes) and not (start > 0 and out_of_time()):
        before = ends[start] - sizes[start]
        end = max(int(np.searchsorted(ends, before + most, side="right")), start + 1)
        yield slice(start, end)
        start = end


def unhurried() -> AbstractContextManager[Deadline]:
    """Set any time limit aside, for work whose result is kept and so has to be whole."""
    return Deadline(math.inf, nested=False).applied()


def affordable(wanted: int, seconds_each: float, seconds: float, least: int = 1) -> int:
    """How many of the `wanted` pieces of work fit into `seconds`, by estimate and not by clock."""
    return int(min(wanted, max(seconds / seconds_each, least)))
