"""The search for modes of the exact likelihood."""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.deadline import out_of_time
from preflearn.inference.mixtures import mix, normalized
from preflearn.inference.mode_search import NEGLIGIBLE
from preflearn.models.mallows.likelihood.dispersion import MOST_LOG_RATE
from preflearn.models.mallows.likelihood.distances import RUGGED
from preflearn.models.mallows.likelihood.marginal import Marginal, log_likelihoods
from preflearn.models.mallows.parameters import Options, Parameters
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.marginal import kernels
from preflearn.models.mallows.samplers.search import MallowsLandscape
from preflearn.models.mallows.samplers.table.optima import good_order
from preflearn.stopping import run_stoppable

# Up to this many items, a climb tries moves of every gap. Beyond, it starts with EM on tables.
_FEW_ITEMS = 16
_WIDEST_OF_MANY = 6
_MOST_EM_ROUNDS = 20
# A climb gives up if its first part ends this share of the log-likelihood below its rival.
_HOPELESS = 0.0005
_FINAL_STEPS = 60
# A likelihood that takes less than this allows a more patient search.
_CHEAP_SECONDS = 2e-5
_LOG_RATE_STEP = 1e-5
_NUDGE = 1e-3
_LEAST_LOG_WEIGHT = -30.0
# How far below its start a log rate may go, which is where rankings are as good as random.
_LOG_RATE_RANGE = 12
_LEAST_GAIN = 1e-7
_LARGE_GAIN = NEGLIGIBLE


def reals_of(parameters: Parameters) -> Array:
    """The log rates and then the log weights, as the kernels have them."""
    return np.concatenate([parameters.log_rates, parameters.log_weights], axis=-1)


class Spot(NamedTuple):
    """Parameters, their log-likelihood, and each profile's (columns) in each cluster (rows)."""

    orders: Array
    reals: Array
    height: float
    by_cluster: Array
    memberships: Array


class Slopes(NamedTuple):
    """The log-likelihood's gradient in the reals, and the outer-product information."""

    gradient: Array
    information: Array


