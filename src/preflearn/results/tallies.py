"""What people said of each item, with no model: what a reader can check the answer against.

Shares and averages follow the sampling weights. Counts are of the answers as they were given.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Clicks, Comparisons, Dataset, Preferences, Rankings, Ratings
from preflearn.data.orders import as_rankings
from preflearn.data.ragged import rows_of, runs, slices_by_size
from preflearn.data.teams import NOBODY
from preflearn.display import text
from preflearn.display.bars import Band, Stacks
from preflearn.display.report import Tally
from preflearn.display.table import Table

_MOST_BARS = 200
_ENTRIES_AT_ONCE = 2**20
# Up to so many places or ratings each have a band of their own. More are joined into a few.
_MOST_BANDS = 11
_JOINED_BANDS = 5
_FIFTHS = ("Top fifth", "Second fifth", "Middle", "Fourth fifth", "Bottom fifth")


def tallies(data: Dataset, order: Array | None = None) -> list[Tally]:
    """One for each kind of data. `order` has the items' positions; else the most answered lead."""
    found = []
    for kind, parts in data.by_kind().items():
        rows = _most_answered(data, parts) if order is None else order
        if kind is Rankings:
            found.append(_of_rankings(data, cast(list[Rankings], parts), rows))
        elif kind is Comparisons:
            found.append(_of_comparisons(data, cast(list[Comparisons], parts), rows))
        elif kind is Ratings:
            found.append(_of_ratings(data, cast(list[Ratings], parts), rows))
        else:
            found.append(_of_clicks(data, cast(list[Clicks], parts), rows))
    return found


def average(totals: Array, counts: Array) -> Array:
    """NaN where there is nothing to average."""
    return np.asarray(totals / np.where(counts > 0, counts, np.nan))


def _most_answered(data: Dataset, parts: Sequence[Preferences]) -> Array:
    times = np.zeros(len(data.items))
    for part in parts:
        if isinstance(part, Comparisons):
            named = part.members[part.members != NOBODY]
        else:
            named = part.entries if isinstance(part, Rankings) else cast(Ratings, part).item_codes
        times[data.item_codes(part)] += np.bincount(named, minlength=part.n_items)
    return np.argsort(-times, kind="stable")


def _table(data: Dataset, columns: dict[str, Array], order: Array, shares: Sequence[str]) -> Table:
    return Table("tallies", pd.DataFrame(columns, data.items).iloc[order], shares=shares)


def _stacks(bands: Sequence[Band], weights: Array, order: Array) -> Stacks:
    """`weights` is bands by items."""
    drawn = weights[:, order[:_MOST_BARS]]
    return Stacks(bands, average(drawn, drawn.sum(axis=0)).T)


def _graded(labels: Sequence[str]) -> list[Band]:
    """Bands from the best to the worst."""
    return list(map(Band, labels, np.linspace(1, -1, len(labels))))


def _whole(counts: Array) -> Array:
    return counts.round().astype(np.int64)


def _of_comparisons(data: Dataset, parts: Sequence[Comparisons], order: Array) -> Tally:
    n = len(data.items)
    played = np.zeros(n)
    both_bad = np.zeros(n)
    won, tied, lost = weights = np.zeros((3, n))
    for part in parts:
        codes = data.item_codes(part)
        decided = np.where(part.ties, 0, part.row_weights)
        for members, outcome in zip(part.members.swapaxes(0, 1), (won, lost), strict=True):
            rows, places = np.nonzero(members != NOBODY)
            side = codes[members[rows, places]]
            played += np.bincount(side, part.counts[rows], n)
            outcome += np.bincount(side, decided[rows], n)
            tied += np.bincount(side, (part.row_weights - decided)[rows], n)
            if part.both_bad is not None:
                both_bad += np.bincount(side, (part.row_weights * part.both_bad)[rows], n)
    columns = {"comparisons": _whole(played), "won": average(won, weights.sum(axis=0))}
    if both_bad.any():
        columns["both_bad"] = average(both_bad, weights.sum(axis=0))
    return Tally(
        "Wins and losses",
        "How each item's comparisons ended. An item that met strong rivals wins less often, so "
        "these shares need not follow the order.",
        _table(data, columns, order, ["won", "both_bad"]),
        _stacks(_graded(["Won", "Tied", "Lost"]), weights, order),
    )


def _of_ratings(data: Dataset, parts: Sequence[Ratings], order: Array) -> Tally:
    n = len(data.items)
    items = np.concatenate([data.item_codes(part)[part.item_codes] for part in parts])
    values = np.concatenate([part.values for part in parts])
    weights = np.concatenate([part.row_weights for part in parts])
    lowest, labels = _rating_bands(values)
    band = np.searchsorted(lowest, values, side="right") - 1
    by_band = np.bincount(band * n + items, weights, len(labels) * n).reshape(-1, n)
    columns = {
        "ratings": np.bincount(items, minlength=n),
        "plain_average": average(np.bincount(items, weights * values, n), by_band.sum(axis=0)),
    }
    return Tally(
        "The ratings given",
        "The share of each item's ratings at each value, from the highest to the lowest.",
        _table(data, columns, order, []),
        _stacks(_graded(labels[::-1]), by_band[::-1], order),
    )


def _rating_bands(values: Array) -> tuple[Array, list[str]]:
    """The lowest rating of each band, rising, and the bands' labels."""
    distinct = pd.unique(values)
    if len(distinct) <= _MOST_BANDS:
        distinct = np.sort(distinct)
        return distinct, [f"{value:g}" for value in distinct]
    edges = np.linspace(distinct.min(), distinct.max(), _JOINED_BANDS + 1)
    return edges[:-1], [f"{low:g} to {high:g}" for low, high in pairwise(edges.round(6))]


