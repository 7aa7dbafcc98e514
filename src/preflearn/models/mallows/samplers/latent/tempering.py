"""Parallel tempering, for when latent rankings hold the chains in different modes.

Beside the chain run copies with the rate held ever lower, where the consensus moves freely. Trades
between neighbouring copies alternate between even and odd pairs (Syed, Bouchard-Côté, Deligiannidis
and Doucet, 2022), so that a mode found at the bottom travels up in few steps. One person's
rankings differ little between rungs, so they trade on their own too, and over longer distances.
"""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.random import below, exponential, fill_noise
from preflearn.inference import State
from preflearn.models.mallows.likelihood import distances as columns
from preflearn.models.mallows.likelihood.dispersion import Dispersion
from preflearn.models.mallows.likelihood.mistakes import NONE
from preflearn.models.mallows.samplers.latent.kernels import (
    Effort,
    Parameters,
    Problem,
    advance,
    keep,
)
from preflearn.models.mallows.samplers.latent.layout import Buffers, Group
from preflearn.models.mallows.samplers.latent.stepper import Engine
from preflearn.permutations.partition import log_variance

MOST_RUNGS = 24
_TRADED = ("orders", "mistakes", "ranks")
# Rungs are this many standard deviations of the total distance apart.
_SPACING = 1.1
_LOWEST_SHARE = 0.3
_FARTHEST_RUNG = 8


def ladder(table: Array, log_rate: float, people: int) -> Array:
    """Log rates below `log_rate`, in falling order. It is empty if too many would be needed."""
    rates = [top := math.exp(log_rate)]
    while rates[-1] > _LOWEST_SHARE * top and len(rates) <= MOST_RUNGS + 1:
        spread = math.sqrt(people * math.exp(log_variance(table, math.log(rates[-1]))))
        rates.append(max(rates[-1] - _SPACING / spread, 0.7 * rates[-1]))
    return np.log(rates[1:] if len(rates) <= MOST_RUNGS + 1 else [])


def add_copies(state: State, log_rates: Array) -> None:
    """Give a chain's state a copy of itself on each rung."""
    state["ladder"], state["turn"] = log_rates.copy(), np.zeros(1, dtype=np.int64)
    for name in _TRADED:
        state[f"tempered {name}"] = np.repeat(state[name][None], len(log_rates), axis=0)


def run(engine: Engine, state: State, draws: int, thin: int) -> Parameters:
    """Draws from the top of the ladder. One step moves every copy and then offers the trades."""
    rungs = {
        name: np.concatenate([state[name][None], state[f"tempered {name}"]]) for name in _TRADED
    }
    log_rates = np.append(state["log_rates"], state["ladder"])[:, None]
    copies = Parameters(rungs["orders"], log_rates, np.zeros_like(log_rates), rungs["mistakes"])
    kept = Parameters(*(np.empty((draws, *array.shape[1:]), array.dtype) for array in copies))
    spare = Parameters(*(array[:1].copy() for array in copies))
    held = engine.problem.dispersion._replace(fixed=True)
    buffers = engine.buffers()._replace(focus=state["focus"])
    _advance(
        state["stream"], engine.problem, held, rungs["ranks"], copies, spare, state["labels"],
        engine.effort(state), buffers, state["turn"], thin, kept,
    )  # fmt: skip
    state["log_rates"][:] = log_rates[0]
    for name in _TRADED:
        state[name][:], state[f"tempered {name}"][:] = rungs[name][0], rungs[name][1:]
    return kept


@kernel
def _advance(
    stream: Array,
    problem: Problem,
    held: Dispersion,
    ranks: Array,
    copies: Parameters,
    spare: Parameters,
    labels: Array,
    effort: Effort,
    buffers: Buffers,
    turn: Array,
    thin: int,
    kept: Parameters,
) -> None:
    totals, distances = np.empty((len(ranks), 1)), np.empty(len(kept.orders))
    whole, changes = problem.whole, np.empty((2, ranks.shape[2]))
    for step in range(len(kept.orders) * thin):
        for k in range(len(ranks)):
            own = Problem(
                problem.distance, Group(ranks[k], *whole[1:]), problem.people,
                held if k else problem.dispersion, problem.mistakes, problem.weight_prior,
            )  # fmt: skip
            now = _rung(copies, k)
            advance(stream, own, now, labels, effort, now.orders[:0], buffers, 1, spare, totals[k])
        # With mistakes, whose rate differs between rungs, rankings move freely enough as it is.
        for _ in range(2 * len(ranks) if problem.mistakes.kind == NONE else 0):
            k = below(stream, len(ranks) - 1)
            rungs = k, k + 1 + below(stream, min(_FARTHEST_RUNG, len(ranks) - 1 - k))
            _trade_people(stream, problem.distance, ranks, copies, rungs, totals, changes, buffers)
        turn[0] += 1
        for k in range(turn[0] % 2, len(ranks) - 1, 2):
            rates = math.exp(copies.log_rates[k, 0]) - math.exp(copies.log_rates[k + 1, 0])
            if rates * (totals[k + 1, 0] - totals[k, 0]) < exponential(stream):
                _trade(copies.orders, k)
                _trade(copies.mistakes, k)
                _trade(ranks, k)
        keep(_rung(copies, 0), totals[0], step // thin, kept, distances)


@helper
def _trade_people(
    stream: Array, distance: int, ranks: Array, copies: Parameters, rungs: tuple[int, int],
    totals: Array, changes: Array, buffers: Buffers,
) -> None:  # fmt: skip
    """Offer each person a trade of her own rankings on two rungs, which keep their consensus."""
    (_, n, width), own, new = ranks.shape, buffers.apart, buffers.proposed
    fill_noise(stream, buffers.noise, width, False)
    for side, k in enumerate(rungs):
        order, rate = copies.orders[k, 0], math.exp(copies.log_rates[k, 0])
        for source, out in ((k, own), (rungs[1 - side], new)):
            columns.distances(distance, ranks[source], order, 0, n - 1, out, buffers.columns)
        for j in range(width):
            changes[side, j] = new[j] - own[j]
            buffers.noise[j] -= rate * changes[side, j]
    upper, lower = ranks[rungs[0]], ranks[rungs[1]]
    for j in range(width):
        if buffers.noise[j] > 0:
            for side, k in enumerate(rungs):
                totals[k, 0] += changes[side, j]
            for item in range(n):
                upper[item, j], lower[item, j] = lower[item, j], upper[item, j]


@kernel
def _rung(copies: Parameters, k: int) -> Parameters:
    orders, log_rates, log_weights, mistakes = copies
    return Parameters(orders[k], log_rates[k], log_weights[k], mistakes[k])


@kernel
def _trade(rungs: Array, k: int) -> None:
    upper, lower = rungs[k].ravel(), rungs[k + 1].ravel()
    for i in range(len(upper)):
        upper[i], lower[i] = lower[i], upper[i]
