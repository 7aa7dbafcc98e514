"""Gibbs moves of the population, given each person's utilities.

They mix well where people gave many answers, and need no likelihood.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.models.scores.logit.covariance import Covariance, inverse_root
from preflearn.models.scores.logit.prior import (
    ITEM_SD,
    Population,
    PopulationPrior,
    level_given,
    steep_cost,
)


class Explained(NamedTuple):
    """A population, and the standard normal variates of which it makes each person's utilities."""

    population: Population
    factors: Array
    residuals: Array


def drawn_coefficients(
    random: np.random.Generator,
    population: Population,
    precisions: Array,
    own: Array,
    covariates: Array,
) -> Array:
    """Each column in turn, with the factors integrated out."""
    coefficients = population.coefficients.copy()
    products = covariates @ covariates.T
    totals = own @ covariates.T
    for column, precision in enumerate(precisions):
        count = float(products[column, column]) + 1e-9
        coefficients[:, column] = 0
        estimate = (totals[:, [column]] - coefficients @ products[:, [column]]) / count
        uncertainty = population.covariance.scaled(count**-0.5).narrowed(precision)
        mean = estimate - precision * uncertainty.times(estimate)
        coefficients[:, [column]] = mean + uncertainty.draw(random, 1)
    return coefficients


def explained(
    random: np.random.Generator,
    prior: PopulationPrior,
    precisions: Array,
    shifts: Array,
    population: Population,
    deviations: Array,
) -> Explained:
    """Draw the factors, and then the covariance, given the people's `deviations` from centres.

    No answer tells how far a person lies along the `shifts`, so that is drawn with her factors.
    `precisions` are those of the relative loadings.
    """
    factors, amounts = _drawn_factors(random, population.covariance, shifts, deviations)
    deviations = deviations - np.dot(shifts.astype(np.float32), amounts)

    # Each item's deviations are a regression on the factors, and all share its normal equations.
    root = inverse_root(factors @ factors.T + np.diag(precisions))
    projections = (deviations @ factors.T) @ root
    sds = population.covariance.sds
    if prior.learns_sds:
        squares = np.einsum("kp,kp->k", deviations, deviations) - (projections**2).sum(axis=1)
        sds = _drawn_sds(random, sds, squares, deviations.shape[1])
    relative = (projections / sds[:, None] + random.standard_normal(projections.shape)) @ root.T
    residuals = deviations * (1 / sds[:, None]).astype(np.float32)
    residuals -= relative.astype(np.float32) @ factors

    normals = random.standard_normal((len(factors), len(factors)))
    luck = random.standard_exponential(len(factors))
    _regauge(relative, factors, precisions, normals, luck)
    covariance = Covariance(sds[:, None] * relative, sds)
    return Explained(Population(population.coefficients, covariance), factors, residuals)


def _drawn_factors(
    random: np.random.Generator, covariance: Covariance, shifts: Array, deviations: Array
) -> tuple[Array, Array]:
    """Each person's factors, and her amount of each shift, which is a factor with a flat prior."""
    n_factors = covariance.loadings.shape[1]
    loadings = np.hstack([covariance.loadings, shifts])
    weighted = loadings.T / covariance.sds**2
    precision = weighted @ loadings
    precision[:n_factors, :n_factors] += np.eye(n_factors)
    root = inverse_root(precision)
    units = (root.T @ weighted).astype(np.float32) @ deviations
    units += random.standard_normal(units.shape, dtype=np.float32)
    drawn = root.astype(np.float32) @ units
    return drawn[:n_factors], drawn[n_factors:]


def _drawn_sds(random: np.random.Generator, sds: Array, squares: Array, n_people: int) -> Array:
    """Proposed by the likelihood, with the loadings integrated out, and accepted by the prior."""
    log_sds = np.log(sds)
    level = random.normal(*level_given(log_sds.sum(), len(sds)))
    proposed = np.sqrt(np.maximum(squares, 1e-12) / random.chisquare(n_people, len(sds)))
    cost = ((np.log(proposed) - level) ** 2 - (log_sds - level) ** 2) / (2 * ITEM_SD**2)
    cost += steep_cost(proposed, len(sds)) - steep_cost(sds, len(sds))
    return np.where(cost < random.standard_exponential(len(sds)), proposed, sds)


@kernel
def _regauge(
    loadings: Array, factors: Array, precisions: Array, normals: Array, luck: Array
) -> None:
    """Mix and stretch the factors in place, and undo that in the loadings.

    Only the prior can tell such moves (Liu and Sabatti, 2000). Without them, factors that the
    answers pin down would hold their loadings still.
    """
    n_factors, n_people = factors.shape
    n_items = len(loadings)
    for moved in range(n_factors):
        for other in range(n_factors):
            across = along = np.float32(0)
            for person in range(n_people):
                across += factors[moved, person] * factors[other, person]
                along += factors[other, person] * factors[other, person]
            loadings_across = loadings_along = 0.0
            for item in range(n_items):
                loadings_across += precisions[other] * loadings[item, moved] * loadings[item, other]
                loadings_along += precisions[other] * loadings[item, moved] * loadings[item, moved]
            step = normals[moved, other] / math.sqrt(along + loadings_along)
            if other == moved:
                # The width of a stretch depends on the place only through this, which it keeps.
                width = (4 * along * loadings_along + (n_people - n_items) ** 2) ** -0.25
                log_stretch = 1.4 * width * normals[moved, other]
                growth = math.exp(2 * log_stretch)
                cost = (along * (growth - 1) + loadings_along * (1 / growth - 1)) / 2
                if cost - (n_people - n_items) * log_stretch >= luck[moved]:
                    continue
                step = math.exp(log_stretch) - 1
                undone = step / (1 + step)
            else:
                step += (loadings_across - across) / (along + loadings_along)
                undone = step
            for person in range(n_people):
                factors[moved, person] += np.float32(step) * factors[other, person]
            for item in range(n_items):
                loadings[item, other] -= undone * loadings[item, moved]
