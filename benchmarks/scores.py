"""The score models and Kemeny's rule on one thread, beside choix and evalica."""

import numpy as np
import pandas as pd
from manual import heading, line
from measuring import SEED, best_of, main, peer, real, shown, sized, spread, timed, versus
from threadpoolctl import threadpool_limits

import preflearn as pf
from preflearn import simulate

ROUNDS = 200
COLUMNS = "Ours", "Ratio", "Largest difference"


def battles(left, right, left_won, tie):
    """One row for each battle, as winner and loser."""
    sides = {"winner": left.where(left_won, right), "loser": right.where(left_won, left)}
    return pd.DataFrame(sides | {"tie": tie}).reset_index(drop=True)


def beside_evalica(name, table, rounds):
    import evalica

    model = pf.BradleyTerry(ties="half")
    outcomes = [evalica.Winner.Draw if tie else evalica.Winner.X for tie in table["tie"]]
    # The peer is quickest on plain lists, and making them is not timed.
    given = table["winner"].tolist(), table["loser"].tolist(), outcomes
    theirs, answer = best_of(evalica.bradley_terry, *given)
    ours, found = best_of(lambda: model.mle(pf.Comparisons(table)))
    logs = np.log(answer.scores)
    gap = (found.scores - logs + logs.mean()).abs().max()
    yield line(f"`mle`, {name}", *versus(theirs, ours), f"{gap:.0e}")

    options = {"n_resamples": rounds, "bootstrap_method": "percentile", "random_state": 1}
    theirs = timed(evalica.bootstrap, evalica.bradley_terry, *given, **options)[0]
    ours = best_of(lambda: model.fit(pf.Comparisons(table), seed=1, threads=1).score_table())[0]
    # It fits the whole data once as well.
    yield line(f"Intervals, {name}", *versus(theirs * (ROUNDS + 1) / (rounds + 1), ours), "")


def against_evalica():
    yield heading("Bradley-Terry", peer("evalica"), *COLUMNS)
    arena = pd.read_csv(real("pairwise/chatbot_arena_counts.csv"))
    arena = arena.loc[arena.index.repeat(arena["count"])]
    arena = arena.sample(frac=sized(1, 0.03), random_state=1)
    won, tie = arena.winner == "model_a", arena.winner.str.startswith("tie")
    table = battles(arena.model_a, arena.model_b, won, tie)
    yield from beside_evalica(f"{len(table):,} Arena battles", table, 2)
    crowd = pd.read_csv(real("pairwise/llmfao_crowd.csv"))
    table = battles(crowd.left, crowd.right, crowd.winner == "left", crowd.winner == "tie")
    yield from beside_evalica(f"{len(table):,} LLMFAO comparisons", table, sized(ROUNDS, 2))


def against_choix():
    yield heading("Plackett-Luce", peer("choix"), *COLUMNS)
    import choix

    tables = {
        "5,000 × 10": simulate.plackett_luce(10, sized(5000, 50), seed=1).to_table(),
        "NASCAR": pd.read_csv(real("rankings/nascar_2002.csv")).iloc[:, :83],
    }
    for name, table in tables.items():
        ranks, n = table.to_numpy(), table.shape[1]
        lists = [np.argsort(each)[: np.isfinite(each).sum()].tolist() for each in ranks]
        solvers = choix.ilsr_rankings, choix.mm_rankings
        runs = (best_of(solve, n, lists, tol=1e-6) for solve in solvers)
        theirs, answer = min(runs, key=lambda run: run[0])
        ours, found = best_of(lambda t=table: pf.PlackettLuce().mle(pf.Rankings(t, "unseen")))
        gap = np.abs(found.scores - answer + answer.mean()).max()
        yield line(f"`mle`, {name}", *versus(theirs, ours), f"{gap:.0e}")


def many_items():
    teams = sized(100_000, 50)
    games = simulate.bradley_terry(spread(teams), 100 * teams, seed=1)
    lists = simulate.plackett_luce(spread(100), sized(2000, 50), top=20, seed=1)
    panel = simulate.thurstone(20, sized(100, 5), seed=1)
    contests = simulate.mallows_bradley_terry(spread(sized(60, 8), 0.05), 100, seed=1)
    yield heading("Call", "Data", "Time", labels=2)
    name = f"{teams:,} items, {100 * teams:,} comparisons"
    yield line("`BradleyTerry().mle`", name, shown(*best_of(pf.BradleyTerry().mle, games)))
    for model, name, data in (
        (pf.PlackettLuce(), "2,000 × 100, top 20", lists),
        (pf.Thurstone(), "100 × 20", panel),
        (pf.MallowsBradleyTerry(), "100 × 60", contests),
    ):
        run = best_of(model.fit, data, seed=1, threads=1, max_seconds=sized(20, 1))
        yield line(f"`{model!r}.fit`", name, shown(*run))
    yield from hard_fits()


def hard_fits():
    """On every core, from a fresh seed. Mallows's rankings suit neither model."""
    crowd, panel, n = sized((2000, 200, 100), (20, 10, 6))
    own = simulate.hierarchical_bradley_terry(20, crowd, seed=SEED)
    consistent = simulate.pairs(simulate.mallows(crowd, 20, seed=SEED), 20, seed=SEED)
    nearly_random = simulate.mallows(panel, n, alpha=0.5, seed=SEED)
    for model, name, data in (
        (pf.HierarchicalBradleyTerry(), "2,000 × 20, 20 pairs each", own),
        (pf.HierarchicalBradleyTerry(), "The same from Mallows", consistent),
        (pf.Thurstone(), "200 × 100", simulate.thurstone(n, panel, seed=SEED)),
        (pf.Thurstone(), "The same from Mallows, nearly at random", nearly_random),
    ):
        run = timed(model.fit, data, seed=SEED, max_seconds=sized(60, 2))
        yield line(f"`{model!r}.fit`, on every core", f"{name} (seed {SEED})", shown(*run))


def kemeny():
    yield heading("21 rankings", "Items", "Time", "Distance", "Lower bound")
    for name, sd in ("Agreeing", 1), ("Random", 0):
        for n in sized((30, 100), (10,)):
            data = simulate.plackett_luce(spread(n, sd), 21, seed=1)
            seconds, found = best_of(pf.Kemeny().fit, data, seed=1, max_seconds=10)
            yield line(name, n, shown(seconds), f"{found.distance:,}", f"{found.lower_bound:,}")


TABLES = {
    "evalica": against_evalica,
    "choix": against_choix,
    "many-items": many_items,
    "kemeny": kemeny,
}

if __name__ == "__main__":
    with threadpool_limits(1):
        main(TABLES)
