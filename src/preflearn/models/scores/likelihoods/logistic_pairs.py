"""The Bradley-Terry likelihood of pairs, with Davidson's ties."""

import math
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.buffers import spaced
from preflearn.compiled.maths import exp, exp32, log
from preflearn.data.pairs import Pairs
from preflearn.models.scores.likelihoods.pair_term import NO_TIE, Derivatives, PairTerm

# Rows are taken in blocks that stay in the fastest cache between the kernel's passes.
_BLOCK = 256
_WIDEST_GAP = 600
_INTERLEAVED = 4


class LogisticPairs(PairTerm):
    """Win, loss and tie in the proportions e^(gap/2) : e^(−gap/2) : tie parameter."""

    @property
    def row_seconds(self) -> float:
        return 5e-9 + 2e-9 * len(self.effects)

    def fill(self, pairs: Pairs, tie: int, theta: Array, gradient: Array, values: Array) -> float:
        return logistic_pairs(*pairs.columns, self.effects, tie, theta, gradient, values)

    def derivatives(self, pairs: Pairs, gaps: Array, tie: float) -> Derivatives:
        root_odds = np.exp(np.clip(gaps, -_WIDEST_GAP, _WIDEST_GAP) / 2)
        total = root_odds + 1 / root_odds + tie
        win = root_odds / total
        loss = 1 / root_odds / total
        draw = tie / total
        games = pairs.weights * (pairs.wins + pairs.losses + pairs.ties)
        return Derivatives(
            gap=(pairs.weights * (pairs.wins - pairs.losses) - games * (win - loss)) / 2,
            tie=pairs.weights * pairs.ties - games * draw,
            gap_gap=games * (win * loss + draw * (win + loss) / 4),
            gap_tie=games * draw * (loss - win) / 2,
            tie_tie=games * draw * (win + loss),
        )


@kernel
def logistic_pairs(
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
    """See `PairTerm.fill`. The arithmetic has a pass of its own, so that it vectorizes."""
    log_tie = 0.0 if tie == NO_TIE else theta[tie]
    tie_odds = 0.0 if tie == NO_TIE else exp(log_tie)
    gaps = spaced(_BLOCK)
    slopes = spaced(_BLOCK)
    logs = spaced(_BLOCK)
    value = tie_slope = 0.0
    for start in range(0, len(a), _BLOCK):
        size = min(_BLOCK, len(a) - start)
        left, right = a[start:], b[start:]
        won, lost, drawn = wins[start:], losses[start:], ties[start:]
        covariates = design[start:]
        weight = weights[start:]
        for i in range(size):
            gaps[i] = theta[np.uint32(left[i])] - theta[np.uint32(right[i])]
        for k in range(len(effects)):
            effect = theta[effects[k]]
            for i in range(size):
                gaps[i] += effect * covariates[i, k]
        # Written from the favourite's side, so that huge counts lose no digits.
        for i in range(size):
            lead = abs(gaps[i])
            games = won[i] + lost[i] + drawn[i]
            upsets = (lost[i] if gaps[i] > 0 else won[i]) + drawn[i] / 2
            root_odds = exp(-lead / 2)
            total = 1 + root_odds * (root_odds + tie_odds)
            logs[i] = drawn[i] * log_tie - upsets * lead - games * log(total)
            value += weight[i] * logs[i]
            share = games * root_odds / total
            tie_slope += weight[i] * (drawn[i] - share * tie_odds)
            slope = weight[i] * (share * (root_odds + tie_odds / 2) - upsets)
            slopes[i] = slope if gaps[i] > 0 else -slope
        if len(values):
            for i in range(size):
                values[np.uint64(start + i)] = logs[i]
        if not len(gradient):
            continue
        # Merged rows come in runs with the same `a`, whose sum is quicker kept out of memory.
        run_sum = 0.0
        for i in range(size):
            run_sum += slopes[i]
            gradient[np.uint32(right[i])] -= slopes[i]
            if i == size - 1 or left[i + 1] != left[i]:
                gradient[np.uint32(left[i])] += run_sum
                run_sum = 0.0
        for k in range(len(effects)):
            effect_slope = 0.0
            for i in range(size):
                effect_slope += slopes[i] * covariates[i, k]
            gradient[effects[k]] += effect_slope
    if tie != NO_TIE and len(gradient):
        gradient[tie] += tie_slope
    return value


class RoughPairs(NamedTuple):
    """Pairs without ties or effects, in single precision, which is enough to steer a trajectory.

    The hierarchical model spends much of its time on their gradient, which takes half as long as
    `logistic_pairs` does (measured on 5,700 pairs).
    """

    a: Array
    b: Array
    wins: Array
    games: Array

    @classmethod
    def of(cls, pairs: Pairs) -> Self:
        """The rows are interleaved, since one must wait for the last if they share a score."""
        order = (
            np.arange(math.ceil(len(pairs) / _INTERLEAVED) * _INTERLEAVED)
            .reshape(_INTERLEAVED, -1)
            .T.ravel()
        )
        order = order[order < len(pairs)]
        wins = (pairs.weights * pairs.wins).astype(np.float32)
        games = (pairs.weights * (pairs.wins + pairs.losses)).astype(np.float32)
        return cls(pairs.a[order], pairs.b[order], wins[order], games[order])


@helper
def add_rough_gradient(pairs: RoughPairs, theta: Array, gradient: Array, slopes: Array) -> None:
    """`slopes` is room for a single-precision number for each row."""
    a, b, wins, games = pairs
    for i in range(len(a)):
        slopes[i] = theta[np.uint32(b[i])] - theta[np.uint32(a[i])]
    for i in range(len(a)):
        slopes[i] = wins[i] - games[i] / (np.float32(1) + exp32(slopes[i]))
    for i in range(len(a)):
        first, second = np.uint32(a[i]), np.uint32(b[i])
        slope = slopes[i]
        gradient[first] += slope
        gradient[second] -= slope
