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
_WIDTH = 1 << _LOW_BITS
_NEGLIGIBLE = 1e-12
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
    width, height = _WIDTH, 1 << max(most - _LOW_BITS, 0)
    # As one array, the allocator keeps its pages between calls.
    both = np.empty((2, height, width))
    ahead, behind = both[0], both[1]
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
def _add_eights(row: Array, eight: int, bits: int, sign: int) -> None:
    """Add to eight subsets those that differ from them in one of the two next items."""
    for bit in (8, 16):
        if bits & bit:
            for s in range(8):
                row[np.uint32(eight + s)] += row[np.uint32(eight + sign * bit + s)]


@helper
def _chain(row: Array, share: Array, factor: float, eight: int, flip: int) -> None:
    """The recursion over the three best items, written out; backward if `flip` is 7."""
    i0, i1 = np.uint32(eight + flip), np.uint32(eight + (1 ^ flip))
    i2, i3 = np.uint32(eight + (2 ^ flip)), np.uint32(eight + (3 ^ flip))
    i4, i5 = np.uint32(eight + (4 ^ flip)), np.uint32(eight + (5 ^ flip))
    i6, i7 = np.uint32(eight + (6 ^ flip)), np.uint32(eight + (7 ^ flip))
    row[i0] = none = row[i0] * (factor * share[i0])
    row[i1] = a = (row[i1] + none) * (factor * share[i1])
    row[i2] = b = (row[i2] + none) * (factor * share[i2])
    row[i4] = c = (row[i4] + none) * (factor * share[i4])
    row[i3] = ab = (row[i3] + a + b) * (factor * share[i3])
    row[i5] = ac = (row[i5] + a + c) * (factor * share[i5])
    row[i6] = bc = (row[i6] + b + c) * (factor * share[i6])
    row[i7] = (row[i7] + ab + ac + bc) * (factor * share[i7])


@helper
def _forward(scores: Array, best: Array, shares: Array, factors: Array, ahead: Array) -> float:
    """A subset's weight, against the best of its size, is `factors[block] * shares[size, low]`."""
    m = len(scores)
    low = min(m, _LOW_BITS)
    high = m - low
    best[0] = 0.0
    for k in range(m):
        best[k + 1] = best[k] + scores[k]
    for s in range(1 << low, _WIDTH):
        shares[0, s] = 0.0
    for s in range(1 << low):
        own, count = 0.0, _count_bits(s)
        for k in range(low):
            own += scores[k] * (s >> k & 1)
        for size in range(high + 1):
            shares[size, s] = exp(own + best[low + size] - best[low] - best[size + count])
    # Until a block is reached, `factors` holds the sum of its scores.
    factors[0] = 0.0
    for k in range(high):
        for block in range(1 << k):
            factors[(1 << k) + block] = factors[block] + scores[low + k]
    for block in range(1 << high):
        own, rest, alive = factors[block], block, block == 0
        while rest and not alive:
            alive = factors[block ^ (rest & -rest)] > 0
            rest &= rest - 1
        factors[block] = 0.0
        if not alive:
            continue
        row, size, rest = ahead[block], _count_bits(block), block
        for s in range(_WIDTH):
            row[s] = 0.0
        row[0] = block == 0
        while rest:
            parent = np.uint32(block ^ (rest & -rest))
            rest &= rest - 1
            if factors[parent] > 0:
                for s in range(_WIDTH):
                    row[s] += ahead[parent, s]
        factor, share, weight = exp(own - best[low + size] + best[low]), shares[size], 0.0
        for eight in range(0, _WIDTH, 8):
            _add_eights(row, eight, eight, -1)
            _chain(row, share, factor, eight, 0)
        for s in range(_WIDTH):
            weight += row[s]
        factors[block] = factor if weight > _NEGLIGIBLE else 0.0
    return float(ahead[(1 << high) - 1, (1 << low) - 1])


@helper
def _backward(
    shares: Array, factors: Array, ahead: Array, behind: Array, work: Array, expected: Array
) -> None:
    """For each item, the weight of all orders times the number of top sets that hold it."""
    m = len(expected)
    low = min(m, _LOW_BITS)
    high, sums, masses = m - low, work[0], work[1]
    for k in range(m):
        expected[k] = 0.0
    for s in range(_WIDTH):
        masses[s] = 0.0
    for block in range((1 << high) - 1, -1, -1):
        if factors[block] == 0:
            continue
        for s in range(_WIDTH):
            sums[s] = 0.0
        sums[(1 << low) - 1] = block == (1 << high) - 1
        rest = block ^ ((1 << high) - 1)
        while rest:
            child = np.uint32(block | (rest & -rest))
            rest &= rest - 1
            if factors[child] > 0:
                for s in range(_WIDTH):
                    sums[s] += behind[child, s]
        row, share, mass = behind[block], shares[_count_bits(block)], 0.0
        for s in range(_WIDTH):
            row[s] = sums[s]
        for eight in range(_WIDTH - 8, -8, -8):
            _add_eights(row, eight, _WIDTH - 8 - eight, 1)
            _chain(row, share, factors[block], eight, 7)
        for s in range(_WIDTH):
            both = row[s] * ahead[block, s] / (factors[block] * share[s] + 1e-300)
            masses[s] += both
            mass += both
        for k in range(high):
            expected[low + k] += mass * (block >> k & 1)
    for s in range(_WIDTH):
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
