"""What assessors reveal of their complete rankings: top lists, subsets, pairs and clicks.

Each function takes complete `Rankings`, simulated or real, and keeps their items, assessors
and sampling weights. A size is one number, or one for each assessor.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Clicks, Comparisons, Rankings, Ratings
from preflearn.data.ragged import offsets_of, rows_of
from preflearn.data.rank_meanings import Unranked
from preflearn.data.rank_rows import RankRows
from preflearn.errors import DataError, check_whole
from preflearn.inference import seed_or_random

Sizes: TypeAlias = int | Sequence[int] | Array


def top_k(rankings: Rankings, k: Sizes) -> Rankings:
    """Each assessor's best `k` items, with the rest unranked below them."""
    return _keeping(rankings, _first_places(rankings, "k", k), "below")


def subsets(rankings: Rankings, size: Sizes, *, seed: int | None = None) -> Rankings:
    """Each assessor's order of `size` items picked at random."""
    return _keeping(rankings, _at_random(rankings, size, seed), "unseen")


def gaps(rankings: Rankings, size: Sizes, *, seed: int | None = None) -> Rankings:
    """Each assessor's ranks of `size` items picked at random."""
    return _keeping(rankings, _at_random(rankings, size, seed), "gaps")


def ties(rankings: Rankings, levels: int) -> Rankings:
    """Each ranking cut into `levels` tied blocks of about equal size."""
    orders = _orders(rankings)
    check_whole("levels", levels, least=2, most=rankings.n_items)
    blocks = 1 + rankings.places * levels // rankings.n_items
    return _like(rankings, RankRows(rankings.offsets, orders.ravel(), blocks), None)


def top_clicks(rankings: Rankings, k: Sizes) -> Clicks:
    """A click on each of an assessor's best `k` items."""
    return Clicks(_long(top_k(rankings, k)).assign(count=1), rankings.items)


def stars(rankings: Rankings, size: Sizes, levels: int = 5, *, seed: int | None = None) -> Ratings:
    """Ratings from 1 to `levels` of `size` items picked at random, by their ranks."""
    check_whole("levels", levels, least=2)
    rated = gaps(rankings, size, seed=seed)
    rating = levels - rated.places * levels // rankings.n_items
    return Ratings(_long(rated).assign(rating=rating), rankings.items)


def pairs(
    rankings: Rankings,
    size: Sizes,
    *,
    theta: float = 0.0,
    beta: tuple[float, float] | None = None,
    seed: int | None = None,
) -> Comparisons:
    """Each assessor's answers on `size` distinct pairs picked at random.

    An answer is a mistake with probability `theta` or, given `beta`, with the logit
    β₀ + β₁ × the gap in rank. `covariates["mistake"]` says which were.
    """
    orders = _orders(rankings)
    if not 0 <= theta < 0.5 or (theta and beta is not None):
        raise ValueError("Give theta, from 0 up to 0.5, or beta, and not both.")
    random = np.random.default_rng(seed_or_random(seed))
    n_pairs = rankings.n_items * (rankings.n_items - 1) // 2
    sizes = _sizes("size", size, orders, n_pairs)
    rows = np.repeat(np.arange(len(orders)), sizes)
    picked = np.concatenate([random.choice(n_pairs, count, replace=False) for count in sizes])
    # The pair of places upper < lower has the number lower × (lower − 1) / 2 + upper.
    lower = ((1 + np.sqrt(1 + 8 * picked)) // 2).astype(np.int64)
    upper = picked - lower * (lower - 1) // 2
    chances = np.full(len(rows), theta)
    if beta is not None:
        logits = beta[0] + beta[1] * (lower - upper)
        chances = 0.5 + 0.5 * np.tanh(logits / 2)
    wrong = random.random(len(rows)) < chances
    table = {
        "assessor": rankings.assessors[rankings.assessor_codes[rows]],
        "winner": rankings.items[orders[rows, np.where(wrong, lower, upper)]],
        "loser": rankings.items[orders[rows, np.where(wrong, upper, lower)]],
    }
    if rankings.weights is not None:
        table["weight"] = rankings.weights[rows]
    if theta or beta:
        table["mistake"] = wrong
    return Comparisons(table, rankings.items)


def _orders(rankings: Rankings) -> Array:
    """Each assessor's items, best first."""
    whole = isinstance(rankings, Rankings) and (rankings.lengths == rankings.n_items).all()
    if not whole or rankings.has_ties or (rankings.counts != 1).any():
        raise DataError("This needs complete Rankings, one for each assessor and without ties.")
    return rankings.entries.reshape(len(rankings), -1)


def _sizes(name: str, given: Sizes, orders: Array, most: int | None = None) -> Array:
    """A checked size for each assessor, by default of at most all the items."""
    sizes = np.asarray(given)
    if sizes.ndim and len(sizes) != len(orders):
        raise ValueError(f"{name} has {len(sizes):,} values, for {len(orders):,} assessors.")
    for size in np.unique(sizes).tolist():
        check_whole(name, size, least=0, most=most or orders.shape[1])
    return np.broadcast_to(sizes, len(orders))


def _first_places(rankings: Rankings, name: str, size: Sizes) -> Array:
    """For each assessor and place, whether it is among her first `size`."""
    sizes = _sizes(name, size, _orders(rankings))
    return np.asarray(np.arange(rankings.n_items) < sizes[:, None])


def _at_random(rankings: Rankings, size: Sizes, seed: int | None) -> Array:
    kept = _first_places(rankings, "size", size)
    return np.random.default_rng(seed_or_random(seed)).permuted(kept, axis=1)


def _keeping(rankings: Rankings, kept: Array, unranked: Unranked) -> Rankings:
    flat = kept.ravel()
    rows = RankRows(offsets_of(kept.sum(axis=1)), rankings.entries[flat], rankings.places[flat] + 1)
    return _like(rankings, rows, unranked)


def _like(rankings: Rankings, rows: RankRows, unranked: Unranked | None) -> Rankings:
    """Other rows from the same assessors, with the same weights, time and covariates."""
    return Rankings.from_rows(rows, rankings.items, unranked).replace(
        assessors=rankings.assessors,
        assessor_codes=rankings.assessor_codes,
        anonymous=rankings.anonymous,
        weights=rankings.weights,
        unit_weight=rankings.unit_weight,
        time=rankings.time,
        covariates=rankings.covariates,
    )


def _long(rankings: Rankings) -> pd.DataFrame:
    rows = rows_of(rankings.offsets)
    who = rankings.assessors[rankings.assessor_codes[rows]]
    table = pd.DataFrame({"assessor": who, "item": rankings.items[rankings.entries]})
    return table if rankings.weights is None else table.assign(weight=rankings.weights[rows])
