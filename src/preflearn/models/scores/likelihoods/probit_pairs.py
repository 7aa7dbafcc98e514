"""Thurstone's likelihood of pairs, with a threshold for ties."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import exp
from preflearn.data.pairs import Pairs
from preflearn.models.scores.likelihoods.pair_term import (
    MOST_LOG_TIE,
    NO_TIE,
    Derivatives,
    PairTerm,
)

_LOG_ROOT_TAU = math.log(math.tau) / 2
_FAR_TAIL = -30
_N_DERIVATIVES = len(Derivatives._fields)


class ProbitPairs(PairTerm):
    """The gap plus standard normal noise decides, and is a tie if within the tie parameter of 0."""

    @property
    def row_seconds(self) -> float:
        return 6e-8

    def fill(self, pairs: Pairs, tie: int, theta: Array, gradient: Array, values: Array) -> float:
        return _probit_pairs(*pairs.columns, self.effects, tie, theta, gradient, values)

    def derivatives(self, pairs: Pairs, gaps: Array, tie: float) -> Derivatives:
        unweighted = _derivatives(pairs.wins, pairs.losses, pairs.ties, gaps, tie)
        return Derivatives(*unweighted * pairs.weights)


@helper
def _log_below(z: float) -> float:
    """ln Φ(z), by its asymptotic series where Φ would underflow."""
    if z > _FAR_TAIL:
        tail = math.erfc(abs(z) * 0.5**0.5) / 2
        return math.log(tail) if z < 0 else math.log1p(-tail)
    r = 1 / (z * z)
    series = 1 - r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r)))
    return math.log(series / -z) - z * z / 2 - _LOG_ROOT_TAU


@helper
def _density_over(z: float, log_probability: float) -> float:
    """φ(z) divided by a probability, either of which may be too small to hold."""
    return exp(-z * z / 2 - log_probability - _LOG_ROOT_TAU)


@helper
def _one_row(
    wins: float, losses: float, ties: float, gap: float, threshold: float
) -> tuple[float, tuple[float, float, float, float, float]]:
    """A row's log-likelihood and its `Derivatives`, without its weight.

    They are found in the threshold ("cut"), and at the end turned into those in its logarithm.
    """
    value = in_gap = in_cut = gap_gap = gap_cut = 0.0
    for sign, count in ((1.0, wins), (-1.0, losses)):
        if count:
            z = sign * gap - threshold
            log_chance = _log_below(z)
            hazard = _density_over(z, log_chance)
            bend = count * hazard * (hazard + z)
            value += count * log_chance
            in_gap += sign * count * hazard
            in_cut -= count * hazard
            gap_gap += bend
            gap_cut -= sign * bend
    cut_cut = gap_gap
    if ties and threshold:
        # The band Φ(high) − Φ(low) is mirrored into the lower tail, where it loses no digits.
        side = -1.0 if gap < 0 else 1.0
        high = threshold - abs(gap)
        low = -threshold - abs(gap)
        log_upper = _log_below(high)
        log_chance = log_upper + math.log(max(-math.expm1(_log_below(low) - log_upper), 1e-300))
        top = _density_over(high, log_chance)
        bottom = _density_over(low, log_chance)
        bend = high * top - low * bottom
        value += ties * log_chance
        in_gap += ties * side * (bottom - top)
        in_cut += ties * (top + bottom)
        gap_gap += ties * (bend + (top - bottom) ** 2)
        cut_cut += ties * (bend + (top + bottom) ** 2)
        gap_cut -= ties * side * (high * top + low * bottom + top**2 - bottom**2)
    tie_tie = threshold * (threshold * cut_cut - in_cut)
    return value, (in_gap, threshold * in_cut, gap_gap, threshold * gap_cut, tie_tie)


@kernel
def _derivatives(wins: Array, losses: Array, ties: Array, gaps: Array, threshold: float) -> Array:
    table = np.empty((_N_DERIVATIVES, len(gaps)))
    for row in range(len(gaps)):
        _, derivatives = _one_row(wins[row], losses[row], ties[row], gaps[row], threshold)
        for k in range(_N_DERIVATIVES):
            table[k, row] = derivatives[k]
    return table


@kernel
def _probit_pairs(
    a: Array,
    b: Array,
    wins: Array,
    losses: Array,
    ties: Array,
    design: Array,
    weights: Array,
    effects: Array,
    tie: int,
    theta: Array,
    gradient: Array,
    values: Array,
) -> float:
    threshold = 0.0 if tie == NO_TIE else exp(min(theta[tie], MOST_LOG_TIE))
    value = 0.0
    for row in range(len(a)):
        gap = theta[a[row]] - theta[b[row]]
        for k in range(len(effects)):
            gap += theta[effects[k]] * design[row, k]
        own, (in_gap, in_tie, _, _, _) = _one_row(wins[row], losses[row], ties[row], gap, threshold)
        value += weights[row] * own
        if len(values):
            values[row] = own
        if not len(gradient):
            continue
        slope = weights[row] * in_gap
        gradient[a[row]] += slope
        gradient[b[row]] -= slope
        for k in range(len(effects)):
            gradient[effects[k]] += slope * design[row, k]
        if tie != NO_TIE:
            gradient[tie] += weights[row] * in_tie
    return value
