"""The likelihood and the prior of a mixture, with the clusters' labels summed out.

A *point* holds each cluster's log worths, and then the log weights. Only the differences within
each of these blocks matter. The clusters lie side by side in vector lanes.
"""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.lanes import (
    DOUBLE_LANES,
    any_above,
    load,
    minus,
    over,
    padded,
    plus,
    repeat_double,
    store,
    times,
    total,
)
from preflearn.compiled.maths import exp, log
from preflearn.models.scores.likelihoods.luce_ties import NODES, all_first
from preflearn.models.scores.mixture.ballots import Ballots

_LEAST_LOG_WORTH, _LEAST_LOG_WEIGHT = -300.0, -90.0
# The worth of a long tail is found by subtraction, unless it is so small that digits are lost.
LEAST_REMAINDER = 1e-7


class Target(NamedTuple):
    """The data, and the shapes of the gamma priors on the worths and on the weights."""

    ballots: Ballots
    n_items: int
    clusters: int
    shape: float
    weight_shape: float


class Work(NamedTuple):
    """Working space and results for one thread. The last axis is the cluster.

    Attributes:
        worths: Each cluster's add up to 1. A last row holds the weights.
        wins, exposures: How often an item was chosen, and how long it stood to be. Their last
            rows hold the clusters' members, and what every item's exposure has in common.
        shares, values: Each profile's memberships, and her log-likelihood.
    """

    worths: Array
    wins: Array
    exposures: Array
    shares: Array
    values: Array
    inverses: Array
    running: Array
    rates: Array
    nodes: Array


