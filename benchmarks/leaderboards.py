"""Leaderboards: bought votes, margins, judges who differ, and teams."""

import time

import numpy as np
import pandas as pd
from manual import heading, line
from measuring import figure, main, peer, real, sized
from scipy.special import expit, logit, ndtr

import preflearn as pf

SEASONS = range(2015, 2020)
SIGMA = 0.6


def as_comparisons(votes):
    right = votes["winner"] == "right"
    table = {
        "winner": votes["left"].where(~right, votes["right"]),
        "loser": votes["right"].where(~right, votes["left"]),
        "tie": votes["winner"] == "tie",
        "first": votes["left"],
        "assessor": votes["worker"].astype(str),
        "prompt": votes["prompt"],
    }
    return pf.Comparisons(pd.DataFrame(table))


def shills():
    crowd = pd.read_csv(real("pairwise/llmfao_crowd.csv"))
    order = pf.fit(as_comparisons(crowd), seed=1).consensus().index
    favourite = order[40]
    random = np.random.default_rng(0)
    yield heading("Workers × votes", "Won", "`pf.fit`", "`BradleyTerry()`")
    for workers, each, share in [
        (1, 150, 1),
        (5, 30, 1),
        (10, 15, 1),
        (1, 150, 0.8),
        (1, 3000, 0.65),
    ]:
        count = workers * each
        rivals = random.choice(order.drop(favourite), count)
        on_left = random.random(count) < 0.5
        bought = {
            "left": np.where(on_left, favourite, rivals),
            "right": np.where(on_left, rivals, favourite),
            "winner": np.where(on_left == (random.random(count) < share), "left", "right"),
            "worker": [f"new {vote % workers}" for vote in range(count)],
            "prompt": random.choice(crowd["prompt"].unique(), count),
        }
        data = as_comparisons(pd.concat([crowd, pd.DataFrame(bought)], ignore_index=True))
        fits = pf.fit(data, seed=1), pf.BradleyTerry().fit(data, seed=1)
        places = (str(fit.consensus()["rank"][favourite]) for fit in fits)
        yield line(f"{workers} × {each:,}", f"{share:.0%}", *places)


def margins():
    data = pf.read(real("pairwise/international_football.csv.gz"))
    years = data.time.dt.year.to_numpy()
    past = pf.Comparisons(data.take((years >= sized(2010, 2022)) & (years <= 2023)).to_table())
    later = data.take(np.isin(years, [2024, 2025])).to_table()
    later = later[later["winner"].isin(past.items) & later["loser"].isin(past.items)]
    fixtures = later.rename(columns={"winner": "a", "loser": "b"})
    yield heading(f"Log loss on {len(later):,} matches", "With margins", "Without")
    methods = {
        "`DynamicBradleyTerry().mle`": lambda **options: pf.DynamicBradleyTerry(**options).mle(
            past
        ),
        "`BradleyTerry().fit`": lambda **options: pf.BradleyTerry(**options).fit(past, seed=1),
    }
    for name, method in methods.items():
        chances = (method(margins=use).outcome_probabilities(fixtures) for use in (True, False))
        losses = (-np.log(each["tie"].where(later["tie"], each["win"])).mean() for each in chances)
        yield line(name, *(f"{loss:.4f}" for loss in losses))


