"""Any kind of data as counts of wins, losses and ties between two items."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.data import Comparisons, Dataset, Preferences, Rankings
from preflearn.data.gaps import breakable_pieces
from preflearn.data.once import once
from preflearn.data.orders import as_rankings
from preflearn.limits import check_memory

# Sorting more rows than this, to merge the few that repeat, would cost more than it saves.
_MOST_SORTED = 3_000_000
# Up to this many items, the pairs of rankings are counted in a table and never listed.
_MOST_TABULATED = 1000
_SMALL_TABLE = 2**16
_MOST_KEY = 2**62
# A count below this is what rounding left of a difference.
_ROUNDING = 1e-9
# The last axis of a table of outcomes, as seen from the item with the lower code.
_OUTCOMES = 3
_WIN, _LOSS, _TIE = range(_OUTCOMES)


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

    @classmethod
    def joined(cls, several: Sequence[Self]) -> Self:
        """Their rows, one after another. Their designs must have the same columns."""
        if len(several) == 1:
            return several[0]
        columns = zip(*(vars(pairs).values() for pairs in several), strict=True)
        return cls(*map(np.concatenate, columns))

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
        keys = a * (np.int64(b.max()) + 1) + b
        for column in design.T:
            level, levels = pd.factorize(column)
            if keys.max() >= _MOST_KEY // len(levels):
                _, keys = np.unique(keys, return_inverse=True)
            keys = keys * len(levels) + level
        distinct, which = np.unique(keys, return_inverse=True)
        kept = np.empty(len(distinct), dtype=np.int64)
        kept[which] = np.arange(len(self))
        wins = np.bincount(which, self.weights * np.where(swap, self.losses, self.wins))
        losses = np.bincount(which, self.weights * np.where(swap, self.wins, self.losses))
        ties = np.bincount(which, self.weights * self.ties)
        return self.totals(a[kept], b[kept], wins, losses, ties, design[kept])

    def halved(self) -> Self:
        """With each tie as half a win for either side."""
        half = self.ties / 2
        return replace(
            self, wins=self.wins + half, losses=self.losses + half, ties=np.zeros(len(self))
        )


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
) -> Pairs:
    """A part's pairs, over the items of `data`.

    Args:
        merge: Add up the rows of each pair.
        discount: Weigh pairs that come from one ranking by what they are worth together.
        order: Make the first column of the design 1 where `a` was first, and -1 where `b` was.
        covariates: Further columns of the design, in favour of each row's winner.
    """
    win_shares = part.win_shares if isinstance(part, Comparisons) else None
    if merge and covariates is None and win_shares is None and _fits_table(part, order):
        return _tabulated(data, part, discount, order)
    listed = _listed(part, discount)
    design = np.empty((len(listed.rows), 0))
    if order:
        design = np.column_stack([design, listed.first])
    if covariates is not None:
        design = np.column_stack([design, covariates])
    winners, losers = listed.winners, listed.losers
    if part.items is not data.items:
        codes = data.item_codes(part)
        winners, losers = codes[winners], codes[losers]
    pairs = Pairs(
        a=winners,
        b=losers,
        wins=np.where(listed.tied, 0.0, listed.shares),
        losses=np.zeros(len(winners)),
        ties=np.where(listed.tied, listed.shares, 0.0),
        design=design,
        weights=listed.weights,
        rows=listed.rows,
    )
    if win_shares is not None:
        pairs = replace(pairs, wins=pairs.wins * win_shares, losses=pairs.wins * (1 - win_shares))
    if not pairs.weights.all():
        pairs = pairs.take(pairs.weights > 0)
    if merge and covariates is None and len(pairs) <= _MOST_SORTED:
        return pairs.merged()
    return pairs


class _Listed(NamedTuple):
    """Every pair that a part states or implies, over the part's own items.

    Attributes:
        first: As in `Comparisons`.
        shares: How much of a comparison each counts as, or one number for all.
    """

    rows: Array
    winners: Array
    losers: Array
    tied: Array
    first: Array
    weights: Array
    shares: Array | float


def _listed(part: Preferences, discount: bool) -> _Listed:
    if not isinstance(part, Comparisons):
        return _implied(as_rankings(part), discount)
    shares: Array | float = 1.0
    if discount and part.derived:
        sources = part.assessor_codes if part.row_numbers is None else part.row_numbers
        shares = _shares(sources, part.winners, part.losers, part.n_items)
    rows = np.arange(len(part), dtype=np.int32)
    return _Listed(rows, part.winners, part.losers, part.ties, part.first, part.row_weights, shares)


def _implied(rankings: Rankings, discount: bool) -> _Listed:
    pieces = breakable_pieces(rankings)
    size = 0.0
    for piece in pieces:
        field = piece.n_items if piece.unranked == "below" else piece.lengths
        size += float(piece.lengths @ (field - (piece.lengths + 1) / 2))
    check_memory("The pairs that the rankings imply", 160 * size, "PlackettLuce needs none.")
    found = [piece.pairs() for piece in pieces]
    rows, winners, losers = (np.concatenate(column) for column in zip(*found, strict=True))
    shares: Array | float = 1.0
    if discount:
        shares = np.concatenate([_shares(*pairs, rankings.n_items) for pairs in found])
    tied = np.zeros(len(rows), dtype=bool)
    first = np.zeros(len(rows), dtype=np.int8)
    return _Listed(rows, winners, losers, tied, first, rankings.row_weights[rows], shares)


def _shares(sources: Array, winners: Array, losers: Array, n_items: int) -> Array:
    """Each pair's `_discount`, where pairs with the same source come from one ranking."""
    by_source = np.argsort(sources, kind="stable")
    return _discounts(by_source, sources.astype(np.int64), winners, losers, n_items)


