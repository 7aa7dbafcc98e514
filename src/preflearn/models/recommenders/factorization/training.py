"""Alternating least squares and stochastic gradient descent."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.lanes import LANES, padded, padded_copy
from preflearn.compiled.random import generator, new_stream
from preflearn.data.ragged import rows_of
from preflearn.deadline import out_of_time
from preflearn.inference.interruptible import interruptibly
from preflearn.limits import check_memory
from preflearn.models.recommenders.factorization import steps
from preflearn.models.recommenders.factorization.least_squares import EXACT, ROUGH, Effort, solve
from preflearn.models.recommenders.factorization.problem import (
    ASSESSORS,
    ITEMS,
    Problem,
    Settings,
    n_columns,
    offset_column,
    other_side,
)
from preflearn.models.recommenders.workers import Workers, even_bounds

MOST_ITERATIONS = 200
SGD_PASSES = 40

# With this few cells times columns, exact steps cost no time that anyone would notice.
_SMALL_PROBLEM = 100_000
# From a random start the loss is at first on a plateau.
_FEWEST_ITERATIONS_FROM_RANDOM = 3
# A loss under this share of the loss at zero is as good as none.
_NEGLIGIBLE_LOSS = 1e-4
_FIRST_RATE = 0.1
_FIRST_RATE_WHEN_WARM = 0.05
# The random start of an item that joins trained ones is this much shorter.
_NEW_ITEM_SCALE = 0.1
# A factor that the penalty has shrunk to this would go on into slow subnormal numbers.
_DEAD_FACTOR = 1e-14

# Sizes of the pieces between which Ctrl-C is heard.
_SHUFFLED_AT_ONCE = 2**22
_SGD_ENTRIES_AT_ONCE = 2**24
_LEAST_PRODUCTS_IN_PIECE = 2**23
_MOST_PRODUCTS_IN_PIECE = 2**33
_FEWEST_ROWS_IN_PIECE = 256
_MOST_ROWS_TRANSFORMED = 4096
_GRAM_PIECES = 64
_GRAM_ENTRIES_HELD = 2**26
_MOST_FACTORS_FOR_QUICK_EIGH = 512


@dataclass
class Solution:
    """Trained vectors, and what is needed to solve for a new assessor's.

    Attributes:
        vectors: Those of the assessors and of the items, in the layout of `padded`.
        coefficients: For each side, the vector of each feature, or None.
        equations: The first rows of the scratch matrix of `solve_rows`, for an assessor.
        losses: The loss after each step.
        settled: Whether the last iteration hardly lowered the loss.
    """

    vectors: list[Array]
    coefficients: list[Array | None] = field(default_factory=lambda: [None, None])
    equations: Array = field(default_factory=lambda: np.empty(0))
    losses: list[float] = field(default_factory=list)
    iterations: int = 0
    settled: bool = True

    def scores(self, rows: Array, columns: Array) -> Array:
        return cell_scores(self.vectors[ASSESSORS], self.vectors[ITEMS], rows, columns)


def cell_scores(assessors: Array, items: Array, rows: Array, columns: Array) -> Array:
    """The inner product for each pair of codes."""
    out = np.empty(len(rows))
    steps.cell_scores(assessors, items, rows.astype(np.int32), columns.astype(np.int32), out)
    return out


class Training:
    """One run of a solver, from random vectors or from an earlier solution with fewer rows.

    It ends early, and unsettled, if the deadline of an enclosing call passes. With sampling
    weights, the assessors' vectors are multiplied by their `stretches` until `finish`.
    """

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        seed: int,
        workers: Workers,
        start: Solution | None = None,
    ) -> None:
        self.problem = problem
        self.settings = settings
        self.workers = workers
        self.stream = new_stream(seed)
        self.warm = start is not None
        self.solution = Solution(self._first_vectors(start))
        self.width = self.solution.vectors[ITEMS].shape[1]
        self.penalties = problem.penalties(settings, self.width)
        self.loss_at_zero = problem.loss_at_zero(settings)
        self._targets = problem.stretched_targets(settings)
        # The sum of squares of each factor of the side that was last held fixed.
        self._last_squares: Array | None = None

    def alternate(
        self,
        iterations: int,
        tolerance: float = 0.0,
        show: Callable[[int], None] = lambda _: None,
    ) -> None:
        """Solve for each side in turn, until a step lowers the loss by less than `tolerance`."""
        solution = self.solution
        effort = EXACT if self.problem.matrix.nnz * self.width <= _SMALL_PROBLEM else ROUGH
        fewest = 1 if self.warm else _FEWEST_ITERATIONS_FROM_RANDOM
        for iteration in range(1, iterations + 1):
            if out_of_time():
                solution.settled = False
                break
            before = self.step(ASSESSORS, effort)
            after = self.step(ITEMS, effort)
            solution.iterations = iteration
            show(iteration)
            floor = _NEGLIGIBLE_LOSS * self.loss_at_zero
            solution.settled = before - after <= tolerance * max(after, floor)
            if tolerance and solution.settled and iteration >= fewest:
                break

    def descend(self, passes: int, show: Callable[[int], None] = lambda _: None) -> None:
        """Stochastic gradient descent, with a step that shrinks to nothing."""
        vectors = self.solution.vectors
        cells = self.problem.sides[ASSESSORS]
        rows = rows_of(cells.starts)
        order = np.arange(len(rows))
        shares = [(1 / np.maximum(side.sizes, 1)).astype(np.float32) for side in self.problem.sides]
        penalties = padded_copy(np.vstack([self.penalties, self.penalties > 0]))
        means = [np.zeros_like(side) for side in vectors]
        first_rate = _FIRST_RATE_WHEN_WARM if self.warm else _FIRST_RATE
        cells_at_once = _SGD_ENTRIES_AT_ONCE // self.width
        for done in range(passes):
            for side in (ASSESSORS, ITEMS):
                if (predicted := self._means(side)) is not None:
                    means[side] = predicted
            for stop in range(len(order), 0, -_SHUFFLED_AT_ONCE):
                steps.shuffle_tail(self.stream, order[:stop], _SHUFFLED_AT_ONCE)
            for start in range(0, len(order), cells_at_once):
                if out_of_time():
                    self.solution.settled = False
                    return
                steps.descend(
                    order[start : start + cells_at_once],
                    rows,
                    cells.columns,
                    cells.values,
                    vectors[ASSESSORS],
                    vectors[ITEMS],
                    means[ASSESSORS],
                    means[ITEMS],
                    shares[ASSESSORS],
                    shares[ITEMS],
                    penalties,
                    first_rate * (1 - done / passes),
                )
            self.solution.iterations = done + 1
            show(done + 1)

    def finish(self, effort: Effort = EXACT) -> Solution:
        """End on the assessors, so that each has the vector that a newcomer like her would get."""
        self.step(ASSESSORS, ROUGH if out_of_time() else effort)
        solution = self.solution
        for number, side in enumerate(self.problem.sides):
            coefficients = solution.coefficients[number]
            if side.features is not None and coefficients is not None:
                solution.vectors[number][side.empty] += side.features[side.empty] @ coefficients
        if self.problem.weights is not None:
            solution.vectors[ASSESSORS] /= self.problem.stretches
        return solution

    def step(self, side: int, effort: Effort) -> float:
        """Improve one side's vectors with the other's held fixed, and return the loss."""
        problem = self.problem
        other = other_side(side)
        free = self.solution.vectors[side]
        fixed = self.solution.vectors[other]
        squares = self._rotate(free, fixed)
        penalties = self.penalties[side]

        equations = np.zeros((steps.EQUATION_ROWS, self.width), dtype=np.float32)
        equations[steps.DIAGONAL] = penalties + squares if problem.implicit else penalties
        equations[steps.SPREAD] = squares / (len(fixed) - len(problem.sides[other].empty))
        equations[steps.MOVABLE] = penalties > 0

        loss = self.loss_at_zero + self.penalties[other] @ squares
        if (fixed_means := self._means(other)) is not None:
            loss -= self.penalties[other] @ self._overlap(other, fixed_means)
        pull = None
        if (free_means := self._means(side)) is not None:
            loss += penalties @ self._overlap(side, free_means)
            pull = free_means * penalties
        if self._targets is not None:
            targets = self._targets if side == ASSESSORS else self._targets.T
            pulled = interruptibly(lambda: targets @ fixed)
            pull = pulled if pull is None else pull + pulled
        terms = problem.terms(self.settings)
        loss += solve(
            problem.sides[side], terms, equations, fixed, free, pull, effort, self.workers
        )
        self.solution.equations = equations
        self.solution.losses.append(max(float(loss), 0.0) * problem.scale**2)
        return float(loss)

    def _rotate(self, free: Array, fixed: Array) -> Array:
        """Make the fixed side's factors orthogonal, and return its columns' sums of squares.

        Turning both sides changes neither scores nor penalty. The sum over all unclicked cells
        then costs one multiplication a factor, and the diagonal is a good preconditioner.
        Moving length from the longer side to the shorter lowers the penalty, which plain
        alternation does only slowly.
        """
        k = self.settings.factors
        gram = self._gram(fixed)
        decompose = partial(np.linalg.eigh, gram[:k, :k])
        values, axes = (
            decompose() if k <= _MOST_FACTORS_FOR_QUICK_EIGH else interruptibly(decompose)
        )
        values = np.maximum(values[::-1], 0)
        axes = axes[:, ::-1]
        stretch = np.ones(k)
        if self._last_squares is not None and not self.problem.has_features:
            # This equalizes each factor's sum of squares on the two sides.
            floor = 1e-6 * values[0] + 1e-30
            stretch = ((self._last_squares @ axes**2 + floor) / (values + floor)) ** 0.25
        alive = values > _DEAD_FACTOR
        self._transform(fixed, axes * np.where(alive, stretch, 0))
        self._transform(free, axes * np.where(alive, 1 / stretch, 0))
        self._last_squares = np.where(alive, values * stretch**2, 0)
        return np.concatenate([self._last_squares, np.diag(gram)[k:]])

    @property
    def _rows_in_piece(self) -> int:
        """Enough rows for a product with a square matrix to be worth a thread's while."""
        return max(_FEWEST_ROWS_IN_PIECE, _LEAST_PRODUCTS_IN_PIECE // self.width**2)

    def _gram(self, vectors: Array) -> Array:
        """V'V, with the pieces added up in double precision."""

        def piece(first: int, last: int) -> Array:
            return vectors[first:last].T @ vectors[first:last]

        entries = self.width**2
        rows = min(len(vectors) // _GRAM_PIECES, _MOST_PRODUCTS_IN_PIECE // entries)
        bounds = even_bounds(len(vectors), max(rows, self._rows_in_piece))
        n_held = max(1, _GRAM_ENTRIES_HELD // entries)
        gram = np.zeros((self.width, self.width))
        for start in range(0, len(bounds) - 1, n_held):
            for part in self.workers.each(piece, bounds[start : start + n_held + 1]):
                gram += part
        return gram

    def _transform(self, vectors: Array, change: Array) -> None:
        """Multiply the factors by `change`, in place."""
        matrix = np.eye(self.width, dtype=np.float32)
        matrix[: len(change), : len(change)] = change

        def piece(first: int, last: int) -> None:
            vectors[first:last] = vectors[first:last] @ matrix

        rows = min(self._rows_in_piece, _MOST_ROWS_TRANSFORMED)
        self.workers.each(piece, even_bounds(len(vectors), rows))

    def _means(self, side: int) -> Array | None:
        """What the features predict of a side's vectors, with their coefficients refitted."""
        rows = self.problem.sides[side]
        if rows.features is None:
            return None
        coefficients = rows.coefficients(self.solution.vectors[side])
        coefficients[:, self.penalties[side] == 0] = 0
        self.solution.coefficients[side] = coefficients
        means: Array = rows.features @ coefficients
        return means

    def _overlap(self, side: int, means: Array) -> Array:
        """By column, how much the features lower the sum of squares in the penalty."""
        overlap: Array = np.einsum("ij,ij->j", self.solution.vectors[side], means, dtype=float)
        return overlap

    def _first_vectors(self, start: Solution | None) -> list[Array]:
        """Zeros for new assessors, who are solved for first, and noise for new items."""
        problem = self.problem
        k = self.settings.factors
        width = n_columns(k, problem.offsets)
        # Two float32 copies of the padded vectors, and the cells by item too.
        needed = 8 * (width + LANES) * sum(problem.matrix.shape) + 16 * problem.matrix.nnz
        check_memory("This factorization", needed, "Fewer factors need less.")
        random = generator(self.stream)
        both = []
        for side, rows in enumerate(problem.sides):
            vectors = padded(len(rows), width)
            n_known = 0
            if start is not None:
                n_known = len(start.vectors[side])
                vectors[:n_known] = start.vectors[side]
            if side == ITEMS:
                noise = random.random((len(rows) - n_known, k), dtype=np.float32) - 0.5
                scale = _NEW_ITEM_SCALE if n_known else 1
                vectors[n_known:, :k] = noise * np.float32(scale / k**0.5)
            vectors[rows.empty] = 0
            if problem.offsets:
                vectors[:, offset_column(k, other_side(side))] = 1
            both.append(vectors)
        if problem.weights is not None:
            both[ASSESSORS] *= problem.stretches
        return both
