"""The moves of the hierarchical Bradley-Terry sampler.

A *cell* is one assessor's log worth for an item that she compared; her other worths are
integrated out. Each shared parameter is moved twice, once with the cells held still and once with
the cells carried along, so that the chain mixes whether assessors gave few answers or many.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.buffers import spaced
from preflearn.compiled.maths import exp, log
from preflearn.compiled.random import exponential, log_gamma, uniform

LEAST_SHAPE = 0.04
# The prior on ln(shape) is normal around 0.
_SHAPE_SD = 1.5
_FURTHEST = 600.0


class Cells(NamedTuple):
    """Cell c met the cells `rivals[starts[c]:starts[c + 1]]`, each `games` times.

    Attributes:
        owners: Assessor j has the cells from `owners[j]` to `owners[j + 1]`.
        items, wins: Of each cell.
        by_item, item_starts: The cells sorted by item, and where each item's begin.
    """

    owners: Array
    items: Array
    wins: Array
    starts: Array
    rivals: Array
    games: Array
    by_item: Array
    item_starts: Array


@helper
def _jump(stream: Array, width: float) -> float:
    """A symmetric step of about `width`, never near zero."""
    u = 2 * uniform(stream) - 1
    return width * (2 * u + (0.6 if u > 0 else -0.6))


@helper
def _gain(cells: Cells, worths: Array, cell: int, step: float, factor: float) -> float:
    """The change in log-likelihood if a cell moves by `step`, which is ln `factor`."""
    gain, old = cells.wins[cell] * step, worths[cell]
    for k in range(cells.starts[cell], cells.starts[cell + 1]):
        rival = worths[np.uint32(cells.rivals[np.uint64(k)])]
        gain -= cells.games[np.uint64(k)] * log((old * factor + rival) / (old + rival))
    return float(gain)


@helper
def move_assessor(
    stream: Array, cells: Cells, who: int, means: Array, shape: float, own: Array, worths: Array
) -> None:
    """Move each of her cells, then all of them together, which her answers cannot tell."""
    first, stop, total = cells.owners[who], cells.owners[who + 1], 0.0
    loose = 1 / shape + 0.5 / shape**2
    for cell in range(first, stop):
        mean = means[cells.items[cell]]
        width = math.sqrt(loose)
        if uniform(stream) < 0.5:
            met = (cells.starts[cell + 1] - cells.starts[cell]) * cells.games[cells.starts[cell]]
            width = 1 / math.sqrt(1 / loose + met / 8)
        step, ratio = _jump(stream, width), exp(own[cell] - mean)
        factor = exp(step)
        gain = shape * (step - ratio * (factor - 1)) + _gain(cells, worths, cell, step, factor)
        if uniform(stream) < exp(gain) and abs(own[cell] + step) < _FURTHEST:
            own[cell] += step
            worths[cell] *= factor
            ratio *= factor
        total += ratio
    if stop > first:
        shift = log_gamma(stream, shape * (stop - first)) - log(shape * total)
        for cell in range(first, stop):
            own[cell] += shift
            worths[cell] = exp(own[cell])


@helper
def _move_means(
    stream: Array,
    cells: Cells,
    prior: Array,
    means: Array,
    shape: float,
    own: Array,
    worths: Array,
    widths: Array,
    rate: float,
) -> None:
    for item in range(len(means)):
        mine, total = cells.by_item[cells.item_starts[item] : cells.item_starts[item + 1]], 0.0
        for cell in mine:
            total += worths[cell]
        means[item] = log(prior[1, item] + shape * total)
        means[item] -= log_gamma(stream, prior[0, item] + shape * len(mine))
        step = _jump(stream, widths[item])
        factor = exp(step)
        gain = -prior[0, item] * step - prior[1, item] * exp(-means[item]) * (1 / factor - 1)
        for cell in mine:
            gain += _gain(cells, worths, cell, step, factor)
        accepted = -gain < exponential(stream)
        widths[item] = min(widths[item] * exp(rate * (accepted - 0.35)), 20.0)
        if accepted:
            means[item] += step
            for cell in mine:
                own[cell] += step
                worths[cell] *= factor
    total = count = 0.0
    for item in range(len(means)):
        total += prior[1, item] * exp(-means[item])
        count += prior[0, item]
    shift = log(total) - log_gamma(stream, count)
    for item in range(len(means)):
        means[item] += shift
    for cell in range(len(own)):
        own[cell] += shift
        worths[cell] = exp(own[cell])


@helper
def _shape_density(shape: float, count: int, statistic: float) -> float:
    """Of ln(shape) and the cells, where `statistic` is Σ (ln r − r) over ratios to the mean."""
    if shape < LEAST_SHAPE:
        return -np.inf
    constant = count * (shape * log(shape) - math.lgamma(shape))
    return constant + shape * statistic - (log(shape) / _SHAPE_SD) ** 2 / 2


@helper
def _statistic(cells: Cells, means: Array, own: Array) -> float:
    total = 0.0
    for cell in range(len(own)):
        gap = own[cell] - means[np.uint32(cells.items[cell])]
        total += gap - exp(gap)
    return total


@helper
def _log_density(
    cells: Cells, prior: Array, means: Array, own: Array, worths: Array, work: Array
) -> float:
    """The likelihood, and the prior of the means. Fills `worths`."""
    total = 0.0
    for cell in range(len(own)):
        worths[cell] = exp(own[cell])
        total += cells.wins[cell] * own[cell]
    for cell in range(len(own)):
        for k in range(cells.starts[cell], cells.starts[cell + 1]):
            work[np.uint64(k)] = worths[cell] + worths[np.uint32(cells.rivals[np.uint64(k)])]
    for k in range(len(work)):
        total -= cells.games[k] * log(work[k]) / 2
    for item in range(len(means)):
        total -= prior[0, item] * means[item] + prior[1, item] * exp(-means[item])
    return total


@kernel
def sweeps(
    stream: Array,
    arrays: tuple[Array, ...],
    prior: Array,
    learn: bool,
    means: Array,
    shapes: Array,
    own: Array,
    widths: Array,
    rate: float,
    thin: int,
    kept: Array,
) -> None:
    """Fill each row of `kept` with the means and the shape. `rate` tunes `widths`, or is 0.

    `prior` has a row of shapes and a row of scales, for the inverse gamma prior on each mean worth.
    """
    cells, n, shape = Cells(*arrays), len(means), shapes[0]
    worths, work = spaced(len(own)), spaced(len(cells.games))
    new_means, new_own, new_worths = spaced(n), spaced(len(own)), spaced(len(own))
    for cell in range(len(own)):
        worths[cell] = exp(own[cell])
    for sweep in range(len(kept) * thin):
        for who in range(len(cells.owners) - 1):
            move_assessor(stream, cells, who, means, shape, own, worths)
        _move_means(stream, cells, prior, means, shape, own, worths, widths, rate)
        statistic = _statistic(cells, means, own)
        density = _shape_density(shape, len(own), statistic)
        for _ in range(3 * learn):
            new_shape = shape * exp(_jump(stream, 1.4 / math.sqrt(1 + len(own))))
            new_density = _shape_density(new_shape, len(own), statistic)
            if density - new_density < exponential(stream):
                shape, density = new_shape, new_density
        if learn:
            density += _log_density(cells, prior, means, own, worths, work)
        for kind in range(2 * learn):
            # A new shape, with the same quantile for each cell as nearly as a line allows. The
            # second kind stretches the means too, which leaves every assessor's order as it was.
            new_shape = shape * exp(_jump(stream, widths[n + kind]))
            stretch = _spread(new_shape) / _spread(shape)
            outer, top = stretch if kind else 1.0, 0.0
            for item in range(n):
                new_means[item] = outer * means[item]
            for cell in range(len(own)):
                item = cells.items[cell]
                gap = own[cell] - means[item] - _centre(shape)
                new_own[cell] = new_means[item] + _centre(new_shape) + stretch * gap
                top = max(top, abs(new_own[cell]))
            new_density = _shape_density(new_shape, len(own), _statistic(cells, new_means, new_own))
            new_density += _log_density(cells, prior, new_means, new_own, new_worths, work)
            gain = new_density - density + len(own) * log(stretch) + n * log(outer)
            accepted = -gain < exponential(stream) and top < _FURTHEST
            widths[n + kind] = min(widths[n + kind] * exp(rate * (accepted - 0.35)), 2.0)
            if accepted:
                shape, density = new_shape, new_density
                for item in range(n):
                    means[item] = new_means[item]
                for cell in range(len(own)):
                    own[cell], worths[cell] = new_own[cell], new_worths[cell]
        for item in range(n):
            kept[sweep // thin, item] = means[item]
        kept[sweep // thin, n] = shapes[0] = shape


@helper
def _centre(shape: float) -> float:
    """The mean of ln(Gamma(shape) / shape), by the digamma function's series."""
    x = shape + 2
    return log(x / shape) - 1 / (2 * x) - 1 / (12 * x * x) - 1 / shape - 1 / (shape + 1)


