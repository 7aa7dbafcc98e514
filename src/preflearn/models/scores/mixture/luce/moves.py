"""Gibbs sweeps and rebirths, with Hamiltonian moves only where those alone would crawl."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.deadline import out_of_time
from preflearn.inference.hmc import Hamiltonian
from preflearn.inference.mixtures import normalized
from preflearn.inference.objective import information_times
from preflearn.models.scores.mixture.jumps import jump
from preflearn.models.scores.mixture.luce.mixture import LuceMixture
from preflearn.models.scores.mixture.luce.rebirth import log_marginals, new_rebirth, reborn
from preflearn.models.scores.mixture.luce.sweep import gibbs_sweep, new_sweep
from preflearn.models.scores.mixture.moves import DURATION, Moves, Trace, Walker
from preflearn.stopping import run_stoppable

# Above this correlation between sweeps, trajectories are worth their cost.
_SLOW_SWEEPS = 0.8
_POWER_ITERATIONS = 16
_SETTLING_SECONDS = 0.2
_MOST_SETTLING_SWEEPS = 100
# A cluster is spare if it has less than this weight, and fewer than these members.
_SPARE_WEIGHT = 0.01
_SPARE_MEMBERS = 20


class LuceMoves(Moves):
    """A step is a sweep or, at some modes, a trajectory and perhaps a sweep. Then comes a rebirth.

    Attributes:
        sweep_chance: Of a sweep in a step that also has a trajectory.
    """

    mixture: LuceMixture

    def __init__(self, mixture: LuceMixture) -> None:
        super().__init__(mixture)
        ballots = mixture.electorate.ballots
        self.log_marginals = log_marginals(ballots)
        self.sweep_seconds = mixture.likelihood.sweep_seconds(mixture.prior.clusters)
        self.sweep_seconds += 1e-7 * mixture.size
        # The waits of ties are slow to draw, and sweeps are then made rare.
        self.sweep_chance = min(1, self.trajectory_seconds / self.sweep_seconds) / 2

    @property
    def step_seconds(self) -> float:
        return self.sweep_seconds + self.trajectory_seconds

    def walker_at(self, point: Array) -> Walker:
        return Walker(point.copy(), None, self._first_tuning())

    def plan(self, stream: Array, walker: Walker) -> None:
        mode = walker.point.copy()
        # Trajectories do nothing for a spare cluster, which a few sweeps all but empty.
        sweeps = np.clip(_SETTLING_SECONDS / self.sweep_seconds, 1, _MOST_SETTLING_SWEEPS)
        self.walk(stream, walker, 1, int(sweeps), tunes=True)
        weights = normalized(self.mixture.prior.split(walker.point).log_weights)
        spare = weights < min(_SPARE_WEIGHT, _SPARE_MEMBERS / self.mixture.electorate.n_people)
        are_costly = self.sweep_seconds > self.trajectory_seconds and not spare.any()
        if are_costly or self._sweep_correlation(stream, mode, spare) > _SLOW_SWEEPS:
            walker.metric = self.metric_at(mode)

    def walk(
        self, stream: Array, walker: Walker, draws: int, thin: int, *, tunes: bool = False
    ) -> Trace:
        if out_of_time():
            return self._standing(walker, draws)
        random = generator(stream)
        electorate = self.mixture.electorate
        objective = self.mixture.for_one_thread()
        density = objective.density
        hamiltonian = Hamiltonian(objective, objective, DURATION)
        sweep = new_sweep(electorate.n_items, density.clusters)
        rebirth = new_rebirth(self.log_marginals, electorate.n_people, electorate.n_items)
        trace = self._new_trace(draws)
        point = walker.point
        log_likelihood, _ = objective.parts(point)
        for draw in range(draws):
            for _ in range(thin):
                if out_of_time():
                    break
                if walker.metric is None or random.random() < self.sweep_chance:
                    arguments = stream, density, sweep, point
                    run_stoppable(density.stop, self.sweep_seconds, gibbs_sweep, *arguments)
                if walker.metric is not None:
                    place = hamiltonian.place(point)
                    point = self._glide(random, hamiltonian, place, walker, tunes).point
                if walker.basins is not None and not tunes:
                    value = objective.value(point)
                    jumped = jump(
                        random, objective, self.mixture.prior, walker.basins, point, value
                    )
                    point = point if jumped is None else jumped
                # This also gives a rebirth and the next sweep the memberships that they need.
                log_likelihood, _ = objective.parts(point)
                if reborn(stream, objective, rebirth, point):
                    log_likelihood, _ = objective.parts(point)
            trace.points[draw] = point
            trace.log_likelihoods[draw] = log_likelihood
        walker.point = point
        return trace

    def _standing(self, walker: Walker, draws: int) -> Trace:
        trace = self._new_trace(draws)
        trace.points[:] = walker.point
        return trace

    def _sweep_correlation(self, stream: Array, mode: Array, spare: Array) -> float:
        """Sweeps forget at the rate at which EM converges, which power iteration finds.

        A step of EM multiplies an error by 1 − information / curvature at known labels.
        """
        split = self.mixture.prior.split
        curvature = self.mixture.diagonal(mode)
        times_information = information_times(self.mixture.for_one_thread(), mode)
        error = generator(stream).normal(size=len(mode))
        blocks = (
            (split(error).scores, split(curvature).scores),
            (split(error).log_weights, split(curvature).log_weights),
        )
        rate = 0.0
        for _ in range(_POWER_ITERATIONS):
            if out_of_time():
                break
            for block, precisions in blocks:
                # The shift of a whole block is no error.
                block -= np.average(block, -1, precisions, keepdims=True)
                block[spare] = 0
            rate = math.sqrt((error**2 * curvature).sum()) + 1e-100
            error /= rate
            error -= times_information(error) / curvature
        return rate
