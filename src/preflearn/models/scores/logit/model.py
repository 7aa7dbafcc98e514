"""The mixed logit, also known as the hierarchical Bayes logit."""

from dataclasses import dataclass

from preflearn.data import Dataset
from preflearn.errors import check_whole
from preflearn.models.base import BayesianModel
from preflearn.models.scores.logit.fit import MixedLogitContextFit, MixedLogitFit
from preflearn.models.scores.logit.posterior import LogitPosterior
from preflearn.models.scores.options import check_options
from preflearn.results import Estimate, Fit
from preflearn.results.checks import Claims


@dataclass(frozen=True, repr=False)
class MixedLogit(BayesianModel[MixedLogitFit]):
    """Each person has utilities of her own, multivariate normal around the group's.

    She picks from a set in proportion to exp(utility), ranks by picking again and again, and picks
    the worst from the rest in proportion to exp(−utility). Over attributes, an alternative's
    utility is the sum of its attributes'. The utilities of all the items, or of one category's
    levels, add up to zero. McFadden and Train (2000); Rossi, Allenby and McCulloch (2005).

    Args:
        factors: Through how many common factors the utilities are correlated; 0 makes them
            independent. By default 10, or fewer if there are few utilities.
        assessor_covariates: Columns, such as age, that shift the mean of each utility.
        sample: Learn the means and correlations from at most so many people, drawn at random,
            which is quicker. Everyone still gets her own utilities.

    Example:
        >>> from preflearn import Comparisons
        >>> choices = {"assessor": [1, 1, 2], "winner": list("ABC"), "loser": list("BCA")}
        >>> own = MixedLogit().fit(Comparisons(choices), seed=1).utilities()
        >>> bool(own.loc[2, "C"] > own.loc[1, "C"])
        True
    """

    name = "Mixed logit"
    log_odds_per_unit = 1.0
    takes_choices = True

    factors: int | None = None
    assessor_covariates: tuple[str, ...] = ()
    sample: int | None = None

    def __post_init__(self) -> None:
        check_options(self)
        if self.factors is not None:
            check_whole("factors", self.factors, least=0)
        if self.sample is not None:
            check_whole("sample", self.sample, least=2)

    @property
    def fit_type(self) -> type[MixedLogitFit]:  # type: ignore[override]
        return MixedLogitContextFit if self.assessor_covariates else MixedLogitFit

    def posterior(self, data: Dataset) -> LogitPosterior:
        return LogitPosterior(self, data)

    def claims(self, result: Fit | Estimate) -> Claims:
        assert isinstance(result, MixedLogitFit)
        if self.assessor_covariates:
            return Claims(obstacle="the order allows for covariates and plain shares do not")
        return Claims(result.newcomers)
