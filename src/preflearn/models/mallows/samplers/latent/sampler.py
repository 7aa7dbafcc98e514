"""The chain with a full ranking for each person: any data, distance and number of clusters."""

import math
from dataclasses import dataclass

import numpy as np

from preflearn.arrays import Array
from preflearn.inference import Draws
from preflearn.inference.convergence import NEARLY_CONSTANT_SD
from preflearn.inference.diagnostics import diagnose
from preflearn.inference.searching import SearchState
from preflearn.models.mallows.choose_sampler import STUCK_ESS, STUCK_STEPS, LatentMoves
from preflearn.models.mallows.parameters import Options, Parameters
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.latent import near_ties, tempering
from preflearn.models.mallows.samplers.latent.search import LatentLandscape
from preflearn.models.mallows.samplers.latent.swap_gains import is_trapped
from preflearn.models.mallows.samplers.latent.walker import Walker
from preflearn.models.mallows.samplers.search import MallowsSearcher
from preflearn.results.ranks import ranks_of_order
from preflearn.stopping import affordable

# The first two stages of the burn-in. Any further ones look at near ties.
_SETTLING, _AIMING = range(2)
_SECONDS_A_STAGE = 0.2
_SETTLING_STEPS = 10
_FEWEST_AIMING_STEPS = 12
_MOST_AIMING_STEPS = 40
# One sweep in 2 or in 4 makes the joint move, by whether α or the ranks have more effective draws.
_OFTEN = 2
_SELDOM = 4
_ALPHA_BEHIND = 0.5
_ALPHA_AHEAD = 3
_DRAWS_OF_DISTANCE = 100


@dataclass
class LatentState(SearchState[Walker]):
    walker: Walker


class LatentSampler(MallowsSearcher[Walker]):
    """Sweeps of swaps, to which a chain adds crossings or tempering when it needs them."""

    state_type = LatentState
    state_version = "mallows latent 1"
    landscape: LatentLandscape

    def __init__(self, profiles: Profiles, options: Options, moves: LatentMoves) -> None:
        self.options = options
        self.moves = moves
        self.landscape = LatentLandscape(profiles, options, moves)
        self.stepper = self.landscape.stepper
        self.step_seconds = self.stepper.step_seconds
        self.state_bytes = self.stepper.problem.columns.size * (7 * options.n_items + 30)
        self.draw_bytes = options.draw_bytes

    def new_walker(self, parameters: Parameters) -> Walker:
        return self.stepper.new_walker(parameters)

    def confer(self, states: list[SearchState[Walker]]) -> bool:
        again = super().confer(states)
        for number, state in enumerate(states):
            state.walker.side = number % 2 == 1
        return again

    def burn_in(self, state: SearchState[Walker], stage: int) -> bool:
        if stage == _SETTLING:
            side = state.walker.side
            state.walker = self.landscape.settled(state.stream, state.walker.parameters)
            state.walker.side = side
            self._run_and_tune(state, 1, _SETTLING_STEPS)
            return False
        if stage == _AIMING:
            kept = self._run_and_tune(state, _FEWEST_AIMING_STEPS, _MOST_AIMING_STEPS)
            self.stepper.aim([state.walker], ranks_of_order(kept.orders)[None])
            return not (self.moves.crossings and is_trapped(self.stepper, state.walker))
        return near_ties.survey(state.stream, self.stepper, state.walker)

    def advance(self, state: SearchState[Walker], draws: int, thin: int) -> Draws:
        stream = state.stream
        stepper = self.stepper
        walker = state.walker
        if walker.ladder is not None:
            kept = tempering.run(stream, stepper, walker, walker.ladder, thin, draws)
            return self.options.draws_of(kept, {})
        modes = None
        if self.options.clusters == 1:
            modes = self.landscape.split(state.search.modes.points).orders[:, 0].astype(np.int32)
        crossings = walker.crossings
        if crossings is not None and crossings.chances.any():
            kept, totals = near_ties.run(stream, stepper, walker, crossings, thin, draws, modes)
        else:
            kept, totals = stepper.run(stream, walker, stepper.effort(walker), thin, draws, modes)
        return self.options.draws_of(kept, {"within_distance": totals})

    def retune(self, states: list[SearchState[Walker]], draws: Draws, steps: int) -> bool:
        """Shift effort to whichever mixes worse, ranks or α. Temper if the ranks are stuck."""
        walkers = [state.walker for state in states]
        shape = *draws["alpha"].shape[:2], -1
        _, sd, _, ess = diagnose(draws["consensus"].reshape(shape))
        ranks_ess = ess[sd > NEARLY_CONSTANT_SD].min(initial=np.inf)
        _, _, _, alpha_ess = diagnose(draws["alpha"].reshape(shape))
        self.stepper.aim(walkers, draws["consensus"].reshape(*shape, self.options.n_items))
        if not self.moves.neighbour_swaps:
            balance = alpha_ess.min() / ranks_ess
            for walker in walkers:
                if balance < _ALPHA_BEHIND:
                    walker.tuning.joint_period = _SELDOM
                elif balance > _ALPHA_AHEAD:
                    walker.tuning.joint_period = _OFTEN
        stuck = ranks_ess < STUCK_ESS and steps > STUCK_STEPS
        if stuck and self.moves.tempering and walkers[0].ladder is None:
            return self._add_ladders(walkers, float(np.median(draws["alpha"])))
        return False

    def seconds_per_step(self, state: SearchState[Walker]) -> float:
        walker = state.walker
        if walker.ladder is not None:
            return self.step_seconds * (1 + len(walker.ladder.log_rates))
        return self.step_seconds + near_ties.seconds_per_step(self.stepper, walker.crossings)

    def cut_short(self, state: SearchState[Walker]) -> SearchState[Walker]:
        # Draws that cannot pass anyway are not worth the wait for crossings.
        state.walker.crossings = None
        return super().cut_short(state)

    def total_distances(self, stream: Array, start: Parameters, thin: int, seconds: float) -> Array:
        """Draws of everyone's distance from her consensus, by a short run of about `seconds`."""
        walker = self.landscape.settled(stream, start)
        draws = affordable(_DRAWS_OF_DISTANCE, thin * self.step_seconds, seconds)
        _, totals = self.stepper.run(stream, walker, self.stepper.effort(walker), thin, draws)
        return totals[draws // 5 :]

    def _run_and_tune(self, state: SearchState[Walker], fewest: int, most: int) -> Parameters:
        steps = affordable(most, self.step_seconds, _SECONDS_A_STAGE, fewest)
        walker = state.walker
        kept, _ = self.stepper.run(state.stream, walker, self.stepper.effort(walker), 1, steps)
        self.stepper.tune(walker)
        return kept

    def _add_ladders(self, walkers: list[Walker], alpha: float) -> bool:
        """False if a ladder down from `alpha` would be too long."""
        table = self.stepper.problem.dispersion.table
        log_rate = math.log(alpha / self.options.n_items)
        log_rates = tempering.rungs_below(table, log_rate, self.landscape.profiles.n_people)
        if not len(log_rates):
            return False
        for walker in walkers:
            walker.ladder = tempering.new_ladder(walker, log_rates)
        return True
