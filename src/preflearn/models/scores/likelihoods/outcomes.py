"""Bradley-Terry's outcomes of a comparison, which may be graded (Agresti, 1992).

Each has odds that are exponential in the gap between the two sides:

- A tie has the odds `tie`.
- A win in the k-th class of margins has share_k × exp(pull_k × gap), and such a loss the same with
  the gap reversed. The shares add up to 1, and the pulls average ½ over the data's wins. So one
  class gives Davidson's model, and with several the gap is still about the log odds of a win.
- "Both bad" has `both_bad` × exp(`both_bad_slope` × the mean of the two scores).
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.margins import margin_classes
from preflearn.models.scores.likelihoods.likelihood import Parameter

BOTH_BAD = "both_bad"
BOTH_BAD_SLOPE = "both_bad_slope"
_ODDS = "margin_odds"
_STEP = "margin_step"
_FREQUENCIES = "margin_frequencies"
_WIDEST_EXPONENT = 300.0


class Chances(NamedTuple):
    """Of side a. A `tie` includes `both_bad`."""

    win: Array
    tie: Array
    loss: Array
    both_bad: Array

    @classmethod
    def of_odds(cls, win: Array, tie: Array | float, loss: Array, bad: Array | float = 0.0) -> Self:
        """Here `tie` has only the other ties."""
        total = win + tie + loss + bad
        return cls(win / total, (tie + bad) / total, loss / total, bad / total)


class Grades(NamedTuple):
    """The classes of margins, along the last axis.

    Attributes:
        steps: How much more a win in each class says than one in the class below. The first is 1.
        frequencies: In the data. Were the pulls averaged by the shares, a mode could escape the
            prior by stretching them.
    """

    shares: Array
    steps: Array
    pulls: Array
    frequencies: Array

    @classmethod
    def of(cls, odds: Array, steps: Array, frequencies: Array) -> Self:
        """From the parameters of every class but the first, against which they are measured."""
        first = np.ones((*odds.shape[:-1], 1))
        odds = np.concatenate([first, odds], axis=-1)
        steps = np.concatenate([first, steps], axis=-1)
        shares = odds / odds.sum(axis=-1, keepdims=True)
        worths = steps.cumsum(axis=-1)
        pulls = worths / (2 * (frequencies * worths).sum(axis=-1, keepdims=True))
        return cls(shares, steps, pulls, frequencies)

    def chain_rule(self, in_log_shares: Array, in_pulls: Array) -> Array:
        """From slopes by class, those in the logs of the `margin_parameters`, for one draw."""
        stretch = 2 * (in_pulls @ self.pulls)[..., None]
        in_odds = in_log_shares - self.shares * in_log_shares.sum(axis=-1, keepdims=True)
        in_worths = (in_pulls - stretch * self.frequencies) * self.pulls[0]
        in_steps = self.steps * in_worths[..., ::-1].cumsum(axis=-1)[..., ::-1]
        return np.concatenate([in_odds[..., 1:], in_steps[..., 1:]], axis=-1)


def margin_parameters(labels: Sequence[str]) -> list[Parameter]:
    """The odds of each class of margins but the first, and then their steps."""
    odds = [Parameter(f"{_ODDS}[{label}]", positive=True) for label in labels[1:]]
    steps = [Parameter(f"{_STEP}[{label}]", positive=True, prior_sd=1.0) for label in labels[1:]]
    return odds + steps


def has_margins(parameters: Mapping[str, Array]) -> bool:
    return any(name.startswith(_ODDS) for name in parameters)


def with_constants(parameters: Mapping[str, Array], data: Dataset) -> Mapping[str, Array]:
    """Draws of the parameters, with what `logistic_chances` must know of the data besides."""
    classes = margin_classes(data) if has_margins(parameters) else None
    return parameters if classes is None else {**parameters, _FREQUENCIES: classes.frequencies}


def logistic_chances(gaps: Array, levels: Array, parameters: Mapping[str, Array]) -> Chances:
    """For draws by pairs of gaps and of mean scores, under parameters `with_constants`."""

    def of_classes(kind: str) -> Array:
        found = [draws for name, draws in parameters.items() if name.startswith(kind)]
        return np.column_stack(found) if found else np.empty((1, 0))

    frequencies = parameters[_FREQUENCIES] if has_margins(parameters) else np.ones(1)
    grades = Grades.of(of_classes(_ODDS), of_classes(_STEP), frequencies)
    win = np.zeros(gaps.shape)
    loss = np.zeros(gaps.shape)
    for share, pull in zip(grades.shares.T, grades.pulls.T, strict=True):
        growth = bounded_exp(pull[:, None] * gaps)
        win += share[:, None] * growth
        loss += share[:, None] / growth
    # Plackett-Luce names its ties by their size.
    tie = parameters.get("tie", parameters.get("tie_2", np.zeros(1)))[:, None]
    if BOTH_BAD not in parameters:
        return Chances.of_odds(win, tie, loss)
    bad = parameters[BOTH_BAD][:, None] * bounded_exp(parameters[BOTH_BAD_SLOPE][:, None] * levels)
    return Chances.of_odds(win, tie, loss, bad)


def bounded_exp(exponents: Array) -> Array:
    return np.asarray(np.exp(np.clip(exponents, -_WIDEST_EXPONENT, _WIDEST_EXPONENT)))
