"""Alternating least squares and stochastic gradient descent."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.lanes import padded, padded_copy
from preflearn.compiled.random import generator, new_stream
from preflearn.data.ragged import rows_of
from preflearn.limits import check_memory
from preflearn.models.factorization import steps
from preflearn.models.factorization.problem import Problem, Settings, Side
from preflearn.models.factorization.workers import Workers, even_bounds

ASSESSORS, ITEMS = 0, 1
MOST_ITERATIONS = 200
SGD_PASSES = 40
# Steps and tolerance of conjugate gradients: a few from the last answer, or to the end.
ROUGH, EXACT = (2, 1e-4), (1000, 1e-9)
# With this few cells times columns, exact steps cost no time that anyone would notice.
_SMALL = 100_000


@dataclass
class Solution:
    """Trained vectors, and what is needed to solve for a new assessor's.

    Attributes:
        vectors: Those of the assessors and of the items, in the layout of `padded`.
        coefficients: For each side, the vector of each feature, or None.
        equations: The first rows of the scratch matrix of `solve_rows`, for an assessor.
        losses: The loss after each step.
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


def solve(
    side: Side,
    terms: Array,
    equations: Array,
    fixed: Array,
    free: Array,
    pull: Array | None,
    effort: tuple[int, float],
    workers: Workers,
) -> float:
    """Run `solve_rows` on every row of a side."""
    pulls = free[:0] if pull is None else np.ascontiguousarray(pull, dtype=np.float32)

    def piece(first: int, last: int) -> float:
        scratch = padded(steps.SCRATCH_ROWS, free.shape[1])
        scratch[: len(equations)] = equations
        cells = side.starts[first : last + 1], side.columns, side.values
        rows = free[first:last], pulls[first:last]
        return steps.solve_rows(*cells, terms, fixed, *rows, *effort, scratch)

    return sum(workers.each(piece, side.bounds))


