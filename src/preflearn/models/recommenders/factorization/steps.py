"""The compiled steps of the two solvers."""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.lanes import (
    LANES,
    divide,
    load,
    multiply_add,
    repeat,
    store,
    total,
)
from preflearn.compiled.random import below

# The rows of the scratch matrix. The caller fills the first EQUATION_ROWS.
DIAGONAL, SPREAD, MOVABLE, _DIRECTION, _PRODUCT, _RESIDUAL, _INVERSE = range(7)
EQUATION_ROWS = 3
SCRATCH_ROWS = 7
# The rows of the penalties of `descend`.
_ASSESSOR_PENALTY, _ITEM_PENALTY, _ASSESSOR_MOVES, _ITEM_MOVES = range(4)
_ZERO = np.float32(0)
_ONE = np.float32(1)
_TINY = np.float32(1e-20)


@kernel
def solve_rows(
    starts: Array,
    columns: Array,
    values: Array,
    terms: Array,
    fixed: Array,
    free: Array,
    pull: Array,
    most_steps: int,
    tolerance: float,
    scratch: Array,
) -> float:
    """Improve each row x of `free` by preconditioned conjugate gradients, and sum the objectives.

    The objective is x'Dx − 2 pull'x + Σ (w s² − 2 t s), over the row's cells, where s = x'y for
    the cell's row y of `fixed`, w = terms[0] + terms[1] × value, t = terms[2] + terms[3] × value.

    Args:
        pull: A row for each of `free`, or no rows for zeros.
        tolerance: A row is done once its squared residual is below this share of x'Dx.
        scratch: Its rows DIAGONAL (D), SPREAD (the typical y² of each column, for the
            preconditioner) and MOVABLE (1, or 0 for a column that stays as it is).
    """
    width = free.shape[1]
    zero = repeat(_ZERO)
    objective = 0.0
    for row in range(len(free)):
        first, last = starts[row], starts[row + 1]
        if first == last:
            continue
        for j in range(0, width, LANES):
            store(scratch, _DIRECTION, j, load(free, row, j))
        weight, value = _apply(columns, values, first, last, terms, True, fixed, scratch)
        norms = pulled = zero
        for j in range(0, width, LANES):
            towards = load(pull, row, j) if len(pull) else zero
            pulled = multiply_add(towards, load(free, row, j), pulled)
            residual = multiply_add(repeat(-_ONE), load(scratch, _PRODUCT, j), towards)
            curvature = multiply_add(
                repeat(weight), load(scratch, SPREAD, j), load(scratch, DIAGONAL, j)
            )
            inverse = divide(load(scratch, MOVABLE, j), curvature, repeat(_TINY))
            direction = multiply_add(inverse, residual, zero)
            norms = multiply_add(direction, residual, norms)
            store(scratch, _INVERSE, j, inverse)
            store(scratch, _RESIDUAL, j, residual)
            store(scratch, _DIRECTION, j, direction)
        objective += value - 2 * total(pulled)
        norm = total(norms)
        for _ in range(most_steps):
            if not norm > _TINY:
                break
            _, curvature_along = _apply(columns, values, first, last, terms, False, fixed, scratch)
            if not curvature_along > 0:
                break
            length = np.float32(norm / curvature_along)
            objective -= length * norm
            norms = sizes = zero
            for j in range(0, width, LANES):
                x = multiply_add(repeat(length), load(scratch, _DIRECTION, j), load(free, row, j))
                residual = multiply_add(
                    repeat(-length), load(scratch, _PRODUCT, j), load(scratch, _RESIDUAL, j)
                )
                scaled = multiply_add(residual, load(scratch, _INVERSE, j), zero)
                norms = multiply_add(residual, scaled, norms)
                sizes = multiply_add(multiply_add(x, x, zero), load(scratch, DIAGONAL, j), sizes)
                store(free, row, j, x)
                store(scratch, _RESIDUAL, j, residual)
                store(scratch, _PRODUCT, j, scaled)
            ratio = repeat(total(norms) / norm)
            norm = total(norms)
            if norm < tolerance * total(sizes):
                break
            for j in range(0, width, LANES):
                old = load(scratch, _DIRECTION, j)
                store(scratch, _DIRECTION, j, multiply_add(ratio, old, load(scratch, _PRODUCT, j)))
    return objective


