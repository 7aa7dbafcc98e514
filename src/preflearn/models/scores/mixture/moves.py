"""A step of the sampler: a Gibbs sweep with labels, then a trajectory and a rebirth without."""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import exp, log, log_add
from preflearn.compiled.random import below, log_gamma, normal, uniform
from preflearn.inference.metrics import matrix_leap
from preflearn.models.scores.mixture import rebirth
from preflearn.models.scores.mixture.arrivals import draw_waits
from preflearn.models.scores.mixture.density import (
    LEAST_REMAINDER,
    Target,
    Work,
    log_density,
)

_MOST_LEAPS = 40
_ACCEPTANCE = 0.8
_FEW = 12


class Kept(NamedTuple):
    """Draws: the points, their log-likelihoods, and each cluster's members at the last sweep."""

    points: Array
    values: Array
    members: Array


# The entries of a state's "tuning". Without a duration there are no trajectories.
DURATION, LOG_STEP, SWEEP_CHANCE, STEPS_TUNED = range(4)


@kernel
def advance(
    stream: Array,
    target: Target,
    work: Work,
    point: Array,
    root: Array,
    tuning: Array,
    learning: float,
    thin: int,
    kept: Kept,
) -> None:
    """Fill `kept` with every `thin`-th step. `learning` is the rate at which the step is tuned."""
    n, clusters, size = target.n_items, target.clusters, len(point)
    nothing, vectors = np.empty(0), np.empty((4, size))
    tallies, waits = np.empty((3, clusters, n + 1)), np.empty((3, max(n, clusters)))
    moved, momentum, gradient, curvature = vectors[0], vectors[1], vectors[2], vectors[3]
    value, prior = log_density(target, work, point, 1.0, nothing, nothing)
    people, count = 0.0, len(target.ballots.counts)
    marginals, calls = np.empty(count), np.empty(count)
    rebirth.fill_log_marginals(target, marginals)
    for p in range(count):
        people += target.ballots.counts[p]
    for turn in range(len(kept.values) * thin):
        if uniform(stream) < tuning[SWEEP_CHANCE]:
            _sweep(stream, target, work, point, tallies, waits)
        if tuning[DURATION]:
            # An occasional short step gets out of places where the posterior is unusually steep.
            step = exp(tuning[LOG_STEP]) * (0.3 if below(stream, 16) == 0 else 1.0)
            step *= 0.8 + 0.4 * uniform(stream)
            leaps = min(_MOST_LEAPS, 1 + int(tuning[DURATION] * (0.4 + uniform(stream)) / step))
            for i in range(size):
                moved[i], momentum[i] = point[i], normal(stream)
            energy = change = 0.0
            for leap in range(leaps + 1):
                value, prior = log_density(target, work, moved, 1.0, gradient, curvature)
                if leap == 0:
                    energy = matrix_leap(root, moved, momentum, gradient, 0.0, 0.0) - value - prior
                kick, drift = step if 0 < leap < leaps else step / 2, step * (leap < leaps)
                change = energy + value + prior
                if not change > -1000:
                    change = -1000.0
                    break
                change -= matrix_leap(root, moved, momentum, gradient, kick, drift)
            acceptance = exp(min(change, 0.0)) if change > -100 else 0.0
            tuning[LOG_STEP] = min(tuning[LOG_STEP] + learning * (acceptance - _ACCEPTANCE), 0.0)
            if uniform(stream) < acceptance:
                for i in range(size):
                    point[i] = moved[i]
        value, prior = log_density(target, work, point, 1.0, nothing, nothing)
        tiny = rebirth.tiny_cluster(stream, target, work, people)
        if tiny >= 0:
            before = rebirth.weigh(target, work, tiny, marginals, calls)
            for i in range(size):
                moved[i] = point[i]
            rebirth.propose(stream, target, calls, moved[tiny * n : tiny * n + n], waits[0])
            _recentre(stream, moved[tiny * n : tiny * n + n])
            value, prior = log_density(target, work, moved, 1.0, nothing, nothing)
            if log(uniform(stream)) < rebirth.weigh(target, work, tiny, marginals, calls) - before:
                for i in range(size):
                    point[i] = moved[i]
            else:
                value, prior = log_density(target, work, point, 1.0, nothing, nothing)
        draw = turn // thin
        kept.values[draw] = value
        for i in range(size):
            kept.points[draw, i] = point[i]
        for c in range(clusters):
            kept.members[draw, c] = tallies[1, c, n]


