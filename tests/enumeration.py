"""Mallows posteriors by brute force, from the definitions alone, to hold the samplers to."""

from functools import cache
from itertools import permutations

import numpy as np
from scipy.special import expit, logsumexp

import preflearn as pf
from preflearn.inference.diagnostics import diagnose

DISTANCES = ["footrule", "spearman", "kendall", "cayley", "hamming", "ulam"]


@cache
def all_rankings(n):
    return np.array(list(permutations(range(1, n + 1))))


@cache
def distance_matrix(n, distance):
    rankings = all_rankings(n)
    return np.array([pf.distance(rankings, row, distance) for row in rankings], dtype=float)


def mallows_matrix(n, distance, alpha):
    """P(ranking | consensus), with the consensus first."""
    weights = np.exp(-alpha / n * distance_matrix(n, distance))
    return weights / weights.sum(axis=1, keepdims=True)


def agrees(row, unranked):
    """Which complete rankings a row of ranks, with NaN for an unranked item, allows."""
    row = np.asarray(row, dtype=float)
    rankings, given = all_rankings(len(row)), ~np.isnan(row)
    if unranked == "gaps":
        return (rankings[:, given] == row[given]).all(axis=1).astype(float)
    if unranked == "below":
        row = np.where(given, row, np.inf)
    must = row[:, None] < row[None, :]
    return (rankings[:, :, None] < rankings[:, None, :])[:, must].all(axis=1).astype(float)


def answers(n, pairs, beta0=-np.inf, beta1=0.0):
    """The probability of (winner, loser) pairs under each complete ranking."""
    winners, losers = np.array(pairs).T
    lead = all_rankings(n)[:, losers] - all_rankings(n)[:, winners]
    wrong = expit(beta0 + beta1 * abs(lead))
    return np.where(lead > 0, 1 - wrong, wrong).prod(axis=1)


def alpha_grid(n, distance, rate=None, shape=1, size=160):
    """Values of alpha and their log prior weights: gamma, or else uniform on agreement."""
    alphas = np.geomspace(1e-4, 40 * n, size)
    if rate is not None:
        return alphas, shape * np.log(alphas) - rate * alphas
    distances = distance_matrix(n, distance)[0]
    laws = np.array([mallows_matrix(n, distance, alpha)[0] for alpha in alphas])
    variances = (laws * (distances - (laws @ distances)[:, None]) ** 2).sum(axis=1)
    return alphas, np.log(alphas * variances)


class Exact:
    """The posterior over a grid of alpha, other `settings`, and every consensus.

    `likelihoods` is (setting, assessor, ranking), and `priors` are the settings' log weights.
    """

    def __init__(self, n, distance, likelihoods, grid, priors=(0.0,), counts=1):
        self.n, (self.alphas, alpha_priors) = n, grid
        self.likelihoods = np.reshape(likelihoods, (len(priors), -1, len(all_rankings(n))))
        self.laws = np.array([mallows_matrix(n, distance, alpha) for alpha in self.alphas])
        self.each = np.einsum("acr,sjr->ascj", self.laws, self.likelihoods, optimize=True)
        self.each = np.maximum(self.each, 1e-300)
        self.log_likelihood = (np.log(self.each) * counts).sum(axis=3)
        joint = self.log_likelihood + np.add.outer(alpha_priors, priors)[..., None]
        self.mass = np.exp(joint - logsumexp(joint))

    @property
    def alpha(self):
        return self.mass.sum(axis=(1, 2)) @ self.alphas

    @property
    def settings(self):
        return self.mass.sum(axis=(0, 2))

    @property
    def consensus(self):
        return self.mass.sum(axis=(0, 1))

    def own(self, assessor):
        """The posterior of one assessor's own ranking."""
        weights = self.mass / self.each[..., assessor]
        likelihood = self.likelihoods[:, assessor]
        return np.einsum("asc,acr,sr->r", weights, self.laws, likelihood, optimize=True)


def by_rank(law, n):
    """Items by ranks, from the probability of each ranking."""
    return np.einsum("r,rik->ik", law, all_rankings(n)[:, :, None] == np.arange(1, n + 1))


def assert_mean(draws, expected, slack=0.0):
    """The means of draws (chain, draw, ...) are within 4.5 Monte Carlo standard errors."""
    mean, sd, _, ess = diagnose(np.reshape(draws, (*draws.shape[:2], -1)).astype(float))
    limit = 4.5 * sd / np.sqrt(ess) + slack
    assert (np.abs(mean - np.ravel(expected)) <= limit).all(), (mean, expected)


def assert_shares(found, expected, size):
    """Shares of `size` effective draws. A rare event's own draws cannot give its error."""
    expected = np.clip(expected, 0, 1)
    limit = 4.5 * np.sqrt(expected * (1 - expected) / size) + 2 / size
    assert (np.abs(found - expected) <= limit).all(), (found, expected)


def assert_rank_probabilities(ranks, expected):
    hits = ranks[..., None] == np.arange(1, ranks.shape[-1] + 1)
    ess = diagnose(hits.reshape(*ranks.shape[:2], -1))[3]
    assert_shares(
        hits.mean(axis=(0, 1)), expected, np.minimum(ess, np.median(ess)).reshape(hits.shape[2:])
    )


def assert_own(fit, assessor, expected):
    """An assessor's rank probabilities carry the error of the fit's draws and of her own."""
    size = min(fit.convergence.smallest_ess, len(fit.rank_sample(assessor).ranks) / 3)
    assert_shares(fit.rank_probabilities(assessor).to_numpy(), expected, max(size, 100))
