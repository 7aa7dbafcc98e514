"""The Plackett-Luce likelihood of orders with ties, in their two meanings."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import exp, log
from preflearn.data.orders import Orders
from preflearn.data.ragged import offsets_of
from preflearn.models.scores.likelihoods.luce import (
    CALL_SECONDS,
    ENTRY_SECONDS,
    LuceOrders,
    worths_of,
)
from preflearn.models.scores.likelihoods.order_term import OrderTerm
from preflearn.models.scores.likelihoods.pair_term import MOST_LOG_TIE
from preflearn.models.scores.likelihoods.pieces import pieces

# The nodes of `all_first`, in standard deviations from the peak. The long tail is on the left.
NODES = 40
_NODE_STEP = 0.5
_PEAK_NODE = 28
_NEWTON_STEPS = 6
_LONGEST_NEWTON_STEP = 1.5
_FACTORS_PER_LOGARITHM = 32
# In units of `ENTRY_SECONDS`.
_TIED_ENTRY_WORK = 24
_TIE_WORK = 40


@dataclass(frozen=True)
class UnorderedTies(OrderTerm):
    """A tied block has an order that is not known, and every order is summed over."""

    @property
    def seconds(self) -> float:
        return CALL_SECONDS + ENTRY_SECONDS * float(self._work[-1] + self.n_scores)

    def fill(self, theta: Array, gradient: Array, values: Array) -> float:
        worths = worths_of(theta, self.n_scores)
        rows = *self.orders.columns, self.orders.block_sizes
        value = 0.0
        for start, stop in pieces(self._work, ENTRY_SECONDS):
            value += _unordered(start, stop, *rows, worths, gradient, values)
        return value

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        LuceOrders(self.orders, self.n_scores).add_diagonal(theta, diagonal)

    @cached_property
    def _work(self) -> Array:
        sizes = self.orders.block_sizes
        of_entries = np.where(sizes > 1, _TIED_ENTRY_WORK + _TIE_WORK // sizes, 2)
        return np.asarray(offsets_of(of_entries)[self.orders.offsets])


@dataclass(frozen=True)
class DavidsonTies(OrderTerm):
    """A set of k items is chosen in proportion to δ_k times the geometric mean of their worths.

    Attributes:
        tie_sizes, ties: The sizes that a tie can have, and where each ln δ is in the vector.
    """

    tie_sizes: Array
    ties: Array

    @property
    def seconds(self) -> float:
        return 5 * CALL_SECONDS + self._entry_seconds * (len(self.orders.entries) + self.n_scores)

    def over(self, orders: Orders, n_scores: int) -> Self:
        ties = self.ties + (n_scores - self.n_scores)
        return replace(self, orders=orders, n_scores=n_scores, ties=ties)

    def edges(self, n_items: int) -> tuple[Array, Array]:
        return self.orders.edges(n_items, ties_link=True)

    def fill(self, theta: Array, gradient: Array, values: Array) -> float:
        # A choice of one item is a set of size 1, whose δ is 1.
        sizes = np.append(1, self.tie_sizes)
        deltas = np.exp(np.append(0, theta[self.ties].clip(-MOST_LOG_TIE, MOST_LOG_TIE)))
        roots = worths_of(theta, self.n_scores) ** (1 / sizes[:, None])
        rows = *self.orders.columns, self.orders.block_sizes
        delta_slopes = np.zeros(len(sizes))
        value = 0.0
        for start, stop in pieces(self.orders.offsets, self._entry_seconds):
            value += _davidson(
                start, stop, *rows, sizes, roots, deltas, gradient, delta_slopes, values
            )
        if len(gradient):
            gradient[self.ties] += delta_slopes[1:]
        return value

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        LuceOrders(self.orders, self.n_scores).add_diagonal(theta, diagonal)
        weights = np.repeat(self.orders.weights, self.orders.lengths)
        tied_items = np.bincount(self.orders.block_sizes, weights, self.tie_sizes[-1] + 1)
        diagonal[self.ties] += tied_items[self.tie_sizes] / self.tie_sizes

    @cached_property
    def _entry_seconds(self) -> float:
        return ENTRY_SECONDS * (2 + int(self.tie_sizes.sum()))


@kernel
def _unordered(
    start: int,
    stop: int,
    offsets: Array,
    entries: Array,
    tails: Array,
    weights: Array,
    block_sizes: Array,
    worths: Array,
    gradient: Array,
    values: Array,
) -> float:
    """Each block comes before the rest of its row, with a chance that depends on worth / rest."""
    widest = 1
    for size in block_sizes[offsets[start] : offsets[stop]]:
        widest = max(widest, size)
    rests = np.empty(len(worths) + 1)
    slopes = np.empty(widest)
    scratch = np.empty((widest + 3, NODES))
    value = 0.0
    for row in range(start, stop):
        items = entries[offsets[row] : offsets[row + 1]]
        weight = weights[row]
        rests[len(items)] = 0.0
        for k in range(len(items) - 1, -1, -1):
            rests[k] = rests[k + 1] + worths[items[k]]
        at = 0
        log_chance = exposure = 0.0
        while at < len(items) - max(tails[row], 1):
            size = block_sizes[offsets[row] + at]
            rest = rests[at + size]
            if size == 1:
                log_chance += log(worths[items[at]] / rests[at])
                slopes[0] = rest / rests[at]
            else:
                for k in range(size):
                    slopes[k] = worths[items[at + k]] / rest
                log_chance += all_first(slopes[:size], scratch)
            if len(gradient):
                block_slope = 0.0
                for k in range(size):
                    item = items[at + k]
                    gradient[item] += weight * (slopes[k] - worths[item] * exposure)
                    block_slope += slopes[k]
                # What the block gains, the rest lose in proportion to their worths.
                exposure += block_slope / rest
            at += size
        if len(gradient):
            for item in items[at:]:
                gradient[item] -= weight * worths[item] * exposure
        if len(values):
            values[row] = log_chance
        value += weight * log_chance
    return value


@helper
def all_first(rates: Array, scratch: Array) -> float:
    """The log chance that all of a block come before a rest of worth 1.

    If each item arrives after an exponential time, whose rate is its worth, the chance is
    ∫ e^−t ∏ (1 − e^(−rate·t)) dt. The rule is the trapezoid in ln t, around the peak.

    Args:
        rates: The block's worths. Each is replaced by the derivative in its logarithm.
        scratch: `NODES` columns, and three rows more than there are rates.
    """
    peak, curvature = _peak(rates)
    width = _NODE_STEP / np.sqrt(curvature)
    times = scratch[-1]
    heights = scratch[-2]
    products = scratch[-3]
    for node in range(NODES):
        log_time = log(peak) + (node - _PEAK_NODE) * width
        times[node] = exp(log_time)
        heights[node] = log_time - times[node]
        products[node] = 1.0
    # Each factor is scaled to about 1 at the peak, so that many can be multiplied safely.
    log_scale = 0.0
    for k in range(len(rates)):
        rate = rates[k]
        slopes = scratch[k]
        scale = 1 / min(rate * peak, 1.0)
        log_scale += log(scale)
        for node in range(NODES):
            x = rate * times[node]
            arrived = _arrived(x)
            slopes[node] = x * (1 - arrived) / arrived
            products[node] *= arrived * scale
        if (k + 1) % _FACTORS_PER_LOGARITHM == 0 or k == len(rates) - 1:
            for node in range(NODES):
                heights[node] += log(products[node])
                products[node] = 1.0
    top = heights[_PEAK_NODE]
    total = 0.0
    for node in range(NODES):
        heights[node] = exp(heights[node] - top)
        total += heights[node]
    for k in range(len(rates)):
        slope = 0.0
        for node in range(NODES):
            slope += heights[node] * scratch[k, node]
        rates[k] = slope / total
    return float(top + log(total * width) - log_scale)


@helper
def _peak(rates: Array) -> tuple[float, float]:
    """The t at which the integrand over ln t is highest, and its logarithm's curvature there."""
    peak = 1.0 + len(rates) / 2
    curvature = 1.0
    for _ in range(_NEWTON_STEPS):
        slope = 1 - peak
        curvature = peak
        for k in range(len(rates)):
            x = rates[k] * peak
            own_slope = x * exp(-x) / _arrived(x)
            slope += own_slope
            curvature += own_slope * (x + own_slope - 1)
        peak *= exp(min(max(slope / curvature, -_LONGEST_NEWTON_STEP), _LONGEST_NEWTON_STEP))
    return peak, curvature


