"""The Plackett-Luce likelihood of orders without ties."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.buffers import spaced
from preflearn.compiled.maths import exp, log
from preflearn.data.orders import Orders
from preflearn.models.scores.likelihoods.order_term import OrderTerm

_MOST_TABULATED_ITEMS = 16


@kernel
def worths_of(theta: Array, n_items: int) -> Array:
    """e^score, with the largest at 1 and none so small that its square would be 0."""
    top, worths = theta[0], spaced(n_items)
    for item in range(n_items):
        top = max(top, theta[item])
    for item in range(n_items):
        worths[item] = exp(max(theta[item] - top, -330.0))
    return worths


@dataclass(frozen=True)
class LuceOrders(OrderTerm):
    """Each place goes to one of the items that are left, in proportion to its worth."""

    @property
    def analytic(self) -> bool:
        return True

    @property
    def seconds(self) -> float:
        return 4e-6 + 5e-9 * len(self.orders.entries)

    def evaluate(self, theta: Array, gradient: Array) -> float:
        return self.fill(theta, gradient, np.empty(len(self.orders)))

    def merged(self) -> OrderTerm:
        return luce_term(self.orders, self.n_scores, merge=True)

    def row_values(self, theta: Array) -> Array:
        values = np.empty(len(self.orders))
        self.fill(theta, np.zeros(len(theta)), values)
        return values

    def fill(self, theta: Array, gradient: Array, values: Array) -> float:
        """Like `evaluate`, and put each row's own log-likelihood in `values`."""
        return _evaluate(*self._arguments(theta), gradient, values)

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        _curvature(*self._arguments(theta), diagonal, np.empty((0, 0)))

    def add_information(self, theta: Array, matrix: Array) -> None:
        diagonal, below = np.zeros(len(theta)), np.zeros_like(matrix)
        _curvature(*self._arguments(theta), diagonal, below)
        matrix += np.diag(diagonal) - below - below.T

    def _arguments(self, theta: Array) -> tuple[Array, Array, Array, Array, Array]:
        rows = self.orders
        return rows.offsets, rows.entries, rows.tails, rows.weights, worths_of(theta, self.n_scores)


@dataclass(frozen=True)
class ChoiceCounts(LuceOrders):
    """The same likelihood from how often each item was chosen, and each set was chosen from.

    With few items there are far fewer sets than rows.
    """

    wins: Array
    members: Array
    counts: Array
    beats: Array

    @classmethod
    def of(cls, orders: Orders, n_items: int) -> Self:
        wins, counts = np.zeros(n_items), np.zeros(2**n_items)
        beaten = np.zeros(n_items, dtype=np.int64)
        _tabulate(
            orders.offsets, orders.entries, orders.tails, orders.weights, wins, counts, beaten
        )
        sets, bits = np.flatnonzero(counts), np.arange(n_items)
        members = ((sets >> bits[:, None]) & 1).astype(np.float64)
        return cls(orders, n_items, wins, members, counts[sets], (beaten[:, None] >> bits) & 1)

    def over(self, orders: Orders, n_scores: int) -> LuceOrders:
        return LuceOrders(orders, n_scores)

    def reweighted(self, weights: Array) -> Self:
        return self.of(super().reweighted(weights).orders, self.n_scores)

    @property
    def seconds(self) -> float:
        return 4e-6 + 5e-10 * self.members.size

    def edges(self, n_items: int) -> tuple[Array, Array]:
        better, worse = np.nonzero(self.beats)
        return better, worse

    def evaluate(self, theta: Array, gradient: Array) -> float:
        worths = worths_of(theta, len(self.wins))
        return _from_counts(self.wins, self.members, self.counts, worths, gradient)

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        shares = self._shares(theta)
        diagonal[: len(shares)] += (shares * (1 - shares)) @ self.counts

    def add_information(self, theta: Array, matrix: Array) -> None:
        shares, n = self._shares(theta), len(self.wins)
        matrix[:n, :n] += np.diag(shares @ self.counts) - (shares * self.counts) @ shares.T

    def _shares(self, theta: Array) -> Array:
        worths = self.members * worths_of(theta, len(self.wins))[:, None]
        return np.asarray(worths / worths.sum(axis=0))


