"""Rank-normalized split R-hat and bulk effective sample size.

The definitions are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), and the tests
hold the results to ArviZ's. They are compiled because a small fit takes less time than ArviZ
needs to check it.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel

_VALUES_AT_ONCE = 2**19


class Diagnostics(NamedTuple):
    """Each has an entry for every quantity."""

    mean: Array
    sd: Array
    rhat: Array
    ess: Array


def diagnose(draws: Array) -> Diagnostics:
    """For draws of shape (chain, draw, quantity).

    Where every draw is the same, R-hat is 1 and the ESS is the number of draws. Where chains are
    constant and differ, R-hat is infinite.
    """
    chains, length, width = draws.shape
    # Each chain is split into halves, so an odd first draw is dropped.
    draws = draws[:, length % 2 :]
    size = chains * draws.shape[1]
    found = np.empty((width, len(Diagnostics._fields)))
    centred = np.empty((2 * chains, length // 2))
    step = max(1, _VALUES_AT_ONCE // size)
    for start in range(0, width, step):
        block = draws[:, :, start : start + step].transpose(2, 0, 1)
        # A draw's *level* is its place among the distinct values. Small whole numbers, such as
        # ranks, serve as their own levels and need no sorting.
        if draws.dtype.kind in "iub" and 0 <= block.min() <= block.max() <= size:
            levels = np.ascontiguousarray(block, dtype=np.int32).reshape(-1, size)
            values = np.arange(float(block.max()) + 1)[None, :]
        else:
            rows = np.array(block, dtype=np.float64, order="C").reshape(-1, size)
            levels, values = _levels_of(rows)
        counts = np.empty(values.shape[1], dtype=np.int64)
        score = np.empty(values.shape[1])
        _diagnose(levels, values, _normal_scores(size), counts, score, centred, found[start:])
    return Diagnostics(*found.T)


@lru_cache(maxsize=4)
def _normal_scores(size: int) -> Array:
    """The normal score of each whole or half rank, indexed by twice the rank."""
    from scipy.special import ndtri

    scores: Array = ndtri((np.arange(2 * size + 1) / 2 - 0.375) / (size + 0.25))
    return scores


def _levels_of(values: Array) -> tuple[Array, Array]:
    """Each value's place among its row's distinct values, and those values."""
    levels = np.empty(values.shape, dtype=np.int32)
    distinct = np.empty(values.shape)
    _fill_levels(values, np.argsort(values, axis=1), levels, distinct)
    return levels, distinct


@kernel
def _fill_levels(values: Array, order: Array, levels: Array, distinct: Array) -> None:
    for row in range(len(values)):
        level = -1
        previous = np.nan
        for i in order[row]:
            level += values[row, i] != previous
            distinct[row, level] = previous = values[row, i]
            levels[row, i] = level


@kernel
def _diagnose(
    levels: Array,
    values: Array,
    scores: Array,
    counts: Array,
    score: Array,
    centred: Array,
    found: Array,
) -> None:
    """Fill a row of `found` for each quantity. They may all share one row of `values`.

    `counts`, `score` and `centred` are room to work in.
    """
    size = levels.shape[1]
    for row in range(len(levels)):
        level = levels[row]
        value = values[row % len(values)]
        top, mean, median = _tally(level, value, scores, counts, score)
        squares = 0.0
        rhat = 1.0
        ess = float(size)
        if counts[top] == size:
            mean = value[top]
        else:
            for k in range(top + 1):
                squares += counts[k] * (value[k] - mean) * (value[k] - mean)
            within, overall, rhat = _centre(level, score, centred)
            ess = _ess(centred, within, overall)
            # Chains may agree on the centre and differ in spread, which folding brings out.
            if _fold(value, counts, top, median, scores, score):
                rhat = max(rhat, _centre(level, score, centred)[2])
        found[row, 0] = mean
        found[row, 1] = math.sqrt(squares / (size - 1))
        found[row, 2] = rhat
        found[row, 3] = ess


@helper
def _tally(
    level: Array, value: Array, scores: Array, counts: Array, score: Array
) -> tuple[int, float, float]:
    """Fill in each level's count and normal score. Returns the top level, mean and median."""
    size = len(level)
    for k in range(len(counts)):
        counts[k] = 0
    for i in range(size):
        counts[np.uint32(level[i])] += 1
    draws_below = 0
    mean = 0.0
    lower_middle = upper_middle = top = 0
    for k in range(len(counts)):
        if counts[k]:
            score[k] = scores[2 * draws_below + counts[k] + 1]
            if draws_below < size // 2:
                lower_middle = k
            if draws_below <= size // 2:
                upper_middle = k
            draws_below += counts[k]
            mean += counts[k] * value[k] / size
            top = k
    return top, mean, (value[lower_middle] + value[upper_middle]) / 2