class MarginalLandscape(MallowsLandscape):
    """Climbs by moves of each consensus, and by scoring steps on the rates and weights."""

    tolerance = 1e-3

    def __init__(self, profiles: Profiles, options: Options, marginal: Marginal) -> None:
        super().__init__(profiles, options)
        self.marginal = marginal
        # Several searches are pooled, and large data have smoother likelihoods: they need less.
        cheap = marginal.seconds < _CHEAP_SECONDS
        if self.clusters == 1:
            self.patience = 16 if cheap and options.distance in RUGGED else 4
            self.restarts = 1
        elif cheap:
            self.patience = 12 * self.clusters
            self.restarts = 3
        else:
            self.patience = 6 * self.clusters
            self.restarts = 1

    def leads_back(self, point: Array, peak: Array) -> bool:
        self._approach(point)
        return self.same(point, peak)

    def climb(self, stream: Array, point: Array, to_beat: float) -> float:
        n = self.options.n_items
        self._approach(point)
        height = self.ascend(point, 2)
        if height < to_beat - _HOPELESS * abs(to_beat) or out_of_time():
            return height
        height = self.ascend(point, n if n <= _FEW_ITEMS else _WIDEST_OF_MANY)
        if height < to_beat or out_of_time():
            return height
        return self.ascend(point, 1, _FINAL_STEPS)

    def ascend(self, point: Array, widest: int, steps: int = 1) -> float:
        """Improve the reals and the orders (by moves up to `widest`) until neither helps."""
        parts = self.split(point)
        orders = parts.orders.astype(np.int32)
        reals = reals_of(parts)
        mover = kernels.new_mover(self.marginal, orders, reals)
        stop = mover.space.scratch.stop
        seconds = self.marginal.seconds * orders.size * widest
        while True:
            height = self.improve_reals(orders, reals, steps)
            if out_of_time():
                break
            found = run_stoppable(stop, seconds, kernels.improve_orders, mover, widest)
            if not found > height + 1e-6 + 1e-12 * abs(height):
                break
        parts.orders[:] = orders
        parts.log_rates[:], parts.log_weights[:] = np.split(reals, 2)
        return height

    def spot(self, orders: Array, reals: Array) -> Spot:
        by_cluster = log_likelihoods(self.marginal, orders, reals[: self.clusters])
        each, memberships = mix(by_cluster, reals[self.clusters :])
        height = float((each * self.marginal.people).sum())
        return Spot(orders, reals.copy(), height, by_cluster, memberships)

    def slopes(self, spot: Spot) -> Slopes:
        orders, reals, _, by_cluster, memberships = spot
        log_rates, log_weights = np.split(reals, 2)
        gradients = np.zeros((len(reals), by_cluster.shape[1]))
        if self.options.alpha is None:
            rise = log_likelihoods(self.marginal, orders, log_rates + _LOG_RATE_STEP) - by_cluster
            gradients[: self.clusters] = memberships * rise / _LOG_RATE_STEP
        gradients[self.clusters :] = memberships - normalized(log_weights)[:, None]
        weighted = gradients * self.marginal.people
        return Slopes(weighted.sum(axis=1), np.einsum("ip,jp->ij", weighted, gradients))

    def curvature(self, orders: Array, reals: Array) -> Array:
        """Minus the Hessian in the reals. The outer product is that only if the model is true."""
        falls = [
            self.slopes(self.spot(orders, reals - nudge)).gradient
            - self.slopes(self.spot(orders, reals + nudge)).gradient
            for nudge in _NUDGE * np.eye(len(reals))
        ]
        return np.asarray((np.array(falls) + np.transpose(falls)) / (4 * _NUDGE))

    def improve_reals(self, orders: Array, reals: Array, steps: int) -> float:
        """Take scoring steps in place, damped as Marquardt's, and return the log-likelihood.

        It goes on beyond `steps` while they gain much, or a high mode would be taken for a low one.
        """
        here = self.spot(orders, reals)
        damping = 1e-3
        gain = math.inf
        for taken in range(_FINAL_STEPS):
            if out_of_time() or (taken >= steps and abs(gain) < _LARGE_GAIN):
                break
            gradient, information = self.slopes(here)
            ridge = np.diag(damping * np.diag(information) + 1e-9)
            step = np.linalg.solve(information + ridge, gradient)
            trial = self._bounded(reals, step.clip(-1, 1))
            there = self.spot(orders, trial)
            gain = there.height - here.height
            if gain > 0:
                reals[:] = trial
                here = there
                damping /= 5
            else:
                damping = max(10 * damping, 0.5)
            if abs(gain) < _LEAST_GAIN:
                break
        return here.height

    def _bounded(self, reals: Array, step: Array) -> Array:
        """The reals after a step, within their bounds and with the log weights centred."""
        moved = reals + step
        log_rates = reals[: self.clusters]
        if self.options.alpha is None:
            least = self.options.first_log_rate - _LOG_RATE_RANGE
            log_rates = moved[: self.clusters].clip(least, MOST_LOG_RATE)
        log_weights = np.maximum(moved[self.clusters :], _LEAST_LOG_WEIGHT)
        return np.concatenate([log_rates, log_weights - log_weights.mean()])

    def _approach(self, point: Array) -> None:
        """The cheap first part of a climb."""
        if self.options.n_items > _FEW_ITEMS:
            self._em_on_tables(self.split(point))
        self.ascend(point, 1)

    def _em_on_tables(self, parts: Parameters) -> None:
        """This crosses in a few rounds what small moves would in hundreds."""
        people = self.marginal.people
        best = -math.inf
        trial = parts.orders.copy()
        for _ in range(_MOST_EM_ROUNDS):
            mixed = mix(log_likelihoods(self.marginal, trial, parts.log_rates), parts.log_weights)
            height = float((mixed.log_likelihoods * people).sum())
            if height <= best + 1 or out_of_time():
                return
            best = height
            parts.orders[:] = trial
            members = (mixed.memberships * people)[:, : len(self.profiles)]
            for cluster, weights in enumerate(members):
                trial[cluster] = good_order(self.profiles, self.options.distance, weights)
