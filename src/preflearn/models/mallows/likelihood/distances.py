"""Distances of many rankings from one consensus.

`ranks[item, column]` holds a ranking in each *column*, so that every inner loop runs along the
columns and vectorizes. A negative rank marks an item that adds nothing to the distance. An item's
position in the consensus is its *home*.

Here and in the other kernels, casts keep numbers narrow, so that more fit into a vector, and an
unsigned index spares Numba its check for a negative one.
"""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.permutations.distances import CAYLEY, FOOTRULE, HAMMING, KENDALL, SPEARMAN, ULAM
from preflearn.stopping import new_flag

LANES = 16
# Sums over the items of a cost that depends only on how far each is from home.
ITEMWISE = (FOOTRULE, SPEARMAN, HAMMING)
# Rearranging a run of positions leaves the share of the items outside it as it was.
LOCAL = (*ITEMWISE, KENDALL)
# A far swap costs no more than a near one, so the posterior has many modes.
RUGGED = (CAYLEY, HAMMING, ULAM)


class Scratch(NamedTuple):
    """One thread's working space.

    Attributes:
        links: For the Cayley distance.
        piles, before, after: For the Ulam distance.
        stop: The stop flag of the kernel that uses it.
    """

    links: Array
    piles: Array
    before: Array
    after: Array
    stop: Array


def new_scratch(distance: int, n_items: int, width: int) -> Scratch:
    links = np.empty((n_items if distance == CAYLEY else 0, width), dtype=np.int16)
    piles = np.empty((n_items // 64 + 2 if distance == ULAM else 0, width), dtype=np.int64)
    return Scratch(links, piles, np.empty(width), np.empty(width), new_flag())


def padded(count: int) -> int:
    """A number of columns that whole vectors cover."""
    return -(-count // LANES) * LANES


@helper
def distances(
    distance: int, ranks: Array, order: Array, low: int, high: int, out: Array, scratch: Scratch
) -> None:
    """Each column's distance or, if that is `LOCAL`, the share of positions `low` to `high`."""
    width = ranks.shape[1]
    for j in range(width):
        out[j] = 0.0
    if distance == CAYLEY:
        _cayley(ranks, order, out, scratch.links, scratch.stop)
    elif distance == ULAM:
        _ulam(ranks, order, out, scratch.piles, scratch.stop)
    elif distance == KENDALL:
        for p in range(low, high):
            if scratch.stop[0]:
                return
            upper = ranks[order[p]]
            for item in order[p + 1 : high + 1]:
                lower = ranks[item]
                for j in range(width):
                    out[j] += 1.0 if upper[j] > lower[j] else 0.0
    else:
        for p in range(low, high + 1):
            row = ranks[order[p]]
            for j in range(width):
                out[j] += item_cost(distance, np.int32(row[j] - p)) if row[j] >= 0 else 0


@helper
def item_cost(distance: int, offset: np.int32) -> np.int32:
    """What an item `offset` places from home adds to an `ITEMWISE` distance."""
    size = np.int32(abs(offset))
    factor = size if distance == SPEARMAN else np.int32(1)
    return np.int32(size * factor) if distance in (FOOTRULE, SPEARMAN) else np.int32(size > 0)


@helper
def itemwise_change(distance: int, upper: int, lower: int, p: int, q: int) -> int:
    """The change if the items ranked `upper` and `lower`, with homes p and q, trade places."""
    after = item_cost(distance, np.int32(upper - q)) + item_cost(distance, np.int32(lower - p))
    now = item_cost(distance, np.int32(upper - p)) + item_cost(distance, np.int32(lower - q))
    return int(after - now)


@helper
def swap_changes(
    distance: int, ranks: Array, order: Array, p: int, q: int, out: Array, scratch: Scratch
) -> None:
    """The change in each column's distance when the items with homes p < q swap.

    By right-invariance it is the same whether they swap in the column or in the consensus.
    """
    width = ranks.shape[1]
    upper = ranks[order[p]]
    lower = ranks[order[q]]
    if distance == KENDALL:
        for j in range(width):
            out[j] = 1 if upper[j] < lower[j] else -1
        for item in order[p + 1 : q]:
            between = ranks[item]
            for j in range(width):
                out[j] += 2 * (np.int32(lower[j] > between[j]) - np.int32(upper[j] > between[j]))
    elif distance in ITEMWISE:
        for j in range(width):
            out[j] = itemwise_change(distance, upper[j], lower[j], p, q)
    elif distance == CAYLEY:
        for j in range(width):
            # A swap within a cycle splits it, and one across two cycles joins them.
            one = upper[j]
            other = lower[j]
            while one != p and one != q and other != p and other != q:
                one = ranks[np.uint32(order[np.uint32(one)]), j]
                other = ranks[np.uint32(order[np.uint32(other)]), j]
            out[j] = -1 if one == q or other == p else 1
    else:
        # Measure before and after. The second swap restores the consensus.
        for measured in (scratch.before, scratch.after):
            distances(distance, ranks, order, p, q, measured, scratch)
            order[p], order[q] = order[q], order[p]
        for j in range(width):
            out[j] = scratch.after[j] - scratch.before[j]


@helper
def _cayley(ranks: Array, order: Array, out: Array, links: Array, stop: Array) -> None:
    """Take each position in turn out of its cycle; all but the last of a cycle cost a swap."""
    n, width = ranks.shape
    for p in range(n):
        row = ranks[order[p]]
        link = links[p]
        for j in range(width):
            link[j] = row[j]
            out[j] += 1.0 if row[j] >= 0 else 0.0
    for p in range(n):
        if stop[0]:
            return
        onward = links[p]
        here = np.int16(p)
        for j in range(width):
            out[j] -= 1.0 if onward[j] == here else 0.0
        for later in range(p + 1, n):
            link = links[later]
            for j in range(width):
                now = link[j]
                instead = onward[j]
                link[j] = instead if now == here else now


@helper
def _ulam(ranks: Array, order: Array, out: Array, piles: Array, stop: Array) -> None:
    """Patience sorting, with the tops of the piles as a bit set in 64-bit words.

    Each rank covers the lowest top that is higher than itself, if any, and that costs one move.
    """
    width = ranks.shape[1]
    words = (len(order) + 63) // 64
    for word in range(words + 1):
        for j in range(width):
            piles[word, j] = 0
    # Not 0 once the rank has covered a top in an earlier word.
    covered = piles[words]
    for item in order:
        if stop[0]:
            return
        row = ranks[item]
        for word in range(words):
            tops = piles[word]
            for j in range(width):
                offset = np.int64(row[j]) - 64 * word
                bit = (1 << (offset & 63)) if 0 <= offset < 64 else 0
                done = covered[j] if word else 0
                higher = 0 if done else tops[j] & (-1 if offset < 0 else -bit)
                lowest_higher = higher & -higher
                tops[j] = (tops[j] ^ lowest_higher) | bit
                covered[j] = done | higher
                out[j] += 1.0 if higher else 0.0
