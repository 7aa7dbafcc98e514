"""Votes that count for less, so that no assessor can buy an item its place.

A *cell* is one assessor's votes on one item, and her *taste* is how far they would move its score.
It is held against the tastes of the others, who each have about one say however often they voted.

1. A taste that is further from theirs than chance and the usual spread of tastes allow is
   partisan, if its votes are also too one-sided to be careless ones. They count for nothing.
2. Any other cell counts only until it has moved the score by a few of the others' standard errors.

Among two or three assessors nobody stands out, and every vote counts.
"""

import re
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.deadline import out_of_time
from preflearn.errors import counted, listed, quoted
from preflearn.models.scores.judges.habits import Pooled
from preflearn.models.scores.judges.votes import Expected, Votes, judged_parts

_FEWEST_VOTES = 8
# With this many votes on an item, an assessor has half of the most say that she can have.
_HALF_SAY = 3.0
_FALSE_ALARMS = 0.003
_LEAST_Z = 3.5
_SUSPECT_Z = 2.5
_MOST_SHIFT = 2.5
_CENTRING_STEPS = 4
# A squared z counts up to this in the spread of tastes, and then a normal's has this mean.
_LARGEST_SQUARE = 6.25
_MEAN_SQUARE = 0.9776
_MEDIAN_Z = 0.6745
_TASTE_SDS = np.geomspace(0.05, 5, 64)
_MOST_NAMED = 8
_CROWD = 10
_SHARE_OF_NOBODY = 0.1
_NAMES_VOTER = re.compile(r"Assessor .* voted (for|against) .* than the others did, so ", re.DOTALL)


def may_need_limits(data: Dataset) -> bool:
    """Whether some assessor, among several, has enough votes to matter."""
    if data.errors_by == () or not (parts := judged_parts(data)):
        return False
    n_votes = np.zeros(len(data.assessors))
    for number, part in parts.items():
        n_votes[data.assessor_codes(number)] += np.bincount(
            part.assessor_codes, part.counts, len(part.assessors)
        )
    return bool(np.count_nonzero(n_votes) > 2 and n_votes.max() >= _FEWEST_VOTES)


def names_voter(note: str) -> bool:
    """Whether a note says whose votes were discounted."""
    return _NAMES_VOTER.match(note) is not None


class Limits(NamedTuple):
    """The data with `discounts` on their rows, and notes that say whose those are."""

    data: Dataset
    notes: tuple[str, ...]


def limited(data: Dataset, votes: Votes) -> Limits:
    """It has the very same data if every vote counts in full, or if time ran out."""
    cells = _Cells.of(votes, len(data.items))
    if not (cells.n_votes >= _FEWEST_VOTES).any() or out_of_time():
        return Limits(data, ())
    pooled = Pooled.of(votes)
    verdicts = _verdicts(cells, _pulls_at_centre(votes, pooled, cells))
    if verdicts.suspect.any() and not out_of_time():
        # Several partisans of one item hide each other, unless none of them has a say.
        cells = cells._replace(says=np.where(verdicts.suspect, 0, cells.says))
        verdicts = _verdicts(cells, _pulls_at_centre(votes, pooled, cells))
    if out_of_time():
        return Limits(data, ())
    kept = verdicts.kept
    alone = _notes_on_lone_voters(data, cells)
    if (kept == 1).all():
        return Limits(data, alone)
    discounts = np.ones(len(votes.rows))
    np.minimum.at(discounts, cells.entry_votes, kept[cells.of_entries])
    parts = list(data.parts)
    for number, part in judged_parts(data).items():
        own = np.ones(len(part))
        own[votes.rows[votes.parts == number]] = discounts[votes.parts == number]
        parts[number] = part.replace(discounts=own)
    discounted = Dataset(parts, data.items).with_errors_by(data.errors_by)
    return Limits(discounted, _notes(data, cells, kept, verdicts.gaps) + alone)


