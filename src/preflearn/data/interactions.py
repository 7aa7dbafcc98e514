"""Ratings and clicks: one row for each time an assessor met an item."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import tables
from preflearn.data.base import Preferences
from preflearn.data.labels import encode, item_index, positions
from preflearn.data.ragged import cells_of, offsets_of, repeats, runs
from preflearn.data.rank_meanings import Unranked
from preflearn.data.rank_rows import RankRows
from preflearn.data.rankings import Rankings
from preflearn.errors import DataError, counted


def _is_sparse(table: object) -> bool:
    """Whether it is a SciPy sparse matrix, without the wait for importing SciPy."""
    return hasattr(table, "tocoo")


class Interactions(Preferences):
    """What ratings and clicks share. `item_codes` has each row's item."""

    item_codes: Array

    def _read(self, table: Any, items: Iterable[Any] | None, value: str) -> pd.DataFrame:
        """Set the labels from a long table or a sparse matrix, and return its columns."""
        kind = type(self).__name__
        if _is_sparse(table):
            return self._read_sparse(table.tocoo(), items).to_frame(value)
        required = ["assessor", "item", value] if value == "rating" else ["assessor", "item"]
        frame = tables.long_table(table, kind, required)
        (self.item_codes,), labels = encode([frame["item"]], items)
        self._set_items(labels)
        self._set_assessors(frame["assessor"], len(frame))
        self._set_context(frame, ("assessor", "item", value, "weight"))
        return frame

    def _read_sparse(self, matrix: Any, items: Iterable[Any] | None) -> pd.Series:
        n_rows, n_items = matrix.shape
        self._set_items(item_index(pd.RangeIndex(n_items) if items is None else items))
        if self.n_items != n_items:
            raise DataError(f"The matrix has {n_items:,} columns, for {self.n_items:,} items.")
        if not matrix.nnz:
            raise DataError(f"There are no {type(self).__name__.lower()}: the matrix is empty.")
        self._set_assessors(None, n_rows)
        self.assessor_codes = matrix.row.astype(np.int32)
        self.item_codes = matrix.col.astype(np.int32)
        return pd.Series(matrix.data)

    def _matrix(self, values: Array) -> Any:
        from scipy.sparse import csr_array

        shape = (len(self.assessors), self.n_items)
        return csr_array((values, (self.assessor_codes, self.item_codes)), shape=shape)

    def _as_rankings(self, rows: Array, items: Array, keys: Array, unranked: Unranked) -> Rankings:
        """Rank each assessor's items by `keys`, smallest first, with equal keys tied."""
        order = np.lexsort((keys, rows))
        rows = rows[order]
        offsets = offsets_of(np.bincount(rows, minlength=len(self.assessors)))
        given = (runs(rows, keys[order])[0] - offsets[rows] + 1).astype(np.int32)
        ranked = RankRows(offsets, items[order].astype(np.int32), given)
        return Rankings.from_rows(ranked, self.items, unranked).replace(
            assessors=self.assessors,
            anonymous=self.anonymous,
            notes=self.notes,
            weights=None if self.weights is None else self.assessor_weights,
        )

    def _long_table(self, name: str, values: Array) -> pd.DataFrame:
        named = self.replace(anonymous=False)
        return named._table({"item": self.items[self.item_codes], name: values})