def _fits_table(part: Preferences, order: bool) -> bool:
    """Whether counting in a table of items × items is quicker than sorting the pairs."""
    if not isinstance(part, Comparisons):
        return part.n_items <= _MOST_TABULATED
    size = part.n_items**2 * _sides(order) * _OUTCOMES
    return size <= max(2 * len(part), _SMALL_TABLE)


def add_wins(wins: Array, rankings: Rankings, rows: slice, *, discount: bool) -> None:
    """Add to `wins[a, b]` the weight of those of the `rows` that put item a above item b."""
    offsets = rankings.offsets[rows.start : rows.stop + 1]
    span = slice(offsets[0], offsets[-1])
    entries = rankings.entries[span]
    places = rankings.places[span].astype(np.int32, copy=False)
    weights = rankings.row_weights[rows]
    below = rankings.unranked == "below"
    _count_wins(offsets - offsets[0], entries, places, weights, below, discount, wins)


def _sides(order: bool) -> int:
    """An item is second, neither or first, if the order matters."""
    return 3 if order else 1


@once
def _tabulated(data: Dataset, part: Preferences, discount: bool, order: bool) -> Pairs:
    n = part.n_items
    if isinstance(part, Comparisons):
        weights = _compact_weights(part, discount)
        table = np.zeros((n, n, _sides(order), _OUTCOMES))
        _count_outcomes(part.winners, part.losers, part.ties, part.first, weights, table)
        a, b, side = np.nonzero(table[..., _WIN] + table[..., _LOSS] + table[..., _TIE])
        wins, losses, ties = np.ascontiguousarray(table[a, b, side].T)
        first = side - 1.0
    else:
        beats = np.zeros((n, n))
        for piece in breakable_pieces(as_rankings(part)):
            add_wins(beats, piece, slice(0, len(piece)), discount=discount)
        beats[beats < _ROUNDING] = 0
        a, b = np.nonzero(np.triu(beats + beats.T, 1))
        wins, losses = beats[a, b], beats[b, a]
        ties = first = np.zeros(len(a))
    design = first[:, None] if order else np.empty((len(a), 0))
    codes = data.item_codes(part)
    return Pairs.totals(codes[a], codes[b], wins, losses, ties, design)


