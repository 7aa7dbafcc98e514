"""Moves of the consensus that cost the same for any number of assessors."""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.random import below, exponential, fill_noise, shuffle
from preflearn.models.mallows.likelihood.dispersion import Dispersion, draw_log_rate, slice_width
from preflearn.models.mallows.samplers import proposals
from preflearn.models.mallows.samplers.proposals import LAZINESS, SHIFT_DOWN, SHIFT_UP, copy
from preflearn.permutations.distances import FOOTRULE, KENDALL, SPEARMAN

_ROUNDS_A_STEP = 2
# Moves whose cost grows with their gap stay within this.
_SHORT_GAP = 24
_MOST_CYCLE_REACH = 8
# The reach grows while more than this share of the moves at that gap are made.
_ACCEPTANCE = 0.05
# Cooling doubles the rate this many times. At the frozen rate no move that costs anything is made.
_DOUBLINGS = 12
_FROZEN = 1e30


class Table(NamedTuple):
    """All that the data say.

    Attributes:
        cost: At [i, p], the total distance due to item i at position p. Under the Kendall
            distance, at [i, k], the number of people who are overruled when i comes above k.
        ties: As in `draw_log_rate`.
    """

    cost: Array
    distance: int
    people: float
    ties: Array


@kernel
def tabulate(
    blocks: Array, people: Array, distance: int, cost: Array, ties: Array, stop: Array
) -> None:
    """Fill the arrays of a `Table`, which start at 0."""
    n = blocks.shape[1]
    if distance != KENDALL:
        for row in range(len(blocks)):
            for item in range(n):
                cost[item, blocks[row, item]] += people[row]
        for item in range(n):
            if stop[0]:
                return
            _costs_of_counts(cost[item], distance)
        return
    seen = np.empty(n, dtype=np.int64)
    for row in range(len(blocks)):
        ranks = blocks[row]
        count = people[row]
        for block in range(n):
            seen[block] = 0
        for item in range(n):
            if stop[0]:
                return
            own = ranks[item]
            ties[seen[own]] += count
            seen[own] += 1
            overruled = cost[item]
            for other in range(n):
                overruled[other] += count if ranks[other] < own else 0.0


@helper
def _costs_of_counts(row: Array, distance: int) -> None:
    """Overwrite how often an item had each position with what each position would cost."""
    people = rank_sum = square_sum = 0.0
    for p in range(len(row)):
        people += row[p]
        rank_sum += p * row[p]
        square_sum += p * p * row[p]
    people_so_far = 0.0
    absolute_sum = rank_sum
    for p in range(len(row)):
        count = row[p]
        if distance == FOOTRULE:
            row[p] = absolute_sum
        elif distance == SPEARMAN:
            row[p] = square_sum - 2 * p * rank_sum + p * p * people
        else:
            row[p] = people - count
        people_so_far += count
        absolute_sum += 2 * people_so_far - people


@helper
def _window_cost(table: Table, order: Array, low: int, high: int, stop: Array) -> float:
    """The part of the total distance that rearranging positions `low` to `high` can change."""
    total = 0.0
    for p in range(low, high + 1):
        costs = table.cost[order[p]]
        if table.distance != KENDALL:
            total += costs[p]
        elif not stop[0]:
            for later in order[p + 1 : high + 1]:
                total += costs[np.uint32(later)]
    return total


@helper
def _sweep(
    stream: Array, table: Table, order: Array, gap: int, rate: float, noise: Array, stop: Array
) -> tuple[float, int]:
    """Try a move between each two positions `gap` apart: the change in distance, and how many.

    It is a swap or, under the Kendall distance, a shift.
    """
    cost = table.cost
    count = len(order) - gap
    fill_noise(stream, noise, count, False)
    upper = order[:count]
    lower = order[gap:]
    total = 0.0
    made = 0
    if table.distance != KENDALL:
        # With an odd gap, even positions go first, so that no swap waits for the one before it.
        evens = (count + 1) // 2
        for turn in range(count):
            evens_first = 2 * turn - (2 * evens - 1) * (turn >= evens)
            p = np.uint32(evens_first if gap % 2 else turn)
            q = np.uint32(p + gap)
            a = np.uint32(upper[p])
            b = np.uint32(lower[p])
            change = cost[a, q] - cost[a, p] + cost[b, p] - cost[b, q]
            # Arithmetic does the swap, since a branch here would often be mispredicted.
            accepted = max(rate * change, 0.0) < noise[p] - LAZINESS
            flip = (a ^ b) * accepted
            upper[p] = a ^ flip
            lower[p] = b ^ flip
            total += change * accepted
            made += accepted
        return total, made
    for low in range(count):
        if stop[0]:
            break
        up = gap > 1 and below(stream, 2) == 1
        item = np.uint32(lower[low] if up else upper[low])
        first_passed = low if up else low + 1
        sinking = 0.0
        for passed in order[first_passed : first_passed + gap]:
            sinking += cost[np.uint32(passed), item] - cost[item, np.uint32(passed)]
        change = -sinking if up else sinking
        if max(rate * change, 0.0) < noise[low] - LAZINESS:
            proposals.rearrange(order, SHIFT_UP if up else SHIFT_DOWN, low, low + gap)
            total += change
            made += 1
    return total, made