@helper
def _spread(shape: float) -> float:
    """Its standard deviation, likewise."""
    x = shape + 2
    return math.sqrt(1 / x + 1 / (2 * x * x) + 1 / (6 * x**3) + shape**-2 + (shape + 1) ** -2)


@kernel
def personal_draws(
    stream: Array,
    arrays: tuple[Array, ...],
    first: int,
    means: Array,
    shapes: Array,
    passes: int,
    out: Array,
) -> None:
    """Fill `out` (assessor, draw, item) with log worths, for the assessors from `first` on."""
    cells = Cells(*arrays)
    own, worths = spaced(len(cells.items)), spaced(len(cells.items))
    for who in range(first, first + len(out)):
        mine = range(cells.owners[who], cells.owners[who + 1])
        for cell in mine:
            own[cell] = means[0, cells.items[cell]]
            worths[cell] = exp(own[cell])
        for draw in range(len(shapes)):
            shape, row = shapes[draw], out[who - first, draw]
            for _ in range(passes if draw else 20 * passes):
                move_assessor(stream, cells, who, means[draw], shape, own, worths)
            for item in range(len(row)):
                row[item] = means[draw, item] + log_gamma(stream, shape) - log(shape)
            for cell in mine:
                row[cells.items[cell]] = own[cell]
