"""What the optimizer and the Hamiltonian sampler work on."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from preflearn.arrays import Array
from preflearn.deadline import out_of_time
from preflearn.inference.metrics import MatrixMetric, Metric

_DIFFERENCE = 1e-6
# A parameter that the data hardly touch must not get an enormous step.
_LEAST_PRECISION = 1e-3
# Threads that hand each other the GIL more often than this are slower than one thread.
LEAST_SECONDS_FOR_THREADS = 1e-4


class Objective(ABC):
    """A smooth function to maximize, or the log of a density to sample.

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

    @property
    def suits_threads(self) -> bool:
        """Whether a loop in Python that evaluates it spends most of its time without the GIL."""
        return self.seconds > LEAST_SECONDS_FOR_THREADS

    def value(self, point: Array) -> float:
        return self.evaluate(point)[0]

    def values(self, points: Array) -> Array:
        """`value` of each row, which some objectives find faster together."""
        values = np.full(len(points), -np.inf)
        for row, point in enumerate(points):
            values[row] = self.value(point)
            if out_of_time():
                break
        return values

    def information(self, point: Array) -> Array:
        """Minus the Hessian."""
        return differenced(lambda at: self.evaluate(at)[1], point)

    def metric(self, point: Array) -> Metric:
        """An approximation to `information` whose cost is linear in the size."""
        return MatrixMetric.diagonal(np.maximum(self.diagonal(point), _LEAST_PRECISION))

    def has_information_within(self, seconds: float) -> bool:
        return self.analytic or self.size * self.seconds < seconds


def differenced(gradient: Callable[[Array], Array], point: Array) -> Array:
    """Minus the Hessian, from differences of the gradient; or the identity, if time runs out."""
    here = gradient(point)
    matrix = np.empty((len(point), len(point)))
    for i in range(len(point)):
        if out_of_time():
            return np.eye(len(point))
        moved = point.copy()
        moved[i] += _DIFFERENCE
        matrix[i] = (here - gradient(moved)) / _DIFFERENCE
    return (matrix + matrix.T) / 2


def information_times(objective: Objective, point: Array) -> Callable[[Array], Array]:
    """A function that multiplies by minus the Hessian, at the cost of one evaluation."""
    _, here = objective.evaluate(point)

    def times(vector: Array) -> Array:
        length = 10 * _DIFFERENCE / max(np.abs(vector).max(), 1e-100)
        _, there = objective.evaluate(point + length * vector)
        return np.asarray((here - there) / length)

    return times