@helper
def _apply(
    columns: Array,
    values: Array,
    first: int,
    last: int,
    terms: Array,
    targeted: bool,
    fixed: Array,
    scratch: Array,
) -> tuple[np.float32, float]:
    """With p the direction, set the product to Dp + Σ (w s − t) y.

    t counts only if `targeted`. Returns Σ w and p'Dp + Σ (w s² − 2 t s).
    """
    width = fixed.shape[1]
    zero = repeat(_ZERO)
    w0, w1 = terms[0], terms[1]
    t0, t1 = (terms[2], terms[3]) if targeted else (_ZERO, _ZERO)
    sums = zero
    for j in range(0, width, LANES):
        p = load(scratch, _DIRECTION, j)
        product = multiply_add(p, load(scratch, DIAGONAL, j), zero)
        sums = multiply_add(p, product, sums)
        store(scratch, _PRODUCT, j, product)
    weight = _ZERO
    value = np.float64(total(sums))
    # Four cells at a time keep the arithmetic units busy. Unsigned indexes need no wrap-around.
    whole = first + (last - first) // 4 * 4
    for cell in range(first, whole, 4):
        i0, i1 = np.uint64(cell), np.uint64(cell + 1)
        i2, i3 = np.uint64(cell + 2), np.uint64(cell + 3)
        a, b, c, d = columns[i0], columns[i1], columns[i2], columns[i3]
        sums_a = sums_b = sums_c = sums_d = zero
        for j in range(0, width, LANES):
            p = load(scratch, _DIRECTION, j)
            sums_a = multiply_add(p, load(fixed, a, j), sums_a)
            sums_b = multiply_add(p, load(fixed, b, j), sums_b)
            sums_c = multiply_add(p, load(fixed, c, j), sums_c)
            sums_d = multiply_add(p, load(fixed, d, j), sums_d)
        w_a, slope_a, value_a = _cell(values[i0], total(sums_a), w0, w1, t0, t1)
        w_b, slope_b, value_b = _cell(values[i1], total(sums_b), w0, w1, t0, t1)
        w_c, slope_c, value_c = _cell(values[i2], total(sums_c), w0, w1, t0, t1)
        w_d, slope_d, value_d = _cell(values[i3], total(sums_d), w0, w1, t0, t1)
        weight += w_a + w_b + w_c + w_d
        value += value_a + value_b + value_c + value_d
        for j in range(0, width, LANES):
            product = multiply_add(repeat(slope_a), load(fixed, a, j), load(scratch, _PRODUCT, j))
            product = multiply_add(repeat(slope_b), load(fixed, b, j), product)
            product = multiply_add(repeat(slope_c), load(fixed, c, j), product)
            store(scratch, _PRODUCT, j, multiply_add(repeat(slope_d), load(fixed, d, j), product))
    for cell in range(whole, last):
        a = columns[np.uint64(cell)]
        sums = zero
        for j in range(0, width, LANES):
            sums = multiply_add(load(scratch, _DIRECTION, j), load(fixed, a, j), sums)
        w_a, slope_a, value_a = _cell(values[np.uint64(cell)], total(sums), w0, w1, t0, t1)
        weight += w_a
        value += value_a
        for j in range(0, width, LANES):
            product = multiply_add(repeat(slope_a), load(fixed, a, j), load(scratch, _PRODUCT, j))
            store(scratch, _PRODUCT, j, product)
    return weight, float(value)


@helper
def _cell(
    value: np.float32, s: np.float32, w0: np.float32, w1: np.float32, t0: np.float32, t1: np.float32
) -> tuple[np.float32, np.float32, np.float32]:
    """A cell's weight w, its w s − t, and its share w s² − 2 t s of the objective."""
    w = w0 + w1 * value
    t = t0 + t1 * value
    slope = w * s - t
    return w, slope, s * (slope - t)


@kernel
def shuffle_tail(stream: Array, values: Array, count: int) -> None:
    """Make `count` steps of a Fisher-Yates shuffle. That settles so many places, from the last."""
    for i in range(len(values) - 1, max(len(values) - 1 - count, 0), -1):
        j = below(stream, i + 1)
        values[i], values[j] = values[j], values[i]


@kernel
def descend(
    order: Array,
    rows: Array,
    columns: Array,
    values: Array,
    assessors: Array,
    items: Array,
    assessor_means: Array,
    item_means: Array,
    assessor_shares: Array,
    item_shares: Array,
    penalties: Array,
    rate: float,
) -> None:
    """A step of stochastic gradient descent for each of the ratings in `order`.

    Args:
        assessor_means, item_means: What the penalty draws each vector towards.
        assessor_shares, item_shares: One over each one's number of ratings, so that a pass
            applies each penalty once.
        penalties: Those of the assessors' and the items' columns, then for each a row with 1 for
            a column that moves.
    """
    width = items.shape[1]
    zero = repeat(_ZERO)
    one = repeat(_ONE)
    for cell in order:
        assessor = rows[cell]
        item = columns[cell]
        sums = sizes = zero
        for j in range(0, width, LANES):
            u = load(assessors, assessor, j)
            v = load(items, item, j)
            sums = multiply_add(u, v, sums)
            sizes = multiply_add(u, u, multiply_add(v, v, sizes))
        # Neither the step nor the shrinking can overshoot, whatever the scale of the data.
        step = np.float32(rate / (1 + rate * total(sizes)))
        error = repeat(step * (values[cell] - total(sums)))
        assessor_share = repeat(step * assessor_shares[assessor])
        item_share = repeat(step * item_shares[item])
        for j in range(0, width, LANES):
            u = load(assessors, assessor, j)
            v = load(items, item, j)
            # u becomes (u + error v + shrink mean) / (1 + shrink), and v likewise.
            shrink = multiply_add(assessor_share, load(penalties, _ASSESSOR_PENALTY, j), zero)
            gradient = multiply_add(error, v, zero)
            moved = multiply_add(gradient, load(penalties, _ASSESSOR_MOVES, j), u)
            moved = multiply_add(shrink, load(assessor_means, assessor, j), moved)
            store(assessors, assessor, j, divide(moved, shrink, one))
            shrink = multiply_add(item_share, load(penalties, _ITEM_PENALTY, j), zero)
            gradient = multiply_add(error, u, zero)
            moved = multiply_add(gradient, load(penalties, _ITEM_MOVES, j), v)
            moved = multiply_add(shrink, load(item_means, item, j), moved)
            store(items, item, j, divide(moved, shrink, one))


@kernel
def cell_scores(assessors: Array, items: Array, rows: Array, columns: Array, out: Array) -> None:
    """The inner product of the two vectors of each cell."""
    for cell in range(len(out)):
        out[cell] = product(assessors, rows[cell], items, columns[cell])


@helper
def product(a: Array, row: int, b: Array, other: int) -> np.float32:
    """The inner product of a row of each."""
    sums = repeat(_ZERO)
    for j in range(0, a.shape[1], LANES):
        sums = multiply_add(load(a, row, j), load(b, other, j), sums)
    return np.float32(total(sums))
