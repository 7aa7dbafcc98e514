"""Normal beliefs, and how an observation moves them."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.models.scores.marks.scale import Scale

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
# An observation removes at most this share of a variance, so that rounding never removes all.
_MOST_EXPLAINED = 1 - 1e-9
# A steadied message lies within so many of its own standard deviations.
_FARTHEST = 2.5


@dataclass(frozen=True)
class Belief:
    """Normal densities in the form in which multiplying them is adding."""

    precision: Array
    shift: Array

    @classmethod
    def flat(cls, *shape: int) -> Self:
        return cls(np.zeros(shape), np.zeros(shape))

    @property
    def mean(self) -> Array:
        return np.asarray(self.shift / self.precision)

    @property
    def variance(self) -> Array:
        return np.asarray(1 / self.precision)

    @property
    def log_mass(self) -> Array:
        """The log of its integral, up to a constant."""
        return np.asarray(0.5 * (self.shift * self.mean - np.log(self.precision)))

    def __add__(self, other: "Belief") -> "Belief":
        return Belief(self.precision + other.precision, self.shift + other.shift)

    def __sub__(self, other: "Belief") -> "Belief":
        return Belief(self.precision - other.precision, self.shift - other.shift)

    def __mul__(self, power: Array | float) -> "Belief":
        return Belief(power * self.precision, power * self.shift)

    def moved(self, distance: float) -> "Belief":
        return Belief(self.precision, self.shift + distance * self.precision)

    def padded(self, count: int) -> "Belief":
        """With so many more that say nothing."""
        return Belief(np.pad(self.precision, (0, count)), np.pad(self.shift, (0, count)))

    def take(self, positions: Array) -> "Belief":
        return Belief(self.precision.take(positions, axis=-1), self.shift.take(positions, axis=-1))

    def totals(self, owners: Array, n_owners: int) -> "Belief":
        return Belief(*(totals(part, owners, n_owners) for part in (self.precision, self.shift)))


class Pull(NamedTuple):
    """The log chance of an observation, as a function of the mean of what was observed.

    Attributes:
        slope, curvature: Its first derivative, and minus its second.
    """

    log_chance: Array
    slope: Array
    curvature: Array

    def mixed(self, chances: Array) -> "Pull":
        """Over the first axis, whose cases have these posterior chances and may add up to less."""
        weighted = chances * self.slope
        slope = weighted.sum(axis=0)
        curvature = (chances * self.curvature - weighted * self.slope).sum(axis=0) + slope**2
        return Pull(np.zeros(len(slope)), slope, curvature)

    def steadied(self) -> "Pull":
        """With enough curvature that its message cannot overshoot. The mean's move is the same."""
        return self._replace(curvature=np.maximum(self.curvature, (self.slope / _FARTHEST) ** 2))

    def message(self, mean: Array, variance: Array) -> Belief:
        """What takes a belief to the mean and the variance that it has after the observation."""
        explained = np.minimum(self.curvature * variance, _MOST_EXPLAINED)
        precision = explained / (variance * (1 - explained))
        return Belief(precision, self.slope / (1 - explained) + precision * mean)


class Readings(NamedTuple):
    """Marks as statements about a number without ends, which was rounded and clipped.

    Attributes:
        values: The mark, or for one at an end, what the number must have passed.
        ends, sides: The positions of those at an end; 1 for the top and -1 for the bottom.
    """

    values: Array
    ends: Array
    sides: Array
    step: float

    @classmethod
    def of(cls, marks: Array, scale: Scale, step: float) -> Self:
        sides = (marks >= scale.top).astype(float) - (marks <= scale.bottom)
        ends = np.flatnonzero(sides)
        return cls(marks - sides * step / 2, ends, sides[ends], step)

    @property
    def rounding_variance(self) -> float:
        return self.step**2 / 12

    def pull(self, mean: Array, variance: Array) -> Pull:
        """If the numbers are normal. The two arrays have one shape, with the marks last."""
        variance = variance + self.rounding_variance
        curvature = 1 / variance
        misses = self.values - mean
        slope = misses * curvature
        log_density = -0.5 * (misses * slope + np.log(variance)) - _LOG_ROOT_TWO_PI
        pull = Pull(log_density + math.log(self.step), slope, curvature)
        at_ends = above_zero(-self.sides * misses[..., self.ends], variance[..., self.ends])
        pull.log_chance[..., self.ends] = at_ends.log_chance
        pull.slope[..., self.ends] = self.sides * at_ends.slope
        pull.curvature[..., self.ends] = at_ends.curvature
        return pull


def above_zero(mean: Array, variance: Array) -> Pull:
    """The pull of learning that a normal number is positive."""
    from scipy.special import log_ndtr

    sd = np.sqrt(variance)
    z = mean / sd
    log_chance = log_ndtr(z)
    hazard = np.exp(-0.5 * z**2 - _LOG_ROOT_TWO_PI - log_chance)
    return Pull(log_chance, hazard / sd, np.clip(hazard * (hazard + z), 0, 1) / variance)


def totals(values: Array, owners: Array, n_owners: int) -> Array:
    """Sums by owner along the last axis."""
    if values.ndim == 1:
        return np.bincount(owners, values, n_owners).astype(np.float64, copy=False)
    return np.array([totals(row, owners, n_owners) for row in values])


def normalized(log_weights: Array) -> Array:
    """Chances that add up to 1 along the first axis."""
    weights = np.exp(log_weights - log_weights.max(axis=0))
    return np.asarray(weights / weights.sum(axis=0))
