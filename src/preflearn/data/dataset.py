"""One or several tables of preferences, with their labels joined."""

from collections.abc import Hashable, Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.attributes import Attribute, joined_attributes
from preflearn.data.base import Preferences
from preflearn.data.choices import Choices
from preflearn.data.comparisons import Comparisons
from preflearn.data.labels import positions, several, union
from preflearn.data.notes import condensed
from preflearn.data.weights import effective_number, mean_weights, unit_weight, worth_phrase
from preflearn.errors import DataError, quoted, typed

# Rounding errors would leave a trace of the weights' scale, and make equal weights unequal.
_WEIGHT_DECIMALS = 12


class Dataset:
    """What a model is fitted to: `parts` that may share items and assessors.

    A part says nothing of an item that it does not list, unless it is open-ended; that is settled
    here, so items that arrive later are unseen by these parts. Anonymous rows are always
    assessors of their own; beside named ones they are called "row 0", "row 1", ...

    Args:
        data: One kind of data, or a list of them.
        items: Labels that come first in `items`, whether or not a part has them.

    Attributes:
        errors_by: The columns whose rows are not independent, or None to go by the data.
    """

    parts: tuple[Preferences, ...]
    items: pd.Index
    errors_by: tuple[Hashable, ...] | None = None

    def __init__(self, data: "Data", items: pd.Index | None = None) -> None:
        parts: list[Preferences] = []
        declared = [] if items is None else [items]
        for part in _as_list(data):
            if isinstance(part, Dataset):
                parts.extend(part.parts)
                if self.errors_by is None:
                    self.errors_by = part.errors_by
                declared.append(part.items)
            elif isinstance(part, Preferences):
                parts.append(part)
                declared.append(part.items)
            else:
                raise DataError(
                    "Expected Rankings, Comparisons, Choices, Ratings or Clicks, not "
                    f"{type(part).__name__}. Wrap a table in one of those, or read a file with "
                    "preflearn.read."
                )
        if not parts:
            raise DataError("There are no data: the list is empty.")
        self.items = union(declared)
        parts = [part.widened(self.items) if part.open_ended else part for part in parts]
        self.parts = _with_scaled_weights(parts)

    def with_errors_by(self, columns: Iterable[Hashable] | Hashable | None) -> "Dataset":
        """The same data with another `errors_by`, which may be one column."""
        data = copy(self)
        data.errors_by = None if columns is None else tuple(dict.fromkeys(several(columns)))
        return data

    @property
    def attributes(self) -> tuple[Attribute, ...]:
        """What describes the alternatives of choices. Empty if the data are about items."""
        parts = self.parts
        return joined_attributes(p.attributes if isinstance(p, Choices) else () for p in parts)

    @property
    def has_teams(self) -> bool:
        return any(isinstance(p, Comparisons) and p.teams is not None for p in self.parts)

    @property
    def has_choices(self) -> bool:
        return any(isinstance(part, Choices) for part in self.parts)

    def with_choices_ranked(self) -> "Dataset":
        """The same data for what knows no choices: each task is a ranking of its items."""
        if not self.has_choices:
            return self
        parts = [p.to_rankings() if isinstance(p, Choices) else p for p in self.parts]
        return Dataset(parts, self.items).with_errors_by(self.errors_by)

    @property
    def notes(self) -> tuple[str, ...]:
        return condensed(note for part in self.parts for note in part.notes)

    @property
    def assessors(self) -> pd.Index:
        return self._joined[0]

    @cached_property
    def people(self) -> Array:
        """For each of `assessors`, how many people she stands for."""
        people = np.ones(len(self.assessors), dtype=np.int64)
        for number, part in enumerate(self.parts):
            if not part.counts_people:
                continue
            who = self.assessor_codes(number)[part.assessor_codes]
            differs = (np.minimum(people[who], part.people) > 1) & (people[who] != part.people)
            if differs.any():
                label = quoted(self.assessors[who[np.argmax(differs)]])
                raise DataError(
                    f"Assessor {label} has different counts in different parts of the data."
                )
            people[who] = np.where(part.people == 1, people[who], part.people)
        return people

    @property
    def has_weights(self) -> bool:
        """Whether there are sampling weights. Either every part has them or none has."""
        return self.parts[0].weights is not None

    @property
    def has_unequal_weights(self) -> bool:
        """Whether the sampling weights do more than leave some rows out."""
        return self.has_weights and not all(
            np.isin(part.scaled_weights, (0, 1)).all() for part in self.parts
        )

    @cached_property
    def assessor_weights(self) -> Array:
        """For each of `assessors`, what each of her `people` is worth as a whole person."""
        if not self.has_weights:
            return np.ones(len(self.assessors))
        numbered = enumerate(self.parts)
        owners = [self.assessor_codes(number)[part.assessor_codes] for number, part in numbered]
        means = mean_weights(
            np.concatenate(owners),
            np.concatenate([part.scaled_weights for part in self.parts]),
            np.concatenate([part.counts for part in self.parts]),
            len(self.assessors),
        )
        return np.round(means / unit_weight(means, self.people), _WEIGHT_DECIMALS)

    @property
    def weighted_people(self) -> Array:
        """For each of `assessors`, the power of her likelihood where she has tastes of her own."""
        return np.asarray(self.people * self.assessor_weights)

    @property
    def effective_people(self) -> float:
        """How many people without sampling weights would give as precise an answer."""
        return effective_number(self.assessor_weights, self.people)

    @property
    def weight_facts(self) -> dict[str, object]:
        """What a result's JSON says of the sampling weights."""
        return {"effective_people": self.effective_people} if self.has_weights else {}

    @property
    def size(self) -> float:
        """The number of rows, with their counts."""
        return float(sum(part.counts.sum() for part in self.parts))

    def growth_since(self, earlier: "Dataset") -> float:
        """How much later batches have changed, as a share of the `earlier` data.

        With sampling weights a few heavy rows are much, and the old rows' worth changes too.
        """
        if not self.has_weights:
            return self.size / earlier.size - 1
        before = np.concatenate([part.row_weights for part in earlier.parts])
        change = np.concatenate([part.row_weights for part in self.parts])
        change[: len(before)] -= before
        return float(np.abs(change).sum() / before.sum())

    def without_weights(self) -> "Dataset":
        """The same rows without sampling weights, as for answers about each person alone."""
        if not self.has_weights:
            return self
        parts = [part.replace(weights=None, unit_weight=1.0) for part in self.parts]
        return Dataset(parts, self.items).with_errors_by(self.errors_by)

    def extended(self, more: "Data") -> "Dataset":
        """These data and a later batch, which must be of a kind that they already have."""
        joined = Dataset([self, *_as_list(more)])
        if not self.has_choices:
            joined = joined.with_choices_ranked()
        kinds = {type(part) for part in self.parts}
        if len(joined.parts) == len(self.parts):
            raise DataError("There are no new data: the list is empty.")
        for part in joined.parts:
            if type(part) not in kinds:
                have = " and ".join(sorted(kind.__name__ for kind in kinds))
                raise DataError(
                    f"The fit is of {have}, and the new batch is {type(part).__name__}. To join "
                    "kinds on purpose, fit them together: model.fit([old_data, new_data])."
                )
        return joined

    def keeping(self, columns: Iterable[Hashable]) -> "Dataset":
        """The same data, of which a saved fit also stores these further columns."""
        columns = tuple(columns)
        parts = [
            part.replace(kept=tuple(dict.fromkeys(part.kept + columns))) for part in self.parts
        ]
        return Dataset(parts, self.items).with_errors_by(self.errors_by)

    def by_kind(self) -> dict[type[Preferences], list[Preferences]]:
        kinds: dict[type[Preferences], list[Preferences]] = {}
        for part in self.parts:
            kinds.setdefault(type(part), []).append(part)
        return kinds

    def describe(self) -> str:
        """A phrase for each kind of data, however many batches it came in."""
        text = "; ".join(
            kind.described(parts) + (f", in {len(parts):,} batches" if len(parts) > 1 else "")
            for kind, parts in self.by_kind().items()
        )
        return text + self.weight_phrase

    @property
    def weight_phrase(self) -> str:
        """What follows the description of the data, if they are weighted."""
        return worth_phrase(self.effective_people) if self.has_weights else ""

    def __repr__(self) -> str:
        return f"<{self.describe()}>"

    def item_codes(self, part: Preferences) -> Array:
        """For each item of a part, its position in `items`."""
        if part.items is self.items:
            return np.arange(part.n_items, dtype=np.int32)
        return positions(self.items, part.items).astype(np.int32)

    def assessor_codes(self, number: int) -> Array:
        """For each assessor of the part with this number, her position in `assessors`."""
        return self._joined[1][number]

    @cached_property
    def _joined(self) -> tuple[pd.Index, list[Array]]:
        if len(self.parts) == 1:
            return self.parts[0].assessors, [np.arange(len(self.parts[0].assessors))]
        named = [part.assessors for part in self.parts if not part.anonymous]
        names = union(named) if named else pd.Index([])
        codes = []
        total = len(names)
        for part in self.parts:
            if part.anonymous:
                codes.append(np.arange(total, total + len(part.assessors)))
                total += len(part.assessors)
            else:
                codes.append(positions(names, part.assessors))
        if not named:
            return pd.RangeIndex(total, name="assessor"), codes
        rows = [f"row {number}" for number in range(total - len(names))]
        return (names.append(pd.Index(rows)) if rows else names).rename("assessor"), codes


def _with_scaled_weights(parts: list[Preferences]) -> tuple[Preferences, ...]:
    """The parts with one `unit_weight`, so that weights compare across them."""
    weights = [part.weights for part in parts if part.weights is not None]
    if not weights:
        return tuple(parts)
    if len(weights) < len(parts):
        raise DataError(
            "Some of the data have sampling weights and some do not. Give weights to all, on one "
            f"scale, or read them all with {typed(weights=False)}."
        )
    unit = unit_weight(np.concatenate(weights), np.concatenate([part.counts for part in parts]))
    return tuple(
        part if part.unit_weight == unit else part.replace(unit_weight=unit) for part in parts
    )


def _as_list(data: Any) -> list[Any]:
    return list(data) if isinstance(data, list | tuple) else [data]


Data: TypeAlias = Preferences | Dataset | Sequence[Preferences | Dataset]
