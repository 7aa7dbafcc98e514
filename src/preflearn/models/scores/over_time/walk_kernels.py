"""The sampler for scores on random walks.

Given the step, each item's walk is roughly normal with a tridiagonal precision. The knots are held
as *units* of that approximation: Hamiltonian Monte Carlo moves the units, and the step moves with
the units fixed, which leaves it nearly as free as if the walks were integrated out.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import log
from preflearn.compiled.random import exponential, normal, uniform
from preflearn.models.scores.likelihoods.logistic_pairs import logistic_pairs

# The entries of a state's "tuning".
LOG_STEP, LOG_LEAP, LOG_WIDTH, TUNED = range(4)
_ACCEPTANCE = 0.8
_DURATION = 1.7
_MOST_LEAPS = 400
_STEP_MOVES = 4


class Problem(NamedTuple):
    """The pairs as for `logistic_pairs`, then the prior, then the approximation.

    Attributes:
        links, anchors: As in `Walks`.
        curvature, pulled: The precision that the data add, and the whole precision times the mode.
        periods, by_period: Each knot's period, and the knots in order of it.
        mean_step: The mean of the step's prior, or 0 if the step is fixed.
    """

    a: Array
    b: Array
    wins: Array
    losses: Array
    ties: Array
    design: Array
    weights: Array
    effects: Array
    tie: int
    links: Array
    anchors: Array
    curvature: Array
    mode: Array
    pulled: Array
    periods: Array
    by_period: Array
    mean_step: float


@helper
def _factor(problem: Problem, log_step: float, frame: Array) -> float:
    """Fill `frame` so that point[k] = (units[k] + centre[k]) × scale[k] + carry[k] × point[k + 1].

    Returns the terms of the log density that depend on the step alone.
    """
    scale, carry, centre = frame[0], frame[1], frame[2]
    stiffness, own, pulled, total = math.exp(-2 * log_step), 0.0, 0.0, 0.0
    for k in range(len(scale)):
        before = carry[k - 1] if k else 0.0
        link = problem.links[k + 1] * stiffness if k + 1 < len(scale) else 0.0
        own = problem.curvature[k] + problem.anchors[k] + before * own
        pulled = problem.pulled[k] + before * pulled
        scale[k], carry[k] = 1 / math.sqrt(own + link), link / (own + link)
        centre[k] = pulled * scale[k]
        total += log(scale[k]) - log_step * (link > 0)
    if problem.mean_step > 0:
        total += log_step - math.exp(log_step) / problem.mean_step
    return total


@kernel
def _evaluate(
    problem: Problem,
    log_step: float,
    frame: Array,
    units: Array,
    offset: float,
    point: Array,
    slope: Array,
) -> float:
    """The rest of the log density. Fills the gradient, and the point with `offset` added."""
    scale, carry, centre, p = frame[0], frame[1], frame[2], problem
    stiffness, later, force, value = math.exp(-2 * log_step), 0.0, 0.0, 0.0
    size = len(point)
    for k in range(size - 1, -1, -1):
        later = (units[k] + centre[k]) * scale[k] + carry[k] * later
        point[k] = later + offset * (k < len(p.periods))
    for k in range(size):
        rise = point[min(k + 1, size - 1)] - point[k]
        onward = p.links[min(k + 1, size - 1)] * stiffness * rise
        slope[k] = onward - force - p.anchors[k] * point[k]
        value -= (onward * rise + p.anchors[k] * point[k] ** 2) / 2
        force = onward
    value += logistic_pairs(
        p.a,
        p.b,
        p.wins,
        p.losses,
        p.ties,
        p.design,
        p.weights,
        p.effects,
        p.tie,
        point,
        slope,
        slope[:0],
    )
    passed = 0.0
    for k in range(size):
        total = slope[k] + passed
        slope[k], passed = total * scale[k], total * carry[k]
    return value


@helper
def _to_units(problem: Problem, frame: Array, point: Array, offset: float, units: Array) -> None:
    later = 0.0
    for k in range(len(point) - 1, -1, -1):
        own = point[k] - offset * (k < len(problem.periods))
        units[k], later = (own - frame[1, k] * later) / frame[0, k] - frame[2, k], own


@helper
def _level(problem: Problem, point: Array) -> float:
    """How far the knots are above the mode, each counting by what the data say of it."""
    total, weight = 0.0, 1.0
    for k in range(len(problem.periods)):
        total += problem.curvature[k] * (point[k] - problem.mode[k])
        weight += problem.curvature[k]
    return total / weight


@helper
def _shift_levels(
    stream: Array, problem: Problem, log_step: float, point: Array, shifts: Array
) -> None:
    """For each period in turn, draw a common shift of it and of all later ones.

    The data cannot see such a shift, so it is normal, and set by the links that cross into the
    period. `weight` and `tension` are running sums over those links.
    """
    links, anchors, periods = problem.links, problem.anchors, problem.periods
    stiffness, weight, tension, shift, current = math.exp(-2 * log_step), 0.0, 0.0, 0.0, -1
    for k in range(len(periods)):
        weight, tension = weight + anchors[k], tension + anchors[k] * point[k]
    for k in problem.by_period:
        if periods[k] != current:
            current = periods[k]
            shift = normal(stream) / math.sqrt(weight) - tension / weight
        shifts[k] = shift
        if links[k] > 0:
            weight -= links[k] * stiffness
            tension -= links[k] * stiffness * (point[k] - point[k - 1] - shifts[k - 1])
        else:
            weight, tension = weight - anchors[k], tension - anchors[k] * point[k]
        if k + 1 < len(periods):
            weight += links[k + 1] * stiffness
            tension += links[k + 1] * stiffness * (point[k + 1] - point[k] - shift)
    for k in range(len(periods)):
        point[k] += shifts[k]


@kernel
def advance(
    stream: Array,
    problem: Problem,
    point: Array,
    tuning: Array,
    adapt: bool,
    thin: int,
    kept: Array,
    log_steps: Array,
) -> None:
    """Fill `kept` with draws of the point, and `log_steps`."""
    size, log_step = len(point), tuning[LOG_STEP]
    frame, trial_frame, work = np.empty((3, size)), np.empty((3, size)), np.empty((5, size))
    units, moved, momentum, trial, slope = work[0], work[1], work[2], work[3], work[4]
    constant, information = _factor(problem, log_step, frame), 1.0
    for k in range(len(problem.periods)):
        information += problem.curvature[k]
    for turn in range(len(kept) * thin):
        _shift_levels(stream, problem, log_step, point, trial)
        energy = 0.0
        _to_units(problem, frame, point, 0.0, moved)
        for k in range(size):
            momentum[k] = normal(stream)
            energy += momentum[k] ** 2 / 2
        value = found = _evaluate(problem, log_step, frame, moved, 0.0, trial, slope)
        # An occasional short leap gets out of places where the posterior is unusually steep.
        stride = uniform(stream)
        leap = math.exp(tuning[LOG_LEAP]) * (0.3 if stride < 0.05 else 0.8 + 0.4 * stride)
        # A long trajectory moves the groups of items that seldom meet outsiders.
        duration = _DURATION * (5 if uniform(stream) < 0.25 else 1)
        leaps = min(1 + int(duration * (0.5 + uniform(stream)) / leap), _MOST_LEAPS)
        for count in range(leaps):
            kick = leap if count else leap / 2
            for k in range(size):
                momentum[k] += kick * slope[k]
                moved[k] += leap * momentum[k]
            found = _evaluate(problem, log_step, frame, moved, 0.0, trial, slope)
        for k in range(size):
            energy -= (momentum[k] + leap / 2 * slope[k]) ** 2 / 2
        gain = found - value + energy
        if -gain < exponential(stream):
            value = found
            for k in range(size):
                point[k] = trial[k]
        pace = (tuning[TUNED] + 4) ** -0.6 * adapt
        tuning[TUNED] += adapt
        chance = math.exp(min(gain, 0.0)) if gain == gain else 0.0
        tuning[LOG_LEAP] = min(tuning[LOG_LEAP] + 1.5 * pace * (chance - _ACCEPTANCE), 0.0)
        # The data leave the common level free, which the approximation does not know. So the units
        # are taken from a noisy copy of it, which is held fixed while the step moves.
        noise = normal(stream)
        offset, value = (
            _level(problem, point) + noise / math.sqrt(information),
            value - noise**2 / 2,
        )
        _to_units(problem, frame, point, offset, units)
        for _ in range(_STEP_MOVES if problem.mean_step > 0 else 0):
            proposed = log_step + math.exp(tuning[LOG_WIDTH]) * normal(stream)
            other = _factor(problem, proposed, trial_frame)
            found = _evaluate(problem, proposed, trial_frame, units, offset, trial, slope)
            found -= (offset - _level(problem, trial)) ** 2 * information / 2
            take = value + constant - found - other < exponential(stream) and proposed > -12
            tuning[LOG_WIDTH] += pace * (take - 0.44)
            if take:
                log_step, value, constant = proposed, found, other
                frame, trial_frame = trial_frame, frame
                for k in range(size):
                    point[k] = trial[k]
        if turn % thin == thin - 1:
            log_steps[turn // thin] = log_step
            for k in range(size):
                kept[turn // thin, k] = point[k]
    tuning[LOG_STEP] = log_step
