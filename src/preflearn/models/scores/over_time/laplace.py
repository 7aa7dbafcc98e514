"""The most probable walks, and the step at which their Laplace marginal likelihood peaks.

The Hessian is sparse. Systems are solved by conjugate gradients, preconditioned by its
tridiagonal part, which holds each item's own walk; so the cost is linear in the periods.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.models.scores.likelihoods.likelihood import Parameter
from preflearn.models.scores.likelihoods.logistic_pairs import LogisticPairs
from preflearn.models.scores.predictors.knots import Knots

_USUAL_SD, _WIDEST_SD = 1.5, 20.0
_LEAST_STEP, _MOST_STEP = 1e-5, 20.0


class Walks:
    """The log-posterior of the knots and of the other parameters, and a point that climbs it.

    Attributes:
        step, spread: The standard deviations of a score's change in one period, and of its
            first value.
        mean_step: The mean of the exponential prior on `step`. At this size, a score drifts
            over the whole span about as far as items are apart.
    """

    def __init__(self, knots: Knots, term: LogisticPairs, parameters: Sequence[Parameter]) -> None:
        from scipy.sparse import coo_array, csr_array, hstack

        self.knots, self.term, self.size = knots, term, len(knots) + len(parameters)
        self.mean_step = _USUAL_SD / math.sqrt(knots.n_periods - 1)
        self.step, self.spread, self.point = self.mean_step, _USUAL_SD, np.zeros(self.size)
        gaps = np.append(knots.gaps, np.zeros(len(parameters)))
        self.links = (gaps > 0) / np.maximum(gaps, 1)
        self._others = np.array([parameter.prior_sd**-2 for parameter in parameters])
        pairs, rows = term.pairs, np.tile(np.arange(len(term.pairs)), 2)
        signs, ends = np.repeat([1.0, -1.0], len(pairs)), np.append(pairs.a, pairs.b)
        further = np.zeros((len(pairs), len(parameters)))
        further[:, term.effects - len(knots)] = pairs.design
        sides = coo_array((signs, (rows, ends)), (len(pairs), len(knots)))
        self._design = hstack([sides, csr_array(further)], format="csr")
        self._squares = self._design.power(2).T

    @property
    def anchors(self) -> Array:
        """The prior precision that holds each entry to zero."""
        return np.append((self.knots.gaps == 0) / self.spread**2, self._others)

    def settle(self, step: float | None, spread: float | None) -> None:
        """Go to the mode, and learn what is not given."""
        self.step, self.spread = float(step or self.step), float(spread or self.spread)
        self.climb()
        for _ in range(12 if spread is None else 0):
            wider = float(np.clip(self.point[self.knots.starts[:-1]].std(), _USUAL_SD, _WIDEST_SD))
            if abs(wider / self.spread - 1) < 0.03:
                break
            self.spread = wider
            self.climb()
        if step is None:
            self._learn_step()

    def climb(self) -> None:
        """Newton's method."""
        value, gradient = self._evaluate(self.point)
        for _ in range(200):
            self._bend()
            move = self.solve(gradient, 1e-2)
            gain = float(move @ gradient)
            move *= min(1.0, 4 / max(np.abs(move).max(), 1e-300))
            for _ in range(30):
                new_value, new_gradient = self._evaluate(self.point + move)
                if new_value >= value - 1e-12 * abs(value):
                    break
                move /= 2
            self.point, value, gradient = self.point + move, new_value, new_gradient
            if gain < 1e-3:
                return

    def pull(self, vector: Array) -> Array:
        """The prior precision times a vector."""
        forces = self.links[1:] / self.step**2 * np.diff(vector)
        result: Array = self._anchors * vector
        result[1:] += forces
        result[:-1] -= forces
        return result

    def times(self, vector: Array) -> Array:
        """Minus the Hessian times a vector."""
        result: Array = self._design.T @ (self._weights * (self._design @ vector))
        if self.term.tie is not None:
            tie = self.term.tie
            result += self._cross * vector[tie]
            result[tie] += self._cross @ vector + self.curvature[tie] * vector[tie]
        return np.asarray(result + self.pull(vector))

    def solve(self, target: Array, tolerance: float) -> Array:
        from scipy.linalg.lapack import dpttrs
        from scipy.sparse.linalg import LinearOperator, cg

        def operator(function: Any) -> Any:
            return LinearOperator((self.size, self.size), function, dtype=np.float64)

        rough = operator(lambda vector: dpttrs(*self._factors, vector)[0])
        found, _ = cg(operator(self.times), target, rtol=tolerance, maxiter=500, M=rough)
        return np.asarray(found)

    def _evaluate(self, point: Array) -> tuple[float, Array]:
        self._anchors = self.anchors
        pull = self.pull(point)
        gradient = -pull
        return self.term.evaluate(point, gradient) - float(pull @ point) / 2, gradient

    def _bend(self) -> None:
        from scipy.linalg.lapack import dpttrf

        tie = self.term.tie
        size = 0.0 if tie is None else math.exp(self.point[tie])
        second = self.term.derivatives(self.term.pairs, self._design @ self.point, size)
        self._weights, self.curvature = second.gap_gap, self._squares @ second.gap_gap
        if tie is not None:
            self._cross, self.curvature[tie] = self._design.T @ second.gap_tie, second.tie_tie.sum()
        links = self.links / self.step**2
        middle = self.curvature + self._anchors + links + np.append(links[1:], 0)
        self._factors = dpttrf(middle, -links[1:])[:2]

    def _learn_step(self) -> None:
        """Find where the slope in the log step is zero, by a secant that cannot run away."""
        count = int(np.clip(400 / math.sqrt(self.size), 2, 16))
        probes = np.random.default_rng(0).choice([-1.0, 1.0], (count, self.size)) * (self.links > 0)
        low, high, last = math.log(_LEAST_STEP), math.log(_MOST_STEP), None
        for _ in range(30):
            here, excess = math.log(self.step), self._excess(probes)
            low, high = (here, high) if excess > 0 else (low, here)
            slope = -1.0 if last is None else (excess - last[1]) / (here - last[0])
            move = float(np.clip(excess / max(-slope, 0.05), -1.5, 1.5))
            if abs(move) < 0.005 or high - low < 0.005:
                return
            last = here, excess
            self.step = math.exp(here + move if low < here + move < high else (low + high) / 2)
            self.climb()

    def _excess(self, probes: Array) -> float:
        """The log of the changes' squared size over the number of them that the data determine.

        That number is a trace, which random signs estimate. The prior on the step adds to both.
        """
        roots, determined = np.sqrt(self.links) / self.step, 0.0
        for probe in probes:
            forces = -np.diff(roots * probe, append=0)
            left = probe - roots * np.diff(self.solve(forces, 1e-4), prepend=0)
            determined += max(float(probe @ left), 0.0) / len(probes)
        size = float(((roots * np.diff(self.point, prepend=0)) ** 2).sum())
        return math.log((size + 1) / (determined + self.step / self.mean_step))
