"""What assessors reveal of their complete rankings: top lists, subsets, pairs and clicks.

Each function takes complete `Rankings`, simulated or real, and keeps their items and assessors.
A size is one number, or one for each assessor.
"""

from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Clicks, Comparisons, Rankings, Ratings
from preflearn.data.ragged import offsets_of, rows_of
from preflearn.data.rank_rows import RankRows
from preflearn.data.rankings import Unranked
from preflearn.errors import DataError, check_whole
from preflearn.inference import seed_or_random


def top_k(rankings: Rankings, k: Any) -> Rankings:
    """Each assessor's best `k` items, with the rest unranked below them."""
    orders = _orders(rankings)
    return _keeping(rankings, np.arange(orders.shape[1]) < _sizes("k", k, orders)[:, None], "below")


def subsets(rankings: Rankings, size: Any, *, seed: int | None = None) -> Rankings:
    """Each assessor's order of `size` items picked at random."""
    return _keeping(rankings, _at_random(rankings, size, seed), "unseen")


def gaps(rankings: Rankings, size: Any, *, seed: int | None = None) -> Rankings:
    """Each assessor's ranks of `size` items picked at random."""
    return _keeping(rankings, _at_random(rankings, size, seed), "gaps")


def ties(rankings: Rankings, levels: int) -> Rankings:
    """Each ranking cut into `levels` tied blocks of about equal size."""
    orders = _orders(rankings)
    check_whole("levels", levels, least=2, most=rankings.n_items)
    blocks = 1 + rankings.places * levels // rankings.n_items
    return _like(rankings, RankRows(rankings.offsets, orders.ravel(), blocks), None)


def top_clicks(rankings: Rankings, k: Any) -> Clicks:
    """A click on each of an assessor's best `k` items."""
    return Clicks(_long(top_k(rankings, k)), rankings.items)


def stars(rankings: Rankings, size: Any, levels: int = 5, *, seed: int | None = None) -> Ratings:
    """Ratings from 1 to `levels` of `size` items picked at random, by their ranks."""
    check_whole("levels", levels, least=2)
    rated = gaps(rankings, size, seed=seed)
    rating = levels - rated.places * levels // rankings.n_items
    return Ratings(_long(rated).assign(rating=rating), rankings.items)


def pairs(
    rankings: Rankings,
    size: Any,
    *,
    theta: float = 0.0,
    beta: tuple[float, float] | None = None,
    seed: int | None = None,
) -> Comparisons:
    """Each assessor's answers on `size` distinct pairs picked at random.

    An answer is a mistake with probability `theta` or, given `beta`, with the logit
    β₀ + β₁ × the gap in rank. `covariates["mistake"]` says which were.
    """
    orders, n = _orders(rankings), rankings.n_items
    if not 0 <= theta < 0.5 or (theta and beta is not None):
        raise ValueError("Give theta, from 0 up to 0.5, or beta, and not both.")
    rng, possible = np.random.default_rng(seed_or_random(seed)), n * (n - 1) // 2
    sizes = _sizes("size", size, orders, possible)
    picked = np.concatenate([rng.choice(possible, count, replace=False) for count in sizes])
    lower = ((1 + np.sqrt(1 + 8 * picked)) // 2).astype(np.int64)
    upper, rows = picked - lower * (lower - 1) // 2, np.repeat(np.arange(len(orders)), sizes)
    chance = (
        theta if beta is None else 0.5 + 0.5 * np.tanh((beta[0] + beta[1] * (lower - upper)) / 2)
    )
    wrong = rng.random(len(rows)) < chance
    table = {
        "assessor": rankings.assessors[rankings.assessor_codes[rows]],
        "winner": rankings.items[orders[rows, np.where(wrong, lower, upper)]],
        "loser": rankings.items[orders[rows, np.where(wrong, upper, lower)]],
    }
    return Comparisons(table | ({"mistake": wrong} if theta or beta else {}), rankings.items)


def _orders(rankings: Rankings) -> Array:
    whole = isinstance(rankings, Rankings) and (rankings.lengths == rankings.n_items).all()
    if not whole or rankings.has_ties or (rankings.counts != 1).any():
        raise DataError("This needs complete Rankings, one for each assessor and without ties.")
    return rankings.entries.reshape(len(rankings), -1)


def _sizes(name: str, sizes: Any, orders: Array, most: int | None = None) -> Array:
    if np.ndim(sizes) and len(sizes) != len(orders):
        raise ValueError(f"{name} has {len(sizes):,} values, for {len(orders):,} assessors.")
    for size in np.unique(sizes).tolist():
        check_whole(name, size, least=0, most=most or orders.shape[1])
    return np.broadcast_to(sizes, len(orders))


def _at_random(rankings: Rankings, size: Any, seed: int | None) -> Array:
    orders = _orders(rankings)
    kept = np.arange(orders.shape[1]) < _sizes("size", size, orders)[:, None]
    return np.random.default_rng(seed_or_random(seed)).permuted(kept, axis=1)


def _keeping(rankings: Rankings, kept: Array, unranked: Unranked) -> Rankings:
    flat = kept.ravel()
    rows = RankRows(offsets_of(kept.sum(axis=1)), rankings.entries[flat], rankings.places[flat] + 1)
    return _like(rankings, rows, unranked)


def _like(rankings: Rankings, rows: RankRows, unranked: Unranked | None) -> Rankings:
    names = ("assessors", "assessor_codes", "anonymous", "time", "covariates")
    made = Rankings.from_rows(rows, rankings.items, unranked)
    return made.replace(**{name: getattr(rankings, name) for name in names})


def _long(rankings: Rankings) -> pd.DataFrame:
    who = rankings.assessors[rankings.assessor_codes[rows_of(rankings.offsets)]]
    return pd.DataFrame({"assessor": who, "item": rankings.items[rankings.entries]})
