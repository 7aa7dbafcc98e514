"""The Gibbs steps: waiting times, visits, the root, worths and weights; and then the labels."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.random import exponential
from preflearn.models.scores.mixture.labels import multinomial
from preflearn.models.scores.mixture.luce.sweep import Tally, tally_profile
from preflearn.models.scores.mixture.process.roots import (
    draw_count,
    draw_hyperparameters,
    draw_root,
    gamma,
)
from preflearn.models.scores.mixture.process.tables import Clusters, Hyperparameters, Root, Tallies
from preflearn.models.scores.mixture.process.universe import Universe
from preflearn.models.scores.mixture.process.visits import (
    NOWHERE,
    Visitors,
    add_person,
    call_out,
    visit,
)


@kernel
def draw_parameters(
    stream: Array,
    universe: Universe,
    root: Root,
    clusters: Clusters,
    visitors: Visitors,
    now: Hyperparameters,
    priors: Hyperparameters,
    rounds: int,
    stop: Array,
) -> Hyperparameters:
    """Afterwards every cluster has a row with a weight, except the dust that is empty.

    The root and the counts hold each other in place, so they are drawn for several `rounds`.
    """
    rows, n_items = clusters.worths.shape
    tallies = Tallies(np.zeros((rows, n_items)), np.zeros((rows, n_items)))
    waits = np.empty((2, n_items))
    call_out(stream, universe.people_so_far, clusters.labels, visitors)
    for cluster in range(rows):
        if clusters.members[cluster] > 0:
            _tally(stream, universe, root, clusters, cluster, tallies, visitors, waits, stop)
    for visitor in range(len(visitors.homes)):
        if visitors.homes[visitor] != NOWHERE:
            visit(
                stream,
                universe.mentions,
                root,
                clusters,
                tallies,
                visitors,
                visitor,
                now.concentration,
            )

    used = np.empty(rows, dtype=np.int64)
    n_used = 0
    for cluster in range(rows):
        used[n_used] = cluster
        n_used += clusters.members[cluster] > 0
    used = used[:n_used]
    for round_ in range(rounds):
        if round_:
            for cluster in used:
                _redraw_scale(stream, root, clusters, cluster, tallies)
        now = draw_hyperparameters(stream, universe, root, tallies, used, now, priors)
        draw_root(stream, root, clusters, tallies, used, now.dependence)
    _draw_weights(stream, clusters, now.concentration, universe.dust)
    for cluster in range(rows):
        if clusters.weights[cluster] > 0:
            _draw_worths(stream, root, clusters, cluster, tallies)
    return now


@helper
def _tally(
    stream: Array,
    universe: Universe,
    root: Root,
    clusters: Clusters,
    cluster: int,
    tallies: Tallies,
    visitors: Visitors,
    waits: Array,
    stop: Array,
) -> None:
    """Draw the waiting times of a cluster's members. Each visitor's are also kept apart."""
    ballots, worths = universe.ballots, clusters.worths[cluster]
    total = _new_total(stream, root.base, clusters.counts[cluster])

    tally = Tally(worths, tallies.wins[cluster], tallies.exposures[cluster], waits[0], waits[1])
    common = 0.0
    for profile in range(len(ballots.people)):
        people = clusters.labels[cluster, profile]
        if people > 0:
            common += tally_profile(stream, ballots, profile, people, tally, stop)
    _rescale(tally.exposures, common, total)

    for visitor in range(len(visitors.homes)):
        if visitors.homes[visitor] == cluster:
            wins, exposures = visitors.tallies.wins[visitor], visitors.tallies.exposures[visitor]
            for item in range(len(worths)):
                wins[item] = exposures[item] = 0.0
            tally = Tally(worths, wins, exposures, waits[0], waits[1])
            common = tally_profile(stream, ballots, visitors.profiles[visitor], 1.0, tally, stop)
            _rescale(exposures, common, total)
            add_person(tallies, cluster, wins, exposures, 1.0)


@helper
def _new_total(stream: Array, base: Array, counts: Array) -> float:
    """The data cannot tell the total of a cluster's worths, so it is drawn from its prior."""
    shape = 0.0
    for item in range(len(base)):
        shape += base[item] + counts[item]
    return gamma(stream, shape)


@helper
def _redraw_scale(
    stream: Array, root: Root, clusters: Clusters, cluster: int, tallies: Tallies
) -> None:
    """Give the worths a new total, and the waiting times the inverse change."""
    before = _draw_worths(stream, root, clusters, cluster, tallies)
    after = _new_total(stream, root.base, clusters.counts[cluster])
    _rescale(tallies.exposures[cluster], 0.0, after / before)


@helper
def _rescale(exposures: Array, common: float, total: float) -> None:
    for item in range(len(exposures)):
        exposures[item] = max(exposures[item] + common, 0.0) / total


@helper
def _draw_weights(stream: Array, clusters: Clusters, concentration: float, dust: float) -> None:
    """Free rows get the empty clusters that are not dust, which are broken off the rest."""
    weights = clusters.weights
    rest = whole = gamma(stream, concentration)
    for cluster in range(len(weights)):
        weights[cluster] = gamma(stream, clusters.members[cluster])
        whole += weights[cluster]
    rest /= whole
    for cluster in range(len(weights)):
        weights[cluster] /= whole
        while weights[cluster] == 0 and rest >= dust:
            piece = -rest * math.expm1(-exponential(stream) / concentration)
            rest -= piece
            if piece >= dust:
                weights[cluster] = piece


@kernel
def draw_from_prior(stream: Array, root: Root, clusters: Clusters, rows: Array) -> None:
    """The counts and worths of some free rows."""
    nothing = np.zeros(clusters.worths.shape)
    for cluster in rows:
        _draw_worths(stream, root, clusters, cluster, Tallies(nothing, nothing))


@helper
def _draw_worths(
    stream: Array, root: Root, clusters: Clusters, cluster: int, tallies: Tallies
) -> float:
    """Returns their total before it was scaled to 1."""
    worths = clusters.worths[cluster]
    total = 0.0
    for item in range(len(worths)):
        if clusters.members[cluster] == 0:
            clusters.counts[cluster, item] = draw_count(stream, 0.0, root.rates[item], 0.0)
            tallies.exposures[cluster, item] = 0.0
        shape = root.base[item] + clusters.counts[cluster, item] + tallies.wins[cluster, item]
        worths[item] = gamma(stream, shape) / (1 + tallies.exposures[cluster, item])
        total += worths[item]
    for item in range(len(worths)):
        worths[item] /= total
    return total


@kernel
def draw_labels(
    stream: Array, clusters: Clusters, people: Array, rows: Array, memberships: Array
) -> None:
    """Deal out `people` among those `rows`, which are the first columns of `memberships`."""
    chances = np.empty(len(rows))
    dealt = np.empty(len(rows))
    for profile in range(len(memberships)):
        whole = 0.0
        for column in range(len(rows)):
            whole += memberships[profile, column]
        for column in range(len(rows)):
            chances[column] = memberships[profile, column] / whole
        multinomial(stream, people[profile], chances, dealt)
        for column in range(len(rows)):
            clusters.labels[rows[column], profile] = dealt[column]
            clusters.members[rows[column]] += dealt[column]