@helper
def _sweep(
    stream: Array, target: Target, work: Work, point: Array, tallies: Array, waits: Array
) -> None:
    """Draw labels from `work.shares`, then waiting times, and then the worths and the weights."""
    ballots, n, clusters = target.ballots, target.n_items, target.clusters
    entries, own, passed, members = ballots.entries, waits[0], waits[1], waits[2]
    for c in range(clusters):
        for item in range(n + 1):
            tallies[0, c, item], tallies[1, c, item] = work.worths[item, c], 0.0
            tallies[2, c, item] = 0.0
    for p in range(len(ballots.counts)):
        _multinomial(stream, ballots.counts[p], work.shares[p], members[:clusters])
        for c in range(clusters):
            if members[c] == 0:
                continue
            worths, wins, exposures = tallies[0, c], tallies[1, c], tallies[2, c]
            wins[n] += members[c]
            for row in range(ballots.starts[p], ballots.starts[p + 1]):
                first, stop = ballots.offsets[row], ballots.offsets[row + 1]
                listed = entries[first : first + ballots.stages[row]]
                tail, left = entries[first + len(listed) : stop], 0.0
                if stop - first == n and 2 * len(listed) < n:
                    left = 1.0
                    for item in listed:
                        left -= worths[np.uint32(item)]
                short = left > LEAST_REMAINDER
                if not short:
                    left = 0.0
                    for item in tail:
                        left += worths[np.uint32(item)]
                copies, turns = members[c] * ballots.repeats[row], 1
                if ballots.tied[row]:
                    copies, turns = 1.0, int(copies)
                for _ in range(turns):
                    draw_waits(stream, ballots, row, worths, copies, left, own, passed)
                    now = 0.0
                    for k in range(len(listed)):
                        wins[np.uint32(listed[k])] += copies
                        exposures[np.uint32(listed[k])] += now + own[k]
                        now += passed[k]
                    exposures[n] += now * short
                    for item in listed if short else tail:
                        exposures[np.uint32(item)] += -now if short else now
    for c in range(clusters):
        # The worths' total, which the data cannot tell, is drawn from its prior.
        scale = log_gamma(stream, n * target.shape)
        for item in range(n):
            exposure = tallies[2, c, item] + tallies[2, c, n]
            rate = log_add(0.0, log(exposure) - scale) if exposure > 1e-300 else 0.0
            point[c * n + item] = log_gamma(stream, target.shape + tallies[1, c, item]) - rate
        _recentre(stream, point[c * n : c * n + n])
        point[clusters * n + c] = log_gamma(stream, target.weight_shape + tallies[1, c, n])
    _recentre(stream, point[clusters * n :])


@helper
def _recentre(stream: Array, block: Array) -> None:
    """Give a block's mean a fresh draw from the prior that pins it."""
    shift = normal(stream) / math.sqrt(len(block))
    for value in block:
        shift -= value / len(block)
    for i in range(len(block)):
        block[i] += shift


@helper
def _multinomial(stream: Array, count: float, shares: Array, out: Array) -> None:
    for c in range(len(out)):
        out[c] = 0.0
    if count <= _FEW:
        for _ in range(int(count)):
            luck, c = uniform(stream) - shares[0], 0
            while luck > 0 and c < len(out) - 1:
                c += 1
                luck -= shares[c]
            out[c] += 1
        return
    left = 1.0
    for c in range(len(out) - 1):
        out[c] = _binomial(stream, count, min(shares[c] / max(left, 1e-300), 1.0))
        count, left = count - out[c], left - shares[c]
    out[len(out) - 1] = count


@helper
def _binomial(stream: Array, count: float, chance: float) -> float:
    """By halving at the median of `count` uniforms, which is a beta variate."""
    hits = 0.0
    while count > 4 * _FEW and count * chance > 4:
        half = count // 2 + 1
        cut = 1 / (1 + exp(log_gamma(stream, count + 1 - half) - log_gamma(stream, half)))
        if cut < chance:
            hits, count, chance = hits + half, count - half, (chance - cut) / (1 - cut)
        else:
            count, chance = half - 1, chance / cut
    if count <= 4 * _FEW:
        for _ in range(int(count)):
            hits += uniform(stream) < chance
        return hits
    # Hits are rare, so skip from one to the next.
    while True:
        count -= 1 + np.floor(log(uniform(stream)) / math.log1p(-max(chance, 1e-300)))
        if count < 0:
            return hits
        hits += 1


@kernel
def inverse_root(information: Array, least: Array) -> Array:
    """The inverse of the Cholesky factor, with each pivot at least `least`.

    It is not left to LAPACK, whose rounding depends on its number of threads.
    """
    size = len(least)
    factor, root = np.zeros((size, size)), np.zeros((size, size))
    for i in range(size):
        for j in range(i + 1):
            rest = information[i, j]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            factor[i, j] = rest / factor[j, j] if j < i else math.sqrt(max(abs(rest), least[i]))
        root[i, i] = 1 / factor[i, i]
        for k in range(i):
            share = factor[i, k] / factor[i, i]
            for j in range(k + 1):
                root[i, j] -= share * root[k, j]
    return root
