"""Swaps under the Cayley distance, which cost one comparison for each list.

A list *links* each item's home to the position at which it has the item. The links form cycles
and, if items are unlisted, paths. The distance that it shows is its length less its cycles. A swap
of two homes on one cycle or path closes a further cycle, and any other swap opens the cycles that
it touches.

So each position keeps a *code*: `_SPAN` times the first position of its path, plus how many links
lead from there to itself. A cycle counts as a path whose first position is n lower, and so has
negative codes. A swap then only adds a constant to each of three ranges of codes.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.random import exponential
from preflearn.models.mallows.parameters import Options
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.proposals import LAZINESS, copy
from preflearn.models.mallows.samplers.rugged.ladder import Kinds, Replicas
from preflearn.models.mallows.samplers.rugged.lists import UNLISTED, Lists, lists_of
from preflearn.models.mallows.samplers.rugged.moves import Moves, two_positions
from preflearn.permutations.distances import CAYLEY

# A power of two above any number of items.
_SPAN = 2**14
_LAST = _SPAN - 1
_NO_CODE = 2**30
_RANGES = 3


class Space(NamedTuple):
    """One thread's working space.

    Attributes:
        orders, codes: By the name of a replica: its order when last swept, and the codes of that,
            as positions by lists.
        lows, highs, shifts: Ranges by lists. A code above low and up to high is shifted.
        sizes: Of the cycle that a swap opens.
    """

    orders: Array
    codes: Array
    lows: Array
    highs: Array
    shifts: Array
    sizes: Array


class CayleyMoves(Moves[Space]):
    free_acceptance = 0.02

    def __init__(self, profiles: Profiles, options: Options) -> None:
        self.lists = lists = lists_of(profiles)
        n, width = lists.ranks.shape
        lengths, kind = np.unique(lists.lengths, return_inverse=True)
        self.filled = int(lists.lengths[-1])
        self.kinds = Kinds(CAYLEY, n - lengths, n - lengths)
        self.tally = np.bincount(kind, lists.people)
        self.try_seconds = 2e-8 + 7e-11 * width
        self.made_seconds = 2e-10 * (n + 10) * (width + 50)
        self.sweep_seconds = n * min(self.filled, 100) * self.try_seconds

    def new_space(self, rows: int) -> Space:
        n, width = self.lists.ranks.shape
        lows, highs, shifts = np.empty((3, _RANGES, width), dtype=np.int32)
        orders = np.full((rows, n), -1, dtype=np.int32)
        codes = np.empty((rows, n, width), dtype=np.int32)
        return Space(orders, codes, lows, highs, shifts, np.empty(width, dtype=np.int32))

    def sweep(self, stream: Array, replicas: Replicas, space: Space, stop: Array) -> None:
        replicas.tallies[:] = self.tally
        _sweep(stream, self.lists, replicas, space, stop)


@kernel
def _sweep(stream: Array, lists: Lists, replicas: Replicas, space: Space, stop: Array) -> None:
    n = len(lists.ranks)
    for row, name in enumerate(replicas.names):
        order = replicas.orders[row]
        codes = space.codes[name]
        rate = math.exp(replicas.log_rates[row])
        stale = False
        for p in range(n):
            stale |= order[p] != space.orders[name, p]
        if stale:
            replicas.totals[row] = _encode(lists, order, codes, stop)
        for _ in range(replicas.tries[row]):
            if stop[0]:
                return
            p, q = two_positions(stream, lists.lengths[-1], n)
            change = _change(codes[p], codes[q], lists.people)
            if max(rate * change, 0.0) < exponential(stream) - LAZINESS:
                order[p], order[q] = order[q], order[p]
                _recode(codes, p, q, space)
                replicas.totals[row] += change
                replicas.made[row] += 1
        copy(order, space.orders[name])


@helper
def _together(code: np.int32, other: np.int32) -> bool:
    return bool(np.uint32(code ^ other) < np.uint32(_SPAN))


@helper
def _change(upper: Array, lower: Array, people: Array) -> float:
    """In the total distance, if the positions with these codes swap their items."""
    change = nobody = people.dtype.type(0)
    for j in range(len(people)):
        count = people[j]
        opens = count if min(upper[j], lower[j]) < 0 else nobody
        change += -count if _together(upper[j], lower[j]) else opens
    return float(change)


@helper
def _encode(lists: Lists, order: Array, codes: Array, stop: Array) -> float:
    """Follow all the links, and return the total distance."""
    n, width = codes.shape
    for p in range(n):
        for j in range(width):
            codes[p, j] = _NO_CODE
    total = 0.0
    for j in range(width):
        if stop[0]:
            break
        distance = lists.lengths[j]
        # Paths start at the positions below the list, and what they leave is on cycles.
        for first in range(n - 1, -1, -1):
            closed = first < lists.lengths[j] and codes[first, j] == _NO_CODE
            distance -= closed
            code = (first - n * closed) * _SPAN
            p = first
            while p != UNLISTED and codes[p, j] == _NO_CODE:
                codes[p, j] = code
                code += 1
                p = lists.ranks[order[p], j]
        total += lists.people[j] * distance
    return total


@helper
def _recode(codes: Array, p: int, q: int, space: Space) -> None:
    """After a swap, from which p and q each lead where the other did."""
    n, width = codes.shape
    upper = codes[p]
    lower = codes[q]
    sizes = space.sizes
    for j in range(width):
        sizes[j] = 0
    for position in range(n):
        row = codes[position]
        for j in range(width):
            sizes[j] += np.int32(_together(row[j], min(upper[j], lower[j])))
    for j in range(width):
        least = min(upper[j], lower[j])
        most = max(upper[j], lower[j])
        if _together(least, most):
            # What follows the one, up to the other, closes. That other becomes its first.
            first = p if upper[j] == most else q
            codes[first, j] = (first - n) * _SPAN
            _shift(space, 0, j, least, most - 1, (first - n) * _SPAN - least)
            _shift(space, 1, j, most, most | _LAST, least - most)
            _shift(space, 2, j, 0, 0, 0)
        elif least < 0:
            # The cycle is spliced in after the other position, and ends with its own.
            _shift(space, 0, j, most, most | _LAST, sizes[j])
            _shift(space, 1, j, least, least | _LAST, most - least)
            _shift(space, 2, j, (least & ~_LAST) - 1, least, most - least + sizes[j])
        else:
            # Two paths trade their ends.
            _shift(space, 0, j, most, most | _LAST, least - most)
            _shift(space, 1, j, least, least | _LAST, most - least)
            _shift(space, 2, j, 0, 0, 0)
    for position in range(n):
        row = codes[position]
        for j in range(width):
            code = row[j]
            shift = np.int32(0)
            for k in range(_RANGES):
                inside = (space.lows[k, j] < code) & (code <= space.highs[k, j])
                by = space.shifts[k, j]
                shift = by if inside else shift
            row[j] = code + shift


@helper
def _shift(space: Space, k: int, j: int, low: int, high: int, by: int) -> None:
    space.lows[k, j] = low
    space.highs[k, j] = high
    space.shifts[k, j] = by
