"""Populations of tastes, fitted to choices.

A person of some *type* chooses as in Plackett-Luce, with a sharpness that changes down the ranking
(Benter, 1994), which also comes close to Thurstone and Mallows. A share of people choose at random.
A population is a set of types: one for each group, or many that stand for a normal distribution.
"""

from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.deadline import give_up_if_late
from preflearn.evaluation.continuum.choices import N_STAGES, Panel

_TYPES_A_DIRECTION = 14
_SCORE_SD = 2.0
_LOG_SHARPNESS_SD = 0.5
_LOG_SHARE_SD = 3.0
_FIRST_LOG_CARELESS = -3.0
_MOST_ITERATIONS = 80
_LEAST_GAIN = 2e-6
_TINY = 1e-30


class Population(NamedTuple):
    """The types' scores are `design @ basis`.

    Attributes:
        log_shares: Of the careless and, if they are groups, of each type; up to a constant. The
            types of a continuum share equally what the careless leave.
    """

    design: Array
    basis: Array
    log_sharpness: Array
    log_shares: Array

    @classmethod
    def of_groups(cls, scores: Array) -> Self:
        log_shares = np.append(_FIRST_LOG_CARELESS, np.full(len(scores), -np.log(len(scores))))
        return cls(np.eye(len(scores)), scores, np.zeros(N_STAGES), log_shares)

    @classmethod
    def of_continuum(cls, mean: Array, directions: Array) -> Self:
        points = _normal_points(len(directions))
        design = np.column_stack([np.ones(len(points)), points])
        basis = np.vstack([mean, directions])
        return cls(design, basis, np.zeros(N_STAGES), np.array([_FIRST_LOG_CARELESS, 0.0]))

    @property
    def sharing(self) -> Array:
        """For the careless and then each type, its position in `log_shares`."""
        return np.minimum(np.arange(len(self.design) + 1), len(self.log_shares) - 1)

    @property
    def vector(self) -> Array:
        return np.concatenate([self.basis.ravel(), self.log_sharpness, self.log_shares])

    def at(self, vector: Array) -> Self:
        basis, sharpness, shares = np.split(vector, [self.basis.size, self.basis.size + N_STAGES])
        return type(self)(self.design, basis.reshape(self.basis.shape), sharpness, shares)


class _Stage:
    """The choices at one stage, as matrices of choices by items."""

    def __init__(self, panel: Panel, number: int) -> None:
        from scipy.sparse import csr_array

        choices = panel.choices.take(panel.choices.stages == number)
        rows = np.arange(len(choices.chosen))
        n_people = len(panel.weights)
        self.number = number
        self.people = choices.people
        self.offered = choices.offered.astype(np.float32)
        ones = np.ones(len(rows), dtype=np.float32)
        self.by_person = csr_array((ones, (choices.people, rows)), (n_people, len(rows)))
        self.chosen = np.zeros((n_people, self.offered.shape[1]), dtype=np.float32)
        np.add.at(self.chosen, (choices.people, choices.chosen), 1)


class Likelihood:
    """Of a panel's choices, under any population."""

    def __init__(self, panel: Panel) -> None:
        choices = panel.choices
        self.weights = panel.weights
        self._stages = [_Stage(panel, number) for number in np.unique(choices.stages)]
        at_random = -np.log(choices.offered.sum(axis=1))
        self._careless = np.bincount(choices.people, at_random, len(self.weights))

    def by_person(self, population: Population) -> Array:
        """Each person's log probability."""
        return self._evaluate(population)[0]

    def fitted(self, start: Population) -> Population:
        """The nearest peak under faint priors.

        Raises:
            OutOfTime: If the deadline passes.
        """
        from scipy.optimize import minimize

        sizes = [start.basis.size, N_STAGES, len(start.log_shares)]
        precisions = np.repeat([_SCORE_SD, _LOG_SHARPNESS_SD, _LOG_SHARE_SD], sizes) ** -2
        total = self.weights.sum()

        def loss(vector: Array) -> tuple[float, Array]:
            give_up_if_late()
            logs, gradient = self._evaluate(start.at(vector))
            value = logs @ self.weights - precisions @ vector**2 / 2
            return -value / total, (precisions * vector - gradient) / total

        options = {"maxiter": _MOST_ITERATIONS, "ftol": _LEAST_GAIN}
        peak = minimize(loss, start.vector, jac=True, method="L-BFGS-B", options=options)
        return start.at(peak.x)

    def leanings(self, scores: Array) -> Array:
        """People by items: a rough step from these shared scores toward each person's own."""
        worths = np.exp(scores - scores.max())
        surplus = np.zeros((len(self.weights), len(scores)))
        information = np.full(len(scores), _SCORE_SD**-2)
        for stage in self._stages:
            chances = stage.offered * worths / (stage.offered @ worths)[:, None]
            surplus += stage.chosen - stage.by_person @ chances
            information += (chances * (1 - chances)).sum(axis=0)
        return np.asarray(surplus / np.sqrt(information * information.mean()) * len(self.weights))

    def _evaluate(self, population: Population) -> tuple[Array, Array]:
        """Each person's log probability, and the gradient of their weighted sum."""
        scores = (population.design @ population.basis).T
        scores = scores - scores.max(axis=0)
        sharpness = np.exp(population.log_sharpness)
        logs = np.zeros((len(self.weights), scores.shape[1]), dtype=np.float32)
        kept = []
        for stage in self._stages:
            sharpened = (sharpness[stage.number] * scores).astype(np.float32)
            worths = np.exp(sharpened)
            totals = stage.offered @ worths + _TINY
            logs += stage.chosen @ sharpened - stage.by_person @ np.log(totals)
            kept.append((worths, totals))

        sharing = population.sharing
        shares = np.exp(population.log_shares - np.logaddexp.reduce(population.log_shares))
        log_shares = np.log(shares / np.bincount(sharing) + _TINY)[sharing]
        joint = np.column_stack([self._careless, logs]) + log_shares
        highest = joint.max(axis=1, keepdims=True)
        members = np.exp(joint - highest)
        sums = members.sum(axis=1, keepdims=True)
        members *= self.weights[:, None] / sums

        of_types = members[:, 1:].astype(np.float32)
        by_scores = np.zeros(scores.shape)
        by_sharpness = np.zeros(N_STAGES)
        for stage, (worths, totals) in zip(self._stages, kept, strict=True):
            expected = worths * (stage.offered.T @ (of_types[stage.people] / totals))
            surplus = sharpness[stage.number] * (stage.chosen.T @ of_types - expected)
            by_scores += surplus
            by_sharpness[stage.number] = (surplus * scores).sum()
        by_shares = np.bincount(sharing, members.sum(axis=0)) - shares * self.weights.sum()
        by_basis = population.design.T @ by_scores.T
        gradient = Population(population.design, by_basis, by_sharpness, by_shares).vector
        return (highest + np.log(sums)).ravel(), gradient


def _normal_points(dimensions: int) -> Array:
    """Points with a standard normal's quantiles in each dimension, and its covariance."""
    from scipy.special import ndtri

    count = _TYPES_A_DIRECTION * dimensions
    quantiles = ndtri((np.arange(count) + 0.5) / count)
    points = np.random.default_rng(0).permuted(np.tile(quantiles, (dimensions, 1)), axis=1)
    return np.asarray(np.linalg.solve(np.linalg.cholesky(points @ points.T / count), points).T)
