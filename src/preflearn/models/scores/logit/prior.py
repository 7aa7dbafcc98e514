"""The prior of the mixed logit, on standard utilities.

A person's utilities are

    coefficients @ (1, her covariates) + sds × (relative loadings @ her factors + her residuals),

where factors and residuals are standard normal. Each column of coefficients or of relative loadings
is normal, with an inverse gamma variance of its own. The logs of the sds are normal around a common
level, which is normal too, but for a steep fall past `LARGE_SD`.
"""

import math
from typing import NamedTuple, Self, TypeVar

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.models.scores.logit.covariance import Covariance

# The inverse gamma priors on the variance of the means, and on that of each covariate's slopes.
# With this shape, a scale is also the mean.
VARIANCE_SHAPE = 2.0
MEAN_VARIANCE = 1.5
SLOPE_VARIANCE = 0.05
# Those of the factors' relative loadings fall as 1, 1/2, 1/3, ..., and add up to this.
SHARED_VARIANCE = 2.0
# Of ln(sds): the mean and the sd of their level, and their sd around it.
LEVEL_MEAN = math.log(0.6)
LEVEL_SD = 0.8
ITEM_SD = 0.4
# Past this the prior of the sds falls steeply. People who never contradict themselves would
# otherwise have utilities of any size.
LARGE_SD = 2.2
# The sds where people met each item once, which cannot tell their own tastes from chance.
FIXED_SD = 1.0

Amount = TypeVar("Amount", float, Array)


class Population(NamedTuple):
    """The distribution of standard utilities. `coefficients` has the means, then the slopes."""

    coefficients: Array
    covariance: Covariance

    def centres(self, covariates: Array) -> Array:
        """Items by people: what is expected of each. `covariates` begins with a row of ones."""
        centres: Array = np.dot(self.coefficients.astype(np.float32), covariates)
        return centres


class Precisions(NamedTuple):
    """Those of each column of coefficients, and of each factor's relative loadings."""

    coefficients: Array
    loadings: Array


class PopulationPrior(NamedTuple):
    """
    Attributes:
        coefficient_scales, loading_scales: Of the inverse gamma prior on each column's variance.
        learns_sds: Otherwise they are `FIXED_SD`.
    """

    coefficient_scales: Array
    loading_scales: Array
    learns_sds: bool

    @classmethod
    def of(cls, n_covariates: int, n_factors: int, learns_sds: bool) -> Self:
        scales = np.array([MEAN_VARIANCE] + n_covariates * [SLOPE_VARIANCE])
        strengths = 1 / np.arange(1.0, n_factors + 1)
        shares = strengths / strengths.sum()
        return cls(scales, SHARED_VARIANCE * shares, learns_sds)

    def drawn_precisions(self, random: np.random.Generator, population: Population) -> Precisions:
        coefficients, (loadings, sds) = population
        return Precisions(
            _drawn_precisions(random, self.coefficient_scales, coefficients),
            _drawn_precisions(random, self.loading_scales, loadings / sds[:, None]),
        )


def _drawn_precisions(random: np.random.Generator, scales: Array, columns: Array) -> Array:
    gammas = random.standard_gamma(VARIANCE_SHAPE + len(columns) / 2, len(scales))
    return np.asarray(gammas / (scales + np.vecdot(columns.T, columns.T) / 2))


@helper
def level_given(total: float, n_items: int) -> tuple[float, float]:
    """The mean and the sd of the level, given the total of the items' ln(sds)."""
    precision = 1 / LEVEL_SD**2 + n_items / ITEM_SD**2
    return (LEVEL_MEAN / LEVEL_SD**2 + total / ITEM_SD**2) / precision, 1 / math.sqrt(precision)


@helper
def steep_cost(sds: Amount, n_items: int) -> Amount:
    """What each sd takes from the log prior for being large."""
    cost: Amount = (sds / LARGE_SD) ** 4 / n_items
    return cost
