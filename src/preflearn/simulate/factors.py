"""Ratings and clicks from a factor model. Assessors and items are numbered from 0."""

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Clicks, Ratings
from preflearn.data.ragged import offsets_of
from preflearn.errors import check_positive, check_whole
from preflearn.limits import MAX_ITEMS, check_memory
from preflearn.simulate.arguments import seeded

_MAX_FACTORS = 4096
_USUAL_PER_ASSESSOR = 20
# Ratings are drawn on a scale from 1 to 5.
_TOP_RATING = 5
_MEAN_RATING = 3
_OFFSET_SD = 0.4
_PRODUCT_SD = 0.8
# This keeps a factor's weights from all being zero.
_LEAST_APPEAL = 1e-300


def ratings(
    n_assessors: int,
    n_items: int,
    per_assessor: int | None = None,
    factors: int = 5,
    noise: float = 0.5,
    *,
    stars: int | None = 5,
    seed: int | None = None,
) -> Ratings:
    """Each assessor rates items picked at random: 3 + her offset + the item's + u·v + noise.

    The offsets have a standard deviation of 0.4, and u·v one of 0.8.

    Args:
        per_assessor: How many items each rates; by default 20, or all if there are fewer.
        noise: The standard deviation of the normal noise.
        stars: Ratings are stretched and rounded to 1, ..., `stars`. None leaves them as drawn.
    """
    size = _checked_size(n_assessors, n_items, per_assessor, factors)
    random = seeded(seed)
    check_whole("per_assessor", size, most=n_items)
    check_positive("noise", noise, or_zero=True)
    people = np.repeat(np.arange(n_assessors), size)
    items = np.concatenate(
        [random.choice(n_items, size, replace=False) for _ in range(n_assessors)]
    )
    values = _MEAN_RATING + noise * random.standard_normal(len(items))
    assessor_offsets = random.normal(0, _OFFSET_SD, n_assessors)
    item_offsets = random.normal(0, _OFFSET_SD, n_items)
    values += assessor_offsets[people] + item_offsets[items]
    for _ in range(factors):
        u = random.standard_normal(n_assessors)
        v = random.standard_normal(n_items)
        values += _PRODUCT_SD / factors**0.5 * u[people] * v[items]
    if stars is not None:
        check_whole("stars", stars, least=2)
        values = np.clip(np.round(1 + (values - 1) * (stars - 1) / (_TOP_RATING - 1)), 1, stars)
    return Ratings({"assessor": people, "item": items, "rating": values}, range(n_items))


def clicks(
    n_assessors: int,
    n_items: int,
    per_assessor: int | None = None,
    factors: int = 5,
    tail: float = 0.8,
    *,
    seed: int | None = None,
) -> Clicks:
    """Each click falls on an item with probability u·v, so an item can be clicked again.

    u is an assessor's share of interest in each factor, and v the item's share of that factor's
    clicks. Most assessors and items lean on a few factors.

    Args:
        per_assessor: The mean number of clicks, which varies widely; by default 20, or the number
            of items if that is less.
        tail: The r-th most popular item draws clicks in proportion to r to the power of −`tail`.
    """
    size = _checked_size(n_assessors, n_items, per_assessor, factors)
    random = seeded(seed)
    check_positive("tail", tail, or_zero=True)
    activity = random.lognormal(0, 1, n_assessors)
    sizes = 1 + random.multinomial(n_assessors * (size - 1), activity / activity.sum())
    by_factor = random.multinomial(sizes, _mixtures(random, n_assessors, factors)).T
    appeal = _mixtures(random, n_items, factors).T * (1.0 + random.permutation(n_items)) ** -tail
    people = np.concatenate([np.repeat(np.arange(n_assessors), each) for each in by_factor])
    items = np.empty_like(people)
    starts = offsets_of(by_factor.sum(axis=1))
    for factor, weights in enumerate(appeal + _LEAST_APPEAL):
        start, stop = starts[factor : factor + 2]
        times_clicked = random.multinomial(stop - start, weights / weights.sum())
        items[start:stop] = random.permutation(np.repeat(np.arange(n_items), times_clicked))
    order = np.argsort(people, kind="stable")
    return Clicks({"assessor": people[order], "item": items[order]}, range(n_items))


def _mixtures(random: np.random.Generator, n_rows: int, factors: int) -> Array:
    """Each row's shares of the factors, most of which go to a few."""
    return random.dirichlet(np.full(factors, min(0.3, 1.5 / factors)), n_rows)


def _checked_size(n_assessors: int, n_items: int, per_assessor: int | None, factors: int) -> int:
    """Check the sizes, and return the number of rows for each assessor."""
    check_whole("n_assessors", n_assessors)
    check_whole("n_items", n_items, least=2, most=MAX_ITEMS)
    check_whole("factors", factors, most=_MAX_FACTORS)
    size = min(_USUAL_PER_ASSESSOR, n_items) if per_assessor is None else per_assessor
    check_whole("per_assessor", size)
    n_bytes = 80 * n_assessors * size + 24 * factors * (n_assessors + n_items)
    check_memory("This simulation", n_bytes)
    return size
