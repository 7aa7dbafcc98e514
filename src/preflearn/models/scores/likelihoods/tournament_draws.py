"""Rankings drawn from the Mallows-Bradley-Terry model, by a Markov chain of swaps."""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.maths import exp, log
from preflearn.compiled.random import below, uniform

# A sweep tries as many swaps as there are items.
_BURN_IN_SWEEPS = 120
_SWEEPS_TO_FORGET = 60
_SWEEPS_TO_MOVE = 3


def draw_places(stream: Array, scores: Array, count: int, *, independent: bool = True) -> Array:
    """`count` draws of each item's place, from 0. For an average they need not be independent."""
    order = np.argsort(-scores, kind="stable")
    sweeps = _SWEEPS_TO_FORGET if independent else _SWEEPS_TO_MOVE
    return _swap(stream, np.array(scores, dtype=np.float64), order, count, sweeps)


@kernel
def _swap(stream: Array, scores: Array, order: Array, count: int, sweeps: int) -> Array:
    m = len(scores)
    places = np.empty((count, m), dtype=np.int32)
    for draw in range(count):
        for _ in range(m * (sweeps if draw else _BURN_IN_SWEEPS)):
            # Every scale of distance is tried as often as any other.
            distance = min(int(exp(uniform(stream) * log(float(m)))), m - 1)
            at = below(stream, m - distance)
            upper, lower = order[at], order[at + distance]
            odds_against = exp(distance * (scores[upper] - scores[lower]))
            if uniform(stream) * (1 + odds_against) < 1:
                order[at], order[at + distance] = lower, upper
        for place in range(m):
            places[draw, order[place]] = place
    return places


@kernel
def upset_chances(scores: Array, places: Array) -> tuple[Array, Array]:
    """For each pair i < j: the chance that the weaker is ahead, and their mean distance.

    `places` has items by draws. Given the two places that a pair holds, the chance is known, and
    averaging that leaves far less noise than counting upsets would.
    """
    m, count = places.shape
    chances = np.empty(m * (m - 1) // 2)
    distances = np.empty(m * (m - 1) // 2)
    pair = 0
    for i in range(m):
        for j in range(i + 1, m):
            gap = abs(scores[i] - scores[j])
            one, other = places[i], places[j]
            chance = distance = 0.0
            for draw in range(count):
                apart = float(abs(one[draw] - other[draw]))
                chance += 1 / (1 + exp(apart * gap))
                distance += apart
            chances[pair] = chance / count
            distances[pair] = distance / count
            pair += 1
    return chances, distances
