"""How the fit of more data reuses the chains and the draws of an earlier fit."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.deadline import out_of_time
from preflearn.inference import Draws, Run, thread_count
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.priors.joint import LogPosterior
from preflearn.models.scores.sampler import ScoreSampler

# A chain that is moved to the new mode takes this many steps before its first draw.
_SETTLING_STEPS = 10
# The efficiency of weights is the effective share of the draws, and that share of them is kept.
# Above the second they may do alone, and otherwise the chains make up the rest.
_LEAST_EFFICIENCY = 0.35
_AMPLE_EFFICIENCY = 0.8
_MOST_LOG_WEIGHT_SD = 1.2
_DRAWS_AT_ONCE = 32


def same_layout(one: LogPosterior, other: LogPosterior) -> bool:
    """Whether each place in the two vectors has the same meaning."""
    names = [[each.name for each in target.prior.parameters] for target in (one, other)]
    return one.prior.blocks == other.prior.blocks and names[0] == names[1]


def take_over(run: Run, sampler: ScoreSampler, finished: Run, earlier: ScoreSampler) -> None:
    """Keep the chains' tuning and places and, if the new data change little, their draws."""
    if len(run.chains) != len(finished.chains) or not same_layout(sampler.target, earlier.target):
        return
    # Widened draws are not the posterior's, so the likelihood cannot reweight them.
    exact = sampler.widening is None and earlier.widening is None
    weights = None
    if exact:
        weights = _importance_weights(sampler, earlier.target, finished.draws, run.settings.threads)
    n_parts = len(sampler.target.likelihood.terms)
    for number, (chain, old) in enumerate(zip(run.chains, finished.chains, strict=True)):
        # With the same seed, new draws must not repeat the randomness of the kept ones.
        chain.state = sampler.start(new_stream(run.settings.seed, number, n_parts))
        if old.warm and sampler.take_over(chain.state, old.state, earlier):
            chain.warm = True
            chain.skipped = -_SETTLING_STEPS
        if weights is not None:
            efficiency = efficiency_of(weights)
            count = math.ceil(efficiency * weights.shape[1])
            kept = resampled(weights[number], count, generator(chain.state.stream).random())
            chain.blocks = [{name: each[number, kept] for name, each in finished.draws.items()}]
            run.thin = finished.thin
            run.length = count if efficiency > _AMPLE_EFFICIENCY else weights.shape[1]


def resampled(weights: Array, count: int, offset: float) -> Array:
    """Systematic resampling. It keeps the order, so the checks see each repeated draw."""
    ends = np.cumsum(weights)
    kept = np.searchsorted(ends, (np.arange(count) + offset) * (ends[-1] / count))
    return np.asarray(np.minimum(kept, len(weights) - 1))


def efficiency_of(weights: Array) -> float:
    return float(weights.mean() ** 2 / (weights**2).mean())


def _importance_weights(
    sampler: ScoreSampler, earlier: LogPosterior, draws: Draws, threads: int | None
) -> Array | None:
    """The new data's likelihood at each earlier draw, unless that is too uneven to use."""
    target = sampler.target
    # Covariates are scaled by the data, so new data move their priors too.
    if sampler.predictor.uses_rows or target.prior.parameters != earlier.prior.parameters:
        return None
    terms = target.likelihood.terms
    n_old = len(earlier.likelihood.terms)
    old = target.likelihood.with_terms(terms[:n_old])
    new = target.likelihood.with_terms(terms[n_old:])
    # New data can change how the old are read, as a first tie does.
    if abs(old.value(sampler.mode) - earlier.likelihood.value(sampler.mode)) > 1e-6:
        return None
    singles = [each.held(draws[each.name])[..., None] for each in target.prior.parameters]
    points = np.concatenate([draws["scores"], *singles], axis=2).reshape(-1, target.size)
    # A chain that refused a move repeats its draw.
    is_new = np.append(True, (points[1:] != points[:-1]).any(axis=1))
    logs = _values_if_even(new, points[is_new].astype(np.float64), threads)
    if logs is None:
        return None
    weights = np.exp(logs - logs.max())[is_new.cumsum() - 1].reshape(draws["scores"].shape[:2])
    return weights if efficiency_of(weights) > _LEAST_EFFICIENCY else None


def _values_if_even(likelihood: Likelihood, points: Array, threads: int | None) -> Array | None:
    """The value at each point. The work ends as soon as they prove to vary too much."""
    batches = np.array_split(points, math.ceil(len(points) / _DRAWS_AT_ONCE))
    pool = ThreadPoolExecutor(thread_count(threads) if likelihood.suits_threads else 1)
    try:
        # The context takes the time limit along.
        calls = [pool.submit(copy_context().run, likelihood.values, each) for each in batches]
        logs = np.empty(0)
        for call in calls:
            logs = np.append(logs, call.result())
            if out_of_time() or not logs.std() < _MOST_LOG_WEIGHT_SD:
                return None
        return logs
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
