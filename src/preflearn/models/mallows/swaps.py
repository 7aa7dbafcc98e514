"""Moves of the assessors' own rankings within one group, and of the consensus along with them."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.maths import exp32, log32
from preflearn.compiled.random import exponential, fill_noise, uniform
from preflearn.models.mallows import columns
from preflearn.models.mallows.group import Buffers, Group, People
from preflearn.models.mallows.mistakes import FORBIDDEN, WON
from preflearn.permutations.distances import KENDALL

_LAZINESS = np.float32(0.05)
MOST_PASSES = 16


@helper
def measure(distance: int, group: Group, order: Array, p: int, q: int, buffers: Buffers) -> None:
    """What swapping the items at consensus positions p < q would do to each column.

    `buffers.change` gets the change in distance, and `buffers.penalty` the loss in the
    log-likelihood of the person's answers.
    """
    a, b, ranks, penalty = order[p], order[q], group.ranks, buffers.penalty
    columns.swap_changes(distance, ranks, order, p, q, buffers.change, buffers.columns)
    cells_a, cells_b = group.cells[a], group.cells[b]
    for j in range(len(cells_a)):
        penalty[j] = np.float32(0 if cells_a[j] == cells_b[j] else FORBIDDEN)
    table = buffers.penalties
    for side in range(2):
        first, last = group.starts[a], group.starts[a + 1]
        who, others, offsets = (
            group.edges[0, first:last],
            group.edges[1, first:],
            group.edges[2, first:],
        )
        own, partner, repeats = ranks[a], ranks[b], group.repeats[first:last]
        for k in range(len(who)):
            j, other = who[k], others[k]
            now, then, theirs = own[j], partner[j], ranks[other, j]
            before = table[np.uint32(offsets[k] + theirs - now)]
            # An edge between the two items turns round, and is counted from one side only.
            lead = (now - then if side == 0 else theirs - now) if other == b else theirs - then
            penalty[j] += repeats[k] * (table[np.uint32(offsets[k] + lead)] - before)
        a, b = b, a


@helper
def swap_gain(x: np.float32, y: np.float32) -> np.float32:
    """log((e^x + e^y) / (1 + e^(x + y))): how one person judges a swap in the consensus.

    Her ranking may swap along or not, and both are summed over. `x` and `y` are what swapping it
    adds to her log prior and to her log-likelihood. If her answers do not tell the two items apart,
    y is 0 and so is the gain: she does not hold the consensus in place.
    """
    one, total = np.float32(1), np.float32(x + y)
    ratio = (one + exp32(-abs(x - y))) / (one + exp32(-abs(total)))
    return np.float32(max(x, y) - max(total, np.float32(0)) + log32(ratio))


@helper
def sweep(
    stream: Array,
    distance: int,
    group: Group,
    order: Array,
    rate: float,
    power: float,
    reach: float,
    soft: bool,
    buffers: Buffers,
) -> float:
    """For each position, the joint move on it and another. Returns the change in total distance.

    The consensus swaps or not, with the columns summed out, and then each column does. `power`
    tempers the first half, and 0 leaves it out. `soft` says whether some penalties are finite.
    """
    n, width = group.ranks.shape
    change, penalty, noise, counts = buffers.change, buffers.penalty, buffers.noise, group.counts
    total, log_reach = 0.0, math.log(reach + 1)
    for position in range(n):
        spread = uniform(stream)
        gap = int(math.exp(spread * log_reach)) if reach < n else 1 + int(spread * (n - 1))
        if position % 8 == 0 and spread > 0.5:
            gap = 1 + int(uniform(stream) * (n - 1))
        p = position if position + gap < n else int(uniform(stream) * (n - gap))
        measure(distance, group, order, p, p + gap, buffers)
        upper, lower = group.ranks[order[p]], group.ranks[order[p + gap]]
        slope = np.float32(rate)
        if power > 0:
            gain = everyone = 0.0
            if soft:
                for j in range(width):
                    gain += counts[j] * swap_gain(-slope * np.float32(change[j]), -penalty[j])
            else:
                for j in range(width):
                    gain -= counts[j] * np.float64(change[j]) * (rate if penalty[j] > 0 else 0.0)
            if -power * gain < exponential(stream):
                order[p], order[p + gap] = order[p + gap], order[p]
                for j in range(width):
                    everyone += counts[j] * change[j]
                    change[j] = -change[j]
                total += everyone
        fill_noise(stream, noise, width, True)
        moved = 0
        for j in range(width):
            take = slope * np.float32(change[j]) + penalty[j] < noise[j]
            a, b = upper[j], lower[j]
            upper[j], lower[j] = (b if take else a), (a if take else b)
            moved += change[j] if take else 0
        total += moved
    return total


@helper
def walk(
    stream: Array,
    distance: int,
    group: Group,
    people: People,
    order: Array,
    rate: float,
    passes: int,
    buffers: Buffers,
) -> float:
    """Swap neighbours in each ranking that has edges. Returns the change in total distance.

    Between close-knit edges, few swaps of two given items are allowed, while neighbours mostly can
    swap. That concerns only the edge between them, if mistakes do not depend on the gap.
    """
    n, links, noise, slope = len(order), buffers.links, buffers.noise, np.float32(rate)
    home, at, total = buffers.slots[2], buffers.slots[3], 0
    offset = (2 * WON + 1) * n
    mistake = buffers.penalties[offset - 1] - buffers.penalties[offset + 1]
    for p in range(n):
        home[order[p]] = p
    for j, member in enumerate(group.members):
        edges = range(people.starts[member], people.starts[member + 1])
        if not len(edges):
            continue
        for k in edges:
            x, y = np.uint32(home[people.winners[k]]), np.uint32(home[people.losers[k]])
            cost = people.repeats[k] * mistake
            links[x, y] += cost if cost else FORBIDDEN
            links[y, x] -= cost
        for p in range(n):
            at[group.ranks[order[p], j]] = p
        fill_noise(stream, noise, passes * n, False)
        for p in range(n - 1):
            if group.cells[order[at[p]], j] != group.cells[order[at[p + 1]], j]:
                for turn in range(passes):
                    noise[turn * n + p] = -1.0
        for turn in range(2 * passes):
            limits = noise[turn // 2 * n :]
            for p in range(turn % 2, n - 1, 2):
                here, there = np.uint32(p), np.uint32(p + 1)
                x, y = np.uint32(at[here]), np.uint32(at[there])
                delta = _neighbour_change(distance, np.int32(p - x), np.int32(p - y))
                cost = slope * np.float32(delta) + links[x, y]
                take = max(cost, np.float32(0)) + _LAZINESS < limits[here]
                flip = (x ^ y) * take
                at[here], at[there], total = x ^ flip, y ^ flip, total + delta * take
        for p in range(n):
            group.ranks[order[at[p]], j] = p
        for k in edges:
            x, y = np.uint32(home[people.winners[k]]), np.uint32(home[people.losers[k]])
            links[x, y] = links[y, x] = 0.0
    return float(total)


@helper
def _neighbour_change(distance: int, upper: np.int32, lower: np.int32) -> int:
    """`upper` and `lower` are the upper position less each item's place in the consensus."""
    if distance == KENDALL:
        return 1 if upper > lower else -1
    one = np.int32(1)
    down = columns.step_cost(distance, upper + one) - columns.step_cost(distance, upper)
    up = columns.step_cost(distance, lower) - columns.step_cost(distance, lower + one)
    return int(down + up)


@helper
def edge_penalties(group: Group, penalties: Array, sign: float, out: Array) -> None:
    """Add `sign` × the penalty of each column's edges to `out`."""
    for item in range(len(group.ranks)):
        for k in range(group.starts[item], group.starts[item + 1]):
            j = group.edges[0, k]
            lead = group.ranks[group.edges[1, k], j] - group.ranks[item, j]
            out[j] += 0.5 * sign * group.repeats[k] * penalties[np.int64(group.edges[2, k]) + lead]


@helper
def tally_leads(group: Group, people: People, tally: Array) -> None:
    """Add each uncertain comparison to `tally`, at n + how far its winner leads by."""
    n = len(group.ranks)
    for j, member in enumerate(group.members):
        for k in range(people.starts[member], people.starts[member + 1]):
            lead = group.ranks[people.losers[k], j] - group.ranks[people.winners[k], j]
            tally[n + lead] += people.repeats[k] * group.counts[j]
