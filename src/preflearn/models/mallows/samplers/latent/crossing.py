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
from preflearn.models.mallows.likelihood import distances as columns
from preflearn.models.mallows.samplers.latent.layout import Buffers, Group
from preflearn.models.mallows.samplers.latent.swaps import measure, offer

SWAPS_A_LEVEL = 5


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
    buffers: Buffers,
) -> Array:
    """Move the rankings from `orders[0]` to `orders[1]`, and return each column's log weight.

    The two orders differ at a `pair` of positions. The weights sum over which way round each
    ranking has those two items, so a person whose answers do not tell them apart adds no noise.
    """
    change, penalty = buffers.change, buffers.penalty
    weights, second = np.zeros(len(change)), np.empty_like(change)
    for level in range(1, levels + 1):
        share = level / levels
        measure(distance, group, orders[0], pair[0], pair[1], soft, buffers)
        slope, step = np.float32(rate * (1 - 2 * share)), np.float32(rate / levels)
        for j in range(len(weights)):
            cost, shift = slope * np.float32(change[j]) + penalty[j], step * np.float32(change[j])
            weights[j] += _soft_plus(-cost) - _soft_plus(-cost - np.float32(2) * shift) - shift
        offer(stream, group, orders[0, pair[0]], orders[0, pair[1]], slope, True, buffers)
        for _ in range(SWAPS_A_LEVEL - 1 if level < levels else 0):
            # Positions are those of either order, so that the way back makes the same choices.
            side = below(stream, 2)
            own, other, part = orders[side], orders[1 - side], share if side else 1 - share
            p, q = _two_positions(stream, len(own), pair, reach)
            measure(distance, group, own, p, q, soft, buffers)
            r, s = _moved(p, pair), _moved(q, pair)
            columns.swap_changes(
                distance, group.ranks, other, min(r, s), max(r, s), second, buffers.columns
            )
            rest = np.float32(rate * (1 - part))
            for j in range(len(weights)):
                penalty[j] += rest * np.float32(second[j])
            offer(stream, group, own[p], own[q], np.float32(rate * part), False, buffers)
    return weights


@helper
def _soft_plus(x: np.float32) -> np.float32:
    return np.float32(max(x, np.float32(0)) + log32(np.float32(1) + exp32(-abs(x))))


@helper
def _two_positions(stream: Array, n: int, pair: Array, reach: int) -> tuple[int, int]:
    """Half of the swaps move one of the two items that cross."""
    p = pair[below(stream, 2)] if uniform(stream) < 0.5 else below(stream, n)
    reach = reach if uniform(stream) < 0.8 else n
    low, high = max(p - reach, 0), min(p + reach, n - 1)
    q = low + below(stream, high - low)
    return (q, p) if q < p else (p, q + 1)


@helper
def _moved(p: int, pair: Array) -> int:
    return int(pair[1] if p == pair[0] else pair[0] if p == pair[1] else p)
