"""log Z for the Spearman distance."""

import numpy as np

from preflearn.arrays import Array
from preflearn.permutations.exact import from_counts


def log_z(n: int, rates: Array) -> Array:
    """log Z at an array of positive rates."""
    if n > 14:
        raise NotImplementedError("The Spearman distance takes at most 14 items.")
    counts = np.zeros((1 << n, (n**3 - n) // 3 + 1))
    counts[0, 0] = 1
    for used in range(1 << n):
        for rank in range(n):
            if not used >> rank & 1:
                cost = (rank - used.bit_count()) ** 2
                counts[used | 1 << rank, cost:] += counts[used, : counts.shape[1] - cost]
    with np.errstate(divide="ignore"):
        return from_counts(np.log(counts[-1]), rates)
