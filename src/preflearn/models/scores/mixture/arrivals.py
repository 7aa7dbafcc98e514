"""A Plackett-Luce ranking is the order in which items arrive, at exponential times.

Drawing those times, given what an assessor said, completes her ranking and makes the worths
conjugate (Caron and Doucet, 2012).
"""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import exp, log
from preflearn.compiled.random import log_gamma, uniform
from preflearn.models.scores.mixture.ballots import Ballots


@helper
def draw_waits(
    stream: Array,
    ballots: Ballots,
    row: int,
    worths: Array,
    copies: float,
    left: float,
    own: Array,
    passed: Array,
) -> None:
    """For each of a row's stages, the wait for that item, and the time that later items waited.

    `left` is the worth of the last block. Waits are summed over `copies`, which is 1 with ties.
    """
    first, k, tied = ballots.offsets[row], ballots.stages[row], ballots.tied[row]
    while k > 0:
        size = ballots.sizes[first + k - 1] if tied else 1
        k -= size
        if size == 1:
            left += worths[np.uint32(ballots.entries[np.uint64(first + k)])]
            wait = -log(uniform(stream)) if copies == 1 else exp(log_gamma(stream, copies))
            own[np.uint64(k)] = passed[np.uint64(k)] = wait / left
            continue
        for j in range(k, k + size):
            own[j] = worths[ballots.entries[first + j]]
        deadline, last = _deadline(stream, own[k : k + size], left), 0.0
        for j in range(k, k + size):
            left += own[j]
            own[j] = -math.log1p(uniform(stream) * math.expm1(-own[j] * deadline)) / own[j]
            last, passed[j] = max(last, own[j]), 0.0
        passed[k + size - 1] = last


@helper
def _deadline(stream: Array, worths: Array, rest: float) -> float:
    """When the first of the rest arrives, given that a tied block has all come before.

    The log chance of that is concave in ln t, so its tangent gives a gamma envelope to reject from.
    """
    low, high = 1 / rest, (1 + len(worths)) / rest
    middle, power = low, 0.0
    for _ in range(8):
        middle, power = math.sqrt(low) * math.sqrt(high), 0.0
        for worth in worths:
            power += worth * middle / math.expm1(min(worth * middle, 600.0))
        low, high = (middle, high) if 1 + power > rest * middle else (low, middle)
    while True:
        time = exp(log_gamma(stream, 1 + power)) / rest
        excess = -power * log(time / middle)
        for worth in worths:
            excess += log(math.expm1(-worth * time) / math.expm1(-worth * middle))
        if log(uniform(stream)) < excess:
            return time


@kernel
def arrival_times(
    stream: Array, ballots: Ballots, worths: Array, rows: Array, clusters: Array
) -> Array:
    """Every item's time, given each of `rows` and a cluster (a row of `worths`) for it.

    A row of -1 gets the cluster's own order.
    """
    n = worths.shape[1]
    times, own, passed = np.empty((len(rows), n)), np.empty(n), np.empty(n)
    for j in range(len(rows)):
        row, mine, out = rows[j], worths[clusters[j]], times[j]
        for item in range(n):
            out[item] = (1.0 if row < 0 else -log(uniform(stream))) / mine[item]
        if row < 0:
            continue
        first, stages, left, now = ballots.offsets[row], ballots.stages[row], 0.0, 0.0
        tail = ballots.entries[first + stages : ballots.offsets[row + 1]]
        for item in tail:
            left += mine[item]
        draw_waits(stream, ballots, row, mine, 1.0, left, own, passed)
        for k in range(stages):
            out[ballots.entries[first + k]] = now + own[k]
            now += passed[k]
        for item in tail:
            out[item] += now
    return times
