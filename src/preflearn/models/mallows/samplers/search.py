"""All the parameters of a Mallows mixture in one flat array, for the search for modes."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.inference.cluster_labels import matching
from preflearn.inference.mode_search import Landscape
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


class MallowsLandscape(Landscape):
    """Where Mallows mixtures start, and how they are disturbed. Each sampler adds its climb."""

    def __init__(self, evidence: Evidence, clusters: int, log_rate: float) -> None:
        self.evidence, self.clusters, self.log_rate = evidence, clusters, log_rate
        self.size = clusters * (evidence.n_items + 2) + 2
        self.cumulative = np.cumsum(evidence.counts)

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

    def disturbed(self, stream: Array, point: Array) -> Array:
        """Move a centre to an assessor, beside another centre, or a little way off."""
        rng, point, n = generator(stream), point.copy(), self.evidence.n_items
        orders, log_rates, log_weights, _ = self.split(point)
        moved, other = rng.integers(self.clusters, size=2)
        kind = rng.integers(3)
        if kind == 0:
            orders[moved], log_rates[moved] = self._someones_order(rng), self.log_rate
            log_weights[moved] = log_weights.max() - 1
            return point
        if kind == 1 and moved != other:
            log_weights[[moved, other]] = log_weights[other] - np.log(2)
            orders[moved], log_rates[moved] = orders[other], log_rates[other]
        order = orders[moved].tolist()
        for _ in range(rng.integers(1, 3 + n // 8)):
            order.insert(rng.integers(n), order.pop(rng.integers(n)))
        orders[moved] = order
        return point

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
        person = rng.integers(self.cumulative[-1])
        row = np.searchsorted(self.cumulative, person, side="right")
        if row in self.evidence.edges.profiles:
            return np.argsort(self.evidence.ranks[row])
        cells = self.evidence.cells[row]
        return np.argsort(cells + rng.random(len(cells)))
