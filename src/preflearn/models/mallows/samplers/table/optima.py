"""The table of some profiles, and the orders that are best by it."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.limits import check_memory
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.table import kernels
from preflearn.models.mallows.samplers.table.assignment import cheapest_order
from preflearn.models.mallows.samplers.table.kernels import Table
from preflearn.permutations.distances import CAYLEY, HAMMING, KENDALL, SPEARMAN, ULAM
from preflearn.stopping import new_flag, run_stoppable

# The most alike of the distances whose best order is an assignment.
_STAND_INS = {KENDALL: SPEARMAN, ULAM: SPEARMAN, CAYLEY: HAMMING}
# Multiples of the golden ratio spread evenly, however many there are.
_GOLDEN = 0.6180339887


class Optima(NamedTuple):
    """Orders that no small move improves, best first, and their total distances."""

    orders: Array
    totals: Array


def table_of(profiles: Profiles, distance: int, weights: Array | None = None) -> Table:
    """The table of profiles that count by their people, or else by their `weights`."""
    n = profiles.n_items
    check_memory("The table of items by ranks", 16 * n**2)
    weights = np.asarray(profiles.people if weights is None else weights, dtype=np.float64)
    cost = np.zeros((n, n))
    ties = np.zeros(n)
    stop = new_flag()
    seconds = 1e-9 * n * (5 * n + len(profiles) * (n if distance == KENDALL else 2))
    blocks = profiles.blocks
    run_stoppable(stop, seconds, kernels.tabulate, blocks, weights, distance, cost, ties, stop)
    return Table(cost, distance, float(weights.sum()), ties[: np.count_nonzero(ties)])


def local_optima(table: Table, profiles: Profiles, tries: int) -> Optima:
    """The best order is among them, unless the distance is Kendall's.

    Half start from assessors' own rankings, since each camp of a split opinion is near a mode.
    """
    n = profiles.n_items
    seeded = max(tries // 2, 1)
    persons = (np.arange(seeded) * _GOLDEN % 1) * profiles.n_people
    rows = np.searchsorted(np.cumsum(profiles.people), persons, side="right")
    orders = np.empty((tries, n), dtype=np.int32)
    orders[:seeded] = np.argsort(profiles.ranks[rows])
    orders[seeded:] = np.arange(n)
    if table.distance != KENDALL:
        orders[0] = _assigned(table)
    totals = climb(new_stream(0), table, orders, cooled_from=seeded)
    best_first = np.argsort(totals, kind="stable")
    return Optima(orders[best_first], totals[best_first])


def climb(stream: Array, table: Table, orders: Array, cooled_from: int) -> Array:
    """Take each order to a local optimum, and return their total distances.

    Rows from `cooled_from` on are shuffled and cooled first.
    """
    stop = new_flag()
    seconds = 1e-7 * len(orders) * orders.shape[1] ** 2
    return run_stoppable(stop, seconds, kernels.climb, stream, table, orders, cooled_from, stop)


def good_order(profiles: Profiles, distance: int, weights: Array) -> Array:
    """For weighted profiles of any kind, where each item counts at the start of its block."""
    return _assigned(table_of(profiles, _STAND_INS.get(distance, distance), weights))


def _assigned(table: Table) -> Array:
    if table.distance == SPEARMAN:
        # The best order is that of the mean ranks, which this difference rises with.
        return np.argsort(table.cost[:, 0] - table.cost[:, 1])
    return cheapest_order(table.cost)
