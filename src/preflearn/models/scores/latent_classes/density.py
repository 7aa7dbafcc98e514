"""The posterior density of a latent-class logit, with each person's class summed out."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.picks import Picks
from preflearn.data.studies import as_choices
from preflearn.deadline import out_of_time
from preflearn.inference.mixtures import Mixed, mix, normalized
from preflearn.inference.objective import Objective
from preflearn.inference.optimize import Maximum, maximize

# That of each standard utility.
PRIOR_SD = 2.5
_STARTS_FOR_EACH_CLASS = 4
_START_SD = 0.7
_ROUGH_PRECISION = 0.02
_SECONDS_A_RIVAL = 2e-8


class ClassLikelihood:
    """How likely each assessor's picks are under each of several sets of utilities."""

    def __init__(self, data: Dataset) -> None:
        from scipy.sparse import csr_array

        self.picks = Picks.of(as_choices(data))
        n_picks = len(self.picks.people)
        cells = (np.ones(n_picks), (self.picks.people, np.arange(n_picks)))
        self.by_person = csr_array(cells, shape=(len(data.assessors), n_picks))

    def mixed(self, utilities: Array, log_weights: Array) -> Mixed:
        """`utilities` is classes by items."""
        totals = self.picks.rivals @ self.picks.odds(utilities.T)
        return self.mixed_by_odds(totals, log_weights)

    def mixed_by_odds(self, totals: Array, log_weights: Array) -> Mixed:
        """`totals` is picks by classes: the odds of all the rivals together against the pick."""
        return mix(np.ascontiguousarray(-(self.by_person @ np.log1p(totals)).T), log_weights)


class Classes(NamedTuple):
    """`standard` is classes by standard utilities. The weights need not add up to 1."""

    standard: Array
    log_weights: Array


class ClassDensity(Objective):
    """The weights are gamma variables, whose shares are Dirichlet.

    Args:
        matrix: Turns standard utilities into the user's.
    """

    def __init__(self, data: Dataset, matrix: Array, clusters: int, weight_prior: float) -> None:
        self.likelihood = ClassLikelihood(data)
        self.people = data.weighted_people
        self.matrix = matrix
        self.clusters = clusters
        self.weight_prior = weight_prior
        self.size = clusters * (len(matrix) + 1)
        self.seconds = 1e-4 + _SECONDS_A_RIVAL * clusters * self.likelihood.picks.leads.shape[0]

    def split(self, points: Array) -> Classes:
        """Of one point, or of each row."""
        rows = points.reshape(*points.shape[:-1], self.clusters, -1)
        return Classes(rows[..., :-1], rows[..., -1])

    def evaluate(self, point: Array) -> tuple[float, Array]:
        standard, log_weights = self.split(point)
        picks = self.likelihood.picks
        odds = picks.odds(self.matrix @ standard.T)
        totals = picks.rivals @ odds
        log_likelihoods, memberships = self.likelihood.mixed_by_odds(totals, log_weights)
        members = np.ascontiguousarray((memberships * self.people).T)
        pulls = members.take(picks.people, axis=0) / (1 + totals)
        slopes = picks.leads.T @ (odds * (picks.rivals.T @ pulls))
        by_utility = -slopes.T @ self.matrix - standard / PRIOR_SD**2
        weights = np.exp(log_weights)
        by_weight = members.sum(axis=0) - self.people.sum() * normalized(log_weights)
        by_weight += self.weight_prior - weights
        log_prior = (self.weight_prior * log_weights - weights).sum()
        log_prior -= (standard**2).sum() / (2 * PRIOR_SD**2)
        value = self.people @ log_likelihoods + log_prior
        return float(value), np.column_stack([by_utility, by_weight]).ravel()

    def diagonal(self, point: Array) -> Array:
        """As if the classes were equally large, and every pick had even chances."""
        n_picks = self.people[self.likelihood.picks.people].sum()
        own = np.append(np.full(len(self.matrix), n_picks / len(self.matrix)), self.people.sum())
        return np.tile(own / self.clusters + 1, self.clusters)

    def best_mode(self) -> Maximum:
        """The best of the modes that are reached from several starts, the same at every call."""
        random = np.random.default_rng(0)
        found = []
        for _ in range(max(1, _STARTS_FOR_EACH_CLASS * (self.clusters - 1))):
            start = np.zeros(self.size)
            standard = self.split(start).standard
            standard[:] = random.normal(0, _START_SD, standard.shape)
            found.append(maximize(self, start, dense=False, precision=_ROUGH_PRECISION))
            if out_of_time():
                break
        best = max(found, key=lambda mode: mode.value)
        return maximize(self, best.point, dense=True, precision=_ROUGH_PRECISION)
