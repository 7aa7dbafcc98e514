"""One step of the latent sampler, and the moves that only it makes."""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import allocating, helper, kernel
from preflearn.compiled.random import exponential, log_gamma, shuffle, uniform
from preflearn.models.mallows.likelihood.dispersion import Dispersion, draw_log_rate
from preflearn.models.mallows.likelihood.distances import Scratch, distances
from preflearn.models.mallows.likelihood.mistakes import (
    FORBIDDEN,
    NONE,
    MistakeModel,
    draw_mistakes,
    fill_penalties,
)
from preflearn.models.mallows.parameters import Parameters
from preflearn.models.mallows.samplers import proposals
from preflearn.models.mallows.samplers.latent import swaps
from preflearn.models.mallows.samplers.latent.carrying import Queues, carry
from preflearn.models.mallows.samplers.latent.layout import Columns, Group, members_of, subgroup
from preflearn.models.mallows.samplers.latent.neighbour_swaps import Tile, swap_neighbours
from preflearn.models.mallows.samplers.latent.quick_moves import glide, swap_by_demons
from preflearn.models.mallows.samplers.proposals import copy
from preflearn.permutations.partition import log_z

# The `power` of an effort that moves only the rankings and the labels.
HOLD = 0.0


class Problem(NamedTuple):
    """The data and the priors. `whole.ranks` is the state of one chain, and changes."""

    distance: int
    whole: Group
    columns: Columns
    dispersion: Dispersion
    mistakes: MistakeModel
    weight_prior: float


class Effort(NamedTuple):
    """What one step does.

    Attributes:
        sweeps, joint_period: Sweeps in each cluster, of which one in so many makes the joint move.
        reach, joint_reach: The usual largest gap between positions that swap; n is any gap.
        neighbour_passes: Of `swap_neighbours`, after every second sweep.
        glides: The sweeps of `glide` after each sweep.
        demon_sweeps: So many of `swap_by_demons`, if any, replace each sweep but the first.
        leap_chance: Of proposing a larger change of the consensus, after each sweep.
        power: 1 to sample the parameters, less to temper the consensus, or `HOLD`.
    """

    sweeps: int
    joint_period: int
    reach: float
    joint_reach: float
    neighbour_passes: int
    glides: int
    demon_sweeps: int
    leap_chance: float
    power: float


class Space(NamedTuple):
    """One thread's working space, for each kind of move."""

    swaps: swaps.Space
    tile: Tile
    queues: Queues