def judges():
    name = peer("crowd-kit")
    from crowdkit.aggregation.pairwise.noisy_bt import NoisyBradleyTerry

    tables = [pd.read_csv(real("pairwise/llmfao_crowd.csv"))]
    for judge in ("gpt3", "gpt4"):
        tables.append(
            pd.read_csv(real(f"pairwise/{judge}-crowd-comparisons.csv")).assign(worker=judge)
        )
    votes = pd.concat(tables, ignore_index=True).query("winner != 'tie'").astype({"worker": str})
    held_out = np.random.default_rng(0).random(len(votes)) < 0.2
    train, test = votes[~held_out], votes[held_out]

    fit = pf.fit(as_comparisons(train), seed=1)
    fixtures = pd.DataFrame({"a": test["left"], "b": test["right"], "first": test["left"]})
    winners = train["left"].where(train["winner"] == "left", train["right"])
    noisy = NoisyBradleyTerry().fit(train.assign(label=winners).astype(object))
    skills = test["worker"].map(noisy.skills_).fillna(noisy.skills_.mean())
    gaps = test["left"].map(logit(noisy.scores_)) - test["right"].map(logit(noisy.scores_))
    by_judge = fixtures.assign(assessor=test["worker"])
    left_wins = {
        "`pf.fit`, told the judge": fit.outcome_probabilities(by_judge)["win"],
        "`pf.fit`, for any judge": fit.outcome_probabilities(fixtures)["win"],
        f"{name}, `NoisyBradleyTerry`": skills * expit(gaps)
        + (1 - skills) * test["worker"].map(noisy.biases_).fillna(0.5),
    }
    yield heading(f"{len(test):,} votes", "Log loss")
    for method, chances in left_wins.items():
        loss = -np.log(chances.where(test["winner"] == "left", 1 - chances)).mean()
        yield line(method, f"{loss:.3f}")


def seasons(years):
    ids = ["winner1_id", "winner2_id", "loser1_id", "loser2_id"]
    files = (real(f"pairwise/atp_matches_doubles_{year}.csv") for year in years)
    rows = pd.concat(
        pd.read_csv(file, usecols=["tourney_date", *ids], index_col=False) for file in files
    )
    rows = rows[rows[ids].nunique(axis=1) == len(ids)]
    players = rows[ids].astype(int).astype(str).to_numpy()
    dates = pd.to_datetime(rows["tourney_date"].astype(str)).to_numpy()
    return pd.DataFrame(
        {"winner": players[:, :2].tolist(), "loser": players[:, 2:].tolist(), "time": dates}
    )


def by_trueskill(past, later):
    from trueskillthroughtime import Gaussian, History

    days = ((past["time"] - past["time"].min()).dt.days + 1).tolist()
    history = History(
        past[["winner", "loser"]].to_numpy().tolist(), times=days, sigma=SIGMA, gamma=0.01
    )
    history.convergence(epsilon=0.01, iterations=10, verbose=False)
    latest = {player: curve[-1][1] for player, curve in history.learning_curves().items()}
    skills = [
        [tuple(latest.get(player, Gaussian(0, SIGMA))) for player in winners + losers]
        for winners, losers in zip(later["winner"], later["loser"], strict=True)
    ]
    means, sds = np.moveaxis(skills, 2, 0)
    return ndtr(means @ [1, 1, -1, -1] / np.sqrt((1 + sds**2).sum(axis=1)))


def doubles():
    def ours(fit):
        return lambda past, later: fit(pf.Comparisons(past)).outcome_probabilities(
            later.rename(columns={"winner": "a", "loser": "b"})
        )["win"]

    methods = {
        "`DynamicBradleyTerry().mle`": ours(pf.DynamicBradleyTerry().mle),
        "`pf.fit`": ours(lambda data: pf.fit(data, seed=1, threads=1)),
        peer("trueskillthroughtime"): by_trueskill,
    }
    splits = {year: (seasons(range(year - 3, year)), seasons([year])) for year in SEASONS}
    yield heading("Method", *map(str, SEASONS), "Mean", "Time")
    for name, method in methods.items():
        losses = []
        seconds = []
        for past, later in splits.values():
            start = time.process_time()
            losses.append(-np.log(method(past, later)).mean())
            seconds.append(time.process_time() - start)
        cells = (f"{loss:.4f}" for loss in (*losses, np.mean(losses)))
        yield line(name, *cells, f"{figure(np.median(seconds))} s")


TABLES = {"shills": shills, "margins": margins, "judges": judges, "doubles": doubles}

if __name__ == "__main__":
    main(TABLES)
