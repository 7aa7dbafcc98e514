"""Moves of the assessors' own rankings within one group, and of the consensus along with them."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.maths import count_bits, exp32, log32
from preflearn.compiled.random import below, exponential, fill_noise, uniform
from preflearn.models.mallows.likelihood import distances as columns
from preflearn.models.mallows.likelihood.mistakes import FORBIDDEN
from preflearn.models.mallows.samplers.latent.layout import FOCUS, WORD, Buffers, Group, People

# Some swaps that cost nothing are refused, or all the columns would make the same ones.
LAZINESS = np.float32(0.1)


@helper
def measure(
    distance: int, group: Group, order: Array, p: int, q: int, soft: bool, buffers: Buffers
) -> None:
    """What swapping the items at consensus positions p < q would do to each column.

    `buffers.change` gets the change in distance, and `buffers.penalty` the loss in the
    log-likelihood of the person's answers. Unless `soft`, that is either nothing or forbidding.
    """
    a, b, ranks, penalty = order[p], order[q], group.ranks, buffers.penalty
    columns.swap_changes(distance, ranks, order, p, q, buffers.change, buffers.columns)
    cells_a, cells_b = group.cells[a], group.cells[b]
    for j in range(len(cells_a)):
        penalty[j] = np.float32(0 if cells_a[j] == cells_b[j] else FORBIDDEN)
    if group.masks.shape[1]:
        _add_masked(group, a, b, buffers.penalties, penalty)
    else:
        _add_listed(group, a, b, soft, buffers.penalties, penalty)


@helper
def _add_masked(group: Group, a: int, b: int, table: Array, penalty: Array) -> None:
    """Count the edges that turn round: those from either item to the items that it passes."""
    ranks, word_of = group.ranks, np.uint16
    (n, width), own, partner = ranks.shape, ranks[a], ranks[b]
    # All the edges cost the same, so any of them shows the price.
    middle = np.int64(group.edges[2, 0])
    price = abs(table[middle + 1] - table[middle - 1])
    for word in range(group.masks.shape[1]):
        of_a, of_b = group.masks[a, word], group.masks[b, word]
        # An edge between the two items is counted from one side only.
        not_a = word_of(~((a // WORD == word) << a % WORD))
        for j in range(width):
            low, passed = min(own[j], partner[j]), word_of(0)
            span = word_of(max(own[j], partner[j]) - low)
            for bit in range(WORD):
                theirs = ranks[np.uint64(min(WORD * word + bit, n - 1)), j]
                passed = word_of(passed | (1 << bit if word_of(theirs - low) <= span else 0))
            net = _net_wins(of_a, j, passed) - _net_wins(of_b, j, word_of(passed & not_a))
            penalty[j] += (price if own[j] < partner[j] else -price) * np.float32(np.int16(net))


@helper
def _net_wins(masks: Array, j: int, among: np.uint16) -> np.int16:
    wins, losses = np.uint16(masks[0, j] & among), np.uint16(masks[1, j] & among)
    return np.int16(count_bits(wins) - count_bits(losses))


@helper
def _add_listed(group: Group, a: int, b: int, soft: bool, table: Array, penalty: Array) -> None:
    ranks = group.ranks
    for side in range(2):
        first, last = group.starts[a], group.starts[a + 1]
        who, others, offsets = (
            group.edges[0, first:last],
            group.edges[1, first:],
            group.edges[2, first:],
        )
        own, partner, repeats = ranks[a], ranks[b], group.repeats[first:last]
        for k in range(0 if soft else len(who)):
            j = who[k]
            theirs = ranks[others[k], j]
            # An item may not pass one that it has an edge with. The last place takes the misses.
            passes = (theirs - own[j]) * (theirs - partner[j]) <= 0
            penalty[j if passes else np.uint32(len(own))] = FORBIDDEN
        for k in range(len(who) if soft else 0):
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
    """Offer a swap of each position with another, and return the change in total distance.

    With a `power` above 0 it is the joint move: the consensus swaps or not, with the columns
    summed out and the ratio tempered by `power`, and then each column is drawn afresh. Otherwise
    only the columns move, by Metropolis. `soft` says whether some penalties are finite.
    """
    n, width = group.ranks.shape
    change, penalty, counts = buffers.change, buffers.penalty, group.counts
    total, log_reach, joint = 0.0, math.log(reach + 1), power > 0
    for turn in range(n if reach else 0):
        spread = uniform(stream)
        position = buffers.focus[turn * FOCUS + below(stream, FOCUS)] if joint else turn
        gap = int(math.exp(spread * log_reach)) if joint else 1 + int(spread * reach)
        if uniform(stream) < (1 if reach >= n else 0.05):
            gap = 1 + int(spread * (n - 1))
        p = position - gap * (uniform(stream) < 0.5)
        p = p if 0 <= p < n - gap else int(uniform(stream) * (n - gap))
        measure(distance, group, order, p, p + gap, soft, buffers)
        slope = np.float32(rate)
        if joint:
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
        total += offer(stream, group, order[p], order[p + gap], slope, joint, buffers)
    return total


@helper
def offer(
    stream: Array, group: Group, a: int, b: int, rate: np.float32, afresh: bool, buffers: Buffers
) -> int:
    """Let each column swap two items at the cost measured, and return the change in distance.

    It is a Metropolis move or, if `afresh`, a draw between the two rankings.
    """
    change, penalty, noise = buffers.change, buffers.penalty, buffers.noise
    least, laziness = (-np.float32(np.inf), np.float32(0)) if afresh else (np.float32(0), LAZINESS)
    upper, lower, moved = group.ranks[a], group.ranks[b], 0
    fill_noise(stream, noise, len(upper), afresh)
    for j in range(len(upper)):
        take = max(rate * np.float32(change[j]) + penalty[j], least) + laziness < noise[j]
        one, other = upper[j], lower[j]
        upper[j], lower[j] = (other if take else one), (one if take else other)
        moved += change[j] if take else 0
    return moved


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
