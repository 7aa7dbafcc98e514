"""The hierarchical model's sampler. It mixes sweeps of single moves with trajectories."""

import math
from dataclasses import dataclass

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.data.ragged import offsets_of
from preflearn.deadline import out_of_time
from preflearn.inference import Draws, Sampler
from preflearn.inference.hmc import StepTuning, new_tuning, tuned
from preflearn.models.scores.likelihoods.pieces import pieces
from preflearn.models.scores.personal import sweeps
from preflearn.models.scores.personal.density import Hierarchy
from preflearn.models.scores.personal.predictor import OwnScores
from preflearn.models.scores.personal.prior import MeanPrior
from preflearn.models.scores.personal.trajectories import (
    MOST_LEAPS,
    Workspace,
    compiled_move,
    stoppable_move,
)
from preflearn.models.scores.predictors.base import score_draws

_WARM_UP_STEPS = 80
# Unless some own score has played this many games, only a share of the steps need a sweep.
_MANY_GAMES = 30
_SHARE_SWEPT = 1 / 3
# The longest that a kernel runs without a return to Python.
_MOST_SECONDS = 0.1
# For the cost of a step: a trajectory's usual duration, and an item's work besides its members.
_TYPICAL_DURATION = 4
_ITEM_WORK = 4
_START_SD = 0.5
_START_LOG_SHAPES = (-1.0, 1.5)


@dataclass
class HierarchicalState:
    """A chain's place, the tuning of its trajectories, and the widths of its means' steps."""

    stream: Array
    means: Array
    shape: float
    own: Array
    tuning: StepTuning
    widths: Array


class HierarchicalSampler(Sampler[HierarchicalState]):
    """Its draws are the means, as "scores", and "shape".

    Args:
        shape: The shape if it is fixed, or None to learn it.
        pooled: The scores if everyone shared them, near which the chains start.
    """

    state_type = HierarchicalState
    state_version = "hierarchical 1"

    def __init__(
        self, own_scores: OwnScores, prior: MeanPrior, shape: float | None, pooled: Array
    ) -> None:
        n_items = len(pooled)
        size = len(own_scores.items)
        n_pairs = len(own_scores.term.pairs)
        self.shape = shape
        self.pooled = pooled
        self.hierarchy = Hierarchy.of(own_scores, prior, learn_shape=shape is None)
        self.rivals = sweeps.Rivals.of(own_scores)
        self.by_item = self.hierarchy.by_item
        work = np.bincount(own_scores.items, 1 + np.diff(self.rivals.starts), n_items)
        self.work_by_item = offsets_of(_ITEM_WORK + work.astype(np.int64))
        self.share_swept = _SHARE_SWEPT if self.hierarchy.games.max(initial=0) < _MANY_GAMES else 1

        self.first_step = (1 + size) ** -0.25
        leap_seconds = 3e-7 + 3e-9 * (size + n_items) + 2e-9 * n_pairs
        self.stoppable = MOST_LEAPS * leap_seconds > _MOST_SECONDS
        leaps = min(_TYPICAL_DURATION / self.first_step, MOST_LEAPS)
        sweep_seconds = sweeps.RIVAL_SECONDS * float(self.work_by_item[-1])
        self.step_seconds = 3e-5 + leaps * leap_seconds + sweep_seconds
        self.state_bytes = 64 * (size + n_items)
        self.draw_bytes = 10 * n_items

    def start(self, stream: Array) -> HierarchicalState:
        random = generator(stream)
        items = self.hierarchy.items
        means = self.pooled + random.normal(0, _START_SD, len(self.pooled))
        return HierarchicalState(
            stream=stream,
            means=means,
            shape=float(self.shape or math.exp(random.uniform(*_START_LOG_SHAPES))),
            own=means[items] + random.normal(0, _START_SD, len(items)),
            tuning=new_tuning(self.first_step, longest=1.0),
            widths=2 / np.sqrt(1 + np.diff(self.by_item.starts)),
        )

    def warm_up(self, state: HierarchicalState) -> bool:
        random = generator(state.stream)
        work = Workspace.of(self.hierarchy)
        steps_left = _WARM_UP_STEPS - state.tuning.moves
        for _ in range(min(max(int(_MOST_SECONDS / self.step_seconds), 1), steps_left)):
            self._sweep(state, work, tuning_rate=2 / math.sqrt(9 + state.tuning.moves))
            acceptance = self._trajectory(state, work, random, state.tuning.trial)
            state.tuning = tuned(state.tuning, acceptance)
        return state.tuning.moves >= _WARM_UP_STEPS

    def advance(self, state: HierarchicalState, draws: int, thin: int) -> Draws:
        random = generator(state.stream)
        work = Workspace.of(self.hierarchy)
        means = np.empty((draws, len(self.pooled)))
        shapes = np.empty(draws)
        for draw in range(draws):
            for _ in range(thin):
                if self.stoppable and out_of_time():
                    break
                if random.random() < self.share_swept:
                    self._sweep(state, work)
                self._trajectory(state, work, random, state.tuning.settled)
            means[draw] = state.means
            shapes[draw] = state.shape
        return score_draws(means) | {"shape": shapes}

    def _sweep(self, state: HierarchicalState, work: Workspace, tuning_rate: float = 0.0) -> None:
        model = self.rivals, self.by_item, self.hierarchy.prior, self.hierarchy.learn_shape
        for start, stop in pieces(self.work_by_item, sweeps.RIVAL_SECONDS):
            place = state.means, state.shape, state.own
            state.shape = sweeps.sweep(
                start, stop, state.stream, *model, state.widths, tuning_rate, *place, work.own
            )

    def _trajectory(
        self, state: HierarchicalState, work: Workspace, random: np.random.Generator, step: float
    ) -> float:
        """Make the Hamiltonian move, and return the chance that it had."""
        random.standard_normal(out=work.momentum)
        move = stoppable_move if self.stoppable else compiled_move
        place = state.means, state.shape, state.own
        state.shape, acceptance = move(self.hierarchy, work, state.stream, step, *place)
        return acceptance
