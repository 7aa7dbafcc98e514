"""Comparisons of two items at a time."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import tables
from preflearn.data.base import Preferences
from preflearn.data.labels import encode, positions
from preflearn.errors import counted

_COLUMNS = ("winner", "loser", "assessor", "tie", "count", "first", "weight")


class Comparisons(Preferences):
    """One comparison a row.

    Args:
        table: Columns `winner` and `loser`; optionally `assessor`, `tie` (true or false),
            `count`, `weight`, `first` (the item at home or shown first; empty if neither) and
            `time`. Further columns are covariates. A count repeats the row: with an assessor she
            gave that answer so many times, and without one so many people gave it. A weight is a
            sampling weight, whose scale has no effect.
        items: The items and their order, including any that were never compared.

    Attributes:
        winners, losers, ties: Item codes, and whether the row is a tie.
        first: 1 where the winner was first, -1 where the loser was, 0 for neither.
        derived: Whether the rows come from rankings, so that one assessor's are not independent.

    Example:
        >>> Comparisons({"winner": ["A", "B"], "loser": ["B", "C"], "count": [3, 1]})
        <4 comparisons of 3 items>
    """

    _row_arrays = ("winners", "losers", "ties", "first")

    winners: Array
    losers: Array
    ties: Array
    first: Array
    derived: bool = False

    def __init__(self, table: Any, items: Iterable[Any] | None = None) -> None:
        frame = tables.long_table(table, "Comparisons", ["winner", "loser"])
        n_rows = len(frame)
        (self.winners, self.losers), labels = encode([frame["winner"], frame["loser"]], items)
        tables.refuse(self.winners == self.losers, frame["loser"], "{} is compared with itself.")
        self._set_items(labels)
        self._set_assessors(frame.get("assessor"), n_rows)
        self._set_context(frame, _COLUMNS)
        self.ties = tables.truths(frame["tie"]) if "tie" in frame else np.zeros(n_rows, dtype=bool)
        self.counts = (
            tables.whole_counts(frame["count"])
            if "count" in frame
            else np.broadcast_to(np.int64(1), n_rows)
        )
        self.first = (
            self._sides(frame["first"]) if "first" in frame else np.zeros(n_rows, dtype=np.int8)
        )
        self.set_weights(frame.get("weight"))

    @property
    def has_ties(self) -> bool:
        return bool(np.logical_and(self.ties, self.counts).any())

    @property
    def counts_people(self) -> bool:
        return self.anonymous and not self.derived

    @property
    def n_assessors(self) -> int:
        """How many people there are. With no assessor column, each comparison has its own."""
        return int(self.people.sum()) if self.counts_people else len(self.assessors)

    @classmethod
    def described(cls, parts: Sequence[Self]) -> str:
        (items, people) = cls._extent(parts)
        total = sum(int(part.counts.sum()) for part in parts)
        text = f"{counted(total, 'comparison')} of {items:,} items"
        unnamed = any(part.anonymous for part in parts)
        return text if unnamed else f"{text} by {counted(people, 'assessor')}"

    def to_table(self) -> pd.DataFrame:
        """The table that would give these comparisons."""
        columns = {"winner": self.items[self.winners], "loser": self.items[self.losers]}
        if self.ties.any():
            columns["tie"] = self.ties
        if (self.counts != 1).any():
            columns["count"] = self.counts
        if self.first.any():
            side = self.items[np.where(self.first > 0, self.winners, self.losers)]
            columns["first"] = side.astype(object).where(self.first != 0, None)
        return self._table(columns)

    def _sides(self, column: pd.Series) -> Array:
        codes, labels = pd.factorize(column)
        item = np.append(positions(self.items, labels), -1)[codes]
        given = np.append([label != "" for label in labels], False).astype(bool)[codes]
        sides: Array = (item == self.winners).astype(np.int8) - (item == self.losers)
        tables.refuse(given & (sides == 0), column, "{} is neither the winner nor the loser.")
        return sides
