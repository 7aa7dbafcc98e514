"""Metropolis moves on the exact likelihood of a mixture. One group is a mixture of one.

Neither the assessors' rankings nor their clusters are in the state, so nothing holds the
consensus in place, however many assessors there are. `reals` are the clusters' log rates and then
their log weights, which need not be normalized.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel, maths
from preflearn.compiled.buffers import spaced
from preflearn.compiled.random import below, exponential, normal, uniform
from preflearn.models.mallows.likelihood import distances as columns
from preflearn.models.mallows.likelihood.dispersion import LEAST_LOG_RATE, Dispersion, log_prior
from preflearn.models.mallows.likelihood.marginal import Profiles, Work, combine, weigh_cells
from preflearn.models.mallows.samplers import proposals as moves


class Position(NamedTuple):
    """Parameters and, for each cluster, the parts of the likelihood that follow from them."""

    orders: Array
    reals: Array
    apart: Array
    weights: Array
    fits: Array


class Walker(NamedTuple):
    """The current position, and a trial one that equals it between moves.

    Attributes:
        rest: Each profile's log-likelihood from the clusters that are not being moved.
    """

    profiles: Profiles
    now: Position
    trial: Position
    rest: Array
    spare: Array
    work: Work


class Tuning(NamedTuple):
    """A Gaussian near the posterior of the free reals, and the effort spent on the consensus.

    Attributes:
        root, inverse: A square root of the covariance, and its inverse.
        effort: The proposals for each consensus in a step, and their reach.
    """

    centre: Array
    root: Array
    inverse: Array
    effort: Array


def new_walker(profiles: Profiles, work: Work, orders: Array, reals: Array) -> Walker:
    """A walker that moves `orders` and `reals` in place."""
    shapes = [(len(orders), len(array)) for array in (profiles.counts, profiles.sizes)]
    now = Position(orders, reals, np.empty(shapes[0]), np.empty(shapes[1]), np.empty(shapes[0]))
    trial = Position(*(array.copy() for array in now))
    return Walker(profiles, now, trial, spaced(shapes[0][1]), spaced(shapes[0][1]), work)


@helper
def _evaluate(walker: Walker, c: int, low: int, high: int, rate_changed: bool) -> None:
    """Bring the trial's cluster up to date, after its order changed from `low` to `high`."""
    profiles, now, trial, work = walker.profiles, walker.now, walker.trial, walker.work
    order, apart, distance = trial.orders[c], trial.apart[c], profiles.distance
    if low <= high:
        partial = columns.is_local(distance) and 2 * (high - low) < len(order)
        first, last = (low, high) if partial else (0, len(order) - 1)
        columns.distances(distance, profiles.ranks, order, first, last, apart, work.columns)
        if partial:
            before, old = walker.spare, now.apart[c]
            ranks = profiles.ranks
            columns.distances(distance, ranks, now.orders[c], low, high, before, work.columns)
            for j in range(len(apart)):
                apart[j] += old[j] - before[j]
    last = low - 1 if rate_changed else high
    weigh_cells(profiles, order, now.orders[c], low, last, trial.reals[c], trial.weights[c], work)
    combine(profiles, apart, trial.weights[c], trial.reals[c], trial.fits[c])


@helper
def _settle(walker: Walker, first: int, last: int, accepted: bool) -> None:
    """Make the two positions equal again, in clusters `first` to `last`."""
    source, out = (walker.trial, walker.now) if accepted else (walker.now, walker.trial)
    moves.copy(source.reals, out.reals)
    for c in range(first, last + 1):
        moves.copy(source.orders[c], out.orders[c])
        moves.copy(source.apart[c], out.apart[c])
        moves.copy(source.weights[c], out.weights[c])
        moves.copy(source.fits[c], out.fits[c])


