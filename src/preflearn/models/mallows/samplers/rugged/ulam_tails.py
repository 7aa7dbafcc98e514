"""The unlisted items of each top list under the Ulam distance, whose order has no exact sum.

A person's *tail* is a random key for each of her unlisted items, by which she ranks them. The keys
go with the first, second and further unlisted item along the consensus, whichever that is. So a
change of the consensus carries the tail along, and the tail does not hold the consensus in place.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, inlined
from preflearn.compiled.random import uniform
from preflearn.models.mallows.samplers.rugged.lists import UNLISTED

# Keys run from 0 to 1. A listed item has its rank less n for a key, which is lower.
_BEYOND = 1e6


class Piles(NamedTuple):
    """For one person's keys along the consensus, cut in two at the key that is drawn afresh.

    Attributes:
        ends: For each length, the lowest key in which an increasing run before the cut ends.
        starts: For each length, minus the highest key with which one after the cut starts.
        lengths, covered: For each position, the entry of `ends` that it took, and what was there.
    """

    keys: Array
    ends: Array
    starts: Array
    lengths: Array
    covered: Array


def new_piles(n_items: int) -> Piles:
    keys, ends, starts, covered = np.empty((4, n_items + 2))
    return Piles(keys, ends, starts, np.empty(n_items, dtype=np.int64), covered)


@helper
def redraw_tail(
    stream: Array, ranks: Array, order: Array, rate: float, tail: Array, runs: Array, piles: Piles
) -> int:
    """Draw each key given all others, from the last. Returns her longest increasing run.

    `runs[u]` gets the longest run in the tail from its key u on.
    """
    n = len(order)
    keys, ends, starts, lengths, covered = piles
    for length in range(n + 2):
        ends[length] = starts[length] = _BEYOND
    ends[0] = -_BEYOND
    starts[0] = -1.0
    unlisted = before = 0
    for p in range(n):
        rank = ranks[np.uint32(order[p])]
        key = tail[unlisted] if rank == UNLISTED else rank - n
        unlisted += rank == UNLISTED
        length = _place(ends, before, key)
        keys[p] = key
        lengths[p] = length
        covered[p] = ends[length]
        ends[length] = key
        before = max(before, length)
    longest = before
    after = in_tail = 0
    runs[unlisted] = 0
    bonus = math.expm1(min(rate, 500.0))
    for p in range(n - 1, -1, -1):
        ends[lengths[p]] = covered[p]
        before -= covered[p] == _BEYOND
        key = keys[p]
        if key >= 0:
            key, longest = _draw_key(stream, piles, before, after, longest, bonus)
        length = _place(starts, after, -key)
        starts[length] = -key
        after = max(after, length)
        if key >= 0:
            unlisted -= 1
            in_tail = max(in_tail, length)
            tail[unlisted] = key
            runs[unlisted] = in_tail
    return longest


@inlined
def _place(tops: Array, count: int, key: float) -> int:
    """The first of the rising `tops[1 : count + 2]` that is above `key`, by bisection."""
    low = 0
    size = count + 1
    while size > 1:
        half = size >> 1
        low += half * (tops[np.uint32(low + half)] < key)
        size -= half
    return low + 1


@inlined
def _draw_key(
    stream: Array, piles: Piles, before: int, after: int, longest: int, bonus: float
) -> tuple[float, int]:
    """A key for the cut, and the new longest run, which was `longest` with the old key.

    A key lengthens the run if it lies between the two halves of a longest run of the others.
    """
    ends = piles.ends
    starts = piles.starts
    others = longest - 1
    for length in range(max(longest - after, 0), before + 1):
        others = longest if ends[length] + starts[longest - length] < 0 else others
    fewest = max(others - after, 0)
    most = min(before, others)
    room = 0.0
    for length in range(fewest, most + 1):
        room += max(-starts[others - length] - max(ends[length], 0.0), 0.0)
    # The density is 1 everywhere, and `bonus` more in that room.
    key = uniform(stream) * (1 + bonus * room)
    into_room = (key - 1) / bonus
    joins = False
    for length in range(fewest, most + 1):
        low = max(ends[length], 0.0)
        width = max(-starts[others - length] - low, 0.0)
        key = low + into_room if 0 <= into_room < width else key
        into_room -= width
        joins |= low <= key < low + width
    return key, others + joins
