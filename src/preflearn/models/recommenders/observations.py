"""The user's data as one matrix, with what describes its rows, columns and cells."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Clicks, Dataset, Preferences, Rankings, Ratings
from preflearn.data.interactions import Interactions
from preflearn.data.labels import union
from preflearn.data.ragged import rows_of
from preflearn.errors import DataError
from preflearn.inference.interruptible import interruptibly
from preflearn.models.recommenders.context import context_table
from preflearn.models.recommenders.features import Coding, rows_for

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The assessors' table and the items'.
Features = tuple[pd.DataFrame | None, pd.DataFrame | None]

# An item's mean rating is shrunk by adding so many average ones.
_AVERAGE_RATINGS_ADDED = 10
# So few cells are sorted before Ctrl-C would be missed, and sooner than a thread starts.
FEW_CELLS = 100_000
# A rating is a liking from this far up the scale: 4 of 5 stars, or 8 of 10.
_LIKED_FROM = 0.75


def interactions(data: Dataset, features: Features = (None, None)) -> Dataset:
    """The data as ratings or as clicks, with any assessor or item that has only features."""
    parts = [_converted(part) for part in data.parts]
    if len({type(part) for part in parts}) > 1:
        raise DataError("A recommender takes ratings or clicks, and these data mix the two.")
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
            f"A recommender needs ratings, clicks or top-k lists, not {part.describe()}. "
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
        weights=None if part.weights is None else part.weights[rows],
        time=None if part.time is None else part.time.iloc[rows].reset_index(drop=True),
        covariates=None if part.covariates is None else part.covariates.iloc[rows],
        row_numbers=rows + 1 if part.row_numbers is None else part.row_numbers[rows],
        notes=(*part.notes, "Each item of a top-k list counts as one click, whatever its rank."),
    )


class Observations:
    """Ratings or clicks, joined into `rows` over all the assessors and items of `data`.

    Args:
        context: The names of the columns that describe each row's situation.
        like: A cleaned context, whose kinds of column these have to match.

    Attributes:
        implicit: Whether the data are clicks.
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
        self.data = data
        self.parts = [part for part in data.parts if isinstance(part, Interactions)]
        self.implicit = isinstance(data.parts[0], Clicks)
        of_assessors, of_items = features
        self.features: Features = (
            None if of_assessors is None else rows_for(of_assessors, data.assessors),
            None if of_items is None else rows_for(of_items, data.items),
        )
        self._context = context
        self._like = like
        self.situations = self.rows.covariates if context else None

    @cached_property
    def rows(self) -> Ratings | Clicks:
        return _joined(self.data, self._context, self._like)

    @property
    def ratings(self) -> Array:
        """The value in each of the `rows`, which must not be clicks."""
        assert isinstance(self.rows, Ratings)
        return self.rows.values

    @property
    def row_weights(self) -> Array:
        """The count of each of the `rows`, times its assessor's weight."""
        if not self.data.has_weights:
            return self.rows.counts
        return np.asarray(self.rows.counts * self.data.assessor_weights[self.rows.assessor_codes])

    @property
    def notes(self) -> tuple[str, ...]:
        return self.data.notes if self.implicit else self.data.notes + self.rows.notes

    def build_on(self, earlier: "Observations") -> None:
        """Clicks add up, so the matrix of the first parts need not be made again."""
        from scipy.sparse import csr_array

        old = earlier.data.assessors
        if self.implicit and self.data.assessors[: len(old)].equals(old):
            more = _counts(_joined(self.data, first_part=len(earlier.data.parts)))
            known = earlier.matrix
            starts = np.pad(known.indptr, (0, more.shape[0] - known.shape[0]), "edge")
            self.matrix = csr_array((known.data, known.indices, starts), more.shape) + more

    @cached_property
    def matrix(self) -> "csr_array":
        """Assessors by items, with sorted indices."""
        if isinstance(self.rows, Ratings):
            return _matrix(self.rows)
        return _counts(self.rows)

    @property
    def n_cells(self) -> int:
        return int(self.matrix.nnz) if self.implicit else len(self.rows)

    @cached_property
    def codings(self) -> list[Coding | None]:
        return [None if table is None else Coding(table) for table in self.features]

    @cached_property
    def popularity(self) -> Array:
        """The share of assessors who clicked each item, or its mean rating."""
        return popularity(self.matrix, self.data.assessor_weights, self.implicit)

    @cached_property
    def least_liked(self) -> float | None:
        """The lowest rating that counts as liked, or None for clicks."""
        return None if self.implicit else least_liked(self.ratings)

    def matrix_of(self, values: Array) -> "csr_array":
        """The ratings' matrix, with these float32 values in place of theirs."""
        return _matrix(self.rows.replace(values=values.astype(np.float32)))


