"""Chances for the items that a person's answers do not tell apart.

Only the consensus orders them. So the chance that one is among her best, given a draw, goes by its
place among them in that draw. Averaging this over all of the fit's draws has far less noise than
counting how often the item itself came out on top.
"""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.data.ragged import distinct_rows
from preflearn.models.mallows.profiles import Profiles

# Where places have one chance, this much keeps the better place ahead.
_SLOPE = 1e-13


def alike_items(answers: Profiles, profile: int, is_open: Array) -> Array:
    """A mask of the largest set of open items that share a block and are in no comparison."""
    edges = answers.edges.take(slice(*answers.edge_starts[profile : profile + 2]))
    free = is_open.copy()
    free[edges.winners] = False
    free[edges.losers] = False
    blocks = answers.blocks[profile]
    return np.asarray(free & (blocks == np.bincount(blocks[free], minlength=1).argmax()))


def twins(profiles: Profiles) -> Array:
    """A number for each item, which it shares with those that no one at all tells from it."""
    _, numbers = distinct_rows(profiles.blocks.T)
    compared = np.union1d(profiles.edges.winners, profiles.edges.losers)
    numbers[compared] = profiles.n_items + compared
    return numbers


def chances_by_place(by_draw: Array, orders: Array, alike: Array, *, falling: bool) -> Array:
    """How often the first, second, ... of the alike items in the consensus was among her best.

    Args:
        by_draw, orders: Draws by items with 1 for her best, and the consensus of each draw.
        falling: Whether the distance is known to favour every better place.
    """
    from scipy.optimize import isotonic_regression

    in_order = np.take_along_axis(by_draw, orders, axis=1)[alike[orders]]
    chances: Array = in_order.reshape(len(orders), -1).mean(axis=0)
    if falling:
        chances = isotonic_regression(chances, increasing=False).x
    return np.asarray(chances + _SLOPE * np.linspace(1, 0, len(chances)))


@kernel
def mean_by_item(by_place: Array, orders: Array, alike: Array) -> Array:
    """For each alike item, the mean over `orders` of the value at its place among them."""
    means = np.zeros(len(alike))
    for order in orders:
        place = 0
        for item in order:
            if alike[item]:
                means[item] += by_place[place]
                place += 1
    return means / len(orders)
