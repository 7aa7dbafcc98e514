"""What the optimizer and the Hamiltonian sampler work on."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from preflearn.arrays import Array

_DIFFERENCE = 1e-6


class Objective(ABC):
    """A smooth function to maximize or to sample.

    Attributes:
        size: The length of its argument.
        seconds: A rough cost of one evaluation.
        analytic: Whether `information` is a formula, not `size` evaluations.
    """

    size: int
    seconds: float
    analytic: bool = False

    @abstractmethod
    def evaluate(self, point: Array) -> tuple[float, Array]:
        """The value and the gradient."""

    @abstractmethod
    def diagonal(self, point: Array) -> Array:
        """The diagonal of `information`, or an approximation to it."""

    def value(self, point: Array) -> float:
        return self.evaluate(point)[0]

    def values(self, points: Array) -> Array:
        """`value` of each row, which some objectives find faster together."""
        return np.array([self.value(point) for point in points])

    def information(self, point: Array) -> Array:
        """Minus the Hessian."""
        return differenced(lambda at: self.evaluate(at)[1], point)


def differenced(gradient: Callable[[Array], Array], point: Array) -> Array:
    """Minus the Hessian, from differences of the gradient."""
    here, matrix = gradient(point), np.empty((len(point), len(point)))
    for i in range(len(point)):
        moved = point.copy()
        moved[i] += _DIFFERENCE
        matrix[i] = (here - gradient(moved)) / _DIFFERENCE
    return (matrix + matrix.T) / 2
