"""Any kind of data as rows of items, best first, in blocks."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.data import Clicks, Dataset, Preferences, Rankings, Ratings
from preflearn.data.ragged import offsets_of, rows_of, spans
from preflearn.errors import DataError
from preflearn.limits import check_memory
from preflearn.models.scores.likelihood import Term


@dataclass(frozen=True)
class Orders:
    """Row j puts `entries[offsets[j]:offsets[j + 1]]` in order, and counts `weights[j]` times.

    Entries index a vector of scores, so rows get predictors of their own by indexing a longer one.

    Attributes:
        tails: How many of a row's last entries are only known to be below the others.
        sizes: The size of each entry's tied block (1 in a tail), or None if there are no ties.
        rows: The row of the data that each came from.
        lost_gaps: How many rows gave positions of which only the order could be used.
    """

    offsets: Array
    entries: Array
    tails: Array
    sizes: Array | None
    weights: Array
    rows: Array
    lost_gaps: int = 0

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @property
    def block_sizes(self) -> Array:
        return np.ones(len(self.entries), dtype=np.int32) if self.sizes is None else self.sizes

    def take(self, rows: Any) -> Self:
        starts = self.offsets[:-1][rows]
        lengths = self.offsets[1:][rows] - starts
        flat = spans(starts, lengths)
        return replace(
            self,
            offsets=offsets_of(lengths),
            entries=self.entries[flat],
            sizes=None if self.sizes is None else self.sizes[flat],
            **{name: getattr(self, name)[rows] for name in ("tails", "weights", "rows")},
        )

    def merged(self) -> Self:
        """With equal rows as one."""
        keys = fingerprints(self.offsets, self.entries, self.tails, self.block_sizes)
        which, distinct = pd.factorize(keys)
        if len(distinct) > 0.9 * len(self):
            return self
        kept = np.empty(len(distinct), dtype=np.int64)
        kept[which] = np.arange(len(self))
        return replace(self.take(kept), weights=np.bincount(which, self.weights))

    def unordered(self) -> Self:
        """For ties that mean an unknown order: a tie for last place becomes the tail."""
        if self.sizes is None:
            return self
        ends, sizes = self.offsets[1:], self.sizes.copy()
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
        starts, sizes = self.blocks()
        relay = n_items + np.repeat(np.arange(len(starts)), sizes)
        follows = np.repeat(~np.isin(starts, self.offsets), sizes)
        tied = (self.block_sizes > 1) & ties_link
        leads = np.append(follows[starts[1:]], False)[relay - n_items] | tied
        sources = self.entries[leads], relay[follows] - 1, relay[tied]
        targets = relay[leads], self.entries[follows], self.entries[tied]
        return np.concatenate(sources), np.concatenate(targets)


@dataclass(frozen=True)
class OrderTerm(Term):
    """A likelihood of orders."""

    orders: Orders

    @property
    def rows(self) -> Array:
        return self.orders.rows

    def take(self, rows: Array) -> Self:
        return replace(self, orders=self.orders.take(rows))

    def edges(self, n_items: int) -> tuple[Array, Array]:
        return self.orders.edges(n_items, ties_link=False)

    def over(self, orders: Orders, n_items: int) -> Self:
        """The same likelihood of other orders, whose entries index `n_items` scores."""
        raise NotImplementedError

    def row_values(self, theta: Array) -> Array:
        """Each row's log-likelihood, without its weight."""
        raise NotImplementedError


def as_rankings(part: Preferences) -> Rankings:
    if isinstance(part, Ratings | Clicks):
        return part.to_rankings()
    if not isinstance(part, Rankings):
        raise DataError(f"Expected rankings, ratings or clicks, not {type(part).__name__}.")
    return part


def orders_of(data: Dataset, part: Preferences) -> Orders:
    """A part's rows that say anything, over the items of `data`."""
    given = as_rankings(part)
    lengths, n, lost = given.lengths, given.n_items, 0
    offsets, entries, tails = given.offsets, given.entries, np.zeros(len(given), dtype=np.int32)
    sizes = given.blocks()[1].astype(np.int32) if given.has_ties else None
    if given.unranked in ("below", "gaps"):
        slots = lengths if given.unranked == "below" else _free_slots(given)
        lost = int(given.counts[slots < 0].sum())
        added = np.where((lengths > 0) & (slots >= 0), n - lengths, 0)
        offsets = offsets_of(lengths + added)
        check_memory("Completing the top-k lists", 16 * int(offsets[-1]))
        tails = np.where(slots == lengths, added, 0).astype(np.int32)
        known = np.ones(len(entries), dtype=np.int32) if sizes is None else sizes
        entries, filled = _complete(given.offsets, entries, known, slots, offsets, n)
        sizes = None if sizes is None else filled
    if given.items is not data.items:
        entries = data.item_codes(given)[entries]
    weights = given.counts.astype(np.float64)
    orders = Orders(offsets, entries, tails, sizes, weights, np.arange(len(given)), lost)
    useful = (orders.lengths > 1) & (weights > 0)
    if not useful.all():
        orders = orders.take(useful)
    untied = orders.sizes is not None and not (orders.sizes > 1).any()
    return replace(orders, sizes=None) if untied else orders


def _free_slots(given: Rankings) -> Array:
    """Where in each row its unranked items go, or -1 if the positions leave that open."""
    rows, lengths = rows_of(given.offsets), given.lengths
    in_place = given.places == given.blocks()[0] - given.offsets[rows]
    leading = np.bincount(rows[in_place], minlength=len(given))
    return np.where((leading == lengths) | (lengths == given.n_items - 1), leading, -1)


@kernel
def _complete(
    offsets: Array, entries: Array, sizes: Array, slots: Array, wider: Array, n: int
) -> tuple[Array, Array]:
    filled, blocks = np.empty(wider[-1], dtype=np.int32), np.ones(wider[-1], dtype=np.int32)
    listed_in = np.zeros(n, dtype=np.int64)
    for row in range(len(slots)):
        length = offsets[row + 1] - offsets[row]
        added = wider[row + 1] - wider[row] - length
        for k in range(length):
            to = wider[row] + k + (added if k >= slots[row] else 0)
            filled[to], blocks[to] = entries[offsets[row] + k], sizes[offsets[row] + k]
            listed_in[filled[to]] = row + 1
        to = wider[row] + slots[row]
        for item in range(n if added else 0):
            if listed_in[item] != row + 1:
                filled[to] = item
                to += 1
    return filled, blocks


@kernel
def fingerprints(offsets: Array, entries: Array, tails: Array, sizes: Array) -> Array:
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
    starts, count = np.empty(len(sizes), dtype=np.int64), 0
    for row in range(len(tails)):
        at, stop = offsets[row], offsets[row + 1]
        while at < stop:
            starts[count] = at
            count += 1
            at = stop if at == stop - tails[row] else at + sizes[at]
    return starts[:count]
