"""What posteriors and estimates of one set of scores both answer."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Data, Dataset, Preferences, Rankings
from preflearn.data.labels import locate, several
from preflearn.errors import DataError, check_positive, listed
from preflearn.limits import check_memory
from preflearn.models.scores.elo import elo_factor
from preflearn.models.scores.fixtures import Fixtures, forecast
from preflearn.models.scores.judges.habits import Habits
from preflearn.models.scores.judges.votes import Votes, judged_parts
from preflearn.models.scores.likelihoods.outcomes import Chances, with_constants
from preflearn.models.scores.likelihoods.term import Term
from preflearn.models.scores.predictions import PairAnswers, PairPredictor
from preflearn.models.scores.predictors.base import Predictor
from preflearn.models.scores.predictors.shared import SharedScores

if TYPE_CHECKING:
    from preflearn.models.scores.model import ScoreModel

_MOST_PREDICTIVE_DRAWS = 400


class Predicting(Protocol):
    """What the answers need of a model. `ScoreModel` says what each means."""

    @property
    def log_odds_per_unit(self) -> float: ...

    def pair_predictor(
        self, data: Dataset, scores: Array, parameters: Mapping[str, Array]
    ) -> PairPredictor: ...

    def ranking_term(self, data: Dataset, part: Preferences) -> Term: ...


class ScoreSample(NamedTuple):
    """Draws by items of the scores, and the draws of each other parameter. An estimate is one."""

    scores: Array
    parameters: Mapping[str, Array]


class Difference(NamedTuple):
    """One score less another, with its standard deviation or error and its 95% interval."""

    estimate: float
    sd: float
    low: float
    high: float


def predictive_draws(draws: Array) -> Array:
    """An evenly spaced part of the draws (rows), enough for a prediction."""
    return draws[:: math.ceil(len(draws) / _MOST_PREDICTIVE_DRAWS)]


class ScoreAnswers(PairAnswers):
    """Scores with intervals, win probabilities and Elo ratings. None needs a reference item."""

    model: Predicting

    @abstractmethod
    def score_table(self) -> pd.DataFrame:
        """The items, best first: `rank`, `score`, its `sd`, and 95% limits `low` and `high`."""

    @abstractmethod
    def difference(self, a: Hashable, b: Hashable) -> Difference:
        """The score of `a` less that of `b`."""

    @abstractmethod
    def _sample(self) -> ScoreSample: ...

    def win_probabilities(self, items: Iterable[Hashable] | None = None) -> pd.DataFrame:
        """`win_probability` of each row against each column, by default for all, best first."""
        codes = locate(self.items, self.score_table().index if items is None else several(items))
        check_memory("A table of every pair", 64 * len(codes) ** 2, "Name fewer with items=.")
        rows, columns = np.triu_indices(len(codes), 1)
        table = np.full((len(codes), len(codes)), 0.5)
        table[rows, columns] = self.pair_probabilities(codes[rows], codes[columns])
        table[columns, rows] = 1 - table[rows, columns]
        return pd.DataFrame(table, self.items[codes], self.items[codes])

    def elo(self, mean: float = 1000, scale: float = 400) -> pd.DataFrame:
        """`score_table` as ratings around `mean`, with a tie as half a win.

        An item that is `scale` points ahead is expected to score 10 to its rival's 1.
        """
        check_positive("mean", mean, or_zero=True)
        check_positive("scale", scale)
        table = self.score_table().rename(columns={"score": "elo"})
        factor = self.model.log_odds_per_unit
        if self._shared_model is not None:
            factor = elo_factor(self._shared_model, table["elo"].to_numpy(), self._typical)
        table[["elo", "sd", "low", "high"]] *= scale / np.log(10) * factor
        table[["elo", "low", "high"]] += mean
        return table

    def judges(self) -> pd.DataFrame:
        """How each assessor of comparisons differs from the rest, toward whom she is shrunk.

        Returns:
            The busiest first, with her `votes` and:
            `reliability`: How closely she follows the scores: 1 as the model expects, 0 not at
            all, and below 0 against them.
            `position_bias`: The log odds that she adds to the item shown first.
            `tie_rate`: The share of her comparisons that she can be expected to tie.
            The first two have 95% limits, as in `reliability_low` and `reliability_high`.
        """
        if self._habits is None:
            raise DataError(
                "judges() needs comparisons with an assessor column, and a model in which the "
                "assessors share their scores, such as BradleyTerry."
            )
        return self._habits.table(self.data.assessors)

    def log_predictive(self, new_data: Data) -> Array:
        """The log probability of each row of some `Rankings`, for one new assessor.

        A tie counts as an unknown order, so that models can be compared on the same events.
        """
        data = Dataset(new_data, self.items).without_weights().with_choices_ranked()
        if len(data.items) > len(self.items):
            raise DataError(f"The fit has no item {listed(data.items[len(self.items) :])}.")
        return np.concatenate([self._log_predictive(data, at) for at in range(len(data.parts))])

    def _log_predictive(self, data: Dataset, part_number: int) -> Array:
        part = data.parts[part_number]
        if not isinstance(part, Rankings):
            raise NotImplementedError("log_predictive takes Rankings.")
        once_each = part.replace(counts=np.ones(len(part), np.int64))
        term = self.model.ranking_term(data, once_each)
        term, vectors = self._predictive(term, data, part_number)
        vectors = predictive_draws(vectors)
        total = np.full(len(term.rows), -np.inf)
        for vector in vectors:
            total = np.logaddexp(total, term.row_values(vector.astype(np.float64)))
        # A row that says nothing is left out of the term, and has probability 1.
        logs = np.zeros(len(part))
        logs[term.rows] = total - np.log(len(vectors))
        return logs

    def _predictive(self, term: Term, data: Dataset, part_number: int) -> tuple[Term, Array]:
        """The likelihood of a new part's rows, and draws of the vector that it takes."""
        return term, self._sample().scores

    @property
    def _shared_model(self) -> "ScoreModel | None":
        """The model of one answer, unless each assessor has scores of her own."""
        from preflearn.models.scores.model import ScoreModel

        return self.model if isinstance(self.model, ScoreModel) else None

    @property
    def _typical(self) -> Mapping[str, Array]:
        """One value of each parameter, as a single draw."""
        draws = self._sample().parameters
        medians = {name: np.median(each, keepdims=True) for name, each in draws.items()}
        return with_constants(medians, self.data)

    def _predictive_sample(self) -> ScoreSample:
        scores, parameters = self._sample()
        some = {name: predictive_draws(each) for name, each in parameters.items()}
        return ScoreSample(predictive_draws(scores), with_constants(some, self.data))

    def _mean_coefficients(self) -> tuple[Predictor, Array]:
        return SharedScores(len(self.items)), self._sample().scores.mean(axis=0)

    @cached_property
    def _habits(self) -> Habits | None:
        model = self._shared_model
        if model is None or not judged_parts(self.data):
            return None
        likelihood = model.likelihood(self.data, merge=False)
        predictor, coefficients = self._mean_coefficients()
        typical = self._typical
        point = np.append(coefficients, [p.held(typical[p.name]) for p in likelihood.parameters])
        votes = Votes.of(self.data, likelihood, predictor, point, model.log_odds_per_unit)
        return Habits.of(votes, len(self.data.assessors))

    def _chances(self, fixtures: Fixtures) -> Chances:
        if self._shared_model is None:
            return super()._chances(fixtures)
        scores, parameters = self._predictive_sample()
        habits = self._habits if (fixtures.judges >= 0).any() else None
        return forecast(self._shared_model, fixtures, scores, parameters, habits=habits)

    def _pair_predictor(self) -> PairPredictor:
        return self.model.pair_predictor(self.data, *self._sample())
