"""The Mallows-Bradley-Terry likelihood: linear in the scores, less the normalizers of sets."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.buffers import spaced
from preflearn.compiled.maths import exp, log
from preflearn.compiled.random import new_stream
from preflearn.data.orders import Orders
from preflearn.data.ragged import offsets_of, rows_of, spans
from preflearn.inference.objective import differenced
from preflearn.limits import check_limit
from preflearn.models.scores.likelihoods import tournament_normalizers
from preflearn.models.scores.likelihoods.order_term import OrderTerm

_MOST_SIMULATED_PAIRS = 2_000_000
_PAIR_DRAWS = 4e7
_NODES = 12
_MOST_QUICK = 8


class Sets(NamedTuple):
    """Sets of items, whose ln Z enter the log-likelihood times `weights`."""

    offsets: Array
    members: Array
    weights: Array

    def take(self, chosen: Array) -> "Sets":
        sizes = np.diff(self.offsets)[chosen]
        members = self.members[spans(self.offsets[:-1][chosen], sizes)]
        return Sets(offsets_of(sizes), members, self.weights[chosen])

    def each(self) -> list[Array]:
        return np.split(self.members, self.offsets[1:-1]) if len(self.weights) else []


class PairApproximation(NamedTuple):
    """ln Z of large sets, as Σ weight / slope × ln(e^(slope × a) + e^(slope × b)) over pairs.

    Each slope gives the simulated chance that a is ahead of b, so the gradient is right at the
    scores where it was simulated.
    """

    a: Array
    b: Array
    slopes: Array
    weights: Array

    @classmethod
    def of(cls, sets: Sets, theta: Array) -> Self:
        rows = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0), np.empty(0))]
        for number, (items, weight) in enumerate(zip(sets.each(), sets.weights, strict=True)):
            first, second = np.triu_indices(len(items), 1)
            chances, distances = _simulate(sets, number, theta[items], 1.0)
            gaps = np.abs(theta[items[first]] - theta[items[second]])
            odds = np.log((1 - chances) / chances) / np.maximum(gaps, 1e-7)
            slopes = np.where(gaps > 1e-7, np.maximum(odds, 1), distances)
            rows.append((items[first], items[second], slopes, np.full(len(gaps), weight)))
        return cls(*map(np.concatenate, zip(*rows, strict=True)))

    def curvatures(self, theta: Array) -> Array:
        odds = np.exp(-self.slopes * np.abs(theta[self.a] - theta[self.b]))
        return np.asarray(-self.weights * self.slopes * odds / (1 + odds) ** 2)


def _simulate(sets: Sets, number: int, scores: Array, effort: float) -> tuple[Array, Array]:
    """More draws go to a set that many rankings share, since its error counts that often."""
    affordable = _PAIR_DRAWS / (np.diff(sets.offsets) ** 2 / 2).sum()
    count = int(effort * max(min(100 + 30 * abs(sets.weights[number]), affordable), 40))
    places = tournament_normalizers.draw_places(
        new_stream(0, number), scores, count, independent=False
    )
    return tournament_normalizers.upset_chances(scores, np.ascontiguousarray(places.T))


@dataclass(frozen=True)
class TournamentOrders(OrderTerm):
    """A tie is an unknown order: summing over a block's orders gives the block's own normalizer.

    Attributes:
        points: For each entry, how many of its row are in later blocks.
        linear: Each item's total of those.
        uses: For each normalizer in a row: the row, the set and its sign.
        small, large: The distinct sets that are summed exactly, and those that are simulated.
        constant: What makes the approximation to the large ones right in value.
    """

    points: Array
    linear: Array
    uses: tuple[Array, Array, Array]
    small: Sets
    large: Sets
    approximation: PairApproximation
    constant: float = 0.0

    @classmethod
    def of(cls, orders: Orders, n_items: int, most_exact: int | None = None) -> Self:
        starts, sizes = orders.blocks()
        rows = rows_of(orders.offsets)
        points = np.repeat(orders.offsets[rows[starts] + 1] - starts - sizes, sizes)
        linear = np.bincount(orders.entries, points * orders.weights[rows], n_items)
        starts, sizes = starts[sizes > 1], sizes[sizes > 1]
        users = np.append(np.arange(len(orders)), rows[starts])
        signs = np.append(-np.ones(len(orders)), np.ones(len(starts)))
        starts, sizes = np.append(orders.offsets[:-1], starts), np.append(orders.lengths, sizes)
        # A set is known by the sum of its items' random words.
        words = np.random.default_rng(0).integers(2**64, size=n_items, dtype=np.uint64)
        sums = np.append(np.uint64(0), np.cumsum(words[orders.entries]))
        which, distinct = pd.factorize(sums[starts + sizes] - sums[starts])
        kept = np.empty(len(distinct), dtype=np.int64)
        kept[which] = np.arange(len(which))
        weights = np.bincount(which, signs * orders.weights[users]).astype(np.float64)
        members = orders.entries[spans(starts[kept], sizes[kept])]
        sets, exact = (
            Sets(offsets_of(sizes[kept]), members, weights),
            sizes[kept] <= (most_exact or tournament_normalizers.MOST_EXACT),
        )
        pairs = int((sizes[kept][~exact] ** 2).sum()) // 2
        advice = "PlackettLuce has no such limit."
        check_limit("pairs in sets of over 20 items", pairs, _MOST_SIMULATED_PAIRS, advice)
        large = sets.take(~exact)
        approximation = PairApproximation.of(large, np.zeros(n_items))
        return cls(
            orders,
            n_items,
            points,
            linear,
            (users, which, signs),
            sets.take(exact),
            large,
            approximation,
        )

    @property
    def simulated(self) -> bool:
        return bool(len(self.large.weights))

    @property
    def analytic(self) -> bool:
        return self.simulated and not len(self.small.weights)

    @property
    def seconds(self) -> float:
        subsets = float((2.0 ** np.diff(self.small.offsets) + 30).sum())
        return 1e-5 + 6e-9 * (subsets + len(self.approximation.a))

    def anchored(self, theta: Array) -> Self:
        """With the large sets simulated at `theta`."""
        return replace(self, approximation=PairApproximation.of(self.large, theta))

    def rough(self, theta: Array) -> Self:
        if self.simulated or self.orders.lengths.max(initial=0) <= _MOST_QUICK:
            return self
        return self.of(self.orders, len(self.linear), _MOST_QUICK).anchored(theta)

    def calibrated(self, theta: Array) -> Self:
        """With its value right at `theta`, by integrating from equal scores, where Z is m!."""
        nodes, widths = np.polynomial.legendre.leggauss(_NODES)
        total = 0.0
        for number, items in enumerate(self.large.each()):
            scores, m = theta[items], len(items)
            first, second = np.triu_indices(m, 1)
            gaps = np.abs(scores[first] - scores[second])
            value = math.lgamma(m + 1) + np.maximum(scores[first], scores[second]).sum()
            for node, width in zip((nodes + 1) / 2, widths, strict=True):
                chances = _simulate(self.large, number, node**3 * scores, 0.5)[0]
                value -= 1.5 * width * node**2 * (chances * gaps).sum()
            total += self.large.weights[number] * value
        approximate = _pair_sum(*self.approximation, theta, np.zeros(len(theta)))
        return replace(self, constant=total - approximate)

    def over(self, orders: Orders, n_scores: int) -> Self:
        return self.of(orders, n_scores)

    def reweighted(self, weights: Array) -> Self:
        return self.of(super().reweighted(weights).orders, self.n_scores)

    def group_gradients(self, theta: Array, groups: Array, n_groups: int) -> Array:
        largest = int(self.orders.lengths.max(initial=0))
        check_limit("items in a ranking to cluster", largest, tournament_normalizers.MOST_EXACT)
        return super().group_gradients(theta, groups, n_groups)  # type: ignore[no-any-return]

    def evaluate(self, theta: Array, gradient: Array) -> float:
        gradient[: len(self.linear)] += self.linear
        return self._value(theta, gradient) + _pair_sum(*self.approximation, theta, gradient)

    def value(self, theta: Array) -> float:
        return super().value(theta) if self.simulated else self._value(theta, np.empty(0))

    def row_values(self, theta: Array) -> Array:
        if self.simulated:
            raise NotImplementedError("Rankings of over 20 items have no exact probability.")
        users, which, signs = self.uses
        logs = tournament_normalizers.log_normalizers(*self.small, theta, np.empty(0))
        rows, n_rows = rows_of(self.orders.offsets), len(self.orders)
        linear = np.bincount(rows, self.points * theta[self.orders.entries], n_rows)
        return linear + np.bincount(users, signs * logs[which], n_rows)

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        # The variance of a place at equal scores, less what the tail leaves unknown.
        lengths, tails = self.orders.lengths * 1.0, self.orders.tails * 1.0
        spread = self.orders.weights * (lengths**3 - lengths - tails**3 + tails) / (12 * lengths)
        diagonal += np.bincount(
            self.orders.entries, np.repeat(spread, self.orders.lengths), len(theta)
        )

    def add_information(self, theta: Array, matrix: Array) -> None:
        def exact_gradient(at: Array) -> Array:
            gradient = np.zeros(len(at))
            tournament_normalizers.log_normalizers(*self.small, at, gradient)
            return gradient

        if len(self.small.weights):
            matrix += differenced(exact_gradient, theta)
        a, b, size = self.approximation.a, self.approximation.b, len(theta)
        cells = np.bincount(a * np.int64(size) + b, self.approximation.curvatures(theta), size**2)
        across = cells.reshape(size, size) + cells.reshape(size, size).T
        matrix += np.diag(across.sum(axis=1)) - across

    def _value(self, theta: Array, gradient: Array) -> float:
        logs = tournament_normalizers.log_normalizers(*self.small, theta, gradient)
        linear = (self.linear * theta[: len(self.linear)]).sum()
        return float(linear + (self.small.weights * logs).sum()) + self.constant


@kernel
def _pair_sum(
    a: Array, b: Array, slopes: Array, weights: Array, theta: Array, gradient: Array
) -> float:
    value, gaps = 0.0, spaced(len(a))
    for k in range(len(a)):
        left, right = theta[np.uint32(a[k])], theta[np.uint32(b[k])]
        gaps[k] = left - right
        value += weights[k] * max(left, right)
    for k in range(len(a)):
        odds = exp(-slopes[k] * abs(gaps[k]))
        value += weights[k] * log(1 + odds) / slopes[k]
        gaps[k] = weights[k] * (1 if gaps[k] > 0 else odds) / (1 + odds)
    for k in range(len(a)):
        gradient[np.uint32(a[k])] += gaps[k]
        gradient[np.uint32(b[k])] += weights[k] - gaps[k]
    return value
