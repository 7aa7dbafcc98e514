"""The exact footrule likelihood of one group, for many orders at once.

A person's ranking is built a position at a time. The items of her largest block that have no edge
are *free*. The others are *bound*, and a *node* is a set of those that could be in her top k. Free
items need no sets: the footrule is twice the number of items, summed over k, that are in her top
k and not in the consensus's, so it is enough to count the free ones that are *early* in that way.
Which they are is settled when the scan comes to their homes.

The nodes do not depend on the consensus, so one vector of sums serves several orders.
"""

from typing import Any, NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, inlined, kernel, lanes, maths
from preflearn.compiled.lanes import DOUBLE_LANES, load, plus, repeat_double, store, times

TOO_LARGE = -1
_FREE = -1
_SLOT_BITS = 16
_MOST_ROWS = 2 ** (_SLOT_BITS - 1)
_MOST_LINKS = 2**18
_SCATTER = 0x1E3779B97F4A7C15


class Constraints(NamedTuple):
    """A row for each distinct profile, with sets of items as bits.

    Attributes:
        above: For each item, those that must come before it.
        allowed: For each position, the items that may fill it.
        free: One set for each profile.
    """

    above: Array
    allowed: Array
    free: Array
    people: Array

    def take(self, rows: Array | slice) -> "Constraints":
        return Constraints(*(part[rows] for part in self))


class Batch(NamedTuple):
    """Orders with their rates, a vector of them to each index of the first axis.

    Attributes:
        items: At each position.
        later: For each position, the items that have it or a later one in any lane.
        bound: In row n × position + item, the weight of placing a bound item there.
        early: In row y, the weight of having y early items.
    """

    items: Array
    later: Array
    bound: Array
    early: Array


class Graph(NamedTuple):
    """One profile's nodes, position by position, and the links that lead on from each.

    Attributes:
        levels, starts: Where each position's nodes start, and each node's links.
        items, targets: What each link places, and its node, counted within the next position.
        slots, slot_of: A hash table of the nodes of one position, and where each is in it.
    """

    sets: Array
    levels: Array
    starts: Array
    items: Array
    targets: Array
    slots: Array
    slot_of: Array


class Sums(NamedTuple):
    """Working space, in vectors.

    Attributes:
        by_node: For two positions in turn, a row for each node and number of early items.
        homes: Whether the item of each position is free, as 1 or 0.
    """

    by_node: Array
    homes: Array


def new_graph(n_items: int) -> Graph:
    # The limit is checked once for each node, which adds at most n links.
    sets, starts, items, targets, slot_of = np.empty((5, _MOST_LINKS + n_items + 2), np.int64)
    slots = np.zeros(2**_SLOT_BITS, np.int64)
    return Graph(sets, np.empty(n_items + 2, np.int64), starts, items, targets, slots, slot_of)


def new_sums(n_items: int) -> Sums:
    # A vector of float64 is as long as one of float32, and should not straddle cache lines.
    by_node = lanes.padded(2 * _MOST_ROWS, lanes.LANES).view(np.float64)
    return Sums(by_node.reshape(2, _MOST_ROWS, -1), np.empty((n_items, DOUBLE_LANES)))


