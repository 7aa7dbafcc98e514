"""The order that overrules the least majority: local search for a good one, HiGHS for a proof."""

import math
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.deadline import Deadline
from preflearn.inference.interruptible import interruptibly
from preflearn.models.aggregation.local_search import cost_of, search

if TYPE_CHECKING:
    from scipy.optimize import LinearConstraint

# Beyond this the linear programs alone outlast any reasonable wait.
_MOST_ITEMS_FOR_PROOF = 400
_NEW_CYCLES_PER_ITEM = 40
_MOST_NEW_CYCLES_PER_PAIR = 4
_TOLERANCE = 1e-6
_RELATIVE_TOLERANCE = 1e-14
# A round of local search visits items² pairs a few times. One search is a tenth of a second or so.
_PAIRS_PER_SEARCH = 2e7
_MOST_ROUNDS_PER_ITEM = 20
_FEWEST_SEARCHES = 4
_ITEMS_PER_SEARCH = 8


class _Relaxation(NamedTuple):
    """The solution of the program with only some of its constraints.

    Attributes:
        cost: No order costs less.
        ahead: How far each item is ahead of each, from 0 to 1. None if the solver did not finish.
    """

    cost: float
    ahead: Array | None


class LinearOrdering:
    """One variable for each pair says which of the two is ahead.

    The constraints against cycles of three are added only as solutions break them.

    Attributes:
        order, cost: The best order so far, and the sum of the margins that it overrules.
        bound: No order costs less.
        has_equal: Whether another order of the same cost has turned up.
    """

    def __init__(self, margins: Array, stream: Array, deadline: Deadline) -> None:
        self.margins = margins
        self.stream = stream
        self.deadline = deadline
        self.order = np.argsort(-margins.sum(axis=1), kind="stable")
        self.cost = int(cost_of(margins, self.order))
        self.bound = 0
        self.has_equal = False
        self.cycles = np.empty((0, 3), dtype=np.int64)

    def __len__(self) -> int:
        return len(self.margins)

    def improve(self) -> None:
        """Look for a better order by local search, for as long as the time allows."""
        n = len(self)
        if n == 1 or self.deadline.overrun:
            return
        rounds = max(1, min(_MOST_ROUNDS_PER_ITEM * n, int(_PAIRS_PER_SEARCH / n**2)))
        for _ in range(max(_FEWEST_SEARCHES, n // _ITEMS_PER_SEARCH)):
            order = self.order.copy()
            search(self.stream, self.margins, order, rounds)
            self._offer(order)
            if self.deadline.passed:
                break

    def prove(self) -> None:
        """Improve the bound and the order until they meet, or the time runs out."""
        if 1 < len(self) <= _MOST_ITEMS_FOR_PROOF:
            self.bound = min(self._lower_bound(of_others=False), self.cost)

    def is_unique(self) -> bool | None:
        """Whether every other order costs more than the optimum. None if time runs out."""
        if len(self) == 1:
            return True
        if not self.has_equal and self._lower_bound(of_others=True) > self.cost:
            return True
        return False if self.has_equal else None

    def _offer(self, order: Array) -> None:
        cost = int(cost_of(self.margins, order))
        if cost < self.cost:
            self.order = order
            self.cost = cost
            self.has_equal = False
        elif cost == self.cost and not np.array_equal(order, self.order):
            self.has_equal = True

    def _lower_bound(self, *, of_others: bool) -> int:
        """A bound on the cost of every order or, with `of_others`, of all but the best so far."""

        def is_settled(bound: int) -> bool:
            return (bound > self.cost or self.has_equal) if of_others else bound >= self.cost

        bound = 0
        integral = False
        while not is_settled(bound) and not self.deadline.passed:
            cost, ahead = self._relaxation(of_others=of_others, integral=integral)
            bound = max(bound, math.ceil(cost - _TOLERANCE - _RELATIVE_TOLERANCE * abs(cost)))
            if ahead is None:
                break
            order = np.argsort(-ahead.sum(axis=1), kind="stable")
            self._offer(order.copy())
            search(self.stream, self.margins, order, 0)
            self._offer(order)
            if self.deadline.passed:
                break
            if not self._forbid_cycles(ahead):
                if integral:
                    break
                # The linear program can do no more, so the variables now have to be 0 or 1.
                integral = True
        return bound

    def _forbid_cycles(self, ahead: Array) -> bool:
        """Add constraints against the worst cycles of a solution, and say whether it had any."""
        cycles, excess = _broken_cycles(ahead)
        worst_first = cycles[np.argsort(-excess, kind="stable")]
        chosen = _spread_out(worst_first, len(self))[: _NEW_CYCLES_PER_ITEM * len(self)]
        self.cycles = np.concatenate([self.cycles, chosen])
        return len(cycles) > 0

    def _relaxation(self, *, of_others: bool, integral: bool) -> _Relaxation:
        """Solve the program under the constraints so far."""
        from scipy.optimize import milp

        n = len(self)
        upper = np.triu_indices(n, 1)
        margins = self.margins[upper]
        constraints = []
        if len(self.cycles):
            constraints.append(self._not_all_ahead(self.cycles, np.roll(self.cycles, -1, axis=1)))
        if of_others:
            # Any other order turns round some two neighbours.
            constraints.append(self._not_all_ahead(self.order[None, :-1], self.order[None, 1:]))
        solve = partial(
            milp,
            -margins,
            integrality=int(integral),
            bounds=(0, 1),
            constraints=constraints,
            options={"time_limit": max(self.deadline.remaining, 0.0), "mip_rel_gap": 0},
        )
        try:
            # HiGHS does not heed Ctrl-C, and looks at the clock only now and then.
            found = interruptibly(solve, give_up=lambda: self.deadline.overrun)
        except TimeoutError:
            return _Relaxation(0.0, None)
        cost_at_zero = margins.clip(0).sum()
        if not found.success:
            dual = found.get("mip_dual_bound") if integral else None
            has_dual = dual is not None and np.isfinite(dual)
            return _Relaxation(cost_at_zero + dual if has_dual else 0.0, None)
        ahead = np.zeros((n, n))
        ahead[upper] = found.x
        ahead.T[upper] = 1 - found.x
        return _Relaxation(cost_at_zero + found.fun, ahead)

    def _not_all_ahead(self, first: Array, second: Array) -> "LinearConstraint":
        """In each row, some item of `first` is not ahead of the item of `second` beside it."""
        from scipy.optimize import LinearConstraint
        from scipy.sparse import csr_array

        n = len(self)
        n_rows, n_pairs = first.shape
        low = np.minimum(first, second)
        high = np.maximum(first, second)
        # The variable x of a pair, numbered along the upper triangle, says that `low` is ahead.
        # A pair that is the other way round counts as 1 − x.
        variables = (low * (2 * n - low - 1) // 2 + high - low - 1).astype(np.int32)
        signs = np.where(first < second, 1.0, -1.0)
        n_reversed = (first > second).sum(axis=1)
        starts = np.arange(0, first.size + 1, n_pairs, dtype=np.int32)
        matrix = csr_array((signs.ravel(), variables.ravel(), starts), (n_rows, n * (n - 1) // 2))
        return LinearConstraint(matrix, ub=n_pairs - 1 - n_reversed)


@kernel
def _broken_cycles(ahead: Array) -> tuple[Array, Array]:
    """Each cycle i, j, k whose shares of being ahead add up to more than 2, and by how much."""
    n = len(ahead)
    n_triples = n**3 // 6
    cycles = np.empty((n_triples, 3), dtype=np.int16)
    excess = np.empty(n_triples)
    count = 0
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
    uses = np.zeros((n, n), dtype=np.int64)
    count = 0
    for row in range(len(cycles)):
        i, j, k = cycles[row, 0], cycles[row, 1], cycles[row, 2]
        if max(uses[i, j], uses[j, k], uses[k, i]) < _MOST_NEW_CYCLES_PER_PAIR:
            uses[i, j] += 1
            uses[j, k] += 1
            uses[k, i] += 1
            cycles[count, 0], cycles[count, 1], cycles[count, 2] = i, j, k
            count += 1
    return cycles[:count]
