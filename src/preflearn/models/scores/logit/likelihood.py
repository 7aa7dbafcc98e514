"""The likelihood of each of several people's answers, given own scores in single precision.

It is Plackett-Luce's, and the worst of a set is one more choice: among the rest, by the scores with
their signs changed. Chains spend half their time here, and one pass that serves the best and the
worst together takes less than half as long as two of `LuceOrders`.
"""

from typing import NamedTuple, Protocol, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.maths import exp32, log
from preflearn.data.orders import Orders
from preflearn.models.scores.likelihoods.luce_ties import UnorderedTies

_ENTRY_SECONDS = 3e-9
_LEAST_PRODUCT = 1e-140


class OwnLikelihood(Protocol):
    """It is made of `Orders` whose entries index the flat scores, and whose `rows` are people."""

    @property
    def seconds(self) -> float:
        """A rough cost of `gradient`."""

    def gradient(self, scores: Array, values: Array) -> Array:
        """In the shape of `scores`. Each person's log-likelihood is added to any `values`."""


class Picks(NamedTuple):
    """Orders without ties, or whose only ties lie between a best and a worst.

    Attributes:
        stages: How many of a row's first entries were picked in turn.
        has_worst: Whether its last entry was then picked as the worst.
    """

    offsets: Array
    entries: Array
    stages: Array
    has_worst: Array
    repeats: Array
    people: Array

    @classmethod
    def of(cls, orders: Orders) -> Self:
        has_worst = orders.block_sizes[orders.offsets[:-1] + 1] > 1
        return cls(
            offsets=orders.offsets.astype(np.uint64),
            entries=orders.entries.astype(np.uint32),
            stages=np.where(has_worst, 1, orders.lengths - orders.tails).astype(np.uint32),
            has_worst=has_worst,
            repeats=orders.weights.astype(np.float32),
            people=orders.rows.astype(np.uint32),
        )

    @property
    def seconds(self) -> float:
        return _ENTRY_SECONDS * len(self.entries)

    def gradient(self, scores: Array, values: Array) -> Array:
        return _picks(*self, scores.ravel(), values).reshape(scores.shape)


class TiedOrders(NamedTuple):
    """Any other ties are unknown orders."""

    term: UnorderedTies

    @property
    def seconds(self) -> float:
        return self.term.seconds

    def gradient(self, scores: Array, values: Array) -> Array:
        term = self.term
        gradient = np.zeros(scores.size)
        of_rows = np.zeros(len(term.rows))
        term.fill(scores.ravel().astype(np.float64), gradient, of_rows)
        if len(values):
            values += np.bincount(term.rows, term.weights * of_rows, len(values))
        return gradient.astype(np.float32).reshape(scores.shape)


@kernel
def _picks(
    offsets: Array,
    entries: Array,
    stages: Array,
    has_worst: Array,
    repeats: Array,
    people: Array,
    scores: Array,
    values: Array,
) -> Array:
    """`Picks.gradient`. Unsigned positions spare each look-up a test of its sign."""
    one = np.uint64(1)
    worths = np.empty_like(scores)
    inverses = np.empty_like(scores)
    gradient = np.empty_like(scores)
    rates = np.empty_like(scores)
    for at in range(len(scores)):
        worths[at] = exp32(scores[at])
        inverses[at] = np.float32(1) / worths[at]
        gradient[at] = 0
    for row in range(len(stages)):
        first = offsets[row]
        tail = first + stages[row]
        stop = offsets[row + 1]
        weight = repeats[row]
        left = against = np.float32(0)
        at = stop
        while at > tail:
            at -= one
            left += worths[entries[at]]
            against += inverses[entries[at]]
        # Chances are multiplied for as long as that is safe, since logarithms are slow.
        chance = 1.0
        log_chance = 0.0
        while at > first:
            at -= one
            left += worths[entries[at]]
            rate = np.float32(1) / left
            rates[at - first] = weight * rate
            chance *= np.float64(worths[entries[at]]) * rate
            if chance < _LEAST_PRODUCT:
                log_chance += log(chance)
                chance = 1.0
        exposure = aversion = np.float32(0)
        if has_worst[row]:
            rate = np.float32(1) / against
            aversion = weight * rate
            chance *= np.float64(inverses[entries[stop - one]]) * rate
            gradient[entries[stop - one]] -= weight
        while at < tail:
            exposure += rates[at - first]
            gradient[entries[at]] += weight - exposure * worths[entries[at]]
            at += one
        while at < stop:
            entry = entries[at]
            gradient[entry] += aversion * inverses[entry] - exposure * worths[entry]
            at += one
        if len(values):
            values[people[row]] += weight * (log_chance + log(chance))
    return gradient
