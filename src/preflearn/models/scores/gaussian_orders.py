"""The probability that independent normal variables fall in a given order.

Going up from the last place, F(y) is the probability that the items so far are in order and all
below y. Each step is one integral, on a grid; three grids are extrapolated to a spacing of zero.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import exp, log
from preflearn.data.ragged import counting
from preflearn.limits import check_memory
from preflearn.models.scores.luce import LuceOrders
from preflearn.models.scores.orders import Orders, OrderTerm

_MARGIN = 6.5
_NEGLECTED = 1e-9
_WIDEST_RANGE = 300.0
_ROMBERG = ((1, 64 / 45), (2, -20 / 45), (4, 1 / 45))
_ROUGH_RULES = ((4, 4 / 3), (8, -1 / 3)), ((2, 4 / 3), (4, -1 / 3))
# The most that a rough rule may move the mode, in squared standard errors.
_MOST_ROUGHNESS = 0.05
_MOST_IN_LANES = 200
_NORMAL_PEAK = (2 * np.pi) ** -0.5
_ROOT_2 = 2**0.5


@dataclass(frozen=True)
class GaussianOrders(OrderTerm):
    """Each item is seen as its score plus noise of variance 1/2. A tie is an unknown order.

    Attributes:
        rule: The spacing of each grid, as a multiple of `spacing`, and its share of the result.
    """

    n_items: int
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
        keys = np.repeat(lengths, lengths) * (self.n_items + 1) + counting(lengths)
        distinct, which = np.unique(keys, return_inverse=True)
        length, above = np.divmod(distinct, self.n_items + 1)
        sides = np.column_stack([length - above, above + 1])
        return np.ascontiguousarray(-ndtri(betaincinv(sides, sides[:, ::-1], _NEGLECTED))[which])

    @property
    def seconds(self) -> float:  # type: ignore[override]
        (starts, firsts), cells = self._blocks, 16 / self.spacing
        sizes = np.diff(starts)
        sizes[firsts[:-1]] = sizes[firsts[1:] - 1] = 0
        between = int(sizes[sizes > 1].sum())
        work = 2 * len(self.orders.entries) + 6 * self.n_items + between * cells / 4
        return 2e-5 + 6e-10 * cells * work * sum(1 / coarseness for coarseness, _ in self.rule)

    def evaluate(self, theta: Array, gradient: Array) -> float:
        return float((self._rows(theta, gradient) * self.orders.weights).sum())

    def value(self, theta: Array) -> float:
        return float((self.row_values(theta) * self.orders.weights).sum())

    def values(self, thetas: Array) -> Array:
        means, rows = np.ascontiguousarray(_ROOT_2 * thetas[:, : self.n_items].T), self.orders
        if rows.sizes is not None or self.n_items > _MOST_IN_LANES or np.ptp(means) > 30:
            return super().values(thetas)
        layout = rows.offsets, rows.entries, rows.tails, rows.weights, self._reach
        each = [share * _in_lanes(*layout, means, k * self.spacing) for k, share in self.rule]
        return np.asarray(sum(each))

    def rough(self, theta: Array) -> Self:
        exact, diagonal = self.gradient(theta), np.ones(len(theta))
        self.add_diagonal(theta, diagonal)
        for rule in _ROUGH_RULES:
            coarse = replace(self, rule=rule)
            if ((coarse.gradient(theta) - exact) ** 2 / diagonal).sum() < _MOST_ROUGHNESS:
                return coarse
        return self

    def over(self, orders: Orders, n_items: int) -> Self:
        term = type(self)(orders, n_items)
        check_memory("Thurstone's tables", 64 * n_items * 16 / term.spacing, "Try PlackettLuce.")
        return term

    def row_values(self, theta: Array) -> Array:
        return self._rows(theta, np.empty(0))

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        # Plackett-Luce on a matching scale is close enough to set step sizes.
        rough = np.zeros(len(theta))
        LuceOrders(self.orders, self.n_items).add_diagonal(1.7 * theta, rough)
        ranked = np.bincount(
            self.orders.entries, np.repeat(self.orders.weights, self.orders.lengths), len(theta)
        )
        diagonal += np.minimum(2.6 * rough, 2 * ranked)

    def _rows(self, theta: Array, gradient: Array) -> Array:
        means, values = _ROOT_2 * theta[: self.n_items], np.zeros(len(self.orders))
        if not np.ptp(means) < _WIDEST_RANGE:
            return values - np.inf
        starts, firsts = self._blocks
        for coarseness, share in self.rule:
            tables = _tables(means, coarseness * self.spacing)
            weights = self.orders.weights * (share * _ROOT_2)
            logs = _integrate(firsts, starts, self.orders.entries, weights, tables, gradient)
            values += share * np.maximum(logs, -1e6)
        return values


@kernel
def _tables(means: Array, spacing: float) -> Array:
    """For each item: each cell's probability, that of all below it, and both their slopes."""
    low, high = means[0], means[0]
    for mean in means:
        low, high = min(low, mean), max(high, mean)
    first = np.floor((low - _MARGIN) / spacing)
    cells = int((high + _MARGIN) / spacing - first) + 1
    tables = np.zeros((len(means), 4, cells + 1))
    for item in range(len(means)):
        mass, slope = tables[item, 0], tables[item, 1]
        for x in range(cells):
            z = (first + x + 0.5) * spacing - means[item]
            mass[x] = exp(-z * z / 2) * (spacing * _NORMAL_PEAK)
            slope[x] = z * mass[x]
        below = change = 0.0
        for x in range(cells):
            below += mass[x]
            change += slope[x]
            tables[item, 2, x + 1], tables[item, 3, x + 1] = below, change
    return tables