@kernel
def advance(
    stream: Array,
    problem: Problem,
    now: Parameters,
    labels: Array | None,
    effort: Effort,
    modes: Array,
    space: Space,
    thin: int,
    kept: Parameters,
    totals: Array,
) -> None:
    """Fill `kept` with draws, and `totals` with the distance of everyone from her consensus.

    The totals are not measured on `HOLD`.

    With one group `labels` is None, which spares Numba from compiling what only mixtures need.
    """
    distance, whole, columns, dispersion, mistakes, weight_prior = problem
    clusters, n = now.orders.shape
    scratch = space.swaps.scratch
    learning = effort.power != HOLD
    soft = mistakes.kind != NONE
    # The distance of each column of the group at hand, of each of all, and of each cluster.
    in_group = np.empty(len(whole.people))
    in_whole = np.zeros(len(whole.people))
    by_cluster = np.zeros(clusters)
    tally = np.zeros(2 * n)
    no_ties = np.empty(0)
    fill_penalties(mistakes.kind, now.mistakes, FORBIDDEN, 1.0, space.swaps.penalties)
    for step in range(len(totals) * thin):
        for c in range(clusters):
            if scratch.stop[0]:
                break
            group = whole if labels is None else subgroup(whole, members_of(labels, c))
            order = now.orders[c]
            size = _sum(group.people)
            if learning and (labels is not None or step == 0):
                by_cluster[c] = _measure(
                    distance, group.ranks, group.people, order, in_group, scratch
                )
            # About three posterior standard deviations of the log rate.
            slice_width = 6 / math.sqrt(1 + size * n / 8)
            for turn in range(effort.sweeps):
                rate = math.exp(now.log_rates[c])
                joint = learning and turn % effort.joint_period == 0
                power = effort.power if joint else HOLD
                reach = effort.joint_reach if joint else effort.reach
                total = by_cluster[c]
                if turn > 0 and effort.demon_sweeps:
                    total += swap_by_demons(
                        stream, group, order, rate, effort.demon_sweeps, effort.reach, space.swaps
                    )
                else:
                    total += swaps.sweep(
                        stream, distance, group, order, rate, power, reach, soft, space.swaps
                    )
                if learning and effort.glides:
                    total += glide(
                        stream,
                        distance,
                        group,
                        order,
                        rate * effort.power,
                        effort.glides,
                        effort.joint_reach,
                        space.swaps,
                    )
                passes = effort.neighbour_passes
                if passes and turn % 2 == 1:
                    total += swap_neighbours(
                        stream,
                        distance,
                        group,
                        columns,
                        order,
                        rate,
                        passes,
                        space.tile,
                        scratch.stop,
                    )
                if learning and uniform(stream) < effort.leap_chance:
                    total = _leap(
                        stream, problem, group, order, modes, rate, total, space.queues, scratch
                    )
                by_cluster[c] = total
                if learning and not scratch.stop[0]:
                    now.log_rates[c] = draw_log_rate(
                        stream, dispersion, now.log_rates[c], slice_width, total, size, no_ties
                    )
            if soft and learning:
                swaps.tally_leads(group, columns, tally)
            if labels is not None:
                _measure(distance, group.ranks, group.people, order, in_group, scratch)
                _put_back(group.members, group.ranks, in_group, whole.ranks, in_whole)
                if learning:
                    now.log_weights[c] = log_gamma(stream, weight_prior + size)
        if soft and learning and not scratch.stop[0]:
            draw_mistakes(stream, mistakes, tally, now.mistakes)
            fill_penalties(mistakes.kind, now.mistakes, FORBIDDEN, 1.0, space.swaps.penalties)
            tally[:] = 0.0
        if step % thin == thin - 1:
            store(now, kept, step // thin)
            totals[step // thin] = _sum(by_cluster)
        if labels is not None and not scratch.stop[0]:
            _move_labels(stream, problem, now, labels, in_whole, space.queues, scratch)


@helper
def store(now: Parameters, kept: Parameters, draw: int) -> None:
    for c in range(len(now.orders)):
        copy(now.orders[c], kept.orders[draw, c])
    copy(now.log_rates, kept.log_rates[draw])
    copy(now.log_weights, kept.log_weights[draw])
    copy(now.mistakes, kept.mistakes[draw])


@helper
def _sum(values: Array) -> float:
    total = 0.0
    for j in range(len(values)):
        total += values[j]
    return total


@helper
def _measure(
    distance: int, ranks: Array, people: Array, order: Array, out: Array, scratch: Scratch
) -> float:
    """Write each column's distance to `out`, and return that of all the people."""
    distances(distance, ranks, order, 0, len(order) - 1, out, scratch)
    total = 0.0
    for j in range(len(people)):
        total += people[j] * out[j]
    return total


@helper
def _put_back(
    members: Array, ranks: Array, own: Array, all_ranks: Array, all_distances: Array
) -> None:
    """Copy a group's rankings, and their `own` distances, to their places among all."""
    for item in range(len(ranks)):
        for j, member in enumerate(members):
            all_ranks[item, np.uint32(member)] = ranks[item, j]
    for j, member in enumerate(members):
        all_distances[member] = own[j]


@allocating
def _leap(
    stream: Array,
    problem: Problem,
    group: Group,
    order: Array,
    modes: Array,
    rate: float,
    total: float,
    queues: Queues,
    scratch: Scratch,
) -> float:
    """Propose a shift, a 3-cycle or a jump between modes, and carry every ranking along.

    Returns the total distance, which was `total`.
    """
    n = len(order)
    trial = np.empty_like(order)
    copy(order, trial)
    if len(modes) > 1 and uniform(stream) < 0.5:
        source, target = proposals.two_modes(stream, len(modes))
        extent = proposals.extent_of_jump(stream, n)
        proposals.jump(modes[source], modes[target], extent, trial, np.empty_like(order))
    else:
        proposals.propose(stream, trial, proposals.draw_gap(stream, n - 1, n))
    carried = np.empty_like(group.ranks)
    every_column = problem.whole.members
    alike = problem.columns.alike
    carry(group.ranks, every_column, alike, group.members, order, trial, carried, queues)
    each = np.empty(len(group.people))
    found = _measure(problem.distance, carried, group.people, trial, each, scratch)
    if rate * (found - total) >= exponential(stream) or scratch.stop[0]:
        return total
    copy(trial, order)
    for item in range(n):
        copy(carried[item], group.ranks[item])
    return found


@allocating
def _move_labels(
    stream: Array,
    problem: Problem,
    now: Parameters,
    labels: Array,
    own: Array,
    queues: Queues,
    scratch: Scratch,
) -> None:
    """Pair the clusters at random, and offer each person the other of her pair.

    Her ranking is carried along: left as it is, the part of it that the data leave open would
    resemble her present consensus, and keep her there. `own` has each person's distance.
    """
    ranks = problem.whole.ranks
    alike = problem.columns.alike
    table = problem.dispersion.table
    clusters, n = now.orders.shape
    before = labels.copy()
    pairing = np.arange(clusters)
    shuffle(stream, pairing)
    for k in range(clusters - clusters % 2):
        old = pairing[k]
        new = pairing[k + 1 if k % 2 == 0 else k - 1]
        members = members_of(before, old)
        carried = np.empty((n, len(members)), dtype=np.int16)
        carry(ranks, members, alike, members, now.orders[old], now.orders[new], carried, queues)
        proposed = np.empty(len(members))
        distances(problem.distance, carried, now.orders[new], 0, n - 1, proposed, scratch)
        prior_odds = now.log_weights[new] - log_z(table, now.log_rates[new])
        prior_odds -= now.log_weights[old] - log_z(table, now.log_rates[old])
        old_rate = math.exp(now.log_rates[old])
        new_rate = math.exp(now.log_rates[new])
        for j, member in enumerate(members):
            log_odds = prior_odds + old_rate * own[member] - new_rate * proposed[j]
            if member < len(labels) and uniform(stream) * (1 + math.exp(-log_odds)) < 1:
                labels[member] = new
                own[member] = proposed[j]
                for item in range(n):
                    ranks[item, member] = carried[item, j]
