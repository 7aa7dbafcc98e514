"""Whether intervals hold where votes belong together. `calibration.py` runs these tables."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import manual
import numpy as np
import pandas as pd
from measuring import real
from populations import SIMULATED
from scipy.special import expit

import preflearn as pf

REPEATS = 60
RESAMPLES = 200
EVERYONE = 40_000
PRIOR = 0.25
MODEL = pf.BradleyTerry()


class Votes(NamedTuple):
    """Comparisons whose `columns` have the units."""

    table: pd.DataFrame
    n_items: int
    columns: list[str]

    def data(self):
        return pf.Comparisons(self.table, items=range(self.n_items))


def voted(random, tastes, judges, prompt_tastes=None):
    """A vote on a random pair by each of `judges`, who are rows of `tastes`."""
    n_items = tastes.shape[1]
    a = random.integers(n_items, size=len(judges))
    b = (a + random.integers(1, n_items, size=len(judges))) % n_items
    gaps = tastes[judges, a] - tastes[judges, b]
    table = {"assessor": judges}
    if prompt_tastes is not None:
        prompts = table["prompt"] = random.integers(len(prompt_tastes), size=len(judges))
        gaps += prompt_tastes[prompts, a] - prompt_tastes[prompts, b]
    won = random.random(len(judges)) < expit(gaps)
    outcomes = {"winner": np.where(won, a, b), "loser": np.where(won, b, a)}
    return Votes(pd.DataFrame(table | outcomes), n_items, list(table))


def panel(random, everyone=False, *, judges=10, each=200, n_items=8, sd=0.7, prompts=0):
    """Judges whose tastes have this `sd`, which may differ by item. So have those of prompts."""
    if everyone:
        judges = EVERYONE
        each = n_items
        prompts = EVERYONE if prompts else 0
    tastes = np.linspace(1, -1, n_items) + sd * random.normal(size=(judges, n_items))
    prompt_tastes = sd * random.normal(size=(prompts, n_items)) if prompts else None
    return voted(random, tastes, np.repeat(np.arange(judges), each), prompt_tastes)


def one_busy_judge(random, everyone=False):
    if everyone:
        return panel(random, everyone)
    tastes = np.linspace(1, -1, 8) + 0.7 * random.normal(size=(201, 8))
    return voted(random, tastes, np.repeat(np.arange(201), [2000] + 200 * [5]))


@cache
def llmfao():
    data = pf.read(real("pairwise/llmfao_crowd.csv"))
    columns = {"winner": data.winners, "loser": data.losers, "tie": data.ties}
    columns |= {"assessor": data.assessor_codes, "prompt": data.covariates["prompt"]}
    if data.first.any():
        columns["first"] = np.where(data.first > 0, data.winners, data.losers)
    return pd.DataFrame(columns), data.n_items


def resampled(random, everyone=False, *, column):
    """As many workers or prompts as the file has, drawn from it. One drawn twice is two."""
    table, n_items = llmfao()
    table = table.drop(columns={"assessor": "prompt", "prompt": "assessor"}[column])
    if not everyone:
        units = [rows for _, rows in table.groupby(column)]
        drawn = random.integers(len(units), size=len(units))
        table = pd.concat(units[old].assign(**{column: new}) for new, old in enumerate(drawn))
    return Votes(table.reset_index(drop=True), n_items, [column])


ONE_DIVISIVE = np.where(np.arange(30) == 15, 1.5, 0)
CASES: dict[str, Callable[..., Votes]] = {
    "10 judges × 200 votes": panel,
    "The same, if the judges are alike": partial(panel, sd=0),
    "4 judges × 200 votes": partial(panel, judges=4),
    "10 judges × 600 votes on 60 items": partial(panel, each=600, n_items=60),
    "The same, if they are alike": partial(panel, each=600, n_items=60, sd=0),
    "The same on 30 items, of which one divides them": partial(
        panel, each=600, n_items=30, sd=ONE_DIVISIVE
    ),
    "1 judge with 2,000 votes, and 200 with 5": one_busy_judge,
    "20 judges × 150 votes, on 15 prompts": partial(panel, judges=20, each=150, prompts=15),
    "LLMFAO by worker": partial(resampled, column="assessor"),
    "LLMFAO by prompt": partial(resampled, column="prompt"),
}


def ranks_of(scores):
    return (-scores).argsort(axis=-1).argsort(axis=-1) + 1


@cache
def truth(name):
    """The scores that all judges and prompts together would give."""
    votes = CASES[name](np.random.default_rng(0), everyone=True)
    return MODEL.mle(votes.data()).scores.to_numpy()


def half_win_scores(votes, weights):
    """Newton's method, with a tie as half a win. A weak prior keeps the scores finite."""
    table, n = votes.table, votes.n_items
    halves = 0.5 * np.asarray(table.get("tie", 0))
    cells = table["winner"].to_numpy() * n + table["loser"].to_numpy()
    wins = np.bincount(cells, weights * (1 - halves), n * n).reshape(n, n)
    wins += np.bincount(cells, weights * halves, n * n).reshape(n, n).T
    scores = np.zeros(n)
    for _ in range(5):
        chances = expit(scores[:, None] - scores)
        gradient = (wins - (wins + wins.T) * chances).sum(axis=1) - PRIOR * scores
        curvatures = (wins + wins.T) * chances * (1 - chances)
        scores += np.linalg.solve(np.diag(curvatures.sum(axis=1) + PRIOR) - curvatures, gradient)
    return scores


