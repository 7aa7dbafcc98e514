"""Any kind of data as counts of wins, losses and ties between two items."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.data import Comparisons, Dataset, Preferences, Rankings, tables
from preflearn.data.orders import as_rankings, breakable_pieces, with_gaps_filled
from preflearn.errors import DataError, RowError, listed, quoted, suggestion
from preflearn.limits import check_memory

# Sorting more rows than this, to merge the few that repeat, would cost more than it saves.
_MOST_SORTED = 3_000_000
_MOST_TABULATED = 1000


@dataclass(frozen=True)
class Pairs:
    """In each row item `a` beat item `b` `wins` times, lost `losses` times and drew `ties` times.

    Pairs that come from one ranking each count as less than one win; see `_discount`.

    Attributes:
        design: Rows by effects: what favours `a` besides its score.
        weights: What each row's wins, losses and ties are multiplied by; 1 once they are merged.
        rows: The row of the data that each came from; -1 once they are merged.
    """

    a: Array
    b: Array
    wins: Array
    losses: Array
    ties: Array
    design: Array
    weights: Array
    rows: Array

    @classmethod
    def totals(
        cls, a: Array, b: Array, wins: Array, losses: Array, ties: Array, design: Array
    ) -> Self:
        """Rows that are each a weighted sum of the data's."""
        return cls(a, b, wins, losses, ties, design, np.ones(len(a)), np.full(len(a), -1, np.int32))

    def __len__(self) -> int:
        return len(self.a)

    @property
    def columns(self) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
        """What a likelihood depends on, in the order in which kernels take it."""
        return self.a, self.b, self.wins, self.losses, self.ties, self.design, self.weights

    def take(self, rows: Array | slice) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def between(self, start: int, stop: int) -> Self:
        return self if stop - start == len(self) else self.take(slice(start, stop))

    def merged(self) -> Self:
        """With one row for each pair and design, sorted, and the lower entry as `a`."""
        if not len(self):
            return self
        swap = self.a > self.b
        a = np.minimum(self.a, self.b)
        b = np.maximum(self.a, self.b)
        design = np.where(swap[:, None], -self.design, self.design)
        which, distinct = pd.factorize(a * (np.int64(b.max()) + 1) + b, sort=True)
        for column in design.T:
            level, levels = pd.factorize(column)
            which, distinct = pd.factorize(which * len(levels) + level, sort=True)
        kept = np.empty(len(distinct), dtype=np.int64)
        kept[which] = np.arange(len(self))
        wins = np.bincount(which, self.weights * np.where(swap, self.losses, self.wins))
        losses = np.bincount(which, self.weights * np.where(swap, self.wins, self.losses))
        ties = np.bincount(which, self.weights * self.ties)
        return self.totals(a[kept], b[kept], wins, losses, ties, design[kept])

    def halved(self) -> Self:
        """With each tie as half a win for either side."""
        half = self.ties / 2
        return replace(self, wins=self.wins + half, losses=self.losses + half, ties=0 * half)


def is_split(part: Preferences) -> bool:
    """Whether a part's pairs come from rankings, and so depend on each other."""
    return not isinstance(part, Comparisons) or part.derived


