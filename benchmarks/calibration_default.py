"""Whether `pf.fit` holds on people who follow no model. `calibration.py` runs these tables."""

from functools import cache, partial
from typing import NamedTuple

import manual
import numba
import numpy as np
from measuring import DATA, real
from populations import REAL, SIMULATED, asked, population, votes
from scipy.stats import binom

import preflearn as pf

PEOPLE = (12, 50, 200, 1000)
REPEATS = 100
SURE = 0.995
RESAMPLES = 200


@numba.njit
def kemeny_ranks(wins):
    """The exact Kemeny order, by dynamic programming over the sets of items that lead."""
    n = len(wins)
    best = np.full(2**n, -np.inf)
    last = np.zeros(2**n, dtype=np.int64)
    best[0] = 0
    for leading in range(2**n):
        for item in range(n):
            if leading >> item & 1:
                continue
            kept = best[leading]
            for above in range(n):
                kept += wins[above, item] * (leading >> above & 1)
            if kept > best[leading | 1 << item]:
                best[leading | 1 << item] = kept
                last[leading | 1 << item] = item
    ranks = np.empty(n, dtype=np.int64)
    leading = 2**n - 1
    for rank in range(n, 0, -1):
        ranks[last[leading]] = rank
        leading ^= 1 << last[leading]
    return ranks


@cache
def truth(name):
    return kemeny_ranks(votes(population(name)).sum(axis=0, dtype=np.float64))


def bootstrap_width(random, data, weights):
    """The mean number of ranks in the 95% intervals of a plain bootstrap over the people."""
    each = votes(data) * weights[:, None, None]
    counts = random.multinomial(len(data), np.full(len(data), 1 / len(data)), RESAMPLES)
    tables = np.tensordot(counts, each, 1)
    # Noise settles exact ties at random.
    ranks = [kemeny_ranks(table + 1e-6 * random.random(table.shape)) for table in tables]
    low, high = np.quantile(ranks, [0.025, 0.975], axis=0, method="inverted_cdf")
    return np.mean(high - low + 1)


class Sample(NamedTuple):
    covered: float
    width: float
    bootstrap_width: float
    sure_pairs: int
    wrong_pairs: int


def one_sample(name, people, weighted, seed):
    """With `weighted`, those who put the first item above the last are thrice as hard to reach."""
    everyone, random = population(name), np.random.default_rng([seed, people, weighted])
    weights = 1 + 2.0 * weighted * first_above_last(name)
    rows = random.choice(len(everyone), people, p=1 / weights / (1 / weights).sum())
    data = asked(everyone, rows, weights[rows] if weighted else None)
    fit = pf.fit(data, seed=seed, threads=1)
    table, true = fit.consensus().reindex(data.items), truth(name)
    sure = fit.rank_sample().above() > SURE
    return Sample(
        np.mean((table["low"] <= true) & (true <= table["high"])),
        np.mean(table["high"] - table["low"] + 1),
        bootstrap_width(random, data, weights[rows]),
        sure.sum(),
        (sure & (true[:, None] > true)).sum(),
    )


@cache
def first_above_last(name):
    return votes(population(name))[:, 0, -1]


def coverage_table(options, weighted):
    yield manual.heading(
        "Population", *(f"{people:,} people" for people in PEOPLE), "Wrong pairs", "Fits with one"
    )
    repeats = max(2, round(REPEATS * options.scale))
    seeds = range(options.seed * repeats, (options.seed + 1) * repeats)
    for path, _ in REAL.values():
        real(path)
    of_all = {people: [] for people in PEOPLE}
    with manual.pool() as pool:
        for name in (*REAL, *SIMULATED):
            by_size = {}
            for people in PEOPLE:
                by_size[people] = list(pool.map(partial(one_sample, name, people, weighted), seeds))
                of_all[people] += by_size[people]
            yield coverage_line(name, by_size)
    yield coverage_line("All", of_all)


def coverage_line(name, by_size):
    means = [Sample(*np.mean(samples, axis=0)) for samples in by_size.values()]
    cells = [f"{100 * m.covered:.1f} ({m.width / m.bootstrap_width:.2f}×)" for m in means]
    every = [sample for samples in by_size.values() for sample in samples]
    total = Sample(*np.sum(every, axis=0))
    with_one = np.mean([sample.wrong_pairs > 0 for sample in every])
    wrong = total.wrong_pairs / total.sure_pairs
    return manual.line(name, *cells, f"{wrong:.2%}", f"{with_one:.1%}")


def ranking_files():
    """Each real file of rankings that has more than one row."""
    paths = [*real("preflib").glob("*.*"), *real("rankings").glob("*.csv")]
    for path in sorted([*paths, DATA / REAL["Star Wars"][0]]):
        try:
            data = pf.read(path)
        except pf.DataError:
            data = pf.read(path, unranked="unseen" if "nascar" in path.name else "below")
        if data.n_assessors > 1:
            yield path.name, data


def against_majorities(fit, data):
    """How many pairs get over 95% for the side that a sign test at 0.001 rejects."""
    wins = np.tensordot(data.counts, votes(data), 1).round()
    outvoted = 2 * binom.cdf(wins, wins + wins.T, 0.5) < 0.001
    return int((outvoted & (fit.rank_sample().above() > 0.95)).sum())


def majority_table(options):
    yield manual.heading("Fit", "Files", "Files with such a pair", "Such pairs")
    files = dict(ranking_files())
    for name, fit in (("pf.fit", pf.fit), ("pf.Mallows().fit", pf.Mallows().fit)):
        pairs = []
        for data in files.values():
            try:
                pairs.append(against_majorities(fit(data, seed=options.seed, max_seconds=20), data))
            except pf.NotConverged as error:
                pairs.append(against_majorities(error.fit, data))
        yield manual.line(f"`{name}`", len(files), np.count_nonzero(pairs), sum(pairs))


TABLES = {
    "default": partial(coverage_table, weighted=False),
    "default-weighted": partial(coverage_table, weighted=True),
    "majorities": majority_table,
}
