"""Monte Carlo estimates of the likelihood, for data that have no exact route to it."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel, maths
from preflearn.compiled.random import generator
from preflearn.models.mallows.likelihood import distances as columns
from preflearn.models.mallows.likelihood.mistakes import FORBIDDEN, fill_penalties
from preflearn.models.mallows.profiles import Evidence
from preflearn.models.mallows.samplers.latent import swaps
from preflearn.models.mallows.samplers.latent.kernels import Effort, Problem
from preflearn.models.mallows.samplers.latent.layout import Buffers, Group, lay_out, new_buffers
from preflearn.models.mallows.samplers.latent.neighbour_swaps import walk
from preflearn.permutations.distances import DISTANCES
from preflearn.permutations.partition import log_partition

_CELLS_AT_ONCE = 2**18


def annealed_log_likelihoods(
    stream: Array,
    evidence: Evidence,
    distance: int,
    kind: int,
    point: tuple[Array, float, Array],
    copies: int,
    levels: int,
) -> Array:
    """Each profile's log-likelihood by annealed importance sampling (Neal, 2001).

    `copies` rankings start at random within her cells. Over `levels` steps they are pulled toward
    the consensus and made to respect her edges. `point` is an order, a log rate and the parameters
    of mistakes of this `kind`.
    """
    from scipy.special import gammaln, logsumexp

    (count, n), (order, log_rate, mistakes) = evidence.cells.shape, point
    rng, out = generator(stream), np.empty(count)
    step = max(1, _CELLS_AT_ONCE // (n * copies))
    for start in range(0, count, step):
        rows = np.arange(start, min(start + step, count))
        some = evidence.take(np.repeat(rows, copies))
        slots = np.take_along_axis(some.ranks, np.argsort(some.cells, axis=1), axis=1)
        shuffled = np.argsort(some.cells + rng.random(some.cells.shape), axis=1)
        group, _ = lay_out(some, kind)
        np.put_along_axis(group.ranks.T[: len(slots)], shuffled, slots, axis=1)
        weights = np.zeros(len(group.counts))
        buffers = new_buffers(distance, group)
        _anneal(
            stream,
            distance,
            group,
            order,
            math.exp(log_rate),
            kind,
            mistakes,
            levels,
            buffers,
            weights,
        )
        keys = evidence.cells[rows] + n * np.arange(len(rows))[:, None]
        sizes = np.bincount(keys.ravel(), minlength=keys.size).reshape(keys.shape)
        out[rows] = logsumexp(weights[: len(slots)].reshape(-1, copies), axis=1, b=1 / copies)
        out[rows] += gammaln(sizes + 1).sum(axis=1)
    return out - float(log_partition(n, n * math.exp(log_rate), DISTANCES[distance]))


@kernel
def _anneal(
    stream: Array,
    distance: int,
    group: Group,
    order: Array,
    rate: float,
    kind: int,
    mistakes: Array,
    levels: int,
    buffers: Buffers,
    weights: Array,
) -> None:
    n, before = len(order), 0.0
    for level in range(1, levels + 1):
        power = (level / levels) ** 2
        # Breaking a certain edge comes to cost more than any distance that it could save.
        forbidden = (6 + 3 * rate) * power / (1.1 - power)
        columns.distances(distance, group.ranks, order, 0, n - 1, buffers.apart, buffers.columns)
        for j in range(len(weights)):
            weights[j] -= (power - before) * rate * buffers.apart[j]
        swaps.edge_penalties(group, buffers.penalties, 1.0, weights)
        fill_penalties(kind, mistakes, min(forbidden, FORBIDDEN), power, buffers.penalties)
        swaps.edge_penalties(group, buffers.penalties, -1.0, weights)
        for _ in range(2):
            swaps.sweep(stream, distance, group, order, power * rate, 0.0, n - 1.0, True, buffers)
        before = power


@kernel
def swap_gains(
    stream: Array,
    problem: Problem,
    group: Group,
    order: Array,
    pairs: Array,
    rate: float,
    effort: Effort,
    buffers: Buffers,
) -> Array:
    """What swapping each of the `pairs` of consensus positions would add to the log-likelihood.

    With very many assessors, their latent rankings have settled around the present consensus and
    outvote any change to it. Averaging each person's ratio over many of her rankings removes
    that, and the jackknife between the two halves of the sweeps removes most of what is left.
    The rows are the estimate, its variance, and the *barrier*: by how much the joint move, which
    sees one ranking of each person, falls short of it.
    """
    width, distance, half = len(group.counts), problem.distance, effort.sweeps // 2
    ratios, gains = np.zeros((2, len(pairs), width), dtype=np.float32), np.zeros((3, len(pairs)))
    for turn in range(2 * half):
        swaps.sweep(stream, distance, group, order, rate, 0.0, effort.reach, True, buffers)
        if effort.passes:
            walk(stream, distance, group, problem.people, order, rate, effort.passes, buffers)
        for k in range(len(pairs)):
            swaps.measure(distance, group, order, pairs[k, 0], pairs[k, 1], True, buffers)
            sums, total = ratios[turn // half, k], 0.0
            for j in range(width):
                x = np.float32(-rate) * np.float32(buffers.change[j])
                gain = swaps.swap_gain(x, -buffers.penalty[j])
                sums[j] += maths.exp32(gain)
                total += group.counts[j] * gain
            gains[2, k] -= total / (2 * half)
    for k in range(len(pairs)):
        for j in range(width):
            early, late = np.float64(ratios[0, k, j]) / half, np.float64(ratios[1, k, j]) / half
            both = 2 * maths.log((early + late) / 2) - maths.log(early * late) / 2
            gains[0, k] += group.counts[j] * both
            gains[1, k] += group.counts[j] * maths.log(early / late) ** 2 / 4
        gains[2, k] += gains[0, k]
    return gains
