"""A quick joint move for rankings without edges, under the footrule or Spearman's distance.

Two items swap in the consensus, and in every ranking that has them in one block. That leaves those
rankings as far from the consensus as they were, so only the others have a say. Unlike the joint
move of `swaps`, it draws nothing for each person, and works in narrow whole numbers.
"""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.maths import swapped_if
from preflearn.compiled.random import exponential
from preflearn.models.mallows.samplers.latent.layout import Group
from preflearn.models.mallows.samplers.latent.swaps import Space, draw_homes
from preflearn.models.mallows.samplers.proposals import LAZINESS
from preflearn.permutations.distances import FOOTRULE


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
    """Offer so many swaps for each position, and return the change in total distance."""
    n, width = group.ranks.shape
    people = space.people
    for j in range(width):
        people[j] = group.people[j]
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
        low = np.int16(p if distance == FOOTRULE else 0)
        high = np.int16(q if distance == FOOTRULE else n)
        leads = np.int32(0)
        for j in range(width):
            lead = np.int16(min(max(lower[j], low), high) - min(max(upper[j], low), high))
            leads = np.int32(leads + people[j] * (lead * (upper_blocks[j] != lower_blocks[j])))
        change = 2.0 * leads * (1 if distance == FOOTRULE else q - p)
        if max(rate * change, 0.0) + LAZINESS < exponential(stream):
            order[p], order[q] = order[q], order[p]
            total += change
            for j in range(width):
                follows = upper_blocks[j] == lower_blocks[j]
                upper[j], lower[j] = swapped_if(follows, upper[j], lower[j])
    return total