def _compact_weights(part: Comparisons, discount: bool) -> Array:
    """Each row's weight, or one for all. Writing out millions takes longer than counting them."""
    has_one_count = part.counts.strides == (0,)
    if has_one_count and part.weights is None and part.discounts is None and not part.derived:
        return part.counts[:1].astype(np.float64)
    listed = _listed(part, discount)
    return listed.weights * listed.shares if part.derived else listed.weights


@helper
def _discount(n_pairs: float, squared_margins: float) -> float:
    """The share of a comparison that each pair of one ranking counts as.

    It makes the pairs' information equal the variance of their gradient, at equal scores. An item's
    margin is its wins less its losses. A full ranking of m items gets 3 / (m + 1).
    """
    return min(1.0, 2 * n_pairs / squared_margins)


@kernel
def _discounts(by_source: Array, sources: Array, winners: Array, losers: Array, n: int) -> Array:
    shares = np.empty(len(sources))
    margins = np.zeros(n)
    start = 0
    while start < len(by_source):
        stop = start
        while stop < len(by_source) and sources[by_source[stop]] == sources[by_source[start]]:
            margins[winners[by_source[stop]]] += 1
            margins[losers[by_source[stop]]] -= 1
            stop += 1
        squared_margins = 0.0
        for k in range(start, stop):
            for item in (winners[by_source[k]], losers[by_source[k]]):
                squared_margins += margins[item] ** 2
                margins[item] = 0.0
        for k in range(start, stop):
            shares[by_source[k]] = _discount(stop - start, squared_margins)
        start = stop
    return shares


@kernel
def _count_outcomes(
    winners: Array, losers: Array, tied: Array, first: Array, weights: Array, table: Array
) -> None:
    """`table` is lower item × higher item × the lower one's side × its outcome."""
    neither = table.shape[2] // 2
    for row in range(len(winners)):
        # Outcomes are random, so arithmetic is far quicker here than branches would be.
        lost = np.int64(winners[row] > losers[row])
        side = neither * (1 + first[row] * (1 - 2 * lost))
        outcome = _TIE if tied[row] else _LOSS * lost
        swap = lost * (winners[row] - losers[row])
        low, high = winners[row] - swap, losers[row] + swap
        table[low, high, side, outcome] += weights[min(row, len(weights) - 1)]


@kernel
def _count_wins(
    offsets: Array,
    entries: Array,
    places: Array,
    weights: Array,
    unranked_below: bool,
    discount: bool,
    beats: Array,
) -> None:
    """Add how often each item is above each other. A top-k item beats all, less those not below."""
    n = len(beats)
    block_ends = np.empty(n, dtype=np.int64)
    beats_all = np.zeros(n)
    for row in range(len(weights)):
        items = entries[offsets[row] : offsets[row + 1]]
        place = places[offsets[row] :]
        m = len(items)
        field = n if unranked_below else m
        for k in range(m - 1, -1, -1):
            tied_with_next = k + 1 < m and place[k] == place[k + 1]
            block_ends[k] = block_ends[k + 1] if tied_with_next else k + 1
        block_start = 0
        n_pairs = 0.0
        squared_margins = (field - m) * float(m) ** 2
        for k in range(m):
            if k and block_ends[k - 1] == k:
                block_start = k
            n_pairs += field - block_ends[k]
            squared_margins += float(field - block_ends[k] - block_start) ** 2
        if n_pairs == 0:
            continue
        weight = weights[row] * (_discount(n_pairs, squared_margins) if discount else 1.0)
        for k in range(m):
            line = beats[items[k]]
            if unranked_below:
                beats_all[items[k]] += weight
                for other in items[: block_ends[k]]:
                    line[np.uint32(other)] -= weight
            else:
                for other in items[block_ends[k] :]:
                    line[np.uint32(other)] += weight
    for item in range(n):
        for other in range(n):
            beats[item, other] += beats_all[item]
