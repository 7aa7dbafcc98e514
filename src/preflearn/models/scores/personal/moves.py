"""The moves of the hierarchical Bradley-Terry sampler that change one thing at a time.

A *cell* is one assessor's log worth for an item that she compared; her other worths are
integrated out. Each shared mean is moved twice, once with the cells held still and once with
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
from preflearn.data.ragged import rows_of

LEAST_SHAPE = 0.04
# The prior on ln(shape) is normal around 0.
SHAPE_SD = 1.5
FURTHEST = 600.0
# Trajectories move most cells better. Single moves are for the few that lopsided answers hold back.
_SHARE_MOVED = 0.2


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

    def pairs(self) -> tuple[Array, Array, Array]:
        """Each two cells that met, and how often."""
        mine = rows_of(self.starts).astype(np.int32)
        once = mine < self.rivals
        return mine[once], self.rivals[once], self.games[once]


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
        if uniform(stream) < exp(gain) and abs(own[cell] + step) < FURTHEST:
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


@helper
def _shape_density(shape: float, count: int, statistic: float) -> float:
    """Of ln(shape) and the cells, where `statistic` is Σ (ln r − r) over ratios to the mean."""
    if shape < LEAST_SHAPE:
        return -np.inf
    constant = count * (shape * log(shape) - math.lgamma(shape))
    return constant + shape * statistic - (log(shape) / SHAPE_SD) ** 2 / 2


@kernel
def sweep(
    stream: Array,
    arrays: tuple[Array, ...],
    prior: Array,
    learn: bool,
    widths: Array,
    rate: float,
    means: Array,
    shapes: Array,
    own: Array,
) -> None:
    """Move some cells, every mean and the shape. `rate` tunes the means' `widths`, or is 0.

    `prior` has a row of shapes and a row of scales, for the inverse gamma prior on each mean worth.
    """
    cells, shape, worths = Cells(*arrays), shapes[0], spaced(len(own))
    for cell in range(len(own)):
        worths[cell] = exp(own[cell])
    for who in range(len(cells.owners) - 1):
        if uniform(stream) < _SHARE_MOVED:
            move_assessor(stream, cells, who, means, shape, own, worths)
    _move_means(stream, cells, prior, means, shape, own, worths, widths, rate)
    statistic = 0.0
    for cell in range(len(own)):
        gap = own[cell] - means[np.uint32(cells.items[cell])]
        statistic += gap - exp(gap)
    density = _shape_density(shape, len(own), statistic)
    for _ in range(3 * learn):
        new_shape = shapes[0] * exp(_jump(stream, 1.4 / math.sqrt(1 + len(own))))
        new_density = _shape_density(new_shape, len(own), statistic)
        if density - new_density < exponential(stream):
            shapes[0], density = new_shape, new_density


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
