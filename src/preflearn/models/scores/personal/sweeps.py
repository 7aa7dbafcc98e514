"""Gibbs and Metropolis moves of the hierarchical model, which change one thing at a time.

Each mean is moved twice, once with the own scores held still and once with them carried along, so
that the chain mixes whether people gave few answers or many.

Trajectories alone would not do, as their steps suit a typical own score. On 10 people × 6 items
with 1,000 comparisons each, sweeps give 60 times the effective draws a second. A single move needs
the change that one score makes, so the likelihood is held here once more, by rival.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import exp, log
from preflearn.compiled.random import exponential, log_gamma, uniform
from preflearn.data.ragged import offsets_of
from preflearn.models.scores.personal.predictor import OwnScores
from preflearn.models.scores.personal.prior import (
    FURTHEST_SCORE,
    LEAST_SHAPE,
    MeanPrior,
    log_density_of_ratios,
)

# The cost of one own score's move, for each of its rivals and once more for itself.
RIVAL_SECONDS = 1.5e-8
# Trajectories move most own scores better. Single moves are for the few that they cannot.
_SHARE_OF_PEOPLE = 0.2
_MEAN_ACCEPTANCE = 0.35
_WIDEST_MEAN_STEP = 20.0
_SHAPE_MOVES = 3


class Rivals(NamedTuple):
    """The pairs as each own score sees them: k met `rivals[starts[k]:starts[k + 1]]`.

    Attributes:
        person_starts, items: As in `OwnScores`.
        wins: Of each own score.
        games: How often it met each of its rivals.
    """

    person_starts: Array
    items: Array
    wins: Array
    starts: Array
    rivals: Array
    games: Array

    @classmethod
    def of(cls, own_scores: OwnScores) -> Self:
        from scipy.sparse import csr_array

        pairs = own_scores.term.pairs
        size = len(own_scores.items)
        # Merged pairs are sorted by `a`.
        starts = offsets_of(np.bincount(pairs.a, minlength=size))
        upper = csr_array((pairs.wins + pairs.losses, pairs.b, starts), (size, size))
        met = upper + upper.T
        wins = np.bincount(pairs.a, pairs.wins, size) + np.bincount(pairs.b, pairs.losses, size)
        return cls(
            own_scores.person_starts,
            own_scores.items,
            wins.astype(np.float64),
            met.indptr.astype(np.int64),
            met.indices.astype(np.int32),
            met.data,
        )

    def work_by_person(self) -> Array:
        """The work before each person, in units of `RIVAL_SECONDS`."""
        return np.asarray(self.starts[self.person_starts] + self.person_starts)


class ByItem(NamedTuple):
    """Item i has the own scores `members[starts[i]:starts[i + 1]]`."""

    starts: Array
    members: Array

    @classmethod
    def of(cls, items: Array, n_items: int) -> Self:
        from scipy.sparse import csr_array

        # A sparse transpose sorts by counting, far sooner than argsort would.
        marks = np.ones(len(items), dtype=bool)
        table = csr_array((marks, items, np.arange(len(items) + 1)), (len(items), n_items)).tocsc()
        return cls(table.indptr.astype(np.int64), table.indices.astype(np.int64))


@helper
def _jump(stream: Array, width: float) -> float:
    """A symmetric step of about `width`, never near zero."""
    u = 2 * uniform(stream) - 1
    return width * (2 * u + (0.6 if u > 0 else -0.6))


@helper
def _gain(data: Rivals, worths: Array, k: int, step: float, factor: float) -> float:
    """The change in log-likelihood if own score k moves by `step`, which is ln `factor`."""
    worth = worths[k]
    gain = data.wins[k] * step
    for at in range(data.starts[k], data.starts[k + 1]):
        rival = worths[np.uint32(data.rivals[np.uint64(at)])]
        gain -= data.games[np.uint64(at)] * log((worth * factor + rival) / (worth + rival))
    return float(gain)


@helper
def move_person(
    stream: Array, data: Rivals, who: int, means: Array, shape: float, own: Array, worths: Array
) -> None:
    """Move each of her own scores, then all of them together, which her answers cannot tell."""
    first, stop = data.person_starts[who], data.person_starts[who + 1]
    if first == stop:
        return
    prior_variance = 1 / shape + 0.5 / shape**2
    total_ratio = 0.0
    for k in range(first, stop):
        # Half the steps suit the prior, and half suit a score that her answers pin down.
        width = math.sqrt(prior_variance)
        if uniform(stream) < 0.5:
            games = (data.starts[k + 1] - data.starts[k]) * data.games[data.starts[k]]
            width = 1 / math.sqrt(1 / prior_variance + games / 8)
        step = _jump(stream, width)
        factor = exp(step)
        ratio = exp(own[k] - means[data.items[k]])
        gain = shape * (step - ratio * (factor - 1)) + _gain(data, worths, k, step, factor)
        if uniform(stream) < exp(gain) and abs(own[k] + step) < FURTHEST_SCORE:
            own[k] += step
            worths[k] *= factor
            ratio *= factor
        total_ratio += ratio
    shift = log_gamma(stream, shape * (stop - first)) - log(shape * total_ratio)
    for k in range(first, stop):
        own[k] += shift
        worths[k] = exp(own[k])


@helper
def redraw_person(
    stream: Array, data: Rivals, who: int, means: Array, shape: float, own: Array, worths: Array
) -> None:
    """Offer each of her own scores a draw from its prior, which gets far if she said little."""
    for k in range(data.person_starts[who], data.person_starts[who + 1]):
        offer = means[data.items[k]] + log_gamma(stream, shape) - log(shape)
        step = offer - own[k]
        is_in_reach = max(abs(offer), abs(step)) < FURTHEST_SCORE
        if is_in_reach and -_gain(data, worths, k, step, exp(step)) < exponential(stream):
            own[k] = offer
            worths[k] = exp(offer)


@helper
def _move_means(
    start: int,
    stop: int,
    stream: Array,
    data: Rivals,
    by_item: ByItem,
    prior: MeanPrior,
    widths: Array,
    tuning_rate: float,
    means: Array,
    shape: float,
    own: Array,
    worths: Array,
) -> None:
    """Move the means of the items from `start` to `stop`, and tune their steps' `widths`."""
    for item in range(start, stop):
        members = by_item.members[by_item.starts[item] : by_item.starts[item + 1]]
        total = 0.0
        for k in members:
            total += worths[k]
        # Given the own worths, the mean worth is inverse gamma again.
        means[item] = log(prior.scales[item] + shape * total)
        means[item] -= log_gamma(stream, prior.shapes[item] + shape * len(members))

        step = _jump(stream, widths[item])
        factor = exp(step)
        gain = -prior.shapes[item] * step
        gain -= prior.scales[item] * exp(-means[item]) * (1 / factor - 1)
        for k in members:
            gain += _gain(data, worths, k, step, factor)
        accepted = -gain < exponential(stream)
        growth = exp(tuning_rate * (accepted - _MEAN_ACCEPTANCE))
        widths[item] = min(widths[item] * growth, _WIDEST_MEAN_STEP)
        if accepted:
            means[item] += step
            for k in members:
                own[k] += step
                worths[k] *= factor


