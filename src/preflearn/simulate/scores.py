"""Data drawn from the score models.

`scores` is a dict or Series by item, a list (the items are then 0, 1, ...), or a number of items,
whose scores then fall evenly from 1.5 to −1.5.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.data import Comparisons, Rankings
from preflearn.data.labels import item_index
from preflearn.data.rank_rows import RankRows
from preflearn.errors import check_positive, check_whole
from preflearn.inference import seed_or_random
from preflearn.limits import MAX_ITEMS, check_memory
from preflearn.models.scores.likelihoods.tournament_draws import draw_places
from preflearn.simulate.rankings import cluster_shares


def bradley_terry(
    scores: Any,
    n_comparisons: int,
    *,
    tie: float = 0,
    order_effect: float = 0,
    seed: int | None = None,
) -> Comparisons:
    """Comparisons of pairs picked at random.

    Args:
        tie: Davidson's parameter: between equals, a tie is this many times as likely as a win.
        order_effect: The log odds gained by the item shown first, which the data then name.
    """
    items, values = labelled_scores(scores)
    check_positive("tie", tie, or_zero=True)
    if not isinstance(order_effect, int | float | np.number) or not np.isfinite(order_effect):
        raise ValueError(f"order_effect must be a number, not {order_effect!r}.")
    random = generator(new_stream(seed_or_random(seed)))
    check_whole("n_comparisons", n_comparisons)
    a, b = _pairs(random, n_comparisons, len(items))
    root = np.exp(np.clip(values[a] - values[b] + order_effect, -600, 600) / 2)
    luck = random.random(len(a)) * (root + 1 / root + tie)
    columns = {"tie": luck >= root + 1 / root} | ({"first": items[a]} if order_effect else {})
    return _comparisons(items, a, b, luck < root, columns)


def hierarchical_bradley_terry(
    scores: Any,
    n_assessors: int,
    per_assessor: int = 20,
    *,
    shape: float = 1,
    seed: int | None = None,
) -> Comparisons:
    """Each assessor compares random pairs by her own worths, gamma around exp(`scores`)."""
    items, values = labelled_scores(scores)
    check_whole("n_assessors", n_assessors)
    check_whole("per_assessor", per_assessor)
    check_positive("shape", shape)
    random = generator(new_stream(seed_or_random(seed)))
    a, b = _pairs(random, n_assessors * per_assessor, len(items))
    who = np.repeat(np.arange(n_assessors), per_assessor)
    cells, which = np.unique(np.stack([a, b]) + who * len(items), return_inverse=True)
    # The log of a gamma variate, in a form that cannot underflow.
    own = np.log(random.gamma(shape + 1, size=len(cells)))
    own += values[cells % len(items)] - random.exponential(1 / shape, len(cells))
    left, right = own[which.reshape(2, -1)]
    return _comparisons(items, a, b, left - right > random.logistic(size=len(a)), {"assessor": who})


def plackett_luce(
    scores: Any,
    n_assessors: int,
    *,
    top: int | None = None,
    subset: int | None = None,
    seed: int | None = None,
) -> Rankings:
    """Rankings of all items, of only the best `top`, or of a random `subset` of that many."""

    def keys(stream: Array, shown: Array) -> Array:
        return np.asarray(shown + generator(stream).gumbel(size=shown.shape))

    return _rankings(keys, scores, n_assessors, top, subset, seed)


def plackett_luce_mixture(
    scores: Any,
    n_assessors: int,
    *,
    weights: Iterable[float] | None = None,
    top: int | None = None,
    subset: int | None = None,
    seed: int | None = None,
) -> Rankings:
    """Rankings as in `plackett_luce`, from groups. Each assessor's is in `covariates["cluster"]`.

    Args:
        scores: A list with each cluster's scores, or a table of items by clusters.
        weights: The clusters' relative sizes, equal by default.
    """
    each = list(scores) if isinstance(scores, Iterable) else []
    each = [scores[name] for name in each] if isinstance(scores, pd.DataFrame) else each
    if not each or np.isscalar(each[0]):
        raise ValueError("scores must be a list that holds each cluster's scores.")
    table = pd.concat(
        [pd.Series(values, items) for items, values in map(labelled_scores, each)], axis=1
    )
    if table.isna().any(axis=None):
        raise ValueError("Every cluster must have scores for the same items.")
    shares = cluster_shares(weights, len(each))
    clusters: Array = np.empty(0)

    def keys(stream: Array, shown: Array) -> Array:
        nonlocal clusters
        random = generator(stream)
        clusters = random.choice(len(each), len(shown), p=shares)
        own = table.to_numpy()[shown.astype(np.int64), clusters[:, None]]
        return np.asarray(own + random.gumbel(size=shown.shape))

    # With each item's position as its score, `keys` learns which items are shown.
    positions = pd.Series(np.arange(len(table)), table.index)
    rankings = _rankings(keys, positions, n_assessors, top, subset, seed)
    return rankings.replace(covariates=pd.DataFrame({"cluster": clusters}))


def thurstone(
    scores: Any,
    n_assessors: int,
    *,
    top: int | None = None,
    subset: int | None = None,
    seed: int | None = None,
) -> Rankings:
    """Rankings as in `plackett_luce`, by score plus normal noise. `subset=2` gives pairs."""

    def keys(stream: Array, shown: Array) -> Array:
        return generator(stream).normal(shown, 0.5**0.5)

    return _rankings(keys, scores, n_assessors, top, subset, seed)


def mallows_bradley_terry(
    scores: Any,
    n_assessors: int,
    *,
    top: int | None = None,
    subset: int | None = None,
    seed: int | None = None,
) -> Rankings:
    """Rankings as in `plackett_luce`, each from a long run of random swaps."""

    def keys(stream: Array, shown: Array) -> Array:
        if subset is None:
            return -draw_places(stream, shown[0], len(shown))
        return -np.concatenate([draw_places(stream, row, 1) for row in shown])

    return _rankings(keys, scores, n_assessors, top, subset, seed)


def labelled_scores(scores: Any) -> tuple[pd.Index, Array]:
    if isinstance(scores, int | np.integer):
        check_whole("The number of items", scores, least=2, most=MAX_ITEMS)
        scores = np.linspace(1.5, -1.5, scores)
    problem = "scores must be a number of items, or a finite number for each of at least two."
    try:
        given = pd.Series(dict(scores) if isinstance(scores, Mapping) else scores, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(problem) from None
    if len(given) < 2 or not np.isfinite(given).all():
        raise ValueError(problem)
    return item_index(given.index), given.to_numpy()


def _pairs(random: np.random.Generator, count: int, n_items: int) -> tuple[Array, Array]:
    check_memory("This simulation", 120 * count)
    a = random.integers(n_items, size=count)
    return a, (a + random.integers(1, n_items, size=count)) % n_items


def _comparisons(
    items: pd.Index, a: Array, b: Array, won: Array, columns: dict[str, Any]
) -> Comparisons:
    sides = {"winner": items[np.where(won, a, b)], "loser": items[np.where(won, b, a)]}
    return Comparisons(sides | columns, items)


def _rankings(
    keys: Callable[[Array, Array], Array],
    scores: Any,
    count: int,
    top: int | None,
    subset: int | None,
    seed: int | None,
) -> Rankings:
    """`keys` turns a table of the scores that each assessor sees into what she sorts by."""
    items, values = labelled_scores(scores)
    n, stream = len(items), new_stream(seed_or_random(seed))
    check_whole("n_assessors", count)
    if top is not None and subset is not None:
        raise ValueError("Give top or subset, not both.")
    check_whole("top", n if top is None else top, most=n)
    check_whole("subset", n if subset is None else subset, least=2, most=n)
    check_memory("This simulation", 48 * count * (subset or n))
    if subset is None:
        shown = np.broadcast_to(np.arange(n), (count, n))
    else:
        shown = _subsets(generator(stream), count, n, subset)
    order = np.argsort(-keys(stream, values[shown]), axis=1)[:, :top]
    entries, length = np.take_along_axis(shown, order, axis=1).astype(np.int32), order.shape[1]
    given = np.tile(np.arange(1, length + 1, dtype=np.int32), count)
    rows = RankRows(np.arange(count + 1) * length, entries.ravel(), given)
    return Rankings.from_rows(rows, items, "below" if subset is None else "unseen")


def _subsets(random: np.random.Generator, count: int, n_items: int, size: int) -> Array:
    """Floyd's method, which needs no table of assessors by items."""
    chosen = np.empty((count, size), dtype=np.int64)
    for k, last in enumerate(range(n_items - size, n_items)):
        pick = random.integers(last + 1, size=count)
        chosen[:, k] = np.where((chosen[:, :k] == pick[:, None]).any(axis=1), last, pick)
    return chosen
