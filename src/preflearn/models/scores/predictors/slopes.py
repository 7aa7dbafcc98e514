"""Scores that depend on covariates of the assessor: score + Σ slope × the row's covariate."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.inference import Draws
from preflearn.limits import check_memory
from preflearn.models.scores.predictors.base import Predictor, score_draws, sparse_rows
from preflearn.models.scores.predictors.covariates import Context

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Each weight is held with its position.
_BYTES_PER_WEIGHT = 16


class Slopes(Predictor):
    """The scores at the average covariates, then a block of slopes for each column of `context`.

    Its draws include "slopes": columns by items, in the user's units and with mean zero.
    """

    def __init__(self, n_items: int, context: Context) -> None:
        self.n_items = n_items
        self.context = context
        starts = range(0, n_items * (1 + len(context.columns)), n_items)
        self.blocks = tuple(slice(start, start + n_items) for start in starts)
        self.details = tuple(f"slopes on {name}" for name in context.levels)

    def conditions(self, data: Dataset, part_number: int) -> Array:
        return self.context.rows(data.parts[part_number])

    def design(self, items: Array, conditions: Array) -> "csr_array":
        n_weights = len(items) * len(self.blocks)
        check_memory("Scores at each value of the covariates", _BYTES_PER_WEIGHT * n_weights)
        columns = items[:, None] + [block.start for block in self.blocks]
        weights = np.column_stack([np.ones(len(items)), conditions])
        return sparse_rows(columns, weights, self.size)

    def draws(self, coefficients: Array) -> Draws:
        by_block = coefficients.reshape(len(coefficients), -1, self.n_items)
        draws = score_draws(by_block[:, 0])
        centred = by_block[:, 1:] - by_block[:, 1:].mean(axis=2, keepdims=True)
        slopes = self.context.in_users_units(centred)
        return draws | {"slopes": slopes.astype(draws["scores"].dtype, copy=False)}

    def coefficients(self, draws: Mapping[str, Array]) -> Array:
        slopes = draws["slopes"] * self.context.scales[:, None]
        by_block = np.concatenate([draws["scores"][..., None, :], slopes], axis=-2)
        return by_block.reshape(-1, self.size)
