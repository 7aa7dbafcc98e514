"""The variance that one kind of unit adds to the exact posterior's.

The cluster sandwich (Liang and Zeger, 1986) is the sum of the squared moves of the mode under each
unit's pull. It cannot be used as it is: with few units it is far too wide in a few directions and
zero in the others, and it is blind to an item that one unit alone has seen. So the excess has three
parts, each of which is about zero if the units are alike.

1. The sandwich's leading directions, cut down until they add up to what it has in all beyond that
   of independent rows.
2. For a parameter whose own pulls clearly vary more than those directions allow, the rest.
3. The tastes of units that the mode has followed, at the size that tastes have elsewhere.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.models.scores.dependence.curvature import Curvature
from preflearn.models.scores.dependence.pulls import Pulls

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The sandwich is held as at most this many rows; fewer, if each is solved for by iteration.
_MOST_ROWS = 300
_MOST_ITERATED_ROWS = 100
# With so few parameters that those rows can hold any covariance, the units are kept further apart.
_MOST_BUCKETS = 8192
# Beyond this many standard errors, a parameter's pulls vary clearly more than was allowed for.
_CLEAR = 2.5
_TINY = 1e-12


class Excess(NamedTuple):
    """A covariance with a low rank plus a diagonal, which rests on so many `degrees` of freedom.

    Attributes:
        directions: Rows whose outer squares add up to the part of low rank.
        own_sds: The root of the diagonal part.
    """

    directions: Array
    own_sds: Array
    degrees: float


class Sandwich:
    """The sandwich of some pulls, in units of the posterior's covariance.

    Args:
        items: The item of each coefficient. The other parameters follow those.

    Attributes:
        variances: Its eigenvalues, largest first. Those of independent rows are about 1.
        total, independent_total: Their sum, and its expectation if the rows were independent.
    """

    def __init__(self, pulls: Pulls, curvature: Curvature, items: Array) -> None:
        self._pulls = pulls
        self._curvature = curvature
        most_rows = _MOST_ITERATED_ROWS if curvature.information is None else _MOST_ROWS
        n_units, size = pulls.gradients.shape
        n_buckets = min(n_units, _MOST_BUCKETS if size <= most_rows else most_rows)
        rows = _at_most_square(_in_buckets(pulls.gradients, n_buckets))
        moves = curvature.moves(rows)
        products = rows @ moves.T
        variances, rotation = np.linalg.eigh(-(products + products.T) / 2)
        self.variances = np.maximum(-variances, _TINY)
        self._rows = rotation.T @ rows
        self._moves = rotation.T @ moves
        self.total = float(self.variances.sum())

        determined = curvature.of_data / curvature.diagonal
        self._followed = _Followed.of(pulls, determined, items)
        noise_seen = np.average(self._followed.noise_seen, weights=determined + _TINY)
        self.independent_total = max(curvature.n_determined * float(noise_seen), _TINY)

        n_effective = (
            pulls.n_effective if n_buckets == n_units else min(pulls.n_effective, n_buckets)
        )
        # The Marchenko-Pastur edge: independent rows give no larger eigenvalue.
        self._edge = (1 + np.sqrt(curvature.n_determined / n_effective)) ** 2

    @property
    def design_effect(self) -> float:
        """How many times the variance of independent rows it has, on average."""
        return self.total / self.independent_total

    def excess(self, allowed: float = 1.0) -> Excess:
        """What it has beyond the design effect that is `allowed` for already."""
        surplus = max(self.total - allowed * self.independent_total, 0.0)
        level = min(_water_level(self.variances, surplus), allowed * self._edge)
        leading = self.variances > level
        kept = np.sqrt(1 - level / self.variances[leading])[:, None]
        own = self._overlooked(kept * self._rows[leading], allowed) + self._hidden(surplus)
        return Excess(kept * self._moves[leading], np.sqrt(own), self._degrees())

    def _overlooked(self, kept_rows: Array, allowed: float) -> Array:
        """Part 2. Leading directions alone would give a busy item the design effect of all."""
        curvature = self._curvature
        pulls = self._pulls
        squares = pulls.gradients.power(2)
        found = squares.sum(axis=0) + _TINY
        expected = allowed * curvature.of_data * self._followed.noise_seen
        expected += (kept_rows**2).sum(axis=0)
        # A normal number's square has a variance of two thirds of its mean fourth power.
        error = expected * np.sqrt(2 / 3 * ((1 / pulls.people) @ squares.power(2))) / found
        gaps = np.maximum(found - expected, _TINY)
        # The non-negative garrote: nothing within the error, and nearly all of a large gap.
        clear = np.maximum(gaps - (_CLEAR * error) ** 2 / gaps, 0)
        return np.asarray(clear / curvature.diagonal**2)

    def _hidden(self, surplus: float) -> Array:
        """Part 3, with the variance of a unit's taste for an item found by moments."""
        followed = self._followed
        # The 1 steadies it where units have next to no items in common.
        taste_variance = surplus / (self._curvature.diagonal @ followed.taste_seen + 1)
        return np.asarray(taste_variance * np.maximum(followed.taste - followed.taste_seen, 0))

    def _degrees(self) -> float:
        """Satterthwaite's, since part 3, most of a dominant unit's, is pooled over the items."""
        followed = self._followed
        precisions = self._curvature.diagonal
        whole = precisions @ np.maximum(followed.taste, followed.taste_seen)
        seen = (precisions @ followed.taste_seen + _TINY) / (whole + _TINY)
        n_pooled = max(self._curvature.n_determined, 1.0)
        return float(self._pulls.degrees / (seen**2 + (1 - seen**2) / n_pooled))


