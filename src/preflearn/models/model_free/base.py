"""What the model-free answers share: independent draws, and a result that acts as a posterior."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

import preflearn
from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.data import Clicks, Data, Dataset, Ratings
from preflearn.data.ballots import as_ballots
from preflearn.data.units import Units, units_of
from preflearn.inference import Draws, Sampler
from preflearn.results import Fit, Individuals, Posterior


@dataclass
class Stream:
    stream: Array


class IndependentSampler(Sampler[Stream]):
    """Each draw is new, so there is nothing to warm up and nothing to thin."""

    state_type = Stream
    state_version = "independent 1"

    @abstractmethod
    def draw(self, random: np.random.Generator, stream: Array, draws: int) -> Draws:
        """`random` is for NumPy, and `stream` for kernels."""

    def start(self, stream: Array) -> Stream:
        return Stream(stream)

    def warm_up(self, state: Stream) -> bool:
        return True

    def advance(self, state: Stream, draws: int, thin: int) -> Draws:
        return self.draw(generator(state.stream), state.stream, draws)


class ModelFreePosterior(Posterior):
    @cached_property
    def sampled(self) -> Dataset:
        """The data in the form whose rows are resampled."""
        return as_ballots(self.data)

    @property
    def units(self) -> tuple[Units, ...]:
        return units_of(self.sampled)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return self.unit_notes


class ModelFreeFit(Fit):
    """Draws of the order that many more people like these would give.

    One person's own ranking does need a model. The first question about it fits the one that
    `preflearn.fit(data, individuals=True)` would.
    """

    @property
    def assessors(self) -> pd.Index:
        return self.data.assessors

    @property
    def has_individuals(self) -> bool:
        """So that a report never waits for the other model."""
        return False

    @cached_property
    def individuals(self) -> Individuals:
        from preflearn.models.choice import posterior_of_individuals

        if set(self.data.by_kind()) in ({Ratings}, {Clicks}):
            fit: Fit = self._fitted(posterior_of_individuals(self.data).model.fit)
        else:
            fit = self._personal
        return fit.individuals

    def recommend(
        self, m: int, assessors: Iterable[Any] | None = None, **options: Any
    ) -> pd.DataFrame:
        return self._personal.recommend(m, assessors, **options)

    def predict(self, new_data: Data) -> Any:
        return self._personal.predict(new_data)

    def memberships(self) -> pd.DataFrame:
        return pd.DataFrame(1.0, self.assessors, pd.RangeIndex(1, name="cluster"))

    @cached_property
    def _personal(self) -> Any:
        return self._fitted(partial(preflearn.fit, individuals=True))

    def _fitted(self, fit: Callable[..., Any]) -> Any:
        settings = self.settings
        data = self.data.with_errors_by(None)
        return fit(
            data, seed=settings.seed, threads=settings.threads, max_seconds=settings.max_seconds
        )
