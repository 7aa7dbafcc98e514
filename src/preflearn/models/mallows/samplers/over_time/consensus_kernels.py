"""Moves of a consensus that changes from period to period.

The main one, a *trade*, takes two items and a run of periods, and draws exactly in which of those
periods the two trade places, by forward filtering and backward sampling. Each own ranking may trade
along or not, and both are summed over. So a lasting change can be made or undone at once.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import exp
from preflearn.compiled.random import below, exponential, uniform
from preflearn.models.mallows.likelihood.dispersion import Dispersion, draw_log_rate
from preflearn.models.mallows.likelihood.distances import (
    ITEMWISE,
    Scratch,
    distances,
    itemwise_change,
    swap_changes,
)
from preflearn.models.mallows.samplers.over_time.rate_kernels import RateTerms, move_rates
from preflearn.models.mallows.samplers.proposals import LAZINESS, copy, draw_gap

SWEEPS = 6
_SHORTEST_RUN = 4
_NEIGHBOUR_PASSES = 4
# A factor this far from 1 decides the matter, and three of them still fit in a float.
_DECISIVE_LOG_FACTOR = 230.0


class Problem(NamedTuple):
    """The people, one column each, in order of period; then the priors.

    Attributes:
        starts: Each period's first column.
        blocks, people: Of each column, with the items first.
        period_people: How many people each period has.
        incomplete: Whether a period has rankings that are partly unknown.
        edge_starts, edges: For column j and item i, from `edge_starts[j × n + i]`, the items that
            must be below it, and as -1 - item those that must be above.
        mean_drift: The mean of the exponential prior on the drift of log α; 0 if there is none.
    """

    distance: int
    starts: Array
    blocks: Array
    people: Array
    period_people: Array
    incomplete: Array
    edge_starts: Array
    edges: Array
    alpha: Dispersion
    beta: Dispersion
    mean_drift: float


class Path(NamedTuple):
    """The arrays of a chain's state.

    Attributes:
        orders, homes: The consensus, as periods by positions and as items by periods.
        ranks: The own rankings, as items by columns.
    """

    orders: Array
    homes: Array
    ranks: Array
    log_rates: Array


class Kept(NamedTuple):
    """Draws along the first axis. `ranks` are periods by items, and count from 1."""

    ranks: Array
    log_rates: Array
    log_beta_rates: Array
    log_drifts: Array


class _Space(NamedTuple):
    """For the trade at hand.

    Attributes:
        own, onward: What it adds to the distance of each column, and of each consensus from the
            one before.
        free: Whether each column may trade along.
        rates: Each period's α / n.
        forward: The odds of trading in each period, given the periods before it.
        link: The factor for trading in a period or in the next, but not in both.
    """

    own: Array
    onward: Array
    free: Array
    rates: Array
    forward: Array
    link: Array
    scratch: Scratch


@kernel
def advance(
    stream: Array,
    problem: Problem,
    path: Path,
    log_beta_rate: float,
    log_drift: float,
    reach: int,
    scratch: Scratch,
    thin: int,
    kept: Kept,
) -> None:
    """Move `path`, and fill `kept`. Its last draw has the two numbers to go on from."""
    n_periods, n = path.orders.shape
    width = max(len(problem.people), n_periods)
    space = _Space(
        own=np.empty(width, dtype=np.int32),
        onward=np.empty(width, dtype=np.int32),
        free=np.empty(width, dtype=np.bool_),
        rates=np.empty(n_periods),
        forward=np.empty(n_periods),
        link=np.empty(n_periods),
        scratch=scratch,
    )
    own_order = np.empty(n, dtype=np.int64)
    totals = np.empty(n_periods)
    each = np.empty(width)
    no_ties = each[:0]
    for step in range(len(kept.ranks) * thin):
        for t in range(n_periods):
            space.rates[t] = math.exp(path.log_rates[t])
        for _ in range(SWEEPS):
            if scratch.stop[0]:
                break
            _sweep(stream, problem, path, math.exp(log_beta_rate), reach, space)
        if len(problem.edges):
            for t in range(n_periods):
                for j in range(problem.starts[t], problem.starts[t + 1]):
                    has_edges = problem.edge_starts[j * n] < problem.edge_starts[j * n + n]
                    if has_edges and not scratch.stop[0]:
                        _swap_neighbours(stream, problem, path, t, j, own_order, space)
        moved = _measure(problem, path, totals, each, scratch)
        if not scratch.stop[0]:
            changes = n_periods - 1.0
            log_beta_rate = draw_log_rate(
                stream, problem.beta, log_beta_rate, 1.0, moved, changes, no_ties
            )
            if not problem.alpha.fixed:
                terms = RateTerms(problem.period_people, totals, problem.alpha, problem.mean_drift)
                log_drift = move_rates(stream, terms, path.log_rates, log_drift)
        if step % thin == thin - 1:
            draw = step // thin
            copy(path.log_rates, kept.log_rates[draw])
            kept.log_beta_rates[draw] = log_beta_rate
            kept.log_drifts[draw] = log_drift
            for t in range(n_periods):
                for item in range(n):
                    kept.ranks[draw, t, item] = path.homes[item, t] + 1


@helper
def _measure(problem: Problem, path: Path, totals: Array, each: Array, scratch: Scratch) -> float:
    """Write each period's total distance to `totals`, and return how far the consensus moves."""
    last = path.orders.shape[1] - 1
    moved = 0.0
    for t in range(len(path.orders)):
        order = path.orders[t]
        start = problem.starts[t]
        end = problem.starts[t + 1]
        distances(problem.distance, path.ranks[:, start:end], order, 0, last, each, scratch)
        totals[t] = 0.0
        for j in range(start, end):
            totals[t] += problem.people[j] * each[j - start]
        if t > 0:
            distances(problem.distance, path.homes[:, t - 1 : t], order, 0, last, each, scratch)
            moved += each[0]
    return moved