class _Followed(NamedTuple):
    """What the sandwich can see of each parameter's variance, taken as a mean over the units.

    Attributes:
        noise_seen: The share that it shows of the variance from independent rows.
        taste, taste_seen: The variance from tastes of variance 1, and how much of that it shows.
    """

    noise_seen: Array
    taste: Array
    taste_seen: Array

    @classmethod
    def of(cls, pulls: Pulls, determined: Array, items: Array) -> "_Followed":
        """`determined` is the data's share of each parameter's precision."""
        corrected = pulls.people * pulls.corrections
        n_singles = len(determined) - len(items)

        squares = pulls.shares.power(2)

        def moment(weights: Array, powers: "csr_array", of_singles: float = 0.0) -> Array:
            by_item = weights @ powers
            return np.append(by_item[items], np.full(n_singles, of_singles))

        # With a leverage l = determined × share, a residual keeps 1 − l of the noise's variance,
        # and 1 − 2l + Σl² of a taste's.
        noise_seen = moment(corrected, pulls.shares, of_singles=1.0) - determined * moment(
            corrected, squares
        )
        taste = determined**2 * moment(pulls.people, squares)
        taste_seen = (1 + taste) * determined**2 * moment(corrected, squares)
        taste_seen -= 2 * determined**3 * moment(corrected, pulls.shares.power(3))
        return cls(noise_seen, taste, taste_seen)


def _in_buckets(matrix: "csr_array", n_buckets: int) -> Array:
    """Rows added up with random signs, which keeps the sum of their outer squares on average."""
    n_rows, width = matrix.shape
    lengths = np.diff(matrix.indptr)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], n_rows)
    cells = np.repeat(np.arange(n_rows) % n_buckets * width, lengths) + matrix.indices
    sums = np.bincount(cells, np.repeat(signs, lengths) * matrix.data, n_buckets * width)
    return sums.reshape(n_buckets, width)


def _at_most_square(rows: Array) -> Array:
    """No more rows than columns, with the same sum of outer squares."""
    if len(rows) <= rows.shape[1]:
        return rows
    squares, directions = np.linalg.eigh(rows.T @ rows)
    return np.asarray((directions * np.sqrt(np.maximum(squares, 0))).T)


def _water_level(descending: Array, volume: float) -> float:
    """The level above which some heights have this volume in all."""
    levels = (np.cumsum(descending) - volume) / np.arange(1, len(descending) + 1)
    return float(levels.max())
