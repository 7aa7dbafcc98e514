"""The optimizer's loop and the chain's, compiled around the fused density.

They are the same `climb` and `trajectory` that run in Python for any other mixture. On small data
an evaluation takes less time than a call from Python, so that 100 rankings of 6 items would take
more than twice as long without this.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import log
from preflearn.compiled.random import normal, uniform
from preflearn.compiled.vectors import set_scaled
from preflearn.inference.hmc import StepTuning, jittered_course, trajectory, tuned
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
                step = tuning.trial if plan.tunes else tuning.settled
                chance = _hamiltonian(
                    stream, density, plan.root, step, point, trial, gradient, momentum
                )
                if plan.tunes:
                    tuning = tuned(tuning, chance)
            log_likelihood, _ = log_density(density, point, no_gradient)
            cluster = tiny_cluster(stream, density, rebirth)
            if cluster != NO_CLUSTER:
                log_likelihood = _rebirth(stream, density, rebirth, cluster, point, trial)
        set_scaled(trace.points[draw], 1.0, point)
        set_scaled(trace.members[draw], 1.0, sweep.members)
        trace.log_likelihoods[draw] = log_likelihood
    return tuning


@helper
def _hamiltonian(
    stream: Array,
    density: Density,
    root: Array,
    step: float,
    point: Array,
    trial: Array,
    gradient: Array,
    momentum: Array,
) -> float:
    """Move `point` by a trajectory, and return the chance with which that was accepted."""
    course = jittered_course(step, DURATION, MOST_LEAPS, uniform(stream), uniform(stream))
    set_scaled(trial, 1.0, point)
    for i in range(len(momentum)):
        momentum[i] = normal(stream)
    value = _log_posterior(density, trial, gradient, True)
    end = trajectory(_log_posterior, density, _leap, root, trial, value, gradient, momentum, course)
    if uniform(stream) < end.acceptance:
        set_scaled(point, 1.0, trial)
    return end.acceptance


@helper
def _log_posterior(density: Density, point: Array, gradient: Array, _exact: bool) -> float:
    log_likelihood, log_prior = log_density(density, point, gradient)
    return log_likelihood + log_prior


@helper
def _leap(
    root: Array, point: Array, momentum: Array, gradient: Array, kick: float, drift: float
) -> float:
    return matrix_leap(root, point, momentum, gradient, kick, drift)


@helper
def _rebirth(
    stream: Array, density: Density, rebirth: Rebirth, cluster: int, point: Array, trial: Array
) -> float:
    """Perhaps replace a cluster's scores. `density` is at `point` before and after."""
    n = density.n_items
    no_gradient = trial[:0]
    before = log_importance(density, rebirth, cluster)
    set_scaled(trial, 1.0, point)
    propose(stream, density, rebirth, trial[cluster * n : (cluster + 1) * n])
    log_likelihood, _ = log_density(density, trial, no_gradient)
    gain = log_importance(density, rebirth, cluster) - before
    if log(uniform(stream)) < gain and not density.stop[0]:
        set_scaled(point, 1.0, trial)
        return log_likelihood
    return log_density(density, point, no_gradient)[0]