@helper
def _sweep(
    stream: Array, problem: Problem, path: Path, beta_rate: float, reach: int, space: _Space
) -> None:
    """Cut the periods into runs, and make n trades in each."""
    n_periods, n = path.orders.shape
    # Two items stay near each other for a while only, so most runs are short.
    length = int(min(_SHORTEST_RUN / uniform(stream) ** 1.5, n_periods))
    offset = below(stream, length) if length < n_periods else 0
    for start in range(-offset, n_periods, length):
        first = max(start, 0)
        last = min(start + length, n_periods) - 1
        for _ in range(n):
            if space.scratch.stop[0]:
                return
            # The two items are chosen by positions, which a trade leaves them in.
            t = first + below(stream, last - first + 1)
            gap = draw_gap(stream, reach, n)
            p = below(stream, n - gap)
            a = _entry(path.orders, t, p)
            b = _entry(path.orders, t, p + gap)
            _trade(stream, problem, path, a, b, first, last, beta_rate, space)


@helper
def _trade(
    stream: Array,
    problem: Problem,
    path: Path,
    a: int,
    b: int,
    first: int,
    last: int,
    beta_rate: float,
    space: _Space,
) -> None:
    """Of items a and b, in the periods from `first` to `last`."""
    distance = problem.distance
    starts = problem.starts
    orders, homes, ranks, _ = path
    own, onward, free, rates, forward, link, scratch = space
    n_periods = len(orders)
    # These distances have a short formula, which for few columns beats a call.
    itemwise = distance in ITEMWISE

    link[n_periods - 1] = 1.0
    for t in range(max(first - 1, 0), min(last + 1, n_periods - 1)):
        p = _entry(homes, a, t)
        q = _entry(homes, b, t)
        if itemwise:
            onward[t + 1] = itemwise_change(distance, homes[a, t + 1], homes[b, t + 1], p, q)
        else:
            _changes(distance, homes, t + 1, t + 2, orders[t], p, q, onward, scratch)
        link[t] = _factor(-beta_rate * onward[t + 1])

    odds = link[first - 1] if first > 0 else 1.0
    for t in range(first, last + 1):
        p = _entry(homes, a, t)
        q = _entry(homes, b, t)
        if not itemwise and starts[t + 1] > starts[t]:
            _changes(distance, ranks, starts[t], starts[t + 1], orders[t], p, q, own, scratch)
        # Only someone whose ranking cannot trade along holds the consensus in place.
        held = 0.0
        for j in range(np.uint64(starts[t]), np.uint64(starts[t + 1])):
            if itemwise:
                own[j] = itemwise_change(distance, ranks[a, j], ranks[b, j], p, q)
            free[j] = problem.blocks[a, j] == problem.blocks[b, j]
            held += 0.0 if free[j] else problem.people[j] * own[j]
        if len(problem.edges):
            for j in range(starts[t], starts[t + 1]):
                if free[j] and not _edges_allow(problem.edge_starts, problem.edges, ranks, j, a, b):
                    free[j] = False
                    held += problem.people[j] * own[j]
        forward[t] = odds * _factor(-rates[t] * held)
        odds = (forward[t] + link[t]) / (1 + forward[t] * link[t])
    if scratch.stop[0]:
        return

    traded = False
    for t in range(last, first - 1, -1):
        odds = forward[t] / link[t] if traded else forward[t] * link[t]
        traded = uniform(stream) * (1 + odds) < odds
        if traded:
            homes[a, t], homes[b, t] = homes[b, t], homes[a, t]
            orders[t, homes[a, t]] = a
            orders[t, homes[b, t]] = b
        if problem.incomplete[t]:
            rate = -rates[t] if traded else rates[t]
            for j in range(starts[t], starts[t + 1]):
                if free[j] and uniform(stream) * (1 + exp(rate * own[j])) < 1:
                    ranks[a, j], ranks[b, j] = ranks[b, j], ranks[a, j]


