"""Any kind of data as rows of items, best first, in blocks."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.data import Choices, Clicks, Comparisons, Dataset, Preferences, Rankings, Ratings
from preflearn.data.gaps import completed, completed_lengths, free_slots, lost_positions
from preflearn.data.once import once
from preflearn.data.ragged import offsets_of, spans
from preflearn.errors import DataError

# Merging is not worth a copy if more than this share of the rows would be left.
_MOST_DISTINCT = 0.9


@dataclass(frozen=True)
class Orders:
    """Row j puts `entries[offsets[j]:offsets[j + 1]]` in order, and counts `weights[j]` times.

    Entries index a vector of scores, so rows get predictors of their own by indexing a longer one.

    Attributes:
        tails: How many of a row's last entries are only known to be below the others.
        sizes: The size of each entry's tied block (1 in a tail), or None if there are no ties.
        rows: The row of the data that each came from.
        lost_gaps: How many people gave positions of which only the order could be used.
        wide_gaps: Whether some block is not a tie, but the unranked items that fill a gap.
    """

    offsets: Array
    entries: Array
    tails: Array
    sizes: Array | None
    weights: Array
    rows: Array
    lost_gaps: int = 0
    wide_gaps: bool = False

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @property
    def block_sizes(self) -> Array:
        return np.ones(len(self.entries), dtype=np.int32) if self.sizes is None else self.sizes

    @property
    def columns(self) -> tuple[Array, Array, Array, Array]:
        """What every likelihood depends on, in the order in which kernels take it."""
        return self.offsets, self.entries, self.tails, self.weights

    def reweighted(self, weights: Array) -> Self:
        return replace(self, weights=np.ascontiguousarray(weights, dtype=np.float64))

    def take(self, rows: Array | slice) -> Self:
        starts = self.offsets[:-1][rows]
        lengths = self.offsets[1:][rows] - starts
        flat = spans(starts, lengths)
        return replace(
            self,
            offsets=offsets_of(lengths),
            entries=self.entries[flat],
            sizes=None if self.sizes is None else self.sizes[flat],
            tails=self.tails[rows],
            weights=self.weights[rows],
            rows=self.rows[rows],
        )

    def merged(self) -> Self:
        """With equal rows as one."""
        keys = fingerprints(self.offsets, self.entries, self.tails, self.block_sizes)
        which, distinct = pd.factorize(keys)
        if len(distinct) > _MOST_DISTINCT * len(self):
            return self
        kept = np.empty(len(distinct), dtype=np.int64)
        kept[which] = np.arange(len(self))
        return replace(self.take(kept), weights=np.bincount(which, self.weights))

    def unordered(self) -> Self:
        """For ties that mean an unknown order: a tie for last place becomes the tail."""
        if self.sizes is None:
            return self
        ends = self.offsets[1:]
        sizes = self.sizes.copy()
        tails = np.where(self.tails > 0, self.tails, sizes[ends - 1])
        sizes[spans(ends - tails, tails)] = 1
        return replace(self, tails=tails, sizes=sizes if (sizes > 1).any() else None)

    def blocks(self) -> tuple[Array, Array]:
        """Where each block starts in `entries`, and its size. A tail is one block."""
        starts = _block_starts(self.offsets, self.tails, self.block_sizes)
        return starts, np.diff(starts, append=len(self.entries))

    def edges(self, n_items: int, *, ties_link: bool) -> tuple[Array, Array]:
        """See `Term.edges`. With `ties_link`, tied items lead to each other."""
        if self.sizes is None and self.tails.max(initial=0) <= 1:
            inside = np.ones(len(self.entries), dtype=bool)
            inside[self.offsets[:-1]] = False
            return self.entries[:-1][inside[1:]], self.entries[1:][inside[1:]]
        # Each block has a relay, which its items lead to, and which leads to the next block's.
        starts, sizes = self.blocks()
        is_first = np.zeros(len(starts) + 1, dtype=bool)
        is_first[np.searchsorted(starts, self.offsets)] = True
        relays = n_items + np.repeat(np.arange(len(starts)), sizes)
        tied = (self.block_sizes > 1) & ties_link
        leads = np.repeat(~is_first[1:], sizes) | tied
        follows = np.repeat(~is_first[:-1], sizes)
        sources = self.entries[leads], relays[follows] - 1, relays[tied]
        targets = relays[leads], self.entries[follows], self.entries[tied]
        return np.concatenate(sources), np.concatenate(targets)


def as_rankings(part: Preferences) -> Rankings:
    if isinstance(part, Ratings | Clicks | Choices):
        return _ranked(part)
    if not isinstance(part, Rankings):
        raise DataError(f"Expected rankings, ratings or clicks, not {type(part).__name__}.")
    return part


@once
def _ranked(part: Ratings | Clicks | Choices) -> Rankings:
    return part.to_rankings()


@once
def orders_of(data: Dataset, part: Preferences) -> Orders:
    """A part's rows that say anything, over the items of `data`."""
    given = as_rankings(part)
    orders = Orders(
        offsets=given.offsets,
        entries=given.entries,
        tails=np.zeros(len(given), dtype=np.int32),
        sizes=given.blocks()[1].astype(np.int32) if given.has_ties else None,
        weights=given.row_weights,
        rows=np.arange(len(given)),
        lost_gaps=lost_positions(given),
    )
    if given.unranked in ("below", "gaps"):
        orders = _with_unranked(orders, given)
    if given.items is not data.items:
        orders = replace(orders, entries=data.item_codes(given)[orders.entries])
    useful = (orders.lengths > 1) & (orders.weights > 0)
    if not useful.all():
        orders = orders.take(useful)
    if orders.sizes is not None and orders.sizes.max(initial=1) == 1:
        return replace(orders, sizes=None)
    return orders


