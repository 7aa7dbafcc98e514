"""Priors on the scores, and the log-posterior."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.buffers import spaced
from preflearn.compiled.maths import exp, log
from preflearn.inference.objective import Objective
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.predictors.covariates import ItemDesign

# The typical spread counts as this many items.
_STEADYING_ITEMS = 4
# Results without upsets would stretch the scores for ever. A spread of this many times the typical
# one is where the prior starts to forbid it.
_WIDEST = 15.0


class Prior(ABC):
    """A prior on scores, under which their mean is independent of their differences."""

    @abstractmethod
    def evaluate(self, scores: Array) -> tuple[float, Array]:
        """The log density, up to a constant, and its gradient."""

    @abstractmethod
    def diagonal(self, scores: Array) -> Array: ...

    @abstractmethod
    def information(self, scores: Array) -> Array: ...

    @abstractmethod
    def describe(self) -> str: ...

    def fixed(self) -> "Prior":
        """A prior like this one with nothing left to learn, which has a single mode."""
        return self

    def refitted(self, scores: Array, variances: Array) -> Self:
        """The same prior, with `fixed` brought closer to it, given a mode under `fixed`."""
        return self


@dataclass(frozen=True)
class NormalPrior(Prior):
    """Independent normal scores."""

    sd: float

    def evaluate(self, scores: Array) -> tuple[float, Array]:
        return _normal(scores, self.sd**-2.0)

    def diagonal(self, scores: Array) -> Array:
        return np.full(len(scores), self.sd**-2.0)

    def information(self, scores: Array) -> Array:
        return np.diag(self.diagonal(scores))

    def describe(self) -> str:
        return f"normal prior with sd {self.sd:.3g}"


@dataclass(frozen=True)
class LearnedPrior(NormalPrior):
    """Normal scores whose variance is unknown, inverse chi-square, and integrated out.

    Attributes:
        typical: The scale of the prior on their standard deviation.
        sd: A guess at that standard deviation, which guides the sampler and changes no answer.
    """

    typical: float

    @classmethod
    def around(cls, typical: float) -> Self:
        return cls(typical, typical)

    def evaluate(self, scores: Array) -> tuple[float, Array]:
        return _student(scores, self.typical, self.sd**-2.0)

    def describe(self) -> str:
        return "normal prior with a learned spread"

    def fixed(self) -> Prior:
        return NormalPrior(self.sd)

    def slack(self, scores: Array) -> Array:
        """The vector whose outer square the information of `fixed` has too much."""
        centred = scores - scores.mean()
        total = centred @ centred + _STEADYING_ITEMS * self.typical**2
        return np.asarray(centred * np.sqrt(2 / total) / self.sd)

    def refitted(self, scores: Array, variances: Array) -> Self:
        # MacKay's update: each score counts as far as the data have narrowed it.
        known = max(float((1 - variances / self.sd**2).sum()) - 1, 0.0)
        squares = len(scores) * scores.var() + _STEADYING_ITEMS * self.typical**2
        sd = np.sqrt(squares / (known + _STEADYING_ITEMS))
        return replace(self, sd=float(min(sd, 2 * self.sd, 0.7 * _WIDEST * self.typical)))


@dataclass(frozen=True)
class GammaPrior(Prior):
    """Independent gamma worths. Their sum has no effect, so it is integrated out."""

    shape: float

    def evaluate(self, scores: Array) -> tuple[float, Array]:
        return _dirichlet(scores, self.shape)

    def diagonal(self, scores: Array) -> Array:
        shares = self._shares(scores)
        return np.asarray(len(scores) * self.shape * shares * (1 - shares) + 1 / len(scores))

    def information(self, scores: Array) -> Array:
        shares, n = self._shares(scores), len(scores)
        return np.asarray(n * self.shape * (np.diag(shares) - np.outer(shares, shares)) + 1 / n)

    def describe(self) -> str:
        return f"gamma prior with shape {self.shape:.3g}"

    def widened(self, scores: Array) -> Self:
        """The gamma prior that suits some scores, if it is wider than this one."""
        # Two thirds of Thom's estimate. A gamma that just fits presses too hard on the best items.
        spread = max(-np.log(len(scores) * self._shares(scores)).mean(), 1e-9)
        shape = (1 + np.sqrt(1 + 4 * spread / 3)) / (6 * spread)
        return replace(self, shape=float(np.clip(shape, 0.05, self.shape)))

    @staticmethod
    def _shares(scores: Array) -> Array:
        worths = np.exp(np.maximum(scores - scores.max(), -600))
        return np.asarray(worths / worths.sum())


class LogPosterior(Objective):
    """The likelihood's vector, the effects of any item covariates, then any slopes.

    Args:
        priors: First that of the scores, or of what the item covariates leave unexplained of them.
            Then, for each covariate of the assessors, that of the items' slopes on it.
    """

    def __init__(self, likelihood: Likelihood, priors: Sequence[Prior], design: ItemDesign) -> None:
        self.likelihood, self.priors, self.design = likelihood, tuple(priors), design.matrix
        self.parameters = likelihood.parameters + design.parameters
        self.n_items = n = likelihood.n_items
        self.singles = slice(n, n + len(self.parameters))
        self.size = self.singles.stop + n * (len(priors) - 1)
        starts = [0, *range(self.singles.stop, self.size, n)]
        self.blocks = [slice(start, start + n) for start in starts]
        self.seconds = likelihood.seconds + 5e-6 * len(priors) + 5e-9 * self.size
        self.analytic = likelihood.analytic
        self._effects = slice(likelihood.size, self.singles.stop)
        self._precisions = np.array([parameter.prior_sd**-2 for parameter in self.parameters])

    def under_priors(self, point: Array) -> list[Array]:
        """What each prior is on."""
        each = [point[block] for block in self.blocks]
        if self.design.size:
            each[0] = each[0] - self.design @ point[self._effects]
        return each

    def evaluate(self, point: Array) -> tuple[float, Array]:
        value, gradient = self.likelihood.evaluate(point)
        return value + self._add_prior(point, gradient), gradient

    def value(self, point: Array) -> float:
        return self.likelihood.value(point) + self._add_prior(point, np.zeros(self.size))

    def values(self, points: Array) -> Array:
        unused = np.zeros(self.size)
        priors = [self._add_prior(point, unused) for point in points]
        return np.asarray(self.likelihood.values(points) + priors)

    def _add_prior(self, point: Array, gradient: Array) -> float:
        """The log prior. Its gradient is added to `gradient`."""
        total = 0.0
        for prior, block, at in zip(
            self.priors, self.blocks, self.under_priors(point), strict=True
        ):
            density, pull = prior.evaluate(at)
            total += density
            gradient[block] += pull
            if self.design.size and block.start == 0:
                gradient[self._effects] -= pull @ self.design
        if self.parameters:
            pull = self._precisions * point[self.singles]
            gradient[self.singles] -= pull
            total -= pull @ point[self.singles] / 2
        return total

    def diagonal(self, point: Array) -> Array:
        diagonal = self.likelihood.diagonal(point)
        each = [p.diagonal(at) for p, at in zip(self.priors, self.under_priors(point), strict=True)]
        for block, own in zip(self.blocks, each, strict=True):
            diagonal[block] += own
        diagonal[self.singles] += self._precisions
        diagonal[self._effects] += each[0] @ self.design**2
        return diagonal

    def information(self, point: Array) -> Array:
        matrix, scores, effects = self.likelihood.information(point), self.blocks[0], self._effects
        values = self.under_priors(point)
        each = [prior.information(at) for prior, at in zip(self.priors, values, strict=True)]
        for block, own in zip(self.blocks, each, strict=True):
            matrix[block, block] += own
        matrix[self.singles, self.singles] += np.diag(self._precisions)
        matrix[scores, effects] = -each[0] @ self.design
        matrix[effects, scores] = matrix[scores, effects].T
        matrix[effects, effects] += self.design.T @ each[0] @ self.design
        return matrix


@kernel
def _normal(scores: Array, precision: float) -> tuple[float, Array]:
    total, gradient = 0.0, spaced(len(scores))
    for item in range(len(scores)):
        gradient[item] = -precision * scores[item]
        total += gradient[item] * scores[item]
    return total / 2, gradient


@kernel
def _student(scores: Array, typical: float, pin: float) -> tuple[float, Array]:
    """The centred scores are multivariate t, with a soft cap, and their mean is held near 0."""
    n, mean, squares = len(scores), 0.0, 0.0
    for item in range(n):
        mean += scores[item] / n
    for item in range(n):
        squares += (scores[item] - mean) ** 2
    count, total = n - 1 + _STEADYING_ITEMS, squares + _STEADYING_ITEMS * typical**2
    cap = 1 / (n * (_WIDEST * typical) ** 4)
    precision, gradient = count / total + cap * squares, spaced(n)
    for item in range(n):
        gradient[item] = -precision * (scores[item] - mean) - pin * mean
    return float(-(count * log(total) + cap * squares**2 / 2 + n * pin * mean**2) / 2), gradient


@kernel
def _dirichlet(scores: Array, shape: float) -> tuple[float, Array]:
    """The shares of the worths are Dirichlet, and the mean score is held near 0."""
    n, top, mean, total = len(scores), scores[0], 0.0, 0.0
    gradient = spaced(n)
    for item in range(n):
        top = max(top, scores[item])
        mean += scores[item] / n
    for item in range(n):
        gradient[item] = exp(scores[item] - top)
        total += gradient[item]
    for item in range(n):
        gradient[item] = shape * (1 - n * gradient[item] / total) - mean
    return float(n * (shape * (mean - top - log(total)) - mean * mean / 2)), gradient
