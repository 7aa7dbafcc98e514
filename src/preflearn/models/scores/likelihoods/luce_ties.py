"""The Plackett-Luce likelihood of orders with ties, in their two meanings."""

from dataclasses import dataclass, replace

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import exp, log
from preflearn.data.orders import Orders
from preflearn.models.scores.likelihoods.luce import LuceOrders, worths_of
from preflearn.models.scores.likelihoods.order_term import OrderTerm
from preflearn.models.scores.likelihoods.term import Term

NODES, _NODE_STEP, _FIRST_NODE = 40, 0.5, -14.0


@dataclass(frozen=True)
class UnorderedTies(LuceOrders):
    """A tied block has an order that is not known, and every order is summed over."""

    add_information = Term.add_information
    merged = OrderTerm.merged

    @property
    def analytic(self) -> bool:
        return False

    @property
    def seconds(self) -> float:
        return super().seconds + 1e-7 * int((self.orders.block_sizes > 1).sum())

    def fill(self, theta: Array, gradient: Array, values: Array) -> float:
        return _unordered(*self._arguments(theta), self.orders.block_sizes, gradient, values)


@dataclass(frozen=True)
class DavidsonTies(LuceOrders):
    """A set of k items is chosen in proportion to δ_k times the geometric mean of their worths.

    Attributes:
        tie_sizes, ties: The sizes that a tie can have, and where each log δ is in the vector.
    """

    tie_sizes: Array
    ties: Array
    add_information = Term.add_information
    merged = OrderTerm.merged

    @property
    def analytic(self) -> bool:
        return False

    @property
    def seconds(self) -> float:
        return super().seconds * (2 + int(self.tie_sizes.sum()))

    def over(self, orders: Orders, n_scores: int) -> "DavidsonTies":
        ties = self.ties + (n_scores - self.n_scores)
        return replace(self, orders=orders, n_scores=n_scores, ties=ties)

    def edges(self, n_items: int) -> tuple[Array, Array]:
        return self.orders.edges(n_items, ties_link=True)

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        super().add_diagonal(theta, diagonal)
        weights = np.repeat(self.orders.weights, self.orders.lengths)
        for size, tie in zip(self.tie_sizes, self.ties, strict=True):
            diagonal[tie] += weights[self.orders.block_sizes == size].sum() / size

    def fill(self, theta: Array, gradient: Array, values: Array) -> float:
        rows, sizes = self.orders, np.append(1, self.tie_sizes)
        roots = worths_of(theta, self.n_scores) ** (1 / sizes[:, None])
        deltas, slopes = (
            np.exp(np.append(0, theta[self.ties].clip(-300, 300))),
            np.zeros(len(sizes)),
        )
        layout = rows.offsets, rows.entries, rows.tails, rows.weights, rows.block_sizes
        value = _davidson(*layout, sizes, roots, deltas, gradient, slopes, values)
        gradient[self.ties] += slopes[1:]
        return value


@kernel
def _unordered(
    offsets: Array,
    entries: Array,
    tails: Array,
    weights: Array,
    worths: Array,
    sizes: Array,
    gradient: Array,
    values: Array,
) -> float:
    value, rests = 0.0, np.zeros(len(worths) + 1)
    widest = 1
    for size in sizes:
        widest = max(widest, size)
    rates, work = np.empty(widest), np.empty((widest + 3, NODES))
    for row in range(len(weights)):
        items, weight = entries[offsets[row] : offsets[row + 1]], weights[row]
        rests[len(items)] = 0.0
        for k in range(len(items) - 1, -1, -1):
            rests[k] = rests[k + 1] + worths[items[k]]
        at, logs, exposure = 0, 0.0, 0.0
        while at < len(items) - max(tails[row], 1):
            size = sizes[offsets[row] + at]
            rest, pull = rests[at + size], 0.0
            if size == 1:
                logs += log(worths[items[at]] / rests[at])
                rates[0] = rest / rests[at]
            else:
                for k in range(size):
                    rates[k] = worths[items[at + k]] / rest
                logs += all_first(rates[:size], work)
            for k in range(size):
                item = items[at + k]
                gradient[item] += weight * (rates[k] - worths[item] * exposure)
                pull += rates[k]
            exposure += pull / rest
            at += size
        for item in items[at:]:
            gradient[item] -= weight * worths[item] * exposure
        values[row] = logs
        value += weight * logs
    return value


