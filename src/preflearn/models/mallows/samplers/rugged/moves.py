"""What each distance gives the sampler: sweeps of its own natural move."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.random import below
from preflearn.models.mallows.samplers.rugged.ladder import (
    CHAIN,
    Kinds,
    Replicas,
    new_replicas,
    weigh,
)
from preflearn.stopping import new_flag, run_stoppable

Space = TypeVar("Space")


class Moves(ABC, Generic[Space]):
    """Changes of the consensus, each row of `Replicas` at its own rate.

    Attributes:
        filled: How many of the first positions the data say anything about.
        own: What each person's ranking starts as, or empty if the rankings are summed out.
        sweep_seconds: The rough cost of the sweep of one row, which its tries are set to fill.
        try_seconds, made_seconds: That of trying a move, and what making it adds.
        free_acceptance: An order moves freely at a rate where this share of the tries are made.
        tempered: Whether the chain has rungs beside it.
    """

    filled: int
    own: Array = np.empty((0, 0), dtype=np.int32)
    kinds: Kinds
    sweep_seconds: float
    try_seconds: float
    made_seconds: float
    free_acceptance: float
    tempered: bool = True

    @abstractmethod
    def new_space(self, rows: int) -> Space:
        """One thread's working space, for sweeps of so many rows."""

    @abstractmethod
    def sweep(self, stream: Array, replicas: Replicas, space: Space, stop: Array) -> None:
        """Try each row's `tries`, add to its `made`, and set its total and its tally."""

    def tries(self, acceptance: Array | float) -> Array:
        """As many as fill a sweep's time, if this share of them are made."""
        each = self.try_seconds + acceptance * self.made_seconds
        return np.asarray(np.ceil(self.sweep_seconds / each))

    def swept(self, stream: Array, orders: Array, log_rate: float, tries: int = 0) -> Replicas:
        """Replicas from these orders, all at one rate. With no tries they are only measured."""
        replicas = new_replicas(orders, len(self.kinds.sizes), self.own)
        replicas.log_rates[:] = log_rate
        replicas.tries[:] = tries
        weigh(self.kinds, orders.shape[1], log_rate, replicas.weights[CHAIN])
        replicas.weights[1:] = replicas.weights[CHAIN]
        stop = new_flag()
        seconds = len(orders) * (self.sweep_seconds + tries * self.try_seconds)
        space = self.new_space(len(orders))
        run_stoppable(stop, seconds, self.sweep, stream, replicas, space, stop)
        return replicas


@helper
def two_positions(stream: Array, filled: int, n_items: int) -> tuple[int, int]:
    """Positions p < q, of which p is among the first `filled`."""
    one = below(stream, filled)
    other = below(stream, n_items - 1)
    other += other >= one
    return min(one, other), max(one, other)
