"""A likelihood whose scores are a sparse linear map of the coefficients."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.buffers import spaced
from preflearn.models.scores.likelihoods.term import Term

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Predicted(Term):
    """A term whose scores are `design` times the coefficients that its vector starts with.

    Attributes:
        inner: The same term over those scores, followed by the same other parameters.
        items: The item that each of those scores belongs to.
    """

    inner: Term
    design: "csr_array"
    items: Array

    @property
    def seconds(self) -> float:
        return float(self.inner.seconds + 5e-6 + 2e-9 * self.design.nnz)

    @property
    def rows(self) -> Array:
        return self.inner.rows

    @property
    def weights(self) -> Array:
        return self.inner.weights

    @property
    def entries(self) -> Array:
        return np.asarray(self.items[self.inner.entries])

    @property
    def entry_rows(self) -> Array:
        return self.inner.entry_rows

    def take(self, rows: Array) -> Self:
        return replace(self, inner=self.inner.take(rows))

    def reweighted(self, weights: Array) -> Self:
        return replace(self, inner=self.inner.reweighted(weights))

    def merged(self) -> Self:
        return replace(self, inner=self.inner.merged())

    def reindexed(self, entries: Array, n_scores: int) -> "Predicted":
        raise NotImplementedError("A term takes one predictor, whose design may join several.")

    def edges(self, n_items: int) -> tuple[Array, Array]:
        n_scores = len(self.items)
        sources, targets = self.inner.edges(n_scores)
        n_relays = max(sources.max(initial=0), targets.max(initial=0), n_scores) + 1 - n_scores
        nodes = np.append(self.items, n_items + np.arange(n_relays))
        return nodes[sources], nodes[targets]

    def near(self, theta: Array) -> Self:
        inner = self.inner.near(self._inner_vector(theta))
        return self if inner is self.inner else replace(self, inner=inner)

    def rough(self, theta: Array) -> Self:
        inner = self.inner.rough(self._inner_vector(theta))
        return self if inner is self.inner else replace(self, inner=inner)

    def gaps(self, theta: Array) -> Array:
        return self.inner.gaps(self._inner_vector(theta))

    def value(self, theta: Array) -> float:
        return self.inner.value(self._inner_vector(theta))

    def row_values(self, theta: Array) -> Array:
        return self.inner.row_values(self._inner_vector(theta))

    def evaluate(self, theta: Array, gradient: Array) -> float:
        vector = self._inner_vector(theta)
        inner_gradient = np.zeros(len(vector))
        value = self.inner.evaluate(vector, inner_gradient)
        _add_back(*self._rows_of_design, self.design.data, inner_gradient, gradient)
        return value

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        vector = self._inner_vector(theta)
        inner_diagonal = np.zeros(len(vector))
        self.inner.add_diagonal(vector, inner_diagonal)
        _add_back(*self._rows_of_design, self.design.data**2, inner_diagonal, diagonal)

    def group_gradients(self, theta: Array, groups: Array, n_groups: int) -> "csr_array":
        from scipy.sparse import hstack

        inner = self.inner.group_gradients(self._inner_vector(theta), groups, n_groups)
        n_scores = len(self.items)
        return hstack([inner[:, :n_scores] @ self.design, inner[:, n_scores:]], format="csr")

    def _inner_vector(self, theta: Array) -> Array:
        n_coefficients = self.design.shape[1]
        return _expanded(*self._rows_of_design, self.design.data, theta, n_coefficients)

    @property
    def _rows_of_design(self) -> tuple[Array, Array]:
        return self.design.indptr, self.design.indices


# On small data, SciPy's own sparse products take longer to call than the likelihood to evaluate.


@kernel
def _expanded(
    offsets: Array, columns: Array, weights: Array, theta: Array, n_coefficients: int
) -> Array:
    """The design times the coefficients, and then the other parameters."""
    n_scores = len(offsets) - 1
    n_others = len(theta) - n_coefficients
    inner = spaced(n_scores + n_others)
    for score in range(n_scores):
        total = 0.0
        for k in range(np.uint64(offsets[score]), np.uint64(offsets[score + 1])):
            total += weights[k] * theta[np.uint64(columns[k])]
        inner[score] = total
    for other in range(n_others):
        inner[n_scores + other] = theta[n_coefficients + other]
    return inner


@kernel
def _add_back(offsets: Array, columns: Array, weights: Array, inner: Array, total: Array) -> None:
    """The chain rule: add the transpose of `_expanded`, applied to `inner`, to `total`."""
    n_scores = len(offsets) - 1
    n_others = len(inner) - n_scores
    for score in range(n_scores):
        for k in range(np.uint64(offsets[score]), np.uint64(offsets[score + 1])):
            total[np.uint64(columns[k])] += weights[k] * inner[score]
    for other in range(n_others):
        total[len(total) - n_others + other] += inner[n_scores + other]
