"""Each assessor's memberships and own ranking, given the draws of a mixture."""

import math
from functools import cached_property

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.data import Dataset
from preflearn.models.scores.mixture.arrivals import arrival_times
from preflearn.models.scores.mixture.ballots import Ballots
from preflearn.models.scores.mixture.labels import drawn_labels
from preflearn.models.scores.mixture.likelihood import ProfileLikelihood
from preflearn.models.scores.mixture.sample import MixtureSample
from preflearn.models.scores.predictors.base import Predictor
from preflearn.results import Fit, Individuals
from preflearn.results.ranks import rank_dtype, ranks_of_order
from preflearn.stopping import PROMPT_SECONDS, affordable, unhurried

_RANKS_IN_ALL = 2e7
_RANKS_IN_A_BATCH = 2**22
_MOST_RANKINGS_EACH = 4000
_FEWEST_DRAWS = 100
_MEMBERSHIP_SECONDS = 0.2
_SECONDS_A_RANK = 6e-8
# Sets the random streams of batches apart from those of the chains.
_STREAM = 2**20
_LEAST_LOG_WORTH = -300.0


def completed(stream: Array, ballots: Ballots, rows: Array, log_odds: Array, whose: Array) -> Array:
    """Ranks that agree with each of `rows`, from Plackett-Luce at its row `whose` of `log_odds`."""
    worths = np.exp(np.maximum(log_odds - log_odds.max(axis=1, keepdims=True), _LEAST_LOG_WORTH))
    times = arrival_times(stream, ballots, rows.astype(np.int64), worths, whose)
    return ranks_of_order(np.argsort(times, axis=1))


class MixtureIndividuals(Individuals):
    """Someone who gave one ranking has it completed from her cluster's scores.

    For anyone else each answer is a separate draw, and her own ranking is her cluster's. Where
    assessors have covariates, her scores are the cluster's at her own averages.
    """

    def __init__(
        self, fit: Fit, data: Dataset, by_profile: ProfileLikelihood, predictor: Predictor
    ) -> None:
        self.fit = fit
        self.by_profile = by_profile
        self.electorate = electorate = by_profile.electorate
        self.predictor = predictor

        ranks_in_a_draw = electorate.n_profiles * electorate.n_items
        wanted = min(
            max(_RANKS_IN_ALL / ranks_in_a_draw, fit.settings.min_ess), _MOST_RANKINGS_EACH
        )
        most = max(wanted, _FEWEST_DRAWS)
        if not fit.converged:
            seconds = by_profile.seconds(fit.n_clusters) + _SECONDS_A_RANK * ranks_in_a_draw
            most = wanted = affordable(int(wanted), seconds, PROMPT_SECONDS)
        self.sample = MixtureSample.of(fit.run.draws, predictor, most)
        # Where the fit has too few draws, each gives several rankings.
        self.copies = max(1, round(wanted / self.sample.n_draws))

        ranks_in_all = ranks_in_a_draw * self.copies * self.sample.n_draws
        batch_size = math.ceil(electorate.n_profiles / math.ceil(ranks_in_all / _RANKS_IN_A_BATCH))
        super().__init__(data, electorate.profiles, batch_size, fit.settings.threads)

    def draw(self, batch: int) -> Array:
        with unhurried():
            return self._ranks(batch)

    def _ranks(self, batch: int) -> Array:
        n_items = self.electorate.n_items
        some = slice(batch * self.batch_size, (batch + 1) * self.batch_size)
        own_rows = self.electorate.own_rows[some]
        count = len(own_rows)
        profiles = np.repeat(np.arange(count), self.copies)
        stream = new_stream(self.fit.settings.seed, _STREAM, batch)
        design = None
        if self.predictor.uses_rows:
            conditions = np.repeat(self._conditions[some], n_items, axis=0)
            design = self.predictor.design(np.tile(np.arange(n_items), count), conditions)

        ranks = np.empty((count, self.sample.n_draws, self.copies, n_items), rank_dtype(n_items))
        for draw, mixed in enumerate(self.by_profile.mixed(self.sample, some)):
            scores = self.sample.coefficients[draw]
            whose = drawn_labels(stream, mixed.memberships[:, profiles])
            if design is not None:
                # There is then a row of scores for each cluster and profile.
                scores = (scores @ design.T).reshape(-1, n_items)
                whose = whose * count + profiles
            log_odds = scores * self.fit.model.log_odds_per_unit
            drawn = completed(stream, self.electorate.ballots, own_rows[profiles], log_odds, whose)
            ranks[:, draw] = drawn.reshape(count, self.copies, n_items)
        return ranks.reshape(count, -1, n_items)

    def memberships(self) -> Array:
        return np.asarray(self._memberships[self.profiles])

    @cached_property
    def _conditions(self) -> Array:
        """Of each profile."""
        return np.asarray(self.predictor.own_conditions(self.data)[self.electorate.examples])

    @cached_property
    def _memberships(self) -> Array:
        fewest = _FEWEST_DRAWS if self.fit.converged else 1
        most = max(_MEMBERSHIP_SECONDS / self.by_profile.seconds(self.fit.n_clusters), fewest)
        sample = MixtureSample.of(self.fit.run.draws, self.predictor, most, atoms=False)
        total = np.zeros((self.electorate.n_profiles, self.fit.n_clusters))
        with unhurried():
            for mixed in self.by_profile.mixed(sample):
                total += mixed.memberships.T
        return total / sample.n_draws
