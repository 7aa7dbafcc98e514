"""The posterior of a mixture with a given number of clusters."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.data import Dataset
from preflearn.errors import DataError
from preflearn.inference import Draws, Quantity, State
from preflearn.inference.cluster_labels import (
    mixture_quantities,
    relabel,
    surplus_notes,
)
from preflearn.inference.mixtures import check_cluster_count
from preflearn.inference.objective import differenced
from preflearn.inference.searching import SearchingSampler, SearchState
from preflearn.models.scores.mixture import moves
from preflearn.models.scores.mixture.ballots import gather
from preflearn.models.scores.mixture.density import (
    Target,
    log_density,
    new_work,
    normalized,
    split,
)
from preflearn.models.scores.mixture.individuals import LuceIndividuals
from preflearn.models.scores.mixture.landscape import LuceLandscape
from preflearn.models.scores.mixture.moves import (
    DURATION,
    LOG_STEP,
    STEPS_TUNED,
    SWEEP_CHANCE,
)
from preflearn.models.scores.predictors.base import score_draws
from preflearn.results import Fit, Individuals
from preflearn.results.posterior import SelfSampling

_SEARCH_SECONDS = 0.15
_TUNING_STEPS = 100
_MOST_FOR_MATRIX = 800
# Above this correlation between sweeps, trajectories are worth their cost.
_SLOW = 0.8


class MixturePosterior(SelfSampling):
    """What finite and Dirichlet-process mixtures share."""

    def __init__(
        self, model: Any, data: Dataset, kind: str, clusters: int, weight_shape: float
    ) -> None:
        self.electorate = people = gather(data)
        if not people.n_people:
            raise DataError("No assessor prefers any item to another, so there is nothing to fit.")
        n, ballots, shape = len(data.items), people.ballots, model.prior().shape
        self.target = Target(ballots, n, clusters, shape, float(weight_shape))
        self.seconds = people.seconds * math.ceil(clusters / 8)
        details = [model.name, kind, *["ties as unknown orders"] * bool(ballots.tied.any())]
        notes = people.notes
        if len(ballots.entries) == 2 * np.count_nonzero(ballots.counts):
            notes += ("Nobody compared more than one pair, so the data cannot tell groups apart.",)
        super().__init__(model, data, ", ".join([*details, model.prior().describe()]), notes)
        tied = np.repeat(ballots.counts, np.diff(ballots.starts))[ballots.tied]
        repeated = 2e-7 * float((tied * ballots.stages[ballots.tied]).sum())
        self.sweep_seconds = 4 * self.seconds + 1e-7 * clusters * n + repeated
        self.state_bytes = 8 * (len(ballots.counts) + ballots.longest) * (clusters + 8)
        self.draw_bytes = 10 * clusters * (n + 1)

    def run(self, state: State, draws: int, thin: int, learning: float = 0.0) -> moves.Kept:
        point, clusters = state["point"], self.target.clusters
        kept = moves.Kept(
            np.empty((draws, len(point))), np.empty(draws), np.empty((draws, clusters))
        )
        tuned = state["root"], state["tuning"], learning
        moves.advance(
            state["stream"], self.target, new_work(self.target), point, *tuned, thin, kept
        )
        return kept

    def individuals(self, fit: Fit, data: Dataset) -> Individuals:
        return LuceIndividuals(fit, data, self.electorate if data is self.data else gather(data))

    def parameters(self, draws: Draws) -> dict[str, Array]:
        weights = draws["weights"]
        return {f"weight[{c}]": weights[..., c] for c in range(weights.shape[2])}


@dataclass
class FiniteState(SearchState[State]):
    walker: dict  # type: ignore[type-arg]


class FinitePosterior(SearchingSampler[State], MixturePosterior):
    """Gibbs sweeps, with Hamiltonian trajectories where those alone would crawl."""

    state_type = FiniteState
    state_version = "searching arrays"
    landscape: LuceLandscape

    def __init__(self, model: Any, data: Dataset) -> None:
        super().__init__(
            model, data, f"{model.clusters} clusters", model.clusters, model.weight_prior
        )
        check_cluster_count(model.clusters, self.electorate.n_people)
        self.landscape = LuceLandscape(self.target, self.seconds, _SEARCH_SECONDS)
        size = self.landscape.size
        self.dense = size <= _MOST_FOR_MATRIX
        self.step_seconds = self.sweep_seconds + 12 * (self.seconds + 2e-10 * size**2 * self.dense)
        self.state_bytes += 24 * size * (size if self.dense else 8)

    def walker_at(self, stream: Array, point: Array, best: Array) -> State:
        tuning = np.zeros(4)
        tuning[SWEEP_CHANCE] = 1
        root = np.zeros((len(point) if self.dense else 1, len(point)))
        return {"point": point.copy(), "root": root, "tuning": tuning}

    def burn_in(self, chain: SearchState[State], stage: int) -> bool:
        state = chain.walker | {"stream": chain.stream}
        tuning = state["tuning"]
        if stage == 0:
            self._plan(state)
            return False
        steps = int(np.clip(0.1 / self.step_seconds, 1, 10))
        self.run(state, 1, steps, 3 / (3 + tuning[STEPS_TUNED]) ** 0.75)
        tuning[STEPS_TUNED] += steps
        return bool(tuning[STEPS_TUNED] >= _TUNING_STEPS)

    def advance(self, chain: SearchState[State], draws: int, thin: int) -> Draws:
        state = chain.walker | {"stream": chain.stream}
        kept = self.run(state, draws, thin)
        scores, log_weights = split(kept.points, self.target.clusters)
        others = {"weights": normalized(log_weights), "log_likelihood": kept.values}
        return score_draws(scores) | others

    def align(self, draws: Draws) -> Draws:
        return relabel(draws, ("consensus", "scores", "weights"))

    def remarks(self, draws: Draws) -> tuple[str, ...]:
        return surplus_notes(draws)

    def quantities(self, draws: Draws) -> list[Quantity]:
        items, clusters = self.data.items, range(self.target.clusters)
        own = [
            Quantity(f"score in cluster {c}", draws["scores"][:, :, c], "item", items)
            for c in clusters
        ]
        return mixture_quantities(draws, items, own)

    def _plan(self, state: State) -> None:
        """At the mode, choose the moves and scale the trajectories."""
        mode, work = state["point"].copy(), new_work(self.target)
        curvature = np.empty(len(mode))

        def gradient(point: Array) -> Array:
            slopes = np.empty(len(point))
            log_density(self.target, work, point, 1.0, slopes, curvature)
            return slopes

        here, scale = gradient(mode), curvature.copy()
        # Sweeps forget at the rate at which EM converges, which power iteration finds.
        push, rate = generator(state["stream"]).normal(size=len(mode)), 0.0
        # Trajectories do nothing for a spare cluster, which a few sweeps all but empty.
        self.run(state, 1, int(np.clip(0.2 / self.sweep_seconds, 1, 100)))
        weights = normalized(split(state["point"], self.target.clusters)[1])
        tiny = weights < min(0.01, 20 / self.electorate.n_people)
        for _ in range(16):
            blocks = (split(each, self.target.clusters) for each in (push, scale))
            for block, precisions in zip(*blocks, strict=True):
                block -= np.average(block, -1, precisions, keepdims=True)
                block[tiny] = 0
            rate = math.sqrt((push**2 * scale).sum()) + 1e-100
            push /= rate
            push += (gradient(mode + 1e-4 * push) - here) / (1e-4 * scale)
        if rate > _SLOW:
            least = np.minimum(scale, 0.3)
            state["root"][:] = (
                moves.inverse_root(differenced(gradient, mode), least)
                if self.dense
                else 1 / np.sqrt(scale)
            )
            step = min(0.8, len(mode) ** -0.25)
            state["tuning"][[DURATION, LOG_STEP, SWEEP_CHANCE]] = 2.0, math.log(step), 0.5
