"""Any score likelihood, person by person, which is all that a mixture needs of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.orders import answers_in
from preflearn.inference.mixtures import Mixed, mix
from preflearn.models.scores.likelihoods.likelihood import Parameter
from preflearn.models.scores.likelihoods.term import Term
from preflearn.models.scores.mixture.ballots import Electorate
from preflearn.models.scores.mixture.sample import MixtureSample
from preflearn.models.scores.predictors.base import Predictor

# What a tie parameter is taken to be if the fit saw no such tie, and newcomers have one.
_UNSEEN_TIE = 1e-3


class ProfileLikelihood(ABC):
    """The likelihood of each profile of an `electorate`, all of whose rows share a cluster."""

    electorate: Electorate

    @abstractmethod
    def seconds(self, clusters: int) -> float:
        """A rough cost of a mixture's likelihood and its gradient."""

    @abstractmethod
    def mixed(self, sample: MixtureSample, profiles: slice | None = None) -> Iterator[Mixed]:
        """Some of the profiles, or all, under each draw in turn."""


class OwnedTerm(NamedTuple):
    """A term with the rows of one person of each profile. Its weights are her repeats."""

    term: Term
    owners: Array

    def between(self, first: int, stop: int) -> "OwnedTerm":
        rows = np.flatnonzero((first <= self.owners) & (self.owners < stop))
        return OwnedTerm(self.term.take(rows), self.owners[rows] - first)


@dataclass(frozen=True)
class TermsByProfile(ProfileLikelihood):
    """Ordinary terms, whose vector `theta` has one cluster's coefficients and then `parameters`."""

    electorate: Electorate
    terms: tuple[OwnedTerm, ...]
    parameters: tuple[Parameter, ...]
    n_profiles: int

    @classmethod
    def of(
        cls,
        electorate: Electorate,
        data: Dataset,
        predictor: Predictor,
        terms: Sequence[Term],
        parameters: Sequence[Parameter] = (),
    ) -> Self:
        """From an unmerged term for each part of the data, over the items' scores."""
        owned = []
        for number, (part, term) in enumerate(zip(data.parts, terms, strict=True)):
            answers = answers_in(part)
            assessors = data.assessor_codes(number)[answers.assessor_codes[term.rows]]
            owners = electorate.profiles[assessors]
            of_example = electorate.examples[owners] == assessors
            if not of_example.any():
                continue
            kept = term if of_example.all() else term.take(of_example)
            kept = kept.reweighted(answers.repeats[kept.rows])
            owned.append(OwnedTerm(predictor.applied(kept, data, number), owners[of_example]))
        return cls(electorate, tuple(owned), tuple(parameters), electorate.n_profiles)

    def seconds(self, clusters: int) -> float:
        of_terms = sum(2 * term.seconds + 6e-9 * len(owners) + 2e-5 for term, owners in self.terms)
        return 2e-5 + clusters * (of_terms + 1.5e-8 * self.n_profiles)

    def by_cluster(self, thetas: Array) -> Array:
        """The log-likelihood of each profile (columns) at each cluster's vector (rows)."""
        values = np.zeros((len(thetas), self.n_profiles))
        for of_cluster, theta in zip(values, thetas, strict=True):
            for term, owners in self.terms:
                of_rows = term.weights * term.row_values(theta)
                of_cluster += np.bincount(owners, of_rows, self.n_profiles)
        return values

    def of_members(self, members: Array) -> list[Term]:
        """The terms of a cluster that holds so many people of each profile."""
        return [term.reweighted(term.weights * members[owners]) for term, owners in self.terms]

    def mixed(self, sample: MixtureSample, profiles: slice | None = None) -> Iterator[Mixed]:
        some = self if profiles is None else self._between(*profiles.indices(self.n_profiles)[:2])
        shared = np.empty((sample.n_draws, len(self.parameters)))
        for column, parameter in zip(shared.T, self.parameters, strict=True):
            unseen = np.array(_UNSEEN_TIE if parameter.positive else 0.0)
            column[:] = parameter.held(sample.parameters.get(parameter.name, unseen))
        for draw, log_weights in enumerate(sample.log_weights):
            thetas = cluster_vectors(sample.coefficients[draw], shared[draw])
            yield mix(some.by_cluster(thetas), log_weights)

    def _between(self, first: int, stop: int) -> Self:
        parts = (owned.between(first, stop) for owned in self.terms)
        terms = tuple(owned for owned in parts if len(owned.owners))
        return replace(self, terms=terms, n_profiles=stop - first)


def cluster_vectors(coefficients: Array, shared: Array) -> Array:
    """For each cluster, its row of `coefficients` and then the parameters that all share."""
    clusters, size = coefficients.shape
    thetas = np.empty((clusters, size + len(shared)))
    thetas[:, :size] = coefficients
    thetas[:, size:] = shared
    return thetas
