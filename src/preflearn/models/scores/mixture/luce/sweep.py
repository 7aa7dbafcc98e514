"""The Gibbs sweep: labels, then waiting times, and then the worths and the weights.

It costs about four evaluations, needs no tuning, and redraws an empty cluster at once.
Against the general moves on the same density, it gives two to five times the effective
draws a second.
"""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, inlined, kernel
from preflearn.compiled.maths import log, log_add
from preflearn.compiled.random import log_gamma
from preflearn.models.scores.mixture.arrivals import draw_waits
from preflearn.models.scores.mixture.ballots import Ballots
from preflearn.models.scores.mixture.labels import draw_log_weights, multinomial, recentre
from preflearn.models.scores.mixture.luce.density import LEAST_REMAINDER, Density

_TINY = 1e-300


class Sweep(NamedTuple):
    """Working space. Unlike those of `Work`, its tables have a row for each cluster.

    Attributes:
        wins, exposures, common_exposure, members: As in `Tallies`, given the labels drawn.
        labels: How many people of the profile at hand are in each cluster.
        own, passed: See `draw_waits`.
    """

    worths: Array
    wins: Array
    exposures: Array
    common_exposure: Array
    members: Array
    labels: Array
    own: Array
    passed: Array


class Tally(NamedTuple):
    """One cluster's rows of a `Sweep`."""

    worths: Array
    wins: Array
    exposures: Array
    own: Array
    passed: Array


def new_sweep(n_items: int, clusters: int) -> Sweep:
    tables = np.zeros((3, clusters, n_items))
    by_cluster = np.zeros((3, clusters))
    by_item = np.zeros((2, n_items))
    return Sweep(*tables, *by_cluster, *by_item)


@kernel
def gibbs_sweep(stream: Array, density: Density, sweep: Sweep, point: Array) -> None:
    """Move `point`, at which `density` was last evaluated. After the stop flag it stays."""
    ballots, n, clusters = density.ballots, density.n_items, density.clusters
    for cluster in range(clusters):
        sweep.common_exposure[cluster] = 0.0
        sweep.members[cluster] = 0.0
        for item in range(n):
            sweep.worths[cluster, item] = density.work.worths[item, cluster]
            sweep.wins[cluster, item] = 0.0
            sweep.exposures[cluster, item] = 0.0
    for profile in range(len(ballots.people)):
        memberships = density.work.memberships[profile]
        multinomial(stream, ballots.people[profile], memberships, sweep.labels)
        for cluster in range(clusters):
            if sweep.labels[cluster] > 0:
                sweep.members[cluster] += sweep.labels[cluster]
                tally = Tally(
                    sweep.worths[cluster],
                    sweep.wins[cluster],
                    sweep.exposures[cluster],
                    sweep.own,
                    sweep.passed,
                )
                sweep.common_exposure[cluster] += tally_profile(
                    stream, ballots, profile, sweep.labels[cluster], tally, density.stop
                )
        if density.stop[0]:
            return
    for cluster in range(clusters):
        _draw_scores(
            stream, sweep, cluster, density.shapes[0], point[cluster * n : (cluster + 1) * n]
        )
    draw_log_weights(stream, sweep.members, density.shapes[-1], point[clusters * n :])


@inlined
def tally_profile(
    stream: Array, ballots: Ballots, profile: int, people: float, tally: Tally, stop: Array
) -> float:
    """Draw the waiting times of some `people` of a profile. Returns their common exposure."""
    common = 0.0
    for row in range(ballots.starts[profile], ballots.starts[profile + 1]):
        common += _tally_row(stream, ballots, row, people, tally, stop)
    return common


@inlined
def _tally_row(
    stream: Array, ballots: Ballots, row: int, people: float, tally: Tally, stop: Array
) -> float:
    worths, wins, exposures, own, passed = tally
    items = ballots.entries[ballots.offsets[row] : ballots.offsets[row + 1]]
    listed = items[: ballots.stages[row]]
    tail = items[ballots.stages[row] :]
    left = 0.0
    if len(items) == len(worths) and len(tail) > len(listed):
        left = 1.0
        for item in listed:
            left -= worths[np.uint32(item)]
    subtracted = left > LEAST_REMAINDER
    if not subtracted:
        left = 0.0
        for item in tail:
            left += worths[np.uint32(item)]

    # Without ties, the waits of all copies are drawn together as gamma variates.
    copies = people * ballots.repeats[row]
    common = 0.0
    together = 1.0 if ballots.tied[row] else copies
    while copies > 0 and not stop[0]:
        copies -= together
        draw_waits(stream, ballots, row, worths, together, left, own, passed)
        now = 0.0
        for stage in range(len(listed)):
            wins[np.uint32(listed[stage])] += together
            exposures[np.uint32(listed[stage])] += now + own[stage]
            now += passed[stage]
        if subtracted:
            common += now
            for item in listed:
                exposures[np.uint32(item)] -= now
        else:
            for item in tail:
                exposures[np.uint32(item)] += now
    return common


@helper
def _draw_scores(stream: Array, sweep: Sweep, cluster: int, shape: float, scores: Array) -> None:
    # The worths' total, which the data cannot tell, is drawn from its prior.
    log_total = log_gamma(stream, len(scores) * shape)
    for item in range(len(scores)):
        exposure = sweep.exposures[cluster, item] + sweep.common_exposure[cluster]
        log_rate = log_add(0.0, log(exposure) - log_total) if exposure > _TINY else 0.0
        scores[item] = log_gamma(stream, shape + sweep.wins[cluster, item]) - log_rate
    recentre(stream, scores)
