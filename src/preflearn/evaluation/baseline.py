"""Predictions from plain counts, which a model has to beat to be worth its while."""

from functools import cached_property

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Choices, Clicks, Dataset, Preferences, Rankings, Ratings
from preflearn.data.labels import locate
from preflearn.data.ragged import rows_of
from preflearn.evaluation.pairs import pairs_of
from preflearn.models.recommenders.histories import Histories
from preflearn.models.recommenders.observations import Observations, popularity

# What the baseline does for each measure.
RULES = {
    "log_likelihood": "gives every ranking the same chance",
    "choice_log_likelihood": "gives every alternative the same chance",
    "pair_accuracy": "goes by each item's share of the pairs that it won",
    "rmse": "predicts each item's mean rating",
    "hits": "offers everyone the most popular items",
}


class Baseline:
    """Treats everyone alike, and has the methods of a fit that the measures call."""

    def __init__(self, part: Preferences) -> None:
        self.part = part
        self.data = Dataset(part)
        self.items = part.items
        self.assessors = part.assessors

    @classmethod
    def fit(cls, part: Preferences) -> "Baseline":
        return cls(part)

    @cached_property
    def merits(self) -> Array:
        """The items' popularity, or the log odds of their share of pairs won."""
        if isinstance(self.part, Clicks):
            return self.popularity
        pairs = pairs_of(self.part)
        wins, losses = (
            np.bincount(codes, pairs.weights, len(self.items)) + 1
            for codes in (pairs.winners, pairs.losers)
        )
        log_odds: Array = np.log(wins / losses)
        return log_odds

    @cached_property
    def popularity(self) -> Array:
        """What its lists go by: the share who clicked or liked each item, or else `merits`."""
        if not isinstance(self.part, Clicks | Ratings):
            return self.merits
        observed = Observations(self.data)
        return Histories.untimed(observed, observed.least_liked).popularity

    def pair_probabilities(self, a: Array, b: Array, _: Array | None = None) -> Array:
        probabilities: Array = 1 / (1 + np.exp(self.merits[b] - self.merits[a]))
        return probabilities

    def choice_probabilities(self, choices: Choices, *, worst: bool = False) -> pd.Series:
        return pd.Series(choices.in_table_order(1 / np.repeat(choices.lengths, choices.lengths)))

    def predicted_ratings(self, _: pd.Index, items: pd.Index) -> Array:
        if not isinstance(self.part, Ratings):
            raise NotImplementedError
        means = popularity(self.part.to_matrix(), self.part.assessor_weights, implicit=False)
        return np.asarray(means[locate(self.items, items)])

    def log_predictive(self, part: Rankings) -> Array:
        """The log of the share of all the rankings that agree with each row."""
        from scipy.special import gammaln

        starts, sizes = part.blocks()
        within = np.where(starts == np.arange(len(starts)), gammaln(sizes + 1), 0)
        n = part.lengths if part.unranked == "unseen" else part.n_items
        orders = np.bincount(rows_of(part.offsets), within, len(part))
        shares: Array = orders + gammaln(n - part.lengths + 1) - gammaln(n + 1)
        return shares
