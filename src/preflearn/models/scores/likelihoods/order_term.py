"""What the likelihoods of orders share."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from preflearn.arrays import Array
from preflearn.data.orders import Orders
from preflearn.models.scores.likelihoods.term import Term


@dataclass(frozen=True)
class OrderTerm(Term):
    """A likelihood of `orders`, whose entries index the first `n_scores` of the vector."""

    orders: Orders
    n_scores: int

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

    def reweighted(self, weights: Array) -> Self:
        weights = np.ascontiguousarray(weights, dtype=np.float64)
        return replace(self, orders=replace(self.orders, weights=weights))

    def reindexed(self, entries: Array, n_scores: int) -> "OrderTerm":
        entries = np.ascontiguousarray(entries, dtype=np.int32)
        return self.over(replace(self.orders, entries=entries), n_scores)

    def merged(self) -> "OrderTerm":
        orders = self.orders.merged()
        return self if orders is self.orders else self.over(orders, self.n_scores)

    def edges(self, n_items: int) -> tuple[Array, Array]:
        return self.orders.edges(n_items, ties_link=False)

    def over(self, orders: Orders, n_scores: int) -> "OrderTerm":
        """The same kind of likelihood, of other orders."""
        return replace(self, orders=orders, n_scores=n_scores)
