"""What the data say about each assessor's own full ranking.

All kinds of data come down to two things. *Cells* are sets of items that fill a known set of
positions in an unknown order: a ranked item is a cell of one, and a tie, the clicked items and
the unranked items of a top-k list are larger ones. *Edges* put one item above another, either
for certain or, with mistakes, probably.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.data import Clicks, Comparisons, Dataset, Rankings, Ratings
from preflearn.data.ragged import distinct_rows, offsets_of, spans
from preflearn.errors import DataError, counted, quoted
from preflearn.limits import check_limit, check_memory
from preflearn.models.mallows.first_rankings import find_cycle, find_rankings, implied
from preflearn.permutations.partition import MAX_ITEMS

_TOO_LARGE = "PlackettLuce, BradleyTerry and MatrixFactorization suit data of this size."


class Edges(NamedTuple):
    """Preferences sorted by profile. A count of 0 marks one that cannot be a mistake."""

    profiles: Array
    winners: Array
    losers: Array
    counts: Array

    def where(self, keep: Array) -> "Edges":
        return Edges(*(column[keep] for column in self))


class Contradiction(DataError):
    """No ranking agrees with all that one assessor said."""


@dataclass(frozen=True)
class Evidence:
    """One row for each *profile*: a set of answers, which `counts` people gave.

    Attributes:
        cells: For each profile and item, the first position of the item's cell.
        ranks: For each profile, one ranking that agrees with it, as positions from 0.
        profiles: Each assessor's profile.
    """

    cells: Array
    ranks: Array
    edges: Edges
    counts: Array
    profiles: Array

    @property
    def n_items(self) -> int:
        return int(self.cells.shape[1])

    @cached_property
    def n_people(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def settled(self) -> Array:
        """Which profiles have only one possible ranking."""
        if self.cells is self.ranks:
            return np.ones(len(self.counts), dtype=bool)
        return np.asarray((self.cells == self.ranks).all(axis=1))

    @property
    def has_mistakes(self) -> bool:
        return bool(self.edges.counts.any())

    @cached_property
    def contiguous(self) -> bool:
        """Whether every cell is a run of neighbouring positions, as it is without gaps."""
        if self.cells is self.ranks:
            return True
        by_position = np.empty_like(self.cells)
        np.put_along_axis(by_position, self.ranks, self.cells, axis=1)
        return bool((by_position[:, 1:] >= by_position[:, :-1]).all())

    def take(self, rows: Array, counts: Array | None = None) -> "Evidence":
        """These profiles, which may repeat, as evidence with one assessor each."""
        starts = offsets_of(np.bincount(self.edges.profiles, minlength=len(self.counts)))
        lengths = np.diff(starts)[rows]
        edges = self.edges.where(spans(starts[rows], lengths))
        edges = edges._replace(profiles=np.repeat(np.arange(len(rows)), lengths))
        cells = self.cells[rows]
        ranks = cells if self.cells is self.ranks else self.ranks[rows]
        counts = self.counts[rows] if counts is None else counts
        return Evidence(cells, ranks, edges, counts, np.arange(len(rows)))

    def merged(self) -> "Evidence":
        """The same evidence with equal profiles as one. Profiles with edges are kept apart."""
        if len(self.edges.profiles):
            return self
        first, which = distinct_rows(
            self.cells
            if self.contiguous
            else np.hstack([self.cells, np.sort(self._keys(), axis=1)])
        )
        counts = np.bincount(which, self.counts).astype(np.int64)
        return replace(self.take(first, counts), profiles=which[self.profiles])

    def informative(self) -> "Evidence":
        """Without the profiles that say nothing, or that nobody gave."""
        says = np.asarray(self.cells.any(axis=1))
        says[self.edges.profiles] = True
        keep = says & (self.counts > 0)
        if not keep.any():
            raise DataError("No assessor prefers any item to another, so there is nothing to fit.")
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def _keys(self) -> Array:
        keys: Array = self.ranks.astype(np.int32) * self.n_items + self.cells
        return keys


def gather(data: Dataset, *, mistakes: bool) -> Evidence:
    """The evidence in `data`, with one profile for each assessor.

    With `mistakes`, comparisons may contradict the assessor's ranking. Other kinds never do.
    """
    n, people = len(data.items), len(data.assessors)
    check_limit("items for the Mallows model", n, MAX_ITEMS, _TOO_LARGE)
    check_memory("A ranking for each assessor", 10 * people * n, _TOO_LARGE)
    low, high = np.zeros((people, n), np.int16), np.full((people, n), n - 1, np.int16)
    counts = np.ones(people, dtype=np.int64)
    pieces = []
    for number, part in enumerate(data.parts):
        rows = part.to_rankings() if isinstance(part, Clicks | Ratings) else part
        who, codes = data.assessor_codes(number)[rows.assessor_codes], data.item_codes(part)
        if isinstance(rows, Comparisons):
            times = rows.counts
            if rows.anonymous and not rows.derived:
                counts[who], times = rows.counts, np.ones(len(rows))
            soft = times * (mistakes and not rows.derived)
            edges = Edges(who, codes[rows.winners], codes[rows.losers], soft)
            pieces.append(edges.where(~rows.ties & (rows.counts > 0)))
            continue
        assert isinstance(rows, Rankings)
        counts[who] = _people_per_row(data, who, counts[who], rows.counts)
        if rows.n_items == n and rows.unranked != "unseen":
            below = rows.unranked == "below"
            _narrow(rows.offsets, rows.entries, rows.places, below, codes, who, low, high)
        elif rows.unranked == "gaps":
            raise DataError(
                f"Ranks with gaps are positions among {rows.n_items} items, and have no meaning "
                f"among the {n} items of all the data."
            )
        else:
            row, winners, losers = rows.pairs(neighbours=True)
            pieces.append(Edges(who[row], codes[winners], codes[losers], np.zeros(len(row))))
    edges = _joined(pieces, n)
    everyone = np.arange(people)
    if not pieces and np.array_equal(low, high) and len(who) == people and len(data.parts) == 1:
        return Evidence(low, low, edges, counts, everyone)
    hard = edges.where(edges.counts == 0)
    starts = offsets_of(np.bincount(hard.profiles, minlength=people))
    stuck = find_rankings(low, high, starts, hard.winners, hard.losers)
    if stuck >= 0:
        raise _contradiction(data, stuck, hard.where(hard.profiles == stuck))
    if len(hard.profiles):
        needless = edges.counts == 0
        needless[needless] = implied(high, starts, hard.winners, hard.losers)
        edges = edges.where(~needless)
    return Evidence(low, high, edges, counts, everyone)


def tie_notes(data: Dataset) -> tuple[str, ...]:
    """Say what became of tied comparisons."""
    ties = sum(int(p.counts[p.ties].sum()) for p in data.parts if isinstance(p, Comparisons))
    note = f"{counted(ties, 'tied comparison')} left the order of the two items open."
    return (note,) if ties else ()


def _people_per_row(data: Dataset, who: Array, so_far: Array, given: Array) -> Array:
    if len(data.parts) > 1 and (clash := (so_far != 1) & (given != so_far)).any():
        label = quoted(data.assessors[who[np.argmax(clash)]])
        raise DataError(f"Assessor {label} has different counts in different parts of the data.")
    return given


def _joined(pieces: list[Edges], n_items: int) -> Edges:
    """All edges by profile, with repeats as one."""
    if not pieces:
        nothing = np.empty(0, dtype=np.int32)
        return Edges(nothing, nothing, nothing, np.empty(0))
    profiles, winners, losers, counts = map(np.concatenate, zip(*pieces, strict=True))
    keys = ((profiles.astype(np.int64) * n_items + winners) * n_items + losers) * 2 + (counts > 0)
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    codes = (column[first].astype(np.int32) for column in (profiles, winners, losers))
    return Edges._make([*codes, np.bincount(which, counts).astype(np.float64)])


def _contradiction(data: Dataset, person: int, edges: Edges) -> Contradiction:
    cycle = find_cycle(edges.winners, edges.losers)
    shown = " > ".join(quoted(label) for label in data.items[cycle])
    what = f"prefers {shown}" if cycle else "gave answers that no one ranking agrees with"
    return Contradiction(f"Assessor {quoted(data.assessors[person])} {what}.")


@kernel
def _narrow(
    offsets: Array,
    entries: Array,
    places: Array,
    below: bool,
    codes: Array,
    who: Array,
    low: Array,
    high: Array,
) -> None:
    """Narrow each item's lowest and highest possible position by one part's rankings."""
    n = low.shape[1]
    ranked_in = np.full(n, -1)
    for row in range(len(who)):
        start, end, person = offsets[row], offsets[row + 1], who[row]
        first = start
        while first < end:
            after = first + 1
            while after < end and places[after] == places[first]:
                after += 1
            for k in range(first, after):
                item = codes[entries[k]]
                ranked_in[item] = row
                low[person, item] = max(low[person, item], places[k])
                high[person, item] = min(high[person, item], places[k] + after - first - 1)
            first = after
        if below:
            for item in range(n):
                if ranked_in[item] != row:
                    low[person, item] = max(low[person, item], end - start)
