"""What a result may be able to predict. Each ability that it has gives one or two measures."""

from typing import Protocol, runtime_checkable

import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Choices, Dataset, Rankings


class Fitted(Protocol):
    """What every result has, and the baseline too."""

    @property
    def items(self) -> pd.Index: ...

    @property
    def data(self) -> Dataset: ...


@runtime_checkable
class PredictsPairs(Protocol):
    def pair_probabilities(self, a: Array, b: Array, assessors: Array | None, /) -> Array:
        """That item `a` beats item `b`. All are positions, and -1 or None is a new person."""


@runtime_checkable
class PredictsRankings(Protocol):
    def log_predictive(self, new_data: Rankings, /) -> Array:
        """The log probability of each row, as the answer of a new person."""


@runtime_checkable
class PredictsChoices(Protocol):
    def choice_probabilities(self, choices: Choices, /, *, worst: bool = False) -> pd.Series:
        """For each row of their table, that it is picked as the best, or as the worst."""


@runtime_checkable
class PredictsRatings(Protocol):
    def predicted_ratings(self, assessors: pd.Index, items: pd.Index, /) -> Array:
        """For each pair of labels."""


@runtime_checkable
class Recommends(Protocol):
    def recommend(self, m: int, assessors: pd.Index, /) -> pd.DataFrame:
        """Rows of `assessor`, `item` and perhaps `probability`, best first."""


@runtime_checkable
class HasConsensus(Protocol):
    def consensus(self) -> pd.DataFrame:
        """Each item's `rank`."""
