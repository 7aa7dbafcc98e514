"""Swaps of neighbours in each assessor's own ranking, for edges that cannot be mistakes.

Between close-knit edges two given items can rarely swap, while neighbours mostly can. A tile of
columns is turned round to run by position. Each item carries a bit set of those that must stay
below it, so that the loops run along the columns with no look-ups.
"""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.random import fill_noise
from preflearn.models.mallows.likelihood.distances import step_cost
from preflearn.models.mallows.samplers.latent.layout import TILE, Buffers, Group, People
from preflearn.models.mallows.samplers.latent.swaps import LAZINESS
from preflearn.permutations.distances import KENDALL

MOST_ITEMS = 256


@helper
def walk(
    stream: Array,
    distance: int,
    group: Group,
    people: People,
    order: Array,
    rate: float,
    passes: int,
    buffers: Buffers,
) -> float:
    """Offer each two neighbours `passes` swaps, and return the change in total distance."""
    n, total, slope = len(order), 0, np.float32(rate)
    homes, bars, walls, noise = buffers.homes, buffers.bars, buffers.walls, buffers.noise
    take = homes[n]
    for first in range(0, len(group.members), TILE):
        width = min(TILE, len(group.members) - first)
        _turn_round(group, people, order, first, width, buffers)
        for turn in range(2 * passes):
            for p in range(turn % 2, n - 1, 2):
                fill_noise(stream, noise, width, False)
                upper, lower, here, there = homes[p], homes[p + 1], walls[p], walls[p + 1]
                for j in range(width):
                    change = _change(distance, np.int32(p - upper[j]), np.int32(p - lower[j]))
                    cost = max(slope * np.float32(change), np.float32(0)) + LAZINESS
                    take[j] = (cost < noise[j]) & (here[j] == there[j])
                for word in range(bars.shape[1]):
                    bits = bars[p, word]
                    for j in range(width):
                        inside = np.int32(lower[j] >> 5) == word
                        take[j] &= ~(np.int32(bits[j] >> (lower[j] & 31)) & np.int32(inside))
                for word in range(bars.shape[1]):
                    bits, next_bits = bars[p, word], bars[p + 1, word]
                    for j in range(width):
                        a, b = bits[j], next_bits[j]
                        bits[j], next_bits[j] = (b if take[j] else a), (a if take[j] else b)
                moved = np.int32(0)
                for j in range(width):
                    a, b = upper[j], lower[j]
                    change = _change(distance, np.int32(p - a), np.int32(p - b))
                    moved = np.int32(moved + (change if take[j] else 0))
                    upper[j], lower[j] = (b if take[j] else a), (a if take[j] else b)
                total += int(moved)
        for p in range(n):
            for j in range(width):
                group.ranks[np.uint32(order[np.uint32(homes[p, j])]), first + j] = p
    return float(total)


@helper
def _turn_round(
    group: Group, people: People, order: Array, first: int, width: int, buffers: Buffers
) -> None:
    """For each position of each column: its item's place in the consensus, cell and bit set."""
    homes, bars, walls, home_of = buffers.homes, buffers.bars, buffers.walls, buffers.slots[0]
    for home, item in enumerate(order):
        home_of[item] = home
        ranks, cells = group.ranks[item, first:], group.cells[item, first:]
        for j in range(width):
            homes[np.uint32(ranks[j]), j], walls[np.uint32(ranks[j]), j] = home, cells[j]
        for word in range(bars.shape[1]):
            for j in range(width):
                bars[home, word, j] = 0
    for j, member in enumerate(group.members[first : first + width]):
        for k in range(people.starts[member], people.starts[member + 1]):
            p = np.uint32(group.ranks[np.uint32(people.winners[np.uint64(k)]), first + j])
            barred = np.uint32(home_of[np.uint32(people.losers[np.uint64(k)])])
            bars[p, barred >> 5, j] |= 1 << (barred & 31)


@helper
def _change(distance: int, upper: np.int32, lower: np.int32) -> np.int32:
    """`upper` and `lower` are the upper position less each item's place in the consensus."""
    down = step_cost(distance, np.int32(upper + 1)) - step_cost(distance, upper)
    up = step_cost(distance, lower) - step_cost(distance, np.int32(lower + 1))
    return np.int32((1 if upper > lower else -1) if distance == KENDALL else down + up)
