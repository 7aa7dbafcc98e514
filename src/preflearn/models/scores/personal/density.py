"""The hierarchical posterior in the coordinates in which the Hamiltonian move takes it.

A point has a *deviation* for each own score, then the means, then ln(shape), and

    own score = its item's mean + centre(shape) + unit(shape) × deviation,

where the unit is a typical own score's posterior spread. So own scores follow their means and the
shape. How far anything may step depends on the shape, but a metric must not depend on the point.
It is set by a *pilot*: a noisy copy of ln(shape), which stays put during the trajectory.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.maths import exp, exp32
from preflearn.models.scores.likelihoods.logistic_pairs import (
    RoughPairs,
    add_rough_gradient,
    logistic_pairs,
)
from preflearn.models.scores.likelihoods.pair_term import NO_TIE
from preflearn.models.scores.personal.predictor import OwnScores
from preflearn.models.scores.personal.prior import (
    MeanPrior,
    log_density_of_ratios,
    log_ratio_mean,
    log_ratio_variance,
)

PILOT_SD = 0.8
# About what one game tells of a gap, of an own score whose rival is unknown too, and of a mean.
_INFORMATION_OF_GAP = 0.15
_INFORMATION_OF_OWN = 0.13
_INFORMATION_OF_MEAN = 0.06
_LEAST_SHAPE_PRECISION = 4.0
# How far a deviation turns in one trajectory. The shape has far to go, and needs longer ones.
_RADIANS = 2.0
_RADIANS_WITH_SHAPE = 5.0
_FURTHEST_LOG_SHAPE = 30.0
_DIFFERENCE = 1e-5


class Hierarchy(NamedTuple):
    """The likelihood, the predictor and the prior, as a kernel takes them.

    Attributes:
        pairs, effects: The `columns` and the effects of the term over the own scores.
        rough: The same pairs, for the gradient.
        items, games: Each own score's item, and the number of games that it played.
        information: What the data tell of a typical own score.
    """

    pairs: tuple[Array, Array, Array, Array, Array, Array, Array]
    effects: Array
    rough: RoughPairs
    items: Array
    games: Array
    information: float
    prior: MeanPrior
    learn_shape: bool

    @classmethod
    def of(cls, own_scores: OwnScores, prior: MeanPrior, learn_shape: bool) -> Self:
        term = own_scores.term
        size = len(own_scores.items)
        pairs = term.pairs
        games = np.zeros(size)
        for side in (pairs.a, pairs.b):
            games += np.bincount(side, pairs.wins + pairs.losses, size)
        return cls(
            pairs=pairs.columns,
            effects=term.effects,
            rough=RoughPairs.of(pairs),
            items=own_scores.items,
            games=games,
            information=_INFORMATION_OF_OWN * float(games.sum()) / max(size, 1),
            prior=prior,
            learn_shape=learn_shape,
        )


class Density(NamedTuple):
    """The posterior given a pilot.

    Attributes:
        own, slopes: Receive the own scores at the latest point, and each pair's derivative there.
    """

    hierarchy: Hierarchy
    pilot: float
    own: Array
    slopes: Array


@helper
def _unit(shape: float, information: float) -> float:
    """The prior's spread, narrowed by answers, which tell less of scores that lie far apart."""
    variance = log_ratio_variance(shape)
    return 1 / math.sqrt(1 / variance + information / math.sqrt(1 + variance / 3))


@helper
def _steepness(shape: float) -> float:
    """The prior's curvature in an own score. Its steep upper side counts if the shape is small."""
    return 1 / log_ratio_variance(shape) + 1 / 2


@helper
def duration_of(density: Density) -> float:
    """Of a typical trajectory. It is set by the deviations that the data hardly touch."""
    shape = math.exp(density.pilot)
    radians = _RADIANS_WITH_SHAPE if density.hierarchy.learn_shape else _RADIANS
    return radians * _unit(shape, density.hierarchy.information) * math.sqrt(_steepness(shape))


@helper
def fill_point(hierarchy: Hierarchy, means: Array, shape: float, own: Array, point: Array) -> None:
    centre = log_ratio_mean(shape)
    unit = _unit(shape, hierarchy.information)
    for k in range(len(own)):
        point[k] = (own[k] - means[np.uint32(hierarchy.items[k])] - centre) / unit
    for item in range(len(means)):
        point[len(own) + item] = means[item]
    point[-1] = math.log(shape)


