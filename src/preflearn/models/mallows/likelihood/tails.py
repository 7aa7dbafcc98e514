"""The weights of all tails at once, for top lists of few items under an `ITEMWISE` distance.

A *tail* is a block that fills the last positions. Its weight follows from those of the tails with
one item less, so one pass over the sets of items serves however many there are. A set is the bits
of an integer.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.maths import count_bits
from preflearn.models.mallows.likelihood.blocks import weighing_nanoseconds
from preflearn.models.mallows.likelihood.distances import ITEMWISE, item_cost

NO_TAIL = 0
_MOST_ITEMS = 20
_NANOSECONDS_A_SET = 12
# The weights are plain numbers, so they must stay above e to minus this.
_MOST_EXPONENT = 700


class Space(NamedTuple):
    """One thread's working space.

    Attributes:
        weights: Of each set, as a tail.
        factors: What each item (columns) in each position (rows) multiplies a weight by.
        powers: That factor by the item's offset from home.
    """

    weights: Array
    factors: Array
    powers: Array


def new_space(sets: Array, n_items: int) -> Space:
    n = n_items if sets.any() else 0
    return Space(np.empty(2**n), np.empty((n, n)), np.empty(n))


def sets_of_tails(distance: int, holds: Array, fills: Array, sizes: Array) -> Array:
    """Each block's items if it is a tail, and those are worth a pass. Otherwise `NO_TAIL`."""
    n = holds.shape[1]
    sets = np.full(len(sizes), NO_TAIL, dtype=np.uint32)
    if distance in ITEMWISE and n <= _MOST_ITEMS:
        is_tail = fills.argmax(axis=1) == n - sizes
        if pass_nanoseconds(n) < weighing_nanoseconds(distance, n, sizes[is_tail]):
            sets[is_tail] = holds[is_tail] @ (1 << np.arange(n))
    return sets


def pass_nanoseconds(n_items: int) -> float:
    return float(_NANOSECONDS_A_SET * 2**n_items)


@helper
def weigh_tails(distance: int, order: Array, rate: float, space: Space) -> bool:
    """Fill in `Space.weights`, unless there are no tails or they could underflow."""
    weights, factors, powers = space
    n = len(factors)
    if n == 0 or rate * n * item_cost(distance, np.int32(n)) > _MOST_EXPONENT:
        return False
    for offset in range(n):
        powers[offset] = math.exp(-rate * item_cost(distance, np.int32(offset)))
    for position in range(n):
        for home in range(n):
            factors[position, order[home]] = powers[abs(position - home)]
    weights[0] = 1.0
    for items in range(1, len(weights)):
        in_first_position = factors[n - count_bits(items)]
        total = 0.0
        rest = items
        while rest:
            lowest = rest & -rest
            total += weights[items ^ lowest] * in_first_position[count_bits(lowest - 1)]
            rest ^= lowest
        weights[items] = total
    return True
