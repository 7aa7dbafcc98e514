"""The Mallows partition function Z = Σ exp(-rate × d), where rate = alpha / n, and its moments."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.errors import check_whole, listed
from preflearn.permutations import exact, spearman, ulam
from preflearn.permutations.distances import (
    CAYLEY,
    FOOTRULE,
    HAMMING,
    KENDALL,
    SPEARMAN,
    distance_code,
)
from preflearn.permutations.table import (
    ROUNDING_ERROR,
    log_variance,
    log_z,
    mean_distance,
    tabulate,
)

__all__ = [
    "MAX_ITEMS",
    "agreement",
    "alpha_for_agreement",
    "check_items",
    "log_partition",
    "log_variance",
    "log_z",
    "mean_distance",
    "partition_table",
    "rate_for_mean_distance",
]

MAX_ITEMS = 10_000
# The table's E[d] at rate 0 may be this much above the true one, which must still give rate 0.
_MEAN_ERROR = 1e-10
# The bisection covers log rates from -57 to 7, where E[d] underflows, to double precision.
_LOWEST_LOG_RATE = -57.0
_LOG_RATE_RANGE = 64.0
_BISECTIONS = 54


def check_items(n_items: int) -> None:
    """Refuse a number of items that the Mallows model does not take."""
    check_whole("n_items", n_items, most=MAX_ITEMS)


@overload
def log_partition(n_items: int, alpha: float, distance: str = ...) -> float: ...
@overload
def log_partition(n_items: int, alpha: Sequence[float] | Array, distance: str = ...) -> Array: ...
def log_partition(n_items: int, alpha: ArrayLike, distance: str = "footrule") -> float | Array:
    """log Z, where Z sums exp(-alpha / n_items × d) over all rankings of `n_items` items.

    `alpha` is a number or an array, zero or above. The result is exact to about 12 digits,
    except for the Spearman distance with many items; docs/distances.md gives that error.

    >>> round(log_partition(10, 3.0), 6)
    7.527342
    """
    code = distance_code(distance)
    check_items(n_items)
    alphas = np.asarray(alpha)
    wrong = alphas[~(alphas >= 0)] if alphas.dtype.kind in "iuf" else alphas.ravel()
    if wrong.size:
        raise ValueError(f"alpha must be zero or a positive number, not {listed(wrong.tolist())}.")
    if n_items == 1:
        values = np.zeros(alphas.shape)
    else:
        values = _evaluate(partition_table(n_items, code), _log_rates(n_items, alphas), mean=False)
        values = np.where(alphas == 0, math.lgamma(n_items + 1), values)
    return values if alphas.ndim else float(values)


@lru_cache(maxsize=64)
def partition_table(n_items: int, code: int) -> Array:
    """What `log_z`, `mean_distance` and `log_variance` read. It is shared: do not change it."""
    check_whole("n_items", n_items, least=2, most=MAX_ITEMS)
    n = int(n_items)
    if code == FOOTRULE:
        return tabulate(partial(exact.footrule, n), scale=n / 2, least_distance=2)
    if code == SPEARMAN:
        noise = ROUNDING_ERROR if n <= spearman.MOST_EXACT else spearman.NOISE
        return tabulate(
            partial(spearman.log_z, n), scale=n * n / 4, least_distance=2, tolerance=noise
        )
    if code == KENDALL:
        return tabulate(partial(exact.kendall, n), scale=n / 4, least_distance=1)
    if code == CAYLEY:
        return tabulate(partial(exact.cayley, n), scale=0.5, least_distance=1)
    if code == HAMMING:
        log_counts = exact.hamming_log_counts(n)
        return tabulate(partial(exact.from_counts, log_counts), scale=0.5, least_distance=2)
    return tabulate(partial(exact.from_counts, ulam.log_counts(n)), scale=1.0, least_distance=1)


def agreement(n_items: int, alpha: ArrayLike, code: int) -> Array:
    """1 - E[d | alpha] / E[d | 0]: 0 for random rankings and 1 for unanimous ones."""
    table = partition_table(n_items, code)
    means = _evaluate(table, _log_rates(n_items, alpha), mean=True)
    return np.maximum(1 - means / _random_mean(table), 0.0)


def alpha_for_agreement(n_items: int, agreement: ArrayLike, code: int) -> Array:
    """The inverse of `agreement`: 0 at 0 and infinite at 1."""
    table = partition_table(n_items, code)
    means = (1 - np.asarray(agreement, float)) * _random_mean(table)
    return n_items * rate_for_mean_distance(table, means)


def rate_for_mean_distance(table: Array, mean: ArrayLike) -> Array:
    """The rate at which E[d] is `mean` (a number or an array): its maximum-likelihood estimate.

    It is infinite for a mean of 0, and 0 for a mean no less than that of random rankings.
    """
    values = np.array(mean, float, order="C")
    _invert_in_place(table, values.reshape(-1))
    return values[()]


def _random_mean(table: Array) -> float:
    return float(_evaluate(table, -np.inf, mean=True))


def _log_rates(n_items: int, alpha: ArrayLike) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(np.asarray(alpha, float) / n_items))


def _evaluate(table: Array, log_rates: ArrayLike, *, mean: bool) -> Array:
    values = np.array(log_rates, float, order="C")
    _evaluate_in_place(table, values.reshape(-1), mean)
    return values


@kernel
def _evaluate_in_place(table: Array, values: Array, mean: bool) -> None:
    for i in range(len(values)):
        values[i] = mean_distance(table, values[i]) if mean else log_z(table, values[i])


@kernel
def _invert_in_place(table: Array, values: Array) -> None:
    """Replace each mean distance by its rate, found by bisection. NaN stays NaN."""
    at_random = mean_distance(table, -math.inf)
    for i in range(len(values)):
        mean = values[i]
        if mean <= 0:
            values[i] = math.inf
        elif mean >= at_random * (1 - _MEAN_ERROR):
            values[i] = 0.0
        elif mean > 0:
            low = _LOWEST_LOG_RATE
            width = _LOG_RATE_RANGE
            for _ in range(_BISECTIONS):
                width /= 2
                if mean_distance(table, low + width) > mean:
                    low += width
            values[i] = math.exp(low)
