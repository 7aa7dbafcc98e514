"""Arguments that several simulators share."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.data.labels import item_index
from preflearn.errors import check_positive, check_whole
from preflearn.inference import seed_or_random
from preflearn.limits import MAX_ITEMS

# A number of items, a list of their scores, or a dict or Series by item.
Scores: TypeAlias = int | Iterable[float] | Mapping[Hashable, float]

_BEST_SCORE = 1.5


def seeded(seed: int | None) -> np.random.Generator:
    return generator(new_stream(seed_or_random(seed)))


def labelled_scores(scores: Scores) -> tuple[pd.Index, Array]:
    """The items and their scores."""
    if isinstance(scores, int | np.integer):
        check_whole("The number of items", scores, least=2, most=MAX_ITEMS)
        scores = np.linspace(_BEST_SCORE, -_BEST_SCORE, scores)
    problem = "scores must be a number of items, or a finite number for each of at least two."
    try:
        given = pd.Series(dict(scores) if isinstance(scores, Mapping) else scores, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(problem) from None
    if len(given) < 2 or not np.isfinite(given).all():
        raise ValueError(problem)
    return item_index(given.index), given.to_numpy()


def cluster_shares(weights: Iterable[float] | None, clusters: int) -> Array:
    """A user's relative sizes of the clusters, as probabilities."""
    sizes = np.array(for_each_cluster("weights", 1 if weights is None else weights, clusters))
    check_positive("The sum of the weights", sizes.sum())
    return np.asarray(sizes / sizes.sum())


def for_each_cluster(name: str, given: float | Iterable[float], clusters: int) -> list[float]:
    """One value for all clusters or one for each, as a checked list."""
    values = list(given) if isinstance(given, Iterable) else [given] * clusters
    if len(values) != clusters:
        raise ValueError(f"{name} has {len(values)} values, for {clusters} clusters.")
    for value in values:
        check_positive(name, value, or_zero=True)
    return [float(value) for value in values]
