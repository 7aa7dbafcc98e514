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
from preflearn.models.scores.mixture.ballots import NO_ROW, Ballots

_BISECTIONS = 8
_MOST_EXPONENT = 600.0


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
    """Draw the times at which the items above a row's last block arrive.

    Args:
        copies: How many people's waits to add up. With ties it must be 1.
        left: The worth of the last block.
        own: Gets each item's wait, from the moment at which the block above it was complete.
        passed: Gets the time that later items waited for each stage. A tied block has it all at
            its last stage.
    """
    first = ballots.offsets[row]
    tied = ballots.tied[row]
    stage = ballots.stages[row]
    while stage > 0:
        size = ballots.sizes[first + stage - 1] if tied else 1
        stage -= size
        if size == 1:
            left += worths[np.uint32(ballots.entries[np.uint64(first + stage)])]
            wait = -log(uniform(stream)) if copies == 1 else exp(log_gamma(stream, copies))
            own[np.uint64(stage)] = passed[np.uint64(stage)] = wait / left
            continue
        # Until its waits are drawn, `own` holds the block's worths.
        block = own[stage : stage + size]
        for k in range(size):
            block[k] = worths[ballots.entries[first + stage + k]]
        cutoff = _first_of_rest(stream, block, left)
        latest = 0.0
        for k in range(size):
            worth = block[k]
            left += worth
            block[k] = -math.log1p(uniform(stream) * math.expm1(-worth * cutoff)) / worth
            latest = max(latest, block[k])
            passed[stage + k] = 0.0
        passed[stage + size - 1] = latest


@helper
def _first_of_rest(stream: Array, worths: Array, rest: float) -> float:
    """When the first of the rest arrives, given that a tied block has all come before.

    The log chance of that is concave in ln t, so its tangent gives a gamma envelope to reject from.
    The tangent is taken near the mode, which bisection finds.
    """
    low = 1 / rest
    high = (1 + len(worths)) / rest
    middle = low
    slope = 0.0
    for _ in range(_BISECTIONS):
        middle = math.sqrt(low) * math.sqrt(high)
        slope = 0.0
        for worth in worths:
            slope += worth * middle / math.expm1(min(worth * middle, _MOST_EXPONENT))
        if 1 + slope > rest * middle:
            low = middle
        else:
            high = middle
    while True:
        time = exp(log_gamma(stream, 1 + slope)) / rest
        log_acceptance = -slope * log(time / middle)
        for worth in worths:
            log_acceptance += log(math.expm1(-worth * time) / math.expm1(-worth * middle))
        if log(uniform(stream)) < log_acceptance:
            return time


@kernel
def arrival_times(
    stream: Array, ballots: Ballots, rows: Array, worths: Array, whose: Array
) -> Array:
    """Every item's time, given each of `rows` and the row of `worths` that `whose` names for it.

    For `NO_ROW` the items arrive in the order of their worths.
    """
    n = worths.shape[1]
    times = np.empty((len(rows), n))
    own = np.empty(n)
    passed = np.empty(n)
    for j in range(len(rows)):
        row = rows[j]
        her_worths = worths[whose[j]]
        her_times = times[j]
        for item in range(n):
            her_times[item] = (1.0 if row == NO_ROW else -log(uniform(stream))) / her_worths[item]
        if row == NO_ROW:
            continue
        items = ballots.entries[ballots.offsets[row] : ballots.offsets[row + 1]]
        tail = items[ballots.stages[row] :]
        left = 0.0
        for item in tail:
            left += her_worths[item]
        draw_waits(stream, ballots, row, her_worths, 1.0, left, own, passed)
        now = 0.0
        for stage in range(ballots.stages[row]):
            her_times[items[stage]] = now + own[stage]
            now += passed[stage]
        for item in tail:
            her_times[item] += now
    return times
