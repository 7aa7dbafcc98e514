"""The parameters of a mixture as one flat *point*, and their prior."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.models.scores.likelihoods.likelihood import Parameter
from preflearn.models.scores.priors.gamma import GammaPrior
from preflearn.models.scores.priors.joint import JointPrior

# A prior this faint changes no finite estimate, and keeps the others from running off for ever.
_FAINT = 1e-6


class Parts(NamedTuple):
    """Views of a point, or of several along the first axis.

    Attributes:
        own: A row for each cluster: its predictor's coefficients, and any effects of the items'
            covariates.
        coefficients, scores: The first columns of `own`.
        shared: The likelihood's other parameters, such as that of ties.
        log_weights: Only their differences matter.
    """

    own: Array
    coefficients: Array
    scores: Array
    shared: Array
    log_weights: Array

    def centre(self) -> None:
        """Shift what no likelihood can see, so that scores and log weights have mean zero."""
        for block in (self.scores, self.log_weights):
            block -= block.mean(axis=-1, keepdims=True)


@dataclass(frozen=True)
class MixturePrior:
    """Clusters are independent, and their weights are Dirichlet.

    Attributes:
        cluster: The prior on one cluster's own parameters.
        shared: The parameters that all clusters share. Each is normal with mean zero.
        weights: Gamma variates, scaled to add up to 1, are Dirichlet.
    """

    clusters: int
    cluster: JointPrior
    shared: tuple[Parameter, ...]
    weights: GammaPrior

    @property
    def size(self) -> int:
        return self.clusters * (self.cluster.size + 1) + len(self.shared)

    def split(self, points: Array) -> Parts:
        n_own = self.clusters * self.cluster.size
        own = points[..., :n_own].reshape(*points.shape[:-1], self.clusters, -1)
        return Parts(
            own=own,
            coefficients=own[..., : self.cluster.n_coefficients],
            scores=own[..., self.cluster.blocks[0]],
            shared=points[..., n_own : -self.clusters],
            log_weights=points[..., -self.clusters :],
        )

    def reordered(self, point: Array, order: Array) -> Array:
        """A copy with its clusters in that order."""
        copy = point.copy()
        parts = self.split(copy)
        parts.own[:] = parts.own[order]
        parts.log_weights[:] = parts.log_weights[order]
        return copy

    def fixed(self) -> Self:
        """See `Prior.fixed`."""
        return replace(self, cluster=self.cluster.fixed())

    def faint(self) -> Self:
        """A prior under which the mode is the maximum of the likelihood."""
        gamma = GammaPrior(_FAINT)
        cluster = self.cluster.with_priors([gamma for _ in self.cluster.priors])
        shared = tuple(parameter._replace(prior_sd=_FAINT**-0.5) for parameter in self.shared)
        return replace(self, cluster=cluster, shared=shared, weights=gamma)

    def value(self, point: Array) -> float:
        return self.add_gradient(self.split(point), self.split(np.zeros(self.size)))

    def values(self, points: Array) -> Array:
        return np.array([self.value(point) for point in points])

    def add_gradient(self, at: Parts, gradient: Parts) -> float:
        """The log density. Its gradient is added to `gradient`."""
        value, pull = self.weights.evaluate(at.log_weights)
        gradient.log_weights[:] += pull
        for own, own_gradient in zip(at.own, gradient.own, strict=True):
            value += self.cluster.add_gradient(own, own_gradient)
        if self.shared:
            pull = self._precisions * at.shared
            gradient.shared[:] -= pull
            value -= float(pull @ at.shared) / 2
        return value

    def add_diagonal(self, at: Parts, diagonal: Parts) -> None:
        """Add the diagonal of minus the Hessian."""
        diagonal.log_weights[:] += self.weights.diagonal(at.log_weights)
        diagonal.own[:] += [self.cluster.diagonal(own) for own in at.own]
        diagonal.shared[:] += self._precisions

    @property
    def _precisions(self) -> Array:
        return np.array([parameter.prior_sd**-2 for parameter in self.shared])
