"""The assessors' own full rankings, laid out for the kernels: one column for each person."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.data.ragged import offsets_of
from preflearn.models.mallows.likelihood import distances as columns
from preflearn.models.mallows.likelihood.mistakes import (
    LOGISTIC,
    LOST,
    MUST_LOSE,
    MUST_WIN,
    NONE,
    WON,
)
from preflearn.models.mallows.profiles import Evidence

_LANES = columns.LANES
TILE = 128
# A joint sweep starts each of its moves from one of this many positions.
FOCUS = 8
WORD = 16
_MOST_MASKED_ITEMS = 128


class Group(NamedTuple):
    """People who share a consensus. The last columns are padding, with a count of 0.

    Attributes:
        ranks, cells: Items by columns.
        members: Each column's number among all the people.
        starts, edges, repeats: `edges[:, starts[i]:starts[i + 1]]` are those of item i, as rows
            of column, other item, and offset in the table of penalties.
        masks: The same edges as bit sets, or empty. `masks[i, w, 0, j]` has the items of word w
            that item i beats in column j, and `masks[i, w, 1, j]` those that beat it.
    """

    ranks: Array
    cells: Array
    counts: Array
    members: Array
    starts: Array
    edges: Array
    repeats: Array
    masks: Array


class People(NamedTuple):
    """What never changes about all the columns.

    Attributes:
        size: The columns that are not padding.
        alike: Like `cells`, but -1 for an item with an edge: items alike can trade places freely.
        starts, winners, losers, repeats: The edges by column; 0 repeats marks a certain one.
    """

    size: int
    alike: Array
    starts: Array
    winners: Array
    losers: Array
    repeats: Array


class Buffers(NamedTuple):
    """Working space for one thread. `focus` has the positions that a joint sweep starts from."""

    focus: Array
    change: Array
    penalty: Array
    noise: Array
    apart: Array
    proposed: Array
    penalties: Array
    homes: Array
    walls: Array
    bars: Array
    slots: Array
    columns: columns.Scratch


def one_each(evidence: Evidence, *, mixture: bool) -> Evidence:
    """A profile for each person. In a single group, those with nothing latent stay counted."""
    shared = evidence.settled & (not mixture)
    copies = np.where(shared, 1, evidence.counts)
    if (copies == 1).all():
        return evidence
    rows = np.repeat(np.arange(len(copies)), copies)
    return evidence.take(rows, np.where(shared, evidence.counts, 1)[rows])


def lay_out(evidence: Evidence, mistakes: int) -> tuple[Group, People]:
    """Each profile as a column, at the ranking that the evidence holds."""
    size, n = evidence.cells.shape
    width = columns.padded(size + 1)
    ranks = np.repeat(np.arange(n, dtype=np.int16), width).reshape(n, width)
    cells, counts = ranks.copy(), np.zeros(width)
    ranks[:, :size], cells[:, :size], counts[:size] = (
        evidence.ranks.T, evidence.cells.T, evidence.counts,
    )  # fmt: skip
    who, winners, losers, repeats = evidence.edges
    items, alike = np.concatenate([winners, losers]), cells.copy() if len(who) else cells
    alike[items, np.tile(who, 2)] = -1
    kinds = np.where(repeats > 0, [[WON], [LOST]], [[MUST_WIN], [MUST_LOSE]]).ravel()
    edges = np.array([np.tile(who, 2), np.concatenate([losers, winners]), (2 * kinds + 1) * n])
    by_item = np.lexsort((edges[1], items))
    group = Group(
        ranks,
        cells,
        counts,
        np.arange(width, dtype=np.int32),
        offsets_of(np.bincount(items, minlength=n)),
        np.ascontiguousarray(edges[:, by_item], dtype=np.uint32),
        np.tile(np.maximum(repeats, 1), 2)[by_item].astype(np.float32),
        _masks(evidence, mistakes, width),
    )
    starts = offsets_of(np.bincount(who, minlength=width))
    return group, People(size, alike, starts, winners, losers, repeats)


def _masks(evidence: Evidence, mistakes: int, width: int) -> Array:
    """Bit sets are faster than lists if edges are many, and serve if each costs the same."""
    (size, n), (who, winners, losers, repeats) = evidence.cells.shape, evidence.edges
    even = mistakes != LOGISTIC and (repeats == (mistakes != NONE)).all()
    used = even and n <= _MOST_MASKED_ITEMS and 150 * len(who) > size * n * (n + WORD)
    masks = np.zeros((n, used * -(-n // WORD), 2, width), dtype=np.uint16)
    for side, (item, other) in enumerate([(winners, losers), (losers, winners)] * int(used)):
        np.add.at(
            masks[:, :, side], (item, other // WORD, who), (1 << other % WORD).astype(np.uint16)
        )
    return masks


def new_buffers(distance: int, group: Group, *, walks: bool = False) -> Buffers:
    n, width = group.ranks.shape
    walked = n * walks
    return Buffers(
        np.arange(n).repeat(FOCUS),
        np.empty(width, dtype=np.int32),
        np.empty(width + 1, dtype=np.float32),
        np.empty(width + 32, dtype=np.float32),
        np.empty(width),
        np.empty(width),
        np.zeros(8 * n, dtype=np.float32),
        np.empty((walked + 1, TILE), dtype=np.int32),
        np.empty((walked, TILE), dtype=np.int16),
        np.empty((walked, -(-walked // 32), TILE), dtype=np.int32),
        np.empty((4, n), dtype=np.int32),
        columns.new_scratch(distance, n, width),
    )


@kernel
def members_of(labels: Array, cluster: int) -> Array:
    """The columns of a cluster, padded with the first column that is nobody's."""
    members, count = np.empty(len(labels) + _LANES, dtype=np.int32), 0
    for column in range(len(labels)):
        members[count] = column
        count += labels[column] == cluster
    width = max(-(-count // _LANES), 1) * _LANES
    for k in range(count, width):
        members[k] = len(labels)
    return members[:width]


@kernel
def subgroup(whole: Group, members: Array) -> Group:
    """A copy of some columns."""
    n, width = len(whole.ranks), len(members)
    ranks, cells = np.empty((n, width), dtype=np.int16), np.empty((n, width), dtype=np.int16)
    counts, column_of = np.empty(width), np.full(len(whole.counts), -1)
    for j in range(width):
        counts[j], column_of[members[j]] = whole.counts[members[j]], j
    starts, kept = np.zeros(n + 1, dtype=np.int64), 0
    edges, repeats = np.empty_like(whole.edges), np.empty_like(whole.repeats)
    masks = np.empty((n, whole.masks.shape[1], 2, width), dtype=np.uint16)
    for item in range(n):
        for j in range(width):
            member = np.uint32(members[j])
            ranks[item, j], cells[item, j] = whole.ranks[item, member], whole.cells[item, member]
        for word in range(masks.shape[1]):
            for side in range(2):
                source, out = whole.masks[item, word, side], masks[item, word, side]
                for j in range(width):
                    out[j] = source[np.uint32(members[j])]
        for k in range(whole.starts[item], whole.starts[item + 1]):
            column = column_of[whole.edges[0, k]]
            edges[0, kept], repeats[kept] = column, whole.repeats[k]
            edges[1, kept], edges[2, kept] = whole.edges[1, k], whole.edges[2, k]
            kept += column >= 0
        starts[item + 1] = kept
    return Group(ranks, cells, counts, members, starts, edges, repeats, masks)


@helper
def carry(
    ranks: Array, column: int, alike: Array, old: Array, new: Array, out: Array, slots: Array
) -> None:
    """Carry one ranking from the consensus `old` over to `new`, and write it to `out`.

    Among items that are alike, the k-th best in `new` takes the position of the k-th best in `old`.
    The data hold as before, and carrying the ranking back undoes it.
    """
    head, link = slots[0], slots[1]
    for p in range(len(old) - 1, -1, -1):
        item = np.uint32(old[p])
        if alike[item] >= 0:
            cell = np.uint32(alike[item])
            link[item], head[cell] = head[cell], item
    for p in range(len(new)):
        item = source = np.uint32(new[p])
        if alike[item] >= 0:
            cell = np.uint32(alike[item])
            source = np.uint32(head[cell])
            head[cell] = link[source]
        out[item] = ranks[source, column]
