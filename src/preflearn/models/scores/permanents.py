"""The Mallows-Bradley-Terry normalizer of a set of items: exactly, and by simulation.

Z = Σ over orders of exp(Σ score × number of items below), which is a permanent.
"""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import exp, log
from preflearn.compiled.random import below, uniform

MOST_EXACT = 20
_LOW_BITS = 5
_NEGLIGIBLE = 1e-13
_BURN_IN_SWEEPS = 60
_SWEEPS = 3


@kernel
def log_normalizers(
    offsets: Array, members: Array, weights: Array, theta: Array, gradient: Array
) -> Array:
    """ln Z of each set. `weights` times its gradient is added to `gradient`, unless that is empty.

    An order is a chain of top sets, and its weight is the product of exp(Σ scores) over them. The
    sum runs over subsets, in blocks that share their worst items; negligible blocks are skipped.
    """
    most, logs = 1, np.empty(len(weights))
    for s in range(len(weights)):
        most = max(most, offsets[s + 1] - offsets[s])
    width, height = 1 << min(most, _LOW_BITS), 1 << max(most - _LOW_BITS, 0)
    ahead, behind = np.empty((height, width)), np.empty((height if len(gradient) else 0, width))
    factors, shares = np.empty(height), np.empty((most + 1, width))
    items, scores, expected = np.empty(most, np.int64), np.empty(most), np.empty(most)
    best, work = np.empty(most + 1), np.empty((2, width))
    for s in range(len(weights)):
        m = offsets[s + 1] - offsets[s]
        for k in range(m):
            item, at = members[offsets[s] + k], k
            while at and scores[at - 1] < theta[item]:
                items[at], scores[at] = items[at - 1], scores[at - 1]
                at -= 1
            items[at], scores[at] = item, theta[item]
        total = _forward(scores[:m], best, shares, factors, ahead)
        logs[s] = log(total)
        for k in range(m):
            logs[s] += scores[k] * (m - 1 - k)
        if len(gradient):
            _backward(shares, factors, ahead, behind, work, expected[:m])
            for k in range(m):
                gradient[items[k]] += weights[s] * (expected[k] / total - 1)
    return logs


@helper
def _count_bits(subset: int) -> int:
    count = 0
    while subset:
        subset &= subset - 1
        count += 1
    return count


@helper
def _forward(scores: Array, best: Array, shares: Array, factors: Array, ahead: Array) -> float:
    """A subset's weight, against the best of its size, is `factors[block] * shares[size, low]`."""
    m = len(scores)
    low = min(m, _LOW_BITS)
    width, high = 1 << low, m - low
    best[0] = 0.0
    for k in range(m):
        best[k + 1] = best[k] + scores[k]
    for s in range(width):
        own, count = 0.0, _count_bits(s)
        for k in range(low):
            own += scores[k] * (s >> k & 1)
        for size in range(high + 1):
            shares[size, s] = exp(own + best[low + size] - best[low] - best[size + count])
    for block in range(1 << high):
        row, size, own, alive = ahead[block], 0, 0.0, block == 0
        for k in range(high):
            if block >> k & 1:
                size, own = size + 1, own + scores[low + k]
                alive |= factors[block ^ (1 << k)] > 0
        factors[block] = 0.0
        if not alive:
            continue
        for s in range(width):
            row[s] = 0.0
        row[0] = block == 0
        for k in range(high):
            if block >> k & 1 and factors[block ^ (1 << k)] > 0:
                parent = ahead[block ^ (1 << k)]
                for s in range(width):
                    row[s] += parent[s]
        factor, share, largest = exp(own - best[low + size] + best[low]), shares[size], 0.0
        for s in range(width):
            total, rest = row[s], s
            while rest:
                total += row[np.uint32(s ^ (rest & -rest))]
                rest &= rest - 1
            row[s] = total * (factor * share[s])
            largest = max(largest, row[s])
        factors[block] = factor if largest > _NEGLIGIBLE else 0.0
    return float(ahead[(1 << high) - 1, width - 1])


@helper
def _backward(
    shares: Array, factors: Array, ahead: Array, behind: Array, work: Array, expected: Array
) -> None:
    """For each item, the weight of all orders times the number of top sets that hold it."""
    m = len(expected)
    low = min(m, _LOW_BITS)
    width, high, sums, masses = 1 << low, m - low, work[0], work[1]
    for k in range(m):
        expected[k] = 0.0
    for s in range(width):
        masses[s] = 0.0
    for block in range((1 << high) - 1, -1, -1):
        if factors[block] == 0:
            continue
        for s in range(width):
            sums[s] = 0.0
        sums[width - 1] = block == (1 << high) - 1
        for k in range(high):
            if not block >> k & 1 and factors[block | (1 << k)] > 0:
                child = behind[block | (1 << k)]
                for s in range(width):
                    sums[s] += child[s]
        row, share, mass = behind[block], shares[_count_bits(block)], 0.0
        for s in range(width - 1, -1, -1):
            total, rest = sums[s], s ^ (width - 1)
            while rest:
                total += row[np.uint32(s | (rest & -rest))]
                rest &= rest - 1
            row[s] = total * (factors[block] * share[s])
            masses[s] += total * ahead[block, s]
            mass += total * ahead[block, s]
        for k in range(high):
            expected[low + k] += mass * (block >> k & 1)
    for s in range(width):
        for k in range(low):
            expected[k] += masses[s] * (s >> k & 1)


def draw_places(stream: Array, scores: Array, count: int, *, independent: bool = True) -> Array:
    """`count` draws of each item's place, from 0, by a Markov chain of swaps."""
    order = np.argsort(-scores, kind="stable")
    between = _BURN_IN_SWEEPS if independent else _SWEEPS
    return _swap(stream, np.array(scores, dtype=np.float64), order, count, between)


@kernel
def _swap(stream: Array, scores: Array, order: Array, count: int, between: int) -> Array:
    m, places = len(scores), np.empty((count, len(scores)), dtype=np.int32)
    for draw in range(count):
        for _ in range(m * (between if draw else 2 * _BURN_IN_SWEEPS)):
            # Every scale of distance is tried as often as any other.
            gap = min(int(exp(uniform(stream) * log(float(m)))), m - 1)
            at = below(stream, m - gap)
            upper, lower = order[at], order[at + gap]
            if uniform(stream) * (1 + exp(gap * (scores[upper] - scores[lower]))) < 1:
                order[at], order[at + gap] = lower, upper
        for place in range(m):
            places[draw, order[place]] = place
    return places


@kernel
def upset_chances(scores: Array, places: Array) -> tuple[Array, Array]:
    """For each pair i < j: the chance that the weaker is ahead, and their mean distance.

    Given the two places that a pair holds, the chance is known, which leaves little noise.
    """
    m, pair = len(scores), 0
    chances, distances = np.empty(m * (m - 1) // 2), np.empty(m * (m - 1) // 2)
    for i in range(m):
        for j in range(i + 1, m):
            gap, chance, distance = abs(scores[i] - scores[j]), 0.0, 0.0
            one, other = places[i], places[j]
            for draw in range(len(one)):
                apart = float(abs(one[draw] - other[draw]))
                chance += 1 / (1 + exp(apart * gap))
                distance += apart
            chances[pair], distances[pair] = chance / len(one), distance / len(one)
            pair += 1
    return chances, distances
