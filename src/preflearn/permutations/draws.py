"""Independent draws from the Mallows model."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.maths import exp, log_add
from preflearn.compiled.random import below, exponential, generator, uniform
from preflearn.limits import check_memory
from preflearn.permutations import exact, tableaux
from preflearn.permutations.distances import CAYLEY, FOOTRULE, HAMMING, KENDALL, SPEARMAN
from preflearn.permutations.partition import check_items

_MOST_SUBSET_ITEMS = 20
# The log of a weight of zero, and a stand-in for zero whose log is finite.
_IMPOSSIBLE = -1e300
_NEARLY_ZERO = 1e-300
# Nothing changes beyond these rates, and they spare each kernel its limiting cases.
_LOWEST_RATE = 1e-30
_HIGHEST_RATE = 100.0
# The mean distance starts √n standard deviations low, and a sweep leaves 0.6 of the gap. So log n
# sweeps bring it to one standard deviation, and these to a millionth of that.
_FURTHER_SWEEPS = 27


def draw_mallows(stream: Array, n_items: int, rate: float, code: int, count: int) -> Array:
    """`count` rows of zero-based ranks (int16) around the consensus 0, 1, ..., n_items - 1.

    A row has probability exp(-rate × d) / Z. Draws are exact, except that for Spearman above 20
    items and Ulam above 30 each is the end of its own Markov chain.
    """
    check_items(n_items)
    if not rate >= 0:
        raise ValueError(f"The rate must be zero or a positive number, not {rate}.")
    n = int(n_items)
    check_memory("Drawing these rankings", 2.0 * n * count + 16.0 * count + 4.0 * n * n)
    rate = min(max(float(rate), _LOWEST_RATE), _HIGHEST_RATE)
    ranks = np.tile(np.arange(n, dtype=np.int16), (count, 1))
    if n == 1:
        return ranks
    if code == FOOTRULE:
        ahead = np.full((n + 1, n // 2 + 3), _IMPOSSIBLE)
        _weigh_arcs(rate, np.log(np.arange(n + 2).clip(_NEARLY_ZERO)), ahead)
        _footrule(stream, rate, ahead, np.empty((2, n), np.int16), ranks)
    elif code == SPEARMAN and n <= _MOST_SUBSET_ITEMS:
        weights = np.exp(-rate * np.subtract.outer(np.arange(n), np.arange(n)) ** 2)
        _spearman_by_subsets(stream, weights, np.zeros(1 << n), ranks)
    elif code == SPEARMAN:
        _spearman_by_swaps(stream, rate, math.ceil(math.log(n)) + _FURTHER_SWEEPS, ranks)
    elif code == KENDALL:
        _kendall(stream, rate, np.expm1(-rate * np.arange(1, n + 1)), ranks)
    elif code == CAYLEY:
        _cayley(stream, math.exp(-rate), ranks)
    elif code == HAMMING:
        log_weights = exact.hamming_log_counts(n) - rate * np.arange(n + 1)
        moved = exact.choose(generator(stream), log_weights, count)
        _hamming(stream, moved, np.arange(n, dtype=np.int16), ranks)
    else:
        tableaux.draw_ulam(stream, rate, ranks)
    return ranks


@kernel
def _kendall(stream: Array, rate: float, spans: Array, ranks: Array) -> None:
    """Each rank in turn jumps over a truncated geometric number of the ranks before it.

    `spans[j]` is q^(j + 1) − 1, with q = exp(−rate).
    """
    for row in ranks:
        for rank in range(1, len(row)):
            jump = min(int(math.log1p(uniform(stream) * spans[rank]) / -rate), rank)
            for i in range(rank, rank - jump, -1):
                row[i] = row[i - 1]
            row[rank - jump] = rank


@kernel
def _cayley(stream: Array, q: float, ranks: Array) -> None:
    """Each item starts a cycle with weight 1, or follows any earlier item with weight q."""
    for row in ranks:
        for item in range(1, len(row)):
            point = uniform(stream) * (1 + item * q)
            if point < item * q:
                other = min(int(point / q), item - 1)
                row[item], row[other] = row[other], row[item]


@kernel
def _hamming(stream: Array, moved: Array, items: Array, ranks: Array) -> None:
    """Choose the items that move, and shuffle them until none keeps its rank."""
    for which in range(len(ranks)):
        row = ranks[which]
        for i in range(moved[which]):
            j = i + below(stream, len(items) - i)
            items[i], items[j] = items[j], items[i]
        i = 0
        while i < moved[which]:
            a = items[i]
            b = items[i + below(stream, moved[which] - i)]
            row[a], row[b] = row[b], row[a]
            # An item that keeps its rank starts the shuffle again.
            i = 0 if row[a] == a else i + 1


@kernel
def _weigh_arcs(rate: float, logs: Array, ahead: Array) -> None:
    """ahead[k, h + 1]: the log weight of all ways to finish from h open arcs after k items.

    An arc is open if one of the first k items has a later rank. The weight includes the cost of
    holding those arcs open. `logs[j]` is log j.
    """
    n = len(ahead) - 1
    ahead[n, 1] = 0.0
    for k in range(n - 1, -1, -1):
        now = ahead[k]
        then = ahead[k + 1]
        for h in range(min(k, n - k) + 1):
            # There are 2h + 1 ways to keep h arcs, h² to close one, and one way to open one.
            level = log_add(then[h + 1] + logs[2 * h + 1], then[h] + 2 * logs[h])
            now[h + 1] = log_add(level, then[h + 2]) - 2 * rate * h


@kernel
def _footrule(stream: Array, rate: float, ahead: Array, waiting: Array, ranks: Array) -> None:
    """Scan item k and rank k together. Each is matched now, or waits with the h open arcs."""
    # The items that still lack a rank, and the ranks that still lack an item.
    items = waiting[0]
    spare = waiting[1]
    for row in ranks:
        h = 0
        for k in range(len(row)):
            total = ahead[k, h + 1] + 2 * rate * h
            opens = math.exp(ahead[k + 1, h + 2] - total)
            closes = h * h * exp(ahead[k + 1, h] - total)
            point = uniform(stream)
            if point < opens:
                items[h] = spare[h] = k
                h += 1
            elif point < opens + closes or k + h == len(row):
                i = below(stream, h)
                j = below(stream, h)
                row[items[i]] = k
                row[k] = spare[j]
                h -= 1
                items[i] = items[h]
                spare[j] = spare[h]
            else:
                # A waiting item takes rank k, or item k a spare rank, or item k keeps rank k.
                i = below(stream, 2 * h + 1)
                if i < h:
                    row[items[i]] = k
                    items[i] = k
                elif i < 2 * h:
                    row[k] = spare[i - h]
                    spare[i - h] = k


@kernel
def _spearman_by_subsets(stream: Array, weights: Array, ways: Array, ranks: Array) -> None:
    """ways[free] is the weight of all ways to give a set of ranks (bits) to the first items."""
    n = len(weights)
    ways[0] = 1.0
    for free in range(1, len(ways)):
        # The last of those items takes each of the ranks in turn.
        item = -1
        for rank in range(n):
            item += free >> rank & 1
        total = 0.0
        for rank in range(n):
            weight = weights[item, rank] * ways[free & ~(1 << rank)]
            total += weight if free >> rank & 1 else 0.0
        ways[free] = total
    for row in ranks:
        free = len(ways) - 1
        for item in range(n - 1, -1, -1):
            point = uniform(stream) * ways[free]
            for rank in range(n - 1, -1, -1):
                if free >> rank & 1:
                    row[item] = rank
                    point -= weights[item, rank] * ways[free ^ (1 << rank)]
                    if point < 0:
                        break
            free ^= 1 << int(np.int64(row[item]))


@kernel
def _spearman_by_swaps(stream: Array, rate: float, sweeps: int, ranks: Array) -> None:
    """Metropolis swaps between items about as far apart as an item strays."""
    n = ranks.shape[1]
    reach = int(min(1.5 / math.sqrt(rate) + 1, n - 1))
    for row in ranks:
        for _ in range(sweeps):
            for i in range(n):
                # Wrapping round keeps every proposal in range, and a step of 0 breaks the parity.
                j = i + below(stream, reach + 1)
                j = j - n if j >= n else j
                a = row[i]
                b = row[j]
                swap = 2 * rate * (j - i) * (b - a) < exponential(stream)
                row[i] = b if swap else a
                row[j] = a if swap else b