@helper
def _round(
    stream: Array, table: Table, order: Array, reach: int, rate: float, noise: Array, stop: Array
) -> float:
    """A sweep of neighbours and one at a random gap. Returns the change in distance."""
    gap = proposals.draw_gap(stream, reach, len(order))
    if table.distance == KENDALL and gap > max(reach, _SHORT_GAP):
        # A long shift is slow, and short ones add up to it.
        gap = 1 + gap % _SHORT_GAP
    near, _ = _sweep(stream, table, order, 1, rate, noise, stop)
    far, _ = _sweep(stream, table, order, gap, rate, noise, stop)
    return near + far


@helper
def _consider(
    stream: Array,
    table: Table,
    order: Array,
    trial: Array,
    low: int,
    high: int,
    rate: float,
    stop: Array,
) -> float:
    """Accept `trial` or not, leave both arrays equal, and return the change in distance."""
    before = _window_cost(table, order, low, high, stop)
    change = _window_cost(table, trial, low, high, stop) - before
    if rate * change < exponential(stream) and not stop[0]:
        copy(trial[low : high + 1], order[low:])
        return change
    copy(order[low : high + 1], trial[low:])
    return 0.0


@kernel
def climb(stream: Array, table: Table, orders: Array, cooled_from: int, stop: Array) -> Array:
    """See `optima.climb`."""
    n = orders.shape[1]
    totals = np.empty(len(orders))
    noise = np.empty(n + 32, dtype=np.float32)
    for row in range(len(orders)):
        order = orders[row]
        if row >= cooled_from:
            shuffle(stream, order)
            rate = n / (_window_cost(table, order, 0, n - 1, stop) + 1)
            for _ in range(_DOUBLINGS):
                rate *= 2
                for _ in range(1 + n // 32):
                    if stop[0]:
                        break
                    _round(stream, table, order, n - 1, rate, noise, stop)
        for _ in range(3 * n):
            if stop[0]:
                break
            change = 0.0
            for gap in range(1, min(n, _SHORT_GAP)):
                change += _sweep(stream, table, order, gap, _FROZEN, noise, stop)[0]
            if change == 0:
                break
        totals[row] = _window_cost(table, order, 0, n - 1, stop)
    return totals


@kernel
def advance(
    stream: Array,
    table: Table,
    dispersion: Dispersion,
    modes: Array,
    order: Array,
    total: float,
    log_rate: float,
    width: float,
    reach: int,
    adapt: bool,
    thin: int,
    consensus: Array,
    log_rates: Array,
    stop: Array,
) -> tuple[float, float, int]:
    """Move `order`, whose distance is `total`, and fill `consensus` and `log_rates` with draws.

    Returns the new total, `width` and `reach`. Those two change only with `adapt`.
    """
    n = len(order)
    trial = np.empty(n, dtype=np.int32)
    spare = np.empty(n, dtype=np.int32)
    noise = np.empty(n + 32, dtype=np.float32)
    # A jump under the Kendall distance costs as much as n / 2 sweeps.
    steps_a_jump = 1 + n // _SHORT_GAP if table.distance == KENDALL else 1
    for draw in range(len(consensus)):
        for _ in range(thin):
            if stop[0]:
                break
            rate = math.exp(log_rate)
            for _ in range(_ROUNDS_A_STEP):
                total += _round(stream, table, order, reach, rate, noise, stop)
            copy(order, trial)
            for _ in range(1 + n // 32):
                gap = proposals.draw_gap(stream, min(reach + 2, _MOST_CYCLE_REACH), n)
                low, high = proposals.propose(stream, trial, 1 + (gap - 1) % _SHORT_GAP)
                total += _consider(stream, table, order, trial, low, high, rate, stop)
            if len(modes) > 1 and below(stream, steps_a_jump) == 0:
                source, target = proposals.two_modes(stream, len(modes))
                extent = proposals.extent_of_jump(stream, n)
                proposals.jump(modes[source], modes[target], extent, trial, spare)
                total += _consider(stream, table, order, trial, 0, n - 1, rate, stop)
            log_rate = draw_log_rate(
                stream, dispersion, log_rate, width, total, table.people, table.ties
            )
            if adapt:
                width = slice_width(dispersion, log_rate, table.people)
                change, made = _sweep(stream, table, order, reach, math.exp(log_rate), noise, stop)
                total += change
                if made > _ACCEPTANCE * (n - reach):
                    reach = min(reach + 1 + reach // 4, n - 1)
                else:
                    reach = max(reach * 7 // 8, 1)
        for p in range(n):
            consensus[draw, order[p]] = p + 1
        log_rates[draw] = log_rate
    return total, width, reach
