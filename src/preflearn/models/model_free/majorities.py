"""The order that head-to-head majorities give."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.random import shuffle
from preflearn.data import Comparisons, Dataset, Rankings
from preflearn.data.ragged import slices_by_size
from preflearn.deadline import out_of_time
from preflearn.errors import DataError
from preflearn.inference import Draws
from preflearn.limits import check_limit
from preflearn.models.aggregation.local_search import improve
from preflearn.models.base import UnitAwareModel
from preflearn.models.model_free.base import (
    IndependentSampler,
    ModelFreeFit,
    ModelFreePosterior,
)
from preflearn.models.model_free.variation import Buckets, Variation, one_bucket
from preflearn.results import Estimate, Fit, Posterior
from preflearn.results.checks import Claims
from preflearn.results.ranks import ranks_of_order

MAX_ITEMS = 500
# The prior is worth this many people who rank at random, which for two items is the uniform prior
# on the share who prefer the first. Their weight is spread over a few random rankings.
_PRIOR_PEOPLE = 2.0
_PRIOR_RANKINGS = 4
# Each draw's search is shaken up to this often, as far as so many visits to a pair allow.
_MOST_SHAKES = 4
_PAIRS_FOR_SHAKES = 2000
_PAIRS_AT_ONCE = 10**8


class MajorityFit(ModelFreeFit):
    posterior: "MajorityPosterior"

    def pair_probabilities(self, a: Array, b: Array, assessors: Array | None = None) -> Array:
        """The probability that a new person prefers item `a` to item `b`, given as positions."""
        for_a = self.wins[a, b] + _PRIOR_PEOPLE / 2
        return np.asarray(for_a / (for_a + self.wins[b, a] + _PRIOR_PEOPLE / 2))

    @property
    def wins(self) -> Array:
        """The weight with which each item (rows) was preferred to each other."""
        return self.posterior.wins()


@dataclass(frozen=True, repr=False)
class Majorities(UnitAwareModel[MajorityFit]):
    """The order in which each item is preferred by a majority to every item below it.

    Where majorities form a cycle, the smallest give way (Kemeny, 1959). No model of how people
    answer is assumed: each draw is that order for the people resampled, as in Rubin's (1981)
    Bayesian bootstrap, together with two imagined people who rank at random.

    Example:
        >>> ballots = [["A", "B", "C"]] * 40 + [["C", "B", "A"]] * 35 + [["B", "A", "C"]] * 25
        >>> list(Majorities().fit(Rankings.from_orderings(ballots), seed=1).consensus().index)
        ['B', 'A', 'C']
    """

    fit_type = MajorityFit

    def posterior(self, data: Dataset) -> Posterior:
        return MajorityPosterior(self, data)

    def claims(self, result: Fit | Estimate) -> Claims:
        assert isinstance(result, MajorityFit)
        return Claims(has_model=False, all_wins=result.wins)


class MajorityPosterior(ModelFreePosterior):
    """Its "agreement" is the share of stated preferences that the order keeps, less the others."""

    _all_wins: Array | None = None

    @cached_property
    def title(self) -> str:
        return "Head-to-head majorities"

    def new_sampler(self) -> "MajoritySampler":
        check_limit("items for Majorities", len(self.data.items), MAX_ITEMS, "Averages takes more.")
        return MajoritySampler(self.sampled, self.wins())

    def wins(self) -> Array:
        """They are counted once, unless the time limit cuts that short."""
        if self._all_wins is not None:
            return self._all_wins
        wins: Array = _wins(self.sampled, one_bucket(self.sampled))[0]
        if not out_of_time():
            self._all_wins = wins
        return wins


class MajoritySampler(IndependentSampler):
    """The sum that varies has each pair's margin, and last the number of stated preferences."""

    def __init__(self, data: Dataset, wins: Array) -> None:
        n = len(data.items)
        self.n_items = n
        self.people = float(sum(part.row_weights.sum() for part in data.parts))
        (self.total,) = _margins(wins[None])
        if not self.total[-1] and not out_of_time():
            raise DataError("No assessor prefers any item to another, so there is nothing to fit.")

        def deviations_in(buckets: Buckets) -> Array:
            each = zip(buckets.of_rows, buckets.weights, strict=True)
            weights = sum(np.bincount(bucket, weight, buckets.n_buckets) for bucket, weight in each)
            margins = _margins(_wins(data, buckets))
            return np.asarray(margins - np.outer(weights, self.total / self.people))

        self.variation = Variation.of(data, n * n, deviations_in)
        # Imagined people compare every pair, and would drown real ones who each compared a few.
        # With the root of the share compared, intervals cover on such data too.
        self.prior_weight = np.sqrt(self.total[-1] / (self.people * n * (n - 1) / 2))
        self.shakes = min(_MOST_SHAKES, _PAIRS_FOR_SHAKES // n**2)
        self.step_seconds = self.variation.seconds_per_draw + 1e-8 * n**2 * (1 + self.shakes)
        self.draw_bytes = 2 * n + 8

    def draw(self, random: np.random.Generator, stream: Array, draws: int) -> Draws:
        sums = self.total + self.variation.draw(random, draws)
        # Against the prior, the people's weight varies as it does in a Dirichlet process.
        scales = random.gamma(self.people, 1 / self.people, draws)
        priors = random.gamma(_PRIOR_PEOPLE / _PRIOR_RANKINGS, size=(draws, _PRIOR_RANKINGS))
        priors *= self.prior_weight
        n = self.n_items
        resamples = _Resamples(sums, scales, priors, np.empty((_PRIOR_RANKINGS, n), np.int32))
        room = np.zeros((n, n)), np.empty(n), np.empty(n, dtype=np.int64)
        orders = np.empty((draws, n), dtype=np.int64)
        kept = np.empty(draws)
        _fill_orders(stream, resamples, self.shakes, *room, orders, kept)
        agreement = kept / np.maximum(sums[:, -1], np.finfo(np.float32).eps)
        return {"consensus": ranks_of_order(orders), "agreement": agreement.clip(-1, 1)}


def _margins(wins: Array) -> Array:
    """For each bucket, the margins of the pairs in the upper triangle, and then all the wins."""
    first, second = np.triu_indices(wins.shape[1], 1)
    margins = wins[:, first, second] - wins[:, second, first]
    return np.column_stack([margins, wins.sum(axis=(1, 2))])


def _wins(data: Dataset, buckets: Buckets) -> Array:
    """For each bucket, the weight with which each item (rows) was preferred to each other."""
    n = len(data.items)
    wins = np.zeros((buckets.n_buckets, n, n))
    for part, bucket, weights in zip(data.parts, buckets.of_rows, buckets.weights, strict=True):
        codes = data.item_codes(part)
        if isinstance(part, Comparisons):
            places = (bucket * n + codes[part.winners]) * n + codes[part.losers]
            np.add.at(wins.reshape(-1), places, np.where(part.ties, 0.0, weights))
            continue
        assert isinstance(part, Rankings)
        # An item that is not listed is below every place, or else at -1, which nothing beats.
        unlisted = np.full(n, -1, dtype=np.int32)
        if part.unranked == "below":
            unlisted[codes] = n
        listed = part.entries, part.places.astype(np.int32, copy=False), codes, unlisted
        for rows in slices_by_size(part.lengths * n, _PAIRS_AT_ONCE):
            if rows.start and out_of_time():
                break
            offsets = part.offsets[rows.start : rows.stop + 1]
            _add_wins(offsets, *listed, bucket[rows], weights[rows], unlisted.copy(), wins)
    return wins


@kernel
def _add_wins(
    offsets: Array,
    entries: Array,
    places: Array,
    codes: Array,
    unlisted: Array,
    buckets: Array,
    weights: Array,
    place_of: Array,
    wins: Array,
) -> None:
    """`place_of` is room to work in."""
    n = len(unlisted)
    for row in range(len(weights)):
        for item in range(n):
            place_of[item] = unlisted[item]
        for entry in range(offsets[row], offsets[row + 1]):
            place_of[codes[entries[entry]]] = places[entry]
        weight = weights[row]
        for entry in range(offsets[row], offsets[row + 1]):
            place = places[entry]
            beaten = wins[buckets[row], codes[entries[entry]]]
            for item in range(n):
                beaten[item] += weight if place < place_of[item] else 0.0


class _Resamples(NamedTuple):
    """For each draw, the margins of the people's pairs, and the imagined people.

    Attributes:
        scales: What the margins are multiplied by.
        priors: The weight of each random ranking.
        random_places: Room for the items' places in one draw's random rankings.
    """

    margins: Array
    scales: Array
    priors: Array
    random_places: Array


@kernel
def _fill_orders(
    stream: Array,
    resamples: _Resamples,
    shakes: int,
    margins: Array,
    totals: Array,
    spare: Array,
    orders: Array,
    kept: Array,
) -> None:
    """Each draw's order, and the sum of the people's margins along it.

    `margins`, `totals` and `spare` are room to work in.
    """
    n = len(margins)
    for draw in range(len(orders)):
        order = orders[draw]
        _fill_margins(stream, resamples, draw, margins)
        _sort_by_total_margin(margins, totals, order)
        improve(stream, margins, order, shakes, spare)
        place_of = spare
        for place in range(n):
            place_of[order[place]] = place
        pair = 0
        total = 0.0
        for first in range(n):
            for second in range(first + 1, n):
                margin = resamples.margins[draw, pair]
                total += margin if place_of[first] < place_of[second] else -margin
                pair += 1
        kept[draw] = total


@helper
def _fill_margins(stream: Array, resamples: _Resamples, draw: int, margins: Array) -> None:
    people, scales, priors, places = resamples
    for k in range(_PRIOR_RANKINGS):
        for item in range(len(margins)):
            places[k, item] = item
        shuffle(stream, places[k])
    pair = 0
    for first in range(len(margins)):
        for second in range(first + 1, len(margins)):
            margin = scales[draw] * people[draw, pair]
            for k in range(_PRIOR_RANKINGS):
                ahead = places[k, first] < places[k, second]
                margin += priors[draw, k] if ahead else -priors[draw, k]
            margins[first, second] = margin
            margins[second, first] = -margin
            pair += 1


@helper
def _sort_by_total_margin(margins: Array, totals: Array, order: Array) -> None:
    """Borda's order, by insertion, as the search's start."""
    for item in range(len(order)):
        totals[item] = 0.0
        for other in range(len(order)):
            totals[item] += margins[item, other]
        place = item
        while place and totals[order[place - 1]] < totals[item]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = item
