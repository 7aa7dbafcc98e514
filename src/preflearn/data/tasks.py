"""The rows of a long table of choices, gathered into tasks and checked."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import tables
from preflearn.data.labels import encode
from preflearn.data.ragged import cells_of, counting, offsets_of
from preflearn.errors import DataError, RowError, counted, typed


class _Fault(NamedTuple):
    """The rows that show a fault, and what to say of one task's."""

    rows: Array
    cause: str


class Tasks:
    """The rows that share an `assessor` and a `task`, in order of first appearance.

    Attributes:
        codes: Each row's task.
        rows, offsets: Task j has the rows `rows[offsets[j]:offsets[j + 1]]`.
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        (keys,), labels = encode([frame["task"]])
        if "assessor" in frame:
            (people,), _ = encode([frame["assessor"]])
            keys = cells_of(people, keys, len(labels))
        self.codes: Array = pd.factorize(keys)[0]
        self.rows = np.argsort(self.codes, kind="stable")
        self.offsets = offsets_of(np.bincount(self.codes))
        self.first_rows = self.rows[self.offsets[:-1]]
        nothing = np.zeros(len(frame), dtype=bool)
        self._picked = {
            end: tables.truths(frame[end]) if end in frame else nothing for end in ("best", "worst")
        }

    def __len__(self) -> int:
        return len(self.first_rows)

    def rows_in(self, task: int) -> Array:
        return self.rows[self.offsets[task] : self.offsets[task + 1]]

    def vary_in(self, column: pd.Series) -> Array:
        """For each row, whether its value differs from that of its task's first row."""
        values = pd.factorize(column.astype(str) if column.dtype == object else column)[0]
        return np.asarray(values != values[self.first_rows][self.codes])

    def position_of(self, end: str) -> Array:
        """Where in each task its "best" or its "worst" is, or -1."""
        picked = self._picked[end][self.rows]
        found = np.full(len(self), -1, dtype=np.int32)
        found[self.codes[self.rows[picked]]] = counting(np.diff(self.offsets))[picked]
        return found

    def weights(self) -> pd.Series:
        """Each task's sampling weight."""
        column = self._frame["weight"]
        weights = pd.Series(tables.numbers(column, "a weight"), name=column.name)
        tables.refuse((weights < 0).to_numpy(), column, "the weight {} is negative.")
        cause = (
            "{} differs from the task's first weight, so it is no sampling weight. If it describes "
            "the alternative, give the column another name."
        )
        tables.refuse(self.vary_in(weights), column, cause)
        return weights[self.first_rows].reset_index(drop=True)

    def check(self, items: Array | None, skip_invalid: bool) -> Array:
        """Whether each task is valid. Unless they may be skipped, one that is not is an error."""
        is_valid = np.ones(len(self), dtype=bool)
        for rows, cause in self._faults(items):
            if rows.any() and not skip_invalid:
                in_first = self.codes == self.codes[np.argmax(rows)]
                n_others = len(np.unique(self.codes[rows])) - 1
                more = f" So it is in {counted(n_others, 'more task')}." if n_others else ""
                # A reader puts remedies of its own in place of the second line.
                way_on = f"To leave out such tasks, add {typed(skip_invalid=True)}."
                raise RowError(np.flatnonzero(rows & in_first) + 1, f"{cause}{more}\n{way_on}")
            is_valid[self.codes[rows]] = False
        if not is_valid.any():
            raise DataError("There are no choices: no task has one best of several alternatives.")
        return is_valid

    def note_on_skipping(self, is_valid: Array) -> str:
        skipped = counted(int((~is_valid).sum()), "task")
        return f"{skipped} without one valid choice had no effect."

    def _faults(self, items: Array | None) -> Iterator[_Fault]:
        best = self._picked["best"]
        worst = self._picked["worst"]
        yield _Fault(
            self._count(np.ones_like(best)) == 1,
            "this task has one alternative. Give it a row for each that was shown.",
        )
        yield _Fault(
            self._count(best) == 0,
            "nothing was chosen in this task. Mark the best, or add a row for 'none'.",
        )
        yield _Fault(
            best & (self._count(best) > 1), "more than one is the best of one task. Keep one."
        )
        yield _Fault(
            worst & (self._count(worst) > 1), "more than one is the worst of one task. Keep one."
        )
        yield _Fault(best & worst, "the best is also the worst. Correct it.")
        if items is not None:
            cells = pd.Series(cells_of(self.codes, items, int(items.max()) + 1))
            yield _Fault(
                cells.duplicated(keep=False).to_numpy(),
                "one task has the same item twice. Correct it.",
            )

    def _count(self, flags: Array) -> Array:
        """For each row, how many of its task's are flagged."""
        return np.asarray(np.bincount(self.codes, flags)[self.codes])