@helper
def _swap_neighbours(
    stream: Array, problem: Problem, path: Path, t: int, j: int, own_order: Array, space: _Space
) -> None:
    """In the ranking of column j, up and down: between edges, few other swaps are allowed."""
    ranks = path.ranks
    n = len(own_order)
    for item in range(n):
        own_order[ranks[item, j]] = item
    for turn in range(_NEIGHBOUR_PASSES):
        for k in range(n - 1):
            position = k if turn % 2 else n - 2 - k
            a = own_order[position]
            b = own_order[position + 1]
            if problem.blocks[a, j] != problem.blocks[b, j]:
                continue
            if not _edges_allow(problem.edge_starts, problem.edges, ranks, j, a, b):
                continue
            p = _entry(path.homes, a, t)
            q = _entry(path.homes, b, t)
            order = path.orders[t]
            _changes(problem.distance, ranks, j, j + 1, order, p, q, space.own, space.scratch)
            if max(space.rates[t] * space.own[j], 0.0) + LAZINESS < exponential(stream):
                ranks[a, j], ranks[b, j] = ranks[b, j], ranks[a, j]
                own_order[position], own_order[position + 1] = b, a


@helper
def _edges_allow(starts: Array, edges: Array, ranks: Array, j: int, a: int, b: int) -> bool:
    """Whether column j keeps its edges if a and b swap."""
    for item, partner in ((a, b), (b, a)):
        slot = j * len(ranks) + item
        for k in range(starts[slot], starts[slot + 1]):
            must_win = edges[k] >= 0
            other = edges[k] if must_win else -1 - edges[k]
            would_win = ranks[partner, j] < ranks[other, j]
            if other == partner or would_win != must_win:
                return False
    return True


@helper
def _changes(
    distance: int,
    ranks: Array,
    start: int,
    end: int,
    order: Array,
    p: int,
    q: int,
    out: Array,
    scratch: Scratch,
) -> None:
    """`swap_changes` for the columns from `start` up to `end`, and for homes in either order."""
    swap_changes(distance, ranks[:, start:end], order, min(p, q), max(p, q), out[start:], scratch)


@helper
def _entry(table: Array, row: int, column: int) -> int:
    """As a 64-bit integer, or Numba would compile what it is passed to once for each width."""
    return int(np.int64(table[row, column]))


@helper
def _factor(log_factor: float) -> float:
    return exp(min(max(log_factor, -_DECISIVE_LOG_FACTOR), _DECISIVE_LOG_FACTOR))
