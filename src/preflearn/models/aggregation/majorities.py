"""How often each item beat each other, and the groups that cycles of majorities form."""

from collections.abc import Iterator

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Preferences
from preflearn.data.gaps import with_gaps_filled
from preflearn.data.orders import as_rankings
from preflearn.data.pairs import add_wins
from preflearn.data.ragged import slices_by_size
from preflearn.deadline import Deadline

# Each is about a tenth of a second's work.
_PAIRS_AT_ONCE = 10**8
_COMPARISONS_AT_ONCE = 2 * 10**6
# What an item in a ranking costs besides its pairs, counted in pairs.
_PAIRS_PER_ENTRY = 10


def count_wins(data: Dataset, deadline: Deadline) -> Array | None:
    """How often each item (rows) was preferred to each other, or None if the time runs out."""
    wins = np.zeros((len(data.items), len(data.items)))
    for part in data.parts:
        codes = data.item_codes(part)
        same_codes = np.array_equal(codes, np.arange(len(wins)))
        of_part = wins if same_codes else np.zeros((len(codes), len(codes)))
        for _ in _count_in_steps(part, of_part):
            if deadline.overrun:
                return None
        if not same_codes:
            wins[np.ix_(codes, codes)] += of_part
    return wins


def _count_in_steps(part: Preferences, wins: Array) -> Iterator[None]:
    """Add a part's preferences to `wins`, and pause between one slice of its rows and the next."""
    if isinstance(part, Comparisons):
        weights = np.where(part.ties, 0.0, part.row_weights)
        for start in range(0, len(part), _COMPARISONS_AT_ONCE):
            if start:
                yield
            rows = slice(start, start + _COMPARISONS_AT_ONCE)
            cells = part.winners[rows].astype(np.int64) * len(wins) + part.losers[rows]
            np.add.at(wins.reshape(-1), cells, weights[rows])
        return
    rankings = with_gaps_filled(as_rankings(part))
    lengths = rankings.lengths.astype(np.int64)
    work = lengths * (lengths // 2 + _PAIRS_PER_ENTRY)
    for rows in slices_by_size(work, _PAIRS_AT_ONCE):
        if rows.start:
            yield
        add_wins(wins, rankings, rows, discount=False)


def cycle_groups(margins: Array) -> list[Array]:
    """Groups of items joined by cycles of majorities, in an order that no majority opposes."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    majorities = csr_array(margins > 0)
    n_groups, group_of = connected_components(majorities, connection="strong")
    beats = np.zeros((n_groups, n_groups), dtype=bool)
    beats[np.repeat(group_of, np.diff(majorities.indptr)), group_of[majorities.indices]] = True
    np.fill_diagonal(beats, False)
    return [np.flatnonzero(group_of == group) for group in _topological_order(beats)]


def _topological_order(beats: Array) -> list[int]:
    """Kahn's algorithm. `graphlib` would need a Python object for each of millions of edges."""
    n_above = beats.sum(axis=0)
    order: list[int] = np.flatnonzero(n_above == 0).tolist()
    for position in range(len(beats)):
        beaten = beats[order[position]]
        n_above -= beaten
        order += np.flatnonzero(beaten & (n_above == 0)).tolist()
    return order
