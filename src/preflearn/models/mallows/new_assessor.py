"""How a new assessor answers about two items, by how far apart they are in the consensus."""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.permutations.draws import draw_mallows

_RANKS_DRAWN = 10_000
_FEWEST_RANKINGS = 8
# The chance is simulated at this many leads, and interpolated between them.
_LEADS = 24


def around_consensus(personal: Array, alpha: Array, distance: int) -> Array:
    """Chances by lead in each cluster's consensus, from those by lead in her own ranking."""
    n = len(personal) // 2
    leads = np.unique(np.geomspace(1, n - 1, _LEADS).round().astype(np.int64))
    count = _FEWEST_RANKINGS + _RANKS_DRAWN // n
    by_cluster = []
    for typical in np.atleast_1d(np.median(alpha, axis=(0, 1))):
        ranks = draw_mallows(new_stream(0), n, typical / n, distance, count)
        simulated = [personal[n + ranks[:, lead:] - ranks[:, :-lead]].mean() for lead in leads]
        ahead = np.interp(np.arange(n), [0, *leads], [0.5, *simulated])
        behind = 1 - ahead[:0:-1]
        by_cluster.append(np.concatenate([[0], behind, ahead]))
    return np.array(by_cluster)
