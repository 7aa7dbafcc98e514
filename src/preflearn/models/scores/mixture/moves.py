"""How a chain moves about a mixture's posterior: by Hamiltonian moves, scaled at its own mode."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.random import generator
from preflearn.deadline import out_of_time
from preflearn.inference.hmc import Hamiltonian, Place, StepTuning, first_step, new_tuning, tuned
from preflearn.inference.metrics import MatrixMetric
from preflearn.inference.mixtures import normalized
from preflearn.models.scores.mixture.jumps import Basins, jump, lies_at, nearest
from preflearn.models.scores.mixture.labels import redraw_weights
from preflearn.models.scores.mixture.likelihood import ProfileLikelihood
from preflearn.models.scores.mixture.objective import Mixture

DURATION = 1.8
MOST_LEAPS = 40
TYPICAL_LEAPS = 12
_MOST_FOR_MATRIX = 800
_TINY = 1e-300
# Where clusters could trade places, the curvature at the mode says too little of the width.
_LEAST_PIVOT = 0.3
# A weight has strayed once it is this many times that at the mode, or as many times less.
_STRAY = 2.0


class Scales(NamedTuple):
    """How widely a cluster's own parameters range, at any weight.

    Attributes:
        of_prior, of_everyone: Their precisions under the prior, and what all the data would add.
        weights: Those at the mode.
    """

    of_prior: Array
    of_everyone: Array
    weights: Array


@dataclass
class Walker:
    """Where a chain is. Each may be at another mode, so the metric is its own.

    Attributes:
        metric: None if the chain makes no Hamiltonian moves.
        scales: None if it makes no further moves for surplus clusters.
        basins: None if it knows of no other mode to jump to.
        steps_burnt: The steps of its burn-in so far.
    """

    point: Array
    metric: MatrixMetric | None
    tuning: StepTuning
    scales: Scales | None = None
    basins: Basins | None = None
    steps_burnt: int = 0


class Trace(NamedTuple):
    """A row for each draw.

    Attributes:
        log_likelihoods: NaN where the time ran out before one was known.
    """

    points: Array
    log_likelihoods: Array


class Moves:
    """The moves for any mixture. It holds nothing that belongs to a chain.

    A step is a trajectory of all the parameters. Two further moves serve surplus clusters, with
    which they give about three times the effective draws a second.
    """

    def __init__(self, mixture: Mixture[ProfileLikelihood]) -> None:
        self.mixture = mixture
        self.dense = mixture.size <= _MOST_FOR_MATRIX
        metric_size = mixture.size**2 if self.dense else mixture.size
        self.trajectory_seconds = TYPICAL_LEAPS * (mixture.seconds + 2e-10 * metric_size)
        tables = len(mixture.electorate.examples) + mixture.electorate.ballots.most_entries
        self.state_bytes = 24 * (metric_size + 8 * mixture.size)
        self.state_bytes += 8 * tables * (mixture.prior.clusters + 8)

    @property
    def step_seconds(self) -> float:
        return self.trajectory_seconds

    def walker_at(self, point: Array) -> Walker:
        """One that can move at once, if slowly."""
        metric = MatrixMetric.diagonal(self.mixture.diagonal(point))
        return Walker(point.copy(), metric, self._first_tuning())

    def plan(self, stream: Array, walker: Walker) -> None:
        """Suit the moves to the mode that the walker is at."""
        walker.metric = self.metric_at(walker.point)
        prior = self.mixture.prior.fixed()
        mode = prior.split(walker.point)
        of_prior = np.array([prior.cluster.diagonal(own) for own in mode.own])
        of_data = prior.split(self.mixture.under(prior).diagonal(walker.point)).own - of_prior
        of_everyone = np.maximum(of_data.sum(axis=0), 0)
        walker.scales = Scales(of_prior.mean(axis=0), of_everyone, normalized(mode.log_weights))

    def metric_at(self, mode: Array) -> MatrixMetric:
        if not self.dense:
            return MatrixMetric.diagonal(self._likeness.diagonal(mode))
        return MatrixMetric(self._factor_and_root(mode)[1])

    def basins_at(self, modes: Array) -> Basins | None:
        """None if there is only one mode, or if their normal approximations would be too large."""
        if len(modes) < 2 or not self.dense:
            return None
        factors, roots = zip(*map(self._factor_and_root, modes), strict=True)
        return Basins(modes.copy(), np.array(factors), np.array(roots))

    @property
    def _likeness(self) -> Mixture[ProfileLikelihood]:
        return self.mixture.under(self.mixture.prior.fixed())

    def _factor_and_root(self, mode: Array) -> tuple[Array, Array]:
        least = np.minimum(self._likeness.diagonal(mode), _LEAST_PIVOT)
        return _cholesky_and_inverse(self._likeness.information(mode), least)

    def walk(
        self, stream: Array, walker: Walker, draws: int, thin: int, *, tunes: bool = False
    ) -> Trace:
        """Take `draws` × `thin` steps. With `tunes`, their length is tuned on the way.

        It makes no jumps then. Those of a chain that has not settled could gather all the chains in
        one mode, and so hide that later ones fail.
        """
        random = generator(stream)
        prior = self.mixture.prior
        hamiltonian = Hamiltonian(self.mixture, self.mixture, DURATION)
        trace = self._new_trace(draws)
        place = hamiltonian.place(walker.point)
        for draw in range(draws):
            for _ in range(thin):
                if out_of_time():
                    break
                place = self._glide(random, hamiltonian, place, walker, tunes)
                if walker.basins is not None and not tunes:
                    jumped = jump(
                        random, self.mixture, prior, walker.basins, place.point, place.value
                    )
                    place = place if jumped is None else hamiltonian.place(jumped)
                if walker.scales is not None:
                    place = self._move_weights(stream, hamiltonian, place)
                    place = self._move_strays(random, hamiltonian, place, walker.scales)
            trace.points[draw] = place.point
            if math.isfinite(place.value):
                trace.log_likelihoods[draw] = place.value - prior.value(place.point)
        walker.point = place.point
        return trace

    def _glide(
        self,
        random: np.random.Generator,
        hamiltonian: Hamiltonian,
        place: Place,
        walker: Walker,
        tunes: bool,
    ) -> Place:
        """One trajectory of all the parameters."""
        assert walker.metric is not None
        step = walker.tuning.trial if tunes else walker.tuning.settled
        if walker.basins is None:
            place, chance = hamiltonian.move(random, place, walker.metric, step, MOST_LEAPS)
        else:
            place, chance = self._glide_in_basin(random, hamiltonian, place, walker.basins, step)
        if tunes:
            walker.tuning = tuned(walker.tuning, chance)
        return place

    def _glide_in_basin(
        self,
        random: np.random.Generator,
        hamiltonian: Hamiltonian,
        place: Place,
        basins: Basins,
        step: float,
    ) -> tuple[Place, float]:
        """With the metric of the nearest mode. From beyond it there would be no way back."""
        prior = self.mixture.prior
        mode, order, _ = nearest(prior, place.point, basins.modes)
        start = Place(
            prior.reordered(place.point, order), place.value, prior.reordered(place.gradient, order)
        )
        metric = MatrixMetric(basins.roots[mode])
        end, chance = hamiltonian.move(random, start, metric, step, MOST_LEAPS)
        return (end if lies_at(prior, end.point, basins.modes, mode) else start), chance

    def _move_weights(self, stream: Array, hamiltonian: Hamiltonian, place: Place) -> Place:
        """A Gibbs step, which suits a weight of any size.

        It needs whole people. With sampling weights it only proposes, and what their rounding left
        out decides.
        """
        prior = self.mixture.prior
        memberships = self.mixture.mixed_at(place.point).memberships
        if out_of_time():
            return place
        point = place.point.copy()
        people = self.mixture.electorate.ballots.people
        log_weights = prior.split(point).log_weights
        whole = np.diff(np.rint(np.cumsum(people)), prepend=0)
        before = normalized(log_weights)
        redraw_weights(stream, whole, memberships, prior.weights.shape, log_weights)
        if (whole != people).any():
            ratios = (normalized(log_weights) / np.maximum(before, _TINY)) @ memberships
            log_odds = (people - whole) @ np.log(np.maximum(ratios, _TINY))
            if log_odds < -generator(stream).exponential():
                return place
        return hamiltonian.place(point)

    def _move_strays(
        self, random: np.random.Generator, hamiltonian: Hamiltonian, place: Place, scales: Scales
    ) -> Place:
        """Move the clusters whose weights have strayed from the mode's, at scales that suit them.

        A surplus cluster is narrow while it shares a group and as wide as the prior while it is
        empty, so no one metric fits it. The weights stand still here, so the metric may depend on
        them.
        """
        split = self.mixture.prior.split
        weights = normalized(split(place.point).log_weights)
        strays = (weights < scales.weights / _STRAY) | (weights > scales.weights * _STRAY)
        if not strays.any():
            return place
        precisions = scales.of_prior + weights[strays, None] * scales.of_everyone
        root = np.zeros(self.mixture.size)
        split(root).own[strays] = precisions**-0.5
        metric = MatrixMetric(root[None])
        return hamiltonian.move(random, place, metric, first_step(precisions.size), MOST_LEAPS)[0]

    def _first_tuning(self) -> StepTuning:
        return new_tuning(min(0.8, self.mixture.size**-0.25), longest=1.0)

    def _new_trace(self, draws: int) -> Trace:
        return Trace(
            points=np.empty((draws, self.mixture.size)),
            log_likelihoods=np.full(draws, np.nan),
        )


@kernel
def _cholesky_and_inverse(information: Array, least: Array) -> tuple[Array, Array]:
    """The Cholesky factor, with each pivot at least `least`, and its inverse.

    Chains do this side by side, so it is not left to LAPACK, whose rounding depends on a number of
    threads that is set for the whole process.
    """
    size = len(least)
    factor = np.zeros((size, size))
    root = np.zeros((size, size))
    for i in range(size):
        for j in range(i + 1):
            rest = information[i, j]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            factor[i, j] = rest / factor[j, j] if j < i else math.sqrt(max(abs(rest), least[i]))
        root[i, i] = 1 / factor[i, i]
        for k in range(i):
            share = factor[i, k] / factor[i, i]
            for j in range(k + 1):
                root[i, j] -= share * root[k, j]
    return factor, root
