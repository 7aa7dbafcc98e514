"""Moves of the log rates, which are a random walk over the periods, and of its drift.

The *drift* is the standard deviation of one step of that walk.
"""

import math
from typing import NamedTuple

from preflearn.arrays import Array
from preflearn.compiled import allocating, helper
from preflearn.compiled.random import below, exponential, normal, uniform
from preflearn.models.mallows.likelihood.dispersion import (
    LEAST_LOG_RATE,
    MOST_LOG_RATE,
    Dispersion,
    log_prior,
)
from preflearn.models.mallows.samplers.proposals import copy
from preflearn.permutations.partition import log_z

_SHIFTS = 4
_DRIFT_MOVES = 8
_WIDER = 3


class RateTerms(NamedTuple):
    """Each period's `people` and their `totals` of distance; then the priors, as in `Problem`."""

    people: Array
    totals: Array
    alpha: Dispersion
    mean_drift: float


@allocating
def move_rates(stream: Array, terms: RateTerms, log_rates: Array, log_drift: float) -> float:
    """Shift all the log rates, add peaks of every width, and return a new log drift."""
    count = len(log_rates)
    trial = log_rates.copy()
    drift = math.exp(log_drift) if terms.mean_drift > 0 else 0.0
    for _ in range(_SHIFTS):
        shift = 2 * _any_step(stream, 5.0)
        for t in range(count):
            trial[t] += shift
        _consider(stream, terms, log_rates, trial, drift, 0, count - 1)
    if drift == 0:
        return log_drift

    half_width = 1
    while half_width < 2 * count:
        usual_height = min(1.5 * drift * math.sqrt(half_width), 2.0)
        for peak in range(-below(stream, half_width), count + half_width - 1, half_width):
            low = max(peak - half_width + 1, 0)
            high = min(peak + half_width, count) - 1
            height = usual_height * _any_step(stream, 1.5)
            for t in range(low, high + 1):
                trial[t] += height * (1 - abs(t - peak) / half_width)
            _consider(stream, terms, log_rates, trial, drift, low, high)
        half_width *= _WIDER

    for turn in range(_DRIFT_MOVES):
        log_drift = _move_drift(stream, terms, log_rates, trial, log_drift, turn % 2 == 1)
    return log_drift


@helper
def _any_step(stream: Array, log_range: float) -> float:
    """A normal step, whose scale is log-uniform up to 1 so that it needs no tuning."""
    return normal(stream) * math.exp(-log_range * uniform(stream))


@helper
def _move_drift(
    stream: Array, terms: RateTerms, log_rates: Array, trial: Array, log_drift: float, stretch: bool
) -> float:
    """Scale the drift, with the log rates held or else stretched along about their mean.

    The first mixes well where the data are strong, and the second where they are weak.
    """
    count = len(log_rates)
    drift = math.exp(log_drift)
    growth = math.e * _any_step(stream, 3.0)
    gain = growth - drift * math.expm1(growth) / terms.mean_drift
    mean = 0.0
    squares = 0.0
    for t in range(count):
        mean += log_rates[t] / count
        squares += ((log_rates[t] - log_rates[max(t - 1, 0)]) / drift) ** 2
    if stretch:
        for t in range(count):
            trial[t] = mean + (log_rates[t] - mean) * math.exp(growth)
        gain += _log_density(terms, trial, 0.0, 0, count - 1)
        gain -= _log_density(terms, log_rates, 0.0, 0, count - 1)
    else:
        gain -= squares / 2 * math.expm1(-2 * growth) + (count - 1) * growth
    if not -gain < exponential(stream):
        return log_drift
    if stretch:
        copy(trial, log_rates)
    return log_drift + growth


@helper
def _log_density(terms: RateTerms, log_rates: Array, drift: float, low: int, high: int) -> float:
    """The terms that have the log rates from `low` to `high`; with no `drift`, not the walk's."""
    total = log_prior(terms.alpha, log_rates[0]) if low == 0 else 0.0
    for t in range(low, high + 1):
        if not LEAST_LOG_RATE < log_rates[t] < MOST_LOG_RATE:
            return -math.inf
        if terms.people[t] > 0:
            total -= math.exp(log_rates[t]) * terms.totals[t]
            total -= terms.people[t] * log_z(terms.alpha.table, log_rates[t])
    if drift > 0:
        for t in range(max(low, 1), min(high + 2, len(log_rates))):
            total -= ((log_rates[t] - log_rates[t - 1]) / drift) ** 2 / 2
    return total


@helper
def _consider(
    stream: Array,
    terms: RateTerms,
    log_rates: Array,
    trial: Array,
    drift: float,
    low: int,
    high: int,
) -> None:
    """Accept `trial` or not, and leave both arrays equal."""
    before = _log_density(terms, log_rates, drift, low, high)
    accepted = before - _log_density(terms, trial, drift, low, high) < exponential(stream)
    for t in range(low, high + 1):
        log_rates[t] = trial[t] = trial[t] if accepted else log_rates[t]
