"""Forecasts of football, and how the cost of the models of change grows with the periods.

    python benchmarks/change.py [--posterior]

Each year from 2010 is predicted from the years before it. Every method is scored on the same
matches, between teams that it has seen, by the log loss of win, draw or loss. With --posterior the
forecasts come from 17 full posteriors, which takes many minutes, and not from `mle`.
"""

import sys
import time
from pathlib import Path

import numba
import numpy as np
from scipy.optimize import minimize

import preflearn as pf

FOOTBALL = (
    Path(__file__).resolve().parents[2] / "shared/data/pairwise/international_football.csv.gz"
)
FIRST_YEAR = 2010


def losses(scores, home, tie, games):
    """Of each game, averaging the probabilities over any first axis of draws."""
    gaps = np.atleast_2d(scores[..., games.winners] - scores[..., games.losers])
    half = np.exp((gaps + np.reshape(home, (-1, 1)) * games.first) / 2)
    tie = np.reshape(tie, (-1, 1))
    return -np.log((np.where(games.ties, tie, half) / (half + 1 / half + tie)).mean(axis=0))


@numba.njit
def elo_ratings(winners, losers, ties, first, years, n_teams, k, home, debut):
    """The ratings at the start of each year. They are updated after every match."""
    ratings, table = np.full(n_teams, debut), np.zeros((years[-1] + 1, n_teams))
    seen = np.zeros(n_teams, np.bool_)
    for game in range(len(years)):
        if game and years[game] != years[game - 1]:
            table[years[game]] = ratings
        a, b = winners[game], losers[game]
        for team in (a, b):
            if not seen[team]:
                seen[team], ratings[team] = True, debut * (years[game] - years[0]) / 100
        expected = 1 / (1 + np.exp(ratings[b] - ratings[a] - home * first[game]))
        change = k * (1 - ties[game] / 2 - expected)
        ratings[a] += change
        ratings[b] -= change
    return table


def elo_losses(data, years, tests, settings):
    k, home, debut, scale, edge, tie = settings
    columns = data.winners, data.losers, data.ties, data.first, years
    table = elo_ratings(*columns, data.n_items, k, home, debut)
    return np.concatenate(
        [losses(scale * table[y], edge, tie, games) for y, games in tests.items()]
    )


def tuned_elo(data, years, tests):
    """K, home advantage, a newcomer's rating and the link to draws, all tuned on `tests`."""

    def loss(settings):
        return elo_losses(data, years, tests, settings).mean()

    bounds = [(0.01, 1), (0, 2), (-3, 3), (0.3, 4), (0, 2), (0.1, 3)]
    return minimize(loss, [0.2, 0.5, 0, 1.5, 0.8, 0.8], bounds=bounds).x


def games_of(data, years, year):
    seen = np.union1d(data.winners[years < year], data.losers[years < year])
    return data.take((years == year) & np.isin(data.winners, seen) & np.isin(data.losers, seen))


def from_draws(fit, games):
    draws = fit.draws
    scores = draws["scores"].reshape(-1, games.n_items)
    return losses(scores, draws["order_effect"], draws["tie"], games)


def static_losses(past, games):
    return from_draws(pf.BradleyTerry().fit(past, seed=1, min_ess=100), games)


def dynamic_losses(past, games):
    model = pf.DynamicBradleyTerry(period="year")
    if "--posterior" in sys.argv:
        return from_draws(model.fit(past, seed=1).forecast(), games)
    estimate = model.mle(past).forecast()
    return losses(estimate.scores.to_numpy(), estimate.order_effect, estimate.tie, games)


def football():
    data = pf.read(FOOTBALL)
    years = data.time.dt.year.to_numpy().astype(np.int64)
    tests = {year: games_of(data, years, year) for year in range(FIRST_YEAR, years[-1] + 1)}
    earlier = {year: games_of(data, years, year) for year in range(FIRST_YEAR - 15, FIRST_YEAR)}
    found = {}
    for name, method in (("DynamicBradleyTerry", dynamic_losses), ("BradleyTerry", static_losses)):
        each = [method(data.take(years < year), games) for year, games in tests.items()]
        found[name] = np.concatenate(each)
    for name, tuning in (("the 15 years before", earlier), ("the test years", tests)):
        settings = tuned_elo(data, years, tuning)
        found[f"Elo, tuned on {name}"] = elo_losses(data, years, tests, settings)
    ours = found["DynamicBradleyTerry"]
    print(f"| {len(ours):,} matches | Log loss | Above DynamicBradleyTerry (standard error) |")
    print("|---|---:|---:|")
    for name, each in found.items():
        error = (each - ours).std() / np.sqrt(len(ours))
        print(f"| {name} | {each.mean():.4f} | {(each - ours).mean():.4f} ({error:.4f}) |")
    print("\n| All the matches, by year | Seconds |\n|---|---:|")
    model = pf.DynamicBradleyTerry()
    for name, call in (("mle", lambda: model.mle(data)), ("fit", lambda: model.fit(data, seed=1))):
        start = time.perf_counter()
        call()
        print(f"| {name} | {time.perf_counter() - start:.1f} |", flush=True)


def drifting_games(periods):
    return pf.simulate.dynamic_bradley_terry(20, periods, 100, step=0.1, seed=periods)[0]


def drifting_rankings(periods):
    return pf.simulate.dynamic_mallows(20, 10, periods, alpha=4, seed=periods)[0]


def scaling(sizes=(10, 40, 160, 640)):
    """Twenty items and 100 games a period; ten items and 20 rankings a period."""
    print(f"\n| Seconds to convergence | {' | '.join(f'{size} periods' for size in sizes)} |")
    print("|---|" + "---:|" * len(sizes))
    cases = {pf.DynamicBradleyTerry(): drifting_games, pf.DynamicMallows(): drifting_rankings}
    for model, simulated in cases.items():
        model.fit(simulated(3), seed=1)
        cells = []
        for data in map(simulated, sizes):
            start = time.perf_counter()
            model.fit(data, seed=1)
            cells.append(f"{time.perf_counter() - start:.2f}")
        print(f"| {type(model).__name__} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if FOOTBALL.exists():
        football()
    scaling()
