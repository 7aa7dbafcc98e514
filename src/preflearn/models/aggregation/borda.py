"""The Borda count."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Data, Preferences, Rankings
from preflearn.data.orders import as_rankings
from preflearn.data.ragged import rows_of, runs, slices_by_size
from preflearn.data.threads import in_threads
from preflearn.models.base import Model
from preflearn.results import Estimate, Fit
from preflearn.results.checks import Claims

_ENTRIES_AT_ONCE = 2**17
_SIGNIFICANT_DIGITS = 12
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

    def claims(self, result: Fit | Estimate) -> Claims:
        return Claims(has_model=False)

    def fit(self, data: Data) -> Estimate:
        """The items by their `points`. Equal points share a rank."""
        dataset = self._dataset(data)
        n = len(dataset.items)
        notes = []
        points = np.zeros(n)
        for part in dataset.parts:
            tally = _tally(part)
            points += tally.voters * (n - 1) / 2
            points[dataset.item_codes(part)] += (n + 1) * tally.leads
            if tally.unranked is not None:
                notes.append(_RULES[tally.unranked])
            if part.n_items < n:
                notes.append(_RULES["unseen"])
        # Sums of fractions that are equal must stay equal, whatever order they were added in.
        whole_digits = int(np.log10(max(points.max(), 1))) + 1
        points = points.round(_SIGNIFICANT_DIGITS - whole_digits)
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


class _Tally(NamedTuple):
    """What one part of the data adds to the count.

    Attributes:
        leads: Each item's places above the middle of its field of m items, divided by m + 1 and
            summed over the rows. Spread evenly among n items, that is n + 1 times as many places.
        unranked: What it means that a row leaves an item out.
    """

    leads: Array
    voters: float
    unranked: str | None


def _tally(part: Preferences) -> _Tally:
    n = part.n_items
    if isinstance(part, Comparisons):
        decided = np.where(part.ties, 0, part.row_weights)
        net_wins = np.bincount(part.winners, decided, n) - np.bincount(part.losers, decided, n)
        # Each net win is half a place: in a field of all items, or else in a field of two.
        if part.derived:
            return _Tally(net_wins / (2 * (n + 1)), float(part.assessor_weights.sum()), None)
        return _Tally(
            net_wins / (2 * 3), float(part.row_weights.sum()), "unseen" if n > 2 else None
        )
    rankings = as_rankings(part)
    lengths = rankings.lengths
    weights = rankings.row_weights
    # A slice of rows at a time, so that no array has a float for every entry.
    slices = slices_by_size(lengths, max(_ENTRIES_AT_ONCE, n))
    leads = sum(in_threads(partial(_leads, rankings, weights), slices), np.zeros(n))
    return _Tally(leads, float(weights @ (lengths > 0)), rankings.unranked)


def _leads(rankings: Rankings, row_weights: Array, rows: slice) -> Array:
    """The `leads` of a `_Tally`, from some of the rows."""
    n = rankings.n_items
    offsets = rankings.offsets[rows.start : rows.stop + 1]
    entries = slice(offsets[0], offsets[-1])
    lengths = np.diff(offsets)
    places = rankings.places[entries]
    if rankings.has_ties:
        _, tie_sizes = runs(rows_of(offsets), places)
        places = places + (tie_sizes - 1) / 2
    field_sizes = lengths if rankings.unranked == "unseen" else n
    middles = np.broadcast_to((field_sizes - 1) / 2, len(lengths))
    weights = row_weights[rows] / (field_sizes + 1)
    unranked_leads = np.zeros(len(lengths))
    if rankings.unranked in ("below", "gaps"):
        # A row's leads add up to zero.
        place_sums = np.bincount(rows_of(offsets), places, len(lengths))
        unranked_leads = (place_sums - lengths * middles) / np.maximum(n - lengths, 1)
    # Every item gets an unranked one's lead, and the ranked ones the difference.
    differences = np.repeat(middles - unranked_leads, lengths)
    differences -= places
    differences *= np.repeat(weights, lengths)
    ranked = np.bincount(rankings.entries[entries], differences, n)
    return np.asarray(ranked + (unranked_leads * weights).sum())
