"""What each assessor chose, whether she liked it, and in what order."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array, Sparse
from preflearn.data import Dataset, tables
from preflearn.data.ragged import cells_of, offsets_of, rows_of, runs, spans
from preflearn.errors import DataError
from preflearn.inference.interruptible import interruptibly
from preflearn.models.recommenders.observations import FEW_CELLS, Observations

# To choose an item and then not like it still shows this much interest in its kind.
UNLIKED = 0.25
# Items of one moment are put in an order by a number below this, drawn at random.
_TIE_BREAKS = 256


def interest_of(values: Array, least: float | None) -> Array:
    """For ratings that are liked from `least` on, or for clicks if that is None."""
    if least is None:
        return np.ones(len(values), dtype=np.float32)
    return np.where(values >= least, np.float32(1), np.float32(UNLIKED))


def with_values(matrix: Sparse, values: Array) -> Sparse:
    return type(matrix)((values, matrix.indices, matrix.indptr), matrix.shape)


def only_cells(matrix: Sparse, kept: Array) -> Sparse:
    """The matrix with only the `kept` of its stored cells."""
    starts = offsets_of(kept)[matrix.indptr].astype(matrix.indptr.dtype)
    return type(matrix)((matrix.data[kept], matrix.indices[kept], starts), shape=matrix.shape)


class Timeline(NamedTuple):
    """The stored `cells`, by assessor and then by time.

    For each place in that order, its moment's cells begin at `starts`, and there are `sizes`.
    """

    cells: Array
    starts: Array
    sizes: Array


@dataclass(frozen=True)
class Histories:
    """Everyone's items.

    Attributes:
        matrix: Assessors by items: 1 for an item that was clicked or liked, else `UNLIKED`.
        moments: For each stored cell, a whole number that grows with time; or None.
        weights: Each assessor's sampling weight.
        notes: What a user should know of the times.
    """

    matrix: Sparse
    moments: Array | None
    weights: Array
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, observed: Observations, least: float | None) -> "Histories":
        """`least` is the lowest rating that is liked, or None for clicks."""
        untimed = cls.untimed(observed, least)
        try:
            return replace(untimed, moments=_cell_moments(observed))
        except DataError as error:
            return replace(untimed, notes=(f"The times were not used. {error}",))

    @classmethod
    def untimed(cls, observed: Observations, least: float | None) -> "Histories":
        matrix = with_values(observed.matrix, interest_of(observed.matrix.data, least))
        return cls(matrix, None, observed.data.assessor_weights)

    def only(self, kept: Array) -> "Histories":
        moments = None if self.moments is None else self.moments[kept]
        return Histories(only_cells(self.matrix, kept), moments, self.weights)

    def of_people(self, people: Array) -> "Histories":
        starts = self.matrix.indptr
        cells = spans(starts[people], np.diff(starts)[people])
        moments = None if self.moments is None else self.moments[cells]
        return Histories(self.matrix[people], moments, self.weights[people])

    @property
    def liked(self) -> Array:
        """For each stored cell."""
        return np.asarray(self.matrix.data == 1)

    @cached_property
    def cell_weights(self) -> Array:
        return np.repeat(self.weights.astype(np.float32), np.diff(self.matrix.indptr))

    @cached_property
    def choosers(self) -> Array:
        """How many people, by weight, have each item."""
        return np.bincount(self.matrix.indices, self.cell_weights, self.matrix.shape[1])

    @cached_property
    def likers(self) -> Array:
        weights = self.cell_weights * self.liked
        return np.bincount(self.matrix.indices, weights, self.matrix.shape[1])

    @cached_property
    def popularity(self) -> Array:
        """The share of people who clicked or liked each item."""
        return np.asarray(self.likers / self.weights.sum())

    @cached_property
    def timeline(self) -> Timeline:
        rows = rows_of(self.matrix.indptr)
        keys = rows.astype(np.int64)
        if self.moments is not None:
            keys = keys * (self.moments.max(initial=0) + 1) + self.moments
        breaks = np.random.default_rng(0).integers(_TIE_BREAKS, size=len(keys), dtype=np.uint8)
        sort = partial(np.argsort, keys * _TIE_BREAKS + breaks, kind="stable")
        cells = sort() if len(keys) < FEW_CELLS else interruptibly(sort)
        return Timeline(cells, *runs(rows, keys[cells]))

    @cached_property
    def ages(self) -> Array:
        """For each stored cell, how many of her items are later. One of its moment is a half."""
        ages = np.zeros(self.matrix.nnz, dtype=np.float32)
        if self.moments is not None:
            cells, starts, sizes = self.timeline
            ends = np.repeat(self.matrix.indptr[1:], np.diff(self.matrix.indptr))
            ages[cells] = ends - starts - (sizes + 1) / 2
        return ages


def _cell_moments(observed: Observations) -> Array | None:
    """When each stored cell was last met, or None if no one's items differ in time."""
    data = observed.data
    matrix = observed.matrix
    if all(part.time is None for part in data.parts):
        return None
    rows = rows_of(matrix.indptr)
    stored = cells_of(rows, matrix.indices, matrix.shape[1])
    moments = np.zeros(matrix.nnz, dtype=np.int64)
    for number, (part, ranks) in enumerate(zip(observed.parts, _ranks_in_time(data), strict=True)):
        people = data.assessor_codes(number)[part.assessor_codes]
        cells = cells_of(people, data.item_codes(part)[part.item_codes], matrix.shape[1])
        counted = part.counts > 0
        np.maximum.at(moments, np.searchsorted(stored, cells[counted]), ranks[counted])
    return moments if (np.diff(moments)[np.diff(rows) == 0] != 0).any() else None


def _ranks_in_time(data: Dataset) -> list[Array]:
    """For each part's rows. A batch without times comes after all the batches before it."""
    times = pd.concat([part.time for part in data.parts if part.time is not None])
    # Only the even numbers are used, so that such a batch has a moment of its own.
    left = 2 + 2 * pd.factorize(tables.moments(times.reset_index(drop=True)), sort=True)[0]
    ranks = []
    latest = 0
    for part in data.parts:
        if part.time is None:
            ranks.append(np.full(len(part), latest + 1))
        else:
            ranks.append(left[: len(part)])
            left = left[len(part) :]
        latest = ranks[-1].max(initial=latest)
    return ranks
