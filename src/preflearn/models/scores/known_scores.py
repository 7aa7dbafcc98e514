"""What is known of the scores before the data: `prior_scores` and `prior_strength`."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.labels import positions
from preflearn.errors import DataError, check_positive, listed, quoted
from preflearn.models.scores.likelihoods.term import Term

DEFAULT_STRENGTH = 10
_WIDEST_RANGE = 50


def check_prior_scores(model: Any) -> None:
    """Check a model's options, and leave its `prior_scores` as a dict or None."""
    given = model.prior_scores
    check_positive("prior_strength", model.prior_strength)
    if given is None:
        if model.prior_strength != DEFAULT_STRENGTH:
            raise ValueError("prior_strength has no meaning without prior_scores.")
        return
    if not isinstance(given, Mapping | pd.Series):
        raise ValueError("prior_scores must be a dict or Series of scores by item.")
    for item, score in given.items():
        if not (isinstance(score, Real) and np.isfinite(float(score))):
            raise ValueError(
                f"prior_scores needs a number for {quoted(item)}, not {quoted(score)}."
            )
    scores = {item: float(score) for item, score in given.items()}
    if len(scores) < max(len(given), 2):
        raise ValueError("prior_scores needs at least two items, each named once.")
    if np.ptp(list(scores.values())) > _WIDEST_RANGE:
        raise ValueError(
            f"prior_scores are on the log scale, and these span more than {_WIDEST_RANGE}. Divide "
            "Elo ratings by 173.7."
        )
    object.__setattr__(model, "prior_scores", scores)


@dataclass(frozen=True)
class KnownScores(Term):
    """Some items' scores were measured, up to a shift, each with the same normal error."""

    items: Array
    scores: Array
    precision: float
    notes: tuple[str, ...]
    analytic = True
    seconds = 1e-5

    @classmethod
    def of(cls, model: Any, items: pd.Index) -> Self:
        labels = list(model.prior_scores)
        codes, scores = positions(items, labels), np.array(list(model.prior_scores.values()))
        absent = listed([labels[k] for k in np.flatnonzero(codes < 0)])
        if (codes >= 0).sum() < 2:
            raise DataError(f"prior_scores needs two items of the data, which have no {absent}.")
        notes = (f"prior_scores has items that the data do not: {absent}.",) * bool(codes.min() < 0)
        # An even comparison has an information of 1/4 about the log odds.
        precision = model.prior_strength / 4 * model.log_odds_per_unit**2
        return cls(codes[codes >= 0], scores[codes >= 0], precision, notes)

    @property
    def rows(self) -> Array:
        return np.empty(0, dtype=np.int32)

    weights = entries = entry_rows = rows

    def take(self, rows: Array) -> Self:
        return self

    def reweighted(self, weights: Array) -> Self:
        return self

    def merged(self) -> Self:
        return self

    def reindexed(self, entries: Array, n_scores: int) -> Self:
        raise NotImplementedError("Known scores are those of items, and have no rows.")

    def row_values(self, theta: Array) -> Array:
        return np.empty(0)

    def edges(self, n_items: int) -> tuple[Array, Array]:
        return self.rows, self.rows

    def evaluate(self, theta: Array, gradient: Array) -> float:
        errors = theta[self.items] - self.scores
        errors -= errors.mean()
        gradient[self.items] -= self.precision * errors
        return float(-self.precision * (errors @ errors) / 2)

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        diagonal[self.items] += self.precision * (1 - 1 / len(self.items))

    def add_information(self, theta: Array, matrix: Array) -> None:
        matrix[np.ix_(self.items, self.items)] -= self.precision / len(self.items)
        matrix[self.items, self.items] += self.precision
