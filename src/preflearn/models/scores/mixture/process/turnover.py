"""Births and deaths of whole clusters, with the labels summed out (Stephens, 2000).

By sweeps alone a cluster of m people takes about m of them to come or go. Here one is born at any
size, with worths from the prior, and takes its weight from all the others that are not dust.
"""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import log
from preflearn.compiled.random import below, exponential, generator, uniform
from preflearn.models.scores.mixture.process.space import Space
from preflearn.models.scores.mixture.process.sweep import draw_from_prior
from preflearn.models.scores.mixture.process.tables import Clusters, Root

TRIES = 16


def turn_over(
    stream: Array, space: Space, root: Root, clusters: Clusters, people: Array, concentration: float
) -> None:
    """`people` are those of the clusters that are not dust, whose labels have been taken out."""
    dust = space.universe.dust
    alive = np.flatnonzero(clusters.weights >= dust)
    is_birth = generator(stream).random(TRIES) < 0.5
    free = np.flatnonzero(clusters.weights == 0)
    if not len(alive) or len(free) < TRIES:
        return
    candidates = free[: np.count_nonzero(is_birth)]
    draw_from_prior(stream, root, clusters, candidates)
    rows = np.concatenate([alive, candidates])
    _, likelihoods = space.mixed(clusters.worths[rows], np.ones(len(rows)))
    weights = clusters.weights[rows]
    _try_each(stream, people, likelihoods, weights, is_birth, concentration, dust)
    clusters.weights[rows] = weights


@kernel
def _try_each(
    stream: Array,
    people: Array,
    likelihoods: Array,
    weights: Array,
    is_birth: Array,
    concentration: float,
    dust: float,
) -> None:
    """Try a birth or a death for each of `is_birth`, and change `weights` in place.

    Args:
        likelihoods: Profiles by clusters. Each row may have any scale.
        weights: A cluster that is not alive has 0. The last are one candidate for each birth.
    """
    trial = np.empty(len(weights))
    candidate = len(weights)
    total = 0.0
    alive = 0
    for birth in is_birth:
        candidate -= birth
    for weight in weights:
        total += weight
        alive += weight > 0
    # A newborn's odds against the rest are from `dust` to 1, and uniform in their logarithm.
    width = -math.log(dust)
    now = _log_likelihood(people, likelihoods, weights)
    for birth in is_birth:
        if birth:
            cluster = candidate
            candidate += 1
            odds = math.exp(-width * uniform(stream))
            weight, factor = total * odds / (1 + odds), 1 / (1 + odds)
            log_ratio = math.log(concentration * width / (alive + 1))
        else:
            cluster = _nth_alive(weights, below(stream, alive))
            if 2 * weights[cluster] > total:
                continue
            weight, factor = 0.0, total / (total - weights[cluster])
            log_ratio = -math.log(concentration * width / alive)
        makes_dust = False
        for other in range(len(weights)):
            trial[other] = weight if other == cluster else factor * weights[other]
            makes_dust |= 0 < trial[other] < dust
        if makes_dust:
            continue
        then = _log_likelihood(people, likelihoods, trial)
        if now - then - log_ratio < exponential(stream):
            for other in range(len(weights)):
                weights[other] = trial[other]
            now = then
            alive += 1 if birth else -1


@helper
def _nth_alive(weights: Array, number: int) -> int:
    cluster = -1
    while number >= 0:
        cluster += 1
        number -= weights[cluster] > 0
    return cluster


@helper
def _log_likelihood(people: Array, likelihoods: Array, weights: Array) -> float:
    value = 0.0
    for profile in range(len(people)):
        mixed = 1e-300
        for cluster in range(len(weights)):
            mixed += weights[cluster] * likelihoods[profile, cluster]
        value += people[profile] * log(mixed)
    return value
