"""What the likelihoods of orders share."""

import copy
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.orders import Orders
from preflearn.models.scores.likelihoods.term import UNWANTED, Term

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_DIFFERENCE = 1e-5


@dataclass(frozen=True)
class OrderTerm(Term):
    """A likelihood of `orders`, whose entries index the first `n_scores` of the vector.

    A cached property must not depend on the weights, since `reweighted` keeps it.
    """

    orders: Orders
    n_scores: int

    @abstractmethod
    def fill(self, theta: Array, gradient: Array, values: Array) -> float:
        """`evaluate`, and put the `row_values` in `values`. Either output may be `UNWANTED`."""

    @property
    def rows(self) -> Array:
        return self.orders.rows

    @property
    def weights(self) -> Array:
        return self.orders.weights

    @property
    def entries(self) -> Array:
        return self.orders.entries

    @property
    def entry_rows(self) -> Array:
        return np.repeat(self.orders.rows, self.orders.lengths)

    def take(self, rows: Array) -> "OrderTerm":
        return self.over(self.orders.take(rows), self.n_scores)

    def reweighted(self, weights: Array) -> "OrderTerm":
        term = copy.copy(self)
        object.__setattr__(term, "orders", self.orders.reweighted(weights))
        return term

    def reindexed(self, entries: Array, n_scores: int) -> "OrderTerm":
        entries = np.ascontiguousarray(entries, dtype=np.int32)
        return self.over(replace(self.orders, entries=entries), n_scores)

    def merged(self) -> "OrderTerm":
        orders = self.orders.merged()
        return self if orders is self.orders else self.over(orders, self.n_scores)

    def edges(self, n_items: int) -> tuple[Array, Array]:
        return self.orders.edges(n_items, ties_link=False)

    def evaluate(self, theta: Array, gradient: Array) -> float:
        return self.fill(theta, gradient, UNWANTED)

    def value(self, theta: Array) -> float:
        return self.fill(theta, UNWANTED, UNWANTED)

    def row_values(self, theta: Array) -> Array:
        values = np.zeros(len(self.orders))
        self.fill(theta, UNWANTED, values)
        return values

    def group_gradients(self, theta: Array, groups: Array, n_groups: int) -> "csr_array":
        """Each group gets copies of its items' scores, so that one evaluation serves them all."""
        from scipy.sparse import csr_array, hstack

        n_scores = self.n_scores
        of_entries = np.repeat(groups.astype(np.int64), self.orders.lengths)
        which, copies = pd.factorize(of_entries * n_scores + self.entries)
        owners, scores = np.divmod(copies, n_scores)
        apart = self.reindexed(which, len(copies))
        slopes = apart.gradient(np.append(theta[scores], theta[n_scores:]))[: len(copies)]
        # The rows share the few other parameters, so those slopes come from differences.
        others = np.empty((n_groups, len(theta) - n_scores))
        for number in range(others.shape[1]):
            step = np.zeros(len(theta))
            step[n_scores + number] = _DIFFERENCE
            rises = self.weights * (self.row_values(theta + step) - self.row_values(theta - step))
            others[:, number] = np.bincount(groups, rises, n_groups) / (2 * _DIFFERENCE)
        in_scores = csr_array((slopes, (owners, scores)), (n_groups, n_scores))
        return hstack([in_scores, csr_array(others)], format="csr")

    def over(self, orders: Orders, n_scores: int) -> "OrderTerm":
        """The same kind of likelihood, of other orders."""
        return replace(self, orders=orders, n_scores=n_scores)
