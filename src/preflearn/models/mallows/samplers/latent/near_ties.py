"""Pairs in the consensus whose order the data leave in doubt, but that the joint move cannot swap.

The end of the warm-up finds them. Half of the chains then start with each such pair one way
round and half with it the other, so that R-hat passes only if they really cross.
"""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.inference import State
from preflearn.models.mallows.samplers.latent.crossing import SWAPS_A_LEVEL, cross
from preflearn.models.mallows.samplers.latent.kernels import Parameters
from preflearn.models.mallows.samplers.latent.stepper import Engine

# `state["crossings"]` has these for each cluster and pair. The chance is of a try in a step.
_LEVELS, _CHANCE, _VARIANCE = range(3)
_PENDING = -1.0
# Log odds past which the other order is too rare to matter.
_DECISIVE = 6.0
# The joint move swaps about one time in 40 against a barrier of this height.
_HIGH_BARRIER = 10.0
# A crossing whose log weight has this variance is accepted one time in three, or one in 20.
_GOOD_VARIANCE, _MOST_VARIANCE = 4.0, 16.0
_LONGEST_SECONDS = 1.0


def survey(engine: Engine, state: State) -> bool:
    """Look at one more pair, and say whether all are done."""
    if "crossings" not in state:
        gains, variances, barriers = engine.gains(state["stream"], state)
        # The estimates lean a little toward the present order.
        doubt = gains + 4 * np.sqrt(variances) + 0.2 * barriers > -_DECISIVE
        state["crossings"] = np.zeros((*gains.shape, 3))
        state["crossings"][doubt & (barriers > _HIGH_BARRIER)] = _first_look(engine)
    elif len(pending := np.argwhere(state["crossings"][..., _CHANCE] == _PENDING)):
        _look(engine, state, *pending[0])
    return not (state["crossings"][..., _CHANCE] == _PENDING).any()


def seconds_per_step(engine: Engine, state: State) -> float:
    """What the crossings add to a step."""
    plan = state.get("crossings", np.zeros(3))
    return float((plan[..., _LEVELS] * plan[..., _CHANCE].clip(0)).sum() * _level_seconds(engine))


def run(
    engine: Engine, state: State, draws: int, thin: int, modes: Array | None
) -> tuple[Parameters, Array]:
    """Like `Engine.run`, with crossings before each step."""
    stream, chances, steps = state["stream"], state["crossings"][..., _CHANCE], []
    # Costly crossings come with more of the plain steps, so that those do not hold up the run.
    plain = 1 + int(seconds_per_step(engine, state) / (4 * engine.sweeps * engine.sweep_seconds))
    for _ in range(draws * thin):
        rng = generator(stream)
        for cluster, pair in np.argwhere(rng.random(chances.shape) < chances):
            weights, crossed = _crossed(engine, state, cluster, pair)
            if -np.sum(weights * engine.problem.whole.counts) < rng.exponential():
                state.update(crossed)
        kept, totals = engine.run(stream, state, engine.effort(state), plain, 1, modes)
        steps.append((*kept, totals))
    *parameters, totals = map(np.concatenate, zip(*steps[thin - 1 :: thin], strict=True))
    return Parameters(*parameters), totals


def _look(engine: Engine, state: State, cluster: int, pair: int) -> None:
    """Settle the order of one pair, or plan its crossings, or ask for a look with more levels."""
    plan = state["crossings"][cluster]
    gain, error, variance, far = _round_trip(engine, state, cluster, pair)
    (levels, _, before), least = plan[pair], max(abs(gain) - 3 * error, 0)
    more = min(levels * np.clip(variance / _GOOD_VARIANCE, 1, 16), _most_levels(engine))
    if variance > 0.75 * before:
        # The last increase did not help, so some rankings are too slow for any.
        more = levels
    if least > _DECISIVE:
        if gain > 0:
            state.update(far)
            plan[engine.overlapping(pair)] = _first_look(engine)
        plan[pair] = 0
    elif more > 2 * levels:
        plan[pair] = more, _PENDING, variance
    else:
        # A rare order needs fewer tries for the same precision.
        chance = min(max(12 * math.exp(-least), 0.05), 1.0)
        plan[pair] = more, chance * (variance * levels / more < _MOST_VARIANCE), variance
        upper, lower = state["orders"][cluster, engine.pairs[pair]]
        if (upper < lower) == state.get("side", [0])[0]:
            state.update(far)


def _round_trip(
    engine: Engine, state: State, cluster: int, pair: int
) -> tuple[float, float, float, State]:
    """Cross, settle and come back.

    Returns the log odds of the other order, their standard error, the variance of a crossing's
    log weight, and the state on the other side.
    """
    there, crossed = _crossed(engine, state, cluster, pair)
    far = state | crossed | {"labels": state["labels"].copy()}
    engine.run(state["stream"], far, engine.effort(far, 0.0), 8)
    back, counts = _crossed(engine, far, cluster, pair)[0], engine.problem.whole.counts
    noise = (counts * (there + back) ** 2 / 2)[: len(far["labels"])]
    # Those who changed clusters meanwhile add noise that more levels would not remove.
    members = state["labels"] == cluster
    stayed = members & (far["labels"] == cluster)
    variance = noise[stayed].sum() * members.sum() / max(stayed.sum(), 1)
    return np.sum(counts * (there - back)) / 2, math.sqrt(noise.sum() / 2), variance, far


def _crossed(engine: Engine, state: State, cluster: int, pair: int) -> tuple[Array, State]:
    """Each column's log weight, and the orders and rankings after the crossing."""
    group, buffers = engine.cluster(state, cluster)
    orders, ranks = state["orders"].copy(), state["ranks"].copy()
    orders[cluster, engine.pairs[pair]] = orders[cluster, engine.pairs[pair, ::-1]]
    rate, weights = math.exp(state["log_rates"][cluster]), np.zeros(ranks.shape[1])
    weights[group.members] = cross(
        state["stream"], engine.problem.distance, group,
        np.array([state["orders"][cluster], orders[cluster]]), engine.pairs[pair], rate,
        int(state["crossings"][cluster, pair, _LEVELS]), int(state["effort"][1]), engine.soft,
        buffers,
    )  # fmt: skip
    ranks[:, group.members] = group.ranks
    return weights, {"orders": orders, "ranks": ranks}


def _first_look(engine: Engine) -> tuple[float, float, float]:
    return min(2 * len(engine.problem.whole.ranks) + 10, _most_levels(engine)), _PENDING, math.inf


def _level_seconds(engine: Engine) -> float:
    return SWAPS_A_LEVEL * engine.sweep_seconds / len(engine.problem.whole.ranks) / engine.clusters


def _most_levels(engine: Engine) -> float:
    return max(_LONGEST_SECONDS / _level_seconds(engine), 10)
