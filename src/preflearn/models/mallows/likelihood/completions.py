"""The Ulam weight of a profile with open blocks, which has no shortcut: a sum over its rankings."""

import math
from itertools import permutations
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.data.ragged import distinct_rows, offsets_of
from preflearn.models.mallows.likelihood.distances import Scratch, distances, new_scratch
from preflearn.models.mallows.profiles import Profiles
from preflearn.permutations.distances import ULAM

MOST_ITEMS = 7


class Completions(NamedTuple):
    """All the complete rankings, and which of them agree with each profile.

    Attributes:
        ranks: Items by rankings.
        members, starts: The rankings of one profile after another, and where each one's start.
    """

    ranks: Array
    members: Array
    starts: Array

    @property
    def n_profiles(self) -> int:
        return len(self.starts) - 1

    @property
    def nanoseconds(self) -> int:
        """The rough cost of `weigh`."""
        return int(self.ranks.size + 2 * len(self.members) + 10 * self.n_profiles)


NO_COMPLETIONS = Completions(
    np.empty((0, 0), np.int16), np.empty(0, np.uint32), np.zeros(1, np.int64)
)


class Space(NamedTuple):
    """One thread's working space: each ranking's distance, and the weight of each distance."""

    distances: Array
    powers: Array
    scratch: Scratch


def build(profiles: Profiles) -> tuple[Completions, Array]:
    """Those of profiles without edges, and which of its distinct profiles each is."""
    n = profiles.n_items
    rankings = np.array(list(permutations(range(n))), dtype=np.int16)
    digits = n ** np.arange(n)
    layouts = profiles.blocks_by_position()
    first, layout_of = distinct_rows(layouts)
    # A layout of blocks turns each ranking into one profile. Its code has a digit for each item.
    offsets = n**n * np.arange(len(first))
    codes = np.array([layout[rankings] @ digits for layout in layouts[first]]) + offsets[:, None]
    wanted, which = np.unique(profiles.blocks @ digits + offsets[layout_of], return_inverse=True)
    agreeing = np.flatnonzero(np.isin(codes, wanted))
    owners = np.searchsorted(wanted, codes.ravel()[agreeing])
    members = (agreeing[np.argsort(owners)] % len(rankings)).astype(np.uint32)
    starts = offsets_of(np.bincount(owners)).astype(np.int64)
    return Completions(rankings.T.copy(), members, starts), which


def new_space(completions: Completions) -> Space:
    n, width = completions.ranks.shape
    return Space(np.empty(width), np.empty(n), new_scratch(ULAM, n, width))


@helper
def weigh(completions: Completions, order: Array, rate: float, space: Space, out: Array) -> None:
    """The log of each profile's sum of exp(-rate × distance)."""
    n = len(order)
    apart = space.distances
    distances(ULAM, completions.ranks, order, 0, n - 1, apart, space.scratch)
    for distance in range(n):
        space.powers[distance] = math.exp(-rate * distance)
    for profile in range(len(out)):
        members = completions.members[completions.starts[profile] : completions.starts[profile + 1]]
        least = float(n)
        for member in members:
            least = min(least, apart[member])
        total = 0.0
        for member in members:
            total += space.powers[np.uint32(apart[member] - least)]
        out[profile] = math.log(total) - rate * least
