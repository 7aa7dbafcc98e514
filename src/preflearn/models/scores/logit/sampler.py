"""The mixed logit's sampler: each person's move, and then two kinds of move of the population."""

from dataclasses import dataclass

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.deadline import out_of_time
from preflearn.inference import Draws, Sampler
from preflearn.inference.chain import SLICE_SECONDS
from preflearn.models.scores.logit.carried import CarriedMoves, CarriedTuning
from preflearn.models.scores.logit.centred import drawn_coefficients, explained
from preflearn.models.scores.logit.covariance import Covariance
from preflearn.models.scores.logit.draws import Recorder
from preflearn.models.scores.logit.own_moves import OwnMove, OwnTuning, first_standing
from preflearn.models.scores.logit.panels import Panel, Standing
from preflearn.models.scores.logit.prior import FIXED_SD, Population, PopulationPrior

_WARM_UP_STEPS = 100
_START_SD = 0.5
# For the cost of a step: how often it evaluates the likelihood, and its other work.
_EVALUATIONS = 8
_STEP_SECONDS = 5e-4
_PANEL_SECONDS = 4e-4
_UTILITY_SECONDS = 5e-8


@dataclass
class LogitState:
    """A chain's population, and for each panel its people and the tuning of their moves."""

    stream: Array
    population: Population
    standings: list[Standing]
    own_tunings: list[OwnTuning]
    carried_tuning: CarriedTuning


class LogitSampler(Sampler[LogitState]):
    """Its draws are those of `Recorder`. No person's utilities are kept."""

    state_type = LogitState
    state_version = "mixed logit 1"

    def __init__(self, panels: list[Panel], prior: PopulationPrior, recorder: Recorder) -> None:
        self.panels = panels
        self.prior = prior
        self.recorder = recorder
        self.covariates = np.hstack([panel.covariates for panel in panels])
        self.n_items = len(recorder.basis.matrix)
        n_utilities = self.n_items * self.covariates.shape[1]
        in_python = _STEP_SECONDS + _PANEL_SECONDS * len(panels)
        in_arrays = _EVALUATIONS * sum(panel.seconds for panel in panels)
        in_arrays += _UTILITY_SECONDS * n_utilities
        self.step_seconds = in_python + in_arrays
        self.suits_threads = in_arrays > in_python
        self.state_bytes = 24 * n_utilities
        self.draw_bytes = 8 * self.n_items * (5 + 2 * len(self.covariates))
        self.draw_bytes += 4 * self.n_items * len(prior.loading_scales)

    def start(self, stream: Array) -> LogitState:
        random = generator(stream)
        coefficients = np.zeros((self.n_items, len(self.covariates)))
        coefficients[:, 0] = random.normal(0, _START_SD, self.n_items)
        sds = np.full(self.n_items, FIXED_SD)
        if self.prior.learns_sds:
            sds *= _START_SD * np.exp(random.normal(0, _START_SD))
        variances = self.prior.loading_scales
        relative = random.normal(0, _START_SD * np.sqrt(variances), (len(sds), len(variances)))
        population = Population(coefficients, Covariance(sds[:, None] * relative, sds))
        starts = [first_standing(random, panel, population) for panel in self.panels]
        standings = [standing for standing, _ in starts]
        own_tunings = [tuning for _, tuning in starts]
        return LogitState(stream, population, standings, own_tunings, CarriedTuning.new())

    def warm_up(self, state: LogitState) -> bool:
        random = generator(state.stream)
        steps_left = _WARM_UP_STEPS - state.carried_tuning.step.moves
        for _ in range(min(max(int(SLICE_SECONDS / self.step_seconds), 1), steps_left)):
            self._step(random, state, tune=True)
        return state.carried_tuning.step.moves >= _WARM_UP_STEPS

    def advance(self, state: LogitState, draws: int, thin: int) -> Draws:
        random = generator(state.stream)
        populations = []
        for _ in range(draws):
            for _ in range(thin):
                self._step(random, state, tune=False)
            populations.append(state.population)
        return self.recorder.draws(populations)

    def _step(self, random: np.random.Generator, state: LogitState, *, tune: bool) -> None:
        population = state.population
        for number, panel in enumerate(self.panels):
            if out_of_time():
                return
            move = OwnMove(panel, population, state.own_tunings[number])
            state.standings[number] = move(random, state.standings[number], tune=tune)

        own = np.hstack([standing.own for standing in state.standings])
        precisions = self.prior.drawn_precisions(random, population)
        coefficients = drawn_coefficients(
            random, population, precisions.coefficients, own, self.covariates
        )
        population = Population(coefficients, population.covariance)
        deviations = own - population.centres(self.covariates)
        shifts = self.recorder.basis.shifts
        start = explained(random, self.prior, precisions.loadings, shifts, population, deviations)

        carry = CarriedMoves(self.panels, self.prior, precisions, start)
        moved = carry(random, state.standings, state.carried_tuning, tune=tune)
        state.population, state.standings = moved
