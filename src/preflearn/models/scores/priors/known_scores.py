"""What is known of the scores before the data: `prior_scores` and `prior_strength`."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.labels import positions
from preflearn.errors import DataError, listed
from preflearn.models.scores.priors.base import Prior

# What one comparison between equals tells of their log odds.
_INFORMATION_OF_A_GAME = 0.25


@dataclass(frozen=True)
class KnownScores(Prior):
    """Some items' scores were measured, up to a shift, each with the same normal error."""

    items: Array
    scores: Array
    strength: float
    precision: float
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        prior_scores: Mapping[Hashable, float],
        strength: float,
        items: pd.Index,
        log_odds_per_unit: float = 1.0,
    ) -> Self:
        labels = list(prior_scores)
        codes = positions(items, labels)
        present = codes >= 0
        absent = listed([labels[k] for k in np.flatnonzero(~present)])
        if present.sum() < 2:
            raise DataError(f"prior_scores needs two items of the data, which have no {absent}.")
        notes = (f"prior_scores has items that the data do not: {absent}.",) if absent else ()
        scores = np.array(list(prior_scores.values()))
        precision = strength * _INFORMATION_OF_A_GAME * log_odds_per_unit**2
        return cls(codes[present], scores[present], strength, precision, notes)

    def evaluate(self, values: Array) -> tuple[float, Array]:
        errors = values[self.items] - self.scores
        errors -= errors.mean()
        gradient = np.zeros(len(values))
        gradient[self.items] = -self.precision * errors
        return float(-self.precision * (errors @ errors) / 2), gradient

    def diagonal(self, values: Array) -> Array:
        diagonal = np.zeros(len(values))
        diagonal[self.items] = self.precision * (1 - 1 / len(self.items))
        return diagonal

    def information(self, values: Array) -> Array:
        matrix = np.zeros((len(values), len(values)))
        matrix[np.ix_(self.items, self.items)] = -self.precision / len(self.items)
        matrix[self.items, self.items] += self.precision
        return matrix

    def describe(self) -> str:
        return f"prior scores of strength {self.strength:g}"
