"""How many comparisons `suggest` needs against random pairs, and how long a suggestion takes.

Fifty items have normal scores, and answers follow Bradley-Terry. Accuracy is the share of the true
top 5 among the five items that are likeliest to be in it, averaged over seeds.
"""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from manual import heading, line, pool
from measuring import best_of, main, shown, sized

import preflearn as pf
from preflearn.cli.ask import SURE
from preflearn.io.answers import AnswerFile
from preflearn.workflows.interview import Interview

ITEMS, TOP, SPREAD, BATCH = 50, 5, 1.5, 25
SEEDS, MOST_SUGGESTED = sized((30, 600), (2, 100))
RANDOM_SIZES = [100, 200, 300, 400, 600, 800, 1200, 1600, 2400, 3200, 4800]


def random_pairs(random, count, n=ITEMS):
    a = random.integers(n, size=count)
    return np.array([a, (a + random.integers(1, n, size=count)) % n])


def answered(random, scores, pairs):
    gaps = scores[pairs[0]] - scores[pairs[1]]
    return np.where(random.logistic(size=len(gaps)) < gaps, pairs, pairs[::-1])


def fitted(answers, n=ITEMS):
    data = pf.Comparisons({"winner": answers[0], "loser": answers[1]}, range(n))
    return pf.BradleyTerry().fit(data, seed=1, threads=1)


def accuracy(fit, scores):
    return np.isin(fit.top_k(TOP).nlargest(TOP).index, np.argsort(-scores)[:TOP]).mean()


def one_study(seed):
    """Accuracy after each batch of suggestions, and at each of `RANDOM_SIZES`."""
    random = np.random.default_rng(seed)
    scores = random.normal(0, SPREAD, ITEMS)
    blind = answered(random, scores, random_pairs(random, RANDOM_SIZES[-1]))
    answers, guided = blind[:, :BATCH], []
    while answers.shape[1] <= MOST_SUGGESTED:
        fit = fitted(answers)
        guided.append(accuracy(fit, scores))
        pairs = fit.suggest(BATCH, top=TOP)[["a", "b"]].to_numpy().T
        answers = np.hstack([answers, answered(random, scores, pairs)])
    return guided, [accuracy(fitted(blind[:, :size]), scores) for size in RANDOM_SIZES]


def needed(sizes, curves, level):
    """Where the mean curve first reaches a level."""
    return np.interp(level, np.maximum.accumulate(np.mean(curves, axis=0)), sizes, right=np.inf)


def against_random():
    with pool() as workers:
        guided, blind = map(np.array, zip(*workers.map(one_study, range(SEEDS)), strict=True))
    sizes = np.arange(1, guided.shape[1] + 1) * BATCH
    resamples = np.random.default_rng(0).integers(SEEDS, size=(400, SEEDS))
    yield heading("Share of the top 5 found", "Suggested", "Random", "Ratio (90% interval)")
    for level in (0.6, 0.7, 0.8):
        ours, theirs = needed(sizes, guided, level), needed(RANDOM_SIZES, blind, level)
        ratios = [
            needed(sizes, guided[some], level) / needed(RANDOM_SIZES, blind[some], level)
            for some in resamples
        ]
        low, high = np.nanquantile(ratios, [0.05, 0.95], method="nearest")
        ratio = f"{ours / theirs:.2f} ({low:.2f} to {high:.2f})"
        yield line(f"{level:.0%}", f"{ours:,.0f}", f"{theirs:,.0f}", ratio)


def waits():
    yield heading("Items", "Comparisons", "One suggestion", "Fitting afresh", labels=0)
    for n in sized((10, 50, 500), (10,)):
        random = np.random.default_rng(n)
        answers = answered(random, random.normal(0, SPREAD, n), random_pairs(random, 10 * n, n))
        fitting, fit = best_of(fitted, answers, n)
        yield line(n, f"{10 * n:,}", shown(best_of(fit.suggest, top=TOP)[0]), shown(fitting))


def one_interview(n, slip, top, seed):
    """Questions asked, whether the result is exactly right, and seconds for each question."""
    random, start = np.random.default_rng(seed), time.process_time()
    with TemporaryDirectory() as folder:
        items = [str(each) for each in random.permutation(n)]
        interview = Interview(items, AnswerFile(Path(folder, "answers.csv")), top, SURE, seed)
        while pair := interview.next_pair():
            interview.record(*sorted(pair, key=int, reverse=bool(random.random() < slip)))
    count, seconds = len(interview.answers), time.process_time() - start
    order = [int(item) for item in interview.result().consensus().index]
    right = order == list(range(n)) if top is None else max(order[:top]) < top
    return count, right, seconds / count


def interviews():
    yield heading("Goal", "Items", "Slips", "Questions", "Exactly right", "Each question")
    cases = (10, 0, None), (10, 0.05, None), (20, 0.05, None), (50, 0.05, 5)
    for n, slip, top in sized(cases, [(4, 0.05, None), (6, 0.05, 2)]):
        # A short interview first loads the kernels.
        with pool(partial(one_interview, 4, slip, top and 2, 0)) as workers:
            each = list(workers.map(partial(one_interview, n, slip, top), range(sized(10, 2))))
        count, right, seconds = np.mean(each, axis=0)
        goal = f"Top {top}" if top else "Whole order"
        yield line(goal, n, f"{slip:.0%}", f"{count:.0f}", f"{right:.0%}", shown(seconds))


TABLES = {"suggestions": against_random, "waits": waits, "ask": interviews}

if __name__ == "__main__":
    main(TABLES)
