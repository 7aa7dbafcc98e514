"""The answers from maximum-likelihood scores."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from preflearn.data.labels import locate
from preflearn.display.overview import Overview
from preflearn.models.scores.answers import Difference, ScoreAnswers, ScoreSample
from preflearn.results import Estimate
from preflearn.results.normal import NORMAL_95
from preflearn.results.overviews import with_scores


class ScoreEstimate(ScoreAnswers, Estimate):
    """Maximum-likelihood scores, on the log scale with mean zero.

    Attributes:
        scores, standard_errors: Series in the data's order.
        covariance: Of the scores, unless the items are too many.
        log_likelihood: At the estimate.
    """

    def parameters(self) -> pd.DataFrame:
        """The `estimate`, `standard_error` and 95% interval of each number besides the scores."""
        table: pd.DataFrame = self.values["parameter_table"]
        return table.copy()

    def score_table(self) -> pd.DataFrame:
        table = self.consensus().rename(columns={"standard_error": "sd"})
        reach = NORMAL_95 * table["sd"]
        return table.assign(low=table["score"] - reach, high=table["score"] + reach)

    def overview(self) -> Overview:
        return with_scores(super().overview(), self.score_table(), self.elo())

    def difference(self, a: Hashable, b: Hashable) -> Difference:
        if "covariance" not in self.values:
            raise ValueError("With this many items only fit() gives the error of a difference.")
        codes = locate(self.items, [a, b])
        signs = np.array([1.0, -1.0])
        gap = float(self.columns["score"][codes] @ signs)
        variance = signs @ self.values["covariance"].to_numpy()[np.ix_(codes, codes)] @ signs
        sd = float(np.sqrt(max(variance, 0)))
        return Difference(gap, sd, gap - NORMAL_95 * sd, gap + NORMAL_95 * sd)

    def _sample(self) -> ScoreSample:
        estimates = self.values["parameter_table"]["estimate"]
        others = {name: np.array([value]) for name, value in estimates.items()}
        return ScoreSample(self.columns["score"][None], others)
