"""Whether named models hold on weighted samples of their own populations."""

from functools import cache, partial

import manual
import numpy as np

import preflearn as pf

POPULATION = 40_000
PEOPLE = 300
REPEATS = 200
SCORES = dict(enumerate(np.linspace(0.6, -0.6, 6)))
ALPHA = 1.5
DESIGNS = ("Unrelated weights", "A minority weighs 5")


@cache
def population(family):
    if family == "mallows":
        return pf.simulate.mallows(POPULATION, len(SCORES), alpha=ALPHA, seed=1)
    return pf.simulate.plackett_luce(SCORES, POPULATION, seed=1)


def sample(family, design, seed):
    """People are drawn with a chance in inverse proportion to their weight."""
    random = np.random.default_rng(seed)
    ranks = population(family).to_table()
    weights = random.lognormal(0, 0.8, POPULATION)
    if design == DESIGNS[1]:
        weights = np.where(ranks.iloc[:, -1] < ranks.iloc[:, 0], 5.0, 1.0)
    rows = random.choice(POPULATION, PEOPLE, p=1 / weights / (1 / weights).sum())
    return pf.Rankings(ranks.iloc[rows].reset_index(drop=True), weights=weights[rows])


def scores_covered(table):
    """For each item, whether its interval has the true score."""
    true = np.array(list(SCORES.values()))
    table = table.loc[list(SCORES)]
    return ((table["low"] <= true) & (true <= table["high"])).to_numpy()


def luce_fit(design, seed):
    fit = pf.PlackettLuce().fit(sample("luce", design, seed), seed=seed, threads=1)
    return scores_covered(fit.score_table())


def luce_mle(design, seed):
    return scores_covered(pf.PlackettLuce().mle(sample("luce", design, seed)).score_table())


def default_of_votes(design, seed):
    votes = pf.simulate.pairs(sample("luce", design, seed), 1, seed=seed)
    return scores_covered(pf.fit(votes, seed=seed, threads=1).score_table())


def alpha_covered(reveal, model, design, seed):
    data = reveal(sample("mallows", design, seed))
    alpha = model.fit(data, seed=seed, threads=1).parameters().loc["alpha"]
    return np.array([alpha["low"] <= ALPHA <= alpha["high"]])


def whole(data):
    return data


CASES = {
    "`pf.fit` of one vote each: scores": default_of_votes,
    "`PlackettLuce().fit`: scores": luce_fit,
    "`PlackettLuce().mle`: scores": luce_mle,
    "`Mallows().fit`: α": partial(alpha_covered, whole, pf.Mallows()),
    "`Mallows().fit` of 8 pairs each with mistakes, as whole people: α": partial(
        alpha_covered, partial(pf.simulate.pairs, size=8, theta=0.1, seed=1), pf.Mallows()
    ),
}


def table(options):
    yield manual.heading("Fit", *DESIGNS)
    repeats = max(2, round(REPEATS * options.scale))
    seeds = range(options.seed * repeats, (options.seed + 1) * repeats)
    with manual.pool() as pool:
        for name, covered in CASES.items():
            shares = [np.mean(list(pool.map(partial(covered, each), seeds))) for each in DESIGNS]
            yield manual.line(name, *(f"{100 * share:.1f}" for share in shares))


TABLES = {"weights": table}
