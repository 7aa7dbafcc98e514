"""Which of the process's clusters are groups. It is always trying out some of a few people."""

import numpy as np

from preflearn.arrays import Array

# A draw records this many clusters, the largest.
ATOMS = 24
# A group has this many people, unless that is a share of them outside these limits.
_GROUP_PEOPLE = 25
_GROUP_SHARES = (0.01, 0.05)


def group_share(people: float) -> float:
    """The least share that makes a group."""
    return float(np.clip(_GROUP_PEOPLE / people, *_GROUP_SHARES))


def count_groups(members: Array, people: float, least_share: float | None = None) -> Array:
    """How many clusters (the last axis) hold somebody, and at least this share of the `people`."""
    least = people * (group_share(people) if least_share is None else least_share)
    return np.asarray((members >= max(least - 1e-9, 1)).sum(axis=-1))
