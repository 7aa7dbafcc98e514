"""Rankings drawn from the Mallows model."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from preflearn.compiled.random import generator, new_stream
from preflearn.data import Rankings
from preflearn.data.labels import item_index
from preflearn.errors import check_whole
from preflearn.inference import seed_or_random
from preflearn.permutations.distances import Ranks, distance_code
from preflearn.permutations.draws import draw_mallows
from preflearn.results.answers import known_ranks
from preflearn.simulate.arguments import cluster_shares, for_each_cluster


def mallows(
    n_assessors: int,
    items: int | Iterable[Hashable],
    alpha: float | Iterable[float] = 3.0,
    distance: str = "footrule",
    *,
    consensus: Ranks | Iterable[Ranks] | None = None,
    weights: Iterable[float] | None = None,
    seed: int | None = None,
) -> Rankings:
    """Complete rankings from a Mallows model, or from a mixture of them.

    Args:
        items: Their number, or their labels.
        alpha: One value, or one for each cluster.
        consensus: Each item's rank, as a list, dict or Series; by default the order of `items`.
            For a mixture, a list of these.
        weights: The relative sizes of a mixture's clusters, equal by default. Each assessor's
            cluster is returned in `covariates["cluster"]`.

    Example:
        >>> mallows(100, ["tea", "coffee", "water"], alpha=4, seed=1)
        <Rankings of 3 items by 100 assessors (complete)>
    """
    check_whole("n_assessors", n_assessors)
    if not isinstance(items, Iterable):
        check_whole("items", items, least=2)
    labels = item_index(items if isinstance(items, Iterable) else pd.RangeIndex(items))
    n = len(labels)
    code = distance_code(distance)
    stream = new_stream(seed_or_random(seed))
    if consensus is None:
        consensus = np.arange(1, n + 1)
    if isinstance(consensus, list | tuple | np.ndarray) and not np.isscalar(consensus[0]):
        mixture = True
        centres = [known_ranks(ranks, labels) for ranks in consensus]
    else:
        mixture = False
        centres = [known_ranks(consensus, labels)]
    alphas = for_each_cluster("alpha", alpha, len(centres))
    shares = cluster_shares(weights, len(centres))
    clusters = generator(stream).choice(len(centres), n_assessors, p=shares)
    ranks = np.empty((n_assessors, n), dtype=np.int16)
    for cluster, (centre, value) in enumerate(zip(centres, alphas, strict=True)):
        members = clusters == cluster
        drawn = draw_mallows(stream, n, value / n, code, int(members.sum()))
        ranks[members] = drawn[:, centre.astype(np.int64) - 1] + 1
    covariates = {"cluster": clusters} if mixture else None
    return Rankings(pd.DataFrame(ranks, columns=labels, copy=False), covariates=covariates)
