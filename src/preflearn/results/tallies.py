"""Plain counts for each item, with no model: what a reader can check the answer against.

With sampling weights, each answer counts as what it is worth, so the counts are fractions.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Clicks, Comparisons, Preferences, Rankings, Ratings
from preflearn.data.ragged import rows_of, runs

_ROWS_AT_ONCE = 20_000


def pooled_tallies(parts: Sequence[Preferences]) -> pd.DataFrame:
    """The tallies of batches of one kind, together."""
    if len(parts) == 1:
        return tallies(parts[0])
    rows = pd.concat(map(tallies, parts))
    averages = [name for name in rows if name.startswith("average")]
    # An average is over the count in the first column.
    rows[averages] = rows[averages].mul(rows.iloc[:, 0], axis=0)
    totals = rows.groupby(level=0, sort=False).sum()
    totals[averages] = totals[averages].div(totals.iloc[:, 0], axis=0)
    return totals


def tallies(part: Preferences) -> pd.DataFrame:
    if isinstance(part, Rankings):
        columns = _of_rankings(part)
    elif isinstance(part, Comparisons):
        columns = _of_comparisons(part)
    elif isinstance(part, Ratings):
        times = _count(part, part.item_codes, part.row_weights)
        total = _count(part, part.item_codes, part.row_weights * part.values)
        columns = {"ratings": times, "average_rating": average(total, times)}
    else:
        assert isinstance(part, Clicks)
        columns = {"clicks": _count(part, part.item_codes, part.row_weights)}
    table = pd.DataFrame(columns, part.items)
    if part.weights is None:
        counts = [name for name in table if not name.startswith("average")]
        table[counts] = table[counts].round().astype(np.int64)
    return table


def average(totals: Array, counts: Array) -> Array:
    """NaN where there is nothing to average."""
    return np.asarray(totals / np.where(counts > 0, counts, np.nan))


def _count(part: Preferences, items: Array, counts: Array) -> Array:
    return np.bincount(items, counts, part.n_items)


def _of_comparisons(part: Comparisons) -> dict[str, Array]:
    decided = np.where(part.ties, 0, part.row_weights)
    tied = part.row_weights - decided
    columns = {
        "won": _count(part, part.winners, decided),
        "lost": _count(part, part.losers, decided),
    }
    if part.has_ties:
        columns["tied"] = _count(part, part.winners, tied) + _count(part, part.losers, tied)
    return columns


def _of_rankings(part: Rankings) -> dict[str, Array]:
    """Tied items share their ranks."""
    times_ranked = np.zeros(part.n_items)
    times_first = np.zeros(part.n_items)
    rank_totals = np.zeros(part.n_items)
    weights = part.row_weights
    for start in range(0, len(part), _ROWS_AT_ONCE):
        offsets = part.offsets[start : start + _ROWS_AT_ONCE + 1]
        rows = rows_of(offsets)
        counts = weights[start:][rows]
        items = part.entries[offsets[0] : offsets[-1]]
        places = part.places[offsets[0] : offsets[-1]]
        n_tied = runs(rows, places)[1] if part.has_ties else 1
        times_ranked += np.bincount(items, counts, part.n_items)
        times_first += np.bincount(items, np.where(places == 0, counts, 0), part.n_items)
        rank_totals += np.bincount(items, counts * (places + (n_tied + 1) / 2), part.n_items)
    return {
        "times_ranked": times_ranked,
        "times_first": times_first,
        "average_rank_given": average(rank_totals, times_ranked),
    }
