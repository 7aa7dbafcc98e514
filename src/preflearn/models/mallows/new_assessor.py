"""How a new assessor answers about two items, by how far apart they are in the consensus."""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.permutations.draws import draw_mallows

_RANKS_DRAWN = 10_000
_GAPS = 24


def around_consensus(personal: Array, alpha: Array, distance: int) -> Array:
    """Chances by lead in each cluster's consensus, from those by lead in her own ranking."""
    n, rows = len(personal) // 2, []
    gaps = np.unique(np.geomspace(1, n - 1, _GAPS).round().astype(np.int64))
    for each in np.atleast_1d(np.median(alpha, axis=(0, 1))):
        ranks = draw_mallows(new_stream(0), n, each / n, distance, 8 + _RANKS_DRAWN // n)
        kept = [personal[n + ranks[:, gap:] - ranks[:, :-gap]].mean() for gap in gaps]
        ahead = np.interp(np.arange(n), [0, *gaps], [0.5, *kept])
        rows.append(np.concatenate([[0], 1 - ahead[:0:-1], ahead]))
    return np.array(rows)
