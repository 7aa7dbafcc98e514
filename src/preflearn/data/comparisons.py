"""Comparisons of two items at a time."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import tables
from preflearn.data.base import Preferences
from preflearn.data.labels import encode, positions
from preflearn.data.matches import match_table, pairs_of_teams
from preflearn.data.teams import as_lists, encode_teams, holds_teams, members_of
from preflearn.errors import DataError, RowError, counted

_COLUMNS = (
    *("winner", "loser", "assessor", "tie", "count", "first", "weight"),
    *("margin", "win_share", "both_bad", "side_a"),
)
# The attributes with an entry for each row that most comparisons do without.
OPTIONAL_ARRAYS = ("margins", "win_shares", "both_bad", "teams", "a_won")


class Comparisons(Preferences):
    """One comparison a row.

    Args:
        table: Columns `winner` and `loser`; optionally `assessor`, `tie` (true or false),
            `count`, `weight`, `first` (the item at home or shown first; empty if neither) and
            `time`. Further columns are covariates. A count repeats the row: with an assessor she
            gave that answer so many times, and without one so many people gave it. A weight is a
            sampling weight, whose scale has no effect.

            A list in a `winner` or `loser` cell is a team. `margin` says by how much the winner
            won, or `win_share` what fraction of the win was hers. `both_bad` marks the ties in
            which neither was good. `side_a` names the item that covariates such as `length_a`
            describe.
        items: The items and their order, including any that were never compared.

    Attributes:
        winners, losers, ties: Item codes, and whether the row is a tie.
        first: 1 where the winner was first, -1 where the loser was, 0 for neither.
        derived: Whether the rows come from rankings, so that one assessor's are not independent.
        margins, win_shares, both_bad: Those columns, or None.
        teams: None, or every member, as `data.teams` holds them. `winners` and `losers` then have
            only the first of each team.
        a_won: None, or whether the winner was side a.
        discounts: None, or what a model lets each row count for, from 0 to 1.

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
    margins: Array | None = None
    win_shares: Array | None = None
    both_bad: Array | None = None
    teams: Array | None = None
    a_won: Array | None = None
    discounts: Array | None = None

    def __init__(self, table: Any, items: Iterable[Any] | None = None) -> None:
        frame = tables.long_table(table, "Comparisons", ["winner", "loser"])
        n_rows = len(frame)
        self._set_sides(frame["winner"], frame["loser"], items)
        self._set_assessors(frame.get("assessor"), n_rows)
        self._set_context(frame, _COLUMNS)
        self._set_outcomes(frame)
        self.counts = (
            tables.whole_counts(frame["count"])
            if "count" in frame
            else np.broadcast_to(np.int64(1), n_rows)
        )
        self.first = (
            self._sides(frame["first"]) if "first" in frame else np.zeros(n_rows, dtype=np.int8)
        )
        if "side_a" in frame:
            sides = self._sides(frame["side_a"])
            tables.refuse(sides == 0, frame["side_a"], "the cell is empty.")
            self.a_won = sides > 0
        self.set_weights(frame.get("weight"))

    @classmethod
    def from_matches(cls, matches: Any, items: Iterable[Any] | None = None) -> Self:
        """Matches of two or more teams. The pairs of one match do not count as independent.

        Args:
            matches: A table with a row for each player in each match: `match`, `team`, `item`, and
                the team's `rank` or `score`. Other columns are taken from the match's first row.
                Or a list of matches, each of which lists its teams, best first.

        Example:
            >>> Comparisons.from_matches([[["Ann", "Bo"], ["Cy", "Di"], ["Eve", "Flo"]]])
            <3 comparisons of 6 items, in teams>
        """
        if isinstance(matches, list) and all(isinstance(each, list | tuple) for each in matches):
            matches = match_table(matches)
        table, rows = pairs_of_teams(matches)
        try:
            data = cls(table, items)
        except RowError as error:
            raise RowError(rows[np.array(error.rows) - 1] + 1, error.cause, error.column) from None
        data.row_numbers = rows + 1
        firsts, numbers = np.unique(rows, return_inverse=True)
        data.derived = len(firsts) < len(rows)
        if data.anonymous:
            data.assessors = pd.RangeIndex(len(firsts), name="assessor")
            data.assessor_codes = numbers.astype(np.int32)
        return data

    @property
    def members(self) -> Array:
        """`teams`, or if there are none, the same table with one member on each side."""
        if self.teams is not None:
            return self.teams
        return np.stack([self.winners, self.losers], axis=1)[:, :, None]

    @property
    def row_weights(self) -> Array:
        weights = super().row_weights
        return weights if self.discounts is None else weights * self.discounts

    @property
    def has_ties(self) -> bool:
        if not self.ties.any():
            return False
        return bool(self.counts[self.ties.argmax()] or self.counts[self.ties].any())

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
        if any(part.teams is not None for part in parts):
            text += ", in teams"
        unnamed = any(part.anonymous for part in parts)
        return text if unnamed else f"{text} by {counted(people, 'assessor')}"

    def take(self, rows: Any) -> Self:
        optional = {name: vars(self).get(name) for name in (*OPTIONAL_ARRAYS, "discounts")}
        taken = {name: array[rows] for name, array in optional.items() if array is not None}
        return super().take(rows).replace(**taken)

    def to_table(self) -> pd.DataFrame:
        """The table that would give these comparisons."""
        columns: dict[str, Any]
        if self.teams is None:
            columns = {"winner": self.items[self.winners], "loser": self.items[self.losers]}
        else:
            sides = enumerate(["winner", "loser"])
            columns = {name: as_lists(self.teams[:, at], self.items) for at, name in sides}
        if self.ties.any() or self.margins is not None:
            columns["tie"] = self.ties
        if (self.counts != 1).any():
            columns["count"] = self.counts
        if self.first.any():
            side = self.items[np.where(self.first > 0, self.winners, self.losers)]
            columns["first"] = side.astype(object).where(self.first != 0, None)
        graded = {"margin": self.margins, "win_share": self.win_shares, "both_bad": self.both_bad}
        columns |= {name: column for name, column in graded.items() if column is not None}
        if self.a_won is not None and self.covariates is not None:
            columns["side_a"] = self.items[np.where(self.a_won, self.winners, self.losers)]
        return self._table(columns)

    def _set_sides(
        self, winners: pd.Series, losers: pd.Series, items: Iterable[Any] | None
    ) -> None:
        if holds_teams(winners) or holds_teams(losers):
            table, labels = encode_teams([winners, losers], items)
            self.winners, self.losers = np.ascontiguousarray(table[:, :, 0].T)
            self.teams = table if table.shape[2] > 1 else None
        else:
            (self.winners, self.losers), labels = encode([winners, losers], items)
            tables.refuse(self.winners == self.losers, losers, "{} is compared with itself.")
        self._set_items(labels)

    def _set_outcomes(self, frame: pd.DataFrame) -> None:
        if "margin" in frame and "win_share" in frame:
            raise DataError("Give the column 'margin' or the column 'win_share', not both.")
        stated = "tie" in frame
        self.ties = tables.truths(frame["tie"]) if stated else np.zeros(len(frame), dtype=bool)
        if "both_bad" in frame and (both_bad := tables.truths(frame["both_bad"])).any():
            self.both_bad = both_bad
            self.ties |= both_bad
        if "margin" in frame:
            column = frame["margin"]
            self.margins = self._sizes(column, "a margin", of_tie=0.0)
            cause = "the margin {} is negative. It says by how much the winner won."
            tables.refuse(self.margins < 0, column, cause)
            # A win on penalties has no margin, and only the column of ties tells it from a draw.
            if not stated:
                self.ties |= self.margins == 0
        if "win_share" in frame:
            column = frame["win_share"]
            self.win_shares = self._sizes(column, "a share", of_tie=0.5)
            outside = (self.win_shares < 0.5) | (self.win_shares > 1)
            tables.refuse(outside, column, "the winner's share must be from 0.5 to 1, not {}.")

    def _sizes(self, column: pd.Series, what: str, of_tie: float) -> Array:
        """A column that says how clear each win was. A tie's cell may be empty."""
        sizes = tables.numbers(column, what, required=False)
        empty = np.isnan(sizes)
        tables.refuse(empty & ~self.ties, column, f"the cell is empty, and a win needs {what}.")
        cause = f"this is a tie, so {what} of {{}} cannot be right."
        tables.refuse(self.ties & ~empty & (sizes != of_tie), column, cause)
        return np.where(empty, of_tie, sizes)

    def _sides(self, column: pd.Series) -> Array:
        """1 where a cell names the winner or one of that team, -1 for the loser, 0 if empty."""
        if holds_teams(column):
            column = column.map(lambda cell: next(iter(members_of(cell)), None))
        codes, labels = pd.factorize(column)
        item = np.append(positions(self.items, labels), -1)[codes]
        given = np.append([label != "" for label in labels], False).astype(bool)[codes]
        is_on = (self.members == item[:, None, None]).any(axis=2) & (item >= 0)[:, None]
        sides: Array = is_on[:, 0].astype(np.int8) - is_on[:, 1]
        tables.refuse(given & (sides == 0), column, "{} is neither the winner nor the loser.")
        return sides