def _with_unranked(orders: Orders, given: Rankings) -> Orders:
    """The unranked items become a row's tail if they come last, and otherwise a block."""
    slots = given.lengths if given.unranked == "below" else free_slots(given)
    added = completed_lengths(given, slots) - given.lengths
    tails = np.where(slots == given.lengths, added, 0).astype(np.int32)
    gap_sizes = np.maximum(added - tails, 1)
    offsets, entries, sizes = completed(given, slots, orders.block_sizes, gap_sizes)
    wide_gaps = bool((gap_sizes > 1).any())
    return replace(
        orders,
        offsets=offsets,
        entries=entries,
        tails=tails,
        sizes=sizes if wide_gaps or given.has_ties else None,
        wide_gaps=wide_gaps,
    )


@kernel
def fingerprints(offsets: Array, entries: Array, tails: Array, sizes: Array) -> Array:
    """A 64-bit hash of each row, mixed as in SplitMix64."""
    keys = np.empty(len(tails), dtype=np.uint64)
    for row in range(len(tails)):
        key = np.uint64(tails[row] + 1) * np.uint64(0x9E3779B97F4A7C15)
        for k in range(offsets[row], offsets[row + 1]):
            key ^= np.uint64(entries[k]) | (np.uint64(sizes[k]) << np.uint64(32))
            key *= np.uint64(0xBF58476D1CE4E5B9)
            key = (key ^ (key >> np.uint64(29))) * np.uint64(0x94D049BB133111EB)
            key ^= key >> np.uint64(32)
        keys[row] = key
    return keys


@kernel
def _block_starts(offsets: Array, tails: Array, sizes: Array) -> Array:
    starts = np.empty(len(sizes), dtype=np.int64)
    count = 0
    for row in range(len(tails)):
        at, stop = offsets[row], offsets[row + 1]
        while at < stop:
            starts[count] = at
            count += 1
            at = stop if at == stop - tails[row] else at + sizes[at]
    return starts[:count]


def answers_in(part: Preferences) -> Preferences:
    """A part with the rows that likelihoods have. Ratings and clicks are a ranking for each."""
    return part if isinstance(part, Comparisons) else as_rankings(part)
