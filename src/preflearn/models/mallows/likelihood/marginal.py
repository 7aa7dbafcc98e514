"""The exact likelihood of each profile, with the assessor's own full ranking summed out.

Its log is -rate × (the distance of the placed items) + (the log weights of its open parts) - log Z.
An *open part* is a block of several items or, with edges or under Ulam, the whole profile.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.data.ragged import distinct_rows
from preflearn.deadline import out_of_time
from preflearn.models.mallows.likelihood import blocks, completions, partial_orders, tails
from preflearn.models.mallows.likelihood.completions import NO_COMPLETIONS, Completions
from preflearn.models.mallows.likelihood.distances import (
    ITEMWISE,
    LOCAL,
    Scratch,
    distances,
    new_scratch,
    padded,
)
from preflearn.models.mallows.likelihood.partial_orders import NO_LATTICE, Lattice
from preflearn.models.mallows.profiles import Profiles
from preflearn.permutations.distances import CAYLEY, FOOTRULE, HAMMING, KENDALL, SPEARMAN, ULAM
from preflearn.permutations.partition import log_z, partition_table
from preflearn.stopping import batches, run_stoppable

_UNPLACED = -1


class Marginal(NamedTuple):
    """Profiles as columns, padded with ones that nobody gave, and their distinct open parts.

    Attributes:
        ranks: Items by columns, and negative for an item in an open part.
        holds, fills, sizes: The items, the positions and the size of each distinct block.
        tails: The set of items of each block that is weighed as a tail.
        lattice: The distinct profiles with edges. As open parts they come after the blocks.
        completions: The distinct profiles with open blocks under Ulam, which are then all parts.
        owners, parts: Profile `owners[i]` has the open part `parts[i]`.
        seconds: The rough cost of one likelihood.
    """

    distance: int
    partition: Array
    ranks: Array
    people: Array
    holds: Array
    fills: Array
    sizes: Array
    tails: Array
    lattice: Lattice
    completions: Completions
    owners: Array
    parts: Array
    seconds: float

    @property
    def has_blocks(self) -> bool:
        return len(self.sizes) + self.completions.n_profiles > 0

    @property
    def n_parts(self) -> int:
        return len(self.sizes) + self.lattice.n_orders + self.completions.n_profiles


class Space(NamedTuple):
    """One thread's working space."""

    blocks: blocks.Space
    tails: tails.Space
    lattice: Array
    completions: completions.Space
    scratch: Scratch


class _Blocks(NamedTuple):
    """Blocks of several items, each with a key that equal ones share."""

    owners: Array
    sizes: Array
    keys: Array


