"""Swaps of neighbours in each assessor's own ranking, for edges that cannot be mistakes.

Between close-knit edges two given items can rarely swap, while neighbours mostly can. A *tile* of
columns is rewritten to run by position. Each item carries a bit set of those that must stay below
it, so that the loops run along the columns with no look-ups. Items go by their homes here.
A swap that costs nothing is always made, so an item keeps on its way rather than diffusing.
"""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.maths import swapped_if
from preflearn.models.mallows.likelihood.distances import item_cost
from preflearn.models.mallows.samplers.latent.demons import can_pay, draw_demons, stored
from preflearn.models.mallows.samplers.latent.layout import Columns, Group
from preflearn.permutations.distances import KENDALL

_TILE = 128


class Tile(NamedTuple):
    """One thread's working space. The first three run by position, with the columns last.

    Attributes:
        homes, blocks: Of the item at each position.
        must_beat: Its bit set, in 32-bit words.
        swaps: Whether each column makes the swap at hand.
        home_of: Each item's home.
    """

    homes: Array
    blocks: Array
    must_beat: Array
    swaps: Array
    noise: Array
    demons: Array
    home_of: Array


def new_tile(n_items: int) -> Tile:
    return Tile(
        homes=np.empty((n_items, _TILE), dtype=np.int32),
        blocks=np.empty((n_items, _TILE), dtype=np.int16),
        must_beat=np.empty((n_items, -(-n_items // 32), _TILE), dtype=np.int32),
        swaps=np.empty(_TILE, dtype=np.int32),
        noise=np.empty(_TILE, dtype=np.float32),
        demons=np.empty(_TILE, dtype=np.int32),
        home_of=np.empty(n_items, dtype=np.int32),
    )


@helper
def swap_neighbours(
    stream: Array,
    distance: int,
    group: Group,
    columns: Columns,
    order: Array,
    rate: float,
    passes: int,
    tile: Tile,
    stop: Array,
) -> float:
    """Offer each two neighbours `passes` swaps, and return the change in total distance."""
    n = len(order)
    homes, blocks, must_beat, swaps, noise, _, _ = tile
    total = 0
    for first in range(0, len(group.members), _TILE):
        if stop[0]:
            break
        width = min(_TILE, len(group.members) - first)
        demons = tile.demons[:width]
        _fill_tile(group.ranks, group.blocks, group.members, columns, order, first, width, tile)
        # The pairs that start at even positions alternate with those at odd ones.
        for turn in range(2 * passes):
            draw_demons(stream, rate, noise, demons)
            total += stored(demons)
            for p in range(turn % 2, n - 1, 2):
                upper = homes[p]
                lower = homes[p + 1]
                upper_block = blocks[p]
                lower_block = blocks[p + 1]
                for j in range(width):
                    change = _change(distance, np.int32(p - upper[j]), np.int32(p - lower[j]))
                    swaps[j] = can_pay(demons[j], np.int16(change)) & (
                        upper_block[j] == lower_block[j]
                    )
                for word in range(must_beat.shape[1]):
                    bits = must_beat[p, word]
                    for j in range(width):
                        in_word = np.int32(np.int32(lower[j] >> 5) == word)
                        swaps[j] &= ~(np.int32(bits[j] >> (lower[j] & 31)) & in_word)
                for word in range(must_beat.shape[1]):
                    bits = must_beat[p, word]
                    lower_bits = must_beat[p + 1, word]
                    for j in range(width):
                        bits[j], lower_bits[j] = swapped_if(swaps[j] != 0, bits[j], lower_bits[j])
                for j in range(width):
                    one = upper[j]
                    other = lower[j]
                    change = _change(distance, np.int32(p - one), np.int32(p - other))
                    demons[j] -= change * swaps[j]
                    upper[j], lower[j] = swapped_if(swaps[j] != 0, one, other)
            total -= stored(demons)
        for p in range(n):
            for j in range(width):
                group.ranks[np.uint32(order[np.uint32(homes[p, j])]), first + j] = p
    return float(total)


@helper
def _fill_tile(
    ranks: Array,
    blocks: Array,
    members: Array,
    columns: Columns,
    order: Array,
    first: int,
    width: int,
    tile: Tile,
) -> None:
    """With `width` columns of a group, from `first` on."""
    must_beat = tile.must_beat
    for home, item in enumerate(order):
        tile.home_of[item] = home
        own_ranks = ranks[item, first:]
        own_blocks = blocks[item, first:]
        for j in range(width):
            p = np.uint32(own_ranks[j])
            tile.homes[p, j] = home
            tile.blocks[p, j] = own_blocks[j]
        for word in range(must_beat.shape[1]):
            for j in range(width):
                must_beat[home, word, j] = 0
    for j, member in enumerate(members[first : first + width]):
        for k in range(columns.starts[member], columns.starts[member + 1]):
            p = np.uint32(ranks[np.uint32(columns.winners[np.uint64(k)]), first + j])
            loser = np.uint32(tile.home_of[np.uint32(columns.losers[np.uint64(k)])])
            must_beat[p, loser >> 5, j] |= 1 << (loser & 31)


@helper
def _change(distance: int, upper: np.int32, lower: np.int32) -> np.int32:
    """What swapping neighbours adds. `upper` and `lower` are the upper position less each home."""
    down = item_cost(distance, np.int32(upper + 1)) - item_cost(distance, upper)
    up = item_cost(distance, lower) - item_cost(distance, np.int32(lower + 1))
    return np.int32((1 if upper > lower else -1) if distance == KENDALL else down + up)
