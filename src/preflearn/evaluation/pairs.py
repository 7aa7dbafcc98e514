"""The preferences between two items that some data hold."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Choices, Clicks, Comparisons, Preferences, Rankings, Ratings
from preflearn.data.ragged import counting, offsets_of, rows_of, spans
from preflearn.errors import DataError

_MOST_PAIRS = 200_000
_FEWEST_A_ROW = 20


class Pairs(NamedTuple):
    """For each preference, a row of the data by its assessor, the two items and its weight."""

    rows: Array
    winners: Array
    losers: Array
    weights: Array


def pairs_of(part: Preferences) -> Pairs:
    """Every preference, or a fixed sample of each ranking's if they are many. Ties give none."""
    if isinstance(part, Comparisons):
        if part.teams is not None:
            raise DataError(
                "Predictions about teams cannot be scored here. Split the data with holdout, and "
                "score the fit's outcome_probabilities."
            )
        rows = np.flatnonzero(~part.ties & (part.row_weights > 0))
        return Pairs(rows, part.winners[rows], part.losers[rows], part.row_weights[rows])
    if isinstance(part, Choices):
        part = part.to_rankings()
    if isinstance(part, Clicks | Ratings):
        people, winners, losers = _ranked_pairs(part.to_rankings())
        return Pairs(part.first_rows()[people], winners, losers, part.assessor_weights[people])
    assert isinstance(part, Rankings)
    rows, winners, losers = _ranked_pairs(part)
    return Pairs(rows, winners, losers, part.row_weights[rows])


def _ranked_pairs(part: Rankings) -> tuple[Array, Array, Array]:
    """Rows, winners and losers. Pairs are numbered without being listed, and numbers are picked."""
    row_of_entry = rows_of(part.offsets)
    block_starts, block_sizes = part.blocks()
    next_block = block_starts + block_sizes
    # Each entry wins a pair against every ranked item below it, and then every unranked one.
    ranked_below = part.offsets[row_of_entry + 1] - next_block
    unranked = part.n_items - part.lengths[row_of_entry] if part.unranked == "below" else 0
    first_number = offsets_of(ranked_below + unranked)
    rows, numbers = _picked(first_number[part.offsets])
    winning_entry = np.searchsorted(first_number, numbers, side="right") - 1
    step = numbers - first_number[winning_entry]
    losing_entry = np.minimum(next_block[winning_entry] + step, len(part.entries) - 1)
    losers = part.entries[losing_entry].astype(np.int64)
    if part.unranked == "below":
        among_unranked = step - ranked_below[winning_entry]
        losers = np.where(among_unranked < 0, losers, _unranked_item(part, rows, among_unranked))
    return rows, part.entries[winning_entry], losers


def _picked(offsets: Array) -> tuple[Array, Array]:
    """All the numbers of each row or, where they are too many, a sample. Returns rows too."""
    starts = offsets[:-1]
    sizes = np.diff(offsets)
    taken = np.minimum(sizes, max(_FEWEST_A_ROW, _MOST_PAIRS // len(sizes)))
    rows = np.repeat(np.arange(len(sizes)), taken)
    drawn = starts[rows] + np.random.default_rng(0).integers(sizes[rows])
    return rows, np.where((taken == sizes)[rows], spans(starts, taken), drawn)


def _unranked_item(part: Rankings, rows: Array, nth: Array) -> Array:
    """A row's `nth` unranked item, which is `nth` plus the number of ranked items before it."""
    n = np.int64(part.n_items)
    # With a row's number times n added to its items, one search serves all rows.
    ranked = np.sort(rows_of(part.offsets) * n + part.entries)
    unranked_before = ranked - counting(part.lengths)
    passed = np.searchsorted(unranked_before, rows * n + nth, side="right") - part.offsets[rows]
    return np.asarray(nth + passed)
