"""Count the rankings at each Spearman distance. This writes spearman_counts.txt:

    python -m preflearn.permutations.spearman_counts

For 24 items that takes about a minute and 4 GB, which is why the package carries the result.
Line n has the counts at distances 0, 2, 4, ... up to the middle; the rest mirror them.

Half the distance is the sum of the rank gaps over all inverted pairs. So the counts for the
first half of the positions and for the second can be found apart, for each set of ranks that
the first half may take, and then convolved. A set of ranks is the bits of an integer.
"""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import allocating, helper, kernel
from preflearn.permutations.spearman import COUNTS_FILE, MOST_EXACT


def count_rankings(most_items: int) -> list[list[int]]:
    """For n = 1..`most_items`, the number of rankings at distance 0, 2, ..., (n³ - n) / 3."""
    spans = np.zeros((1 << most_items, 2), np.int64)
    pool = np.zeros(_lay_out(most_items, spans), np.uint32)
    _arrange(spans, pool)
    counts = []
    for n in range(1, most_items + 1):
        limbs = np.zeros((3, (n**3 - n) // 6 + 1), np.uint64)
        _join_halves(n, spans, pool, limbs)
        totals = limbs[0].astype(object) + (limbs[1].astype(object) << 32)
        # With an even n only half of the splits were visited; the others are their mirror images.
        counts.append((totals if n % 2 else totals + totals[::-1]).tolist())
    return counts


@helper
def _size(ranks: int) -> int:
    size = 0
    while ranks:
        ranks &= ranks - 1
        size += 1
    return size


@helper
def _shape(ranks: int) -> int:
    """The one set that stands for all shifts and reflections of a set, which share its counts."""
    while ranks and not ranks & 1:
        ranks >>= 1
    mirrored = 0
    rest = ranks
    while rest:
        mirrored = (mirrored << 1) | (rest & 1)
        rest >>= 1
    return min(ranks, mirrored)


@helper
def _gaps(higher: int, lower: int) -> int:
    """The sum of a - b over a in `higher` and b < a in `lower`."""
    total = below = reach = 0
    while higher:
        reach += below
        if higher & 1:
            total += reach
        below += lower & 1
        higher >>= 1
        lower >>= 1
    return total


@kernel
def _lay_out(n: int, spans: Array) -> int:
    """Give each shape of up to half of the ranks its start and length in the pool."""
    used = 0
    for ranks in range(len(spans)):
        if _size(ranks) <= (n + 1) // 2 and _shape(ranks) == ranks:
            spans[ranks, 0] = used
            spans[ranks, 1] = _gaps(ranks, ranks) + 1
            used += spans[ranks, 1]
    return used


@allocating
def _counts(ranks: int, spans: Array, pool: Array) -> Array:
    start, length = spans[_shape(ranks)]
    return pool[start : start + length]


@kernel
def _arrange(spans: Array, pool: Array) -> None:
    """Count each shape's orders by their inverted gaps, according to which rank comes last."""
    pool[0] = 1
    for ranks in range(len(spans)):
        rest = ranks if spans[ranks, 1] else 0
        while rest:
            last = rest & -rest  # The lowest bit.
            rest ^= last
            whole = _counts(ranks, spans, pool)[_gaps(ranks, last) :]
            part = _counts(ranks ^ last, spans, pool)
            for i in range(len(part)):
                whole[i] += part[i]


@kernel
def _join_halves(n: int, spans: Array, pool: Array, limbs: Array) -> None:
    """Add up every split's convolution, as low and high words in the first two rows of `limbs`."""
    for first in range(1 << (n if n % 2 else n - 1)):
        if _size(first) == n // 2:
            second = (1 << n) - 1 - first
            left = _counts(first, spans, pool)
            right = _counts(second, spans, pool)
            offset = _gaps(first, second)
            for i in range(len(left)):
                weight = left[i]
                product = limbs[2, offset + i :]
                for j in range(len(right)):
                    product[j] += np.uint64(weight) * np.uint64(right[j])
            for i in range(limbs.shape[1]):
                limbs[0, i] += limbs[2, i] & np.uint64(0xFFFFFFFF)
                limbs[1, i] += limbs[2, i] >> np.uint64(32)
                limbs[2, i] = 0


if __name__ == "__main__":
    halves = (counts[: (len(counts) + 1) // 2] for counts in count_rankings(MOST_EXACT))
    COUNTS_FILE.write_text("".join(" ".join(map(str, half)) + "\n" for half in halves))