@kernel
def _integrate(
    firsts: Array, starts: Array, entries: Array, weights: Array, tables: Array, gradient: Array
) -> Array:
    """Each row's log probability. The gradient is left out if its array is empty."""
    edges, most = tables.shape[2], 1
    for row in range(len(weights)):
        most = max(most, firsts[row + 1] - firsts[row])
    levels, logs = np.empty((most, edges)), np.empty(len(weights))
    pull, spare, work = np.empty(edges), np.empty(edges), np.empty(edges)
    for row in range(len(weights)):
        last, count, total = firsts[row + 1] - 1, firsts[row + 1] - firsts[row], 0.0
        for k in range(count):
            items = entries[starts[last - k] : starts[last - k + 1]]
            if k == 0:
                _lowest(tables, items, levels[0])
            elif len(items) == 1:
                _single(tables[items[0], 0], levels[k - 1], levels[k])
            else:
                _block(tables, items, levels[k - 1], levels[k], k == count - 1, work)
            total += np.log(levels[k, -1])
        logs[row] = total if total > -np.inf else -np.inf
        if len(gradient) == 0 or logs[row] == -np.inf:
            continue
        for x in range(edges):
            pull[x] = 0.0
        pull[-1] = weights[row] / levels[count - 1, -1]
        for k in range(count - 1, -1, -1):
            items = entries[starts[last - k] : starts[last - k + 1]]
            if k == 0:
                _lowest_back(tables, items, levels[0], pull, gradient)
            elif len(items) == 1:
                gradient[items[0]] += _single_back(tables[items[0]], levels[k - 1], pull, spare)
            else:
                _block_back(tables, items, levels[k - 1], pull, spare, work, gradient)
            pull, spare = spare, pull
    return logs


@kernel
def _in_lanes(
    offsets: Array,
    entries: Array,
    tails: Array,
    weights: Array,
    reach: Array,
    means: Array,
    spacing: float,
) -> Array:
    """The log-likelihood of rows without ties at each column of `means`, all in one pass.

    A running sum cannot use vector instructions along the grid, but can across the columns.
    Each level is found only within its `reach`: it is 0 below that, and constant above.
    """
    n, lanes = means.shape
    low = high = means[0, 0]
    for mean in means.ravel():
        low, high = min(low, mean), max(high, mean)
    first = np.floor((low - _MARGIN) / spacing)
    cells = int((high + _MARGIN) / spacing - first) + 1
    masses, belows = np.empty((n, cells * lanes)), np.zeros((n, (cells + 1) * lanes))
    for item in range(n):
        for x in range(cells):
            for lane in range(lanes):
                z, at = (first + x + 0.5) * spacing - means[item, lane], x * lanes + lane
                masses[item, at] = exp(-z * z / 2) * (spacing * _NORMAL_PEAK)
                belows[item, at + lanes] = belows[item, at] + masses[item, at]
    level, totals, scale = np.empty((cells + 1) * lanes), np.zeros(lanes), np.empty(lanes)
    before = np.empty(lanes)
    for row in range(len(weights)):
        stop, known = offsets[row + 1] - max(tails[row], 1), 0
        if stop == offsets[row]:
            continue
        for k in range(stop - 1, offsets[row] - 1, -1):
            start = lanes * max(int((low - reach[k, 0]) / spacing - first), 0)
            end = lanes * min(int((high + reach[k, 1]) / spacing - first) + 1, cells)
            if k == stop - 1:
                part, known = level[start : end + lanes], end
                for at in range(len(part)):
                    part[at] = 1.0
                for item in entries[stop : offsets[row + 1]]:
                    below = belows[item, start:]
                    for at in range(len(part)):
                        part[at] *= below[at]
            _close_level(level[known : end + lanes], weights[row], totals, scale)
            _single_in_lanes(masses[entries[k], start:end], scale, before, level[start:])
            known = end
        _close_level(level[known : known + lanes], weights[row], totals, scale)
    return totals


