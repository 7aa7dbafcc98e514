"""The hierarchical prior. Scores are the logs of worths.

An own worth is its item's mean worth times a *ratio*, which is Gamma(shape) / shape. A mean worth
is inverse gamma, and ln(shape) is normal around 0.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.models.scores.priors.known_scores import KnownScores

LEAST_SHAPE = 0.04
LOG_SHAPE_SD = 1.5
# No own score lies further from 0, so that its worth can be held.
FURTHEST_SCORE = 600.0


class MeanPrior(NamedTuple):
    """The shape and the scale of the inverse gamma prior on each item's mean worth."""

    shapes: Array
    scales: Array

    @classmethod
    def of(cls, shape: float, n_items: int, known: KnownScores | None) -> Self:
        shapes = np.full(n_items, shape)
        scales = np.ones(n_items)
        if known is not None:
            # The conjugate counterpart of a normal error, around the usual prior's mode.
            worths = np.exp(known.scores - known.scores.mean()) / shape
            shapes[known.items] += known.precision
            scales[known.items] += known.precision * worths
        return cls(shapes, scales)


@helper
def log_density_of_ratios(shape: float, count: int, statistic: float) -> float:
    """The prior of ln(shape) and of `count` log ratios, whose `statistic` is Σ (ln r − r)."""
    log_shape = math.log(shape)
    normalizer = shape * log_shape - math.lgamma(shape)
    return count * normalizer + shape * statistic - (log_shape / LOG_SHAPE_SD) ** 2 / 2


@helper
def log_ratio_mean(shape: float) -> float:
    """ψ(shape) − ln(shape), by the digamma function's series two steps further up."""
    x = shape + 2
    return math.log(x / shape) - 1 / (2 * x) - 1 / (12 * x * x) - 1 / shape - 1 / (shape + 1)


@helper
def log_ratio_variance(shape: float) -> float:
    """ψ′(shape), likewise."""
    x = shape + 2
    return 1 / x + 1 / (2 * x * x) + 1 / (6 * x**3) + 1 / shape**2 + 1 / (shape + 1) ** 2
