"""Swaps under the Cayley distance where people gave pairs, and each keeps a ranking of her own.

When two items swap in the consensus, a ranking keeps its distance if it swaps those items too, and
also if it swaps whatever it has at their two homes. Her pairs mostly forbid the one, and allow the
other if the homes are near. So the move sums over her four rankings, with neither, either or both
swaps, and then draws one of them. Sets of items are the bits of a word.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, inlined, kernel
from preflearn.compiled.maths import count_bits
from preflearn.compiled.random import below, exponential, uniform
from preflearn.models.mallows.likelihood.mistakes import LOG_S, NONE, MistakeModel, draw_mistakes
from preflearn.models.mallows.parameters import Options
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.proposals import LAZINESS, draw_gap
from preflearn.models.mallows.samplers.rugged.ladder import NO_KINDS, Replicas
from preflearn.models.mallows.samplers.rugged.moves import Moves

_REACH = 3
_ROUNDS_OF_TRADES = 4
_FARTHEST_TRADE = 6
# The columns of `Space.weights`. Swapping both ways keeps the distance, as does neither.
_BOTH, _HOMES, _ITEMS = range(3)
# No weight is beyond e to this power, so that none overflows.
_MOST_LOG_WEIGHT = 200.0


class Pairs(NamedTuple):
    """People by items: the set of items that she put below the item, and above it."""

    beats: Array
    beaten_by: Array
    mistakes: MistakeModel


class Space(NamedTuple):
    """One thread's working space, with a row for each person.

    Attributes:
        items, above: At each position: her item, and the set of those above it.
        weights, changes: Of the swap at hand: the likelihood of her pairs after each way to swap,
            over what it is now; and what swapping one way adds to her distance.
        factors: What so many more broken pairs do to a likelihood, with none in the middle.
        tally: As in `draw_mistakes`.
        links: Two rows for `_distance`.
        distances: Rows of the replicas by people.
    """

    items: Array
    above: Array
    weights: Array
    changes: Array
    factors: Array
    tally: Array
    links: Array
    distances: Array


class CayleyPairMoves(Moves[Space]):
    free_acceptance = 0.1

    def __init__(self, profiles: Profiles, options: Options) -> None:
        n = options.n_items
        people = profiles.one_each(even_complete=True)
        edges = people.edges
        beats = people.blocks[:, :, None] < people.blocks[:, None, :]
        beats[edges.profiles, edges.winners, edges.losers] = True
        bits = 1 << np.arange(n)
        self.pairs = Pairs(beats @ bits, bits @ beats, options.mistakes)
        self.own = people.ranks.astype(np.int32)
        self.filled = n
        self.kinds = NO_KINDS
        self.try_seconds = 4e-8 * len(people)
        self.made_seconds = 0.0
        self.sweep_seconds = n * self.try_seconds

    def new_space(self, rows: int) -> Space:
        people, n = self.own.shape
        return Space(
            items=np.empty((people, n), dtype=np.int32),
            above=np.zeros((people, n + 1), dtype=np.int64),
            weights=np.empty((people, 3)),
            changes=np.empty(people, dtype=np.int64),
            factors=np.empty(8 * n + 1),
            tally=np.zeros(2 * n),
            links=np.empty((2, n), dtype=np.uint32),
            distances=np.empty((rows, people), dtype=np.int64),
        )

    def sweep(self, stream: Array, replicas: Replicas, space: Space, stop: Array) -> None:
        _sweep(stream, self.pairs, replicas, space, stop)


@kernel
def _sweep(stream: Array, pairs: Pairs, replicas: Replicas, space: Space, stop: Array) -> None:
    count, n = replicas.orders.shape
    for row, name in enumerate(replicas.names):
        order = replicas.orders[row]
        ranks = replicas.own[name]
        mistakes = replicas.mistakes[name]
        # What one more step from the consensus does to a ranking's probability.
        decay = math.exp(-min(math.exp(replicas.log_rates[row]), _MOST_LOG_WEIGHT))
        distances = space.distances[row]
        _lay_out(pairs, ranks, order, distances, space)
        if pairs.mistakes.kind != NONE and not stop[0]:
            draw_mistakes(stream, pairs.mistakes, space.tally, mistakes)
        _fill_factors(pairs.mistakes.kind, mistakes, space.factors)
        for _ in range(replicas.tries[row]):
            if stop[0]:
                return
            gap = draw_gap(stream, _REACH, n)
            p = below(stream, n - gap)
            q = p + gap
            gain = _weigh(pairs, ranks, order, p, q, decay, space)
            swapped = max(-gain, 0.0) < exponential(stream) - LAZINESS
            _redraw(stream, ranks, order, p, q, decay, swapped, distances, space)
            if swapped:
                order[p], order[q] = order[q], order[p]
                replicas.made[row] += 1
    # With mistakes, whose rate differs between rungs, rankings move freely as it is.
    for _ in range(_ROUNDS_OF_TRADES if pairs.mistakes.kind == NONE else 0):
        apart = 1 + below(stream, _FARTHEST_TRADE)
        phase = below(stream, 2 * apart)
        for row in range(count - apart):
            if (row + phase) % (2 * apart) < apart:
                _trade_people(stream, replicas, row, row + apart, space)
    for row in range(count):
        replicas.totals[row] = 0.0
        for distance in space.distances[row]:
            replicas.totals[row] += distance


@helper
def _trade_people(stream: Array, replicas: Replicas, one: int, other: int, space: Space) -> None:
    """Offer each person a trade of her rankings on two rungs, which keep their consensus."""
    ones = replicas.own[replicas.names[one]]
    others = replicas.own[replicas.names[other]]
    one_rate = math.exp(replicas.log_rates[one])
    other_rate = math.exp(replicas.log_rates[other])
    for j in range(len(ones)):
        a = ones[j]
        b = others[j]
        at_one = _distance(b, replicas.orders[one], space.links) - space.distances[one, j]
        at_other = _distance(a, replicas.orders[other], space.links) - space.distances[other, j]
        if one_rate * at_one + other_rate * at_other < exponential(stream):
            space.distances[one, j] += at_one
            space.distances[other, j] += at_other
            for item in range(len(a)):
                a[item], b[item] = b[item], a[item]


@inlined
def _distance(ranks: Array, order: Array, links: Array) -> int:
    """Take each position in turn out of its cycle; all but the last of a cycle cost a swap."""
    onward = links[0]
    back = links[1]
    for p in range(len(order)):
        onward[p] = ranks[np.uint32(order[p])]
        back[onward[p]] = p
    distance = 0
    for p in range(len(order)):
        after = onward[p]
        before = back[p]
        onward[before] = after
        back[after] = before
        distance += after != p
    return distance


@helper
def _lay_out(pairs: Pairs, ranks: Array, order: Array, distances: Array, space: Space) -> None:
    """Fill in `distances`, and the space's `items`, `above` and `tally`."""
    people, n = ranks.shape
    broken = kept = 0
    for j in range(people):
        for item in range(n):
            space.items[j, ranks[j, item]] = item
        distances[j] = _distance(ranks[j], order, space.links)
        for p in range(n):
            item = space.items[j, p]
            space.above[j, p + 1] = space.above[j, p] | 1 << item
            broken += count_bits(space.above[j, p] & pairs.beats[j, item])
            kept += count_bits(space.above[j, p] & pairs.beaten_by[j, item])
    space.tally[n - 1] = broken
    space.tally[n + 1] = kept


