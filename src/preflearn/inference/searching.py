"""Chains that search for the best mode before they sample."""

from abc import abstractmethod

import numpy as np

from preflearn.arrays import Array
from preflearn.inference import Sampler, State
from preflearn.inference.mode_search import (
    NEGLIGIBLE,
    Landscape,
    best_modes,
    new_search,
    revisit,
    search_step,
)

# Modes are searched for afresh once the data have grown by this share since the last search.
_STALE = 0.1
_UNCLIMBED = -1e300


class SearchingSampler(Sampler[State]):
    """Each chain searches for modes on its own, and then learns of those that the others found.

    A chain whose best mode is far below another's starts from that one. Between modes of about
    the same height the chains have to move by themselves, or they do not pass as converged.
    """

    landscape: Landscape
    confers = True

    @abstractmethod
    def state_at(self, stream: Array, point: Array, best: Array) -> State:
        """The sampler's own part of the state at `point`. `best` is the best point known."""

    @abstractmethod
    def burn_in(self, state: State, stage: int) -> bool:
        """Stage 0, 1, ... of settling and tuning. Returns whether it was the last."""

    def start(self, stream: Array) -> State:
        point, search = self.landscape.fresh(stream), new_search(self.landscape)
        # A chain that is stopped before its first climb still needs a mode to answer from.
        search["modes"][0] = np.append(_UNCLIMBED, point)
        common = {"stream": stream, "stage": np.array([-1]), "growth": np.zeros(1)} | search
        return common | self.state_at(stream, point, point)

    def inherit(self, state: State, earlier: State, growth: float) -> None:
        """After a little more data, climb again from the modes known, and search no further."""
        growth += float(earlier.get("growth", [_STALE])[0])
        modes = earlier.get("modes", np.empty(0))
        if growth < _STALE and modes.shape == state["modes"].shape:
            state["growth"][:] = growth
            revisit(self.landscape, state, modes)

    def warm_up(self, state: State) -> bool:
        (stage,) = state["stage"]
        if stage < 0:
            return search_step(self.landscape, state["stream"], state)
        state["stage"] += 1
        return self.burn_in(state, int(stage))

    def cut_short(self, state: State) -> State:
        if state["stage"][0] >= 0:
            return state
        best = state["modes"][0, 1:]
        return state | self.state_at(state["stream"], best, best)

    def confer(self, states: list[State]) -> bool:
        if states[0]["stage"][0] >= 0:
            return False
        modes = best_modes([state["modes"] for state in states], self.landscape)
        floor = modes[0, 0] - NEGLIGIBLE / 5 - self.landscape.tolerance
        for state in states:
            own = state["modes"][0] if state["modes"][0, 0] > floor else modes[0]
            state.update(self.state_at(state["stream"], own[1:], modes[0, 1:]))
            state["modes"][:], state["stage"][:] = modes, 0
        return True
