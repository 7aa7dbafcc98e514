"""The search for modes of the exact likelihood."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.inference.mixtures import mix
from preflearn.models.mallows.likelihood.dispersion import MOST_LOG_RATE
from preflearn.models.mallows.likelihood.marginal import (
    Profiles,
    evaluation_seconds,
    log_likelihoods,
    new_work,
)
from preflearn.models.mallows.profiles import Evidence
from preflearn.models.mallows.samplers.marginal import kernels
from preflearn.models.mallows.samplers.search import MallowsLandscape, Point
from preflearn.models.mallows.samplers.table.sampler import first_guess

_DIFFERENCE = 1e-5
_FEW_ITEMS = 16
_LEAST_LOG_WEIGHT = -30.0


class ExactLandscape(MallowsLandscape):
    """Climbs by moves of each consensus, and scoring steps on the rates and weights."""

    def __init__(
        self, evidence: Evidence, profiles: Profiles, clusters: int, log_rate: float, fixed: bool
    ) -> None:
        super().__init__(evidence, clusters, log_rate)
        self.profiles, self.fixed = profiles, fixed
        self.tolerance = 1e-3
        # Several searches are pooled, and large data have smoother likelihoods: they need less.
        cheap = evaluation_seconds(profiles) < 2e-5
        self.patience = 4 if clusters == 1 else (12 if cheap else 6) * clusters
        self.restarts = 3 if clusters > 1 and cheap else 1

    def leads_back(self, point: Array, peak: Array) -> bool:
        self._approach(point)
        return self.same(point, peak)

    def climb(self, stream: Array, point: Array, to_beat: float) -> float:
        n, height = self.evidence.n_items, self._approach(point)
        if height < to_beat - 0.0005 * abs(to_beat):
            return height
        height = self.ascend(point, n if n <= _FEW_ITEMS else 6)
        return height if height < to_beat else self.ascend(point, 1, steps=60)

    def ascend(self, point: Array, widest: int, steps: int = 2) -> float:
        """Improve the reals and the orders (by moves up to `widest`) until neither helps."""
        parts = self.split(point)
        orders, reals = parts.orders.astype(np.int32), parts.reals
        walker = kernels.new_walker(self.profiles, new_work(self.profiles), orders, reals)
        height = self.improve_reals(orders, reals, steps)
        while kernels.improve_orders(walker, widest) > height + 1e-6 + 1e-12 * abs(height):
            height = self.improve_reals(orders, reals, steps)
        parts.orders[:] = orders
        parts.log_rates[:], parts.log_weights[:] = np.split(reals, 2)
        return height

    def _approach(self, point: Array) -> float:
        """The cheap first part of a climb."""
        if self.evidence.n_items > _FEW_ITEMS:
            self._leap(self.split(point))
        return self.ascend(point, 2)

    def scores(self, orders: Array, reals: Array) -> tuple[float, Array, Array]:
        """The log-likelihood, its gradient in the reals, and the outer-product information."""
        log_rates, log_weights = np.split(reals, 2)
        fits = log_likelihoods(self.profiles, orders, log_rates)
        each, shares = mix(fits, log_weights)
        scores = np.zeros((len(reals), len(each)))
        if not self.fixed:
            moved = log_likelihoods(self.profiles, orders, log_rates + _DIFFERENCE)
            scores[: self.clusters] = shares * (moved - fits) / _DIFFERENCE
        weights = np.exp(log_weights - np.logaddexp.reduce(log_weights))
        scores[self.clusters :] = shares - weights[:, None]
        counts = self.profiles.counts
        weighted = scores * counts
        information = np.einsum("ip,jp->ij", weighted, scores)
        return float((each * counts).sum()), weighted.sum(axis=1), information

    def improve_reals(self, orders: Array, reals: Array, steps: int) -> float:
        """Take damped scoring steps in place, and return the log-likelihood."""
        height, gradient, information = self.scores(orders, reals)
        damping = 1e-3
        least = np.repeat([self.log_rate - 12, _LEAST_LOG_WEIGHT], self.clusters)
        for _ in range(steps):
            curvature = information + np.diag(damping * np.diag(information) + 1e-9)
            step = np.linalg.solve(curvature, gradient)
            trial = np.maximum(reals + np.clip(step, -1, 1), least)
            log_rates, log_weights = np.split(trial, 2)
            log_rates[:] = (
                reals[: self.clusters] if self.fixed else log_rates.clip(max=MOST_LOG_RATE)
            )
            log_weights -= log_weights.mean()
            found = self.scores(orders, trial)
            gain = found[0] - height
            if gain > 0:
                reals[:], (height, gradient, information) = trial, found
            damping = damping / 5 if gain > 0 else max(10 * damping, 0.5)
            if abs(gain) < 1e-7:
                break
        return height

    def _leap(self, point: Point) -> None:
        """EM on tables, which crosses in a few rounds what small moves would in hundreds."""
        orders, log_rates, log_weights, _ = point
        best, trial = -math.inf, orders.copy()
        for _ in range(20):
            each, shares = mix(log_likelihoods(self.profiles, trial, log_rates), log_weights)
            if (height := float((each * self.profiles.counts).sum())) <= best + 1:
                return
            best, orders[:] = height, trial
            members = (shares * self.profiles.counts)[:, : len(self.evidence.counts)]
            trial[:] = [first_guess(self.evidence, self.profiles.distance, w) for w in members]