def pairs_of(
    data: Dataset,
    part: Preferences,
    *,
    merge: bool = True,
    discount: bool = True,
    order: bool = False,
    covariates: Array | None = None,
    every: bool = False,
) -> Pairs:
    """A part's pairs, over the items of `data`.

    Args:
        merge: Add up the rows of each pair.
        discount: Weigh pairs that come from one ranking by what they are worth together.
        order: Make the first column of the design 1 where `a` was first, and -1 where `b` was.
        covariates: Further columns of the design, in favour of each row's winner.
        every: Take all the pairs that positions imply, even those that would bias scores.
    """
    codes, n = data.item_codes(part), part.n_items
    if isinstance(part, Comparisons):
        rows, a, b, tied = None, part.winners, part.losers, part.ties
        weights, first = part.row_weights, part.first
        source = part.assessor_codes if part.row_numbers is None else part.row_numbers
    else:
        rankings = as_rankings(part)
        pieces = [with_gaps_filled(rankings)] if every else breakable_pieces(rankings)
        if merge and n <= _MOST_TABULATED:
            return _tabulated(pieces, codes, discount, order)
        rows, a, b, source = _listed_pairs(pieces)
        tied, first = np.zeros(len(a), dtype=bool), np.zeros(len(a), dtype=np.int8)
        weights = rankings.row_weights[rows]
    shares = np.ones(len(a))
    if discount and is_split(part):
        grouped = np.argsort(source, kind="stable")
        _discount(grouped, source.astype(np.int64), a, b, shares, part.n_items)
    sides = 3 if order else 1
    if merge and covariates is None and 3 * sides * n * n <= max(2 * len(a), 2**16):
        table = np.zeros((n, n, sides, 3))
        _count(a, b, tied, first, weights * shares, table)
        return _from_table(table, codes)
    columns = [first[:, None]] * order + ([] if covariates is None else [covariates])
    design = np.hstack([np.empty((len(a), 0)), *columns])
    if part.items is not data.items:
        a, b = codes[a], codes[b]
    rows = np.arange(len(a), dtype=np.int32) if rows is None else rows
    pairs = Pairs(a, b, shares * ~tied, np.zeros(len(a)), shares * tied, design, weights, rows)
    pairs = pairs if weights.all() else pairs.take(weights > 0)
    if merge and covariates is None and 0 < len(pairs) <= _MOST_SORTED:
        return pairs.merged()
    return pairs


def covariate_columns(part: Preferences, names: Sequence[str]) -> Array:
    """For each comparison and each name, the winner's value less the loser's."""
    if not isinstance(part, Comparisons):
        raise DataError(f"covariates describe comparisons, and these are {type(part).__name__}.")
    table = pd.DataFrame() if part.covariates is None else part.covariates

    def column(name: str) -> Array:
        try:
            return tables.numbers(table[name], "a covariate")
        except RowError as error:
            raise part.error(np.array(error.rows) - 1, error.cause, name) from None

    columns = []
    for name in names:
        if f"winner_{name}" in table and f"loser_{name}" in table:
            values = column(f"winner_{name}") - column(f"loser_{name}")
        elif f"first_{name}" in table and f"second_{name}" in table:
            if not part.first.all():
                cause = f"first_{name} needs the column 'first' to say which item was first."
                raise part.error([np.argmin(part.first != 0)], cause)
            values = (column(f"first_{name}") - column(f"second_{name}")) * part.first
        elif name in table:
            values = column(name)
            if values.any() and not values.min() < 0 < values.max():
                raise DataError(
                    f"The covariate {quoted(name)} never changes sign, so it cannot be the "
                    f"winner's value less the loser's. Give both, as the columns winner_{name} "
                    f"and loser_{name}."
                )
        else:
            raise DataError(
                f"There is no covariate {quoted(name)}, nor winner_{name} and loser_{name}. The "
                f"further columns are: {listed(table.columns) or 'none'}."
                + suggestion(name, table.columns)
            )
        if not values.any():
            raise DataError(f"The covariate {quoted(name)} never differs between the two sides.")
        columns.append(values)
    return np.column_stack(columns)


def _listed_pairs(pieces: list[Rankings]) -> tuple[Array, Array, Array, Array]:
    """Each pair's row, winner and loser, and a number for the piece of a row that it is from."""
    size = 0.0
    for piece in pieces:
        field = piece.n_items if piece.unranked == "below" else piece.lengths
        size += float(piece.lengths @ (field - (piece.lengths + 1) / 2))
    check_memory("The pairs that the rankings imply", 160 * size, "PlackettLuce needs none.")
    found = [piece.pairs() for piece in pieces]
    rows, a, b = (np.concatenate(each) for each in zip(*found, strict=True))
    sources = [each[0] + number * len(pieces[0]) for number, each in enumerate(found)]
    return rows, a, b, np.concatenate(sources)


