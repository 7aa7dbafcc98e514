"""How people's care fades down a top-k list.

The model has one utility for each item, whatever the place. Real people pick later places more
nearly at random, so a list that is continued by the model alone is too sure of its next items. The
*care* at a place multiplies the utilities there. It is measured on the last two places that each
person filled, by predicting each from those above it, and that trend is carried one place on.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.models.scores.logit.own_moves import drawn_utilities
from preflearn.models.scores.logit.panels import Responses
from preflearn.models.scores.logit.prior import Population
from preflearn.models.scores.mixture.ballots import NO_ROW

# The prior of ln(care) at the typical place, and of its slope on ln(place). That care fades is the
# usual finding (Hausman and Ruud, 1987).
_PRIOR_MEANS = np.array([0.0, -0.25])
_PRIOR_SDS = np.array([0.2, 0.7])
_MOST_UTILITIES = 2**16


class Care(NamedTuple):
    """ln(care) is `level` + `slope` × ln(place), and at most 0. As it stands, care never fades."""

    level: float = 0.0
    slope: float = 0.0

    def after(self, listed: Array) -> Array:
        """For lists of these lengths, the care at the next place. 0 stands for no list."""
        care = np.exp(np.minimum(self.level + self.slope * np.log(listed + 1), 0))
        return np.where(listed > 0, care, 1.0)


def list_lengths(responses: Responses) -> Array:
    """For each profile, the length of her one ranking if that is a top-k list, and otherwise 0."""
    ballots = responses.electorate.ballots
    own_rows = responses.electorate.own_rows
    lengths = np.diff(ballots.offsets)
    is_list = (lengths == responses.n_items) & (ballots.stages < lengths - 1) & ~ballots.tied
    has_ranking = own_rows != NO_ROW
    listed = np.zeros(len(own_rows), dtype=np.int64)
    listed[has_ranking] = (ballots.stages * is_list)[own_rows[has_ranking]]
    return listed


def measured_care(
    random: np.random.Generator, responses: Responses, populations: list[Population]
) -> Care:
    """One step of Fisher scoring from full care, on an even sample of the lists."""
    people = responses.electorate.ballots.people
    listed = list_lengths(responses)
    profiles = np.flatnonzero(listed * people)
    if not len(profiles):
        return Care()
    profiles = profiles[:: -(-len(profiles) * responses.n_items // _MOST_UTILITIES)]
    longer = profiles[listed[profiles] > 1]
    scores = np.append(
        _scores(random, responses, populations, profiles, hidden=1),
        _scores(random, responses, populations, longer, hidden=2),
    )
    log_places = np.log(np.append(listed[profiles], listed[longer] - 1))
    weights = people[np.append(profiles, longer)]
    typical = np.average(log_places, weights=weights)
    design = np.array([np.ones(len(scores)), log_places - typical])
    information = (design * weights * scores**2) @ design.T + np.diag(_PRIOR_SDS**-2)
    gradient = design @ (weights * scores) + _PRIOR_MEANS / _PRIOR_SDS**2
    level, slope = np.linalg.solve(information, gradient)
    return Care(level - slope * typical, slope)


def _scores(
    random: np.random.Generator,
    responses: Responses,
    populations: list[Population],
    profiles: Array,
    hidden: int,
) -> Array:
    """For each list, the slope in ln(care) of the log chance of the first of its `hidden` last."""
    if not len(profiles):
        return np.empty(0)
    electorate = responses.electorate
    ballots = electorate.ballots
    cut = ballots._replace(stages=ballots.stages.copy())
    cut.stages[electorate.own_rows[profiles]] -= hidden
    scores = np.zeros(electorate.n_profiles)
    for panel in replace(responses, electorate=replace(electorate, ballots=cut)).panels(profiles):
        rows = electorate.own_rows[panel.profiles]
        places = np.arange(responses.n_items)[:, None]
        everyone = np.arange(len(panel))
        drawn = drawn_utilities(random, panel, populations, len(populations))
        # Draws by places by people.
        utilities = drawn[:, ballots.entries[ballots.offsets[rows] + places], everyone]
        open_utilities = np.where(places < cut.stages[rows], -np.inf, utilities.astype(float))
        chances = np.exp(open_utilities - open_utilities.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        leads = utilities[:, cut.stages[rows], everyone] - (chances * utilities).sum(axis=1)
        hits = chances[:, cut.stages[rows], everyone] + 1e-300
        scores[panel.profiles] = np.average(leads, axis=0, weights=hits)
    return np.asarray(scores[profiles])
