"""The rankings that agree with a person's edges, summed out exactly. Not for Cayley or Ulam.

A ranking is a path that starts from no items and adds one at a time. The sets on the way, which
hold every item that must lie above any of their own, are far fewer than the rankings.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, maths
from preflearn.data.ragged import distinct_rows, offsets_of
from preflearn.models.mallows.likelihood.distances import step_cost
from preflearn.models.mallows.profiles import Evidence
from preflearn.permutations.distances import KENDALL

_MOST_ITEMS, _MOST_LINKS = 30, 400_000


class Lattice(NamedTuple):
    """The `sets` of several people, as bits, in order of size so that the empty ones come first.

    Links `starts[n * p + i]` up to the next start put item i at position p. Each leads from set
    `sources[k]` to set `targets[k]`. The last `people` sets are the full ones.
    """

    people: int
    sets: Array
    starts: Array
    sources: Array
    targets: Array


NO_LATTICE = Lattice(0, *(np.empty(0, kind) for kind in (np.int32, np.int64, np.uint32, np.uint32)))


def build(evidence: Evidence, rows: Array, most_links: float) -> tuple[Lattice, Array] | None:
    """The lattice of the distinct profiles in `rows` and which each is, or None if too large."""
    if evidence.n_items > _MOST_ITEMS or evidence.has_mistakes or not most_links:
        return None
    n, some = evidence.n_items, evidence.take(rows)
    above, bits = np.zeros(some.cells.shape, dtype=np.int32), 1 << np.arange(n, dtype=np.int32)
    np.bitwise_or.at(above, (some.edges.profiles, some.edges.losers), bits[some.edges.winners])
    slots = np.empty_like(some.cells)
    np.put_along_axis(slots, some.ranks, some.cells, axis=1)
    first, which = distinct_rows(np.hstack([above.view(np.int16), some.cells, slots]))
    above, cells, slots = above[first], some.cells[first], slots[first]
    # A key is a person's number, followed by the n bits of a set.
    keys, count = np.arange(len(first)) << n, 0
    levels, sources, targets, sizes = [keys], [], [], []
    for p in range(n):
        who, held = keys >> n, keys[:, None]
        free = (held & (bits | above[who]) == above[who]) & (cells[who] == slots[who, p, None])
        items, old = np.nonzero(free.T)
        sizes.append(np.bincount(items, minlength=n))
        if np.sum(sizes) > min(most_links, _MOST_LINKS):
            return None
        sources.append(count + old)
        count += len(keys)
        keys, new = np.unique(keys[old] | bits[items], return_inverse=True)
        targets.append(count + new)
        levels.append(keys)
    sets = (np.concatenate(levels) % 2**n).astype(np.int32)
    links = (np.concatenate(ends).astype(np.uint32) for ends in (sources, targets))
    return Lattice(len(first), sets, offsets_of(np.ravel(sizes)), *links), which


@helper
def weigh(
    lattice: Lattice, distance: int, order: Array, rate: float, work: Array, out: Array
) -> None:
    """For each person, the log of the sum of exp(-rate × distance) over her rankings."""
    sums, powers = work[: len(lattice.sets)], work[len(lattice.sets) :]
    for passed in range(len(order)):
        powers[passed] = maths.exp(-rate * passed)
    for logs in (False, True):
        for k in range(len(sums)):
            sums[k] = (0.0 if k < lattice.people else -1e300) if logs else k < lattice.people
        for p in range(len(order)):
            ahead = 0
            for home, item in enumerate(order):
                cost = rate * step_cost(distance, np.int32(p - home)) * (distance != KENDALL)
                _follow(lattice, len(order) * p + item, cost, ahead, rate, logs, powers, sums)
                ahead |= (distance == KENDALL) << item
        least = math.inf
        for j, total in enumerate(sums[len(sums) - lattice.people :]):
            out[j], least = total if logs else math.log(total), min(least, total)
        # Logs are ten times slower, and needed only where the plain sums come near underflow.
        if least > 1e-250:
            break


@helper
def _follow(
    lattice: Lattice, run: int, cost: float, ahead: int, rate: float, logs: bool, powers: Array,
    sums: Array,
) -> None:  # fmt: skip
    """Add along one run of links. Passing an item in `ahead` costs a further `rate`."""
    links = slice(lattice.starts[run], lattice.starts[run + 1])
    sources, targets, factor = lattice.sources[links], lattice.targets[links], maths.exp(-cost)
    for k in range(len(sources)):
        old, new = sources[k], targets[k]
        passed = np.uint64(maths.count_bits(ahead & ~lattice.sets[old]) if ahead else 0)
        if logs:
            sums[new] = maths.log_add(sums[new], sums[old] - cost - rate * passed)
        else:
            sums[new] += sums[old] * (factor * powers[passed] if ahead else factor)
