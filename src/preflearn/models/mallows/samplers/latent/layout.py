"""The assessors' own full rankings, laid out for the kernels: one column for each person."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.data.ragged import counting, offsets_of
from preflearn.deadline import out_of_time
from preflearn.models.mallows.choose_sampler import LatentMoves
from preflearn.models.mallows.likelihood.distances import LANES, padded
from preflearn.models.mallows.likelihood.mistakes import (
    LOST,
    MUST_LOSE,
    MUST_WIN,
    N_ROLES,
    WON,
    penalty_offset,
)
from preflearn.models.mallows.parameters import Options
from preflearn.models.mallows.profiles import Profiles
from preflearn.permutations.distances import CAYLEY, KENDALL, ULAM
from preflearn.stopping import batches

# The bits in a word of a bit set, and the two sets that each item has.
WORD = 16
BEATS, BEATEN_BY = range(2)
HAS_EDGE = -1


class ItemEdges(NamedTuple):
    """Each edge twice, once for each of its items. Those of item i start at `starts[i]`.

    Attributes:
        columns, others: Whose edge it is, and its other item.
        offsets: The `penalty_offset` of the item's role in it.
        repeats: How often it counts, which is once for a certain one.
    """

    starts: Array
    columns: Array
    others: Array
    offsets: Array
    repeats: Array


class Group(NamedTuple):
    """People who share a consensus. The last columns are padding, and stand for no people.

    Attributes:
        ranks, blocks: Items by columns.
        members: Each column's number among all the columns.
        bit_sets: The edges once more, or empty. `bit_sets[i, w, BEATS, j]` has the items of word w
            that item i beats in column j.
    """

    ranks: Array
    blocks: Array
    people: Array
    members: Array
    edges: ItemEdges
    bit_sets: Array


class Columns(NamedTuple):
    """What never changes about all the columns.

    Attributes:
        size: The columns that are not padding.
        alike: Like `blocks`, but `HAS_EDGE` for an item with one. Items alike can trade places.
        starts, winners, losers, repeats: The edges by column, as in `Edges`.
    """

    size: int
    alike: Array
    starts: Array
    winners: Array
    losers: Array
    repeats: Array


def lay_out(profiles: Profiles, *, bit_sets: bool) -> tuple[Group, Columns]:
    """Each profile as a column, at the ranking that it holds. Out of time, edges are left out."""
    size, n = profiles.blocks.shape
    width = padded(size + 1)
    ranks = np.repeat(np.arange(n, dtype=np.int16), width).reshape(n, width)
    blocks = ranks.copy()
    people = np.zeros(width)
    ranks[:, :size] = profiles.ranks.T
    blocks[:, :size] = profiles.blocks.T
    people[:size] = profiles.people

    edges = profiles.edges
    alike = blocks.copy() if edges.size else blocks
    words = -(-n // WORD) if bit_sets else 0
    bits = np.zeros((n, words, 2, width), dtype=np.uint16)
    members = np.arange(width, dtype=np.int32)
    group = Group(ranks, blocks, people, members, _item_edges(profiles, alike, bits), bits)
    starts = np.append(profiles.edge_starts, np.full(width - size, edges.size))
    return group, Columns(size, alike, starts, edges.winners, edges.losers, edges.repeats)


def _item_edges(profiles: Profiles, alike: Array, bit_sets: Array) -> ItemEdges:
    """Sort the edges by item, a batch of profiles at a time, and mark them in the two arrays."""
    n = profiles.n_items
    edges = profiles.edges
    starts = offsets_of(np.bincount(edges.winners, None, n) + np.bincount(edges.losers, None, n))
    columns, others, offsets = np.zeros((3, 2 * edges.size), dtype=np.uint32)
    repeats = np.zeros(2 * edges.size, dtype=np.float32)
    role_offsets = np.array([penalty_offset(role, n) for role in range(N_ROLES)])
    filled = starts[:-1].copy()
    for rows in batches(2 * np.diff(profiles.edge_starts)):
        some = edges.take(slice(profiles.edge_starts[rows.start], profiles.edge_starts[rows.stop]))
        item = np.concatenate([some.winners, some.losers])
        other = np.concatenate([some.losers, some.winners])
        column = np.tile(some.profiles, 2)
        role = np.where(some.repeats > 0, [[WON], [LOST]], [[MUST_WIN], [MUST_LOSE]]).ravel()
        alike[item, column] = HAS_EDGE
        if bit_sets.size:
            side = np.repeat([BEATS, BEATEN_BY], some.size)
            bit = (1 << other % WORD).astype(np.uint16)
            np.add.at(bit_sets, (item, other // WORD, side, column), bit)
        # Within an item they go by the other item, so that a kernel reads few rows at a time.
        by_item = np.lexsort((other.astype(np.int16), item.astype(np.int16)))
        counts = np.bincount(item, minlength=n)
        places = np.repeat(filled, counts) + counting(counts)
        filled += counts
        columns[places] = column[by_item]
        others[places] = other[by_item]
        offsets[places] = role_offsets[role[by_item]]
        repeats[places] = np.tile(np.maximum(some.repeats, 1), 2)[by_item]
    if out_of_time():
        starts[:] = 0
    return ItemEdges(starts, columns, others, offsets, repeats)


def sweep_seconds(profiles: Profiles, options: Options, moves: LatentMoves) -> float:
    """The rough cost of offering each item a swap in a column for each profile."""
    n = profiles.n_items
    nanoseconds = 0.7
    if moves.bit_sets:
        nanoseconds += 1 + n / 30
    else:
        nanoseconds += 6 * profiles.edges.size / profiles.blocks.size
    if moves.neighbour_swaps:
        nanoseconds += 2 + n / 50
    if options.distance == KENDALL:
        nanoseconds += 0.02 * n
    elif options.distance == CAYLEY:
        nanoseconds += 4 + 0.2 * n
    elif options.distance == ULAM:
        nanoseconds += 0.5 * n * (1 + n // 64)
    return 3e-7 + 1e-9 * n * (100 + padded(len(profiles) + 1) * nanoseconds)


@kernel
def members_of(labels: Array, cluster: int) -> Array:
    """The columns of a cluster, padded with the first column that is nobody's."""
    members = np.empty(len(labels) + LANES, dtype=np.int32)
    count = 0
    for column in range(len(labels)):
        # Every column is written, and only a member is kept. That needs no branch.
        members[count] = column
        count += labels[column] == cluster
    width = max(-(-count // LANES), 1) * LANES
    for k in range(count, width):
        members[k] = len(labels)
    return members[:width]


@kernel
def subgroup(whole: Group, members: Array) -> Group:
    """A copy of some columns."""
    n = len(whole.ranks)
    width = len(members)
    words = whole.bit_sets.shape[1]
    ranks = np.empty((n, width), dtype=np.int16)
    blocks = np.empty((n, width), dtype=np.int16)
    bit_sets = np.empty((n, words, 2, width), dtype=np.uint16)
    people = np.empty(width)
    new_column = np.full(len(whole.people), -1)
    for j in range(width):
        people[j] = whole.people[members[j]]
        new_column[members[j]] = j
    old = whole.edges
    new = ItemEdges(
        np.zeros(n + 1, dtype=np.int64),
        np.empty_like(old.columns),
        np.empty_like(old.others),
        np.empty_like(old.offsets),
        np.empty_like(old.repeats),
    )
    kept = 0
    for item in range(n):
        for j in range(width):
            member = np.uint32(members[j])
            ranks[item, j] = whole.ranks[item, member]
            blocks[item, j] = whole.blocks[item, member]
        for word in range(words):
            for side in range(2):
                source = whole.bit_sets[item, word, side]
                out = bit_sets[item, word, side]
                for j in range(width):
                    out[j] = source[np.uint32(members[j])]
        for k in range(old.starts[item], old.starts[item + 1]):
            column = new_column[old.columns[k]]
            new.columns[kept] = column
            new.others[kept] = old.others[k]
            new.offsets[kept] = old.offsets[k]
            new.repeats[kept] = old.repeats[k]
            kept += column >= 0
        new.starts[item + 1] = kept
    return Group(ranks, blocks, people, members, new, bit_sets)
