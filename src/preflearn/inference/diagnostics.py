"""Rank-normalized split R-hat and bulk effective sample size.

The definitions are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), and the tests
hold the results to ArviZ's. They are compiled because a small fit takes less time than ArviZ
needs to check it.
"""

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
    found = Diagnostics(*np.empty((len(Diagnostics._fields), width)))
    step = max(1, _VALUES_AT_ONCE // size)
    for start in range(0, width, step):
        block = draws[:, :, start : start + step].transpose(2, 0, 1)
        # A draw's *level* is its place among the distinct values. Small whole numbers, such as
        # ranks, serve as their own levels and need no sorting.
        if draws.dtype.kind in "iub" and 0 <= block.min() <= block.max() <= size:
            levels = np.ascontiguousarray(block, dtype=np.int32).reshape(-1, size)
            values = np.arange(float(block.max()) + 1)[None, :]
        else:
            values = np.array(block, dtype=np.float64, order="C").reshape(-1, size)
            levels = _to_levels(values, np.argsort(values, axis=1))
        _diagnose(levels, values, 2 * chains, _normal_scores(size), found, start)
    return found


@lru_cache(maxsize=4)
def _normal_scores(size: int) -> Array:
    """The normal score of each whole or half rank, indexed by twice the rank."""
    from scipy.special import ndtri

    scores: Array = ndtri((np.arange(2 * size + 1) / 2 - 0.375) / (size + 0.25))
    return scores


@kernel
def _to_levels(values: Array, order: Array) -> Array:
    """Each value's place among its row's distinct values, with which the row is overwritten."""
    levels = np.empty(values.shape, dtype=np.int32)
    distinct = np.empty(values.shape[1])
    for row in range(len(values)):
        level = -1
        for i in order[row]:
            if level < 0 or values[row, i] != distinct[level]:
                level += 1
                distinct[level] = values[row, i]
            levels[row, i] = level
        for i in range(level + 1):
            values[row, i] = distinct[i]
    return levels


@kernel
def _diagnose(
    levels: Array, values: Array, halves: int, scores: Array, found: Diagnostics, first: int
) -> None:
    """Fill `found` from position `first` on. All quantities may share one row of `values`."""
    size = levels.shape[1]
    counts = np.empty(values.shape[1], dtype=np.int64)
    score = np.empty(values.shape[1])
    centred = np.empty((halves, size // halves))
    means = np.empty(halves)
    for row in range(len(levels)):
        level = levels[row]
        value = values[min(row, len(values) - 1)]
        top, mean, median = _tally(level, value, scores, counts, score)
        squares = 0.0
        rhat = 1.0
        ess = float(size)
        if counts[top] == size:
            mean = value[top]
        else:
            for k in range(top + 1):
                squares += counts[k] * (value[k] - mean) ** 2
            within, between = _centre(level, score, centred, means)
            rhat = _rhat(within, between, size // halves)
            ess = _ess(centred, within, between)
            # Chains may agree on the centre and differ in spread, which folding brings out.
            if _fold(value, counts, top, median, scores, score):
                within, between = _centre(level, score, centred, means)
                rhat = max(rhat, _rhat(within, between, size // halves))
        found.mean[first + row] = mean
        found.sd[first + row] = (squares / (size - 1)) ** 0.5
        found.rhat[first + row] = rhat
        found.ess[first + row] = ess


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
        score = scores[min(2 * draws_nearer + count + 1, 2 * size)]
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
def _centre(level: Array, score: Array, centred: Array, means: Array) -> tuple[float, float]:
    """Each half chain's scores less their mean; the variance within, and that of the means."""
    halves, length = centred.shape
    within = grand = between = 0.0
    for half in range(halves):
        total = 0.0
        part = level[half * length :]
        row = centred[half]
        for i in range(length):
            row[i] = score[np.uint32(part[i])]
            total += row[i]
        means[half] = mean = total / length
        for i in range(length):
            row[i] -= mean
            within += row[i] * row[i]
        grand += mean / halves
    for half in range(halves):
        between += (means[half] - grand) ** 2
    return within / (halves * (length - 1)), between / (halves - 1)


@helper
def _rhat(within: float, between: float, length: int) -> float:
    return np.inf if within < 1e-20 else float(np.sqrt(between / within + (length - 1) / length))


@helper
def _ess(centred: Array, within: float, between: float) -> float:
    """Geyer's initial monotone sequence, with lags computed only as far as it reaches."""
    length = centred.shape[1]
    variance = within * (length - 1) / length + between
    # The autocorrelations at the latest even and odd lag.
    even = 1.0
    odd = 1 - (within - _autocovariance(centred, 1)) / variance
    lag = 1
    total = 0.0
    pair = np.inf
    while lag < length - 3 and even + odd > 0:
        pair = min(pair, even + odd)
        total += pair
        even = 1 - (within - _autocovariance(centred, lag + 1)) / variance
        odd = 1 - (within - _autocovariance(centred, lag + 2)) / variance
        lag += 2
    last = even if even > 0 or even + odd >= 0 else 0.0
    return float(centred.size / max(2 * total - 1 + last, 1 / np.log10(centred.size)))


@helper
def _autocovariance(centred: Array, lag: int) -> float:
    total = 0.0
    for half in range(len(centred)):
        early = centred[half]
        late = centred[half, lag:]
        for i in range(len(late)):
            total += early[i] * late[i]
    return total / centred.size
