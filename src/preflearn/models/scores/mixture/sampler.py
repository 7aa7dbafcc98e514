"""The sampler of a mixture with a given number of clusters."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np

from preflearn.arrays import Array
from preflearn.inference import Draws
from preflearn.inference.mixtures import normalized
from preflearn.inference.mode_search import MOST_MODES, Modes
from preflearn.inference.searching import SearchingSampler, SearchState
from preflearn.inference.states import copied
from preflearn.models.scores.mixture.jumps import Basins, nearest
from preflearn.models.scores.mixture.landscape import ScoreLandscape
from preflearn.models.scores.mixture.moves import Moves, Walker
from preflearn.models.scores.predictors.base import Predictor

_SEARCH_SECONDS = 0.15
_BURN_IN_STEPS = 100
_SLICE_SECONDS = 0.1
# A search goes on while its restarts find modes that contend, but for at most this many more.
_MOST_FURTHER_RESTARTS = 4
# In log density. A mode that is lower by this much may still be the wider one.
_CONTENDING = 10.0
_COMPARABLE = 4.0


def contenders(modes: Modes, within: float = _CONTENDING) -> Array:
    """The modes whose mass may matter."""
    return modes.within(within).points


@dataclass
class MixtureState(SearchState[Walker]):
    """`known` has the contenders after the latest restart. `restarts` counts the further ones."""

    walker: Walker
    known: Array | None = None
    restarts: int = 0


class MixtureSampler(SearchingSampler[Walker]):
    """It searches for the best mode, plans its moves there, and tunes them as it burns in."""

    landscape: ScoreLandscape
    state_type = MixtureState
    state_version = "score mixture 2"

    def __init__(self, moves: Moves, predictor: Predictor) -> None:
        self.moves = moves
        self.predictor = predictor
        self.prior = moves.mixture.prior
        # A spread that is learned would shrink to nothing at a mode, so the search holds it.
        self.landscape = ScoreLandscape(moves.mixture.under(self.prior.fixed()), _SEARCH_SECONDS)
        self.step_seconds = moves.step_seconds
        self.suits_threads = moves.mixture.suits_threads
        self.state_bytes = moves.state_bytes
        self.draw_bytes = 10 * self.prior.size

    def walker_at(self, stream: Array, point: Array, best: Array) -> Walker:
        return self.moves.walker_at(point)

    def warm_up(self, state: SearchState[Walker]) -> bool:
        if state.stage is not None:
            return super().warm_up(state)
        assert isinstance(state, MixtureState)
        search = state.search
        restarts_left = search.restarts_left
        super().warm_up(state)
        if search.restarts_left < restarts_left:
            found = contenders(search.modes)
            if (
                search.finished
                and state.restarts < _MOST_FURTHER_RESTARTS
                and self._has_news(found, state.known)
            ):
                search.restarts_left = 1
                state.restarts += 1
            state.known = found
        return search.finished

    def _has_news(self, found: Array, known: Array | None) -> bool:
        same = self.landscape.same
        return known is None or not all(any(same(mode, old) for old in known) for mode in found)

    def confer(self, states: list[SearchState[Walker]]) -> bool:
        """The chains start at different modes, so that they disagree unless their jumps work.

        If there may be more such modes than are kept, each stays at its own.
        """
        if not super().confer(states):
            return False
        modes = states[0].search.modes
        basins = self.moves.basins_at(contenders(modes))
        starts = contenders(modes, _COMPARABLE)
        for state, start in zip(states, cycle(starts)):
            if len(starts) < MOST_MODES:
                state.walker = self.moves.walker_at(start)
            state.walker.basins = copied(basins)
        return True

    def burn_in(self, state: SearchState[Walker], stage: int) -> bool:
        walker = state.walker
        if stage == 0:
            self.moves.plan(state.stream, walker)
            return False
        left = _BURN_IN_STEPS - walker.steps_burnt
        steps = int(np.clip(_SLICE_SECONDS / self.step_seconds, 1, left))
        self.moves.walk(state.stream, walker, 1, steps, tunes=True)
        walker.steps_burnt += steps
        return steps == left

    def advance(self, state: SearchState[Walker], draws: int, thin: int) -> Draws:
        trace = self.moves.walk(state.stream, state.walker, draws, thin)
        return self.named(trace.points, trace.log_likelihoods, state.walker.basins)

    def named(self, points: Array, log_likelihoods: Array, basins: Basins | None) -> Draws:
        """Points (rows) as draws. "mode" numbers the nearest of the `basins`."""
        draws = len(points)
        parts = self.prior.split(points)
        named = self.predictor.draws(parts.coefficients.reshape(-1, self.predictor.size))
        found = {name: each.reshape(draws, -1, *each.shape[1:]) for name, each in named.items()}
        found["weights"] = normalized(parts.log_weights)
        found["log_likelihood"] = log_likelihoods
        found["mode"] = np.zeros(draws, dtype=np.int8)
        if basins is not None:
            found["mode"][:] = [nearest(self.prior, each, basins.modes).mode for each in points]
        for parameter, held in zip(self.prior.shared, parts.shared.T, strict=True):
            found[parameter.name] = parameter.value(held)
        return found | self.prior.cluster.named_parameters(parts.own)
