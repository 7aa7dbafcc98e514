"""Each assessor's own ranking, drawn on demand given the draws of a fit."""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.random import generator, new_stream
from preflearn.data import Dataset
from preflearn.inference import State
from preflearn.inference.mixtures import mix
from preflearn.models.mallows.likelihood.marginal import summed_out
from preflearn.models.mallows.profiles import Evidence
from preflearn.models.mallows.samplers import proposals as moves
from preflearn.models.mallows.samplers.latent import kernels
from preflearn.models.mallows.samplers.latent.kernels import Effort, Parameters, Problem
from preflearn.models.mallows.samplers.latent.layout import Buffers, carry
from preflearn.models.mallows.samplers.latent.stepper import Engine
from preflearn.models.mallows.samplers.search import Point
from preflearn.results import Fit, Individuals

if TYPE_CHECKING:
    from preflearn.models.mallows.posterior import MallowsPosterior

# Few assessors get many rankings each, and very many get as many as the fit has effective draws.
_RANKS_IN_ALL = 3e7
_RANKS_IN_A_BATCH = 2**24
_MOST_STEPS = 128
_STREAM = 2**20


class MallowsIndividuals(Individuals):
    """For each draw of the fit, latent rankings follow the consensus and mix afresh."""

    def __init__(
        self, posterior: "MallowsPosterior", fit: Fit, data: Dataset, evidence: Evidence
    ) -> None:
        self.posterior, self.evidence, self.seed = posterior, evidence, fit.settings.seed
        count, n = evidence.cells.shape
        available = math.prod(fit.draws["alpha"].shape[:2])
        wanted = np.clip(_RANKS_IN_ALL / (count * n), fit.settings.min_ess, 8 * available)
        self.points = posterior.points(fit.run.draws, int(wanted))
        self.copies = round(wanted / len(self.points.orders))
        each = self.copies * len(self.points.orders) * n
        batches = math.ceil(count / max(1, _RANKS_IN_A_BATCH // each))
        super().__init__(data, evidence.profiles, math.ceil(count / batches), fit.settings.threads)

    def draw(self, batch: int) -> Array:
        return self._follow(batch)[0]

    def memberships(self) -> Array:
        return np.asarray(self._memberships[self.profiles])

    @cached_property
    def _memberships(self) -> Array:
        count, clusters = len(self.evidence.counts), self.points.orders.shape[1]
        if clusters == 1:
            return np.ones((count, 1))
        if (profiles := summed_out(self.evidence, self.posterior.distance)) is None:
            batches = range(math.ceil(count / self.batch_size))
            labels = (self._follow(batch)[1][..., None] for batch in batches)
            return np.concatenate([(some == np.arange(clusters)).mean(axis=1) for some in labels])
        draws = len(self.points.orders)
        used = range(
            0, draws, math.ceil(draws / np.clip(2e7 / self.evidence.cells.size, 100, draws))
        )
        total = np.zeros((clusters, count))
        for point in map(self.points.at, used):
            fits = self.posterior.fits(new_stream(self.seed), self.evidence, profiles, point)
            total += mix(fits, point.log_weights)[1]
        return total.T / len(used)

    def _follow(self, batch: int) -> tuple[Array, Array]:
        """Ranks (profile, draw, item) and cluster labels (profile, draw)."""
        start, (count, n) = batch * self.batch_size, self.evidence.cells.shape
        rows = np.arange(start, min(start + self.batch_size, count))
        if self.evidence.settled[rows].all() and self.points.orders.shape[1] == 1:
            return self.evidence.ranks[rows, None] + np.int16(1), np.zeros((len(rows), 1))
        stream = new_stream(self.seed, _STREAM, batch)
        some = self.evidence.take(np.repeat(rows, self.copies), np.ones(len(rows) * self.copies))
        engine = Engine(self.posterior, some)
        state = self._settled(stream, engine, some, self.points.at(0))
        effort = engine.effort(state, 0.0)
        steps = _relaxation_steps(stream, engine, state, effort)
        shape = len(some.counts), len(self.points.orders)
        ranks, labels = np.empty((*shape, n), dtype=np.int16), np.empty(shape, dtype=np.int16)
        problem, now = engine.at(state), Parameters(*(state[name] for name in Parameters._fields))
        spare = Parameters(*(array[None].copy() for array in now))
        buffers = engine.buffers()
        _follow(
            stream, problem, Parameters(*self.points), now, spare, state["labels"], effort, steps,
            buffers, ranks, labels,
        )  # fmt: skip
        return ranks.reshape(len(rows), -1, n), labels.reshape(len(rows), -1)

    def _settled(self, stream: Array, engine: Engine, some: Evidence, point: Point) -> State:
        state = engine.new_state(point)
        if len(point.orders) > 1:
            profiles = summed_out(some, self.posterior.distance)
            fits = self.posterior.fits(stream, some, profiles, point, 0)
            noise = generator(stream).gumbel(size=fits.shape)
            state["labels"][:] = np.argmax(fits + point.log_weights[:, None] + noise, axis=0)
        engine.run(stream, state, engine.effort(state, 0.0), 16)
        engine.tune(state)
        return state


def _relaxation_steps(stream: Array, engine: Engine, state: State, effort: Effort) -> int:
    """Steps after which rankings have forgotten where they were: twice as many add little."""
    steps, before = 1, -1.0
    while steps < _MOST_STEPS:
        start = state["ranks"].astype(np.float32)
        engine.run(stream, state, effort, steps)
        moved = float(((state["ranks"] - start) ** 2).sum())
        if moved <= 1.15 * before and steps > 2:
            break
        steps, before = 2 * steps, moved
    return steps // 2


@kernel
def _follow(
    stream: Array,
    problem: Problem,
    draws: Parameters,
    now: Parameters,
    spare: Parameters,
    labels: Array,
    effort: Effort,
    steps: int,
    buffers: Buffers,
    out: Array,
    out_labels: Array,
) -> None:
    ranks, alike, totals = problem.whole.ranks, problem.people.alike, np.empty(1)
    for draw in range(len(draws.orders)):
        for j, c in enumerate(labels):
            carried = out[j, draw]
            carry(
                ranks, j, alike[:, j], now.orders[c], draws.orders[draw, c], carried, buffers.slots
            )
            moves.copy(carried, ranks[:, j])
        for c in range(len(now.orders)):
            moves.copy(draws.orders[draw, c], now.orders[c])
        moves.copy(draws.log_rates[draw], now.log_rates)
        moves.copy(draws.log_weights[draw], now.log_weights)
        moves.copy(draws.mistakes[draw], now.mistakes)
        kernels.advance(
            stream, problem, now, labels, effort, now.orders[:0], buffers, steps, spare, totals
        )
        for j, c in enumerate(labels):
            out_labels[j, draw] = c
            for item in range(len(ranks)):
                out[j, draw, item] = ranks[item, j] + 1
