"""The integrals of `GaussianOrders` on one grid, and their gradient.

The grid's *edges* divide the line into *bins*. A row is integrated from its last block up, and
each block gives a *level*: at each edge, the probability that the items so far are in order and
below it, divided by the total of the level before, so that nothing underflows. A level changes
only within its *window* of edges: it is 0 below that, and constant above.

The gradient runs back through the levels with a *pull*: the derivative of the row's weighted
log-likelihood in each value of a level.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import exp

# In standard deviations, beyond the lowest and the highest mean.
_MARGIN = 6.5
_NORMAL_PEAK = 1 / math.sqrt(math.tau)
_LEAST_LOG_CHANCE = -1e6
TINY = 1e-300
# A window leaves out this much of an entry's distribution on either side.
NEGLECTED_TAIL = 1e-9

# An item's table has these rows: the probability of each bin, that of lying below each edge, and
# the derivatives of both in the item's mean.
TABLE_ROWS = 4
_MASS, _MASS_SLOPE, _BELOW, _BELOW_SLOPE = range(TABLE_ROWS)


class Grid(NamedTuple):
    """Edge x is at (`first` + x) × `spacing`.

    The means exceed those for which the entries' reach was found by `lowest` to `highest`.
    """

    spacing: float
    first: int
    bins: int
    lowest: float
    highest: float

    @classmethod
    def around(cls, means: Array, drifts: Array, spacing: float) -> Self:
        first = math.floor((means.min() - _MARGIN) / spacing)
        bins = int((means.max() + _MARGIN) / spacing - first) + 1
        return cls(spacing, first, bins, float(drifts.min()), float(drifts.max()))


@helper
def window_of(grid: Grid, reach: Array) -> tuple[int, int]:
    """The first and last edge of an entry with this reach below and above zero.

    Raising a mean raises every value in an order, and raising all by one amount raises each by it.
    """
    start = int((grid.lowest - reach[0]) / grid.spacing - grid.first)
    end = int((grid.highest + reach[1]) / grid.spacing - grid.first) + 1
    return max(start, 0), min(end, grid.bins)


@helper
def distance_to(grid: Grid, x: int, mean: float) -> float:
    """From a mean to the middle of a bin."""
    return (grid.first + x + 0.5) * grid.spacing - mean


@helper
def mass_at(grid: Grid, distance: float) -> float:
    return exp(-distance * distance / 2) * (grid.spacing * _NORMAL_PEAK)


@helper
def set_all(values: Array, value: float) -> None:
    for x in range(len(values)):
        values[x] = value


@kernel
def fill_tables(start: int, stop: int, grid: Grid, means: Array, tables: Array) -> None:
    """Fill in the tables of the items from `start` to `stop`."""
    for item in range(start, stop):
        masses = tables[item, _MASS]
        slopes = tables[item, _MASS_SLOPE]
        for x in range(grid.bins):
            distance = distance_to(grid, x, means[item])
            masses[x] = mass_at(grid, distance)
            slopes[x] = distance * masses[x]
        below = below_slope = 0.0
        for x in range(grid.bins):
            below += masses[x]
            below_slope += slopes[x]
            tables[item, _BELOW, x + 1] = below
            tables[item, _BELOW_SLOPE, x + 1] = below_slope


@kernel
def integrate(
    start: int,
    stop: int,
    first_blocks: Array,
    block_starts: Array,
    entries: Array,
    reach: Array,
    weights: Array,
    grid: Grid,
    tables: Array,
    scratch: Array | None,
    share: float,
    mean_per_score: float,
    gradient: Array,
    values: Array,
    found_reach: Array,
) -> float:
    """`OrderTerm.fill` for some rows, but it adds `share` times its result to both outputs.

    With the gradient, any `found_reach` is widened to where each untied entry lies at these means.
    Ties need a row of `scratch`. If that is None, their code is not compiled.
    """
    most_blocks = 1
    for row in range(start, stop):
        most_blocks = max(most_blocks, first_blocks[row + 1] - first_blocks[row])
    levels = np.empty((most_blocks, grid.bins + 1))
    pull = np.empty(grid.bins + 1)
    lower_pull = np.empty(grid.bins + 1)
    value = 0.0
    for row in range(start, stop):
        starts = block_starts[first_blocks[row] : first_blocks[row + 1] + 1]
        last = len(starts) - 2
        _last_level(tables, entries[starts[last] : starts[last + 1]], levels[last])
        log_chance = np.log(levels[last, -1])
        for k in range(last - 1, -1, -1):
            items = entries[starts[k] : starts[k + 1]]
            window = window_of(grid, reach[starts[k]])
            if len(items) == 1:
                _single_level(tables[items[0], _MASS], window, levels[k + 1], levels[k])
            elif scratch is not None:
                # Of the top level only the total is needed.
                edges = (window[1], window[1]) if k == 0 else window
                under = window_of(grid, reach[starts[k + 1]])
                _tied_level(tables, items, edges, under, levels[k + 1], levels[k], scratch)
            log_chance += np.log(levels[k, -1])
        possible = log_chance > -np.inf
        log_chance = max(log_chance, _LEAST_LOG_CHANCE) if possible else _LEAST_LOG_CHANCE
        value += share * weights[row] * log_chance
        if len(values):
            values[row] += share * log_chance
        if not (len(gradient) and possible):
            continue

        set_all(pull, 0.0)
        pull[-1] = share * mean_per_score * weights[row] / levels[0, -1]
        for k in range(last):
            items = entries[starts[k] : starts[k + 1]]
            window = window_of(grid, reach[starts[k]])
            lower = levels[k + 1]
            if len(items) == 1:
                item = items[0]
                gradient[item] += _single_back(tables[item], window, lower, pull, lower_pull)
                if len(found_reach):
                    _widen(found_reach[starts[k]], grid, lower, lower_pull)
            elif scratch is not None:
                under = window_of(grid, reach[starts[k + 1]])
                _tied_back(tables, items, window, under, lower, pull, lower_pull, scratch, gradient)
            pull, lower_pull = lower_pull, pull
        _last_back(tables, entries[starts[last] : starts[last + 1]], levels[last], pull, gradient)
    return value


@helper
def _last_level(tables: Array, items: Array, level: Array) -> None:
    """The last block may be in any order, so its level is a product."""
    set_all(level, 1.0)
    for item in items:
        below = tables[item, _BELOW]
        for x in range(len(level)):
            level[x] *= below[x]


@helper
def _last_back(tables: Array, items: Array, level: Array, pull: Array, gradient: Array) -> None:
    for item in items:
        below = tables[item, _BELOW]
        below_slope = tables[item, _BELOW_SLOPE]
        slope = 0.0
        for x in range(len(level)):
            slope += pull[x] * level[x] * below_slope[x] / (below[x] + TINY)
        gradient[item] += slope


@helper
def _single_level(masses: Array, window: tuple[int, int], lower: Array, level: Array) -> None:
    """The running integral of one item's density times the level below, by the trapezoid rule."""
    start, end = window
    scale = 0.5 / lower[-1]
    # Loops vectorize only if they index from 0, so each array is shifted to the window.
    mass = masses[start:end]
    left, right = lower[start:], lower[start + 1 :]
    out = level[start + 1 :]
    for x in range(len(mass)):
        out[x] = scale * mass[x] * (left[x] + right[x])
    total = 0.0
    for x in range(len(mass)):
        total += out[x]
        out[x] = total
    set_all(level[: start + 1], 0.0)
    set_all(level[end:], total)


