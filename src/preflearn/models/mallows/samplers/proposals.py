"""Symmetric proposals for the consensus, held as an `order`: the items, best first."""

import math

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.random import below, uniform

SWAP, SHIFT_UP, SHIFT_DOWN, CYCLE = range(4)


@helper
def copy(source: Array, out: Array) -> None:
    """Slice assignment, which takes Numba far longer to compile."""
    for i in range(len(source)):
        out[i] = source[i]


@helper
def draw_gap(stream: Array, reach: int, n_items: int) -> int:
    """A distance between two positions: log-uniform up to `reach`, and now and then any."""
    if uniform(stream) < 0.1:
        return 1 + below(stream, n_items - 1)
    return min(int(math.exp(uniform(stream) * math.log(reach + 1))), n_items - 1)


@helper
def rearrange(order: Array, kind: int, low: int, high: int) -> None:
    """Swap the items at two positions, or shift the one to the other's place."""
    top, bottom = order[low], order[high]
    if kind == SHIFT_DOWN:
        for p in range(low, high):
            order[p] = order[p + 1]
    else:
        for p in range(high, low if kind == SHIFT_UP else high, -1):
            order[p] = order[p - 1]
        order[low] = bottom
    if kind != SHIFT_UP:
        order[high] = top


@helper
def propose(stream: Array, trial: Array, gap: int) -> tuple[int, int]:
    """Make a swap, a shift or a 3-cycle that spans `gap`, and return its two ends."""
    low = below(stream, len(trial) - gap)
    high, kind = low + gap, below(stream, 4)
    if kind == CYCLE and gap > 1:
        middle = low + 1 + below(stream, gap - 1)
        rearrange(trial, SWAP, low, high)
        rearrange(trial, SWAP, middle, low if uniform(stream) < 0.5 else high)
    else:
        rearrange(trial, kind % CYCLE, low, high)
    return low, high


@helper
def two_modes(stream: Array, count: int) -> tuple[int, int]:
    """Where a jump starts and ends, among `count` known modes."""
    source = below(stream, count)
    return source, (source + 1 + below(stream, count - 1)) % count


@helper
def jump(source: Array, target: Array, item: int, trial: Array, scratch: Array) -> None:
    """Rename the items of `trial` in the way that turns one known mode into another.

    A ranking near `source` lands as near to `target`. Unless `item` is negative, only its cycle
    of the renaming is applied, since parts of a ranking can have modes of their own.
    """
    for p in range(len(trial)):
        scratch[source[p]] = target[p]
    whole = item < 0
    while not whole and scratch[item] >= 0:
        renamed = scratch[item]
        scratch[item], item = -1 - renamed, renamed
    for p in range(len(trial)):
        renamed = scratch[trial[p]]
        if whole or renamed < 0:
            trial[p] = renamed if whole else -1 - renamed