@helper
def _move_level_and_shape(
    stream: Array,
    items: Array,
    prior: MeanPrior,
    learn_shape: bool,
    means: Array,
    shape: float,
    own: Array,
) -> float:
    """Shift all scores together, which only the means' prior can tell. Returns the new shape."""
    total = total_shape = 0.0
    for item in range(len(means)):
        total += prior.scales[item] * exp(-means[item])
        total_shape += prior.shapes[item]
    shift = log(total) - log_gamma(stream, total_shape)
    for item in range(len(means)):
        means[item] += shift
    for k in range(len(own)):
        own[k] += shift
    if not learn_shape:
        return shape

    statistic = 0.0
    for k in range(len(own)):
        log_ratio = own[k] - means[np.uint32(items[k])]
        statistic += log_ratio - exp(log_ratio)
    density = log_density_of_ratios(shape, len(own), statistic)
    for _ in range(_SHAPE_MOVES):
        proposal = shape * exp(_jump(stream, 1.4 / math.sqrt(1 + len(own))))
        proposed_density = log_density_of_ratios(proposal, len(own), statistic)
        if proposal >= LEAST_SHAPE and density - proposed_density < exponential(stream):
            shape = proposal
            density = proposed_density
    return shape


@kernel
def sweep(
    start: int,
    stop: int,
    stream: Array,
    data: Rivals,
    by_item: ByItem,
    prior: MeanPrior,
    learn_shape: bool,
    widths: Array,
    tuning_rate: float,
    means: Array,
    shape: float,
    own: Array,
    worths: Array,
) -> float:
    """One piece of a sweep: the items from `start` to `stop`, and a like share of the people.

    The first piece fills `worths` for the others, and the last moves the shape, which is returned.
    """
    if start == 0:
        for k in range(len(own)):
            worths[k] = exp(own[k])
    n_people = len(data.person_starts) - 1
    for who in range(start * n_people // len(means), stop * n_people // len(means)):
        if uniform(stream) < _SHARE_OF_PEOPLE:
            move_person(stream, data, who, means, shape, own, worths)
    _move_means(
        start, stop, stream, data, by_item, prior, widths, tuning_rate, means, shape, own, worths
    )
    if stop < len(means):
        return shape
    return _move_level_and_shape(stream, data.items, prior, learn_shape, means, shape, own)
