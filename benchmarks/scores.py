"""Times the score models and voting rules on one thread, beside choix and evalica.

python benchmarks/scores.py [peers] [large] [others] [updates] [coverage] [kemeny]
"""

import sys

import numpy as np
import pandas as pd
from measuring import DATA, best_of, heading, row
from threadpoolctl import threadpool_limits

import preflearn as pf
from preflearn import simulate

ROUNDS = 200


def battles(left, right, left_won, tie):
    """One row for each battle, as winner and loser."""
    sides = {"winner": left.where(left_won, right), "loser": right.where(left_won, left)}
    return pd.DataFrame(sides | {"tie": tie}).reset_index(drop=True)


def against_evalica():
    import evalica

    arena = pd.read_csv(DATA / "pairwise/chatbot_arena_counts.csv")
    arena = arena.loc[arena.index.repeat(arena["count"])].sample(frac=1, random_state=1)
    crowd = pd.read_csv(DATA / "pairwise/llmfao_crowd.csv")
    tables = {
        "Arena": battles(
            arena.model_a,
            arena.model_b,
            arena.winner == "model_a",
            arena.winner.str.startswith("tie"),
        ),
        "LLMFAO": battles(crowd.left, crowd.right, crowd.winner == "left", crowd.winner == "tie"),
    }
    model = pf.BradleyTerry(ties="half")
    for name, table in tables.items():
        outcomes = [evalica.Winner.Draw if tie else evalica.Winner.X for tie in table["tie"]]
        # The peer is quickest on plain lists, and making them is not timed.
        given = table["winner"].tolist(), table["loser"].tolist(), outcomes
        theirs, peer = best_of(lambda given=given: evalica.bradley_terry(*given), 2)
        ours, found = best_of(lambda table=table: model.mle(pf.Comparisons(table)), 7)
        logs = np.log(peer.scores)
        gap = float((found.scores - logs + logs.mean()).abs().max())
        row(f"Bradley-Terry mle, {name}", "evalica", theirs, ours, theirs / ours, gap)
        rounds = 2 if name == "Arena" else ROUNDS
        options = {"n_resamples": rounds, "bootstrap_method": "percentile", "random_state": 1}
        theirs = best_of(
            lambda a=given, k=options: evalica.bootstrap(evalica.bradley_terry, *a, **k), 1
        )[0]
        theirs *= ROUNDS / rounds if rounds == ROUNDS else ROUNDS / (rounds + 1)
        ours = best_of(
            lambda t=table: model.fit(pf.Comparisons(t), seed=1, threads=1).score_table()
        )[0]
        peer = f"evalica, {ROUNDS} bootstrap rounds" + f" (scaled from {rounds})" * (
            rounds < ROUNDS
        )
        row(f"Bradley-Terry posterior, {name}", peer, theirs, ours, theirs / ours, "")


def against_choix():
    import choix

    tables = {
        "5,000 × 10": simulate.plackett_luce(10, 5000, seed=1).to_table(),
        "NASCAR": pd.read_csv(DATA / "rankings/nascar_2002.csv").iloc[:, :83],
    }
    for name, table in tables.items():
        ranks, n = table.to_numpy(), table.shape[1]
        lists = [np.argsort(each)[: np.isfinite(each).sum()].tolist() for each in ranks]
        theirs, peer = min(
            (
                best_of(lambda s=solve, a=(n, lists): s(*a, tol=1e-6), 2)
                for solve in (choix.ilsr_rankings, choix.mm_rankings)
            ),
            key=lambda pair: pair[0],
        )
        ours, found = best_of(lambda t=table: pf.PlackettLuce().mle(pf.Rankings(t, "unseen")), 5)
        gap = float(np.abs(found.scores - peer + peer.mean()).max())
        row(f"Plackett-Luce mle, {name}", "choix", theirs, ours, theirs / ours, gap)


def peers():
    heading("Work", "Peer", "Peer (s)", "preflearn (s)", "Ratio", "Largest difference")
    for compare in against_evalica, against_choix:
        try:
            compare()
        except (ImportError, FileNotFoundError) as missing:
            print(f"Skipped: {missing}", file=sys.stderr)


def alone(name, model, data, calls=("mle", "fit"), repeats=1):
    for call in calls:
        options = {"seed": 1, "threads": 1} if call == "fit" else {}
        seconds = best_of(lambda c=call, k=options: getattr(model, c)(data, **k), repeats)[0]
        row(f"{type(model).__name__}.{call}", name, seconds)


def spread(n_items, sd=1.0):
    return np.random.default_rng(1).normal(0, sd, n_items)


def large():
    heading("Call", "Data", "Seconds")
    games = simulate.bradley_terry(spread(100_000), 10**7, seed=1)
    alone("100,000 items, 10 million comparisons", pf.BradleyTerry(), games, ["mle"])
    alone("1,000,000 × 10", pf.PlackettLuce(), simulate.plackett_luce(10, 10**6, seed=1))
    graded = simulate.plackett_luce(spread(10_000), 10_000, subset=6, seed=1)
    alone("10,000 items, each in about 6 rankings of 6", pf.PlackettLuce(), graded, ["fit"])
    lists = simulate.plackett_luce(spread(100), 2000, top=20, seed=1)
    alone("2,000 × 100, top 20", pf.PlackettLuce(), lists, repeats=2)


