"""Symmetric proposals for the consensus, held as an `order`: the items, best first."""

import math

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.random import below, uniform

# A shift takes the lower of two items up to the other's place, or the upper one down.
SWAP, SHIFT_UP, SHIFT_DOWN, CYCLE = range(4)
# A move that costs nothing is refused about this often, so that no sweep is deterministic.
LAZINESS = 0.1
WHOLE_RANKING = -1
_CHANCE_OF_ANY_GAP = 0.1


@helper
def copy(source: Array, out: Array) -> None:
    """Slice assignment, which takes Numba far longer to compile."""
    for i in range(len(source)):
        out[i] = source[i]


@helper
def draw_gap(stream: Array, reach: int, n_items: int) -> int:
    """How far apart two positions are: log-uniform up to `reach`, and now and then any."""
    if uniform(stream) < _CHANCE_OF_ANY_GAP:
        return 1 + below(stream, n_items - 1)
    return min(int(math.exp(uniform(stream) * math.log(reach + 1))), n_items - 1)


@helper
def rearrange(order: Array, kind: int, low: int, high: int) -> None:
    """Swap the items at two positions, or shift the one to the other's place."""
    upper = order[low]
    lower = order[high]
    if kind == SHIFT_DOWN:
        for p in range(low, high):
            order[p] = order[p + 1]
        order[high] = upper
    elif kind == SHIFT_UP:
        for p in range(high, low, -1):
            order[p] = order[p - 1]
        order[low] = lower
    else:
        order[low] = lower
        order[high] = upper


@helper
def propose(stream: Array, trial: Array, gap: int) -> tuple[int, int]:
    """Make a swap, a shift or a 3-cycle that spans `gap`, and return its two ends."""
    low = below(stream, len(trial) - gap)
    high = low + gap
    kind = below(stream, 4)
    rearrange(trial, SWAP if kind == CYCLE else kind, low, high)
    if kind == CYCLE and gap > 1:
        middle = low + 1 + below(stream, gap - 1)
        end = low if uniform(stream) < 0.5 else high
        trial[middle], trial[end] = trial[end], trial[middle]
    return low, high


@helper
def two_modes(stream: Array, count: int) -> tuple[int, int]:
    """Where a jump starts and ends, among `count` known modes."""
    source = below(stream, count)
    return source, (source + 1 + below(stream, count - 1)) % count


@helper
def extent_of_jump(stream: Array, n_items: int) -> int:
    """`WHOLE_RANKING` half of the time, and otherwise an item; see `jump`."""
    return max(below(stream, 2 * n_items) - n_items, WHOLE_RANKING)


@helper
def jump(source: Array, target: Array, item: int, trial: Array, new_names: Array) -> None:
    """Rename the items of `trial` in the way that turns one known mode into another.

    A ranking near `source` lands as near to `target`. Unless `item` is `WHOLE_RANKING`, only its
    cycle of the renaming is applied, since parts of a ranking can have modes of their own.
    """
    for p in range(len(trial)):
        new_names[source[p]] = target[p]
    if item == WHOLE_RANKING:
        for p in range(len(trial)):
            trial[p] = new_names[trial[p]]
        return
    # The new names in the item's cycle are marked, by storing them as -1 - name.
    while new_names[item] >= 0:
        following = new_names[item]
        new_names[item] = -1 - following
        item = following
    for p in range(len(trial)):
        if new_names[trial[p]] < 0:
            trial[p] = -1 - new_names[trial[p]]
