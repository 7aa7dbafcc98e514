"""From rankings, comparisons, ratings and clicks to a profile for each assessor."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.data import Clicks, Comparisons, Dataset, Rankings, Ratings
from preflearn.data.ragged import offsets_of, rows_of
from preflearn.deadline import out_of_time
from preflearn.errors import DataError, counted, quoted
from preflearn.limits import check_limit, check_memory
from preflearn.models.mallows.first_rankings import find_cycle, find_rankings, implied
from preflearn.models.mallows.profiles import NO_EDGES, Edges, Profiles, joined
from preflearn.permutations.partition import MAX_ITEMS
from preflearn.stopping import batches

_TOO_LARGE = "PlackettLuce, BradleyTerry and MatrixFactorization suit data of this size."
# An edge has to be sorted, and takes about as long to convert as this many ranks.
_RANKS_AN_EDGE = 16
_RANKS_IN_A_BATCH = 2**23
_BYTES_A_RANK = 10
_BYTES_AN_EDGE = 40


class Contradiction(DataError):
    """No ranking agrees with all that one assessor said."""


class _Part(NamedTuple):
    """One table of the data, with each row's assessor and each item as numbered in all of them."""

    rows: Rankings | Comparisons
    assessors: Array
    items: Array

    def of_assessors(self, batch: slice) -> "_Part | None":
        """The rows of a run of assessors, who are numbered afresh from 0."""
        inside = (batch.start <= self.assessors) & (self.assessors < batch.stop)
        if not inside.any():
            return None
        rows = self.rows if inside.all() else self.rows.take(inside)
        return _Part(rows, self.assessors[inside] - batch.start, self.items)


def profiles_of(data: Dataset, *, mistakes: bool, people: Array | None = None) -> Profiles:
    """A profile for each assessor or, when the time is out, for the first of them.

    With `mistakes`, comparisons may contradict the assessor's ranking. Other kinds never do.
    `people` stands in for the data's `weighted_people`.
    """
    n = len(data.items)
    check_limit("items for the Mallows model", n, MAX_ITEMS, _TOO_LARGE)
    parts = [_part(data, number) for number in range(len(data.parts))]
    edges = np.zeros(len(data.assessors))
    for part in parts:
        if not _gives_positions(part.rows, n):
            edges += np.bincount(part.assessors, _edges_by_row(part.rows), len(edges))
    memory = _BYTES_A_RANK * len(edges) * n + _BYTES_AN_EDGE * edges.sum()
    check_memory("A ranking for each assessor", memory, _TOO_LARGE)
    runs = batches(n + _RANKS_AN_EDGE * edges, _RANKS_IN_A_BATCH)
    if people is None:
        people = data.weighted_people
    pieces = [_convert(data, parts, batch, mistakes, people[batch]) for batch in runs]
    return pieces[0] if out_of_time() else joined(pieces)


def has_stated_comparisons(data: Dataset) -> bool:
    """Whether anyone was asked to compare two items. Only such answers can be mistakes."""
    return any(isinstance(part, Comparisons) and not part.derived for part in data.parts)


def tie_notes(data: Dataset) -> tuple[str, ...]:
    """Say what became of tied comparisons."""
    tables = [part for part in data.parts if isinstance(part, Comparisons)]
    ties = sum(int(table.counts[table.ties].sum()) for table in tables)
    note = f"{counted(ties, 'tied comparison')} left the order of the two items open."
    return (note,) if ties else ()


def _part(data: Dataset, number: int) -> _Part:
    part = data.parts[number]
    rows = part.to_rankings() if isinstance(part, Clicks | Ratings) else part
    assert isinstance(rows, Rankings | Comparisons)
    n = len(data.items)
    if isinstance(rows, Rankings) and rows.unranked == "gaps" and rows.n_items < n:
        raise DataError(
            f"Ranks with gaps are positions among {rows.n_items} items, and have no meaning "
            f"among the {n} items of all the data."
        )
    return _Part(rows, data.assessor_codes(number)[rows.assessor_codes], data.item_codes(part))


def _gives_positions(rows: Rankings | Comparisons, n_items: int) -> bool:
    """Whether the rows place items among all the items, which makes blocks and not edges."""
    return isinstance(rows, Rankings) and rows.n_items == n_items and rows.unranked != "unseen"


def _edges_by_row(rows: Rankings | Comparisons) -> Array:
    """Roughly: an item has an edge to each of the next tied group, which is like its own."""
    if isinstance(rows, Comparisons):
        return np.ones(len(rows))
    _, tied = rows.blocks()
    edges = np.bincount(rows_of(rows.offsets), tied, len(rows))
    return edges + rows.n_items if rows.unranked == "below" else edges


