"""The answers that a mixture of score models gives."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Dataset, Rankings
from preflearn.errors import check_whole
from preflearn.models.scores.context_fit import AtCovariates
from preflearn.models.scores.fit import summarized
from preflearn.models.scores.fixtures import Fixtures, forecast
from preflearn.models.scores.likelihoods.outcomes import Chances
from preflearn.models.scores.mixture.ballots import gather
from preflearn.models.scores.mixture.likelihood import ProfileLikelihood, TermsByProfile
from preflearn.models.scores.mixture.measures import GroupMeasures
from preflearn.models.scores.mixture.posterior import MixturePosterior
from preflearn.models.scores.mixture.sample import MixtureSample
from preflearn.models.scores.predictions import PairAnswers, PairPredictor
from preflearn.models.scores.predictors.shared import SharedScores

if TYPE_CHECKING:
    from preflearn.models.scores.mixture.model import MixableModel

_PREDICTIVE_DRAWS = 400
_OWN_PREDICTIONS = 3e6
_OWN_DRAWS = (100, 1000)


class MixtureFit(PairAnswers, GroupMeasures):
    """The posterior of a mixture. Each cluster's scores have mean zero."""

    posterior: MixturePosterior

    @property
    def scores(self) -> pd.DataFrame:
        """The posterior mean score of each item (rows, in the data's order) in each cluster."""
        means = self.draws["scores"].mean(axis=(0, 1))
        return pd.DataFrame(means.T, self.items, self.weights.index)

    def score_table(self, cluster: int) -> pd.DataFrame:
        """A cluster's items, best first: `rank`, `score`, `sd` and 95% limits `low` and `high`."""
        check_whole("cluster", cluster, least=0, most=self.n_clusters - 1)
        draws = self.draws["scores"][:, :, cluster].reshape(-1, len(self.items))
        table = pd.DataFrame(summarized(draws), self.items).rename(columns={"mean": "score"})
        return self.consensus(cluster=cluster)[["rank"]].join(table)

    def group_counts(self, least_share: float | None = None) -> pd.Series:
        """Only the nonparametric mixture has a posterior on the number of groups."""
        raise ValueError(
            'The number of groups was given. Use PlackettLuce(clusters="nonparametric").'
        )

    def log_predictive(self, new_data: Rankings) -> Array:
        """The log probability of each row, from a new person. A tie counts as an unknown order."""
        if not isinstance(new_data, Rankings):
            raise NotImplementedError("log_predictive takes Rankings.")
        rows = np.arange(len(new_data), dtype=np.int32)
        strangers = new_data.replace(
            anonymous=True,
            assessor_codes=rows,
            assessors=pd.RangeIndex(len(rows)),
            counts=np.ones(len(rows), dtype=np.int64),
        )
        by_profile = self._of_whole_rankings(self.over_items(strangers))
        logs = self._pointwise(by_profile)
        of_profiles = np.logaddexp.reduce(logs) - np.log(len(logs))
        return np.asarray(of_profiles[by_profile.electorate.profiles])

    def _of_whole_rankings(self, data: Dataset) -> ProfileLikelihood:
        # This refuses rankings to which the model gives no probability.
        term = self.model.ranking_term(data, data.parts[0])
        if self.model.is_plain_luce:
            return self.posterior.by_profile_of(data)
        predictor = self.posterior.predictor
        electorate = gather(data, merge=not predictor.uses_rows)
        return TermsByProfile.of(electorate, data, predictor, [term])

    def _pair_predictor(self) -> PairPredictor:
        sample = MixtureSample.of(
            dict(self.draws), SharedScores(len(self.items)), _PREDICTIVE_DRAWS
        )
        by_cluster = list(zip(sample.coefficients.swapaxes(0, 1), sample.weights.T, strict=True))

        def predict(a: Array, b: Array) -> Array:
            total = np.zeros(len(a))
            for scores, weights in by_cluster:
                wins = self.model.win_probability(scores[:, a] - scores[:, b], sample.parameters)
                total += weights @ wins
            return total / sample.n_draws

        return predict

    def _chances(self, fixtures: Fixtures) -> Chances:
        """Those for a new assessor, whoever is named."""
        shared = SharedScores(len(self.items))
        sample = MixtureSample.of(dict(self.draws), shared, _PREDICTIVE_DRAWS)
        by_cluster = [
            forecast(self.model, fixtures, scores, sample.parameters, weights=weights)
            for scores, weights in zip(
                sample.coefficients.swapaxes(0, 1), sample.weights.T, strict=True
            )
        ]
        win, tie, loss, _ = np.sum(by_cluster, axis=0)
        return Chances.of_odds(win, tie, loss)

    def _own_probabilities(self, a: Array, b: Array, assessors: Array) -> Array:
        predictor = self.posterior.predictor
        by_profile = self.posterior.by_profile
        profiles = by_profile.electorate.profiles[assessors]
        conditions = predictor.own_conditions(self.data)[assessors]
        design = predictor.design(a, conditions) - predictor.design(b, conditions)
        sample = self._some_draws(np.clip(_OWN_PREDICTIONS / len(a), *_OWN_DRAWS))
        total = np.zeros(len(a))
        for draw, mixed in enumerate(by_profile.mixed(sample)):
            gaps = (design @ sample.coefficients[draw].T).T
            parameters = {name: each[[draw]] for name, each in sample.parameters.items()}
            wins = self.model.win_probability(gaps, parameters)
            total += (mixed.memberships[:, profiles] * wins).sum(axis=0)
        return total / sample.n_draws


class ContextMixtureFit(AtCovariates, MixtureFit):
    """Each cluster has slopes of its own. The clusters' weights are the same at all covariates."""

    model: "MixableModel"

    def effects(self) -> pd.DataFrame:
        """As for one group, with the cluster as the first level of the index."""
        slopes = self.draws["slopes"]
        tables = {c: self._effects_of(slopes[:, :, c]) for c in range(self.n_clusters)}
        return pd.concat(tables, names=["cluster"])
