"""The order that overrules the least majority: local search for a good one, HiGHS for a proof."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.random import below

# Beyond this the linear programs alone outlast any reasonable wait.
_MOST_FOR_PROOF = 400
_CUTS_PER_ITEM = 40
_TOLERANCE = 1e-6


class LinearOrdering:
    """One variable for each pair says which of the two is ahead.

    The constraints against cycles of three are added only as solutions break them.

    Attributes:
        order, cost: The best order so far, and the sum of the margins that it overrules.
        bound: No order costs less.
    """

    def __init__(self, margins: Array, stream: Array, time_left: Callable[[], float]) -> None:
        self.margins, self.stream, self.time_left = margins, stream, time_left
        self.order = np.argsort(-margins.sum(axis=1), kind="stable")
        self.cost, self.bound, self.has_equal = self._cost(self.order), 0, False
        self.cycles = np.empty((0, 3), dtype=np.int64)

    def __len__(self) -> int:
        return len(self.margins)

    def solve(self) -> None:
        """Improve the order and the bound until they meet, or the time runs out."""
        if len(self) == 1:
            return
        rounds = max(1, min(20 * len(self), int(2e7 / len(self) ** 2)))
        for _ in range(max(4, len(self) // 8)):
            order = self.order.copy()
            _search(self.stream, self.margins, order, rounds)
            self._offer(order)
            if self.time_left() <= 0:
                break
        if len(self) <= _MOST_FOR_PROOF:
            self.bound = min(self._tighten(other=False), self.cost)

    def is_unique(self) -> bool | None:
        """Whether every other order costs more than the optimum. None if time runs out."""
        if len(self) == 1:
            return True
        if not self.has_equal and self._tighten(other=True) > self.cost:
            return True
        return False if self.has_equal else None

    def _cost(self, order: Array) -> int:
        return int(np.tril(self.margins[np.ix_(order, order)]).clip(0).sum())

    def _offer(self, order: Array) -> None:
        cost = self._cost(order)
        if cost < self.cost:
            self.order, self.cost, self.has_equal = order, cost, False
        elif cost == self.cost and not np.array_equal(order, self.order):
            self.has_equal = True

    def _tighten(self, *, other: bool) -> int:
        """A lower bound on the cost, with `other` only of orders besides the best."""
        bound, whole = 0, False
        while bound < self.cost + other and not (other and self.has_equal):
            if (seconds := self.time_left()) <= 0:
                break
            value, ahead = self._relaxation(other, whole, seconds)
            bound = max(bound, math.ceil(value - _TOLERANCE - 1e-14 * abs(value)))
            if ahead is None:
                break
            order = np.argsort(-ahead.sum(axis=1), kind="stable")
            self._offer(order.copy())
            _search(self.stream, self.margins, order, 0)
            self._offer(order)
            cycles, excess = _broken_cycles(ahead)
            if not len(cycles) and whole:
                break
            whole |= not len(cycles)
            worst = np.argsort(-excess, kind="stable")
            chosen = _spread_out(cycles[worst], len(self))[: _CUTS_PER_ITEM * len(self)]
            self.cycles = np.concatenate([self.cycles, chosen])
        return bound

    def _relaxation(self, other: bool, whole: bool, seconds: float) -> tuple[float, Array | None]:
        """The least cost under the constraints so far, and how far each item is ahead of each."""
        from scipy.optimize import LinearConstraint, milp

        n = len(self)
        upper = np.triu_indices(n, 1)
        margins = self.margins[upper]
        constraints = []
        if len(self.cycles):
            matrix, backward = self._rows(self.cycles, np.roll(self.cycles, -1, axis=1))
            constraints.append(LinearConstraint(matrix, ub=2 - backward))
        if other:
            # Any other order turns round some two neighbours.
            matrix, backward = self._rows(self.order[None, :-1], self.order[None, 1:])
            constraints.append(LinearConstraint(matrix, ub=n - 2 - backward))
        options = {"time_limit": seconds, "mip_rel_gap": 0}
        found = milp(
            -margins,
            integrality=int(whole),
            bounds=(0, 1),
            constraints=constraints,
            options=options,
        )
        base = margins.clip(0).sum()
        if found.status != 0:
            dual = found.get("mip_dual_bound") if whole else None
            return base + dual if dual is not None and np.isfinite(dual) else 0.0, None
        ahead = np.zeros((n, n))
        ahead[upper], ahead[upper[::-1]] = found.x, 1 - found.x
        return base + found.fun, ahead

    def _rows(self, first: Array, second: Array) -> tuple[Any, Array]:
        """Each row's count of `first` ahead of `second`, as a matrix and a constant."""
        from scipy.sparse import csr_array

        n, low, high = len(self), np.minimum(first, second), np.maximum(first, second)
        columns = low * (2 * n - low - 1) // 2 + high - low - 1
        starts = np.arange(0, first.size + 1, first.shape[1], dtype=np.int32)
        cells = (
            np.where(first < second, 1.0, -1.0).ravel(),
            columns.astype(np.int32).ravel(),
            starts,
        )
        return csr_array(cells, (len(first), n * (n - 1) // 2)), (first > second).sum(axis=1)


@kernel
def _broken_cycles(ahead: Array) -> tuple[Array, Array]:
    n, count = len(ahead), 0
    cycles, excess = np.empty((n**3 // 6, 3), dtype=np.int64), np.empty(n**3 // 6)
    for i in range(n):
        for j in range(i + 1, n):
            if ahead[i, j] > _TOLERANCE:
                for k in range(i + 1, n):
                    over = ahead[i, j] + ahead[j, k] + ahead[k, i] - 2
                    if over > _TOLERANCE:
                        cycles[count, 0], cycles[count, 1], cycles[count, 2] = i, j, k
                        excess[count] = over
                        count += 1
    return cycles[:count], excess[:count]


@kernel
def _spread_out(cycles: Array, n: int) -> Array:
    """The cycles that do not lean on a pair which several earlier ones already use."""
    uses, count = np.zeros((n, n), dtype=np.int64), 0
    for row in range(len(cycles)):
        i, j, k = cycles[row, 0], cycles[row, 1], cycles[row, 2]
        if max(uses[i, j], uses[j, k], uses[k, i]) < 4:
            uses[i, j] += 1
            uses[j, k] += 1
            uses[k, i] += 1
            cycles[count, 0], cycles[count, 1], cycles[count, 2] = i, j, k
            count += 1
    return cycles[:count]


@helper
def _move(margins: Array, order: Array, start: int, end: int) -> float:
    """Take the item at `start` to `end`, and return the change in cost."""
    item, step, change = order[start], 1 if end > start else -1, 0.0
    for at in range(start, end, step):
        order[at] = order[at + step]
        change += step * margins[item, order[at]]
    order[end] = item
    return change


@helper
def _descend(margins: Array, order: Array) -> float:
    """Move items to their best places until none can do better."""
    total, improved = 0.0, True
    while improved:
        improved = False
        for start in range(len(order)):
            row, best, end = margins[order[start]], 0.0, start
            for step, stop in ((1, len(order)), (-1, -1)):
                change = 0.0
                for at in range(start + step, stop, step):
                    change += step * row[np.uint32(order[np.uint32(at)])]
                    if change < best:
                        best, end = change, at
            if best < 0:
                total, improved = total + _move(margins, order, start, end), True
    return total


@kernel
def _search(stream: Array, margins: Array, order: Array, rounds: int) -> None:
    """Iterated local search in place: shake the order, descend, and keep what is no worse."""
    _descend(margins, order)
    n, trial = len(order), np.empty(len(order), dtype=np.int64)
    for _ in range(rounds):
        change = 0.0
        for at in range(n):
            trial[at] = order[at]
        for _ in range(2 + below(stream, 12)):
            change += _move(margins, trial, below(stream, n), below(stream, n))
        if change + _descend(margins, trial) <= 0:
            for at in range(n):
                order[at] = trial[at]
