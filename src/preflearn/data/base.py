"""What the kinds of data have in common."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.labels import encode, union
from preflearn.data.weights import (
    checked_weights,
    effective_number,
    mean_weights,
    unit_weight,
    worth_phrase,
)
from preflearn.errors import RowError, counted, option_name


class Preferences:
    """Rows of preferences about `items`, each given by one of `assessors`.

    Attributes:
        items, assessors: Distinct labels. Arrays of codes hold positions in these.
        anonymous: Whether the assessors are only row numbers, never joined with other data.
        assessor_codes: Each row's assessor.
        counts: How many times each row occurs: its `people` times its `repeats`.
        time, covariates: A Series and a table with an entry for each row, or None.
        notes: What a user should know of how the data were read.
        open_ended: Whether the items are just those that the rows mention, and any other item
            would rank below them, as with clicks or top-k lists whose items were not declared.
        weights: Each row's sampling weight as it was given, or None.
        unit_weight: The weight that counts as one row. `Dataset` sets it alike in all its parts.
        row_numbers: Each row's number in its file, where that is not 1, 2, 3, ...
        headings: By role, such as "time", the heading of its column in the file.
        kept: Further columns that a saved fit stores although its model does not use them.
        was_saved: Whether the rows come from a saved fit, which left the other columns out.
        spans: The first and last times of such rows, which tell a later batch from a repeat.
    """

    # Attributes with one entry for each row, besides those above.
    _row_arrays: ClassVar[tuple[str, ...]] = ()

    items: pd.Index
    assessors: pd.Index
    anonymous: bool
    assessor_codes: Array
    counts: Array
    time: pd.Series | None = None
    covariates: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    open_ended: bool = False
    weights: Array | None = None
    unit_weight: float = 1.0
    row_numbers: Array | None = None
    headings: Mapping[str, str] = MappingProxyType({})
    kept: tuple[Hashable, ...] = ()
    was_saved: bool = False
    spans: dict[str, tuple[float, float]] | None = None

    @property
    def n_items(self) -> int:
        return len(self.items)

    @property
    def n_assessors(self) -> int:
        return len(self.assessors)

    @property
    def counts_people(self) -> bool:
        """Whether a count is of people who each gave the row, and not of one person's repeats."""
        return False

    @property
    def people(self) -> Array:
        """For each row, how many people gave it. Each of them has preferences of her own."""
        return self.counts if self.counts_people else np.broadcast_to(np.int64(1), len(self))

    @property
    def repeats(self) -> Array:
        """For each row, how many times each of its `people` gave it."""
        return np.broadcast_to(np.int64(1), len(self)) if self.counts_people else self.counts

    @property
    def scaled_weights(self) -> Array:
        """For each row, what one occurrence of it is worth: 1 without sampling weights."""
        if self.weights is None:
            return np.broadcast_to(1.0, len(self))
        return self.weights / self.unit_weight

    @property
    def row_weights(self) -> Array:
        """What each row's log-likelihood is multiplied by, where everyone shares the parameters."""
        if self.weights is None:
            return self.counts.astype(np.float64)
        return np.asarray(self.counts * self.scaled_weights)

    @property
    def assessor_weights(self) -> Array:
        """For each of `assessors`, the mean of her rows' `scaled_weights`."""
        n_assessors = len(self.assessors)
        return mean_weights(self.assessor_codes, self.scaled_weights, self.counts, n_assessors)

    @property
    def effective_people(self) -> float:
        """How many people without sampling weights would give as precise an answer."""
        if self.weights is None:
            return float(self.n_assessors)
        return effective_number(self.assessor_weights, self.people[self.first_rows()])

    @property
    def further_columns(self) -> dict[Hashable, pd.Series]:
        """The covariates and the time, by name."""
        columns = {} if self.covariates is None else dict(self.covariates.items())
        return columns if self.time is None else columns | {"time": self.time}

    @property
    def advice_on_missing_column(self) -> str:
        """The end of an error about a further column that these rows lack."""
        if not self.was_saved:
            return ""
        return (
            " A saved fit has only the columns that it used. To store another, fit the data "
            f"again and save with {option_name('keep')}."
        )

    def __len__(self) -> int:
        return len(self.assessor_codes)

    def __repr__(self) -> str:
        return f"<{self.describe()}>"

    def describe(self) -> str:
        """The kind and size of the data, in a phrase."""
        text = self.described([self])
        return text if self.weights is None else text + worth_phrase(self.effective_people)

    @classmethod
    def described(cls, parts: Sequence[Self]) -> str:
        """One phrase for several batches together."""
        items, people = cls._extent(parts)
        return f"{cls.__name__} of {counted(items, 'item')} by {counted(people, 'assessor')}"

    @classmethod
    def _extent(cls, parts: Sequence[Self]) -> tuple[int, int]:
        """How many items and people the batches have. A name that recurs is one person."""
        named = [part.assessors for part in parts if not part.anonymous]
        again = sum(map(len, named)) - len(union(named)) if named else 0
        people = sum(part.n_assessors for part in parts) - again
        return len(union([part.items for part in parts])), people

    def take(self, rows: Any) -> Self:
        """Some of the rows, by position or by mask. Every item and label is kept."""
        rows = np.arange(len(self))[rows]
        used, codes = np.unique(self.assessor_codes[rows], return_inverse=True)
        return self.replace(
            assessors=self.assessors[used],
            assessor_codes=codes.astype(np.int32),
            time=None if self.time is None else self.time.iloc[rows].reset_index(drop=True),
            covariates=(
                None
                if self.covariates is None
                else self.covariates.iloc[rows].reset_index(drop=True)
            ),
            row_numbers=rows + 1 if self.row_numbers is None else self.row_numbers[rows],
            weights=None if self.weights is None else self.weights[rows],
            notes=(),
            **{name: getattr(self, name)[rows] for name in ("counts", *self._row_arrays)},
        )

    def first_rows(self) -> Array:
        """Each assessor's first row, or 0 if she has none."""
        rows = np.zeros(len(self.assessors), dtype=np.int64)
        # Of several values for one place, NumPy keeps the last.
        rows[self.assessor_codes[::-1]] = np.arange(len(self))[::-1]
        return rows

    def widened(self, items: pd.Index) -> Self:
        """Open-ended data over `items`, which include their own."""
        raise NotImplementedError

    def replace(self, **attributes: Any) -> Self:
        """A copy with some attributes changed, unchecked. The arrays are shared."""
        return self.assemble(**(vars(self) | attributes))

    @classmethod
    def assemble(cls, **attributes: Any) -> Self:
        """Data from attributes that are already checked and encoded."""
        data = object.__new__(cls)
        vars(data).update(attributes)
        return data

    def error(self, rows: Any, cause: str, column: object = None) -> RowError:
        """An error that names rows, given by position, as the user numbers them."""
        rows = np.asarray(rows)
        numbers = rows + 1 if self.row_numbers is None else self.row_numbers[rows]
        return RowError(numbers, cause, column)

    def _set_assessors(self, column: pd.Series | None, n_rows: int) -> None:
        self.anonymous = column is None
        if column is None:
            self.assessors = pd.RangeIndex(n_rows, name="assessor")
            self.assessor_codes = np.arange(n_rows, dtype=np.int32)
        else:
            (self.assessor_codes,), labels = encode([column])
            self.assessors = labels.rename("assessor")

    def _set_items(self, items: pd.Index) -> None:
        self.items = items.rename("item")

    def set_weights(self, column: pd.Series | None) -> None:
        """Give sampling weights, in place, to rows that already have assessors and counts."""
        if column is None:
            return
        self.weights = checked_weights(column, self.counts)
        self.unit_weight = unit_weight(self.weights, self.counts)
        differs = self.weights != self.weights[self.first_rows()][self.assessor_codes]
        if n_people := len(np.unique(self.assessor_codes[differs])):
            self.notes += (
                f"{counted(n_people, 'assessor')} had different weights in different rows. Each "
                "row counts by its own; where a model weighs whole people, it takes their mean.",
            )

    def _set_context(self, frame: pd.DataFrame, used: Collection[Hashable]) -> None:
        """Keep a long table's further columns as the time and covariates."""
        if "time" in frame.columns:
            self.time = frame["time"].reset_index(drop=True)
        further = [name for name in frame.columns if name not in used and name != "time"]
        if further:
            self.covariates = frame[further].reset_index(drop=True)

    def _table(self, columns: dict[str, Any]) -> pd.DataFrame:
        """A long table of `columns`, between the assessors and the context."""
        who = {} if self.anonymous else {"assessor": self.assessors[self.assessor_codes]}
        weights = {} if self.weights is None else {"weight": self.weights}
        when = {} if self.time is None else {"time": self.time}
        return pd.concat([pd.DataFrame(who | columns | weights | when), self.covariates], axis=1)
