"""Moves of the population that carry each person along.

Her factors and residuals stay as they are, so her utilities follow the population. This mixes well
where people gave few answers, which is where the Gibbs moves do not (Yu and Meng, 2011).

A point has a row for each item: its coefficients, its relative loadings, and the log of its sd.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.deadline import out_of_time
from preflearn.inference.hmc import StepTuning, jittered_course, new_tuning, trajectory, tuned
from preflearn.inference.metrics import MatrixMetric
from preflearn.models.scores.logit.centred import Explained
from preflearn.models.scores.logit.covariance import Covariance
from preflearn.models.scores.logit.own_moves import FORGETTING
from preflearn.models.scores.logit.panels import Panel, Standing
from preflearn.models.scores.logit.prior import (
    ITEM_SD,
    LEVEL_MEAN,
    Population,
    PopulationPrior,
    Precisions,
    level_given,
    steep_cost,
)

# In radians. Going past the middle of a conditional distribution speeds the walk along a ridge.
_DURATION = 3.0
_MOST_LEAPS = 32
# A trajectory whose log prior falls below this, for each coordinate, has diverged.
_LEAST_LOG_PRIOR = -1e4


@dataclass
class CarriedTuning:
    """The steps of the two moves, and what the answers tell of each coordinate of a point."""

    step: StepTuning
    stretch: StepTuning
    information: Array | None = None

    @classmethod
    def new(cls) -> Self:
        return cls(new_tuning(0.3, aim=0.7), new_tuning(0.05, aim=0.35, longest=0.7))


class _Place(NamedTuple):
    point: Array
    value: float
    gradient: Array
    standings: list[Standing]


class _Carried(NamedTuple):
    """A panel, with its people's covariates and factors, and their residuals."""

    panel: Panel
    regressors: Array
    residuals: Array

    def utilities(self, weights: Array) -> Array:
        own: Array = weights[:, :-1] @ self.regressors
        own += weights[:, -1:] * self.residuals
        return own


