"""Head-to-head shares among some items.

A tie or an unseen item is no vote, and an item that a top-k list leaves out loses to those that it
names. Pairs are numbered as in `np.triu_indices`, and a yes is for the earlier item.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Preferences, Rankings
from preflearn.data.ballots import as_ballots
from preflearn.data.ragged import rows_of
from preflearn.results.checks.sampling import thinned
from preflearn.results.checks.shares import Shares, Votes

_MOST_PAIRS_SHOWN = 10_000_000


class HeadToHead(NamedTuple):
    """Tables of items by items.

    Attributes:
        shares: Of the weight that preferred either, the share for the row. NaN if there is none.
        votes: That weight: without sampling weights, the number of answers.
        sampled: Whether the answers were so many that only a random part was counted.
    """

    shares: pd.DataFrame
    votes: pd.DataFrame
    sampled: bool


def head_to_head(data: Dataset, codes: Array) -> HeadToHead:
    """For the items at these positions, in that order."""
    m = len(codes)
    some = thinned(data, n_pairs(m), _MOST_PAIRS_SHOWN)
    found = pair_shares(as_ballots(some).with_errors_by([]), codes)
    items = data.items[codes]
    shares = pd.DataFrame(as_table(found.shares, 1 - found.shares, m, np.nan), items, items)
    votes = pd.DataFrame(as_table(found.cast, found.cast, m, 0), items, items)
    return HeadToHead(shares, votes, some is not data)


def pair_shares(ballots: Dataset, codes: Array, *, halve_ties: bool = False) -> Shares:
    """With `halve_ties`, a tied comparison is half a vote for each side."""
    numbers = np.full(len(ballots.items), -1)
    numbers[codes] = np.arange(len(codes))
    votes = [
        _votes(part, numbers[ballots.item_codes(part)], len(codes), halve_ties)
        for part in ballots.parts
    ]
    return Shares.of(ballots, votes, n_pairs(len(codes)))


def n_pairs(n_items: int) -> int:
    return n_items * (n_items - 1) // 2


def as_table(upper: Array, lower: Array, m: int, diagonal: float) -> Array:
    """Items by items, from each pair's value for its earlier and for its later item."""
    table = np.full((m, m), diagonal, dtype=np.float64)
    earlier, later = np.triu_indices(m, 1)
    table[earlier, later] = upper
    table[later, earlier] = lower
    return table


def _votes(part: Preferences, numbers: Array, m: int, halve_ties: bool) -> Votes:
    """`numbers` has the number of each of the part's items among the m, or -1."""
    if isinstance(part, Comparisons):
        return _of_comparisons(part, numbers, m, halve_ties)
    assert isinstance(part, Rankings)
    # Items that are not among the m go to a spare last row.
    places = np.full((m + 1, len(part)), np.nan, dtype=np.float32)
    if part.unranked == "below":
        places[numbers] = part.n_items
    places[numbers[part.entries], rows_of(part.offsets)] = part.places
    earlier, later = np.triu_indices(m, 1)
    leads = places[later] - places[earlier]
    decided = np.abs(leads) > 0
    pairs, rows = np.nonzero(decided)
    return Votes(rows, pairs, leads[decided] > 0)


def _of_comparisons(part: Comparisons, numbers: Array, m: int, halve_ties: bool) -> Votes:
    winners = numbers[part.winners]
    losers = numbers[part.losers]
    rows = np.flatnonzero((winners >= 0) & (losers >= 0) & (halve_ties | ~part.ties))
    each = np.arange(n_pairs(m))
    pairs = as_table(each, each, m, 0).astype(np.int64)[winners[rows], losers[rows]]
    return Votes(rows, pairs, np.where(part.ties, 0.5, winners < losers)[rows])
