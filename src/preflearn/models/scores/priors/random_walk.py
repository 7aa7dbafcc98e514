"""The prior under which each item's score takes a normal step from one period to the next."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.buffers import spaced
from preflearn.models.scores.predictors.knots import Knots
from preflearn.models.scores.priors.base import Prior

USUAL_SPREAD = 1.5


@dataclass(frozen=True)
class RandomWalk(Prior):
    """A prior on knots, given its step. Its precision matrix is tridiagonal.

    Attributes:
        links: For each knot, 1 / the periods since its item's previous one, or 0 at the first.
        step: The standard deviation of a score's change in one period.
        spread: That of a score at its first knot.
    """

    links: Array
    step: float
    spread: float

    @classmethod
    def over(cls, knots: Knots, step: float, spread: float) -> Self:
        links = np.where(knots.gaps > 0, 1 / np.maximum(knots.gaps, 1), 0.0)
        return cls(links, float(step), float(spread))

    @property
    def anchors(self) -> Array:
        """The precision that holds each knot to zero."""
        return np.where(self.links == 0, self.spread**-2, 0.0)

    @property
    def stiffness(self) -> Array:
        """The precision that holds each knot to the one before."""
        return self.links / self.step**2

    def evaluate(self, values: Array) -> tuple[float, Array]:
        """The constant that is left out depends on the step; see `StepPrior`."""
        return _walk(values, self.links, self.step**-2, self.spread**-2)

    def diagonal(self, values: Array) -> Array:
        stiffness = self.stiffness
        return np.asarray(self.anchors + stiffness + np.append(stiffness[1:], 0))

    def information(self, values: Array) -> Array:
        beside = self.stiffness[1:]
        return np.asarray(np.diag(self.diagonal(values)) - np.diag(beside, 1) - np.diag(beside, -1))

    def describe(self) -> str:
        return "random walks"


@dataclass(frozen=True)
class StepPrior:
    """The exponential prior on the step of some walks, which have `n_links` changes in all."""

    mean: float
    n_links: int

    @classmethod
    def over(cls, knots: Knots) -> Self:
        """At the mean step, a score drifts over the whole span about as far as items are apart."""
        mean = USUAL_SPREAD / math.sqrt(knots.calendar.count - 1)
        return cls(mean, knots.size - knots.n_items)

    def log_density(self, log_step: Array | float) -> Array:
        """That of the log of the step, plus the constant that `RandomWalk.evaluate` leaves out."""
        return np.asarray((1 - self.n_links) * log_step - np.exp(log_step) / self.mean)


@kernel
def _walk(
    knots: Array, links: Array, step_precision: float, first_precision: float
) -> tuple[float, Array]:
    gradient = spaced(len(knots))
    squares = 0.0
    for k in range(len(knots)):
        if links[k] == 0:
            change = knots[k]
            force = first_precision * change
        else:
            change = knots[k] - knots[k - 1]
            force = step_precision * links[k] * change
            gradient[k - 1] += force
        gradient[k] = -force
        squares += force * change
    return -squares / 2, gradient