class Training:
    """One run of a solver, from random vectors or from an earlier solution with fewer rows."""

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        seed: int,
        workers: Workers,
        start: Solution | None = None,
    ) -> None:
        self.problem, self.settings, self.workers = problem, settings, workers
        self.stream, self.warm = new_stream(seed), start is not None
        self.solution = Solution(self._first_vectors(start))
        self.width = self.solution.vectors[ITEMS].shape[1]
        self.penalties = problem.penalties(settings, self.width)
        self.constant = problem.loss_at_zero(settings)
        # The sum of squares of each factor of the side that was last held fixed.
        self.sizes: Array | None = None

    def alternate(
        self,
        iterations: int,
        tolerance: float = 0.0,
        show: Callable[[int], None] = lambda _: None,
    ) -> None:
        """Solve for each side in turn, until a step lowers the loss by less than `tolerance`."""
        solution = self.solution
        effort = EXACT if self.problem.matrix.nnz * self.width <= _SMALL else ROUGH
        # From a random start the loss is at first on a plateau.
        fewest = 1 if self.warm else 3
        for solution.iterations in range(1, iterations + 1):
            before, after = self.step(ASSESSORS, effort), self.step(ITEMS, effort)
            show(solution.iterations)
            solution.settled = before - after <= tolerance * max(after, 1e-4 * self.constant)
            if tolerance and solution.settled and solution.iterations >= fewest:
                break

    def descend(self, passes: int, show: Callable[[int], None] = lambda _: None) -> None:
        """Stochastic gradient descent, with a step that shrinks to nothing."""
        sides, vectors = self.problem.sides, self.solution.vectors
        cells = rows_of(sides[ASSESSORS].starts), sides[ASSESSORS].columns, sides[ASSESSORS].values
        order = np.arange(len(cells[0]))
        shares = [(1 / np.maximum(side.sizes, 1)).astype(np.float32) for side in sides]
        penalties = padded_copy(np.vstack([self.penalties, self.penalties > 0]))
        zeros = [np.zeros_like(side) for side in vectors]
        for done in range(passes):
            means = [zeros[n] if (m := self._means(n)) is None else m for n in (ASSESSORS, ITEMS)]
            rate = (0.05 if self.warm else 0.1) * (1 - done / passes)
            arguments: list[Any] = [*cells, *vectors, *means, *shares, penalties, rate]
            steps.descend(order, self.stream, *arguments)
            self.solution.iterations = done + 1
            show(done + 1)

    def finish(self, effort: tuple[int, float] = EXACT) -> Solution:
        """End on the assessors, so that each has the vector that a newcomer like her would get."""
        self.step(ASSESSORS, effort)
        solution = self.solution
        for number, side in enumerate(self.problem.sides):
            coefficients = solution.coefficients[number]
            if coefficients is not None:
                solution.vectors[number][side.empty] += side.features[side.empty] @ coefficients
        return solution

    def step(self, number: int, effort: tuple[int, float]) -> float:
        """Improve one side's vectors with the other's held fixed, and return the loss."""
        problem, solution, other = self.problem, self.solution, 1 - number
        free, fixed = solution.vectors[number], solution.vectors[other]
        sizes, penalties = self._rotate(free, fixed), self.penalties[number]
        equations = np.zeros((3, self.width), dtype=np.float32)
        equations[steps.DIAGONAL] = penalties + (sizes if problem.implicit else 0)
        equations[steps.SPREAD] = sizes / (len(fixed) - len(problem.sides[other].empty))
        equations[steps.MOVABLE] = penalties > 0
        loss = self.constant + self.penalties[other] @ sizes
        if (means := self._means(other)) is not None:
            loss -= self.penalties[other] @ self._overlap(other, means)
        if (means := self._means(number)) is not None:
            loss += penalties @ self._overlap(number, means)
            means *= penalties
        side, terms = problem.sides[number], problem.terms(self.settings)
        loss += solve(side, terms, equations, fixed, free, means, effort, self.workers)
        solution.equations = equations
        solution.losses.append(max(float(loss), 0.0) * problem.scale**2)
        return float(loss)

    def _rotate(self, free: Array, fixed: Array) -> Array:
        """Make the fixed side's factors orthogonal, and return its columns' sums of squares.

        Turning both sides changes neither scores nor penalty. The sum over all unclicked cells
        then costs one multiplication a factor, and the diagonal is a good preconditioner.
        Moving length from the longer side to the shorter lowers the penalty, which plain
        alternation does only slowly.
        """
        k, rows = self.settings.factors, max(256, 2**23 // self.width**2)
        grams = self.workers.each(
            lambda first, last: fixed[first:last].T @ fixed[first:last],
            even_bounds(len(fixed), max(rows, len(fixed) // 64)),
        )
        gram = np.array(grams, dtype=np.float64).sum(axis=0)
        sizes = np.diag(gram).copy()
        values, axes = np.linalg.eigh(gram[:k, :k])
        values, axes = np.maximum(values[::-1], 0), axes[:, ::-1]
        stretch = np.ones(k)
        if self.sizes is not None and all(table is None for table in self.problem.features):
            floor = 1e-6 * values[0] + 1e-30
            stretch = ((self.sizes @ axes**2 + floor) / (values + floor)) ** 0.25
        # A factor that the penalty has killed would shrink on into slow subnormal numbers.
        alive = values > 1e-14
        self.sizes = sizes[:k] = values * stretch**2 * alive
        self._transform(fixed, axes * (alive * stretch), rows)
        self._transform(free, axes * (alive / stretch), rows)
        return sizes

    def _transform(self, vectors: Array, change: Array, rows: int) -> None:
        matrix = np.eye(self.width, dtype=np.float32)
        matrix[: len(change), : len(change)] = change

        def piece(first: int, last: int) -> None:
            vectors[first:last] = vectors[first:last] @ matrix

        self.workers.each(piece, even_bounds(len(vectors), min(rows, 4096)))

    def _means(self, number: int) -> Array | None:
        """What the features predict of a side's vectors, with their coefficients refitted."""
        side = self.problem.sides[number]
        if side.features is None:
            return None
        moving = self.penalties[number] > 0
        coefficients = side.coefficients(self.solution.vectors[number]) * moving
        self.solution.coefficients[number] = coefficients
        means: Array = side.features @ coefficients
        return means

    def _overlap(self, number: int, means: Array) -> Array:
        """By column, how much the features lower the sum of squares in the penalty."""
        overlap: Array = np.einsum("ij,ij->j", self.solution.vectors[number], means, dtype=float)
        return overlap

    def _first_vectors(self, start: Solution | None) -> list[Array]:
        problem, k, random = self.problem, self.settings.factors, generator(self.stream)
        width = k + 2 * problem.offsets
        needed = 8 * (width + 16) * sum(problem.matrix.shape) + 16 * problem.matrix.nnz
        check_memory("This factorization", needed, "Fewer factors need less.")
        both = []
        for number, side in enumerate(problem.sides):
            vectors, known = padded(len(side), width), 0
            if start is not None:
                known = len(start.vectors[number])
                vectors[:known] = start.vectors[number]
            if number == ITEMS:
                noise = random.random((len(side) - known, k), dtype=np.float32)
                vectors[known:, :k] = (noise - 0.5) * np.float32((0.1 if known else 1) / k**0.5)
            vectors[side.empty] = 0
            if problem.offsets:
                vectors[:, k + 1 - number] = 1
            both.append(vectors)
        return both
