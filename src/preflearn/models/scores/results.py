"""Scores with intervals, win probabilities and Elo ratings, from a posterior or an estimate."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Data, Dataset, Preferences, Rankings
from preflearn.data.labels import locate, several
from preflearn.errors import DataError, check_positive, listed
from preflearn.limits import check_memory
from preflearn.results import Estimate, Fit

NORMAL_95 = 1.959963984540054
_CELLS_AT_ONCE = 2**21
_PAIRS_AT_ONCE = 1024
MOST_PREDICTIVE_DRAWS = 400


class Difference(NamedTuple):
    """One score less another, with its standard deviation or error and its 95% interval."""

    estimate: float
    sd: float
    low: float
    high: float


class ScoreAnswers(ABC):
    """What posteriors and estimates of scores both answer. No answer needs a reference item."""

    model: Any
    data: Dataset
    items: pd.Index

    @abstractmethod
    def score_table(self) -> pd.DataFrame:
        """The items, best first: `rank`, `score`, its `sd`, and 95% limits `low` and `high`."""

    @abstractmethod
    def difference(self, a: Any, b: Any) -> Difference:
        """The score of `a` less that of `b`."""

    @abstractmethod
    def _sample(self) -> tuple[Array, Mapping[str, Array]]:
        """Draws by items of the scores, and the draws of the other parameters."""

    def pair_probabilities(self, a: Array, b: Array, assessors: Array | None = None) -> Array:
        """The probability that a fresh answer puts `a` above `b`, given that it is not a tie.

        The arguments are positions in `items` and in the assessors. Neither item is first or at
        home, and comparison covariates are level.
        """
        a, b = np.asarray(a, dtype=np.int64), np.asarray(b, dtype=np.int64)
        n = len(self.items)
        pairs, which = np.unique(a * n + b, return_inverse=True)
        found, step = np.empty(len(pairs)), _PAIRS_AT_ONCE
        for start in range(0, len(pairs), step):
            left, right = np.divmod(pairs[start : start + step], n)
            found[start : start + step] = self._predict(left, right)
        return found[which]

    @cached_property
    def _predict(self) -> Any:
        return self.model.pair_predictor(self.data, *self._sample())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_predict"}

    def win_probability(self, a: Any, b: Any) -> float:
        """The probability that `a` beats `b` next time, ties aside and on neutral ground."""
        first, second = locate(self.items, [a, b])[:, None]
        return float(self.pair_probabilities(first, second)[0])

    def win_probabilities(self, items: Iterable[Any] | None = None) -> pd.DataFrame:
        """`win_probability` of each row against each column, by default for all, best first."""
        codes = locate(self.items, self.score_table().index if items is None else several(items))
        check_memory("A table of every pair", 64 * len(codes) ** 2, "Name fewer with items=.")
        rows, columns = np.triu_indices(len(codes), 1)
        table = np.full((len(codes), len(codes)), 0.5)
        table[rows, columns] = self.pair_probabilities(codes[rows], codes[columns])
        table[columns, rows] = 1 - table[rows, columns]
        return pd.DataFrame(table, self.items[codes], self.items[codes])

    def elo(self, mean: float = 1000, scale: float = 400) -> pd.DataFrame:
        """`score_table` as ratings around `mean`, in which `scale` points are odds of 10 to 1."""
        check_positive("mean", mean, or_zero=True)
        check_positive("scale", scale)
        table = self.score_table().rename(columns={"score": "elo"})
        table[["elo", "sd", "low", "high"]] *= scale / np.log(10) * self.model.log_odds_per_unit
        table[["elo", "low", "high"]] += mean
        return table

    def log_predictive(self, new_data: Data) -> Array:
        """The log probability of each row of some `Rankings`, for one new assessor.

        A tie counts as an unknown order, so that models can be compared on the same events.
        """
        data = Dataset(new_data, self.items)
        if len(data.items) > len(self.items):
            raise DataError(f"The fit has no item {listed(data.items[len(self.items) :])}.")
        logs = []
        for part in data.parts:
            if not isinstance(part, Rankings):
                raise NotImplementedError("log_predictive takes Rankings.")
            term = self.model.ranking_term(data, part.replace(counts=np.ones(len(part), np.int64)))
            term, scores = self._predictive(term, part)
            scores = scores[:: -(-len(scores) // MOST_PREDICTIVE_DRAWS)]
            total = np.full(len(term.rows), -np.inf)
            for draw in scores:
                total = np.logaddexp(total, term.row_values(draw.astype(np.float64)))
            logs.append(np.zeros(len(part)))
            logs[-1][term.rows] = total - np.log(len(scores))
        return np.concatenate(logs)

    def _predictive(self, term: Any, part: Preferences) -> tuple[Any, Array]:
        """The likelihood of a part's rows, and draws of the vector that it takes."""
        return term, self._sample()[0]


