"""The search and the sampler for data whose exact likelihood is cheap."""

import math
from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.inference import Draws, State
from preflearn.inference.mode_search import find_best, known_modes
from preflearn.models.mallows import summed_kernels as kernels
from preflearn.models.mallows.dispersion import MOST_LOG_RATE
from preflearn.models.mallows.evidence import Evidence
from preflearn.models.mallows.likelihood import (
    Profiles,
    evaluation_seconds,
    log_likelihoods,
    new_work,
    shares_of,
    summed_out,
)
from preflearn.models.mallows.points import MallowsLandscape, Point
from preflearn.models.mallows.posterior import SearchedPosterior
from preflearn.models.mallows.table import first_guess
from preflearn.permutations.distances import CAYLEY, HAMMING, KENDALL
from preflearn.results.ranks import ranks_of_order

_DIFFERENCE = 1e-5
_FEW_ITEMS = 16
_FEW_PEOPLE, _LINKS_A_PERSON = 200, 150
_LEAST_LOG_WEIGHT = -30.0


def worth_summing(evidence: Evidence, distance: int) -> Profiles | None:
    """The profiles, if one likelihood costs no more than a few sweeps over everyone's ranking."""
    # With edges, a crowd's latent rankings make near ties slow. Under Hamming, anyone's hardly mix.
    most_links = _LINKS_A_PERSON * evidence.n_people * (evidence.n_people > _FEW_PEOPLE)
    profiles = summed_out(evidence, distance, math.inf if distance == HAMMING else most_links)
    if profiles is None or distance in (KENDALL, CAYLEY) or not len(profiles.holds):
        return profiles
    seconds = evaluation_seconds(profiles) - 1e-9 * len(profiles.linked.sources)
    return profiles if seconds < 3e-6 + 6e-9 * evidence.n_people * evidence.n_items else None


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
        each, shares = shares_of(fits, log_weights)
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
            each, shares = shares_of(log_likelihoods(self.profiles, trial, log_rates), log_weights)
            if (height := float((each * self.profiles.counts).sum())) <= best + 1:
                return
            best, orders[:] = height, trial
            members = (shares * self.profiles.counts)[:, : len(self.evidence.counts)]
            trial[:] = [first_guess(self.evidence, self.profiles.distance, w) for w in members]


class SummedPosterior(SearchedPosterior):
    """Any number of clusters, with rankings and cluster labels summed out."""

    landscape: ExactLandscape

    profiles: Profiles

    def __init__(self, profiles: Profiles, *args: Any) -> None:
        super().__init__(*args)
        clusters, n = self.model.clusters, self.evidence.n_items
        self.profiles = profiles
        self.landscape = ExactLandscape(
            self.evidence, profiles, clusters, self.first_log_rate(), self.dispersion.fixed
        )
        self.step_seconds = evaluation_seconds(profiles) * clusters * (n + 6)
        self.state_bytes = 8 * len(profiles.counts) * (10 * clusters + n // 4 + 6)

    def chain_state(self, stream: Array, point: Point) -> State:
        size, n = (2 - self.dispersion.fixed) * self.model.clusters, self.evidence.n_items
        return {
            "orders": point.orders.astype(np.int32),
            "reals": point.reals,
            "centre": point.reals[-size:],
            "root": np.eye(size),
            "inverse": np.eye(size),
            "effort": np.array([n, min(n - 1, 4)]),
        }

    def burn_in(self, state: State, stage: int) -> bool:
        if stage == 0:
            self._tune(state)
        steps = int(np.clip(0.2 / self.step_seconds, 1, 100))
        _, changes = self._advance(state, 1, steps)
        n = self.evidence.n_items
        acceptance = changes / (steps * self.model.clusters * state["effort"][0])
        if stage == 2:
            # Where the consensus never changes, the effort is better spent on the rest.
            state["effort"][:] = (n if acceptance > 0.002 else 1 + n // 4), 4 + acceptance * n
            self._tune(state)
        return stage == 2

    def advance(self, state: State, draws: int, thin: int) -> Draws:
        return self._advance(state, draws, thin)[0]

    def most_probable(self, fit: Any, cluster: int | None) -> Array | None:
        # For one group of complete rankings, the nearest consensus is the best at every alpha.
        if self.model.clusters > 1 or len(self.profiles.sizes):
            return None
        best = find_best(self.landscape, fit.settings.seed, fit.settings.threads)[0, 1:]
        return ranks_of_order(self.landscape.split(best).orders[0].astype(np.int64))

    def _tune(self, state: State) -> None:
        """Fit the Gaussian proposal at the nearest mode of the reals."""
        clusters, centre = self.model.clusters, state["reals"].copy()
        self.landscape.improve_reals(state["orders"], centre, 10)
        information = self.landscape.scores(state["orders"], centre)[2]
        information[clusters:, clusters:] += 1 / clusters**2
        size = len(state["centre"])
        values, vectors = np.linalg.eigh(information[-size:, -size:] + 0.5 * np.eye(size))
        state["centre"][:] = centre[-size:]
        state["root"][:] = vectors / np.sqrt(values)
        state["inverse"][:] = (vectors * np.sqrt(values)).T

    def _advance(self, state: State, draws: int, thin: int) -> tuple[Draws, int]:
        work = new_work(self.profiles)
        walker = kernels.new_walker(self.profiles, work, state["orders"], state["reals"])
        tuning = kernels.Tuning(*(state[name] for name in kernels.Tuning._fields))
        modes = self.landscape.aligned(known_modes(state))
        orders = np.empty((draws, *state["orders"].shape), dtype=np.int32)
        reals, fits = np.empty((draws, len(state["reals"]))), np.empty(draws)
        changes = kernels.advance(
            state["stream"], walker, self.dispersion, float(self.model.weight_prior), tuning,
            modes.orders, modes.reals, thin, orders, reals, fits,
        )  # fmt: skip
        log_rates, log_weights = np.split(reals, 2, axis=1)
        extra = {"log_likelihood": fits}
        return self.named(ranks_of_order(orders), log_rates, log_weights, extra), changes
