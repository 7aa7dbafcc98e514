"""Whether two segments' own answers place an item differently.

Comparing two posteriors finds differences wherever the model is wrong. This is Welch's t-test on
the marks that people gave each item, with errors clustered by unit, so it needs no model.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Choices, Comparisons, Dataset, Preferences, Rankings, Ratings
from preflearn.data.attributes import NONE
from preflearn.data.ballots import as_ballots
from preflearn.data.ragged import rows_of
from preflearn.data.units import Units, units_of
from preflearn.models.model_free.marks import Marks, ballot_marks, bucket_sums
from preflearn.models.model_free.variation import Buckets, buckets_of, one_bucket

# What two items' overall records say of a meeting counts as this many of their meetings.
_MEETINGS_FOR_RECORDS = 2
# Below this many units a variance cannot be estimated.
_FEWEST_UNITS = 1.2
# A corrected p-value below this is clear. The correction is cautious, as an item's places depend
# on the others', so segments that do not differ show a clear difference about one time in 25.
CLEAR = 0.06


class Contrast(NamedTuple):
    """For each item, one segment's mean mark less another's, and its two-sided p-value."""

    gaps: Array
    p_values: Array


class _Errors(NamedTuple):
    """Of each segment's mean marks, under one way in which rows belong together.

    Attributes:
        deviations: Segments by buckets by items. A unit has the same bucket in every segment.
        units: Segments by items: the effective number of units.
        variances: Segments by items.
        pooled: For each item, the variance of one unit's mark, over all segments.
    """

    deviations: Array
    units: Array
    variances: Array
    pooled: Array

    def of_gap(self, one: int, other: int) -> Array:
        """The variance of the gap between two segments."""
        variance = ((self.deviations[one] - self.deviations[other]) ** 2).sum(axis=0)
        # A small segment in which everyone happens to agree would otherwise seem free of error.
        expected = self.pooled * (1 / self.units[one] + 1 / self.units[other])
        shortfall = expected - self.variances[one] - self.variances[other]
        return np.asarray(variance + np.maximum(shortfall, 0))

    def degrees(self, one: int, other: int) -> Array:
        """Satterthwaite's degrees of freedom for that variance."""
        variances = self.variances[[one, other]]
        freedom = self.units[[one, other]] - 1
        return np.asarray(variances.sum(axis=0) ** 2 / (variances**2 / freedom).sum(axis=0))


def contrasts(segments: Dataset) -> dict[tuple[int, int], Contrast]:
    """For each two parts of `segments`, by their positions."""
    if not segments.attributes and not isinstance(segments.parts[0], Ratings):
        segments = as_ballots(segments.with_choices_ranked())
    marks = _marks(segments)
    sums, weights = _by_segment(marks, one_bucket(segments), len(segments.items))
    means = np.divide(sums, weights, out=np.zeros_like(sums), where=weights > 0)
    sizes = np.array([[part.counts.sum()] for part in segments.parts])

    def errors_by(units: Units | None) -> _Errors:
        buckets = buckets_of(segments, units, 2 * means.size)
        return _errors(*_by_segment(marks, buckets, len(segments.items)), means, weights, sizes)

    # Where each segment is one judge or one prompt, the question is about those very ones.
    drawn = [units for units in units_of(segments) if any(map(np.ptp, units.codes))]
    errors = [errors_by(units) for units in drawn] or [errors_by(None)]
    independent = errors_by(None) if len(errors) > 1 else None
    return {
        pair: _contrast(*pair, means[:, 0], errors, independent)
        for pair in combinations(range(len(marks)), 2)
    }


def holm(p_values: Array) -> Array:
    """P-values that allow for how many were looked at (Holm, 1979)."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _contrast(
    one: int, other: int, means: Array, errors: list[_Errors], independent: _Errors | None
) -> Contrast:
    from scipy.special import stdtr

    each = np.array([kind.of_gap(one, other) for kind in errors])
    variance = each.sum(axis=0)
    if independent is not None:
        # Every kind of unit includes the rows' own noise, which should count once.
        extra = (len(errors) - 1) * independent.of_gap(one, other)
        variance = np.maximum(variance - extra, each.max(axis=0))
    units = np.array([kind.units[side] for kind in errors for side in (one, other)])
    gaps = means[one] - means[other]
    with np.errstate(divide="ignore", invalid="ignore"):
        degrees = np.min([kind.degrees(one, other) for kind in errors], axis=0)
        p_values = 2 * stdtr(degrees, -np.abs(gaps) / np.sqrt(variance))
    # Where nobody in either segment differs from the rest, only their numbers tell.
    unanimous = variance <= np.finfo(float).eps * gaps**2
    p_values[unanimous] = _chance_of_clean_split(*units[:2, unanimous])
    testable = (units >= _FEWEST_UNITS).all(axis=0) & ~np.isclose(gaps, 0) & np.isfinite(p_values)
    return Contrast(gaps, np.where(testable, p_values, 1.0))


def _chance_of_clean_split(one: Array, other: Array) -> Array:
    """That a random split puts all the like marks together, either way round."""
    from scipy.special import binom

    return np.asarray(2 / binom(one + other, one))


def _by_segment(marks: list[Marks], buckets: Buckets, n_items: int) -> tuple[Array, Array]:
    """Segments by buckets by items: the weighted sums of the marks, and of their weights."""
    each = [
        bucket_sums([own], buckets._replace(of_rows=[of_rows], weights=[weights]), n_items)
        for own, of_rows, weights in zip(marks, buckets.of_rows, buckets.weights, strict=True)
    ]
    sums, weights = np.swapaxes(each, 0, 1)
    return sums, weights


def _errors(sums: Array, weights: Array, means: Array, totals: Array, sizes: Array) -> _Errors:
    """`totals` are the segments' weights for each item, and `sizes` their numbers of answers."""
    seen = totals[:, 0] > 0
    squares = np.where(seen, (weights**2).sum(axis=1), 1)
    # Signs in one bucket may cancel, but no segment has more units than answers.
    units = np.maximum(totals[:, 0] ** 2 / np.maximum(squares, totals[:, 0] ** 2 / sizes), 1)
    # Deviations from a segment's own mean are too small by one unit's worth.
    scales = np.sqrt(units / np.maximum(units - 1, _FEWEST_UNITS - 1))
    deviations = (sums - weights * means) * (scales / np.where(seen, totals[:, 0], 1))[:, None]
    variances = (deviations**2).sum(axis=1)
    freedom = units - 1
    pooled = (variances * units * freedom).sum(axis=0) / np.maximum(freedom.sum(axis=0), 1)
    return _Errors(deviations, units, variances, pooled)


