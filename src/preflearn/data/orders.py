"""Any kind of data as rows of items, best first, in blocks."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.data import Clicks, Dataset, Preferences, Rankings, Ratings
from preflearn.data.gaps import free_slots, has_inner_gap, is_best_and_worst
from preflearn.data.ragged import offsets_of, rows_of, spans
from preflearn.errors import DataError
from preflearn.limits import check_memory


@dataclass(frozen=True)
class Orders:
    """Row j puts `entries[offsets[j]:offsets[j + 1]]` in order, and counts `weights[j]` times.

    Entries index a vector of scores, so rows get predictors of their own by indexing a longer one.

    Attributes:
        tails: How many of a row's last entries are only known to be below the others.
        sizes: The size of each entry's tied block (1 in a tail), or None if there are no ties.
        rows: The row of the data that each came from.
        lost_gaps: How many rows gave positions of which only the order could be used.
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


def as_rankings(part: Preferences) -> Rankings:
    if isinstance(part, Ratings | Clicks):
        return part.to_rankings()
    if not isinstance(part, Rankings):
        raise DataError(f"Expected rankings, ratings or clicks, not {type(part).__name__}.")
    return part


def orders_of(data: Dataset, part: Preferences) -> Orders:
    """A part's rows that say anything, over the items of `data`."""
    given = as_rankings(part)
    lengths, n, lost, wide = given.lengths, given.n_items, 0, False
    offsets, entries, tails = given.offsets, given.entries, np.zeros(len(given), dtype=np.int32)
    sizes = given.blocks()[1].astype(np.int32) if given.has_ties else None
    if given.unranked in ("below", "gaps"):
        slots = lengths if given.unranked == "below" else free_slots(given)
        lost, offsets = int(given.counts[slots < 0].sum()), _widened(given, slots)
        added = np.diff(offsets) - lengths
        tails = np.where(slots == lengths, added, 0).astype(np.int32)
        blocks = np.maximum(added - tails, 1)
        known = np.ones(len(entries), dtype=np.int32) if sizes is None else sizes
        entries, filled = _complete(given.offsets, entries, known, slots, blocks, offsets, n)
        wide = bool((blocks > 1).any())
        sizes = filled if wide or sizes is not None else None
    if given.items is not data.items:
        entries = data.item_codes(given)[entries]
    weights = given.row_weights
    orders = Orders(offsets, entries, tails, sizes, weights, np.arange(len(given)), lost, wide)
    useful = (orders.lengths > 1) & (weights > 0)
    if not useful.all():
        orders = orders.take(useful)
    untied = orders.sizes is not None and not (orders.sizes > 1).any()
    return replace(orders, sizes=None) if untied else orders


def with_gaps_filled(given: Rankings) -> Rankings:
    """Rankings that give positions, with the unranked items as a tie wherever `free_slots` says."""
    if given.unranked != "gaps":
        return given
    return _filled(given, free_slots(given))


def breakable_pieces(given: Rankings) -> list[Rankings]:
    """The rows in pieces whose pairs estimate Plackett-Luce scores without bias.

    An item may be paired with those below it only if its own place is known (Azari Soufiani,
    Parkes and Xia, 2014; Khetan and Oh, 2016). So the places above a wide gap are a top-k list,
    those below it are an order of their own, and the items in the gap beat nothing.
    """
    if is_best_and_worst(given):
        wide = given.lengths[rows_of(given.offsets)] > 3
        return [given.replace(places=np.where(wide, np.minimum(given.places, 1), given.places))]
    if given.unranked != "gaps":
        return [given]
    slots, rows = free_slots(given), rows_of(given.offsets)
    cut = has_inner_gap(given, slots)
    top = cut[rows] & (np.arange(len(rows)) - given.offsets[rows] < slots[rows])

    def only(kept: Array) -> Rankings:
        offsets = offsets_of(np.bincount(rows[kept], minlength=len(given)))
        places = given.places[kept]
        return given.replace(offsets=offsets, entries=given.entries[kept], places=places)

    return [_filled(only(~top), np.where(cut, -1, slots)), only(top).replace(unranked="below")]


def _filled(given: Rankings, slots: Array) -> Rankings:
    offsets = _widened(given, slots)
    places = given.places.astype(np.int32, copy=False)
    entries, places = _complete(
        given.offsets, given.entries, places, slots, slots, offsets, given.n_items
    )
    filled = {"offsets": offsets, "entries": entries, "places": places}
    return given.replace(**filled, unranked="unseen", has_ties=True)


def _widened(given: Rankings, slots: Array) -> Array:
    """The offsets of the rows, once those that have a slot hold every item."""
    offsets = offsets_of(np.where((given.lengths > 0) & (slots >= 0), given.n_items, given.lengths))
    check_memory("Completing the rankings", 16 * int(offsets[-1]))
    return offsets


@kernel
def _complete(
    offsets: Array,
    entries: Array,
    values: Array,
    slots: Array,
    fillers: Array,
    wider: Array,
    n: int,
) -> tuple[Array, Array]:
    """The entries with the unranked items put in, and their `values` with a row's filler."""
    filled, beside = np.empty(wider[-1], dtype=np.int32), np.empty(wider[-1], dtype=np.int32)
    listed_in = np.zeros(n, dtype=np.int64)
    for row in range(len(slots)):
        length = offsets[row + 1] - offsets[row]
        added = wider[row + 1] - wider[row] - length
        for k in range(length):
            to = wider[row] + k + (added if k >= slots[row] else 0)
            filled[to], beside[to] = entries[offsets[row] + k], values[offsets[row] + k]
            listed_in[filled[to]] = row + 1
        to = wider[row] + slots[row]
        for item in range(n if added else 0):
            if listed_in[item] != row + 1:
                filled[to], beside[to] = item, fillers[row]
                to += 1
    return filled, beside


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
