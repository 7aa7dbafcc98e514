"""Comparisons that are yet to be made, and the chances of their outcomes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset
from preflearn.data.labels import positions
from preflearn.data.teams import NOBODY, extra_members, member_shares
from preflearn.errors import RowError
from preflearn.models.scores.judges.habits import Habits
from preflearn.models.scores.likelihoods.outcomes import Chances
from preflearn.models.scores.terms import EXTRA_MEMBER

if TYPE_CHECKING:
    from preflearn.models.scores.model import ScoreModel

_NUMBERS_AT_ONCE = 2**18
_NODES = 15
_SIDES = {"winner": "a", "loser": "b"}


class Fixtures(NamedTuple):
    """Rows by two sides by places, and by rows.

    Attributes:
        members: Their positions in the fit's items; 0 for a newcomer and in an empty place.
        known_shares, new_shares: What each one's score counts for, if the fit knows her or not.
        first: 1 where side a is first or at home, -1 where side b is, and otherwise 0.
        extra: How many more members side a has.
        judges: Positions in the fit's assessors, or -1.
    """

    members: Array
    known_shares: Array
    new_shares: Array
    first: Array
    extra: Array
    judges: Array

    @classmethod
    def of(cls, frame: pd.DataFrame, data: Dataset) -> tuple[Self, pd.Index]:
        """From a table with the columns a and b. Also the newcomers' labels."""
        columns = {role: frame[name] for role, name in _SIDES.items()}
        if "first" in frame:
            columns["first"] = frame["first"]
        try:
            pairs = Comparisons({role: cells.array for role, cells in columns.items()})
        except RowError as error:
            cause = error.cause.replace("the winner nor the loser", "a nor b")
            raise RowError(error.rows, cause, _SIDES.get(str(error.column), error.column)) from None
        codes = positions(data.items, pairs.items)
        members = np.append(codes, NOBODY)[pairs.members]
        shares = member_shares(pairs.members)
        judges = np.full(len(frame), -1)
        if "assessor" in frame and not all(part.anonymous for part in data.parts):
            judges = positions(data.assessors, pd.Index(frame["assessor"]))
        fixtures = cls(
            members=np.maximum(members, 0),
            known_shares=shares * (members >= 0),
            new_shares=shares * (members < 0),
            first=pairs.first,
            extra=extra_members(pairs.members),
            judges=judges,
        )
        return fixtures, pairs.items[codes < 0]

    def take(self, rows: Array) -> Self:
        return type(self)(*(column[rows] for column in self))


def forecast(
    model: "ScoreModel",
    fixtures: Fixtures,
    scores: Array,
    parameters: Mapping[str, Array],
    *,
    habits: Habits | None = None,
    weights: Array | None = None,
) -> Chances:
    """The mean over draws of the scores and the parameters, each times any of `weights`.

    A newcomer's score is normal, with the prior's spread if that was given and else the items'.
    """
    weights = (np.ones(len(scores)) if weights is None else weights) / len(scores)
    spreads = scores.std(axis=1, ddof=1) if model.score_sd is None else [model.score_sd]
    found = np.zeros((len(Chances._fields), len(fixtures.first)))
    step = max(1, _NUMBERS_AT_ONCE // (len(scores) * fixtures.members.shape[2]))
    doubts = np.sqrt((fixtures.new_shares**2).sum(axis=(1, 2)))
    for group, n_nodes in ((doubts == 0, 1), (doubts > 0, _NODES)):
        nodes, masses = np.polynomial.hermite_e.hermegauss(n_nodes)
        everyone = np.flatnonzero(group)
        for start in range(0, len(everyone), step):
            rows = everyone[start : start + step]
            some = fixtures.take(rows)
            a, b = np.einsum("drsp,rsp->sdr", scores[:, some.members], some.known_shares)
            for node, mass in zip(nodes, masses / masses.sum(), strict=True):
                gaps = a - b + node * np.outer(spreads, doubts[rows])
                chances = _chances(model, some, gaps, (a + b) / 2, parameters, habits)
                found[:, rows] += mass * (weights @ np.array(chances))
    return Chances(*found)


def _chances(
    model: "ScoreModel",
    fixtures: Fixtures,
    gaps: Array,
    levels: Array,
    parameters: Mapping[str, Array],
    habits: Habits | None,
) -> Chances:
    def effect(name: str) -> Array:
        return parameters.get(name, np.zeros(1))[:, None]

    gaps = gaps + effect(EXTRA_MEMBER) * fixtures.extra
    usual = gaps + effect("order_effect") * fixtures.first
    if habits is None:
        return model.outcome_chances(usual, levels, parameters)
    known = fixtures.judges >= 0
    reliabilities, biases, tie_factors = habits.of_judges(fixtures.judges)
    own = reliabilities * gaps + biases * fixtures.first / model.log_odds_per_unit
    win, tie, loss, bad = model.outcome_chances(np.where(known, own, usual), levels, parameters)
    tie_factors = np.where(known, tie_factors, 1.0)
    return Chances.of_odds(win, tie_factors * (tie - bad), loss, tie_factors * bad)
