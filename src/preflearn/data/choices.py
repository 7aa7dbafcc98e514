"""Choices of the best, and perhaps the worst, of the alternatives that were shown."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array, Sparse
from preflearn.data import tables
from preflearn.data.attributes import (
    NONE,
    Attribute,
    Profiles,
    are_none,
    attribute_of,
    check_columns,
    design_of,
    profiles_of,
)
from preflearn.data.base import Preferences
from preflearn.data.labels import encode, several
from preflearn.data.ragged import counting, rows_of, take_rows
from preflearn.data.rankings import Rankings
from preflearn.data.tasks import Tasks
from preflearn.errors import DataError, RowError, counted, listed, quoted

_ROLES = ("assessor", "task", "best", "worst", "item", "weight", NONE.name)


class Choices(Preferences):
    """Tasks in each of which a person picked the best alternative, and perhaps the worst.

    Args:
        table: A row for each alternative shown, with the columns `assessor`, `task` and `best`
            (true or false); optionally `worst`, `item`, `weight` (a sampling weight) and `time`.
            Further columns that do not vary within a task are covariates.
        attributes: The columns that describe an alternative, as in a conjoint study. Numbers are
            amounts; text and pandas's categorical type are categories. `item` is then only a name,
            unless it is one of them. Left out, the choices are among the `item`s or, without that
            column, the attributes are all that varies within a task. A row with no attributes, or
            with the item "none" or true in a column `none`, is the choice of none of the others.
        items: The items and their order, including any that were never shown.
        skip_invalid: Leave out a task with no choice, say, and note it. Otherwise it is an error.

    Attributes:
        items: Whatever has a utility: the items, or else each amount and each category's levels.
        offsets: Task j has the alternatives from `offsets[j]` up to `offsets[j + 1]`. Weights,
            covariates, `len` and `take` go by task.
        entries, values: Alternative a has the utility `values[a] @ utilities[entries[a]]`.
        best, worst: Positions within each task. Where no worst was picked, it is -1.
        attributes: Empty if the choices are among items.
        table_rows: Each alternative's position in the table.

    Example:
        >>> Choices({"assessor": 1, "task": 1, "item": ["tea", "coffee"], "best": [True, False]})
        <1 choice among 2 items by 1 assessor>
    """

    _row_arrays = ("best", "worst")

    offsets: Array
    entries: Array
    values: Array
    best: Array
    worst: Array
    attributes: tuple[Attribute, ...]
    table_rows: Array

    def __init__(
        self,
        table: Any,
        attributes: Iterable[Hashable] | None = None,
        *,
        items: Iterable[Any] | None = None,
        skip_invalid: bool = False,
    ) -> None:
        frame = tables.long_table(table, "Choices", ["task", "best"]).reset_index(drop=True)
        tasks = Tasks(frame)
        further = [name for name in frame.columns if name not in _ROLES]
        varying = [name for name in further if tasks.vary_in(frame[name]).any()]
        names = _attribute_names(frame, attributes, varying)
        if names and items is not None:
            raise ValueError("items is for choices among items, and these have attributes.")
        profiles = _described(frame, names, tasks) if names else _named(frame["item"], items)
        is_valid = tasks.check(None if names else profiles.entries[:, 0], skip_invalid)

        self._set_items(profiles.items)
        self.attributes = profiles.attributes
        self.offsets = tasks.offsets
        self.table_rows = tasks.rows
        self.entries = profiles.entries[tasks.rows]
        self.values = profiles.values[tasks.rows]
        self.best = tasks.position_of("best")
        self.worst = tasks.position_of("worst")
        self.counts = np.ones(len(self.best), dtype=np.int64)
        self.row_numbers = tasks.first_rows + 1
        # An attribute may be called time or weight.
        by_task = frame.drop(columns=[*names, *varying]).iloc[tasks.first_rows]
        self._set_assessors(by_task.get("assessor"), len(by_task))
        self._set_context(by_task, _ROLES)
        if "weight" in by_task:
            self.set_weights(tasks.weights())
        if unused := [name for name in varying if name not in names]:
            self.notes += (f"Not used, as not named among the attributes: {listed(unused)}.",)
        if not is_valid.all():
            notes = (*self.notes, tasks.note_on_skipping(is_valid))
            vars(self).update(vars(self.take(is_valid)), notes=notes)

    @classmethod
    def from_rankings(cls, rankings: Rankings) -> Self:
        """The tasks of rankings of which `are_choices` holds."""
        if not are_choices(rankings):
            raise DataError(
                "These rankings say more than which of a set was the best and which the worst, so "
                "they are not choices."
            )
        given = rankings.one_row_each()
        if not given.lengths.all():
            given = given.take(given.lengths > 0).replace(notes=given.notes)
        last = given.lengths - 1
        has_worst = (given.places[given.offsets[1:] - 1] == last) & (last > 1)
        return cls.assemble(
            **_shared(given, Rankings),
            offsets=given.offsets,
            entries=given.entries[:, None],
            values=np.ones((len(given.entries), 1)),
            best=np.zeros(len(given), dtype=np.int32),
            worst=np.where(has_worst, last, -1).astype(np.int32),
            attributes=(),
            table_rows=np.arange(len(given.entries)),
        )

    @property
    def lengths(self) -> Array:
        """How many alternatives each task has."""
        return np.diff(self.offsets)

    @property
    def is_best(self) -> Array:
        """For each alternative, whether it was picked as the best."""
        return np.asarray(counting(self.lengths) == np.repeat(self.best, self.lengths))

    @property
    def is_worst(self) -> Array:
        return np.asarray(counting(self.lengths) == np.repeat(self.worst, self.lengths))

    @property
    def is_none(self) -> Array:
        """For each alternative, whether it is that of taking none of the others."""
        if NONE not in self.attributes:
            return np.zeros(len(self.entries), dtype=bool)
        return np.asarray(self.values[:, self.attributes.index(NONE)] > 0)

    @classmethod
    def described(cls, parts: Sequence[Self]) -> str:
        items, people = cls._extent(parts)
        has_worst = any((part.worst >= 0).any() for part in parts)
        text = counted(sum(map(len, parts)), "best-worst choice" if has_worst else "choice")
        if names := [each.name for each in parts[0].attributes if each != NONE]:
            text += f" on {counted(len(names), 'attribute')}"
        else:
            text += f" among {counted(items, 'item')}"
        unnamed = any(part.anonymous and len(part) == len(part.assessors) for part in parts)
        return text if unnamed else f"{text} by {counted(people, 'assessor')}"

    def take(self, rows: Any) -> Self:
        some = super().take(rows)
        some.offsets, kept = take_rows(self.offsets, rows, np.arange(len(self.entries)))
        some.entries = self.entries[kept]
        some.values = self.values[kept]
        some.table_rows = self.table_rows[kept]
        return some

    def design(self) -> Sparse:
        """The matrix, alternatives by `items`, that turns utilities into the alternatives'."""
        return design_of(self.entries, self.values, self.n_items)

    def in_table_order(self, by_alternative: Array) -> Array:
        """A value for each alternative, in the order of the table's rows."""
        return np.asarray(by_alternative[np.argsort(self.table_rows, kind="stable")])

    def to_rankings(self) -> Rankings:
        """A ranking of each task's items: the best, the others tied, and then any worst."""
        if self.attributes:
            raise DataError(
                "These alternatives are described by attributes, and this needs items. Use "
                "MixedLogit, which the default does."
            )
        sizes = np.repeat(self.lengths, self.lengths)
        places = np.where(self.is_worst, sizes - 1, ~self.is_best).astype(np.int32)
        order = np.lexsort((places, rows_of(self.offsets)))
        return Rankings.assemble(
            **_shared(self, Choices),
            offsets=self.offsets,
            entries=self.entries[order, 0],
            places=places[order],
            unranked="unseen" if (self.lengths < self.n_items).any() else None,
            has_ties=bool((self.lengths - (self.worst >= 0) > 2).any()),
        )

    def to_table(self) -> pd.DataFrame:
        """The table that would give these choices. Each person's tasks are numbered from 1."""
        task = rows_of(self.offsets)
        numbers = pd.Series(self.assessor_codes).groupby(self.assessor_codes).cumcount() + 1
        columns: dict[str, Any] = {"task": task + 1 if self.anonymous else numbers.to_numpy()[task]}
        columns |= self._attribute_columns() or {"item": self.items[self.entries[:, 0]]}
        columns["best"] = self.is_best
        if (self.worst >= 0).any():
            columns["worst"] = self.is_worst
        table = Preferences.take(self, task)._table(columns)
        return table.iloc[self.in_table_order(np.arange(len(task)))].reset_index(drop=True)

    def _attribute_columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = {}
        for k, attribute in enumerate(self.attributes):
            if attribute.levels:
                level = self.entries[:, k] - self.items.get_loc(attribute.labels[0])
                codes = np.where(self.values[:, k] > 0, level, -1)
                columns[attribute.name] = pd.Categorical.from_codes(codes, attribute.levels)
            elif attribute != NONE:
                columns[attribute.name] = np.where(self.is_none, np.nan, self.values[:, k])
        return columns


