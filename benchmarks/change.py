"""Forecasts of international football, beside Elo ratings.

Each year is predicted from the years before it. Every method is scored on the same matches,
between teams that it has seen, by the log loss of win, draw or loss. None uses the margins.
"""

import numba
import numpy as np
from manual import heading, line
from measuring import main, real, sized
from scipy.optimize import minimize

import preflearn as pf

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


def static_losses(past, games):
    draws = pf.BradleyTerry(margins=False).fit(past, seed=1, min_ess=100).draws
    scores = draws["scores"].reshape(-1, games.n_items)
    return losses(scores, draws["order_effect"], draws["tie"], games)


def dynamic_losses(past, games):
    estimate = pf.DynamicBradleyTerry(period="year", margins=False).mle(past).forecast()
    return losses(estimate.scores.to_numpy(), estimate.order_effect, estimate.tie, games)


def football():
    data = pf.read(real("pairwise/international_football.csv.gz"))
    years = data.time.dt.year.to_numpy().astype(np.int64)
    last = sized(years[-1], FIRST_YEAR)
    tests = {year: games_of(data, years, year) for year in range(FIRST_YEAR, last + 1)}
    earlier = {year: games_of(data, years, year) for year in range(FIRST_YEAR - 15, FIRST_YEAR)}
    methods = {"`DynamicBradleyTerry().mle`": dynamic_losses, "`BradleyTerry().fit`": static_losses}
    found = {}
    for name, method in methods.items():
        each = [method(data.take(years < year), games) for year, games in tests.items()]
        found[name] = np.concatenate(each)
    for name, tuning in (("the 15 years before", earlier), ("the test years", tests)):
        settings = tuned_elo(data, years, tuning)
        found[f"Elo, tuned on {name}"] = elo_losses(data, years, tests, settings)
    ours = next(iter(found.values()))
    yield heading(f"{len(ours):,} matches", "Log loss", "Above the dynamic model (SE)")
    for name, each in found.items():
        gaps = each - ours
        above = f"{gaps.mean():.4f} ({gaps.std() / len(gaps) ** 0.5:.4f})"
        yield line(name, f"{each.mean():.4f}", "" if each is ours else above)


TABLES = {"football": football}

if __name__ == "__main__":
    main(TABLES)
