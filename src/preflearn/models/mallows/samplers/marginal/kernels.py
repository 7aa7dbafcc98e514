"""Metropolis moves on the exact likelihood of a mixture. One group is a mixture of one.

Neither the assessors' rankings nor their clusters are in the state, so nothing holds the
consensus in place, however many assessors there are. The *reals* are the clusters' log rates and
then their log weights, in one array because they are proposed together.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel, maths
from preflearn.compiled.buffers import spaced
from preflearn.compiled.random import exponential, normal, uniform
from preflearn.models.mallows.likelihood.dispersion import LEAST_LOG_RATE, Dispersion, log_prior
from preflearn.models.mallows.likelihood.distances import LOCAL, distances
from preflearn.models.mallows.likelihood.marginal import (
    Marginal,
    Space,
    combine,
    new_space,
    weigh_parts,
)
from preflearn.models.mallows.samplers import proposals
from preflearn.models.mallows.samplers.proposals import WHOLE_RANKING, copy

# The moves of one cluster, and then those of all clusters together.
WEIGHT, RATE, ORDER, ALL_REALS, JUMP = range(5)
_ALL_REALS_A_STEP = 3
_JUMPS_A_STEP = 2
# Of those proposals, the shares that go all the way, and half the way, to a fresh Gaussian draw.
_FRESH = 0.4
_HALF_FRESH = 0.3
_LEAST_GAIN = 1e-7


class Position(NamedTuple):
    """Parameters and, for each cluster, the parts of the likelihood that follow from them.

    Attributes:
        placed: The distance of each profile's placed items.
        open_parts: The log weight of each open part.
        log_likelihoods: Of each profile.
    """

    orders: Array
    reals: Array
    placed: Array
    open_parts: Array
    log_likelihoods: Array


class Mover(NamedTuple):
    """The current position, and a trial one that equals it between moves.

    Attributes:
        others: Each profile's log-likelihood from the clusters that are not being moved.
    """

    marginal: Marginal
    now: Position
    trial: Position
    others: Array
    spare: Array
    space: Space


class Gaussian(NamedTuple):
    """About the spread of the free reals around a mode: a square root of their covariance."""

    root: Array
    inverse_root: Array


class Schedule(NamedTuple):
    """The `moves` of one step, the cluster of each, and the usual largest gap in an order."""

    moves: Array
    clusters: Array
    reach: int


class Kept(NamedTuple):
    """Draws, along the first axis."""

    orders: Array
    reals: Array
    log_likelihoods: Array


class Modes(NamedTuple):
    """Known modes along the first axis, and the chance that a jump aims at each."""

    orders: Array
    reals: Array
    chances: Array


def new_mover(marginal: Marginal, orders: Array, reals: Array) -> Mover:
    """It moves `orders` and `reals` in place."""
    width = len(marginal.people)
    placed = np.empty((len(orders), width))
    open_parts = np.zeros((len(orders), marginal.n_parts))
    now = Position(orders, reals, placed, open_parts, np.empty_like(placed))
    trial = Position(*(array.copy() for array in now))
    return Mover(marginal, now, trial, spaced(width), spaced(width), new_space(marginal))


def new_schedule(
    clusters: int, order_moves: int, reach: int, *, rates: bool, jumps: bool
) -> Schedule:
    """Each cluster has its turn, which starts with its weight, and then all move together."""
    own = [WEIGHT, RATE] if rates else [WEIGHT]
    own += [ORDER] * order_moves
    together = [ALL_REALS] * _ALL_REALS_A_STEP
    if jumps:
        together += [JUMP] * _JUMPS_A_STEP
    whose = np.append(np.arange(clusters).repeat(len(own)), np.zeros(len(together), np.int64))
    return Schedule(np.array(own * clusters + together), whose, reach)


@helper
def _evaluate(mover: Mover, c: int, low: int, high: int, rate_changed: bool) -> None:
    """Bring the trial's cluster c up to date, after its order changed from `low` to `high`."""
    marginal, now, trial, _, spare, space = mover
    distance = marginal.distance
    order = trial.orders[c]
    placed = trial.placed[c]
    if low <= high:
        window_only = distance in LOCAL and 2 * (high - low) < len(order)
        first, last = (low, high) if window_only else (0, len(order) - 1)
        distances(distance, marginal.ranks, order, first, last, placed, space.scratch)
        if window_only:
            distances(distance, marginal.ranks, now.orders[c], low, high, spare, space.scratch)
            before = now.placed[c]
            for j in range(len(placed)):
                placed[j] += before[j] - spare[j]
    # A new rate changes every weight, and an empty window asks for that.
    last = low - 1 if rate_changed else high
    log_rate = trial.reals[c]
    weigh_parts(marginal, order, now.orders[c], low, last, log_rate, trial.open_parts[c], space)
    combine(marginal, placed, trial.open_parts[c], log_rate, trial.log_likelihoods[c])


