"""Each answer as marks for some items, and the items' averages of those marks."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset, Rankings, Ratings
from preflearn.data.ragged import rows_of
from preflearn.deadline import out_of_time
from preflearn.errors import DataError
from preflearn.models.model_free.variation import Buckets, one_bucket

# A rater's leniency counts half when it rests on this many ratings besides the one in hand.
_RATINGS_FOR_HALF = 2
_MOST_ROUNDS = 30
# The leniencies have settled once no average moves by this share of the ratings' spread.
_SETTLED = 1e-4


class Marks(NamedTuple):
    """One part's marks. Each of `values` is for one of `items`, from one of `rows`.

    Attributes:
        rest: Each row's mark for the items of `field` that it does not list; None for no mark.
    """

    rows: Array
    items: Array
    values: Array
    rest: Array | None
    field: Array


class Tally(NamedTuple):
    """Averages, and what their uncertainty is made of.

    Attributes:
        weights: Of each item's marks, with the imagined ones that draw it toward the middle.
        own_sds: The part of an average's error that resampling misses: that of the imagined marks,
            and of one more real one, since marks never show their own mean's error.
        are_shares: Whether the averages lie between 0 and 1.
    """

    marks: list[Marks]
    averages: Array
    weights: Array
    own_sds: Array
    are_shares: bool = False

    def deviations_in(self, buckets: Buckets) -> Array:
        sums, weights = bucket_sums(self.marks, buckets, len(self.averages))
        return np.asarray((sums - weights * self.averages) / self.weights)


def tally_ballots(data: Dataset, clicked: bool) -> Tally:
    """A mark is whether she `clicked` the item, or else the share of its rivals that it beat."""
    marks = []
    for part in data.parts:
        if not isinstance(part, Rankings):
            raise DataError("Averages takes no comparisons. BradleyTerry allows for who met whom.")
        marks.append(ballot_marks(part, data.item_codes(part), clicked))
    (sums,), (weights,) = bucket_sums(marks, one_bucket(data), len(data.items))
    if not weights.any():
        raise DataError("No assessor prefers any item to another, so there is nothing to fit.")
    # One imagined mark of a half, which for clicks is Jeffreys's prior.
    averages = (sums + 1 / 2) / (weights + 1)
    variance = 1 / 2 if clicked else _variance_of_shares(data, marks, averages)
    return Tally(marks, averages, weights + 1, np.sqrt(variance) / (weights + 1), are_shares=True)


def _variance_of_shares(data: Dataset, marks: list[Marks], averages: Array) -> float:
    residuals = np.concatenate([each.values - averages[each.items] for each in marks])
    worth = [part.scaled_weights[each.rows] for part, each in zip(data.parts, marks, strict=True)]
    of_marks = np.concatenate(worth)
    # A mark from 0 to 1 has a variance of at most 1/4, which stands in while marks are few.
    return float((of_marks @ residuals**2 + 1 / 4) / max(of_marks.sum() - len(averages) + 1, 1))


def tally_ratings(data: Dataset) -> Tally:
    """Averages of the ratings less their raters' leniency. The two are found in turn."""
    ratings = _Ratings.of(data)
    n = len(data.items)
    item_weights = np.bincount(ratings.items, ratings.weights, n)
    middle = np.average(ratings.values, weights=ratings.weights)
    given = np.bincount(ratings.raters)[ratings.raters]
    trust = (given - 1) / (given - 1 + _RATINGS_FOR_HALF)
    fair = ratings.values
    averages = np.full(n, middle)
    for _ in range(_MOST_ROUNDS):
        imagined, variance = _shrinkage(ratings, fair, item_weights, middle)
        before = averages
        sums = np.bincount(ratings.items, ratings.weights * fair, n)
        averages = (sums + imagined * middle) / (item_weights + imagined)
        residuals = ratings.values - averages[ratings.items]
        leniency = trust * np.bincount(ratings.raters, residuals)[ratings.raters] / given
        fair = ratings.values - leniency + np.average(leniency, weights=ratings.weights)
        if np.abs(averages - before).max() <= _SETTLED * np.sqrt(variance) or out_of_time():
            break
    # Her leniency took up a part of each residual, unless she rated every item.
    left = 1 - trust * np.maximum(1 / given - 1 / n, 0)
    fair = averages[ratings.items] + (fair - averages[ratings.items]) / left
    ends = np.cumsum([len(part) for part in data.parts])[:-1]
    marks = [
        Marks(np.arange(len(items)), items, values, None, items[:0])
        for items, values in zip(np.split(ratings.items, ends), np.split(fair, ends), strict=True)
    ]
    weights = item_weights + imagined
    own_sds = np.sqrt(variance * (imagined + np.minimum(item_weights, 1))) / weights
    return Tally(marks, averages, weights, own_sds)


