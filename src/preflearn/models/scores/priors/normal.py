"""Normal priors, whose spread is given or learned."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.buffers import spaced
from preflearn.compiled.maths import log
from preflearn.models.scores.priors.base import Prior

# The typical spread counts as this many items.
_STEADYING_ITEMS = 4
# Results without upsets would stretch the scores for ever. A spread of this many times the typical
# one is where the prior starts to forbid it.
_WIDEST = 15.0


def normal_prior(sd: float | None, log_odds_per_unit: float = 1.0) -> Prior:
    """Normal scores, with a spread that is learned unless `sd` gives it."""
    return LearnedPrior.around(1 / log_odds_per_unit) if sd is None else NormalPrior(float(sd))


@dataclass(frozen=True)
class NormalPrior(Prior):
    """Independent normal values with mean zero."""

    sd: float

    def evaluate(self, values: Array) -> tuple[float, Array]:
        return _normal(values, self.sd**-2.0)

    def diagonal(self, values: Array) -> Array:
        return np.full(len(values), self.sd**-2.0)

    def describe(self) -> str:
        return f"normal prior with sd {self.sd:.3g}"


@dataclass(frozen=True)
class LearnedPrior(NormalPrior):
    """Normal values whose variance is unknown, inverse chi-square, and integrated out.

    Its `diagonal` and `information` are those of `fixed`.

    Attributes:
        typical: The scale of the prior on their standard deviation.
        sd: A guess at that standard deviation, which guides the sampler and changes no answer.
    """

    typical: float

    @classmethod
    def around(cls, typical: float) -> Self:
        return cls(sd=typical, typical=typical)

    def evaluate(self, values: Array) -> tuple[float, Array]:
        return _student(values, self.typical, self.sd**-2.0)

    def describe(self) -> str:
        return "normal prior with a learned spread"

    def fixed(self) -> Prior:
        return NormalPrior(self.sd)

    def refitted(self, values: Array, variances: Array) -> Self:
        # MacKay's update: each value counts as far as the data have narrowed it.
        determined = max(float((1 - variances / self.sd**2).sum()) - 1, 0.0)
        squares = len(values) * values.var() + _STEADYING_ITEMS * self.typical**2
        sd = np.sqrt(squares / (determined + _STEADYING_ITEMS))
        return replace(self, sd=float(min(sd, 2 * self.sd, 0.7 * _WIDEST * self.typical)))

    def slack(self, values: Array) -> Array:
        """The vector by whose outer square the information of `fixed` exceeds this prior's.

        Stretching all values alike costs less here, since the spread grows with them.
        """
        centred = values - values.mean()
        squares = centred @ centred + _STEADYING_ITEMS * self.typical**2
        return np.asarray(centred * np.sqrt(2 / squares) / self.sd)


@kernel
def _normal(values: Array, precision: float) -> tuple[float, Array]:
    total = 0.0
    gradient = spaced(len(values))
    for i in range(len(values)):
        gradient[i] = -precision * values[i]
        total += gradient[i] * values[i]
    return total / 2, gradient


@kernel
def _student(values: Array, typical: float, mean_precision: float) -> tuple[float, Array]:
    """The centred values are multivariate t, with a soft cap, and their mean is held near 0."""
    n = len(values)
    mean = 0.0
    for i in range(n):
        mean += values[i] / n
    squares = 0.0
    for i in range(n):
        squares += (values[i] - mean) ** 2
    degrees = n - 1 + _STEADYING_ITEMS
    steadied = squares + _STEADYING_ITEMS * typical**2
    cap = 1 / (n * (_WIDEST * typical) ** 4)
    precision = degrees / steadied + cap * squares
    gradient = spaced(n)
    for i in range(n):
        gradient[i] = -precision * (values[i] - mean) - mean_precision * mean
    deviance = degrees * log(steadied) + cap * squares**2 / 2 + n * mean_precision * mean**2
    return float(-deviance / 2), gradient
