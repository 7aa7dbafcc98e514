"""What the three Mallows samplers share."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.errors import DataError
from preflearn.inference import Draws, Quantity, State
from preflearn.inference.cluster_labels import mixture_quantities, relabel, surplus_notes
from preflearn.inference.mixtures import mix
from preflearn.inference.searching import SearchingSampler, SearchState
from preflearn.models.mallows.individuals import MallowsIndividuals
from preflearn.models.mallows.likelihood.dispersion import Dispersion
from preflearn.models.mallows.likelihood.marginal import (
    Profiles,
    log_likelihoods,
    summed_out,
)
from preflearn.models.mallows.likelihood.mistakes import (
    KINDS,
    NONE,
    Mistakes,
    from_named,
    mistake_probabilities,
)
from preflearn.models.mallows.new_assessor import around_consensus
from preflearn.models.mallows.profiles import Contradiction, Evidence, gather
from preflearn.models.mallows.samplers.latent.annealed_likelihood import annealed_log_likelihoods
from preflearn.models.mallows.samplers.search import MallowsLandscape, Point
from preflearn.permutations.distances import SPEARMAN, distance_code
from preflearn.permutations.partition import agreement, partition_table
from preflearn.results import Fit, Individuals
from preflearn.results.posterior import SelfSampling
from preflearn.results.questions import with_slips

if TYPE_CHECKING:
    from preflearn.models.mallows.model import Mallows


class MallowsPosterior(SelfSampling):
    """The evidence, the priors, and the meaning of the draws.

    Args:
        mistakes: The mistake model in use, which is never "auto".
    """

    model: "Mallows"

    def __init__(
        self,
        model: "Mallows",
        data: Dataset,
        evidence: Evidence,
        mistakes: str,
        notes: tuple[str, ...],
    ) -> None:
        title = f"Mallows model with the {model.distance} distance"
        title += f", {model.clusters} clusters" * (model.clusters > 1)
        title += f", {mistakes} mistakes" * (mistakes != "none")
        for name in ("spearman", "kendall", "cayley", "hamming", "ulam", "bernoulli"):
            title = title.replace(name, name.capitalize())
        super().__init__(model, data, title, notes)
        n = evidence.n_items
        prior = model.beta_rates if mistakes == "logistic" else model.theta_prior
        self.evidence, self.mistakes = evidence, Mistakes(KINDS[mistakes], *map(float, prior))
        self.mistake_model = mistakes
        self.distance = distance_code(model.distance)
        self.dispersion = Dispersion(
            partition_table(n, self.distance),
            model.alpha is not None,
            float(model.alpha_shape),
            float(n * (model.alpha_rate or 0)),
        )
        self.draw_bytes = model.clusters * (2 * n + 16)

    def first_log_rate(self) -> float:
        """The fixed log rate, or one at which rankings are nearly random."""
        n = self.evidence.n_items
        return math.log((self.model.alpha or (2 / n if self.distance == SPEARMAN else 1)) / n)

    def alpha_of(self, log_rates: Array) -> Array:
        if self.model.alpha is not None:
            return np.full(log_rates.shape, float(self.model.alpha))
        return np.asarray(self.evidence.n_items * np.exp(log_rates))

    def parameters(self, draws: Draws) -> dict[str, Array]:
        alpha = draws["alpha"]
        both = {"alpha": alpha, "agreement": agreement(self.evidence.n_items, alpha, self.distance)}
        if alpha.ndim == 3:
            clusters = range(alpha.shape[2])
            both = {f"{name}[{c}]": both[name][..., c] for name in both for c in clusters}
        return both | {name: draws[name] for name in ("theta", "beta0", "beta1") if name in draws}

    def points(self, draws: Draws, most: int) -> Point:
        """Up to `most` draws, evenly spaced, in the form that the kernels use."""
        chains, length = draws["alpha"].shape[:2]
        count, clusters = min(most, chains * length), self.model.clusters
        index = np.divmod(np.arange(count) * (chains * length) // count, length)
        some = {name: values[index] for name, values in draws.items()}
        ranks = some["consensus"].reshape(count, clusters, -1)
        return Point(
            np.argsort(ranks).astype(np.int32),
            np.log(some["alpha"].reshape(count, clusters) / ranks.shape[2]),
            np.log(np.maximum(some.get("weights", np.ones((count, 1))), 1e-300), order="C"),
            from_named(some, count),
        )

    def evidence_of(self, data: Dataset) -> Evidence:
        """The profile of every assessor in `data`, under this posterior's mistake model."""
        try:
            return gather(data, mistakes=self.mistakes.kind != NONE).merged()
        except Contradiction as error:
            advice = ' To allow for that, fit with mistakes="bernoulli".' * (
                self.mistakes.kind == NONE
            )
            raise DataError(f"{error}{advice}") from None

    def chances_by_lead(self, draws: Draws, *, own: bool) -> Array:
        n, points = self.evidence.n_items, self.points(draws, 200)
        personal = with_slips(n, mistake_probabilities(self.mistakes.kind, points.mistakes, n))
        return personal if own else around_consensus(personal, draws["alpha"], self.distance)

    def individuals(self, fit: Fit, data: Dataset) -> Individuals:
        return MallowsIndividuals(self, fit, data, self.evidence_of(data))

    @cached_property
    def profiles(self) -> Profiles | None:
        """The evidence with the rankings summed out, where that can be done exactly."""
        return summed_out(self.evidence, self.distance)

    def log_likelihood(self, stream: Array, point: Point, care: float = 1) -> float:
        """At one point: exact where possible, and otherwise estimated as in `fits`."""
        fits = self.fits(stream, self.evidence, self.profiles, point, care)
        return float(mix(fits, point.log_weights)[0] @ self.evidence.counts)

    def fits(
        self,
        stream: Array,
        evidence: Evidence,
        profiles: Profiles | None,
        point: Point,
        care: float = 1,
    ) -> Array:
        """Each profile's log-likelihood (columns) in each cluster (rows).

        Without `profiles` it is estimated, with an effort of `care`; 0 gives a rough guide.
        """
        if profiles is not None:
            return log_likelihoods(profiles, point.orders, point.log_rates)[
                :, : len(evidence.counts)
            ]
        effort = (
            (int(np.clip(2000 * care / len(evidence.counts), 4, 64 * care)), 200)
            if care
            else (2, 24)
        )
        data = evidence, self.distance, self.mistakes.kind
        return np.array(
            [
                annealed_log_likelihoods(stream, *data, (order, log_rate, point.mistakes), *effort)
                for order, log_rate in zip(
                    point.orders.astype(np.int32), point.log_rates, strict=True
                )
            ]
        )


