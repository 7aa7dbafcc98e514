"""The maximum-likelihood estimate of a Mallows model."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.inference.mixtures import cluster_index, estimate_values, largest_first
from preflearn.inference.mode_search import find_best
from preflearn.models.mallows.choose_sampler import (
    LatentPlan,
    TablePlan,
    can_climb,
    choose_moves,
    choose_sampler,
)
from preflearn.models.mallows.likelihood import mistakes
from preflearn.models.mallows.parameters import Options, Parameters
from preflearn.models.mallows.posterior import MallowsPosterior
from preflearn.models.mallows.profile_likelihood import ProfileLikelihood
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.latent.search import LatentLandscape
from preflearn.models.mallows.samplers.marginal.search import MarginalLandscape, reals_of
from preflearn.models.mallows.samplers.table.optima import local_optima, table_of
from preflearn.permutations.distances import DISTANCES, KENDALL
from preflearn.permutations.partition import agreement, log_partition, rate_for_mean_distance
from preflearn.results import Estimate
from preflearn.results.ranks import ranks_of_order

# Kendall's best order is searched for from this many starts, or fewer beyond this many items.
_KENDALL_TRIES = 400
_ITEMS_FOR_ALL_TRIES = 30
_FEWEST_TRIES = 24
_SCORING_STEPS = 500
# The step of the differences that give the observed information.
_NUDGE = 1e-3
# The data are cloned up to this many people, or ranks, and the best few modes are sampled.
_CLONED_PEOPLE = 2000
_CLONED_RANKS = 40_000
_CLONED_MODES = 4
_MOST_CLONED_RESTARTS = 3
_CLONED_DRAWS = 300
_CLONED_WARM_UP = 100
_SWEEPS_A_CLONED_DRAW = 8
# Beyond this log rate the likelihood has stopped changing: the estimate is infinite.
_UNANIMOUS = 2.6


class _Maximum(NamedTuple):
    """The best parameters found, and the standard errors of their log rates."""

    at: Parameters
    errors: Array
    log_likelihood: float
    notes: tuple[str, ...] = ()


def maximize(posterior: MallowsPosterior, seed: int, threads: int | None) -> Estimate:
    """Search for the best parameters by the cheapest route that the data allow."""
    return _estimate(posterior, _maximum(posterior.profiles, posterior.options, seed, threads))


def _maximum(profiles: Profiles, options: Options, seed: int, threads: int | None) -> _Maximum:
    plan = choose_sampler(profiles, options)
    if isinstance(plan, TablePlan) and profiles.complete.all():
        return _of_complete_rankings(profiles, options)
    profiles = profiles.merged()
    likelihood = ProfileLikelihood(profiles, options)
    stream = new_stream(seed)
    if likelihood.marginal is None:
        found = _by_cloning(likelihood, seed, threads)
        note = (
            "These data have no exact likelihood, so the figures carry a little Monte Carlo error."
        )
        height = likelihood.total(stream, found.at, likelihood.careful(10))
        return found._replace(log_likelihood=height, notes=(note,))

    landscape = MarginalLandscape(profiles, options, likelihood.marginal)
    if isinstance(plan, TablePlan):
        point = landscape.fresh(stream)
        landscape.split(point).orders[0], _ = _best_order(profiles, options)
    elif isinstance(plan, LatentPlan) and not can_climb(likelihood.marginal):
        point = landscape.point_of(_by_cloning(likelihood, seed, threads).at)
        landscape.ascend(point, widest=1)
    else:
        point = find_best(landscape, seed, threads).points[0]
    at = landscape.split(point)
    reals = reals_of(at)
    height = landscape.improve_reals(at.orders, reals, _SCORING_STEPS)
    at.log_rates[:], at.log_weights[:] = np.split(reals, 2)
    return _Maximum(at, _log_rate_errors(landscape, at), height)


def _best_order(profiles: Profiles, options: Options) -> tuple[Array, float]:
    """By the table, with its total distance. Only Kendall's has to be searched for."""
    tries = 1
    if options.distance == KENDALL:
        share = min(_ITEMS_FOR_ALL_TRIES / options.n_items, 1)
        tries = max(int(_KENDALL_TRIES * share), _FEWEST_TRIES)
    optima = local_optima(table_of(profiles, options.distance), profiles, tries)
    return optima.orders[0], float(optima.totals[0])


