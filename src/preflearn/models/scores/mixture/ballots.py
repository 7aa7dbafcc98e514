"""All that each assessor said, with equal assessors as one *profile*."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Preferences, Rankings
from preflearn.data.orders import Orders, as_rankings, fingerprints
from preflearn.data.ragged import offsets_of, rows_of, spans
from preflearn.errors import DataError, counted
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.terms import noted_orders

_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Ballots(NamedTuple):
    """Profile p stands for `counts[p]` people, and gave the rows `starts[p]` to `starts[p + 1]`.

    Attributes:
        offsets, entries, sizes: As in `Orders`. `sizes` is empty if there are no ties.
        stages: How many of a row's entries are above its last block.
        repeats: How many times one person gave the row.
        tied: Whether the row has a tie above its last block.
        longest: The most entries, and one for each row, that a profile has.
    """

    starts: Array
    counts: Array
    offsets: Array
    entries: Array
    sizes: Array
    stages: Array
    repeats: Array
    tied: Array
    longest: int

    def between(self, first: int, stop: int) -> "Ballots":
        return self._replace(starts=self.starts[first : stop + 1], counts=self.counts[first:stop])


@dataclass(frozen=True)
class Electorate:
    """The ballots of some data.

    Attributes:
        profiles: Each assessor's profile. One who said nothing has one with a count of 0.
        own_rows: For each profile, the row that is her one ranking, or -1.
    """

    ballots: Ballots
    n_items: int
    profiles: Array
    own_rows: Array
    notes: tuple[str, ...]

    @cached_property
    def n_people(self) -> int:
        return int(self.ballots.counts.sum())

    @cached_property
    def seconds(self) -> float:
        """The rough cost of one likelihood and its gradient, for up to eight clusters."""
        rows = self.ballots
        visited = np.minimum(np.diff(rows.offsets), 2 * rows.stages).sum()
        ties = 4e-7 * (rows.sizes > 1).sum() + 2e-8 * np.diff(rows.offsets)[rows.tied].sum()
        return float(1e-6 + 1e-7 * self.n_items + 2e-8 * len(rows.stages) + 3e-9 * visited + ties)


def gather(data: Dataset) -> Electorate:
    """Every part of the data as orders, in which a tie is an unknown order."""
    noted, pieces, columns = Likelihood(len(data.items)), [], []
    for number, part in enumerate(data.parts):
        given = part if isinstance(part, Comparisons) else as_rankings(part)
        pieces.append(orders := _orders(data, given, noted))
        who = data.assessor_codes(number)[given.assessor_codes[orders.rows]]
        # A count is of people, except where one named person repeats an answer.
        crowd = isinstance(part, Rankings) or (isinstance(part, Comparisons) and part.anonymous)
        kinds = np.full((2, len(who)), [[crowd], [isinstance(given, Rankings)]])
        columns.append(np.vstack([who, given.counts[orders.rows], kinds]).astype(np.int64))
    who, repeats, crowd, ranking = np.hstack(columns)
    orders, everyone = _joined(pieces), len(data.assessors)
    people = np.zeros(everyone, dtype=np.int64)
    np.gcd.at(people, who, repeats * crowd)
    people[who] = np.maximum(people[who], 1)
    repeats = np.where(crowd, repeats // people[who], repeats)

    keys = np.zeros(everyone, dtype=np.uint64)
    rows = fingerprints(orders.offsets, orders.entries, orders.tails, orders.block_sizes)
    np.add.at(keys, who, rows * ((4 * repeats + 2 * ranking + 1).astype(np.uint64) * _MIXER))
    stages = orders.lengths - np.maximum(orders.tails, 1)
    # With rows of one length together, the processor foresees where each loop ends.
    by_length = np.argsort(np.bincount(who, stages, everyone), kind="stable")
    profiles = np.empty(everyone, dtype=np.int64)
    profiles[by_length] = pd.factorize(keys[by_length])[0]
    first = np.unique(profiles, return_index=True)[1]
    lengths = np.bincount(who, minlength=everyone)
    kept = np.argsort(who, kind="stable")[spans(offsets_of(lengths)[first], lengths[first])]
    starts, counts = offsets_of(lengths[first]), np.bincount(profiles, people)
    ballots = _ballots(starts, counts, orders.take(kept), stages[kept], repeats[kept])
    own_rows = _own_rows(starts, ranking[kept] > 0)
    return Electorate(ballots, len(data.items), profiles, own_rows, tuple(noted.notes))


def _orders(data: Dataset, part: Preferences, noted: Likelihood) -> Orders:
    if not isinstance(part, Comparisons):
        orders = noted_orders(noted, data, part).unordered()
        says = orders.tails < orders.lengths
        return orders if says.all() else orders.take(says)
    if part.derived:
        raise DataError("These pairs come from rankings. Give a mixture the rankings themselves.")
    if ties := int(part.counts[part.ties].sum()):
        noted.notes.append(f"{counted(ties, 'tied comparison')} left the order of two items open.")
    rows = np.flatnonzero(~part.ties & (part.counts > 0))
    entries = data.item_codes(part)[np.column_stack([part.winners, part.losers])[rows].ravel()]
    tails = np.zeros(len(rows), dtype=np.int32)
    return Orders(2 * np.arange(len(rows) + 1), entries, tails, None, np.ones(len(rows)), rows)


def _joined(pieces: list[Orders]) -> Orders:
    if len(pieces) == 1:
        return pieces[0]
    names = ("lengths", "entries", "tails", "block_sizes", "weights", "rows")
    lengths, entries, tails, sizes, weights, rows = (
        np.concatenate([getattr(piece, name) for piece in pieces]) for name in names
    )
    tied = any(piece.sizes is not None for piece in pieces)
    return Orders(offsets_of(lengths), entries, tails, sizes if tied else None, weights, rows)


def _ballots(starts: Array, counts: Array, rows: Orders, stages: Array, repeats: Array) -> Ballots:
    tied, sizes = np.zeros(len(rows), dtype=bool), np.empty(0, dtype=np.int32)
    if rows.sizes is not None:
        sizes = rows.sizes.astype(np.int32)
        tied[rows_of(rows.offsets)[sizes > 1]] = True
    longest = int(np.diff(rows.offsets[starts] + starts).max(initial=1))
    entries, stages = rows.entries.astype(np.int32), stages.astype(np.int64)
    return Ballots(
        starts, counts, rows.offsets, entries, sizes, stages, 1.0 * repeats, tied, longest
    )


def _own_rows(starts: Array, is_ranking: Array) -> Array:
    rows, own = np.flatnonzero(is_ranking), np.full(len(starts) - 1, -1)
    owners = rows_of(starts)[rows]
    own[owners] = rows
    own[np.bincount(owners, minlength=len(own)) > 1] = -1
    return own