@helper
def _single_back(
    table: Array, window: tuple[int, int], lower: Array, pull: Array, lower_pull: Array
) -> float:
    """Fill `lower_pull`, and return the derivative in the item's mean. `pull` is used up."""
    start, end = window
    bins = end - start
    scale = 0.5 / lower[-1]
    mass = table[_MASS, start:]
    mass_slope = table[_MASS_SLOPE, start:]
    left, right = lower[start:], lower[start + 1 :]

    # A bin adds to every edge above it, so it is pulled by their sum.
    total = _sum(pull[end + 1 :])
    bin_pull = pull[start + 1 :]
    for x in range(bins):
        at = np.uint32(bins - 1 - x)
        total += bin_pull[at]
        bin_pull[at] = total
    slope = 0.0
    for x in range(bins):
        slope += bin_pull[x] * mass_slope[x] * (left[x] + right[x])
        bin_pull[x] *= scale * mass[x]

    # An edge of the level below is pulled by the bins on either side.
    set_all(lower_pull[:start], 0.0)
    set_all(lower_pull[end:], 0.0)
    previous_pull = pull[start:]
    previous_pull[0] = 0.0
    out = lower_pull[start:]
    for x in range(bins):
        out[x] = previous_pull[x] + bin_pull[x]
    out[bins] = previous_pull[bins]
    return float(scale * slope)


