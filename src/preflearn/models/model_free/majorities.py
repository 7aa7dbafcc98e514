"""The order that head-to-head majorities give."""

from dataclasses import dataclass
from functools import cached_property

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
from preflearn.models.aggregation.local_search import search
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
    posterior: ModelFreePosterior

    def pair_probabilities(self, a: Array, b: Array, assessors: Array | None = None) -> Array:
        """The probability that a new person prefers item `a` to item `b`, given as positions."""
        for_a = self.wins[a, b] + _PRIOR_PEOPLE / 2
        return np.asarray(for_a / (for_a + self.wins[b, a] + _PRIOR_PEOPLE / 2))

    @cached_property
    def wins(self) -> Array:
        """The weight with which each item (rows) was preferred to each other."""
        ballots = self.posterior.sampled
        return np.asarray(_wins(ballots, one_bucket(ballots))[0])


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

    @cached_property
    def title(self) -> str:
        return "Head-to-head majorities"

    def new_sampler(self) -> "MajoritySampler":
        check_limit("items for Majorities", len(self.data.items), MAX_ITEMS, "Averages takes more.")
        return MajoritySampler(self.sampled)


class MajoritySampler(IndependentSampler):
    """The sum that varies has each pair's margin, and last the number of stated preferences."""

    def __init__(self, data: Dataset) -> None:
        n = len(data.items)
        self.n_items = n
        self.people = float(sum(part.row_weights.sum() for part in data.parts))
        (self.total,) = _margins(data, one_bucket(data))
        if not self.total[-1] and not out_of_time():
            raise DataError("No assessor prefers any item to another, so there is nothing to fit.")

        def deviations_in(buckets: Buckets) -> Array:
            each = zip(buckets.of_rows, buckets.weights, strict=True)
            weights = sum(np.bincount(bucket, weight, buckets.n_buckets) for bucket, weight in each)
            return np.asarray(_margins(data, buckets) - np.outer(weights, self.total / self.people))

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
        orders = np.empty((draws, self.n_items), dtype=np.int64)
        kept = _best_orders(stream, sums, scales, priors, self.shakes, orders)
        agreement = kept / np.maximum(sums[:, -1], np.finfo(np.float32).eps)
        return {"consensus": ranks_of_order(orders), "agreement": agreement.clip(-1, 1)}


def _margins(data: Dataset, buckets: Buckets) -> Array:
    """For each bucket, the margins of the pairs in the upper triangle, and then all the wins."""
    wins = _wins(data, buckets)
    first, second = np.triu_indices(len(data.items), 1)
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
            _add_wins(offsets, *listed, bucket[rows], weights[rows], wins)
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
    wins: Array,
) -> None:
    n = len(unlisted)
    place_of = np.empty(n, dtype=np.int32)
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


@kernel
def _best_orders(
    stream: Array, sums: Array, scales: Array, priors: Array, shakes: int, orders: Array
) -> Array:
    """Fill in each draw's order, and return the sum of the people's margins along it."""
    n = orders.shape[1]
    margins = np.zeros((n, n))
    random_places = np.empty((_PRIOR_RANKINGS, n), dtype=np.int32)
    place_of = np.empty(n, dtype=np.int32)
    totals = np.empty(n)
    kept = np.zeros(len(orders))
    for draw in range(len(orders)):
        for places in random_places:
            for item in range(n):
                places[item] = item
            shuffle(stream, places)
        _fill_margins(sums[draw], scales[draw], priors[draw], random_places, margins)
        order = orders[draw]
        _sort_by_total_margin(margins, totals, order)
        search(stream, margins, order, shakes)
        for place in range(n):
            place_of[order[place]] = place
        pair = 0
        for first in range(n):
            for second in range(first + 1, n):
                margin = sums[draw, pair]
                kept[draw] += margin if place_of[first] < place_of[second] else -margin
                pair += 1
    return kept


@helper
def _fill_margins(
    people: Array, scale: float, prior: Array, random_places: Array, margins: Array
) -> None:
    pair = 0
    for first in range(len(margins)):
        for second in range(first + 1, len(margins)):
            margin = scale * people[pair]
            for k in range(_PRIOR_RANKINGS):
                ahead = random_places[k, first] < random_places[k, second]
                margin += prior[k] if ahead else -prior[k]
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
