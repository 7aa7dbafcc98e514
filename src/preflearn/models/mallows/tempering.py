"""Parallel tempering, for when latent rankings hold the chains in different modes.

Beside the chain run copies with the rate held ever lower, where the consensus moves freely. Trades
between neighbouring copies alternate between even and odd pairs (Syed, Bouchard-Côté, Deligiannidis
and Doucet, 2022), so that a mode found at the bottom travels up in few steps.
"""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.models.mallows.engine import Engine
from preflearn.models.mallows.latent_kernels import Parameters
from preflearn.permutations.partition import log_variance
from preflearn.sampling import State

MOST_RUNGS = 24
_TRADED = ("orders", "mistakes", "ranks")
# Rungs are this many standard deviations of the total distance apart.
_SPACING = 1.1
_LOWEST_SHARE = 0.3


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
    stream, rng = state["stream"], generator(state["stream"])
    copies = [state] + [
        state | {"log_rates": state["ladder"][k : k + 1]}
        | {name: state[f"tempered {name}"][k] for name in _TRADED}
        for k in range(len(state["ladder"]))
    ]  # fmt: skip
    effort, kept = engine.effort(state), []
    for step in range(1, draws * thin + 1):
        totals = [engine.run(stream, c, effort, 2, held=c is not state)[1][0] for c in copies]
        state["turn"] += 1
        for k in range(state["turn"][0] % 2, len(copies) - 1, 2):
            upper, lower = copies[k : k + 2]
            rates = math.exp(upper["log_rates"][0]) - math.exp(lower["log_rates"][0])
            if rates * (totals[k + 1] - totals[k]) < rng.exponential():
                for name in _TRADED:
                    upper[name][:], lower[name][:] = lower[name], upper[name].copy()
        if step % thin == 0:
            kept.append([state[name].copy() for name in Parameters._fields])
    return Parameters._make(np.array(column) for column in zip(*kept, strict=True))
