"""The sampler of a mixture with a given number of clusters."""

from dataclasses import dataclass

import numpy as np

from preflearn.arrays import Array
from preflearn.inference import Draws
from preflearn.inference.mixtures import normalized
from preflearn.inference.searching import SearchingSampler, SearchState
from preflearn.models.scores.mixture.landscape import ScoreLandscape
from preflearn.models.scores.mixture.moves import Moves, Walker
from preflearn.models.scores.predictors.base import Predictor

_SEARCH_SECONDS = 0.15
_BURN_IN_STEPS = 100
_SLICE_SECONDS = 0.1


@dataclass
class MixtureState(SearchState[Walker]):
    walker: Walker


class MixtureSampler(SearchingSampler[Walker]):
    """It searches for the best mode, plans its moves there, and tunes them as it burns in."""

    state_type = MixtureState
    state_version = "score mixture 1"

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
        parts = self.prior.split(trace.points)
        named = self.predictor.draws(parts.coefficients.reshape(-1, self.predictor.size))
        found = {name: each.reshape(draws, -1, *each.shape[1:]) for name, each in named.items()}
        found["weights"] = normalized(parts.log_weights)
        found["log_likelihood"] = trace.log_likelihoods
        for parameter, held in zip(self.prior.shared, parts.shared.T, strict=True):
            found[parameter.name] = parameter.value(held)
        return found | self.prior.cluster.named_parameters(parts.own)
