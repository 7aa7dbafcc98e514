"""A swap of two items in the consensus, made gradually so that the rankings can follow.

Each assessor's own ranking has settled around the present consensus. Together, many of them
outvote a sudden swap even if the data like it just as well. Here the distance turns from the old
consensus to the new over many levels, with moves of the rankings in between, and the weight of
that path is a valid Metropolis ratio (Neal, 2004, "Taking bigger Metropolis steps by dragging").
"""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import exp32, log32
from preflearn.compiled.random import below, uniform
from preflearn.models.mallows.likelihood.distances import swap_changes
from preflearn.models.mallows.samplers.latent.layout import Group
from preflearn.models.mallows.samplers.latent.swaps import Space, measure, offer

# That of the two items that cross, and then others.
SWAPS_A_LEVEL = 5
_CHANCE_WITHIN_REACH = 0.8


@kernel
def cross(
    stream: Array,
    distance: int,
    group: Group,
    orders: Array,
    pair: Array,
    rate: float,
    levels: int,
    reach: int,
    soft: bool,
    space: Space,
) -> Array:
    """Move the rankings from `orders[0]` to `orders[1]`, and return each column's log weight.

    The two orders differ at a `pair` of positions. The weights sum over which way round each
    ranking has those two items, so a person whose answers do not tell them apart adds no noise.
    """
    ranks = group.ranks
    change = space.change
    penalty = space.penalty
    other_change = np.empty_like(change)
    log_weights = np.zeros(len(change))
    upper = ranks[orders[0, pair[0]]]
    lower = ranks[orders[0, pair[1]]]
    rate_a_level = np.float32(rate / levels)
    for level in range(1, levels + 1):
        if space.scratch.stop[0]:
            break
        # The new consensus has this share of the rate, and swapping the pair does to a ranking's
        # distance from it the opposite of what it does to that from the old.
        share = level / levels
        net_rate = np.float32(rate * (1 - 2 * share))
        measure(distance, group, orders[0], pair[0], pair[1], soft, space)
        for j in range(len(log_weights)):
            shift = rate_a_level * np.float32(change[j])
            cost = net_rate * np.float32(change[j]) + penalty[j]
            earlier_cost = cost + np.float32(2) * shift
            log_weights[j] += _soft_plus(-cost) - _soft_plus(-earlier_cost) - shift
        offer(stream, upper, lower, net_rate, True, space)
        if level == levels:
            break
        for _ in range(SWAPS_A_LEVEL - 1):
            # Positions are those of either order, so that the way back makes the same choices.
            side = below(stream, 2)
            own = orders[side]
            other = orders[1 - side]
            own_share = share if side == 1 else 1 - share
            p, q = _two_positions(stream, len(own), pair, reach)
            measure(distance, group, own, p, q, soft, space)
            r = _in_other_order(p, pair)
            s = _in_other_order(q, pair)
            swap_changes(distance, ranks, other, min(r, s), max(r, s), other_change, space.scratch)
            other_rate = np.float32(rate * (1 - own_share))
            for j in range(len(log_weights)):
                penalty[j] += other_rate * np.float32(other_change[j])
            offer(stream, ranks[own[p]], ranks[own[q]], np.float32(rate * own_share), False, space)
    return log_weights


@helper
def _soft_plus(x: np.float32) -> np.float32:
    """log(1 + e^x)."""
    return np.float32(max(x, np.float32(0)) + log32(np.float32(1) + exp32(-abs(x))))


@helper
def _two_positions(stream: Array, n: int, pair: Array, reach: int) -> tuple[int, int]:
    """In order. Half of the swaps move one of the two items that cross."""
    p = pair[below(stream, 2)] if uniform(stream) < 0.5 else below(stream, n)
    if uniform(stream) >= _CHANCE_WITHIN_REACH:
        reach = n
    low = max(p - reach, 0)
    high = min(p + reach, n - 1)
    q = low + below(stream, high - low)
    return (q, p) if q < p else (p, q + 1)


@helper
def _in_other_order(p: int, pair: Array) -> int:
    if p == pair[0]:
        return int(pair[1])
    return int(pair[0] if p == pair[1] else p)
