"""Samplers of smooth posteriors: independent proposals where those work, and else Hamiltonian."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.inference.chain import SLICE_SECONDS
from preflearn.inference.hmc import (
    MOST_LEAPS,
    Hamiltonian,
    StepTuning,
    first_step,
    new_tuning,
    tuned,
)
from preflearn.inference.metrics import MatrixMetric, displaced
from preflearn.inference.objective import Objective
from preflearn.inference.optimize import Maximum
from preflearn.inference.proposals import LaplaceProposals, Proposals, Queue
from preflearn.inference.sampler import Draws, Sampler

# Early in the tuning a step may be tiny, and a whole trajectory of them would be wasted.
MOST_LEAPS_IN_TUNING = 24
# Chains start this many standard deviations from the mode, so that R-hat has something to see.
_START_SPREAD = 1.3
_DENSE_DURATION = 1.8
_DIAGONAL_DURATION = 2.2
# With a dense metric, the first guess at the step is close, and chains start where they belong.
_DENSE_TUNING_STEPS = 40
# A trajectory that falls this far below the mode, for each parameter, has diverged.
_DIVERGENCE = 1000
_SLOW_STEP_SECONDS = 0.002


@dataclass
class SmoothState:
    """The state of a `SmoothSampler`.

    Attributes:
        queue: None unless the chain runs on independent proposals.
        hurried: True only in a copy that gives a stopped fit its provisional draws.
    """

    stream: Array
    point: Array
    tuning: StepTuning
    queue: Queue | None
    hurried: bool = field(default=False, kw_only=True)


State = TypeVar("State", bound=SmoothState)


class SmoothSampler(Sampler[State]):
    """Each chain tries a batch of `proposals`, and tunes its `moves` if they fit badly.

    Both ways are exact, so chains may differ in which they take.

    Attributes:
        tuning_steps: The length of the warm-up.
    """

    proposals: Proposals | None
    tuning_steps: int = 80

    @abstractmethod
    def moves(self, random: np.random.Generator, state: State, *, tune: bool) -> Iterator[Array]:
        """Take one step after another, and yield the state's point after each."""

    def name_draws(self, points: Array, stream: Array) -> Draws:
        """Points (rows) as named draws. A model says here what they mean."""
        return {"point": points}

    def warm_up(self, state: State) -> bool:
        random = generator(state.stream)
        if self.proposals is not None and state.tuning.moves == 0:
            state.queue = self.proposals.trial(random)
            if state.queue is not None:
                return True
        moves = self.moves(random, state, tune=True)
        steps = max(1, int(SLICE_SECONDS / self.step_seconds))
        for _ in range(min(steps, self.tuning_steps - state.tuning.moves)):
            next(moves)
        return state.tuning.moves >= self.tuning_steps

    def advance(self, state: State, draws: int, thin: int) -> Draws:
        random = generator(state.stream)
        if state.hurried:
            points = np.array([self.start(state.stream).point for _ in range(draws)])
        elif self.proposals is not None and state.queue is not None:
            points = self.proposals.advance(random, state.queue, draws, thin)
        else:
            points = np.empty((draws, len(state.point)))
            moves = self.moves(random, state, tune=False)
            for step in range(draws * thin):
                points[step // thin] = next(moves)
        return self.name_draws(points, state.stream)

    def cut_short(self, state: State) -> State:
        """Where steps are slow, fresh starts show the approximation's spread at next to no cost."""
        return replace(state, hurried=self.step_seconds > _SLOW_STEP_SECONDS)


class HamiltonianSampler(SmoothSampler[SmoothState]):
    """The sampler of any `Objective`, with scales from the normal approximation at its mode.

    Args:
        guide: As in `Hamiltonian`.
        mode: Its information gives a dense metric. Without any, the metric is the target's own.
        wide: Whether the target reaches beyond its approximation, where proposals would not look.
    """

    state_type = SmoothState
    state_version = "hamiltonian 1"

    def __init__(
        self, target: Objective, guide: Objective, mode: Maximum, *, wide: bool = False
    ) -> None:
        self.mode = mode.point
        self.dense = mode.information is not None
        self.proposals = None
        if mode.information is None:
            self.metric = guide.metric(mode.point)
        else:
            self.metric = MatrixMetric.dense(mode.information)
            self.tuning_steps = _DENSE_TUNING_STEPS
            if not wide:
                self.proposals = LaplaceProposals(target, mode.point, self.metric)
        duration = _DENSE_DURATION if self.dense else _DIAGONAL_DURATION
        floor = mode.value - _DIVERGENCE * target.size
        self.hamiltonian = Hamiltonian(target, guide, duration, floor)
        self.step_seconds = self._seconds_at(first_step(target.size))
        self.suits_threads = self.proposals is not None or target.suits_threads
        self.state_bytes = 64 * target.size
        self.draw_bytes = 10 * target.size

    def start(self, stream: Array) -> SmoothState:
        units = _START_SPREAD * generator(stream).standard_normal(len(self.mode))
        point = displaced(self.metric, self.mode, units)
        return SmoothState(stream, point, new_tuning(first_step(len(point))), queue=None)

    def moves(
        self, random: np.random.Generator, state: SmoothState, *, tune: bool
    ) -> Iterator[Array]:
        hamiltonian = self.hamiltonian
        if tune:
            # The guide alone is close enough to tune on.
            guide = hamiltonian.guide
            hamiltonian = Hamiltonian(guide, guide, hamiltonian.duration, hamiltonian.floor)
        most_leaps = MOST_LEAPS_IN_TUNING if tune else MOST_LEAPS
        place = hamiltonian.place(state.point)
        while True:
            step = state.tuning.trial if tune else state.tuning.settled
            place, acceptance = hamiltonian.move(random, place, self.metric, step, most_leaps)
            state.point = place.point
            if tune:
                state.tuning = tuned(state.tuning, acceptance)
            yield state.point

    def seconds_per_step(self, state: SmoothState) -> float:
        return max(self.step_seconds, self._seconds_at(state.tuning.settled))

    def take_over(
        self, state: SmoothState, earlier: SmoothState, source: "HamiltonianSampler"
    ) -> bool:
        """Put a new state where a chain of a similar posterior is. True if it is then tuned."""
        if earlier.queue is not None or self.dense != source.dense:
            return False
        state.point = earlier.point + (self.mode - source.mode)
        state.tuning = earlier.tuning
        return True

    def _seconds_at(self, step: float) -> float:
        return self.hamiltonian.seconds(self.metric, step) + 5e-8 * len(self.mode)