def new_work(target: Target) -> Work:
    ballots, n = target.ballots, target.n_items
    profiles, widest = len(ballots.counts), int(ballots.sizes.max(initial=1))
    doubles = 2 * DOUBLE_LANES * -(-target.clusters // DOUBLE_LANES)
    worths, wins, exposures, shares, inverses, running = (
        padded(rows, doubles).view(np.float64)
        for rows in (n + 1, n + 1, n + 1, profiles, ballots.longest, 2)
    )
    worths[:n] = 1 / n
    scratch = np.empty((3, n + 1)), np.empty((widest + 3, NODES))
    return Work(worths, wins, exposures, shares, np.empty(profiles), inverses, running, *scratch)


def split(points: Array, clusters: int) -> tuple[Array, Array]:
    """Views of the scores (..., cluster, item) and the log weights."""
    return points[..., :-clusters].reshape(*points.shape[:-1], clusters, -1), points[
        ..., -clusters:
    ]


def normalized(logs: Array) -> Array:
    """Shares in proportion to e^logs, along the last axis."""
    shares = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return np.asarray(shares / shares.sum(axis=-1, keepdims=True))


@kernel
def log_density(
    target: Target, work: Work, point: Array, pin: float, gradient: Array, curvature: Array
) -> tuple[float, float]:
    """The log-likelihood and the log prior. With an empty `gradient`, that is all.

    `curvature` is the diagonal information that known labels would give. With a `pin` of 1, each
    block's mean has a normal prior, and with 0 it is free.
    """
    n, clusters = target.n_items, target.clusters
    worths, prior, least = work.worths, 0.0, -1.0
    for block in range(clusters + 1):
        last = block == clusters
        size, shape = (clusters, target.weight_shape) if last else (n, target.shape)
        first, top, mean, whole = block * n, point[block * n], 0.0, 0.0
        for i in range(first, first + size):
            top, mean = max(top, point[i]), mean + point[i] / size
        for i in range(first, first + size):
            whole += exp(point[i] - top)
        top += log(whole)
        prior += size * (shape * (mean - top) - pin * mean * mean / 2)
        for i in range(size):
            if last:
                worths[n, i] = exp(max(point[first + i] - top, _LEAST_LOG_WEIGHT))
            else:
                score = max(point[first + i] - top, _LEAST_LOG_WORTH)
                worths[i, block], least = exp(score), min(least, score)
            if len(gradient):
                gradient[first + i] = -pin * mean
    value = _likelihood(target, work, int(-600 / least), len(gradient) > 0)
    people = 0.0
    for c in range(clusters):
        people += work.wins[n, c]
    for c in range(clusters if len(gradient) else 0):
        for i in range(n + 1):
            at, shape = (
                (c * n + i, target.shape) if i < n else (clusters * n + c, target.weight_shape)
            )
            exposure = max(work.exposures[i, c] + work.exposures[n, c], 0.0) if i < n else people
            up = shape + work.wins[i, c]
            down = worths[i, c] * (exposure + shape * (n if i < n else clusters))
            gradient[at] += up - down
            curvature[at] = (up + down) / 2
    return value, prior


@helper
def _likelihood(target: Target, work: Work, span: int, slopes: bool) -> float:
    """A product of `span` probabilities cannot underflow; a longer one goes on in logarithms."""
    ballots, n, clusters = target.ballots, target.n_items, target.clusters
    starts, offsets, entries = ballots.starts, ballots.offsets, ballots.entries
    worths, wins, exposures = work.worths, work.wins, work.exposures
    inverses, shares, running = work.inverses, work.shares, work.running
    zero, one, width, value = repeat_double(0.0), repeat_double(1.0), worths.shape[1], 0.0
    for lane in range(0, width, DOUBLE_LANES):
        store(running, 1, lane, zero)
        for item in range(n + 1):
            store(wins, item, lane, zero)
            store(exposures, item, lane, zero)
    for p in range(len(ballots.counts)):
        joint, in_logs = zero, False
        for lane in range(0, width, DOUBLE_LANES):
            product, room, at, used = one, span, 0, min(lane + DOUBLE_LANES, clusters)
            for row in range(starts[p], starts[p + 1]):
                first, stop, stages = offsets[row], offsets[row + 1], ballots.stages[row]
                repeats, left, short = ballots.repeats[row], zero, False
                if ballots.tied[row]:
                    for c in range(lane, used):
                        running[1, c] += repeats * _tied_row(ballots, work, row, c, at)
                    at, in_logs = at + stop - first + 1, True
                    continue
                if stop - first == n and 2 * stages < n:
                    left = one
                    for k in range(first, first + stages):
                        left = minus(left, load(worths, entries[np.uint64(k)], lane))
                    short = not any_above(repeat_double(LEAST_REMAINDER), left)
                if not short:
                    left = zero
                    for k in range(first + stages, stop):
                        left = plus(left, load(worths, entries[np.uint64(k)], lane))
                inverses[at + stages, lane] = short
                k = stages
                while k > 0:
                    # A repeated row is raised to its power apart from the others.
                    part, most = (product, room) if repeats == 1 else (one, span)
                    until = max(k - most, 0)
                    most -= k - until
                    while k > until:
                        k -= 1
                        worth = load(worths, entries[np.uint64(first + k)], lane)
                        left = plus(left, worth)
                        inverse = over(one, left)
                        store(inverses, at + k, lane, inverse)
                        part = times(part, times(worth, inverse))
                    if repeats != 1 or most == 0:
                        store(running, 0, lane, part)
                        for c in range(lane, used):
                            running[1, c] += repeats * log(running[0, c])
                        in_logs, part, most = True, one, span
                    if repeats == 1:
                        product, room = part, most
                at += stages + 1
            product = times(product, load(worths, n, lane))
            store(shares, p, lane, product)
            joint = plus(joint, product)
        whole, top = total(joint), 0.0
        if in_logs:
            whole, top = 0.0, -np.inf
            for c in range(clusters):
                running[1, c] += log(shares[p, c])
                top = max(top, running[1, c])
            for c in range(clusters):
                shares[p, c], running[1, c] = exp(max(running[1, c] - top, -200.0)), 0.0
                whole += shares[p, c]
        work.values[p] = top + log(whole)
        value += ballots.counts[p] * work.values[p]
        for lane in range(0, width, DOUBLE_LANES):
            members = times(load(shares, p, lane), repeat_double(1 / whole))
            store(shares, p, lane, members)
            if not slopes:
                continue
            members, at = times(members, repeat_double(ballots.counts[p])), 0
            store(wins, n, lane, plus(load(wins, n, lane), members))
            for row in range(starts[p], starts[p + 1]):
                first, stop, stages = offsets[row], offsets[row + 1], ballots.stages[row]
                copies, spent = times(members, repeat_double(ballots.repeats[row])), zero
                for k in range(first, first + stages):
                    item = entries[np.uint64(k)]
                    store(wins, item, lane, plus(load(wins, item, lane), copies))
                if ballots.tied[row]:
                    for k in range(first, stop):
                        spent = times(copies, load(inverses, at + k - first, lane))
                        _add(exposures, entries[k], lane, spent)
                    at += stop - first + 1
                    continue
                if inverses[at + stages, lane]:
                    for k in range(stages - 1, -1, -1):
                        _add(exposures, entries[np.uint64(first + k)], lane, minus(zero, spent))
                        spent = plus(spent, times(copies, load(inverses, at + k, lane)))
                    _add(exposures, n, lane, spent)
                else:
                    for k in range(stages):
                        spent = plus(spent, times(copies, load(inverses, at + k, lane)))
                        _add(exposures, entries[np.uint64(first + k)], lane, spent)
                    for k in range(first + stages, stop):
                        _add(exposures, entries[np.uint64(k)], lane, spent)
                at += stages + 1
    return value


@helper
def _add(matrix: Array, row: int, lane: int, amount: object) -> None:
    store(matrix, row, lane, plus(load(matrix, row, lane), amount))


@helper
def _tied_row(ballots: Ballots, work: Work, row: int, c: int, at: int) -> float:
    """A row's log probability in one cluster. Each entry's exposure goes in `work.inverses`."""
    first, length = ballots.offsets[row], ballots.offsets[row + 1] - ballots.offsets[row]
    worths, rests, rates = work.rates[0], work.rates[1], work.rates[2]
    rests[length] = 0.0
    for k in range(length - 1, -1, -1):
        worths[k] = work.worths[ballots.entries[first + k], c]
        rests[k] = rests[k + 1] + worths[k]
    k, logs, spent = 0, 0.0, 0.0
    while k < ballots.stages[row]:
        size = ballots.sizes[first + k]
        rest, before = rests[k + size], spent
        if size == 1:
            logs += log(worths[k] / rests[k])
            rates[0] = rest / rests[k]
        else:
            for j in range(size):
                rates[j] = worths[k + j] / rest
            logs += all_first(rates[:size], work.nodes)
        for j in range(size):
            work.inverses[at + k + j, c] = before + max(1 - rates[j], 0.0) / worths[k + j]
            spent += rates[j] / rest
        k += size
    for j in range(k, length):
        work.inverses[at + j, c] = spent
    return logs