def _marks(segments: Dataset) -> list[Marks]:
    """Higher is better: places in a person's own ranking, points of rating, or shares of wins."""
    parts = segments.parts
    if segments.attributes:
        return _picks_beyond_chance(segments)
    if isinstance(parts[0], Ratings):
        return _relative_ratings(segments)
    rankings = [part for part in parts if isinstance(part, Rankings) and part.unranked != "unseen"]
    if len(rankings) < len(parts):
        return _wins_beyond_expectation(segments)
    rivals = len(segments.items) - 1
    shares = [ballot_marks(part, segments.item_codes(part), clicked=False) for part in rankings]
    return [
        each._replace(
            values=each.values * rivals, rest=None if each.rest is None else each.rest * rivals
        )
        for each in shares
    ]


def _relative_ratings(segments: Dataset) -> list[Marks]:
    """Less the item's mean and the rater's leniency, since a kinder segment has no other order."""
    parts = [part for part in segments.parts if isinstance(part, Ratings)]
    items = [segments.item_codes(part)[part.item_codes] for part in parts]
    values = pd.Series(np.concatenate([part.values for part in parts]))
    item_means = values.groupby(np.concatenate(items)).mean()
    marks = []
    for part, own_items in zip(parts, items, strict=True):
        residuals = part.values - item_means[own_items].to_numpy()
        given = np.bincount(part.assessor_codes)[part.assessor_codes]
        own_leniency = np.bincount(part.assessor_codes, residuals)[part.assessor_codes] / given
        leniency = np.where(given > 1, own_leniency, residuals.mean())
        marks.append(Marks(np.arange(len(part)), own_items, residuals - leniency, None, own_items))
    return marks


def _picks_beyond_chance(segments: Dataset) -> list[Marks]:
    """Whether each level was picked when shown. For an amount that is times its standard value."""
    parts = [part for part in segments.parts if isinstance(part, Choices)]
    is_amount = np.array([not each.levels and each != NONE for each in parts[0].attributes])
    offered = np.concatenate([part.values[~part.is_none] for part in parts])
    marks = []
    for part in parts:
        tasks = rows_of(part.offsets)
        by_chance = (part.worst < 0) / part.lengths
        picked = part.is_best - by_chance[tasks] - part.is_worst
        standard = (part.values - offered.mean(axis=0)) / offered.std(axis=0).clip(1e-300)
        rows, columns = np.nonzero(np.where(is_amount, ~part.is_none[:, None], part.values))
        values = picked[rows] * np.where(is_amount[columns], standard[rows, columns], 1)
        items = segments.item_codes(part)[part.entries[rows, columns]]
        marks.append(Marks(tasks[rows], items, values, None, items[:0]))
    return marks


class _Meetings(NamedTuple):
    """The item with the lower code is `first`, and `won` is its result: 1, 0 or a half."""

    rows: Array
    first: Array
    second: Array
    won: Array
    weights: Array

    @classmethod
    def of(cls, part: Preferences, codes: Array) -> "_Meetings":
        if isinstance(part, Comparisons):
            rows = np.arange(len(part))
            winners = codes[part.winners]
            losers = codes[part.losers]
            won = np.where(part.ties, 0.5, winners < losers)
        else:
            assert isinstance(part, Rankings)
            rows, *own = part.pairs()
            winners, losers = codes[np.array(own)]
            won = (winners < losers).astype(float)
        first = np.minimum(winners, losers).astype(np.int64)
        return cls(rows, first, np.maximum(winners, losers), won, part.row_weights[rows])


def _wins_beyond_expectation(segments: Dataset) -> list[Marks]:
    """Each result less that pair's in all segments, so that it does not matter who met whom."""
    n = len(segments.items)
    each = [_Meetings.of(part, segments.item_codes(part)) for part in segments.parts]
    every = _Meetings(*map(np.concatenate, zip(*each, strict=True)))
    both_sides = np.append(every.first, every.second)
    results = np.append(every.won, 1 - every.won)
    weights = np.tile(every.weights, 2)
    records = (np.bincount(both_sides, weights * results, n) + 0.5) / (
        np.bincount(both_sides, weights, n) + 1
    )
    by_records = np.clip(0.5 + records[every.first] - records[every.second], 0, 1)
    pair, _ = pd.factorize(every.first * n + every.second)
    wins = np.bincount(pair, every.weights * every.won)[pair] + _MEETINGS_FOR_RECORDS * by_records
    expected = wins / (np.bincount(pair, every.weights)[pair] + _MEETINGS_FOR_RECORDS)
    ends = np.cumsum([len(own.rows) for own in each])[:-1]
    marks = []
    for own, surprise in zip(each, np.split(every.won - expected, ends), strict=True):
        items = np.append(own.first, own.second)
        marks.append(
            Marks(np.tile(own.rows, 2), items, np.append(surprise, -surprise), None, items)
        )
    return marks
