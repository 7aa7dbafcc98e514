"""Chains that search for the best mode before they sample."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from itertools import cycle
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from preflearn.arrays import Array
from preflearn.inference import Sampler
from preflearn.inference.mode_search import NEGLIGIBLE, Landscape, Modes, Search, best_modes

Walker = TypeVar("Walker")

# Modes are searched for afresh once the data have grown by this share since the last search.
_STALE_GROWTH = 0.1
# A mode gets a chain if it is no further than this below the best of all.
_RIVAL = NEGLIGIBLE / 5


@dataclass
class SearchState(Generic[Walker]):
    """The state of a chain that searches first.

    A sampler's `state_type` is a subclass that declares the type of its `walker`.

    Attributes:
        search: Once the chains have conferred, its modes are those that any of them found.
        walker: Where the chain is, and its tuning.
        stage: The next stage of burning in, or None until the chains have conferred.
        growth: The share by which the data have grown since the last full search.
    """

    stream: Array
    search: Search
    walker: Walker
    stage: int | None = None
    growth: float = 0.0


class SearchingSampler(Sampler[SearchState[Walker]]):
    """Each chain searches for modes on its own, and then learns of those that the others found.

    They start spread over the modes that may rival the best. Between those they have to move by
    themselves, or they do not pass as converged.
    """

    state_type: ClassVar[type[SearchState[Any]]]
    landscape: Landscape
    confers = True

    @abstractmethod
    def walker_at(self, stream: Array, point: Array, best: Array) -> Walker:
        """A walker at `point`, sharing no array with it. `best` is the best point known."""

    @abstractmethod
    def burn_in(self, state: SearchState[Walker], stage: int) -> bool:
        """Stage 0, 1, ... of settling and tuning. Returns whether it was the last."""

    def start(self, stream: Array) -> SearchState[Walker]:
        point = self.landscape.fresh(stream)
        search = Search.new(self.landscape)
        # A chain that is stopped before its first climb still needs a mode to answer from.
        search.modes = Modes(np.array([-math.inf]), point[None])
        return self.state_type(stream, search, self.walker_at(stream, point, point))

    def inherit(
        self, state: SearchState[Walker], earlier: SearchState[Walker], growth: float
    ) -> None:
        """After a little more data, climb again from the modes known, and search no further."""
        growth += earlier.growth
        same_layout = earlier.search.modes.points.shape[1] == self.landscape.size
        if growth < _STALE_GROWTH and same_layout:
            state.growth = growth
            state.search.revisit(earlier.search.modes)

    def warm_up(self, state: SearchState[Walker]) -> bool:
        if state.stage is None:
            if not state.search.finished:
                state.search.step(self.landscape, state.stream)
            return state.search.finished
        finished = self.burn_in(state, state.stage)
        state.stage += 1
        return finished

    def confer(self, states: list[SearchState[Walker]]) -> bool:
        if states[0].stage is not None:
            return False
        found = [state.search.modes for state in states]
        modes, noise = self.landscape.compared(states[0].stream, best_modes(found, self.landscape))
        starts = self._starts(found, modes, noise)
        for state, start in zip(states, cycle(starts)):
            state.walker = self.walker_at(state.stream, start, modes.points[0])
            state.search.modes = Modes(modes.heights.copy(), modes.points.copy())
            state.stage = 0
        return True

    def cut_short(self, state: SearchState[Walker]) -> SearchState[Walker]:
        if state.stage is None:
            best = state.search.modes.points[0]
            state.walker = self.walker_at(state.stream, best, best)
        return state

    def _starts(self, found: list[Modes], modes: Modes, noise: float) -> list[Array]:
        """Distinct modes that may rival the best: first the chains' own, then any others."""
        same = self.landscape.same
        depth = _RIVAL + noise
        floor = modes.best_height - depth - self.landscape.tolerance
        own_rivals = [own.points[0] for own in found if self._height(own, modes) >= floor]
        starts: list[Array] = []
        for point in [*own_rivals, *modes.within(depth).points]:
            if not any(same(point, start) for start in starts):
                starts.append(point)
        return starts

    def _height(self, own: Modes, pooled: Modes) -> float:
        """Of a chain's best mode. An estimate gives way to the closer look at the pooled modes."""
        if not self.landscape.noise:
            return own.best_height
        is_own = [self.landscape.same(own.points[0], point) for point in pooled.points]
        return float(pooled.heights[is_own].max(initial=-math.inf))
