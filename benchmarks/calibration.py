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
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from calibration_worlds import (
    clicks,
    complete,
    davidson_world,
    games_world,
    gaps,
    hierarchical_world,
    joined,
    luce_mixture_world,
    mallows_world,
    pairs,
    path_world,
    ranking_world,
    ratings,
    score_truth,
    seed_from,
    sorting_world,
    subsets,
    ties,
    top_k,
    walk_world,
)
from scipy import stats

import preflearn as pf

MIN_ESS, MAX_SECONDS = 100, 10


class Case(NamedTuple):
    """One row of the table. `world(model, random)` gives data and the truth."""

    model: Any
    data: str
    world: Callable
    repeats: int

    @property
    def name(self):
        return re.sub(r"\(covariates=.*", "(...)", repr(self.model), flags=re.DOTALL)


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

    luce, thurstone = pf.PlackettLuce(ties="unordered"), pf.Thurstone()
    tournament = pf.MallowsBradleyTerry()
    yield from ranked(luce, [complete, *partial_orders], 15, 15, 50)
    yield from ranked(pf.PlackettLuce(score_prior=1), [top_k], 15, 15, 50)
    yield from ranked(thurstone, [complete, top_k, subsets, clicks], 10, 12, 30)
    yield from ranked(thurstone, [ties, ratings], 4, 10, 20)
    yield from ranked(tournament, [complete, top_k, subsets, ties, clicks], 10, 12, 30)
    for model in (pf.BradleyTerry(), pf.BradleyTerry(score_sd=1.5), thurstone, luce, tournament):
        yield games(model, 50)
    heights = {"covariates": "length", "item_covariates": pd.DataFrame({"height": range(20)})}
    yield games(pf.BradleyTerry(**heights), 30, rich=True)
    yield games(pf.Thurstone(**heights), 20, rich=True)
    yield games(pf.BradleyTerry(assessor_covariates="mood"), 40)
    davidson = pf.PlackettLuce(ties="davidson")
    yield Case(davidson, "subsets with ties, 20 × 15", partial(davidson_world, 20, 15), 40)
    hierarchical = pf.HierarchicalBradleyTerry(score_prior=1)
    yield Case(hierarchical, "pairs, 12 × 12", partial(hierarchical_world, 12, 12), 40)
    mixed = partial(revealed, luce_mixture_world)
    yield from mixed(pf.PlackettLuce(clusters=2), [complete, top_k, clicks], 20, 12, 30)
    yield from mixed(pf.PlackettLuce(clusters="nonparametric"), [complete], 20, 12, 30)
    yield Case(pf.NoisySort(), "pairs, 100 of 20", partial(sorting_world, 100, 20), 100)
    walks = pf.DynamicBradleyTerry(score_sd=1.5)
    yield Case(walks, "pairs, 5 periods with 60 of 10", partial(walk_world, 60, 10, 5), 40)
    for reveal, name in ((complete, "complete"), (top_k, "top-k")):
        world = partial(path_world, reveal, 4, 10, 4)
        yield Case(pf.DynamicMallows(), f"{name}, 4 periods of 4 × 10", world, 30)


def approximate_cases():
    """Where a model leaves out some of what the data say, so that uniformity is not exact."""
    yield from revealed(ranking_world, pf.PlackettLuce(ties="unordered"), [gaps], 15, 15, 50)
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
