"""The sampler of scores on random walks, under any likelihood.

A step is three updates, of which only the second needs the likelihood's gradient:

1. Shifts of all scores from some period on, which the data cannot see, are drawn from the prior.
2. The Hamiltonian move changes the knots, in the metric of the walks at the current step.
3. The step changes, and the knots with it, so that they stay equally far from their approximate
   mean in that metric's units. That leaves the step nearly as free as if they were integrated out.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.random import generator
from preflearn.deadline import out_of_time
from preflearn.inference import Draws
from preflearn.inference.hmc import Hamiltonian, StepTuning, new_tuning, tuned
from preflearn.inference.smooth import SmoothSampler, SmoothState
from preflearn.models.scores.dependence.widening import Widening
from preflearn.models.scores.over_time.density import WalkDensity
from preflearn.models.scores.over_time.metric import WalkMetric
from preflearn.models.scores.over_time.mode import WalkMode
from preflearn.models.scores.over_time.proposals import (
    LEAST_LOG_STEP,
    MOST_LOG_STEP,
    WalkProposals,
)
from preflearn.models.scores.predictors.base import score_draws
from preflearn.models.scores.predictors.knots import Knots
from preflearn.models.scores.priors.random_walk import StepPrior

_DURATION = 1.7
# Dual averaging over a short warm-up settles above its aim, at about 0.8.
_ACCEPTANCE = 0.73
# Now and then a long trajectory moves the groups of items that seldom meet outsiders.
_LONG_DURATION = 8.5
_LONG_SHARE = 0.25
_STEP_MOVES = 4
# The best acceptance rate for a random-walk proposal in one dimension.
_STEP_ACCEPTANCE = 0.44
_FIRST_STEP_WIDTH = 0.35
_WIDEST_STEP_WIDTH = 5.0
_MOST_FOR_PROPOSALS = 900
_MOST_SECONDS_FOR_PROPOSALS = 0.5


@dataclass
class WalkState(SmoothState):
    """`point` ends with the log of the step, and `width` is that of the proposals to change it."""

    width: StepTuning


class WalkSampler(SmoothSampler[WalkState]):
    """Its draws include "knots" and "step", and the usual ones for the latest period.

    Args:
        step_prior: None if the step is given.
        widening: What is done to each draw, if some rows belong together.
    """

    proposals: WalkProposals | None
    state_type = WalkState
    state_version = "walks 1"
    tuning_steps = 60

    def __init__(
        self,
        knots: Knots,
        mode: WalkMode,
        step_prior: StepPrior | None,
        widening: Widening | None = None,
    ) -> None:
        self.widening = widening
        self.knots = knots
        self.density = density = mode.density
        self.mode = mode.point
        self.step_prior = step_prior
        # The normal approximation takes the data's precision to be diagonal.
        curvature = density.likelihood.diagonal(mode.point)
        self._own_precisions = curvature + density.anchors
        # The precision times the mean, which is the same at every step.
        self._pulls = curvature * mode.point - density.prior.evaluate(mode.point)[1]
        self._is_knot = (np.arange(density.size) < knots.size).astype(np.float64)
        self._level_precision = 1 + float(curvature[: knots.size].sum())
        self._level_weights = self._is_knot * curvature / self._level_precision
        self._by_period = np.argsort(knots.periods, kind="stable")
        self.proposals = self._new_proposals(mode)
        self._first_leap = density.size**-0.25
        self.step_seconds = self._seconds_at(self._first_leap)
        self.state_bytes = 120 * density.size
        self.draw_bytes = 8 * density.size + 10 * knots.n_items

    def start(self, stream: Array) -> WalkState:
        random = generator(stream)
        log_step = math.log(self.density.walk.step)
        if self.step_prior is not None:
            log_step += 0.3 * random.normal()
        vector = self._around_mean(self._metric(log_step), random.standard_normal(len(self.mode)))
        width = new_tuning(_FIRST_STEP_WIDTH, _STEP_ACCEPTANCE, _WIDEST_STEP_WIDTH)
        point = np.append(vector, log_step)
        tuning = new_tuning(self._first_leap, _ACCEPTANCE)
        return WalkState(stream, point, tuning, queue=None, width=width)

    def moves(
        self, random: np.random.Generator, state: WalkState, *, tune: bool
    ) -> Iterator[Array]:
        while True:
            vector = state.point[:-1].copy()
            log_step = float(state.point[-1])
            density = self.density.changed(step=math.exp(log_step))
            metric = self._metric(log_step)
            self._shift_levels(random, density, vector)

            duration = _LONG_DURATION if random.random() < _LONG_SHARE else _DURATION
            hamiltonian = Hamiltonian(density, density, duration)
            leap = state.tuning.trial if tune else state.tuning.settled
            place, acceptance = hamiltonian.move(random, hamiltonian.place(vector), metric, leap)
            state.point = np.append(place.point, log_step)
            if tune:
                state.tuning = tuned(state.tuning, acceptance)

            if self.step_prior is not None:
                self._move_step(random, state, self.step_prior, metric, place.value, tune)
            yield state.point

    def name_draws(self, points: Array, stream: Array) -> Draws:
        if self.widening is not None:
            vectors = self.widening.widened(points[:, :-1], generator(stream))
            points = np.column_stack([vectors, points[:, -1]])
        draws = self.knots.draws(points[:, : self.knots.size])
        draws["step"] = np.exp(points[:, -1])
        draws |= self.density.prior.named_parameters(points)
        latest = self.knots.calendar.count - 1
        scores = self.knots.scores_in(latest, draws["knots"], draws["step"], generator(stream))
        return draws | score_draws(scores)

    def seconds_per_step(self, state: WalkState) -> float:
        if self.proposals is not None and state.queue is not None:
            return self.proposals.seconds
        return max(self.step_seconds, self._seconds_at(state.tuning.settled))

    def _seconds_at(self, leap: float) -> float:
        duration = _DURATION + _LONG_SHARE * (_LONG_DURATION - _DURATION)
        return (self.density.seconds + 5e-9 * len(self.mode)) * (duration / leap + 2 * _STEP_MOVES)

    def _new_proposals(self, mode: WalkMode) -> WalkProposals | None:
        density = mode.density
        affordable = density.has_information_within(_MOST_SECONDS_FOR_PROPOSALS)
        if density.size > _MOST_FOR_PROPOSALS or not affordable or out_of_time():
            return None
        information = density.information(mode.point)
        if out_of_time():
            return None
        try:
            proposals = WalkProposals(mode, information, self.step_prior)
        except np.linalg.LinAlgError:
            # Rounding has left the information indefinite.
            return None
        return proposals if proposals.trustworthy() else None

    def _metric(self, log_step: float) -> WalkMetric:
        return WalkMetric.of(self._own_precisions, self.density.walk.links, math.exp(log_step))

    def _around_mean(self, metric: WalkMetric, units: Array) -> Array:
        """The point that lies so many units from the approximate mean, which is A Aᵀ × pulls."""
        point = np.zeros(len(units))
        metric.leap(point, units.copy(), self._pulls, 1.0, 1.0)
        return point

    def _shift_levels(
        self, random: np.random.Generator, density: WalkDensity, vector: Array
    ) -> None:
        walk = density.walk
        noise = random.standard_normal(self.knots.calendar.count)
        by_knot = walk.stiffness, walk.anchors, self.knots.periods
        vector[: self.knots.size] += _level_shifts(vector, *by_knot, self._by_period, noise)

    def _move_step(
        self,
        random: np.random.Generator,
        state: WalkState,
        prior: StepPrior,
        metric: WalkMetric,
        value: float,
        tune: bool,
    ) -> None:
        """Metropolis moves of the log step, given the density's `value` and the `metric` there.

        The data leave the scores' common level free, which the approximation does not know. So the
        units are measured from a noisy copy of the level, which stays put while the step moves.
        """

        def level(vector: Array) -> float:
            return float((self._level_weights * (vector - self.mode)).sum())

        def rest(log_step: float, metric: WalkMetric, vector: Array) -> float:
            """What the log density of the units, the log step and the copy has beyond `value`."""
            of_copy = -self._level_precision * (copy - level(vector)) ** 2 / 2
            return float(prior.log_density(log_step)) + metric.log_determinant + of_copy

        vector = state.point[:-1]
        log_step = float(state.point[-1])
        copy = level(vector) + random.normal() / math.sqrt(self._level_precision)
        offset = copy * self._is_knot
        units = metric.units(vector - offset - self._around_mean(metric, 0 * vector))
        height = value + rest(log_step, metric, vector)
        for _ in range(_STEP_MOVES):
            width = state.width.trial if tune else state.width.settled
            proposed = log_step + width * random.normal()
            acceptance = 0.0
            if LEAST_LOG_STEP < proposed < MOST_LOG_STEP and not out_of_time():
                metric = self._metric(proposed)
                vector = self._around_mean(metric, units) + offset
                new_height = self.density.changed(step=math.exp(proposed)).value(vector)
                new_height += rest(proposed, metric, vector)
                if math.isfinite(new_height):
                    acceptance = math.exp(min(new_height - height, 0.0))
                if random.random() < acceptance:
                    log_step = proposed
                    height = new_height
                    state.point = np.append(vector, log_step)
            if tune:
                state.width = tuned(state.width, acceptance)


@kernel
def _level_shifts(
    scores: Array, stiffness: Array, anchors: Array, periods: Array, by_period: Array, noise: Array
) -> Array:
    """For each period in turn, draw a common shift of it and of all later ones.

    Only the prior feels such a shift, through the springs that it stretches: the links that cross
    into the period, and the anchors from there on. `precision` and `tension` are sums over those.
    Returns each knot's total shift.
    """
    shifts = np.empty(len(periods))
    precision = 0.0
    tension = 0.0
    for k in range(len(periods)):
        precision += anchors[k]
        tension += anchors[k] * scores[k]
    shift = 0.0
    period = -1
    for k in by_period:
        if periods[k] != period:
            period = periods[k]
            shift = noise[period] / math.sqrt(precision) - tension / precision
        shifts[k] = shift
        # The spring that ends at this knot is left behind, and the one that starts here joins.
        if stiffness[k] > 0:
            precision -= stiffness[k]
            tension -= stiffness[k] * (scores[k] - scores[k - 1] - shifts[k - 1])
        else:
            precision -= anchors[k]
            tension -= anchors[k] * scores[k]
        if k + 1 < len(periods):
            precision += stiffness[k + 1]
            tension += stiffness[k + 1] * (scores[k + 1] - scores[k] - shift)
    return shifts
