"""The answers of score models over time: a posterior, and a quick estimate."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.labels import locate
from preflearn.models.scores.answers import Difference, ScoreAnswers, ScoreSample
from preflearn.models.scores.fit import ScoreFit, summarized
from preflearn.models.scores.mle.maximize import parameter_table
from preflearn.models.scores.model import ScoreModel
from preflearn.models.scores.over_time.density import WalkDensity
from preflearn.models.scores.over_time.errors import error_draws, rough_error_draws
from preflearn.models.scores.over_time.mode import spread_of
from preflearn.models.scores.over_time.posterior import WalkPosterior
from preflearn.models.scores.predictors.base import Predictor
from preflearn.results import Estimate
from preflearn.results.normal import NORMAL_95
from preflearn.results.over_time import DynamicFit, OverTime
from preflearn.results.ranks import ranks_of_scores


class DynamicScoreFit(DynamicFit, ScoreFit):
    """A posterior of scores, which in each period are on the log scale with mean zero."""

    posterior: WalkPosterior

    def saved_state(self) -> dict[str, Any]:
        return super().saved_state() | self.posterior.layout()

    @classmethod
    def from_saved_state(cls, model: Any, data: Dataset, state: dict[str, Any]) -> Self:
        fit = super().from_saved_state(model, data, state)
        fit.posterior.restore_layout(state)
        return fit

    @property
    def _shared_model(self) -> ScoreModel:
        return self.posterior.model.static

    def _mean_coefficients(self) -> tuple[Predictor, Array]:
        return self.posterior.knots, self.run.draws["knots"].mean(axis=(0, 1), dtype=np.float64)

    def _columns(self, codes: Array) -> dict[str, Array]:
        scores = summarized(self._sample().scores[:, codes])
        own = {"score": scores["mean"], "score_low": scores["low"], "score_high": scores["high"]}
        return super()._columns(codes) | own


class DynamicEstimate(OverTime, ScoreAnswers, Estimate):
    """The most probable scores in `period`, with `step` and the other parameters as attributes.

    Its standard errors are simulated when they are first wanted. They take the step as known and
    the rows as independent.

    Args:
        point: The knots, and then the likelihood's parameters as it holds them.
    """

    posterior: WalkPosterior

    def __init__(
        self, posterior: WalkPosterior, point: Array, step: float, position: int | None = None
    ) -> None:
        self.model = posterior.model
        self.data = posterior.data
        self.items = posterior.data.items
        self.posterior = posterior
        self.step = step
        self._point = point
        self._chosen = position

    def __getattr__(self, name: str) -> Any:
        """`title`, `ranks`, `scores` and the like are worked out late, so loading does no work."""
        if name.startswith("_") or "posterior" not in vars(self):
            raise AttributeError(name)
        return getattr(self._in_period, name)

    def score_table(self) -> pd.DataFrame:
        sds = pd.Series(np.sqrt((self._score_errors**2).mean(axis=0)), self.items)
        table = self.consensus().assign(sd=sds)
        reach = NORMAL_95 * table["sd"]
        return table.assign(low=table["score"] - reach, high=table["score"] + reach)

    def difference(self, a: Hashable, b: Hashable) -> Difference:
        codes = locate(self.items, [a, b])
        signs = np.array([1.0, -1.0])
        gap = float(self.columns["score"][codes] @ signs)
        sd = float(np.sqrt(np.mean((self._score_errors[:, codes] @ signs) ** 2)))
        return Difference(gap, sd, gap - NORMAL_95 * sd, gap + NORMAL_95 * sd)

    def parameters(self) -> pd.DataFrame:
        """The `estimate`, `standard_error` and 95% interval of the likelihood's parameters."""
        others = slice(self.posterior.knots.size, None)
        variances = (self._errors[:, others] ** 2).mean(axis=0)
        return parameter_table(self.posterior.others, self._point[others], variances)

    def saved_state(self) -> dict[str, Any]:
        own = {"point": self._point, "step": self.step, "position": self._position}
        return own | self.posterior.layout() | self.posterior.wording()

    @classmethod
    def from_saved_state(cls, model: Any, data: Dataset, state: dict[str, Any]) -> Self:
        posterior = model.posterior(data)
        posterior.restore_layout(state)
        if state.get("title") is not None:
            posterior.restore_wording(state["title"], state["notes"])
        return cls(posterior, state["point"], state["step"], state["position"])

    @cached_property
    def _in_period(self) -> Estimate:
        scores = self.posterior.knots.bridge(self._position).mean(self._point)
        scores -= scores.mean()
        series = pd.Series(scores, self.items, name="score")
        return Estimate(
            self.model,
            self.data,
            self.posterior.title + self._caption(),
            ranks_of_scores(scores),
            columns={"score": scores},
            values={"step": self.step, **self._parameters, "scores": series},
            notes=self.posterior.notes + self._cautions(),
        )

    @property
    def _parameters(self) -> dict[str, float]:
        held = zip(self.posterior.others, self._point[self.posterior.knots.size :], strict=True)
        return {parameter.name: float(parameter.value(value)) for parameter, value in held}

    @property
    def _position(self) -> int:
        return self._latest if self._chosen is None else self._chosen

    @property
    def _errors(self) -> Array:
        """The posterior keeps them, so that every period's answers share them."""
        if self.posterior.errors_of_estimate is None:
            self.posterior.errors_of_estimate = error_draws(self._density(), self._point)
        return self.posterior.errors_of_estimate

    @cached_property
    def _rough_score_errors(self) -> Array:
        posterior = self.posterior
        if posterior.rough_errors_of_estimate is None:
            posterior.rough_errors_of_estimate = rough_error_draws(self._density(), self._point)
        return self._in_scores(posterior.rough_errors_of_estimate)

    @cached_property
    def _score_errors(self) -> Array:
        return self._in_scores(self._errors)

    def _density(self) -> WalkDensity:
        density = self.posterior.density(self.posterior.likelihood, self.step)
        if self.posterior.model.score_sd is not None:
            return density
        return density.changed(spread=spread_of(density, self._point, of_teams=self.data.has_teams))

    def _in_scores(self, errors: Array) -> Array:
        """Errors of the knots as those of this period's centred scores."""
        steps = np.full(len(errors), self.step)
        random = np.random.default_rng(0)
        errors = self.posterior.knots.scores_in(self._position, errors, steps, random)
        return np.asarray(errors - errors.mean(axis=1, keepdims=True))

    def _predictive_sample(self) -> ScoreSample:
        """The errors of a team's members add up, and are too large for a forecast to leave out."""
        scores, parameters = super()._predictive_sample()
        if self.data.has_teams:
            errors = self._rough_score_errors
            scores = scores + np.concatenate([errors, -errors])
        return ScoreSample(scores, parameters)

    @property
    def _shared_model(self) -> ScoreModel:
        return self.posterior.model.static

    def _sample(self) -> ScoreSample:
        parameters = {name: np.array([value]) for name, value in self._parameters.items()}
        return ScoreSample(self.columns["score"][None], parameters)

    def _mean_coefficients(self) -> tuple[Predictor, Array]:
        return self.posterior.knots, self._point[: self.posterior.knots.size]

    def _moved(self, position: int, /) -> Self:
        return type(self)(self.posterior, self._point, self.step, position)

    def _columns(self, codes: Array) -> dict[str, Array]:
        return {"rank": self.ranks[codes], "score": self.columns["score"][codes]}
