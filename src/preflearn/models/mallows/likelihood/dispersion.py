"""The prior on alpha, and its update. Kernels work with the log of the rate, alpha / n."""

import math
from typing import NamedTuple

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.random import exponential, uniform
from preflearn.permutations.partition import log_variance, log_z

# At this rate one step from the consensus has probability e^-33: the assessors are unanimous.
MOST_LOG_RATE = 3.5
LEAST_LOG_RATE = -30.0


class Dispersion(NamedTuple):
    """The partition table, and a gamma prior on the rate.

    A `decay` of 0 stands for the default prior, which is uniform on agreement.
    """

    table: Array
    fixed: bool
    shape: float
    decay: float


@helper
def log_prior(dispersion: Dispersion, log_rate: float) -> float:
    """The prior density of the log rate, up to a constant."""
    if dispersion.decay > 0:
        return dispersion.shape * log_rate - dispersion.decay * math.exp(log_rate)
    return log_variance(dispersion.table, log_rate) + log_rate


@helper
def slice_width(dispersion: Dispersion, log_rate: float, people: float) -> float:
    """About three posterior standard deviations of the log rate, near `log_rate`."""
    information = people * math.exp(2 * log_rate + log_variance(dispersion.table, log_rate))
    return 3 / math.sqrt(1 + information)


@helper
def draw_log_rate(
    stream: Array,
    dispersion: Dispersion,
    log_rate: float,
    width: float,
    distance: float,
    people: float,
    ties: Array,
) -> float:
    """One slice-sampling update, given the total `distance` of `people` from the consensus.

    Under the Kendall distance, `ties[j]` counts the tied blocks of more than j items, whose
    inner order is summed out. It is empty otherwise.
    """
    if dispersion.fixed:
        return log_rate
    level = _log_density(dispersion, log_rate, distance, people, ties) - exponential(stream)
    low = log_rate - width * uniform(stream)
    high = low + width
    # Strides are shared out at random between the two ends, which keeps the update reversible.
    down = int(40 * uniform(stream))
    for _ in range(down):
        if _log_density(dispersion, low, distance, people, ties) < level:
            break
        low -= width
    for _ in range(39 - down):
        if _log_density(dispersion, high, distance, people, ties) < level:
            break
        high += width
    while high - low > 1e-12:
        trial = low + (high - low) * uniform(stream)
        if _log_density(dispersion, trial, distance, people, ties) > level:
            return trial
        low, high = (trial, high) if trial < log_rate else (low, trial)
    return log_rate


@helper
def log_likelihood(
    table: Array, log_rate: float, distance: float, people: float, ties: Array
) -> float:
    """The log-likelihood of rankings at a total `distance`, as in `draw_log_rate`."""
    rate = math.exp(log_rate)
    total = -rate * distance - people * log_z(table, log_rate)
    for j in range(1, len(ties)):
        total += ties[j] * kendall_factor(j + 1, rate)
    return total


@helper
def kendall_factor(j: int, rate: float) -> float:
    """log(1 + q + ... + q^(j - 1)): what the j-th item multiplies Kendall's Z by."""
    return math.log(math.expm1(-rate * j) / math.expm1(-rate))


@helper
def _log_density(
    dispersion: Dispersion, log_rate: float, distance: float, people: float, ties: Array
) -> float:
    likelihood = log_likelihood(dispersion.table, log_rate, distance, people, ties)
    return likelihood + log_prior(dispersion, log_rate)