def marginal_of(
    profiles: Profiles, distance: int, most_links: float, most_seconds: float = math.inf
) -> Marginal | None:
    """The profiles in the form that the kernels need.

    It is None if their likelihood has no exact form, if the lattice would have more than
    `most_links`, if the blocks are seen to cost more than `most_seconds`, or if the time is out.
    """
    n = profiles.n_items
    has_edges = np.diff(profiles.edge_starts) > 0
    with_edges = np.flatnonzero(has_edges)
    found = _lattice_of(profiles, with_edges, distance, most_links)
    if found is None or (distance == KENDALL and not profiles.contiguous):
        return None
    lattice, whole_part = found
    whole_rows = with_edges
    open_rows = np.flatnonzero(~profiles.complete & ~has_edges)
    listed = NO_COMPLETIONS
    if distance == ULAM and len(open_rows) and n <= completions.MOST_ITEMS:
        listed, whole_part = completions.build(profiles.take(open_rows))
        whole_rows = open_rows
        open_rows = open_rows[:0]

    ranks = np.full((n, padded(len(profiles))), _UNPLACED, np.int16)
    ranks[:, : len(profiles)] = profiles.blocks.T
    ranks[:, whole_rows] = _UNPLACED
    open_blocks = _open_blocks(profiles, open_rows, distance, most_seconds, ranks)
    if open_blocks is None:
        return None
    first, block = distinct_rows(open_blocks.keys)
    holds = fills = np.zeros((len(first), n), dtype=bool)
    if distance not in blocks.BY_SIZE:
        both = np.unpackbits(open_blocks.keys[first], axis=1, count=2 * n).view(bool)
        holds = both[:, :n].copy()
        fills = both[:, n:].copy()
    people = np.zeros(ranks.shape[1])
    people[: len(profiles)] = profiles.people
    sizes = open_blocks.sizes[first]
    sets = tails.sets_of_tails(distance, holds, fills, sizes)
    each_item = 0.2 if distance in ITEMWISE else 0.2 + 0.02 * n
    nanoseconds = 200 + len(people) * (n * each_item + 3)
    nanoseconds += blocks.weighing_nanoseconds(distance, n, sizes[sets == tails.NO_TAIL])
    nanoseconds += len(lattice.sources) + (tails.pass_nanoseconds(n) if sets.any() else 0)
    nanoseconds += listed.nanoseconds
    return Marginal(
        distance,
        partition_table(n, distance),
        ranks,
        people,
        holds,
        fills,
        sizes,
        sets,
        lattice,
        listed,
        np.append(open_blocks.owners, whole_rows).astype(np.uint32),
        np.append(block, len(first) + whole_part).astype(np.uint32),
        1e-9 * nanoseconds,
    )


def _lattice_of(
    profiles: Profiles, rows: Array, distance: int, most_links: float
) -> tuple[Lattice, Array] | None:
    """That of the `rows`, which have edges, and which of its partial orders each is."""
    if not len(rows):
        return NO_LATTICE, rows
    if distance not in LOCAL or profiles.n_items > partial_orders.MOST_ITEMS:
        return None
    if most_links == 0 or profiles.edges.repeats.any():
        return None
    return partial_orders.build(profiles.take(rows), most_links)


