"""The probability that independent normal variables fall in a given order.

Going up from the last place, F(y) is the probability that the items so far are in order and all
below y. Each step is one integral, on a grid; three grids are extrapolated to a spacing of zero.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from preflearn.arrays import Array
from preflearn.data.orders import Orders
from preflearn.data.ragged import counting
from preflearn.limits import check_memory
from preflearn.models.scores.likelihoods.gaussian_integrals import (
    in_lanes,
    integrate,
    tables_of,
    windows_of,
)
from preflearn.models.scores.likelihoods.luce import LuceOrders
from preflearn.models.scores.likelihoods.order_term import OrderTerm

_NEGLECTED = 1e-9
_WIDEST_RANGE = 300.0
_ROMBERG = ((1, 64 / 45), (2, -20 / 45), (4, 1 / 45))
_ROUGH_RULES = ((4, 4 / 3), (8, -1 / 3)), ((2, 4 / 3), (4, -1 / 3))
# The most that a rough rule may move the mode, in squared standard errors.
_MOST_ROUGHNESS = 0.05
_MOST_IN_LANES = 200
_ROOT_2 = 2**0.5


@dataclass(frozen=True)
class GaussianOrders(OrderTerm):
    """Each item is seen as its score plus noise of variance 1/2. A tie is an unknown order.

    Attributes:
        rule: The spacing of each grid, as a multiple of `spacing`, and its share of the result.
    """

    rule: tuple[tuple[int, float], ...] = _ROMBERG

    @cached_property
    def spacing(self) -> float:
        """Finer for longer rankings, whose neighbours lie closer together."""
        rows = self.orders
        crowd = np.minimum(rows.lengths, 7 * (rows.lengths - rows.tails)).max(initial=2)
        return float(min(0.1, 0.85 / crowd))

    @cached_property
    def _blocks(self) -> tuple[Array, Array]:
        """Where each block starts, and each row's first block."""
        starts = np.append(self.orders.blocks()[0], len(self.orders.entries))
        return starts, np.searchsorted(starts, self.orders.offsets)

    @cached_property
    def _reach(self) -> Array:
        """How far below the lowest mean and above the highest each entry may lie, given its place.

        Raising a mean raises every value in an order, so the bounds are those of equal means.
        """
        from scipy.special import betaincinv, ndtri

        lengths = self.orders.lengths
        keys = np.repeat(lengths, lengths) * (self.n_scores + 1) + counting(lengths)
        distinct, which = np.unique(keys, return_inverse=True)
        length, above = np.divmod(distinct, self.n_scores + 1)
        sides = np.column_stack([length - above, above + 1])
        return np.ascontiguousarray(-ndtri(betaincinv(sides, sides[:, ::-1], _NEGLECTED))[which])

    @property
    def seconds(self) -> float:
        (starts, firsts), cells = self._blocks, 16 / self.spacing
        sizes = np.diff(starts)
        sizes[firsts[:-1]] = sizes[firsts[1:] - 1] = 0
        between = int(sizes[sizes > 1].sum())
        work = 2 * len(self.orders.entries) + 6 * self.n_scores + between * cells / 4
        return 2e-5 + 6e-10 * cells * work * sum(1 / coarseness for coarseness, _ in self.rule)

    def evaluate(self, theta: Array, gradient: Array) -> float:
        return float((self._rows(theta, gradient) * self.orders.weights).sum())

    def value(self, theta: Array) -> float:
        return float((self.row_values(theta) * self.orders.weights).sum())

    def values(self, thetas: Array) -> Array:
        means, rows = np.ascontiguousarray(_ROOT_2 * thetas[:, : self.n_scores].T), self.orders
        if rows.sizes is not None or self.n_scores > _MOST_IN_LANES or np.ptp(means) > 30:
            return super().values(thetas)
        layout, total = (
            (rows.offsets, rows.entries, rows.tails, rows.weights),
            np.zeros(len(thetas)),
        )
        for coarseness, share in self.rule:
            windows = windows_of(self._reach, means.ravel(), coarseness * self.spacing)
            total += share * in_lanes(*layout, windows, means, coarseness * self.spacing)
        return total

    def rough(self, theta: Array) -> Self:
        exact, diagonal = self.gradient(theta), np.ones(len(theta))
        self.add_diagonal(theta, diagonal)
        for rule in _ROUGH_RULES:
            coarse = replace(self, rule=rule)
            if ((coarse.gradient(theta) - exact) ** 2 / diagonal).sum() < _MOST_ROUGHNESS:
                return coarse
        return self

    def over(self, orders: Orders, n_scores: int) -> Self:
        term = type(self)(orders, n_scores)
        check_memory("Thurstone's tables", 64 * n_scores * 16 / term.spacing, "Try PlackettLuce.")
        return term

    def row_values(self, theta: Array) -> Array:
        return self._rows(theta, np.empty(0))

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        # Plackett-Luce on a matching scale is close enough to set step sizes.
        rough = np.zeros(len(theta))
        LuceOrders(self.orders, self.n_scores).add_diagonal(1.7 * theta, rough)
        ranked = np.bincount(
            self.orders.entries, np.repeat(self.orders.weights, self.orders.lengths), len(theta)
        )
        diagonal += np.minimum(2.6 * rough, 2 * ranked)

    def _rows(self, theta: Array, gradient: Array) -> Array:
        means, values = _ROOT_2 * theta[: self.n_scores], np.zeros(len(self.orders))
        if not np.ptp(means) < _WIDEST_RANGE:
            return values - np.inf
        starts, firsts = self._blocks
        for coarseness, share in self.rule:
            tables = tables_of(means, coarseness * self.spacing)
            weights = self.orders.weights * (share * _ROOT_2)
            windows = windows_of(self._reach, means, coarseness * self.spacing)
            layout = firsts, starts, self.orders.entries, windows
            logs = integrate(*layout, weights, tables, gradient)
            values += share * np.maximum(logs, -1e6)
        return values