class _Cells(NamedTuple):
    """The first three are by entry, as from `Votes.entries`, and the others by cell."""

    entry_votes: Array
    signs: Array
    of_entries: Array
    judges: Array
    items: Array
    n_votes: Array
    says: Array

    @classmethod
    def of(cls, votes: Votes, n_items: int) -> Self:
        rows, items, signs = votes.entries()
        of_entries, keys = pd.factorize(votes.judges[rows].astype(np.int64) * n_items + items)
        n_votes = np.bincount(of_entries, votes.counts[rows])
        # What one of her votes counts for where the others are asked.
        says = 1 / (1 + n_votes / _HALF_SAY)
        return cls(rows, signs, of_entries, keys // n_items, keys % n_items, n_votes, says)

    def of_item(self, values: Array) -> Array:
        """For each cell, the sum over its item's cells."""
        return np.asarray(np.bincount(self.items, values)[self.items])

    def of_others(self, values: Array) -> Array:
        return np.asarray(self.of_item(values) - values)


class _Pulls(NamedTuple):
    """By cell.

    Attributes:
        tastes, precisions: From the slope and the curvature at the others' score.
        weights: What the cell weighs in the fit.
        reaches: How many times further off her own score is. A clean sweep's is far.
        leanings: How far her wins outnumber her losses, in standard errors of a coin's.
    """

    tastes: Array
    precisions: Array
    weights: Array
    reaches: Array
    leanings: Array


def _pulls_at_centre(votes: Votes, pooled: Pooled, cells: _Cells) -> _Pulls:
    """Around the score at which each item's says balance: the fit's has followed any partisans."""
    rows = cells.entry_votes
    gaps = cells.signs * pooled.gaps(votes)[rows]
    results = cells.signs * votes.results[rows]
    counts = votes.counts[rows]

    def summed(values: Array) -> Array:
        return np.bincount(cells.of_entries, counts * values)

    shifts = np.zeros(len(cells.items))
    for _ in range(_CENTRING_STEPS):
        expected = Expected.at(gaps + shifts[cells.of_entries], pooled.tie_odds)
        pulls = summed(expected.slopes(results))
        precisions = summed(expected.information)
        # A faint prior holds an item that always won.
        step = (cells.of_item(cells.says * pulls) - shifts / 10) / (
            cells.of_item(cells.says * precisions) + 1 / 10
        )
        shifts += np.clip(step, -2, 2)
        if out_of_time():
            break
    worth = summed(votes.weights[rows] / counts) / cells.n_votes
    net_wins = summed(results)

    def log_odds(net: Array) -> Array:
        return np.asarray(2 * np.arctanh(net / (cells.n_votes + 1)))

    tastes = pulls / precisions
    own = (log_odds(net_wins) - log_odds(net_wins - 2 * pulls)) * (1 + pooled.tie_odds / 2)
    reaches = np.maximum(np.abs(own) / np.maximum(np.abs(tastes), 1e-9), 1e-9)
    leanings = net_wins / np.sqrt(np.maximum(summed(results**2), 1))
    return _Pulls(tastes, precisions, worth * precisions, reaches, leanings)


class _Verdicts(NamedTuple):
    """By cell: how much of it counts, its taste less the others', and whether it looks partisan."""

    kept: Array
    gaps: Array
    suspect: Array


def _verdicts(cells: _Cells, pulls: _Pulls) -> _Verdicts:
    from scipy.special import ndtri

    says = cells.says * pulls.precisions
    others = np.maximum(cells.of_others(says), 1e-9)
    gaps = pulls.tastes - cells.of_others(says * pulls.tastes) / others
    # The variance of the others' mean has a part from chance and a part from their tastes.
    by_chance = np.maximum(cells.of_others(says**2 / pulls.precisions), 1e-9) / others**2
    by_taste = np.maximum(cells.of_others(says**2), 0) / others**2
    tested = (cells.n_votes >= _FEWEST_VOTES) & (cells.of_others(1.0 * (says > 0)) >= 2)
    if not tested.any():
        return _Verdicts(np.ones(len(says)), gaps, tested)
    noise = 1 / pulls.precisions + by_chance
    taste_variance = _taste_variance(gaps[tested], noise[tested], 1 + by_taste[tested])
    z = np.abs(gaps) / np.sqrt(noise + taste_variance * (1 + by_taste))
    divisiveness = np.maximum(_item_medians(cells.items, z, says) / _MEDIAN_Z, 1)

    allowed = _MOST_SHIFT * divisiveness * np.sqrt(by_chance + taste_variance * by_taste)
    beyond = np.maximum(np.abs(gaps) - allowed, 1e-9)
    kept = np.minimum(allowed / beyond * cells.of_others(pulls.weights) / pulls.weights, 1)
    clear_z = max(-ndtri(_FALSE_ALARMS / (2 * tested.sum())), _LEAST_Z)
    own_gaps = gaps * pulls.reaches
    own_noise = noise * pulls.reaches
    own_variance = _taste_variance(own_gaps[tested], own_noise[tested], 1 + by_taste[tested])
    own_z = np.abs(own_gaps) / np.sqrt(own_noise + own_variance * (1 + by_taste))
    one_sided = pulls.leanings * np.sign(gaps) > _LEAST_Z
    kept[(own_z > clear_z * divisiveness) & one_sided] = 0
    suspect = (own_z > _SUSPECT_Z * divisiveness) & one_sided
    return _Verdicts(np.where(tested, kept, 1.0), gaps, tested & suspect)


def _taste_variance(gaps: Array, noise: Array, loads: Array) -> float:
    """The least at which the gaps are no larger than expected, however large a few of them are."""
    for sd in _TASTE_SDS:
        squares = gaps**2 / (noise + sd**2 * loads)
        if np.minimum(squares, _LARGEST_SQUARE).mean() <= _MEAN_SQUARE:
            break
    return float(sd**2)


def _item_medians(items: Array, values: Array, weights: Array) -> Array:
    """For each cell, the weighted median over its item's cells."""
    order = np.lexsort((values, items))
    totals = np.bincount(items, weights)
    middles = np.searchsorted(weights[order].cumsum(), totals.cumsum() - totals / 2)
    return np.asarray(values[order][np.minimum(middles, len(order) - 1)][items])


def _notes_on_lone_voters(data: Dataset, cells: _Cells) -> tuple[str, ...]:
    """In a crowd, an item that hardly anyone else saw has nothing to hold its one voter against."""
    n_voters = cells.of_item(np.ones(len(cells.items)))
    has_nearly_all = cells.of_others(cells.n_votes) < _SHARE_OF_NOBODY * cells.n_votes
    lone = np.flatnonzero(has_nearly_all & (n_voters <= 2) & (cells.n_votes >= _FEWEST_VOTES))
    if not len(lone) or len(data.assessors) < _CROWD:
        return ()
    items = listed(data.items[cells.items[lone]])
    return (f"The place of {items} rests on one assessor, whose votes nobody else's confirm.",)


def _notes(data: Dataset, cells: _Cells, kept: Array, gaps: Array) -> tuple[str, ...]:
    lost = cells.n_votes * (1 - kept)
    limited = np.argsort(-lost, kind="stable")[: np.count_nonzero(lost)]
    notes = []
    for cell in limited[:_MOST_NAMED]:
        judge = quoted(data.assessors[cells.judges[cell]])
        leaning = "for" if gaps[cell] > 0 else "against"
        extent = "far more" if kept[cell] == 0 else "more"
        fate = "were left out" if kept[cell] == 0 else f"count for {kept[cell]:.0%}"
        notes.append(
            f"Assessor {judge} voted {leaning} {quoted(data.items[cells.items[cell]])} {extent} "
            f"than the others did, so those {int(cells.n_votes[cell]):,} votes {fate}."
        )
    if more := len(limited) - len(notes):
        notes.append(f"Votes were also discounted in {counted(more, 'smaller case')}.")
    return (*notes, "To count every vote in full, name the model: BradleyTerry (bradley-terry).")
