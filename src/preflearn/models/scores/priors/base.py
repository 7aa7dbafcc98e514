"""What every prior on a block of coefficients offers."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from preflearn.arrays import Array


class Prior(ABC):
    """A smooth prior on one block of a predictor's coefficients, such as the items' scores."""

    @abstractmethod
    def evaluate(self, values: Array) -> tuple[float, Array]:
        """The log density, up to a constant, and its gradient."""

    @abstractmethod
    def diagonal(self, values: Array) -> Array:
        """The diagonal of `information`."""

    @abstractmethod
    def describe(self) -> str:
        """Words for the title of a fit."""

    def information(self, values: Array) -> Array:
        """Minus the Hessian. This default suits a prior under which the values are independent."""
        return np.diag(self.diagonal(values))

    def fixed(self) -> "Prior":
        """A prior like this one with nothing left to learn, which has a single mode."""
        return self

    def refitted(self, values: Array, variances: Array) -> Self:
        """The same prior, with `fixed` brought closer to it, given a mode under `fixed`."""
        return self
