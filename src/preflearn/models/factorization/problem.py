"""What the solvers are given: the cells, the features and the settings."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.models.factorization.workers import balanced_bounds

# The penalty on a feature's coefficients, beside that on one assessor's or item's own vector.
FEATURE_PENALTY = 1.0


@dataclass(frozen=True)
class Settings:
    """The model's options, with every gap filled."""

    factors: int
    regularization: float
    confidence: float = 0.0
    offset_regularization: float = 0.0


class Side:
    """The cells by assessor, or by item, with those rows' features."""

    def __init__(self, matrix: Any, features: Any = None) -> None:
        self.starts = matrix.indptr.astype(np.int64)
        self.columns = matrix.indices.astype(np.int32, copy=False)
        self.values = matrix.data.astype(np.float32, copy=False)
        self.sizes, self.bounds = np.diff(self.starts), balanced_bounds(self.starts)
        self.empty, self.features = np.flatnonzero(self.sizes == 0), features

    def __len__(self) -> int:
        return len(self.sizes)

    def coefficients(self, vectors: Array) -> Array:
        """The ridge regression of the vectors on the features, over rows that have cells."""
        transposed, inverse = self._regression
        coefficients: Array = (inverse @ (transposed @ vectors)).astype(np.float32)
        return coefficients

    @cached_property
    def _regression(self) -> tuple[Any, Array]:
        transposed = self.features.multiply((self.sizes > 0)[:, None]).T.tocsr()
        gram = (transposed.astype(np.float64) @ transposed.T).toarray()
        return transposed, np.linalg.inv(gram + FEATURE_PENALTY * np.eye(len(gram)))


class Problem:
    """A matrix to factorize.

    Args:
        matrix: Assessors by items, as float32 CSR: counts, or ratings divided by `scale`.
        offsets: Whether two columns after the factors hold the offsets. An assessor's are her
            offset and 1; an item's are 1 and its offset.
        features: Those of the assessors and of the items, each CSR or None.
    """

    def __init__(
        self,
        matrix: Any,
        implicit: bool,
        offsets: bool = False,
        scale: float = 1.0,
        features: tuple[Any, Any] = (None, None),
    ) -> None:
        self.matrix, self.implicit, self.offsets = matrix, implicit, offsets
        self.scale, self.features = scale, features

    @cached_property
    def sides(self) -> tuple[Side, Side]:
        return Side(self.matrix, self.features[0]), Side(self.matrix.tocsc(), self.features[1])

    def with_cells(self, matrix: Any) -> "Problem":
        return Problem(matrix, self.implicit, self.offsets, self.scale, self.features)

    def terms(self, settings: Settings) -> Array:
        """A cell's weight and target as `solve_rows` takes them."""
        confidence = settings.confidence
        terms = [0, confidence, 1, confidence] if self.implicit else [1, 0, 0, 1]
        return np.array(terms, dtype=np.float32)

    def loss_at_zero(self, settings: Settings) -> float:
        values = self.matrix.data
        if self.implicit:
            return float(len(values) + settings.confidence * values.sum(dtype=np.float64))
        return float(np.square(values).sum(dtype=np.float64))

    def penalties(self, settings: Settings, width: int) -> Array:
        """For assessors and for items, each column's penalty; 0 marks one that never moves."""
        penalties, k = np.zeros((2, width), dtype=np.float32), settings.factors
        # The limits keep the equations regular, and within the range of float32.
        penalties[:, :k] = np.clip(settings.regularization / self.scale, 1e-6, 1e30)
        if self.offsets:
            penalties[[0, 1], [k, k + 1]] = np.clip(settings.offset_regularization, 1e-6, 1e30)
        return penalties