def others():
    heading("Call", "Data", "Seconds")
    for people, n in (50, 8), (5000, 10), (100, 40):
        data = simulate.thurstone(n, people, seed=1)
        alone(f"{people:,} × {n}", pf.Thurstone(), data, repeats=1 + (n == 8))
    for people, n in (50, 8), (5000, 10), (50, 20), (100, 60):
        data = simulate.mallows_bradley_terry(spread(n, 3 / n), people, seed=1)
        alone(f"{people:,} × {n}", pf.MallowsBradleyTerry(), data, repeats=1 + (n == 8))
    for people, n, each in (30, 10, 20), (1000, 50, 30):
        data = simulate.hierarchical_bradley_terry(n, people, each, seed=1)
        name = f"{people:,} assessors, {n} items, {each} comparisons each"
        alone(name, pf.HierarchicalBradleyTerry(), data, ["fit"], 1 + (n == 10))
    ballots = simulate.plackett_luce(10, 10**6, seed=1)
    row("Borda.fit", "1,000,000 × 10", best_of(lambda: pf.Borda().fit(ballots))[0])


def updates():
    heading("Model", "Data", "Fit afresh (s)", "Update with 1% more (s)", "Ratio")
    few, many = spread(10, 0.3), spread(10_000)
    cases = [
        (pf.Thurstone(), "5,000 × 10", lambda k: simulate.thurstone(10, 50 * k, seed=k)),
        (
            pf.PlackettLuce(),
            "50,000 × 20",
            lambda k: simulate.plackett_luce(20, 500 * k, seed=k),
        ),
        (
            pf.MallowsBradleyTerry(),
            "1,000 × 18",
            lambda k: simulate.mallows_bradley_terry(spread(18, 0.2), 10 * k, seed=k),
        ),
        (
            pf.PlackettLuce(),
            "10,000 items, each in about 6 rankings of 6",
            lambda k: simulate.plackett_luce(many, 100 * k, subset=6, seed=k),
        ),
        (
            pf.BradleyTerry(),
            "2,000 items, 40,000 comparisons",
            lambda k: simulate.bradley_terry(many[:2000], 400 * k, seed=k),
        ),
        (
            pf.HierarchicalBradleyTerry(),
            "300 assessors, 10 items, 20 comparisons each",
            lambda k: simulate.hierarchical_bradley_terry(few, 3 * k, 20, seed=k),
        ),
    ]
    for model, name, draw in cases:
        first, more = draw(100), draw(1)
        fit = model.fit(first, seed=1, threads=1)
        afresh = best_of(lambda m=model, d=[first, more]: m.fit(d, seed=1, threads=1), 1)[0]
        update = best_of(lambda f=fit, d=more: f.update(d), 1)[0]
        row(type(model).__name__, name, afresh, update, afresh / update)


def coverage():
    """Of default 95% intervals, on 300 items with normal scores, over 10 data sets."""
    heading("Model", "Each item is in", "Sd of scores", "Scores covered", "Ranks covered")
    for model, name, rows, size in (
        (pf.PlackettLuce(), "6 rankings of 6", 300, 6),
        (pf.BradleyTerry(), "12 comparisons", 1800, 2),
    ):
        for sd in 0.3, 1.0, 2.0, 3.0:
            hits = []
            for seed in range(10):
                truth = pd.Series(np.random.default_rng(seed).normal(0, sd, 300))
                data = simulate.plackett_luce(truth.to_numpy(), rows, subset=size, seed=seed + 10)
                fit = model.fit(data, seed=seed, threads=1)
                each = (
                    (truth - truth.mean(), fit.score_table().sort_index()),
                    (truth.rank(ascending=False), fit.consensus().sort_index()),
                )
                hits.append([true.between(at["low"], at["high"]).mean() for true, at in each])
            row(type(model).__name__, name, sd, *np.mean(hits, axis=0))


def kemeny():
    heading("Items", "Rankings", "Seconds", "Distance", "Lower bound", "Unique")
    pf.Kemeny().fit(simulate.plackett_luce(np.zeros(8), 5, seed=1))
    for n, sd, name in (
        (30, 1, "agreeing"),
        (30, 0, "random"),
        (100, 1, "agreeing"),
        (100, 0, "random"),
    ):
        data = simulate.plackett_luce(spread(n, sd), 21, seed=1)
        seconds, found = best_of(lambda data=data: pf.Kemeny().fit(data, max_seconds=20), 1)
        row(
            str(n),
            f"21, {name}",
            seconds,
            *map(str, [found.distance, found.lower_bound, found.unique]),
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        for topic in peers, large, others, updates, coverage, kemeny:
            if topic.__name__ in sys.argv or len(sys.argv) == 1:
                topic()
