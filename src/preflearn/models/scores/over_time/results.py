"""The answers of score models over time: a posterior, and a quick estimate."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.models.scores.fit import ScoreFit, summarized
from preflearn.models.scores.over_time.posterior import WalkPosterior
from preflearn.models.scores.predictions import PairAnswers, PairPredictor
from preflearn.results import Estimate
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

    def _columns(self, codes: Array) -> dict[str, Array]:
        scores = summarized(self._sample().scores[:, codes])
        own = {"score": scores["mean"], "score_low": scores["low"], "score_high": scores["high"]}
        return super()._columns(codes) | own


class DynamicEstimate(OverTime, PairAnswers, Estimate):
    """The most probable scores in `period`, with `step` and the other parameters as attributes.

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

    def _pair_predictor(self) -> PairPredictor:
        parameters = {name: np.array([value]) for name, value in self._parameters.items()}
        model = self.posterior.model
        return model.pair_predictor(self.data, self.columns["score"][None], parameters)

    def _moved(self, position: int, /) -> Self:
        return type(self)(self.posterior, self._point, self.step, position)

    def _columns(self, codes: Array) -> dict[str, Array]:
        return {"rank": self.ranks[codes], "score": self.columns["score"][codes]}