class _Ratings(NamedTuple):
    """All parts, end to end."""

    raters: Array
    items: Array
    values: Array
    weights: Array

    @classmethod
    def of(cls, data: Dataset) -> "_Ratings":
        parts = []
        for number, part in enumerate(data.parts):
            assert isinstance(part, Ratings)
            raters = data.assessor_codes(number)[part.assessor_codes]
            items = data.item_codes(part)[part.item_codes]
            parts.append(cls(raters, items, part.values, part.row_weights))
        ratings = cls(*map(np.concatenate, zip(*parts, strict=True)))
        if np.ptp(ratings.values) == 0:
            raise DataError("Every rating is the same, so no item is preferred to another.")
        return ratings


def _shrinkage(
    ratings: _Ratings, values: Array, item_weights: Array, middle: float
) -> tuple[float, float]:
    """How many imagined ratings at the middle each item gets, and one rating's variance.

    The first is the variance within items over that between them, by the method of moments.
    """
    rated = item_weights > 0
    sums = np.bincount(ratings.items, ratings.weights * values, len(item_weights))
    means = np.divide(sums, item_weights, out=np.zeros(len(sums)), where=rated)
    overall = np.average((ratings.values - middle) ** 2, weights=ratings.weights)
    squares = ratings.weights @ (values - means[ratings.items]) ** 2
    # With no second rating of any item, half of all the variance is taken for noise.
    within = (squares + overall / 2) / (max(item_weights.sum() - rated.sum(), 0) + 1)
    mean_weight = item_weights[rated].mean()
    between = np.average((means - middle) ** 2, weights=item_weights) - within / mean_weight
    return float(within / max(between, within / mean_weight)), float(within)


def ballot_marks(part: Rankings, codes: Array, clicked: bool) -> Marks:
    rows = rows_of(part.offsets)
    if clicked:
        return Marks(rows, codes[part.entries], np.ones(len(rows)), np.zeros(len(part)), codes)
    places = part.places + (part.blocks()[1] - 1) / 2 if part.has_ties else part.places
    lengths = part.lengths
    if part.unranked == "below":
        rivals = part.n_items - 1
        rest = (rivals - lengths) / 2 / rivals
        return Marks(rows, codes[part.entries], 1 - places / rivals, rest, codes)
    rivals_of_entry = lengths[rows] - 1
    met = rivals_of_entry > 0
    shares = 1 - places[met] / rivals_of_entry[met]
    return Marks(rows[met], codes[part.entries[met]], shares, None, codes)


def bucket_sums(marks: list[Marks], buckets: Buckets, n_items: int) -> tuple[Array, Array]:
    """Buckets by items: the weighted sum of the marks, and the sum of their weights."""
    shape = buckets.n_buckets, n_items
    sums = np.zeros(shape)
    weights = np.zeros(shape)
    for each, bucket, row_weights in zip(marks, buckets.of_rows, buckets.weights, strict=True):
        places = bucket[each.rows] * n_items + each.items
        own = row_weights[each.rows]
        if each.rest is None:
            sums += np.bincount(places, own * each.values, sums.size).reshape(shape)
            weights += np.bincount(places, own, sums.size).reshape(shape)
            continue
        # Every item of the field gets a row's `rest`, and a listed one the difference too.
        above_rest = each.values - each.rest[each.rows]
        sums += np.bincount(places, own * above_rest, sums.size).reshape(shape)
        sums[:, each.field] += np.bincount(bucket, row_weights * each.rest, buckets.n_buckets)[
            :, None
        ]
        weights[:, each.field] += np.bincount(bucket, row_weights, buckets.n_buckets)[:, None]
    return sums, weights