def _tabulated(pieces: list[Rankings], codes: Array, discount: bool, order: bool) -> Pairs:
    """The merged pairs of rankings, without ever listing them."""
    wins = np.zeros((len(codes), len(codes)))
    for piece in pieces:
        rows = piece.offsets, piece.entries, piece.places.astype(np.int32, copy=False)
        _count_orders(*rows, piece.row_weights, piece.unranked == "below", discount, wins)
    wins[wins < 1e-9] = 0
    table = np.zeros((*wins.shape, 1, 3))
    table[..., 0, 0], table[..., 0, 1] = np.triu(wins, 1), np.triu(wins.T, 1)
    pairs = _from_table(table, codes)
    return replace(pairs, design=np.zeros((len(pairs), int(order))))


def _from_table(table: Array, codes: Array) -> Pairs:
    a, b, side = np.nonzero(table[..., 0] + table[..., 1] + table[..., 2])
    wins, losses, ties = np.ascontiguousarray(table[a, b, side].T)
    design = (side - 1.0)[:, None] if table.shape[2] == 3 else np.empty((len(a), 0))
    return Pairs.totals(codes[a], codes[b], wins, losses, ties, design)


@kernel
def _count(a: Array, b: Array, tied: Array, first: Array, weights: Array, table: Array) -> None:
    ordered = table.shape[2] // 2
    for row in range(len(a)):
        swap = np.int64(a[row] > b[row])
        side = ordered * (1 + first[row] * (1 - 2 * swap))
        outcome = max(swap, 2 * np.int64(tied[row]))
        table[min(a[row], b[row]), max(a[row], b[row]), side, outcome] += weights[row]


@kernel
def _count_orders(
    offsets: Array,
    entries: Array,
    places: Array,
    counts: Array,
    below: bool,
    discount: bool,
    wins: Array,
) -> None:
    """The weights are those of `_discount`. A top-k item beats all, less those not below it."""
    n, ends = len(wins), np.empty(len(wins), dtype=np.int64)
    over_all = np.zeros(n)
    for row in range(len(counts)):
        items, at = entries[offsets[row] : offsets[row + 1]], offsets[row]
        m = len(items)
        field = n if below else m
        for k in range(m - 1, -1, -1):
            ends[k] = ends[k + 1] if k + 1 < m and places[at + k] == places[at + k + 1] else k + 1
        start, n_pairs, spread = 0, 0.0, (field - m) * float(m) ** 2
        for k in range(m):
            start = k if k and ends[k - 1] == k else start
            n_pairs += field - ends[k]
            spread += float(field - ends[k] - start) ** 2
        if n_pairs == 0:
            continue
        weight = counts[row] * (min(1.0, 2 * n_pairs / spread) if discount else 1.0)
        for k in range(m):
            line = wins[items[k]]
            if below:
                over_all[items[k]] += weight
                for other in items[: ends[k]]:
                    line[np.uint32(other)] -= weight
            else:
                for other in items[ends[k] :]:
                    line[np.uint32(other)] += weight
    for item in range(n):
        for other in range(n):
            wins[item, other] += over_all[item]


@kernel
def _discount(order: Array, source: Array, a: Array, b: Array, weights: Array, n: int) -> None:
    """Scale each ranking's pairs so that their information equals the variance of their gradient.

    That is taken at equal scores, where it is 3 / (m + 1) for a full ranking of m items.
    """
    net, start = np.zeros(n), 0
    while start < len(order):
        stop, spread = start, 0.0
        while stop < len(order) and source[order[stop]] == source[order[start]]:
            net[a[order[stop]]] += 1
            net[b[order[stop]]] -= 1
            stop += 1
        for k in range(start, stop):
            for item in (a[order[k]], b[order[k]]):
                spread += net[item] ** 2
                net[item] = 0.0
        for k in range(start, stop):
            weights[order[k]] *= min(1.0, 2 * (stop - start) / spread)
        start = stop
