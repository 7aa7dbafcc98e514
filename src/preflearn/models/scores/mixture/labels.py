"""Drawing which cluster each person is in, and the clusters' weights given that."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import exp, log
from preflearn.compiled.random import generator, log_gamma, normal, uniform
from preflearn.compiled.vectors import mean

# Up to these counts, one uniform variate for each person is the quickest way.
_FEW_LABELS = 12
_FEW_TRIALS = 48
# Fewer expected successes than this are drawn one by one.
_RARE = 4
_TINY = 1e-300


def drawn_labels(stream: Array, memberships: Array) -> Array:
    """A cluster for each column of `memberships`."""
    passed = np.cumsum(memberships[:-1], axis=0)
    luck = generator(stream).random(memberships.shape[1])
    return np.asarray((passed < luck).sum(axis=0, dtype=np.int64))


@kernel
def redraw_weights(
    stream: Array, people: Array, memberships: Array, shape: float, log_weights: Array
) -> None:
    """Draw the labels of the `people` of each profile (a column), and then `log_weights`."""
    members = np.zeros(len(log_weights))
    labels = np.empty(len(log_weights))
    for profile in range(len(people)):
        multinomial(stream, people[profile], memberships[:, profile], labels)
        for cluster in range(len(labels)):
            members[cluster] += labels[cluster]
    draw_log_weights(stream, members, shape, log_weights)


@helper
def draw_log_weights(stream: Array, members: Array, shape: float, log_weights: Array) -> None:
    """From their Dirichlet posterior, given each cluster's members."""
    for cluster in range(len(members)):
        log_weights[cluster] = log_gamma(stream, shape + members[cluster])
    recentre(stream, log_weights)


@helper
def recentre(stream: Array, block: Array) -> None:
    """Give a block's mean a fresh draw from the prior that pins it."""
    shift = normal(stream) / math.sqrt(len(block)) - mean(block)
    for i in range(len(block)):
        block[i] += shift


@helper
def multinomial(stream: Array, count: float, chances: Array, out: Array) -> None:
    """Fill `out` with how many of `count` trials have each of its outcomes."""
    last = len(out) - 1
    for outcome in range(len(out)):
        out[outcome] = 0.0
    if count <= _FEW_LABELS:
        for _ in range(int(count)):
            outcome = 0
            luck = uniform(stream) - chances[0]
            while luck > 0 and outcome < last:
                outcome += 1
                luck -= chances[outcome]
            out[outcome] += 1
        return
    chance_left = 1.0
    for outcome in range(last):
        chance = min(chances[outcome] / max(chance_left, _TINY), 1.0)
        out[outcome] = _binomial(stream, count, chance)
        count -= out[outcome]
        chance_left -= chances[outcome]
    out[last] = count


@helper
def _binomial(stream: Array, trials: float, chance: float) -> float:
    """By halving at the median of the trials' uniforms, which is a beta variate."""
    successes = 0.0
    while trials > _FEW_TRIALS and trials * chance > _RARE:
        half = trials // 2 + 1
        median = 1 / (1 + exp(log_gamma(stream, trials + 1 - half) - log_gamma(stream, half)))
        if median < chance:
            successes += half
            trials -= half
            chance = (chance - median) / (1 - median)
        else:
            trials = half - 1
            chance /= median
    if trials <= _FEW_TRIALS:
        for _ in range(int(trials)):
            successes += uniform(stream) < chance
        return successes
    # Successes are rare, so skip from one to the next.
    while True:
        trials -= 1 + np.floor(log(uniform(stream)) / math.log1p(-max(chance, _TINY)))
        if not trials >= 0:
            return successes
        successes += 1
