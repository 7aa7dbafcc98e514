"""What swaps in the consensus would add to the likelihood, seen past the latent rankings.

With very many assessors, their latent rankings have settled around the present consensus and
outvote any change to it. Averaging each person's ratio over many of her rankings removes that,
and the jackknife between the two halves of the sweeps removes most of what is left.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel, maths
from preflearn.models.mallows.choose_sampler import TRAPPING_VARIANCE
from preflearn.models.mallows.samplers.latent import swaps
from preflearn.models.mallows.samplers.latent.kernels import HOLD, Effort, Space
from preflearn.models.mallows.samplers.latent.layout import Columns, Group
from preflearn.models.mallows.samplers.latent.neighbour_swaps import swap_neighbours
from preflearn.models.mallows.samplers.latent.stepper import Stepper
from preflearn.models.mallows.samplers.latent.walker import Walker
from preflearn.permutations.distances import FOOTRULE, SPEARMAN
from preflearn.stopping import run_stoppable

_SWEEPS_A_HALF = 24
# A swap that adds this much to the log-likelihood is worth making outright.
_CLEAR_GAIN = 3.0


class Gains(NamedTuple):
    """For each of `Stepper.pairs`, in each cluster (rows).

    Attributes:
        estimates, variances: Of the gain in log-likelihood.
        barriers: By how much the joint move, which sees one ranking of each person, falls short.
    """

    estimates: Array
    variances: Array
    barriers: Array


def is_trapped(stepper: Stepper, walker: Walker) -> bool:
    """Whether the noise of the latent rankings could outvote a swap in some consensus."""
    options = stepper.options
    # About how much a swap of neighbours changes one person's distance.
    change = {FOOTRULE: 2, SPEARMAN: options.n_items / 2}.get(options.distance, 1)
    noise = np.minimum(change * np.exp(walker.parameters.log_rates), 1)
    sizes = np.bincount(walker.labels, minlength=options.clusters)
    return bool((sizes * noise**2 > TRAPPING_VARIANCE).any())


def swap_gains(stream: Array, stepper: Stepper, walker: Walker) -> Gains:
    gains = Gains(*np.zeros((3, stepper.options.clusters, len(stepper.pairs))))
    for cluster, order in enumerate(walker.parameters.orders):
        group, space = stepper.cluster(walker, cluster)
        run_stoppable(
            space.swaps.scratch.stop,
            4 * _SWEEPS_A_HALF * stepper.sweep_seconds,
            _estimate,
            stream,
            stepper.options.distance,
            group,
            stepper.problem.columns,
            order,
            stepper.pairs,
            math.exp(walker.parameters.log_rates[cluster]),
            stepper.effort(walker),
            space,
            Gains(*(part[cluster] for part in gains)),
        )
    return gains


def make_clear_swaps(stream: Array, stepper: Stepper, walker: Walker) -> bool:
    """Swap the pairs in each consensus that the likelihood prefers swapped. False if none."""
    changed = False
    estimates = swap_gains(stream, stepper, walker).estimates
    for order, gains in zip(walker.parameters.orders, estimates, strict=True):
        while gains.max() > _CLEAR_GAIN:
            best = int(np.argmax(gains))
            p, q = stepper.pairs[best]
            order[p], order[q] = order[q], order[p]
            gains[overlapping(stepper.pairs, best)] = 0
            changed = True
    return changed


def overlapping(pairs: Array, pair: int) -> Array:
    """Which pairs share a position with this one."""
    return np.asarray(np.isin(pairs, pairs[pair]).any(axis=1))


@kernel
def _estimate(
    stream: Array,
    distance: int,
    group: Group,
    columns: Columns,
    order: Array,
    pairs: Array,
    rate: float,
    effort: Effort,
    space: Space,
    out: Gains,
) -> None:
    """Add to `out`, which starts at 0, for one cluster."""
    width = len(group.people)
    stop = space.swaps.scratch.stop
    passes = effort.neighbour_passes
    ratio_sums = np.zeros((2, len(pairs), width), dtype=np.float32)
    for turn in range(2 * _SWEEPS_A_HALF):
        swaps.sweep(stream, distance, group, order, rate, HOLD, effort.reach, True, space.swaps)
        if passes:
            swap_neighbours(stream, distance, group, columns, order, rate, passes, space.tile, stop)
        for k in range(len(pairs)):
            if stop[0]:
                return
            swaps.measure(distance, group, order, pairs[k, 0], pairs[k, 1], True, space.swaps)
            sums = ratio_sums[turn // _SWEEPS_A_HALF, k]
            as_joint_move_sees = 0.0
            for j in range(width):
                log_prior_gain = np.float32(-rate) * np.float32(space.swaps.change[j])
                gain = swaps.swap_gain(log_prior_gain, -space.swaps.penalty[j])
                sums[j] += maths.exp32(gain)
                as_joint_move_sees += group.people[j] * gain
            out.barriers[k] -= as_joint_move_sees / (2 * _SWEEPS_A_HALF)
    for k in range(len(pairs)):
        for j in range(width):
            early = np.float64(ratio_sums[0, k, j]) / _SWEEPS_A_HALF
            late = np.float64(ratio_sums[1, k, j]) / _SWEEPS_A_HALF
            jackknifed = 2 * maths.log((early + late) / 2) - maths.log(early * late) / 2
            out.estimates[k] += group.people[j] * jackknifed
            out.variances[k] += group.people[j] * maths.log(early / late) ** 2 / 4
        out.barriers[k] += out.estimates[k]
