"""What the marginal and the latent sampler share in their search for modes."""

import math
from abc import abstractmethod
from typing import TypeVar

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.inference.cluster_labels import matching
from preflearn.inference.mixtures import MixtureLandscape
from preflearn.inference.searching import SearchingSampler, SearchState
from preflearn.models.mallows.likelihood.mistakes import N_PARAMETERS
from preflearn.models.mallows.parameters import Options, Parameters
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.guess import Guess

Walker = TypeVar("Walker")


class MallowsLandscape(MixtureLandscape):
    """Where Mallows mixtures start, and how they are disturbed. Each sampler adds its climb.

    A *point* is the fields of `Parameters`, end to end in one array of floats.
    """

    reseed_chance = 1 / 3
    split_chance = 1 / 3

    def __init__(self, profiles: Profiles, options: Options) -> None:
        super().__init__(options.clusters, profiles.people)
        self.profiles = profiles
        self.options = options
        self.size = options.clusters * (options.n_items + 2) + N_PARAMETERS

    def split(self, points: Array) -> Parameters:
        """Views of the parts of one point, or of several along the first axis."""
        rates = self.clusters * self.options.n_items
        weights = rates + self.clusters
        mistakes = weights + self.clusters
        return Parameters(
            points[..., :rates].reshape(*points.shape[:-1], self.clusters, -1),
            points[..., rates:weights],
            points[..., weights:mistakes],
            points[..., mistakes:],
        )

    def point_of(self, parameters: Parameters) -> Array:
        return np.concatenate([part.ravel() for part in parameters])

    def fresh(self, stream: Array) -> Array:
        random = generator(stream)
        point = np.zeros(self.size)
        parts = self.split(point)
        parts.orders[:] = [self._someones_order(random) for _ in range(self.clusters)]
        parts.log_rates[:] = self.options.first_log_rate
        return point

    def log_weights(self, point: Array) -> Array:
        return self.split(point).log_weights

    def reseed(self, random: np.random.Generator, point: Array, cluster: int) -> None:
        parts = self.split(point)
        parts.orders[cluster] = self._someones_order(random)
        parts.log_rates[cluster] = self.options.first_log_rate
        parts.log_weights[cluster] = parts.log_weights.max() - 1

    def split_off(
        self, random: np.random.Generator, point: Array, cluster: int, other: int
    ) -> None:
        parts = self.split(point)
        parts.orders[cluster] = parts.orders[other]
        parts.log_rates[cluster] = parts.log_rates[other]
        self.nudge(random, point, cluster)

    def nudge(self, random: np.random.Generator, point: Array, cluster: int) -> None:
        n = self.options.n_items
        orders = self.split(point).orders
        order = orders[cluster].tolist()
        for _ in range(random.integers(1, 3 + n // 8)):
            order.insert(random.integers(n), order.pop(random.integers(n)))
        orders[cluster] = order

    def same(self, point: Array, other: Array) -> bool:
        orders = self.split(point).orders.tolist()
        others = self.split(other).orders.tolist()
        return sorted(orders) == sorted(others)

    def aligned(self, points: Array) -> Parameters:
        """Several points, with their clusters in the order of the first one's."""
        parts = self.split(points)
        ranks = np.argsort(parts.orders, axis=2).astype(float)
        index = np.arange(len(points))[:, None], matching(ranks, ranks[0])
        orders = parts.orders[index].astype(np.int32)
        return Parameters(orders, parts.log_rates[index], parts.log_weights[index], parts.mistakes)

    def _someones_order(self, random: np.random.Generator) -> Array:
        row = self.someone(random)
        starts = self.profiles.edge_starts
        if starts[row + 1] > starts[row]:
            return np.argsort(self.profiles.ranks[row])
        return np.argsort(self.profiles.blocks[row] + random.random(self.options.n_items))


class MallowsSearcher(SearchingSampler[Walker]):
    """A sampler that searches a `MallowsLandscape` first."""

    landscape: MallowsLandscape

    @abstractmethod
    def new_walker(self, parameters: Parameters) -> Walker:
        """A walker with these parameters, which shares no array with them."""

    def walker_at(self, stream: Array, point: Array, best: Array) -> Walker:
        # Jumps between modes need the clusters in one order, which is that of the best mode.
        return self.new_walker(self.landscape.aligned(np.array([best, point])).at(1))

    def cut_short(self, state: SearchState[Walker]) -> SearchState[Walker]:
        """Before its first climb a chain is at one person's ranking; mean ranks say more."""
        modes = state.search.modes
        if modes.best_height == -math.inf:
            orders = self.landscape.split(modes.points[0]).orders
            orders[:] = Guess(self.landscape.profiles).orders(state.stream, len(orders))
        return super().cut_short(state)