def _open_blocks(
    profiles: Profiles, rows: Array, distance: int, most_seconds: float, ranks: Array
) -> _Blocks | None:
    """Those of the `rows`, whose items are marked in `ranks`; or None, as in `marginal_of`."""
    n = profiles.n_items
    pieces = []
    # A profile has at most n / 2 open blocks, and each takes a row of n.
    for batch in batches(np.full(len(rows), n + n * n // 64)):
        some = profiles.take(rows[batch])
        all_sizes = some.block_totals()
        owners, names = np.nonzero(all_sizes > 1)
        sizes = all_sizes[owners, names]
        if not _has_weights(distance, sizes, len(some)):
            return None
        # Under Kendall, tied items keep their shared rank, and so are ordered against the others.
        if distance != KENDALL:
            is_open = np.take_along_axis(all_sizes, some.blocks, axis=1) > 1
            ranks[:, rows[batch]] = np.where(is_open, _UNPLACED, some.blocks).T
        if distance in blocks.BY_SIZE:
            keys = sizes[:, None]
        else:
            holds = some.blocks[owners] == names[:, None]
            fills = some.blocks_by_position()[owners] == names[:, None]
            keys = np.packbits(np.hstack([holds, fills]), axis=1)
        if len(some) < len(rows) and most_seconds < math.inf:
            distinct = sizes[distinct_rows(keys)[0]]
            if 1e-9 * blocks.weighing_nanoseconds(distance, n, distinct) > most_seconds:
                return None
        pieces.append(_Blocks(rows[batch][owners], sizes, keys))
    if out_of_time():
        return None
    if not pieces:
        return _Blocks(rows, np.empty(0, np.int64), np.empty((0, 2 * n), np.uint8))
    return _Blocks(*map(np.concatenate, zip(*pieces, strict=True)))


def _has_weights(distance: int, sizes: Array, n_profiles: int) -> bool:
    """Whether `blocks.log_weight` is exact for the blocks of some incomplete profiles."""
    if distance == CAYLEY:
        return len(sizes) == n_profiles
    if distance == SPEARMAN:
        return bool(sizes.max() <= blocks.MOST_SPEARMAN_ITEMS)
    return distance in (FOOTRULE, KENDALL, HAMMING)


def new_space(marginal: Marginal) -> Space:
    n, width = marginal.ranks.shape
    for_lattice = np.empty(len(marginal.lattice.sets) + n)
    for_tails = tails.new_space(marginal.tails, n)
    scratch = new_scratch(marginal.distance, n, width)
    for_completions = completions.new_space(marginal.completions)
    return Space(blocks.new_space(n), for_tails, for_lattice, for_completions, scratch)


def log_likelihoods(marginal: Marginal, orders: Array, log_rates: Array) -> Array:
    """The log-likelihood of each profile (columns, padding included) under each order (rows)."""
    out = np.empty((len(orders), len(marginal.people)))
    orders = np.ascontiguousarray(orders, np.int32)
    log_rates = np.ascontiguousarray(log_rates)
    space = new_space(marginal)
    weights = np.zeros(marginal.n_parts)
    stop = space.scratch.stop
    seconds = marginal.seconds * len(orders)
    run_stoppable(stop, seconds, _log_likelihoods, marginal, orders, log_rates, space, weights, out)
    return out


@kernel
def _log_likelihoods(
    marginal: Marginal, orders: Array, log_rates: Array, space: Space, weights: Array, out: Array
) -> None:
    last = orders.shape[1] - 1
    for row in range(len(orders)):
        order = orders[row]
        distances(marginal.distance, marginal.ranks, order, 0, last, out[row], space.scratch)
        weigh_parts(marginal, order, order, 0, -1, log_rates[row], weights, space)
        combine(marginal, out[row], weights, log_rates[row], out[row])


@helper
def weigh_parts(
    marginal: Marginal,
    order: Array,
    before: Array,
    low: int,
    high: int,
    log_rate: float,
    weights: Array,
    space: Space,
) -> None:
    """The log weight of every open part.

    If `low` <= `high`, `weights` are those for the order `before`, which differs from `order` in
    those positions only, and the blocks that this does not affect are skipped.
    """
    if not len(weights):
        return
    rate = math.exp(log_rate)
    distance = marginal.distance
    if distance == ULAM:
        completions.weigh(marginal.completions, order, rate, space.completions, weights)
        return
    n_blocks = len(marginal.sizes)
    if marginal.lattice.n_orders:
        rest = weights[n_blocks:]
        partial_orders.weigh(marginal.lattice, distance, order, rate, space.lattice, rest)
    blocks.prepare(distance, len(order), rate, space.blocks.shared)
    has_tails = tails.weigh_tails(distance, order, rate, space.tails)
    for block in range(n_blocks):
        if has_tails and marginal.tails[block] != tails.NO_TAIL:
            weights[block] = math.log(space.tails.weights[marginal.tails[block]])
            continue
        holds = marginal.holds[block]
        affected = high < low
        for p in range(low, high + 1):
            affected |= holds[order[p]] != holds[before[p]]
        if affected and not space.scratch.stop[0]:
            fills = marginal.fills[block]
            size = marginal.sizes[block]
            weight = blocks.log_weight(distance, holds, fills, size, order, rate, space.blocks)
            weights[block] = weight


@helper
def combine(marginal: Marginal, placed: Array, weights: Array, log_rate: float, out: Array) -> None:
    """Each profile's log-likelihood, from the distance of its `placed` items and the weights."""
    rate = math.exp(log_rate)
    constant = log_z(marginal.partition, log_rate)
    for j in range(len(out)):
        out[j] = -rate * placed[j] - constant
    for i in range(len(marginal.owners)):
        out[marginal.owners[i]] += weights[marginal.parts[i]]
