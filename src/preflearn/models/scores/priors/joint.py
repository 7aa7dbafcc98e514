"""The prior of a model's whole vector, and its product with the likelihood."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np

from preflearn.arrays import Array
from preflearn.inference.objective import Objective
from preflearn.models.scores.likelihoods.likelihood import Likelihood, Parameter
from preflearn.models.scores.predictors.covariates import ItemDesign
from preflearn.models.scores.priors.base import Prior
from preflearn.models.scores.priors.known_scores import KnownScores


class JointPrior(Objective):
    """The prior of a vector that has a predictor's coefficients, and then single parameters.

    Args:
        blocks, priors: The predictor's blocks, of which the first has the scores, and their priors.
        parameters: Those of the likelihood. Each is normal with mean zero.
        design: Covariates of the items, whose effects come last in the vector. They give the mean
            of the scores, so the first prior is then on what they leave unexplained.
        known: A further prior on the scores themselves.
    """

    analytic = True

    def __init__(
        self,
        blocks: Sequence[slice],
        priors: Sequence[Prior],
        parameters: Sequence[Parameter] = (),
        design: ItemDesign | None = None,
        known: KnownScores | None = None,
    ) -> None:
        self.blocks = tuple(blocks)
        self.priors = tuple(priors)
        self.design = design
        self.known = known
        self.parameters = [*parameters, *(design.parameters if design else ())]
        self.n_coefficients = self.blocks[-1].stop
        self.size = self.n_coefficients + len(self.parameters)
        self.seconds = 5e-6 * len(priors) + 5e-9 * self.size
        self._scores = self.blocks[0]
        self._singles = slice(self.n_coefficients, self.size)
        self._effects = slice(self.n_coefficients + len(parameters), self.size)
        self._precisions = np.array([each.prior_sd**-2 for each in self.parameters])

    def with_priors(self, priors: Sequence[Prior]) -> Self:
        other = copy.copy(self)
        other.priors = tuple(priors)
        return other

    def fixed(self) -> Self:
        """See `Prior.fixed`."""
        return self.with_priors([prior.fixed() for prior in self.priors])

    def factors(self, point: Array) -> list[tuple[Prior, slice, Array]]:
        """Each prior, its block, and the values that it is on."""
        values = [self._under_prior(point, block) for block in self.blocks]
        return list(zip(self.priors, self.blocks, values, strict=True))

    def named_parameters(self, points: Array) -> dict[str, Array]:
        """The single parameters in the user's units, from points along the last axis.

        They are those that go with centred scores.
        """
        numbered = enumerate(self.parameters, self.n_coefficients)
        held = {parameter.name: points[..., position] for position, parameter in numbered}
        for parameter in self.parameters:
            if parameter.level_slope:
                shift = held[parameter.level_slope] * points[..., self._scores].mean(axis=-1)
                held[parameter.name] = held[parameter.name] + shift
        return {each.name: each.value(held[each.name]) for each in self.parameters}

    def evaluate(self, point: Array) -> tuple[float, Array]:
        gradient = np.zeros(self.size)
        return self.add_gradient(point, gradient), gradient

    def add_gradient(self, point: Array, gradient: Array) -> float:
        """The value. The gradient is added to `gradient`."""
        total = 0.0
        for number, block in enumerate(self.blocks):
            density, pull = self.priors[number].evaluate(self._under_prior(point, block))
            total += density
            gradient[block] += pull
            if self.design is not None and block.start == 0:
                gradient[self._effects] -= pull @ self.design.matrix
        if self.known is not None:
            density, pull = self.known.evaluate(point[self._scores])
            total += density
            gradient[self._scores] += pull
        if self.parameters:
            pull = self._precisions * point[self._singles]
            total -= pull @ point[self._singles] / 2
            gradient[self._singles] -= pull
        return total

    def diagonal(self, point: Array) -> Array:
        diagonal = np.zeros(self.size)
        for prior, block, values in self.factors(point):
            diagonal[block] = prior.diagonal(values)
        diagonal[self._singles] = self._precisions
        if self.design is not None:
            diagonal[self._effects] += diagonal[self._scores] @ self.design.matrix**2
        if self.known is not None:
            diagonal[self._scores] += self.known.diagonal(point[self._scores])
        return diagonal

    def information(self, point: Array) -> Array:
        scores = self._scores
        effects = self._effects
        matrix = np.zeros((self.size, self.size))
        for prior, block, values in self.factors(point):
            matrix[block, block] = prior.information(values)
        matrix[self._singles, self._singles] = np.diag(self._precisions)
        if self.design is not None:
            across = matrix[scores, scores] @ self.design.matrix
            matrix[scores, effects] = -across
            matrix[effects, scores] = -across.T
            matrix[effects, effects] += self.design.matrix.T @ across
        if self.known is not None:
            matrix[scores, scores] += self.known.information(point[scores])
        return matrix

    def _under_prior(self, point: Array, block: slice) -> Array:
        if self.design is not None and block.start == 0:
            return np.asarray(point[block] - self.design.matrix @ point[self._effects])
        return point[block]


class LogPosterior(Objective):
    """The log of likelihood × prior, up to a constant."""

    def __init__(self, likelihood: Likelihood, prior: JointPrior) -> None:
        self.likelihood = likelihood
        self.prior = prior
        self.size = prior.size
        self.seconds = likelihood.seconds + prior.seconds
        self.analytic = likelihood.analytic

    def evaluate(self, point: Array) -> tuple[float, Array]:
        value, gradient = self.likelihood.evaluate(point)
        return value + self.prior.add_gradient(point, gradient), gradient

    def value(self, point: Array) -> float:
        return self.likelihood.value(point) + self.prior.value(point)

    def values(self, points: Array) -> Array:
        return np.asarray(self.likelihood.values(points) + self.prior.values(points))

    def diagonal(self, point: Array) -> Array:
        return np.asarray(self.likelihood.diagonal(point) + self.prior.diagonal(point))

    def information(self, point: Array) -> Array:
        matrix = self.likelihood.information(point)
        matrix += self.prior.information(point)
        return matrix

    def rough(self, point: Array) -> "LogPosterior":
        """A much quicker function that is close to this one near `point`, or this one itself."""
        likelihood = self.likelihood.rough(point)
        return self if likelihood is self.likelihood else LogPosterior(likelihood, self.prior)
