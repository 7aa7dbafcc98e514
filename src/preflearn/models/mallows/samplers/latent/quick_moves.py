"""Quick moves for rankings without edges, which work in 16 bits and draw little for each person."""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.maths import swapped_if
from preflearn.compiled.random import below, exponential
from preflearn.models.mallows.samplers.latent.demons import can_pay, draw_demons, stored
from preflearn.models.mallows.samplers.latent.layout import Group
from preflearn.models.mallows.samplers.latent.swaps import Space, draw_homes
from preflearn.models.mallows.samplers.proposals import LAZINESS
from preflearn.permutations.distances import FOOTRULE

# A swap moves two items, so under the footrule it costs twice the lead that it undoes.
_COST_OF_A_LEAD = 2.0
_SWAPS_A_DEMON = 8


@helper
def _lead_within(upper: np.int16, lower: np.int16, first: int, last: int) -> np.int16:
    """How far one rank is above another, counting only the positions from `first` to `last`."""
    low = np.int16(first)
    high = np.int16(last)
    return np.int16(min(max(lower, low), high) - min(max(upper, low), high))


@helper
def glide(
    stream: Array,
    distance: int,
    group: Group,
    order: Array,
    rate: float,
    sweeps: int,
    reach: float,
    space: Space,
) -> float:
    """Offer the consensus so many swaps for each position, under the footrule or Spearman.

    The two items swap too in every ranking that has them in one block. That leaves those rankings
    as far from the consensus as they were, so only the others have a say. Returns the change in
    total distance.
    """
    n, width = group.ranks.shape
    people = space.people
    for j in range(width):
        people[j] = np.rint(group.people[j])
    total = 0.0
    for turn in range(sweeps * n):
        if space.scratch.stop[0]:
            break
        p, q = draw_homes(stream, turn % n, reach, True, space.focus)
        upper = group.ranks[order[p]]
        lower = group.ranks[order[q]]
        upper_blocks = group.blocks[order[p]]
        lower_blocks = group.blocks[order[q]]
        # The change is in proportion to the upper item's lead: for the footrule, within p to q.
        first, last = (p, q) if distance == FOOTRULE else (0, n)
        leads = np.int32(0)
        for j in range(width):
            lead = _lead_within(upper[j], lower[j], first, last)
            has_a_say = upper_blocks[j] != lower_blocks[j]
            leads = np.int32(leads + people[j] * np.int16(lead * has_a_say))
        change = _COST_OF_A_LEAD * leads * (1 if distance == FOOTRULE else q - p)
        if max(rate * change, 0.0) + LAZINESS < exponential(stream):
            order[p], order[q] = order[q], order[p]
            total += change
            for j in range(width):
                follows = upper_blocks[j] == lower_blocks[j]
                upper[j], lower[j] = swapped_if(follows, upper[j], lower[j])
    return total


@helper
def swap_by_demons(
    stream: Array, group: Group, order: Array, rate: float, sweeps: int, reach: float, space: Space
) -> float:
    """Offer own rankings about so many swaps for each position, under the footrule.

    Returns the change in total distance.
    """
    n, width = group.ranks.shape
    demons = space.demons[:width]
    leads = 0
    for _ in range(-(-sweeps * n // _SWAPS_A_DEMON)):
        if space.scratch.stop[0]:
            break
        draw_demons(stream, _COST_OF_A_LEAD * rate, space.noise, demons)
        leads += stored(demons)
        for _ in range(_SWAPS_A_DEMON):
            p, q = draw_homes(stream, below(stream, n), reach, False, space.focus)
            upper = group.ranks[order[p]]
            lower = group.ranks[order[q]]
            upper_blocks = group.blocks[order[p]]
            lower_blocks = group.blocks[order[q]]
            for j in range(width):
                lead = _lead_within(upper[j], lower[j], p, q)
                swaps = (upper_blocks[j] == lower_blocks[j]) & can_pay(demons[j], lead)
                demons[j] -= lead * swaps
                upper[j], lower[j] = swapped_if(swaps, upper[j], lower[j])
        leads -= stored(demons)
    return _COST_OF_A_LEAD * leads
