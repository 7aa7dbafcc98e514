"""The Plackett-Luce likelihood of orders without ties."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.buffers import spaced
from preflearn.compiled.maths import exp, log
from preflearn.data.orders import Orders
from preflearn.data.ragged import offsets_of
from preflearn.models.scores.likelihoods.order_term import OrderTerm
from preflearn.models.scores.likelihoods.pieces import pieces

CALL_SECONDS = 4e-6
ENTRY_SECONDS = 5e-9
_PAIR_SECONDS = 1e-9
_MEMBER_SECONDS = 5e-10
_MOST_COUNTED_ITEMS = 16
_FEWEST_ROWS_PER_SCORE_TO_MERGE = 10
_LEAST_LOG_WORTH = -330.0
_LEAST_PRODUCT = 1e-140
_NO_MATRIX = np.empty((0, 0))


@dataclass(frozen=True)
class LuceOrders(OrderTerm):
    """Each place goes to one of the items that are left, in proportion to its worth, e^score."""

    @property
    def analytic(self) -> bool:
        return True

    @property
    def seconds(self) -> float:
        return CALL_SECONDS + ENTRY_SECONDS * (len(self.orders.entries) + self.n_scores)

    def merged(self) -> OrderTerm:
        n = self.n_scores
        if n <= _MOST_COUNTED_ITEMS and 2**n <= _MOST_COUNTED_ITEMS * len(self.orders.entries):
            return CountedChoices(self.orders, n, _Choices.of(self.orders, n))
        if len(self.orders) > _FEWEST_ROWS_PER_SCORE_TO_MERGE * n:
            return super().merged()
        return self

    def fill(self, theta: Array, gradient: Array, values: Array) -> float:
        worths = worths_of(theta, self.n_scores)
        value = 0.0
        for start, stop in pieces(self.orders.offsets, ENTRY_SECONDS):
            value += _luce(start, stop, *self.orders.columns, worths, gradient, values)
        return value

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        worths = worths_of(theta, self.n_scores)
        for start, stop in pieces(self.orders.offsets, ENTRY_SECONDS):
            _add_curvature(start, stop, *self.orders.columns, worths, diagonal, _NO_MATRIX)

    def add_information(self, theta: Array, matrix: Array) -> None:
        worths = worths_of(theta, self.n_scores)
        diagonal = np.zeros(len(theta))
        across = np.zeros_like(matrix)
        lengths = self.orders.lengths
        for start, stop in pieces(offsets_of(lengths * (lengths + 8) // 2), _PAIR_SECONDS):
            _add_curvature(start, stop, *self.orders.columns, worths, diagonal, across)
        matrix -= across
        matrix -= across.T
        matrix[np.diag_indices(len(theta))] += diagonal


class _Choices(NamedTuple):
    """All that the likelihood needs to know of orders of a few items.

    Attributes:
        wins: How often each item was chosen.
        members: Items by sets: 1 where an item is in a set from which a choice was made.
        counts: How often each set was chosen from.
        beaten: For each item, a bit for each item that it was chosen over.
    """

    wins: Array
    members: Array
    counts: Array
    beaten: Array

    @classmethod
    def of(cls, orders: Orders, n_items: int) -> Self:
        wins = np.zeros(n_items)
        counts = np.zeros(2**n_items)
        beaten = np.zeros(n_items, dtype=np.int64)
        _count_choices(*orders.columns, wins, counts, beaten)
        sets = np.flatnonzero(counts)
        members = (sets >> np.arange(n_items)[:, None]) & 1
        return cls(wins, members.astype(np.float64), counts[sets], beaten)


@dataclass(frozen=True)
class CountedChoices(LuceOrders):
    """The same likelihood from counts of choices. With few items, sets are far fewer than rows."""

    choices: _Choices

    @property
    def seconds(self) -> float:
        return CALL_SECONDS + _MEMBER_SECONDS * self.choices.members.size

    def over(self, orders: Orders, n_scores: int) -> LuceOrders:
        return LuceOrders(orders, n_scores)

    def reweighted(self, weights: Array) -> OrderTerm:
        return LuceOrders(self.orders, self.n_scores).reweighted(weights).merged()

    def merged(self) -> Self:
        return self

    def edges(self, n_items: int) -> tuple[Array, Array]:
        better, worse = np.nonzero((self.choices.beaten[:, None] >> np.arange(self.n_scores)) & 1)
        return better, worse

    def evaluate(self, theta: Array, gradient: Array) -> float:
        wins, members, counts, _ = self.choices
        return _luce_of_counts(wins, members, counts, worths_of(theta, self.n_scores), gradient)

    def value(self, theta: Array) -> float:
        return self.evaluate(theta, np.zeros(self.n_scores))

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        chances = self._chances(theta)
        diagonal[: self.n_scores] += (chances * (1 - chances)) @ self.choices.counts

    def add_information(self, theta: Array, matrix: Array) -> None:
        chances = self._chances(theta)
        expected = chances * self.choices.counts
        n = self.n_scores
        matrix[:n, :n] += np.diag(expected.sum(axis=1)) - expected @ chances.T

    def _chances(self, theta: Array) -> Array:
        """Items by sets: the chance that the item is chosen from the set."""
        worths = self.choices.members * worths_of(theta, self.n_scores)[:, None]
        return np.asarray(worths / worths.sum(axis=0))


@kernel
def worths_of(theta: Array, n_scores: int) -> Array:
    """e^score, with the largest at 1 and none so small that its square would be 0."""
    top = theta[0]
    for item in range(n_scores):
        top = max(top, theta[item])
    worths = spaced(n_scores)
    for item in range(n_scores):
        worths[item] = exp(max(theta[item] - top, _LEAST_LOG_WORTH))
    return worths


@kernel
def _luce(
    start: int,
    stop: int,
    offsets: Array,
    entries: Array,
    tails: Array,
    weights: Array,
    worths: Array,
    gradient: Array,
    values: Array,
) -> float:
    """`OrderTerm.fill` for the rows from `start` to `stop`.

    An item's *exposure* is Σ 1 / (worth that is left) over the choices that it took part in, so its
    worth times its exposure is the number of times that it was expected to be chosen.
    """
    inverses = np.empty(len(worths))
    value = 0.0
    for row in range(start, stop):
        items = entries[offsets[row] : offsets[row + 1]]
        weight = weights[row]
        choices = len(items) - max(tails[row], 1)
        left = 0.0
        for k in range(choices, len(items)):
            left += worths[np.uint32(items[np.uint32(k)])]
        # Chances are multiplied for as long as that is safe, since logarithms are slow.
        product = 1.0
        log_chance = 0.0
        for k in range(choices - 1, -1, -1):
            worth = worths[np.uint32(items[np.uint32(k)])]
            left += worth
            inverse = 1 / left
            inverses[np.uint32(k)] = inverse
            product *= worth * inverse
            if product < _LEAST_PRODUCT:
                log_chance += log(product)
                product = 1.0
        log_chance += log(product)
        value += weight * log_chance
        if len(values):
            values[row] = log_chance
        if not len(gradient):
            continue
        exposure = 0.0
        for k in range(choices):
            item = np.uint32(items[k])
            exposure += inverses[k]
            gradient[item] += weight * (1 - worths[item] * exposure)
        for k in range(choices, len(items)):
            item = np.uint32(items[np.uint32(k)])
            gradient[item] -= weight * exposure * worths[item]
    return value


@kernel
def _add_curvature(
    start: int,
    stop: int,
    offsets: Array,
    entries: Array,
    tails: Array,
    weights: Array,
    worths: Array,
    diagonal: Array,
    across: Array,
) -> None:
    """Minus the Hessian is diag(`diagonal`) − `across` − its transpose. `across` may be empty."""
    lefts = np.empty(len(worths))
    for row in range(start, stop):
        items = entries[offsets[row] : offsets[row + 1]]
        choices = len(items) - max(tails[row], 1)
        left = 0.0
        for k in range(len(items) - 1, -1, -1):
            left += worths[items[k]]
            lefts[k] = left
        exposure = squared_exposure = 0.0
        for k in range(len(items)):
            if k < choices:
                exposure += weights[row] / lefts[k]
                squared_exposure += weights[row] / lefts[k] ** 2
            worth = worths[items[k]]
            diagonal[items[k]] += worth * (exposure - worth * squared_exposure)
            if len(across):
                line = across[items[k]]
                factor = worth * squared_exposure
                for other in items[k + 1 :]:
                    line[np.uint32(other)] += factor * worths[np.uint32(other)]


@kernel
def _count_choices(
    offsets: Array,
    entries: Array,
    tails: Array,
    weights: Array,
    wins: Array,
    counts: Array,
    beaten: Array,
) -> None:
    """`counts` is indexed by a set's bits."""
    for row in range(len(weights)):
        tail_start = offsets[row + 1] - max(tails[row], 1)
        left = 0
        for k in range(offsets[row + 1] - 1, offsets[row] - 1, -1):
            item = np.uint32(entries[k])
            left |= 1 << int(entries[k])
            if k < tail_start:
                beaten[item] |= left
                wins[item] += weights[row]
                counts[left] += weights[row]


@kernel
def _luce_of_counts(
    wins: Array, members: Array, counts: Array, worths: Array, gradient: Array
) -> float:
    totals = np.zeros(len(counts))
    value = 0.0
    for item in range(len(wins)):
        value += wins[item] * log(worths[item])
        for k in range(len(counts)):
            totals[k] += members[item, k] * worths[item]
    exposures = totals
    for k in range(len(counts)):
        value -= counts[k] * log(totals[k])
        exposures[k] = counts[k] / totals[k]
    for item in range(len(wins)):
        exposure = 0.0
        for k in range(len(counts)):
            exposure += members[item, k] * exposures[k]
        gradient[item] += wins[item] - worths[item] * exposure
    return value
