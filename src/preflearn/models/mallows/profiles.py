"""What the data say about each assessor's own full ranking.

All kinds of data come down to two things. A *block* is a set of items that fill a known set of
positions in an unknown order: a ranked item is a block of one, and a tie, the clicked items and
the unranked items of a top-k list are larger ones. An *edge* puts one item above another, either
for certain or, with mistakes, probably. One assessor's blocks and edges are her *profile*.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.data.ragged import distinct_rows, offsets_of, spans
from preflearn.data.whole_people import Leanings, are_whole, whole_people
from preflearn.errors import DataError
from preflearn.stopping import batches

NOTHING_TO_FIT = "No assessor prefers any item to another, so there is nothing to fit."


class Edges(NamedTuple):
    """Preferences, sorted by the profile that has them.

    Attributes:
        repeats: How often the person gave a comparison that may be a mistake; 0 if it is certain.
    """

    profiles: Array
    winners: Array
    losers: Array
    repeats: Array

    @property
    def size(self) -> int:
        return len(self.profiles)

    def take(self, which: Array | slice) -> "Edges":
        return Edges(*(column[which] for column in self))


NO_EDGES = Edges(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))


@dataclass(frozen=True)
class Profiles:
    """A row for each profile. Ranks and positions count from 0.

    Attributes:
        blocks: For each profile and item, the item's block, named by its first position. Where
            all the rankings are complete, it may be the same array as `ranks`.
        ranks: For each profile, one ranking that agrees with it.
        people: How many people gave each profile. With sampling weights it is a fraction.
        of_assessor: Each assessor's profile.
    """

    blocks: Array
    ranks: Array
    edges: Edges
    people: Array
    of_assessor: Array

    @classmethod
    def blank(cls, n_items: int) -> "Profiles":
        """The profile of one person who has said nothing."""
        blocks = np.zeros((1, n_items), dtype=np.int16)
        ranks = np.arange(n_items, dtype=np.int16)[None]
        return cls(blocks, ranks, NO_EDGES, np.ones(1), np.zeros(1, np.int64))

    def __len__(self) -> int:
        return len(self.people)

    @property
    def n_items(self) -> int:
        return int(self.blocks.shape[1])

    @cached_property
    def n_people(self) -> float:
        return float(self.people.sum())

    @cached_property
    def complete(self) -> Array:
        """Which profiles have only blocks of one item, and so one possible ranking."""
        if self.blocks is self.ranks:
            return np.ones(len(self), dtype=bool)
        return np.asarray((self.blocks == self.ranks).all(axis=1))

    @cached_property
    def contiguous(self) -> bool:
        """Whether every block is a run of neighbouring positions, as it is without gaps."""
        if self.blocks is self.ranks:
            return True
        by_position = self.blocks_by_position()
        return bool((by_position[:, 1:] >= by_position[:, :-1]).all())

    @cached_property
    def edge_starts(self) -> Array:
        """Where each profile's edges start, and where the last one's end."""
        rows = np.arange(len(self) + 1, dtype=self.edges.profiles.dtype)
        return np.searchsorted(self.edges.profiles, rows)

    @cached_property
    def says_something(self) -> Array:
        """Which profiles prefer some item to another, and were given by anyone."""
        prefers = self.blocks.any(axis=1) | (np.diff(self.edge_starts) > 0)
        return np.asarray(prefers & (self.people > 0))

    @property
    def sizes(self) -> Array:
        """How many numbers each profile takes, which is what `batches` go by."""
        return np.asarray(self.n_items + np.diff(self.edge_starts))

    def blocks_by_position(self) -> Array:
        """For each profile and position, the block that fills it."""
        by_position = np.empty(self.blocks.size, dtype=self.blocks.dtype)
        by_position[self._flat(self.ranks)] = self.blocks.ravel()
        return by_position.reshape(self.blocks.shape)

    def block_totals(self, values: Array | None = None) -> Array:
        """For each profile and block, its size, or else the sum of its items' `values`."""
        weights = None if values is None else values.ravel()
        return np.bincount(self._flat(self.blocks), weights, self.blocks.size).reshape(
            self.blocks.shape
        )

    def rough_ranks(self) -> Array:
        """For each profile, each item's mean rank in its block, moved by its edges, and centred."""
        rough = np.zeros(self.blocks.shape, dtype=np.float32)
        n = self.n_items
        for rows in batches(self.sizes):
            some = self.take(np.arange(rows.start, rows.stop))
            block_means = some.block_totals(some.ranks) / np.maximum(some.block_totals(), 1)
            rough[rows] = np.take_along_axis(block_means, some.blocks, axis=1) - (n - 1) / 2
            if some.edges.size:
                wins = some._times_named(some.edges.winners)
                losses = some._times_named(some.edges.losers)
                rough[rows] += n / 2 * (losses - wins) / (losses + wins + 1)
        return rough

    def take(self, rows: Array, people: Array | None = None) -> "Profiles":
        """These rows, which may repeat, as profiles with one assessor each."""
        edges = self.edges
        if edges.size:
            starts = self.edge_starts[rows]
            lengths = self.edge_starts[rows + 1] - starts
            owners = np.repeat(np.arange(len(rows), dtype=np.int32), lengths)
            edges = edges.take(spans(starts, lengths))._replace(profiles=owners)
        blocks = self.blocks[rows]
        ranks = blocks if self.blocks is self.ranks else self.ranks[rows]
        people = self.people[rows] if people is None else people
        return Profiles(blocks, ranks, edges, people, np.arange(len(rows)))

    def merged(self) -> "Profiles":
        """The same, with equal profiles as one. If any has edges, all are kept apart."""
        if self.edges.size:
            return self
        keys = self.blocks
        if not self.contiguous:
            keys = np.hstack([keys, self.blocks_by_position()])
        first, which = distinct_rows(keys)
        people = np.bincount(which, self.people)
        return replace(self.take(first, people), of_assessor=which[self.of_assessor])

    def one_each(self, *, even_complete: bool) -> "Profiles":
        """A row for each person. People with the same complete ranking may go on sharing one.

        The others' sampling weights are rounded to whole people.
        """
        shared = np.zeros(len(self), dtype=bool) if even_complete else self.complete
        copies = np.where(shared, 1, self.people)
        if (copies == 1).all():
            return self
        if self.needs_rounding(even_complete=even_complete):
            copies = whole_people(copies, Leanings.of_table(self.rough_ranks()))
        copies = np.rint(copies).astype(np.int64)
        rows = np.repeat(np.arange(len(self)), copies)
        return self.take(rows, np.where(shared, self.people, 1.0)[rows])

    def needs_rounding(self, *, even_complete: bool) -> bool:
        """Whether `one_each` changes what anyone is worth."""
        return not are_whole(self.people if even_complete else self.people[~self.complete])

    def informative(self) -> "Profiles":
        """Without the profiles that say nothing, or that nobody gave."""
        keep = self.says_something
        if not keep.any():
            raise DataError(NOTHING_TO_FIT)
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def _flat(self, positions: Array) -> Array:
        """Where each row's `positions` are in a raveled array of profiles by positions."""
        return np.ravel(positions + self.n_items * np.arange(len(self))[:, None])

    def _times_named(self, items: Array) -> Array:
        """For each profile and item, how many of its edges have that item in `items`."""
        keys = self.edges.profiles.astype(np.int64) * self.n_items + items
        return np.bincount(keys, minlength=self.blocks.size).reshape(self.blocks.shape)


def joined(pieces: list[Profiles]) -> Profiles:
    """Profiles end to end, with one assessor each."""
    if len(pieces) == 1:
        return pieces[0]
    firsts = offsets_of(np.array([len(piece) for piece in pieces])).tolist()
    renumbered = [
        piece.edges._replace(profiles=piece.edges.profiles + first)
        for piece, first in zip(pieces, firsts[:-1], strict=True)
    ]
    edges = Edges(*map(np.concatenate, zip(*renumbered, strict=True)))
    blocks = np.concatenate([piece.blocks for piece in pieces])
    ranks = blocks
    if any(piece.ranks is not piece.blocks for piece in pieces):
        ranks = np.concatenate([piece.ranks for piece in pieces])
    people = np.concatenate([piece.people for piece in pieces])
    return Profiles(blocks, ranks, edges, people, np.arange(len(people)))
