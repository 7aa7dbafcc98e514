"""Plain counts for each item, with no model: what a reader can check the answer against."""

from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Rankings, Ratings
from preflearn.data.ragged import rows_of


def tallies(part: Any) -> pd.DataFrame:
    def total(items: Array, weights: Array) -> Array:
        return np.bincount(items, weights, part.n_items)

    def count(items: Array, weights: Array) -> Array:
        return total(items, weights).round().astype(np.int64)

    def mean(items: Array, weights: Array, values: Array) -> Array:
        times = total(items, weights)
        return np.asarray(total(items, weights * values) / np.where(times > 0, times, np.nan))

    if isinstance(part, Rankings):
        weights = part.counts[rows_of(part.offsets)]
        ranks = part.places + ((part.blocks()[1] + 1) / 2 if part.has_ties else 1)
        columns = {
            "times_ranked": count(part.entries, weights),
            "times_first": count(part.entries, weights * (part.places == 0)),
            "average_rank_given": mean(part.entries, weights, ranks),
        }
    elif isinstance(part, Comparisons):
        decided, tied = part.counts * ~part.ties, part.counts * part.ties
        columns = {"won": count(part.winners, decided), "lost": count(part.losers, decided)}
        if part.has_ties:
            columns["tied"] = count(part.winners, tied) + count(part.losers, tied)
    elif isinstance(part, Ratings):
        columns = {
            "ratings": count(part.item_codes, part.counts),
            "average_rating": mean(part.item_codes, part.counts, part.values),
        }
    else:
        columns = {"clicks": count(part.item_codes, part.counts)}
    return pd.DataFrame(columns, part.items)
