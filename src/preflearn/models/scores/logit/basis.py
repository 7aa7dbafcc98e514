"""Standard utilities, on which the prior is set, and the user's utilities that they stand for.

Over attributes, a standard utility is that of one standard deviation of an attribute within tasks,
less what it shares with the other attributes. So no answer depends on their units, and the sampler
meets no ridges where attributes go together.
"""

from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array, Sparse
from preflearn.data import Choices, Dataset
from preflearn.data.labels import positions
from preflearn.data.ragged import rows_of
from preflearn.limits import check_memory

# Where attributes are confounded, the prior is 1 / √ of this times wider, and not endless.
_RIDGE = 0.02
_CELL_BYTES = 32


class Basis(NamedTuple):
    """The user's utilities are `matrix @ standard`.

    Attributes:
        shifts: A column for each direction that changes no choice: adding the same to all the
            items, or to all the levels of a category. `matrix` takes these to zero.
    """

    matrix: Array
    shifts: Array

    @classmethod
    def of(cls, data: Dataset) -> Self:
        shifts = _shifts(data)
        centring = np.eye(len(shifts)) - shifts @ shifts.T
        if not data.attributes:
            return cls(centring, shifts)
        covariance = centring @ _covariance_within_tasks(data) @ centring
        variances = covariance.diagonal().copy()
        for levels in shifts.T > 0:
            variances[levels] = variances[levels].mean()
        sds = np.sqrt(np.where(variances > 0, variances, 1.0))
        values, vectors = np.linalg.eigh(covariance / sds / sds[:, None])
        whitening = (vectors / np.sqrt(values + _RIDGE)) @ vectors.T
        return cls(centring @ (whitening / sds[:, None]), shifts)

    def design(self, data: Dataset, part: Choices) -> Array:
        """Alternatives by standard utilities, with mean zero in each task."""
        design = contrasts(data, part) @ self.matrix
        return np.asarray(design, dtype=np.float32)


def contrasts(data: Dataset, part: Choices) -> Array:
    """Alternatives by the items of `data`: how each differs from the average of its task."""
    design: Sparse = part.design()
    check_memory("The alternatives' attributes", _CELL_BYTES * design.shape[0] * len(data.items))
    dense = np.zeros((design.shape[0], len(data.items)))
    dense[:, data.item_codes(part)] = design.toarray()
    averages = np.add.reduceat(dense, part.offsets[:-1]) / part.lengths[:, None]
    return np.asarray(dense - averages[rows_of(part.offsets)])


def _shifts(data: Dataset) -> Array:
    """Of length one."""
    groups = [each.labels for each in data.attributes if each.levels]
    if not data.attributes:
        groups = [list(data.items)]
    shifts = np.zeros((len(data.items), len(groups)))
    for number, labels in enumerate(groups):
        shifts[positions(data.items, labels), number] = len(labels) ** -0.5
    return shifts


def _covariance_within_tasks(data: Dataset) -> Array:
    products = np.zeros((len(data.items), len(data.items)))
    total = 0.0
    for part in data.parts:
        assert isinstance(part, Choices)
        differences = contrasts(data, part)
        weights = np.repeat(part.row_weights, part.lengths)
        products += (weights * differences.T) @ differences
        total += weights.sum()
    return products / total
