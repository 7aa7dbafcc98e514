"""Kemeny's rule."""

import math
from dataclasses import dataclass

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.data import Data, Dataset
from preflearn.data.whole_people import are_whole
from preflearn.deadline import Deadline
from preflearn.errors import check_positive, check_whole
from preflearn.limits import check_limit, check_memory
from preflearn.models.aggregation.borda import Borda
from preflearn.models.aggregation.linear_ordering import LinearOrdering
from preflearn.models.aggregation.majorities import count_wins, cycle_groups
from preflearn.models.base import Model
from preflearn.results import Estimate, Fit
from preflearn.results.checks import Claims
from preflearn.results.ranks import ranks_of_order

MAX_ITEMS = 3000
_BYTES_PER_PAIR = 24
# Weighted wins are kept to this many digits of the largest.
_DIGITS = 7
_TITLE = "Kemeny's rule"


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

    def claims(self, result: Fit | Estimate) -> Claims:
        return Claims(has_model=False)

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
        deadline = Deadline(max_seconds)
        dataset = self._dataset(data)
        n = len(dataset.items)
        check_limit("items for Kemeny", n, MAX_ITEMS, "Borda has no such limit.")
        check_memory(_TITLE, _BYTES_PER_PAIR * n**2, "Borda needs less.")
        wins = count_wins(dataset, deadline)
        if wins is None:
            return self._without_counts(dataset)
        parts_of_one = _make_whole(wins)
        # Every order contradicts the smaller side of each pair.
        unavoidable = int(np.minimum(wins, wins.T).sum() / 2)
        margins = wins - wins.T
        del wins

        stream = new_stream(seed or 0)
        groups = cycle_groups(margins)
        problems = [LinearOrdering(margins[np.ix_(g, g)], stream, deadline) for g in groups]
        smallest_first = sorted(problems, key=len)
        for problem in smallest_first:
            problem.improve()
        for problem in smallest_first:
            problem.prove()

        order = np.concatenate([g[each.order] for g, each in zip(groups, problems, strict=True)])
        distance = unavoidable + sum(problem.cost for problem in problems)
        bound = unavoidable + sum(problem.bound for problem in problems)
        optimal = bound == distance
        unique = _is_unique(margins, order, smallest_first) if optimal else None
        values: dict[str, object] = {
            "distance": distance,
            "lower_bound": bound,
            "optimal": optimal,
            "unique": unique,
        }
        if parts_of_one > 1:
            values |= {"distance": distance / parts_of_one, "lower_bound": bound / parts_of_one}
        notes = (_verdict(distance / parts_of_one, bound / parts_of_one, unique),)
        return Estimate(self, dataset, _TITLE, ranks_of_order(order), values=values, notes=notes)

    def _without_counts(self, dataset: Dataset) -> Estimate:
        """Borda's order, which needs no pairs, and is where the search would have started."""
        order = np.argsort(Borda().fit(dataset).ranks, kind="stable")
        values = {"distance": None, "lower_bound": 0, "optimal": False, "unique": None}
        note = (
            "Not proven optimal: the time ran out while the pairs were being counted, so this is "
            "the order of the Borda count. Allow more with max_seconds."
        )
        return Estimate(self, dataset, _TITLE, ranks_of_order(order), values=values, notes=(note,))


def _make_whole(wins: Array) -> int:
    """Count weighted wins in small parts, in place, since the proof needs whole numbers.

    Returns how many parts make one win.
    """
    # A row at a time, so that there is no second table of this size.
    is_whole = all(are_whole(row) for row in wins)
    parts_of_one = 1 if is_whole else 10 ** max(_DIGITS - math.ceil(math.log10(wins.max())), 0)
    wins *= parts_of_one
    np.rint(wins, out=wins)
    return parts_of_one


def _is_unique(margins: Array, order: Array, problems: list[LinearOrdering]) -> bool | None:
    """Whether an optimal order is the only one. None if the time runs out."""
    neighbours_tie = not margins[order[:-1], order[1:]].all()
    if neighbours_tie:
        return False
    unique: bool | None = True
    for problem in problems:
        found = problem.is_unique()
        if found is False:
            return False
        if found is None:
            unique = None
    return unique


def _verdict(distance: float, bound: float, unique: bool | None) -> str:
    if bound < distance:
        return (
            f"Not proven optimal in the time allowed: this order contradicts {distance:,.12g} "
            f"preferences, and none contradicts fewer than {bound:,.12g}."
        )
    if unique is None:
        return "Proven optimal. The time ran out before showing whether another order is as good."
    if unique:
        return "Proven optimal, and unique."
    return "Proven optimal, but not unique: at least one other order is just as good."
