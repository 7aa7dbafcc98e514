"""How many comparisons `suggest` needs against random pairs, and how long a suggestion takes.

    python benchmarks/questions.py [seeds]

Fifty items have normal scores, and answers follow Bradley-Terry. Accuracy is the share of the true
top 5 among the five items that are likeliest to be in it, averaged over seeds.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import preflearn as pf
from preflearn.cli.ask import SURE
from preflearn.interview import Interview
from preflearn.io.answers import AnswerFile

ITEMS, TOP, SPREAD, BATCH = 50, 5, 1.5, 25
MOST_SUGGESTED = 600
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


def against_random(seeds):
    guided, blind = map(np.array, zip(*map(one_study, range(seeds)), strict=True))
    sizes = np.arange(1, guided.shape[1] + 1) * BATCH
    resamples = np.random.default_rng(0).integers(seeds, size=(400, seeds))
    print(f"| Top 5 of 50 found ({seeds} seeds) | Suggested | Random | Ratio (90% interval) |")
    print("|---|---:|---:|---:|")
    for level in (0.6, 0.7, 0.8):
        ours, theirs = needed(sizes, guided, level), needed(RANDOM_SIZES, blind, level)
        ratios = [
            needed(sizes, guided[some], level) / needed(RANDOM_SIZES, blind[some], level)
            for some in resamples
        ]
        low, high = np.nanquantile(ratios, [0.05, 0.95], method="nearest")
        ratio = f"{ours / theirs:.2f} ({low:.2f} to {high:.2f})"
        print(f"| {level:.0%} | {ours:,.0f} | {theirs:,.0f} | {ratio} |")


def milliseconds(call):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return f"{1000 * min(times):,.0f} ms"


def waits():
    print("\n| Items | Comparisons | One suggestion | Fitting afresh |\n|---:|---:|---:|---:|")
    for n in (10, 50, 500):
        random = np.random.default_rng(n)
        answers = answered(random, random.normal(0, SPREAD, n), random_pairs(random, 10 * n, n))
        fit = fitted(answers, n)
        asking = milliseconds(lambda fit=fit: fit.suggest(top=TOP))
        fitting = milliseconds(lambda answers=answers, n=n: fitted(answers, n))
        print(f"| {n} | {10 * n:,} | {asking} | {fitting} |")


def one_interview(n, slip, top, sure, seed):
    """Questions asked, whether the result is exactly right, and seconds for each question."""
    random, start = np.random.default_rng(seed), time.process_time()
    with TemporaryDirectory() as folder:
        items = [str(each) for each in random.permutation(n)]
        interview = Interview(items, AnswerFile(Path(folder, "answers.csv")), top, sure, seed)
        while pair := interview.next_pair():
            interview.record(*sorted(pair, key=int, reverse=bool(random.random() < slip)))
    count, seconds = len(interview.answers), time.process_time() - start
    order = [int(item) for item in interview.result().consensus().index]
    right = order == list(range(n)) if top is None else max(order[:top]) < top
    return count, right, seconds / count


def interviews(
    seeds, sure=SURE, cases=((10, 0, None), (10, 0.05, None), (20, 0.05, None), (50, 0.05, 5))
):
    print("\n| `ask`: items | Slips | Goal | Questions | Exactly right | Each question |")
    print("|---:|---:|---|---:|---:|---:|")
    for n, slip, top in cases:
        each = [one_interview(n, slip, top, sure, seed) for seed in range(seeds)]
        count, right, seconds = np.mean(each, axis=0)
        goal = f"top {top}" if top else "whole order"
        print(
            f"| {n} | {slip:.0%} | {goal} | {count:.0f} | {right:.0%} | {1000 * seconds:.0f} ms |"
        )


if __name__ == "__main__":
    waits()
    print()
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    against_random(count)
    interviews(count // 4 + 1)
