"""The sampler that keeps a full ranking, and a cluster, for each assessor."""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.random import below, exponential, log_gamma, shuffle, uniform
from preflearn.models.mallows.likelihood import distances as columns
from preflearn.models.mallows.likelihood.dispersion import Dispersion, draw_log_rate
from preflearn.models.mallows.likelihood.mistakes import (
    FORBIDDEN,
    NONE,
    Mistakes,
    draw_mistakes,
    fill_penalties,
)
from preflearn.models.mallows.samplers import proposals as moves
from preflearn.models.mallows.samplers.latent.layout import (
    Buffers,
    Group,
    People,
    carry,
    members_of,
    subgroup,
)
from preflearn.models.mallows.samplers.latent.neighbour_swaps import walk
from preflearn.models.mallows.samplers.latent.swaps import sweep, tally_leads
from preflearn.permutations.partition import log_z


class Problem(NamedTuple):
    """The data and the priors. `whole.ranks` is the state of one chain, and changes."""

    distance: int
    whole: Group
    people: People
    dispersion: Dispersion
    mistakes: Mistakes
    weight_prior: float


class Parameters(NamedTuple):
    """The parameters of one draw or, with a further first axis, of many."""

    orders: Array
    log_rates: Array
    log_weights: Array
    mistakes: Array


class Effort(NamedTuple):
    """What one step does.

    Attributes:
        sweeps, period: Sweeps in each cluster, of which one in `period` makes the joint move.
        reach, joint_reach: The usual largest gap between positions that swap; n is any gap.
        passes: Passes of the walk after every second sweep.
        leaps: The chance of proposing a larger change of the consensus.
        power: 1 to sample the parameters, less to temper the consensus, 0 to hold them all still.
    """

    sweeps: int
    period: int
    reach: float
    joint_reach: float
    passes: int
    leaps: float
    power: float


@helper
def _total(group: Group, apart: Array) -> float:
    total = 0.0
    for j in range(len(group.counts)):
        total += group.counts[j] * apart[j]
    return total


@helper
def _measure_all(distance: int, ranks: Array, order: Array, out: Array, buffers: Buffers) -> None:
    columns.distances(distance, ranks, order, 0, len(order) - 1, out, buffers.columns)


@kernel
def _leap(
    stream: Array,
    problem: Problem,
    group: Group,
    order: Array,
    modes: Array,
    rate: float,
    total: float,
    buffers: Buffers,
) -> float:
    """Propose a shift, a 3-cycle or a jump between modes, and carry every ranking along."""
    n, slots = len(order), buffers.slots
    trial, carried = slots[2], np.empty_like(group.ranks)
    moves.copy(order, trial)
    if len(modes) > 1 and uniform(stream) < 0.5:
        source, target = moves.two_modes(stream, len(modes))
        moves.jump(modes[source], modes[target], below(stream, 2 * n) - n, trial, slots[3])
    else:
        moves.propose(stream, trial, moves.draw_gap(stream, n - 1, n))
    for j, member in enumerate(group.members):
        carry(group.ranks, j, problem.people.alike[:, member], order, trial, carried[:, j], slots)
    _measure_all(problem.distance, carried, trial, buffers.proposed, buffers)
    found = _total(group, buffers.proposed)
    if rate * (found - total) >= exponential(stream):
        return total
    moves.copy(trial, order)
    for item in range(n):
        moves.copy(carried[item], group.ranks[item])
    return found


@kernel
def _move_labels(
    stream: Array, problem: Problem, now: Parameters, labels: Array, apart: Array, buffers: Buffers
) -> None:
    """Pair the clusters at random, and offer each person the other of her pair.

    Her ranking is carried along: left as it is, the part of it that the data leave open would
    resemble her present consensus, and keep her there. `apart` has each person's distance.
    """
    ranks, clusters, table = problem.whole.ranks, len(now.orders), problem.dispersion.table
    pairing, before = np.arange(clusters), labels.copy()
    shuffle(stream, pairing)
    for k in range(clusters - clusters % 2):
        old, new = pairing[k], pairing[k ^ 1]
        members = members_of(before, old)
        carried = np.empty((len(ranks), len(members)), dtype=np.int16)
        for j, member in enumerate(members):
            alike = problem.people.alike[:, member]
            carry(
                ranks, member, alike, now.orders[old], now.orders[new], carried[:, j], buffers.slots
            )
        _measure_all(problem.distance, carried, now.orders[new], buffers.proposed, buffers)
        odds = now.log_weights[new] - log_z(table, now.log_rates[new])
        odds -= now.log_weights[old] - log_z(table, now.log_rates[old])
        old_rate, new_rate = math.exp(now.log_rates[old]), math.exp(now.log_rates[new])
        for j, member in enumerate(members):
            gain = odds + old_rate * apart[member] - new_rate * buffers.proposed[j]
            if member < len(labels) and uniform(stream) * (1 + math.exp(-gain)) < 1:
                labels[member], apart[member] = new, buffers.proposed[j]
                for item in range(len(ranks)):
                    ranks[item, member] = carried[item, j]


