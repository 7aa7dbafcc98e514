"""Distances of many rankings from one consensus.

`ranks[item, column]` holds positions from 0, so that every loop runs along the columns and
vectorizes. A negative position marks an item that adds nothing to the distance.
"""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.permutations.distances import CAYLEY, FOOTRULE, KENDALL, SPEARMAN, ULAM

LANES = 16


class Scratch(NamedTuple):
    """Working space for the Cayley and Ulam distances."""

    links: Array
    piles: Array
    before: Array
    after: Array


def new_scratch(distance: int, n_items: int, columns: int) -> Scratch:
    links = np.empty((n_items * (distance == CAYLEY), columns), dtype=np.int16)
    piles = np.empty(((n_items // 64 + 2) * (distance == ULAM), columns), dtype=np.int64)
    return Scratch(links, piles, np.empty(columns), np.empty(columns))


def padded(count: int) -> int:
    """A number of columns that whole vectors cover."""
    return -(-count // LANES) * LANES


@helper
def is_local(distance: int) -> bool:
    """Whether rearranging some positions leaves the share of the other items as it was."""
    return distance != CAYLEY and distance != ULAM


@helper
def distances(
    distance: int, ranks: Array, order: Array, low: int, high: int, out: Array, scratch: Scratch
) -> None:
    """Each column's distance or, if `is_local`, the share of positions `low` to `high` in it."""
    width = ranks.shape[1]
    for j in range(width):
        out[j] = 0.0
    if distance == CAYLEY:
        _cayley(ranks, order, out, scratch.links)
    elif distance == ULAM:
        _ulam(ranks, order, out, scratch.piles)
    elif distance == KENDALL:
        for p in range(low, high):
            upper = ranks[order[p]]
            for item in order[p + 1 : high + 1]:
                lower = ranks[item]
                for j in range(width):
                    out[j] += 1.0 if upper[j] > lower[j] else 0.0
    else:
        for p in range(low, high + 1):
            row = ranks[order[p]]
            for j in range(width):
                out[j] += step_cost(distance, np.int32(row[j] - p)) if row[j] >= 0 else 0


@helper
def step_cost(distance: int, offset: np.int32) -> np.int32:
    """What an item `offset` places from its consensus position adds, where distances are sums."""
    size = np.int32(abs(offset))
    factor = size if distance == SPEARMAN else np.int32(1)
    return np.int32(size * factor) if distance in (FOOTRULE, SPEARMAN) else np.int32(size > 0)


@helper
def swap_changes(
    distance: int, ranks: Array, order: Array, p: int, q: int, out: Array, scratch: Scratch
) -> None:
    """The change in each column's distance when the items at consensus positions p < q swap.

    By right-invariance it is the same whether they swap in the column or in the consensus.
    """
    width, upper, lower = ranks.shape[1], ranks[order[p]], ranks[order[q]]
    if distance == KENDALL:
        for j in range(width):
            out[j] = 1 if upper[j] < lower[j] else -1
        for item in order[p + 1 : q]:
            row = ranks[item]
            for j in range(width):
                out[j] += 2 * (np.int32(lower[j] > row[j]) - np.int32(upper[j] > row[j]))
    elif is_local(distance):
        for j in range(width):
            a, b = upper[j], lower[j]
            after = step_cost(distance, np.int32(a - q)) + step_cost(distance, np.int32(b - p))
            now = step_cost(distance, np.int32(a - p)) + step_cost(distance, np.int32(b - q))
            out[j] = after - now
    elif distance == CAYLEY:
        for j in range(width):
            # A swap within a cycle splits it, and one across two cycles joins them.
            one, other = upper[j], lower[j]
            while one != p and one != q and other != p and other != q:
                one = ranks[np.uint32(order[np.uint32(one)]), j]
                other = ranks[np.uint32(order[np.uint32(other)]), j]
            out[j] = -1 if one == q or other == p else 1
    else:
        before, after_swap = scratch.before, scratch.after
        for result in (before, after_swap):
            distances(distance, ranks, order, p, q, result, scratch)
            order[p], order[q] = order[q], order[p]
        for j in range(width):
            out[j] = after_swap[j] - before[j]


@helper
def _cayley(ranks: Array, order: Array, out: Array, links: Array) -> None:
    """Take each position in turn out of its cycle; all but the last of a cycle cost a swap."""
    n, width = ranks.shape
    for p in range(n):
        row, link = ranks[order[p]], links[p]
        for j in range(width):
            link[j] = row[j]
            out[j] += 1.0 if row[j] >= 0 else 0.0
    for p in range(n):
        onward, here = links[p], np.int16(p)
        for j in range(width):
            out[j] -= 1.0 if onward[j] == here else 0.0
        for later in range(p + 1, n):
            link = links[later]
            for j in range(width):
                now, instead = link[j], onward[j]
                link[j] = instead if now == here else now


@helper
def _ulam(ranks: Array, order: Array, out: Array, piles: Array) -> None:
    """Patience sorting, with the tops of the piles as a bit set. A covered top costs one move."""
    width, words = ranks.shape[1], (len(order) + 63) // 64
    for word in range(words + 1):
        for j in range(width):
            piles[word, j] = 0
    covered = piles[words]
    for item in order:
        row = ranks[item]
        for word in range(words):
            tops = piles[word]
            for j in range(width):
                offset = np.int64(row[j]) - 64 * word
                bit = (1 << (offset & 63)) if 0 <= offset < 64 else 0
                done = covered[j] if word else 0
                higher = 0 if done else tops[j] & (-1 if offset < 0 else -bit)
                tops[j] = (tops[j] ^ (higher & -higher)) | bit
                covered[j] = done | higher
                out[j] += 1.0 if higher else 0.0
