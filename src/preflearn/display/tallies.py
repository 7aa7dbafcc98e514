"""Plain counts for each item, with no model: what a reader can check the answer against."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Rankings, Ratings
from preflearn.data.ragged import rows_of, runs

_ROWS_AT_ONCE = 20_000


def pooled_tallies(parts: Sequence[Any]) -> pd.DataFrame:
    """The tallies of batches of one kind, together."""
    if len(parts) == 1:
        return tallies(parts[0])
    rows = pd.concat(map(tallies, parts))
    means = [name for name in rows if name.startswith("average")]
    # An average is over the count in the first column.
    rows[means] = rows[means].mul(rows.iloc[:, 0], axis=0)
    totals = rows.groupby(level=0, sort=False).sum()
    totals[means] = totals[means].div(totals.iloc[:, 0], axis=0)
    return totals.astype(dict.fromkeys(totals.columns.difference(means), np.int64))


def tallies(part: Any) -> pd.DataFrame:
    def total(items: Array, weights: Array) -> Array:
        return np.bincount(items, weights, part.n_items)

    def count(items: Array, weights: Array) -> Array:
        return total(items, weights).round().astype(np.int64)

    if isinstance(part, Rankings):
        times, first, ranks = _rank_totals(part)
        columns = {"times_ranked": times.astype(np.int64), "times_first": first.astype(np.int64)}
        columns["average_rank_given"] = ranks / np.where(times > 0, times, np.nan)
    elif isinstance(part, Comparisons):
        decided, tied = part.counts * ~part.ties, part.counts * part.ties
        columns = {"won": count(part.winners, decided), "lost": count(part.losers, decided)}
        if part.has_ties:
            columns["tied"] = count(part.winners, tied) + count(part.losers, tied)
    elif isinstance(part, Ratings):
        times = count(part.item_codes, part.counts)
        average = total(part.item_codes, part.values) / np.where(times > 0, times, np.nan)
        columns = {"ratings": times, "average_rating": average}
    else:
        columns = {"clicks": count(part.item_codes, part.counts)}
    return pd.DataFrame(columns, part.items)


def _rank_totals(data: Rankings) -> Array:
    """Each item's times ranked, times first, and sum of ranks. Tied items share their ranks."""
    totals = np.zeros((3, data.n_items))
    for start in range(0, len(data), _ROWS_AT_ONCE):
        offsets = data.offsets[start : start + _ROWS_AT_ONCE + 1]
        rows, span = rows_of(offsets), slice(offsets[0], offsets[-1])
        weights, places = data.counts[start:][rows], data.places[span]
        ranks = places + ((runs(rows, places)[1] + 1) / 2 if data.has_ties else 1)
        for total, values in zip(totals, (1, places == 0, ranks), strict=True):
            total += np.bincount(data.entries[span], weights * values, data.n_items)
    return totals
