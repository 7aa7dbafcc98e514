"""Simulation-based calibration of every Bayesian model, as a Markdown table.

python benchmarks/calibration.py [--scale 1] [--seed 0] [--only WORDS]

Each repeat draws parameters from the model's prior and data from those, and fits the data. If the
posterior is right, the place of a true value among its draws is uniform (Talts et al., 2018).
"""

import argparse
import re
import zlib
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

import preflearn as pf
from preflearn import simulate
from preflearn.permutations.distances import distance_code
from preflearn.permutations.partition import alpha_for_agreement

MIN_ESS, MAX_SECONDS = 100, 10


class Case(NamedTuple):
    """`world(model, random)` gives data, and the true values by the names of their draws."""

    model: Any
    data: str
    world: Callable
    repeats: int

    @property
    def name(self):
        return re.sub(r"(item_)?covariates=.*?(?=score_sd)", "", repr(self.model), flags=re.DOTALL)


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
    places = simulate.subsets(full, 6, seed=seed_from(random)).to_table().stack().dropna()
    stars = (3 - (places - 1) // 2).rename("rating").rename_axis(["assessor", "item"])
    return pf.Ratings(stars.reset_index(), full.items)


def pairs(full, random, **mistakes):
    return simulate.pairs(full, full.n_items, seed=seed_from(random), **mistakes)


def joined(full, random):
    named = pf.Rankings(full.to_table().set_axis(list(range(1, len(full) + 1))))
    return [simulate.top_k(named, 2), pairs(named, random)]


def mallows_world(reveal, people, n, model, random):
    count, code = model.clusters, distance_code(model.distance)
    if model.alpha_rate:
        alpha = random.gamma(model.alpha_shape, 1 / model.alpha_rate, count)
    else:
        alpha = np.array([alpha_for_agreement(n, a, code) for a in random.random(count)])
    centres = np.array([random.permutation(n) + 1 for _ in range(count)])
    weights = random.dirichlet([model.weight_prior] * count)
    options = {"consensus": centres, "weights": weights, "seed": seed_from(random)}
    full = simulate.mallows(people, n, alpha, model.distance, **options)
    truth = {"consensus": centres, "alpha": alpha} | ({"weights": weights} if count > 1 else {})
    if reveal is not complete:
        truth["own"] = full.to_table().to_numpy()[0]
    if model.mistakes == "bernoulli":
        prior = stats.beta(*model.theta_prior)
        truth["theta"] = prior.ppf(random.random() * prior.cdf(0.5))
        reveal = partial(reveal, theta=truth["theta"])
    if model.mistakes == "logistic":
        neighbours, slope = -random.exponential(1 / np.array(model.beta_rates))
        truth["beta0"], truth["beta1"] = neighbours - slope, slope
        reveal = partial(reveal, beta=(neighbours - slope, slope))
    return reveal(full, random), truth


def prior_scores(model, random, shape):
    if isinstance(model, pf.PlackettLuce):
        return np.log(random.gamma(model.score_prior or 1, size=shape))
    return random.normal(0, model.score_sd or model.default_sd, shape)


def score_truth(scores):
    return {"scores": scores - scores.mean(axis=-1, keepdims=True), "consensus": ranks_of(scores)}


def ranking_world(reveal, people, n, model, random):
    """Bradley-Terry has no rankings of its own, but the pairs of Plackett-Luce's follow it."""
    sources = {pf.Thurstone: "thurstone", pf.MallowsBradleyTerry: "mallows_bradley_terry"}
    draw = getattr(simulate, sources.get(type(model), "plackett_luce"))
    scores = prior_scores(model, random, n)
    if reveal is subsets:
        return draw(scores, people, subset=5, seed=seed_from(random)), score_truth(scores)
    return reveal(draw(scores, people, seed=seed_from(random)), random), score_truth(scores)


def luce_mixture_world(reveal, people, n, model, random):
    process = model.clusters == "nonparametric"
    count = 24 if process else model.clusters
    weights = random.dirichlet([model.weight_prior / (count if process else 1)] * count)
    scores = prior_scores(model, random, (count, n))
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
    gap = scores[a] - scores[b] + lead
    if isinstance(model, pf.Thurstone):
        felt = random.normal(gap)
        won, tied = felt > 0, abs(felt) < tie
    else:
        luck = random.random(games) * (2 * np.cosh(gap / 2) + tie)
        won, tied = luck < np.exp(gap / 2), luck > 2 * np.cosh(gap / 2)
    table = {"winner": np.where(won, a, b), "loser": np.where(won, b, a), "tie": tied}
    if rich:
        # Without a tie there is no tie parameter. Selecting on the data keeps the places uniform.
        if tied.all() or not tied.any():
            return games_world(rich, games, n, model, random)
        table |= {"first": np.where(home, a, None), "length": np.where(won, longer, -longer)}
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


def quantities(values, borda):
    """From values with the draw first, what is checked. None of it depends on clusters' labels.

    The distance from the data's Borda ranking exposes a sampler that ignores the data, which
    every function of the parameters alone would let pass (Modrák et al., 2023).
    """
    found, count = dict(values), len(values["consensus"])
    weights = found.pop("weights", np.ones((count, 1)))
    for name in found.keys() & {"consensus", "scores", "alpha"}:
        by_cluster = found[name].reshape(count, weights.shape[1], -1)
        found[name] = np.einsum("dc,dci->di", weights, by_cluster)
    if weights.shape[1] > 1:
        found["largest weight"] = weights.max(axis=1)
    if "scores" in found:
        found["spread of scores"] = found["scores"].std(axis=1)
    found["distance from Borda"] = ((found["consensus"] - borda) ** 2).sum(axis=1)
    return {name: each.reshape(len(each), -1) for name, each in found.items()}


def draws_of(fit, names):
    flat = {name: each.reshape(-1, *each.shape[2:]) for name, each in fit.draws.items()}
    if "atom_scores" in flat:
        flat |= score_truth(flat["atom_scores"]) | {"weights": flat["atom_weights"]}
    if "own" in names:
        flat["own"] = fit.rank_sample(fit.assessors[0]).ranks
    return {name: flat[name] for name in names}


def places(true, draws, random):
    """The share of draws below each true value, with ties broken at random."""
    below, equal = (draws < true).sum(axis=0), (draws == true).sum(axis=0)
    return (below + random.random(len(below)) * (equal + 1)) / (len(draws) + 1)


class Outcome(NamedTuple):
    """For each quantity, its places as repeats by items; and how many fits did not converge."""

    places: dict[str, np.ndarray]
    unconverged: int

    def coverage(self, level):
        """The share of true values inside central intervals, and its standard error."""
        inside = [(abs(each - 0.5) < level / 2).mean(axis=1) for each in self.places.values()]
        return np.mean(inside), stats.sem(np.mean(inside, axis=0))

    def p_values(self):
        """For each quantity, a test for bias and one for a wrong width, corrected for all."""
        found = {}
        for name, each in self.places.items():
            centred = (each - 0.5) * 12**0.5
            moments = np.array([centred, (centred**2 - 1) / 0.8**0.5]).mean(axis=2)
            if each.shape[1] == 1:
                p = 2 * stats.norm.sf(abs(moments.mean(axis=1)) * len(each) ** 0.5)
            else:
                # The items of one fit are not independent, so the repeats give the error.
                p = stats.ttest_1samp(moments, 0, axis=1).pvalue
            found[name] = min(1, p.min() * 2 * len(self.places))
        return pd.Series(found)


def calibrate(case, repeats, seed=0, max_seconds=MAX_SECONDS):
    """A fit that runs out of time is counted, and its draws are used like any others."""
    found, unconverged = defaultdict(list), 0
    for repeat in range(repeats):
        random = np.random.default_rng([seed, zlib.crc32((case.name + case.data).encode()), repeat])
        data, truth = case.world(case.model, random)
        options = {"min_ess": MIN_ESS, "max_seconds": max_seconds, "threads": 1}
        try:
            fit = case.model.fit(data, seed=seed_from(random), **options)
        except pf.NotConverged as error:
            fit, unconverged = error.fit, unconverged + 1
        borda = pf.Borda().fit(data).ranks
        true = quantities({name: np.array([value]) for name, value in truth.items()}, borda)
        for name, draws in quantities(draws_of(fit, truth), borda).items():
            found[name].append(places(true[name], draws, random))
    return Outcome({name: np.array(each) for name, each in found.items()}, unconverged)


def revealed(world, model, reveals, people, n, repeats):
    for reveal in reveals:
        name = f"{reveal.__name__.replace('_', '-')}, {people} × {n}"
        yield Case(model, name, partial(world, reveal, people, n), repeats)


def games(model, repeats, rich=False):
    name = "pairs with ties, order, covariates" if rich else "pairs"
    return Case(model, f"{name}, 200 of 20", partial(games_world, rich, 200, 20), repeats)


def exact_cases():
    mallows, ranked = partial(revealed, mallows_world), partial(revealed, ranking_world)
    partial_orders = top_k, subsets, ties, clicks, ratings
    for distance in ("footrule", "spearman", "kendall", "hamming"):
        yield from mallows(pf.Mallows(distance), [complete], 15, 20, 300)
    yield from mallows(pf.Mallows(), [*partial_orders, gaps, pairs, joined], 12, 12, 50)
    yield from mallows(pf.Mallows(alpha_rate=0.5, alpha_shape=2), [top_k], 50, 40, 40)
    for distance in ("spearman", "kendall"):
        yield from mallows(pf.Mallows(distance), [top_k, clicks, pairs], 12, 12, 50)
    for distance in ("cayley", "hamming", "ulam"):
        reveals = [top_k] if distance == "hamming" else [complete, top_k]
        yield from mallows(pf.Mallows(distance), reveals, 10, 12, 30)
        yield from mallows(pf.Mallows(distance), [pairs], 8, 6, 40)
    for mistakes in ("bernoulli", "logistic"):
        yield from mallows(pf.Mallows(mistakes=mistakes), [pairs], 12, 12, 50)
    yield from mallows(pf.Mallows(clusters=2), [complete, top_k, pairs], 15, 10, 25)

    luce, thurstone = pf.PlackettLuce(score_prior=1, ties="unordered"), pf.Thurstone(score_sd=0.9)
    tournament = pf.MallowsBradleyTerry(score_sd=1.5)
    yield from ranked(luce, [complete, *partial_orders, gaps], 15, 15, 60)
    yield from ranked(thurstone, [complete, top_k, subsets, clicks], 10, 12, 40)
    yield from ranked(thurstone, [ties, ratings], 4, 10, 20)
    yield from ranked(tournament, [complete, top_k, subsets, ties, clicks], 10, 12, 40)
    for model in (pf.BradleyTerry(score_sd=1.5), thurstone, luce, tournament):
        yield games(model, 60)
    heights = {"covariates": "length", "item_covariates": pd.DataFrame({"height": range(20)})}
    yield games(pf.BradleyTerry(score_sd=1.5, **heights), 30, rich=True)
    yield games(pf.Thurstone(score_sd=0.9, **heights), 30, rich=True)
    davidson = pf.PlackettLuce(score_prior=1, ties="davidson")
    yield Case(davidson, "subsets with ties, 20 × 15", partial(davidson_world, 20, 15), 60)
    hierarchical = pf.HierarchicalBradleyTerry(score_prior=1)
    yield Case(hierarchical, "pairs, 12 × 12", partial(hierarchical_world, 12, 12), 40)
    mixed = partial(revealed, luce_mixture_world)
    yield from mixed(pf.PlackettLuce(clusters=2), [complete, top_k, clicks], 20, 12, 30)
    yield from mixed(pf.PlackettLuce(clusters="nonparametric"), [complete], 20, 12, 30)


def approximate_cases():
    """Priors that adapt to the data, and rankings split into pairs: uniformity is not exact."""
    yield from (games(model, 60) for model in (pf.BradleyTerry(), pf.Thurstone()))
    yield from revealed(ranking_world, pf.PlackettLuce(), [complete, top_k], 15, 15, 60)
    split = complete, top_k, subsets, clicks, ratings
    yield from revealed(ranking_world, pf.BradleyTerry(), split, 15, 15, 60)


def row(case, outcome, repeats):
    p = outcome.p_values()
    covered = [outcome.coverage(level) for level in (0.5, 0.95)]
    cells = [f"`{case.name}`", case.data, repeats, outcome.unconverged]
    cells += [f"{100 * share:.1f} ± {100 * error:.1f}" for share, error in covered]
    cells.append(f"{p.min():.2f}" if p.min() >= 0.01 else f"**{p.min():.1g}** ({p.idxmin()})")
    return "| " + " | ".join(map(str, cells)) + " |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of repeats")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="*", default=[], help="words that a row must have")
    options = parser.parse_args()
    for cases in (exact_cases(), approximate_cases()):
        print("\n| Model | Data | Repeats | Not converged | 50% covers | 95% covers | p |")
        print("|---|---|--:|--:|--:|--:|--:|")
        for case in cases:
            if all(word in f"{case.name} {case.data}" for word in options.only):
                repeats = max(2, round(case.repeats * options.scale))
                print(row(case, calibrate(case, repeats, options.seed), repeats), flush=True)


if __name__ == "__main__":
    main()
