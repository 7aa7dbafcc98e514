"""The hierarchical Bradley-Terry model, in which each assessor has scores of her own."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset, Preferences
from preflearn.errors import check_positive
from preflearn.models.base import BayesianModel
from preflearn.models.scores.bradley_terry import BradleyTerry
from preflearn.models.scores.crowd import Fitted, ScoreCrowd
from preflearn.models.scores.fit import ScoreFit
from preflearn.models.scores.likelihoods.term import Term
from preflearn.models.scores.options import DEFAULT_STRENGTH, check_options
from preflearn.models.scores.personal.individuals import PersonalScores
from preflearn.models.scores.personal.posterior import HierarchicalPosterior
from preflearn.models.scores.personal.prior import LEAST_SHAPE
from preflearn.models.scores.predictions import PairPredictor
from preflearn.results import Estimate, Fit
from preflearn.results.checks import Claims


class HierarchicalFit(ScoreFit):
    """`scores` are the logs of the mean worths. Each assessor's own ranking is there too."""

    def _own_probabilities(self, a: Array, b: Array, assessors: Array) -> Array:
        assert isinstance(self.individuals, PersonalScores)
        return self.individuals.pair_probabilities(a, b, assessors)


@dataclass(frozen=True, repr=False)
class HierarchicalBradleyTerry(BayesianModel[HierarchicalFit]):
    """Assessor j prefers a to b with odds μ_ja : μ_jb, and her worths vary around shared ones.

    μ_ji is gamma with mean μ_i, and μ_i is inverse gamma. Scores are ln μ_i, with mean zero. A tie
    is half a win each. Rankings, ratings and clicks are split into pairs, which are not counted as
    independent. Crispino and Frigessi, in Liu et al. (2019), eqs. 13 and 14.

    Args:
        shape: Of the gamma distribution: the larger, the more alike the assessors. By default it
            is learned, with a log-normal prior (median 1, sd 1.5 on the log scale, from 0.04).
        score_prior: The shape of the inverse gamma prior. By default 1, or less if the data show
            the scores to be further apart.
        prior_scores, prior_strength: As in `BradleyTerry`, for the shared scores.

    Example:
        >>> from preflearn import Comparisons
        >>> choices = {"assessor": [1, 1, 2], "winner": list("ABC"), "loser": list("BCA")}
        >>> fit = HierarchicalBradleyTerry().fit(Comparisons(choices), seed=1)
        >>> fit.prefers("C", "A", assessor=2) > fit.prefers("C", "A", assessor=1)
        True
    """

    fit_type = HierarchicalFit
    name = "Hierarchical Bradley-Terry"
    log_odds_per_unit = 1.0

    shape: float | None = None
    score_prior: float | None = None
    prior_scores: Mapping[Hashable, float] | None = None
    prior_strength: float = DEFAULT_STRENGTH

    def __post_init__(self) -> None:
        check_options(self)
        for option, value in (("shape", self.shape), ("score_prior", self.score_prior)):
            if value is None:
                continue
            check_positive(option, value)
            if value < LEAST_SHAPE:
                raise ValueError(f"{option} must be at least {LEAST_SHAPE}, not {value}.")

    def posterior(self, data: Dataset) -> HierarchicalPosterior:
        return HierarchicalPosterior(self, data)

    def pair_predictor(
        self, data: Dataset, scores: Array, parameters: Mapping[str, Array]
    ) -> PairPredictor:
        """For a new assessor, whose ratio of two gamma variates is taken at even quantiles.

        Its logarithm is symmetric, so each draw takes a quantile of the lower half with both signs.
        """
        from scipy.special import betaincinv, logit

        levels = (np.random.default_rng(0).permutation(len(scores)) + 0.5) / (2 * len(scores))
        noise = logit(betaincinv(parameters["shape"], parameters["shape"], levels))[:, None]

        def predict(a: Array, b: Array) -> Array:
            gaps = scores[:, a] - scores[:, b]
            both = np.tanh((gaps + noise) / 2) + np.tanh((gaps - noise) / 2)
            return np.asarray(0.5 + both.mean(axis=0) / 4)

        return predict

    def claims(self, result: Fit | Estimate) -> Claims:
        fitted = Fitted.of(result)
        shape = fitted.parameters["shape"]

        def log_gammas(random: np.random.Generator, size: tuple[int, ...]) -> Array:
            # A gamma variate of a small shape may itself be too small for a float.
            return np.log(random.gamma(shape + 1, size=size)) - random.exponential(1 / shape, size)

        chances = BradleyTerry().win_probability
        return Claims(ScoreCrowd(fitted, chances, personal_noise=log_gammas, halves_ties=True))

    def ranking_term(self, data: Dataset, part: Preferences) -> Term:
        raise NotImplementedError(f"{self.name} gives no probability to a whole ranking.")
