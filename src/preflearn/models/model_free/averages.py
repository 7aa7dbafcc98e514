"""The order of the items' averages."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Clicks, Dataset, Ratings
from preflearn.inference import Draws, Quantity
from preflearn.models.base import UnitAwareModel
from preflearn.models.model_free.base import IndependentSampler, ModelFreeFit, ModelFreePosterior
from preflearn.models.model_free.marks import Tally, tally_ballots, tally_ratings
from preflearn.models.model_free.variation import Variation
from preflearn.results import Estimate, Fit, Posterior
from preflearn.results.checks import Claims
from preflearn.results.ranks import ranks_of_scores

# Fewer ratings may not reach the ends of their scale.
_ENOUGH_TO_SHOW_ENDS = 100


class AverageFit(ModelFreeFit):
    def consensus(
        self, method: str = "mean", *, cluster: int | None = None, assessor: Any = None
    ) -> pd.DataFrame:
        """As for any fit, with each item's `average` from `average_low` to `average_high`."""
        table = super().consensus(method, cluster=cluster, assessor=assessor)
        return table.join(self._averages) if assessor is None else table

    @cached_property
    def _averages(self) -> pd.DataFrame:
        draws = self.draws["averages"].reshape(-1, len(self.items))
        low, high = np.quantile(draws, [0.025, 0.975], axis=0)
        columns = {"average": draws.mean(axis=0), "average_low": low, "average_high": high}
        return pd.DataFrame(columns, self.items, dtype=np.float64).clip(*self._ends_of_scale())

    def _ends_of_scale(self) -> tuple[float, float]:
        ratings = [part.values for part in self.data.parts if isinstance(part, Ratings)]
        if len(ratings) < len(self.data.parts) or sum(map(len, ratings)) < _ENOUGH_TO_SHOW_ENDS:
            return -np.inf, np.inf
        return min(map(np.min, ratings)), max(map(np.max, ratings))


@dataclass(frozen=True, repr=False)
class Averages(UnitAwareModel[AverageFit]):
    """The items by their mean rating, by the share who clicked them, or by the rivals they beat.

    A mean rating allows for harsh and kind raters, and with few ratings it is drawn toward the
    middle. As in `Majorities`, the uncertainty is that of having asked these people.

    Example:
        >>> stars = {"assessor": range(40), "item": ["A", "B"] * 20, "rating": [2, 5] * 20}
        >>> list(Averages().fit(Ratings(stars), seed=1).consensus().index)
        ['B', 'A']
    """

    fit_type = AverageFit

    def posterior(self, data: Dataset) -> Posterior:
        return AveragePosterior(self, data)

    def claims(self, result: Fit | Estimate) -> Claims:
        return Claims(has_model=False)


class AveragePosterior(ModelFreePosterior):
    """Its "spread" is the standard deviation of the items' "averages"."""

    @cached_property
    def title(self) -> str:
        if self._all_are(Ratings):
            return "Mean ratings, allowing for harsh and kind raters"
        if self._all_are(Clicks):
            return "The share of people who chose each item"
        return "The share of its rivals that each item beat"

    @cached_property
    def sampled(self) -> Dataset:
        return self.data if self._all_are(Ratings) else super().sampled

    def new_sampler(self) -> "AverageSampler":
        if self._all_are(Ratings):
            return AverageSampler(self.sampled, tally_ratings(self.sampled))
        return AverageSampler(self.sampled, tally_ballots(self.sampled, self._all_are(Clicks)))

    def quantities(self, draws: Draws) -> list[Quantity]:
        averages = Quantity("average", draws["averages"], "item", self.data.items)
        return [*super().quantities(draws), averages]

    def _all_are(self, kind: type) -> bool:
        return all(isinstance(part, kind) for part in self.data.parts)


class AverageSampler(IndependentSampler):
    def __init__(self, data: Dataset, tally: Tally) -> None:
        n = len(data.items)
        self.averages = tally.averages
        self.own_sds = tally.own_sds
        self.are_shares = tally.are_shares
        self.variation = Variation.of(data, 2 * n, tally.deviations_in)
        self.step_seconds = self.variation.seconds_per_draw + 1e-7 * n
        self.draw_bytes = 8 * n + 8

    def draw(self, random: np.random.Generator, stream: Array, draws: int) -> Draws:
        changes = self.variation.draw(random, draws)
        changes += self.own_sds * random.standard_normal(changes.shape, dtype=np.float32)
        averages = _moved(self.averages, changes) if self.are_shares else self.averages + changes
        return {
            "consensus": ranks_of_scores(averages),
            "averages": averages.astype(np.float32),
            "spread": averages.std(axis=1),
        }


def _moved(shares: Array, changes: Array) -> Array:
    """Changed on the arcsine scale, where a share's error is even, so they stay within 0 to 1."""
    slopes = 2 * np.sqrt(shares * (1 - shares))
    return np.asarray(np.sin(np.arcsin(np.sqrt(shares)) + changes / slopes) ** 2)
