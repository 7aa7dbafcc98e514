"""The fused density, behind the interfaces of any mixture."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.lanes import DOUBLE_LANES
from preflearn.inference.mixtures import Mixed
from preflearn.inference.objective import Objective
from preflearn.inference.optimize import Rules, climb, new_workspace
from preflearn.models.scores.likelihoods.term import UNWANTED
from preflearn.models.scores.mixture.ballots import Electorate
from preflearn.models.scores.mixture.likelihood import ProfileLikelihood
from preflearn.models.scores.mixture.luce.density import (
    Density,
    log_density,
    new_density,
)
from preflearn.models.scores.mixture.luce.small_ties import LARGEST_SMALL_TIE
from preflearn.models.scores.mixture.objective import Mixture, Slope
from preflearn.models.scores.mixture.sample import MixtureSample
from preflearn.models.scores.priors.gamma import GammaPrior
from preflearn.stopping import run_stoppable


@dataclass(frozen=True)
class LuceByProfile(ProfileLikelihood):
    """The Plackett-Luce likelihood of the electorate's ballots."""

    electorate: Electorate

    def seconds(self, clusters: int) -> float:
        return (
            self._pass_seconds * math.ceil(clusters / DOUBLE_LANES) + self._tie_seconds * clusters
        )

    def sweep_seconds(self, clusters: int) -> float:
        """A rough cost of drawing the labels and the waiting times."""
        ballots = self.electorate.ballots
        # The waits of a row with ties are drawn for each of its people apart.
        copies = np.repeat(ballots.people, np.diff(ballots.starts)) * ballots.repeats
        tie_seconds = 2e-7 * float((copies * ballots.stages)[ballots.tied > 0].sum())
        return 4 * self.seconds(clusters) + tie_seconds

    def mixed(self, sample: MixtureSample, profiles: slice | None = None) -> Iterator[Mixed]:
        ballots = self.electorate.ballots
        if profiles is not None:
            ballots = ballots.between(profiles.start, profiles.stop)
        _, clusters, n_items = sample.coefficients.shape
        density = new_density(ballots, n_items, clusters)
        for scores, log_weights in zip(sample.coefficients, sample.log_weights, strict=True):
            yield _mixed(density, np.append(scores, log_weights))

    @cached_property
    def _pass_seconds(self) -> float:
        ballots = self.electorate.ballots
        visited = np.minimum(np.diff(ballots.offsets), 2 * ballots.stages).sum()
        small_ties = ballots.tied[(ballots.tied > 0) & (ballots.tied <= LARGEST_SMALL_TIE)]
        visited += (small_ties << small_ties).sum()
        of_rows = 2e-8 * len(ballots.stages) + 3e-9 * visited
        return float(1e-6 + 1e-7 * self.electorate.n_items + of_rows)

    @cached_property
    def _tie_seconds(self) -> float:
        ballots = self.electorate.ballots
        wide = ballots.tied > LARGEST_SMALL_TIE
        return float(
            2e-7 * ballots.stages[wide].sum() + 1e-8 * np.diff(ballots.offsets)[wide].sum()
        )


class DensityObjective(Objective):
    """A `Density` for one thread."""

    def __init__(self, density: Density, seconds: float) -> None:
        self.density = density
        self.size = len(density.shapes)
        self.seconds = seconds

    def parts(self, point: Array, gradient: Array = UNWANTED) -> tuple[float, float]:
        """As `log_density`."""
        density = self.density
        return run_stoppable(density.stop, self.seconds, log_density, density, point, gradient)

    def value(self, point: Array) -> float:
        return sum(self.parts(point))

    def evaluate(self, point: Array) -> tuple[float, Array]:
        gradient = np.empty(self.size)
        return sum(self.parts(point, gradient)), gradient

    def diagonal(self, point: Array) -> Array:
        self.evaluate(point)
        return self.density.work.curvature.copy()


class LuceMixture(Mixture[LuceByProfile]):
    """The same function as the `TermMixture` of Plackett-Luce terms under gamma priors."""

    search_effort = 1.0

    def for_one_thread(self, *, pinned: bool = True) -> DensityObjective:
        (of_scores,) = self.prior.cluster.priors
        assert isinstance(of_scores, GammaPrior)
        electorate = self.electorate
        density = new_density(electorate.ballots, electorate.n_items, self.prior.clusters)
        shapes = self.prior.split(density.shapes)
        shapes.scores[:] = of_scores.shape
        shapes.log_weights[:] = self.prior.weights.shape
        return DensityObjective(density._replace(pin=float(pinned)), self.seconds)

    def mixed_at(self, point: Array) -> Mixed:
        return _mixed(self.for_one_thread().density, point)

    def evaluate(self, point: Array) -> tuple[float, Array]:
        return self.for_one_thread().evaluate(point)

    def diagonal(self, point: Array) -> Array:
        return self.for_one_thread().diagonal(point)

    def information(self, point: Array) -> Array:
        return self.for_one_thread().information(point)

    def ascend(self, point: Array, rules: Rules) -> float:
        # Holding the blocks' means would only slow the climb.
        objective = self.for_one_thread(pinned=False)
        # Each evaluation renews the curvature in place.
        slope = Slope(objective, objective.density.work.curvature)
        workspace = new_workspace(self.size)
        return climb(Slope.evaluate, Slope.precondition, slope, point, workspace, rules).value


def _mixed(density: Density, point: Array) -> Mixed:
    log_density(density, point, UNWANTED)
    work = density.work
    return Mixed(work.log_likelihoods.copy(), work.memberships[:, : density.clusters].copy().T)
