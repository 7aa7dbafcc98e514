"""The answers from a posterior of scores."""

from collections.abc import Hashable
from functools import cached_property

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.labels import locate
from preflearn.display.overview import Overview
from preflearn.models.scores.answers import Difference, ScoreAnswers, ScoreSample
from preflearn.results import Fit
from preflearn.results.overviews import with_scores

_NUMBERS_AT_ONCE = 2**21


def summarized(draws: Array) -> dict[str, Array]:
    """For each column of draws: its `mean`, `sd`, and 95% limits `low` and `high`."""
    width = max(1, _NUMBERS_AT_ONCE // len(draws))
    pieces = []
    for start in range(0, draws.shape[1], width):
        piece = np.ascontiguousarray(draws[:, start : start + width].T, dtype=np.float64)
        low, high = np.quantile(piece, [0.025, 0.975], axis=1)
        pieces.append([piece.mean(axis=1), piece.std(axis=1, ddof=1), low, high])
    return dict(zip(["mean", "sd", "low", "high"], np.concatenate(pieces, axis=1), strict=True))


class ScoreFit(ScoreAnswers, Fit):
    """A posterior of scores, which are on the log scale with mean zero."""

    @property
    def scores(self) -> pd.Series:
        """The posterior mean of each score, in the data's order."""
        return pd.Series(self._score_summary["mean"], self.items, name="score", copy=True)

    def score_table(self) -> pd.DataFrame:
        sample = self.rank_sample()
        order = np.argsort(sample.mean(sample.ranks), kind="stable")
        table = pd.DataFrame(self._score_summary, self.items).iloc[order]
        table = table.rename(columns={"mean": "score"})
        table.insert(0, "rank", np.arange(1, len(order) + 1))
        return table

    def overview(self) -> Overview:
        return with_scores(super().overview(), self.score_table(), self.elo())

    def difference(self, a: Hashable, b: Hashable) -> Difference:
        gaps = self._sample().scores[:, locate(self.items, [a, b])] @ np.array([[1.0], [-1.0]])
        return Difference(*(float(column[0]) for column in summarized(gaps).values()))

    @cached_property
    def _score_summary(self) -> dict[str, Array]:
        return summarized(self._sample().scores)

    def _sample(self) -> ScoreSample:
        others = {name: draws.ravel() for name, draws in self.draws.items() if draws.ndim == 2}
        return ScoreSample(self.draws["scores"].reshape(-1, len(self.items)), others)
