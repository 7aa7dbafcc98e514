"""Swaps under the Hamming distance, which a table of items by positions nearly settles.

The rest is the weight of each list's open block, which depends only on how many of its items could
be at home. That changes only for the lists that end between the two positions.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.random import exponential
from preflearn.data.ragged import counting, offsets_of
from preflearn.models.mallows.parameters import Options
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.proposals import LAZINESS
from preflearn.models.mallows.samplers.rugged.ladder import Kinds, Replicas
from preflearn.models.mallows.samplers.rugged.lists import UNLISTED, Lists, lists_of
from preflearn.models.mallows.samplers.rugged.moves import Moves, two_positions
from preflearn.permutations.distances import HAMMING


class OpenBlocks(NamedTuple):
    """For each list that has one.

    Attributes:
        kinds: Its kind. The next kind has one item fewer that could be at home.
        rises, falls: What its people gain if one more item could be at home, and if one fewer.
    """

    kinds: Array
    rises: Array
    falls: Array


class HammingMoves(Moves[OpenBlocks]):
    free_acceptance = 0.05

    def __init__(self, profiles: Profiles, options: Options) -> None:
        self.lists = lists = lists_of(profiles)
        n = len(lists.ranks)
        self.filled = int(lists.lengths[-1])
        self.matches = np.array(
            [np.bincount(ranks + 1, lists.people, n + 1)[1:] for ranks in lists.ranks]
        )
        incomplete = lists.lengths[lists.lengths < n]
        lengths, which = np.unique(incomplete, return_inverse=True)
        # Each unlisted item with a home in the list's positions is one that cannot be at home.
        counts = np.minimum(lengths, n - lengths) + 1
        sizes = np.repeat(n - lengths, counts)
        self.kinds = Kinds(HAMMING, sizes, sizes - counting(counts))
        self.first_kinds = offsets_of(counts)[which]
        self.try_seconds = 1.5e-8 + 6e-11 * len(incomplete)
        self.made_seconds = 2e-9 * len(incomplete)
        self.sweep_seconds = n * min(self.filled, 100) * self.try_seconds

    def new_space(self, rows: int) -> OpenBlocks:
        count = len(self.first_kinds)
        return OpenBlocks(np.empty(count, dtype=np.int32), *np.empty((2, count), dtype=np.float32))

    def sweep(self, stream: Array, replicas: Replicas, space: OpenBlocks, stop: Array) -> None:
        _sweep(stream, self.lists, self.matches, self.first_kinds, replicas, space, stop)


@kernel
def _sweep(
    stream: Array,
    lists: Lists,
    matches: Array,
    first_kinds: Array,
    replicas: Replicas,
    blocks: OpenBlocks,
    stop: Array,
) -> None:
    """`matches[item, p]` people have the item at position p."""
    n = len(matches)
    filled = lists.lengths[-1]
    listed = 0.0
    for j in range(len(lists.people)):
        listed += lists.people[j] * lists.lengths[j]
    for row in range(len(replicas.orders)):
        order = replicas.orders[row]
        rate = math.exp(replicas.log_rates[row])
        weights = replicas.weights[row]
        _find_kinds(lists, order, first_kinds, blocks.kinds)
        _price(lists.people, weights, 0, len(first_kinds), blocks)
        for _ in range(replicas.tries[row]):
            if stop[0]:
                break
            p, q = two_positions(stream, filled, n)
            a = order[p]
            b = order[q]
            gain = rate * (matches[a, q] + matches[b, p] - matches[a, p] - matches[b, q])
            first = lists.longer_than[p]
            last = lists.longer_than[q]
            if first < last:
                sinking = lists.ranks[a, first:last]
                rising = lists.ranks[b, first:last]
                gain += _gain(sinking, rising, blocks.rises[first:], blocks.falls[first:])
            if max(-gain, 0.0) < exponential(stream) - LAZINESS:
                order[p] = b
                order[q] = a
                for j in range(first, last):
                    blocks.kinds[j] += lists.ranks[b, j] == UNLISTED
                    blocks.kinds[j] -= lists.ranks[a, j] == UNLISTED
                _price(lists.people, weights, first, last, blocks)
                replicas.made[row] += 1
        total = listed
        for p in range(filled):
            total -= matches[order[p], p]
        tally = replicas.tallies[row]
        for kind in range(len(tally)):
            tally[kind] = 0.0
        for j, kind in enumerate(blocks.kinds):
            tally[kind] += lists.people[j]
        replicas.totals[row] = total


@helper
def _find_kinds(lists: Lists, order: Array, first_kinds: Array, kinds: Array) -> None:
    for j in range(len(kinds)):
        kinds[j] = first_kinds[j]
    for p in range(lists.lengths[-1]):
        longer = kinds[lists.longer_than[p] :]
        ranks = lists.ranks[order[p], lists.longer_than[p] :]
        for j in range(len(longer)):
            longer[j] += ranks[j] == UNLISTED


@helper
def _price(people: Array, weights: Array, first: int, last: int, blocks: OpenBlocks) -> None:
    """Set `rises` and `falls`. One that leads beyond the kinds of its size is never asked for."""
    for j in range(first, last):
        kind = blocks.kinds[j]
        blocks.rises[j] = people[j] * (weights[max(kind - 1, 0)] - weights[kind])
        blocks.falls[j] = people[j] * (weights[min(kind + 1, len(weights) - 1)] - weights[kind])


@helper
def _gain(sinking: Array, rising: Array, rises: Array, falls: Array) -> float:
    """Of the open blocks, as the home of one item sinks into them and another's rises out."""
    gain = np.float32(0)
    for j in range(len(sinking)):
        enters = sinking[j] == UNLISTED
        leaves = rising[j] == UNLISTED
        rise = rises[j]
        fall = falls[j]
        gain += np.float32(0) if enters == leaves else (rise if enters else fall)
    return float(gain)
