"""A first ranking for each assessor that agrees with her data, or the reason there is none.

The kernels keep linked lists in two arrays: `head[key]` is a list's first member, `link[member]`
the next, and -1 the end.
"""

from graphlib import CycleError, TopologicalSorter

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel


def find_cycle(winners: Array, losers: Array) -> list[int]:
    """Items each preferred to the next, with the first repeated last; empty if there are none."""
    graph: TopologicalSorter[int] = TopologicalSorter()
    for winner, loser in zip(winners.tolist(), losers.tolist(), strict=True):
        graph.add(loser, winner)
    try:
        graph.prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


@kernel
def find_rankings(low: Array, high: Array, starts: Array, winners: Array, losers: Array) -> int:
    """Turn each row's bounds on positions into blocks (in `low`) and a ranking (in `high`).

    Returns the first row that no ranking satisfies, or -1. This is the scheduling of unit jobs:
    once the bounds are tightened along the edges, giving each item, in order of its last possible
    position, the first free one finds a ranking whenever one exists.
    """
    n = low.shape[1]
    first = np.empty(n, dtype=np.int64)
    last = np.empty(n, dtype=np.int64)
    head = np.empty(n, dtype=np.int64)
    link = np.empty(n, dtype=np.int64)
    order = np.empty(n, dtype=np.int64)
    # A free position points to itself, and a taken one further on.
    free = np.empty(n + 1, dtype=np.int64)
    free[n] = n
    for row in range(len(low)):
        for item in range(n):
            first[item] = low[row, item]
            last[item] = high[row, item]
            head[item] = -1
            free[item] = item
        edges = slice(starts[row], starts[row + 1])
        if not _tighten(first, last, winners[edges], losers[edges]):
            return row
        for item in range(n - 1, -1, -1):
            link[item] = head[last[item]]
            head[last[item]] = item
        for latest in range(n):
            item = head[latest]
            while item >= 0:
                position = first[item]
                while free[position] != position:
                    position = free[position]
                if position > latest:
                    return row
                free[position] = free[first[item]] = position + 1
                order[position] = item
                item = link[item]
        _name_blocks(low[row], high[row], order, head, link)
    return -1


@kernel
def implied(ranks: Array, starts: Array, winners: Array, losers: Array) -> Array:
    """Which edges follow from a chain of others. `ranks` must agree with the edges."""
    n = ranks.shape[1]
    words = (n + 63) // 64
    follows = np.zeros(len(winners), dtype=np.bool_)
    # For each position, a bit set of the positions that the edges put beneath it.
    beneath = np.empty((n, words), dtype=np.int64)
    head = np.empty(n, dtype=np.int64)
    link = np.empty(len(winners), dtype=np.int64)
    for row in range(len(ranks)):
        if starts[row + 1] - starts[row] < 3:
            continue
        for p in range(n):
            head[p] = -1
        for edge in range(starts[row], starts[row + 1]):
            p = ranks[row, winners[edge]]
            link[edge] = head[p]
            head[p] = edge
        for p in range(n - 1, -1, -1):
            for word in range(words):
                beneath[p, word] = 0
            # First gather what lies two or more edges down: an edge to any of that is implied.
            edge = head[p]
            while edge >= 0:
                q = np.int64(ranks[row, losers[edge]])
                for word in range(words):
                    beneath[p, word] |= beneath[q, word]
                edge = link[edge]
            edge = head[p]
            while edge >= 0:
                q = np.int64(ranks[row, losers[edge]])
                follows[edge] = (beneath[p, q >> 6] >> (q & 63)) & 1
                beneath[p, q >> 6] |= 1 << (q & 63)
                edge = link[edge]
    return follows


@helper
def _tighten(first: Array, last: Array, winners: Array, losers: Array) -> bool:
    """Make each winner's bounds come before her loser's. False if that leaves an item no room."""
    changed = True
    while changed:
        changed = False
        for edge in range(len(winners)):
            winner = winners[edge]
            loser = losers[edge]
            if first[loser] <= first[winner] or last[winner] >= last[loser]:
                first[loser] = max(first[loser], first[winner] + 1)
                last[winner] = min(last[winner], last[loser] - 1)
                changed = True
        for item in range(len(first)):
            if first[item] > last[item]:
                return False
    return True


@helper
def _name_blocks(low: Array, high: Array, order: Array, head: Array, link: Array) -> None:
    """Items with the same bounds share a block. The lists are of blocks, by their lower bound."""
    for position in range(len(order)):
        head[position] = -1
    for position, item in enumerate(order):
        block = head[low[item]]
        while block >= 0 and high[order[block]] != high[item]:
            block = link[block]
        if block < 0:
            block = position
            link[block] = head[low[item]]
            head[low[item]] = block
        low[item] = block
    for position, item in enumerate(order):
        high[item] = position
