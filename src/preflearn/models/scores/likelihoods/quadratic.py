"""A stand-in for a costly likelihood that is nearly normal. It only steers trajectories."""

import numpy as np

from preflearn.arrays import Array
from preflearn.models.scores.likelihoods.likelihood import Likelihood

_CELL_SECONDS = 3e-10


class Quadratic(Likelihood):
    """The likelihood's Taylor series at `centre`, where `curvature` is minus its Hessian."""

    def __init__(self, likelihood: Likelihood, centre: Array, curvature: Array) -> None:
        super().__init__(likelihood.n_scores, parameters=likelihood.parameters)
        self.seconds += _CELL_SECONDS * curvature.size
        self._centre = centre
        self._curvature = curvature
        self._value, self._gradient = likelihood.evaluate(centre)

    def evaluate(self, point: Array) -> tuple[float, Array]:
        step = point - self._centre
        # BLAS's threads would make the rounding depend on the machine.
        fall = np.einsum("ij,j->i", self._curvature, step)
        return self._value + float(step @ (self._gradient - fall / 2)), self._gradient - fall

    def value(self, point: Array) -> float:
        return self.evaluate(point)[0]

    def values(self, points: Array) -> Array:
        return np.array([self.value(point) for point in points])
