"""The one optimizer: L-BFGS on top of a guess at the curvature.

With the whole Hessian for the guess and no memory, that is Newton's method. `maximize` runs it on
an `Objective`. `climb` is the loop itself, which a kernel can call too, with a compiled function.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.vectors import add_scaled, dot, largest_size, set_scaled
from preflearn.deadline import out_of_time
from preflearn.inference.matrices import solve
from preflearn.inference.metrics import covariance_times
from preflearn.inference.objective import Objective

Problem = TypeVar("Problem")

# Up to this many parameters, Newton's method on the whole Hessian is the quickest.
MOST_FOR_NEWTON = 600
MEMORY = 12
_NEWTON_ITERATIONS = 100
# The objective's metric is renewed after each of these runs of L-BFGS.
_ROUNDS = (6, 40, 400, 4000, 20_000)
# No parameter moves further than this in the first iteration. The reach grows as it is used.
_FIRST_REACH = 3.0
_MOST_CUTS = 30
# A step must bring this share of the rise that its slope promises (Armijo's condition).
_SUFFICIENT_RISE = 1e-3
# Progress is the rise over this many iterations, and it can go on about `_HOPE` times more.
_WINDOW = 8
_HOPE = 12
# A search that can go no further has converged if it expects to gain less than this.
_SMALL_GAIN = 1e-3


class Maximum(NamedTuple):
    """`information` is None unless it was asked for, and there was time to find it."""

    point: Array
    value: float
    information: Array | None
    converged: bool


class Rules(NamedTuple):
    """How `climb` begins and when it stops.

    Attributes:
        least_gain: Stop once the next step promises less than this.
        least_progress: Stop once the last few steps together brought less than this.
        to_beat: Give up once the progress is too slow to reach this value.
        plain_iterations: How many first steps follow the guess at the curvature alone.
    """

    most_iterations: int
    least_gain: float
    least_progress: float = 0.0
    to_beat: float = -math.inf
    plain_iterations: int = 0


class Workspace(NamedTuple):
    """The arrays that `climb` writes. Those of the memory have a row for each step remembered."""

    gradient: Array
    direction: Array
    trial: Array
    trial_gradient: Array
    recent_rises: Array
    moves: Array
    gradient_drops: Array
    curvatures: Array
    loads: Array


def new_workspace(size: int, memory: int = MEMORY) -> Workspace:
    return Workspace(
        gradient=np.zeros(size),
        direction=np.zeros(size),
        trial=np.zeros(size),
        trial_gradient=np.zeros(size),
        recent_rises=np.zeros(_WINDOW),
        moves=np.zeros((memory, size)),
        gradient_drops=np.zeros((memory, size)),
        curvatures=np.zeros(memory),
        loads=np.zeros(memory),
    )


def maximize(
    objective: Objective, start: Array, *, dense: bool, precision: float = 1e-6
) -> Maximum:
    """The nearest maximum or, if time runs out, the best point so far.

    Args:
        dense: Finish by Newton's method, and return the information matrix.
        precision: How close to come, in standard errors of a parameter.
    """
    point = start.astype(np.float64)
    if dense and objective.analytic and objective.size <= MOST_FOR_NEWTON:
        return _newton(objective, point, Rules(_NEWTON_ITERATIONS, precision**2))
    work = new_workspace(objective.size)
    # The gain is a sum over the parameters, and the last digits come slowly without a Hessian.
    least_gain = 10 * min(objective.size, 1000) * precision**2
    for iterations in _ROUNDS:
        rules = Rules(iterations, least_gain, least_progress=least_gain / 100)
        search = _MetricSearch(objective, point)
        found = climb(_Search.evaluate, _MetricSearch.precondition, search, point, work, rules)
        if found.iterations < iterations or out_of_time():
            break
    if dense and not out_of_time():
        return _newton(objective, point, Rules(_NEWTON_ITERATIONS, 3 * least_gain))
    return Maximum(point, found.value, None, found.converged)


def _newton(objective: Objective, point: Array, rules: Rules) -> Maximum:
    search = _NewtonSearch(objective, point)
    work = new_workspace(objective.size, memory=0)
    found = climb(_Search.evaluate, _NewtonSearch.precondition, search, point, work, rules)
    if out_of_time():
        return Maximum(point, found.value, None, False)
    if found.converged:
        # The last step is too small to check, and doubles the digits that are right.
        point += work.direction
    return Maximum(point, found.value, search.information, found.converged)


class _Search:
    """An `Objective` in the form that `climb` takes."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.started = False

    def evaluate(self, point: Array, gradient: Array) -> float:
        value, gradient[:] = self.objective.evaluate(point)
        # An evaluation that was cut short must not be believed. The first has no rival.
        if self.started and out_of_time():
            return math.inf
        self.started = True
        return value if math.isfinite(value) else -math.inf


class _MetricSearch(_Search):
    def __init__(self, objective: Objective, point: Array) -> None:
        super().__init__(objective)
        self.metric = objective.metric(point)

    def precondition(self, vector: Array) -> None:
        vector[:] = covariance_times(self.metric, vector)