@helper
def _fold(value: Array, counts: Array, top: int, median: float, scores: Array, out: Array) -> bool:
    """Normal scores of the distances from the median. False if those are all equal.

    The levels are taken from both ends inward, the furthest from the median first.
    """
    size = len(scores) // 2
    left = 0
    right = top
    draws_nearer = size
    varied = False
    while left <= right:
        under = median - value[left]
        over = value[right] - median
        take_left = under >= over or left == right
        take_right = over >= under and left < right
        count = counts[left] * take_left + counts[right] * take_right
        draws_nearer -= count
        varied |= 0 < count < size
        # The score of a level that nobody drew is never used.
        score = scores[2 * draws_nearer + count + 1] if count else 0.0
        if take_left:
            out[left] = score
            left += 1
        if take_right:
            out[right] = score
        # Where a value is not a number, neither side is taken, and the loop must still end.
        if take_right or not take_left:
            right -= 1
    return varied


@helper
def _centre(level: Array, score: Array, centred: Array) -> tuple[float, float, float]:
    """Each half chain's scores less their mean. Returns the variance within, overall, and R-hat."""
    halves, length = centred.shape
    squares = grand = between = 0.0
    for half in range(halves):
        total = 0.0
        for i in range(length):
            centred[half, i] = score[np.uint32(level[np.uint64(half * length + i)])]
            total += centred[half, i]
        mean = total / length
        for i in range(length):
            centred[half, i] -= mean
            squares += centred[half, i] * centred[half, i]
        # Welford's update.
        gap = mean - grand
        grand += gap / (half + 1)
        between += gap * (mean - grand)
    within = squares / (halves * (length - 1))
    overall = squares / (halves * length) + between / (halves - 1)
    return within, overall, np.inf if within < 1e-20 else math.sqrt(overall / within)


@helper
def _ess(centred: Array, within: float, overall: float) -> float:
    """Geyer's initial monotone sequence, with lags computed only as far as it reaches."""
    length = centred.shape[1]
    total = 0.0
    pair = np.inf
    lag = 0
    while True:
        at_even, at_odd = _autocovariances(centred, lag)
        even = 1 - (within - at_even) / overall if lag else 1.0
        odd = 1 - (within - at_odd) / overall
        if not (lag < length - 4 and even + odd > 0):
            break
        pair = min(pair, even + odd)
        total += pair
        lag += 2
    last = even if even > 0 or even + odd >= 0 else 0.0
    return float(centred.size / max(2 * total - 1 + last, 1 / math.log10(centred.size)))


@helper
def _autocovariances(centred: Array, lag: int) -> tuple[float, float]:
    """At this lag and the next."""
    halves, length = centred.shape
    this = following = 0.0
    for half in range(halves):
        for i in range(length - lag - 1):
            this += centred[half, i] * centred[half, np.uint64(i + lag)]
            following += centred[half, i] * centred[half, np.uint64(i + lag + 1)]
        this += centred[half, length - lag - 1] * centred[half, length - 1]
    return this / centred.size, following / centred.size
