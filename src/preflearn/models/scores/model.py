"""A score model is a likelihood of a predictor under a prior. Here options choose the three."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Data, Dataset, Preferences
from preflearn.inference.matrices import one_blas_thread
from preflearn.models.base import UnitAwareModel
from preflearn.models.scores.context_fit import ContextFit
from preflearn.models.scores.crowd import Fitted, ScoreCrowd
from preflearn.models.scores.fit import ScoreFit
from preflearn.models.scores.likelihoods.likelihood import Likelihood, Parameter
from preflearn.models.scores.likelihoods.outcomes import Chances, logistic_chances, with_constants
from preflearn.models.scores.likelihoods.term import Term
from preflearn.models.scores.mle.estimate import ScoreEstimate
from preflearn.models.scores.mle.maximize import estimate
from preflearn.models.scores.options import DEFAULT_STRENGTH, check_options
from preflearn.models.scores.posterior import SmoothPosterior
from preflearn.models.scores.predictions import PairPredictor
from preflearn.models.scores.predictors.base import Predictor
from preflearn.models.scores.predictors.covariates import Context, ItemDesign
from preflearn.models.scores.predictors.shared import SharedScores
from preflearn.models.scores.predictors.slopes import Slopes
from preflearn.models.scores.priors.base import Prior
from preflearn.models.scores.priors.joint import JointPrior
from preflearn.models.scores.priors.known_scores import KnownScores
from preflearn.models.scores.priors.normal import LearnedPrior, normal_prior
from preflearn.results import Estimate, Fit, Posterior
from preflearn.results.checks import Claims

# In log odds for each standard deviation of a covariate.
_TYPICAL_SLOPE = 0.2


class ScoreModel(UnitAwareModel[ScoreFit]):
    """A subclass gives its `likelihood`, and lists as fields those options below that it takes.

    Attributes:
        name: For titles and messages.
        log_odds_per_unit: About what a gap of one between two scores is in log odds.
    """

    name: ClassVar[str]
    log_odds_per_unit: ClassVar[float] = 1.0

    covariates: tuple[str, ...] = ()
    assessor_covariates: tuple[str, ...] = ()
    item_covariates: pd.DataFrame | None = None
    score_sd: float | None = None
    prior_scores: Mapping[Hashable, float] | None = None
    prior_strength: float = DEFAULT_STRENGTH
    robust: bool = False
    limit_influence: bool = False

    def __post_init__(self) -> None:
        check_options(self)

    # The three factors.

    @abstractmethod
    def likelihood(self, data: Dataset, *, merge: bool = True, discount: bool = True) -> Likelihood:
        """One term for each part of the data. The options are those of `pairs_of`."""

    def predictor(self, data: Dataset) -> Predictor:
        if self.assessor_covariates:
            return Slopes(len(data.items), Context.of(data, self.assessor_covariates))
        return SharedScores(len(data.items))

    def prior(self) -> Prior:
        """The prior on the scores."""
        return normal_prior(self.score_sd, self.log_odds_per_unit)

    def joint_prior(
        self, data: Dataset, predictor: Predictor, parameters: Sequence[Parameter]
    ) -> JointPrior:
        """The prior on the predictor's coefficients and the likelihood's `parameters`."""
        on_slopes = LearnedPrior.around(_TYPICAL_SLOPE / self.log_odds_per_unit)
        priors = [self.prior(), *(on_slopes for _ in predictor.blocks[1:])]
        known = None
        if self.prior_scores is not None:
            unit = self.log_odds_per_unit
            known = KnownScores.of(self.prior_scores, self.prior_strength, data.items, unit)
        return JointPrior(predictor.blocks, priors, parameters, self.item_design(data), known)

    def item_design(self, data: Dataset) -> ItemDesign | None:
        if self.item_covariates is None:
            return None
        return ItemDesign.of(self.item_covariates, data.items)

    def anchored(self, likelihood: Likelihood, prior: JointPrior | None) -> Likelihood:
        """A likelihood that is approximate is made accurate here, around its peak under `prior`."""
        return likelihood

    # How they are fitted, and what comes back.

    def posterior(self, data: Dataset) -> Posterior:
        return SmoothPosterior(self, data)

    @property
    def fit_type(self) -> type[Fit]:  # type: ignore[override]
        return ContextFit if self.assessor_covariates else ScoreFit

    @property
    def estimate_type(self) -> type[Estimate]:
        return ScoreEstimate

    def mle(self, data: Data, cluster: str | None = None) -> ScoreEstimate:
        """The maximum-likelihood scores, with standard errors.

        Args:
            cluster: "assessor", or a further column of the data, such as a prompt. Rows that
                share its value need not be independent.

        Raises:
            DataError: If the estimate does not exist. The message names the items at fault.
        """
        if self.prior_scores or self.assessor_covariates:
            option = "prior_scores" if self.prior_scores else "assessor_covariates"
            raise ValueError(f"{option} needs a prior, and mle has none. Use fit().")
        dataset = self._dataset(data)
        if cluster is not None:
            dataset = dataset.keeping([cluster])
        with one_blas_thread():
            return estimate(self, dataset, cluster)

    # What the scores predict.

    def win_probability(self, gaps: Array, parameters: Mapping[str, Array]) -> Array:
        """For draws by pairs of score differences, the chance of a win if there is no tie."""
        return np.asarray(1 / (1 + np.exp(-np.maximum(gaps, -700))))

    def outcome_chances(
        self, gaps: Array, levels: Array, parameters: Mapping[str, Array]
    ) -> Chances:
        """For draws by pairs of score differences, and of the means of the two scores."""
        return logistic_chances(gaps, levels, parameters)

    def pair_predictor(
        self, data: Dataset, scores: Array, parameters: Mapping[str, Array]
    ) -> PairPredictor:
        """From draws, a function that gives the chance of each item `a` beating each item `b`."""

        parameters = with_constants(parameters, data)

        def predict(a: Array, b: Array) -> Array:
            gaps = (scores[:, a] - scores[:, b]).astype(np.float64)
            return np.asarray(self.win_probability(gaps, parameters).mean(axis=0))

        return predict

    def claims(self, result: Fit | Estimate) -> Claims:
        if self.assessor_covariates or self.covariates:
            return Claims(obstacle="the order allows for covariates and plain shares do not")
        parts = result.data.parts
        if any(isinstance(part, Comparisons) and part.win_shares is not None for part in parts):
            return Claims(obstacle="fractional wins are no votes that could be counted")
        fitted = Fitted.of(result)
        parameters = with_constants(fitted.parameters, result.data)
        return Claims(self.crowd(fitted._replace(parameters=parameters)))

    def crowd(self, fitted: Fitted) -> ScoreCrowd:
        """New people under the fitted model. Here they only compare."""
        return ScoreCrowd(fitted, self.win_probability)

    def ranking_term(self, data: Dataset, part: Preferences) -> Term:
        """The likelihood of each ranking, with a tie as an unknown order."""
        raise NotImplementedError(f"{self.name} gives no probability to a whole ranking.")
