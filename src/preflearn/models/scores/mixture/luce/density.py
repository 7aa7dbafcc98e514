"""The log posterior of a Plackett-Luce mixture, with all clusters side by side in vector lanes.

One pass over the data serves eight clusters and gives the gradient too, where `TermMixture` makes
two passes for each cluster. With three clusters and 2,000 top-20 lists of 100 items, it is five
times as fast.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, inlined, kernel
from preflearn.compiled.lanes import (
    DOUBLE_LANES,
    any_above,
    load,
    minus,
    over,
    padded,
    plus,
    repeat_double,
    store,
    times,
    total,
)
from preflearn.compiled.maths import exp, log
from preflearn.compiled.vectors import mean
from preflearn.models.scores.likelihoods.luce_ties import NODES, all_first
from preflearn.models.scores.mixture.ballots import Ballots
from preflearn.models.scores.mixture.luce.small_ties import LARGEST_SMALL_TIE, RESTS, small_tied_row
from preflearn.stopping import new_flag

# A worth below this is as good as none, so a product with it may underflow.
_LEAST_LOG_WORTH = -300.0
_LEAST_LOG_WEIGHT = -90.0
_LEAST_LOG_MEMBERSHIP = -200.0
# With the least weight, a product of probabilities this small is still a normal double.
_LEAST_LOG_PRODUCT = -600.0
_LEAST_JOINT = 1e-305
# The worth of a long tail is found by subtraction, unless it is so small that digits are lost.
LEAST_REMAINDER = 1e-7


class Tallies(NamedTuple):
    """The statistics that make the worths conjugate: rows of items, and columns of clusters.

    Attributes:
        wins: How often each item was chosen.
        exposures: How long each item stood to be chosen, beyond the `common_exposure` of them all.
        members: The people in each cluster. This and `common_exposure` are one row.
    """

    wins: Array
    exposures: Array
    common_exposure: Array
    members: Array


class TieWork(NamedTuple):
    """For a row with ties: its worths, their sums from each place, and what `all_first` takes.

    `small` is for `small_tied_row`.
    """

    worths: Array
    rests: Array
    rates: Array
    nodes: Array
    small: Array


class Work(NamedTuple):
    """Working space and results for one thread. Tables have a column for each cluster.

    Attributes:
        worths, weights: At the latest point. Each cluster's worths add up to 1.
        memberships, log_likelihoods: Each profile's, at that point.
        tallies, curvature: The expected tallies, and the diagonal information that known labels
            would give. They are filled in with the gradient.
        waits: For the profile at hand, the mean wait at each stage of each row.
        subtracted: Beside the first wait of a row, whether its tail was found by subtraction.
        product, logs: One row each: a part of the profile's probability, and the log of the rest.
        ties: None for ballots without ties, for which their code is then not compiled.
    """

    worths: Array
    weights: Array
    memberships: Array
    log_likelihoods: Array
    tallies: Tallies
    curvature: Array
    waits: Array
    subtracted: Array
    product: Array
    logs: Array
    ties: TieWork | None


class Density(NamedTuple):
    """All that one thread needs to evaluate a point: each cluster's scores, then the log weights.

    Attributes:
        shapes: Of the gamma priors on the worths and on the weights, in the layout of a point.
        pin: Only differences within a block matter. With 1, each block's mean has the normal prior
            of `GammaPrior`, and with 0 it is free.
        stop: A stop flag. Once it is raised, the log-likelihood is given up and is NaN.
    """

    ballots: Ballots
    n_items: int
    clusters: int
    shapes: Array
    pin: float
    stop: Array
    work: Work


def new_density(ballots: Ballots, n_items: int, clusters: int) -> Density:
    """With flat priors, for the likelihood alone."""
    work = new_work(ballots, n_items, clusters)
    return Density(
        ballots, n_items, clusters, np.ones(clusters * (n_items + 1)), 0.0, new_flag(), work
    )


def new_work(ballots: Ballots, n_items: int, clusters: int) -> Work:
    width = DOUBLE_LANES * math.ceil(clusters / DOUBLE_LANES)

    def table(rows: int) -> Array:
        # `padded` counts in single precision.
        return padded(rows, 2 * width).view(np.float64)

    worths = table(n_items)
    # Spare lanes have no weight, and worths that keep their arithmetic finite.
    worths[:] = 1 / n_items
    ties = None
    if ballots.widest_tie > 1:
        ties = TieWork(
            worths=np.empty(n_items),
            rests=np.empty(n_items + 1),
            rates=np.empty(n_items),
            nodes=np.empty((ballots.widest_tie + 3, NODES)),
            small=table(RESTS + n_items),
        )
    return Work(
        worths=worths,
        weights=table(1),
        memberships=table(len(ballots.people)),
        log_likelihoods=np.empty(len(ballots.people)),
        tallies=Tallies(table(n_items), table(n_items), table(1), table(1)),
        curvature=np.ones(clusters * (n_items + 1)),
        waits=table(ballots.most_entries),
        subtracted=np.zeros((ballots.most_entries, width // DOUBLE_LANES), dtype=np.bool_),
        product=table(1),
        logs=table(1),
        ties=ties,
    )


@kernel
def log_density(density: Density, point: Array, gradient: Array) -> tuple[float, float]:
    """The log-likelihood and the log prior. `gradient`, of their sum, may be `UNWANTED`."""
    n, clusters, work = density.n_items, density.clusters, density.work
    log_prior = 0.0
    least_log_worth = -1.0
    for cluster in range(clusters):
        first = cluster * n
        scores = point[first : first + n]
        log_total = _log_total(scores)
        log_prior += _log_dirichlet(scores, log_total, density.shapes[first:], density.pin)
        for item in range(n):
            log_worth = scores[item] - log_total
            work.worths[item, cluster] = exp(max(log_worth, _LEAST_LOG_WORTH))
            if log_worth > _LEAST_LOG_WORTH:
                least_log_worth = min(least_log_worth, log_worth)
    log_weights = point[clusters * n :]
    log_total = _log_total(log_weights)
    log_prior += _log_dirichlet(log_weights, log_total, density.shapes[clusters * n :], density.pin)
    for cluster in range(clusters):
        work.weights[0, cluster] = exp(max(log_weights[cluster] - log_total, _LEAST_LOG_WEIGHT))

    most_factors = int(_LEAST_LOG_PRODUCT / least_log_worth)
    log_likelihood = _log_likelihood(density, most_factors, len(gradient) > 0)
    if len(gradient):
        _fill_gradient(density, point, gradient)
    return log_likelihood, log_prior


@helper
def _log_total(logs: Array) -> float:
    largest = logs[0]
    for value in logs:
        largest = max(largest, value)
    scaled = 0.0
    for value in logs:
        scaled += exp(value - largest)
    return float(largest + log(scaled))


@helper
def _log_dirichlet(logs: Array, log_total: float, shapes: Array, pin: float) -> float:
    centre = mean(logs)
    value = -len(logs) * pin * centre * centre / 2
    for i in range(len(logs)):
        value += shapes[i] * (logs[i] - log_total)
    return value


@helper
def _fill_gradient(density: Density, point: Array, gradient: Array) -> None:
    """Each derivative is what was seen less what was expected, with the prior in both."""
    n, clusters, work = density.n_items, density.clusters, density.work
    tallies = work.tallies
    for cluster in range(clusters):
        first = cluster * n
        pull = density.pin * mean(point[first : first + n])
        prior_exposure = n * mean(density.shapes[first : first + n])
        for item in range(n):
            exposure = max(
                tallies.exposures[item, cluster] + tallies.common_exposure[0, cluster], 0
            )
            seen = tallies.wins[item, cluster] + density.shapes[first + item]
            expected = work.worths[item, cluster] * (exposure + prior_exposure)
            gradient[first + item] = seen - expected - pull
            work.curvature[first + item] = (seen + expected) / 2
    first = clusters * n
    pull = density.pin * mean(point[first:])
    everyone = clusters * (mean(tallies.members[0, :clusters]) + mean(density.shapes[first:]))
    for cluster in range(clusters):
        seen = tallies.members[0, cluster] + density.shapes[first + cluster]
        expected = work.weights[0, cluster] * everyone
        gradient[first + cluster] = seen - expected - pull
        work.curvature[first + cluster] = (seen + expected) / 2


@helper
def _clear(tallies: Tallies) -> None:
    for cluster in range(tallies.members.shape[1]):
        tallies.common_exposure[0, cluster] = 0.0
        tallies.members[0, cluster] = 0.0
    for item in range(len(tallies.wins)):
        for cluster in range(tallies.members.shape[1]):
            tallies.wins[item, cluster] = 0.0
            tallies.exposures[item, cluster] = 0.0


@helper
def _log_likelihood(density: Density, most_factors: int, with_tallies: bool) -> float:
    """A product of `most_factors` probabilities cannot underflow."""
    ballots, work = density.ballots, density.work
    width = work.worths.shape[1]
    _clear(work.tallies)
    value = 0.0
    for profile in range(len(ballots.people)):
        if density.stop[0]:
            return math.nan
        in_logs = False
        for lane in range(0, width, DOUBLE_LANES):
            in_logs = _fill_joint(density, profile, lane, most_factors)
        work.log_likelihoods[profile] = _to_memberships(work, profile, density.clusters, in_logs)
        value += ballots.people[profile] * work.log_likelihoods[profile]
        if with_tallies:
            for lane in range(0, width, DOUBLE_LANES):
                _tally(ballots, work, profile, lane)
    return value


@inlined
def _fill_joint(density: Density, profile: int, lane: int, most_factors: int) -> bool:
    """Put weight × likelihood in a profile's memberships, for the clusters from `lane` on.

    Logarithms are slow, so probabilities are multiplied for as long as that is safe. Returns
    whether some of them went into `work.logs` instead.
    """
    ballots, work = density.ballots, density.work
    clusters = range(lane, min(lane + DOUBLE_LANES, density.clusters))
    one = repeat_double(1.0)
    product = one
    factors = 0
    in_logs = False
    for row in range(ballots.starts[profile], ballots.starts[profile + 1]):
        first = ballots.offsets[row]
        slot = first - ballots.offsets[ballots.starts[profile]]
        repeats = ballots.repeats[row]
        stage = ballots.stages[row]
        if 0 < ballots.tied[row] <= LARGEST_SMALL_TIE and repeats == 1 and stage < most_factors:
            if factors + stage >= most_factors:
                _add_to_logs(work, product, 1.0, lane, clusters)
                product, factors = one, 0
                in_logs = True
            chance = _small_tied_row(ballots, work.worths, work.waits[slot:], work.ties, row, lane)
            product = times(product, chance)
            factors += stage
            continue
        if ballots.tied[row]:
            for cluster in clusters:
                value = _tied_row(ballots, work.worths, work.waits[slot:], work.ties, row, cluster)
                work.logs[0, cluster] += repeats * value
            in_logs = True
            continue
        if repeats != 1 and factors:
            # A repeated row is raised to its power apart from the others.
            _add_to_logs(work, product, 1.0, lane, clusters)
            product, factors = one, 0
        left, subtracted = _tail_worth(ballots, work.worths, row, lane)
        work.subtracted[slot, lane // DOUBLE_LANES] = subtracted
        while stage > 0:
            until = max(stage - (most_factors - factors), 0)
            factors += stage - until
            while stage > until:
                stage -= 1
                worth = load(work.worths, ballots.entries[np.uint64(first + stage)], lane)
                left = plus(left, worth)
                wait = over(one, left)
                store(work.waits, slot + stage, lane, wait)
                product = times(product, times(worth, wait))
            if repeats != 1 or factors == most_factors:
                _add_to_logs(work, product, repeats, lane, clusters)
                product, factors = one, 0
                in_logs = True
    store(work.memberships, profile, lane, times(product, load(work.weights, 0, lane)))
    return in_logs


@inlined
def _tail_worth(ballots: Ballots, worths: Array, row: int, lane: int) -> tuple[object, bool]:
    """The worth of a row's last block, and whether it was found as 1 less that of the others."""
    first = ballots.offsets[row]
    tail = first + ballots.stages[row]
    stop = ballots.offsets[row + 1]
    if stop - first == len(worths) and stop - tail > tail - first:
        left = repeat_double(1.0)
        for entry in range(first, tail):
            left = minus(left, load(worths, ballots.entries[np.uint64(entry)], lane))
        if not any_above(repeat_double(LEAST_REMAINDER), left):
            return left, True
    left = repeat_double(0.0)
    for entry in range(tail, stop):
        left = plus(left, load(worths, ballots.entries[np.uint64(entry)], lane))
    return left, False


