"""Moves of log(α / n), which is a random walk over the periods, and of its drift."""

import math
from typing import NamedTuple

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.random import below, exponential, normal, uniform
from preflearn.models.mallows.likelihood.dispersion import (
    LEAST_LOG_RATE,
    MOST_LOG_RATE,
    Dispersion,
    log_prior,
)
from preflearn.models.mallows.samplers import proposals as moves
from preflearn.permutations.partition import log_z


class RateTerms(NamedTuple):
    """Each period's `people` and their total distance, `apart`; then the priors."""

    people: Array
    apart: Array
    alpha: Dispersion
    mean_drift: float


@helper
def _rate_density(terms: RateTerms, rates: Array, drift: float, low: int, high: int) -> float:
    """The terms of the log density that have the log rates from `low` to `high`."""
    total = log_prior(terms.alpha, rates[0]) if low == 0 else 0.0
    for t in range(low, high + 1):
        if not LEAST_LOG_RATE < rates[t] < MOST_LOG_RATE:
            return -math.inf
        if terms.people[t] > 0:
            total -= math.exp(rates[t]) * terms.apart[t]
            total -= terms.people[t] * log_z(terms.alpha.table, rates[t])
    for t in range(max(low, 1), min(high + 2, len(rates)) if drift > 0 else 0):
        total -= ((rates[t] - rates[t - 1]) / drift) ** 2 / 2
    return total


@helper
def _consider(
    stream: Array, terms: RateTerms, rates: Array, trial: Array, drift: float, low: int, high: int
) -> None:
    """Accept `trial` or not, and leave both arrays equal."""
    before = _rate_density(terms, rates, drift, low, high)
    take = before - _rate_density(terms, trial, drift, low, high) < exponential(stream)
    for t in range(low, high + 1):
        rates[t] = trial[t] = trial[t] if take else rates[t]


@kernel
def move_rates(stream: Array, terms: RateTerms, rates: Array, log_drift: float) -> float:
    """Shift the log rates, add peaks of every width, and stretch them with their drift."""
    count, drifts = len(rates), terms.mean_drift > 0
    trial, drift = rates.copy(), math.exp(log_drift) * drifts
    for _ in range(4):
        shift = 2 * normal(stream) * math.exp(-5 * uniform(stream))
        for t in range(count):
            trial[t] += shift
        _consider(stream, terms, rates, trial, drift, 0, count - 1)
    half = 1
    while drifts and half < 2 * count:
        for peak in range(-below(stream, half), count + half - 1, half):
            low, high = max(peak - half + 1, 0), min(peak + half, count) - 1
            width = min(1.5 * drift * math.sqrt(half), 2.0)
            height = width * normal(stream) * math.exp(-1.5 * uniform(stream))
            for t in range(low, high + 1):
                trial[t] += height * (1 - abs(t - peak) / half)
            _consider(stream, terms, rates, trial, drift, low, high)
        half *= 3
    for turn in range(8 * drifts):
        growth, mean, squares = normal(stream) * math.exp(1 - 3 * uniform(stream)), 0.0, 0.0
        for t in range(count):
            mean += rates[t] / count
            squares += ((rates[t] - rates[max(t - 1, 0)]) / drift) ** 2 / 2
        gain = growth - drift * math.expm1(growth) / terms.mean_drift
        for t in range(count):
            trial[t] = mean + (rates[t] - mean) * math.exp(growth) if turn % 2 else rates[t]
        if turn % 2:
            gain += _rate_density(terms, trial, 0.0, 0, count - 1)
            gain -= _rate_density(terms, rates, 0.0, 0, count - 1)
        else:
            gain -= squares * math.expm1(-2 * growth) + (count - 1) * growth
        if -gain < exponential(stream):
            drift *= math.exp(growth)
            log_drift += growth
            moves.copy(trial, rates)
    return log_drift
