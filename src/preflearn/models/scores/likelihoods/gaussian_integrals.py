"""The integrals of `GaussianOrders` on one grid. A *level* is its F after one more place."""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import exp, log

_MARGIN = 6.5
_NORMAL_PEAK = (2 * np.pi) ** -0.5


@helper
def _grid(means: Array, spacing: float) -> tuple[float, float, float, int]:
    """The lowest and the highest mean, the first edge in spacings, and the number of cells."""
    low, high = means[0], means[0]
    for mean in means:
        low, high = min(low, mean), max(high, mean)
    first = np.floor((low - _MARGIN) / spacing)
    return low, high, first, int((high + _MARGIN) / spacing - first) + 1


@kernel
def windows_of(reach: Array, means: Array, spacing: float) -> Array:
    """For each entry, the edge below which its level is 0, and that above which it is constant."""
    low, high, first, cells = _grid(means, spacing)
    windows = np.empty((len(reach), 2), dtype=np.int32)
    for k in range(len(reach)):
        windows[k, 0] = max(int((low - reach[k, 0]) / spacing - first), 0)
        windows[k, 1] = min(int((high + reach[k, 1]) / spacing - first) + 1, cells)
    return windows


@kernel
def tables_of(means: Array, spacing: float) -> Array:
    """For each item: each cell's probability, that of all below it, and both their slopes."""
    _, _, first, cells = _grid(means, spacing)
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
def integrate(
    firsts: Array,
    starts: Array,
    entries: Array,
    windows: Array,
    weights: Array,
    tables: Array,
    gradient: Array,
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
                _single(tables[items[0], 0], windows[starts[last - k]], levels[k - 1], levels[k])
            else:
                _block(tables, items, levels[k - 1], levels[k], k == count - 1, work)
            total += np.log(levels[k, -1])
        logs[row] = total if total > -np.inf else -np.inf
        if len(gradient) == 0 or logs[row] == -np.inf:
            continue
        _fill(pull, 0.0)
        pull[-1] = weights[row] / levels[count - 1, -1]
        for k in range(count - 1, -1, -1):
            items = entries[starts[last - k] : starts[last - k + 1]]
            if k == 0:
                _lowest_back(tables, items, levels[0], pull, gradient)
            elif len(items) == 1:
                table, window = tables[items[0]], windows[starts[last - k]]
                gradient[items[0]] += _single_back(table, window, levels[k - 1], pull, spare)
            else:
                _block_back(tables, items, levels[k - 1], pull, spare, work, gradient)
            pull, spare = spare, pull
    return logs


@kernel
def in_lanes(
    offsets: Array,
    entries: Array,
    tails: Array,
    weights: Array,
    windows: Array,
    means: Array,
    spacing: float,
) -> Array:
    """The log-likelihood of rows without ties at each column of `means`, all in one pass.

    A running sum cannot use vector instructions along the grid, but can across the columns.
    """
    n, lanes = means.shape
    _, _, first, cells = _grid(means.ravel(), spacing)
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
            start, end = lanes * windows[k, 0], lanes * windows[k, 1]
            if k == stop - 1:
                part, known = level[start : end + lanes], end
                _fill(part, 1.0)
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
    _fill(level, 1.0)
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
def _fill(values: Array, value: float) -> None:
    for x in range(len(values)):
        values[x] = value


@helper
def _single(masses: Array, window: Array, lower: Array, level: Array) -> None:
    """Each level is computed from the one below it, scaled to end at 1."""
    start, end, scale, total = window[0], window[1], 0.5 / lower[-1], 0.0
    mass, before, after, out = (
        masses[start:end],
        lower[start:],
        lower[start + 1 :],
        level[start + 1 :],
    )
    for x in range(len(mass)):
        out[x] = scale * mass[x] * (before[x] + after[x])
    for x in range(len(mass)):
        total += out[x]
        out[x] = total
    _fill(level[: start + 1], 0.0)
    _fill(level[end:], total)


@helper
def _single_back(table: Array, window: Array, lower: Array, pull: Array, out: Array) -> float:
    start, end, scale, total = window[0], window[1], 0.5 / lower[-1], 0.0
    mass, slope, cells = table[0, start:], table[1, start:], end - start
    before, after, above, beyond = (
        lower[start:],
        lower[start + 1 :],
        pull[start + 1 :],
        pull[end + 1 :],
    )
    for x in range(len(beyond)):
        total += beyond[x]
    for x in range(cells):
        at = np.uint32(cells - 1 - x)
        total += above[at]
        above[at] = total
    total = 0.0
    for x in range(cells):
        total += above[x] * slope[x] * (before[x] + after[x])
        above[x] *= scale * mass[x]
    _fill(out[:start], 0.0)
    _fill(out[end:], 0.0)
    under, inside = pull[start:], out[start:]
    pull[start], out[end] = 0.0, pull[end]
    for x in range(cells):
        inside[x] = under[x] + above[x]
    return float(scale * total)


@helper
def _between(tables: Array, items: Array, edge: int, out: Array) -> None:
    """For each cell, the probability that all the items lie between it and `edge`."""
    _fill(out[:edge], 1.0)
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
    _fill(out, 0.0)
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
