"""The fused density, for a number of clusters that changes all the time."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.lanes import DOUBLE_LANES
from preflearn.models.scores.mixture.luce.density import Density, new_density
from preflearn.models.scores.mixture.luce.mixture import DensityObjective
from preflearn.models.scores.mixture.process.universe import Universe

# To a `Density`, a worth this small is as good as none.
LEAST_WORTH = 1e-150


class Space:
    """Working space for one thread.

    Args:
        lane_seconds: A rough cost of one evaluation for `DOUBLE_LANES` clusters.
    """

    def __init__(self, universe: Universe, lane_seconds: float) -> None:
        self.universe = universe
        self.lane_seconds = lane_seconds
        self._by_vectors: dict[int, Density] = {}

    def objective(self, shapes: Array, clusters: int, people: Array) -> DensityObjective:
        """The posterior of some clusters, whose members are so many `people` of each profile."""
        vectors = math.ceil(clusters / DOUBLE_LANES)
        n_items = len(self.universe.mentions)
        ballots = self.universe.ballots._replace(people=people)
        if vectors not in self._by_vectors:
            self._by_vectors[vectors] = new_density(ballots, n_items, vectors * DOUBLE_LANES)
        density = self._by_vectors[vectors]
        density.work.weights[0, clusters:] = 0
        density.work.worths[:, clusters:] = 1 / n_items
        density = density._replace(ballots=ballots, clusters=clusters, shapes=shapes)
        return DensityObjective(density, vectors * self.lane_seconds)

    def mixed(self, worths: Array, weights: Array) -> tuple[float, Array]:
        """The log-likelihood, and memberships (profiles by clusters) that last until the next."""
        point = as_point(worths, weights)
        objective = self.objective(np.zeros(len(point)), len(weights), self.universe.ballots.people)
        log_likelihood, _ = objective.parts(point)
        return log_likelihood, objective.density.work.memberships


def as_point(worths: Array, weights: Array) -> Array:
    """In the layout of a `Density`."""
    shares = np.concatenate([worths.ravel(), weights])
    return np.asarray(np.log(np.maximum(shares, LEAST_WORTH)))