@helper
def _fill_factors(kind: int, mistakes: Array, factors: Array) -> None:
    middle = len(factors) // 2
    odds = 0.0 if kind == NONE else math.exp(-math.exp(mistakes[LOG_S]))
    largest = math.exp(_MOST_LOG_WEIGHT)
    factors[middle] = 1.0
    for more in range(middle):
        factors[middle + more + 1] = factors[middle + more] * odds
        factors[middle - more - 1] = min(factors[middle - more] / odds, largest)


@inlined
def _broken(pairs: Pairs, j: int, sinking: int, rising: int, between: int) -> int:
    """How many more of her pairs are broken if two items trade places, past those `between`."""
    passed = between | 1 << rising
    sunk = np.uint32(sinking)
    risen = np.uint32(rising)
    more = count_bits(passed & pairs.beats[j, sunk]) - count_bits(passed & pairs.beaten_by[j, sunk])
    more += count_bits(between & pairs.beaten_by[j, risen])
    return int(more - count_bits(between & pairs.beats[j, risen]))


@inlined
def _broken_by_items(
    pairs: Pairs, j: int, a: int, b: int, rank_of_a: np.uint32, rank_of_b: np.uint32, spanned: int
) -> int:
    """The same, where the two come in either order, and may be among those `spanned`."""
    between = spanned & ~(1 << a | 1 << b)
    a_sinks = rank_of_a < rank_of_b
    return _broken(pairs, j, a if a_sinks else b, b if a_sinks else a, between)


