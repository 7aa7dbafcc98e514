"""Own rankings that follow the draws of a finished fit."""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.models.mallows.parameters import Parameters
from preflearn.models.mallows.samplers.latent.carrying import Queues, carry
from preflearn.models.mallows.samplers.latent.kernels import Effort, Problem, Space, advance
from preflearn.models.mallows.samplers.latent.layout import members_of
from preflearn.models.mallows.samplers.proposals import copy


@kernel
def carry_all(
    ranks: Array, alike: Array, labels: Array, old: Array, new: Array, queues: Queues
) -> None:
    """Carry each column from her cluster's `old` consensus to its `new` one."""
    for cluster in range(len(old)):
        members = members_of(labels, cluster)
        carried = np.empty((len(ranks), len(members)), dtype=np.int16)
        carry(ranks, members, alike, members, old[cluster], new[cluster], carried, queues)
        for item in range(len(ranks)):
            for j in range(len(members)):
                ranks[item, np.uint32(members[j])] = carried[item, j]


@kernel
def follow(
    stream: Array,
    problem: Problem,
    draws: Parameters,
    now: Parameters,
    spare: Parameters,
    labels: Array,
    moving_labels: Array | None,
    effort: Effort,
    steps: int,
    space: Space,
    out_ranks: Array,
    out_labels: Array,
) -> None:
    """Carry the rankings to each draw in turn, move them for some `steps`, and write them out.

    `moving_labels` are the `labels` as `advance` takes them.
    """
    ranks = problem.whole.ranks
    no_modes = now.orders[:0]
    totals = np.empty(1)
    for draw in range(len(draws.orders)):
        if space.swaps.scratch.stop[0]:
            return
        carry_all(
            ranks, problem.columns.alike, labels, now.orders, draws.orders[draw], space.queues
        )
        _load(draws, draw, now)
        advance(stream, problem, now, moving_labels, effort, no_modes, space, steps, spare, totals)
        for j, cluster in enumerate(labels):
            out_labels[j, draw] = cluster
            for item in range(len(ranks)):
                out_ranks[j, draw, item] = ranks[item, j] + 1


@helper
def _load(draws: Parameters, draw: int, now: Parameters) -> None:
    for c in range(len(now.orders)):
        copy(draws.orders[draw, c], now.orders[c])
    copy(draws.log_rates[draw], now.log_rates)
    copy(draws.log_weights[draw], now.log_weights)
    copy(draws.mistakes[draw], now.mistakes)