def bootstrap_widths(random, votes, fit):
    """The mean widths of the 95% intervals of scores and of ranks, from drawing the units again."""
    weights = np.ones((RESAMPLES, len(votes.table)))
    for column in votes.columns:
        codes, units = pd.factorize(votes.table[column])
        chances = np.full(len(units), 1 / len(units))
        weights *= random.multinomial(len(units), chances, RESAMPLES)[:, codes]
    draws = np.array([half_win_scores(votes, each) for each in weights])
    # With Davidson's ties, small gaps are this many times those of half wins.
    scale = 1 + fit.draws["tie"].mean() / 2 if "tie" in fit.draws else 1
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    first, last = np.quantile(ranks_of(draws), [0.025, 0.975], axis=0, method="inverted_cdf")
    return scale * np.mean(high - low), np.mean(last - first + 1)


class Sample(NamedTuple):
    scores_covered: float
    ranks_covered: float
    score_width: float
    rank_width: float


def measured(fit, true):
    scores = fit.score_table().reindex(fit.items)
    ranks = fit.consensus().reindex(fit.items)
    return Sample(
        np.mean((scores["low"] <= true) & (true <= scores["high"])),
        np.mean((ranks["low"] <= ranks_of(true)) & (ranks_of(true) <= ranks["high"])),
        np.mean(scores["high"] - scores["low"]),
        np.mean(ranks["high"] - ranks["low"] + 1),
    )


def one_sample(name, seed):
    random = np.random.default_rng([seed, 1])
    votes = CASES[name](random)
    data = votes.data()
    default = pf.fit(data, seed=seed, threads=1)
    exact = MODEL.fit(data, seed=seed, threads=1, errors_by=[])
    bootstrap = Sample(np.nan, np.nan, *bootstrap_widths(random, votes, exact))
    return measured(default, truth(name)), measured(exact, truth(name)), bootstrap


def seeds_of(options):
    repeats = max(2, round(REPEATS * options.scale))
    return range(options.seed * repeats, (options.seed + 1) * repeats)


def coverages(sample):
    return f"{100 * sample.scores_covered:.1f}", f"{100 * sample.ranks_covered:.1f}"


def beside_exact(default, exact):
    return ", ".join(coverages(exact)), f"{default.score_width / exact.score_width:.2f}×"


def dependence_table(options):
    yield manual.heading(
        "Votes", "Scores", "Ranks", "Width to a bootstrap's", "`errors_by=[]`", "Width to that"
    )
    llmfao()
    with manual.pool() as pool:
        for name in CASES:
            means = np.mean(list(pool.map(partial(one_sample, name), seeds_of(options))), axis=0)
            default, exact, bootstrap = (Sample(*each) for each in means)
            scores = default.score_width / bootstrap.score_width
            ranks = default.rank_width / bootstrap.rank_width
            widths = f"{scores:.2f}×, {ranks:.2f}×"
            yield manual.line(name, *coverages(default), widths, *beside_exact(default, exact))


def subsets(random, name, people, n_items=60, length=12):
    """Rankings of random subsets, so sparse that the default is Plackett-Luce."""
    tastes = SIMULATED[name](random, people, np.linspace(1, -1, n_items))
    shown = random.random(tastes.shape).argsort(axis=1)[:, :length]
    order = (-np.take_along_axis(tastes, shown, axis=1)).argsort(axis=1)
    orders = np.take_along_axis(shown, order, axis=1).tolist()
    return pf.Rankings.from_orderings(orders, items=range(n_items), unranked="unseen")


@cache
def subset_truth(name):
    everyone = subsets(np.random.default_rng(0), name, EVERYONE)
    return pf.PlackettLuce().mle(everyone).scores.to_numpy()


def one_subset_sample(name, seed):
    data = subsets(np.random.default_rng([seed, 1]), name, people=100)
    fits = (pf.fit(data, seed=seed, threads=1), pf.PlackettLuce().fit(data, seed=seed, threads=1))
    return [measured(fit, subset_truth(name)) for fit in fits]


def subset_table(options):
    yield manual.heading("Population", "Scores", "Ranks", "`PlackettLuce()`", "Width to that")
    with manual.pool() as pool:
        for name in SIMULATED:
            samples = list(pool.map(partial(one_subset_sample, name), seeds_of(options)))
            default, exact = (Sample(*each) for each in np.mean(samples, axis=0))
            yield manual.line(name, *coverages(default), *beside_exact(default, exact))


TABLES = {"dependent": dependence_table, "subsets": subset_table}
