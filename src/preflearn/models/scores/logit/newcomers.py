"""People of whom a fitted mixed logit knows nothing but their covariates."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from preflearn.arrays import Array
from preflearn.models.scores.logit.draws import populations_in
from preflearn.results.checks import Crowd

# An average over new people takes this many draws of the population, and so many people from each.
_POPULATIONS = 256
_PEOPLE_FROM_EACH = 16


@dataclass
class Newcomers(Crowd):
    """
    Attributes:
        matrix: That of the `Basis`.
        covariates, shares: The covariates that people may have, a row each with a one in front,
            and how common each row is.
    """

    draws: Mapping[str, Array]
    matrix: Array
    covariates: Array
    shares: Array

    def crowds(self, n_draws: int, n_people: int) -> Iterator[Array]:
        """For each draw of the population, the utilities of the same quasi-random people."""
        normals = self._even_normals(n_people)
        covariates = self._even_covariates(n_people)
        for coefficients, covariance in populations_in(self.draws, n_draws):
            standard = coefficients @ covariates.T + covariance.deviations(normals)
            yield (self.matrix @ standard).T.astype(np.float32)

    def standard_draws(self, covariates: Array) -> Iterator[Array]:
        """Items by people, for each draw of the standard utilities of people with `covariates`."""
        for coefficients, deviations in zip(*self._sample, strict=True):
            centres = coefficients @ covariates
            for deviation in deviations:
                yield centres + deviation[:, None]

    def utilities(self, covariates: Array) -> Array:
        """(Draw, person, item), for people with these rows of `covariates`."""
        coefficients, deviations = self._sample
        centres = covariates @ (self.matrix @ coefficients).transpose(0, 2, 1)
        utilities = centres[:, None] + (deviations @ self.matrix.T)[:, :, None]
        return np.asarray(utilities.reshape(-1, *centres.shape[1:]), dtype=np.float32)

    @cached_property
    def anyone(self) -> Array:
        """Draws by items: the utilities of a person picked at random."""
        coefficients, deviations = self._sample
        covariates = self._even_covariates(_POPULATIONS * _PEOPLE_FROM_EACH)
        covariates = covariates.reshape(_POPULATIONS, _PEOPLE_FROM_EACH, -1)
        standard = covariates @ coefficients.transpose(0, 2, 1) + deviations
        return np.asarray(standard.reshape(-1, len(self.matrix)) @ self.matrix.T)

    def tastes(self, random: np.random.Generator, people: int) -> Array:
        populations = populations_in(self.draws, min(_POPULATIONS, people))
        count = math.ceil(people / len(populations))
        standard = [
            coefficients @ random.choice(self.covariates, count, p=self.shares).T
            + covariance.draw(random, count)
            for coefficients, covariance in populations
        ]
        return np.asarray(random.permutation((self.matrix @ np.hstack(standard)).T)[:people])

    def merits(self, random: np.random.Generator, people: int) -> Array:
        tastes = self.tastes(random, people)
        return np.asarray(tastes + random.gumbel(size=tastes.shape))

    def win_chances(self, gaps: Array, first: Array) -> Array:
        return logistic(gaps)

    @cached_property
    def _sample(self) -> tuple[Array, Array]:
        """For each of some populations: its coefficients, and deviations as people by items."""
        populations = populations_in(self.draws, _POPULATIONS)
        normals = np.hsplit(self._even_normals(_POPULATIONS * _PEOPLE_FROM_EACH), _POPULATIONS)
        deviations = [
            population.covariance.deviations(own).T
            for population, own in zip(populations, normals, strict=True)
        ]
        coefficients = [population.coefficients for population in populations]
        return np.array(coefficients, dtype=np.float32), np.array(deviations, dtype=np.float32)

    def _even_normals(self, count: int) -> Array:
        """As `Covariance.deviations` takes them. They are the same for every seed."""
        from scipy.special import ndtri
        from scipy.stats.qmc import Sobol

        size = sum(self.draws["standard_loadings"].shape[2:])
        points = Sobol(size, seed=0).random_base2(math.ceil(math.log2(count)))[:count]
        # The factors come last, and matter most, so they get the evenest dimensions.
        return np.asarray(ndtri(points.clip(1e-9, 1 - 1e-9)).T[::-1])

    def _even_covariates(self, count: int) -> Array:
        levels = (np.random.default_rng(0).permutation(count) + 0.5) / count
        return np.asarray(self.covariates[np.searchsorted(np.cumsum(self.shares), levels)])


def logistic(gaps: Array) -> Array:
    return np.asarray((1 + np.tanh(gaps / 2)) / 2)
