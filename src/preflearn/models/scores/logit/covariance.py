"""A covariance of low rank plus a diagonal. Its operations cost items × factors for each person.

Wherever people stand side by side in this package, an array has a column for each of them, so that
NumPy's inner loops are long however few the items are.
"""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.inference.metrics import MatrixMetric


class Covariance(NamedTuple):
    """`loadings @ loadings.T + diag(sds²)`. The loadings are items by factors."""

    loadings: Array
    sds: Array

    def scaled(self, factor: float) -> "Covariance":
        """That of a vector which is multiplied by `factor`."""
        return Covariance(factor * self.loadings, factor * self.sds)

    def narrowed(self, information: Array | float) -> "Covariance":
        """What is left of it once each item has been measured with this precision."""
        shrinkage = 1 / (1 + information * self.sds**2)
        loadings = shrinkage[:, None] * self.loadings
        precision = (information * loadings.T) @ self.loadings + np.eye(loadings.shape[1])
        return Covariance(loadings @ inverse_root(precision), self.sds * np.sqrt(shrinkage))

    def in_single_precision(self) -> "Covariance":
        return Covariance(self.loadings.astype(np.float32), self.sds.astype(np.float32))

    def times(self, columns: Array) -> Array:
        product: Array = self.loadings @ (self.loadings.T @ columns)
        product += (self.sds**2)[:, None] * columns
        return product

    def deviations(self, normals: Array) -> Array:
        """Draws with this covariance, from standard normal rows for the items and the factors."""
        n_items = len(self.sds)
        drawn: Array = self.loadings @ normals[n_items:]
        drawn += self.sds[:, None] * normals[:n_items]
        return drawn

    def draw(self, random: np.random.Generator, count: int) -> Array:
        shape = sum(self.loadings.shape), count
        return self.deviations(random.standard_normal(shape, dtype=np.float32))


def inverse_root(precision: Array) -> Array:
    """A matrix A for which A Aᵀ is the inverse of a small positive matrix."""
    return MatrixMetric.dense(precision).root.T if len(precision) else precision
