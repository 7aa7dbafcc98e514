"""The answers of a mixed logit."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Choices, Data, Dataset, Rankings
from preflearn.data.labels import positions
from preflearn.data.studies import as_choices
from preflearn.display.overview import Overview
from preflearn.display.table import Table
from preflearn.errors import DataError, check_whole
from preflearn.inference import Draws, Run
from preflearn.inference.matrices import one_blas_thread
from preflearn.limits import check_memory
from preflearn.models.scores.context_fit import AtCovariates
from preflearn.models.scores.fit import ScoreFit, summarized
from preflearn.models.scores.logit.chances import check_choices, fill_chances
from preflearn.models.scores.logit.draws import draws_of_means, populations_in
from preflearn.models.scores.logit.individuals import PersonalUtilities
from preflearn.models.scores.logit.newcomers import Newcomers, logistic
from preflearn.models.scores.logit.posterior import LogitPosterior
from preflearn.models.scores.predictions import PairPredictor
from preflearn.results import Fit, Posterior
from preflearn.results.answers import Answers
from preflearn.results.fit import Prediction
from preflearn.results.study import Market, StudyFit
from preflearn.results.study.consistency import FEWEST_TASKS, consistency_of, consistency_table

_SHARE_DRAWS = 200
_SHARE_PEOPLE = 1024
_CORRELATION_DRAWS = 400
_STRANGERS_AT_ONCE = 16
_PAIRS_AT_ONCE = 2048


class UtilityAnswers(Answers):
    """What a fit says of its assessors' utilities, and a prediction of its newcomers'."""

    @property
    @abstractmethod
    def _logit(self) -> "MixedLogitFit": ...

    @property
    def _personal(self) -> PersonalUtilities:
        assert isinstance(self.individuals, PersonalUtilities)
        return self.individuals

    def utilities(self) -> pd.DataFrame:
        """The posterior mean of each assessor's (rows) utility of each item or attribute."""
        return pd.DataFrame(self._personal.means, self.assessors, self.items, copy=True)

    def utility_draws(self, n_draws: int = 100) -> Array:
        """Draws from the posterior of all the assessors' utilities: (draw, assessor, item)."""
        check_whole("n_draws", n_draws)
        shape = n_draws, len(self.assessors), len(self.items)
        check_memory("Draws of each assessor's utilities", 4 * np.prod(shape, dtype=float))
        draws = np.empty(shape, dtype=np.float32)
        for people, utilities in self._personal.each_utilities(n_draws):
            draws[:, people] = utilities
        return draws

    def choice_probabilities(self, choices: Choices, *, worst: bool = False) -> pd.Series:
        """For each row of the table of `choices`, the probability that it is picked as the best.

        An assessor who is known here picks by her own utilities, and anyone else as a new person
        would. What was in fact picked in `choices` plays no part.

        Args:
            worst: Give the probability that it is picked as the worst instead.
        """
        check_choices(choices)
        data = self._logit.over_items(choices)
        choices = choices.replace(entries=data.item_codes(choices)[choices.entries])
        known = np.full(len(choices.assessors), -1)
        if not choices.anonymous and not all(part.anonymous for part in self._personal.data.parts):
            known = positions(self.assessors, choices.assessors)
        chances = np.empty(len(choices.entries))

        def fill(assessors: Array, utilities: Array) -> None:
            tasks = np.flatnonzero(np.isin(choices.assessor_codes, assessors))
            people = np.searchsorted(assessors, choices.assessor_codes[tasks])
            fill_chances(chances, choices, tasks, people, utilities, worst)

        familiar = np.flatnonzero(known >= 0)
        for some, utilities in self._personal.each_utilities(people=known[familiar]):
            fill(familiar[some], utilities)
        strangers = np.flatnonzero(known < 0)
        if len(strangers):
            covariates = self._logit.posterior.covariates_of(data)
            for start in range(0, len(strangers), _STRANGERS_AT_ONCE):
                some = strangers[start : start + _STRANGERS_AT_ONCE]
                fill(some, self._logit.newcomers.utilities(covariates[some]))
        index = np.sort(choices.table_rows)
        return pd.Series(choices.in_table_order(chances), index, name="probability")


