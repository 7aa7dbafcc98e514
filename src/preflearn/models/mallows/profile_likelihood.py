"""The likelihood of any profiles: exact where it can be, and otherwise estimated."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.inference.mixtures import Mixed, mix
from preflearn.models.mallows.choose_sampler import MOST_LINKS
from preflearn.models.mallows.likelihood.marginal import log_likelihoods, marginal_of
from preflearn.models.mallows.parameters import Options, Parameters
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.latent.annealed_likelihood import (
    annealed_log_likelihoods,
    annealing_seconds,
)

# An estimate has about this many rankings in all, within bounds on those of one profile.
_RANKINGS = 2000
_LEAST_COPIES = 4
_MOST_COPIES = 64
_LEVELS = 200


class Annealing(NamedTuple):
    """The effort of an estimate: rankings for each profile, and the levels that they go through."""

    copies: int
    levels: int


ROUGH = Annealing(copies=2, levels=24)


class ProfileLikelihood:
    """`marginal` is None where the likelihood has to be estimated, with a given `effort`."""

    def __init__(self, profiles: Profiles, options: Options) -> None:
        self.profiles = profiles
        self.options = options
        self.marginal = marginal_of(profiles, options.distance, MOST_LINKS)

    def careful(self, times: int = 1) -> Annealing:
        """The usual effort, or some `times` that."""
        copies = np.clip(
            _RANKINGS * times / len(self.profiles), _LEAST_COPIES, _MOST_COPIES * times
        )
        return Annealing(int(copies), _LEVELS)

    def seconds(self, effort: Annealing) -> float:
        """The rough cost of `by_cluster`."""
        if self.marginal is not None:
            return self.options.clusters * self.marginal.seconds
        return self.options.clusters * annealing_seconds(self.profiles, self.options, *effort)

    def by_cluster(self, stream: Array, at: Parameters, effort: Annealing) -> Array:
        """Each profile's log-likelihood (columns) in each cluster (rows)."""
        if self.marginal is not None:
            return log_likelihoods(self.marginal, at.orders, at.log_rates)[:, : len(self.profiles)]
        estimates = [
            annealed_log_likelihoods(stream, self.profiles, self.options, at, cluster, *effort)
            for cluster in range(len(at.orders))
        ]
        return np.array(estimates)

    def mixed(self, stream: Array, at: Parameters, effort: Annealing) -> Mixed:
        return mix(self.by_cluster(stream, at, effort), at.log_weights)

    def total(self, stream: Array, at: Parameters, effort: Annealing) -> float:
        """The log-likelihood of all the people."""
        return float(self.mixed(stream, at, effort).log_likelihoods @ self.profiles.people)

    def estimate(self, stream: Array, at: Parameters, effort: Annealing) -> tuple[float, float]:
        """The mean of two `total`s, and its standard error."""
        one = self.mixed(stream, at, effort).log_likelihoods * self.profiles.people
        other = self.mixed(stream, at, effort).log_likelihoods * self.profiles.people
        return float(np.sum(one + other) / 2), float(np.linalg.norm(one - other) / 2)
