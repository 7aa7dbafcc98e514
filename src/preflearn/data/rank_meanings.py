"""What the ranks that people gave mean: places, ties, and the items that they left out."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.ragged import counting, rows_of, runs
from preflearn.data.rank_rows import RankRows
from preflearn.errors import DataError, Remedy, RowError, check_choice, counted, listed

Unranked = Literal["below", "unseen", "gaps"]
_MEANINGS = {
    "below": "worse than every ranked item",
    "unseen": "not shown, so nothing is known of it",
    "gaps": "it fills a free place among all the items",
}


class Meaning(NamedTuple):
    """The attributes of `Rankings` that follow from the ranks, and notes on how."""

    places: Array
    has_ties: bool
    unranked: Unranked | None
    notes: tuple[str, ...]


def meaning_of(rows: RankRows, items: pd.Index, unranked: Unranked | None) -> Meaning:
    """Where `unranked` is needed and the ranks do not show it, the error asks for it."""
    if unranked is not None:
        check_choice("unranked", unranked, _MEANINGS)
    lengths = np.diff(rows.offsets)
    if not lengths.any():
        raise DataError("There are no rankings: every cell is empty.")
    notes: tuple[str, ...] = ()
    if not lengths.all():
        notes += (f"{counted(int((lengths == 0).sum()), 'row')} with no ranks had no effect.",)
    partial = (lengths > 0) & (lengths < len(items))
    if not partial.any():
        unranked = None
    is_in_doubt = unranked is None and partial.any()
    places = counting(lengths)
    if rows.given is None or (rows.given - 1 == places).all():
        if is_in_doubt:
            raise _question(rows, items, partial, may_have_gaps=False)
        return Meaning(places, False, unranked, notes)

    ranks = _UnevenRanks(rows, items, partial)
    if is_in_doubt:
        if not ranks.show_gaps():
            raise _question(rows, items, partial, may_have_gaps=bool(ranks.skipping[partial].any()))
        notes += ("Every partial row skips a rank, so ranks were read as positions.",)
        unranked = "gaps"
    if unranked == "below" and ranks.skipping.any():
        skipped = counted(int(ranks.skipping.sum()), "row")
        notes += (f"{skipped} skipped a rank; the ranks after it were moved up.",)
    places = ranks.checked_positions() if unranked == "gaps" else ranks.places
    return Meaning(places, bool((ranks.tie_sizes > 1).any()), unranked, notes)


class _UnevenRanks:
    """Ranks of which some are tied or skipped.

    Attributes:
        places: Of the entries, with the skipped ranks closed up.
        skipping: Whether each row skips a rank.
    """

    def __init__(self, rows: RankRows, items: pd.Index, partial: Array) -> None:
        assert rows.given is not None
        self.offsets, self.entries, self.given = rows.offsets, rows.entries, rows.given
        self.items = items
        self.partial = partial
        self.row = rows_of(self.offsets)
        self.tie_starts, self.tie_sizes = runs(self.row, self.given)
        self.places = (self.tie_starts - self.offsets[self.row]).astype(np.int32)
        self.skipping = np.zeros(len(partial), dtype=bool)
        self.skipping[self.row[self.given > self.places + self.tie_sizes]] = True

    def show_gaps(self) -> bool:
        """Ranks are positions if every partial row skips one, and that is no lone slip."""
        positions = self._positions()
        ties_fit = (self._room(positions) >= self.tie_sizes).all()
        if not (ties_fit and self.skipping[self.partial].all()):
            return False
        row, *others = np.flatnonzero(self.partial)[:2]
        start, end = self.offsets[row : row + 2]
        # Whoever slips still starts at 1. A sole item that is left out has just one free place.
        return bool(others or positions[start] > 0 or end - start == len(self.items) - 1)

    def checked_positions(self) -> Array:
        """The places among all the items, if every tie has room there."""
        positions = self._positions()
        room = self._room(positions)
        if (is_tight := room < self.tie_sizes).any():
            entry = int(np.argmax(is_tight))
            size = self.tie_sizes[entry]
            raise RowError(
                [self.row[entry] + 1],
                f"{size} items share rank {positions[entry] + 1}, but as positions they "
                f"need {size} places, and there is room for {room[entry]}.",
                self.items[self.entries[entry]],
                invalid=np.unique(self.row[is_tight]) + 1,
            )
        return positions

    def _positions(self) -> Array:
        return np.where(self.partial[self.row], self.given - 1, self.places)

    def _room(self, positions: Array) -> Array:
        """For each entry, the places up to the entry after its tie, or to the end."""
        after = self.tie_starts + self.tie_sizes
        is_last = after == self.offsets[self.row + 1]
        ends = np.where(is_last, len(self.items), np.append(positions, 0)[after])
        return np.asarray(ends - positions)


def _question(rows: RankRows, items: pd.Index, partial: Array, *, may_have_gaps: bool) -> RowError:
    """The error that asks what it means to have no rank."""
    row = int(np.argmax(partial))
    left_out = items.delete(rows.entries[rows.offsets[row] : rows.offsets[row + 1]])
    choices = "".join(f"\n  {name}: {meaning}" for name, meaning in _MEANINGS.items())
    cause = (
        f"there is no rank for {listed(left_out, 3)}. What does that mean?\n"
        f"Say so with unranked=:{choices}"
    )
    # Unless a row skips a rank, its free places are below the ranked ones.
    names = [name for name in _MEANINGS if name != "gaps" or may_have_gaps]
    remedies = (Remedy(_MEANINGS[name], unranked=name) for name in names)
    return RowError([row + 1], cause, invalid=()).trying(*remedies)
