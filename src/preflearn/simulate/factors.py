"""Ratings and clicks from a factor model. Assessors and items are numbered from 0."""

from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.data import Clicks, Ratings
from preflearn.data.ragged import offsets_of
from preflearn.errors import check_positive, check_whole
from preflearn.inference import seed_or_random
from preflearn.limits import MAX_ITEMS, check_memory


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
    random, size = _checked(n_assessors, n_items, per_assessor, factors, seed)
    check_whole("per_assessor", size, most=n_items)
    check_positive("noise", noise, or_zero=True)
    people = np.repeat(np.arange(n_assessors), size)
    items = np.concatenate([random.choice(n_items, size, False) for _ in range(n_assessors)])
    values = 3 + noise * random.standard_normal(len(items))
    values += random.normal(0, 0.4, n_assessors)[people] + random.normal(0, 0.4, n_items)[items]
    for _ in range(factors):
        u, v = random.standard_normal(n_assessors), random.standard_normal(n_items)
        values += 0.8 / factors**0.5 * u[people] * v[items]
    if stars is not None:
        check_whole("stars", stars, least=2)
        values = np.clip(np.round(1 + (values - 1) * (stars - 1) / 4), 1, stars)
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
    random, size = _checked(n_assessors, n_items, per_assessor, factors, seed)
    check_positive("tail", tail, or_zero=True)
    activity = random.lognormal(0, 1, n_assessors)
    sizes = 1 + random.multinomial(n_assessors * (size - 1), activity / activity.sum())
    by_factor = random.multinomial(sizes, _mixtures(random, n_assessors, factors)).T
    appeal = _mixtures(random, n_items, factors).T * (1.0 + random.permutation(n_items)) ** -tail
    people = np.concatenate([np.repeat(np.arange(n_assessors), each) for each in by_factor])
    items, ends = np.empty_like(people), offsets_of(by_factor.sum(axis=1))
    for factor, weights in enumerate(appeal + 1e-300):
        drawn = np.repeat(
            np.arange(n_items),
            random.multinomial(ends[factor + 1] - ends[factor], weights / weights.sum()),
        )
        items[ends[factor] : ends[factor + 1]] = random.permutation(drawn)
    order = np.argsort(people, kind="stable")
    return Clicks({"assessor": people[order], "item": items[order]}, range(n_items))


def _mixtures(random: np.random.Generator, n_rows: int, factors: int) -> Array:
    return random.dirichlet(np.full(factors, min(0.3, 1.5 / factors)), n_rows)


def _checked(
    n_assessors: int, n_items: int, per_assessor: Any, factors: int, seed: int | None
) -> tuple[np.random.Generator, int]:
    check_whole("n_assessors", n_assessors)
    check_whole("n_items", n_items, least=2, most=MAX_ITEMS)
    check_whole("factors", factors, most=4096)
    size = min(20, n_items) if per_assessor is None else per_assessor
    check_whole("per_assessor", size)
    check_memory(
        "This simulation", 80 * n_assessors * size + 24 * factors * (n_assessors + n_items)
    )
    return generator(new_stream(seed_or_random(seed))), size
