"""The hierarchical posterior in the coordinates in which the Hamiltonian move takes it.

A point has a *deviation* for each own score, item by item, then the means, then ln(shape), and

    own score = its item's mean + centre(shape) + unit(shape) × deviation,

where the unit is a typical own score's posterior spread. So own scores follow their means and the
shape. How far anything may step depends on the shape, but a metric must not depend on the point.
It is set by a *pilot*: a noisy copy of ln(shape), which stays put during the trajectory.
"""

import math
from dataclasses import replace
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
from preflearn.models.scores.personal.sweeps import ByItem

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
        rough: The same pairs over the deviations, for the gradient.
        by_item: Its `members` are the own score of each deviation.
        items, games: Each own score's item, and the number of games that it played.
        information: What the data tell of a typical own score.
    """

    pairs: tuple[Array, Array, Array, Array, Array, Array, Array]
    effects: Array
    rough: RoughPairs
    by_item: ByItem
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
        by_item = ByItem.of(own_scores.items, len(prior.shapes))
        places = np.empty(size, dtype=pairs.a.dtype)
        places[by_item.members] = np.arange(size)
        return cls(
            pairs=pairs.columns,
            effects=term.effects,
            rough=RoughPairs.of(replace(pairs, a=places[pairs.a], b=places[pairs.b])),
            by_item=by_item,
            items=own_scores.items,
            games=games,
            information=_INFORMATION_OF_OWN * float(games.sum()) / max(size, 1),
            prior=prior,
            learn_shape=learn_shape,
        )


class Scratch(NamedTuple):
    """Single precision: the own scores and their gradient, item by item, and each pair's slope."""

    scores: Array
    pulls: Array
    slopes: Array


class Density(NamedTuple):
    """The posterior given a pilot. `own` receives the own scores of each exact evaluation."""

    hierarchy: Hierarchy
    pilot: float
    own: Array
    scratch: Scratch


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
    starts, members = hierarchy.by_item
    for item in range(len(means)):
        for k in range(starts[item], starts[item + 1]):
            point[k] = (own[members[k]] - means[item] - centre) / unit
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
    starts, members = hierarchy.by_item
    total_games = 0.0
    for item in range(len(hierarchy.prior.shapes)):
        item_games = 0.0
        for k in range(starts[item], starts[item + 1]):
            games = hierarchy.games[members[k]]
            precisions[k] = unit * unit * (steepness + _INFORMATION_OF_GAP * games)
            item_games += games
        of_prior = 1 + hierarchy.prior.shapes[item]
        precisions[size + item] = of_prior + _INFORMATION_OF_MEAN * item_games
        total_games += item_games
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
    starts, members = hierarchy.by_item
    scores, pulls, slopes = density.scratch
    prior = hierarchy.prior
    size = len(own)
    means = point[size:-1]
    log_shape = point[-1]
    if not abs(log_shape) < _FURTHEST_LOG_SHAPE:
        return -np.inf
    shape = math.exp(log_shape)
    centre = log_ratio_mean(shape)
    unit = _unit(shape, hierarchy.information)

    # The predictor and the likelihood. Loops over unsigned positions vectorize.
    for item in range(len(means)):
        middle = means[item] + centre
        for k in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
            scores[k] = middle + unit * point[k]
            pulls[k] = 0
    add_rough_gradient(hierarchy.rough, scores, pulls, slopes)

    # The priors. `outward` is the gradient in the unit, given the shape.
    value = deviations = ratios = outward = 0.0
    for item in range(len(means)):
        item_pull = 0.0
        for k in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
            ratio = np.float64(exp32(np.float32(centre + unit * point[k])))
            item_pull += pulls[k]
            deviations += point[k]
            ratios += ratio
            outward += (pulls[k] - shape * ratio) * point[k]
            gradient[k] = unit * (pulls[k] + shape * (1 - ratio))
        inverse_worth = prior.scales[item] * exp(-means[item])
        value -= prior.shapes[item] * means[item] + inverse_worth
        gradient[size + item] = item_pull + inverse_worth - prior.shapes[item]

    # The shape acts through its own terms, the unit and the centre.
    further = math.exp(log_shape + _DIFFERENCE)
    change = _shape_terms(density, log_shape + _DIFFERENCE, deviations, ratios)
    change -= _shape_terms(density, log_shape, deviations, ratios)
    change += outward * (_unit(further, hierarchy.information) - unit)
    change -= shape * ratios * (log_ratio_mean(further) - centre)
    gradient[-1] = change / _DIFFERENCE
    if not exact:
        return value

    for item in range(len(means)):
        for k in range(starts[item], starts[item + 1]):
            own[members[k]] = means[item] + centre + unit * point[k]
    ratios = 0.0
    for k in range(size):
        ratios += exp(centre + unit * point[k])
    unwanted = gradient[:0]
    # As a constant it would have a type of its own, and the kernel would be compiled again.
    no_tie = np.int64(NO_TIE).item()
    value += logistic_pairs(*hierarchy.pairs, hierarchy.effects, no_tie, own, unwanted, unwanted)
    return value + _shape_terms(density, log_shape, deviations, ratios)
