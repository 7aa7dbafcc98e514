"""Scores that the items' own covariates determine, as in the maximum-likelihood estimate."""

from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.inference import Draws
from preflearn.models.scores.likelihoods.term import Term
from preflearn.models.scores.predictors.base import Predictor, score_draws
from preflearn.models.scores.predictors.covariates import ItemDesign
from preflearn.models.scores.predictors.predicted import Predicted

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class ItemEffects(Predictor):
    """A coefficient for each column of the items' covariates."""

    uses_rows = False

    def __init__(self, covariates: ItemDesign) -> None:
        self.matrix = covariates.matrix
        self.n_items = len(self.matrix)
        self.blocks = (slice(0, self.matrix.shape[1]),)

    def design(self, items: Array, conditions: Array) -> "csr_array":
        from scipy.sparse import csr_array

        return csr_array(self.matrix[items])

    def draws(self, coefficients: Array) -> Draws:
        return score_draws(coefficients @ self.matrix.T)

    def applied(self, term: Term, data: Dataset, part_number: int) -> Term:
        items = np.arange(self.n_items)
        return Predicted(term, self.design(items, np.empty((self.n_items, 0))), items)