@helper
def _settle(now: Position, trial: Position, first: int, last: int, accepted: bool) -> None:
    """Make the two positions equal again, in clusters `first` to `last`."""
    source, out = (trial, now) if accepted else (now, trial)
    copy(source.reals, out.reals)
    for c in range(first, last + 1):
        copy(source.orders[c], out.orders[c])
        copy(source.placed[c], out.placed[c])
        copy(source.open_parts[c], out.open_parts[c])
        copy(source.log_likelihoods[c], out.log_likelihoods[c])


@helper
def _log_total_weight(reals: Array) -> float:
    log_weights = reals[len(reals) // 2 :]
    total = log_weights[0]
    for log_weight in log_weights[1:]:
        total = maths.log_add(total, log_weight)
    return float(total)


@helper
def _set_aside(trial: Position, c: int, others: Array) -> None:
    """Sum all the clusters but c into `others`."""
    clusters = len(trial.orders)
    started = False
    for other in range(clusters):
        if other != c:
            log_likelihoods = trial.log_likelihoods[other]
            log_weight = trial.reals[clusters + other]
            for j in range(len(others)):
                own = log_likelihoods[j] + log_weight
                others[j] = maths.log_add(others[j], own) if started else own
            started = True


@helper
def _log_likelihood(trial: Position, c: int, others: Array, people: Array) -> float:
    """Of all the people, after `_set_aside` for the same cluster."""
    clusters = len(trial.orders)
    own = trial.log_likelihoods[c]
    total = 0.0
    if clusters == 1:
        for j in range(len(people)):
            total += people[j] * own[j]
        return total
    log_weight = trial.reals[clusters + c]
    log_total_weight = _log_total_weight(trial.reals)
    for j in range(len(people)):
        total += people[j] * (maths.log_add(others[j], own[j] + log_weight) - log_total_weight)
    return total


@helper
def _evaluate_all(mover: Mover, orders_changed: bool) -> float:
    clusters, n = mover.now.orders.shape
    for c in range(clusters):
        _evaluate(mover, c, 0, n - 1 if orders_changed else -1, True)
    _set_aside(mover.trial, 0, mover.others)
    return _log_likelihood(mover.trial, 0, mover.others, mover.marginal.people)


@helper
def _log_prior(dispersion: Dispersion, weight_prior: float, reals: Array) -> float:
    """The weights are Dirichlet, and the mean of their logs, which has no effect, is normal."""
    clusters = len(reals) // 2
    log_total_weight = _log_total_weight(reals)
    total = 0.0
    mean = 0.0
    for c in range(clusters):
        if not LEAST_LOG_RATE < reals[c] < -LEAST_LOG_RATE:
            return -math.inf
        if not dispersion.fixed:
            total += log_prior(dispersion, reals[c])
        total += weight_prior * (reals[clusters + c] - log_total_weight)
        mean += reals[clusters + c] / clusters
    return total - 0.5 * mean * mean


@kernel
def improve_orders(mover: Mover, widest: int) -> float:
    """Make every swap or shift, up to a gap of `widest`, that helps. Returns the log-likelihood."""
    marginal, now, trial, others, _, space = mover
    clusters, n = now.orders.shape
    _settle(now, trial, 0, clusters - 1, False)
    best = _evaluate_all(mover, True)
    _settle(now, trial, 0, clusters - 1, True)
    for c in range(clusters):
        _set_aside(trial, c, others)
        for gap in range(1, min(widest, n - 1) + 1):
            for low in range(n - gap):
                # Between neighbours, both shifts are the swap.
                for kind in range(3 if gap > 1 else 1):
                    proposals.rearrange(trial.orders[c], kind, low, low + gap)
                    _evaluate(mover, c, low, low + gap, False)
                    if space.scratch.stop[0]:
                        return best
                    found = _log_likelihood(trial, c, others, marginal.people)
                    better = found > best + _LEAST_GAIN
                    _settle(now, trial, c, c, better)
                    if better:
                        best = found
    return best


@helper
def _propose_reals(
    stream: Array, gaussian: Gaussian, centre: Array, now: Array, trial: Array
) -> float:
    """Move all the free reals at once, and return the log of the Hastings ratio.

    Most proposals leave the Gaussian invariant (they are Crank-Nicolson steps), so that for large
    data they are nearly independent draws. The others are a random walk, in case the chain is far
    from its centre.
    """
    size = len(gaussian.root)
    centre = centre[len(centre) - size :]
    now = now[len(now) - size :]
    trial = trial[len(trial) - size :]
    luck = uniform(stream)
    random_walk = luck >= _FRESH + _HALF_FRESH
    if random_walk:
        stride = 1.5 / math.sqrt(size)
        pull = 0.0
    else:
        stride = 1.0 if luck < _FRESH else 0.5
        pull = 1 - math.sqrt(1 - stride * stride)
    log_ratio = 0.0
    for k in range(size):
        standard = 0.0
        for i in range(size):
            standard += gaussian.inverse_root[k, i] * (now[i] - centre[i])
        step = stride * normal(stream) - pull * standard
        if not random_walk:
            log_ratio += 0.5 * ((standard + step) ** 2 - standard**2)
        for i in range(size):
            trial[i] += gaussian.root[i, k] * step
    return log_ratio


@helper
def _nearest_mode(modes: Modes, orders: Array) -> int:
    """That with the most items in the same places."""
    nearest = most = 0
    for mode in range(len(modes.orders)):
        same = 0
        for c in range(len(orders)):
            for p in range(orders.shape[1]):
                same += modes.orders[mode, c, p] == orders[c, p]
        if same > most:
            nearest = mode
            most = same
    return nearest


@helper
def _propose_jump(stream: Array, modes: Modes, orders: Array, reals: Array, spare: Array) -> float:
    """Move as from the nearest known mode to another, and return the log of the Hastings ratio."""
    extent = proposals.extent_of_jump(stream, len(spare)) if len(orders) == 1 else WHOLE_RANKING
    if extent != WHOLE_RANKING:
        source, target = proposals.two_modes(stream, len(modes.orders))
        proposals.jump(modes.orders[source, 0], modes.orders[target, 0], extent, orders[0], spare)
        return 0.0
    source = _nearest_mode(modes, orders)
    target = 0
    luck = uniform(stream) - modes.chances[0]
    while luck > 0 and target < len(modes.chances) - 1:
        target += 1
        luck -= modes.chances[target]
    for c in range(len(orders)):
        proposals.jump(modes.orders[source, c], modes.orders[target, c], extent, orders[c], spare)
    for i in range(len(reals)):
        reals[i] += modes.reals[target, i] - modes.reals[source, i]
    if target == source or _nearest_mode(modes, orders) != target:
        return -math.inf
    return math.log(modes.chances[source] / modes.chances[target])


@kernel
def advance(
    stream: Array,
    mover: Mover,
    dispersion: Dispersion,
    weight_prior: float,
    gaussian: Gaussian,
    schedule: Schedule,
    modes: Modes,
    thin: int,
    kept: Kept,
) -> int:
    """Fill `kept` with draws, and count the small changes of a consensus."""
    marginal, now, trial, others, _, space = mover
    clusters, n = now.orders.shape
    spare = np.empty(n, dtype=np.int32)
    changes = 0
    height = _evaluate_all(mover, True)
    prior = _log_prior(dispersion, weight_prior, now.reals)
    _settle(now, trial, 0, clusters - 1, True)
    for step in range(len(kept.orders) * thin):
        for turn, move in enumerate(schedule.moves):
            if space.scratch.stop[0]:
                break
            c = schedule.clusters[turn]
            together = move in (ALL_REALS, JUMP)
            # The positions that have changed, which are none so far.
            low = 0
            high = -1
            log_ratio = 0.0
            if move == ORDER:
                gap = proposals.draw_gap(stream, schedule.reach, n)
                low, high = proposals.propose(stream, trial.orders[c], gap)
            elif move == ALL_REALS:
                centre = modes.reals[_nearest_mode(modes, now.orders)]
                log_ratio = _propose_reals(stream, gaussian, centre, now.reals, trial.reals)
            elif move == JUMP:
                log_ratio = _propose_jump(stream, modes, trial.orders, trial.reals, spare)
                high = n - 1
            else:
                # The scale is log-uniform from 0.03 to 3, which needs no tuning.
                which = c if move == RATE else clusters + c
                trial.reals[which] += 3 * normal(stream) * 0.01 ** uniform(stream)
            if move == WEIGHT:
                _set_aside(trial, c, others)

            new_prior = _log_prior(dispersion, weight_prior, trial.reals)
            if new_prior + log_ratio == -math.inf:
                found = -math.inf
            elif together:
                found = _evaluate_all(mover, move == JUMP)
            else:
                if move != WEIGHT:
                    _evaluate(mover, c, low, high, move == RATE)
                found = _log_likelihood(trial, c, others, marginal.people)
            cost = height + prior - found - new_prior - log_ratio
            accepted = cost < exponential(stream) and not space.scratch.stop[0]
            _settle(now, trial, c, clusters - 1 if together else c, accepted)
            if accepted:
                height = found
                prior = new_prior
                changes += move == ORDER
        if step % thin == thin - 1:
            draw = step // thin
            for c in range(clusters):
                copy(now.orders[c], kept.orders[draw, c])
            copy(now.reals, kept.reals[draw])
            kept.log_likelihoods[draw] = height
    return changes
