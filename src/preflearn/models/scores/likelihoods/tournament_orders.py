"""The Mallows-Bradley-Terry likelihood: linear in the scores, less the normalizers of sets."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.orders import Orders
from preflearn.data.ragged import offsets_of, rows_of, spans
from preflearn.inference.objective import differenced
from preflearn.models.scores.likelihoods import tournament_normalizers
from preflearn.models.scores.likelihoods.order_term import OrderTerm
from preflearn.models.scores.likelihoods.tournament_normalizers import ExactNormalizers, Sets
from preflearn.models.scores.likelihoods.tournament_simulated import SimulatedNormalizers

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A rough term simulates the normalizers of sets larger than this.
_MOST_QUICK = 8


class _Layout(NamedTuple):
    """How each row's log-likelihood is made up, whatever its weight.

    Attributes:
        points: For each entry, how many of its row are in later blocks.
        rows, sets, signs: For each normalizer in a row: the row, the number of the distinct set,
            and −1 for the whole row or 1 for a tie.
        exact: Whether each distinct set is summed exactly.
    """

    points: Array
    rows: Array
    sets: Array
    signs: Array
    exact: Array

    def linear(self, orders: Orders, n_scores: int) -> Array:
        weights = np.repeat(orders.weights, orders.lengths)
        return np.bincount(orders.entries, self.points * weights, n_scores)

    def set_weights(self, orders: Orders) -> Array:
        return np.bincount(self.sets, self.signs * orders.weights[self.rows]).astype(np.float64)


def _layout_and_sets(orders: Orders, n_scores: int, most_exact: int) -> tuple[_Layout, Sets]:
    starts, sizes = orders.blocks()
    block_rows = np.searchsorted(orders.offsets, starts, side="right") - 1
    points = np.repeat(orders.offsets[block_rows + 1] - starts - sizes, sizes)

    tied = sizes > 1
    rows = np.append(np.arange(len(orders)), block_rows[tied])
    signs = np.append(-np.ones(len(orders)), np.ones(tied.sum()))
    starts = np.append(orders.offsets[:-1], starts[tied])
    sizes = np.append(orders.lengths, sizes[tied])
    # A set is known by the sum of its items' random words.
    words = np.random.default_rng(0).integers(2**64, size=n_scores, dtype=np.uint64)
    sums = np.append(np.uint64(0), np.cumsum(words[orders.entries]))
    which, distinct = pd.factorize(sums[starts + sizes] - sums[starts])
    kept = np.empty(len(distinct), dtype=np.int64)
    kept[which] = np.arange(len(which))

    layout = _Layout(points, rows, which, signs, sizes[kept] <= most_exact)
    members = orders.entries[spans(starts[kept], sizes[kept])]
    return layout, Sets(offsets_of(sizes[kept]), members, layout.set_weights(orders))


@dataclass(frozen=True)
class TournamentOrders(OrderTerm):
    """A tie is an unknown order: summing over a block's orders gives the block's own normalizer.

    Attributes:
        linear: What each score is multiplied by: the weighted number of items below it.
        small, large: The normalizers of the distinct sets.
    """

    layout: _Layout
    linear: Array
    small: ExactNormalizers
    large: SimulatedNormalizers

    @classmethod
    def of(cls, orders: Orders, n_scores: int, most_exact: int | None = None) -> Self:
        most_exact = most_exact or tournament_normalizers.MOST_EXACT
        layout, sets = _layout_and_sets(orders, n_scores, most_exact)
        small = ExactNormalizers.of(sets.take(layout.exact))
        large = SimulatedNormalizers.of(sets.take(~layout.exact))
        return cls(orders, n_scores, layout, layout.linear(orders, n_scores), small, large)

    @property
    def simulated(self) -> bool:
        """Whether some normalizers are only right near the point where they were `anchored`."""
        return len(self.large.sets.weights) > 0

    @property
    def analytic(self) -> bool:
        return self.simulated and not len(self.small.sets.weights)

    @property
    def seconds(self) -> float:
        return 1e-5 + self.small.seconds + self.large.seconds

    def over(self, orders: Orders, n_scores: int) -> Self:
        return self.of(orders, n_scores)

    def merged(self) -> Self:
        """Equal sets are one already."""
        return self

    def reweighted(self, weights: Array) -> Self:
        orders = self.orders.reweighted(weights)
        set_weights = self.layout.set_weights(orders)
        small_sets = self.small.sets._replace(weights=set_weights[self.layout.exact])
        return replace(
            self,
            orders=orders,
            linear=self.layout.linear(orders, self.n_scores),
            small=self.small._replace(sets=small_sets),
            large=self.large.reweighted(set_weights[~self.layout.exact]),
        )

    def anchored(self, theta: Array) -> Self:
        """With its gradient right at `theta`."""
        return replace(self, large=self.large.anchored(theta))

    def calibrated(self, theta: Array) -> Self:
        """With its value right at `theta`."""
        return replace(self, large=self.large.calibrated(theta))

    def rough(self, theta: Array) -> Self:
        if self.simulated or self.orders.lengths.max(initial=0) <= _MOST_QUICK:
            return self
        return self.of(self.orders, self.n_scores, _MOST_QUICK).anchored(theta)

    def fill(self, theta: Array, gradient: Array, values: Array) -> float:
        logs = self.small.logs(theta, gradient)
        if len(gradient):
            gradient[: self.n_scores] += self.linear
        if len(values):
            values[:] = self._by_row(theta, logs)
        value = (self.linear * theta[: self.n_scores]).sum()
        value += (self.small.sets.weights * logs).sum()
        return float(value) + self.large.evaluate(theta, gradient)

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        # The variance of a place at equal scores, less what the tail leaves unknown.
        lengths = self.orders.lengths.astype(np.float64)
        tails = self.orders.tails.astype(np.float64)
        variances = (lengths**3 - lengths - tails**3 + tails) / (12 * lengths)
        of_entries = np.repeat(self.weights * variances, self.orders.lengths)
        diagonal += np.bincount(self.entries, of_entries, len(theta))

    def add_information(self, theta: Array, matrix: Array) -> None:
        def exact_gradient(at: Array) -> Array:
            gradient = np.zeros(len(at))
            self.small.logs(at, gradient)
            return gradient

        if len(self.small.sets.weights):
            matrix += differenced(exact_gradient, theta)
        if self.simulated:
            self.large.add_information(theta, matrix)

    def group_gradients(self, theta: Array, groups: Array, n_groups: int) -> "csr_array":
        """Each distinct set's normalizer is worked out once, however many groups have it."""
        from scipy.sparse import csr_array

        layout = self.layout
        lengths = self.orders.lengths
        points = layout.points * np.repeat(self.weights, lengths)
        shape = (n_groups, len(theta))
        gradients = csr_array((points, (np.repeat(groups, lengths), self.entries)), shape)
        weights = layout.signs * self.weights[layout.rows]
        uses = csr_array(
            (weights, (groups[layout.rows], layout.sets)), (n_groups, len(layout.exact))
        )
        for normalizers, chosen in ((self.small, layout.exact), (self.large, ~layout.exact)):
            sets = normalizers.sets
            compressed = normalizers.member_slopes(theta), sets.members, sets.offsets
            by_set = csr_array(compressed, (len(sets.weights), len(theta)))
            gradients += uses[:, np.flatnonzero(chosen)] @ by_set
        return gradients

    def _by_row(self, theta: Array, logs: Array) -> Array:
        if self.simulated:
            raise NotImplementedError("Rankings of over 20 items have no exact probability.")
        layout = self.layout
        n_rows = len(self.orders)
        linear = layout.points * theta[self.entries]
        values = np.bincount(rows_of(self.orders.offsets), linear, n_rows)
        return values + np.bincount(layout.rows, layout.signs * logs[layout.sets], n_rows)