@helper
def _close_level(flat: Array, weight: float, totals: Array, scale: Array) -> None:
    """Count a level's total, which `flat` starts with, and continue the level at that height."""
    lanes = len(scale)
    for lane in range(lanes):
        end = flat[lane] + 1e-300
        totals[lane] += weight * log(end)
        scale[lane] = 0.5 / end
    for start in range(lanes, len(flat), lanes):
        ahead = flat[start:]
        for lane in range(lanes):
            ahead[lane] = flat[lane]


@helper
def _single_in_lanes(mass: Array, scale: Array, before: Array, level: Array) -> None:
    lanes = len(scale)
    for lane in range(lanes):
        before[lane], level[lane] = level[lane], 0.0
    for start in range(0, len(mass), lanes):
        density, done, ahead = mass[start:], level[start:], level[start + lanes :]
        for lane in range(lanes):
            old = ahead[lane]
            ahead[lane] = done[lane] + scale[lane] * density[lane] * (before[lane] + old)
            before[lane] = old


@helper
def _lowest(tables: Array, items: Array, level: Array) -> None:
    for x in range(len(level)):
        level[x] = 1.0
    for item in items:
        below = tables[item, 2]
        for x in range(len(level)):
            level[x] *= below[x]


@helper
def _lowest_back(tables: Array, items: Array, level: Array, pull: Array, gradient: Array) -> None:
    for item in items:
        below, change, total = tables[item, 2], tables[item, 3], 0.0
        for x in range(len(level)):
            total += pull[x] * level[x] * change[x] / (below[x] + 1e-300)
        gradient[item] += total


@helper
def _single(mass: Array, lower: Array, level: Array) -> None:
    """Each level is computed from the one below it, scaled to end at 1."""
    scale, after, out = 0.5 / lower[-1], lower[1:], level[1:]
    for x in range(len(out)):
        out[x] = scale * mass[x] * (lower[x] + after[x])
    level[0] = total = 0.0
    for x in range(len(out)):
        total += out[x]
        out[x] = total


@helper
def _single_back(table: Array, lower: Array, pull: Array, out: Array) -> float:
    mass, slope, after, above = table[0], table[1], lower[1:], pull[1:]
    scale, total, cells = 0.5 / lower[-1], 0.0, len(after)
    for x in range(cells):
        at = np.uint32(cells - 1 - x)
        total += above[at]
        above[at] = total
    total = 0.0
    for x in range(cells):
        total += above[x] * slope[x] * (lower[x] + after[x])
        above[x] *= scale * mass[x]
    pull[0], out[-1] = 0.0, pull[-1]
    for x in range(cells):
        out[x] = pull[x] + above[x]
    return float(scale * total)


@helper
def _between(tables: Array, items: Array, edge: int, out: Array) -> None:
    """For each cell, the probability that all the items lie between it and `edge`."""
    for x in range(edge):
        out[x] = 1.0
    for item in items:
        mass, below, top = tables[item, 0], tables[item, 2], tables[item, 2, edge]
        for x in range(edge):
            out[x] *= max(top - below[x] - mass[x] / 2, 1e-300)


@helper
def _block(tables: Array, items: Array, lower: Array, level: Array, top: bool, work: Array) -> None:
    after = lower[1:]
    for edge in range(len(level) - 1 if top else 0, len(level)):
        _between(tables, items, edge, work)
        total = 0.0
        for x in range(edge):
            total += work[x] * (after[x] - lower[x])
        level[edge] = total / lower[-1]


@helper
def _block_back(
    tables: Array, items: Array, lower: Array, pull: Array, out: Array, work: Array, gradient: Array
) -> None:
    after, shifted = lower[1:], out[1:]
    for x in range(len(out)):
        out[x] = 0.0
    for edge in range(len(out)):
        if pull[edge] == 0:
            continue
        _between(tables, items, edge, work)
        scale = pull[edge] / lower[-1]
        for x in range(edge):
            shifted[x] += scale * work[x]
            work[x] *= scale * (after[x] - lower[x])
        for item in items:
            mass, slope, below, change = (
                tables[item, 0],
                tables[item, 1],
                tables[item, 2],
                tables[item, 3],
            )
            top, rise, total = below[edge], change[edge], 0.0
            for x in range(edge):
                room = max(top - below[x] - mass[x] / 2, 1e-300)
                total += work[x] * (rise - change[x] - slope[x] / 2) / room
            gradient[item] += total
    # So far each cell's pull is on its upper edge; its lower edge has the opposite.
    for x in range(len(shifted)):
        out[x] -= out[x + 1]
