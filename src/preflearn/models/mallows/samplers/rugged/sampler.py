"""The chain for rugged posteriors: each distance's own moves, tempered, and jumps between modes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.deadline import out_of_time
from preflearn.inference import Draws, Sampler
from preflearn.models.mallows.parameters import Options, Parameters
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.rugged import ladder
from preflearn.models.mallows.samplers.rugged.cayley import CayleyMoves
from preflearn.models.mallows.samplers.rugged.cayley_pairs import CayleyPairMoves
from preflearn.models.mallows.samplers.rugged.hamming import HammingMoves
from preflearn.models.mallows.samplers.rugged.ladder import CHAIN, Replicas
from preflearn.models.mallows.samplers.rugged.modes import Modes, best_modes, propose_jump
from preflearn.models.mallows.samplers.rugged.moves import Moves
from preflearn.models.mallows.samplers.rugged.tuning import FIRST_RUNGS, MOST_RUNGS, Tuner, focus_of
from preflearn.models.mallows.samplers.rugged.ulam import UlamMoves
from preflearn.models.mallows.samplers.rugged.ulam_lists import UlamListMoves
from preflearn.models.mallows.samplers.table.optima import good_order
from preflearn.permutations.distances import HAMMING, ULAM
from preflearn.stopping import affordable, new_flag, run_stoppable

_SWEEPS_TO_CLIMB = 10
_STAGES = 6
_STEPS_A_STAGE = 20
_HIGH_QUANTILE = 0.95
_STEPS_A_JUMP = 3
_DRAWS_OF_DISTANCE = 100
# At this log rate no move that costs anything is made.
_FROZEN = 20.0


def _moves_for(profiles: Profiles, options: Options) -> Moves[Any]:
    if options.distance == HAMMING:
        return HammingMoves(profiles, options)
    if options.distance == ULAM:
        return (UlamMoves if profiles.complete.all() else UlamListMoves)(profiles, options)
    if profiles.edges.size:
        return CayleyPairMoves(profiles, options)
    return CayleyMoves(profiles, options)


@dataclass
class RuggedState:
    """Where a chain is, and how it moves.

    Attributes:
        refusals, steps: Since the ladder was last set: each pair of rungs' sum of chances to
            refuse a trade, and the steps.
        stage: Of the warm-up.
    """

    stream: Array
    replicas: Replicas
    modes: Modes
    refusals: Array
    steps: int = 0
    stage: int = 0


class RuggedSampler(Sampler[RuggedState]):
    """The chains share no findings, so they agree only if each finds the best modes by itself."""

    state_type = RuggedState
    state_version = "mallows rugged 1"

    def __init__(self, profiles: Profiles, options: Options) -> None:
        self.profiles = profiles
        self.options = options
        self.dispersion = options.dispersion
        self.moves = _moves_for(profiles, options)
        self.first_rungs = FIRST_RUNGS if self.moves.tempered else 0
        self.step_seconds = (1 + self.first_rungs) * self.moves.sweep_seconds
        self.state_bytes = 2 * MOST_RUNGS * max(profiles.blocks.size, self.moves.own.size)
        self.draw_bytes = options.draw_bytes
        self.tuner = Tuner(self.moves, options.n_items) if self.moves.tempered else None

    def start(self, stream: Array) -> RuggedState:
        """At a good order for resampled people, with some people's own rankings on the rungs."""
        random = generator(stream)
        profiles = self.profiles
        resampled = good_order(profiles, self.options.distance, random.gamma(1 + profiles.people))
        rows = random.choice(len(profiles), self.first_rungs, p=profiles.people / profiles.n_people)
        own = np.argsort(profiles.blocks[rows] + random.random((len(rows), profiles.n_items)))
        replicas = self.moves.swept(
            stream, np.vstack([resampled, own]), self.options.first_log_rate
        )
        modes = Modes(replicas.orders[:1].copy(), np.ones(1))
        return RuggedState(stream, replicas, modes, np.zeros(max(self.first_rungs - 1, 0)))

    def warm_up(self, state: RuggedState) -> bool:
        """Climb from every start, temper and tune the ladder in stages, and climb again."""
        if state.stage == 0:
            self._fit_rate(state)
            state.replicas = self._climbed(state).take(np.arange(1 + self.first_rungs))
            state.replicas.tries[:] = self.moves.tries(self.moves.free_acceptance)
            self._fit_rate(state)
            if self.tuner is not None:
                self.tuner.set_first(state.replicas)
        elif state.stage <= _STAGES:
            self._tune(state, self.advance(state, _STEPS_A_STAGE, 1)["alpha"])
        else:
            self._climbed(state)
        state.stage += 1
        return state.stage > _STAGES + 1

    def advance(self, state: RuggedState, draws: int, thin: int) -> Draws:
        kept = _parameters(state.replicas).room_for(draws)
        stop = new_flag()
        seconds = draws * thin * self.seconds_per_step(state)
        run_stoppable(stop, seconds, self._advance, state, thin, kept, stop)
        # No list has an item at these positions, so any order of them is as likely.
        idle = kept.orders[:, 0, self.moves.filled :]
        generator(state.stream).permuted(idle, axis=1, out=idle)
        return self.options.draws_of(kept, {})

    def retune(self, states: list[RuggedState], draws: Draws, steps: int) -> bool:
        focus = focus_of(draws["consensus"])
        for state, alpha in zip(states, draws["alpha"], strict=True):
            self._tune(state, alpha)
            state.replicas.focus[:] = focus
            self._climbed(state)
        return False

    def seconds_per_step(self, state: RuggedState) -> float:
        return 2e-5 + len(state.replicas.orders) * self.moves.sweep_seconds

    def total_distances(self, stream: Array, start: Parameters, thin: int, seconds: float) -> Array:
        """Where people keep own rankings: draws of their total distance, for about `seconds`."""
        alone = self.moves.swept(stream, start.orders, start.log_rates[0])
        alone.mistakes[:] = start.mistakes
        alone.tries[:] = self.moves.tries(0.0)
        space = self.moves.new_space(1)
        # The rankings settle for the first half, with the rate held.
        steps = affordable(_DRAWS_OF_DISTANCE * thin, 4 * self.moves.sweep_seconds, seconds)
        totals = np.empty(2 * steps)
        for step in range(2 * steps):
            self.moves.sweep(stream, alone, space, new_flag())
            if step >= steps:
                self._move_chain(stream, alone)
            totals[step] = alone.totals[CHAIN]
        return totals[steps:]

    def best_order(self, draws: Array) -> Array:
        """For complete rankings: the best that a good order, or the best `draws`, lead to."""
        stream = new_stream(0)
        orders = np.argsort(np.unique(draws.reshape(-1, draws.shape[-1]), axis=0))
        batches = np.array_split(orders, 1 + len(orders) // MOST_RUNGS)
        totals = np.concatenate(
            [self.moves.swept(stream, some, _FROZEN).totals for some in batches]
        )
        guess = good_order(self.profiles, self.options.distance, self.profiles.people)
        starts = np.vstack([guess, orders[np.argsort(totals)[:FIRST_RUNGS]]])
        found = self.moves.swept(
            stream, starts, _FROZEN, int(_SWEEPS_TO_CLIMB * self.moves.tries(0.0))
        )
        return np.asarray(found.orders[np.argmin(found.totals)], dtype=np.int64)

    def _advance(self, state: RuggedState, thin: int, kept: Parameters, stop: Array) -> None:
        replicas = state.replicas
        space = self.moves.new_space(len(replicas.orders))
        for draw in range(len(kept.orders)):
            for _ in range(thin):
                if stop[0]:
                    break
                self._step(state, space, stop)
            for part, now in zip(kept, _parameters(replicas), strict=True):
                part[draw] = now

    def _step(self, state: RuggedState, space: Any, stop: Array) -> None:
        stream = state.stream
        replicas = state.replicas
        self.moves.sweep(stream, replicas, space, stop)
        state.steps += 1
        ladder.trade_rungs(stream, replicas, state.steps, state.refusals)
        nearest = self._move_chain(stream, replicas)
        # The effort may depend on the rate, which a sweep leaves alone.
        replicas.tries[CHAIN] = replicas.tries[nearest]
        if len(state.modes.orders) > 1 and state.steps % _STEPS_A_JUMP == 0:
            self._jump(state)

    def _move_chain(self, stream: Array, replicas: Replicas) -> int:
        people = self.profiles.n_people
        return ladder.move_chain(stream, replicas, self.moves.kinds, self.dispersion, people)

    def _jump(self, state: RuggedState) -> None:
        now = state.replicas
        order = now.orders[CHAIN].copy()
        threshold = propose_jump(state.stream, state.modes, order)
        if np.array_equal(order, now.orders[CHAIN]):
            return
        trial = self.moves.swept(state.stream, order[None], now.log_rates[CHAIN])
        if ladder.heights(now, CHAIN)[CHAIN] - ladder.heights(trial, CHAIN)[CHAIN] < threshold:
            now.orders[CHAIN] = order
            now.totals[CHAIN] = trial.totals[CHAIN]
            now.tallies[CHAIN] = trial.tallies[CHAIN]

    def _fit_rate(self, state: RuggedState) -> None:
        """Draw the chain's rate given its order, from wherever that rate is."""
        alone = Replicas(*(part[:1] for part in state.replicas))
        for _ in range(_SWEEPS_TO_CLIMB):
            if not out_of_time():
                self._move_chain(state.stream, alone)

    def _climbed(self, state: RuggedState) -> Replicas:
        """Where all its orders get to at the chain's rate, best first. They give its new modes."""
        if self.moves.own.size:
            # Own rankings hide how high an order is, and would refuse every jump.
            return state.replicas
        orders = np.vstack([state.replicas.orders, state.modes.orders])
        tries = _SWEEPS_TO_CLIMB * self.moves.tries(self.moves.free_acceptance / 4)
        climbers = self.moves.swept(
            state.stream, orders, state.replicas.log_rates[CHAIN], int(tries)
        )
        heights = ladder.heights(climbers, CHAIN)
        state.modes = best_modes(climbers.orders, heights, self.moves.filled)
        return climbers.take(np.argsort(-heights, kind="stable"))

    def _tune(self, state: RuggedState, alpha: Array) -> None:
        if self.tuner is None or not state.steps:
            return
        visited = math.log(np.quantile(alpha, _HIGH_QUANTILE) / self.options.n_items)
        state.replicas = self.tuner.retuned(state.replicas, state.steps, state.refusals, visited)
        state.refusals = np.zeros(len(state.replicas.orders) - 2)
        state.steps = 0


def _parameters(replicas: Replicas) -> Parameters:
    """The chain's."""
    chain = slice(CHAIN, CHAIN + 1)
    mistakes = replicas.mistakes[replicas.names[CHAIN]]
    return Parameters(replicas.orders[chain], replicas.log_rates[chain], np.zeros(1), mistakes)
