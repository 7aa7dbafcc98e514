"""Pairs in the consensus whose order the data leave in doubt, but that the joint move cannot swap.

The end of the warm-up finds them. Half of the chains then start with each such pair one way
round and half with it the other, so that R-hat passes only if they really cross.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.deadline import out_of_time
from preflearn.models.mallows.parameters import Parameters
from preflearn.models.mallows.samplers.latent.crossing import SWAPS_A_LEVEL, cross
from preflearn.models.mallows.samplers.latent.kernels import HOLD, store
from preflearn.models.mallows.samplers.latent.stepper import Stepper
from preflearn.models.mallows.samplers.latent.swap_gains import overlapping, swap_gains
from preflearn.models.mallows.samplers.latent.walker import Crossings, Walker
from preflearn.stopping import affordable, run_stoppable

# Log odds past which the other order is too rare to matter.
_DECISIVE = 6.0
# The joint move swaps about one time in 40 against a barrier of this height.
_HIGH_BARRIER = 10.0
# The estimates of the gains lean toward the present order, by up to this share of the barrier.
_LEAN = 0.2
# A crossing whose log weight has this variance is accepted one time in three, or one in 20.
_GOOD_VARIANCE = 4.0
_MOST_VARIANCE = 16.0
# More levels have helped if the variance falls below this share of what it was.
_HELPED = 0.75
_MOST_GROWTH = 16
_FEWEST_LEVELS = 10
_LONGEST_SECONDS = 1.0
_LEAST_CHANCE = 0.05
_STEPS_TO_SETTLE = 8
# Costly crossings come with more plain steps, up to this share of their time.
_SHARE_OF_PLAIN_STEPS = 0.25


class _RoundTrip(NamedTuple):
    """What crossing a pair, settling and coming back shows.

    Attributes:
        log_odds, error: Of the other order, and their standard error.
        variance: Of the log weight of a crossing.
        far: The walker on the other side.
    """

    log_odds: float
    error: float
    variance: float
    far: Walker


def survey(stream: Array, stepper: Stepper, walker: Walker) -> bool:
    """Look at one more pair, and say whether all are done."""
    if walker.crossings is None:
        estimates, variances, barriers = swap_gains(stream, stepper, walker)
        in_doubt = estimates + 4 * np.sqrt(variances) + _LEAN * barriers > -_DECISIVE
        shape = estimates.shape
        walker.crossings = Crossings(
            np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape), np.zeros(shape, bool)
        )
        _ask_for_look(stepper, walker.crossings, in_doubt & (barriers > _HIGH_BARRIER))
    elif walker.crossings.pending.any():
        cluster, pair = np.argwhere(walker.crossings.pending)[0]
        _look(stream, stepper, walker, walker.crossings, cluster, pair)
    return not walker.crossings.pending.any()


def seconds_per_step(stepper: Stepper, crossings: Crossings | None) -> float:
    """What the crossings add to a step."""
    if crossings is None:
        return 0.0
    return float((crossings.levels * crossings.chances).sum()) * _level_seconds(stepper)


def run(
    stream: Array,
    stepper: Stepper,
    walker: Walker,
    crossings: Crossings,
    thin: int,
    draws: int,
    modes: Array | None,
) -> tuple[Parameters, Array]:
    """Like `Stepper.run`, with crossings before each step."""
    for_plain_steps = _SHARE_OF_PLAIN_STEPS * seconds_per_step(stepper, crossings)
    plain_steps = 1 + int(for_plain_steps / (stepper.sweeps * stepper.sweep_seconds))
    people = stepper.problem.whole.people
    kept = walker.parameters.room_for(draws)
    totals = np.empty(draws)
    for step in range(draws * thin):
        random = generator(stream)
        for cluster, pair in np.argwhere(
            random.random(crossings.chances.shape) < crossings.chances
        ):
            if out_of_time():
                break
            levels = crossings.levels[cluster, pair]
            log_weights, far = crossed(stream, stepper, walker, cluster, pair, levels)
            if -np.sum(log_weights * people) < random.exponential():
                _move_to(far, walker)
        _, total = stepper.run(stream, walker, stepper.effort(walker), plain_steps, 1, modes)
        store(walker.parameters, kept, step // thin)
        totals[step // thin] = total[0]
    return kept, totals


def crossed(
    stream: Array, stepper: Stepper, walker: Walker, cluster: int, pair: int, levels: int
) -> tuple[Array, Walker]:
    """Each column's log weight, and a new walker on the other side of one pair."""
    group, space = stepper.cluster(walker, cluster)
    positions = stepper.pairs[pair]
    orders = walker.parameters.orders.copy()
    orders[cluster, positions] = orders[cluster, positions[::-1]]
    log_weights = np.zeros(walker.ranks.shape[1])
    log_weights[group.members] = run_stoppable(
        space.swaps.scratch.stop,
        levels * _level_seconds(stepper),
        cross,
        stream,
        stepper.options.distance,
        group,
        np.array([walker.parameters.orders[cluster], orders[cluster]]),
        positions,
        math.exp(walker.parameters.log_rates[cluster]),
        int(levels),
        int(walker.tuning.reach),
        stepper.soft,
        space.swaps,
    )
    ranks = walker.ranks.copy()
    ranks[:, group.members] = group.ranks
    parameters = walker.parameters._replace(orders=orders)
    far = replace(walker, parameters=parameters, ranks=ranks, labels=walker.labels.copy())
    return log_weights, far


