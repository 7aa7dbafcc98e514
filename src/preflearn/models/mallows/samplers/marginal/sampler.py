"""The chain on the exact likelihood, for any number of clusters."""

from dataclasses import dataclass

import numpy as np

from preflearn.arrays import Array
from preflearn.inference import Draws
from preflearn.inference.mixtures import normalized
from preflearn.inference.mode_search import Modes, best_modes, find_best
from preflearn.inference.searching import SearchState
from preflearn.models.mallows.likelihood.marginal import Marginal
from preflearn.models.mallows.likelihood.mistakes import N_PARAMETERS
from preflearn.models.mallows.parameters import Options, Parameters, some_parameters
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.marginal import kernels
from preflearn.models.mallows.samplers.marginal.kernels import Gaussian, Kept
from preflearn.models.mallows.samplers.marginal.search import MarginalLandscape, reals_of
from preflearn.models.mallows.samplers.search import MallowsSearcher
from preflearn.stopping import affordable, run_stoppable

# The burn-in has three stages, each of so many steps or seconds.
_LAST_STAGE = 2
_STEPS_A_STAGE = 100
_SECONDS_A_STAGE = 0.2
_LEAST_REACH = 4
# Where fewer moves of the consensus than this are made, the effort is better spent on the rest.
_FROZEN_ACCEPTANCE = 0.01
_SCORING_STEPS = 10
# Jumps aim at low modes more often than their heights alone would ask, since they may be wider.
_JUMP_POWER = 0.5
_VISITS_COUNTED = 1000
_OFTEN = 0.01
# This is added to the information of each real, so that an empty cluster's stay near.
_PRIOR_INFORMATION = 0.5


@dataclass
class Walker:
    """Where a chain is, and how it moves.

    Attributes:
        order_moves, reach: The proposals for each consensus in a step, and their usual largest gap.
    """

    orders: Array
    reals: Array
    gaussian: Gaussian
    order_moves: int
    reach: int


@dataclass
class MarginalState(SearchState[Walker]):
    walker: Walker


class MarginalSampler(MallowsSearcher[Walker]):
    """Its `profiles` are those that `marginal` was made of."""

    state_type = MarginalState
    state_version = "mallows marginal 2"
    landscape: MarginalLandscape

    def __init__(self, profiles: Profiles, options: Options, marginal: Marginal) -> None:
        n = options.n_items
        self.options = options
        self.marginal = marginal
        self.dispersion = options.dispersion
        self.landscape = MarginalLandscape(profiles, options, marginal)
        self.step_seconds = marginal.seconds * options.clusters * (n + 6)
        self.state_bytes = 8 * len(marginal.people) * (10 * options.clusters + n // 4 + 6)
        self.draw_bytes = options.draw_bytes

    def new_walker(self, parameters: Parameters) -> Walker:
        n = self.options.n_items
        reals = reals_of(parameters)
        free = self.options.clusters if self.dispersion.fixed else len(reals)
        gaussian = Gaussian(np.eye(free), np.eye(free))
        orders = parameters.orders.astype(np.int32)
        return Walker(orders, reals, gaussian, order_moves=n, reach=min(n - 1, _LEAST_REACH))

    def burn_in(self, state: SearchState[Walker], stage: int) -> bool:
        walker = state.walker
        if stage == 0:
            self._fit_gaussian(walker)
        steps = affordable(_STEPS_A_STAGE, self.step_seconds, _SECONDS_A_STAGE)
        _, changes = self._advance(state, 1, steps)
        if stage < _LAST_STAGE:
            return False
        n = self.options.n_items
        acceptance = changes / (steps * self.options.clusters * walker.order_moves)
        walker.order_moves = n if acceptance > _FROZEN_ACCEPTANCE else 1 + n // 4
        walker.reach = _LEAST_REACH + int(acceptance * n)
        self._fit_gaussian(walker)
        return True

    def advance(self, state: SearchState[Walker], draws: int, thin: int) -> Draws:
        kept, _ = self._advance(state, draws, thin)
        log_rates, log_weights = np.split(kept.reals, 2, axis=1)
        no_mistakes = np.zeros((draws, N_PARAMETERS))
        parameters = Parameters(kept.orders, log_rates, log_weights, no_mistakes)
        return self.options.draws_of(parameters, {"log_likelihood": kept.log_likelihoods})

    def retune(self, states: list[SearchState[Walker]], draws: Draws, steps: int) -> bool:
        """Let the chains jump between the orders that they have often been at, modes or not."""
        landscape = self.landscape
        known = states[0].search.modes
        visits = some_parameters(draws, _VISITS_COUNTED)
        _, firsts, counts = np.unique(visits.orders, True, return_counts=True, axis=0)
        often = firsts[counts >= _OFTEN * len(visits.orders)]
        found = [known]
        for visit in map(visits.at, often):
            point = landscape.point_of(visit)
            if not any(landscape.same(point, mode) for mode in known.points):
                point = landscape.point_of(
                    landscape.aligned(np.array([known.points[0], point])).at(1)
                )
                height = landscape.ascend(point, widest=0, steps=_SCORING_STEPS)
                found.append(Modes(np.array([height]), point[None]))
        for state in states:
            state.search.modes = best_modes(found, landscape)
        return False

    def best_order(self, seed: int, threads: int | None) -> Array:
        """The consensus of one group that has the highest likelihood, by a fresh search."""
        best = find_best(self.landscape, seed, threads).points[0]
        return np.asarray(self.landscape.split(best).orders[0], dtype=np.int64)

    def _fit_gaussian(self, walker: Walker) -> None:
        """Laplace's approximation at the nearest mode of the reals."""
        clusters = self.options.clusters
        centre = walker.reals.copy()
        self.landscape.improve_reals(walker.orders, centre, _SCORING_STEPS)
        information = self.landscape.curvature(walker.orders, centre)
        # That of the standard normal prior on the mean of the log weights.
        information[clusters:, clusters:] += 1 / clusters**2
        size = len(walker.gaussian.root)
        values, vectors = np.linalg.eigh(information[-size:, -size:])
        values = np.abs(values) + _PRIOR_INFORMATION
        walker.gaussian.root[:] = vectors / np.sqrt(values)
        walker.gaussian.inverse_root[:] = (vectors * np.sqrt(values)).T

    def _advance(self, state: SearchState[Walker], draws: int, thin: int) -> tuple[Kept, int]:
        """The draws, and how often a consensus changed."""
        walker = state.walker
        heights, points = state.search.modes
        modes = self.landscape.aligned(points)
        # Before its first climb, a chain's only mode has no finite height.
        chances = normalized(np.nan_to_num(heights) * _JUMP_POWER)
        schedule = kernels.new_schedule(
            self.options.clusters,
            walker.order_moves,
            walker.reach,
            rates=not self.dispersion.fixed,
            jumps=len(points) > 1,
        )
        orders = np.empty((draws, *walker.orders.shape), dtype=np.int32)
        kept = Kept(orders, np.empty((draws, len(walker.reals))), np.empty(draws))
        mover = kernels.new_mover(self.marginal, walker.orders, walker.reals)
        changes = run_stoppable(
            mover.space.scratch.stop,
            draws * thin * self.step_seconds,
            kernels.advance,
            state.stream,
            mover,
            self.dispersion,
            self.options.weight_prior,
            walker.gaussian,
            schedule,
            kernels.Modes(modes.orders, reals_of(modes), chances),
            thin,
            kept,
        )
        return kept, changes