@helper
def _widen(reach: Array, grid: Grid, lower: Array, lower_pull: Array) -> None:
    """The level below an entry, times its pull, is in proportion to the entry's distribution."""
    total = 0.0
    for x in range(len(lower)):
        total += lower[x] * lower_pull[x]
    below = 0.0
    for x in range(len(lower)):
        was_within = below < (1 - NEGLECTED_TAIL) * total
        below += lower[x] * lower_pull[x]
        if was_within and below > NEGLECTED_TAIL * total:
            reach[0] = max(reach[0], -(grid.first + x - 1) * grid.spacing)
            reach[1] = max(reach[1], (grid.first + x + 1) * grid.spacing)


@helper
def _sum(values: Array) -> float:
    total = 0.0
    for x in range(len(values)):
        total += values[x]
    return total


@helper
def _all_between(tables: Array, items: Array, start: int, edge: int, out: Array) -> None:
    """For each bin from `start`, the chance that all items lie between its middle and `edge`."""
    set_all(out, 1.0)
    for item in items:
        mass = tables[item, _MASS, start:]
        below = tables[item, _BELOW, start:]
        top = tables[item, _BELOW, edge]
        for x in range(len(out)):
            out[x] *= max(top - below[x] - mass[x] / 2, TINY)


@helper
def _tied_level(
    tables: Array,
    items: Array,
    window: tuple[int, int],
    under: tuple[int, int],
    lower: Array,
    level: Array,
    scratch: Array,
) -> None:
    """For each edge, an integral over the highest value of the items below, which is `under`."""
    left, right = lower[under[0] :], lower[under[0] + 1 :]
    set_all(level[: window[0]], 0.0)
    for edge in range(window[0], window[1] + 1):
        between = scratch[: max(min(edge, under[1]) - under[0], 0)]
        _all_between(tables, items, under[0], edge, between)
        total = 0.0
        for x in range(len(between)):
            total += between[x] * (right[x] - left[x])
        level[edge] = total / lower[-1]
    set_all(level[window[1] :], level[window[1]])


@helper
def _tied_back(
    tables: Array,
    items: Array,
    window: tuple[int, int],
    under: tuple[int, int],
    lower: Array,
    pull: Array,
    lower_pull: Array,
    scratch: Array,
    gradient: Array,
) -> None:
    """Fill `lower_pull`, and add to the items' `gradient`. `pull` is used up."""
    start = under[0]
    left, right = lower[start:], lower[start + 1 :]
    set_all(lower_pull, 0.0)
    bin_pull = lower_pull[start + 1 :]
    pull[window[1]] = _sum(pull[window[1] :])
    for edge in range(window[0], window[1] + 1):
        if pull[edge] == 0:
            continue
        between = scratch[: max(min(edge, under[1]) - start, 0)]
        _all_between(tables, items, start, edge, between)
        scale = pull[edge] / lower[-1]
        for x in range(len(between)):
            bin_pull[x] += scale * between[x]
            between[x] *= scale * (right[x] - left[x])
        for item in items:
            mass, mass_slope = tables[item, _MASS, start:], tables[item, _MASS_SLOPE, start:]
            below, below_slope = tables[item, _BELOW, start:], tables[item, _BELOW_SLOPE, start:]
            top, top_slope = tables[item, _BELOW, edge], tables[item, _BELOW_SLOPE, edge]
            slope = 0.0
            for x in range(len(between)):
                chance = max(top - below[x] - mass[x] / 2, TINY)
                slope += between[x] * (top_slope - below_slope[x] - mass_slope[x] / 2) / chance
            gradient[item] += slope
    # So far each bin's pull is on its upper edge; its lower edge has the opposite.
    for x in range(len(lower_pull) - 1):
        lower_pull[x] -= lower_pull[x + 1]
