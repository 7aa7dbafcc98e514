"""The posterior of scores on random walks."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.data import Dataset
from preflearn.data.periods import Periods
from preflearn.inference import Draws, Quantity, State
from preflearn.inference.matrices import one_blas_thread
from preflearn.models.scores.connectivity import separate_groups
from preflearn.models.scores.over_time import walk_kernels as kernels
from preflearn.models.scores.over_time.laplace import Walks
from preflearn.models.scores.predictors.base import score_draws
from preflearn.models.scores.predictors.knots import over_knots
from preflearn.results.over_time import DynamicPosterior
from preflearn.results.posterior import SelfSampling

if TYPE_CHECKING:
    from preflearn.models.scores.over_time.bradley_terry import DynamicBradleyTerry

_TUNING_STEPS = 60


class WalkPosterior(SelfSampling, DynamicPosterior):
    """Its draws include "step", and "knots": each item's score in the periods when it has data."""

    model: "DynamicBradleyTerry"

    def __init__(self, model: "DynamicBradleyTerry", data: Dataset) -> None:
        self.periods = periods = Periods.of(data, model.period)
        static = model.static.likelihood(data, merge=False)
        self.knots, self.term = over_knots(static, data, periods)
        self.others, self.debuts = static.parameters, self.knots.periods[self.knots.starts[:-1]]
        title = ", ".join([f"Dynamic Bradley-Terry over {periods.describe()}", *static.details])
        notes = (*periods.notes, *static.notes, *separate_groups(static, data.items))
        super().__init__(model, data, title, notes)
        size = len(self.knots)
        self.step_seconds = (self.term.seconds + 1e-8 * size) * (8 + 2 * size**0.25)
        self.state_bytes, self.draw_bytes = 120 * size, 8 * size + 10 * len(data.items)

    @cached_property
    def mode(self) -> Walks:
        """Found on first use, since a loaded fit needs it only to resume."""
        with one_blas_thread():
            walks = Walks(self.knots, self.term, self.others)
            walks.settle(self.model.step, self.model.score_sd)
        return walks

    @cached_property
    def problem(self) -> kernels.Problem:
        mode, pairs, periods = self.mode, self.term.pairs, self.knots.periods
        return kernels.Problem(
            *pairs.columns,
            self.term.effects,
            self.term.tie or -1,
            *(mode.links, mode.anchors, mode.curvature, mode.point),
            mode.curvature * mode.point + mode.pull(mode.point),
            *(periods, np.argsort(periods, kind="stable")),
            mode.mean_step * (self.model.step is None),
        )

    def start(self, stream: Array) -> State:
        random, mode = generator(stream), self.mode
        log_step = math.log(mode.step) + 0.3 * random.normal() * (self.model.step is None)
        # A draw from the prior, shrunk to about the width that the data leave.
        rises = random.standard_normal(len(self.knots)) * np.sqrt(self.knots.gaps)
        noise = np.append(math.exp(log_step) * rises, np.zeros(len(self.others)))
        point = mode.point + noise / np.sqrt(2 + mode.curvature * mode.step**2)
        tuning = np.array([log_step, -0.25 * math.log(mode.size), -1.0, 0.0])
        return {"stream": stream, "point": point, "tuning": tuning}

    def warm_up(self, state: State) -> bool:
        self._advance(state, 1, int(np.clip(0.1 / self.step_seconds, 1, _TUNING_STEPS)), True)
        return bool(state["tuning"][kernels.TUNED] >= _TUNING_STEPS)

    def advance(self, state: State, draws: int, thin: int) -> Draws:
        points, steps = self._advance(state, draws, thin, False)
        held = zip(self.others, points[:, len(self.knots) :].T, strict=True)
        found = {"knots": points[:, : len(self.knots)].astype(np.float32), "step": steps}
        found |= {each.name: each.value(values.copy()) for each, values in held}
        return found | self.draws_at(found, self.periods.count - 1, state["stream"])

    def draws_at(self, draws: Draws, position: int, stream: Array) -> Draws:
        random = generator(stream)
        return score_draws(self.knots.scores(draws["knots"], draws["step"], position, random))

    def quantities(self, draws: Draws) -> list[Quantity]:
        latest = Quantity("score", draws["scores"], "item", self.data.items)
        every = Quantity("score", draws["knots"], "item", _KnotNames(self))
        return [*super().quantities(draws), latest, every]

    def _advance(self, state: State, draws: int, thin: int, adapt: bool) -> tuple[Array, Array]:
        points, log_steps = np.empty((draws, len(state["point"]))), np.empty(draws)
        chain = state["stream"], self.problem, state["point"], state["tuning"]
        kernels.advance(*chain, adapt, thin, points, log_steps)
        return points, np.exp(log_steps)


class _KnotNames(Sequence[str]):
    """Names for the diagnostics, made only when they are read."""

    def __init__(self, posterior: WalkPosterior) -> None:
        self.knots, self.periods = posterior.knots, posterior.periods
        self.items = posterior.data.items

    def __len__(self) -> int:
        return len(self.knots)

    def __getitem__(self, k: Any) -> Any:
        return f"{self.items[self.knots.items[k]]}, {self.periods.label(self.knots.periods[k])}"