@helper
def all_first(rates: Array, work: Array) -> float:
    """ln of ∫ e^−t ∏ (1 − e^(−rate·t)) dt: that all of a block come before a rest of worth 1.

    The rule is the trapezoid in ln t, around the peak. Each rate is replaced by the derivative in
    its logarithm.
    """
    peak, bend = 1.0 + len(rates) / 2, 1.0
    for _ in range(6):
        slope, bend = 1 - peak, peak
        for k in range(len(rates)):
            x = rates[k] * peak
            share = x * exp(-x) / _arrived(x)
            slope += share
            bend += share * (x + share - 1)
        peak *= exp(min(max(slope / bend, -1.5), 1.5))
    width = _NODE_STEP / np.sqrt(bend)
    times, logs, products = work[-1], work[-2], work[-3]
    for node in range(NODES):
        place = log(peak) + (node + _FIRST_NODE / _NODE_STEP) * width
        times[node] = exp(place)
        logs[node], products[node] = place - times[node], 1.0
    constant = 0.0
    for k in range(len(rates)):
        rate, shares = rates[k], work[k]
        scale = 1 / min(rate * peak, 1.0)
        constant -= log(scale)
        for node in range(NODES):
            x = rate * times[node]
            arrived = _arrived(x)
            shares[node] = x * (1 - arrived) / arrived
            products[node] *= arrived * scale
        if k % 32 == 31 or k == len(rates) - 1:
            for node in range(NODES):
                logs[node] += log(products[node])
                products[node] = 1.0
    top, total = logs[int(-_FIRST_NODE / _NODE_STEP)], 0.0
    for node in range(NODES):
        logs[node] = exp(logs[node] - top)
        total += logs[node]
    for k in range(len(rates)):
        mean = 0.0
        for node in range(NODES):
            mean += logs[node] * work[k, node]
        rates[k] = mean / total
    return float(constant + top + log(total * width))


@helper
def _arrived(x: float) -> float:
    """1 − e^−x."""
    return x * (1 - x * (1 / 2 - x * (1 / 6 - x * (1 / 24)))) if x < 2e-3 else 1 - exp(-x)


@kernel
def _davidson(
    offsets: Array,
    entries: Array,
    tails: Array,
    weights: Array,
    blocks: Array,
    sizes: Array,
    roots: Array,
    deltas: Array,
    gradient: Array,
    slopes: Array,
    values: Array,
) -> float:
    """The sum over all sets of one size is an elementary symmetric polynomial of the roots."""
    longest, value = 0, 0.0
    for row in range(len(weights)):
        longest = max(longest, offsets[row + 1] - offsets[row])
    sums = np.empty((len(sizes), longest + 1, sizes[-1] + 1))
    pulls, adjoint = np.empty(longest), np.empty(sizes[-1] + 1)
    for row in range(len(weights)):
        items, weight = entries[offsets[row] : offsets[row + 1]], weights[row]
        m = len(items)
        for s in range(len(sizes)):
            for j in range(sizes[s] + 1):
                sums[s, m, j] = j == 0
            for k in range(m - 1, -1, -1):
                sums[s, k, 0], pulls[k] = 1.0, 0.0
                for j in range(1, sizes[s] + 1):
                    sums[s, k, j] = sums[s, k + 1, j] + roots[s, items[k]] * sums[s, k + 1, j - 1]
        at, logs = 0, 0.0
        while at < m - tails[row]:
            size, total, chosen = blocks[offsets[row] + at], 0.0, 1.0
            for s in range(len(sizes)):
                total += deltas[s] * sums[s, at, sizes[s]]
                if sizes[s] == size:
                    chosen = deltas[s]
                    slopes[s] += weight
                    for item in items[at : at + size]:
                        chosen *= roots[s, item]
                        gradient[item] += weight / size
            logs += np.log(chosen / total)
            pulls[at] = weight / total
            at += size
        for s in range(len(sizes)):
            size = sizes[s]
            for j in range(size + 1):
                adjoint[j] = 0.0
            for k in range(m):
                adjoint[size] += pulls[k] * deltas[s]
                slopes[s] -= pulls[k] * deltas[s] * sums[s, k, size]
                root, slope = roots[s, items[k]], 0.0
                for j in range(1, size + 1):
                    slope += adjoint[j] * sums[s, k + 1, j - 1]
                    adjoint[j - 1] += root * adjoint[j]
                gradient[items[k]] -= slope * root / size
        values[row] = logs
        value += weight * logs
    return value