def are_choices(rankings: Rankings) -> bool:
    """Whether every row picks the best of a set, and at most its worst besides."""
    if rankings.unranked not in (None, "unseen") or (rankings.lengths == 1).any():
        return False
    at = counting(rankings.lengths)
    is_last = at == np.repeat(rankings.lengths - 1, rankings.lengths)
    is_tied_second = rankings.places == np.minimum(at, 1)
    return bool((is_tied_second | (is_last & (rankings.places == at))).all())


def _shared(data: Preferences, kind: type[Preferences]) -> dict[str, Any]:
    """The attributes that all kinds of data have."""
    return {name: value for name, value in vars(data).items() if name not in kind.__annotations__}


def _attribute_names(
    frame: pd.DataFrame, given: Iterable[Hashable] | None, varying: list[Hashable]
) -> list[Hashable]:
    default = [] if "item" in frame else varying
    asked = default if given is None else several(given)
    names = [name for name in dict.fromkeys(asked) if name != NONE.name]
    check_columns(frame, names)
    if roles := [name for name in names if name in ("assessor", "task", "best", "worst")]:
        raise DataError(f"The column {quoted(roles[0])} cannot be an attribute.")
    if not names and "item" not in frame:
        raise DataError(
            "Choices need a column 'item', or attributes that describe the alternatives. The "
            f"table has {listed(frame.columns, 12)}."
        )
    return names


def _named(column: pd.Series, items: Iterable[Any] | None) -> Profiles:
    (codes,), labels = encode([column], items)
    return Profiles((), labels, codes[:, None], np.ones((len(codes), 1)))


def _described(frame: pd.DataFrame, names: list[Hashable], tasks: Tasks) -> Profiles:
    none = are_none(frame, names)
    columns = frame[names].rename(columns=str)
    attributes = [attribute_of(column.mask(none)) for _, column in columns.items()]
    profiles = profiles_of(columns, [*attributes, NONE] if none.any() else attributes, none)
    for k, attribute in enumerate(attributes):
        cells = profiles.entries[:, k] * bool(attribute.levels) + 1.0
        cells *= profiles.values[:, k]
        is_constant = len(np.unique(cells[~none])) < 2 or not tasks.vary_in(pd.Series(cells)).any()
        if is_constant and len(tasks) > 1:
            raise RowError(
                tasks.rows_in(0) + 1,
                "this attribute is the same for all the alternatives, here and in every other "
                "task, so the choices say nothing of it. Leave it out of the attributes.",
                attribute.name,
            )
    return profiles