class _NewtonSearch(_Search):
    """`point` is the array that `climb` moves."""

    def __init__(self, objective: Objective, point: Array) -> None:
        super().__init__(objective)
        self.point = point
        self.information: Array | None = None

    def precondition(self, vector: Array) -> None:
        self.information = self.objective.information(self.point)
        vector[:] = solve(self.information, vector)


class Climb(NamedTuple):
    value: float
    iterations: int
    converged: bool


@helper
def climb(
    evaluate: Callable[[Problem, Array, Array], float],
    precondition: Callable[[Problem, Array], None],
    problem: Problem,
    point: Array,
    work: Workspace,
    rules: Rules,
) -> Climb:
    """Move `point` uphill in place. In a kernel, the two functions must be helpers.

    Args:
        evaluate: Returns the value at a point and fills in the gradient. Plus infinity ends the
            search, which is how it is told that time is up.
        precondition: Multiplies a vector in place by a guess at the inverse of minus the Hessian.
    """
    value = evaluate(problem, point, work.gradient)
    reach = _FIRST_REACH
    remembered = 0
    for iteration in range(rules.most_iterations):
        _find_direction(precondition, problem, work, remembered)
        gain = dot(work.direction, work.gradient)
        if gain < rules.least_gain:
            return Climb(value, iteration, True)
        if iteration >= 2 * _WINDOW and _has_stalled(value, work.recent_rises, rules):
            return Climb(value, iteration, gain < _SMALL_GAIN)
        longest = min(1.0, reach / largest_size(work.direction))
        step = _line_search(evaluate, problem, point, value, gain, longest, work)
        if step.length == 0:
            if remembered == 0 or step.value == math.inf:
                return Climb(value, iteration, gain < _SMALL_GAIN)
            remembered = 0
            continue
        if step.length == longest < 1:
            reach *= 1.5
        if iteration >= rules.plain_iterations:
            remembered = _remember(work, remembered, step.length, gain)
        value = step.value
        work.recent_rises[iteration % _WINDOW] = step.rise
        set_scaled(point, 1.0, work.trial)
        set_scaled(work.gradient, 1.0, work.trial_gradient)
    return Climb(value, rules.most_iterations, False)


@helper
def _has_stalled(value: float, recent_rises: Array, rules: Rules) -> bool:
    progress = 0.0
    for rise in recent_rises:
        progress += rise
    return progress < rules.least_progress or value + _HOPE * progress < rules.to_beat


@helper
def _find_direction(
    precondition: Callable[[Problem, Array], None],
    problem: Problem,
    work: Workspace,
    remembered: int,
) -> None:
    """Nocedal's two-loop recursion. The memory is a ring, whose oldest rows are overwritten."""
    memory = len(work.moves)
    oldest = max(remembered - memory, 0)
    direction = work.direction
    set_scaled(direction, 1.0, work.gradient)
    for step in range(remembered - 1, oldest - 1, -1):
        row = step % memory
        work.loads[row] = dot(work.moves[row], direction) / work.curvatures[row]
        add_scaled(direction, -work.loads[row], work.gradient_drops[row])
    precondition(problem, direction)
    if remembered:
        # The guess is rescaled to agree with the curvature along the last step.
        row = (remembered - 1) % memory
        set_scaled(work.trial, 1.0, work.gradient_drops[row])
        precondition(problem, work.trial)
        guessed = dot(work.trial, work.gradient_drops[row])
        set_scaled(direction, work.curvatures[row] / guessed, direction)
    for step in range(oldest, remembered):
        row = step % memory
        pull = dot(work.gradient_drops[row], direction) / work.curvatures[row]
        add_scaled(direction, work.loads[row] - pull, work.moves[row])


class _Step(NamedTuple):
    length: float
    value: float
    rise: float


@helper
def _line_search(
    evaluate: Callable[[Problem, Array, Array], float],
    problem: Problem,
    point: Array,
    value: float,
    gain: float,
    length: float,
    work: Workspace,
) -> _Step:
    """Shorten a step along the direction until it rises enough. Its length is 0 if none does."""
    for _ in range(_MOST_CUTS):
        set_scaled(work.trial, length, work.direction)
        add_scaled(work.trial, 1.0, point)
        new_value = evaluate(problem, work.trial, work.trial_gradient)
        if new_value == math.inf:
            return _Step(0.0, new_value, 0.0)
        rise = new_value - value
        if abs(rise) < 1e-5 + 1e-12 * abs(value):
            # So small a rise is lost in the rounding of the value, but the slopes still tell it.
            rise = length * (gain + dot(work.direction, work.trial_gradient)) / 2
        if rise >= _SUFFICIENT_RISE * length * gain:
            return _Step(length, new_value, rise)
        length /= 2.5
    return _Step(0.0, value, 0.0)


@helper
def _remember(work: Workspace, remembered: int, length: float, gain: float) -> int:
    """Store the step to `work.trial` if the function curved down along it. Returns the count."""
    curvature = length * (gain - dot(work.direction, work.trial_gradient))
    if len(work.moves) == 0 or curvature <= _SUFFICIENT_RISE * length * gain:
        return remembered
    row = remembered % len(work.moves)
    work.curvatures[row] = curvature
    set_scaled(work.moves[row], length, work.direction)
    set_scaled(work.gradient_drops[row], 1.0, work.gradient)
    add_scaled(work.gradient_drops[row], -1.0, work.trial_gradient)
    return remembered + 1