@helper
def _weigh(
    pairs: Pairs, ranks: Array, order: Array, p: int, q: int, decay: float, space: Space
) -> float:
    """Set `weights` and `changes`, and return what the swap adds to the log-likelihood."""
    a = order[p]
    b = order[q]
    above = space.above
    middle = len(space.factors) // 2
    gain = 0.0
    ratio = 1.0
    for j in range(len(ranks)):
        x = space.items[j, np.uint32(p)]
        y = space.items[j, np.uint32(q)]
        homes = _broken(pairs, j, x, y, above[j, np.uint32(q)] ^ above[j, np.uint32(p + 1)])
        u = np.uint32(ranks[j, a])
        v = np.uint32(ranks[j, b])
        items = _broken_by_items(pairs, j, a, b, u, v, above[j, u] ^ above[j, v])
        # The same after x and y have traded places, which changes the sets between them.
        u = np.uint32(u + (q - p) * (np.int64(u == p) - (u == q)))
        v = np.uint32(v + (q - p) * (np.int64(v == p) - (v == q)))
        traded = (1 << x | 1 << y) * (((p < u) & (u <= q)) != ((p < v) & (v <= q)))
        both = homes + _broken_by_items(pairs, j, a, b, u, v, above[j, u] ^ above[j, v] ^ traded)
        weights = space.weights[j]
        weights[_BOTH] = space.factors[np.uint32(middle + both)]
        weights[_HOMES] = space.factors[np.uint32(middle + homes)]
        weights[_ITEMS] = space.factors[np.uint32(middle + items)]

        # A swap within a cycle splits it, and one across two cycles joins them.
        onward = ranks[j, a]
        while (onward - p) * (onward - q):
            onward = ranks[j, np.uint32(order[np.uint32(onward)])]
        space.changes[j] = -1 if onward == q else 1
        factor = 1 / decay if onward == q else decay
        even = 1 + weights[_BOTH]
        odd = weights[_HOMES] + weights[_ITEMS]
        ratio *= (even * factor + odd) / (even + odd * factor)
        if not 1e-100 < ratio < 1e100:
            gain += math.log(ratio)
            ratio = 1.0
    return gain + math.log(ratio)


@helper
def _redraw(
    stream: Array,
    ranks: Array,
    order: Array,
    p: int,
    q: int,
    decay: float,
    swapped: bool,
    distances: Array,
    space: Space,
) -> None:
    """Draw one of each person's four rankings, and bring her distance up to date."""
    a = order[p]
    b = order[q]
    for j in range(len(ranks)):
        weights = space.weights[j]
        change = space.changes[j]
        factor = decay if (change > 0) != swapped else 1 / decay
        up_to_both = 1 + weights[_BOTH]
        up_to_homes = up_to_both + factor * weights[_HOMES]
        luck = uniform(stream) * (up_to_homes + factor * weights[_ITEMS])
        distances[j] += change * ((luck > up_to_both) != swapped)
        if luck <= 1:
            continue
        if luck <= up_to_homes:
            _swap(ranks, j, p, q, space)
        if not up_to_both < luck <= up_to_homes:
            _swap(ranks, j, min(ranks[j, a], ranks[j, b]), max(ranks[j, a], ranks[j, b]), space)


@inlined
def _swap(ranks: Array, j: int, p: int, q: int, space: Space) -> None:
    """The items at her positions p < q."""
    x = space.items[j, p]
    y = space.items[j, q]
    space.items[j, p] = y
    space.items[j, q] = x
    ranks[j, x] = q
    ranks[j, y] = p
    for position in range(p + 1, q + 1):
        space.above[j, position] ^= 1 << x | 1 << y
