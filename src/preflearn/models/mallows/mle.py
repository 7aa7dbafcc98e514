"""The maximum-likelihood estimate of a Mallows model."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.inference.mixtures import cluster_index, estimate_values, largest_first, mix
from preflearn.inference.mode_search import find_best
from preflearn.models.mallows.likelihood import mistakes
from preflearn.models.mallows.likelihood.marginal import evaluation_seconds, summed_out
from preflearn.models.mallows.posterior import MallowsPosterior
from preflearn.models.mallows.samplers.latent.sampler import LatentPosterior
from preflearn.models.mallows.samplers.marginal.search import ExactLandscape
from preflearn.models.mallows.samplers.search import Point
from preflearn.models.mallows.samplers.table.sampler import TablePosterior, local_optima
from preflearn.permutations.partition import agreement, log_partition, rate_for_mean_distance
from preflearn.results import Estimate
from preflearn.results.ranks import ranks_of_order

_CLONED_PEOPLE = 2000
_KENDALL_TRIES = 400
# One likelihood may cost this much, times the number of items, for the search to use it.
_AFFORDABLE_SECONDS = 0.02
# Beyond this log rate the likelihood has stopped changing: the estimate is infinite.
_UNANIMOUS = 2.6


def maximize(posterior: MallowsPosterior, seed: int, threads: int | None) -> Estimate:
    """Search for the best point by the cheapest route that the data allow."""
    if isinstance(posterior, TablePosterior) and posterior.evidence.settled.all():
        return _from_table(posterior)
    n, profiles, stream = posterior.evidence.n_items, posterior.profiles, new_stream(seed)
    if profiles is None:
        point, errors = _by_cloning(posterior, seed, threads)
        note = (
            "These data have no exact likelihood, so the figures carry a little Monte Carlo error."
        )
        return _estimate(
            posterior, point, errors, posterior.log_likelihood(stream, point, 10), (note,)
        )
    options = posterior.model.clusters, posterior.first_log_rate(), posterior.dispersion.fixed
    landscape = ExactLandscape(posterior.evidence, profiles, *options)
    flat = landscape.fresh(stream)
    point = landscape.split(flat)
    if isinstance(posterior, TablePosterior):
        point.orders[:] = _best_order(posterior)[0]
    elif (
        isinstance(posterior, LatentPosterior)
        and evaluation_seconds(profiles) * n > _AFFORDABLE_SECONDS
    ):
        for part, found in zip(point, _by_cloning(posterior, seed, threads)[0], strict=True):
            part[:] = found
        landscape.ascend(flat, 1)
    else:
        flat[:] = find_best(landscape, seed, threads).points[0]
    reals = point.reals
    height = landscape.improve_reals(point.orders, reals, 500)
    point.log_rates[:], point.log_weights[:] = np.split(reals, 2)
    return _estimate(posterior, point, _log_rate_errors(landscape, point), height)


def _best_order(posterior: TablePosterior) -> tuple[Array, float]:
    tries = max(24, _KENDALL_TRIES * 30 // max(30, posterior.evidence.n_items))
    orders, totals = local_optima(
        posterior.table, posterior.evidence, tries if posterior.table.pairwise else 2
    )
    return orders[0], float(totals[0])


def _from_table(posterior: TablePosterior) -> Estimate:
    (order, total), model = _best_order(posterior), posterior.model
    n, people = len(order), posterior.table.people
    table = posterior.dispersion.table
    alpha = model.alpha or n * float(rate_for_mean_distance(table, total / people))
    height = error = 0.0
    if math.isfinite(alpha):
        height = -alpha / n * total - people * float(log_partition(n, alpha, model.distance))
    if 0 < alpha < math.inf:
        below, above = log_partition(n, alpha * np.array([0.999, 1.001]), model.distance)
        curvature = (below + above - 2 * log_partition(n, alpha, model.distance)) / 1e-6
        error = 1 / math.sqrt(people * curvature)
    log_rate = math.log(alpha / n) if alpha else -math.inf
    point = Point(order[None], np.array([log_rate]), np.zeros(1), np.zeros(2))
    return _estimate(posterior, point, np.array([error or math.nan]), height)


def _log_rate_errors(landscape: ExactLandscape, point: Point) -> Array:
    """Standard errors from the observed information, with each consensus held where it is."""
    nudges = 1e-3 * np.eye(len(point.reals))
    slopes = [
        landscape.scores(point.orders, point.reals - nudge)[1]
        - landscape.scores(point.orders, point.reals + nudge)[1]
        for nudge in nudges
    ]
    information = (np.array(slopes) + np.transpose(slopes))[:-1, :-1] / 4e-3
    variances = np.diag(np.linalg.pinv(information))[: len(point.orders)]
    return np.sqrt(np.where(variances > 0, variances, np.nan))


def _by_cloning(posterior: MallowsPosterior, seed: int, threads: int | None) -> tuple[Point, Array]:
    """Data cloning (Lele, Dennis and Lutscher, 2007), and the standard errors of the log rates.

    The posterior for many copies of the data closes in on the maximum, with its variance divided
    by the number of copies.
    """
    evidence, stream = posterior.evidence, new_stream(seed)
    copies = math.ceil(min(_CLONED_PEOPLE, 4e4 / evidence.n_items) / evidence.n_people)
    cloned = replace(evidence, counts=evidence.counts * copies)
    sampler = LatentPosterior(posterior.model, posterior.data, cloned, posterior.mistake_model, ())
    landscape, engine = sampler.landscape, sampler.engine
    landscape.tolerance *= copies
    found = []
    for flat in find_best(landscape, seed, threads).points[:4]:
        state = landscape.settle(stream, landscape.split(flat))
        effort = engine.effort(state)
        kept, _ = engine.run(stream, state, effort, max(1, 8 // engine.sweeps), 300)
        point = Point(state["orders"], *(draws[100:].mean(axis=0) for draws in kept[1:]))
        errors = kept.log_rates[100:].std(axis=0) * math.sqrt(copies)
        found.append((posterior.log_likelihood(stream, point, 3), point, errors))
    return max(found, key=lambda candidate: candidate[0])[1:]


def _estimate(
    posterior: MallowsPosterior,
    point: Point,
    log_rate_errors: Array,
    log_likelihood: float,
    notes: tuple[str, ...] = (),
) -> Estimate:
    model, data, n = posterior.model, posterior.data, posterior.evidence.n_items
    by_size = largest_first(point.log_weights)
    point = Point._make([*(part[by_size] for part in point[:3]), point.mistakes])
    alpha = posterior.alpha_of(np.where(point.log_rates > _UNANIMOUS, np.inf, point.log_rates))
    if np.isinf(alpha).any():
        notes += ("One ranking agrees with every answer, so alpha is infinite; fit gives a range.",)
    errors = np.where(np.isinf(alpha), np.nan, alpha) * log_rate_errors[by_size] * (not model.alpha)
    clusters = cluster_index(model.clusters)
    each = {"alpha": alpha, "agreement": agreement(n, alpha, posterior.distance)}
    ranks = ranks_of_order(point.orders.astype(np.int64))
    values: dict[str, object] = {"log_likelihood": log_likelihood}
    if model.clusters == 1:
        values |= {name: float(numbers[0]) for name, numbers in each.items()}
        values["standard_errors"], ranks = pd.Series(errors, ["alpha"]), ranks[0]
    else:
        values |= {name: pd.Series(numbers, clusters, name=name) for name, numbers in each.items()}
        values["standard_errors"] = pd.Series(errors, [f"alpha[{c}]" for c in clusters])
        everyone = posterior.evidence_of(data)
        fits = posterior.fits(
            new_stream(0), everyone, summed_out(everyone, posterior.distance), point
        )
        shares = mix(fits, point.log_weights).memberships[:, everyone.profiles]
        values |= estimate_values(point.log_weights, shares, data.assessors)
    for name, draws in mistakes.named(posterior.mistakes.kind, point.mistakes[None]).items():
        values[name] = float(draws[0])
    return Estimate(
        model, data, posterior.title, ranks, values=values, notes=posterior.notes + notes
    )
