"""The likelihood by annealed importance sampling (Neal, 2001), where it has no exact form.

Copies of each profile's ranking start at random within its blocks. Over many levels they are
pulled toward the consensus and made to respect its edges.
"""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.random import generator
from preflearn.models.mallows.choose_sampler import choose_moves
from preflearn.models.mallows.likelihood.distances import distances
from preflearn.models.mallows.likelihood.mistakes import fill_penalties
from preflearn.models.mallows.parameters import Options, Parameters
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.latent import swaps
from preflearn.models.mallows.samplers.latent.layout import Group, lay_out, sweep_seconds
from preflearn.permutations.partition import log_z
from preflearn.stopping import batches, run_stoppable

_NUMBERS_AT_ONCE = 2**18
_SWEEPS_A_LEVEL = 2
_SECONDS_TO_SHUFFLE_A_RANK = 5e-8


def annealing_seconds(profiles: Profiles, options: Options, copies: int, levels: int) -> float:
    """The rough cost of `annealed_log_likelihoods`."""
    moves = choose_moves(profiles, options)._replace(neighbour_swaps=False)
    # Weighing the rankings costs about as much as one more sweep.
    level = (_SWEEPS_A_LEVEL + 1) * sweep_seconds(profiles, options, moves)
    return copies * (levels * level + _SECONDS_TO_SHUFFLE_A_RANK * int(profiles.sizes.sum()))


def annealed_log_likelihoods(
    stream: Array,
    profiles: Profiles,
    options: Options,
    at: Parameters,
    cluster: int,
    copies: int,
    levels: int,
) -> Array:
    """Each profile's log-likelihood in one cluster."""
    from scipy.special import gammaln, logsumexp

    n = profiles.n_items
    random = generator(stream)
    bit_sets = choose_moves(profiles, options).bit_sets
    found = np.zeros(len(profiles))
    for batch in batches(copies * profiles.sizes, _NUMBERS_AT_ONCE):
        some = profiles.take(np.arange(batch.start, batch.stop))
        copied = some.take(np.arange(len(some)).repeat(copies))
        group, _ = lay_out(copied, bit_sets=bit_sets and copied.edges.size > 0)
        _shuffle_within_blocks(random, copied, group.ranks.T[: len(copied)])
        log_weights = np.zeros(len(group.people))
        space = swaps.new_space(options.distance, group, swaps.even_focus(n))
        run_stoppable(
            space.scratch.stop,
            annealing_seconds(some, options, copies, levels),
            _anneal,
            stream,
            options.distance,
            group,
            at.orders[cluster].astype(np.int32),
            math.exp(at.log_rates[cluster]),
            options.mistakes.kind,
            at.mistakes,
            levels,
            space,
            log_weights,
        )
        by_profile = log_weights[: len(copied)].reshape(-1, copies)
        log_starts = gammaln(some.block_totals() + 1).sum(axis=1)
        found[batch] = logsumexp(by_profile, axis=1, b=1 / copies) + log_starts
    return found - log_z(options.dispersion.table, float(at.log_rates[cluster]))


def _shuffle_within_blocks(random: np.random.Generator, profiles: Profiles, out: Array) -> None:
    positions = np.take_along_axis(profiles.ranks, np.argsort(profiles.blocks, axis=1), axis=1)
    items = np.argsort(profiles.blocks + random.random(profiles.blocks.shape), axis=1)
    np.put_along_axis(out, items, positions, axis=1)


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
    space: swaps.Space,
    log_weights: Array,
) -> None:
    n = len(order)
    own = np.empty(len(log_weights))
    earlier_power = 0.0
    for level in range(1, levels + 1):
        if space.scratch.stop[0]:
            return
        power = (level / levels) ** 2
        distances(distance, group.ranks, order, 0, n - 1, own, space.scratch)
        for j in range(len(log_weights)):
            log_weights[j] -= (power - earlier_power) * rate * own[j]
        # Breaking a certain edge comes to cost more than any distance that it could save.
        forbidden = (6 + 3 * rate) * power / (1.1 - power)
        swaps.add_edge_penalties(group, space.penalties, 1.0, log_weights)
        fill_penalties(kind, mistakes, forbidden, power, space.penalties)
        swaps.add_edge_penalties(group, space.penalties, -1.0, log_weights)
        for _ in range(_SWEEPS_A_LEVEL):
            swaps.sweep(stream, distance, group, order, power * rate, 0.0, n - 1.0, True, space)
        earlier_power = power
