"""Solve for one side's vectors, with the other side's held fixed."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.lanes import padded
from preflearn.models.recommenders.factorization import steps
from preflearn.models.recommenders.factorization.problem import Side
from preflearn.models.recommenders.workers import Workers, balanced_bounds

# Cells × columns × steps in a piece: at most a few tenths of a second, so that Ctrl-C is heard.
_MOST_WORK_IN_PIECE = 10**9


class Effort(NamedTuple):
    """When conjugate gradients stop; see `steps.solve_rows`."""

    most_steps: int
    tolerance: float


# A few steps from the last answer, or to the end.
ROUGH = Effort(2, 1e-4)
EXACT = Effort(1000, 1e-9)


def solve(
    side: Side,
    terms: Array,
    equations: Array,
    fixed: Array,
    free: Array,
    pull: Array | None,
    effort: Effort,
    workers: Workers,
) -> float:
    """Run `steps.solve_rows` on every row of a side, and return the sum of their objectives.

    Args:
        equations: The first rows of its scratch matrix.
    """
    width = free.shape[1]
    pulls = free[:0] if pull is None else np.ascontiguousarray(pull, dtype=np.float32)

    def piece(first: int, last: int) -> float:
        scratch = padded(steps.SCRATCH_ROWS, width)
        scratch[: len(equations)] = equations
        return steps.solve_rows(
            side.starts[first : last + 1],
            side.columns,
            side.values,
            terms,
            fixed,
            free[first:last],
            pulls[first:last],
            effort.most_steps,
            effort.tolerance,
            scratch,
        )

    # But for rounding, conjugate gradients would need no more steps than there are columns.
    passes = 1 + min(effort.most_steps, 2 * width)
    most_cells = _MOST_WORK_IN_PIECE // (width * passes)
    return sum(workers.each(piece, balanced_bounds(side.starts, most_cells)))
