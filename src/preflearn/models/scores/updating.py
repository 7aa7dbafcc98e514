"""How the fit of more data reuses the chains and the draws of an earlier fit."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.deadline import out_of_time
from preflearn.inference import Draws, Run
from preflearn.models.scores.priors.joint import LogPosterior
from preflearn.models.scores.sampler import ScoreSampler

# A chain that is moved to the new mode takes this many steps before its first draw.
_SETTLING_STEPS = 10
# Reweighted draws are kept if their effective number is at least this share of them.
_LEAST_EFFICIENCY = 0.6
_MOST_LOG_WEIGHT_SD = 1.0
_DRAWS_AT_ONCE = 64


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
    weights = _importance_weights(sampler, earlier.target, finished.draws) if exact else None
    n_parts = len(sampler.target.likelihood.terms)
    for number, (chain, old) in enumerate(zip(run.chains, finished.chains, strict=True)):
        # With the same seed, new draws must not repeat the randomness of the kept ones.
        chain.state = sampler.start(new_stream(run.settings.seed, number, n_parts))
        if sampler.take_over(chain.state, old.state, earlier):
            chain.warm = True
            chain.skipped = -_SETTLING_STEPS
        if weights is not None:
            kept = _resampled(weights[number], generator(chain.state.stream).random())
            chain.blocks = [{name: each[number, kept] for name, each in finished.draws.items()}]
            run.thin = finished.thin
            run.length = len(kept)


def _resampled(weights: Array, offset: float) -> Array:
    """Systematic resampling. It keeps the order, so the checks see each repeated draw."""
    count = len(weights)
    ends = np.cumsum(weights)
    kept = np.searchsorted(ends, (np.arange(count) + offset) * (ends[-1] / count))
    return np.asarray(np.minimum(kept, count - 1))


def _importance_weights(sampler: ScoreSampler, earlier: LogPosterior, draws: Draws) -> Array | None:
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
    logs = np.empty(0)
    for batch in np.array_split(points, math.ceil(len(points) / _DRAWS_AT_ONCE)):
        logs = np.append(logs, new.values(batch.astype(np.float64)))
        if out_of_time() or not logs.std() < _MOST_LOG_WEIGHT_SD:
            return None
    weights = np.exp(logs - logs.max()).reshape(draws["scores"].shape[:2])
    efficiency = weights.mean() ** 2 / (weights**2).mean()
    return weights if efficiency > _LEAST_EFFICIENCY else None
