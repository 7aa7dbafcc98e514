"""Whether `check()` passes a model's own data and fails others. `calibration.py` runs these."""

from functools import partial
from itertools import product

import manual
import numpy as np
from populations import simulated

import preflearn as pf
from preflearn import simulate

REPEATS = 10
REPEATS_OF_OWN = 2
ITEMS = 8
PEOPLE = (30, 1000)
DISTANCES = {"footrule": 3, "spearman": 1, "kendall": 4, "cayley": 8, "hamming": 8, "ulam": 10}
SCORES = np.linspace(1, -1, ITEMS)


def weighted(rankings, seed):
    weights = np.random.default_rng(seed).lognormal(size=len(rankings))
    return pf.Rankings(rankings.to_table(), weights=weights)


# What the people tell of their rankings.
KINDS = {
    "complete": lambda rankings, seed: rankings,
    "weighted": weighted,
    "top 3": lambda rankings, seed: simulate.top_k(rankings, 3),
    "subsets": partial(simulate.subsets, size=4),
    "ties": lambda rankings, seed: simulate.ties(rankings, 3),
    "ratings": partial(simulate.stars, size=5),
    "clicks": lambda rankings, seed: simulate.top_clicks(rankings, 3),
    "pairs": partial(simulate.pairs, size=8),
}


def own_data(name, people, seed):
    """A model, and complete rankings drawn from it."""
    if name in DISTANCES:
        return pf.Mallows(name), simulate.mallows(people, ITEMS, DISTANCES[name], name, seed=seed)
    if name == "Thurstone":
        return pf.Thurstone(), simulate.thurstone(SCORES, people, seed=seed)
    return pf.PlackettLuce(ties="unordered"), simulate.plackett_luce(SCORES, people, seed=seed)


def cycle(people, seed):
    """Three camps, each of which turns the best three items one step further round."""
    random = np.random.default_rng(seed)
    merits = np.tile(4 * SCORES, (people, 1))
    merits[:, :3] = SCORES[(random.integers(3, size=(people, 1)) + np.arange(3)) % 3] * 4
    tastes = merits + random.normal(0, 0.5, merits.shape)
    return pf.Rankings((-tastes).argsort(axis=1).argsort(axis=1) + 1)


UNRULY = {
    "Divisive item": lambda people, seed: simulated("Divisive item", people, ITEMS, seed),
    "Two camps": lambda people, seed: simulated("Two camps", people, ITEMS, seed),
    "A cycle": cycle,
}


def fails(model, data, seed):
    """None if the fit did not converge."""
    try:
        return (
            not model.fit(data, seed=seed, chains=2, min_ess=30, max_seconds=10, threads=1)
            .check()
            .passed
        )
    except pf.NotConverged:
        return None


def fails_own(case):
    name, kind, people, seed = case
    model, rankings = own_data(name, people, seed)
    return fails(model, KINDS[kind](rankings, seed=seed), seed)


def fails_unruly(name, kind, seed):
    return fails(pf.Mallows(), KINDS[kind](UNRULY[name](max(PEOPLE), seed), seed=seed), seed)


def tally(outcomes):
    done = [outcome for outcome in outcomes if outcome is not None]
    return f"{sum(done)} of {len(done)}"


def seeds_of(options, repeats):
    repeats = max(1, round(repeats * options.scale))
    return range(options.seed * repeats, (options.seed + 1) * repeats)


def own_table(options):
    """Every model meets every kind of data. The rows are the totals for each of both."""
    yield manual.heading("Fits", "Failed")
    names = (*DISTANCES, "Plackett-Luce", "Thurstone")
    cases = list(product(names, KINDS, PEOPLE, seeds_of(options, REPEATS_OF_OWN)))
    with manual.pool() as pool:
        outcomes = dict(zip(cases, pool.map(fails_own, cases), strict=True))
    for label in (*names, *KINDS):
        found = [outcome for case, outcome in outcomes.items() if label in case]
        yield manual.line(f"Mallows, {label}" if label in DISTANCES else label, tally(found))
    yield manual.line("All", tally(outcomes.values()))


def unruly_table(options):
    yield manual.heading("People", *KINDS)
    seeds = seeds_of(options, REPEATS)
    with manual.pool() as pool:
        for name in UNRULY:
            cells = [tally(pool.map(partial(fails_unruly, name, kind), seeds)) for kind in KINDS]
            yield manual.line(name, *cells)


TABLES = {"check-own": own_table, "check-unruly": unruly_table}
