"""Re-insertion under the Ulam distance: an item is taken out, and its place is drawn afresh.

A ranking's distance is n less its longest increasing run along the consensus. Put back at some
place, the item lengthens that run if the longest run of lower ranks before the place, and that of
higher ranks after it, are together as long. One pass each way gives both for all places.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import count_bits
from preflearn.compiled.random import below, uniform
from preflearn.models.mallows.parameters import Options
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers import proposals
from preflearn.models.mallows.samplers.proposals import SHIFT_DOWN, SHIFT_UP
from preflearn.models.mallows.samplers.rugged.ladder import FOCUS, NO_KINDS, Replicas
from preflearn.models.mallows.samplers.rugged.lists import Lists, lists_of
from preflearn.models.mallows.samplers.rugged.moves import Moves

_WORD = 64


class Space(NamedTuple):
    """One thread's working space.

    Attributes:
        tops, lower: Bit sets of ranks, as words by lists: those on top of the piles of patience
            sorting, and those below the rank of the item that is out.
        covered: Not 0 once a rank has covered a top in an earlier word.
        before, after: Places by lists: the longest runs that the item would join.
        longest: The longest run without the item.
        totals: The total distance with the item at each place.
    """

    tops: Array
    lower: Array
    covered: Array
    before: Array
    after: Array
    longest: Array
    totals: Array


class UlamMoves(Moves[Space]):
    """For complete rankings."""

    free_acceptance = 0.5

    def __init__(self, profiles: Profiles, options: Options) -> None:
        self.lists = lists = lists_of(profiles)
        n, width = lists.ranks.shape
        self.filled = int(lists.lengths[-1])
        self.mirrored = n - 1 - lists.ranks
        self.kinds = NO_KINDS
        self.words = -(-n // _WORD)
        self.try_seconds = 6e-10 * n * self.words * (30 + width)
        self.made_seconds = 0.0
        self.sweep_seconds = n * self.try_seconds / 3

    def new_space(self, rows: int) -> Space:
        n, width = self.lists.ranks.shape
        tops, lower = np.empty((2, self.words, width), dtype=np.int64)
        before, after = np.zeros((2, n, width), dtype=np.int16)
        covered = np.empty(width, dtype=np.int64)
        return Space(tops, lower, covered, before, after, np.empty(width, np.int16), np.empty(n))

    def sweep(self, stream: Array, replicas: Replicas, space: Space, stop: Array) -> None:
        _sweep(stream, self.lists, self.mirrored, replicas, space, stop)


@kernel
def _sweep(
    stream: Array, lists: Lists, mirrored: Array, replicas: Replicas, space: Space, stop: Array
) -> None:
    n = len(mirrored)
    for row in range(len(replicas.orders)):
        order = replicas.orders[row]
        rate = math.exp(replicas.log_rates[row])
        tries = replicas.tries[row]
        # With no tries, one item is put back where it was, which measures the total.
        for _ in range(max(tries, 1)):
            old = take_out(order, replicas.focus[row, below(stream, FOCUS * n)])
            _runs(lists.ranks, order, False, space.before, space, stop)
            _runs(mirrored, order, True, space.after, space, stop)
            _totals(lists.people, space)
            new = draw_place(stream, space.totals, rate) if tries and not stop[0] else old
            proposals.rearrange(order, SHIFT_UP, new, n - 1)
            replicas.totals[row] = space.totals[new]
            replicas.made[row] += new != old
            if stop[0]:
                return


@helper
def _runs(
    ranks: Array, order: Array, backward: bool, runs: Array, space: Space, stop: Array
) -> None:
    """Sort all but the last item into piles, and note at each place how many tops are below it."""
    n, width = ranks.shape
    covered = space.covered
    out = ranks[order[n - 1]]
    for word in range(len(space.tops)):
        for j in range(width):
            count = max(int(out[j]) - _WORD * word, 0)
            space.lower[word, j] = -1 if count >= _WORD else (1 << count) - 1
            space.tops[word, j] = 0
    for step in range(n - 1):
        if stop[0]:
            return
        p = n - 2 - step if backward else step
        row = ranks[order[p]]
        run = runs[p if backward else p + 1]
        for word in range(len(space.tops)):
            tops = space.tops[word]
            lower = space.lower[word]
            for j in range(width):
                offset = np.int64(row[j]) - _WORD * word
                bit = (1 << (offset & (_WORD - 1))) if 0 <= offset < _WORD else 0
                done = covered[j] if word else 0
                higher = 0 if done else tops[j] & (-1 if offset < 0 else -bit)
                now = (tops[j] ^ (higher & -higher)) | bit
                tops[j] = now
                covered[j] = done | higher
                run[j] = (run[j] if word else 0) + count_bits(now & lower[j])
    for word in range(len(space.tops)):
        for j in range(width):
            space.longest[j] = (space.longest[j] if word else 0) + count_bits(space.tops[word, j])


@helper
def _totals(people: Array, space: Space) -> None:
    n = len(space.totals)
    longest = space.longest
    apart = 0.0
    for j in range(len(people)):
        apart += people[j] * (n - longest[j])
    for place in range(n):
        before = space.before[place]
        after = space.after[place]
        joined = people.dtype.type(0)
        for j in range(len(people)):
            joined += people[j] * (np.int16(before[j] + after[j]) == longest[j])
        space.totals[place] = apart - joined


@helper
def take_out(order: Array, item: int) -> int:
    """Move the item to the end, and return where it was."""
    old = 0
    while order[old] != item:
        old += 1
    proposals.rearrange(order, SHIFT_DOWN, old, len(order) - 1)
    return old


@helper
def draw_place(stream: Array, totals: Array, rate: float) -> int:
    """With probability in proportion to exp(-rate × total)."""
    least = math.inf
    for total in totals:
        least = min(least, total)
    mass = 0.0
    drawn = 0
    for place in range(len(totals)):
        weight = math.exp(rate * (least - totals[place]))
        mass += weight
        if uniform(stream) * mass < weight:
            drawn = place
    return drawn
