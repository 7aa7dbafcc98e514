"""The normal approximation to a score model's posterior, on which its sampler is built."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.deadline import out_of_time
from preflearn.inference.matrices import inverse, solve
from preflearn.inference.metrics import MatrixMetric, displaced
from preflearn.inference.optimize import Maximum, maximize
from preflearn.models.scores.likelihoods.quadratic import Quadratic
from preflearn.models.scores.priors.joint import LogPosterior
from preflearn.models.scores.priors.normal import LearnedPrior

_MOST_FOR_MATRIX = 1000
# What the information matrix may cost if it is found once, and if it is found in every round.
_MOST_SECONDS_FOR_MATRIX = 5.0
_QUICK_SECONDS = 0.05
_MOST_ROUNDS = 12
# In standard errors.
_PRECISION = 1e-4
# A guess at a spread is good enough once it moves no posterior precision by more than this share.
_SETTLED = 0.02
# A learned spread is in doubt if the prior gives more than this share of the posterior precision.
_MOST_PRIOR_SHARE = 0.1
# The most of the precision in any direction that a learned spread may take away.
_MOST_SLACK = 0.85
# A quadratic steers in place of a likelihood that costs more than this, if its errors at a few
# points, which lie this many standard deviations out, vary less than the last.
_COSTLY_SECONDS = 0.002
_TRIAL_POINTS = 8
_TRIAL_SPREAD = 1.3
_MOST_ERROR_SD = 0.4


class Approximation(NamedTuple):
    """A posterior and its mode.

    Attributes:
        target: The posterior, whose learned priors now hold good guesses at their spreads.
        mode: That of the posterior with each spread fixed at its guess, or else near the target's.
        wide: Whether the data leave a spread in doubt, so that the target reaches further.
        guide: Where it is wide but a costly likelihood is nearly normal, a stand-in to steer by.
    """

    target: LogPosterior
    mode: Maximum
    wide: bool
    guide: LogPosterior | None = None


def approximate(target: LogPosterior, start: Array) -> Approximation:
    """Find the mode and guess the spreads, in turn. If time runs out, it is the best so far.

    The target's own mode would not do where data are sparse: there, a learned prior has a spike
    where all scores are equal, which holds next to none of the posterior.
    """
    is_small = target.size <= _MOST_FOR_MATRIX
    quick = is_small and target.has_information_within(_QUICK_SECONDS)
    prior = target.prior
    for _ in range(_MOST_ROUNDS):
        target = LogPosterior(target.likelihood, prior)
        fixed = LogPosterior(target.likelihood, prior.fixed())
        mode = maximize(fixed, start, dense=quick, precision=_PRECISION)
        if out_of_time():
            return Approximation(target, mode, wide=True)
        start = mode.point
        variances = _variances(fixed, mode)
        factors = prior.factors(start)
        prior = prior.with_priors([each.refitted(at, variances[b]) for each, b, at in factors])
        change = np.abs(prior.diagonal(start) - target.prior.diagonal(start)) * variances
        if change[: prior.n_coefficients].max() < _SETTLED:
            break
    wide = _spread_in_doubt(target, mode.point, variances)
    target = LogPosterior(target.likelihood.near(mode.point), target.prior)
    information = mode.information
    if information is None and is_small:
        # It only shapes the moves, so a rough one will do.
        rough = LogPosterior(target.likelihood, fixed.prior).rough(mode.point)
        if rough.has_information_within(_MOST_SECONDS_FOR_MATRIX):
            information = rough.information(mode.point)
    if information is None:
        return Approximation(target, mode, wide)
    if out_of_time():
        return Approximation(target, mode._replace(information=None), wide)
    guide = None
    if wide and target.seconds > _COSTLY_SECONDS:
        guide = _quadratic_guide(target, mode.point, information)
    _loosen(target, mode.point, information)
    point = mode.point if wide else _recentred(target, mode.point, information)
    return Approximation(target, mode._replace(point=point, information=information), wide, guide)


def _quadratic_guide(target: LogPosterior, point: Array, information: Array) -> LogPosterior | None:
    """The prior times a quadratic, if that is close. `information` is under fixed spreads."""
    curvature = information - target.prior.fixed().information(point)
    quadratic = Quadratic(target.likelihood, point, curvature)
    metric = MatrixMetric.dense(information)
    units = np.random.default_rng(0).normal(0, _TRIAL_SPREAD, (_TRIAL_POINTS, len(point)))
    trials = np.array([displaced(metric, point, row) for row in units])
    errors = quadratic.values(trials) - target.likelihood.values(trials)
    is_close = np.isfinite(errors).all() and errors.std() < _MOST_ERROR_SD
    return LogPosterior(quadratic, target.prior) if is_close else None


def _variances(target: LogPosterior, mode: Maximum) -> Array:
    """Of each parameter, with each block centred. Without a matrix they are too small."""
    if mode.information is None:
        return np.asarray(1 / target.diagonal(mode.point))
    pinned = mode.information.copy()
    for block in target.prior.blocks:
        pinned[block, block] += pinned[block, block].diagonal().mean()
    return inverse(pinned).diagonal()


def _spread_in_doubt(target: LogPosterior, point: Array, variances: Array) -> bool:
    return any(
        np.mean(prior.diagonal(values) * variances[block]) > _MOST_PRIOR_SHARE
        for prior, block, values in target.prior.factors(point)
        if isinstance(prior, LearnedPrior)
    )


def _loosen(target: LogPosterior, point: Array, information: Array) -> None:
    """Correct the information under fixed spreads for the slack that learning them gives."""
    for prior, block, values in target.prior.factors(point):
        if isinstance(prior, LearnedPrior):
            slack = np.zeros(target.size)
            slack[block] = prior.slack(values)
            share = float(slack @ solve(information, slack))
            information -= np.outer(slack, slack) * _MOST_SLACK / max(share, _MOST_SLACK)


def _recentred(target: LogPosterior, point: Array, information: Array) -> Array:
    """One Newton step toward the target's own mode.

    Over many items, a guess that moves each score a little would move proposals well off centre.
    """
    value, gradient = target.evaluate(point)
    moved: Array = point + solve(information, gradient)
    return moved if target.value(moved) > value else point