@helper
def fill_step_scales(density: Density, scales: Array) -> None:
    """About the posterior standard deviation of each coordinate, at the pilot's shape."""
    hierarchy = density.hierarchy
    size = len(hierarchy.items)
    shape = math.exp(density.pilot)
    unit = _unit(shape, hierarchy.information)
    steepness = _steepness(shape)
    precisions = scales
    for item in range(len(hierarchy.prior.shapes)):
        precisions[size + item] = 1 + hierarchy.prior.shapes[item]
    total_games = 0.0
    for k in range(size):
        games = hierarchy.games[k]
        precisions[k] = unit * unit * (steepness + _INFORMATION_OF_GAP * games)
        precisions[size + hierarchy.items[k]] += _INFORMATION_OF_MEAN * games
        total_games += games
    variance = log_ratio_variance(shape)
    from_games = _INFORMATION_OF_GAP * total_games * variance / (1 + math.sqrt(variance)) / 6
    precisions[-1] = _LEAST_SHAPE_PRECISION + from_games if hierarchy.learn_shape else np.inf
    for at in range(len(scales)):
        scales[at] = 1 / math.sqrt(precisions[at])


@helper
def _shape_terms(density: Density, log_shape: float, deviations: float, ratios: float) -> float:
    """The prior of shape, deviations and pilot, given the sums of the deviations and ratios."""
    shape = math.exp(log_shape)
    size = len(density.own)
    unit = _unit(shape, density.hierarchy.information)
    statistic = size * log_ratio_mean(shape) + unit * deviations - ratios
    jacobian = size * math.log(unit)
    of_pilot = -(((density.pilot - log_shape) / PILOT_SD) ** 2) / 2
    return log_density_of_ratios(shape, size, statistic) + jacobian + of_pilot


@helper
def log_density(density: Density, point: Array, gradient: Array, exact: bool) -> float:
    """As `hmc.trajectory` asks. The gradient only steers, so single precision does for it."""
    hierarchy = density.hierarchy
    own = density.own
    items = hierarchy.items
    prior = hierarchy.prior
    size = len(own)
    means = point[size:-1]
    mean_gradient = gradient[size:-1]
    log_shape = point[-1]
    if not abs(log_shape) < _FURTHEST_LOG_SHAPE:
        return -np.inf
    shape = math.exp(log_shape)
    centre = log_ratio_mean(shape)
    unit = _unit(shape, hierarchy.information)

    # The predictor.
    for k in range(size):
        own[k] = means[np.uint32(items[k])]
    for k in range(size):
        own[k] += centre + unit * point[k]

    # The likelihood, whose gradient in the own scores is also that in their means.
    for at in range(len(gradient)):
        gradient[at] = 0.0
    add_rough_gradient(hierarchy.rough, own, gradient, density.slopes)
    for k in range(size):
        mean_gradient[np.uint32(items[k])] += gradient[k]

    # The prior of the own scores. `outward` is the gradient in the unit, given the shape.
    deviations = ratios = outward = 0.0
    for k in range(size):
        ratio = np.float64(exp32(np.float32(centre + unit * point[k])))
        deviations += point[k]
        ratios += ratio
        outward += (gradient[k] - shape * ratio) * point[k]
        gradient[k] = unit * (gradient[k] + shape * (1 - ratio))

    # The prior of the means.
    value = 0.0
    for item in range(len(means)):
        inverse_worth = prior.scales[item] * exp(-means[item])
        value -= prior.shapes[item] * means[item] + inverse_worth
        mean_gradient[item] += inverse_worth - prior.shapes[item]

    # The shape acts through its own terms, the unit and the centre.
    further = math.exp(log_shape + _DIFFERENCE)
    change = _shape_terms(density, log_shape + _DIFFERENCE, deviations, ratios)
    change -= _shape_terms(density, log_shape, deviations, ratios)
    change += outward * (_unit(further, hierarchy.information) - unit)
    change -= shape * ratios * (log_ratio_mean(further) - centre)
    gradient[-1] = change / _DIFFERENCE
    if not exact:
        return value

    ratios = 0.0
    for k in range(size):
        ratios += exp(centre + unit * point[k])
    unwanted = gradient[:0]
    # As a constant it would have a type of its own, and the kernel would be compiled again.
    no_tie = np.int64(NO_TIE).item()
    value += logistic_pairs(*hierarchy.pairs, hierarchy.effects, no_tie, own, unwanted, unwanted)
    return value + _shape_terms(density, log_shape, deviations, ratios)
