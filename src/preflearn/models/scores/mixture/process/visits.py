"""Moving a few people one by one, with the worths and the weights integrated out.

With many items, worths from the prior suit nobody, and those drawn for a few people suit them too
well. So it is here that small clusters begin and end, and that people take private items along.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.maths import log
from preflearn.compiled.random import exponential, uniform
from preflearn.models.scores.mixture.process.roots import draw_count
from preflearn.models.scores.mixture.process.tables import Clusters, Root, Tallies

NOWHERE = -1


class Visitors(NamedTuple):
    """The people who move in one sweep: the profile, the cluster and the tallies of each.

    Attributes:
        listed: Room for the items that one of them lists.
    """

    profiles: Array
    homes: Array
    tallies: Tallies
    listed: Array


def new_visitors(count: int, n_items: int) -> Visitors:
    profiles, homes = np.zeros((2, count), dtype=np.int64)
    tallies = Tallies(*np.zeros((2, count, n_items)))
    return Visitors(profiles, homes, tallies, np.zeros(n_items, dtype=np.int64))


@helper
def call_out(stream: Array, people_so_far: Array, labels: Array, visitors: Visitors) -> None:
    """Take people at random out of `labels`. One who is already out has the home `NOWHERE`."""
    for visitor in range(len(visitors.profiles)):
        person = uniform(stream) * people_so_far[-1]
        low, profile = 0, len(people_so_far) - 1
        while low < profile:
            middle = (low + profile) // 2
            low, profile = (
                (low, middle) if person < people_so_far[middle] else (middle + 1, profile)
            )
        visitors.profiles[visitor] = profile
        visitors.homes[visitor] = NOWHERE
        after_her = people_so_far[profile] - person
        for cluster in range(len(labels)):
            after_her -= labels[cluster, profile]
            if after_her < 0:
                visitors.homes[visitor] = cluster
                labels[cluster, profile] -= 1
                break


@helper
def visit(
    stream: Array,
    mentions: Array,
    root: Root,
    clusters: Clusters,
    tallies: Tallies,
    visitors: Visitors,
    visitor: int,
    concentration: float,
) -> None:
    """Draw one visitor's cluster given her waiting times, and put her back into the labels."""
    wins, exposures = visitors.tallies.wins[visitor], visitors.tallies.exposures[visitor]
    home = visitors.homes[visitor]
    add_person(tallies, home, wins, exposures, -1.0)
    clusters.members[home] -= 1

    n_listed = 0
    for item in range(len(wins)):
        if wins[item] > 0:
            visitors.listed[n_listed] = item
            n_listed += 1
    listed = visitors.listed[:n_listed]

    # The option with the greatest log chance plus Gumbel noise is a draw.
    chosen = home
    best = -math.inf
    may_found = True
    for cluster in range(len(clusters.members)):
        size = clusters.members[cluster]
        if size == 0:
            if not may_found:
                continue
            may_found = False
            size = concentration
            # Rounding may have left a trace of earlier members.
            for item in range(len(wins)):
                tallies.exposures[cluster, item] = 0.0
        chance = math.log(size / exponential(stream))
        chance += _log_joining(
            mentions, root, clusters.counts, tallies, cluster, wins, exposures, listed
        )
        if chance > best:
            chosen, best = cluster, chance

    for item in listed:
        if tallies.wins[chosen, item] == 0:
            mean = root.rates[item] / (1 + tallies.exposures[chosen, item] + exposures[item])
            clusters.counts[chosen, item] = draw_count(stream, root.base[item], mean, wins[item])
    add_person(tallies, chosen, wins, exposures, 1.0)
    clusters.members[chosen] += 1
    clusters.labels[chosen, visitors.profiles[visitor]] += 1


@helper
def add_person(tallies: Tallies, cluster: int, wins: Array, exposures: Array, sign: float) -> None:
    for item in range(len(wins)):
        tallies.wins[cluster, item] += sign * wins[item]
        exposure = tallies.exposures[cluster, item] + sign * exposures[item]
        tallies.exposures[cluster, item] = max(exposure, 0.0)


@helper
def _log_joining(
    mentions: Array,
    root: Root,
    counts: Array,
    tallies: Tallies,
    cluster: int,
    wins: Array,
    exposures: Array,
    listed: Array,
) -> float:
    """The log density of her tallies, given those of a cluster.

    The count of an item that none of its members lists is summed out.
    """
    their_counts, their_wins = counts[cluster], tallies.wins[cluster]
    their_exposures = tallies.exposures[cluster]
    value = 0.0
    for item in listed:
        decay = 1 + their_exposures[item] + exposures[item]
        if their_wins[item] > 0:
            shape, mean = root.base[item] + their_counts[item] + their_wins[item], 0.0
        elif root.base[item] + root.rates[item] == 0 and mentions[item] == wins[item]:
            # An item that is private to her has the same prior wherever she takes it.
            shape, mean = 1.0, 0.0
        else:
            shape, mean = root.base[item], root.rates[item] / decay
        # The mean rising factorials of shape + Poisson(mean) follow Laguerre's recurrence. This is
        # the ratio of each to the one before.
        ratio = shape + mean
        if ratio == 0:
            return -math.inf
        for so_far in range(1, int(wins[item]) + 1):
            value += log(ratio / decay)
            ratio = 2 * so_far + shape + mean - so_far * (so_far + shape - 1) / ratio
    for item in range(len(wins)):
        inverse = 1 / (1 + their_exposures[item])
        growth = 1 + exposures[item] * inverse
        is_listed = their_wins[item] > 0
        shape = root.base[item] + (their_counts[item] + their_wins[item] if is_listed else 0.0)
        mean = 0.0 if is_listed else root.rates[item] * inverse
        value -= shape * log(growth) + mean * (1 - 1 / growth)
    return value
