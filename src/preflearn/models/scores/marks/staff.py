"""Staff marks, and the line that takes the peers' scale to theirs."""

from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.models.scores.marks.beliefs import Pull, Readings, normalized

# The priors on the shift, the log slope and the log scatter are t distributions, so one staff mark
# moves the class little and a few move it all the way. Lengths are in sds of the marks.
_SHIFT_SD = 0.35
_LOG_SLOPE_SD = 0.18
_USUAL_SCATTER = 0.15
_LOG_SCATTER_SD = 0.8
_DEGREES = np.array([3, 3, 50])
# A grid over the three, in standard deviations, closes in on their posterior.
_AXIS = np.linspace(-3.5, 3.5, 11)
_GRID = np.stack(np.meshgrid(_AXIS, _AXIS, _AXIS), axis=-1).reshape(-1, 3)
_ROUNDS = 6
_FASTEST_CLOSING = 0.3


class Line(NamedTuple):
    """A staff mark is `level` + `slope` × (merit − `centre`), give or take what peers cannot see.

    Attributes:
        covariance: Of the level and the slope.
        scatter: The variance around the line.
    """

    centre: float
    level: float
    slope: float
    covariance: Array
    scatter: float

    @classmethod
    def fitted(
        cls, staff: Readings, mean: Array, variance: Array, centre: float, spread: float
    ) -> Self:
        """Given what the peers say of the same submissions, and the class's centre and spread."""
        prior_means = np.array([centre, 0, np.log(_USUAL_SCATTER * spread)])
        prior_sds = np.array([_SHIFT_SD * spread, _LOG_SLOPE_SD, _LOG_SCATTER_SD])
        middle = prior_means
        covariance = np.diag((2 * prior_sds) ** 2)
        for _ in range(_ROUNDS):
            points = middle + _GRID @ np.linalg.cholesky(covariance).T
            levels = points[:, :1]
            slopes = np.exp(points[:, 1:2])
            scatters = np.exp(2 * points[:, 2:])
            pull = staff.pull(levels + slopes * (mean - centre), slopes**2 * variance + scatters)
            surprises = np.log1p(((points - prior_means) / prior_sds) ** 2 / _DEGREES)
            log_prior = -0.5 * surprises @ (_DEGREES + 1)
            chances = normalized(log_prior + pull.log_chance.sum(axis=1))
            middle = chances @ points
            found = np.cov(points.T, aweights=chances, ddof=0)
            covariance = found + _FASTEST_CLOSING**2 * covariance
        lines = np.hstack([levels, slopes])
        level, slope = (chances @ lines).tolist()
        covariance = np.cov(lines.T, aweights=chances, ddof=0)
        return cls(centre, level, slope, covariance, float(chances @ scatters[:, 0]))

    def at(self, merits: Array) -> Array:
        return np.asarray(self.level + self.slope * (merits - self.centre))

    def loadings(self, merits: Array) -> Array:
        """Two rows, whose products with standard normal numbers are errors of the line."""
        variances, directions = np.linalg.eigh(self.covariance)
        root = directions * np.sqrt(np.maximum(variances, 0))
        return np.asarray(root.T @ [np.ones(len(merits)), merits - self.centre])

    def pull(self, staff: Readings, mean: Array, variance: Array) -> Pull:
        """That of the staff marks on the merits."""
        doubt = self.scatter + (self.loadings(mean) ** 2).sum(axis=0)
        pull = staff.pull(self.at(mean), self.slope**2 * variance + doubt)
        return Pull(pull.log_chance, self.slope * pull.slope, self.slope**2 * pull.curvature)
