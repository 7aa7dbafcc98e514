"""Score models whose scores are on random walks."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from preflearn.arrays import Array
from preflearn.data import Data, Dataset, Preferences
from preflearn.models.base import UnitAwareModel
from preflearn.models.scores.bradley_terry import BradleyTerry
from preflearn.models.scores.likelihoods.term import Term
from preflearn.models.scores.model import ScoreModel
from preflearn.models.scores.options import check_options
from preflearn.models.scores.over_time.posterior import WalkPosterior
from preflearn.models.scores.over_time.results import DynamicEstimate, DynamicScoreFit
from preflearn.models.scores.plackett_luce import PlackettLuce
from preflearn.models.scores.predictions import PairPredictor
from preflearn.results import Estimate


class DynamicScoreModel(UnitAwareModel[DynamicScoreFit]):
    """The likelihood of the model `static`, with scores that change from period to period."""

    fit_type = DynamicScoreFit

    period: str | float | None
    step: float | None
    score_sd: float | None
    limit_influence: bool = False

    def __post_init__(self) -> None:
        check_options(self)
        # Making it checks the options that it takes over.
        _ = self.static

    @property
    @abstractmethod
    def static(self) -> ScoreModel:
        """The model of one period, whose prior is not used."""

    @property
    def estimate_type(self) -> type[Estimate]:
        return DynamicEstimate

    @property
    def log_odds_per_unit(self) -> float:
        return self.static.log_odds_per_unit

    def check_teams(self, data: Dataset) -> None:
        self.static.check_teams(data)

    def posterior(self, data: Dataset) -> WalkPosterior:
        return WalkPosterior(self, data)

    def mle(self, data: Data) -> DynamicEstimate:
        """A quick estimate, with approximate standard errors.

        The step is at the peak of its Laplace marginal posterior, and the scores are the most
        probable given it.
        """
        if self.limit_influence:
            raise ValueError("limit_influence needs fit().")
        posterior = self.posterior(self._dataset(data).with_errors_by(()))
        # This refuses data that say nothing.
        posterior.wording()
        mode = posterior.find_mode(posterior.likelihood)
        return DynamicEstimate(posterior, mode.point, mode.density.walk.step)

    def pair_predictor(
        self, data: Dataset, scores: Array, parameters: Mapping[str, Array]
    ) -> PairPredictor:
        return self.static.pair_predictor(data, scores, parameters)

    def ranking_term(self, data: Dataset, part: Preferences) -> Term:
        return self.static.ranking_term(data, part)


@dataclass(frozen=True, repr=False)
class DynamicBradleyTerry(DynamicScoreModel):
    """`BradleyTerry` in each period, where each score takes a normal step from one to the next.

    An item's walk starts in the first period in which it has data.

    Args:
        period: For dates, "day", "week", "month", "quarter" or "year"; by default, the shortest
            that gives at most 60 periods, or else "year". For numbers, a length; by default 1.
        step: The standard deviation of a score's change in one period. By default it is learned,
            under an exponential prior with mean 1.5 / √(periods − 1).
        ties, order_effect, covariates, margins, limit_influence: As in `BradleyTerry`, and the
            same in every period.
        score_sd: The standard deviation of the normal prior on each item's first score. By
            default 1.5, or the spread of those scores if the data show that to be larger. For
            the members of teams it may also be smaller.

    Example:
        >>> from preflearn import Comparisons
        >>> games = {"winner": ["A", "B"], "loser": ["B", "A"], "count": [20, 20], "time": [1, 2]}
        >>> fit = DynamicBradleyTerry().fit(Comparisons(games), seed=1)
        >>> fit.at(1).consensus().index[0], fit.forecast().consensus().index[0]
        ('A', 'B')
    """

    period: str | float | None = None
    step: float | None = None
    ties: Literal["davidson", "half"] = "davidson"
    order_effect: bool | None = None
    covariates: tuple[str, ...] = ()
    score_sd: float | None = None
    margins: bool | None = None
    limit_influence: bool = False

    @property
    def static(self) -> BradleyTerry:
        return BradleyTerry(self.ties, self.order_effect, self.covariates, margins=self.margins)


@dataclass(frozen=True, repr=False)
class DynamicPlackettLuce(DynamicScoreModel):
    """`PlackettLuce` in each period, where each score takes a normal step from one to the next.

    An item's walk starts in the first period in which it has data.

    Args:
        period, step, score_sd: As in `DynamicBradleyTerry`.
        ties: As in `PlackettLuce`, and the same in every period.

    Example:
        >>> from preflearn import Rankings
        >>> races, time = [list("ABC")] * 9 + [list("CBA")] * 9, [1] * 9 + [2] * 9
        >>> fit = DynamicPlackettLuce().fit(Rankings.from_orderings(races, time=time), seed=1)
        >>> fit.at(1).consensus().index[0], fit.forecast().consensus().index[0]
        ('A', 'C')
    """

    period: str | float | None = None
    step: float | None = None
    ties: Literal["auto", "davidson", "unordered"] = "auto"
    score_sd: float | None = None

    @property
    def static(self) -> PlackettLuce:
        return PlackettLuce(ties=self.ties)
