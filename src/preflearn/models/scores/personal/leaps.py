"""A Hamiltonian move of all the hierarchical model's cells, means and shape together.

A cell is held as its distance from its item's mean, in units of a typical cell's posterior spread
at the current shape, so that it follows the mean and the shape. How far anything may step depends
on the shape, so the steps are set by a noisy copy of it, which stays put during the trajectory.
"""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.buffers import spaced
from preflearn.compiled.maths import exp, exp32, log
from preflearn.compiled.random import normal, uniform
from preflearn.models.scores.personal.moves import FURTHEST, LEAST_SHAPE, SHAPE_SD

_COPY_SD = 0.8
# About what one comparison tells of a gap, and of a cell if its rival is unknown too.
_INFORMATION, _TOLD = 0.15, 0.13
_MOST_LEAPS = 100
_DIFFERENCE = 1e-5


@helper
def _centre(shape: float) -> float:
    """The mean of ln(Gamma(shape) / shape), by the digamma function's series."""
    x = shape + 2
    return math.log(x / shape) - 1 / (2 * x) - 1 / (12 * x * x) - 1 / shape - 1 / (shape + 1)


@helper
def _spread(shape: float, told: float) -> float:
    """Its standard deviation, narrowed by answers, which tell less of cells that lie far apart."""
    x = shape + 2
    variance = 1 / x + 1 / (2 * x * x) + 1 / (6 * x**3) + 1 / shape**2 + 1 / (shape + 1) ** 2
    return 1 / math.sqrt(1 / variance + told / math.sqrt(1 + variance / 3))


@helper
def _shape_terms(
    level: float, copy: float, told: float, count: int, total: float, weighted: float
) -> float:
    """What the density owes to ln(shape), given the cells' sum and their sum of worth ratios."""
    shape = math.exp(level)
    spread = _spread(shape, told)
    each = shape * (level + _centre(shape)) - math.lgamma(shape) + math.log(spread)
    priors = (level / SHAPE_SD) ** 2 + ((level - copy) / _COPY_SD) ** 2
    return count * each + shape * (spread * total - weighted) - priors / 2


@helper
def _density(
    games: tuple[Array, ...],
    items: Array,
    prior: Array,
    copy: float,
    told: float,
    point: Array,
    force: Array,
    own: Array,
    gaps: Array,
    wanted: bool,
) -> float:
    """Fill `force` with the gradient and `own` with log worths. The value is right if `wanted`.

    `point` has the cells, then the means, then ln(shape).
    """
    a, b, counts, wins = games
    size, level = len(own), point[-1]
    means, shape = point[size:-1], exp(level)
    pulls, centre, spread = force[size:], _centre(shape), _spread(shape, told)
    for cell in range(size):
        force[cell] = wins[cell]
    for cell in range(size):
        own[cell] = means[np.uint32(items[cell])]
    for cell in range(size):
        own[cell] += centre + spread * point[cell]
    for item in range(len(means)):
        pulls[item] = 0.0
    for k in range(len(gaps)):
        gaps[k] = own[np.uint32(a[k])] - own[np.uint32(b[k])]
    value = exact = 0.0
    for k in range(len(gaps) * wanted):
        value -= counts[k] * (max(gaps[k], 0.0) + log(1 + exp(-abs(gaps[k]))))
    for cell in range(size * wanted):
        value += wins[cell] * own[cell]
        exact += exp(centre + spread * point[cell])
    # The force only guides, so single precision does for it.
    one = np.float32(1)
    for k in range(len(gaps)):
        gaps[k] = counts[k] * (one / (one + exp32(np.float32(-gaps[k]))))
    for k in range(len(gaps)):
        first, second, expected = np.uint32(a[k]), np.uint32(b[k]), gaps[k]
        force[first] -= expected
        force[second] += expected
    for cell in range(size):
        pulls[np.uint32(items[cell])] += force[cell]
    total = ratios = outward = 0.0
    for cell in range(size):
        ratio = np.float64(exp32(np.float32(centre + spread * point[cell])))
        total += point[cell]
        ratios += ratio
        outward += (force[cell] - shape * ratio) * point[cell]
        force[cell] = spread * (force[cell] + shape * (1 - ratio))
    for item in range(len(means)):
        wall = prior[1, item] * exp(-means[item])
        value -= prior[0, item] * means[item] + wall
        pulls[item] += wall - prior[0, item]
    here, further = _shape_terms(level, copy, told, size, total, ratios), exp(level + _DIFFERENCE)
    change = _shape_terms(level + _DIFFERENCE, copy, told, size, total, ratios) - here
    change += outward * (_spread(further, told) - spread) - shape * ratios * (
        _centre(further) - centre
    )
    force[-1] = change / _DIFFERENCE
    return float(value + here + shape * (ratios - exact))


