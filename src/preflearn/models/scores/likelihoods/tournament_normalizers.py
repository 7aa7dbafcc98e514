"""The exact Mallows-Bradley-Terry normalizers of sets of items.

Z = Σ over orders of exp(Σ score × number of items below), which is a permanent. An order is a
chain of top sets, and its weight is the product of exp(Σ scores) over them, so Z follows from a
recursion over subsets: a subset's sum is its own weight times the sums of those with one item less.

The items are sorted, best first, and a subset is a word of bits. Its five low bits are its *lane*
and the others its *block*. A block's 32 lanes are worked out together, and a block of negligible
weight is skipped. Each weight is held as a ratio to that of the best subset of its size.
"""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import exp, log
from preflearn.data.ragged import offsets_of, spans
from preflearn.models.scores.likelihoods.pieces import pieces

MOST_EXACT = 20
_LANE_BITS = 5
_LANES = 1 << _LANE_BITS
_NEGLIGIBLE = 1e-12
_SUBSET_SECONDS = 6e-9
# What a set costs besides its subsets, in the same units.
_SET_WORK = 60


class Sets(NamedTuple):
    """Set s has the items `members[offsets[s]:offsets[s + 1]]`, and its ln Z has `weights[s]`."""

    offsets: Array
    members: Array
    weights: Array

    @property
    def sizes(self) -> Array:
        return np.diff(self.offsets)

    def take(self, chosen: Array) -> "Sets":
        sizes = self.sizes[chosen]
        members = self.members[spans(self.offsets[:-1][chosen], sizes)]
        return Sets(offsets_of(sizes), members, self.weights[chosen])

    def apart(self) -> "Sets":
        """The same sets with weight 1, over a vector that has a score for each of `members`."""
        members = np.arange(len(self.members), dtype=self.members.dtype)
        return Sets(self.offsets, members, np.ones(len(self.weights)))

    def items(self, number: int) -> Array:
        return self.members[self.offsets[number] : self.offsets[number + 1]]


class ExactNormalizers(NamedTuple):
    """Those of some `sets`. `work` has the subsets to be summed before each set."""

    sets: Sets
    work: Array

    @classmethod
    def of(cls, sets: Sets) -> "ExactNormalizers":
        return cls(sets, offsets_of(2**sets.sizes + _SET_WORK))

    @property
    def seconds(self) -> float:
        return _SUBSET_SECONDS * float(self.work[-1])

    def logs(self, theta: Array, gradient: Array) -> Array:
        """Each ln Z. The gradient of their weighted sum is added to `gradient`, if wanted."""
        logs = np.zeros(len(self.sets.weights))
        if len(logs):
            for start, stop in pieces(self.work, _SUBSET_SECONDS):
                _log_normalizers(start, stop, *self.sets, theta, gradient, logs)
        return logs

    def member_slopes(self, theta: Array) -> Array:
        """For each of the sets' `members`, the slope of its set's ln Z in its score."""
        slopes = np.zeros(len(self.sets.members))
        self.of(self.sets.apart()).logs(theta[self.sets.members], slopes)
        return slopes


@kernel
def _log_normalizers(
    start: int,
    stop: int,
    offsets: Array,
    members: Array,
    weights: Array,
    theta: Array,
    gradient: Array,
    logs: Array,
) -> None:
    most = 1
    for number in range(start, stop):
        most = max(most, offsets[number + 1] - offsets[number])
    n_blocks = 1 << max(most - _LANE_BITS, 0)
    # As one array, the allocator keeps its pages between calls.
    sums = np.empty((2, n_blocks, _LANES))
    ahead, behind = sums[0], sums[1]
    block_weights = np.empty(n_blocks)
    lane_weights = np.empty((most + 1, _LANES))
    items = np.empty(most, np.int64)
    scores = np.empty(most)
    best = np.empty(most + 1)
    top_sets = np.empty(most)
    scratch = np.empty((2, _LANES))
    for number in range(start, stop):
        m = offsets[number + 1] - offsets[number]
        _sort(members[offsets[number] : offsets[number + 1]], theta, items, scores)
        total = _forward(scores[:m], best, lane_weights, block_weights, ahead)
        logs[number] = log(total)
        for k in range(m):
            logs[number] += scores[k] * (m - 1 - k)
        if len(gradient):
            _backward(lane_weights, block_weights, ahead, behind, scratch, top_sets[:m])
            # An item is in one more top set than there are items below it.
            for k in range(m):
                gradient[items[k]] += weights[number] * (top_sets[k] / total - 1)


@helper
def _sort(members: Array, theta: Array, items: Array, scores: Array) -> None:
    """Put the members and their scores in `items` and `scores`, best first, by insertion."""
    for k in range(len(members)):
        score = theta[members[k]]
        at = k
        while at and scores[at - 1] < score:
            items[at] = items[at - 1]
            scores[at] = scores[at - 1]
            at -= 1
        items[at] = members[k]
        scores[at] = score


@helper
def _size_of(subset: int) -> int:
    size = 0
    while subset:
        subset &= subset - 1
        size += 1
    return size


@helper
def _add_eights(row: Array, eight: int, bits: int, sign: int) -> None:
    """Add to eight lanes those that differ from them in the fourth or the fifth item."""
    for bit in (8, 16):
        if bits & bit:
            for lane in range(8):
                row[np.uint32(eight + lane)] += row[np.uint32(eight + sign * bit + lane)]


