"""Swaps in the assessors' own rankings within one group, and in the consensus along with them."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.maths import count_bits, exp32, log32, swapped_if
from preflearn.compiled.random import below, exponential, fill_noise, uniform
from preflearn.models.mallows.likelihood.distances import Scratch, new_scratch, swap_changes
from preflearn.models.mallows.likelihood.mistakes import FORBIDDEN, N_ROLES
from preflearn.models.mallows.samplers.latent.layout import BEATEN_BY, BEATS, WORD, Columns, Group
from preflearn.models.mallows.samplers.proposals import LAZINESS

# Each move of a joint sweep starts from one of this many positions of the `focus`.
FOCUS = 8
_CHANCE_OF_ANY_GAP = 0.05


class Space(NamedTuple):
    """One thread's working space.

    Attributes:
        focus: The positions that a joint sweep starts its moves from.
        change, penalty: What the swap at hand adds to each column's distance, and takes from the
            log-likelihood of its answers. `penalty` has a spare place at the end.
        penalties: The table of `fill_penalties`.
        people, demons: Room for each column's, as whole numbers.
    """

    focus: Array
    change: Array
    penalty: Array
    noise: Array
    penalties: Array
    people: Array
    demons: Array
    scratch: Scratch


def even_focus(n_items: int) -> Array:
    return np.arange(n_items).repeat(FOCUS)


def new_space(distance: int, group: Group, focus: Array) -> Space:
    n, width = group.ranks.shape
    return Space(
        focus=focus,
        change=np.empty(width, dtype=np.int32),
        penalty=np.empty(width + 1, dtype=np.float32),
        noise=np.empty(width + 32, dtype=np.float32),
        penalties=np.zeros(2 * N_ROLES * n, dtype=np.float32),
        people=np.empty(width, dtype=np.int16),
        demons=np.empty(width, dtype=np.int16),
        scratch=new_scratch(distance, n, width),
    )


@helper
def measure(
    distance: int, group: Group, order: Array, p: int, q: int, soft: bool, space: Space
) -> None:
    """Set the `change` and the `penalty` of swapping the items with homes p < q.

    Unless some edges are `soft`, that is, may be broken, a penalty is either 0 or forbidding.
    """
    a = order[p]
    b = order[q]
    penalty = space.penalty
    swap_changes(distance, group.ranks, order, p, q, space.change, space.scratch)
    blocks_of_a = group.blocks[a]
    blocks_of_b = group.blocks[b]
    for j in range(len(blocks_of_a)):
        penalty[j] = np.float32(0 if blocks_of_a[j] == blocks_of_b[j] else FORBIDDEN)
    if group.bit_sets.shape[1]:
        _add_from_bit_sets(group, a, b, space.penalties, penalty)
    else:
        _add_from_lists(group, a, b, soft, space.penalties, penalty)


@helper
def _add_from_bit_sets(group: Group, a: int, b: int, penalties: Array, penalty: Array) -> None:
    """Count the edges that turn round: those from either item to the items that it passes."""
    ranks = group.ranks
    n, width = ranks.shape
    ranks_of_a = ranks[a]
    ranks_of_b = ranks[b]
    # All the edges cost the same, so any of them shows the price.
    offset = np.int64(group.edges.offsets[0])
    price = abs(penalties[offset + 1] - penalties[offset - 1])
    for word in range(group.bit_sets.shape[1]):
        sets_of_a = group.bit_sets[a, word]
        sets_of_b = group.bit_sets[b, word]
        # An edge between the two items is counted from a's side only.
        all_but_a = np.uint16(~((a // WORD == word) << a % WORD))
        for j in range(width):
            low = min(ranks_of_a[j], ranks_of_b[j])
            span = np.uint16(max(ranks_of_a[j], ranks_of_b[j]) - low)
            passed = np.uint16(0)
            for bit in range(WORD):
                rank = ranks[np.uint64(min(WORD * word + bit, n - 1)), j]
                # Unsigned, a rank below `low` wraps round to a large number.
                passed = np.uint16(passed | (1 << bit if np.uint16(rank - low) <= span else 0))
            wins_of_a = _net_wins(sets_of_a, j, passed)
            wins_of_b = _net_wins(sets_of_b, j, np.uint16(passed & all_but_a))
            a_sinks = ranks_of_a[j] < ranks_of_b[j]
            penalty[j] += (price if a_sinks else -price) * np.float32(
                np.int16(wins_of_a - wins_of_b)
            )


@helper
def _net_wins(sets: Array, j: int, among: np.uint16) -> np.int16:
    wins = np.uint16(sets[BEATS, j] & among)
    losses = np.uint16(sets[BEATEN_BY, j] & among)
    return np.int16(count_bits(wins) - count_bits(losses))


@helper
def _add_from_lists(
    group: Group, a: int, b: int, soft: bool, penalties: Array, penalty: Array
) -> None:
    """Go through the edges of a, and then those of b."""
    ranks = group.ranks
    edges = group.edges
    for side in range(2):
        item, partner = (a, b) if side == 0 else (b, a)
        first = edges.starts[item]
        columns = edges.columns[first : edges.starts[item + 1]]
        others = edges.others[first:]
        own = ranks[item]
        new = ranks[partner]
        if not soft:
            spare = np.uint32(len(own))
            for k in range(len(columns)):
                j = columns[k]
                theirs = ranks[others[k], j]
                # An item may not pass one that it has an edge with. No branch is needed for that.
                passes = (theirs - own[j]) * (theirs - new[j]) <= 0
                penalty[j if passes else spare] = FORBIDDEN
            continue
        offsets = edges.offsets[first:]
        repeats = edges.repeats[first:]
        for k in range(len(columns)):
            j = columns[k]
            other = others[k]
            theirs = ranks[other, j]
            lead = theirs - own[j]
            # An edge between the two items turns round, and is counted from a's side only.
            turned = -lead if side == 0 else lead
            new_lead = turned if other == partner else theirs - new[j]
            before = penalties[np.uint32(offsets[k] + lead)]
            penalty[j] += repeats[k] * (penalties[np.uint32(offsets[k] + new_lead)] - before)


@helper
def swap_gain(x: np.float32, y: np.float32) -> np.float32:
    """log((e^x + e^y) / (1 + e^(x + y))): how one person judges a swap in the consensus.

    Her ranking may swap along or not, and both are summed over. `x` and `y` are what swapping it
    adds to her log prior and to her log-likelihood. If her answers do not tell the two items apart,
    y is 0 and so is the gain: she does not hold the consensus in place.
    """
    one = np.float32(1)
    both = np.float32(x + y)
    ratio = (one + exp32(-abs(x - y))) / (one + exp32(-abs(both)))
    return np.float32(max(x, y) - max(both, np.float32(0)) + log32(ratio))


@helper
def draw_homes(
    stream: Array, turn: int, reach: float, joint: bool, focus: Array
) -> tuple[int, int]:
    """The two positions for one turn of a sweep. Most gaps are within `reach`, unless that is n."""
    n = len(focus) // FOCUS
    spread = uniform(stream)
    position = focus[turn * FOCUS + below(stream, FOCUS)] if joint else turn
    gap = (
        int(exp32(np.float32(spread) * log32(np.float32(reach + 1))))
        if joint
        else 1 + int(spread * reach)
    )
    if uniform(stream) < _CHANCE_OF_ANY_GAP or reach >= n or gap >= n:
        gap = 1 + int(spread * (n - 1))
    p = position - gap if uniform(stream) < 0.5 else position
    if not 0 <= p < n - gap:
        p = below(stream, n - gap)
    return p, p + gap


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
    space: Space,
) -> float:
    """Offer a swap of each position with another, and return the change in total distance.

    With a `power` above 0 it is the *joint move*: the consensus swaps or not, with the columns
    summed out and the ratio tempered by `power`, and then each column is drawn afresh. Otherwise
    only the columns move, by Metropolis.
    """
    n, width = group.ranks.shape
    change = space.change
    penalty = space.penalty
    people = group.people
    joint = power > 0
    narrow_rate = np.float32(rate)
    total = 0.0
    for turn in range(n):
        p, q = draw_homes(stream, turn, reach, joint, space.focus)
        measure(distance, group, order, p, q, soft, space)
        if space.scratch.stop[0]:
            break
        if joint:
            gain = 0.0
            if soft:
                for j in range(width):
                    gain += people[j] * swap_gain(-narrow_rate * np.float32(change[j]), -penalty[j])
            else:
                # The same in the limit: only those whose ranking cannot swap along have a say.
                for j in range(width):
                    gain -= people[j] * np.float64(change[j]) * (rate if penalty[j] > 0 else 0.0)
            if -power * gain < exponential(stream):
                order[p], order[q] = order[q], order[p]
                moved = 0.0
                for j in range(width):
                    moved += people[j] * change[j]
                    change[j] = -change[j]
                total += moved
        total += offer(
            stream, group.ranks[order[p]], group.ranks[order[q]], narrow_rate, joint, space
        )
    return total


@helper
def offer(
    stream: Array, upper: Array, lower: Array, rate: np.float32, afresh: bool, space: Space
) -> int:
    """Let each column swap two items' ranks at the cost measured. Returns the change in distance.

    It is a Metropolis move or, if `afresh`, a draw between the two rankings, by logistic noise.
    """
    change = space.change
    penalty = space.penalty
    noise = space.noise
    least_cost = np.float32(-np.inf if afresh else 0)
    laziness = np.float32(0 if afresh else LAZINESS)
    fill_noise(stream, noise, len(upper), afresh)
    total = 0
    for j in range(len(upper)):
        cost = max(rate * np.float32(change[j]) + penalty[j], least_cost)
        swaps = cost + laziness < noise[j]
        upper[j], lower[j] = swapped_if(swaps, upper[j], lower[j])
        total += change[j] if swaps else 0
    return total


@helper
def add_edge_penalties(group: Group, penalties: Array, sign: float, out: Array) -> None:
    """Add `sign` × the penalty of each column's edges to `out`. Each edge is listed twice."""
    edges = group.edges
    for item in range(len(group.ranks)):
        for k in range(edges.starts[item], edges.starts[item + 1]):
            j = edges.columns[k]
            lead = group.ranks[edges.others[k], j] - group.ranks[item, j]
            out[j] += 0.5 * sign * edges.repeats[k] * penalties[np.int64(edges.offsets[k]) + lead]


@helper
def tally_leads(group: Group, columns: Columns, tally: Array) -> None:
    """Add each uncertain comparison to `tally`, at n + how far its winner leads by."""
    n = len(group.ranks)
    for j, member in enumerate(group.members):
        for k in range(columns.starts[member], columns.starts[member + 1]):
            lead = group.ranks[columns.losers[k], j] - group.ranks[columns.winners[k], j]
            tally[n + lead] += columns.repeats[k] * group.people[j]
