"""A move that lets a tiny cluster take up an outlier, or let her go.

With many items, sweeps hardly ever do either: worths from the prior do not suit her, and worths
drawn for her suit her too well. Given the other clusters, the posterior of a cluster's worths is
prior × ∏ (1 + o), where o is a person's odds of being its member. The proposal is
prior × (1 + Σ o): the prior, or the posterior given one person, which symmetry makes easy to draw.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import exp, log
from preflearn.compiled.random import below, exponential, log_gamma, uniform
from preflearn.models.scores.mixture.ballots import Ballots
from preflearn.models.scores.mixture.labels import recentre
from preflearn.models.scores.mixture.luce.density import Density
from preflearn.models.scores.mixture.luce.mixture import DensityObjective

# A cluster with more members than this would never accept the proposal.
_TINY_MEMBERS = 6.0
_MOST_LOG_ODDS = 600.0


class Rebirth(NamedTuple):
    """What the move knows of the data, and its working space.

    Attributes:
        tiny_weight: A cluster below this weight may be reborn.
        log_marginals: Each profile's log probability under the prior, or -inf if she is not to
            be proposed.
        mean_odds: Each profile's o, averaged over the prior, times her number of people.
        arrivals: Each item's log arrival time.
    """

    tiny_weight: float
    log_marginals: Array
    mean_odds: Array
    arrivals: Array


def log_marginals(ballots: Ballots) -> Array:
    """Under the prior all orders are equally likely. That gives those of one row without a tie."""
    from scipy.special import gammaln

    logs = np.full(len(ballots.people), -np.inf)
    profiles = np.flatnonzero(np.diff(ballots.starts) == 1)
    rows = ballots.starts[profiles]
    lengths = np.diff(ballots.offsets)[rows]
    of_rows = gammaln(lengths - ballots.stages[rows] + 1) - gammaln(lengths + 1)
    plain = (ballots.repeats[rows] == 1) & (ballots.tied[rows] == 0)
    logs[profiles[plain]] = of_rows[plain]
    return logs


def new_rebirth(marginals: Array, n_people: float, n_items: int) -> Rebirth:
    tiny_weight = min(_TINY_MEMBERS / n_people, 0.5)
    return Rebirth(tiny_weight, marginals, np.empty(len(marginals)), np.empty(n_items))


def reborn(stream: Array, objective: DensityObjective, rebirth: Rebirth, point: Array) -> bool:
    """Try the move on `point`, which was evaluated last. False if no cluster is tiny.

    Otherwise the density's working space is no longer that of `point`.
    """
    density = objective.density
    tiny = np.flatnonzero(density.work.weights[0, : density.clusters] < rebirth.tiny_weight)
    if not len(tiny):
        return False
    trial = point.copy()
    cluster, needed = _propose(stream, density, rebirth, tiny, trial)
    objective.parts(trial)
    if _log_importance(density, rebirth, cluster) > needed and not density.stop[0]:
        point[:] = trial
    return True


@kernel
def _log_importance(density: Density, rebirth: Rebirth, cluster: int) -> float:
    """The log of the posterior over the proposal, at the latest point. It fills `mean_odds`."""
    work, people = density.work, density.ballots.people
    log_product = 0.0
    sum_of_odds = 0.0
    for profile in range(len(people)):
        # This is 1 / (1 + o). One less the membership would lose its digits.
        elsewhere = 1e-300
        for other in range(density.clusters):
            elsewhere += 0.0 if other == cluster else work.memberships[profile, other]
        log_product -= people[profile] * log(elsewhere)
        rebirth.mean_odds[profile] = 0.0
        if rebirth.log_marginals[profile] > -math.inf:
            sum_of_odds += people[profile] * work.memberships[profile, cluster] / elsewhere
            log_elsewhere = work.log_likelihoods[profile] + log(elsewhere)
            ratio = exp(min(rebirth.log_marginals[profile] - log_elsewhere, _MOST_LOG_ODDS))
            rebirth.mean_odds[profile] = people[profile] * work.weights[0, cluster] * ratio
    return log_product - log(1 + sum_of_odds)


@kernel
def _propose(
    stream: Array, density: Density, rebirth: Rebirth, tiny: Array, point: Array
) -> tuple[int, float]:
    """Draw one cluster's scores from the prior, and perhaps rearrange them to give someone's row.

    Returns the cluster, and the log importance above which to accept it.
    """
    cluster = tiny[below(stream, len(tiny))]
    needed = _log_importance(density, rebirth, cluster) - exponential(stream)
    scores = point[cluster * density.n_items : (cluster + 1) * density.n_items]
    for item in range(len(scores)):
        scores[item] = log_gamma(stream, density.shapes[0])
        rebirth.arrivals[item] = log(-log(uniform(stream))) - scores[item]
    whole = 1.0
    for odds in rebirth.mean_odds:
        whole += odds
    luck = uniform(stream) * whole
    for profile in range(len(rebirth.mean_odds)):
        luck -= rebirth.mean_odds[profile]
        if luck < 0:
            _rearrange(density.ballots, density.ballots.starts[profile], scores, rebirth.arrivals)
            break
    recentre(stream, scores)
    return cluster, needed


@helper
def _rearrange(ballots: Ballots, row: int, scores: Array, arrivals: Array) -> None:
    """Exchange the scores of a row's items until they arrive in the row's order."""
    items = ballots.entries[ballots.offsets[row] : ballots.offsets[row + 1]]
    for stage in range(ballots.stages[row]):
        due = earliest = items[stage]
        for item in items[stage + 1 :]:
            if arrivals[item] < arrivals[earliest]:
                earliest = item
        scores[due], scores[earliest] = scores[earliest], scores[due]
        arrivals[due], arrivals[earliest] = arrivals[earliest], arrivals[due]
