"""Whether `choose_clusters` finds real groups and no others. `calibration.py` runs this table."""

from functools import partial

import manual
import numpy as np
from populations import simulated

import preflearn as pf

REPEATS = 10
ITEMS = 8
# How many people there are, and how many items each lists.
SURVEYS = [(300, ITEMS), (1000, ITEMS), (1000, 4), (3000, ITEMS), (2000, 3)]
MERITS = np.linspace(1, -1, ITEMS)
# Each group's ranks. Any two are about as far apart as two random orders.
CENTRES = np.array([[1, 2, 3, 4, 5, 6, 7, 8], [6, 8, 4, 7, 1, 3, 2, 5], [7, 2, 8, 3, 6, 5, 4, 1]])


def mallows(people, groups, seed):
    return pf.simulate.mallows(people, ITEMS, 4, consensus=list(CENTRES[:groups]), seed=seed)


def by_utility(noise, people, groups, seed):
    random = np.random.default_rng(seed)
    merits = 1.5 * MERITS[CENTRES[random.integers(groups, size=people)] - 1]
    tastes = merits + noise(random, size=merits.shape)
    return pf.Rankings((-tastes).argsort(axis=1).argsort(axis=1) + 1)


def unruly(name, people, groups, seed):
    return simulated(name, people, ITEMS, seed)


FAMILIES = {
    "Mallows": mallows,
    "Plackett-Luce": partial(by_utility, np.random.Generator.gumbel),
    "Thurstone": partial(by_utility, np.random.Generator.normal),
    "Correlated tastes": partial(unruly, "Correlated tastes"),
    "Careless people": partial(unruly, "Careless people"),
}
CASES = [*((name, 1) for name in FAMILIES), *((name, 3) for name in list(FAMILIES)[:3])]


def chosen(family, groups, seed):
    people, length = SURVEYS[seed % len(SURVEYS)]
    data = pf.simulate.top_k(FAMILIES[family](people, groups, seed), length)
    quick = {"chains": 2, "min_ess": 30, "max_seconds": 12, "threads": 1}
    return pf.choose_clusters(data, max_clusters=4, seed=seed, **quick)


def counts(family, groups, seed):
    """The recommended count, and the one that the mixture's own scores favour."""
    choice = chosen(family, groups, seed)
    return choice.clusters, choice.favoured


def groups_table(options):
    yield manual.heading("People", "Groups", "Found", "By the Mallows scores alone")
    repeats = max(1, round(REPEATS * options.scale))
    seeds = range(options.seed * repeats, (options.seed + 1) * repeats)
    with manual.pool() as pool:
        for family, groups in CASES:
            found = np.array(list(pool.map(partial(counts, family, groups), seeds)))
            right = (found == groups).sum(axis=0)
            yield manual.line(family, groups, *(f"{each} of {repeats}" for each in right))


TABLES = {"groups": groups_table}
