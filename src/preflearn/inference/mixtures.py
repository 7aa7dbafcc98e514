"""What mixtures of every family share: weights, memberships, and the moves of the search.

A *profile* is all that one assessor said. Those who said the same share one.
"""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.errors import DataError
from preflearn.inference.mode_search import Landscape


class TooFewAssessors(DataError):
    """There are more clusters than assessors."""


def check_cluster_count(clusters: int, people: float) -> None:
    """Refuse more clusters than assessors."""
    if clusters > math.ceil(people):
        raise TooFewAssessors(
            f"{clusters:,} clusters need at least as many assessors with a preference, "
            f"and the data have {math.ceil(people):,}."
        )


def normalized(logs: Array) -> Array:
    """Shares in proportion to exp(`logs`), along the last axis."""
    shares = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return np.asarray(shares / shares.sum(axis=-1, keepdims=True))


class Mixed(NamedTuple):
    """The profiles under a mixture, with their clusters' labels summed out.

    Attributes:
        log_likelihoods: Of each profile.
        memberships: The probability of each cluster (rows) given each profile (columns).
    """

    log_likelihoods: Array
    memberships: Array


def mix(by_cluster: Array, log_weights: Array) -> Mixed:
    """The E step of EM, from each profile's log-likelihood (columns) in each cluster (rows)."""
    joint = by_cluster + (log_weights - np.logaddexp.reduce(log_weights))[:, None]
    largest = joint.max(axis=0)
    scaled = np.exp(joint - largest)
    total = scaled.sum(axis=0)
    return Mixed(largest + np.log(total), scaled / total)


def largest_first(weights: Array) -> Array:
    """The order in which results number clusters, from their weights or log weights."""
    return np.argsort(-weights, kind="stable")


def cluster_index(clusters: int) -> pd.Index:
    """The clusters' labels in a result's tables."""
    return pd.RangeIndex(clusters, name="cluster")


def estimate_values(
    log_weights: Array, memberships: Array, assessors: pd.Index
) -> dict[str, pd.Series | pd.DataFrame]:
    """The `values` of every mixture's `Estimate`. `memberships` are clusters by assessors."""
    clusters = cluster_index(len(log_weights))
    return {
        "weights": pd.Series(normalized(log_weights), clusters, name="weights"),
        "membership_table": pd.DataFrame(memberships.T, assessors, clusters),
    }


class MixtureLandscape(Landscape):
    """A cluster starts at some assessor's answers. A disturbance moves one in one of three ways.

    Args:
        people: How many people each profile stands for.

    Attributes:
        reseed_chance, split_chance: Of moving the cluster to another assessor, and of letting it
            take half of another cluster. Otherwise it is nudged.
        smallest_chance: Of moving the smallest cluster, and not one picked at random.
    """

    reseed_chance: float
    split_chance: float
    smallest_chance: float = 0.0

    def __init__(self, clusters: int, people: Array) -> None:
        self.clusters = clusters
        self._people_so_far = np.cumsum(people)

    @abstractmethod
    def log_weights(self, point: Array) -> Array:
        """A view of the clusters' log weights, of which only the differences matter."""

    @abstractmethod
    def reseed(self, random: np.random.Generator, point: Array, cluster: int) -> None:
        """Move a cluster to the answers of `someone`, and give it a modest weight."""

    @abstractmethod
    def split_off(
        self, random: np.random.Generator, point: Array, cluster: int, other: int
    ) -> None:
        """Move a cluster beside an `other`. The weights are seen to."""

    @abstractmethod
    def nudge(self, random: np.random.Generator, point: Array, cluster: int) -> None:
        """Move a cluster a little way."""

    def someone(self, random: np.random.Generator) -> int:
        """The profile of a person picked at random."""
        person = random.random() * self._people_so_far[-1]
        return int(np.searchsorted(self._people_so_far, person, side="right"))

    def disturbed(self, stream: Array, point: Array) -> Array:
        random = generator(stream)
        point = point.copy()
        log_weights = self.log_weights(point)
        moved, other = random.integers(self.clusters, size=2).tolist()
        if random.random() < self.smallest_chance:
            moved = int(np.argmin(log_weights))
        luck = random.random()
        if luck < self.reseed_chance:
            self.reseed(random, point, moved)
        elif luck < self.reseed_chance + self.split_chance and moved != other:
            log_weights[[moved, other]] = log_weights[other] - math.log(2)
            self.split_off(random, point, moved, other)
        else:
            self.nudge(random, point, moved)
        return point
