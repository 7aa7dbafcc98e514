"""The latent-class logit's options, posterior and sampler."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.studies import is_study, most_gave_several
from preflearn.errors import DataError, check_positive, check_whole, counted
from preflearn.inference import Draws, Quantity
from preflearn.inference.cluster_labels import mixture_quantities, surplus_notes
from preflearn.inference.mixtures import check_cluster_count, largest_first, normalized
from preflearn.inference.optimize import maximize
from preflearn.inference.smooth import HamiltonianSampler
from preflearn.limits import check_limit
from preflearn.models.base import BayesianModel
from preflearn.models.scores.latent_classes.density import ROUGH_PRECISION, ClassDensity
from preflearn.models.scores.latent_classes.fit import LatentClassFit
from preflearn.models.scores.logit.basis import Basis
from preflearn.results import Posterior
from preflearn.results.ranks import ranks_of_scores

MAX_UTILITIES = 2000


@dataclass(frozen=True, repr=False)
class LatentClassLogit(BayesianModel[LatentClassFit]):
    """Groups in a best-worst or conjoint study (Kamakura and Russell, 1989).

    Each person belongs to one class, and picks by its utilities with the probabilities of a logit.
    A search finds the best mode, and the most typical tenth of each class there are held to it, so
    the posterior is of that one way to divide the people.

    Args:
        clusters: How many classes there are. With one, it is the plain (conditional) logit.
        weight_prior: The Dirichlet prior's parameter for each class's share of the people. The
            usual one keeps a class from emptying (Frühwirth-Schnatter, 2006).

    Example:
        >>> import preflearn as pf
        >>> LatentClassLogit(2).fit(pf.simulate.best_worst(5, 40, sd=2, seed=1), seed=1).n_clusters
        2
    """

    fit_type = LatentClassFit
    takes_choices = True

    clusters: int = 2
    weight_prior: float = 4

    def __post_init__(self) -> None:
        check_whole("clusters", self.clusters)
        check_positive("weight_prior", self.weight_prior)

    def posterior(self, data: Dataset) -> "ClassPosterior":
        if not is_study(data):
            raise DataError(
                "LatentClassLogit is for choices, or best-worst sets with several from each "
                "person. For other data use PlackettLuce(clusters=...)."
            )
        return ClassPosterior(self, data)


class ClassPosterior(Posterior):
    """Its draws are the classes' "weights", their utilities ("scores"), and those ranked."""

    model: LatentClassLogit

    @cached_property
    def title(self) -> str:
        if self.model.clusters == 1:
            return "Logit, with the same utilities for everyone"
        return f"Latent-class logit, {counted(self.model.clusters, 'cluster')}"

    @cached_property
    def notes(self) -> tuple[str, ...]:
        if self.model.clusters > 1 or not most_gave_several(self.data):
            return ()
        return (
            "Each person's choices were counted as independent, so the intervals may be somewhat "
            "too narrow. MixedLogit (--model mixed-logit) allows for her own tastes.",
        )

    def new_sampler(self) -> "ClassSampler":
        clusters = self.model.clusters
        check_cluster_count(clusters, self.data.weighted_people.sum())
        n_utilities = clusters * len(self.data.items)
        check_limit("utilities in all the classes", n_utilities, MAX_UTILITIES, "Use fewer.")
        matrix = Basis.of(self.data).matrix
        density = ClassDensity(self.data, matrix, clusters, self.model.weight_prior)
        point, is_contested = density.best_point()
        if is_contested:
            self.add_note(
                "Another way to divide the people fits about as well. The figures and their "
                "intervals are for this one alone."
            )
        return ClassSampler(density, point)

    def align(self, draws: Draws) -> Draws:
        order = largest_first(draws["weights"].mean(axis=(0, 1)))
        return {name: each[:, :, order] for name, each in draws.items()}

    def quantities(self, draws: Draws) -> list[Quantity]:
        own = [
            Quantity(f"utility in cluster {c}", draws["scores"][:, :, c], "item", self.data.items)
            for c in range(self.model.clusters)
        ]
        return mixture_quantities(draws, self.data.items, own)

    def parameters(self, draws: Draws) -> dict[str, Array]:
        return {f"weight[{c}]": draws["weights"][..., c] for c in range(self.model.clusters)}

    def remarks(self, draws: Draws) -> tuple[str, ...]:
        return () if self.data.attributes else surplus_notes(draws)


class ClassSampler(HamiltonianSampler):
    """The chains start around the best mode, and do not look for another."""

    state_version = "latent classes 1"

    def __init__(self, density: ClassDensity, point: Array) -> None:
        self.density = density.anchored_at(point)
        mode = maximize(self.density, point, dense=True, precision=ROUGH_PRECISION)
        super().__init__(self.density, self.density, mode, wide=True)

    def name_draws(self, points: Array, stream: Array) -> Draws:
        standard, log_weights = self.density.split(points)
        utilities = standard @ self.density.matrix.T
        ranks = ranks_of_scores(np.ascontiguousarray(utilities))
        return {"scores": utilities, "consensus": ranks, "weights": normalized(log_weights)}
