"""The Borda count."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise, starmap

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Data, Preferences, Rankings
from preflearn.data.orders import as_rankings
from preflearn.data.ragged import rows_of, runs
from preflearn.data.threads import in_threads
from preflearn.models.base import Model
from preflearn.results import Estimate

_ENTRIES_AT_ONCE = 2**17
_RULES = {
    "below": "Unranked items shared the points of the places that were left.",
    "gaps": "Unranked items shared the points of the places that were left.",
    "unseen": (
        "Ranked items were spread evenly over all places, and unseen ones got the middle place. "
        "That makes no allowance for which items met; a score model does."
    ),
}


@dataclass(frozen=True, repr=False)
class Borda(Model):
    """Of n items, each ranking gives n − 1 points to the best, down to 0 for the worst.

    An incomplete answer gives each item its average points over all the complete rankings that
    agree with it. A comparison is a ranking of two items.

    Example:
        >>> from preflearn import Rankings
        >>> ballots = Rankings.from_orderings([["A", "B"], ["C"]], list("ABCD"), "below")
        >>> Borda().fit(ballots).points.to_dict()
        {'A': 4.0, 'B': 3.0, 'C': 3.5, 'D': 1.5}
    """

    def fit(self, data: Data) -> Estimate:
        """The items by their `points`. Equal points share a rank."""
        dataset = self._dataset(data)
        n, notes = len(dataset.items), []
        points = np.zeros(n)
        for part in dataset.parts:
            shares, voters, unranked = _shares(part)
            points += voters * (n - 1) / 2
            points[dataset.item_codes(part)] += (n + 1) * shares
            meanings = [unranked, "unseen" if part.n_items < n else None]
            notes += [_RULES[meaning] for meaning in meanings if meaning]
        # Sums of fractions that are equal must stay equal, whatever order they were added in.
        points = points.round(11 - int(np.log10(max(points.max(), 1))))
        table = pd.Series(points, dataset.items, name="points")
        ranks = table.rank(method="min", ascending=False).to_numpy(dtype=np.int64)
        return Estimate(
            self,
            dataset,
            "Borda count",
            ranks,
            columns={"points": points},
            values={"points": table},
            notes=tuple(dict.fromkeys(notes)),
        )


def _shares(part: Preferences) -> tuple[Array, float, str | None]:
    """Each item's places above the middle, as shares of a field; the voters; what gaps mean."""
    n = part.n_items
    if isinstance(part, Comparisons):
        decided = part.counts * ~part.ties
        net = np.bincount(part.winners, decided, n) - np.bincount(part.losers, decided, n)
        if part.derived:
            return net / (2 * (n + 1)), part.n_assessors, None
        return net / 6, float(part.counts.sum()), "unseen" if n > 2 else None
    given = as_rankings(part)
    # Whole rows, a piece at a time, so that no array has a float for every entry.
    cuts = np.arange(0, len(given.entries), max(_ENTRIES_AT_ONCE, n))
    starts = np.unique(np.searchsorted(given.offsets, cuts))
    pieces = list(starmap(slice, pairwise([*starts, len(given)])))
    shares = sum(in_threads(partial(_ranked_shares, given), pieces), np.zeros(n))
    return shares, float(given.counts @ (given.lengths > 0)), given.unranked


def _ranked_shares(given: Rankings, some: slice) -> Array:
    offsets, counts = given.offsets[some.start : some.stop + 1], given.counts[some]
    flat, lengths, n = slice(offsets[0], offsets[-1]), np.diff(offsets), given.n_items
    places = given.places[flat]
    if given.has_ties:
        places = places + (runs(rows_of(offsets), places)[1] - 1) / 2
    fields = lengths if given.unranked == "unseen" else n
    middle = np.broadcast_to((fields - 1) / 2, len(lengths))
    weights, rest = counts / (fields + 1), np.zeros(len(lengths))
    if given.unranked in ("below", "gaps"):
        # Every item gets an unranked one's share, and the ranked ones the difference.
        taken = np.bincount(rows_of(offsets), places, len(lengths))
        rest = (taken - lengths * middle) / np.maximum(n - lengths, 1)
    each = np.repeat(middle - rest, lengths)
    each -= places
    each *= np.repeat(weights, lengths)
    return np.asarray(np.bincount(given.entries[flat], each, n) + (rest * weights).sum())
