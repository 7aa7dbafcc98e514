"""The Python side of the latent sampler: its state, its tuning, and calls of the kernel."""

import math
from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array
from preflearn.inference import State
from preflearn.models.mallows.likelihood.mistakes import FORBIDDEN, NONE, fill_penalties
from preflearn.models.mallows.profiles import Evidence
from preflearn.models.mallows.samplers.latent import kernels
from preflearn.models.mallows.samplers.latent import neighbour_swaps as walk
from preflearn.models.mallows.samplers.latent.annealed_likelihood import swap_gains
from preflearn.models.mallows.samplers.latent.kernels import Effort, Parameters
from preflearn.models.mallows.samplers.latent.layout import (
    FOCUS,
    Buffers,
    Group,
    lay_out,
    members_of,
    new_buffers,
    subgroup,
)
from preflearn.models.mallows.samplers.search import Point
from preflearn.permutations.distances import CAYLEY, FOOTRULE, HAMMING, KENDALL, SPEARMAN, ULAM

if TYPE_CHECKING:
    from preflearn.models.mallows.posterior import MallowsPosterior

# About how many pairs that are not neighbours are checked for near ties.
_FAR_PAIRS = 150


class Engine:
    """The kernel, with all that is the same for every chain on some evidence."""

    def __init__(self, posterior: "MallowsPosterior", evidence: Evidence) -> None:
        self.clusters, n = posterior.model.clusters, evidence.n_items
        whole, people = lay_out(evidence, posterior.mistakes.kind)
        priors = posterior.dispersion, posterior.mistakes, float(posterior.model.weight_prior)
        self.problem = kernels.Problem(posterior.distance, whole, people, *priors)
        distance, width = posterior.distance, len(whole.counts)
        degree = len(whole.repeats) / (n * people.size)
        self.soft = posterior.mistakes.kind != NONE
        # Under these distances, a far swap costs no more than a near one.
        self.rugged = distance in (CAYLEY, HAMMING, ULAM)
        walks = not self.rugged and not self.soft and n <= walk.MOST_ITEMS
        self.walks = walks and degree > 0.5
        extra = {KENDALL: 0.02 * min(n, 100), CAYLEY: 4 + 0.2 * n, ULAM: 0.5 * n * (1 + n // 64)}
        edges = 1 + n / 30 if whole.masks.size else 3 * degree
        each = 0.7 + edges + (2 + n / 10) * self.walks + extra.get(distance, 0)
        self.sweep_seconds = 1e-9 * n * (100 + width * each) + 3e-7
        self.sweeps = 4 if self.clusters == 1 else 8
        # The positions whose swap is a small change. Cayley and Hamming have no neighbours.
        gaps = range(1, 2 + _FAR_PAIRS // n * (distance in (CAYLEY, HAMMING)))
        self.pairs = np.array([(p, p + gap) for gap in gaps for p in range(n - gap)])

    def new_state(self, point: Point) -> State:
        """Everyone in the first cluster, at the ranking that the evidence holds."""
        problem, n = self.problem, point.orders.shape[1]
        return {
            "orders": point.orders.astype(np.int32),
            **{name: getattr(point, name).copy() for name in Parameters._fields[1:]},
            "ranks": problem.whole.ranks.copy(),
            "labels": np.zeros(problem.people.size, dtype=np.int32),
            "effort": np.array([2.0 - self.walks, n, n - 1, 4 * self.walks]),
            "focus": np.arange(n).repeat(FOCUS),
        }

    def effort(self, state: State, power: float = 1.0) -> Effort:
        leaps = 0.3 if self.problem.distance == ULAM else 0.01
        period, reach, joint_reach, passes = state["effort"].tolist()
        return Effort(self.sweeps, int(period), reach, joint_reach, int(passes), leaps, power)

    def aim(self, state: State, draws: Array) -> None:
        """Spend the joint moves on the ranks that are slow to mix, over gaps as wide as they vary.

        `draws` are ranks of shape (chain, draw, cluster, item).
        """
        ranks = draws.reshape(-1, *draws.shape[2:])
        n, variance = ranks.shape[2], ranks.var(axis=0)
        strides = (np.diff(draws, axis=1).astype(float) ** 2).mean(axis=(0, 1))
        # About the square of the draws that each rank takes to forget, within reason.
        need = np.minimum(variance / (strides + 0.01), 10) ** 2
        if not self.rugged:
            state["effort"][2] = np.clip(2 * np.sqrt(variance.max()), 1.1, n - 1)
        some = ranks[:: 1 + len(ranks) // 100]
        by_position = np.bincount(some.ravel() - 1, np.broadcast_to(need, some.shape).ravel())
        share = np.cumsum(by_position + 0.5 * by_position.mean() + 1e-9)
        state["focus"][:] = np.searchsorted(
            share / share[-1] * n * FOCUS, np.arange(n * FOCUS) + 0.5
        )

    def tune(self, state: State) -> None:
        """Swap items about as far apart as rankings stray from their consensus."""
        n, size = state["orders"].shape[1], self.problem.people.size
        if self.rugged:
            return
        some = slice(0, size, 1 + size // 200)
        homes = np.argsort(state["orders"], axis=1)[state["labels"][some]]
        stray = np.abs(state["ranks"].T[some] - homes).mean()
        state["effort"][1] = min(max(3 * stray, 2), n - 1)
        state["effort"][3] = min(max(0.7 * stray**2, 2), 32) * self.walks

    def run(
        self,
        stream: Array,
        state: State,
        effort: Effort,
        thin: int,
        draws: int = 1,
        modes: Array | None = None,
    ) -> tuple[Parameters, Array]:
        """Draws of the parameters, and of the total distance."""
        problem = self.at(state)
        now = Parameters(*(state[name] for name in Parameters._fields))
        kept = Parameters(*(np.empty((draws, *array.shape), array.dtype) for array in now))
        modes, totals = now.orders[:0] if modes is None else modes, np.empty(draws)
        buffers = self.buffers()._replace(focus=state["focus"])
        kernels.advance(
            stream, problem, now, state["labels"], effort, modes, buffers, thin, kept, totals
        )
        return kept, totals

    def buffers(self) -> Buffers:
        return new_buffers(self.problem.distance, self.problem.whole, walks=self.walks)

    def at(self, state: State) -> kernels.Problem:
        """The problem with a chain's rankings in it."""
        return self.problem._replace(whole=self.problem.whole._replace(ranks=state["ranks"]))

    def cluster(self, state: State, cluster: int) -> tuple[Group, Buffers]:
        """A copy of one cluster's columns, and working space for it."""
        group = subgroup(self.at(state).whole, members_of(state["labels"], cluster))
        buffers = new_buffers(self.problem.distance, group, walks=self.walks)
        kind = self.problem.mistakes.kind
        fill_penalties(kind, state["mistakes"], FORBIDDEN, 1.0, buffers.penalties)
        return group, buffers

    def trapped(self, state: State) -> bool:
        """Whether the noise of the latent rankings could outvote a swap in the consensus."""
        n = state["orders"].shape[1]
        change = {FOOTRULE: 2, SPEARMAN: n / 2}.get(self.problem.distance, 1)
        sizes = np.bincount(state["labels"], minlength=self.clusters)
        return bool((sizes * np.minimum(change * np.exp(state["log_rates"]), 1) ** 2 > 40).any())

    def gains(self, stream: Array, state: State) -> Array:
        """The three rows of `swap_gains`, each by cluster and pair."""
        effort, found = self.effort(state)._replace(sweeps=48), []
        for cluster, order in enumerate(state["orders"]):
            group, buffers = self.cluster(state, cluster)
            rate = math.exp(state["log_rates"][cluster])
            arguments = group, order, self.pairs, rate, effort, buffers
            found.append(swap_gains(stream, self.problem, *arguments))
        return np.stack(found, axis=1)

    def polish(self, stream: Array, state: State) -> bool:
        """Swap the pairs in each consensus that the likelihood prefers swapped, if any."""
        changed = False
        for order, gains in zip(state["orders"], self.gains(stream, state)[0], strict=True):
            while gains[best := int(np.argmax(gains))] > 3:
                order[self.pairs[best]], changed = order[self.pairs[best, ::-1]], True
                gains[self.overlapping(best)] = 0
        return changed

    def overlapping(self, pair: int) -> Array:
        """Which pairs share a position with this one."""
        return np.asarray(np.isin(self.pairs, self.pairs[pair]).any(axis=1))
