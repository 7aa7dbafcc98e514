"""Carrying a person's own ranking along from one consensus to another."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.models.mallows.samplers.latent.layout import HAS_EDGE

# So many rankings go side by side, since each step of one waits for the step before.
_ABREAST = 32


class Queues(NamedTuple):
    """Working space: for each block its `first` item, and for each item the `following` one."""

    first: Array
    following: Array


def new_queues(n_items: int) -> Queues:
    return Queues(*np.empty((2, n_items, _ABREAST), dtype=np.uint16))


@helper
def carry(
    ranks: Array,
    columns: Array,
    alike: Array,
    members: Array,
    old: Array,
    new: Array,
    out: Array,
    queues: Queues,
) -> None:
    """Carry some `columns` of `ranks` from the consensus `old` over to `new`, into `out`.

    `members` are the same people's columns in `alike`. Among items that are alike, the k-th best in
    `new` takes the position of the k-th best in `old`. The data hold as before, and carrying a
    ranking back undoes it.
    """
    first, following = queues
    for start in range(0, len(members), _ABREAST):
        some = members[start : start + _ABREAST]
        their_columns = columns[start:]
        for p in range(len(old) - 1, -1, -1):
            item = np.uint32(old[p])
            for j in range(len(some)):
                block = alike[item, np.uint32(some[j])]
                if block != HAS_EDGE:
                    following[item, j] = first[np.uint32(block), j]
                    first[np.uint32(block), j] = item
        for p in range(len(new)):
            item = np.uint32(new[p])
            carried = out[item, start:]
            for j in range(len(some)):
                block = alike[item, np.uint32(some[j])]
                source = item
                if block != HAS_EDGE:
                    source = np.uint32(first[np.uint32(block), j])
                    first[np.uint32(block), j] = following[source, j]
                carried[j] = ranks[source, np.uint32(their_columns[j])]