class CarriedMoves:
    """A Hamiltonian move, and then a stretch."""

    def __init__(
        self, panels: list[Panel], prior: PopulationPrior, precisions: Precisions, start: Explained
    ) -> None:
        self._learns_sds = prior.learns_sds
        self._precisions = np.concatenate(precisions)
        self._n_coefficients = len(precisions.coefficients)
        coefficients, (loadings, sds) = start.population
        columns = coefficients, loadings / sds[:, None], np.log(sds)[:, None]
        self._start = np.concatenate(columns, axis=1)
        # At the latest point: where the people stand, and what multiplies their regressors and
        # their residuals.
        self._standings: list[Standing] = []
        self._weights = np.empty(self._start.shape, dtype=np.float32)
        self._carried = []
        first = 0
        for panel in panels:
            members = slice(first, first + len(panel))
            regressors = np.concatenate([panel.covariates, start.factors[:, members]])
            self._carried.append(_Carried(panel, regressors, start.residuals[:, members]))
            first = members.stop

    def __call__(
        self,
        random: np.random.Generator,
        standings: list[Standing],
        tuning: CarriedTuning,
        *,
        tune: bool,
    ) -> tuple[Population, list[Standing]]:
        """The population and the people afterwards. `standings` may be off by an idle shift."""
        gradient = np.empty(self._start.shape)
        value = self._log_prior(self._start, gradient)
        self._standings = [
            Standing(carried.utilities(self._weights), standing.gradient, standing.values)
            for carried, standing in zip(self._carried, standings, strict=True)
        ]
        value += self._log_likelihood(gradient)
        here = _Place(self._start, value, gradient, self._standings)
        if tuning.information is None:
            tuning.information = self._information()
        elif tune:
            tuning.information += FORGETTING * (self._information() - tuning.information)
        of_prior = np.append(self._precisions, ITEM_SD**-2 if self._learns_sds else np.inf)
        metric = MatrixMetric.diagonal((tuning.information + of_prior).ravel())

        step = tuning.step.trial if tune else tuning.step.settled
        here, step_acceptance = self._after_trajectory(random, here, metric, step)
        width = tuning.stretch.trial if tune else tuning.stretch.settled
        here, stretch_acceptance = self._after_stretch(random, here, width)
        if tune:
            tuning.step = tuned(tuning.step, step_acceptance)
            tuning.stretch = tuned(tuning.stretch, stretch_acceptance)

        sds = np.exp(here.point[:, -1])
        loadings = sds[:, None] * here.point[:, self._n_coefficients : -1]
        coefficients = here.point[:, : self._n_coefficients].copy()
        return Population(coefficients, Covariance(loadings, sds)), here.standings

    def _after_trajectory(
        self, random: np.random.Generator, here: _Place, metric: MatrixMetric, step: float
    ) -> tuple[_Place, float]:
        """The next place, and the chance that the move had."""
        step_luck, duration_luck, luck = random.random(3).tolist()
        course = jittered_course(step, _DURATION, _MOST_LEAPS, step_luck, duration_luck)
        point = here.point.copy()
        gradient = here.gradient.copy()
        start = point.ravel(), here.value, gradient.ravel(), random.standard_normal(point.size)
        value, acceptance = trajectory(
            CarriedMoves._evaluate, self, MatrixMetric.leap, metric, *start, course
        )
        there = _Place(point, value, gradient, self._standings)
        return (there if luck < acceptance else here), acceptance

    def _after_stretch(
        self, random: np.random.Generator, here: _Place, width: float
    ) -> tuple[_Place, float]:
        """Likewise for multiplying the population by one number, but for sds that are fixed.

        Where people hardly ever contradict themselves, their answers fix the utilities' ratios far
        better than their size, and trajectories only creep along that ridge.
        """
        sign_luck, size_luck, luck = random.random(3).tolist()
        log_factor = math.copysign(width * (0.6 + 0.8 * size_luck), sign_luck - 0.5)
        point = here.point.copy()
        multiplied = point[:, : self._n_coefficients if self._learns_sds else -1]
        multiplied *= math.exp(log_factor)
        if self._learns_sds:
            point[:, -1] += log_factor
        gradient = np.empty(point.shape)
        value = self._evaluate(point, gradient, True)
        acceptance = math.exp(min(value - here.value + multiplied.size * log_factor, 0))
        there = _Place(point, value, gradient, self._standings)
        return (there if luck < acceptance else here), acceptance

    def _evaluate(self, point: Array, gradient: Array, exact: bool) -> float:
        """As `trajectory` asks. The arrays may be flat."""
        gradient = gradient.reshape(self._start.shape)
        value = self._log_prior(point.reshape(gradient.shape), gradient)
        if not value > _LEAST_LOG_PRIOR * point.size or out_of_time():
            return -math.inf
        self._standings = [
            carried.panel.standing(carried.utilities(self._weights), exact=exact)
            for carried in self._carried
        ]
        return value + self._log_likelihood(gradient, exact)

    def _log_prior(self, point: Array, gradient: Array) -> float:
        return _log_prior(point, self._precisions, self._n_coefficients, gradient, self._weights)

    def _log_likelihood(self, gradient: Array, exact: bool = True) -> float:
        """At the latest point. Its gradient is added to `gradient`."""
        value = 0.0
        for carried, standing in zip(self._carried, self._standings, strict=True):
            pulls = standing.gradient @ carried.regressors.T
            residual_pulls = np.vecdot(standing.gradient, carried.residuals)
            _add_pulls(pulls, residual_pulls, self._weights, self._n_coefficients, gradient)
            if exact:
                value += standing.values.sum()
        return value

    def _information(self) -> Array:
        """For each coordinate of the latest point, the sum of the people's squared gradients."""
        information = np.zeros(self._start.shape)
        of_deviations = self._weights.copy()
        of_deviations[:, : self._n_coefficients] = 0
        for carried, standing in zip(self._carried, self._standings, strict=True):
            squares = standing.gradient**2
            information[:, :-1] += squares @ (carried.regressors**2).T
            information[:, -1] += np.vecdot(squares, carried.utilities(of_deviations) ** 2)
        information[:, self._n_coefficients : -1] *= self._weights[:, -1:] ** 2
        return information


@kernel
def _log_prior(
    point: Array, precisions: Array, n_coefficients: int, gradient: Array, weights: Array
) -> float:
    """Also fills in its `gradient` and the point's `weights`. The level is integrated out."""
    n_items = len(point)
    last = len(precisions)
    total = 0.0
    for item in range(n_items):
        total += point[item, last]
    level, _ = level_given(total, n_items)
    value = 0.0
    for item in range(n_items):
        log_sd = point[item, last]
        sd = math.exp(log_sd)
        pull = (level - log_sd) / ITEM_SD**2
        cost = steep_cost(sd, n_items)
        value += pull * (log_sd - LEVEL_MEAN) / 2 - cost
        gradient[item, last] = pull - 4 * cost
        weights[item, last] = sd
        for column in range(last):
            coordinate = point[item, column]
            value -= precisions[column] * coordinate * coordinate / 2
            gradient[item, column] = -precisions[column] * coordinate
            weights[item, column] = coordinate if column < n_coefficients else sd * coordinate
    return value


@kernel
def _add_pulls(
    pulls: Array, residual_pulls: Array, weights: Array, n_coefficients: int, gradient: Array
) -> None:
    """Turn a gradient in the `weights` into one in the point, and add it."""
    n_items, last = pulls.shape
    for item in range(n_items):
        sd = weights[item, last]
        outward = residual_pulls[item] * sd
        for column in range(last):
            pull = pulls[item, column]
            if column >= n_coefficients:
                outward += pull * weights[item, column]
                pull *= sd
            gradient[item, column] += pull
        gradient[item, last] += outward
