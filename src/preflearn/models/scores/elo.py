"""Elo's convention: a gap in ratings gives the expected score, with a tie as half a win."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array
from preflearn.models.scores.likelihoods.outcomes import has_margins

if TYPE_CHECKING:
    from preflearn.models.scores.model import ScoreModel

_MOST_ITEMS = 100
_LEAST_GAP = 1e-4
_STEPS = 30


def elo_factor(model: "ScoreModel", scores: Array, parameters: Mapping[str, Array]) -> float:
    """What turns scores into the log odds of the expected score.

    With ties those are not quite proportional. It is the factor that fits a round robin best.
    """
    from scipy.special import expit

    scores = np.sort(scores)[np.linspace(0, len(scores) - 1, _MOST_ITEMS).round().astype(int)]
    low, high = scores[np.array(np.triu_indices(len(scores), 1))]
    gaps = np.maximum(high - low, _LEAST_GAP)
    chances = model.outcome_chances(gaps[None], (high + low)[None] / 2, parameters)
    if not chances.tie.any() and not has_margins(parameters):
        return model.log_odds_per_unit
    expected = (chances.win + chances.tie / 2)[0]
    # Newton's method for a logistic regression, which from 0 rises steadily to the answer.
    factor = 0.0
    for _ in range(_STEPS):
        fitted = expit(factor * gaps)
        factor += (expected - fitted) @ gaps / ((fitted * (1 - fitted)) @ gaps**2)
    return float(factor)
