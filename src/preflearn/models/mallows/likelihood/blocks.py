"""The order inside a cell, summed out exactly.

A cell *holds* some items and *fills* as many positions. Its weight is the sum of q^distance over
the ways to place them, where q = exp(-rate).
"""

import math

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.models.mallows.likelihood.dispersion import kendall_factor
from preflearn.permutations.distances import CAYLEY, FOOTRULE, HAMMING, KENDALL

MOST_SPEARMAN_CELL = 12
# Rows of the work array.
_POWERS, _ROOTS, _FIRST, _SECOND = range(4)
_NEGLIGIBLE = 1e-25


def work_shape(n_items: int) -> tuple[int, int]:
    return 4, max(n_items + 2, 2 ** min(n_items, MOST_SPEARMAN_CELL), 3 * MOST_SPEARMAN_CELL**2)


@helper
def prepare(distance: int, n_items: int, rate: float, work: Array) -> None:
    """Tabulate in `work` what all the cells share at this rate."""
    square = math.exp(-2 * rate)
    work[_POWERS, 0] = 1.0 if distance == FOOTRULE else 0.0
    work[_ROOTS, 0] = 0.0
    for j in range(1, n_items + 1):
        work[_ROOTS, j], previous = math.sqrt(j), work[_POWERS, j - 1]
        if distance == FOOTRULE:
            work[_POWERS, j] = previous * square if previous > 1e-200 else 0.0
        elif distance == KENDALL:
            work[_POWERS, j] = previous + kendall_factor(j, rate)
        elif distance == CAYLEY:
            work[_POWERS, j] = previous + math.log1p((j - 1) * math.exp(-rate))
        else:
            work[_POWERS, j] = previous + math.log(j)


@helper
def log_weight(
    distance: int, holds: Array, fills: Array, size: int, order: Array, rate: float, work: Array
) -> float:
    """The log weight of one cell, after `prepare`."""
    if distance in (KENDALL, CAYLEY):
        return float(work[_POWERS, size])
    if distance == FOOTRULE:
        return _footrule(holds, fills, size, order, rate, work)
    if distance == HAMMING:
        return _hamming(holds, fills, size, order, rate, work)
    return _spearman(holds, fills, size, order, rate, work)


@helper
def _footrule(
    holds: Array, fills: Array, size: int, order: Array, rate: float, work: Array
) -> float:
    """Scan the positions, with an arc from each item's consensus position to the one it fills.

    `excess` more items than positions have been passed, so that many arcs are open in any case;
    `weights[k]` is for the matchings with 2k more. Opening and closing an arc each take the square
    root of the number of choices, which keeps the states that matter near the largest.
    """
    powers, roots, weights = work[_POWERS], work[_ROOTS], work[_FIRST]
    weights[0], states, excess, forced, scale = 1.0, 1, 0, 0, 0.0
    items_left = slots_left = size
    for p in range(len(order)):
        for sign in (1, -1):
            if not (holds[order[p]] if sign > 0 else fills[p]):
                continue
            items_left, slots_left = items_left - (sign > 0), slots_left - (sign < 0)
            ahead = excess * sign
            excess += sign
            weights[states] = 0.0
            if ahead >= 0:
                for k in range(states):
                    weights[k] = weights[k] * roots[k + ahead + 1] + weights[k + 1] * roots[k + 1]
            else:
                below = 0.0
                for k in range(states + 1):
                    below, weights[k] = weights[k], weights[k] * roots[k - ahead] + below * roots[k]
                states += 1
            states = min(states, min(items_left, slots_left) + 1)
        forced += abs(excess)
        total = 0.0
        for k in range(states):
            weights[k] *= powers[k]
            total += weights[k]
        while weights[states - 1] < _NEGLIGIBLE * weights[0]:
            states -= 1
        if total > 1e100:
            scale += math.log(total)
            for k in range(states):
                weights[k] /= total
    return math.log(weights[0]) + scale - rate * forced


@helper
def _hamming(
    holds: Array, fills: Array, size: int, order: Array, rate: float, work: Array
) -> float:
    """Sum over the k items, of those that can keep their consensus position, that are made to."""
    log_factorials, free = work[_POWERS], 0
    for p in range(len(order)):
        free += holds[order[p]] and fills[p]
    gain = rate + math.log(-math.expm1(-rate))
    terms, largest = work[_FIRST], -math.inf
    for k in range(free + 1):
        choices = log_factorials[free] - log_factorials[k] - log_factorials[free - k]
        terms[k] = choices + k * gain + log_factorials[size - k]
        largest = max(largest, terms[k])
    total = 0.0
    for k in range(free + 1):
        total += math.exp(terms[k] - largest)
    return largest + math.log(total) - rate * size


@helper
def _spearman(
    holds: Array, fills: Array, size: int, order: Array, rate: float, work: Array
) -> float:
    """A permanent, over subsets, with costs counted from the matching that keeps the order."""
    sums, small = work[_FIRST], work[_SECOND]
    homes, slots, levels, factors = small, small[size:], small[2 * size :], small[3 * size :]
    items = places = 0
    for p in range(len(order)):
        if holds[order[p]]:
            homes[items], items = p, items + 1
        if fills[p]:
            slots[places], places = p, places + 1
    levels[0], least = 0.0, (homes[0] - slots[0]) ** 2
    for k in range(1, size):
        levels[k] = levels[k - 1] + (slots[k] - slots[k - 1]) * (homes[k] + homes[k - 1])
        least += (homes[k] - slots[k]) ** 2
    for slot in range(size):
        for i in range(size):
            extra = levels[slot] - levels[i] - 2 * homes[i] * (slots[slot] - slots[i])
            factors[slot * size + i] = math.exp(-rate * extra)
    sums[0] = 1.0
    for subset in range(1, 1 << size):
        slot, total = -1, 0.0
        for i in range(size):
            slot += (subset >> i) & 1
        for i in range(size):
            if (subset >> i) & 1:
                total += sums[subset ^ (1 << i)] * factors[slot * size + i]
        sums[subset] = total
    return float(math.log(sums[(1 << size) - 1]) - rate * least)
