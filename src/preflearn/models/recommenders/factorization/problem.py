"""What the solvers are given: the cells, the features and the settings."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np

from preflearn.arrays import Array
from preflearn.inference.interruptible import interruptibly

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array

# The two sides of the matrix, as positions in a pair.
ASSESSORS = 0
ITEMS = 1
# With offsets, two columns follow the factors: one for the assessors', and one for the items'.
OFFSET_COLUMNS = 2
# The penalty on a feature's coefficients, beside that on one assessor's or item's own vector.
FEATURE_PENALTY = 1.0
# These keep the equations regular, and within the range of float32.
_PENALTY_RANGE = (1e-6, 1e30)
_LEAST_WEIGHT = 1e-8

FeatureMatrices: TypeAlias = "tuple[csr_array | None, csr_array | None]"


@dataclass(frozen=True)
class Settings:
    """The model's options, with every gap filled."""

    factors: int
    regularization: float
    confidence: float = 0.0
    offset_regularization: float = 0.0


def other_side(side: int) -> int:
    return ITEMS if side == ASSESSORS else ASSESSORS


def offset_column(factors: int, side: int) -> int:
    """Where a side's vectors hold its offsets. The other side's vectors have 1 there."""
    return factors + side


def n_columns(factors: int, offsets: bool) -> int:
    """The length of a vector, before padding."""
    return factors + OFFSET_COLUMNS if offsets else factors


class Side:
    """The cells by assessor, or by item, with those rows' features.

    Attributes:
        starts, columns, values: The cells, in compressed sparse rows.
        sizes: Each row's number of cells.
        empty: The rows that have none.
    """

    def __init__(
        self, matrix: "csr_array | csc_array", features: "csr_array | None" = None
    ) -> None:
        self.starts = matrix.indptr.astype(np.int64)
        self.columns = matrix.indices.astype(np.int32, copy=False)
        self.values = matrix.data.astype(np.float32, copy=False)
        self.sizes = np.diff(self.starts)
        self.empty = np.flatnonzero(self.sizes == 0)
        self.features = features

    def __len__(self) -> int:
        return len(self.sizes)

    def coefficients(self, vectors: Array) -> Array:
        """The ridge regression of the vectors on the features, over rows that have cells."""
        transposed, inverse = self._regression
        coefficients: Array = (inverse @ (transposed @ vectors)).astype(np.float32)
        return coefficients

    @cached_property
    def _regression(self) -> tuple["csr_array", Array]:
        assert self.features is not None
        transposed = self.features.multiply((self.sizes > 0)[:, None]).T.tocsr()
        gram = (transposed.astype(np.float64) @ transposed.T).toarray()
        ridge = gram + FEATURE_PENALTY * np.eye(len(gram))
        return transposed, interruptibly(partial(np.linalg.inv, ridge))


class Problem:
    """A matrix to factorize.

    Args:
        matrix: Assessors by items, in float32: counts, or ratings divided by `scale`.
        implicit: Whether the cells are clicks, so that an empty one counts too.
        offsets: Whether two columns after the factors hold the offsets. An assessor's are her
            offset and 1; an item's are 1 and its offset.
        features: Those of the assessors and of the items.
        weights: Each assessor's sampling weight, which multiplies her loss and her penalty.
    """

    def __init__(
        self,
        matrix: "csr_array",
        implicit: bool,
        offsets: bool = False,
        scale: float = 1.0,
        features: FeatureMatrices = (None, None),
        weights: Array | None = None,
    ) -> None:
        self.matrix = matrix
        self.implicit = implicit
        self.offsets = offsets
        self.scale = scale
        self.features = features
        self.weights = weights

    @cached_property
    def sides(self) -> tuple[Side, Side]:
        matrix = self.matrix
        of_assessors, of_items = self.features
        if self.weights is not None:
            if not self.implicit:
                matrix = self._stretched(matrix, matrix.data)
            if of_assessors is not None:
                of_assessors = self._stretched(of_assessors, of_assessors.data)
        return Side(matrix, of_assessors), Side(interruptibly(matrix.tocsc), of_items)

    @cached_property
    def stretches(self) -> Array:
        """The root of each assessor's weight, as a column.

        With her vector, her targets and her features multiplied by it, the weighted problem is an
        ordinary one. Someone with no weight keeps a trace, so that she still gets a vector.
        """
        assert self.weights is not None
        return np.sqrt(np.maximum(self.weights, _LEAST_WEIGHT), dtype=np.float32)[:, None]

    def stretched_targets(self, settings: Settings) -> "csr_array | None":
        """Those of weighted clicks, which no `terms` can give, as they differ by assessor."""
        if self.weights is None or not self.implicit:
            return None
        return self._stretched(self.matrix, 1 + np.float32(settings.confidence) * self.matrix.data)

    def _stretched(self, rows: "csr_array", values: Array) -> "csr_array":
        """Other `values` in the cells of the assessors' `rows`, each times her stretch."""
        cells = values * np.repeat(self.stretches[:, 0], np.diff(rows.indptr))
        return type(rows)((cells, rows.indices, rows.indptr), rows.shape)

    @property
    def has_features(self) -> bool:
        return any(features is not None for features in self.features)

    def with_cells(self, matrix: "csr_array") -> Self:
        return type(self)(
            matrix, self.implicit, self.offsets, self.scale, self.features, self.weights
        )

    def terms(self, settings: Settings) -> Array:
        """The intercept and slope, in a cell's value, of its weight and then of its target.

        For clicks the weight is only the part beyond the 1 that every cell has, even an empty one.
        """
        if self.implicit:
            weight = [0, settings.confidence]
            target = [1, settings.confidence] if self.weights is None else [0, 0]
        else:
            weight = [1, 0]
            target = [0, 1]
        return np.array([*weight, *target], dtype=np.float32)

    def loss_at_zero(self, settings: Settings) -> float:
        values = self.matrix.data
        if self.weights is not None:
            losses = 1 + settings.confidence * values if self.implicit else np.square(values)
            return float(np.repeat(self.weights, np.diff(self.matrix.indptr)) @ losses)
        if self.implicit:
            return float(len(values) + settings.confidence * values.sum(dtype=np.float64))
        return float(np.square(values).sum(dtype=np.float64))

    def penalties(self, settings: Settings, width: int) -> Array:
        """For assessors and for items, each column's penalty; 0 marks one that never moves."""
        penalties = np.zeros((2, width), dtype=np.float32)
        on_factors = np.clip(settings.regularization / self.scale, *_PENALTY_RANGE)
        penalties[:, : settings.factors] = on_factors
        if self.offsets:
            on_offsets = np.clip(settings.offset_regularization, *_PENALTY_RANGE)
            for side in (ASSESSORS, ITEMS):
                penalties[side, offset_column(settings.factors, side)] = on_offsets
        return penalties
