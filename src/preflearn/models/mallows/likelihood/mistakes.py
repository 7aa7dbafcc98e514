"""Comparisons that contradict the assessor's own ranking (Crispino et al., 2016).

Both models give a mistake between items g ranks apart the logit -s - t(g - 1), with s > 0, and
t = 0 for Bernoulli mistakes. The kernels hold log s and log t.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, maths
from preflearn.compiled.random import exponential, uniform
from preflearn.inference import Draws

NONE, BERNOULLI, LOGISTIC = range(3)
KINDS = {"none": NONE, "bernoulli": BERNOULLI, "logistic": LOGISTIC}
# An edge is one of these, as seen from one of its two items.
MUST_WIN, MUST_LOSE, WON, LOST = range(4)
FORBIDDEN = 1e6
_SLICE_WIDTH = 4.0


class Mistakes(NamedTuple):
    """The model, and the two numbers of its prior: `theta_prior` or `beta_rates`."""

    kind: int
    first: float
    second: float


def named(kind: int, values: Array) -> Draws:
    """Draws of log s and log t, as the paper's parameters."""
    s, t = np.exp(values).T
    if kind == BERNOULLI:
        return {"theta": 1 / (1 + np.exp(s))}
    return {"beta0": t - s, "beta1": -t} if kind == LOGISTIC else {}


def from_named(draws: Draws, count: int) -> Array:
    """The inverse of `named`, for `count` draws."""
    values = np.zeros((count, 2))
    if "theta" in draws:
        values[:, 0] = np.log(np.log1p(-draws["theta"]) - np.log(draws["theta"]))
    elif "beta0" in draws:
        values[:] = np.log(
            np.maximum([-draws["beta0"] - draws["beta1"], -draws["beta1"]], 1e-300)
        ).T
    return values


def mistake_probabilities(kind: int, values: Array, n_items: int) -> Array:
    """For gaps of 1 to n - 1, the probability of a mistake, averaged over draws."""
    s, t = np.exp(values).T[:, :, None]
    logits = -s - t * (kind == LOGISTIC) * np.arange(n_items - 1)
    return np.asarray((0.5 + 0.5 * np.tanh(logits / 2)).mean(axis=0) * (kind != NONE))


@helper
def fill_penalties(kind: int, values: Array, forbidden: float, power: float, out: Array) -> None:
    """Minus the log-likelihood of an edge, at [2n × its kind + n + how far its item leads by]."""
    n = len(out) // 8
    s, t = math.exp(values[0]), math.exp(values[1]) * (kind == LOGISTIC)
    for gap in range(n):
        logit = -s - t * max(gap - 1, 0)
        right = power * maths.log_add(0.0, logit)
        for mirror in range(2):
            lead = n + gap * (1 - 2 * mirror)
            hard, soft = 2 * n * (MUST_WIN + mirror), 2 * n * (WON + mirror)
            out[hard + lead], out[hard + 2 * n - lead] = 0.0, forbidden
            out[soft + lead], out[soft + 2 * n - lead] = right, right - power * logit


@helper
def draw_mistakes(stream: Array, mistakes: Mistakes, tally: Array, values: Array) -> None:
    """Slice-sample the parameters. `tally[n + g]` comparisons had a winner who leads by g."""
    # The two logistic parameters are correlated, so each is updated several times.
    for turn in range(1 if mistakes.kind == BERNOULLI else 6):
        k = turn % 2
        now = values[k]
        level = _log_density(mistakes, tally, values) - exponential(stream)
        low = now - _SLICE_WIDTH * uniform(stream)
        high = low + _SLICE_WIDTH
        while True:
            values[k] = low + (high - low) * uniform(stream)
            if _log_density(mistakes, tally, values) >= level or high - low < 1e-12:
                break
            low, high = (values[k], high) if values[k] < now else (low, values[k])


@helper
def _log_density(mistakes: Mistakes, tally: Array, values: Array) -> float:
    n, s = len(tally) // 2, math.exp(values[0])
    if mistakes.kind == BERNOULLI:
        wrong, everything = mistakes.first, mistakes.first + mistakes.second
        for gap in range(1, n):
            wrong, everything = wrong + tally[n - gap], everything + tally[n - gap] + tally[n + gap]
        return float(values[0] - s * wrong - everything * maths.log_add(0.0, -s))
    t = math.exp(values[1])
    total = values[0] + values[1] - mistakes.first * s - mistakes.second * t
    for gap in range(1, n):
        logit, wrong = -s - t * (gap - 1), tally[n - gap]
        total += wrong * logit - (wrong + tally[n + gap]) * maths.log_add(0.0, logit)
    return float(total)
