"""The optimizer's loop and the chain's, compiled around the fused density.

They are the same `climb` and `trajectory` that run in Python for any other mixture. On small data
an evaluation takes less time than a call from Python, so that 100 rankings of 6 items would take
four times as long with the climbs in Python.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import log
from preflearn.compiled.random import normal, uniform
from preflearn.compiled.vectors import set_scaled
from preflearn.inference.hmc import Course, StepTuning, jittered_course, trajectory, tuned
from preflearn.inference.metrics import matrix_leap
from preflearn.inference.optimize import Rules, Workspace, climb
from preflearn.models.scores.mixture.luce.density import Density, log_density
from preflearn.models.scores.mixture.luce.rebirth import (
    NO_CLUSTER,
    Rebirth,
    log_importance,
    propose,
    tiny_cluster,
)
from preflearn.models.scores.mixture.luce.sweep import Sweep, gibbs_sweep
from preflearn.models.scores.mixture.moves import DURATION, MOST_LEAPS, Trace


@kernel
def ascend(density: Density, point: Array, workspace: Workspace, rules: Rules) -> float:
    """Move `point` uphill, and return the log posterior there."""
    return climb(_height, _as_em_would, density, point, workspace, rules).value


@helper
def _height(density: Density, point: Array, gradient: Array) -> float:
    log_likelihood, log_prior = log_density(density, point, gradient)
    return math.inf if density.stop[0] else log_likelihood + log_prior


@helper
def _as_em_would(density: Density, vector: Array) -> None:
    """A gradient scaled by the curvature at known labels is nearly the step of EM."""
    for i in range(len(vector)):
        vector[i] /= density.work.curvature[i]


class Step(NamedTuple):
    """What a step does besides a rebirth.

    Attributes:
        root: That of the trajectories' `MatrixMetric`, or no rows if there are to be none.
        tunes: Whether their step is still being tuned.
    """

    sweep_chance: float
    root: Array
    tunes: bool


@kernel
def walk(
    stream: Array,
    density: Density,
    sweep: Sweep,
    rebirth: Rebirth,
    plan: Step,
    tuning: StepTuning,
    point: Array,
    thin: int,
    trace: Trace,
) -> StepTuning:
    """Move `point`, and fill `trace` with every `thin`-th step. Once stopped, it stands still."""
    # Numba compiles the density anew into each function above it, so the moves are written here.
    n = density.n_items
    no_gradient = np.empty(0)
    trial = np.empty(len(point))
    gradient = np.empty(len(point))
    momentum = np.empty(len(point))
    log_likelihood, _ = log_density(density, point, no_gradient)
    for draw in range(len(trace.points)):
        for _ in range(thin):
            if density.stop[0]:
                break
            if uniform(stream) < plan.sweep_chance:
                gibbs_sweep(stream, density, sweep, point)

            if len(plan.root):
                course = _launch(stream, tuning.trial if plan.tunes else tuning.settled, momentum)
                set_scaled(trial, 1.0, point)
                log_likelihood, log_prior = log_density(density, trial, gradient)
                value = log_likelihood + log_prior
                end = trajectory(
                    _value, density, _leap, plan.root, trial, value, gradient, momentum, course
                )
                if uniform(stream) < end.acceptance:
                    set_scaled(point, 1.0, trial)
                if plan.tunes:
                    tuning = tuned(tuning, end.acceptance)

            # This also gives a rebirth and the next sweep the memberships that they need.
            log_likelihood, _ = log_density(density, point, no_gradient)

            cluster = tiny_cluster(stream, density, rebirth)
            if cluster != NO_CLUSTER:
                before = log_importance(density, rebirth, cluster)
                set_scaled(trial, 1.0, point)
                propose(stream, density, rebirth, trial[cluster * n : (cluster + 1) * n])
                log_likelihood, _ = log_density(density, trial, no_gradient)
                gain = log_importance(density, rebirth, cluster) - before
                if log(uniform(stream)) < gain and not density.stop[0]:
                    set_scaled(point, 1.0, trial)
                else:
                    log_likelihood, _ = log_density(density, point, no_gradient)
        set_scaled(trace.points[draw], 1.0, point)
        set_scaled(trace.members[draw], 1.0, sweep.members)
        trace.log_likelihoods[draw] = log_likelihood
    return tuning


@helper
def _launch(stream: Array, step: float, momentum: Array) -> Course:
    """Draw the momentum and the course of a trajectory."""
    for i in range(len(momentum)):
        momentum[i] = normal(stream)
    return jittered_course(step, DURATION, MOST_LEAPS, uniform(stream), uniform(stream))


@helper
def _value(density: Density, point: Array, gradient: Array, _exact: bool) -> float:
    log_likelihood, log_prior = log_density(density, point, gradient)
    return log_likelihood + log_prior


@helper
def _leap(
    root: Array, point: Array, momentum: Array, gradient: Array, kick: float, drift: float
) -> float:
    return matrix_leap(root, point, momentum, gradient, kick, drift)
