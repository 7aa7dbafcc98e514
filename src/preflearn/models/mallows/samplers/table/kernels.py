"""Moves of the consensus that cost the same for any number of assessors.

`cost[i, p]` is the total distance due to item i at position p. For the Kendall distance
(`pairwise`), `cost[i, k]` is the number of assessors who are overruled when i comes above k.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.random import below, exponential, fill_noise, shuffle
from preflearn.models.mallows.likelihood.dispersion import Dispersion, draw_log_rate, slice_width
from preflearn.models.mallows.samplers import proposals as moves
from preflearn.permutations.distances import FOOTRULE, KENDALL, SPEARMAN

# A move that costs nothing is made nine times in ten, so that no sweep is deterministic.
_LAZINESS = 0.1
_TEMPERATURES = 12
_SHORT_GAP = 24
_ROUNDS_PER_STEP = 2


class Table(NamedTuple):
    """All that complete rankings say. `ties` is as in `draw_log_rate`."""

    cost: Array
    pairwise: bool
    people: float
    ties: Array


@kernel
def tabulate(cells: Array, counts: Array, distance: int) -> tuple[Array, Array]:
    """The cost table of rankings given as cells, and the count of tied blocks by size."""
    n = cells.shape[1]
    cost, ties, sizes = np.zeros((n, n)), np.zeros(n), np.zeros(n, dtype=np.int64)
    for row in range(len(cells)):
        ranks, count = cells[row], counts[row]
        for item in range(n):
            if distance != KENDALL:
                cost[item, ranks[item]] += count
                continue
            ties[sizes[ranks[item]]] += count
            sizes[ranks[item]] += 1
            overruled = cost[item]
            for other in range(n):
                overruled[other] += count * (ranks[other] < ranks[item])
        for item in range(n if distance == KENDALL else 0):
            sizes[item] = 0
    if distance != KENDALL:
        for item in range(n):
            _costs_of_counts(cost[item], distance)
    return cost, ties


@helper
def _costs_of_counts(row: Array, distance: int) -> None:
    """Overwrite how often an item had each position with what each position would cost."""
    people = first = second = 0.0
    for p in range(len(row)):
        people, first, second = people + row[p], first + p * row[p], second + p * p * row[p]
    passed, absolute = 0.0, first
    for p in range(len(row)):
        count = row[p]
        if distance == FOOTRULE:
            row[p] = absolute
        elif distance == SPEARMAN:
            row[p] = second - 2 * p * first + p * p * people
        else:
            row[p] = people - count
        passed += count
        absolute += 2 * passed - people


@helper
def window_cost(table: Table, order: Array, low: int, high: int) -> float:
    """The part of the total distance that rearranging positions `low` to `high` can change."""
    total = 0.0
    for p in range(low, high + 1):
        costs = table.cost[order[p]]
        if table.pairwise:
            for later in order[p + 1 : high + 1]:
                total += costs[np.uint32(later)]
        else:
            total += costs[p]
    return total


@helper
def _sweep(
    stream: Array, table: Table, order: Array, gap: int, rate: float, noise: Array
) -> tuple[float, int]:
    """Try a move between each two positions `gap` apart: the change in distance, and how many."""
    cost, count = table.cost, len(order) - gap
    fill_noise(stream, noise, count, False)
    change, made = 0.0, 0
    upper, lower = order[:count], order[gap:]
    if not table.pairwise:
        # Even positions and then odd ones, so that no swap has to wait for the one before it.
        stride, half = 1 + gap % 2, (count + 1) // 2
        for turn in range(count):
            at = np.uint32(turn if stride == 1 else 2 * turn - (2 * half - 1) * (turn >= half))
            a, b, q = np.uint32(upper[at]), np.uint32(lower[at]), np.uint32(at + gap)
            delta = cost[a, q] - cost[a, at] + cost[b, at] - cost[b, q]
            take = max(rate * delta, 0.0) < noise[at] - _LAZINESS
            flip = (a ^ b) * take
            upper[at], lower[at] = a ^ flip, b ^ flip
            change, made = change + delta * take, made + take
        return change, made
    for p in range(count):
        up = gap > 1 and below(stream, 2) == 1
        item, delta = np.uint32(lower[p] if up else upper[p]), 0.0
        for passed in order[p + 1 - up : p + gap + 1 - up]:
            delta += cost[np.uint32(passed), item] - cost[item, np.uint32(passed)]
        delta = -delta if up else delta
        if max(rate * delta, 0.0) < noise[p] - _LAZINESS:
            moves.rearrange(order, moves.SHIFT_UP if up else moves.SHIFT_DOWN, p, p + gap)
            change, made = change + delta, made + 1
    return change, made


@helper
def _consider(
    stream: Array, table: Table, order: Array, trial: Array, low: int, high: int, rate: float
) -> float:
    """Accept `trial` or not, leave both arrays equal, and return the change in distance."""
    delta = window_cost(table, trial, low, high) - window_cost(table, order, low, high)
    if rate * delta < exponential(stream):
        moves.copy(trial[low : high + 1], order[low:])
        return delta
    moves.copy(order[low : high + 1], trial[low:])
    return 0.0


@helper
def _round(
    stream: Array, table: Table, order: Array, reach: int, rate: float, noise: Array
) -> float:
    gap = moves.draw_gap(stream, reach, len(order))
    if table.pairwise and gap > max(reach, _SHORT_GAP):
        gap = 1 + gap % _SHORT_GAP  # A long shift is slow, and short ones add up to it.
    near, _ = _sweep(stream, table, order, 1, rate, noise)
    far, _ = _sweep(stream, table, order, gap, rate, noise)
    return near + far


@kernel
def climb(stream: Array, table: Table, orders: Array, anneal_from: int) -> Array:
    """Take each order to a local optimum, and return their total distances.

    Rows from `anneal_from` on are shuffled and cooled first.
    """
    n = orders.shape[1]
    totals, noise = np.empty(len(orders)), np.empty(n + 32, dtype=np.float32)
    for row in range(len(orders)):
        order = orders[row]
        if row >= anneal_from:
            shuffle(stream, order)
            hot = n / (window_cost(table, order, 0, n - 1) + 1)
            for level in range(_TEMPERATURES):
                for _ in range(1 + n // 32):
                    _round(stream, table, order, n - 1, hot * 2.0 ** (level + 1), noise)
        for _ in range(3 * n):
            change = 0.0
            for gap in range(1, min(n, _SHORT_GAP)):
                change += _sweep(stream, table, order, gap, 1e30, noise)[0]
            if change == 0:
                break
        totals[row] = window_cost(table, order, 0, n - 1)
    return totals


@kernel
def advance(
    stream: Array,
    table: Table,
    dispersion: Dispersion,
    modes: Array,
    order: Array,
    tuning: Array,
    adapt: bool,
    thin: int,
    consensus: Array,
    log_rates: Array,
) -> None:
    """Fill `consensus` and `log_rates`. `tuning` holds the log rate, slice width and reach."""
    n = len(order)
    log_rate, width, reach = tuning[0], tuning[1], int(tuning[2])
    trial, scratch = np.empty(n, dtype=np.int32), np.empty(n, dtype=np.int32)
    noise = np.empty(n + 32, dtype=np.float32)
    total = window_cost(table, order, 0, n - 1)
    # A jump under the Kendall distance costs as much as n / 2 sweeps.
    jump_every = 1 + n // 24 if table.pairwise else 1
    for draw in range(len(consensus)):
        for _ in range(thin):
            rate = math.exp(log_rate)
            for _ in range(_ROUNDS_PER_STEP):
                total += _round(stream, table, order, reach, rate, noise)
            moves.copy(order, trial)
            for _ in range(1 + n // 32):
                gap = moves.draw_gap(stream, min(reach + 2, 8), n)
                low, high = moves.propose(stream, trial, 1 + (gap - 1) % _SHORT_GAP)
                total += _consider(stream, table, order, trial, low, high, rate)
            if len(modes) > 1 and below(stream, jump_every) == 0:
                source, target = moves.two_modes(stream, len(modes))
                item = below(stream, 2 * n) - n
                moves.jump(modes[source], modes[target], item, trial, scratch)
                total += _consider(stream, table, order, trial, 0, n - 1, rate)
            log_rate = draw_log_rate(
                stream, dispersion, log_rate, width, total, table.people, table.ties
            )
            if adapt:
                width = slice_width(dispersion, log_rate, table.people)
                change, made = _sweep(stream, table, order, reach, math.exp(log_rate), noise)
                total += change
                wider = made > 0.05 * (n - reach)
                reach = min(reach + 1 + reach // 4, n - 1) if wider else max(reach * 7 // 8, 1)
        for p in range(n):
            consensus[draw, order[p]] = p + 1
        log_rates[draw] = log_rate
    tuning[0], tuning[1], tuning[2] = log_rate, width, reach
