"""Each comparison beside the gap that a fit gives it, whatever the model and its predictor."""

from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset
from preflearn.data.teams import NOBODY
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.likelihoods.outcomes import bounded_exp
from preflearn.models.scores.predictors.base import Predictor

_LEAST_DECISIVE = 0.1


def judged_parts(data: Dataset) -> dict[int, Comparisons]:
    """By their numbers, the comparisons that named assessors made."""
    return {
        number: part
        for number, part in enumerate(data.parts)
        if isinstance(part, Comparisons) and not part.anonymous and not part.derived
    }


class Votes(NamedTuple):
    """Rows of the `judged_parts`, as seen from the winner.

    Attributes:
        parts, rows: Where each is in the data.
        members: As in `Comparisons`, over all the items.
        gaps: In log odds, without the order effect.
        results: 1 for a win, 0 for a tie, and between for a fractional win.
        counts, weights: Without and with the sampling weights.
    """

    parts: Array
    rows: Array
    judges: Array
    members: Array
    gaps: Array
    first: Array
    results: Array
    ties: Array
    counts: Array
    weights: Array

    @classmethod
    def of(
        cls, data: Dataset, likelihood: Likelihood, predictor: Predictor, point: Array, unit: float
    ) -> Self:
        """From an unmerged likelihood, a point of its posterior, and the log odds of a unit."""
        point = point.copy()
        for position, parameter in enumerate(likelihood.parameters, predictor.size):
            if parameter.name == "order_effect":
                point[position] = 0
        parts = judged_parts(data)
        widest = max(part.members.shape[2] for part in parts.values())
        each = []
        for number, part in parts.items():
            term = predictor.applied(likelihood.terms[number], data, number)
            rows = term.rows
            members = np.full((len(rows), 2, widest), NOBODY)
            own = np.append(data.item_codes(part), NOBODY)[part.members[rows]]
            members[:, :, : own.shape[2]] = own
            shares = 1.0 if part.win_shares is None else part.win_shares[rows]
            votes = cls(
                parts=np.full(len(rows), number),
                rows=rows,
                judges=data.assessor_codes(number)[part.assessor_codes[rows]],
                members=members,
                gaps=unit * term.gaps(point),
                first=part.first[rows].astype(np.float64),
                results=np.where(part.ties[rows], 0.0, 2 * shares - 1),
                ties=part.ties[rows],
                counts=part.counts[rows].astype(np.float64),
                weights=part.row_weights[rows],
            )
            each.append(votes)
        votes = cls(*map(np.concatenate, zip(*each, strict=True)))
        if any(parameter.name.startswith("tie") for parameter in likelihood.parameters):
            return votes
        # Ties that counted as half wins have drawn the scores together by their share.
        decisive = np.average(~votes.ties, weights=votes.weights)
        return votes._replace(gaps=votes.gaps / max(decisive, _LEAST_DECISIVE))

    def entries(self) -> tuple[Array, Array, Array]:
        """For each item in each vote: the vote, the item, and 1 if its side is the winner or -1."""
        votes, sides, places = np.nonzero(self.members != NOBODY)
        return votes, self.members[votes, sides, places], 1.0 - 2 * sides


class Expected(NamedTuple):
    """A vote's result and its chance of a tie under Davidson's model, which serves for any."""

    result: Array
    tie: Array

    @classmethod
    def at(cls, gaps: Array, tie_odds: Array | float) -> Self:
        root_odds = bounded_exp(gaps / 2)
        total = root_odds + 1 / root_odds + tie_odds
        return cls((root_odds - 1 / root_odds) / total, tie_odds / total)

    def slopes(self, results: Array) -> Array:
        """Of the log-likelihood, in the gap."""
        return np.asarray((results - self.result) / 2)

    @property
    def information(self) -> Array:
        """About the gap."""
        return np.asarray(np.maximum(1 - self.tie - self.result**2, 1e-9) / 4)
