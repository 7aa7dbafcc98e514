"""The Hamiltonian move of all own scores, means and the shape together.

It is `hmc.trajectory` on `density.log_density`. For small data the whole move is compiled, since a
leap on 20 people × 8 items takes 1 µs, and a return to Python several times that.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.buffers import spaced
from preflearn.compiled.random import normal, uniform
from preflearn.deadline import out_of_time
from preflearn.inference.hmc import Course, jittered_course, trajectory
from preflearn.inference.metrics import matrix_leap
from preflearn.models.scores.personal.density import (
    PILOT_SD,
    Density,
    Hierarchy,
    Scratch,
    duration_of,
    fill_point,
    fill_step_scales,
    log_density,
)
from preflearn.models.scores.personal.prior import FURTHEST_SCORE, LEAST_SHAPE

MOST_LEAPS = 100


class Workspace(NamedTuple):
    """The arrays that one chain's trajectories work in. `root` is that of a diagonal metric."""

    point: Array
    gradient: Array
    momentum: Array
    root: Array
    own: Array
    scratch: Scratch

    @classmethod
    def of(cls, hierarchy: Hierarchy) -> Self:
        n_own = len(hierarchy.items)
        size = n_own + len(hierarchy.prior.shapes) + 1
        n_pairs = len(hierarchy.rough.a)
        return cls(
            point=spaced(size),
            gradient=spaced(size),
            momentum=spaced(size),
            root=spaced(size).reshape(1, size),
            own=spaced(n_own),
            scratch=Scratch(_singles(n_own), _singles(n_own), _singles(n_pairs)),
        )


def _singles(size: int) -> Array:
    return spaced(size).view(np.float32)[:size]


@kernel
def compiled_move(
    hierarchy: Hierarchy,
    work: Workspace,
    stream: Array,
    step: float,
    means: Array,
    shape: float,
    own: Array,
) -> tuple[float, float]:
    """Move `means` and `own` in place. Returns the shape, and the chance that the move had.

    `work.momentum` must be standard normal.
    """
    pilot, value, course = _launch(hierarchy, work, stream, step, means, shape, own)
    density = Density(hierarchy, pilot, work.own, work.scratch)
    _, acceptance = trajectory(
        log_density,
        density,
        _leap,
        work.root,
        work.point,
        value,
        work.gradient,
        work.momentum,
        course,
    )
    return _arrive(hierarchy.learn_shape, work, stream, acceptance, means, shape, own)


def stoppable_move(
    hierarchy: Hierarchy,
    work: Workspace,
    stream: Array,
    step: float,
    means: Array,
    shape: float,
    own: Array,
) -> tuple[float, float]:
    """The same move for large data, which is given up between two leaps if time runs out."""
    pilot, value, course = _compiled_launch(hierarchy, work, stream, step, means, shape, own)
    density = Density(hierarchy, pilot, work.own, work.scratch)
    _, acceptance = trajectory(
        _log_density_in_time,
        density,
        _leap,
        work.root,
        work.point,
        value,
        work.gradient,
        work.momentum,
        course,
    )
    return _compiled_arrive(hierarchy.learn_shape, work, stream, acceptance, means, shape, own)


def _log_density_in_time(density: Density, point: Array, gradient: Array, exact: bool) -> float:
    if out_of_time():
        gradient[:] = 0
        return -np.inf
    return _compiled_log_density(density, point, gradient, exact)


@helper
def _leap(
    root: Array, point: Array, momentum: Array, gradient: Array, kick: float, drift: float
) -> float:
    return matrix_leap(root, point, momentum, gradient, kick, drift)


@helper
def _launch(
    hierarchy: Hierarchy,
    work: Workspace,
    stream: Array,
    step: float,
    means: Array,
    shape: float,
    own: Array,
) -> tuple[float, float, Course]:
    """Fill in the point, gradient and metric. Returns the pilot, log density and course."""
    pilot = math.log(shape)
    if hierarchy.learn_shape:
        pilot += PILOT_SD * normal(stream)
    density = Density(hierarchy, pilot, work.own, work.scratch)
    fill_point(hierarchy, means, shape, own, work.point)
    fill_step_scales(density, work.root[0])
    duration = duration_of(density)
    course = jittered_course(step, duration, MOST_LEAPS, uniform(stream), uniform(stream))
    return pilot, log_density(density, work.point, work.gradient, True), course


@helper
def _arrive(
    learn_shape: bool,
    work: Workspace,
    stream: Array,
    acceptance: float,
    means: Array,
    shape: float,
    own: Array,
) -> tuple[float, float]:
    """Accept the trajectory's end or not, and return as `compiled_move` does."""
    new_shape = math.exp(work.point[-1]) if learn_shape else shape
    furthest = 0.0
    for k in range(len(own)):
        furthest = max(furthest, abs(work.own[k]))
    if not (new_shape >= LEAST_SHAPE and furthest < FURTHEST_SCORE):
        return shape, 0.0
    if uniform(stream) >= acceptance:
        return shape, acceptance
    for item in range(len(means)):
        means[item] = work.point[len(own) + item]
    for k in range(len(own)):
        own[k] = work.own[k]
    return new_shape, acceptance


# For calls from Python. Small data never need them, and are spared their compiling.
_compiled_launch = kernel(_launch)
_compiled_log_density = kernel(log_density)
_compiled_arrive = kernel(_arrive)
