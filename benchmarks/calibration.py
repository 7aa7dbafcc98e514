"""Simulation-based calibration of every Bayesian model, as Markdown tables.

python benchmarks/calibration.py [--page docs/calibration.md] [--only TABLE ...] [--rows WORD ...]

Each repeat draws parameters from the model's prior and data from those, and fits the data. If the
posterior is right, the place of a true value among its draws is uniform (Talts et al., 2018).
"""

import argparse
import re
import time
import traceback
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import calibration_checks
import calibration_default
import calibration_dependent
import calibration_groups
import calibration_segments
import calibration_weights
import manual
import numpy as np
import pandas as pd
from calibration_worlds import (
    best_worst_world,
    clicks,
    complete,
    conjoint_world,
    davidson_world,
    games_world,
    gaps,
    hierarchical_world,
    joined,
    luce_mixture_world,
    mallows_world,
    own_ranking_world,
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
from measuring import timed
from scipy import stats

import preflearn as pf
from preflearn.compiled import compile_seconds
from preflearn.models.base import UnitAwareModel

MIN_ESS, CPU_SECONDS = 100, 4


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
    found, count = dict(values), len(next(iter(values.values())))
    weights = found.pop("weights", np.ones((count, 1)))
    for name in found.keys() & {"consensus", "scores", "alpha"}:
        by_cluster = found[name].reshape(count, weights.shape[1], -1)
        found[name] = np.einsum("dc,dci->di", weights, by_cluster)
    if weights.shape[1] > 1:
        found["largest weight"] = weights.max(axis=1)
    if "scores" in found:
        found["spread of scores"] = found["scores"].std(axis=1)
    if borda is not None:
        found["distance from Borda"] = ((found["consensus"] - borda) ** 2).sum(axis=1)
    return {name: each.reshape(len(each), -1) for name, each in found.items()}


def draws_of(fit, names):
    flat = {name: each.reshape(-1, *each.shape[2:]) for name, each in fit.draws.items()}
    if "atom_scores" in flat:
        flat |= score_truth(flat["atom_scores"]) | {"weights": flat["atom_weights"]}
    if "own" in names:
        flat["own"] = fit.rank_sample(fit.assessors[0]).ranks
    if "own utilities" in names:
        flat["own utilities"] = fit.utility_draws(100)[:, 0]
    return {name: flat[name] for name in names}


def places(true, draws, random):
    """The share of draws below each true value, with ties broken at random."""
    below, equal = (draws < true).sum(axis=0), (draws == true).sum(axis=0)
    return (below + random.random(len(below)) * (equal + 1)) / (len(draws) + 1)


class Outcome(NamedTuple):
    """For each quantity, its places as repeats by items; and how many fits did not converge."""

    places: dict[str, np.ndarray]
    unconverged: int

    @classmethod
    def of(cls, repeats):
        found, late = zip(*repeats, strict=True)
        return cls({name: np.array([each[name] for each in found]) for name in found[0]}, sum(late))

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


def fitted(model, data, seed, seconds):
    """A fit, and whether it ran out of its `seconds` of CPU time.

    If a busy machine gave it less before the clock stopped it, it starts again with longer. A
    resumed fit could end at another draw.
    """
    # The check is of the exact posterior, which a widened one would fail.
    options = {"errors_by": []} if isinstance(model, UnitAwareModel) else {}
    options |= {"min_ess": MIN_ESS, "threads": 1}
    limit = seconds
    while True:
        start = time.process_time() - compile_seconds()
        took, fit = timed(model.fit, data, seed, max_seconds=limit, **options)
        if took < limit or time.process_time() - compile_seconds() - start >= 0.9 * seconds:
            return fit, took >= limit
        limit *= 2


def one_repeat(case, seed, seconds, repeat):
    """The places of the true values, and whether the fit ran out of time. Its draws count too."""
    random = np.random.default_rng([seed, zlib.crc32((case.name + case.data).encode()), repeat])
    data, truth = case.world(case.model, random)
    fit, late = fitted(case.model, data, seed_from(random), seconds)
    borda = pf.Borda().fit(data).ranks if "consensus" in truth else None
    true = quantities({name: np.array([value]) for name, value in truth.items()}, borda)
    draws = quantities(draws_of(fit, truth), borda)
    return {name: places(true[name], draws[name], random) for name in draws}, late


def calibrate(case, repeats, seed=0, seconds=CPU_SECONDS):
    return Outcome.of(one_repeat(case, seed, seconds, repeat) for repeat in range(repeats))


def attempt(case, seed, repeat):
    """One repeat or, if it fails, None: that must not cost a table all the others."""
    try:
        return one_repeat(case, seed, CPU_SECONDS, repeat)
    except Exception:
        traceback.print_exc()
        print(f"Repeat {repeat} of {case.name} on {case.data} failed.", flush=True)


def revealed(world, model, people, n, repeats):
    """`repeats` has a number for each way to reveal the rankings."""
    for reveal, count in repeats.items():
        name = f"{reveal.__name__.replace('_', '-')}, {people} × {n}"
        yield Case(model, name, partial(world, reveal, people, n), count)


def games(model, repeats, rich=False):
    name = "pairs with ties, order, covariates" if rich else "pairs"
    return Case(model, f"{name}, 200 of 20", partial(games_world, rich, 200, 20), repeats)


# The repeats are set by the cost of a fit, and never by the clock.
mallows, ranked = partial(revealed, mallows_world), partial(revealed, ranking_world)


def mallows_cases():
    for distance in ("footrule", "spearman", "kendall", "hamming"):
        count = 400 if distance == "spearman" else 1000
        yield from mallows(pf.Mallows(distance), 15, 20, {complete: count})
    kinds = {top_k: 100, subsets: 150, ties: 100, clicks: 100, ratings: 150, gaps: 100}
    yield from mallows(pf.Mallows(), 12, 12, kinds | {pairs: 150, joined: 150})
    yield from mallows(pf.Mallows(alpha_rate=0.5, alpha_shape=2), 50, 40, {top_k: 100})
    yield from mallows(pf.Mallows("spearman"), 12, 12, {top_k: 200, clicks: 200, pairs: 150})
    yield from mallows(pf.Mallows("kendall"), 12, 12, {top_k: 400, clicks: 400, pairs: 150})
    for distance in ("cayley", "hamming", "ulam"):
        reveals = [top_k] if distance == "hamming" else [complete, top_k]
        yield from mallows(pf.Mallows(distance), 10, 12, dict.fromkeys(reveals, 100))
        yield from mallows(pf.Mallows(distance), 8, 6, {pairs: 150})
    for mistakes in ("bernoulli", "logistic"):
        yield from mallows(pf.Mallows(mistakes=mistakes), 12, 12, {pairs: 100})
    for model in (pf.Mallows(), pf.Mallows(mistakes="bernoulli")):
        yield from mallows(model, 500, 6, {pairs: 100})
    yield Case(pf.NoisySort(), "pairs, 100 of 20", partial(sorting_world, 100, 20), 1000)


def score_cases():
    luce, thurstone = pf.PlackettLuce(ties="unordered"), pf.Thurstone()
    tournament = pf.MallowsBradleyTerry()
    kinds = {complete: 400, top_k: 400, subsets: 400, ties: 150, clicks: 200, ratings: 200}
    yield from ranked(luce, 15, 15, kinds)
    yield from ranked(pf.PlackettLuce(score_prior=1), 15, 15, {top_k: 400})
    yield from ranked(thurstone, 10, 12, {complete: 100, top_k: 150, subsets: 150, clicks: 150})
    yield from ranked(thurstone, 4, 10, {ties: 100, ratings: 100})
    kinds = {complete: 200, top_k: 100, subsets: 200, ties: 100, clicks: 100, ratings: 100}
    yield from ranked(tournament, 10, 12, kinds)
    for model in (pf.BradleyTerry(), pf.BradleyTerry(score_sd=1.5), thurstone, luce, tournament):
        yield games(model, 150 if model is thurstone else 400)
    heights = {"covariates": "length", "item_covariates": pd.DataFrame({"height": range(20)})}
    yield games(pf.BradleyTerry(**heights), 150, rich=True)
    yield games(pf.Thurstone(**heights), 100, rich=True)
    yield games(pf.BradleyTerry(assessor_covariates="mood"), 200)
    davidson = pf.PlackettLuce(ties="davidson")
    yield Case(davidson, "subsets with ties, 20 × 15", partial(davidson_world, 20, 15), 150)
    hierarchical = pf.HierarchicalBradleyTerry(score_prior=1)
    yield Case(hierarchical, "pairs, 12 × 12", partial(hierarchical_world, 12, 12), 100)


def logit_cases():
    model = pf.MixedLogit(factors=2)
    yield Case(model, "best-worst, 20 × 5 tasks × 6", partial(best_worst_world, 20, 5, 6), 100)
    yield Case(model, "conjoint, 20 × 6 tasks", partial(conjoint_world, 20, 6), 100)
    yield from revealed(own_ranking_world, model, 15, 8, {top_k: 50, clicks: 50})


def mixture_cases():
    kinds = dict.fromkeys([complete, top_k, clicks, pairs], 100)
    yield from mallows(pf.Mallows(clusters=2), 15, 10, kinds)
    yield from mallows(pf.Mallows(clusters=2, mistakes="bernoulli"), 15, 10, {pairs: 100})
    mixed = partial(revealed, luce_mixture_world)
    kinds = dict.fromkeys([complete, top_k, subsets, clicks], 100)
    yield from mixed(pf.PlackettLuce(clusters=2), 20, 12, kinds)
    process = pf.PlackettLuce(clusters="nonparametric", score_prior=1)
    yield from mixed(process, 20, 12, {complete: 100, top_k: 100})


def change_cases():
    walks = pf.DynamicBradleyTerry(score_sd=1.5)
    yield Case(walks, "pairs, 5 periods with 60 of 10", partial(walk_world, 60, 10, 5), 200)
    for reveal in (complete, top_k, clicks, pairs):
        name = f"{reveal.__name__.replace('_', '-')}, 4 periods of 4 × 10"
        yield Case(pf.DynamicMallows(), name, partial(path_world, reveal, 4, 10, 4), 100)


def approximate_cases():
    """Where a model leaves out some of what the data say, so that uniformity is not exact."""
    yield from ranked(pf.PlackettLuce(ties="unordered"), 15, 15, {gaps: 200})
    kinds = dict.fromkeys([complete, top_k, subsets, clicks, ratings], 200)
    yield from ranked(pf.BradleyTerry(), 15, 15, kinds)


ON_MODEL = {
    "mallows": mallows_cases,
    "scores": score_cases,
    "logit": logit_cases,
    "mixtures": mixture_cases,
    "change": change_cases,
    "approximate": approximate_cases,
}
# On data that follow no model of ours. Each takes the options, and yields a table's lines.
OFF_MODEL = {
    **calibration_checks.TABLES,
    **calibration_groups.TABLES,
    **calibration_default.TABLES,
    **calibration_dependent.TABLES,
    **calibration_segments.TABLES,
    **calibration_weights.TABLES,
}
TABLES = [*OFF_MODEL, *ON_MODEL]


def row(case, results):
    done = [each for each in results if each]
    count = f"{len(done):,}" + f", **{results.count(None)} failed**" * (None in results)
    if len(done) < 2:
        return manual.line(f"`{case.name}`", case.data, count, *[""] * 4)
    outcome = Outcome.of(done)
    p, covered = outcome.p_values(), [outcome.coverage(level) for level in (0.5, 0.95)]
    cells = [f"{100 * share:.1f} ± {100 * error:.1f}" for share, error in covered]
    cells.append(f"{p.min():.2f}" if p.min() >= 0.01 else f"**{p.min():.1g}** ({p.idxmin()})")
    return manual.line(f"`{case.name}`", case.data, count, outcome.unconverged, *cells)


def table(cases, options, failed):
    names = "Model", "Data", "Repeats", "Not converged", "50% covers", "95% covers", "p"
    yield manual.heading(*names, labels=2)
    with manual.pool() as pool:
        # Every row is queued at once, so that no core waits for another's last fit.
        rows = []
        for case in cases():
            if all(word in f"{case.name} {case.data}" for word in options.rows):
                repeats = range(max(2, round(case.repeats * options.scale)))
                rows.append((case, pool.map(partial(attempt, case, options.seed), repeats)))
        try:
            for case, pending in rows:
                if None in (results := list(pending)):
                    failed.append(f"repeats of {case.name} on {case.data}")
                yield row(case, results)
        finally:
            pool.shutdown(cancel_futures=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    manual.add_options(parser, TABLES)
    parser.add_argument("--rows", nargs="+", default=[], help="words that a row must have")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of repeats")
    parser.add_argument("--seed", type=int, default=0)
    options, failed = parser.parse_args(), []
    if options.rows and options.page:
        parser.error("--page takes whole tables. Pick them with --only, not --rows.")
    tables = {name: partial(make, options) for name, make in OFF_MODEL.items()}
    tables |= {name: partial(table, cases, options, failed) for name, cases in ON_MODEL.items()}
    manual.finish(manual.publish(tables, options) + failed)


if __name__ == "__main__":
    main()
