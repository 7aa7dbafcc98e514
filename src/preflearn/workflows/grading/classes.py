"""Several classes in one table: each one's rows and staff marks."""

from collections.abc import Hashable
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Dataset, Preferences, Rankings, Ratings
from preflearn.data.labels import positions, union
from preflearn.errors import DataError, RowError, listed, quoted
from preflearn.limits import check_limit
from preflearn.workflows.several import are_filled, column_of_groups, rows_to_group

MAX_CLASSES = 500


class Classes(NamedTuple):
    """`name` is that of their column. A class has only the submissions that its rows mention."""

    name: str
    data: dict[Hashable, list[Preferences]]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, whole: Dataset, by: object) -> Self:
        data: dict[Hashable, list[Preferences]] = {}
        notes: list[str] = []
        for part in whole.parts:
            rows = rows_to_group(part, by)
            notes += [note for note in part.notes if rows is part or note in rows.notes]
            name, column = column_of_groups(rows, by, "class")
            if len(empty := np.flatnonzero(~are_filled(column))):
                raise rows.error(empty, "no class is given. Fill it in, or remove the row.", name)
            codes, labels = pd.factorize(column, sort=True)
            check_limit(f"values of {quoted(name)}", len(labels), MAX_CLASSES)
            for code, label in enumerate(labels):
                data.setdefault(label, []).append(_own_rows(rows.take(codes == code)))
        placed = union([part.items for parts in data.values() for part in parts])
        if len(missed := whole.items[positions(placed, whole.items) < 0]):
            notes.append(f"Nobody saw {listed(missed)}, so they have no class and no grade.")
        return cls(name, data, tuple(notes))

    def anchors_of_each(self, anchors: pd.Series) -> dict[Hashable, pd.Series]:
        """Each has every row of `anchors`, so that an error can name it; the others' are empty."""
        submissions = anchors.index.get_level_values(-1)
        is_theirs = np.array(
            [positions(Dataset(parts).items, submissions) >= 0 for parts in self.data.values()]
        )
        if anchors.index.nlevels > 1:
            labels = pd.Index(list(self.data), tupleize_cols=False)
            given = positions(labels, anchors.index.get_level_values(0))
            is_theirs &= given == np.arange(len(labels))[:, None]
        n_classes = is_theirs.sum(axis=0)
        for row in np.flatnonzero(anchors.notna() & (n_classes != 1))[:1]:
            fault = "is in no such class" if anchors.index.nlevels > 1 else "is in no class"
            if n_classes[row]:
                fault = f"is in several classes. Give its {self.name} too, before the submission"
            cause = f"there is a staff mark for {quoted(submissions[row])}, which {fault}."
            raise RowError([row + 1], cause, "anchors")
        marks = anchors.set_axis(submissions)
        return {label: marks.where(own) for label, own in zip(self.data, is_theirs, strict=True)}


def _own_rows(rows: Preferences) -> Preferences:
    if isinstance(rows, Ratings):
        items, codes = _only_those_used(rows.items, rows.item_codes)
        own = rows.replace(items=items, item_codes=codes)
        own.merge_repeats()
        return own
    if not isinstance(rows, Rankings):
        raise DataError(f"Classes are of Rankings or Ratings, not {type(rows).__name__}.")
    items, codes = _only_those_used(rows.items, rows.entries)
    return rows.replace(items=items, entries=codes)


def _only_those_used(items: pd.Index, codes: Array) -> tuple[pd.Index, Array]:
    used, recoded = np.unique(codes, return_inverse=True)
    return items[used], recoded.astype(codes.dtype)
