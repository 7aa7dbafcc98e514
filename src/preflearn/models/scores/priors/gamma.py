"""The gamma prior on worths, which are exp(score)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.buffers import spaced
from preflearn.compiled.maths import exp, log
from preflearn.models.scores.priors.base import Prior

_LEAST_SHAPE = 0.05


@dataclass(frozen=True)
class GammaPrior(Prior):
    """Independent gamma worths. Their sum has no effect, so it is integrated out.

    That leaves Dirichlet shares. A normal prior holds the mean score near 0.
    """

    shape: float

    def evaluate(self, values: Array) -> tuple[float, Array]:
        return _dirichlet(values, self.shape)

    def diagonal(self, values: Array) -> Array:
        n = len(values)
        shares = _shares(values)
        return np.asarray(n * self.shape * shares * (1 - shares) + 1 / n)

    def information(self, values: Array) -> Array:
        n = len(values)
        shares = _shares(values)
        return np.asarray(n * self.shape * (np.diag(shares) - np.outer(shares, shares)) + 1 / n)

    def describe(self) -> str:
        return f"gamma prior with shape {self.shape:.3g}"

    def widened(self, scores: Array) -> Self:
        """The gamma prior that suits some scores, if it is wider than this one."""
        # Two thirds of Thom's estimate. A gamma that just fits presses too hard on the best items.
        spread = max(-np.log(len(scores) * _shares(scores)).mean(), 1e-9)
        shape = (1 + np.sqrt(1 + 4 * spread / 3)) / (6 * spread)
        return replace(self, shape=float(np.clip(shape, _LEAST_SHAPE, self.shape)))


def _shares(scores: Array) -> Array:
    worths = np.exp(np.maximum(scores - scores.max(), -600))
    return np.asarray(worths / worths.sum())


@kernel
def _dirichlet(scores: Array, shape: float) -> tuple[float, Array]:
    n = len(scores)
    top = scores[0]
    mean = 0.0
    for item in range(n):
        top = max(top, scores[item])
        mean += scores[item] / n
    gradient = spaced(n)
    total = 0.0
    for item in range(n):
        gradient[item] = exp(scores[item] - top)
        total += gradient[item]
    for item in range(n):
        share = gradient[item] / total
        gradient[item] = shape * (1 - n * share) - mean
    mean_log_share = mean - top - log(total)
    return float(n * (shape * mean_log_share - mean * mean / 2)), gradient
