"""Thurstone's likelihood of orders: that independent normal variables fall in a given order.

Going up from the last place, F(y) is the probability that the items so far are in order and all
below y. Each step is one integral, on a grid; three grids are extrapolated to a spacing of zero.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.data.orders import Orders
from preflearn.data.ragged import counting, offsets_of, spans
from preflearn.deadline import out_of_time
from preflearn.limits import check_memory
from preflearn.models.scores.likelihoods.gaussian_integrals import (
    NEGLECTED_TAIL,
    TABLE_ROWS,
    Grid,
    fill_tables,
    integrate,
)
from preflearn.models.scores.likelihoods.gaussian_lanes import integrate_lanes, lane_tables
from preflearn.models.scores.likelihoods.luce import LuceOrders
from preflearn.models.scores.likelihoods.order_term import OrderTerm
from preflearn.models.scores.likelihoods.pieces import pieces
from preflearn.models.scores.likelihoods.term import UNWANTED


class Stage(NamedTuple):
    """One grid of an extrapolation: its spacing, as a multiple of the finest, and its share."""

    coarseness: int
    share: float


_ROMBERG = (Stage(1, 64 / 45), Stage(2, -20 / 45), Stage(4, 1 / 45))
# The quickest first.
_ROUGH_RULES = ((Stage(4, 4 / 3), Stage(8, -1 / 3)), (Stage(2, 4 / 3), Stage(4, -1 / 3)))
# The most that a rough rule may move the mode, in squared standard errors.
_MOST_ROUGHNESS = 0.05
# The grids are in standard deviations of the noise, whose variance is 1/2.
_MEAN_PER_SCORE = 2**0.5
_LOG_ODDS_PER_SCORE = 1.7
_WIDEST_RANGE = 300.0
_WIDEST_RANGE_IN_LANES = 30.0
_LARGEST_LANE_TABLE = 2**23
_FEWEST_LANES = 8

# The cost of one bin of one entry, and in those units of one bin of an item's table.
_BIN_SECONDS = 1.2e-9
_TABLE_WORK = 3
# The share of the work that is left near an anchor.
_ANCHORED_WORK = 0.5
_TYPICAL_MEANS = np.array([0.0, 3.0])
_NO_REACH = np.empty((0, 2))


class _Layout(NamedTuple):
    """What the integrals need to know of the rows, whatever their weights.

    Attributes:
        spacing: Of the finest grid.
        block_starts, first_blocks: Where each block starts in the entries, and each row's first.
        reach: How far below and above zero each entry may lie, if all the means are zero.
        tied_before: Before each row, the entries tied in the middle of an order. Those need a
            double integral.
    """

    spacing: float
    block_starts: Array
    first_blocks: Array
    reach: Array
    tied_before: Array

    @classmethod
    def of(cls, orders: Orders) -> Self:
        starts, sizes = orders.blocks()
        block_starts = np.append(starts, len(orders.entries))
        first_blocks = np.searchsorted(block_starts, orders.offsets)
        tied = np.where(sizes > 1, sizes, 0)
        tied[first_blocks[:-1]] = tied[first_blocks[1:] - 1] = 0
        tied_before = offsets_of(tied)[first_blocks]
        return cls(_spacing(orders), block_starts, first_blocks, _reach(orders), tied_before)


def _spacing(orders: Orders) -> float:
    """Finer for longer rankings, whose neighbours lie closer. Those at the top lie far apart."""
    ranked = orders.lengths - orders.tails
    crowd = np.minimum(orders.lengths, 7 * ranked).max(initial=2)
    return float(min(0.1, 0.85 / crowd))


def _reach(orders: Orders) -> Array:
    """With equal means, Φ(value) of each place has a beta distribution."""
    from scipy.special import betaincinv, ndtri

    lengths = np.flatnonzero(np.bincount(orders.lengths))
    above = counting(lengths)
    below = np.repeat(lengths, lengths) - 1 - above
    down = -ndtri(betaincinv(below + 1, above + 1, NEGLECTED_TAIL))
    # A place reaches as far up as its mirror image does down.
    up = down[np.arange(len(down)) + below - above]
    starts = offsets_of(lengths)[np.searchsorted(lengths, orders.lengths)]
    return np.column_stack([down, up]).take(spans(starts, orders.lengths), axis=0)


class _Anchor(NamedTuple):
    """Some means, and how far below and above zero each entry may then lie."""

    means: Array
    reach: Array


@dataclass(frozen=True)
class GaussianOrders(OrderTerm):
    """Each item is seen as its score plus noise of variance 1/2. A tie is an unknown order."""

    rule: tuple[Stage, ...] = _ROMBERG
    anchor: _Anchor | None = None

    @property
    def spacing(self) -> float:
        return self._layout.spacing

    @property
    def seconds(self) -> float:
        seconds = 2e-5
        share = 1.0 if self.anchor is None else _ANCHORED_WORK
        for stage in self.rule:
            grid = Grid.around(_TYPICAL_MEANS, _TYPICAL_MEANS, stage.coarseness * self.spacing)
            work = share * self._work(grid)[-1] + _TABLE_WORK * self.n_scores
            seconds += _BIN_SECONDS * grid.bins * float(work)
        return seconds

    def over(self, orders: Orders, n_scores: int) -> Self:
        term = type(self)(orders, n_scores)
        bins = Grid.around(_TYPICAL_MEANS, _TYPICAL_MEANS, term.spacing).bins
        check_memory("Thurstone's tables", 16 * TABLE_ROWS * bins * n_scores, "Try PlackettLuce.")
        return term

    def fill(
        self, theta: Array, gradient: Array, values: Array, found_reach: Array = _NO_REACH
    ) -> float:
        means = _MEAN_PER_SCORE * theta[: self.n_scores]
        if not np.ptp(means) < _WIDEST_RANGE:
            values[:] = -np.inf
            return -np.inf
        layout = self._layout
        anchor = self._anchor
        rows = layout.first_blocks, layout.block_starts, self.entries, anchor.reach, self.weights
        value = 0.0
        for coarseness, share in self.rule:
            grid = Grid.around(means, means - anchor.means, coarseness * layout.spacing)
            entry_seconds = _BIN_SECONDS * grid.bins
            tables = np.zeros((self.n_scores, TABLE_ROWS, grid.bins + 1))
            for start, stop in pieces(range(self.n_scores + 1), _TABLE_WORK * entry_seconds):
                fill_tables(start, stop, grid, means, tables)
            scratch = None if self.orders.sizes is None else np.empty(grid.bins + 1)
            on_grid = grid, tables, scratch, share, _MEAN_PER_SCORE
            for start, stop in pieces(self._work(grid), entry_seconds):
                value += integrate(start, stop, *rows, *on_grid, gradient, values, found_reach)
        return value

    def values(self, thetas: Array) -> Array:
        anchor = self._anchor
        drifts = np.ascontiguousarray(_MEAN_PER_SCORE * thetas[:, : self.n_scores].T)
        drifts -= anchor.means[:, None]
        # The lanes share their windows, and the level of a lane's means does not matter.
        drifts -= drifts.mean(axis=0)
        means = anchor.means[:, None] + drifts
        if self.orders.sizes is not None or not np.ptp(means) <= _WIDEST_RANGE_IN_LANES:
            return super().values(thetas)
        if means.size * Grid.around(means, drifts, self.spacing).bins > _LARGEST_LANE_TABLE:
            if len(thetas) < 2 * _FEWEST_LANES:
                return super().values(thetas)
            return np.concatenate([self.values(half) for half in np.array_split(thetas, 2)])
        rows = *self.orders.columns, anchor.reach
        totals = np.zeros(len(thetas))
        for coarseness, share in self.rule:
            grid = Grid.around(means, drifts, coarseness * self.spacing)
            tables = lane_tables(grid, means)
            entry_seconds = _BIN_SECONDS * grid.bins * len(thetas) / 4
            for start, stop in pieces(self.orders.offsets, entry_seconds):
                totals += share * integrate_lanes(start, stop, *rows, grid, *tables)
        return totals

    def near(self, theta: Array) -> Self:
        """Each entry is then integrated only over the short stretch where it can lie."""
        if self.orders.sizes is not None:
            return self
        reach = np.full((len(self.entries), 2), -np.inf)
        unweighted = replace(self, orders=self.orders.reweighted(np.ones(len(self.orders))))
        unweighted.fill(theta, np.zeros(len(theta)), UNWANTED, reach)
        # The last block of a row has no window.
        n_windows = self._layout.first_blocks[-1] - len(self.orders)
        # A row that is all but impossible has no distribution to go by.
        if out_of_time() or np.isfinite(reach[:, 0]).sum() < n_windows:
            return self
        return replace(self, anchor=_Anchor(_MEAN_PER_SCORE * theta[: self.n_scores], reach))

    def rough(self, theta: Array) -> Self:
        exact = self.gradient(theta)
        precisions = np.ones(len(theta))
        self.add_diagonal(theta, precisions)
        for rule in _ROUGH_RULES:
            coarse = replace(self, rule=rule)
            if ((coarse.gradient(theta) - exact) ** 2 / precisions).sum() < _MOST_ROUGHNESS:
                return coarse
        return self

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        """Plackett-Luce on a matching scale is close enough to set step sizes."""
        luce = np.zeros(len(theta))
        LuceOrders(self.orders, self.n_scores).add_diagonal(_LOG_ODDS_PER_SCORE * theta, luce)
        # No order tells more of a score than the noisy value itself would.
        times_seen = np.bincount(
            self.entries, np.repeat(self.weights, self.orders.lengths), len(theta)
        )
        diagonal += np.minimum(2.6 * luce, _MEAN_PER_SCORE**2 * times_seen)

    @cached_property
    def _layout(self) -> _Layout:
        return _Layout.of(self.orders)

    @property
    def _anchor(self) -> _Anchor:
        return self.anchor or _Anchor(np.zeros(self.n_scores), self._layout.reach)

    def _work(self, grid: Grid) -> Array:
        """The work before each row, in passes over the grid."""
        if self.orders.sizes is None:
            return self.orders.offsets
        return np.asarray(self.orders.offsets + self._layout.tied_before * (grid.bins // 16))
