"""What the likelihoods of orders share."""

import copy
from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from preflearn.arrays import Array
from preflearn.data.orders import Orders
from preflearn.models.scores.likelihoods.term import UNWANTED, Term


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

    def over(self, orders: Orders, n_scores: int) -> "OrderTerm":
        """The same kind of likelihood, of other orders."""
        return replace(self, orders=orders, n_scores=n_scores)
