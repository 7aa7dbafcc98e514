"""All the parameters of a Mallows mixture in one flat array, for the search for modes."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.inference.cluster_labels import matching
from preflearn.inference.mixtures import MixtureLandscape
from preflearn.models.mallows.profiles import Evidence


class Point(NamedTuple):
    """Views of a flat point. `mistakes` are the two parameters of the mistake model."""

    orders: Array
    log_rates: Array
    log_weights: Array
    mistakes: Array

    @property
    def reals(self) -> Array:
        return np.concatenate([self.log_rates, self.log_weights], axis=-1)

    def at(self, index: int) -> "Point":
        """One of several points."""
        return Point(*(part[index] for part in self))


class MallowsLandscape(MixtureLandscape):
    """Where Mallows mixtures start, and how they are disturbed. Each sampler adds its climb."""

    reseed_chance = 1 / 3
    split_chance = 1 / 3

    def __init__(self, evidence: Evidence, clusters: int, log_rate: float) -> None:
        super().__init__(clusters, evidence.counts)
        self.evidence = evidence
        self.log_rate = log_rate
        self.size = clusters * (evidence.n_items + 2) + 2

    def split(self, points: Array) -> Point:
        """The parts of one point, or of several along the first axis."""
        clusters, n = self.clusters, self.evidence.n_items
        orders = points[..., : clusters * n].reshape(*points.shape[:-1], clusters, n)
        reals = points[..., clusters * n :]
        return Point(orders, reals[..., :clusters], reals[..., clusters:-2], reals[..., -2:])

    def fresh(self, stream: Array) -> Array:
        rng, point = generator(stream), np.zeros(self.size)
        parts = self.split(point)
        parts.orders[:] = [self._someones_order(rng) for _ in range(self.clusters)]
        parts.log_rates[:] = self.log_rate
        return point

    def log_weights(self, point: Array) -> Array:
        return self.split(point).log_weights

    def reseed(self, random: np.random.Generator, point: Array, cluster: int) -> None:
        parts = self.split(point)
        parts.orders[cluster] = self._someones_order(random)
        parts.log_rates[cluster] = self.log_rate
        parts.log_weights[cluster] = parts.log_weights.max() - 1

    def split_off(
        self, random: np.random.Generator, point: Array, cluster: int, other: int
    ) -> None:
        parts = self.split(point)
        parts.orders[cluster] = parts.orders[other]
        parts.log_rates[cluster] = parts.log_rates[other]
        self.nudge(random, point, cluster)

    def nudge(self, random: np.random.Generator, point: Array, cluster: int) -> None:
        n = self.evidence.n_items
        orders = self.split(point).orders
        order = orders[cluster].tolist()
        for _ in range(random.integers(1, 3 + n // 8)):
            order.insert(random.integers(n), order.pop(random.integers(n)))
        orders[cluster] = order

    def same(self, point: Array, other: Array) -> bool:
        orders = (self.split(each).orders.tolist() for each in (point, other))
        return sorted(next(orders)) == sorted(next(orders))

    def aligned(self, points: Array) -> Point:
        """Several points, with their clusters in the order of the first one's."""
        orders, log_rates, log_weights, mistakes = self.split(points)
        ranks = np.argsort(orders, axis=2).astype(float)
        index = np.arange(len(points))[:, None], matching(ranks, ranks[0])
        return Point(orders[index].astype(np.int32), log_rates[index], log_weights[index], mistakes)

    def _someones_order(self, rng: np.random.Generator) -> Array:
        row = self.someone(rng)
        if row in self.evidence.edges.profiles:
            return np.argsort(self.evidence.ranks[row])
        cells = self.evidence.cells[row]
        return np.argsort(cells + rng.random(len(cells)))
