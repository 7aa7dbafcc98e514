"""The fused density, behind the interfaces of any mixture."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.lanes import DOUBLE_LANES
from preflearn.inference.mixtures import Mixed
from preflearn.inference.optimize import Rules, new_workspace
from preflearn.models.scores.likelihoods.term import UNWANTED
from preflearn.models.scores.mixture.ballots import Electorate
from preflearn.models.scores.mixture.likelihood import ProfileLikelihood
from preflearn.models.scores.mixture.luce import loops
from preflearn.models.scores.mixture.luce.density import (
    Density,
    log_density,
    new_work,
)
from preflearn.models.scores.mixture.objective import EVALUATIONS_IN_A_CLIMB, Mixture
from preflearn.models.scores.mixture.sample import MixtureSample
from preflearn.models.scores.priors.gamma import GammaPrior
from preflearn.stopping import new_flag, run_stoppable


@dataclass(frozen=True)
class LuceByProfile(ProfileLikelihood):
    """The Plackett-Luce likelihood of the electorate's ballots."""

    electorate: Electorate

    def seconds(self, clusters: int) -> float:
        return (
            self._pass_seconds * math.ceil(clusters / DOUBLE_LANES) + self._tie_seconds * clusters
        )

    def mixed(self, sample: MixtureSample, profiles: slice | None = None) -> Iterator[Mixed]:
        ballots = self.electorate.ballots
        if profiles is not None:
            ballots = ballots.between(profiles.start, profiles.stop)
        _, clusters, n_items = sample.coefficients.shape
        work = new_work(ballots, n_items, clusters)
        density = Density(ballots, n_items, clusters, 1.0, 1.0, 0.0, new_flag(), work)
        for scores, log_weights in zip(sample.coefficients, sample.log_weights, strict=True):
            yield _mixed(density, np.append(scores, log_weights))

    @cached_property
    def _pass_seconds(self) -> float:
        ballots = self.electorate.ballots
        visited = np.minimum(np.diff(ballots.offsets), 2 * ballots.stages).sum()
        of_rows = 2e-8 * len(ballots.stages) + 3e-9 * visited
        return float(1e-6 + 1e-7 * self.electorate.n_items + of_rows)

    @cached_property
    def _tie_seconds(self) -> float:
        ballots = self.electorate.ballots
        in_tied_rows = np.diff(ballots.offsets)[ballots.tied].sum()
        return float(2e-7 * np.count_nonzero(ballots.sizes > 1) + 1e-8 * in_tied_rows)


class LuceMixture(Mixture[LuceByProfile]):
    """The same function as the `TermMixture` of Plackett-Luce terms under gamma priors."""

    search_effort = 1.0

    @property
    def suits_threads(self) -> bool:
        """Whole climbs and walks are compiled."""
        return True

    def density(self, *, pinned: bool = True) -> Density:
        """For one call of a kernel."""
        (of_scores,) = self.prior.cluster.priors
        assert isinstance(of_scores, GammaPrior)
        ballots = self.electorate.ballots
        return Density(
            ballots=ballots,
            n_items=self.electorate.n_items,
            clusters=self.prior.clusters,
            shape=float(of_scores.shape),
            weight_shape=float(self.prior.weights.shape),
            pin=float(pinned),
            stop=new_flag(),
            work=new_work(ballots, self.electorate.n_items, self.prior.clusters),
        )

    def mixed_at(self, point: Array) -> Mixed:
        return _mixed(self.density(), point)

    def evaluate(self, point: Array) -> tuple[float, Array]:
        gradient = np.empty(self.size)
        return self._fill(self.density(), point, gradient), gradient

    def diagonal(self, point: Array) -> Array:
        density = self.density()
        self._fill(density, point, np.empty(self.size))
        return density.work.curvature

    def ascend(self, point: Array, rules: Rules) -> float:
        # Holding the blocks' means would only slow the climb.
        density = self.density(pinned=False)
        workspace = new_workspace(self.size)
        seconds = EVALUATIONS_IN_A_CLIMB * self.seconds
        return run_stoppable(density.stop, seconds, loops.ascend, density, point, workspace, rules)

    def _fill(self, density: Density, point: Array, gradient: Array) -> float:
        return sum(run_stoppable(density.stop, self.seconds, log_density, density, point, gradient))


def _mixed(density: Density, point: Array) -> Mixed:
    log_density(density, point, UNWANTED)
    work = density.work
    return Mixed(work.log_likelihoods.copy(), work.memberships[:, : density.clusters].copy().T)