@kernel
def weigh(
    constraints: Constraints, batch: Batch, graph: Graph, sums: Sums, out: Array, stop: Array
) -> int:
    """Fill `out` (profiles by orders) with log sums of exp(-rate × distance) over their rankings.

    Returns the work for each vector of orders, in links times rows, or `TOO_LARGE`.
    """
    n = constraints.above.shape[1]
    work = 0
    for profile in range(len(constraints.people)):
        if stop[0]:
            break
        free = constraints.free[profile]
        rows = min(maths.count_bits(free), n // 2) + 2
        if not _build(constraints.above[profile], constraints.allowed[profile], free, rows, graph):
            return TOO_LARGE
        work += rows * graph.starts[graph.levels[n]]
        for vector in range(len(batch.items)):
            _sum_paths(graph, free, rows, batch, vector, sums)
            store(out, profile, vector * DOUBLE_LANES, load(sums.by_node[n % 2], 0, 0))
        found = out[profile]
        for order in range(len(found)):
            found[order] = maths.log(found[order])
    return work


@helper
def _build(above: Array, allowed: Array, free: int, rows: int, graph: Graph) -> bool:
    """False if the graph, or the `rows` of the nodes of one position, would not fit."""
    sets, levels, starts, items, targets, _, _ = graph
    n = len(above)
    sets[0] = levels[0] = 0
    nodes = levels[1] = 1
    links = 0
    for p in range(n):
        first = levels[p + 1]
        for node in range(levels[p], first):
            starts[node] = links
            placed = sets[node]
            if allowed[p] & free and p - maths.count_bits(placed) < maths.count_bits(free):
                items[links] = _FREE
                links += 1
            unplaced = allowed[p] & ~(placed | free)
            while unplaced:
                item = maths.count_bits((unplaced - 1) & ~unplaced)
                unplaced &= unplaced - 1
                # Every item is written, and only one that may come next is kept.
                items[links] = item
                links += above[item] & ~placed == 0
            for link in range(starts[node], links):
                grown = placed if items[link] == _FREE else placed | 1 << items[link]
                target = _node_of(grown, first, nodes, graph)
                nodes = max(nodes, target + 1)
                targets[link] = target - first
            if links >= _MOST_LINKS or (nodes - first) * rows > _MOST_ROWS:
                return False
        levels[p + 2] = nodes
    starts[levels[n]] = links
    return True


@inlined
def _node_of(placed: int, first: int, end: int, graph: Graph) -> int:
    """The node from `first` to `end` that has this set, or else `end`, which is given it."""
    last_slot = len(graph.slots) - 1
    slot = placed * _SCATTER >> 64 - _SLOT_BITS & last_slot
    while True:
        node = graph.slots[slot]
        # Entries of other positions count as empty, so the table is never cleared.
        if not (first <= node < end and graph.slot_of[node] == slot):
            graph.slots[slot] = end
            graph.slot_of[end] = slot
            graph.sets[end] = placed
            return end
        if graph.sets[node] == placed:
            return int(node)
        slot = (slot + 1) & last_slot


@inlined
def _sum_paths(graph: Graph, free: int, rows: int, batch: Batch, vector: int, sums: Sums) -> None:
    """Leave the sum over a profile's rankings in the first row of the last position."""
    sets, levels, starts, items, targets, _, _ = graph
    homes = sums.homes
    n = len(homes)
    bound = batch.bound[vector]
    early = batch.early[vector]
    zero = repeat_double(0.0)
    for p in range(n):
        for lane in range(DOUBLE_LANES):
            homes[p, lane] = free >> batch.items[vector, p, lane] & 1
    free_homes = zero
    store(sums.by_node[0], 0, 0, repeat_double(1.0))
    for p in range(n):
        before = sums.by_node[p % 2]
        after = sums.by_node[1 - p % 2]
        for row in range((levels[p + 2] - levels[p + 1]) * rows):
            store(after, row, 0, zero)
        is_free = load(homes, p, 0)
        free_homes = plus(free_homes, is_free)
        could_be_early = min(maths.count_bits(free & batch.later[vector, p]), n - p)
        for node in range(levels[p], levels[p + 1]):
            own = (node - levels[p]) * rows
            free_placed = p - maths.count_bits(sets[node])
            most = min(free_placed, could_be_early)
            # The item whose home this is may be one of the early ones.
            arrived = zero
            for y in range(most, -1, -1):
                weight = times(load(before, own + y, 0), load(early, y, 0))
                store(before, own + y, 0, plus(weight, arrived))
                arrived = times(times(weight, is_free), repeat_double(float(y)))
            for link in range(starts[node], starts[node + 1]):
                target = targets[link] * rows
                if items[link] != _FREE:
                    factor = load(bound, n * p + items[link], 0)
                    for y in range(most + 1):
                        _add(after, target + y, times(load(before, own + y, 0), factor))
                    continue
                # A free item is any of those whose homes have passed, or else one more is early.
                for y in range(most + 1):
                    weight = load(before, own + y, 0)
                    waiting = plus(free_homes, repeat_double(float(y - free_placed)))
                    _add(after, target + y, times(weight, waiting))
                    _add(after, target + y + 1, weight)


@inlined
def _add(sums: Array, row: int, vector: Any) -> None:
    store(sums, row, 0, plus(load(sums, row, 0), vector))