class Ratings(Interactions):
    """One rating a row. Higher is better.

    Where an assessor rated an item more than once, the latest rating counts if there is a `time`,
    and the mean if not. `notes` reports it.

    Args:
        table: Columns `assessor`, `item` and `rating`; optionally `weight` (a sampling weight),
            `time`, and covariates. Or a SciPy sparse matrix of assessors by items, whose stored
            cells are the ratings.
        items: The items and their order, including any that nobody rated.

    Example:
        >>> Ratings({"assessor": [1, 1, 2], "item": ["A", "B", "A"], "rating": [5, 3, 4]})
        <3 ratings of 2 items by 2 assessors>
    """

    _row_arrays = ("item_codes", "values")

    values: Array
    # The rows as they were given, if repeats were merged. A further column may tell those apart.
    unmerged: "Ratings | None" = None

    def __init__(self, table: Any, items: Iterable[Any] | None = None) -> None:
        frame = self._read(table, items, "rating")
        self.values = tables.numbers(frame["rating"], "a rating")
        self.counts = np.broadcast_to(np.int64(1), len(self))
        self.set_weights(frame.get("weight"))
        self.merge_repeats()

    @classmethod
    def described(cls, parts: Sequence[Self]) -> str:
        return f"{sum(map(len, parts)):,} {super().described(parts).lower()}"

    def take(self, rows: Any) -> Self:
        return super().take(rows).replace(unmerged=None)

    def to_matrix(self) -> Any:
        """A SciPy CSR array of assessors by items."""
        return self._matrix(self.values)

    def to_rankings(self) -> Rankings:
        """Each assessor's rated items in tied blocks, best first. The others are unseen."""
        return self._as_rankings(self.assessor_codes, self.item_codes, -self.values, "unseen")

    def to_table(self) -> pd.DataFrame:
        """The table that would give these ratings."""
        return self._long_table("rating", self.values)

    def merge_repeats(self) -> None:
        """Leave one rating for each assessor and item, in place, and note any repeats."""
        cells = cells_of(self.assessor_codes, self.item_codes, self.n_items)
        if not len(repeats(cells)):
            return
        ratings = pd.Series(self.values)
        conflicts = int((ratings.groupby(cells).nunique() > 1).sum())
        if self.time is not None:
            moments = pd.Series(tables.moments(self.time))
            ratings = ratings[moments == moments.groupby(cells).transform("max")]
        groups = ratings.groupby(cells[ratings.index])
        kept = groups.transform("mean")[groups.cumcount() == 0]
        note = (
            f"{counted(len(self) - len(kept), 'repeated rating')} merged. In "
            f"{counted(conflicts, 'case')} an assessor's ratings of an item differed, and the "
            f"{'mean' if self.time is None else 'latest'} was used."
        )
        labels = {"assessors": self.assessors, "assessor_codes": self.assessor_codes[kept.index]}
        merged = self.take(kept.index).replace(values=kept.to_numpy(), **labels)
        merged.notes = (*self.notes, note)
        merged.unmerged = self.replace()
        vars(self).update(vars(merged))


class Clicks(Interactions):
    """One click, view or purchase a row. Repeated rows add up.

    Args:
        table: Columns `assessor` and `item`; optionally `count` (which may be a fraction, such
            as hours watched), `time`, and covariates. Or a SciPy sparse matrix of counts. A
            `weight` is the count if there is no other, and a sampling weight beside one.
        items: The items and their order, including any that nobody clicked.

    Example:
        >>> Clicks({"assessor": [1, 1, 2], "item": ["A", "B", "A"]})
        <3 clicks of 2 items by 2 assessors>
    """

    _row_arrays = ("item_codes",)

    def __init__(self, table: Any, items: Iterable[Any] | None = None) -> None:
        frame = self._read(table, items, "count")
        counts = frame.get("count", frame.get("weight"))
        self.counts = np.broadcast_to(1.0, len(self)) if counts is None else tables.amounts(counts)
        if "count" in frame:
            self.set_weights(frame.get("weight"))
        self.open_ended = items is None and not _is_sparse(table)

    def widened(self, items: pd.Index) -> Self:
        codes = positions(items, self.items).astype(np.int32)[self.item_codes]
        return self.replace(items=items, item_codes=codes, open_ended=False)

    @classmethod
    def described(cls, parts: Sequence[Self]) -> str:
        total = sum(part.counts.sum() for part in parts)
        return f"{total:,.0f} {super().described(parts).lower()}"

    def to_matrix(self) -> Any:
        """A SciPy CSR array of assessors by items, with each cell's total count."""
        matrix = self._matrix(np.array(self.counts))
        matrix.eliminate_zeros()
        return matrix

    def to_rankings(self) -> Rankings:
        """Two blocks for each assessor: the clicked items, tied, above all the others."""
        cells = self.to_matrix().tocoo()
        return self._as_rankings(cells.row, cells.col, np.zeros(cells.nnz), "below")

    def to_table(self) -> pd.DataFrame:
        """The table that would give these clicks."""
        return self._long_table("count", self.counts)
