"""New people as a fitted score model imagines them, for its check."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from preflearn.arrays import Array
from preflearn.models.scores.mixture.sample import MixtureSample
from preflearn.models.scores.predictors.shared import SharedScores
from preflearn.results import Estimate, Fit
from preflearn.results.checks import Crowd

Noise: TypeAlias = Callable[[np.random.Generator, tuple[int, ...]], Array]

_DRAWS = 200


class Fitted(NamedTuple):
    """Draws by clusters of the `scores` and `weights`, and one typical value of each parameter."""

    scores: Array
    weights: Array
    parameters: Mapping[str, Array]

    @classmethod
    def of(cls, result: Fit | Estimate) -> Self:
        n_items = len(result.items)
        if isinstance(result, Fit):
            sample = MixtureSample.of(dict(result.draws), SharedScores(n_items), _DRAWS)
            medians = {name: np.median(v, keepdims=True) for name, v in sample.parameters.items()}
            return cls(sample.coefficients, sample.weights, medians)
        table = result.values.get("parameter_table", {"estimate": {}})
        return cls(
            result.columns["score"].reshape(1, -1, n_items),
            np.atleast_2d(result.values.get("weights", 1.0)),
            {name: np.array([value]) for name, value in table["estimate"].items()},
        )


@dataclass
class ScoreCrowd(Crowd):
    """Each person has her own draw of the scores.

    Attributes:
        win_probability: The model's, of draws by pairs of gaps and of its parameters.
        ranking_noise: What is added to the scores in one ranking, if the model ranks in that way.
        personal_noise: What is added to them for good, if each person has scores of her own.
    """

    fitted: Fitted
    win_probability: Callable[[Array, Mapping[str, Array]], Array]
    ranking_noise: Noise | None = None
    personal_noise: Noise | None = None
    halves_ties: bool = False

    def __post_init__(self) -> None:
        self.can_rank = self.ranking_noise is not None

    def tastes(self, random: np.random.Generator, people: int) -> Array:
        scores, weights, _ = self.fitted
        chances = weights.ravel().astype(np.float64)
        picked = random.choice(len(chances), people, p=chances / chances.sum())
        tastes: Array = scores.reshape(len(chances), -1)[picked]
        if self.personal_noise is None:
            return tastes
        return np.asarray(tastes + self.personal_noise(random, tastes.shape))

    def merits(self, random: np.random.Generator, people: int) -> Array:
        assert self.ranking_noise is not None
        tastes = self.tastes(random, people)
        return np.asarray(tastes + self.ranking_noise(random, tastes.shape))

    def win_chances(self, gaps: Array, first: Array) -> Array:
        parameters = self.fitted.parameters
        advantage = first * parameters.get("order_effect", 0.0)
        return np.asarray(self.win_probability((gaps + advantage)[None], parameters)[0])
