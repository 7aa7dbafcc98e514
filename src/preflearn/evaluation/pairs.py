"""The preferences between two items that some data hold."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Comparisons, Preferences, Rankings
from preflearn.data.interactions import Interactions
from preflearn.data.ragged import offsets_of, rows_of, spans

_MOST_PAIRS, _FEWEST_A_ROW = 200_000, 20


class Pairs(NamedTuple):
    """For each preference, a row of the data by its assessor, the two items and its count."""

    rows: Array
    winners: Array
    losers: Array
    counts: Array


def pairs_of(part: Preferences) -> Pairs:
    """Every preference, or a fixed sample of each ranking's if they are many. Ties give none."""
    if isinstance(part, Comparisons):
        rows = np.flatnonzero(~part.ties & (part.counts > 0))
        return Pairs(rows, part.winners[rows], part.losers[rows], part.counts[rows])
    if isinstance(part, Interactions):
        people, winners, losers = _ranked_pairs(part.to_rankings())  # type: ignore[attr-defined]
        return Pairs(row_of_each(part)[people], winners, losers, np.ones(len(people)))
    assert isinstance(part, Rankings)
    rows, winners, losers = _ranked_pairs(part)
    return Pairs(rows, winners, losers, part.counts[rows])


def row_of_each(part: Preferences) -> Array:
    """One row by each assessor who has any."""
    rows = np.zeros(len(part.assessors), dtype=np.int64)
    rows[part.assessor_codes] = np.arange(len(part))
    return rows


def _ranked_pairs(part: Rankings) -> tuple[Array, Array, Array]:
    """Number the pairs without listing them, pick numbers, and work out the items of those."""
    row, n = rows_of(part.offsets), np.int64(part.n_items)
    after = np.add(*part.blocks())
    later = part.offsets[row + 1] - after
    firsts = offsets_of(later + (n - part.lengths[row]) * (part.unranked == "below"))
    starts, sizes = firsts[part.offsets[:-1]], np.diff(firsts[part.offsets])
    taken = np.minimum(sizes, max(_FEWEST_A_ROW, _MOST_PAIRS // len(part)))
    rows = np.repeat(np.arange(len(part)), taken)
    drawn = starts[rows] + np.random.default_rng(0).integers(sizes[rows])
    numbers = np.where((taken == sizes)[rows], spans(starts, taken), drawn)
    entry = np.searchsorted(firsts, numbers, side="right") - 1
    step = numbers - firsts[entry]
    losers = part.entries[np.minimum(after[entry] + step, len(row) - 1)].astype(np.int64)
    if part.unranked == "below":
        # The t-th unranked item is t plus the number of ranked items before it.
        unranked_before = np.sort(row * n + part.entries) - (
            np.arange(len(row)) - part.offsets[row]
        )
        t = step - later[entry]
        passed = np.searchsorted(unranked_before, rows * n + t, side="right") - part.offsets[rows]
        losers = np.where(t < 0, losers, t + passed)
    return rows, part.entries[entry], losers