@helper
def _recur_in_eight(row: Array, weights: Array, factor: float, eight: int, flip: int) -> None:
    """The recursion over the three best items a, b and c, written out; backward if `flip` is 7."""
    i0, i1 = np.uint32(eight + flip), np.uint32(eight + (1 ^ flip))
    i2, i3 = np.uint32(eight + (2 ^ flip)), np.uint32(eight + (3 ^ flip))
    i4, i5 = np.uint32(eight + (4 ^ flip)), np.uint32(eight + (5 ^ flip))
    i6, i7 = np.uint32(eight + (6 ^ flip)), np.uint32(eight + (7 ^ flip))
    row[i0] = none = row[i0] * (factor * weights[i0])
    row[i1] = a = (row[i1] + none) * (factor * weights[i1])
    row[i2] = b = (row[i2] + none) * (factor * weights[i2])
    row[i4] = c = (row[i4] + none) * (factor * weights[i4])
    row[i3] = ab = (row[i3] + a + b) * (factor * weights[i3])
    row[i5] = ac = (row[i5] + a + c) * (factor * weights[i5])
    row[i6] = bc = (row[i6] + b + c) * (factor * weights[i6])
    row[i7] = (row[i7] + ab + ac + bc) * (factor * weights[i7])


@helper
def _forward(
    scores: Array, best: Array, lane_weights: Array, block_weights: Array, ahead: Array
) -> float:
    """Fill `ahead` with each subset's sum over the chains that lead to it, and return the last.

    A subset's own weight is `block_weights[block] * lane_weights[size of the block, lane]`, and a
    block that is skipped has the weight 0.
    """
    m = len(scores)
    lane_bits = min(m, _LANE_BITS)
    block_bits = m - lane_bits
    best[0] = 0.0
    for k in range(m):
        best[k + 1] = best[k] + scores[k]
    for lane in range(1 << lane_bits, _LANES):
        lane_weights[0, lane] = 0.0
    for lane in range(1 << lane_bits):
        lane_score = -best[lane_bits]
        lane_size = _size_of(lane)
        for k in range(lane_bits):
            lane_score += scores[k] * (lane >> k & 1)
        for size in range(block_bits + 1):
            ratio = lane_score + best[lane_bits + size] - best[size + lane_size]
            lane_weights[size, lane] = exp(ratio)
    # Until a block is reached, its place holds the sum of its scores.
    block_weights[0] = 0.0
    for k in range(block_bits):
        for block in range(1 << k):
            block_weights[(1 << k) + block] = block_weights[block] + scores[lane_bits + k]

    for block in range(1 << block_bits):
        block_score = block_weights[block]
        block_weights[block] = 0.0
        # `rest & -rest` is the lowest bit of `rest`, and `rest &= rest - 1` clears it.
        reached = block == 0
        rest = block
        while rest and not reached:
            reached = block_weights[block ^ (rest & -rest)] > 0
            rest &= rest - 1
        if not reached:
            continue
        row = ahead[block]
        for lane in range(_LANES):
            row[lane] = 0.0
        row[0] = 1.0 if block == 0 else 0.0
        rest = block
        while rest:
            parent = np.uint32(block ^ (rest & -rest))
            rest &= rest - 1
            if block_weights[parent] > 0:
                for lane in range(_LANES):
                    row[lane] += ahead[parent, lane]
        size = _size_of(block)
        weight = exp(block_score - best[lane_bits + size] + best[lane_bits])
        weights = lane_weights[size]
        for eight in range(0, _LANES, 8):
            _add_eights(row, eight, eight, -1)
            _recur_in_eight(row, weights, weight, eight, 0)
        total = 0.0
        for lane in range(_LANES):
            total += row[lane]
        block_weights[block] = weight if total > _NEGLIGIBLE else 0.0
    return float(ahead[(1 << block_bits) - 1, (1 << lane_bits) - 1])


@helper
def _backward(
    lane_weights: Array,
    block_weights: Array,
    ahead: Array,
    behind: Array,
    scratch: Array,
    top_sets: Array,
) -> None:
    """For each item, fill in the sum over orders of weight × number of top sets that hold it.

    `behind` gets each subset's sum over the chains that lead from it to the whole set.
    """
    m = len(top_sets)
    lane_bits = min(m, _LANE_BITS)
    block_bits = m - lane_bits
    whole = (1 << block_bits) - 1
    from_children = scratch[0]
    through_lanes = scratch[1]
    for k in range(m):
        top_sets[k] = 0.0
    for lane in range(_LANES):
        through_lanes[lane] = 0.0
    for block in range(whole, -1, -1):
        weight = block_weights[block]
        if weight == 0:
            continue
        for lane in range(_LANES):
            from_children[lane] = 0.0
        from_children[(1 << lane_bits) - 1] = 1.0 if block == whole else 0.0
        rest = block ^ whole
        while rest:
            child = np.uint32(block | (rest & -rest))
            rest &= rest - 1
            if block_weights[child] > 0:
                for lane in range(_LANES):
                    from_children[lane] += behind[child, lane]
        row = behind[block]
        weights = lane_weights[_size_of(block)]
        for lane in range(_LANES):
            row[lane] = from_children[lane]
        for eight in range(_LANES - 8, -8, -8):
            _add_eights(row, eight, _LANES - 8 - eight, 1)
            _recur_in_eight(row, weights, weight, eight, 7)
        through_block = 0.0
        for lane in range(_LANES):
            # Both sums hold the subset's own weight.
            through = row[lane] * ahead[block, lane] / (weight * weights[lane] + 1e-300)
            through_lanes[lane] += through
            through_block += through
        for k in range(block_bits):
            top_sets[lane_bits + k] += through_block * (block >> k & 1)
    for lane in range(_LANES):
        for k in range(lane_bits):
            top_sets[k] += through_lanes[lane] * (lane >> k & 1)
