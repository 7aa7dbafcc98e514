"""The log posterior of a mixture, with the clusters' labels summed out."""

import math
from abc import abstractmethod
from typing import Generic, Self, TypeVar

import numpy as np

from preflearn.arrays import Array
from preflearn.deadline import out_of_time
from preflearn.inference.mixtures import Mixed, mix, normalized
from preflearn.inference.objective import LEAST_SECONDS_FOR_THREADS, Objective
from preflearn.inference.optimize import Rules, climb, new_workspace
from preflearn.models.scores.mixture.likelihood import (
    ProfileLikelihood,
    TermsByProfile,
    cluster_vectors,
)
from preflearn.models.scores.mixture.prior import MixturePrior, Parts

LikelihoodType = TypeVar("LikelihoodType", bound=ProfileLikelihood, covariant=True)

EVALUATIONS_IN_A_CLIMB = 80
# The scales of a climb are renewed after this many iterations, and then no more.
_SECOND_ROUND = 40
_LEAST_CURVATURE = 1e-3
_CALLS_A_CLUSTER = 3


class Mixture(Objective, Generic[LikelihoodType]):
    """A function of the points of `prior`.

    Its `diagonal` is the information that known labels would give. A step that is scaled by it is
    nearly a step of EM.

    Attributes:
        search_effort: The time that a search for modes may take, relative to the quickest kind.
    """

    search_effort: float

    def __init__(self, likelihood: LikelihoodType, prior: MixturePrior) -> None:
        self.likelihood = likelihood
        self.prior = prior
        self.electorate = likelihood.electorate
        self.size = prior.size
        self.seconds = likelihood.seconds(prior.clusters)

    def under(self, prior: MixturePrior) -> Self:
        return type(self)(self.likelihood, prior)

    def for_one_thread(self) -> Objective:
        """The same function, which may keep its working space between evaluations."""
        return self

    @abstractmethod
    def mixed_at(self, point: Array) -> Mixed:
        """The profiles' log-likelihoods and memberships."""

    @abstractmethod
    def ascend(self, point: Array, rules: Rules) -> float:
        """Move `point` uphill by `climb`, and return the value there."""


class TermMixture(Mixture[TermsByProfile]):
    """A mixture of any likelihood, predictor and prior.

    By Fisher's identity, its gradient in a cluster's parameters is that of the ordinary likelihood
    in which each person's rows are weighted by her membership.
    """

    search_effort = 4.0

    @property
    def suits_threads(self) -> bool:
        return self.seconds > LEAST_SECONDS_FOR_THREADS * _CALLS_A_CLUSTER * self.prior.clusters

    def mixed_at(self, point: Array) -> Mixed:
        at = self.prior.split(point)
        return self._mixed(at, cluster_vectors(at.coefficients, at.shared))

    def value(self, point: Array) -> float:
        log_likelihood = self.mixed_at(point).log_likelihoods @ self._people
        return float(log_likelihood + self.prior.value(point))

    def evaluate(self, point: Array) -> tuple[float, Array]:
        at = self.prior.split(point)
        thetas = cluster_vectors(at.coefficients, at.shared)
        mixed = self._mixed(at, thetas)
        members = mixed.memberships * self._people

        by_cluster = np.zeros_like(thetas)
        for cluster, theta in enumerate(thetas):
            for term in self.likelihood.of_members(members[cluster]):
                term.evaluate(theta, by_cluster[cluster])
        sizes = members.sum(axis=1)
        gradient = self._joined(by_cluster, sizes - sizes.sum() * normalized(at.log_weights))

        log_prior = self.prior.add_gradient(at, self.prior.split(gradient))
        return float((mixed.log_likelihoods * self._people).sum() + log_prior), gradient

    def diagonal(self, point: Array) -> Array:
        at = self.prior.split(point)
        thetas = cluster_vectors(at.coefficients, at.shared)
        members = self._mixed(at, thetas).memberships * self._people

        by_cluster = np.zeros_like(thetas)
        for cluster, theta in enumerate(thetas):
            for term in self.likelihood.of_members(members[cluster]):
                term.add_diagonal(theta, by_cluster[cluster])
        sizes = members.sum(axis=1)
        diagonal = self._joined(by_cluster, (sizes + sizes.sum() * normalized(at.log_weights)) / 2)

        self.prior.add_diagonal(at, self.prior.split(diagonal))
        return np.maximum(diagonal, _LEAST_CURVATURE)

    def ascend(self, point: Array, rules: Rules) -> float:
        workspace = new_workspace(self.size)
        rounds = (
            rules._replace(most_iterations=rules.plain_iterations),
            rules._replace(most_iterations=_SECOND_ROUND, plain_iterations=0),
            rules._replace(plain_iterations=0),
        )
        for of_round in rounds:
            slope = Slope(self, self.diagonal(point))
            found = climb(Slope.evaluate, Slope.precondition, slope, point, workspace, of_round)
            if found.iterations < of_round.most_iterations or out_of_time():
                break
        return found.value

    @property
    def _people(self) -> Array:
        return self.electorate.ballots.people

    def _mixed(self, at: Parts, thetas: Array) -> Mixed:
        return mix(self.likelihood.by_cluster(thetas), at.log_weights)

    def _joined(self, by_cluster: Array, of_weights: Array) -> Array:
        """Derivatives in a point, from those in each cluster's vector and in the log weights."""
        whole = np.zeros(self.size)
        parts = self.prior.split(whole)
        n_coefficients = parts.coefficients.shape[1]
        parts.coefficients[:] = by_cluster[:, :n_coefficients]
        parts.shared[:] = by_cluster[:, n_coefficients:].sum(axis=0)
        parts.log_weights[:] = of_weights
        return whole


class Slope:
    """A mixture in the form that `climb` takes. A step scaled by `curvature` is nearly EM's."""

    def __init__(self, mixture: Objective, curvature: Array) -> None:
        self.mixture = mixture
        self.curvature = curvature

    def evaluate(self, point: Array, gradient: Array) -> float:
        if out_of_time():
            return math.inf
        value, gradient[:] = self.mixture.evaluate(point)
        return value if math.isfinite(value) else -math.inf

    def precondition(self, vector: Array) -> None:
        vector /= self.curvature