@helper
def _log_total_weight(reals: Array) -> float:
    total = reals[len(reals) // 2]
    for log_weight in reals[len(reals) // 2 + 1 :]:
        total = maths.log_add(total, log_weight)
    return float(total)


@helper
def _set_aside(walker: Walker, c: int) -> None:
    """Sum the trial's other clusters into `rest`."""
    trial, rest, started = walker.trial, walker.rest, False
    for other in range(len(trial.orders)):
        if other != c:
            fits, log_weight = trial.fits[other], trial.reals[len(trial.orders) + other]
            for j in range(len(rest)):
                own = fits[j] + log_weight
                rest[j] = maths.log_add(rest[j], own) if started else own
            started = True


@helper
def _log_likelihood(walker: Walker, c: int) -> float:
    """Of the trial, after `_set_aside` for the same cluster."""
    trial, counts, rest, total = walker.trial, walker.profiles.counts, walker.rest, 0.0
    fits, clusters = trial.fits[c], len(trial.orders)
    if clusters == 1:
        for j in range(len(counts)):
            total += counts[j] * fits[j]
        return total
    log_weight, norm = trial.reals[clusters + c], _log_total_weight(trial.reals)
    for j in range(len(counts)):
        total += counts[j] * (maths.log_add(rest[j], fits[j] + log_weight) - norm)
    return total


@helper
def _evaluate_all(walker: Walker, orders_changed: bool) -> float:
    clusters, n = walker.now.orders.shape
    for c in range(clusters):
        _evaluate(walker, c, 0, n - 1 if orders_changed else -1, True)
    _set_aside(walker, 0)
    return _log_likelihood(walker, 0)


@helper
def _log_prior(dispersion: Dispersion, weight_prior: float, reals: Array) -> float:
    """The weights are Dirichlet, and the mean of their logs, which has no effect, is normal."""
    clusters, total, mean = len(reals) // 2, 0.0, 0.0
    norm = _log_total_weight(reals)
    for c in range(clusters):
        if not LEAST_LOG_RATE < reals[c] < -LEAST_LOG_RATE:
            return -math.inf
        total += weight_prior * (reals[clusters + c] - norm)
        total += 0.0 if dispersion.fixed else log_prior(dispersion, reals[c])
        mean += reals[clusters + c] / clusters
    return total - 0.5 * mean * mean


@kernel
def improve_orders(walker: Walker, widest: int) -> float:
    """Make every swap or shift, up to a gap of `widest`, that helps. Returns the log-likelihood."""
    clusters, n = walker.now.orders.shape
    _settle(walker, 0, clusters - 1, False)
    best = _evaluate_all(walker, True)
    _settle(walker, 0, clusters - 1, True)
    for c in range(clusters):
        _set_aside(walker, c)
        for gap in range(1, min(widest, n - 1) + 1):
            for low in range(n - gap):
                for kind in range(3 if gap > 1 else 1):
                    moves.rearrange(walker.trial.orders[c], kind, low, low + gap)
                    _evaluate(walker, c, low, low + gap, False)
                    found = _log_likelihood(walker, c)
                    _settle(walker, c, c, found > best + 1e-7)
                    best = found if found > best + 1e-7 else best
    return best


@helper
def _propose_reals(stream: Array, tuning: Tuning, now: Array, trial: Array) -> float:
    """Move all the reals at once, and return the log of the Hastings ratio.

    Most proposals leave the tuned Gaussian invariant, so that for large data they are nearly
    independent draws. The others are a random walk, in case the chain is far from its centre.
    """
    size, choice = len(tuning.centre), uniform(stream)
    now, trial = now[len(now) - size :], trial[len(trial) - size :]
    stride = 1.0 if choice < 0.4 else 0.5 if choice < 0.7 else 1.5 / math.sqrt(size)
    pull = 1 - math.sqrt(1 - stride * stride) if choice < 0.7 else 0.0
    ratio = 0.0
    for k in range(size):
        standard = 0.0
        for i in range(size):
            standard += tuning.inverse[k, i] * (now[i] - tuning.centre[i])
        step = stride * normal(stream) - pull * standard
        ratio += 0.5 * ((standard + step) ** 2 - standard**2) if pull else 0.0
        for i in range(size):
            trial[i] += tuning.root[i, k] * step
    return ratio


@helper
def _propose_jump(
    stream: Array, modes: Array, mode_reals: Array, walker: Walker, spare: Array
) -> None:
    trial, n = walker.trial, len(spare)
    source, target = moves.two_modes(stream, len(modes))
    item = below(stream, 2 * n) - n if len(trial.orders) == 1 else -1
    for c in range(len(trial.orders)):
        moves.jump(modes[source, c], modes[target, c], item, trial.orders[c], spare)
    for i in range(len(trial.reals) if item < 0 else 0):
        trial.reals[i] += mode_reals[target, i] - mode_reals[source, i]


@kernel
def advance(
    stream: Array,
    walker: Walker,
    dispersion: Dispersion,
    weight_prior: float,
    tuning: Tuning,
    modes: Array,
    mode_reals: Array,
    thin: int,
    orders: Array,
    reals: Array,
    log_likelihoods: Array,
) -> int:
    """Fill the last three arrays with draws, and count the changes of a consensus."""
    now, trial = walker.now, walker.trial
    clusters, n = now.orders.shape
    spare, changes = np.empty(n, dtype=np.int32), 0
    fit = _evaluate_all(walker, True)
    prior = _log_prior(dispersion, weight_prior, now.reals)
    _settle(walker, 0, clusters - 1, True)
    proposals, reach = tuning.effort
    for step in range(len(orders) * thin):
        # Each cluster has its turn, and then come the moves of all clusters together.
        for c in range(clusters + 1):
            together = c == clusters
            if not together:
                _set_aside(walker, c)
            for move in range(-2, 2 if together else proposals):
                low, high, ratio = 0, -1, 0.0
                if together and move == 1:
                    if len(modes) < 2:
                        continue
                    _propose_jump(stream, modes, mode_reals, walker, spare)
                    high = n - 1
                elif together:
                    ratio = _propose_reals(stream, tuning, now.reals, trial.reals)
                elif move >= 0:
                    gap = moves.draw_gap(stream, reach, n)
                    low, high = moves.propose(stream, trial.orders[c], gap)
                else:
                    which = c if move == -1 and not dispersion.fixed else clusters + c
                    trial.reals[which] += 3 * normal(stream) * 0.01 ** uniform(stream)
                new_prior = _log_prior(dispersion, weight_prior, trial.reals)
                found = -math.inf
                if new_prior > -math.inf and together:
                    found = _evaluate_all(walker, high >= 0)
                elif new_prior > -math.inf:
                    if move >= -1:
                        _evaluate(walker, c, low, high, move == -1)
                    found = _log_likelihood(walker, c)
                accepted = fit + prior - found - new_prior - ratio < exponential(stream)
                _settle(walker, 0 if together else c, min(c, clusters - 1), accepted)
                if accepted:
                    fit, prior, changes = found, new_prior, changes + (high >= 0)
        if step % thin == thin - 1:
            for c in range(clusters):
                moves.copy(now.orders[c], orders[step // thin, c])
            moves.copy(now.reals, reals[step // thin])
            log_likelihoods[step // thin] = fit
    return changes