@inlined
def _add_to_logs(work: Work, product: object, power: float, lane: int, clusters: range) -> None:
    store(work.product, 0, lane, product)
    for cluster in clusters:
        work.logs[0, cluster] += power * log(work.product[0, cluster])


@inlined
def _to_memberships(work: Work, profile: int, clusters: int, in_logs: bool) -> float:
    """Scale what `_fill_joint` left so that it adds up to 1, and return the log of its sum."""
    memberships, logs = work.memberships, work.logs
    log_scale = 0.0
    if in_logs:
        log_scale = -math.inf
        for cluster in range(clusters):
            logs[0, cluster] += log(memberships[profile, cluster])
            log_scale = max(log_scale, logs[0, cluster])
        for cluster in range(clusters):
            relative = max(logs[0, cluster] - log_scale, _LEAST_LOG_MEMBERSHIP)
            memberships[profile, cluster] = exp(relative)
            logs[0, cluster] = 0.0
    joint = repeat_double(0.0)
    for lane in range(0, memberships.shape[1], DOUBLE_LANES):
        joint = plus(joint, load(memberships, profile, lane))
    whole = max(total(joint), _LEAST_JOINT)
    scale = repeat_double(1 / whole)
    for lane in range(0, memberships.shape[1], DOUBLE_LANES):
        store(memberships, profile, lane, times(load(memberships, profile, lane), scale))
    return float(log_scale + log(whole))