def least_liked(ratings: Array) -> float:
    """The start of the scale's top quarter or, if that is lower, of the ratings' top quarter."""
    lowest = ratings.min()
    by_scale = lowest * (1 - _LIKED_FROM) + ratings.max() * _LIKED_FROM
    above = ratings[ratings > lowest]
    if not len(above):
        return float(lowest)
    by_share = np.quantile(above, _LIKED_FROM, method="higher")
    return float(above[above >= min(by_scale, by_share)].min(initial=above.max()))


def popularity(matrix: "csr_array", weights: Array, implicit: bool) -> Array:
    """The weighted share of rows that click each item, or its mean rating, shrunk if rare."""
    of_cells = None if (weights == 1).all() else np.repeat(weights, np.diff(matrix.indptr))
    sizes = np.bincount(matrix.indices, of_cells, matrix.shape[1])
    if implicit:
        shares: Array = sizes / weights.sum()
        return shares
    sums = weights @ matrix
    added = _AVERAGE_RATINGS_ADDED
    means: Array = (sums + added * sums.sum() / sizes.sum()) / (sizes + added)
    return means


def _counts(clicks: Ratings | Clicks) -> "csr_array":
    return _matrix(clicks.replace(counts=clicks.counts.astype(np.float32)))


def _matrix(rows: Ratings | Clicks) -> "csr_array":
    return rows.to_matrix() if len(rows) < FEW_CELLS else interruptibly(rows.to_matrix)


def _joined(
    data: Dataset,
    context: tuple[str, ...] = (),
    like: pd.DataFrame | None = None,
    first_part: int = 0,
) -> Ratings | Clicks:
    """The parts from `first_part` on as one table, over all the assessors and items of `data`."""
    parts = [part for part in data.parts[first_part:] if isinstance(part, Ratings | Clicks)]
    assessor_codes = [
        _recoded(part.assessor_codes, data.assessor_codes(number))
        for number, part in enumerate(parts, first_part)
    ]
    item_codes = [_recoded(part.item_codes, data.item_codes(part)) for part in parts]
    rows = type(parts[0]).assemble(
        items=data.items,
        assessors=data.assessors,
        anonymous=False,
        assessor_codes=_end_to_end(assessor_codes),
        item_codes=_end_to_end(item_codes),
        counts=_end_to_end([part.counts for part in parts]),
    )
    if context:
        first = context_table(parts[0], context, like)
        rest = [context_table(part, context, first) for part in parts[1:]]
        rows.covariates = pd.concat([first, *rest], ignore_index=True)
    if isinstance(rows, Ratings):
        rows.values = _end_to_end([part.values for part in parts if isinstance(part, Ratings)])
        if len(parts) > 1:
            if all(part.time is not None for part in parts):
                rows.time = pd.concat([part.time for part in parts], ignore_index=True)
            rows.merge_repeats()
    return rows


def _end_to_end(arrays: list[Array]) -> Array:
    """A single array is not copied."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _recoded(codes: Array, positions: Array) -> Array:
    """`positions[codes]`, without a copy if that changes nothing."""
    same = np.array_equal(positions, np.arange(len(positions)))
    return codes if same else positions.astype(np.int32)[codes]
