"""All that each assessor said, as orders. Assessors who said the same may share a *profile*."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Preferences
from preflearn.data.orders import Orders, answers_in, fingerprints, orders_of
from preflearn.data.ragged import counting, offsets_of, rows_of, spans
from preflearn.data.whole_people import Leanings, whole_people

NO_ROW = -1
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Ballots(NamedTuple):
    """Profile p stands for `people[p]` people, who each gave rows `starts[p]` to `starts[p + 1]`.

    With sampling weights that is a fraction. A tie is an unknown order here, so a tied comparison
    has no row.

    Attributes:
        offsets, entries, sizes: As in `Orders`. `sizes` is empty if there are no ties.
        stages: How many of a row's entries are above its last block.
        repeats: How many times one person gave the row.
        tied: The size of the row's largest tie above its last block, or 0.
        most_entries, widest_tie: The most entries that one profile has, and one tie.
    """

    starts: Array
    people: Array
    offsets: Array
    entries: Array
    sizes: Array
    stages: Array
    repeats: Array
    tied: Array
    most_entries: int
    widest_tie: int

    @classmethod
    def of(cls, starts: Array, people: Array, rows: Orders, repeats: Array) -> Self:
        tied = np.zeros(len(rows), dtype=np.int32)
        sizes = np.empty(0, dtype=np.int32)
        if rows.sizes is not None:
            sizes = rows.sizes.astype(np.int32, copy=False)
            tied = np.maximum.reduceat(sizes, rows.offsets[:-1])
            tied[tied == 1] = 0
        return cls(
            starts=starts,
            people=people.astype(np.float64),
            offsets=rows.offsets,
            entries=rows.entries.astype(np.int32, copy=False),
            sizes=sizes,
            stages=_stages(rows),
            repeats=repeats.astype(np.float64),
            tied=tied,
            most_entries=int(np.diff(rows.offsets[starts]).max(initial=1)),
            widest_tie=int(sizes.max(initial=1)),
        )

    def between(self, first: int, stop: int) -> Self:
        """Some of the profiles. The rows keep their numbers."""
        return self._replace(starts=self.starts[first : stop + 1], people=self.people[first:stop])


@dataclass(frozen=True)
class Electorate:
    """The assessors of some data, as profiles.

    Attributes:
        profiles: Each assessor's profile.
        examples: For each profile, one of its assessors.
        own_rows: For each profile, the row of `ballots` that is her one ranking, or `NO_ROW`.
    """

    ballots: Ballots
    n_items: int
    profiles: Array
    examples: Array
    own_rows: Array

    @property
    def n_profiles(self) -> int:
        return len(self.examples)

    @cached_property
    def n_people(self) -> float:
        """How many people prefer some item to another."""
        return float(self.ballots.people[np.diff(self.ballots.starts) > 0].sum())

    def with_whole_people(self) -> "Electorate":
        ballots = self.ballots
        rows = rows_of(ballots.offsets)
        lengths = np.diff(ballots.offsets)
        # The items of a row's last block share its places.
        stages = ballots.stages[rows]
        places = counting(lengths)
        places = np.where(places < stages, places, (stages + lengths[rows] - 1) / 2)
        leads = ((lengths[rows] - 1) / 2 - places) * ballots.repeats[rows]
        leanings = Leanings(rows_of(ballots.starts)[rows], ballots.entries, leads)
        people = whole_people(ballots.people, leanings).astype(np.float64)
        return replace(self, ballots=ballots._replace(people=people))


def gather(data: Dataset, *, merge: bool) -> Electorate:
    """With `merge`, assessors whose orders are the same share a profile.

    That suits only a likelihood that depends on nothing else, such as ties or covariates. Those
    who then said nothing stand for no people.
    """
    said = _everything_said(data)
    n_assessors = len(data.assessors)
    n_rows = np.bincount(said.assessors, minlength=n_assessors)
    people = np.maximum(data.people, 1) * data.assessor_weights
    if merge:
        people[n_rows == 0] = 0
        profiles = _equal_assessors(said, n_assessors)
    else:
        profiles = np.arange(n_assessors)
    _, examples = np.unique(profiles, return_index=True)

    by_assessor = np.argsort(said.assessors, kind="stable")
    kept = by_assessor[spans(offsets_of(n_rows)[examples], n_rows[examples])]
    starts = offsets_of(n_rows[examples])
    rows = said.orders.take(kept)
    ballots = Ballots.of(starts, np.bincount(profiles, people), rows, said.repeats[kept])
    own_rows = _own_rows(starts, said.is_ranking[kept])
    return Electorate(ballots, len(data.items), profiles, examples, own_rows)


class _Said(NamedTuple):
    """Orders, and beside each: whose it is, her repeats of it, and whether it is no comparison."""

    orders: Orders
    assessors: Array
    repeats: Array
    is_ranking: Array


def _everything_said(data: Dataset) -> _Said:
    pieces = []
    for number, part in enumerate(data.parts):
        answers = answers_in(part)
        orders = strict_orders(data, answers)
        assessors = data.assessor_codes(number)[answers.assessor_codes[orders.rows]]
        is_ranking = np.full(len(orders), not isinstance(answers, Comparisons))
        pieces.append(_Said(orders, assessors, answers.repeats[orders.rows], is_ranking))
    if len(pieces) == 1:
        return pieces[0]
    return _Said(
        orders=_joined([piece.orders for piece in pieces]),
        assessors=np.concatenate([piece.assessors for piece in pieces]),
        repeats=np.concatenate([piece.repeats for piece in pieces]),
        is_ranking=np.concatenate([piece.is_ranking for piece in pieces]),
    )


def strict_orders(data: Dataset, part: Preferences) -> Orders:
    """The rows that put some item above another."""
    if not isinstance(part, Comparisons):
        orders = orders_of(data, part).unordered()
        says_something = orders.tails < orders.lengths
        return orders if says_something.all() else orders.take(says_something)
    rows = np.flatnonzero(~part.ties & (part.row_weights > 0))
    pairs = np.column_stack([part.winners[rows], part.losers[rows]])
    return Orders(
        offsets=2 * np.arange(len(rows) + 1),
        entries=data.item_codes(part)[pairs.ravel()],
        tails=np.zeros(len(rows), dtype=np.int32),
        sizes=None,
        weights=part.row_weights[rows],
        rows=rows,
    )


def _joined(pieces: list[Orders]) -> Orders:
    tied = any(piece.sizes is not None for piece in pieces)
    return Orders(
        offsets=offsets_of(np.concatenate([piece.lengths for piece in pieces])),
        entries=np.concatenate([piece.entries for piece in pieces]),
        tails=np.concatenate([piece.tails for piece in pieces]),
        sizes=np.concatenate([piece.block_sizes for piece in pieces]) if tied else None,
        weights=np.concatenate([piece.weights for piece in pieces]),
        rows=np.concatenate([piece.rows for piece in pieces]),
    )


def _stages(orders: Orders) -> Array:
    return np.asarray(orders.lengths - np.maximum(orders.tails, 1), dtype=np.int64)


def _equal_assessors(said: _Said, n_assessors: int) -> Array:
    """A number for each assessor, which those who gave the same rows, in any order, share."""
    orders = said.orders
    row_keys = fingerprints(orders.offsets, orders.entries, orders.tails, orders.block_sizes)
    # Odd factors keep all the bits of a key.
    manners = (4 * said.repeats + 2 * said.is_ranking + 1).astype(np.uint64) * _ODD_MULTIPLIER
    keys = np.zeros(n_assessors, dtype=np.uint64)
    np.add.at(keys, said.assessors, row_keys * manners)
    # With rows of one length together, the processor foresees where each loop ends.
    lengths = np.bincount(said.assessors, _stages(orders), n_assessors)
    by_length = np.argsort(lengths, kind="stable")
    profiles = np.empty(n_assessors, dtype=np.int64)
    profiles[by_length], _ = pd.factorize(keys[by_length])
    return profiles


def _own_rows(starts: Array, is_ranking: Array) -> Array:
    rankings = np.flatnonzero(is_ranking)
    owners = rows_of(starts)[rankings]
    own_rows = np.full(len(starts) - 1, NO_ROW)
    own_rows[owners] = rankings
    own_rows[np.bincount(owners, minlength=len(own_rows)) > 1] = NO_ROW
    return own_rows
