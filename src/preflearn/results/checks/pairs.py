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
from preflearn.data.gaps import NO_SLOT, free_slots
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


class _Pairs(NamedTuple):
    n_items: int
    earlier: Array
    later: Array


def head_to_head(data: Dataset, codes: Array) -> HeadToHead:
    """For the items at these positions, in that order."""
    m = len(codes)
    some = thinned(data, n_pairs(m), _MOST_PAIRS_SHOWN)
    ballots = as_ballots(some)
    numbers = _numbers(ballots, codes)
    wins = np.sum([_wins(part, numbers[ballots.item_codes(part)], m) for part in ballots.parts], 0)
    pairs = np.triu_indices(m, 1)
    yes, no = wins[pairs], wins.T[pairs]
    found = Shares(yes, cast=yes + no, effective=yes + no)
    items = data.items[codes]
    shares = pd.DataFrame(as_table(found.shares, 1 - found.shares, m, np.nan), items, items)
    votes = pd.DataFrame(as_table(found.cast, found.cast, m, 0), items, items)
    return HeadToHead(shares, votes, some is not data)


def pair_shares(ballots: Dataset, codes: Array, *, halve_ties: bool = False) -> Shares:
    """With `halve_ties`, a tied comparison is half a vote for each side."""
    earlier, later = np.triu_indices(len(codes), 1)
    return shares_between(ballots, codes, earlier, later, halve_ties=halve_ties)


def shares_between(
    ballots: Dataset, codes: Array, earlier: Array, later: Array, *, halve_ties: bool = False
) -> Shares:
    """For some pairs only, given as positions in `codes`. Rankings may still have their gaps."""
    pairs = _Pairs(len(codes), earlier, later)
    numbers = _numbers(ballots, codes)
    votes = [
        _votes(part, numbers[ballots.item_codes(part)], pairs, halve_ties) for part in ballots.parts
    ]
    return Shares.of(ballots, votes, len(earlier))


def n_pairs(n_items: int) -> int:
    return n_items * (n_items - 1) // 2


def as_table(upper: Array, lower: Array, m: int, diagonal: float) -> Array:
    """Items by items, from each pair's value for its earlier and for its later item."""
    table = np.full((m, m), diagonal, dtype=np.float64)
    earlier, later = np.triu_indices(m, 1)
    table[earlier, later] = upper
    table[later, earlier] = lower
    return table


def _numbers(ballots: Dataset, codes: Array) -> Array:
    """The number of each item among the paired ones, or -1."""
    numbers = np.full(len(ballots.items), -1)
    numbers[codes] = np.arange(len(codes))
    return numbers


def _wins(part: Preferences, numbers: Array, m: int) -> Array:
    """The weight with which each of the m paired items (rows) was preferred to each other."""
    if isinstance(part, Comparisons):
        wins = np.zeros((m + 1, m + 1))
        weights = np.where(part.ties, 0, part.row_weights)
        np.add.at(wins, (numbers[part.winners], numbers[part.losers]), weights)
        return wins[:m, :m]
    assert isinstance(part, Rankings)
    places = _places(part, numbers, m)[:m]
    return np.array([(place < places) @ part.row_weights for place in places])


def _votes(part: Preferences, numbers: Array, pairs: _Pairs, halve_ties: bool) -> Votes:
    if isinstance(part, Comparisons):
        return _of_comparisons(part, numbers, pairs, halve_ties)
    assert isinstance(part, Rankings)
    places = _places(part, numbers, pairs.n_items)
    leads = places[pairs.later] - places[pairs.earlier]
    decided = np.abs(leads) > 0
    questions, rows = np.nonzero(decided)
    return Votes(rows, questions, leads[decided] > 0)


def _places(part: Rankings, numbers: Array, m: int) -> Array:
    """Paired items by rows, with NaN where unseen. The other items go to a spare last row."""
    places = np.full((m + 1, len(part)), np.nan, dtype=np.float32)
    if part.unranked == "below":
        places[numbers] = part.n_items
    elif part.unranked == "gaps":
        slots = free_slots(part)
        places[numbers] = np.where(slots == NO_SLOT, np.nan, slots)
    places[numbers[part.entries], rows_of(part.offsets)] = part.places
    return places


def _of_comparisons(part: Comparisons, numbers: Array, pairs: _Pairs, halve_ties: bool) -> Votes:
    # The spare last row and column are for items that are not paired.
    question_of = np.full((pairs.n_items + 1,) * 2, -1)
    question_of[pairs.earlier, pairs.later] = np.arange(len(pairs.earlier))
    winners = numbers[part.winners]
    losers = numbers[part.losers]
    questions = np.maximum(question_of, question_of.T)[winners, losers]
    rows = np.flatnonzero((questions >= 0) & (halve_ties | ~part.ties))
    return Votes(rows, questions[rows], np.where(part.ties, 0.5, winners < losers)[rows])
