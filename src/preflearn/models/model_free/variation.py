"""How a sum over the rows would vary, had other people been asked.

Resampling the people changes a sum by each person's deviation from the mean times a random
multiplier. Here the multipliers follow Student's t, which allows for few people. Many people are
first added up in buckets, each with a random sign. That keeps the covariance of the sum, and makes
a draw cost the same for any crowd.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.units import ASSESSOR, Units, units_of

_MOST_BUCKETS = 1024
_FEWEST_BUCKETS = 64
_MOST_NUMBERS = 2**23
# A unit that is most of the data would have its deviation scaled up without bound.
_MOST_LEVERAGE = 0.9


class Buckets(NamedTuple):
    """For each part of the data, each row's bucket and the signed weight that it has there.

    Attributes:
        degrees: How many units, or buckets, the variance in effect rests on.
    """

    of_rows: list[Array]
    weights: list[Array]
    n_buckets: int
    degrees: float


class Variation(NamedTuple):
    """For each way in which rows belong together, the deviations of its buckets."""

    deviations: list[Array]
    degrees: list[float]

    @classmethod
    def of(
        cls, data: Dataset, numbers_a_bucket: int, deviations_in: Callable[[Buckets], Array]
    ) -> "Variation":
        """`deviations_in` sums each row's weighted deviation from the mean, in each bucket."""
        each = [buckets_of(data, units, numbers_a_bucket) for units in units_of(data) or [None]]
        deviations = [deviations_in(buckets).astype(np.float32) for buckets in each]
        return cls(deviations, [buckets.degrees for buckets in each])

    @property
    def seconds_per_draw(self) -> float:
        return sum(1e-8 * len(table) + 1e-10 * table.size for table in self.deviations)

    def draw(self, random: np.random.Generator, draws: int) -> Array:
        """Changes in the sum. Two kinds of unit, such as voters and prompts, add theirs."""
        changes = np.zeros((draws, self.deviations[0].shape[1]))
        for table, degrees in zip(self.deviations, self.degrees, strict=True):
            multipliers = random.standard_normal((draws, len(table)), dtype=np.float32)
            changes += (multipliers @ table) * np.sqrt(
                degrees / random.chisquare(degrees, (draws, 1))
            )
        return changes


def buckets_of(data: Dataset, units: Units | None, numbers_a_bucket: int) -> Buckets:
    """Without `units`, every answer is one."""
    ends = np.cumsum([len(part) for part in data.parts])
    unit = np.arange(ends[-1]) if units is None else np.concatenate(units.codes)
    # A row that c independent people gave varies as one row of √c times the weight.
    if units is None:
        copies = np.concatenate([part.counts for part in data.parts])
    elif units.name == ASSESSOR:
        copies = np.concatenate([part.people for part in data.parts])
    else:
        copies = np.ones(len(unit))
    row_weights = np.concatenate([part.row_weights for part in data.parts])
    weight_of_copy = row_weights / np.maximum(copies, 1)
    shares = np.bincount(unit, weight_of_copy) / row_weights.sum()
    effective_units = row_weights.sum() / (row_weights * shares[unit]).sum()
    # A unit's deviation from a mean that includes it is too small, by its share of that mean.
    signs = np.random.default_rng(0).choice([-1.0, 1.0], len(shares))
    factors = signs / np.sqrt(1 - np.minimum(shares, _MOST_LEVERAGE))
    weights = factors[unit] * np.sqrt(copies) * weight_of_copy
    most = int(np.clip(_MOST_NUMBERS // numbers_a_bucket, _FEWEST_BUCKETS, _MOST_BUCKETS))
    count = min(len(shares), most)
    # In turn, so that a run of rows, such as a small segment's, is not lumped into a few buckets.
    bucket = unit.astype(np.int64) % count
    degrees = max(effective_units - 1, 1)
    if count < len(shares):
        degrees = min(degrees, count)
    return Buckets(np.split(bucket, ends[:-1]), np.split(weights, ends[:-1]), count, degrees)


def one_bucket(data: Dataset) -> Buckets:
    """All the rows with their own weights, which gives the sum itself."""
    of_rows = [np.zeros(len(part), dtype=np.int64) for part in data.parts]
    return Buckets(of_rows, [part.row_weights for part in data.parts], 1, 1)
