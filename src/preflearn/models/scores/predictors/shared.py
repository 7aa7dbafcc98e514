"""The plainest predictor: one score for each item, the same in every row."""

from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.inference import Draws
from preflearn.models.scores.likelihoods.term import Term
from preflearn.models.scores.predictors.base import Predictor, score_draws, sparse_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class SharedScores(Predictor):
    """The coefficients are the scores."""

    uses_rows = False

    def __init__(self, n_items: int) -> None:
        self.n_items = n_items
        self.blocks = (slice(0, n_items),)

    def own_conditions(self, data: Dataset) -> Array:
        return np.empty((len(data.assessors), 0))

    def design(self, items: Array, conditions: Array) -> "csr_array":
        return sparse_rows(items[:, None], np.ones((len(items), 1)), self.size)

    def draws(self, coefficients: Array) -> Draws:
        return score_draws(coefficients)

    def applied(self, term: Term, data: Dataset, part_number: int) -> Term:
        return term
