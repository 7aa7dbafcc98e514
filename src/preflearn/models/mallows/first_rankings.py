"""A first ranking for each assessor that agrees with her data, or the reason there is none."""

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
    """Turn each row's bounds on positions into cells (in `low`) and a ranking (in `high`).

    Returns the first row that no ranking satisfies, or -1. This is the scheduling of unit jobs:
    once the bounds are tightened along the edges, giving each item, in order of its last possible
    position, the first free one finds a ranking whenever one exists.
    """
    n = low.shape[1]
    first, last = np.empty(n, dtype=np.int64), np.empty(n, dtype=np.int64)
    head, link = np.empty(n, dtype=np.int64), np.empty(n, dtype=np.int64)
    free, order = np.empty(n + 1, dtype=np.int64), np.empty(n, dtype=np.int64)
    for row in range(len(low)):
        for item in range(n):
            first[item], last[item] = low[row, item], high[row, item]
            head[item], free[item] = -1, item
        edges = slice(starts[row], starts[row + 1])
        if not _tighten(first, last, winners[edges], losers[edges]):
            return row
        for item in range(n - 1, -1, -1):
            link[item], head[last[item]] = head[last[item]], item
        free[n] = n
        for deadline in range(n):
            item = head[deadline]
            while item >= 0:
                place = first[item]
                while free[place] != place:
                    place = free[place]
                if place > deadline:
                    return row
                free[place] = free[first[item]] = place + 1
                order[place], item = item, link[item]
        _name_cells(low[row], high[row], order, head, link)
    return -1


@kernel
def implied(ranks: Array, starts: Array, winners: Array, losers: Array) -> Array:
    """Which edges follow from a chain of others. `ranks` must agree with the edges."""
    n, out = ranks.shape[1], np.zeros(len(winners), dtype=np.bool_)
    beneath = np.empty((n, (n + 63) // 64), dtype=np.int64)
    head, link = np.empty(n, dtype=np.int64), np.empty(len(winners), dtype=np.int64)
    for row in range(len(ranks)):
        if starts[row + 1] - starts[row] < 3:
            continue
        for p in range(n):
            head[p] = -1
        for k in range(starts[row], starts[row + 1]):
            p = ranks[row, winners[k]]
            link[k], head[p] = head[p], k
        for p in range(n - 1, -1, -1):
            for word in range(beneath.shape[1]):
                beneath[p, word] = 0
            for direct in (False, True):
                k = head[p]
                while k >= 0:
                    q = np.int64(ranks[row, losers[k]])
                    for word in range(0 if direct else beneath.shape[1]):
                        beneath[p, word] |= beneath[q, word]
                    if direct:
                        out[k] = (beneath[p, q >> 6] >> (q & 63)) & 1
                        beneath[p, q >> 6] |= 1 << (q & 63)
                    k = link[k]
    return out


@helper
def _tighten(first: Array, last: Array, winners: Array, losers: Array) -> bool:
    changed = True
    while changed:
        changed = False
        for k in range(len(winners)):
            winner, loser = winners[k], losers[k]
            if first[loser] <= first[winner] or last[winner] >= last[loser]:
                first[loser] = max(first[loser], first[winner] + 1)
                last[winner] = min(last[winner], last[loser] - 1)
                changed = True
        for item in range(len(first)):
            if first[item] > last[item]:
                return False
    return True


@helper
def _name_cells(low: Array, high: Array, order: Array, head: Array, link: Array) -> None:
    """Items with the same bounds share a cell. `head` and `link` chain the cells by lower bound."""
    for place in range(len(order)):
        head[place] = -1
    for place, item in enumerate(order):
        cell = head[low[item]]
        while cell >= 0 and high[order[cell]] != high[item]:
            cell = link[cell]
        if cell < 0:
            link[place], head[low[item]], cell = head[low[item]], place, place
        low[item] = cell
    for place, item in enumerate(order):
        high[item] = place