def _move_to(far: Walker, walker: Walker) -> None:
    walker.parameters = far.parameters
    walker.ranks = far.ranks
    walker.labels = far.labels


def _look(
    stream: Array, stepper: Stepper, walker: Walker, crossings: Crossings, cluster: int, pair: int
) -> None:
    """Settle the order of one pair, or plan its crossings, or ask for a look with more levels."""
    at = cluster, pair
    levels = int(crossings.levels[at])
    trip = _round_trip(stream, stepper, walker, cluster, pair, levels)
    least_log_odds = max(abs(trip.log_odds) - 3 * trip.error, 0)
    if least_log_odds > _DECISIVE:
        if trip.log_odds > 0:
            _move_to(trip.far, walker)
            changed = np.zeros_like(crossings.pending)
            changed[cluster] = overlapping(stepper.pairs, pair)
            _ask_for_look(stepper, crossings, changed)
        crossings.pending[at] = False
        return

    # The variance falls in proportion to the levels. If not, some rankings are too slow for any.
    wanted = levels
    if trip.variance <= _HELPED * crossings.variances[at]:
        growth = min(max(trip.variance / _GOOD_VARIANCE, 1), _MOST_GROWTH)
        wanted = _affordable_levels(stepper, int(levels * growth))
    crossings.levels[at] = wanted
    crossings.variances[at] = trip.variance
    if wanted > 2 * levels:
        return

    crossings.pending[at] = False
    if trip.variance * levels / wanted < _MOST_VARIANCE:
        # A rare order needs fewer tries for the same precision.
        crossings.chances[at] = min(max(12 * math.exp(-least_log_odds), _LEAST_CHANCE), 1.0)
    upper, lower = walker.parameters.orders[cluster, stepper.pairs[pair]]
    if (upper < lower) == walker.side:
        _move_to(trip.far, walker)


def _round_trip(
    stream: Array, stepper: Stepper, walker: Walker, cluster: int, pair: int, levels: int
) -> _RoundTrip:
    there, far = crossed(stream, stepper, walker, cluster, pair, levels)
    stepper.run(stream, far, stepper.effort(far, HOLD), _STEPS_TO_SETTLE)
    back, _ = crossed(stream, stepper, far, cluster, pair, levels)
    people = stepper.problem.whole.people
    # Without noise the two ways would cancel.
    noise = (people * (there + back) ** 2 / 2)[: len(far.labels)]
    # Those who changed clusters meanwhile add noise that more levels would not remove.
    members = walker.labels == cluster
    stayed = members & (far.labels == cluster)
    variance = noise[stayed].sum() * members.sum() / max(stayed.sum(), 1)
    log_odds = np.sum(people * (there - back)) / 2
    return _RoundTrip(log_odds, math.sqrt(noise.sum() / 2), variance, far)


def _ask_for_look(stepper: Stepper, crossings: Crossings, which: Array) -> None:
    first_levels = _FEWEST_LEVELS + 2 * stepper.options.n_items
    crossings.levels[which] = _affordable_levels(stepper, first_levels)
    crossings.chances[which] = 0
    crossings.variances[which] = math.inf
    crossings.pending[which] = True


def _affordable_levels(stepper: Stepper, wanted: int) -> int:
    return affordable(wanted, _level_seconds(stepper), _LONGEST_SECONDS, _FEWEST_LEVELS)


def _level_seconds(stepper: Stepper) -> float:
    options = stepper.options
    return SWAPS_A_LEVEL * stepper.sweep_seconds / (options.n_items * options.clusters)
