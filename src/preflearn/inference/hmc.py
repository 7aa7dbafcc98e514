"""The one Hamiltonian move, and the tuning of its step.

`Hamiltonian` makes the move on an `Objective`. It is built of helpers, so a kernel can make the
same move on a compiled density: `jittered_course`, `trajectory` and `tuned`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.deadline import out_of_time
from preflearn.inference.metrics import Metric
from preflearn.inference.objective import Objective

Problem = TypeVar("Problem")
Scales = TypeVar("Scales")

ACCEPTANCE = 0.8
MOST_LEAPS = 256
# On a standard normal, leapfrog steps grow unstable not far above this.
_LONGEST_STEP = 1.35
# In many dimensions the error in the energy limits the step. Kicks that are weaker and stronger in
# turn, by this share, make it least (McLachlan, 1995). In few, stability does, and even kicks win.
_UNEVENNESS = 0.227
_MANY_DIMENSIONS = 100


class StepTuning(NamedTuple):
    """The dual averaging of Hoffman and Gelman (2014), which tunes a step to an acceptance rate.

    Attributes:
        trial: The step for the next move of the warm-up.
        settled: The step for after the warm-up: a running geometric mean of the trials.
        shortfall: By how much the acceptance has missed the `aim`, on average.
        moves: How many there have been so far.
    """

    first: float
    longest: float
    aim: float
    trial: float
    settled: float
    shortfall: float
    moves: int


def new_tuning(step: float, aim: float = ACCEPTANCE, longest: float = _LONGEST_STEP) -> StepTuning:
    return StepTuning(step, longest, aim, trial=step, settled=step, shortfall=0.0, moves=0)


def first_step(size: int) -> float:
    """About the best step on a standard normal of this many dimensions."""
    return float(min(1.0, (2.2 if size >= _MANY_DIMENSIONS else 1.4) * size**-0.25))


@helper
def tuned(tuning: StepTuning, acceptance: float) -> StepTuning:
    """The tuning after a move at the trial step had this chance of acceptance."""
    moves = tuning.moves + 1
    shortfall = tuning.shortfall + (tuning.aim - acceptance - tuning.shortfall) / (moves + 10)
    trial = min(tuning.first * math.exp(-10 * math.sqrt(moves) * shortfall), tuning.longest)
    settled = tuning.settled * (trial / tuning.settled) ** (moves**-0.75)
    return StepTuning(tuning.first, tuning.longest, tuning.aim, trial, settled, shortfall, moves)


class Course(NamedTuple):
    step: float
    leaps: int


@helper
def jittered_course(
    step: float, duration: float, most_leaps: int, step_luck: float, duration_luck: float
) -> Course:
    """A course near this step and duration, from two uniform variates, so that none is periodic."""
    # An occasional short step gets out of places where the posterior is unusually steep.
    step *= 0.3 if step_luck < 0.05 else 0.8 + 0.4 * step_luck
    duration *= 0.6 + 0.8 * duration_luck
    return Course(step, int(min(max(duration / step + 0.5, 1.0), most_leaps)))


class Arrival(NamedTuple):
    """The log density at a trajectory's end, and the chance with which to accept the move."""

    value: float
    acceptance: float


@helper
def trajectory(
    evaluate: Callable[[Problem, Array, Array, bool], float],
    problem: Problem,
    leap: Callable[[Scales, Array, Array, Array, float, float], float],
    metric: Scales,
    point: Array,
    value: float,
    gradient: Array,
    momentum: Array,
    course: Course,
) -> Arrival:
    """Move the three arrays in place by leapfrog steps. The caller then accepts the end or not.

    Args:
        evaluate: Fills in the gradient at a point, which may be rough, and returns the log
            density. That must be exact if the last argument is true; otherwise it need only be
            finite, unless the trajectory is to be given up. In a kernel it must be a helper.
        leap: As `Metric.leap`, with `metric` first. In a kernel it must be a helper.
        value, gradient: At `point`.
        momentum: Standard normal.
    """
    energy = leap(metric, point, momentum, gradient, 0.0, 0.0) - value
    is_uneven = len(point) >= _MANY_DIMENSIONS
    # The kicks must read the same backward, or the move could not be undone.
    leaps = course.leaps + course.leaps % 2 if is_uneven else course.leaps
    step = course.step * course.leaps / leaps
    weak = step * (1 - _UNEVENNESS) if is_uneven else step
    for number in range(leaps):
        kick = step + (step - weak) if number % 2 else weak
        leap(metric, point, momentum, gradient, kick if number else weak / 2, step)
        value = evaluate(problem, point, gradient, number == leaps - 1)
        if not math.isfinite(value):
            return Arrival(value, 0.0)
    loss = energy - (leap(metric, point, momentum, gradient, weak / 2, 0.0) - value)
    return Arrival(value, math.exp(min(loss, 0.0)) if math.isfinite(loss) else 0.0)


class Place(NamedTuple):
    """A point, with the target's value and the guide's gradient there."""

    point: Array
    value: float
    gradient: Array


@dataclass(frozen=True)
class Hamiltonian:
    """Hamiltonian moves that leave `target` invariant. It holds nothing that belongs to a chain.

    Attributes:
        guide: Its gradient steers, and `target` alone decides on acceptance. So it may be a
            quicker approximation, or else the target itself.
        duration: Of a typical trajectory. A quarter turn on a standard normal takes π / 2.
        floor: A trajectory that falls below this value has diverged.
    """

    target: Objective
    guide: Objective
    duration: float
    floor: float = -math.inf

    def place(self, point: Array) -> Place:
        gradient = np.empty(len(point))
        return Place(point, self._evaluate(point, gradient, True), gradient)

    def move(
        self,
        random: np.random.Generator,
        here: Place,
        metric: Metric,
        step: float,
        most_leaps: int = MOST_LEAPS,
    ) -> tuple[Place, float]:
        """The next place, and the chance that the move had. If time runs out, it is `here`."""
        step_luck, duration_luck, luck = random.random(3).tolist()
        course = jittered_course(step, self.duration, most_leaps, step_luck, duration_luck)
        point = here.point.copy()
        gradient = here.gradient.copy()
        momentum = random.standard_normal(len(point))
        leap = type(metric).leap
        value, acceptance = trajectory(
            Hamiltonian._evaluate, self, leap, metric, point, here.value, gradient, momentum, course
        )
        return (Place(point, value, gradient) if luck < acceptance else here), acceptance

    def seconds(self, metric: Metric, step: float) -> float:
        """A rough cost of one move."""
        leaps = min(self.duration / step, MOST_LEAPS)
        judging = 0.0 if self.guide is self.target else self.target.seconds
        return leaps * (self.guide.seconds + metric.seconds + 2e-6) + judging

    def _evaluate(self, point: Array, gradient: Array, exact: bool) -> float:
        if out_of_time():
            gradient[:] = 0
            return -math.inf
        value, gradient[:] = self.guide.evaluate(point)
        if not value > self.floor:
            return -math.inf
        if exact and self.guide is not self.target:
            return self.target.value(point)
        return value
