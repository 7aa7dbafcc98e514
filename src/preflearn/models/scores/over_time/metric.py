"""A metric that knows that an item's knots hold on to each other."""

import math
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.maths import log


class WalkMetric(NamedTuple):
    """The `Metric` of a tridiagonal precision, whose every use costs one pass or two.

    It maps units to steps from the last to the first: step[k] = scale[k] × units[k] + carry[k] ×
    step[k + 1].
    """

    scale: Array
    carry: Array
    log_determinant: float

    @classmethod
    def of(cls, own: Array, links: Array, step: float) -> Self:
        """Each entry has its `own` precision, and is held to the one before by links / step²."""
        scale = np.empty(len(own))
        carry = np.empty(len(own))
        return cls(scale, carry, _factor(own, links, step**-2, scale, carry))

    @property
    def seconds(self) -> float:
        return 2e-6 + 4e-9 * len(self.scale)

    def leap(
        self, point: Array, momentum: Array, gradient: Array, kick: float, drift: float
    ) -> float:
        return _leap(self.scale, self.carry, point, momentum, gradient, kick, drift)

    def units(self, steps: Array) -> Array:
        """The inverse of the map."""
        own = steps.copy()
        own[:-1] -= self.carry[:-1] * steps[1:]
        return np.asarray(own / self.scale)


@kernel
def _factor(own: Array, links: Array, step_precision: float, scale: Array, carry: Array) -> float:
    """Cholesky's method, as a Kalman filter, which loses no digits however small the step is.

    Returns the log of the map's determinant.
    """
    handed_on = 0.0
    for k in range(len(own)):
        filtered = own[k] + handed_on
        link = links[k + 1] * step_precision if k + 1 < len(links) else 0.0
        scale[k] = filtered + link
        carry[k] = link / (filtered + link)
        handed_on = carry[k] * filtered
    log_determinant = 0.0
    for k in range(len(own)):
        scale[k] = 1 / math.sqrt(scale[k])
        log_determinant += log(scale[k])
    return log_determinant


@kernel
def _leap(
    scale: Array,
    carry: Array,
    point: Array,
    momentum: Array,
    gradient: Array,
    kick: float,
    drift: float,
) -> float:
    squares = 0.0
    handed_on = 0.0
    for k in range(len(point)):
        force = gradient[k] + handed_on
        handed_on = force * carry[k]
        momentum[k] += kick * force * scale[k]
        squares += momentum[k] * momentum[k]
    speed = 0.0
    for k in range(len(point) - 1, -1, -1):
        speed = scale[k] * momentum[k] + carry[k] * speed
        point[k] += drift * speed
    return squares / 2
