"""Whether the differences listed between segments are real. `calibration.py` runs this table."""

from functools import cache, partial

import manual
import numpy as np
import pandas as pd
from calibration_default import first_above_last
from measuring import real
from populations import REAL, SIMULATED, asked, population
from scipy.stats import ttest_ind

import preflearn as pf
from preflearn.data import Dataset
from preflearn.models.model_free.contrasts import CLEAR, contrasts, holm

REPEATS = 200
PEOPLE = 600


def any_clear(data, segments):
    """What `Segments.differences` decides, without the fits that it does not depend on."""
    found = contrasts(Dataset([data.take(segments == label) for label in np.unique(segments)]))
    return holm(np.concatenate([each.p_values for each in found.values()])).min() < CLEAR


def t_test_finds(data, in_first):
    table = data.to_table()
    if data.unranked == "below":
        table = table.fillna(data.n_items + 1)
    ranks = table.rank(axis=1).to_numpy()
    p_values = ttest_ind(ranks[in_first], ranks[~in_first], nan_policy="omit").pvalue
    return np.nanmin(p_values) * data.n_items < 0.05


def splits(name, seed):
    """Random halves, random unequal fifths, and real halves by our test and by the t-test."""
    random = np.random.default_rng(seed)
    rows = random.choice(len(population(name)), PEOPLE)
    data = asked(population(name), rows)
    in_first = random.random(PEOPLE) < 0.4 + 0.2 * first_above_last(name)[rows]
    return (
        any_clear(data, random.integers(2, size=PEOPLE)),
        any_clear(data, random.choice(5, PEOPLE, p=[0.02, 0.05, 0.13, 0.3, 0.5])),
        any_clear(data, in_first),
        t_test_finds(data, in_first),
    )


@cache
def llmfao():
    return pf.read(real("pairwise/llmfao_crowd.csv"))


def dealt(unit, seed):
    """LLMFAO's workers or prompts, dealt at random to two segments and to three."""
    data, random = llmfao(), np.random.default_rng(seed)
    codes = data.assessor_codes if unit == "workers" else pd.factorize(data.covariates["prompt"])[0]
    order = random.permutation(codes.max() + 1)
    return [any_clear(data, (order % count)[codes]) for count in (2, 3)]


def table(options):
    names = "Random halves", "Random, more parts", "Real halves", "Real halves, t-test"
    yield manual.heading("Population", *names)
    repeats = max(2, round(REPEATS * options.scale))
    seeds = range(options.seed * repeats, (options.seed + 1) * repeats)
    llmfao()
    with manual.pool() as pool:
        for name in (*REAL, *SIMULATED):
            shares = np.mean(list(pool.map(partial(splits, name), seeds, chunksize=20)), axis=0)
            yield manual.line(f"{name}, {PEOPLE} people", *(f"{share:.1%}" for share in shares))
        for unit in ("workers", "prompts"):
            shares = np.mean(list(pool.map(partial(dealt, unit), seeds, chunksize=20)), axis=0)
            yield manual.line(f"LLMFAO's {unit}", *(f"{share:.1%}" for share in shares), "", "")


TABLES = {"segments": table}
