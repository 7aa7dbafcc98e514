"""Output arrays for loops whose rounding must be the same in every run."""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.kernels import kernel

_PADDING = 64


@kernel
def spaced(size: int) -> Array:
    """An empty array that no other lies close to.

    A compiled loop that reads one array and writes another takes its scalar path if the two are
    within a few vectors of each other in memory, and that path rounds differently. Short arrays
    are that close by chance, which would let one seed give two results.
    """
    return np.empty(size + 2 * _PADDING)[_PADDING : _PADDING + size]
