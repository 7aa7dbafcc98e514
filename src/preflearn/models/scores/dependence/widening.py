"""Noise that turns draws of the exact posterior into those of having drawn other units."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from preflearn.arrays import Array
from preflearn.data.units import Units, crossed
from preflearn.deadline import OutOfTime
from preflearn.inference.optimize import Maximum
from preflearn.models.scores.dependence.curvature import Curvature
from preflearn.models.scores.dependence.excess import Excess, Sandwich
from preflearn.models.scores.dependence.pulls import RowLikelihood
from preflearn.models.scores.priors.joint import LogPosterior

# With two units Student's t has no mean, so its scale is cut off here.
_MOST_STRETCH = 15.0
# If two kinds of unit together tell this share of the rows apart, they have nothing in common.
_NEARLY_ALL = 0.95


@dataclass(frozen=True)
class Widening:
    """The excess of each kind of unit, such as voters and prompts (Cameron et al., 2011).

    Attributes:
        logarithms: Where the vector has logarithms. Student's tails would leave the parameters
            themselves without a mean, so their noise is normal.
    """

    excesses: tuple[Excess, ...]
    logarithms: Array

    @classmethod
    def of(cls, rows: RowLikelihood, target: LogPosterior, mode: Maximum) -> Self:
        """Out of time, it has what was found by then."""
        prior = target.prior
        curvature = Curvature(target, mode.point, mode.information)
        items = rows.predictor.coefficient_items

        def sandwich(units: Units) -> Sandwich:
            return Sandwich(rows.pulls(units, curvature.mode), curvature, items)

        def shared_effect(one: Units, other: Units) -> float:
            """What rows share by being in the same unit of two kinds, which must count once."""
            cells = crossed(one, other)
            if cells.n_units > _NEARLY_ALL * rows.data.size:
                return 1.0
            return sandwich(cells).design_effect

        excesses = []
        with suppress(OutOfTime):
            for number, units in enumerate(rows.kinds):
                allowed = max([1.0, *(shared_effect(units, each) for each in rows.kinds[:number])])
                excesses.append(sandwich(units).excess(allowed))
        positive = np.flatnonzero([parameter.positive for parameter in prior.parameters])
        return cls(tuple(excesses), prior.n_coefficients + positive)

    @property
    def seconds_per_draw(self) -> float:
        return sum(
            1e-8 * each.own_sds.size + 5e-10 * each.directions.size for each in self.excesses
        )

    def widened(self, points: Array, random: np.random.Generator) -> Array:
        """Each row with noise of its own, whose tails allow for how few the units are."""
        for directions, own_sds, degrees in self.excesses:
            multipliers = random.standard_normal((len(points), len(directions)))
            # A product by BLAS may round differently on another number of threads.
            normal = np.einsum("dk,kp->dp", multipliers, directions)
            normal += own_sds * random.standard_normal(points.shape)
            stretch = np.sqrt(degrees / random.chisquare(degrees, (len(points), 1)))
            noise = normal * np.minimum(stretch, _MOST_STRETCH)
            noise[:, self.logarithms] = normal[:, self.logarithms]
            points = points + noise
        return points
