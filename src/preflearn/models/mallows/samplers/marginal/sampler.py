"""The search and the sampler for data whose exact likelihood is cheap."""

import math
from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.inference import Draws, State
from preflearn.inference.mode_search import find_best
from preflearn.inference.searching import SearchState
from preflearn.models.mallows.likelihood.marginal import (
    Profiles,
    evaluation_seconds,
    new_work,
    summed_out,
)
from preflearn.models.mallows.posterior import SearchedPosterior, own_part
from preflearn.models.mallows.profiles import Evidence
from preflearn.models.mallows.samplers.marginal import kernels
from preflearn.models.mallows.samplers.marginal.search import ExactLandscape
from preflearn.models.mallows.samplers.search import Point
from preflearn.permutations.distances import CAYLEY, HAMMING, KENDALL
from preflearn.results.ranks import ranks_of_order

_FEW_PEOPLE, _LINKS_A_PERSON = 200, 150


def worth_summing(evidence: Evidence, distance: int) -> Profiles | None:
    """The profiles, if one likelihood costs no more than a few sweeps over everyone's ranking."""
    # With edges, a crowd's latent rankings make near ties slow. Under Hamming, anyone's hardly mix.
    most_links = _LINKS_A_PERSON * evidence.n_people * (evidence.n_people > _FEW_PEOPLE)
    profiles = summed_out(evidence, distance, math.inf if distance == HAMMING else most_links)
    if profiles is None or distance in (KENDALL, CAYLEY) or not len(profiles.holds):
        return profiles
    seconds = evaluation_seconds(profiles) - 1e-9 * len(profiles.linked.sources)
    return profiles if seconds < 3e-6 + 6e-9 * evidence.n_people * evidence.n_items else None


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

    def burn_in(self, chain: SearchState[State], stage: int) -> bool:
        state = own_part(chain)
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

    def advance(self, chain: SearchState[State], draws: int, thin: int) -> Draws:
        state = own_part(chain)
        return self._advance(state, draws, thin)[0]

    def most_probable(self, fit: Any, cluster: int | None) -> Array | None:
        # For one group of complete rankings, the nearest consensus is the best at every alpha.
        if self.model.clusters > 1 or len(self.profiles.sizes):
            return None
        best = find_best(self.landscape, fit.settings.seed, fit.settings.threads).points[0]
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
        modes = self.landscape.aligned(state["modes"])
        orders = np.empty((draws, *state["orders"].shape), dtype=np.int32)
        reals, fits = np.empty((draws, len(state["reals"]))), np.empty(draws)
        changes = kernels.advance(
            state["stream"], walker, self.dispersion, float(self.model.weight_prior), tuning,
            modes.orders, modes.reals, thin, orders, reals, fits,
        )  # fmt: skip
        log_rates, log_weights = np.split(reals, 2, axis=1)
        extra = {"log_likelihood": fits}
        return self.named(ranks_of_order(orders), log_rates, log_weights, extra), changes