@inlined
def _tally(ballots: Ballots, work: Work, profile: int, lane: int) -> None:
    """Add a profile to the expected tallies of the clusters from `lane` on."""
    tallies, entries = work.tallies, ballots.entries
    zero = repeat_double(0.0)
    members = times(load(work.memberships, profile, lane), repeat_double(ballots.people[profile]))
    _add(tallies.members, 0, lane, members)
    for row in range(ballots.starts[profile], ballots.starts[profile + 1]):
        first = ballots.offsets[row]
        slot = first - ballots.offsets[ballots.starts[profile]]
        length = ballots.offsets[row + 1] - first
        stages = ballots.stages[row]
        copies = times(members, repeat_double(ballots.repeats[row]))
        for stage in range(stages):
            _add(tallies.wins, entries[np.uint64(first + stage)], lane, copies)
        waited = zero
        if ballots.tied[row]:
            for place in range(length):
                waited = times(copies, load(work.waits, slot + place, lane))
                _add(tallies.exposures, entries[first + place], lane, waited)
        elif work.subtracted[slot, lane // DOUBLE_LANES]:
            # Every item waits through the whole row, less what a listed one was spared.
            for stage in range(stages - 1, -1, -1):
                spared = minus(zero, waited)
                _add(tallies.exposures, entries[np.uint64(first + stage)], lane, spared)
                waited = plus(waited, times(copies, load(work.waits, slot + stage, lane)))
            _add(tallies.common_exposure, 0, lane, waited)
        else:
            for stage in range(stages):
                waited = plus(waited, times(copies, load(work.waits, slot + stage, lane)))
                _add(tallies.exposures, entries[np.uint64(first + stage)], lane, waited)
            for place in range(stages, length):
                _add(tallies.exposures, entries[np.uint64(first + place)], lane, waited)


@helper
def _add(table: Array, row: int, lane: int, amount: object) -> None:
    store(table, row, lane, plus(load(table, row, lane), amount))


@inlined
def _small_tied_row(
    ballots: Ballots, worths: Array, waits: Array, ties: TieWork | None, row: int, lane: int
) -> object:
    if ties is None:
        return repeat_double(math.nan)
    return small_tied_row(ballots, worths, ties.small, waits, row, lane)


@helper
def _tied_row(
    ballots: Ballots, all_worths: Array, waits: Array, ties: TieWork | None, row: int, cluster: int
) -> float:
    """A row's log probability in one cluster. Each entry's whole exposure goes in `waits`."""
    if ties is None:
        return math.nan
    first = ballots.offsets[row]
    length = ballots.offsets[row + 1] - first
    worths, rests, rates = ties.worths, ties.rests, ties.rates
    rests[length] = 0.0
    for place in range(length - 1, -1, -1):
        worths[place] = all_worths[ballots.entries[first + place], cluster]
        rests[place] = rests[place + 1] + worths[place]
    value = 0.0
    waited = 0.0
    place = 0
    while place < ballots.stages[row]:
        size = ballots.sizes[first + place]
        rest = rests[place + size]
        # Either way, `rates` ends as the derivatives of the block's value in its items' scores.
        if size == 1:
            value += log(worths[place] / rests[place])
            rates[0] = rest / rests[place]
        else:
            for k in range(size):
                rates[k] = worths[place + k] / rest
            value += all_first(rates[:size], ties.nodes)
        before = waited
        for k in range(size):
            own = max(1 - rates[k], 0.0) / worths[place + k]
            waits[place + k, cluster] = before + own
            waited += rates[k] / rest
        place += size
    for below in range(place, length):
        waits[below, cluster] = waited
    return value
