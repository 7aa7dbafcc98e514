"""Kemeny's rule."""

import math
import time
from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import compile_seconds
from preflearn.compiled.random import new_stream
from preflearn.data import Data, Dataset
from preflearn.data.pairs import pairs_of
from preflearn.errors import check_positive, check_whole
from preflearn.limits import check_limit
from preflearn.models.aggregation.linear_ordering import LinearOrdering
from preflearn.models.base import Model
from preflearn.results import Estimate
from preflearn.results.ranks import ranks_of_order

MAX_ITEMS = 3000


@dataclass(frozen=True, repr=False)
class Kemeny(Model):
    """The order that contradicts the fewest of the stated preferences between two items.

    For complete rankings it has the least total Kendall distance. Ties, and pairs that an answer
    leaves open, contradict no order. Kemeny (1959).

    Example:
        >>> from preflearn import Rankings
        >>> cycle = Rankings.from_orderings([list("ABC"), list("BCA"), list("CAB")])
        >>> found = Kemeny().fit(cycle)
        >>> found.distance, found.optimal, found.unique
        (4, True, False)
    """

    def fit(self, data: Data, seed: int | None = None, max_seconds: float = 60) -> Estimate:
        """Find the best order by integer programming, or the best within `max_seconds`.

        The result has `distance` (the preferences contradicted), `lower_bound`, `optimal` (proven
        or not) and `unique` (None if the time ran out before that was settled).

        Args:
            seed: Steers the search, and so may choose another of several best orders.
        """
        if max_seconds != math.inf:
            check_positive("max_seconds", max_seconds, or_zero=True)
        check_whole("seed", 0 if seed is None else seed, least=0)
        dataset = self._dataset(data)
        check_limit("items for Kemeny", len(dataset.items), MAX_ITEMS, "Borda has no such limit.")
        deadline = time.perf_counter() - compile_seconds() + max_seconds

        def time_left() -> float:
            return deadline - time.perf_counter() + compile_seconds()

        wins = _wins(dataset)
        margins, stream = wins - wins.T, new_stream(seed or 0)
        groups = _components(margins)
        problems = [LinearOrdering(margins[np.ix_(g, g)], stream, time_left) for g in groups]
        for problem in sorted(problems, key=len):
            problem.solve()
        order = np.concatenate([g[p.order] for g, p in zip(groups, problems, strict=True)])
        distance = int(np.tril(wins[np.ix_(order, order)]).sum())
        bound = distance - sum(problem.cost - problem.bound for problem in problems)
        unique = _is_unique(margins, order, problems) if bound == distance else None
        values = {"distance": distance, "lower_bound": bound, "optimal": bound == distance}
        notes = (_verdict(distance, bound, unique),)
        ranks = ranks_of_order(order)
        return Estimate(
            self, dataset, "Kemeny's rule", ranks, values=values | {"unique": unique}, notes=notes
        )


def _wins(data: Dataset) -> Array:
    """How often each item (rows) was preferred to each other."""
    wins = np.zeros((len(data.items), len(data.items)))
    for part in data.parts:
        pairs = pairs_of(data, part, discount=False, every=True)
        np.add.at(wins, (pairs.a, pairs.b), pairs.wins)
        np.add.at(wins, (pairs.b, pairs.a), pairs.losses)
    return wins


def _components(margins: Array) -> list[Array]:
    """Groups joined by cycles of majorities, in an order that no majority opposes."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    count, labels = connected_components(csr_array(margins > 0), connection="strong")
    above = np.zeros((count, count), dtype=bool)
    better, worse = np.nonzero(margins > 0)
    above[labels[worse], labels[better]] = True
    np.fill_diagonal(above, False)
    graph = {group: np.flatnonzero(above[group]).tolist() for group in range(count)}
    return [np.flatnonzero(labels == group) for group in TopologicalSorter(graph).static_order()]


def _is_unique(margins: Array, order: Array, problems: list[LinearOrdering]) -> bool | None:
    if not margins[order[:-1], order[1:]].all():
        return False
    unique: bool | None = True
    for problem in sorted(problems, key=len):
        found = problem.is_unique()
        if found is False:
            return False
        unique = unique and found
    return unique


def _verdict(distance: int, bound: int, unique: bool | None) -> str:
    if bound < distance:
        return (
            f"Not proven optimal in the time allowed: this order contradicts {distance:,} "
            f"preferences, and none contradicts fewer than {bound:,}."
        )
    if unique is None:
        return "Proven optimal. The time ran out before showing whether another order is as good."
    if unique:
        return "Proven optimal, and unique."
    return "Proven optimal, but not unique: at least one other order is just as good."