@dataclass
class MallowsState(SearchState[State]):
    walker: dict  # type: ignore[type-arg]


def own_part(state: SearchState[State]) -> State:
    """The walker, with the chain's stream and the points of its modes."""
    state.walker.update(stream=state.stream, modes=state.search.modes.points)
    return state.walker


class SearchedPosterior(SearchingSampler[State], MallowsPosterior):
    """The samplers that search for modes first."""

    state_type = MallowsState
    state_version = "searching arrays"
    landscape: MallowsLandscape

    @abstractmethod
    def chain_state(self, stream: Array, point: Point) -> State:
        """The sampler's own part of the state, at a point."""

    def walker_at(self, stream: Array, point: Array, best: Array) -> State:
        # Jumps between modes need the clusters in one order, which is that of the best mode.
        return self.chain_state(stream, self.landscape.aligned(np.array([best, point])).at(1))

    def named(self, ranks: Array, log_rates: Array, log_weights: Array, extra: Draws) -> Draws:
        """Draws by name, from arrays with a cluster axis. `extra` is kept for mixtures only."""
        if self.model.clusters == 1:
            return {"consensus": ranks[:, 0], "alpha": self.alpha_of(log_rates[:, 0])}
        weights = np.exp(log_weights - np.logaddexp.reduce(log_weights, axis=1, keepdims=True))
        return {"consensus": ranks, "alpha": self.alpha_of(log_rates), "weights": weights} | extra

    def align(self, draws: Draws) -> Draws:
        if self.model.clusters == 1:
            return draws
        return relabel(draws, ("consensus", "alpha", "weights"))

    def remarks(self, draws: Draws) -> tuple[str, ...]:
        return () if self.model.clusters == 1 else surplus_notes(draws)

    def quantities(self, draws: Draws) -> list[Quantity]:
        if self.model.clusters == 1:
            return super().quantities(draws)
        alpha = Quantity("alpha", draws["alpha"], "global", range(self.model.clusters))
        return mixture_quantities(draws, self.data.items, [alpha])
