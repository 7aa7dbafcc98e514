"""What `choose_clusters` compares, for a mixture and for the same model with one group."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.data.ragged import rows_of
from preflearn.deadline import out_of_time
from preflearn.models.scores.context_fit import ContextFit
from preflearn.models.scores.fit import ScoreFit
from preflearn.models.scores.mixture.individuals import completed
from preflearn.models.scores.mixture.labels import drawn_labels
from preflearn.models.scores.mixture.likelihood import ProfileLikelihood
from preflearn.models.scores.mixture.posterior import FinitePosterior, MixturePosterior
from preflearn.models.scores.mixture.sample import MixtureSample
from preflearn.results import Fit
from preflearn.results.ranks import ranks_of_scores

if TYPE_CHECKING:
    from preflearn.models.scores.mixture.model import MixableModel

_RANKS_AT_ONCE = 2**18
_DISTANCE_DRAWS = 40
_POINTWISE_NUMBERS = 4e6
_POINTWISE_DRAWS = (50, 1000)


class GroupMeasures(Fit):
    """The data are read as a mixture reads them. Once time is out, fewer draws are used."""

    model: "MixableModel"

    def pointwise_log_likelihood(self) -> tuple[Array, Array]:
        """Each distinct assessor's log-likelihood (columns) in some draws, and her count."""
        by_profile = self._as_mixture.by_profile
        return self._pointwise(by_profile), by_profile.electorate.ballots.people

    def within_distance(self) -> Array:
        """Draws of the total footrule distance of the completed answers from their consensus."""
        by_profile = self._as_mixture.by_profile
        ballots = by_profile.electorate.ballots
        n_items = len(self.items)
        owners = rows_of(ballots.starts)
        answers = ballots.people[owners] * ballots.repeats
        # An answer that very many gave is completed for only a share of them.
        share = min(1.0, _RANKS_AT_ONCE / (answers.sum() * n_items))
        copies = np.ceil(answers * share).astype(np.int64)
        rows = np.repeat(np.arange(len(owners)), copies)
        step = max(1, _RANKS_AT_ONCE // n_items)

        stream = new_stream(self.settings.seed)
        sample = self._some_draws(_DISTANCE_DRAWS)
        totals = np.zeros(sample.n_draws)
        for draw, mixed in enumerate(by_profile.mixed(sample)):
            log_odds = sample.coefficients[draw, :, :n_items] * self.model.log_odds_per_unit
            consensus = ranks_of_scores(log_odds)
            for some in np.split(rows, range(step, len(rows), step)):
                if out_of_time():
                    return totals[: draw + 1]
                labels = drawn_labels(stream, mixed.memberships[:, owners[some]])
                ranks = completed(stream, ballots, some, log_odds, labels)
                distances = np.abs(ranks - consensus[labels]).sum(axis=1)
                totals[draw] += (distances * answers[some] / copies[some]).sum()
        return totals

    @cached_property
    def _as_mixture(self) -> MixturePosterior:
        if isinstance(self.posterior, MixturePosterior):
            return self.posterior
        return FinitePosterior(self.model, self.data)

    def _some_draws(self, most: float) -> MixtureSample:
        return MixtureSample.of(self.run.draws, self._as_mixture.predictor, most)

    def _pointwise(self, by_profile: ProfileLikelihood) -> Array:
        most = np.clip(_POINTWISE_NUMBERS / by_profile.electorate.n_profiles, *_POINTWISE_DRAWS)
        logs = []
        for mixed in by_profile.mixed(self._some_draws(most)):
            logs.append(mixed.log_likelihoods)
            if out_of_time():
                break
        return np.array(logs)


class OneGroupFit(GroupMeasures, ScoreFit):
    """The posterior of a model that could have clusters, with one."""

    model: "MixableModel"


class OneGroupContextFit(GroupMeasures, ContextFit):
    """The same, where the assessors have covariates."""

    model: "MixableModel"
