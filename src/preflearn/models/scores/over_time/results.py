"""The answers of score models over time: a posterior, and a quick estimate."""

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
        self.posterior = posterior
        self._point = point
        self._chosen = position
        scores = posterior.knots.bridge(self._position).mean(point)
        scores -= scores.mean()
        held = zip(posterior.likelihood.parameters, point[posterior.knots.size :], strict=True)
        self._parameters = {each.name: float(each.value(value)) for each, value in held}
        series = pd.Series(scores, posterior.data.items, name="score")
        super().__init__(
            posterior.model,
            posterior.data,
            posterior.title + self._caption(),
            ranks_of_scores(scores),
            columns={"score": scores},
            values={"step": step, **self._parameters, "scores": series},
            notes=posterior.notes + self._cautions(),
        )

    def saved_state(self) -> dict[str, Any]:
        return {"point": self._point, "step": self.step, "position": self._position}

    @classmethod
    def from_saved_state(cls, model: Any, data: Dataset, state: dict[str, Any]) -> Self:
        return cls(model.posterior(data), **state)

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
