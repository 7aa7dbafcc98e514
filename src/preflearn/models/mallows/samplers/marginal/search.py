"""The search for modes of the exact likelihood."""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.deadline import out_of_time
from preflearn.inference.mixtures import mix, normalized
from preflearn.models.mallows.likelihood.dispersion import MOST_LOG_RATE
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
_LEAST_LOG_WEIGHT = -30.0
# How far below its start a log rate may go, which is where rankings are as good as random.
_LOG_RATE_RANGE = 12
_LEAST_GAIN = 1e-7


def reals_of(parameters: Parameters) -> Array:
    """The log rates and then the log weights, as the kernels have them."""
    return np.concatenate([parameters.log_rates, parameters.log_weights], axis=-1)


class Slopes(NamedTuple):
    """The log-likelihood, its gradient in the reals, and the outer-product information."""

    height: float
    gradient: Array
    information: Array


class MarginalLandscape(MallowsLandscape):
    """Climbs by moves of each consensus, and by scoring steps on the rates and weights."""

    tolerance = 1e-3

    def __init__(self, profiles: Profiles, options: Options, marginal: Marginal) -> None:
        super().__init__(profiles, options)
        self.marginal = marginal
        # Several searches are pooled, and large data have smoother likelihoods: they need less.
        if self.clusters == 1:
            self.patience = 4
            self.restarts = 1
        elif marginal.seconds < _CHEAP_SECONDS:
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
        height = self._approach(point)
        if height < to_beat - _HOPELESS * abs(to_beat) or out_of_time():
            return height
        height = self.ascend(point, n if n <= _FEW_ITEMS else _WIDEST_OF_MANY)
        if height < to_beat or out_of_time():
            return height
        return self.ascend(point, 1, _FINAL_STEPS)

    def ascend(self, point: Array, widest: int, steps: int = 2) -> float:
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

    def slopes(self, orders: Array, reals: Array) -> Slopes:
        log_rates = reals[: self.clusters]
        log_weights = reals[self.clusters :]
        by_cluster = log_likelihoods(self.marginal, orders, log_rates)
        each, memberships = mix(by_cluster, log_weights)
        gradients = np.zeros((len(reals), len(each)))
        if self.options.alpha is None:
            rise = log_likelihoods(self.marginal, orders, log_rates + _LOG_RATE_STEP) - by_cluster
            gradients[: self.clusters] = memberships * rise / _LOG_RATE_STEP
        gradients[self.clusters :] = memberships - normalized(log_weights)[:, None]
        people = self.marginal.people
        weighted = gradients * people
        information = np.einsum("ip,jp->ij", weighted, gradients)
        return Slopes(float((each * people).sum()), weighted.sum(axis=1), information)

    def improve_reals(self, orders: Array, reals: Array, steps: int) -> float:
        """Take scoring steps in place, damped as Marquardt's, and return the log-likelihood."""
        here = self.slopes(orders, reals)
        damping = 1e-3
        for _ in range(steps):
            if out_of_time():
                break
            ridge = np.diag(damping * np.diag(here.information) + 1e-9)
            step = np.linalg.solve(here.information + ridge, here.gradient)
            trial = self._bounded(reals, step.clip(-1, 1))
            there = self.slopes(orders, trial)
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

    def _approach(self, point: Array) -> float:
        """The cheap first part of a climb."""
        if self.options.n_items > _FEW_ITEMS:
            self._em_on_tables(self.split(point))
        return self.ascend(point, 2)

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
