"""A table of the marks that staff gave to some submissions."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from preflearn.data.spellings import keyword
from preflearn.errors import DataError, listed
from preflearn.io.reading.names import as_items
from preflearn.io.reading.opening import plain_table
from preflearn.io.reading.roles import names_an_item
from preflearn.io.reading.table import Table

# An earlier word wins, so the `staff_mark` of exported grades is taken and not their `mark`.
_STAFF = ("staff", "teacher", "tutor", "instructor", "anchor")
_MARKS = ("total", "mark", "score", "points", "rating", "grade")


def read_anchors(path: str, submissions: Iterable[Hashable], by: str | None = None) -> pd.Series:
    """Staff marks by submission, or by class and submission if the file has the column `by`.

    Entry n is from row n of the file, and is NaN if that has no mark.
    """
    try:
        table = plain_table(path)
        return _anchors(table, set(map(str, submissions)), by)
    except DataError as error:
        raise DataError(f"{path}: {error}") from None


def _anchors(table: Table, submissions: set[str], by: str | None) -> pd.Series:
    if any(heading.name in submissions for heading in table.headings.values()):
        raise DataError("The first row should be headings, such as submission and mark.")
    words = ["class"] if by is None else [keyword(by), "class"]
    classes = [name for name in table.names if keyword(name) in words][:1]
    names = [name for name in table.names if name not in classes]
    if len(names) < 2:
        raise DataError("The file needs two columns: each submission, and the staff's mark.")

    def fitness(name: str) -> tuple[bool, int, bool]:
        distinct = table.labels(name).dropna().drop_duplicates()
        found = as_items(distinct, submissions).isin(submissions)
        # Marks and row numbers may match numbered submissions by chance.
        return names_an_item(name) and found.any(), found.sum(), names_an_item(name)

    key = max([name for name in names if keyword(name) not in _MARKS] or names, key=fitness)
    column = _column_of_marks(table, [name for name in names if name != key])
    marks = table.numbers(column, "a staff mark").to_numpy(dtype=float, na_value=np.nan)
    labels = [table.labels(name).astype(str) for name in classes if by is not None]
    labels.append(as_items(table.labels(key), submissions))
    rows = table.row_numbers
    frame = pd.DataFrame(dict(enumerate(map(np.asarray, labels))) | {"mark": marks}, rows)
    frame = frame.reindex(range(1, max(rows) + 1))
    if frame["mark"].isna().all():
        raise DataError(f"The column {listed([column])} has no marks.")
    return frame.set_index(list(range(len(labels))))["mark"]


def _column_of_marks(table: Table, names: list[str]) -> str:
    numeric = [name for name in names if not table.sample().parse(name)[1].any()]
    of_staff = [name for name in names if keyword(name).startswith(_STAFF)]
    choices = [
        [name for name in of_staff if keyword(name).endswith(_MARKS)],
        *([name for name in names if keyword(name).endswith(word)] for word in _MARKS),
        numeric or names,
    ]
    found = next(choice for choice in choices if choice)
    if len(found) > 1:
        raise DataError(f"The staff's marks could be in {listed(found)}. Head them staff_mark.")
    return found[0]
