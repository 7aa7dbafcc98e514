"""Scores on random walks, held only at *knots*: the periods in which an item has data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.pairs import Pairs
from preflearn.data.periods import Periods
from preflearn.errors import DataError
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.likelihoods.logistic_pairs import LogisticPairs
from preflearn.models.scores.likelihoods.pair_term import PairTerm


@dataclass(frozen=True)
class Knots:
    """Sorted by item and then by period. An item without data has one knot, in period 0."""

    items: Array
    periods: Array
    n_items: int
    n_periods: int

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def gaps(self) -> Array:
        """The periods since the item's previous knot, or 0 at its first."""
        same = np.diff(self.items, prepend=-1) == 0
        return np.asarray(np.diff(self.periods, prepend=0) * same)

    @cached_property
    def starts(self) -> Array:
        return np.append(np.flatnonzero(self.gaps == 0), len(self))

    def bridge(self, period: int) -> tuple[Array, Array, Array, Array]:
        """How each item's score in a period depends on its knots.

        Returns the knots before and after, the weight of the one after, and the variance that is
        left, in squared steps.
        """
        inside = min(max(period, -1), self.n_periods - 1)
        keys = np.arange(self.n_items) * self.n_periods + inside
        after = np.searchsorted(self._keys, keys, side="right")
        first, last = self.starts[:-1], self.starts[1:] - 1
        before, after = np.clip(after - 1, first, last), np.clip(after, first, last)
        since, span = period - self.periods[before], self.periods[after] - self.periods[before]
        weight = np.where(span > 0, since / np.maximum(span, 1), 0.0)
        return before, after, weight, np.abs(since) * (1 - weight)

    def scores(
        self, values: Array, steps: Array, period: int, random: np.random.Generator
    ) -> Array:
        """Draws by items of the scores in a period, given draws of the knots and of the step."""
        before, after, weight, variance = self.bridge(period)
        scores: Array = values[:, before] * (1 - weight) + values[:, after] * weight
        loose = np.flatnonzero(variance)
        noise = random.standard_normal((len(values), len(loose)))
        scores[:, loose] += steps[:, None] * np.sqrt(variance[loose]) * noise
        return scores

    @cached_property
    def _keys(self) -> Array:
        return np.asarray(self.items * self.n_periods + self.periods)

    @classmethod
    def of(cls, keys: Array, n_items: int, n_periods: int) -> Self:
        """From each observation's item × `n_periods` + period."""
        absent = np.flatnonzero(np.bincount(keys // n_periods, minlength=n_items) == 0)
        items, periods = np.divmod(np.union1d(keys, absent * n_periods), n_periods)
        return cls(items, periods, n_items, n_periods)


def over_knots(static: Likelihood, data: Dataset, periods: Periods) -> tuple[Knots, LogisticPairs]:
    """A likelihood of unmerged pairs of items, as one of pairs of knots.

    Its vector has the knots, and then the parameters of `static`.
    """
    terms = [term for term in static.terms if isinstance(term, PairTerm)]
    if len({term.tie for term in terms}) > 1:
        raise DataError('To join tied comparisons with rankings over time, use ties="half".')
    each = [vars(term.pairs) | {"rows": when[term.rows]} for term, when in
            zip(terms, periods.codes, strict=True)]  # fmt: skip
    pairs = Pairs(**{name: np.concatenate([one[name] for one in each]) for name in each[0]})
    if not len(pairs):
        raise DataError("No item is preferred to another, so there is nothing to fit.")
    keys = np.stack([pairs.a, pairs.b]).astype(np.int64) * periods.count + pairs.rows
    knots = Knots.of(keys.ravel(), len(data.items), periods.count)
    joined = LogisticPairs(pairs, len(data.items), terms[0].effects, terms[0].tie)
    return knots, joined.reindexed(np.searchsorted(knots._keys, keys.ravel()), len(knots)).merged()
