"""The log-likelihood of a crowd under many orders and rates."""

import math
from collections.abc import Iterator

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.lanes import DOUBLE_LANES
from preflearn.compiled.random import generator, new_stream
from preflearn.data.ragged import distinct_rows
from preflearn.deadline import out_of_time
from preflearn.inference.mode_search import NEGLIGIBLE
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.shortlist import kernels
from preflearn.models.mallows.samplers.shortlist.kernels import Batch, Constraints
from preflearn.permutations.distances import FOOTRULE
from preflearn.permutations.partition import log_z, partition_table
from preflearn.stopping import new_flag, run_stoppable

# A weight of e to minus this is still a normal float.
_LARGEST_EXPONENT = 700
# The weights of a batch should stay in the processor's cache.
_WEIGHTS_IN_A_BATCH = 2**17
_FEWEST_VECTORS = 4
_PROFILES_AT_ONCE = 512
_PROFILES_FOR_ONE_IN_THE_SAMPLE = 10
_SAMPLE_SIZES = 100, 2000
# An order that ties with another is this far below it in the sample once in 300,000 times.
_STANDARD_ERRORS = 4.5
_SECONDS_A_LINK_AND_ROW = 1.2e-10
_SECONDS_A_POSITION = 1e-9
_SECONDS_AN_ORDER = 3e-5


class Unlistable(Exception):
    """The orders that matter cannot be listed in good time."""