@kernel
def trajectory(
    stream: Array,
    games: tuple[Array, ...],
    items: Array,
    played: Array,
    prior: Array,
    learn: bool,
    step: float,
    momentum: Array,
    means: Array,
    shapes: Array,
    own: Array,
) -> float:
    """Move `means`, `shapes` and `own` in place, and return the chance that the move had.

    `games` has those of `Cells.pairs`, and then each cell's wins less its games as the second of
    a pair. `played` is how many games each cell had.
    """
    size, n, shape = len(own), len(means), shapes[0]
    point, force, scales = spaced(size + n + 1), spaced(size + n + 1), spaced(size + n + 1)
    moved, gaps, level = spaced(size), spaced(len(games[0])), math.log(shape)
    copy = level + _COPY_SD * normal(stream) * learn
    total = 0.0
    for cell in range(size):
        total += played[cell]
    told = _TOLD * total / max(size, 1)
    centre, spread = _centre(shape), _spread(shape, told)
    wide, unit = _spread(exp(copy), 0.0), _spread(exp(copy), told)
    for item in range(n):
        point[size + item], scales[size + item] = means[item], 1 + prior[0, item]
    # The gamma density's steep upper side narrows the steps when the shape is small.
    steepness = 1 / wide**2 + 1 / 2
    for cell in range(size):
        point[cell] = (own[cell] - means[items[cell]] - centre) / spread
        scales[cell] = unit * unit * (steepness + _INFORMATION * played[cell])
        scales[size + items[cell]] += _INFORMATION * played[cell] * 0.4
    known = _INFORMATION * total * wide * wide / (1 + wide) / 6
    point[-1], scales[-1] = level, 4 + known if learn else np.inf
    for at in range(len(point)):
        scales[at] = step / math.sqrt(scales[at])
    duration = (5.0 if learn else 2.0) * (0.6 + 0.8 * uniform(stream)) * unit * math.sqrt(steepness)
    leaps, change = min(int(duration / step) + 1, _MOST_LEAPS), 0.0
    for leap in range(leaps + 1):
        end = leap in (0, leaps)
        if not abs(point[-1]) < 30:
            return 0.0
        value = _density(games, items, prior, copy, told, point, force, moved, gaps, end)
        before = after = 0.0
        kick, drift = 0.5 if end else 1.0, 1.0 * (leap < leaps)
        for at in range(len(point)):
            before += momentum[at] ** 2
            momentum[at] += kick * scales[at] * force[at]
            after += momentum[at] ** 2
            point[at] += drift * scales[at] * momentum[at]
        if end:
            change += value - after / 2 if leap else before / 2 - value
    furthest, shape = 0.0, math.exp(point[-1]) if learn else shape
    for cell in range(size):
        furthest = max(furthest, abs(moved[cell]))
    if not (math.isfinite(change) and furthest < FURTHEST and shape >= LEAST_SHAPE):
        return 0.0
    chance = exp(min(change, 0.0))
    if uniform(stream) < chance:
        shapes[0] = shape
        for item in range(n):
            means[item] = point[size + item]
        for cell in range(size):
            own[cell] = moved[cell]
    return chance
