"""Bradley-Terry with scores on a random walk."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Data, Dataset
from preflearn.data.labels import locate
from preflearn.data.periods import check_period
from preflearn.errors import check_positive
from preflearn.models.base import BayesianModel
from preflearn.models.scores.bradley_terry import BradleyTerry
from preflearn.models.scores.fit import ScoreFit
from preflearn.models.scores.over_time.walks import WalkPosterior
from preflearn.results import Estimate
from preflearn.results.over_time import DynamicFit, OverTime
from preflearn.results.ranks import ranks_of_scores


class DynamicScoreFit(DynamicFit, ScoreFit):
    """A posterior of scores, which in each period are on the log scale with mean zero."""

    def _columns(self, codes: Array) -> dict[str, Array]:
        scores = self._sample()[0][:, codes]
        low, high = np.quantile(scores, [0.025, 0.975], axis=0)
        own = {"score": scores.mean(axis=0), "score_low": low, "score_high": high}
        return super()._columns(codes) | own


class DynamicEstimate(OverTime, Estimate):
    """The most probable scores in `period`, with `step` and the other parameters as attributes."""

    def __init__(
        self, posterior: WalkPosterior, point: Array, step: float, position: int | None = None
    ) -> None:
        self._posterior, self._point = posterior, point
        self._periods, self._debuts = posterior.periods, posterior.debuts
        position = self._periods.count - 1 if position is None else position
        before, after, weight, _ = posterior.knots.bridge(position)
        scores = point[before] * (1 - weight) + point[after] * weight
        scores -= scores.mean()
        held = zip(posterior.others, point[len(posterior.knots) :], strict=True)
        values = {"step": step} | {each.name: float(each.value(value)) for each, value in held}
        series = {"scores": pd.Series(scores, posterior.data.items, name="score")}
        Estimate.__init__(
            self,
            *(posterior.model, posterior.data, posterior.title, ranks_of_scores(scores)),
            columns={"score": scores},
            values=values | series,
            notes=posterior.notes,
        )
        self._name_period(position)

    def pair_probabilities(self, a: Array, b: Array, assessors: Array | None = None) -> Array:
        """As for `BradleyTerry`: the arguments are positions in `items`."""
        scores = self.columns["score"]
        return np.asarray(0.5 + 0.5 * np.tanh((scores[a] - scores[b]) / 2))

    def win_probability(self, a: Any, b: Any) -> float:
        """The probability that `a` beats `b`, ties aside and on neutral ground."""
        return float(self.pair_probabilities(*locate(self.items, [a, b])))

    def saved_state(self) -> dict[str, Any]:
        return {"point": self._point, "step": self.step, "position": self._position}

    @classmethod
    def from_saved_state(cls, model: Any, data: Dataset, state: dict[str, Any]) -> Self:
        return cls(model.posterior(data), **state)

    def _moved(self, position: int) -> Self:
        return type(self)(self._posterior, self._point, self.step, position)

    def _columns(self, codes: Array) -> dict[str, Array]:
        return {"rank": self.ranks[codes], "score": self.columns["score"][codes]}


@dataclass(frozen=True, repr=False)
class DynamicBradleyTerry(BayesianModel[DynamicScoreFit]):
    """`BradleyTerry` in each period, where each score takes a normal step from one to the next.

    An item's walk starts in the first period in which it has data.

    Args:
        period: For dates, "day", "week", "month", "quarter" or "year"; by default, the shortest
            that gives at most 60 periods, or else "year". For numbers, a length; by default 1.
        step: The standard deviation of a score's change in one period. By default it is learned,
            under an exponential prior with mean 1.5 / √(periods − 1).
        ties, order_effect, covariates: As in `BradleyTerry`, and the same in every period.
        score_sd: The standard deviation of the normal prior on each item's first score. By
            default 1.5, or the spread of those scores if the data show that to be larger.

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

    fit_type = DynamicScoreFit
    log_odds_per_unit = 1.0

    def __post_init__(self) -> None:
        check_period(self.period)
        if self.step is not None:
            check_positive("step", self.step)
        object.__setattr__(self, "covariates", self.static.covariates)

    @property
    def estimate_type(self) -> type[Estimate]:
        return DynamicEstimate

    @property
    def static(self) -> BradleyTerry:
        """The model of one period."""
        names = ("ties", "order_effect", "covariates", "score_sd")
        return BradleyTerry(**{name: getattr(self, name) for name in names})

    def posterior(self, data: Dataset) -> WalkPosterior:
        return WalkPosterior(self, data)

    def mle(self, data: Data) -> DynamicEstimate:
        """A quick estimate without intervals.

        The step is at the peak of its Laplace marginal posterior, and the scores are the most
        probable given it.
        """
        posterior = self.posterior(self._dataset(data))
        return DynamicEstimate(posterior, posterior.mode.point, posterior.mode.step)

    def pair_predictor(self, data: Dataset, scores: Array, parameters: Mapping[str, Array]) -> Any:
        return self.static.pair_predictor(data, scores, parameters)

    def ranking_term(self, data: Dataset, part: Any) -> Any:
        return self.static.ranking_term(data, part)
