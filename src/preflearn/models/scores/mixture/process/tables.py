"""What a chain of the process holds."""

from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array


class Clusters(NamedTuple):
    """A row for each cluster. A row with no `members` is free for a new one.

    Attributes:
        labels: How many people of each profile are in the cluster.
        counts: Its Poisson count of each item.
        worths: They add up to 1.
    """

    members: Array
    weights: Array
    labels: Array
    counts: Array
    worths: Array

    def with_free_rows(self, wanted: int) -> Self:
        """Itself, or a larger copy."""
        missing = wanted - np.count_nonzero(self.members == 0)
        if missing <= 0:
            return self
        return type(self)(
            *(np.concatenate([each, np.zeros((missing, *each.shape[1:]))]) for each in self)
        )


class Root(NamedTuple):
    """What the clusters share, by item.

    Attributes:
        base: The base measure. In an open universe only the unlisted have any, which is α.
        rates: φ times the root's worths.
    """

    base: Array
    rates: Array


class Hyperparameters(NamedTuple):
    """Their values, or the means of their priors.

    Attributes:
        variety: α. The greater it is, the more items share the worth.
        dependence: φ. The greater it is, the more alike the clusters are.
        concentration: γ. The greater it is, the more clusters there are.
    """

    variety: float
    dependence: float
    concentration: float


class Tallies(NamedTuple):
    """Given the waiting times, all that the data say: a row of items for a cluster or a person."""

    wins: Array
    exposures: Array