class ScoreFit(ScoreAnswers, Fit):
    """A posterior of scores, which are on the log scale with mean zero."""

    @cached_property
    def _moments(self) -> Array:
        scores = self._sample()[0]
        step = max(1, _CELLS_AT_ONCE // len(scores))
        blocks = []
        for start in range(0, scores.shape[1], step):
            block = np.ascontiguousarray(scores[:, start : start + step].T, dtype=np.float64)
            interval = np.quantile(block, [0.025, 0.975], axis=1)
            blocks.append([block.mean(axis=1), block.std(axis=1, ddof=1), *interval])
        return np.concatenate(blocks, axis=1)

    @property
    def scores(self) -> pd.Series:
        """The posterior mean of each score, in the data's order."""
        return pd.Series(self._moments[0], self.items, name="score", copy=True)

    def score_table(self) -> pd.DataFrame:
        sample = self.rank_sample()
        order = np.argsort(sample.mean(sample.ranks), kind="stable")
        columns = dict(zip(["score", "sd", "low", "high"], self._moments[:, order], strict=True))
        return pd.DataFrame({"rank": np.arange(1, len(order) + 1)} | columns, self.items[order])

    def difference(self, a: Any, b: Any) -> Difference:
        gaps = self._sample()[0][:, locate(self.items, [a, b])] @ np.array([1.0, -1.0])
        low, high = np.quantile(gaps, [0.025, 0.975]).tolist()
        return Difference(float(gaps.mean()), float(gaps.std(ddof=1)), low, high)

    def _sample(self) -> tuple[Array, Mapping[str, Array]]:
        others = {name: draws.ravel() for name, draws in self.draws.items() if draws.ndim == 2}
        return self.draws["scores"].reshape(-1, len(self.items)), others


class ScoreEstimate(ScoreAnswers, Estimate):
    """Maximum-likelihood scores, on the log scale with mean zero.

    Attributes:
        scores, standard_errors: Series in the data's order.
        covariance: Of the scores, unless the items are too many.
        log_likelihood: At the estimate.
    """

    @classmethod
    def of(
        cls,
        model: Any,
        data: Dataset,
        title: str,
        scores: Array,
        errors: Array,
        values: Mapping[str, Any],
        notes: tuple[str, ...],
    ) -> Self:
        # Scores that differ only by rounding share a rank.
        order = np.argsort(-scores, kind="stable")
        new = np.append(True, np.diff(scores[order]) < -1e-8)
        ranks = np.empty(len(scores), dtype=np.int64)
        ranks[order] = np.maximum.accumulate(np.arange(len(scores)) * new) + 1
        series = {
            "scores": pd.Series(scores, data.items, name="score"),
            "standard_errors": pd.Series(errors, data.items, name="standard_error"),
        }
        columns = {"score": scores, "standard_error": errors}
        return cls(
            model, data, title, ranks, columns=columns, values={**values, **series}, notes=notes
        )

    def parameters(self) -> pd.DataFrame:
        """The `estimate`, `standard_error` and 95% interval of each number besides the scores."""
        return self.values["parameter_table"].copy()

    def score_table(self) -> pd.DataFrame:
        table = self.consensus().rename(columns={"standard_error": "sd"})
        reach = NORMAL_95 * table["sd"]
        return table.assign(low=table["score"] - reach, high=table["score"] + reach)

    def difference(self, a: Any, b: Any) -> Difference:
        if "covariance" not in self.values:
            raise ValueError("With this many items only fit() gives the error of a difference.")
        codes, signs = locate(self.items, [a, b]), np.array([1.0, -1.0])
        gap = float(self.columns["score"][codes] @ signs)
        variance = signs @ self.values["covariance"].to_numpy()[np.ix_(codes, codes)] @ signs
        sd = float(np.sqrt(max(variance, 0)))
        return Difference(gap, sd, gap - NORMAL_95 * sd, gap + NORMAL_95 * sd)

    def _sample(self) -> tuple[Array, Mapping[str, Array]]:
        estimates = self.values["parameter_table"]["estimate"]
        return self.columns["score"][None], {k: np.array([v]) for k, v in estimates.items()}