def _of_clicks(data: Dataset, parts: Sequence[Clicks], order: Array) -> Tally:
    n = len(data.items)
    clicks = np.zeros(n)
    chose, passed = weights = np.zeros((2, n))
    for part in parts:
        codes = data.item_codes(part)
        clicks += np.bincount(codes[part.item_codes], part.counts, n)
        ballots = as_rankings(part)
        own = np.repeat(ballots.row_weights, ballots.lengths)
        choosers = np.bincount(ballots.entries, own, part.n_items)
        chose[codes] += choosers
        passed[codes] += np.maximum(ballots.row_weights.sum() - choosers, 0)
    columns = {"clicks": _whole(clicks), "chosen_by": average(chose, chose + passed)}
    return Tally(
        "How many chose each item",
        "The share of people who clicked or chose the item at least once.",
        _table(data, columns, order, ["chosen_by"]),
        _stacks([Band("Chose it", 1), Band("Did not", None)], weights, order),
    )


class _Placed(NamedTuple):
    """Some entries of rankings. Each takes the places from `start`, as many as its tie's `size`.

    Attributes:
        field: How many items were on offer in its row.
    """

    items: Array
    start: Array
    size: Array
    field: Array
    counts: Array
    weights: Array

    def share_before(self, place: Array | float) -> Array:
        return np.asarray(np.clip((place - self.start) / self.size, 0, 1))


def _placed(data: Dataset, part: Rankings) -> Iterator[_Placed]:
    codes = data.item_codes(part)
    weights = part.row_weights
    fields = _fields(part)
    is_plain = part.unranked != "unseen" and not part.has_ties
    for some in slices_by_size(part.lengths, _ENTRIES_AT_ONCE):
        offsets = part.offsets[some.start : some.stop + 1]
        rows = rows_of(offsets) + some.start
        entries = slice(offsets[0], offsets[-1])
        places = part.places[entries]
        if is_plain and part.n_items**2 < len(rows):
            cells = part.entries[entries] * part.n_items + places
            totals = (np.bincount(cells, each[rows]) for each in (part.counts, weights))
            yield _by_item_and_place(codes, *totals)
            continue
        sizes = runs(rows, places)[1] if part.has_ties else np.ones(len(rows))
        items = codes[part.entries[entries]]
        yield _Placed(items, places, sizes, fields[rows], part.counts[rows], weights[rows])


def _by_item_and_place(codes: Array, counts: Array, weights: Array) -> _Placed:
    """The totals in the cells of items × places, which stand for any number of entries."""
    items, places = np.divmod(np.arange(len(counts)), len(codes))
    ones = np.ones(len(counts))
    return _Placed(codes[items], places, ones, len(codes) * ones, counts, weights)


def _fields(part: Rankings) -> Array:
    return part.lengths if part.unranked == "unseen" else np.full(len(part), part.n_items)


def _place_bands(parts: Sequence[Rankings]) -> tuple[Array, Sequence[str]]:
    """Where each band ends, as a share of the items on offer, and the bands' labels."""
    fields = np.unique(np.concatenate([_fields(part)[part.lengths > 0] for part in parts]))
    if len(fields) != 1:
        return np.linspace(0, 1, len(_FIFTHS) + 1)[1:], _FIFTHS
    is_top_k = all(part.unranked == "below" for part in parts)
    last = max(part.lengths.max(initial=0) for part in parts) if is_top_k else fields[0]
    ends = np.arange(1, last + 1)
    if last > _MOST_BANDS:
        ends = np.append(1, _whole(np.linspace(0, last, _JOINED_BANDS + 1)[1:]))
    labels = [
        text.span(text.ordinal(before + 1), text.ordinal(end))
        for before, end in pairwise([0, *ends])
    ]
    return ends / fields[0], labels


def _of_rankings(data: Dataset, parts: Sequence[Rankings], order: Array) -> Tally:
    n = len(data.items)
    ends, labels = _place_bands(parts)
    times, first, rank_totals, offered = np.zeros((4, n))
    up_to_band = np.zeros((len(ends), n))
    for part in parts:
        if part.unranked != "unseen":
            offered[data.item_codes(part)] += part.row_weights[part.lengths > 0].sum()
        for placed in _placed(data, part):
            items = placed.items
            weights = placed.weights
            times += np.bincount(items, placed.counts, n)
            first += np.bincount(items, weights * placed.share_before(1), n)
            rank_totals += np.bincount(items, weights * (placed.start + (placed.size + 1) / 2), n)
            if part.unranked == "unseen":
                offered += np.bincount(items, weights, n)
            for totals, end in zip(up_to_band, ends, strict=True):
                totals += np.bincount(items, weights * placed.share_before(end * placed.field), n)
    ranked = up_to_band[-1]
    by_band = np.vstack([np.diff(up_to_band, axis=0, prepend=0), np.maximum(offered - ranked, 0)])
    columns = {
        "put_first": average(first, offered),
        "times_ranked": _whole(times),
        "average_rank_given": average(rank_totals, ranked),
    }
    explanation = "The share of the rankings that put each item in each place."
    if any(part.unranked == "unseen" for part in parts):
        explanation = "Of the rankings in which an item appeared, the share with it in each place."
    if any(part.has_ties for part in parts):
        explanation += " Tied items share their places evenly."
    return Tally(
        "First choices and other places",
        explanation,
        _table(data, columns, order, ["put_first"]),
        _stacks([*_graded(labels), Band("Not ranked", None)], by_band, order),
    )
