"""Which items there could be: only those of the data, or also others that nobody has listed."""

from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.ragged import counting, rows_of
from preflearn.models.scores.mixture.ballots import Ballots, Electorate, strict_orders

_DUST_PEOPLE = 0.2


class Universe(NamedTuple):
    """The data as the process reads them.

    Attributes:
        is_open: Whether there is one further item, the last, which stands for all the unlisted.
        known: Which of the data's items the others are. If it is open, somebody listed them.
        mentions: How often each item stands above the last block of a row.
        people_so_far: The running total of the profiles' people.
        n_people, n_rows: In all.
        dust: A cluster with less than this weight is *dust*. There is no end of dust, so the moves
            of many people at once take nobody into or out of it.
    """

    ballots: Ballots
    is_open: bool
    known: Array
    mentions: Array
    people_so_far: Array
    n_people: float
    n_rows: float
    dust: float

    @classmethod
    def of(cls, electorate: Electorate, *, is_open: bool) -> Self:
        ballots = electorate.ballots
        rows = rows_of(ballots.offsets)
        listed = counting(np.diff(ballots.offsets)) < ballots.stages[rows]
        copies = ballots.people[rows_of(ballots.starts)] * ballots.repeats
        mentions = np.bincount(ballots.entries[listed], copies[rows[listed]], electorate.n_items)
        known = np.arange(electorate.n_items)
        if is_open:
            known = np.unique(ballots.entries[listed]).astype(np.int64)
            mentions = np.append(mentions[known], 0)
            ballots = _opened(ballots, listed, known)
        return cls(
            ballots=ballots,
            is_open=is_open,
            known=known,
            mentions=mentions,
            people_so_far=np.cumsum(ballots.people),
            n_people=electorate.n_people,
            n_rows=float(copies.sum()),
            dust=_DUST_PEOPLE / electorate.n_people,
        )


def are_open_lists(data: Dataset) -> bool:
    """Whether people picked their favourites from all items, and did not just order those shown."""
    leave_some_out = False
    for part in data.parts:
        orders = strict_orders(data, part)
        if (orders.lengths < part.n_items).any():
            return False
        leave_some_out |= bool((orders.tails > 1).any())
    return leave_some_out


def _opened(ballots: Ballots, listed: Array, known: Array) -> Ballots:
    """Each row has its `listed` entries, by their place in `known`, and then all other items."""
    shape = len(ballots.stages), len(known) + 1
    items = np.searchsorted(known, ballots.entries[listed])
    in_front = np.arange(shape[1]) < ballots.stages[:, None]
    is_left = np.ones(shape, dtype=bool)
    is_left[np.nonzero(in_front)[0], items] = False
    entries = np.empty(shape, dtype=np.int32)
    entries[in_front] = items
    entries[~in_front] = np.nonzero(is_left)[1]
    sizes = ballots.sizes
    if len(sizes):
        sizes = np.ones(entries.size, dtype=np.int32)
        sizes[in_front.ravel()] = ballots.sizes[listed]
    return ballots._replace(
        offsets=shape[1] * np.arange(shape[0] + 1),
        entries=entries.ravel(),
        sizes=sizes,
        most_entries=shape[1] * int(np.diff(ballots.starts).max()),
    )
