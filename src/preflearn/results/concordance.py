"""How many of the preferences in each row of the data agree with a given order."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.data import Comparisons, Rankings
from preflearn.data.ragged import rows_of


class Concordance(NamedTuple):
    """For each row, how many of its `pairs` of one item above another are `agreeing`."""

    agreeing: Array
    pairs: Array


def with_order(part: Rankings | Comparisons, places: Array) -> Concordance:
    """Against an order of all the items, given as each item's place from 0."""
    if isinstance(part, Comparisons):
        decided = np.where(part.ties, 0, part.counts)
        agrees = places[part.winners] < places[part.losers]
        return Concordance(np.where(agrees, decided, 0), decided)
    among_ranked = with_keys(part, places[part.entries])
    if part.unranked != "below":
        return among_ranked
    # Each ranked item is also above each unranked one. Of the items that the order puts below
    # the ranked ones, those that are ranked themselves are taken off.
    n_ranked = part.lengths
    below = np.bincount(rows_of(part.offsets), part.n_items - 1 - places[part.entries], len(part))
    return Concordance(
        among_ranked.agreeing + below - n_ranked * (n_ranked - 1) / 2,
        among_ranked.pairs + n_ranked * (part.n_items - n_ranked),
    )


def with_keys(data: Rankings, keys: Array) -> Concordance:
    """Among each row's ranked items, against a key for each entry. Smaller is better.

    Equal keys count a half, and a pair with a key of NaN is left out.
    """
    counts = Concordance(np.zeros(len(data)), np.zeros(len(data)))
    _count_pairs(
        data.offsets.astype(np.int64),
        data.places.astype(np.int32),
        keys.astype(np.float64),
        counts.agreeing,
        counts.pairs,
    )
    return counts


@kernel
def _count_pairs(offsets: Array, places: Array, keys: Array, agreeing: Array, pairs: Array) -> None:
    for row in range(len(offsets) - 1):
        n_agreeing = 0.0
        n_pairs = 0.0
        for better in range(offsets[row], offsets[row + 1]):
            for worse in range(better + 1, offsets[row + 1]):
                gap = keys[worse] - keys[better]
                if places[worse] == places[better] or np.isnan(gap):
                    continue
                n_pairs += 1.0
                if gap > 0:
                    n_agreeing += 1.0
                elif gap == 0:
                    n_agreeing += 0.5
        agreeing[row] = n_agreeing
        pairs[row] = n_pairs
