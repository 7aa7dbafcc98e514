"""One posterior, seen from one point of view: a period, or given values of covariates."""

from abc import abstractmethod
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, Generic, Self, TypeVar, Unpack

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.inference import Draws, Run
from preflearn.inference.settings import Changes
from preflearn.results.fit import Fit
from preflearn.results.posterior import Posterior

Viewpoint = TypeVar("Viewpoint")


class ViewedFit(Fit, Generic[Viewpoint]):
    """Every usual answer comes from `draws`, so moving the view only has to change those.

    Attributes:
        viewpoint: Where the answers are for. None is where the chains' own draws are.
        saved_as: Its name in a saved fit, which never changes.
    """

    saved_as: ClassVar[str]

    def __init__(self, posterior: Posterior, run: Run, viewpoint: Viewpoint | None = None) -> None:
        Fit.__init__(self, posterior, run)
        self.viewpoint = viewpoint

    @abstractmethod
    def _changed_draws(self, draws: Draws) -> Draws:
        """The draws that differ at the viewpoint. Those of both have their chains joined."""

    @abstractmethod
    def _caption(self) -> str:
        """What follows the model's title, to say where the answers are for."""

    @abstractmethod
    def _cautions(self) -> tuple[str, ...]:
        """Notes on what the data cannot say about that place."""

    @cached_property
    def title(self) -> str:  # type: ignore[override]
        return super().title + self._caption()

    @cached_property
    def notes(self) -> tuple[str, ...]:  # type: ignore[override]
        return super().notes + self._cautions()

    @property
    def draws(self) -> "MappingProxyType[str, Array]":
        return MappingProxyType(self._viewed_draws)

    def resume(self, **settings: Unpack[Changes]) -> Self:
        """As for any fit. The new one answers for the same period or values."""
        return super().resume(**settings)._moved(self.viewpoint)

    def saved_state(self) -> dict[str, Any]:
        return super().saved_state() | {self.saved_as: self.viewpoint}

    @classmethod
    def from_saved_state(cls, model: Any, data: Dataset, state: dict[str, Any]) -> Self:
        fit = super().from_saved_state(model, data, state)
        fit.viewpoint = state[cls.saved_as]
        return fit

    def _moved(self, viewpoint: Viewpoint | None, /) -> Self:
        return type(self)(self.posterior, self.run, viewpoint)

    @cached_property
    def _viewed_draws(self) -> Draws:
        draws = dict(self.run.draws)
        joined = {
            name: each.reshape(len(each) * each.shape[1], *each.shape[2:])
            for name, each in draws.items()
        }
        for name, changed in self._changed_draws(joined).items():
            draws[name] = changed.reshape(draws[name].shape)
            draws[name].flags.writeable = False
        return draws
