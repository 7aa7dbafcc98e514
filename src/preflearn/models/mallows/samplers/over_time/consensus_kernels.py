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
from preflearn.compiled.maths import exp
from preflearn.compiled.random import below, exponential, uniform
from preflearn.models.mallows.likelihood import distances as columns
from preflearn.models.mallows.likelihood.dispersion import (
    Dispersion,
    draw_log_rate,
)
from preflearn.models.mallows.likelihood.distances import step_cost
from preflearn.models.mallows.samplers import proposals as moves
from preflearn.models.mallows.samplers.over_time.rate_kernels import RateTerms, move_rates
from preflearn.permutations.distances import FOOTRULE, HAMMING, SPEARMAN

# The entries of a state's "numbers".
LOG_BETA, LOG_DRIFT, REACH = range(3)
SWEEPS = 6
_SHORTEST_RUN = 4


class Problem(NamedTuple):
    """The assessors, one column each, in order of period.

    Attributes:
        starts: Each period's first column.
        cells, counts: As in `Group`.
        latent: Whether a period has rankings that are partly unknown.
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


class _Work(NamedTuple):
    """Space for `_trade`.

    Attributes:
        own, onward: What a trade adds to the distance of each column, and of each next period.
        free: Whether each column may trade along.
        rates: Each period's α / n.
        forward: The odds of a trade in each period, given those before it.
        link: The factor for differing from the period after.
    """

    own: Array
    onward: Array
    free: Array
    rates: Array
    forward: Array
    link: Array
    scratch: columns.Scratch


@helper
def _edges_allow(starts: Array, edges: Array, ranks: Array, j: int, a: int, b: int) -> bool:
    """Whether column j keeps its edges if a and b swap."""
    for _ in range(2):
        slot = j * len(ranks) + a
        for k in range(starts[slot], starts[slot + 1]):
            other = edges[k] if edges[k] >= 0 else -1 - edges[k]
            if other == b or (ranks[b, j] < ranks[other, j]) != (edges[k] >= 0):
                return False
        a, b = b, a
    return True


@helper
def _sum_change(distance: int, upper: int, lower: int, p: int, q: int) -> int:
    """Where distances are sums: the change if items at these ranks swap positions p and q."""
    after = step_cost(distance, np.int32(upper - q)) + step_cost(distance, np.int32(lower - p))
    now = step_cost(distance, np.int32(upper - p)) + step_cost(distance, np.int32(lower - q))
    return int(after - now)


@helper
def _measure(
    distance: int, ranks: Array, low: int, high: int, order: Array, p: int, q: int, out: Array,
    scratch: columns.Scratch,
) -> None:  # fmt: skip
    """What swapping consensus positions p and q adds to the distance of some columns."""
    columns.swap_changes(
        distance, ranks[:, low:high], order, min(p, q), max(p, q), out[low:], scratch
    )


@helper
def _trade(
    stream: Array,
    problem: Problem,
    chain: Chain,
    a: int,
    b: int,
    first: int,
    last: int,
    work: _Work,
) -> None:
    """The main move, on the periods from `first` to `last`."""
    distance, starts, cells, counts = (
        problem.distance,
        problem.starts,
        problem.cells,
        problem.counts,
    )
    orders, path, ranks = chain.orders, chain.path, chain.ranks
    own, onward, free, rates, forward, link, scratch = work
    n_periods, beta = len(orders), math.exp(chain.numbers[LOG_BETA])
    sums = distance in (FOOTRULE, SPEARMAN, HAMMING)
    link[n_periods - 1] = 1.0
    for t in range(max(first - 1, 0), min(last + 1, n_periods - 1)):
        p, q = int(np.int64(path[a, t])), int(np.int64(path[b, t]))
        if sums:
            onward[t + 1] = _sum_change(distance, path[a, t + 1], path[b, t + 1], p, q)
        else:
            _measure(distance, path, t + 1, t + 2, orders[t], p, q, onward, scratch)
        link[t] = _bounded(-beta * onward[t + 1])
    odds = link[first - 1] if first else 1.0
    for t in range(first, last + 1):
        p, q, low, high = (
            int(np.int64(path[a, t])),
            int(np.int64(path[b, t])),
            starts[t],
            starts[t + 1],
        )
        if not sums and high > low:
            _measure(distance, ranks, low, high, orders[t], p, q, own, scratch)
        held = 0.0
        for j in range(np.uint64(low), np.uint64(high)):
            if sums:
                own[j] = _sum_change(distance, ranks[a, j], ranks[b, j], p, q)
            # Someone whose ranking can trade along does not hold the consensus in place.
            free[j] = cells[a, j] == cells[b, j]
            held += 0.0 if free[j] else counts[j] * own[j]
        for j in range(low, high if len(problem.edges) else low):
            if free[j] and not _edges_allow(problem.edge_starts, problem.edges, ranks, j, a, b):
                free[j], held = False, held + counts[j] * own[j]
        forward[t] = odds = odds * _bounded(-rates[t] * held)
        odds = (odds + link[t]) / (1 + odds * link[t])
    traded = False
    for t in range(last, first - 1, -1):
        odds = forward[t] / link[t] if traded else forward[t] * link[t]
        traded = uniform(stream) * (1 + odds) < odds
        if traded:
            path[a, t], path[b, t] = path[b, t], path[a, t]
            orders[t, path[a, t]], orders[t, path[b, t]] = a, b
        rate = -rates[t] if traded else rates[t]
        for j in range(starts[t], starts[t + 1] if problem.latent[t] else 0):
            if free[j] and uniform(stream) * (1 + exp(rate * own[j])) < 1:
                ranks[a, j], ranks[b, j] = ranks[b, j], ranks[a, j]


@helper
def _bounded(log_factor: float) -> float:
    """A factor so far from 1 decides the matter, and three of them still fit in a float."""
    return exp(min(max(log_factor, -230.0), 230.0))


@helper
def _walk(
    stream: Array, problem: Problem, chain: Chain, t: int, j: int, at: Array, work: _Work
) -> None:
    """Swap neighbours in one latent ranking: between edges, few other swaps are allowed."""
    ranks, cells, n, own = chain.ranks, problem.cells, len(at), work.own
    for item in range(n):
        at[ranks[item, j]] = item
    for k in range(4 * (n - 1)):
        place = k % (n - 1) if k // (n - 1) % 2 else n - 2 - k % (n - 1)
        a, b = at[place], at[place + 1]
        alike = cells[a, j] == cells[b, j]
        if alike and _edges_allow(problem.edge_starts, problem.edges, ranks, j, a, b):
            p, q = int(np.int64(chain.path[a, t])), int(np.int64(chain.path[b, t]))
            _measure(problem.distance, ranks, j, j + 1, chain.orders[t], p, q, own, work.scratch)
            if max(work.rates[t] * own[j], 0.0) + 0.05 < exponential(stream):
                ranks[a, j], ranks[b, j], at[place], at[place + 1] = place + 1, place, b, a


@kernel
def advance(
    stream: Array, problem: Problem, chain: Chain, scratch: columns.Scratch, thin: int, kept: Chain
) -> None:
    """Fill the `path`, `log_rates` and `numbers` of `kept`, which have the draw first."""
    (n_periods, n), starts, numbers = chain.orders.shape, problem.starts, chain.numbers
    width = max(len(problem.counts), n_periods)
    change, each_period = np.empty((2, width), dtype=np.int32), np.empty((4, n_periods))
    rates, forward, link, apart = each_period[0], each_period[1], each_period[2], each_period[3]
    work = _Work(change[0], change[1], np.empty(width, np.bool_), rates, forward, link, scratch)
    at, each = np.empty(n, dtype=np.int64), np.empty(width)
    for step in range(len(kept.numbers) * thin):
        for t in range(n_periods):
            rates[t] = math.exp(chain.log_rates[t])
        for _ in range(SWEEPS):
            # Two items stay near each other for a while only, so most runs are short.
            length = int(min(_SHORTEST_RUN / uniform(stream) ** 1.5, n_periods))
            offset = below(stream, length) if length < n_periods else 0
            for start in range(-offset, n_periods, length):
                first, last = max(start, 0), min(start + length, n_periods) - 1
                for _ in range(n):
                    # The two items are chosen by positions, which a trade leaves them in.
                    t = first + below(stream, last - first + 1)
                    gap = moves.draw_gap(stream, int(numbers[REACH]), n)
                    p = below(stream, n - gap)
                    a, b = (
                        int(np.int64(chain.orders[t, p])),
                        int(np.int64(chain.orders[t, p + gap])),
                    )
                    _trade(stream, problem, chain, a, b, first, last, work)
        moved = 0.0
        for t in range(n_periods):
            for j in range(starts[t], starts[t + 1]):
                if (
                    len(problem.edges)
                    and problem.edge_starts[j * n] < problem.edge_starts[j * n + n]
                ):
                    _walk(stream, problem, chain, t, j, at, work)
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
            terms = RateTerms(problem.people, apart, problem.alpha, problem.mean_drift)
            numbers[LOG_DRIFT] = move_rates(stream, terms, chain.log_rates, numbers[LOG_DRIFT])
        if step % thin == thin - 1:
            moves.copy(chain.log_rates, kept.log_rates[step // thin])
            moves.copy(numbers, kept.numbers[step // thin])
            for t in range(n_periods):
                for item in range(n):
                    kept.path[step // thin, t, item] = chain.path[item, t] + 1