def _of_complete_rankings(profiles: Profiles, options: Options) -> _Maximum:
    """α makes the expected distance that of the data, and log Z's curvature gives its error."""
    n = options.n_items
    people = profiles.n_people
    distance = DISTANCES[options.distance]
    order, total = _best_order(profiles, options)
    rate = float(rate_for_mean_distance(options.dispersion.table, total / people))
    alpha = options.alpha or n * rate
    height = 0.0
    if math.isfinite(alpha):
        height = -alpha / n * total - people * float(log_partition(n, alpha, distance))
    error = math.nan
    if 0 < alpha < math.inf:
        below, at, above = log_partition(n, alpha * (1 + _NUDGE * np.arange(-1, 2)), distance)
        error = _NUDGE / math.sqrt(people * (below - 2 * at + above))
    log_rates = np.array([math.log(alpha / n) if alpha else -math.inf])
    best = Parameters(order[None], log_rates, np.zeros(1), np.zeros(mistakes.N_PARAMETERS))
    return _Maximum(best, np.array([error]), height)


def _log_rate_errors(landscape: MarginalLandscape, at: Parameters) -> Array:
    """Standard errors from the observed information, with each consensus held where it is."""
    information = landscape.curvature(at.orders, reals_of(at))
    # The last log weight is held too, since only their differences matter.
    variances = np.diag(np.linalg.pinv(information[:-1, :-1]))[: len(at.orders)]
    return np.sqrt(np.where(variances > 0, variances, np.nan))


def _by_cloning(likelihood: ProfileLikelihood, seed: int, threads: int | None) -> _Maximum:
    """Data cloning (Lele, Dennis and Lutscher, 2007).

    The posterior for many copies of the data closes in on the maximum, with its variance divided
    by the number of copies.
    """
    profiles = likelihood.profiles
    options = likelihood.options
    copies = math.ceil(min(_CLONED_PEOPLE, _CLONED_RANKS / options.n_items) / profiles.n_people)
    cloned = replace(profiles, people=profiles.people * copies)
    landscape = LatentLandscape(cloned, options, choose_moves(cloned, options))
    landscape.tolerance *= copies
    # Copies deepen the false modes too.
    landscape.restarts *= min(copies, _MOST_CLONED_RESTARTS)
    stepper = landscape.stepper
    thin = max(1, _SWEEPS_A_CLONED_DRAW // stepper.sweeps)
    stream = new_stream(seed)
    candidates = []
    for point in find_best(landscape, seed, threads).points[:_CLONED_MODES]:
        walker = landscape.settled(stream, landscape.split(point))
        kept, _ = stepper.run(stream, walker, stepper.effort(walker), thin, _CLONED_DRAWS)
        late = Parameters(*(draws[_CLONED_WARM_UP:] for draws in kept))
        means = Parameters(*(draws.mean(axis=0) for draws in late))
        at = means._replace(orders=walker.parameters.orders)
        errors = late.log_rates.std(axis=0) * math.sqrt(copies)
        candidates.append(_Maximum(at, errors, likelihood.total(stream, at, likelihood.careful(3))))
    return max(candidates, key=lambda candidate: candidate.log_likelihood)


def _estimate(posterior: MallowsPosterior, found: _Maximum) -> Estimate:
    options = posterior.options
    data = posterior.data
    by_size = largest_first(found.at.log_weights)
    at = found.at._replace(
        orders=found.at.orders[by_size],
        log_rates=found.at.log_rates[by_size],
        log_weights=found.at.log_weights[by_size],
    )
    notes = posterior.notes + found.notes
    alpha = options.alpha_of(np.where(at.log_rates > _UNANIMOUS, np.inf, at.log_rates))
    if np.isinf(alpha).any():
        notes += ("One ranking agrees with every answer, so alpha is infinite; fit gives a range.",)
    errors = np.where(np.isinf(alpha), np.nan, alpha) * found.errors[by_size]
    if options.alpha is not None:
        errors = np.zeros(options.clusters)
    agreements = agreement(options.n_items, alpha, options.distance)
    ranks = ranks_of_order(at.orders.astype(np.int64))

    values: dict[str, object] = {"log_likelihood": found.log_likelihood}
    if options.clusters == 1:
        ranks = ranks[0]
        values["alpha"] = float(alpha[0])
        values["agreement"] = float(agreements[0])
        values["standard_errors"] = pd.Series(errors, ["alpha"])
    else:
        clusters = cluster_index(options.clusters)
        values["alpha"] = pd.Series(alpha, clusters, name="alpha")
        values["agreement"] = pd.Series(agreements, clusters, name="agreement")
        values["standard_errors"] = pd.Series(errors, [f"alpha[{each}]" for each in clusters])
        everyone = posterior.profiles_in(data)
        likelihood = ProfileLikelihood(everyone, options)
        memberships = likelihood.mixed(new_stream(0), at, likelihood.careful()).memberships
        values |= estimate_values(
            at.log_weights, memberships[:, everyone.of_assessor], data.assessors
        )
    for name, draws in mistakes.as_draws(options.mistakes.kind, at.mistakes[None]).items():
        values[name] = float(draws[0])
    return Estimate(posterior.model, data, posterior.title, ranks, values=values, notes=notes)
