"""The sampler for a consensus that moves from period to period.

Its main move takes two items and a run of periods, and draws exactly in which of those periods
the two trade places, by forward filtering and backward sampling. Each latent ranking may trade
along or not, and both are summed over. So a lasting change can be made or undone at once.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import exp, log_add
from preflearn.compiled.random import below, exponential, normal, uniform
from preflearn.models.mallows import columns, moves
from preflearn.models.mallows.dispersion import (
    LEAST_LOG_RATE,
    MOST_LOG_RATE,
    Dispersion,
    draw_log_rate,
    log_prior,
)
from preflearn.permutations.partition import log_z

# The entries of a state's "numbers".
LOG_BETA, LOG_DRIFT, REACH = range(3)


class Problem(NamedTuple):
    """The assessors, one column each, in order of period.

    Attributes:
        starts: Each period's first column.
        cells, counts: As in `Group`.
        latent: Whether a column's ranking is partly unknown.
        edge_starts, edges: For column j and item i, from `edge_starts[j × n + i]`, the items that
            must be below it, and as -1 - item those that must be above.
        people: The total count of each period.
        mean_drift: The mean of the exponential prior on the drift of log α; 0 if there is none.
    """

    distance: int
    starts: Array
    cells: Array
    counts: Array
    latent: Array
    edge_starts: Array
    edges: Array
    people: Array
    alpha: Dispersion
    beta: Dispersion
    mean_drift: float


class Chain(NamedTuple):
    """`orders` is periods by positions, `path` its inverse as items by periods."""

    orders: Array
    path: Array
    ranks: Array
    log_rates: Array
    numbers: Array


@helper
def _may_swap(problem: Problem, ranks: Array, j: int, a: int, b: int) -> bool:
    if problem.cells[a, j] != problem.cells[b, j]:
        return False
    if len(problem.edges):
        for _ in range(2):
            slot = j * len(ranks) + a
            for k in range(problem.edge_starts[slot], problem.edge_starts[slot + 1]):
                edge = problem.edges[k]
                other = edge if edge >= 0 else -1 - edge
                if other == b or (ranks[b, j] < ranks[other, j]) != (edge >= 0):
                    return False
            a, b = b, a
    return True


@helper
def _changes(
    distance: int, ranks: Array, low: int, high: int, chain: Chain, t: int, a: int, b: int,
    out: Array, scratch: columns.Scratch,
) -> None:  # fmt: skip
    """What swapping a and b adds to the distance of some columns from the consensus of period t."""
    p, q = int(np.int64(chain.path[a, t])), int(np.int64(chain.path[b, t]))
    columns.swap_changes(
        distance, ranks[:, low:high], chain.orders[t], min(p, q), max(p, q), out[low:], scratch
    )


@kernel
def _trade(
    stream: Array, problem: Problem, chain: Chain, a: int, b: int, first: int, last: int,
    change: Array, odds: Array, scratch: columns.Scratch,
) -> None:  # fmt: skip
    """The main move, on the periods from `first` to `last`."""
    distance, starts, ranks, path = problem.distance, problem.starts, chain.ranks, chain.path
    n_periods, beta = len(chain.orders), math.exp(chain.numbers[LOG_BETA])
    # For period t: the log odds of a trade given what came before, and the cost of differing
    # from the period after.
    forward, link, own, onward = odds[0], odds[1], change[0], change[1]
    for t in range(max(first - 1, 0), min(last + 1, n_periods - 1)):
        _changes(distance, path, t + 1, t + 2, chain, t, a, b, onward, scratch)
        link[t] = beta * onward[t + 1]
    link[n_periods - 1] = 0.0
    gain = -link[first - 1] if first else 0.0
    for t in range(first, last + 1):
        rate = math.exp(chain.log_rates[t])
        _changes(distance, ranks, starts[t], starts[t + 1], chain, t, a, b, own, scratch)
        held = 0.0
        for j in range(starts[t], starts[t + 1]):
            # Someone whose ranking can trade along does not hold the consensus in place.
            held += 0.0 if _may_swap(problem, ranks, j, a, b) else problem.counts[j] * own[j]
        forward[t] = gain = gain - rate * held
        gain = log_add(gain, -link[t]) - log_add(0.0, gain - link[t])
    traded = False
    for t in range(last, first - 1, -1):
        gain = forward[t] + (link[t] if traded else -link[t])
        traded = uniform(stream) * (1 + exp(-gain)) < 1
        if traded:
            path[a, t], path[b, t] = path[b, t], path[a, t]
            chain.orders[t, path[a, t]], chain.orders[t, path[b, t]] = a, b
        rate = math.exp(chain.log_rates[t]) * (-1 if traded else 1)
        for j in range(starts[t], starts[t + 1]):
            free = problem.latent[j] and _may_swap(problem, ranks, j, a, b)
            if free and uniform(stream) * (1 + exp(rate * own[j])) < 1:
                ranks[a, j], ranks[b, j] = ranks[b, j], ranks[a, j]


@helper
def _walk(
    stream: Array, problem: Problem, chain: Chain, t: int, j: int, at: Array, change: Array,
    scratch: columns.Scratch,
) -> None:  # fmt: skip
    """Swap neighbours in one latent ranking: between edges, few other swaps are allowed."""
    ranks, rate, n = chain.ranks, math.exp(chain.log_rates[t]), len(at)
    for item in range(n):
        at[ranks[item, j]] = item
    for k in range(4 * (n - 1)):
        p = k % (n - 1) if k // (n - 1) % 2 else n - 2 - k % (n - 1)
        a, b = at[p], at[p + 1]
        if _may_swap(problem, ranks, j, a, b):
            _changes(problem.distance, ranks, j, j + 1, chain, t, a, b, change, scratch)
            if max(rate * change[j], 0.0) + 0.05 < exponential(stream):
                ranks[a, j], ranks[b, j], at[p], at[p + 1] = p + 1, p, b, a


@helper
def _rate_density(
    problem: Problem, rates: Array, apart: Array, drift: float, low: int, high: int
) -> float:
    """The terms of the log density that have the log rates from `low` to `high`."""
    total = log_prior(problem.alpha, rates[0]) if low == 0 else 0.0
    for t in range(low, high + 1):
        if not LEAST_LOG_RATE < rates[t] < MOST_LOG_RATE:
            return -math.inf
        if problem.people[t] > 0:
            total -= math.exp(rates[t]) * apart[t]
            total -= problem.people[t] * log_z(problem.alpha.table, rates[t])
    for t in range(max(low, 1), min(high + 2, len(rates)) if drift > 0 else 0):
        total -= ((rates[t] - rates[t - 1]) / drift) ** 2 / 2
    return total


@kernel
def _move_rates(stream: Array, problem: Problem, chain: Chain, apart: Array) -> None:
    """Shift runs of log rates of every length, and then stretch them with their drift."""
    rates, count, drifts = chain.log_rates, len(chain.log_rates), problem.mean_drift > 0
    trial, drift = rates.copy(), math.exp(chain.numbers[LOG_DRIFT]) * drifts
    length = 1 if drifts else count
    while length < 4 * count:
        whole = length >= count
        for start in range(4) if whole else range(-below(stream, length), count, length):
            low = 0 if whole else max(start, 0)
            high = count - 1 if whole else min(start + length, count) - 1
            width = 2.0 if whole else min(2 * drift, 2.0)
            shift = width * normal(stream) * math.exp(-(5 if whole else 2) * uniform(stream))
            for t in range(low, high + 1):
                trial[t] += shift
            before = _rate_density(problem, rates, apart, drift, low, high)
            after = _rate_density(problem, trial, apart, drift, low, high)
            take = before - after < exponential(stream)
            for t in range(low, high + 1):
                rates[t] = trial[t] = trial[t] if take else rates[t]
        length *= 4
    for turn in range(8 * drifts):
        growth, mean, squares = normal(stream) * math.exp(1 - 3 * uniform(stream)), 0.0, 0.0
        for t in range(count):
            mean += rates[t] / count
            squares += ((rates[t] - rates[max(t - 1, 0)]) / drift) ** 2 / 2
        gain = growth - drift * math.expm1(growth) / problem.mean_drift
        for t in range(count):
            trial[t] = mean + (rates[t] - mean) * math.exp(growth) if turn % 2 else rates[t]
        if turn % 2:
            gain += _rate_density(problem, trial, apart, 0.0, 0, count - 1)
            gain -= _rate_density(problem, rates, apart, 0.0, 0, count - 1)
        else:
            gain -= squares * math.expm1(-2 * growth) + (count - 1) * growth
        if -gain < exponential(stream):
            drift *= math.exp(growth)
            chain.numbers[LOG_DRIFT] += growth
            moves.copy(trial, rates)


@kernel
def advance(
    stream: Array, problem: Problem, chain: Chain, scratch: columns.Scratch, thin: int, kept: Chain
) -> None:
    """Fill the `path`, `log_rates` and `numbers` of `kept`, which have the draw first."""
    (n_periods, n), starts, numbers = chain.orders.shape, problem.starts, chain.numbers
    width = max(len(problem.counts), n_periods)
    change, odds = np.empty((2, width), dtype=np.int32), np.empty((2, n_periods))
    at, each, apart = np.empty(n, dtype=np.int64), np.empty(width), np.empty(n_periods)
    for step in range(len(kept.numbers) * thin):
        length = 1
        while length < 4 * n_periods:
            offset = below(stream, length) if length < n_periods else 0
            for start in range(-offset, n_periods, length):
                first, last = max(start, 0), min(start + length, n_periods) - 1
                for _ in range(n):
                    # The two items are chosen by positions, which a trade leaves them in.
                    order = chain.orders[first + below(stream, last - first + 1)]
                    gap = moves.draw_gap(stream, int(numbers[REACH]), n)
                    p = below(stream, n - gap)
                    a, b = int(np.int64(order[p])), int(np.int64(order[p + gap]))
                    _trade(stream, problem, chain, a, b, first, last, change, odds, scratch)
            length *= 4
        moved = 0.0
        for t in range(n_periods):
            for j in range(starts[t], starts[t + 1]):
                if (
                    len(problem.edges)
                    and problem.edge_starts[j * n] < problem.edge_starts[j * n + n]
                ):
                    _walk(stream, problem, chain, t, j, at, change[0], scratch)
            own, order, apart[t] = chain.ranks[:, starts[t] : starts[t + 1]], chain.orders[t], 0.0
            columns.distances(problem.distance, own, order, 0, n - 1, each, scratch)
            for j in range(starts[t], starts[t + 1]):
                apart[t] += problem.counts[j] * each[j - starts[t]]
            if t:
                earlier = chain.path[:, t - 1 : t]
                columns.distances(problem.distance, earlier, order, 0, n - 1, each, scratch)
                moved += each[0]
        numbers[LOG_BETA] = draw_log_rate(
            stream, problem.beta, numbers[LOG_BETA], 1.0, moved, n_periods - 1.0, each[:0]
        )
        if not problem.alpha.fixed:
            _move_rates(stream, problem, chain, apart)
        if step % thin == thin - 1:
            moves.copy(chain.log_rates, kept.log_rates[step // thin])
            moves.copy(numbers, kept.numbers[step // thin])
            for t in range(n_periods):
                for item in range(n):
                    kept.path[step // thin, t, item] = chain.path[item, t] + 1
