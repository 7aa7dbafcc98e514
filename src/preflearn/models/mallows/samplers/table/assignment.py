"""The order with the least total cost, where each item has a cost at each position.

SciPy solves the same problem, but it cannot be stopped, and takes minutes for 10,000 items.
"""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.stopping import new_flag, run_stoppable

_NOBODY = -1


def cheapest_order(cost: Array) -> Array:
    """For `cost[item, position]`. When the time is out, it is just some order."""
    n = len(cost)
    positions = np.full(n, _NOBODY)
    stop = new_flag()
    run_stoppable(stop, 1e-9 * n**3, _assign, cost, positions, np.full(n, _NOBODY), stop)
    return np.argsort(positions)


@kernel
def _assign(cost: Array, positions: Array, occupants: Array, stop: Array) -> None:
    """Shortest augmenting paths (Jonker and Volgenant, 1987).

    Each item in turn takes a position, whose occupant takes another, and so on to a free one.
    Each position has a price, such that every item placed is where its cost less the price is
    least. No displacement then gains anything, so Dijkstra's method finds the cheapest chain.
    """
    n = len(cost)
    prices = np.empty(n)
    # For the item at hand: the cost of the best chain to each position, and its last item.
    reach = np.empty(n)
    taken_by = np.empty(n, dtype=np.int64)
    # The same cost and price, but infinite at a position whose best chain is known.
    open_reach = np.empty(n)
    open_prices = np.empty(n)
    for p in range(n):
        prices[p] = 0.0
    for newcomer in range(n):
        for p in range(n):
            reach[p] = open_reach[p] = math.inf
            open_prices[p] = prices[p]
        item = newcomer
        so_far = 0.0
        nearest = 0
        while item != _NOBODY:
            if stop[0]:
                return
            costs = cost[item]
            for p in range(n):
                through = so_far + costs[p] - open_prices[p]
                taken_by[p] = item if through < open_reach[p] else taken_by[p]
                open_reach[p] = through if through < open_reach[p] else open_reach[p]
            nearest = _nearest(open_reach, occupants)
            reach[nearest] = open_reach[nearest]
            open_reach[nearest] = math.inf
            open_prices[nearest] = -math.inf
            item = occupants[nearest]
            if item != _NOBODY:
                so_far = reach[nearest] - (cost[item, nearest] - prices[nearest])
        for p in range(n):
            prices[p] += min(reach[p] - reach[nearest], 0.0)
        while nearest != _NOBODY:
            item = taken_by[nearest]
            occupants[nearest] = item
            vacated = positions[item]
            positions[item] = nearest
            nearest = vacated


@helper
def _nearest(reach: Array, occupants: Array) -> int:
    """The position with the least `reach`. Among equals a free one is best: it ends the chain."""
    nearest = 0
    least = math.inf
    for p in range(len(reach)):
        if reach[p] <= least and (reach[p] < least or occupants[p] == _NOBODY):
            nearest = p
            least = reach[p]
    return nearest
