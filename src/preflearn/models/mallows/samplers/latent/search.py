"""The search for modes, for data without a cheap exact likelihood."""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.inference import State
from preflearn.models.mallows.samplers.search import MallowsLandscape, Point

if TYPE_CHECKING:
    from preflearn.models.mallows.samplers.latent.sampler import LatentPosterior

# With fewer people, their latent rankings cannot trap the consensus, and no search is needed.
_CROWD = 300


class LatentLandscape(MallowsLandscape):
    """Climbs by k-means on rough rankings, and then by sampling with a consensus that cools."""

    def __init__(self, posterior: "LatentPosterior") -> None:
        clusters, n = posterior.model.clusters, posterior.evidence.n_items
        super().__init__(posterior.evidence, clusters, posterior.first_log_rate())
        self.posterior, self.engine = posterior, posterior.engine
        self.crowded = self.evidence.n_people > _CROWD
        # A climb ends on a draw, whose height varies with the number of parameters.
        self.tolerance = 3 * math.sqrt(clusters * n)
        self.patience = 2 * (clusters - 1) * self.crowded
        self.restarts = 2 if clusters == 1 else 1

    @cached_property
    def rough(self) -> Array:
        """Each column's mean rank within her cells, moved by her edges, and centred."""
        evidence = self.posterior.columns
        count, n = evidence.cells.shape
        keys = (evidence.cells + n * np.arange(count)[:, None]).ravel()
        means = np.bincount(keys, evidence.ranks.ravel()) / np.maximum(np.bincount(keys), 1)
        who, winners, losers, _ = evidence.edges
        wins, losses = (
            np.bincount(who * n + items, minlength=keys.size) for items in (winners, losers)
        )
        ranks = means[keys] + n / 2 * (losses - wins) / (losses + wins + 1) - (n - 1) / 2
        return np.asarray(ranks, dtype=np.float32).reshape(count, n)

    def settle(self, stream: Array, point: Point) -> State:
        """A state at `point`, with rankings and labels that suit it."""
        state = self.engine.new_state(point)
        if self.clusters > 1:
            state["labels"][:] = self._nearest(np.argsort(state["orders"]).astype(np.float32))
        self.engine.run(stream, state, self.engine.effort(state, 0.0), 24 // self.engine.sweeps)
        self.engine.tune(state)
        return state

    def climb(self, stream: Array, point: Array, to_beat: float) -> float:
        parts, engine, n = self.split(point), self.engine, self.evidence.n_items
        self._sketch(generator(stream), parts)
        state = self.settle(stream, parts)
        steps = (8 + n // 5) // engine.sweeps
        for power in np.geomspace(min(1, 30 / self.evidence.n_people), 1, 6):
            engine.run(stream, state, engine.effort(state, float(power)), steps)
        for _ in range(n if self.crowded else 0):
            engine.tune(state)
            engine.run(stream, state, engine.effort(state), steps)
            if not (engine.trapped(state) and engine.polish(stream, state)):
                break
            engine.run(stream, state, engine.effort(state, 0.0), steps)
        for name, part in parts._asdict().items():
            part[:] = state[name]
        return self.posterior.log_likelihood(stream, parts, 0) if self.crowded else 0.0

    def _nearest(self, centres: Array) -> Array:
        # Not a matrix product, whose own threads would fight those of the chains.
        likeness = np.einsum("ji,ci->jc", self.rough, centres)
        return np.asarray(np.argmax(likeness - (centres**2).sum(axis=1) / 2, axis=1))

    def _sketch(self, rng: np.random.Generator, point: Point) -> None:
        """Move the orders to the centres that k-means finds from them, give or take."""
        rough, counts = self.rough, self.posterior.columns.counts
        n = rough.shape[1]
        centres = (np.argsort(point.orders) - (n - 1) / 2).astype(np.float32) * 1e-3
        for _ in range(1 if self.clusters == 1 else 15):
            nearest = self._nearest(centres)
            members = (nearest == np.arange(self.clusters)[:, None]) * counts.astype(np.float32)
            sizes = members.sum(axis=1, keepdims=True)
            centres = (np.einsum("cj,ji->ci", members, rough) + 1e-3 * centres) / (sizes + 1e-3)
        ranks = np.argsort(np.argsort(centres))
        point.orders[:] = np.argsort(ranks + rng.normal(scale=n / 8, size=ranks.shape))
        point.log_weights[:] = np.log(sizes[:, 0] + 1)