@helper
def _arrived(x: float) -> float:
    """1 − e^−x, by its series where the difference would lose digits."""
    return x * (1 - x * (1 / 2 - x * (1 / 6 - x * (1 / 24)))) if x < 2e-3 else 1 - exp(-x)


@kernel
def _davidson(
    start: int,
    stop: int,
    offsets: Array,
    entries: Array,
    tails: Array,
    weights: Array,
    block_sizes: Array,
    sizes: Array,
    roots: Array,
    deltas: Array,
    gradient: Array,
    delta_slopes: Array,
    values: Array,
) -> float:
    """The sum over all sets of one size is an elementary symmetric polynomial of the roots.

    `roots[s]` has each worth to the power 1 / `sizes[s]`, and `sums[s, k, j]` is the polynomial of
    degree j in those of a row's items from the k-th on. The gradient retraces their recursion.
    """
    longest = 0
    for row in range(start, stop):
        longest = max(longest, offsets[row + 1] - offsets[row])
    sums = np.empty((len(sizes), longest + 1, sizes[-1] + 1))
    # The weight over the normalizer of the choice that starts at each place, or 0 if none does.
    pulls = np.empty(longest)
    adjoint = np.empty(sizes[-1] + 1)
    value = 0.0
    for row in range(start, stop):
        items = entries[offsets[row] : offsets[row + 1]]
        weight = weights[row]
        m = len(items)
        for k in range(m):
            pulls[k] = 0.0
        for s in range(len(sizes)):
            for j in range(sizes[s] + 1):
                sums[s, m, j] = 1.0 if j == 0 else 0.0
            for k in range(m - 1, -1, -1):
                sums[s, k, 0] = 1.0
                for j in range(1, sizes[s] + 1):
                    sums[s, k, j] = sums[s, k + 1, j] + roots[s, items[k]] * sums[s, k + 1, j - 1]

        at = 0
        log_chance = 0.0
        while at < m - tails[row]:
            size = block_sizes[offsets[row] + at]
            normalizer = 0.0
            chosen = 1.0
            for s in range(len(sizes)):
                normalizer += deltas[s] * sums[s, at, sizes[s]]
                if sizes[s] == size:
                    delta_slopes[s] += weight
                    chosen = deltas[s]
                    for item in items[at : at + size]:
                        chosen *= roots[s, item]
                        if len(gradient):
                            gradient[item] += weight / size
            log_chance += np.log(chosen / normalizer)
            pulls[at] = weight / normalizer
            at += size
        value += weight * log_chance
        if len(values):
            values[row] = log_chance
        if not len(gradient):
            continue

        for s in range(len(sizes)):
            size = sizes[s]
            for j in range(size + 1):
                adjoint[j] = 0.0
            for k in range(m):
                adjoint[size] += pulls[k] * deltas[s]
                delta_slopes[s] -= pulls[k] * deltas[s] * sums[s, k, size]
                root = roots[s, items[k]]
                slope = 0.0
                for j in range(1, size + 1):
                    slope += adjoint[j] * sums[s, k + 1, j - 1]
                    adjoint[j - 1] += root * adjoint[j]
                gradient[items[k]] -= slope * root / size
    return value
