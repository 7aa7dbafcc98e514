"""Re-insertion under the Ulam distance for top lists, whose tails `ulam_tails` keeps.

A longest increasing run goes through some of a person's listed items, and then through her tail
from there on. So only her listed items have to be visited. Sets of their ranks are the bits of a
word, which limits the length of a list.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, inlined, kernel
from preflearn.compiled.maths import count_bits
from preflearn.compiled.random import below
from preflearn.models.mallows.parameters import Options
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers import proposals
from preflearn.models.mallows.samplers.proposals import SHIFT_UP
from preflearn.models.mallows.samplers.rugged.ladder import FOCUS, NO_KINDS, Replicas
from preflearn.models.mallows.samplers.rugged.lists import UNLISTED, lists_of
from preflearn.models.mallows.samplers.rugged.moves import Moves
from preflearn.models.mallows.samplers.rugged.ulam import draw_place, take_out
from preflearn.models.mallows.samplers.rugged.ulam_tails import Piles, new_piles, redraw_tail

_HIGHEST_BIT = 62


class Space(NamedTuple):
    """One thread's working space.

    Attributes:
        listed: People by their listed items, in the order of the consensus.
        heads, tails: By person: the longest run in her listed items up to each, and in her tail
            from each key on.
        homes: Of the items, with the one that is out last.
        lower: For the person at hand, like `heads`, but of ranks below the item that is out.
        totals: The total distance with that item at each place, at first as differences.
    """

    listed: Array
    heads: Array
    tails: Array
    homes: Array
    lower: Array
    totals: Array
    piles: Piles


class UlamListMoves(Moves[Space]):
    # The tails of a crowd would need hundreds of rungs.
    tempered = False
    free_acceptance = 1.0

    def __init__(self, profiles: Profiles, options: Options) -> None:
        n = options.n_items
        lists = lists_of(profiles.one_each(even_complete=True))
        self.ranks = np.ascontiguousarray(lists.ranks.T)
        self.lengths = lists.lengths
        self.own = np.random.default_rng(0).random(self.ranks.shape)
        self.filled = n
        self.kinds = NO_KINDS
        self.try_seconds = 4e-9 * float(lists.lengths.sum())
        self.made_seconds = 0.0
        self.sweep_seconds = n * self.try_seconds / 2

    def new_space(self, rows: int) -> Space:
        people, n = self.ranks.shape
        listed, heads = np.empty((2, people, self.lengths[-1]), dtype=np.uint16)
        tails = np.zeros((people, n + 2), dtype=np.uint16)
        homes, lower = np.empty((2, n + 1), dtype=np.int64)
        return Space(listed, heads, tails, homes, lower, np.empty(n + 1), new_piles(n))

    def sweep(self, stream: Array, replicas: Replicas, space: Space, stop: Array) -> None:
        _sweep(stream, self.ranks, self.lengths, replicas, space, stop)


@kernel
def _sweep(
    stream: Array, ranks: Array, lengths: Array, replicas: Replicas, space: Space, stop: Array
) -> None:
    people, n = ranks.shape
    for row, name in enumerate(replicas.names):
        order = replicas.orders[row]
        rate = math.exp(replicas.log_rates[row])
        total = 0.0
        for j in range(people):
            if stop[0]:
                return
            tail = replicas.own[name, j]
            total += n - redraw_tail(
                stream, ranks[j], order, rate, tail, space.tails[j], space.piles
            )
            count = 0
            for item in order:
                if ranks[j, item] != UNLISTED:
                    space.listed[j, count] = item
                    count += 1
            _find_heads(ranks[j], space.listed[j, :count], space.heads[j])
        for _ in range(replicas.tries[row]):
            if stop[0]:
                return
            item = replicas.focus[row, below(stream, FOCUS * n)]
            total = _reinsert(stream, ranks, lengths, order, item, rate, space)
        replicas.totals[row] = total


@helper
def _reinsert(
    stream: Array, ranks: Array, lengths: Array, order: Array, item: int, rate: float, space: Space
) -> float:
    """Draw the place of an item afresh, and return the total distance."""
    people, n = ranks.shape
    totals = space.totals
    take_out(order, item)
    for p in range(n):
        space.homes[order[p]] = p
        totals[p] = 0.0
    for j in range(people):
        if ranks[j, item] == UNLISTED:
            _add_unlisted(j, lengths[j], space)
        else:
            _add_listed(j, ranks[j], item, space.listed[j, : lengths[j]], space)
    totals[0] += people * n
    for place in range(1, n):
        totals[place] += totals[place - 1]
    new = draw_place(stream, totals[:n], rate)
    proposals.rearrange(order, SHIFT_UP, new, n - 1)
    for j in range(people):
        if ranks[j, item] != UNLISTED:
            listed = space.listed[j, : lengths[j]]
            i = len(listed) - 1
            while i and space.homes[listed[i - 1]] >= new:
                listed[i] = listed[i - 1]
                i -= 1
            listed[i] = item
            _find_heads(ranks[j], listed, space.heads[j])
    return float(totals[new])


@inlined
def _pile(tops: int, bit: int) -> int:
    """A step of patience sorting: the bit covers the lowest top that is higher, if any."""
    higher = tops & -bit
    return (tops ^ (higher & -higher)) | bit


@inlined
def _find_heads(ranks: Array, listed: Array, heads: Array) -> None:
    tops = 0
    for i in range(len(listed)):
        tops = _pile(tops, 1 << ranks[listed[i]])
        heads[i] = count_bits(tops)


@inlined
def _add_unlisted(j: int, length: int, space: Space) -> None:
    """Placed before a listed item, an unlisted one takes a key from the tail that follows it."""
    tails = space.tails[j]
    longest = anyway = np.int64(tails[0])
    first_end = 0
    for i in range(length):
        home = space.homes[space.listed[j, i]]
        head = np.int64(space.heads[j, i])
        run = head + tails[np.uint32(home - i)]
        first_end = home + 1 if run > longest else first_end
        longest = max(longest, run)
        anyway = max(anyway, head + tails[np.uint32(home - i + 1)])
    space.totals[0] -= anyway
    space.totals[np.uint32(first_end)] -= longest - anyway


@inlined
def _add_listed(j: int, ranks: Array, item: int, listed: Array, space: Space) -> None:
    """As in `ulam`, for the places between each two listed items. The item goes last among them."""
    n = len(ranks)
    tails = space.tails[j]
    own = ranks[item]
    others = len(listed) - 1
    longest = np.int64(tails[0])
    tops = passed = 0
    space.lower[0] = 0
    for i in range(others):
        passed |= listed[i] == item
        other = listed[i] = listed[i + passed]
        tops = _pile(tops, 1 << ranks[other])
        space.lower[i + 1] = count_bits(tops & ((1 << own) - 1))
        longest = max(longest, count_bits(tops) + np.int64(tails[space.homes[other] - i]))
    space.totals[0] -= longest

    # Backward, with higher ranks as lower bits. Each step up of the tail covers the first top.
    tops = 0
    last = n - 1
    higher = 0
    for i in range(others, -1, -1):
        first = space.homes[listed[i - 1]] + 1 if i else 0
        needed = longest - space.lower[i]
        end = last + 1 if higher >= needed else first
        while end <= last and tails[end - i] >= needed:
            end += 1
        space.totals[first] -= 1
        space.totals[end] += 1
        if i:
            in_tail = np.int64(tails[first - i])
            while tops and in_tail + count_bits(tops) > higher:
                tops &= tops - 1
            rank = ranks[listed[i - 1]]
            tops = _pile(tops, 1 << (_HIGHEST_BIT - rank)) if rank > own else tops
            higher = in_tail + count_bits(tops)
            last = first - 1
