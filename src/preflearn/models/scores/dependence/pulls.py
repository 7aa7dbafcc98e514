"""Each unit's pull on the scores, which is the gradient of its rows' log-likelihood."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.units import Units, as_answers
from preflearn.deadline import give_up_if_late
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.predictors.base import Predictor

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A unit that is most of the data would have its pull scaled up without bound.
_MOST_LEVERAGE = 0.9


class Pulls(NamedTuple):
    """The pulls of one kind of unit. Several people who gave the same row are one row here.

    The mode has followed each unit by its leverage, which leaves its gradient too small. The
    `corrections` undo that on average (Bell and McCaffrey, 2002).

    Attributes:
        gradients: Units by parameters, corrected. Their sum of squares is the sandwich's filling.
        shares: Units by items: the share of the item's rows that one of the unit's `people` gave.
        corrections: What each unit's squared gradient was multiplied by.
        n_effective: How many units of equal size these are worth.
        degrees: What is left of that to estimate a variance with.
    """

    gradients: "csr_array"
    shares: "csr_array"
    people: Array
    corrections: Array
    n_effective: float
    degrees: float


@dataclass(frozen=True)
class RowLikelihood:
    """A likelihood of the items' scores whose rows are not merged, and the `kinds` of units."""

    likelihood: Likelihood
    predictor: Predictor
    data: Dataset
    kinds: tuple[Units, ...]

    def pulls(self, units: Units, point: Array) -> Pulls:
        """Raises `OutOfTime` between its passes over the rows."""
        people = units.people
        shares = self._appearances(units)
        shares.data /= _positive(shares.sum(axis=0))[shares.indices]
        _scale_rows(shares, 1 / people)
        _check_time()
        sizes, leverages = self._sizes_and_leverages(units)
        corrections = 1 / (1 - np.minimum(leverages, _MOST_LEVERAGE))
        _check_time()
        gradients = self._gradients(units, point)
        # The pulls of c independent people vary as one of √c times the size.
        _scale_rows(gradients, np.sqrt(corrections / people))
        _check_time()
        n_effective = float(1 / (people @ sizes**2))
        degrees = max(n_effective - float(people @ leverages), 1.0)
        return Pulls(gradients, shares, people, corrections, n_effective, degrees)

    @cached_property
    def _weights(self) -> list[Array]:
        return [part.row_weights for part in as_answers(self.data).parts]

    def _gradients(self, units: Units, point: Array) -> "csr_array":
        each = []
        for number, term in enumerate(self.likelihood.terms):
            applied = self.predictor.applied(term, self.data, number)
            codes = units.codes[number][term.rows]
            each.append(applied.group_gradients(point, codes, len(units.people)))
        return sum(each[1:], each[0])

    def _appearances(self, units: Units) -> "csr_array":
        """Units by items: the weight of the unit's rows that have the item."""
        from scipy.sparse import csr_array

        shape = (len(units.people), len(self.data.items))
        total = csr_array(shape)
        for term, weights, codes in zip(
            self.likelihood.terms, self._weights, units.codes, strict=True
        ):
            rows = term.entry_rows
            total += csr_array((weights[rows], (codes[rows], term.entries)), shape)
        return total

    def _sizes_and_leverages(self, units: Units) -> tuple[Array, Array]:
        """For one of each unit's people: her share of all rows, and her leverage.

        That is the leverage in a regression on the predictor's conditions. Without any it is her
        share, and it is 1 for the only judge at some level of a covariate.
        """
        codes = np.concatenate(units.codes)
        weights = np.concatenate(self._weights)
        weights = weights / weights.sum()
        parts = range(len(self.data.parts))
        conditions = np.vstack([self.predictor.conditions(self.data, number) for number in parts])
        design = np.column_stack([np.ones(len(codes)), conditions])
        weighted = weights[:, None] * design
        totals = [np.bincount(codes, column, len(units.people)) for column in weighted.T]
        sums = np.column_stack(totals) / units.people[:, None]
        sizes = sums[:, 0]
        spread = np.linalg.pinv(design.T @ weighted, 1e-9, hermitian=True)
        return sizes, ((sums @ spread) * sums).sum(axis=1) / _positive(sizes)


def _check_time() -> None:
    give_up_if_late()


def _scale_rows(matrix: "csr_array", factors: Array) -> None:
    matrix.data *= np.repeat(factors, np.diff(matrix.indptr))


def _positive(totals: Array) -> Array:
    """A divisor for sums that are zero where the total is."""
    return np.where(totals > 0, totals, 1.0)
