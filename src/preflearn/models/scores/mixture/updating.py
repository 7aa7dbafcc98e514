"""How a mixture of a little more data reuses the chains and the draws of an earlier fit.

A mixture has so many parameters that even a few more people make the old draws' weights uneven.
So the draws are first shifted as far as the mode has moved, and only the rest is left to weights.
"""

import math
from dataclasses import replace

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.deadline import out_of_time
from preflearn.inference import Draws, Run
from preflearn.inference.mixtures import normalized
from preflearn.inference.optimize import Rules
from preflearn.inference.states import copied
from preflearn.models.scores.mixture.sampler import MixtureSampler, contenders
from preflearn.models.scores.updating import efficiency_of, resampled

_POLISHING = Rules(most_iterations=400, least_gain=1e-4)
# A chain that was in the earlier posterior takes this many steps before its first draw.
_SETTLING_STEPS = 10
_LEAST_EFFICIENCY = 0.8
_MOST_LOG_WEIGHT_SD = 1.0
_DRAWS_AT_ONCE = 64


def take_over(
    run: Run, sampler: MixtureSampler, finished: Run, earlier: MixtureSampler, n_parts: int
) -> None:
    """For a run that has inherited the earlier modes, and only if one of them has all the mass."""
    first = run.chains[0].state
    if len(run.chains) != len(finished.chains) or not len(first.search.pending):
        return
    if not all(chain.warm and chain.state.walker.basins is None for chain in finished.chains):
        return
    best_before = first.search.pending[0]
    while not (first.search.finished or out_of_time()):
        first.search.step(sampler.landscape, first.stream)
    modes = first.search.modes
    for chain in run.chains:
        chain.state.search = copied(first.search)
    if len(contenders(modes)) > 1 or not sampler.landscape.same(modes.points[0], best_before):
        return

    moved = _moved_draws(sampler, earlier, finished.draws)
    for number, (chain, old) in enumerate(zip(run.chains, finished.chains, strict=True)):
        # With the same seed, new draws must not repeat the randomness of the kept ones.
        stream = new_stream(run.settings.seed, number, n_parts)
        walker = copied(old.state.walker)
        chain.state = replace(chain.state, stream=stream, walker=walker, stage=old.state.stage)
        chain.warm = True
        chain.skipped = -_SETTLING_STEPS
        if moved is not None:
            points, log_likelihoods, weights = (each[number] for each in moved)
            kept = resampled(weights, len(weights), generator(stream).random())
            chain.blocks = [sampler.named(points[kept], log_likelihoods[kept], None)]
            run.thin = finished.thin
            run.length = len(kept)


def _moved_draws(
    sampler: MixtureSampler, earlier: MixtureSampler, draws: Draws
) -> tuple[Array, Array, Array] | None:
    """Points, log-likelihoods and importance weights, by chain. None if those are too uneven."""
    prior = sampler.prior
    n_items = draws["scores"].shape[-1]
    # Covariates are scaled by the data, so new data change what their coefficients mean.
    if prior.cluster.size != n_items or prior.shared != earlier.prior.shared:
        return None
    shape = draws["log_likelihood"].shape
    points = np.empty((*shape, prior.size))
    parts = prior.split(points)
    parts.scores[:] = draws["scores"]
    parts.log_weights[:] = np.log(np.maximum(draws["weights"], 1e-300))
    for column, parameter in enumerate(prior.shared):
        parts.shared[..., column] = parameter.held(draws[parameter.name])
    parts.centre()
    points = points.reshape(-1, prior.size)

    before = points.mean(axis=0)
    earlier.landscape.ascend(before, _POLISHING)
    after = before.copy()
    sampler.landscape.ascend(after, _POLISHING)
    shifted = points + (after - before)

    objective = sampler.moves.mixture.for_one_thread()
    old_values = draws["log_likelihood"].ravel() + earlier.prior.values(points)
    values = np.empty(0)
    for batch in np.array_split(shifted, math.ceil(len(points) / _DRAWS_AT_ONCE)):
        values = np.append(values, objective.values(batch))
        if out_of_time() or not (values - old_values[: len(values)]).std() < _MOST_LOG_WEIGHT_SD:
            return None
    weights = normalized(values - old_values)
    if efficiency_of(weights) < _LEAST_EFFICIENCY:
        return None
    log_likelihoods = values - prior.values(shifted)
    return shifted.reshape(*shape, -1), log_likelihoods.reshape(shape), weights.reshape(shape)
