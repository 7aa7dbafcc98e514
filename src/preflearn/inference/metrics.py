"""Guesses at a posterior's covariance, which scale the optimizer's steps and the sampler's."""

from typing import NamedTuple, Protocol, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.inference.matrices import cholesky


class Metric(Protocol):
    """A linear map A from standard normal *units* to steps, where A Aᵀ is about the covariance."""

    @property
    def seconds(self) -> float:
        """A rough cost of `leap`."""

    def leap(
        self, point: Array, momentum: Array, gradient: Array, kick: float, drift: float
    ) -> float:
        """Add kick × Aᵀ gradient to the momentum, and then drift × A momentum to the point.

        Returns the kinetic energy, which is half the squared momentum.
        """


class MatrixMetric(NamedTuple):
    """A dense or a diagonal metric. It can be kept in a chain's state.

    Attributes:
        root: Aᵀ, which is lower triangular; or one row, which is its diagonal.
    """

    root: Array

    @classmethod
    def diagonal(cls, precisions: Array) -> Self:
        return cls(1 / np.sqrt(precisions)[None, :])

    @classmethod
    def dense(cls, information: Array) -> Self:
        """From minus the Hessian, which is made positive if it is not."""
        from scipy.linalg.lapack import dtrtri

        inverse, _ = dtrtri(cholesky(information), lower=True)
        return cls(np.ascontiguousarray(inverse))

    @property
    def seconds(self) -> float:
        return 2e-6 + 2e-10 * self.root.size

    def leap(
        self, point: Array, momentum: Array, gradient: Array, kick: float, drift: float
    ) -> float:
        return matrix_leap(self.root, point, momentum, gradient, kick, drift)


def displaced(metric: Metric, point: Array, units: Array) -> Array:
    """The point plus A × units."""
    moved = point.copy()
    metric.leap(moved, units.copy(), np.zeros(len(point)), 0.0, 1.0)
    return moved


def covariance_times(metric: Metric, vector: Array) -> Array:
    """A Aᵀ × vector."""
    product = np.zeros(len(vector))
    metric.leap(product, np.zeros(len(vector)), vector, 1.0, 1.0)
    return product


@kernel
def matrix_leap(
    root: Array, point: Array, momentum: Array, gradient: Array, kick: float, drift: float
) -> float:
    """`Metric.leap` for the root of a `MatrixMetric`."""
    squares = 0.0
    if len(root) == 1:
        for i in range(len(point)):
            speed = momentum[i] + kick * root[0, i] * gradient[i]
            momentum[i] = speed
            point[i] += drift * root[0, i] * speed
            squares += speed * speed
        return squares / 2
    for i in range(len(point)):
        row = root[i]
        force = 0.0
        for j in range(i + 1):
            force += row[j] * gradient[j]
        speed = momentum[i] + kick * force
        momentum[i] = speed
        squares += speed * speed
        for j in range(i + 1):
            point[j] += drift * speed * row[j]
    return squares / 2
