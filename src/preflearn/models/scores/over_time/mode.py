"""The most probable walks, and the step at which their Laplace marginal posterior peaks."""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.deadline import out_of_time
from preflearn.inference.matrices import inverse
from preflearn.inference.metrics import Metric
from preflearn.inference.objective import Objective, information_times
from preflearn.inference.optimize import Maximum, maximize
from preflearn.models.scores.over_time.density import WalkDensity
from preflearn.models.scores.priors.normal import LearnedPrior
from preflearn.models.scores.priors.random_walk import USUAL_SPREAD, StepPrior

_WIDEST_SPREAD = 20.0
_LEAST_STEP = 1e-5
_MOST_STEP = 20.0
_MOST_ROUNDS = 30
# The spread and the step are settled once they change by less than these shares.
_SPREAD_TOLERANCE = 0.03
_STEP_TOLERANCE = 0.005
# Up to this many entries, the whole information matrix is quicker than random probes of it.
_MOST_FOR_MATRIX = 250
# In standard errors.
_PRECISION = 1e-4


class WalkMode(NamedTuple):
    """A density with its step and spread chosen, and its maximum."""

    density: WalkDensity
    maximum: Maximum

    @classmethod
    def of(cls, density: WalkDensity, start: Array) -> "WalkMode":
        dense = density.analytic and density.size <= _MOST_FOR_MATRIX
        return cls(density, maximize(density, start, dense=dense, precision=_PRECISION))

    @property
    def point(self) -> Array:
        return self.maximum.point


def spread_of(density: WalkDensity, point: Array, *, of_teams: bool) -> float:
    """The spread of the prior that suits the first scores.

    The members of teams lie close together and most play seldom, so theirs may be narrow.
    """
    firsts = np.flatnonzero(density.walk.links == 0)
    if not of_teams:
        return float(np.clip(point[firsts].std(), USUAL_SPREAD, _WIDEST_SPREAD))
    of_knots = density.likelihood.diagonal(point)[: len(density.walk.links)]
    precisions = np.add.reduceat(of_knots, firsts)
    prior = LearnedPrior.around(1.0)
    for _ in range(_MOST_ROUNDS):
        prior = prior.refitted(point[firsts], 1 / (precisions + prior.sd**-2))
    return prior.sd


def with_learned_spread(mode: WalkMode, *, of_teams: bool) -> WalkMode:
    """Change the prior on the first scores until it is as wide as they are."""
    for _ in range(_MOST_ROUNDS):
        spread = spread_of(mode.density, mode.point, of_teams=of_teams)
        if abs(spread / mode.density.walk.spread - 1) < _SPREAD_TOLERANCE or out_of_time():
            break
        mode = WalkMode.of(mode.density.changed(spread=spread), mode.point)
    return mode


def with_learned_step(mode: WalkMode, prior: StepPrior) -> WalkMode:
    """Find the log step at which `_excess` is zero, by a secant that is kept within a bracket."""
    low = math.log(_LEAST_STEP)
    high = math.log(_MOST_STEP)
    last_place = last_excess = math.nan
    for _ in range(_MOST_ROUNDS):
        if out_of_time():
            break
        place = math.log(mode.density.walk.step)
        excess = _excess(mode, prior)
        if excess > 0:
            low = place
        else:
            high = place
        fall = 1.0 if math.isnan(last_place) else (last_excess - excess) / (place - last_place)
        move = float(np.clip(excess / max(fall, 0.05), -1.5, 1.5))
        if min(abs(move), high - low) < _STEP_TOLERANCE or out_of_time():
            break
        last_place = place
        last_excess = excess
        place = place + move if low < place + move < high else (low + high) / 2
        mode = WalkMode.of(mode.density.changed(step=math.exp(place)), mode.point)
    return mode


def _excess(mode: WalkMode, prior: StepPrior) -> float:
    """The log of the changes' squared size, in steps, over the number that the data determine.

    As in MacKay's update, the two are equal at the peak. The prior on the step adds to both.
    """
    walk = mode.density.walk
    changes = np.diff(mode.point[: len(walk.links)], prepend=0)
    squares = float(walk.stiffness @ changes**2)
    return math.log((squares + 1) / (_determined(mode) + walk.step / prior.mean))


def _determined(mode: WalkMode) -> float:
    """The sum over all changes of 1 − posterior variance / prior variance."""
    density, maximum = mode
    stiffness = np.zeros(density.size)
    stiffness[: len(density.walk.links)] = density.walk.stiffness
    if maximum.information is not None:
        covariance = inverse(maximum.information)
        variances = covariance.diagonal()
        of_changes = variances[1:] + variances[:-1] - 2 * covariance.diagonal(1)
        return max(float(np.count_nonzero(stiffness) - stiffness[1:] @ of_changes), 0.0)
    # Hutchinson's estimate of that trace. The same signs at every step keep it smooth.
    count = int(np.clip(400 / math.sqrt(density.size), 2, 16))
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (count, density.size))
    bowl = _Bowl(density, maximum.point)
    total = 0.0
    for row in signs:
        if out_of_time():
            break
        explained = bowl.inverse_form(-np.diff(np.sqrt(stiffness) * row, append=0))
        total += max(np.count_nonzero(stiffness) - explained, 0.0)
    return total / count


class _Bowl(Objective):
    """force · x − x · Hx / 2, where H is the information of a density at a point."""

    def __init__(self, density: WalkDensity, point: Array) -> None:
        self.size = density.size
        self.seconds = density.seconds
        self._density = density
        self._point = point
        self._likelihood_times = information_times(density.likelihood, point)
        self._metric = density.metric(point)
        self._force = np.zeros(self.size)

    def inverse_form(self, force: Array) -> float:
        """force · H⁻¹ force, which is twice the maximum."""
        self._force = force
        return 2 * maximize(self, np.zeros(self.size), dense=False, precision=1e-3).value

    def evaluate(self, point: Array) -> tuple[float, Array]:
        # The prior is normal around zero, so its gradient is exactly minus its part of Hx.
        product = self._likelihood_times(point) - self._density.prior.evaluate(point)[1]
        return float((self._force - product / 2) @ point), self._force - product

    def diagonal(self, point: Array) -> Array:
        return self._density.diagonal(self._point)

    def metric(self, point: Array) -> Metric:
        return self._metric