def luce_term(orders: Orders, n_items: int, *, merge: bool) -> OrderTerm:
    """The quickest form of the likelihood. Without `merge` it keeps the rows."""
    if merge and n_items <= _MOST_TABULATED_ITEMS and 2**n_items <= 16 * len(orders.entries):
        return ChoiceCounts.of(orders, n_items)
    repeats = merge and len(orders) > 10 * n_items
    return LuceOrders(orders.merged() if repeats else orders, n_items)


@kernel
def _evaluate(
    offsets: Array,
    entries: Array,
    tails: Array,
    weights: Array,
    worths: Array,
    gradient: Array,
    values: Array,
) -> float:
    inverses, value = np.empty(len(worths)), 0.0
    for row in range(len(weights)):
        items, weight = entries[offsets[row] : offsets[row + 1]], weights[row]
        stages = len(items) - max(tails[row], 1)
        left, product, logs = 0.0, 1.0, 0.0
        for k in range(stages, len(items)):
            left += worths[np.uint32(items[np.uint32(k)])]
        for k in range(stages - 1, -1, -1):
            worth = worths[np.uint32(items[np.uint32(k)])]
            left += worth
            inverses[np.uint32(k)] = inverse = 1 / left
            product *= worth * inverse
            if product < 1e-140:
                logs, product = logs + log(product), 1.0
        values[row] = logs + log(product)
        value += weight * values[row]
        exposure = 0.0
        for k in range(stages):
            item = np.uint32(items[k])
            exposure += inverses[k]
            gradient[item] += weight * (1 - worths[item] * exposure)
        for k in range(stages, len(items)):
            item = np.uint32(items[np.uint32(k)])
            gradient[item] -= weight * exposure * worths[item]
    return value


@kernel
def _curvature(
    offsets: Array,
    entries: Array,
    tails: Array,
    weights: Array,
    worths: Array,
    diagonal: Array,
    below: Array,
) -> None:
    """`below`, unless it is empty, gets each pair's cell on one side of the diagonal."""
    totals = np.empty(len(worths))
    for row in range(len(weights)):
        items = entries[offsets[row] : offsets[row + 1]]
        stages, left, first, second = len(items) - max(tails[row], 1), 0.0, 0.0, 0.0
        for k in range(len(items) - 1, -1, -1):
            left += worths[items[k]]
            totals[k] = left
        for k in range(len(items)):
            if k < stages:
                first += weights[row] / totals[k]
                second += weights[row] / totals[k] ** 2
            item, worth = items[k], worths[items[k]]
            diagonal[item] += worth * (first - worth * second)
            if len(below):
                line, factor = below[item], worth * second
                for other in items[k + 1 :]:
                    line[np.uint32(other)] += factor * worths[np.uint32(other)]


@kernel
def _tabulate(
    offsets: Array,
    entries: Array,
    tails: Array,
    weights: Array,
    wins: Array,
    counts: Array,
    beaten: Array,
) -> None:
    for row in range(len(weights)):
        left, last = 0, offsets[row + 1] - max(tails[row], 1)
        for k in range(offsets[row + 1] - 1, offsets[row] - 1, -1):
            item = np.uint32(entries[k])
            left |= 1 << int(entries[k])
            if k < last:
                beaten[item] |= left
                wins[item] += weights[row]
                counts[left] += weights[row]


@kernel
def _from_counts(
    wins: Array, members: Array, counts: Array, worths: Array, gradient: Array
) -> float:
    totals, value = np.zeros(len(counts)), 0.0
    for item in range(len(wins)):
        value += wins[item] * log(worths[item])
        for k in range(len(counts)):
            totals[k] += members[item, k] * worths[item]
    for k in range(len(counts)):
        value -= counts[k] * log(totals[k])
        totals[k] = counts[k] / totals[k]
    for item in range(len(wins)):
        exposure = 0.0
        for k in range(len(counts)):
            exposure += members[item, k] * totals[k]
        gradient[item] += wins[item] - worths[item] * exposure
    return value
