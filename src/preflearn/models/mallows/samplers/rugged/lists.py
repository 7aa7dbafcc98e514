"""Top lists as the kernels read them. A complete ranking is a list of all the items."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.models.mallows.profiles import Profiles

UNLISTED = -1


class Lists(NamedTuple):
    """A column for each list, the shortest first.

    Attributes:
        ranks: Items by columns, and `UNLISTED` for an item below the list.
        longer_than: For each length, the first column whose list is longer.
    """

    ranks: Array
    lengths: Array
    people: Array
    longer_than: Array


def are_lists(profiles: Profiles) -> bool:
    """Whether every profile leaves only the order of its last items open."""
    if profiles.edges.size:
        return False
    blocks = profiles.blocks
    last = blocks.max(axis=1, keepdims=True)
    return bool(((blocks == profiles.ranks) | (blocks == last)).all())


def lists_of(profiles: Profiles) -> Lists:
    n = profiles.n_items
    lengths = np.where(profiles.complete, n, profiles.blocks.max(axis=1)).astype(np.int64)
    by_length = np.argsort(lengths, kind="stable")
    lengths = lengths[by_length]
    blocks = profiles.blocks[by_length]
    ranks = np.where(blocks < lengths[:, None], blocks, UNLISTED)
    # Sums in single precision take half the time, and are exact for whole numbers up to this.
    number = np.float32 if profiles.n_people < 2**24 else np.float64
    return Lists(
        np.ascontiguousarray(ranks.T, dtype=np.int16),
        lengths,
        profiles.people[by_length].astype(number),
        np.searchsorted(lengths, np.arange(n + 1), side="right"),
    )
