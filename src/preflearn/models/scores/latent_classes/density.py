"""The posterior density of a latent-class logit, with each person's class summed out."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.deadline import out_of_time
from preflearn.inference.cluster_labels import matching
from preflearn.inference.mixtures import normalized
from preflearn.inference.objective import Objective
from preflearn.inference.optimize import maximize
from preflearn.models.scores.latent_classes.likelihood import ClassLikelihood

# A standard utility is a part that all the classes share, and a part of each one's own. So a class
# with few members stays near the others.
SHARED_SD = 2.0
OWN_SD = 1.0
_STARTS_FOR_EACH_CLASS = 8
_START_SD = 0.7
_SHARE_ANCHORED = 0.1
ROUGH_PRECISION = 0.02
_SECONDS_A_RIVAL = 3e-9
# A mode contends if it is within this of the best log density, and moves this share of the people.
_COMPARABLE = 3.0
_MOVED_SHARE = 0.1


class Classes(NamedTuple):
    """`standard` is classes by standard utilities. The weights need not add up to 1."""

    standard: Array
    log_weights: Array


class ClassDensity(Objective):
    """The weights are gamma variables, whose shares are Dirichlet.

    Args:
        matrix: Turns standard utilities into the user's.

    Attributes:
        barred: Classes by assessors: minus infinity where she is held to another class, else 0.
    """

    def __init__(self, data: Dataset, matrix: Array, clusters: int, weight_prior: float) -> None:
        self.likelihood = ClassLikelihood(data)
        self.people = data.weighted_people.astype(np.float64)
        self.barred = np.zeros((clusters, len(self.people)))
        self.matrix = matrix
        self.clusters = clusters
        self.weight_prior = weight_prior
        covariance = SHARED_SD**2 + OWN_SD**2 * np.eye(clusters)
        self.precision = np.linalg.inv(covariance)
        self.size = clusters * (len(matrix) + 1)
        self.seconds = 1e-4 + _SECONDS_A_RIVAL * clusters * self.likelihood.n_rivals

    def split(self, points: Array) -> Classes:
        """Of one point, or of each row."""
        rows = points.reshape(*points.shape[:-1], self.clusters, -1)
        return Classes(rows[..., :-1], rows[..., -1])

    def evaluate(self, point: Array) -> tuple[float, Array]:
        standard, log_weights = self.split(point)
        log_priors = self.barred + (log_weights - np.logaddexp.reduce(log_weights))[:, None]
        (log_likelihoods, memberships), slopes = self.likelihood.with_slopes(
            standard @ self.matrix.T, log_priors, self.people
        )
        shrinkage = self.precision @ standard
        by_utility = slopes @ self.matrix - shrinkage
        weights = np.exp(log_weights)
        by_weight = memberships @ self.people - self.people.sum() * normalized(log_weights)
        by_weight += self.weight_prior - weights
        log_prior = (self.weight_prior * log_weights - weights).sum()
        log_prior -= (standard * shrinkage).sum() / 2
        value = self.people @ log_likelihoods + log_prior
        return float(value), np.column_stack([by_utility, by_weight]).ravel()

    def diagonal(self, point: Array) -> Array:
        """As if the classes were equally large, and every pick had even chances."""
        n_picks = self.people @ self.likelihood.n_picks
        own = np.append(np.full(len(self.matrix), n_picks / len(self.matrix)), self.people.sum())
        return np.tile(own / self.clusters + 1, self.clusters)

    def anchored_at(self, point: Array) -> Self:
        """With the most typical members of each class held to it (Kunkel and Peruggia, 2020).

        Where the classes are clear, those people would never leave. Where tastes vary smoothly,
        there are many ways to cut them into classes, and this keeps to one.
        """
        memberships = self._memberships(point)
        anchored = copy(self)
        anchored.barred = np.zeros_like(memberships)
        for cluster, chances in enumerate(memberships):
            members = np.flatnonzero((memberships.argmax(axis=0) == cluster) & (self.people > 0))
            count = int(np.ceil(_SHARE_ANCHORED * len(members)))
            typical = members[np.argsort(-chances[members], kind="stable")[:count]]
            anchored.barred[:, typical] = -np.inf
            anchored.barred[cluster, typical] = 0
        return anchored

    def best_point(self) -> tuple[Array, bool]:
        """The best of the modes that are reached from several starts, the same at every call.

        Also whether another that is about as high divides the people differently.
        """
        random = np.random.default_rng(0)
        found = []
        for _ in range(max(1, _STARTS_FOR_EACH_CLASS * (self.clusters - 1))):
            start = np.zeros(self.size)
            standard = self.split(start).standard
            standard[:] = random.normal(0, _START_SD, standard.shape)
            found.append(maximize(self, start, dense=False, precision=ROUGH_PRECISION))
            if out_of_time():
                break
        best = max(found, key=lambda mode: mode.value)
        close = (mode.point for mode in found if mode.value > best.value - _COMPARABLE)
        return best.point, any(self._moved(best.point, each) > _MOVED_SHARE for each in close)

    def _moved(self, point: Array, other: Array) -> float:
        """The share of the people who are in another class at the `other` point."""
        ours, theirs = self._memberships(point), self._memberships(other)
        theirs = theirs[matching(theirs[None], ours)[0]]
        return float(np.average(np.abs(ours - theirs).sum(axis=0) / 2, weights=self.people))

    def _memberships(self, point: Array) -> Array:
        standard, log_weights = self.split(point)
        return self.likelihood.mixed(standard @ self.matrix.T, log_weights).memberships
