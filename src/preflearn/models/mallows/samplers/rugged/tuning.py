"""Where the rungs of a ladder stand, and on which items the moves are spent."""

import math
from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.inference.convergence import NEARLY_CONSTANT_SD
from preflearn.inference.diagnostics import diagnose
from preflearn.models.mallows.likelihood.dispersion import MOST_LOG_RATE
from preflearn.models.mallows.samplers.rugged.ladder import CHAIN, FOCUS, Replicas, weigh
from preflearn.models.mallows.samplers.rugged.moves import Moves

FIRST_RUNGS = 12
MOST_RUNGS = 32
_FEWEST_RUNGS = 4
# Rungs are spaced to refuse this share of their trades. Any gap counts as refusing the least.
_REFUSALS = 0.45
_LEAST_REFUSALS = 0.05
# The lowest rung has at most half the rate of the highest.
_LEAST_LOG_RANGE = math.log(2)
_RANDOM_ORDERS = 32


class Tuner:
    """Sets ladders that reach from the chain's rates down to one at which orders move freely."""

    def __init__(self, moves: Moves[Any], n_items: int) -> None:
        self.moves = moves
        # Orders are nearly random at this rate: their loss of entropy is (rate × spread)² / 2.
        stream = new_stream(0)
        orders = np.argsort(generator(stream).random((_RANDOM_ORDERS, n_items)))
        spread = moves.swept(stream, orders, 0.0).totals.std()
        self.hot_log_rate = math.log(math.sqrt(moves.filled / 2) / (1 + spread))

    def set_first(self, replicas: Replicas) -> None:
        """Space the rungs evenly below the chain's present rate."""
        highest = self._highest(replicas.log_rates[CHAIN])
        self._set(replicas, np.linspace(highest, self.hot_log_rate, len(replicas.orders) - 1))

    def retuned(self, replicas: Replicas, steps: int, refusals: Array, visited: float) -> Replicas:
        """After `steps` with these sums of `refusals`, in which the chain `visited` a log rate."""
        old = replicas.log_rates[1:]
        acceptance = np.maximum.accumulate(replicas.made[1:] / (steps * replicas.tries[1:]))
        wanted = self.moves.free_acceptance
        # If no rung is free, the ladder grows downward, and the further the less free it is.
        lower = old[-1] - (1 - acceptance[-1] / wanted) * _LEAST_LOG_RANGE / 2
        free = np.interp(wanted, acceptance, old, right=lower)
        highest = self._highest(visited)
        new = _respaced(old, refusals / steps, highest, min(free, highest - _LEAST_LOG_RANGE))
        nearest = np.abs(new[:, None] - old).argmin(axis=1)
        replicas = replicas.take(np.append(CHAIN, 1 + nearest))
        replicas.tries[1:] = self.moves.tries(np.interp(-new, -old, acceptance))
        self._set(replicas, new)
        return replicas

    def _highest(self, log_rate: float) -> float:
        return max(min(log_rate, MOST_LOG_RATE), self.hot_log_rate + _LEAST_LOG_RANGE)

    def _set(self, replicas: Replicas, log_rates: Array) -> None:
        replicas.log_rates[1:] = log_rates
        replicas.made[:] = 0
        for log_rate, weights in zip(log_rates, replicas.weights[1:], strict=True):
            weigh(self.moves.kinds, replicas.orders.shape[1], log_rate, weights)


def focus_of(ranks: Array) -> Array:
    """Items, by how far their draws are from enough. A third of the entries are spread evenly."""
    _, sd, _, ess = diagnose(ranks)
    need = np.minimum(sd / NEARLY_CONSTANT_SD, 1) ** 2 / ess
    shares = np.cumsum(need + need.mean() / 2 + 1e-12)
    slots = FOCUS * len(shares)
    return np.searchsorted(shares / shares[-1] * slots, np.arange(slots) + 0.5)


def _respaced(log_rates: Array, refusals: Array, highest: float, lowest: float) -> Array:
    """Rungs from `highest` down to `lowest` that share the old rungs' `refusals` evenly."""
    rising = log_rates[::-1]
    barrier = np.append(0, np.cumsum(refusals[::-1] + _LEAST_REFUSALS))
    # Beyond the old rungs, the barrier goes on at its mean slope.
    beyond = max(highest, rising[-1]) - min(lowest, rising[0])
    rise = beyond * barrier[-1] / (rising[-1] - rising[0])
    rising = np.concatenate([[rising[0] - beyond], rising, [rising[-1] + beyond]])
    barrier = np.concatenate([[-rise], barrier, [barrier[-1] + rise]])
    top, bottom = np.interp([highest, lowest], rising, barrier)
    count = min(max(1 + math.ceil((top - bottom) / _REFUSALS), _FEWEST_RUNGS), MOST_RUNGS)
    return np.asarray(np.interp(np.linspace(top, bottom, count), barrier, rising))
