"""The search and the sampler for data that need a full ranking for each assessor."""

import math
from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.inference import Draws, State
from preflearn.inference.convergence import NEARLY_CONSTANT_SD
from preflearn.inference.diagnostics import diagnose
from preflearn.inference.searching import SearchState
from preflearn.limits import check_memory
from preflearn.models.mallows.likelihood.mistakes import named
from preflearn.models.mallows.posterior import SearchedPosterior, own_part
from preflearn.models.mallows.samplers.latent import near_ties, tempering
from preflearn.models.mallows.samplers.latent.layout import one_each
from preflearn.models.mallows.samplers.latent.search import LatentLandscape
from preflearn.models.mallows.samplers.latent.stepper import Engine
from preflearn.models.mallows.samplers.search import Point
from preflearn.results.ranks import ranks_of_order

_STUCK_ESS, _STUCK_STEPS = 16, 2000


class LatentPosterior(SearchedPosterior):
    """Any data, any distance and any number of clusters."""

    landscape: LatentLandscape

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        evidence, clusters = self.evidence, self.model.clusters
        size = np.where(evidence.settled & (clusters == 1), 1, evidence.counts).sum()
        advice = "PlackettLuce and BradleyTerry need no ranking for each assessor."
        check_memory("A ranking for each assessor", 40.0 * size * (evidence.n_items + 2), advice)
        self.columns = one_each(evidence, mixture=clusters > 1)
        self.engine = Engine(self, self.columns)
        self.landscape = LatentLandscape(self)
        self.step_seconds = self.engine.sweep_seconds * self.engine.sweeps * min(clusters, 2)
        self.state_bytes = int(size) * (14 * evidence.n_items + 60)

    def chain_state(self, stream: Array, point: Point) -> State:
        return self.engine.new_state(point)

    def confer(self, states: list[SearchState[State]]) -> bool:
        again = super().confer(states)
        for number, state in enumerate(states):
            state.walker["side"] = np.array([number % 2])
        return again

    def burn_in(self, chain: SearchState[State], stage: int) -> bool:
        state = own_part(chain)
        stream = state["stream"]
        if stage > 1:
            return near_ties.survey(self.engine, state)
        if stage == 0:
            state.update(self.landscape.settle(stream, Point(*(state[n] for n in Point._fields))))
        steps = int(np.clip(0.2 / self.step_seconds, 1 + 11 * stage, 10 + 30 * stage))
        kept, _ = self.engine.run(stream, state, self.engine.effort(state), 1, steps)
        self.engine.tune(state)
        if stage:
            self.engine.aim(state, ranks_of_order(kept.orders)[None])
        # With few people and a rugged posterior, tempering does better than crossings.
        crosses = self.landscape.crowded or not self.engine.rugged
        return stage == 1 and not (crosses and self.engine.trapped(state))

    def retune(self, all_states: list[SearchState[State]], draws: Draws, steps: int) -> bool:
        """Shift effort to whichever mixes worse, ranks or alpha. Temper if the ranks are stuck."""
        states = [own_part(each) for each in all_states]
        chains, length = draws["alpha"].shape[:2]
        _, sd, _, ess = diagnose(draws["consensus"].reshape(chains, length, -1))
        alpha_ess = diagnose(draws["alpha"].reshape(chains, length, -1))[3]
        ranks_ess = ess[sd > NEARLY_CONSTANT_SD].min(initial=np.inf)
        ranks = draws["consensus"].reshape(chains, length, self.model.clusters, -1)
        for state in states:
            self.engine.aim(state, ranks)
            if not self.engine.walks:
                balance = alpha_ess.min() / ranks_ess
                period = state["effort"][0] * (2 if balance < 0.5 else 0.5 if balance > 3 else 1)
                state["effort"][0] = np.clip(period, 2, 4)
        stuck = ranks_ess < _STUCK_ESS and steps > _STUCK_STEPS
        if not stuck or self.model.clusters > 1 or "ladder" in states[0]:
            return False
        log_rate = math.log(np.median(draws["alpha"]) / self.evidence.n_items)
        log_rates = tempering.ladder(self.dispersion.table, log_rate, self.evidence.n_people)
        for state in states if len(log_rates) else ():
            tempering.add_copies(state, log_rates)
        return len(log_rates) > 0

    def cut_short(self, state: SearchState[State]) -> SearchState[State]:
        # Draws that cannot pass anyway are not worth the wait for crossings.
        state.walker.pop("crossings", None)
        return super().cut_short(state)

    def seconds_per_step(self, chain: SearchState[State]) -> float:
        state = chain.walker
        if "ladder" in state:
            return self.step_seconds * (1 + len(state["ladder"]))
        return self.step_seconds + near_ties.seconds_per_step(self.engine, state)

    def advance(self, chain: SearchState[State], draws: int, thin: int) -> Draws:
        state = own_part(chain)
        modes, totals = None, np.empty(0)
        if self.model.clusters == 1:
            modes = self.landscape.split(state["modes"]).orders[:, 0].astype(np.int32)
        if "ladder" in state:
            kept = tempering.run(self.engine, state, draws, thin)
        elif near_ties.seconds_per_step(self.engine, state):
            kept, totals = near_ties.run(self.engine, state, draws, thin, modes)
        else:
            effort = self.engine.effort(state)
            kept, totals = self.engine.run(state["stream"], state, effort, thin, draws, modes)
        extra = {"within_distance": totals}
        draws_ = self.named(ranks_of_order(kept.orders), kept.log_rates, kept.log_weights, extra)
        return draws_ | named(self.mistakes.kind, kept.mistakes)