class MixedLogitFit(UtilityAnswers, StudyFit, ScoreFit):
    """Its draws include "means" and "spreads": of the people's utilities, by item or attribute.

    `scores` are the means, and the consensus is their order.
    """

    posterior: LogitPosterior

    @classmethod
    def sample(
        cls, posterior: Posterior, run: Run, head_start: Callable[[Run], None] | None = None
    ) -> Self:
        with one_blas_thread():
            return super().sample(posterior, run, head_start)

    @property
    def over_attributes(self) -> bool:
        """Whether the utilities are of attributes. Their order then means little."""
        return bool(self.data.attributes)

    @property
    def has_individuals(self) -> bool:
        return not self.over_attributes

    @cached_property
    def individuals(self) -> PersonalUtilities:
        return PersonalUtilities(self, self.data, self.posterior.own_responses, self._matrix)

    @cached_property
    def newcomers(self) -> Newcomers:
        covariates, people = self._covariates_of_newcomers()
        return Newcomers(self.run.draws, self._matrix, covariates, people / people.sum())

    def utility_table(self) -> pd.DataFrame:
        """Each utility's `mean` over people and its `spread` (sd) among them, with 95% limits."""
        means = self._score_summary
        spreads = summarized(self.draws["spreads"].reshape(-1, len(self.items)))
        columns = {
            **{name: means[name] for name in ("mean", "low", "high")},
            "spread": spreads["mean"],
            "spread_low": spreads["low"],
            "spread_high": spreads["high"],
        }
        return pd.DataFrame(columns, self.items)

    def correlations(self) -> pd.DataFrame:
        """The posterior mean correlation, over people, of each utility with each other."""
        populations = populations_in(self.run.draws, _CORRELATION_DRAWS)
        total = np.zeros_like(self._matrix)
        for _, (loadings, sds) in populations:
            root = np.hstack([self._matrix @ loadings, self._matrix * sds])
            root /= np.linalg.norm(root, axis=1, keepdims=True) + 1e-300
            total += root @ root.T
        return pd.DataFrame(total / len(populations), self.items, self.items)

    def consistency(self) -> pd.DataFrame:
        """For each assessor in a study, whether her answers are more consistent than random ones.

        `consistency` is the root likelihood (RLH): the geometric mean of the probabilities of her
        picks, by her own utilities. Of people who answer such tasks at random, 95% stay below the
        `cutoff`, and she is `consistent` if she is above it.
        """
        if not self.is_study:
            raise DataError("Consistency is of choices, or of several best-worst sets from each.")
        return self._consistency.copy()

    def personal_columns(self) -> pd.DataFrame:
        return self._consistency if self._tells_consistency else pd.DataFrame(index=self.assessors)

    def model_tables(self) -> list[Table]:
        return [consistency_table(self._consistency)] if self._tells_consistency else []

    def predict(self, new_data: Data) -> "MixedLogitPrediction":
        data, unknown = self._known_of(new_data)
        own = PersonalUtilities(self, data, self.posterior.responses_of(data), self._matrix)
        return MixedLogitPrediction(self, own, unknown)

    def overview(self) -> Overview:
        if self.is_study:
            return super().overview()
        caption = "Each utility's mean, and how far people differ in it (sd):"
        utilities = Table("utilities", self.utility_table(), caption, heading="Utilities")
        whole = Fit.overview(self)
        order = self.consensus().index
        utilities = replace(utilities, frame=utilities.frame.loc[order])
        return replace(whole, tables=(whole.tables[0], utilities, *whole.tables[1:]))

    @property
    def _logit(self) -> "MixedLogitFit":
        return self

    @property
    def _matrix(self) -> Array:
        return self.posterior.basis.matrix

    def _covariates_of_newcomers(self) -> tuple[Array, Array]:
        """Rows of covariates, and how many people have each."""
        return np.ones((1, 1)), np.ones(1)

    @property
    def _tells_consistency(self) -> bool:
        return self.converged and len(as_choices(self.data)) >= FEWEST_TASKS * len(self.assessors)

    @cached_property
    def _consistency(self) -> pd.DataFrame:
        return consistency_of(
            as_choices(self.data),
            self._personal.means,
            lambda guesses: self.predict(guesses).utilities().to_numpy(),
            self.random(),
        )

    def _pair_predictor(self) -> PairPredictor:
        utilities = self.newcomers.anyone
        return lambda a, b: np.asarray(logistic(utilities[:, a] - utilities[:, b]).mean(axis=0))

    def _own_probabilities(self, a: Array, b: Array, assessors: Array) -> Array:
        found = np.empty(len(a))
        people, whose = np.unique(assessors, return_inverse=True)
        for some, utilities in self._personal.each_utilities(people=people):
            theirs = np.flatnonzero(np.isin(whose, some))
            for start in range(0, len(theirs), _PAIRS_AT_ONCE):
                rows = theirs[start : start + _PAIRS_AT_ONCE]
                who = np.searchsorted(some, whose[rows])
                gaps = utilities[:, who, a[rows]] - utilities[:, who, b[rows]]
                found[rows] = logistic(gaps.astype(np.float64)).mean(axis=0)
        return found

    def _log_predictive(self, data: Dataset, part_number: int) -> Array:
        part = data.parts[part_number]
        if not isinstance(part, Rankings):
            raise NotImplementedError("log_predictive takes Rankings.")
        return self.posterior.log_predictive(self.newcomers, Dataset(part, self.items))


class MixedLogitContextFit(AtCovariates, MixedLogitFit):
    """The means are those of an average assessor, and new people are the mix in the data.

    After `at`, both are for assessors with the given values.
    """

    posterior: LogitPosterior

    @cached_property
    def market(self) -> Market:
        if not self.covariates:
            return super().market
        utilities = np.array(list(self.newcomers.crowds(_SHARE_DRAWS, _SHARE_PEOPLE)))
        return Market(utilities, np.full(utilities.shape[:2], 1 / _SHARE_PEOPLE))

    def _changed_draws(self, draws: Draws) -> Draws:
        offsets = self.context.at(self.covariates) - self.context.centres
        return draws_of_means(draws["means"] + offsets @ draws["slopes"])

    def _covariates_of_newcomers(self) -> tuple[Array, Array]:
        if not self.covariates:
            return self.posterior.covariates_of(self.data), self.data.weighted_people
        context = self.context
        standard = (context.at(self.covariates) - context.centres) / context.scales
        return np.append(1.0, standard)[None], np.ones(1)


class MixedLogitPrediction(UtilityAnswers, Prediction):
    """Answers for new assessors, with their `utilities` and `choice_probabilities`."""

    fit: MixedLogitFit

    @property
    def _logit(self) -> MixedLogitFit:
        return self.fit
