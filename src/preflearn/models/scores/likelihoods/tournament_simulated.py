"""Mallows-Bradley-Terry normalizers of sets that are too large to sum exactly.

Each ln Z is taken as Σ ln(e^(slope × a) + e^(slope × b)) / slope over the set's pairs of scores.
A pair's slope is set to give the simulated chance that a is ahead of b, so the gradient is right
at the scores where the simulation was *anchored*.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.buffers import spaced
from preflearn.compiled.maths import exp, log
from preflearn.compiled.random import new_stream
from preflearn.data.ragged import counting, offsets_of, spans
from preflearn.deadline import out_of_time
from preflearn.limits import check_limit
from preflearn.models.scores.likelihoods.tournament_draws import draw_places, upset_chances
from preflearn.models.scores.likelihoods.tournament_normalizers import Sets

_MOST_PAIRS = 2_000_000
_PAIR_SECONDS = 6e-9
# One simulation of all the sets may cost this many pairs times draws.
_PAIR_DRAWS = 4e7
_FEWEST_DRAWS = 40
_LEAST_GAP = 1e-7
_NODES = 12


@dataclass(frozen=True)
class SimulatedNormalizers:
    """The weighted sum of ln Z over `sets`.

    Attributes:
        pair_offsets: Where each set's pairs start.
        a, b, slopes, weights: Of each pair.
        constant: What makes the value right, once it is `calibrated`.
    """

    sets: Sets
    pair_offsets: Array
    a: Array
    b: Array
    slopes: Array
    weights: Array
    constant: float = 0.0

    @classmethod
    def of(cls, sets: Sets) -> Self:
        """Anchored at equal scores, where a slope is the mean distance of two places."""
        sizes = sets.sizes
        n_pairs = sizes * (sizes - 1) // 2
        advice = "PlackettLuce has no such limit."
        check_limit("pairs in sets of over 20 items", int(n_pairs.sum()), _MOST_PAIRS, advice)
        later = np.repeat(sizes, sizes) - 1 - counting(sizes)
        a = np.repeat(sets.members, later)
        b = sets.members[spans(np.arange(len(later)) + 1, later)]
        slopes = np.repeat((sizes + 1) / 3, n_pairs)
        return cls(sets, offsets_of(n_pairs), a, b, slopes, np.repeat(sets.weights, n_pairs))

    @property
    def seconds(self) -> float:
        return _PAIR_SECONDS * len(self.a)

    def reweighted(self, weights: Array) -> Self:
        """With other weights of the sets. It stays anchored, but is no longer calibrated."""
        of_pairs = np.repeat(weights, np.diff(self.pair_offsets))
        sets = self.sets._replace(weights=weights)
        return replace(self, sets=sets, weights=of_pairs, constant=0.0)

    def anchored(self, theta: Array) -> Self:
        slopes = self.slopes.copy()
        for number in range(len(self.sets.weights)):
            if out_of_time():
                break
            pairs = self._pairs_of(number)
            chances, distances = self._simulate(number, theta, 1.0)
            gaps = np.abs(theta[self.a[pairs]] - theta[self.b[pairs]])
            matching = np.log((1 - chances) / chances) / np.maximum(gaps, _LEAST_GAP)
            slopes[pairs] = np.where(gaps > _LEAST_GAP, np.maximum(matching, 1), distances)
        return replace(self, slopes=slopes)

    def calibrated(self, theta: Array) -> Self:
        """With its value right at `theta`, by integrating from equal scores, where Z is m!.

        The path is t³ × `theta`, which puts most of the nodes where the upsets are.
        """
        nodes, widths = np.polynomial.legendre.leggauss(_NODES)
        total = 0.0
        for number, weight in enumerate(self.sets.weights):
            pairs = self._pairs_of(number)
            a, b = theta[self.a[pairs]], theta[self.b[pairs]]
            log_z = math.lgamma(len(self.sets.items(number)) + 1) + np.maximum(a, b).sum()
            for t, width in zip((nodes + 1) / 2, widths / 2, strict=True):
                if out_of_time():
                    return self
                chances, _ = self._simulate(number, t**3 * theta, 0.5)
                log_z -= width * 3 * t**2 * (chances * np.abs(a - b)).sum()
            total += weight * log_z
        error = total - self.evaluate(theta, np.zeros(len(theta)))
        return replace(self, constant=self.constant + error)

    def evaluate(self, theta: Array, gradient: Array) -> float:
        if not len(self.a):
            return 0.0
        return self.constant + _pair_sum(self.a, self.b, self.slopes, self.weights, theta, gradient)

    def member_slopes(self, theta: Array) -> Array:
        """For each of the sets' `members`, the slope of its set's ln Z, simulated at `theta`."""
        apart = replace(self.of(self.sets.apart()), slopes=self.anchored(theta).slopes)
        slopes = np.zeros(len(self.sets.members))
        apart.evaluate(theta[self.sets.members], slopes)
        return slopes

    def add_information(self, theta: Array, matrix: Array) -> None:
        size = len(theta)
        odds = np.exp(-self.slopes * np.abs(theta[self.a] - theta[self.b]))
        curvatures = -self.weights * self.slopes * odds / (1 + odds) ** 2
        by_pair = np.bincount(self.a * np.int64(size) + self.b, curvatures, size**2)
        across = by_pair.reshape(size, size) + by_pair.reshape(size, size).T
        matrix += np.diag(across.sum(axis=1)) - across

    def _pairs_of(self, number: int) -> slice:
        return slice(self.pair_offsets[number], self.pair_offsets[number + 1])

    def _simulate(self, number: int, theta: Array, effort: float) -> tuple[Array, Array]:
        """More draws go to a set that many rankings share, since its error counts that often."""
        wanted = 100 + 30 * abs(self.sets.weights[number])
        count = int(effort * max(min(wanted, _PAIR_DRAWS / len(self.a)), _FEWEST_DRAWS))
        scores = theta[self.sets.items(number)]
        places = draw_places(new_stream(0, number), scores, count, independent=False)
        return upset_chances(scores, np.ascontiguousarray(places.T))


@kernel
def _pair_sum(
    a: Array, b: Array, slopes: Array, weights: Array, theta: Array, gradient: Array
) -> float:
    """The arithmetic has a pass of its own, so that it vectorizes."""
    gaps = spaced(len(a))
    value = 0.0
    for k in range(len(a)):
        left, right = theta[np.uint32(a[k])], theta[np.uint32(b[k])]
        gaps[k] = left - right
        value += weights[k] * max(left, right)
    shares_of_a = gaps
    for k in range(len(a)):
        odds = exp(-slopes[k] * abs(gaps[k]))
        value += weights[k] * log(1 + odds) / slopes[k]
        shares_of_a[k] = weights[k] * (1 if gaps[k] > 0 else odds) / (1 + odds)
    if len(gradient):
        for k in range(len(a)):
            gradient[np.uint32(a[k])] += shares_of_a[k]
            gradient[np.uint32(b[k])] += weights[k] - shares_of_a[k]
    return value
