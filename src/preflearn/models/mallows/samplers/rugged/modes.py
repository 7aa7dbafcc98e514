"""The best orders that a chain knows, and jumps between them.

Where agreement is strong, an order freezes at a higher rate than that at which it melts, and no
ladder takes a chain from one camp of a split opinion to the other.
"""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.random import exponential, uniform
from preflearn.inference.mode_search import MOST_MODES, NEGLIGIBLE
from preflearn.models.mallows.samplers import proposals

# A mode's share of the jumps is this power of its likelihood, which is only a hint of its mass.
_POWER = 0.25


class Modes(NamedTuple):
    """Orders, and the running sum of their shares of the jumps."""

    orders: Array
    shares: Array


def best_modes(orders: Array, heights: Array, filled: int) -> Modes:
    """Orders that are high, and that differ from each other in their first `filled` positions."""
    gaps = heights.max() - heights
    weights = np.where(gaps < NEGLIGIBLE, np.exp(-_POWER * gaps), 0)
    rows: list[int] = []
    apart = np.full(len(orders), filled)
    while (apart * weights).any() and len(rows) < MOST_MODES:
        rows.append(int(np.argmax(apart * weights)))
        apart = np.minimum(apart, (orders != orders[rows[-1]])[:, :filled].sum(axis=1))
    return Modes(orders[rows], np.cumsum(weights[rows]) / weights[rows].sum())


@kernel
def propose_jump(stream: Array, modes: Modes, order: Array) -> float:
    """Change `order`, or leave it, and return the most that this may cost."""
    source = target = 0
    for_source = uniform(stream)
    for_target = uniform(stream)
    for share in modes.shares[:-1]:
        source += share < for_source
        target += share < for_target
    extent = proposals.extent_of_jump(stream, len(order))
    proposals.jump(modes.orders[source], modes.orders[target], extent, order, np.empty_like(order))
    return exponential(stream)
