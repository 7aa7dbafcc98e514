"""Gibbs sweeps and rebirths, with Hamiltonian moves only where those alone would crawl."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.deadline import out_of_time
from preflearn.inference.mixtures import normalized
from preflearn.inference.objective import information_times
from preflearn.models.scores.mixture.luce import loops
from preflearn.models.scores.mixture.luce.mixture import LuceMixture
from preflearn.models.scores.mixture.luce.rebirth import log_marginals, new_rebirth
from preflearn.models.scores.mixture.luce.sweep import new_sweep
from preflearn.models.scores.mixture.moves import Moves, Trace, Walker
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
    sweep_chance = 0.5

    def __init__(self, mixture: LuceMixture) -> None:
        super().__init__(mixture)
        ballots = mixture.electorate.ballots
        self.log_marginals = log_marginals(ballots)
        # The waits of a row with ties are drawn for each of its people apart.
        copies = np.repeat(ballots.people, np.diff(ballots.starts)) * ballots.repeats
        tie_seconds = 2e-7 * float((copies * ballots.stages)[ballots.tied].sum())
        self.sweep_seconds = 4 * mixture.seconds + 1e-7 * mixture.size + tie_seconds

    @property
    def step_seconds(self) -> float:
        return self.sweep_seconds + self.trajectory_seconds

    def walker_at(self, point: Array) -> Walker:
        return Walker(point.copy(), None, self._first_tuning())

    def plan(self, stream: Array, walker: Walker) -> None:
        mode = walker.point.copy()
        # Trajectories do nothing for a spare cluster, which a few sweeps all but empty.
        sweeps = np.clip(_SETTLING_SECONDS / self.sweep_seconds, 1, _MOST_SETTLING_SWEEPS)
        self.walk(stream, walker, 1, int(sweeps))
        weights = normalized(self.mixture.prior.split(walker.point).log_weights)
        spare = weights < min(_SPARE_WEIGHT, _SPARE_MEMBERS / self.mixture.electorate.n_people)
        if self._sweep_correlation(stream, mode, spare) > _SLOW_SWEEPS:
            walker.metric = self.metric_at(mode)

    def walk(
        self, stream: Array, walker: Walker, draws: int, thin: int, *, tunes: bool = False
    ) -> Trace:
        electorate = self.mixture.electorate
        if walker.metric is None:
            step = loops.Step(1.0, np.empty((0, 0)), tunes)
        else:
            step = loops.Step(float(self.sweep_chance), walker.metric.root, tunes)
        sweep = new_sweep(electorate.n_items, self.mixture.prior.clusters)
        # Draws that are cut short before any sweep have the members that their weights imply.
        weights = normalized(self.mixture.prior.split(walker.point).log_weights)
        sweep.members[:] = electorate.n_people * weights
        rebirth = new_rebirth(self.log_marginals, electorate.n_people, electorate.n_items)
        trace = self._new_trace(draws)
        density = self.mixture.density()
        seconds = draws * thin * (self.step_seconds if walker.metric else self.sweep_seconds)
        arguments = stream, density, sweep, rebirth, step, walker.tuning, walker.point, thin, trace
        walker.tuning = run_stoppable(density.stop, seconds, loops.walk, *arguments)
        return trace

    def _sweep_correlation(self, stream: Array, mode: Array, spare: Array) -> float:
        """Sweeps forget at the rate at which EM converges, which power iteration finds.

        A step of EM multiplies an error by 1 − information / curvature at known labels.
        """
        split = self.mixture.prior.split
        curvature = self.mixture.diagonal(mode)
        times_information = information_times(self.mixture, mode)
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
