"""The order inside a block, summed out exactly.

A block *holds* some items and *fills* as many positions. Its weight is the sum of q^distance over
the ways to place them, where q = exp(-rate).
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, inlined
from preflearn.models.mallows.likelihood.dispersion import kendall_factor
from preflearn.permutations.distances import CAYLEY, FOOTRULE, HAMMING, KENDALL

# Spearman's weight is a sum over the subsets of the block.
MOST_SPEARMAN_ITEMS = 12
# Under these distances the weight depends only on the size of the block.
BY_SIZE = (KENDALL, CAYLEY)
_NEGLIGIBLE = 1e-25
_TINY = 1e-200
_HUGE = 1e100


class Space(NamedTuple):
    """One thread's working space.

    Attributes:
        shared: What all blocks share at one rate. Entry j is q^2j under the footrule, log j! under
            Hamming, and the log weight of j items under the distances `BY_SIZE`.
        roots: The square roots of 0 to n.
        sums, spare: For the block at hand.
    """

    shared: Array
    roots: Array
    sums: Array
    spare: Array


def new_space(n_items: int) -> Space:
    largest = min(n_items, MOST_SPEARMAN_ITEMS)
    sums = np.empty(max(n_items + 2, 2**largest))
    roots = np.sqrt(np.arange(n_items + 2))
    return Space(np.empty(n_items + 2), roots, sums, np.empty(largest * (largest + 3)))


def weighing_nanoseconds(distance: int, n_items: int, sizes: Array) -> float:
    """The rough cost of weighing blocks of these sizes."""
    if distance == FOOTRULE:
        each = n_items * (5 + 0.3 * np.minimum(sizes, 60))
    elif distance == HAMMING or distance in BY_SIZE:
        each = n_items + 5.0 * sizes
    else:
        each = sizes * 2.0**sizes
    return float(each.sum())


@helper
def prepare(distance: int, n_items: int, rate: float, shared: Array) -> None:
    """Fill in `Space.shared`."""
    q_squared = math.exp(-2 * rate)
    shared[0] = 1.0 if distance == FOOTRULE else 0.0
    for j in range(1, n_items + 1):
        previous = shared[j - 1]
        if distance == FOOTRULE:
            shared[j] = previous * q_squared if previous > _TINY else 0.0
        elif distance == KENDALL:
            shared[j] = previous + kendall_factor(j, rate)
        elif distance == CAYLEY:
            shared[j] = previous + math.log1p((j - 1) * math.exp(-rate))
        else:
            shared[j] = previous + math.log(j)


@inlined
def log_weight(
    distance: int, holds: Array, fills: Array, size: int, order: Array, rate: float, space: Space
) -> float:
    """The log weight of one block, after `prepare`."""
    if distance in BY_SIZE:
        return float(space.shared[size])
    if distance == FOOTRULE:
        return _footrule(holds, fills, size, order, rate, space)
    if distance == HAMMING:
        return _hamming(holds, fills, size, order, rate, space)
    return _spearman(holds, fills, size, order, rate, space)


@inlined
def _footrule(
    holds: Array, fills: Array, size: int, order: Array, rate: float, space: Space
) -> float:
    """Scan the positions, with an arc from each item's home to the position that it fills.

    `excess` more homes than positions have been passed, so that many arcs are open in any case;
    `weights[k]` is for the matchings with 2k more. Opening and closing an arc each take the square
    root of the number of choices, which keeps the states that matter near the largest.
    """
    powers = space.shared
    roots = space.roots
    weights = space.sums
    weights[0] = 1.0
    states = 1
    excess = 0
    least_distance = 0
    log_scale = 0.0
    homes_left = positions_left = size
    for p in range(len(order)):
        # An arc may end here in two ways: at the home of an item (1), or at its position (-1).
        for end in (1, -1):
            if not (holds[order[p]] if end > 0 else fills[p]):
                continue
            homes_left -= end > 0
            positions_left -= end < 0
            # How many more ends of this kind than of the other are waiting.
            ahead = excess * end
            excess += end
            weights[states] = 0.0
            if ahead >= 0:
                for k in range(states):
                    weights[k] = weights[k] * roots[k + ahead + 1] + weights[k + 1] * roots[k + 1]
            else:
                previous = 0.0
                for k in range(states + 1):
                    current = weights[k]
                    weights[k] = current * roots[k - ahead] + previous * roots[k]
                    previous = current
                states += 1
            states = min(states, min(homes_left, positions_left) + 1)
        least_distance += abs(excess)
        total = 0.0
        for k in range(states):
            weights[k] *= powers[k]
            total += weights[k]
        while weights[states - 1] < _NEGLIGIBLE * weights[0]:
            states -= 1
        if total > _HUGE:
            log_scale += math.log(total)
            for k in range(states):
                weights[k] /= total
    return math.log(weights[0]) + log_scale - rate * least_distance


@helper
def _hamming(
    holds: Array, fills: Array, size: int, order: Array, rate: float, space: Space
) -> float:
    could = 0
    for p in range(len(order)):
        could += holds[order[p]] and fills[p]
    return hamming_weight(size, could, rate, space.shared, space.sums)


@helper
def hamming_weight(
    size: int, could: int, rate: float, log_factorials: Array, terms: Array
) -> float:
    """Sum over the k items, of those that `could` be at home, that are made to be."""
    log_gain = rate + math.log(-math.expm1(-rate))
    largest = -math.inf
    for k in range(could + 1):
        log_choices = log_factorials[could] - log_factorials[k] - log_factorials[could - k]
        terms[k] = log_choices + k * log_gain + log_factorials[size - k]
        largest = max(largest, terms[k])
    total = 0.0
    for k in range(could + 1):
        total += math.exp(terms[k] - largest)
    return largest + math.log(total) - rate * size


@helper
def _spearman(
    holds: Array, fills: Array, size: int, order: Array, rate: float, space: Space
) -> float:
    """A permanent, by a sum over the subsets of the items that fill the first positions.

    Costs are counted from the best matching, which keeps the items in order. The `prices` of the
    positions make each of its terms 1 and no other term larger, so nothing overflows.
    """
    sums = space.sums
    homes = space.spare
    positions = space.spare[size:]
    prices = space.spare[2 * size :]
    factors = space.spare[3 * size :]
    n_homes = n_positions = 0
    for p in range(len(order)):
        if holds[order[p]]:
            homes[n_homes] = p
            n_homes += 1
        if fills[p]:
            positions[n_positions] = p
            n_positions += 1
    prices[0] = 0.0
    least_distance = (homes[0] - positions[0]) ** 2
    for k in range(1, size):
        prices[k] = prices[k - 1] + (positions[k] - positions[k - 1]) * (homes[k] + homes[k - 1])
        least_distance += (homes[k] - positions[k]) ** 2
    for k in range(size):
        for i in range(size):
            extra = prices[k] - prices[i] - 2 * homes[i] * (positions[k] - positions[i])
            factors[k * size + i] = math.exp(-rate * extra)
    sums[0] = 1.0
    for subset in range(1, 1 << size):
        last = -1
        for i in range(size):
            last += (subset >> i) & 1
        total = 0.0
        for i in range(size):
            if (subset >> i) & 1:
                total += sums[subset ^ (1 << i)] * factors[last * size + i]
        sums[subset] = total
    return float(math.log(sums[(1 << size) - 1]) - rate * least_distance)
