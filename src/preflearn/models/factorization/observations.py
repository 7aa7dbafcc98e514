"""The user's data as one matrix, with what describes its rows, columns and cells."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Clicks, Dataset, Preferences, Rankings, Ratings
from preflearn.data.interactions import Interactions
from preflearn.data.labels import union
from preflearn.data.ragged import rows_of
from preflearn.errors import DataError
from preflearn.models.factorization.context import context_table
from preflearn.models.factorization.features import Coding, rows_for

Features = tuple[pd.DataFrame | None, pd.DataFrame | None]


def interactions(data: Dataset, features: Features = (None, None)) -> Dataset:
    """The data as ratings or as clicks, with any assessor or item that has only features."""
    parts = [_converted(part) for part in data.parts]
    if len({type(part) for part in parts}) > 1:
        raise DataError("A factorization takes ratings or clicks, and these data mix the two.")
    of_assessors, of_items = features
    items = data.items if of_items is None else union([data.items, of_items.index])
    if of_assessors is not None:
        if len(parts) > 1 and any(part.anonymous for part in parts):
            raise DataError("To join tables that have assessor features, name their assessors.")
        newcomers = union([data.assessors, of_assessors.index])[len(data.assessors) :]
        if len(newcomers):
            parts[-1] = parts[-1].replace(assessors=parts[-1].assessors.append(newcomers))
    return Dataset(parts, items)


def _converted(part: Preferences) -> Interactions:
    if isinstance(part, Interactions):
        return part
    if not isinstance(part, Rankings) or part.unranked != "below":
        raise DataError(
            f"A factorization needs ratings, clicks or top-k lists, not {part.describe()}. "
            "Use Mallows or a score model for these."
        )
    part = part.one_row_each()
    rows = rows_of(part.offsets)
    return Clicks.assemble(
        items=part.items,
        assessors=part.assessors,
        anonymous=part.anonymous,
        assessor_codes=part.assessor_codes[rows],
        item_codes=part.entries,
        counts=np.ones(len(rows)),
        time=None if part.time is None else part.time.iloc[rows].reset_index(drop=True),
        covariates=None if part.covariates is None else part.covariates.iloc[rows],
        row_numbers=rows + 1 if part.row_numbers is None else part.row_numbers[rows],
        notes=(*part.notes, "Each item of a top-k list counts as one click, whatever its rank."),
    )


class Observations:
    """Ratings or clicks, joined into `rows` over all the assessors and items of `data`.

    Attributes:
        features: The assessors' and the items' tables, in the data's order, or None.
        situations: The context of each row, or None.
    """

    def __init__(
        self,
        data: Dataset,
        features: Features = (None, None),
        context: tuple[str, ...] = (),
        like: pd.DataFrame | None = None,
    ) -> None:
        self.data, self.implicit = data, isinstance(data.parts[0], Clicks)
        of_assessors, of_items = features
        self.features: Features = (
            None if of_assessors is None else rows_for(of_assessors, data.assessors),
            None if of_items is None else rows_for(of_items, data.items),
        )
        self._context, self._like = context, like
        self.situations = self.rows.covariates if context else None

    @cached_property
    def rows(self) -> Any:
        return _joined(self.data, self._context, self._like)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.data.notes + (() if self.implicit else tuple(self.rows.notes))

    def build_on(self, earlier: "Observations") -> None:
        """Clicks add up, so the matrix of the first parts need not be made again."""
        from scipy.sparse import csr_array

        n_parts, old = len(earlier.data.parts), earlier.data.assessors
        if self.implicit and self.data.assessors[: len(old)].equals(old):
            more = _counts(_joined(self.data, (), None, n_parts))
            known = earlier.matrix
            starts = np.pad(known.indptr, (0, more.shape[0] - known.shape[0]), "edge")
            self.matrix = csr_array((known.data, known.indices, starts), more.shape) + more

    @cached_property
    def matrix(self) -> Any:
        """Assessors by items, as CSR with sorted indices."""
        return _counts(self.rows) if self.implicit else self.rows.to_matrix()

    @property
    def n_cells(self) -> int:
        return int(self.matrix.nnz) if self.implicit else len(self.rows)

    @cached_property
    def codings(self) -> list[Coding | None]:
        return [None if table is None else Coding(table) for table in self.features]

    @cached_property
    def popularity(self) -> Array:
        """The share of assessors who clicked each item, or its mean rating."""
        return popularity(self.matrix, self.implicit)

    def matrix_of(self, values: Array) -> Any:
        """The ratings' matrix, with these float32 values in place of theirs."""
        return self.rows.replace(values=values.astype(np.float32)).to_matrix()


def popularity(matrix: Any, implicit: bool) -> Array:
    """The share of rows that click each item, or its mean rating with ten average ones added."""
    sizes = np.bincount(matrix.indices, minlength=matrix.shape[1])
    if implicit:
        shares: Array = sizes / matrix.shape[0]
        return shares
    sums = np.bincount(matrix.indices, matrix.data, minlength=matrix.shape[1])
    means: Array = (sums + 10 * matrix.data.mean()) / (sizes + 10)
    return means


def _counts(clicks: Clicks) -> Any:
    return clicks.replace(counts=clicks.counts.astype(np.float32)).to_matrix()


def _joined(
    data: Dataset, context: tuple[str, ...], like: pd.DataFrame | None, first_part: int = 0
) -> Any:
    parts: Any = data.parts[first_part:]

    def column(each: list[Array]) -> Array:
        return each[0] if len(each) == 1 else np.concatenate(each)

    def recoded(codes: Array, positions: Array) -> Array:
        same = np.array_equal(positions, np.arange(len(positions)))
        return codes if same else positions.astype(np.int32)[codes]

    rows = type(parts[0]).assemble(
        items=data.items,
        assessors=data.assessors,
        anonymous=False,
        assessor_codes=column(
            [
                recoded(part.assessor_codes, data.assessor_codes(n))
                for n, part in enumerate(parts, first_part)
            ]
        ),
        item_codes=column([recoded(part.item_codes, data.item_codes(part)) for part in parts]),
        counts=column([part.counts for part in parts]),
    )
    if context:
        first = context_table(parts[0], context, like)
        rest = [context_table(part, context, first) for part in parts[1:]]
        rows.covariates = pd.concat([first, *rest], ignore_index=True)
    if isinstance(rows, Ratings):
        rows.values = column([part.values for part in parts])
        if len(parts) > 1:
            if all(part.time is not None for part in parts):
                rows.time = pd.concat([part.time for part in parts], ignore_index=True)
            rows.merge_repeats()
    return rows
