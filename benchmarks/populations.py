"""Populations to draw people from: real files, and simulated ones that suit no model of ours."""

from functools import cache

import numpy as np
from measuring import real

import preflearn as pf

SIZE = 20_000
REAL = {
    "APA 1980": ("rankings/apa_1980.csv", {"unranked": "below"}),
    "Dublin West": ("rankings/dublin_west_2002.csv", {"unranked": "below"}),
    "Burlington": ("preflib/00005-00000002.toi", {"unranked": "below"}),
    "Glasgow": ("preflib/00008-00000003.soi", {"unranked": "below"}),
    "Star Wars": ("surveys/surveymonkey_star_wars.csv", {}),
    "Beans": ("rankings/beans.csv", {}),
}


def divisive(random, people, merits):
    """A middling item that 45% love and the rest cannot stand."""
    tastes = merits + random.normal(size=(people, len(merits)))
    tastes[:, len(merits) // 2] += np.where(random.random(people) < 0.45, 4, -4)
    return tastes


def two_camps(random, people, merits):
    other = merits[np.roll(np.arange(len(merits)), len(merits) // 2)]
    camps = np.where(random.random((people, 1)) < 0.55, merits, other)
    return 2 * camps + random.normal(size=camps.shape)


def careless(random, people, merits):
    """Three people in ten answer at random."""
    attention = 3 * (random.random((people, 1)) > 0.3)
    return attention * merits + random.normal(size=(people, len(merits)))


def correlated(random, people, merits):
    """Whoever likes one even-numbered item tends to like them all."""
    shared = 1.5 * random.normal(size=(people, 1)) * (-1) ** np.arange(len(merits))
    return merits + shared + random.normal(size=shared.shape)


SIMULATED = {
    "Divisive item": divisive,
    "Two camps": two_camps,
    "Careless people": careless,
    "Correlated tastes": correlated,
}


def simulated(name, people, n_items=8, seed=0):
    tastes = SIMULATED[name](np.random.default_rng(seed), people, np.linspace(1, -1, n_items))
    return pf.Rankings((-tastes).argsort(axis=1).argsort(axis=1) + 1)


@cache
def population(name):
    """Rankings with one row for each person."""
    if name in SIMULATED:
        return simulated(name, SIZE)
    path, options = REAL[name]
    return pf.read(real(path), **options).one_row_each()


def asked(everyone, rows, weights=None):
    """The rankings of some people. One who is drawn twice is two people."""
    table = everyone.take(rows).to_table().reset_index(drop=True)
    data = pf.Rankings(table, everyone.unranked)
    return data if weights is None else data.replace(weights=weights)


def votes(data):
    """People by items by items: 1 where she prefers the first to the second."""
    ranks = data.to_table().to_numpy()
    if data.unranked == "below":
        ranks = np.nan_to_num(ranks, nan=data.n_items + 1)
    return (ranks[:, :, None] < ranks[:, None, :]).astype(np.float32)