class CrowdLikelihood:
    """For profiles without mistakes, under the footrule.

    It raises `Unlistable` once it has spent its `seconds`, by estimate and not by clock.

    Attributes:
        most_log_rate: Up to this, no ranking's weight underflows.
    """

    def __init__(self, profiles: Profiles, seconds: float) -> None:
        n = self.n_items = profiles.n_items
        self.people = profiles.n_people
        self.most_log_rate = math.log(_LARGEST_EXPONENT / (n * n / 2))
        self._seconds_left = seconds
        self._partition = partition_table(n, FOOTRULE)
        self._everyone = _constraints_of(profiles)
        self._sample = _sample_of(self._everyone)
        self._space = kernels.new_graph(n), kernels.new_sums(n)
        self._seconds_a_profile = _SECONDS_A_POSITION * n
        no_orders = _batch_of(np.empty((0, n), np.int64), np.empty(0))
        _, work = self._weigh(self._sample, no_orders)
        self._seconds_a_profile += _SECONDS_A_LINK_AND_ROW * work / len(self._sample.people)

    def refuse_unless_affordable(self, orders: int) -> None:
        """Raise `Unlistable` now if the `heights` of so many orders would."""
        if self._seconds(self._everyone, orders) > self._seconds_left:
            raise Unlistable

    def heights(self, orders: Array, log_rates: Array | float) -> Array:
        """The log-likelihood of each order (rows) at its rate."""
        log_rates = np.broadcast_to(log_rates, len(orders))
        totals = np.zeros(len(orders))
        for some, rows, found in self._pieces(self._everyone, orders, log_rates):
            totals[some] += np.einsum("j,jo->o", self._everyone.people[rows], found)
        distinct, which = np.unique(log_rates, return_inverse=True)
        constants = np.array([log_z(self._partition, log_rate) for log_rate in distinct])
        return np.asarray(totals - self.people * constants[which])

    def could_rival(self, order: Array, others: Array, log_rate: float) -> Array:
        """False for the `others` that a sample of the people shows to be far below `order`."""
        orders = np.vstack([order, others])
        size = len(self._sample.people)
        found = np.empty((size, len(orders)))
        for some, rows, piece in self._pieces(self._sample, orders, np.full(len(orders), log_rate)):
            found[rows, some] = piece
        gains = found[:, 1:] - found[:, :1]
        at_best = gains.mean(axis=0) + _STANDARD_ERRORS * gains.std(axis=0) / math.sqrt(size)
        return np.asarray(self.people * at_best > -NEGLIGIBLE)

    def _pieces(
        self, constraints: Constraints, orders: Array, log_rates: Array
    ) -> Iterator[tuple[slice, slice, Array]]:
        """Some orders, some profiles, and the log weight of each profile under each order."""
        profiles = len(constraints.people)
        self._seconds_left -= self._seconds(constraints, len(orders))
        if self._seconds_left < 0 or (log_rates > self.most_log_rate).any():
            raise Unlistable
        vectors = max(_WEIGHTS_IN_A_BATCH // (DOUBLE_LANES * self.n_items**2), _FEWEST_VECTORS)
        for some in _slices(len(orders), vectors * DOUBLE_LANES):
            batch = _batch_of(orders[some], log_rates[some])
            for rows in _slices(profiles, _PROFILES_AT_ONCE):
                found, _ = self._weigh(constraints.take(rows), batch)
                yield some, rows, found[:, : len(orders[some])]

    def _seconds(self, constraints: Constraints, orders: int) -> float:
        return orders * (_SECONDS_AN_ORDER + len(constraints.people) * self._seconds_a_profile)

    def _weigh(self, constraints: Constraints, batch: Batch) -> tuple[Array, int]:
        found = np.empty((len(constraints.people), len(batch.items) * DOUBLE_LANES))
        stop = new_flag()
        seconds = found.size * self._seconds_a_profile
        work = run_stoppable(
            stop, seconds, kernels.weigh, constraints, batch, *self._space, found, stop
        )
        if work == kernels.TOO_LARGE or out_of_time():
            raise Unlistable
        return found, work


def _slices(length: int, size: int) -> list[slice]:
    return [slice(first, first + size) for first in range(0, length, size)]


def _sample_of(everyone: Constraints) -> Constraints:
    """People picked at random, but always the same ones."""
    size = np.clip(len(everyone.people) // _PROFILES_FOR_ONE_IN_THE_SAMPLE, *_SAMPLE_SIZES)
    shares = everyone.people / everyone.people.sum()
    return everyone.take(generator(new_stream(0)).choice(len(shares), size, p=shares))


def _constraints_of(profiles: Profiles) -> Constraints:
    n = profiles.n_items
    bits = 1 << np.arange(n)
    edges = profiles.edges
    rows = np.arange(len(profiles))[:, None]
    above = np.zeros((len(profiles), n), dtype=np.int64)
    np.bitwise_or.at(above, (edges.profiles, edges.losers), bits[edges.winners])
    by_block = np.zeros_like(above)
    np.add.at(by_block, (rows, profiles.blocks), bits)
    allowed = by_block[rows, profiles.blocks_by_position()]
    with_edges = np.bitwise_or.reduce(above | (above != 0) * bits, axis=1)
    candidates = by_block & ~with_edges[:, None]
    free = candidates[rows[:, 0], np.bitwise_count(candidates).argmax(axis=1)]
    if not edges.size:
        return Constraints(above, allowed, free, profiles.people)
    first, which = distinct_rows(np.hstack([above, allowed]))
    return Constraints(
        above[first], allowed[first], free[first], np.bincount(which, profiles.people)
    )


def _batch_of(orders: Array, log_rates: Array) -> Batch:
    """Spare lanes repeat the first orders."""
    count, n = orders.shape
    lanes = np.arange(-(-count // DOUBLE_LANES) * DOUBLE_LANES) % max(count, 1)
    by_vector = orders[lanes].astype(np.int64).reshape(-1, DOUBLE_LANES, n)
    items = np.ascontiguousarray(by_vector.transpose(0, 2, 1))
    here = np.bitwise_or.reduce(1 << items, axis=2)
    later = np.bitwise_or.accumulate(here[:, ::-1], axis=1)[:, ::-1].copy()
    rates = np.exp(log_rates[lanes]).reshape(-1, 1, DOUBLE_LANES)
    early = np.exp(-2 * rates * np.arange(n)[:, None])
    # A bound item that is placed before its home is early at each position until then.
    homes = np.argsort(items, axis=1)
    places_early = np.maximum(homes[:, None] - np.arange(n)[:, None, None], 0)
    bound = np.take_along_axis(early, places_early.reshape(-1, n * n, DOUBLE_LANES), axis=1)
    return Batch(items, later, np.ascontiguousarray(bound), early)