@kernel
def advance(
    stream: Array,
    problem: Problem,
    now: Parameters,
    labels: Array,
    effort: Effort,
    modes: Array,
    buffers: Buffers,
    thin: int,
    kept: Parameters,
    totals: Array,
) -> None:
    """Fill `kept` with draws, and `totals` with the distance of everyone from her consensus."""
    distance, whole, people, mistakes = (
        problem.distance,
        problem.whole,
        problem.people,
        problem.mistakes,
    )
    clusters, n = now.orders.shape
    learning, soft, no_ties = effort.power > 0, mistakes.kind != NONE, np.empty(0)
    apart, tally, sums = np.zeros(len(whole.counts)), np.zeros(2 * n), np.empty(clusters)
    fill_penalties(mistakes.kind, now.mistakes, FORBIDDEN, 1.0, buffers.penalties)
    for step in range(len(totals) * thin):
        for c in range(clusters):
            group = whole if clusters == 1 else subgroup(whole, members_of(labels, c))
            order, size = now.orders[c], _total(group, group.counts > 0)
            if clusters > 1 or step == 0:
                _measure_all(distance, group.ranks, order, buffers.apart, buffers)
                sums[c] = _total(group, buffers.apart)
            for turn in range(effort.sweeps):
                rate, power = math.exp(now.log_rates[c]), effort.power * (turn % effort.period == 0)
                reach = effort.joint_reach if power else effort.reach
                sums[c] += sweep(stream, distance, group, order, rate, power, reach, soft, buffers)
                passes = effort.passes
                if passes and turn % 2:
                    sums[c] += walk(stream, distance, group, people, order, rate, passes, buffers)
                if learning and uniform(stream) < effort.leaps:
                    sums[c] = _leap(stream, problem, group, order, modes, rate, sums[c], buffers)
                if learning:
                    width = 6 / math.sqrt(1 + size * n / 8)
                    now.log_rates[c] = draw_log_rate(
                        stream, problem.dispersion, now.log_rates[c], width, sums[c], size, no_ties
                    )
            if soft and learning:
                tally_leads(group, people, tally)
            if clusters > 1:
                _measure_all(distance, group.ranks, order, buffers.apart, buffers)
                _put_back(group, whole, buffers.apart, apart)
                if learning:
                    now.log_weights[c] = log_gamma(stream, problem.weight_prior + size)
        if soft and learning:
            draw_mistakes(stream, mistakes, tally, now.mistakes)
            fill_penalties(mistakes.kind, now.mistakes, FORBIDDEN, 1.0, buffers.penalties)
            tally[:] = 0.0
        if step % thin == thin - 1:
            keep(now, sums, step // thin, kept, totals)
        if clusters > 1:
            _move_labels(stream, problem, now, labels, apart, buffers)


@helper
def _put_back(group: Group, whole: Group, own: Array, apart: Array) -> None:
    for item in range(len(whole.ranks)):
        for j, member in enumerate(group.members):
            whole.ranks[item, np.uint32(member)] = group.ranks[item, j]
    for j, member in enumerate(group.members):
        apart[member] = own[j]


@helper
def keep(now: Parameters, sums: Array, draw: int, kept: Parameters, totals: Array) -> None:
    """Store `now` as a draw, with the sum of the clusters' distances."""
    totals[draw] = 0.0
    for c in range(len(sums)):
        moves.copy(now.orders[c], kept.orders[draw, c])
        totals[draw] += sums[c]
    moves.copy(now.log_rates, kept.log_rates[draw])
    moves.copy(now.log_weights, kept.log_weights[draw])
    moves.copy(now.mistakes, kept.mistakes[draw])
