"""Scores that change over time, held only at *knots*: the periods in which an item has data."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.periods import Periods
from preflearn.inference import Draws
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.predictors.base import Predictor, sparse_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Bridge(NamedTuple):
    """How each item's score in one period depends on its knots, if it is a random walk.

    Attributes:
        before, after: The nearest knots. Outside the item's span, both are its first or its last.
        weight: That of the knot after.
        variance: What the knots leave open, in squared steps.
    """

    before: Array
    after: Array
    weight: Array
    variance: Array

    def mean(self, knots: Array) -> Array:
        """From the scores at the knots, along the last axis."""
        mixed = knots[..., self.before] * (1 - self.weight) + knots[..., self.after] * self.weight
        return np.asarray(mixed)


class Knots(Predictor):
    """A coefficient for each knot, sorted by item and then by period.

    An item without data has one knot, in period 0. Saved fits hold draws of "knots" in this order,
    so which knots a data set has must never change.

    Attributes:
        keys: For each knot, its item × the number of periods + its period.
        items, periods: Of each knot.
        gaps: The periods since the item's previous knot, or 0 at its first.
        firsts: Each item's first knot.
    """

    def __init__(self, keys: Array, n_items: int, calendar: Periods) -> None:
        self.keys = keys
        self.n_items = n_items
        self.calendar = calendar
        self.items, self.periods = np.divmod(keys, calendar.count)
        same_item = np.diff(self.items, prepend=-1) == 0
        self.gaps = np.where(same_item, np.diff(self.periods, prepend=0), 0)
        self.firsts = np.flatnonzero(~same_item)
        self.blocks = (slice(0, len(keys)),)

    @classmethod
    def of(cls, likelihood: Likelihood, calendar: Periods) -> Self:
        """The knots that the rows of an unmerged likelihood need."""
        seen = np.zeros(likelihood.n_scores, dtype=bool)
        keys = []
        for term, codes in zip(likelihood.terms, calendar.codes, strict=True):
            items = term.entries
            seen[items] = True
            keys.append(pd.unique(_key(items, codes[term.entry_rows], calendar)))
        keys.append(_key(np.flatnonzero(~seen), 0, calendar))
        return cls(np.sort(pd.unique(np.concatenate(keys))), likelihood.n_scores, calendar)

    @property
    def coefficient_items(self) -> Array:
        return np.asarray(self.items)

    def conditions(self, data: Dataset, part_number: int) -> Array:
        return self.calendar.codes[part_number][:, None]

    def design(self, items: Array, conditions: Array) -> "csr_array":
        knots = pd.Index(self.keys).get_indexer(
            pd.Index(_key(items, conditions[:, 0], self.calendar))
        )
        return sparse_rows(knots[:, None], np.ones((len(items), 1)), self.size)

    def draws(self, coefficients: Array) -> Draws:
        return {"knots": coefficients.astype(np.float32)}

    def bridge(self, period: int) -> Bridge:
        """For any period, also before or after those of the data."""
        inside = min(max(period, -1), self.calendar.count - 1)
        keys = _key(np.arange(self.n_items), inside, self.calendar)
        following = np.searchsorted(self.keys, keys, side="right")
        lasts = np.append(self.firsts[1:], self.size) - 1
        before = np.clip(following - 1, self.firsts, lasts)
        after = np.clip(following, self.firsts, lasts)
        since = period - self.periods[before]
        span = self.periods[after] - self.periods[before]
        weight = np.where(span > 0, since / np.maximum(span, 1), 0.0)
        return Bridge(before, after, weight, np.abs(since) * (1 - weight))

    def scores_in(
        self, period: int, knots: Array, steps: Array, random: np.random.Generator
    ) -> Array:
        """Draws by items of the scores in a period, given draws of the knots and of the step."""
        bridge = self.bridge(period)
        scores = bridge.mean(knots)
        loose = np.flatnonzero(bridge.variance)
        noise = random.standard_normal((len(knots), len(loose)))
        scores[:, loose] += steps[:, None] * np.sqrt(bridge.variance[loose]) * noise
        return scores


def _key(items: Array, periods: Array | int, calendar: Periods) -> Array:
    return np.asarray(items.astype(np.int64) * calendar.count + periods)
