"""Comparisons that contradict the assessor's own ranking (Crispino et al., 2016).

Both models give a mistake between items g ranks apart the logit -s - t(g - 1), with s > 0, and
t = 0 for Bernoulli mistakes. The kernels hold log s and log t. An item's *lead* over another is
how many ranks above it it is, and negative if it is below.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, maths
from preflearn.compiled.random import exponential, uniform
from preflearn.inference import Draws
from preflearn.models.mallows.likelihood.dispersion import NARROWEST_SLICE

NONE, BERNOULLI, LOGISTIC = range(3)
KINDS = {"none": NONE, "bernoulli": BERNOULLI, "logistic": LOGISTIC}
# The entries of the array of parameters.
LOG_S = 0
LOG_T = 1
N_PARAMETERS = 2
# The roles that an item can have in an edge.
MUST_WIN, MUST_LOSE, WON, LOST = range(4)
N_ROLES = 4
# The penalty for breaking a certain edge, or for leaving a block.
FORBIDDEN = 1e6
_SLICE_WIDTH = 4.0
# The two logistic parameters are correlated, so each is updated three times.
_LOGISTIC_UPDATES = 6


class MistakeModel(NamedTuple):
    """One of `KINDS`, and its `prior`: the model's `theta_prior` or `beta_rates`."""

    kind: int
    prior: tuple[float, float]


def as_draws(kind: int, values: Array) -> Draws:
    """Draws of log s and log t, as the paper's parameters."""
    if kind == NONE:
        return {}
    s, t = np.exp(values).T
    if kind == BERNOULLI:
        return {"theta": 1 / (1 + np.exp(s))}
    return {"beta0": t - s, "beta1": -t}


def from_draws(draws: Draws, count: int) -> Array:
    """The inverse of `as_draws`, for `count` draws."""
    values = np.ones((count, N_PARAMETERS))
    if "theta" in draws:
        values[:, LOG_S] = np.log1p(-draws["theta"]) - np.log(draws["theta"])
    elif "beta0" in draws:
        values[:, LOG_S] = -draws["beta0"] - draws["beta1"]
        values[:, LOG_T] = -draws["beta1"]
    return np.log(np.maximum(values, 1e-300))


def mistake_probabilities(kind: int, values: Array, n_items: int) -> Array:
    """For gaps of 1 to n - 1, the probability of a mistake, averaged over draws."""
    if kind == NONE:
        return np.zeros(n_items - 1)
    s, t = np.exp(values).T[:, :, None]
    further = np.arange(n_items - 1) if kind == LOGISTIC else np.zeros(n_items - 1)
    logits = -s - t * further
    return np.asarray((0.5 + 0.5 * np.tanh(logits / 2)).mean(axis=0))


@helper
def penalty_offset(role: int, n_items: int) -> int:
    """Where a lead of 0 is in the table of penalties, for an item in this role."""
    return (2 * role + 1) * n_items


@helper
def fill_penalties(kind: int, values: Array, forbidden: float, power: float, out: Array) -> None:
    """Tabulate minus the log-likelihood of an edge, at `penalty_offset` + its item's lead.

    The likelihood of a comparison is raised to `power`, and a broken certain edge is `forbidden`.
    """
    n = len(out) // (2 * N_ROLES)
    s = math.exp(values[LOG_S])
    t = math.exp(values[LOG_T]) if kind == LOGISTIC else 0.0
    must_win = penalty_offset(MUST_WIN, n)
    must_lose = penalty_offset(MUST_LOSE, n)
    won = penalty_offset(WON, n)
    lost = penalty_offset(LOST, n)
    for gap in range(n):
        logit = -s - t * max(gap - 1, 0)
        right = power * maths.log_add(0.0, logit)
        out[must_win + gap] = out[must_lose - gap] = 0.0
        out[must_win - gap] = out[must_lose + gap] = forbidden
        out[won + gap] = out[lost - gap] = right
        out[won - gap] = out[lost + gap] = right - power * logit


@helper
def draw_mistakes(stream: Array, model: MistakeModel, tally: Array, values: Array) -> None:
    """Slice-sample the parameters. `tally[n + g]` comparisons had a winner who leads by g."""
    for turn in range(1 if model.kind == BERNOULLI else _LOGISTIC_UPDATES):
        which = turn % N_PARAMETERS
        now = values[which]
        level = _log_density(model, tally, values) - exponential(stream)
        low = now - _SLICE_WIDTH * uniform(stream)
        high = low + _SLICE_WIDTH
        while True:
            values[which] = low + (high - low) * uniform(stream)
            if _log_density(model, tally, values) >= level or high - low < NARROWEST_SLICE:
                break
            if values[which] < now:
                low = values[which]
            else:
                high = values[which]


@helper
def _log_density(model: MistakeModel, tally: Array, values: Array) -> float:
    """Of log s and log t, which is why they are added: they are the log of the Jacobian."""
    n = len(tally) // 2
    s = math.exp(values[LOG_S])
    if model.kind == BERNOULLI:
        # The Beta prior counts as so many wrong and right answers.
        wrong, right = model.prior
        for gap in range(1, n):
            wrong += tally[n - gap]
            right += tally[n + gap]
        return float(values[LOG_S] - s * wrong - (wrong + right) * maths.log_add(0.0, -s))
    t = math.exp(values[LOG_T])
    s_rate, t_rate = model.prior
    total = values[LOG_S] + values[LOG_T] - s_rate * s - t_rate * t
    for gap in range(1, n):
        logit = -s - t * (gap - 1)
        wrong = tally[n - gap]
        total += wrong * logit - (wrong + tally[n + gap]) * maths.log_add(0.0, logit)
    return float(total)
