"""Carrying a person's own ranking along from one consensus to another."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.models.mallows.samplers.latent.layout import HAS_EDGE


class Queues(NamedTuple):
    """Working space: for each block its `first` item, and for each item the `following` one."""

    first: Array
    following: Array


def new_queues(n_items: int) -> Queues:
    return Queues(np.empty(n_items, dtype=np.int32), np.empty(n_items, dtype=np.int32))


@helper
def carry(
    ranks: Array, column: int, alike: Array, old: Array, new: Array, out: Array, queues: Queues
) -> None:
    """Carry one ranking from the consensus `old` over to `new`, and write it to `out`.

    Among items that are alike, the k-th best in `new` takes the position of the k-th best in `old`.
    The data hold as before, and carrying the ranking back undoes it.
    """
    first, following = queues
    for p in range(len(old) - 1, -1, -1):
        item = np.uint32(old[p])
        if alike[item] != HAS_EDGE:
            block = np.uint32(alike[item])
            following[item] = first[block]
            first[block] = item
    for p in range(len(new)):
        item = source = np.uint32(new[p])
        if alike[item] != HAS_EDGE:
            block = np.uint32(alike[item])
            source = np.uint32(first[block])
            first[block] = following[source]
        out[item] = ranks[source, column]
