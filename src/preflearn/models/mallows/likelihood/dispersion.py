"""The prior on α, and its update. Kernels work with the log of the rate, α / n."""

import math
from typing import NamedTuple

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.random import exponential, uniform
from preflearn.permutations.distances import SPEARMAN
from preflearn.permutations.partition import log_variance, log_z

# At this rate one step from the consensus has probability e^-33: the assessors are unanimous.
MOST_LOG_RATE = 3.5
LEAST_LOG_RATE = -30.0
NARROWEST_SLICE = 1e-12
_MOST_STEPS_OUT = 40


class Dispersion(NamedTuple):
    """The partition table, and a gamma prior on the rate unless that is `fixed`.

    A `decay` of 0 stands for the default prior, which is uniform on agreement.
    """

    table: Array
    fixed: bool
    shape: float
    decay: float


def first_log_rate(n_items: int, distance: int, alpha: float | None) -> float:
    """That of a fixed `alpha`, or else one at which rankings are nearly random."""
    if alpha is None:
        alpha = 2 / n_items if distance == SPEARMAN else 1
    return math.log(alpha / n_items)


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
    total: float,
    people: float,
    ties: Array,
) -> float:
    """One slice-sampling update (Neal, 2003), given the `total` distance of `people`.

    Under the Kendall distance, `ties[j]` counts the tied blocks of more than j items, whose
    inner order is summed out. It is empty otherwise.
    """
    if dispersion.fixed:
        return log_rate
    level = _log_density(dispersion, log_rate, total, people, ties) - exponential(stream)
    low = log_rate - width * uniform(stream)
    high = low + width
    # The steps out are shared at random between the two ends, which keeps the update reversible.
    steps_down = int(_MOST_STEPS_OUT * uniform(stream))
    for _ in range(steps_down):
        if _log_density(dispersion, low, total, people, ties) < level:
            break
        low -= width
    for _ in range(_MOST_STEPS_OUT - 1 - steps_down):
        if _log_density(dispersion, high, total, people, ties) < level:
            break
        high += width
    while high - low > NARROWEST_SLICE:
        trial = low + (high - low) * uniform(stream)
        if _log_density(dispersion, trial, total, people, ties) > level:
            return trial
        if trial < log_rate:
            low = trial
        else:
            high = trial
    return log_rate


@helper
def kendall_factor(j: int, rate: float) -> float:
    """log(1 + q + ... + q^(j - 1)): what the j-th item multiplies Kendall's Z by."""
    return math.log(math.expm1(-rate * j) / math.expm1(-rate))


@helper
def _log_density(
    dispersion: Dispersion, log_rate: float, total: float, people: float, ties: Array
) -> float:
    rate = math.exp(log_rate)
    log_likelihood = -rate * total - people * log_z(dispersion.table, log_rate)
    for j in range(1, len(ties)):
        log_likelihood += ties[j] * kendall_factor(j + 1, rate)
    return log_likelihood + log_prior(dispersion, log_rate)