def _convert(
    data: Dataset, parts: list[_Part], batch: slice, mistakes: bool, people: Array
) -> Profiles:
    """The profiles of a run of assessors."""
    n = len(data.items)
    count = batch.stop - batch.start
    lowest = np.zeros((count, n), dtype=np.int16)
    highest = np.full((count, n), n - 1, dtype=np.int16)
    found = []
    for whole in parts:
        part = whole.of_assessors(batch)
        if part is None:
            continue
        rows = part.rows
        if isinstance(rows, Rankings) and _gives_positions(rows, n):
            items = part.items[rows.entries]
            below = rows.unranked == "below"
            _narrow(rows.offsets, items, rows.places, below, part.assessors, lowest, highest)
        else:
            found.append(_edges_of(part, mistakes))
    one_row_each = len(parts) == 1 and len(parts[0].rows) == len(data.assessors)
    if one_row_each and not found and np.array_equal(lowest, highest):
        return Profiles(lowest, lowest, NO_EDGES, people, np.arange(count))

    edges = _merged(found, n)
    is_certain = edges.repeats == 0
    certain = edges.take(is_certain)
    starts = offsets_of(np.bincount(certain.profiles, minlength=count))
    at_fault = find_rankings(lowest, highest, starts, certain.winners, certain.losers)
    if at_fault >= 0:
        own = certain.take(certain.profiles == at_fault)
        raise _contradiction(data, batch.start + at_fault, own)
    # The bounds have been overwritten.
    blocks = lowest
    ranks = highest
    if certain.size:
        needed = np.ones(edges.size, dtype=bool)
        needed[is_certain] = ~implied(ranks, starts, certain.winners, certain.losers)
        edges = edges.take(needed)
    return Profiles(blocks, ranks, edges, people, np.arange(count))


def _edges_of(part: _Part, mistakes: bool) -> Edges:
    rows, assessors, items = part
    if isinstance(rows, Rankings):
        row, winners, losers = rows.pairs(neighbours=True)
        return Edges(assessors[row], items[winners], items[losers], np.zeros(len(row)))
    repeats = rows.repeats if mistakes and not rows.derived else np.zeros(len(rows))
    edges = Edges(assessors, items[rows.winners], items[rows.losers], repeats)
    return edges.take(~rows.ties & (rows.row_weights > 0))


def _merged(pieces: list[Edges], n_items: int) -> Edges:
    """All the edges by profile, with equal ones as one. Certain ones stay apart from others."""
    if not pieces:
        return NO_EDGES
    profiles, winners, losers, repeats = map(np.concatenate, zip(*pieces, strict=True))
    pairs = (profiles.astype(np.int64) * n_items + winners) * n_items + losers
    _, first, which = np.unique(2 * pairs + (repeats > 0), return_index=True, return_inverse=True)
    return Edges(
        profiles[first].astype(np.int32),
        winners[first].astype(np.int32),
        losers[first].astype(np.int32),
        np.bincount(which, repeats).astype(np.float64),
    )


def _contradiction(data: Dataset, assessor: int, edges: Edges) -> Contradiction:
    cycle = find_cycle(edges.winners, edges.losers)
    shown = " > ".join(quoted(label) for label in data.items[cycle])
    what = f"prefers {shown}" if cycle else "gave answers that no one ranking agrees with"
    return Contradiction(f"Assessor {quoted(data.assessors[assessor])} {what}.")


@kernel
def _narrow(
    offsets: Array,
    items: Array,
    places: Array,
    below: bool,
    assessors: Array,
    lowest: Array,
    highest: Array,
) -> None:
    """Narrow each item's lowest and highest possible position by one table's rankings."""
    n = lowest.shape[1]
    last_ranked_in = np.full(n, -1)
    for row in range(len(assessors)):
        low = lowest[assessors[row]]
        high = highest[assessors[row]]
        end = offsets[row + 1]
        first = offsets[row]
        while first < end:
            # The entries from `first` up to `after` are tied.
            after = first + 1
            while after < end and places[after] == places[first]:
                after += 1
            for k in range(first, after):
                item = items[k]
                last_ranked_in[item] = row
                low[item] = max(low[item], places[k])
                high[item] = min(high[item], places[k] + after - first - 1)
            first = after
        if below:
            for item in range(n):
                if last_ranked_in[item] != row:
                    low[item] = max(low[item], end - offsets[row])
