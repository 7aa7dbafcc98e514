"""The rankings that agree with a person's edges, summed out exactly, for a `LOCAL` distance.

A ranking is a path that starts from no items and adds one at a time. The sets on the way, each of
which could be her top k, are far fewer than the rankings. With the *links* that add an item to one
set and so give another, they form a lattice.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, maths
from preflearn.data.ragged import distinct_rows, offsets_of
from preflearn.models.mallows.likelihood.distances import item_cost
from preflearn.models.mallows.profiles import Profiles
from preflearn.permutations.distances import KENDALL

# A set is the bits of a 32-bit integer.
MOST_ITEMS = 30
_LOG_OF_NOTHING = -1e300
_NEAR_UNDERFLOW = 1e-250


class Lattice(NamedTuple):
    """The `sets` of several partial orders, by size: the empty ones first, the full ones last.

    Links `starts[n * p + i]` up to the next start put item i at position p. Each leads from set
    `sources[k]` to set `targets[k]`.
    """

    n_orders: int
    sets: Array
    starts: Array
    sources: Array
    targets: Array


NO_LATTICE = Lattice(
    0, np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0, np.uint32), np.empty(0, np.uint32)
)


def build(profiles: Profiles, most_links: float) -> tuple[Lattice, Array] | None:
    """The lattice of the distinct profiles and which of them each is, or None if too large."""
    n = profiles.n_items
    bits = 1 << np.arange(n, dtype=np.int32)
    edges = profiles.edges
    # For each profile and item, the set of items that must come before it.
    above = np.zeros(profiles.blocks.shape, dtype=np.int32)
    np.bitwise_or.at(above, (edges.profiles, edges.losers), bits[edges.winners])
    filled_by = profiles.blocks_by_position()
    first, which = distinct_rows(np.hstack([above.view(np.int16), profiles.blocks, filled_by]))
    if len(first) * n > most_links:
        return None
    above = above[first]
    blocks = profiles.blocks[first]
    filled_by = filled_by[first]

    # A key is the number of a partial order, followed by the n bits of a set.
    keys = np.arange(len(first)) << n
    keys_by_size = [keys]
    sources, targets, run_lengths = [], [], []
    earlier_sets = 0
    for p in range(n):
        owners = keys >> n
        # An item may come next if the set lacks it, has all that is above it, and its block fits.
        ready = keys[:, None] & (bits | above[owners]) == above[owners]
        items, source = np.nonzero((ready & (blocks[owners] == filled_by[owners, p, None])).T)
        run_lengths.append(np.bincount(items, minlength=n))
        if np.sum(run_lengths) > most_links:
            return None
        sources.append(earlier_sets + source)
        earlier_sets += len(keys)
        keys, target = np.unique(keys[source] | bits[items], return_inverse=True)
        targets.append(earlier_sets + target)
        keys_by_size.append(keys)
    lattice = Lattice(
        len(first),
        (np.concatenate(keys_by_size) % 2**n).astype(np.int32),
        offsets_of(np.ravel(run_lengths)),
        np.concatenate(sources).astype(np.uint32),
        np.concatenate(targets).astype(np.uint32),
    )
    return lattice, which


@helper
def weigh(
    lattice: Lattice, distance: int, order: Array, rate: float, space: Array, out: Array
) -> None:
    """For each partial order, the log of the sum of exp(-rate × distance) over its rankings."""
    n = len(order)
    sums = space[: len(lattice.sets)]
    powers = space[len(lattice.sets) :]
    for passed in range(n):
        powers[passed] = maths.exp(-rate * passed)
    # Logs are ten times slower, and needed only where the plain sums come near underflow.
    for in_logs in (False, True):
        one = 0.0 if in_logs else 1.0
        nothing = _LOG_OF_NOTHING if in_logs else 0.0
        for k in range(len(sums)):
            sums[k] = one if k < lattice.n_orders else nothing
        for p in range(n):
            better = 0
            for home, item in enumerate(order):
                if distance == KENDALL:
                    cost = 0.0
                else:
                    cost = rate * item_cost(distance, np.int32(p - home))
                _follow(lattice, n * p + item, cost, better, rate, in_logs, powers, sums)
                if distance == KENDALL:
                    better |= 1 << item
        least = math.inf
        for j, total in enumerate(sums[len(sums) - lattice.n_orders :]):
            out[j] = total if in_logs else math.log(total)
            least = min(least, total)
        if least > _NEAR_UNDERFLOW:
            break


@helper
def _follow(
    lattice: Lattice,
    run: int,
    cost: float,
    better: int,
    rate: float,
    in_logs: bool,
    powers: Array,
    sums: Array,
) -> None:
    """Add along one run of links. Each item of `better` that is passed costs a further `rate`."""
    links = slice(lattice.starts[run], lattice.starts[run + 1])
    sources = lattice.sources[links]
    targets = lattice.targets[links]
    factor = maths.exp(-cost)
    for k in range(len(sources)):
        source = sources[k]
        target = targets[k]
        passed = np.uint64(maths.count_bits(better & ~lattice.sets[source]) if better else 0)
        if in_logs:
            sums[target] = maths.log_add(sums[target], sums[source] - cost - rate * passed)
        else:
            sums[target] += sums[source] * (factor * powers[passed] if better else factor)
