"""Worlds for calibration.py: each draws parameters from a model's prior, and data from those.

A world returns the data, and the true values by the names of their draws.
"""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

import preflearn as pf
from preflearn import simulate
from preflearn.data import Dataset
from preflearn.models.scores.logit import prior as logit_prior
from preflearn.models.scores.logit.basis import Basis
from preflearn.models.scores.mixture.process.posterior import MEAN_DEPENDENCE
from preflearn.permutations.distances import distance_code
from preflearn.permutations.partition import alpha_for_agreement


def ranks_of(scores):
    return np.argsort(np.argsort(-scores)) + 1


def seed_from(random):
    return int(random.integers(2**31))


# What assessors reveal of complete rankings. No choice here may depend on the hidden ranks, beyond
# what the data then show.


def complete(full, random):
    return full


def top_k(full, random):
    return simulate.top_k(full, random.integers(2, full.n_items // 2 + 1, len(full)))


def subsets(full, random):
    return simulate.subsets(full, 5, seed=seed_from(random))


def gaps(full, random):
    return simulate.gaps(full, 5, seed=seed_from(random))


def ties(full, random):
    return simulate.ties(full, 4)


def clicks(full, random):
    return simulate.top_clicks(full, random.integers(1, 5, len(full)))


def ratings(full, random):
    return as_stars(simulate.subsets(full, 6, seed=seed_from(random)))


def as_stars(sixes):
    places = sixes.to_table().stack().dropna()
    stars = (3 - (places - 1) // 2).rename("rating").rename_axis(["assessor", "item"])
    return pf.Ratings(stars.reset_index(), sixes.items)


def pairs(full, random, **mistakes):
    return simulate.pairs(full, full.n_items, seed=seed_from(random), **mistakes)


def joined(full, random):
    named = pf.Rankings(full.to_table().set_axis(list(range(1, len(full) + 1))))
    return [simulate.top_k(named, 2), pairs(named, random)]


def below_half(a, b, random):
    return stats.beta.ppf(random.random() * stats.beta.cdf(0.5, a, b), a, b)


def mallows_world(reveal, people, n, model, random):
    count, code = model.clusters, distance_code(model.distance)
    if model.alpha_rate:
        alpha = random.gamma(model.alpha_shape, 1 / model.alpha_rate, count)
    else:
        alpha = alpha_for_agreement(n, random.random(count), code)
    centres = np.array([random.permutation(n) + 1 for _ in range(count)])
    weights = random.dirichlet([model.weight_prior] * count)
    options = {"consensus": centres, "weights": weights, "seed": seed_from(random)}
    full = simulate.mallows(people, n, alpha, model.distance, **options)
    truth = {"consensus": centres, "alpha": alpha} | ({"weights": weights} if count > 1 else {})
    if reveal is not complete:
        truth["own"] = full.to_table().to_numpy()[0]
    if model.mistakes == "bernoulli":
        truth["theta"] = below_half(*model.theta_prior, random)
        reveal = partial(reveal, theta=truth["theta"])
    if model.mistakes == "logistic":
        neighbours, slope = -random.exponential(1 / np.array(model.beta_rates))
        truth["beta0"], truth["beta1"] = neighbours - slope, slope
        reveal = partial(reveal, beta=(neighbours - slope, slope))
    return reveal(full, random), truth


def learned_spread(typical, random):
    """The default prior's soft cap is left out: about one draw in 25,000 would reach it."""
    return typical * (4 / random.chisquare(4)) ** 0.5


def prior_scores(model, random, shape):
    prior = model.prior()
    if hasattr(prior, "shape"):
        return np.log(random.gamma(prior.shape, size=shape))
    sd = learned_spread(prior.typical, random) if hasattr(prior, "typical") else prior.sd
    return random.normal(0, sd, shape)


def score_truth(scores):
    return {"scores": scores - scores.mean(axis=-1, keepdims=True), "consensus": ranks_of(scores)}


def ranking_world(reveal, people, n, model, random):
    """Bradley-Terry has no rankings of its own, but the pairs of Plackett-Luce's follow it."""
    sources = {pf.Thurstone: "thurstone", pf.MallowsBradleyTerry: "mallows_bradley_terry"}
    draw = getattr(simulate, sources.get(type(model), "plackett_luce"))
    scores = prior_scores(model, random, n)
    if reveal is subsets:
        return draw(scores, people, subset=5, seed=seed_from(random)), score_truth(scores)
    if reveal is ratings:
        return as_stars(draw(scores, people, subset=6, seed=seed_from(random))), score_truth(scores)
    return reveal(draw(scores, people, seed=seed_from(random)), random), score_truth(scores)


def process_clusters(model, random, n, count=100):
    """The first sticks of the nonparametric mixture, over items that are given."""
    kept = random.random(count - 1) ** (1 / random.exponential(model.weight_prior))
    weights = -np.diff(kept.cumprod(), prepend=1, append=0)
    rates = random.exponential(MEAN_DEPENDENCE) * random.gamma(model.score_prior, size=n)
    scores = np.log(random.gamma(model.score_prior + random.poisson(rates, (count, n))))
    return np.maximum(weights, 1e-300), scores


def luce_mixture_world(reveal, people, n, model, random):
    if model.clusters == "nonparametric":
        weights, scores = process_clusters(model, random, n)
    else:
        weights = random.dirichlet([model.weight_prior] * model.clusters)
        scores = prior_scores(model, random, (model.clusters, n))
    full = simulate.plackett_luce_mixture(scores, people, weights=weights, seed=seed_from(random))
    own = {} if reveal is complete else {"own": full.to_table().to_numpy()[0]}
    return reveal(full, random), score_truth(scores) | {"weights": weights} | own


def games_world(rich, games, n, model, random):
    """Independent comparisons. `rich` ones have ties, an order effect and covariates."""
    scores, truth = prior_scores(model, random, n), {}
    a = random.integers(n, size=games)
    b, lead, tie = (a + random.integers(1, n, games)) % n, 0, 0
    if rich:
        height, order, length = random.normal(0, 2.5, 3)
        heights = model.item_covariates["height"].to_numpy()
        height /= heights.std()
        scores += height * heights
        longer, home = random.choice([-1, 1], games), random.random(games) < 0.5
        lead, tie = order * home + length * longer, random.lognormal(0, 3)
        truth = {"order_effect": order, "effect[length]": length, "effect[height]": height}
        truth["tie"] = tie
    if model.assessor_covariates:
        mood = stats.zscore(random.normal(size=games))
        slopes = random.normal(0, learned_spread(0.2 / model.log_odds_per_unit, random), n)
        lead, truth["slopes"] = mood * (slopes[a] - slopes[b]), slopes - slopes.mean()
    gap = scores[a] - scores[b] + lead
    if isinstance(model, pf.Thurstone):
        felt = random.normal(gap)
        won, tied = felt > 0, abs(felt) < tie
    else:
        luck = random.random(games) * (2 * np.cosh(gap / 2) + tie)
        won, tied = luck < np.exp(gap / 2), luck > 2 * np.cosh(gap / 2)
    table = {"winner": np.where(won, a, b), "loser": np.where(won, b, a), "tie": tied}
    if model.assessor_covariates:
        table["mood"] = mood
    if rich:
        # Without a tie there is no tie parameter. Selecting on the data keeps the places uniform.
        if tied.all() or not tied.any():
            return games_world(rich, games, n, model, random)
        table["first"] = np.where(home, a, None)
        table |= {"winner_length": np.where(won, longer, -longer), "loser_length": 0}
    return pf.Comparisons(table, range(n)), truth | score_truth(scores)


def davidson_world(people, n, model, random):
    """Each place goes to one item, or to two together."""
    scores, tie, orderings = prior_scores(model, random, n), random.lognormal(0, 3), []
    for _ in range(people):
        left, ordering = set(random.choice(n, 5, replace=False).tolist()), []
        while left:
            blocks = [*combinations(left, 1), *combinations(left, 2)]
            odds = np.array([np.exp(scores[list(b)].mean()) * tie ** (len(b) - 1) for b in blocks])
            ordering.append(set(blocks[random.choice(len(blocks), p=odds / odds.sum())]))
            left -= ordering[-1]
        orderings.append(ordering)
    data = pf.Rankings.from_orderings(orderings, range(n), "unseen")
    if not data.has_ties:
        return davidson_world(people, n, model, random)
    return data, score_truth(scores) | {"tie_2": tie}


def hierarchical_world(people, n, model, random):
    means, prior = -np.log(random.gamma(model.score_prior, size=n)), stats.lognorm(1.5)
    shape = prior.ppf(random.uniform(prior.cdf(0.04), 1))
    own = means + stats.loggamma(shape).rvs((people, n), random)
    who, a = np.repeat(np.arange(people), n), random.integers(n, size=people * n)
    b = (a + random.integers(1, n, len(a))) % n
    won = own[who, a] - own[who, b] > random.logistic(size=len(a))
    table = {"assessor": who, "winner": np.where(won, a, b), "loser": np.where(won, b, a)}
    truth = score_truth(means) | {"shape": shape, "own": ranks_of(own[0])}
    return pf.Comparisons(table, range(n)), truth


def own_utilities(people, matrix, factors, random, *, learns_sds=True):
    """People by items from the mixed logit's prior, and the truth. `matrix` is its `Basis`'s."""
    n = len(matrix)
    sds = np.full(n, logit_prior.FIXED_SD)
    while learns_sds:
        level = random.normal(logit_prior.LEVEL_MEAN, logit_prior.LEVEL_SD)
        sds = np.exp(random.normal(level, logit_prior.ITEM_SD, n))
        if np.mean((sds / logit_prior.LARGE_SD) ** 4) < random.exponential():
            break
    prior = logit_prior.PopulationPrior.of(0, factors, learns_sds)
    mean_variance = prior.coefficient_scales / random.gamma(logit_prior.VARIANCE_SHAPE)
    variances = prior.loading_scales / random.gamma(logit_prior.VARIANCE_SHAPE, size=factors)
    means = matrix @ random.normal(0, mean_variance**0.5, n)
    relative = np.hstack([random.normal(0, variances**0.5, (n, factors)), np.eye(n)])
    root = matrix @ (sds[:, None] * relative)
    own = means + random.normal(size=(people, factors + n)) @ root.T
    return own, {"means": means, "spreads": np.linalg.norm(root, axis=1), "own utilities": own[0]}


def tasks_table(people, tasks, size):
    who, task, _ = np.indices((people, tasks, size)).reshape(3, -1)
    return pd.DataFrame({"assessor": who, "task": task})


def picks(utilities, random):
    noisy = utilities + random.gumbel(size=utilities.shape)
    return noisy == noisy.max(axis=-1, keepdims=True)


def best_worst_world(people, tasks, n, model, random):
    own, truth = own_utilities(people, np.eye(n) - 1 / n, model.factors, random)
    sets = random.random((people, tasks, n)).argsort()[..., :4]
    utilities = np.take_along_axis(own[:, None], sets, axis=2)
    best = picks(utilities, random)
    worst = picks(np.where(best, -np.inf, -utilities), random)
    columns = {"item": sets.ravel(), "best": best.ravel(), "worst": worst.ravel()}
    data = pf.Choices(tasks_table(people, tasks, 4).assign(**columns), items=range(n))
    return data, truth | {"consensus": ranks_of(truth["means"])}


def conjoint_world(people, tasks, model, random):
    """A brand of three levels, and a price that goes with it."""
    table = tasks_table(people, tasks, 3)
    brands = random.integers(3, size=len(table))
    table["brand"] = pd.Categorical.from_codes(brands, list("ABC"))
    table["price"] = 100 * (brands + random.normal(size=len(table)))
    shown = pf.Choices(table.assign(best=table.index % 3 == 0))
    own, truth = own_utilities(people, Basis.of(Dataset(shown)).matrix, model.factors, random)
    utilities = (shown.design().toarray() * own[table["assessor"]]).sum(axis=1)
    return pf.Choices(table.assign(best=picks(utilities.reshape(-1, 3), random).ravel())), truth


def own_ranking_world(reveal, people, n, model, random):
    own, truth = own_utilities(people, np.eye(n) - 1 / n, model.factors, random, learns_sds=False)
    full = pf.Rankings(ranks_of(own + random.gumbel(size=own.shape)))
    return reveal(full, random), truth | {"consensus": ranks_of(truth["means"])}


def sorting_world(games, n, model, random):
    ranks, slip = random.permutation(n) + 1, below_half(1, 29, random)
    a = random.integers(n, size=games)
    b = (a + random.integers(1, n, games)) % n
    won = (ranks[a] < ranks[b]) != (random.random(games) < slip)
    table = {"winner": np.where(won, a, b), "loser": np.where(won, b, a)}
    return pf.Comparisons(table, range(n)), {"consensus": ranks, "slip": slip}


def walk_world(games, n, periods, model, random):
    first = random.normal(0, model.score_sd, n)
    step = random.exponential(1.5 / (periods - 1) ** 0.5)
    data, path = simulate.dynamic_bradley_terry(
        first, periods, games, step=step, seed=seed_from(random)
    )
    return data, score_truth(path.to_numpy()[-1]) | {"step": step}


def path_world(reveal, people, n, periods, model, random):
    alpha, beta = alpha_for_agreement(n, random.random(2), distance_code(model.distance))
    drift = random.exponential(0.5 / (periods - 1) ** 0.5)
    alphas = alpha * np.exp(np.cumsum([0, *random.normal(0, drift, periods - 1)]))

    def around(centre, count, concentration):
        options = {"consensus": centre, "seed": seed_from(random)}
        return simulate.mallows(count, n, concentration, model.distance, **options).to_table()

    centre, tables = random.permutation(n) + 1, []
    for each in alphas:
        centre = around(centre, 1, beta).to_numpy()[0]
        tables.append(around(centre, people, each))
    time = np.repeat(np.arange(periods), people)
    full = pf.Rankings(pd.concat(tables, ignore_index=True), time=time)
    data = reveal(full, random)
    if not isinstance(data, pf.Rankings):
        table = data.to_table()
        data = type(data)(table.assign(time=time[table["assessor"]]), full.items)
    return data, {"consensus": centre, "alphas": alphas, "beta": beta}
