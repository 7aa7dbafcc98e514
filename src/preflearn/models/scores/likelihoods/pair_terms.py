"""The likelihood of pairs: logistic with Davidson's ties, and probit with a threshold for ties."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.buffers import spaced
from preflearn.compiled.maths import exp, log
from preflearn.data.pairs import Pairs
from preflearn.models.scores.likelihoods.term import Term

_ROWS_AT_ONCE = 2**15
_BLOCK = 256
_LOG_ROOT_TAU = math.log(math.tau) / 2


class Derivatives(NamedTuple):
    """Of each row's log-likelihood, in the gap between its items and in the tie parameter.

    The second derivatives have their sign changed.
    """

    gap: Array
    tie: Array
    gap_gap: Array
    gap_tie: Array
    tie_tie: Array


@dataclass(frozen=True)
class PairTerm(Term):
    """Pairs whose outcome depends on the gap: score of a − score of b + design · effects.

    Attributes:
        effects: Where the design's coefficients are in the vector.
        tie: Where the logarithm of the tie parameter is, or None if there are no ties.
    """

    pairs: Pairs
    effects: Array
    tie: int | None
    analytic = True

    @property
    def rows(self) -> Array:
        return self.pairs.rows

    @abstractmethod
    def derivatives(self, pairs: Pairs, gaps: Array, tie: float) -> Derivatives:
        """`tie` is the tie parameter itself, and 0 for none."""

    def take(self, rows: Array) -> Self:
        return replace(self, pairs=self.pairs.take(rows))

    def edges(self, n_items: int) -> tuple[Array, Array]:
        pairs = self.pairs
        down, up = (pairs.wins + pairs.ties) > 0, (pairs.losses + pairs.ties) > 0
        return np.append(pairs.a[down], pairs.b[up]), np.append(pairs.b[down], pairs.a[up])

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        for pairs, second in self._slices(theta):
            np.add.at(diagonal, pairs.a, second.gap_gap)
            np.add.at(diagonal, pairs.b, second.gap_gap)
            diagonal[self.effects] += second.gap_gap @ pairs.design**2
            if self.tie is not None:
                diagonal[self.tie] += abs(second.tie_tie.sum())

    def add_information(self, theta: Array, matrix: Array) -> None:
        size, cells = len(theta), matrix.reshape(-1)
        for pairs, second in self._slices(theta):
            a, b, curvature = pairs.a.astype(np.int64), pairs.b.astype(np.int64), second.gap_gap
            for row, column, sign in ((a, a, 1), (b, b, 1), (a, b, -1), (b, a, -1)):
                np.add.at(cells, row * size + column, sign * curvature)
            for effect, values in zip(self.effects, pairs.design.T, strict=True):
                line = self._spread(pairs, curvature * values, size)
                matrix[effect] += line
                line[self.effects] = 0
                matrix[:, effect] += line
            if self.tie is not None:
                line = self._spread(pairs, second.gap_tie, size)
                matrix[self.tie] += line
                matrix[:, self.tie] += line
                matrix[self.tie, self.tie] += second.tie_tie.sum()

    def group_gradients(self, theta: Array, groups: Array, n_groups: int) -> Any:
        from scipy.sparse import coo_array

        pairs = self.pairs
        slopes = [(first.gap, first.tie) for _, first in self._slices(theta)]
        gap, tie = np.concatenate(slopes, axis=1)
        cells = [(pairs.a, gap), (pairs.b, -gap)]
        others = list(zip(self.effects, pairs.design.T * gap, strict=True))
        others += [] if self.tie is None else [(self.tie, tie)]
        cells += [(np.full(len(gap), at, dtype=np.int32), values) for at, values in others]
        shape = n_groups, len(theta)
        return sum(coo_array((values, (groups, at)), shape).tocsr() for at, values in cells)

    def _tie(self, theta: Array) -> float:
        return 0.0 if self.tie is None else float(np.exp(min(theta[self.tie], 300)))

    def _gaps(self, pairs: Pairs, theta: Array) -> Array:
        gaps: Array = theta[pairs.a] - theta[pairs.b]
        return gaps + pairs.design @ theta[self.effects] if len(self.effects) else gaps

    def _slices(self, theta: Array) -> Iterator[tuple[Pairs, Derivatives]]:
        for start in range(0, max(len(self.pairs), 1), _ROWS_AT_ONCE):
            pairs = self.pairs.take(slice(start, start + _ROWS_AT_ONCE))
            yield pairs, self.derivatives(pairs, self._gaps(pairs, theta), self._tie(theta))

    def _spread(self, pairs: Pairs, slopes: Array, size: int) -> Array:
        """The chain rule, from each row's gap to the vector."""
        line = np.zeros(size)
        line += np.bincount(pairs.a, slopes, size) - np.bincount(pairs.b, slopes, size)
        line[self.effects] += slopes @ pairs.design
        return line


class LogisticPairs(PairTerm):
    """Win, loss and tie in the proportions e^(gap/2) : e^(−gap/2) : tie parameter."""

    @property
    def seconds(self) -> float:  # type: ignore[override]
        return 3e-6 + len(self.pairs) * (4e-9 + 2e-9 * len(self.effects))

    def evaluate(self, theta: Array, gradient: Array) -> float:
        p, tie = self.pairs, -1 if self.tie is None else self.tie
        counts = p.wins, p.losses, p.ties
        return logistic_pairs(p.a, p.b, *counts, p.design, self.effects, tie, theta, gradient)

    def derivatives(self, pairs: Pairs, gaps: Array, tie: float) -> Derivatives:
        root = np.exp(np.clip(gaps, -600, 600) / 2)
        total = root + 1 / root + tie
        win, loss, draw = root / total, 1 / root / total, tie / total
        games = pairs.wins + pairs.losses + pairs.ties
        return Derivatives(
            (pairs.wins - pairs.losses - games * (win - loss)) / 2,
            pairs.ties - games * draw,
            games * (win * loss + draw * (win + loss) / 4),
            games * draw * (loss - win) / 2,
            games * draw * (win + loss),
        )


class ProbitPairs(PairTerm):
    """The gap plus standard normal noise decides, and is a tie if within the tie parameter of 0."""

    @property
    def seconds(self) -> float:  # type: ignore[override]
        return 4e-6 + len(self.pairs) * 4e-8

    def evaluate(self, theta: Array, gradient: Array) -> float:
        p, tie = self.pairs, -1 if self.tie is None else self.tie
        counts = p.wins, p.losses, p.ties
        return _probit_pairs(p.a, p.b, *counts, p.design, self.effects, tie, theta, gradient)

    def derivatives(self, pairs: Pairs, gaps: Array, tie: float) -> Derivatives:
        return Derivatives(*_probit_derivatives(pairs.wins, pairs.losses, pairs.ties, gaps, tie))


@helper
def _log_below(z: float) -> float:
    """ln Φ(z), by its asymptotic series where Φ would underflow."""
    if z > -30:
        tail = math.erfc(abs(z) * 0.5**0.5) / 2
        return math.log(tail) if z < 0 else math.log1p(-tail)
    r = 1 / (z * z)
    series = 1 - r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r)))
    return math.log(series / -z) - z * z / 2 - _LOG_ROOT_TAU


@helper
def _probit_row(
    wins: float, losses: float, ties: float, gap: float, tie: float
) -> tuple[float, float, float, float, float, float]:
    """A row's log-likelihood, and then its `Derivatives`."""
    value = slope = cut = gap_gap = gap_cut = 0.0
    for sign, count in ((1.0, wins), (-1.0, losses)):
        if count:
            z = sign * gap - tie
            logs = _log_below(z)
            hazard = exp(-z * z / 2 - logs - _LOG_ROOT_TAU)
            bend = count * hazard * (hazard + z)
            value += count * logs
            slope += sign * count * hazard
            cut -= count * hazard
            gap_gap += bend
            gap_cut -= sign * bend
    cut_cut = gap_gap
    if ties and tie:
        side, high, low = -1.0 if gap < 0 else 1.0, tie - abs(gap), -tie - abs(gap)
        upper = _log_below(high)
        logs = upper + math.log(max(-math.expm1(_log_below(low) - upper), 1e-300))
        top = exp(-high * high / 2 - logs - _LOG_ROOT_TAU)
        bottom = exp(-low * low / 2 - logs - _LOG_ROOT_TAU)
        bend = high * top - low * bottom
        value += ties * logs
        slope += ties * side * (bottom - top)
        cut += ties * (top + bottom)
        gap_gap += ties * (bend + (top - bottom) ** 2)
        cut_cut += ties * (bend + (top + bottom) ** 2)
        gap_cut -= ties * side * (high * top + low * bottom + top**2 - bottom**2)
    return value, slope, tie * cut, gap_gap, tie * gap_cut, tie * (tie * cut_cut - cut)


@kernel
def _probit_derivatives(wins: Array, losses: Array, ties: Array, gaps: Array, tie: float) -> Array:
    out = np.empty((5, len(gaps)))
    for i in range(len(gaps)):
        row = _probit_row(wins[i], losses[i], ties[i], gaps[i], tie)
        for k in range(5):
            out[k, i] = row[k + 1]
    return out


@kernel
def _probit_pairs(
    a: Array,
    b: Array,
    wins: Array,
    losses: Array,
    ties: Array,
    design: Array,
    effects: Array,
    tie: int,
    theta: Array,
    gradient: Array,
) -> float:
    threshold, value = exp(min(theta[tie], 300.0)) if tie >= 0 else 0.0, 0.0
    for i in range(len(a)):
        gap = theta[a[i]] - theta[b[i]]
        for k in range(len(effects)):
            gap += theta[effects[k]] * design[i, k]
        row = _probit_row(wins[i], losses[i], ties[i], gap, threshold)
        value += row[0]
        gradient[a[i]] += row[1]
        gradient[b[i]] -= row[1]
        for k in range(len(effects)):
            gradient[effects[k]] += row[1] * design[i, k]
        if tie >= 0:
            gradient[tie] += row[2]
    return value


@kernel
def logistic_pairs(
    a: Array,
    b: Array,
    wins: Array,
    losses: Array,
    ties: Array,
    design: Array,
    effects: Array,
    tie: int,
    theta: Array,
    gradient: Array,
) -> float:
    log_tie = theta[tie] if tie >= 0 else 0.0
    nu = exp(log_tie) if tie >= 0 else 0.0
    gaps, value, tie_slope = spaced(_BLOCK), 0.0, 0.0
    for start in range(0, len(a), _BLOCK):
        size = min(_BLOCK, len(a) - start)
        left, right, extra = a[start:], b[start:], design[start:]
        won, lost, drawn = wins[start:], losses[start:], ties[start:]
        for i in range(size):
            gaps[i] = theta[np.uint32(left[i])] - theta[np.uint32(right[i])]
        for k in range(len(effects)):
            effect = theta[effects[k]]
            for i in range(size):
                gaps[i] += effect * extra[i, k]
        # Written from the favourite's side, so that huge counts lose no digits.
        for i in range(size):
            gap = gaps[i]
            games, upsets = won[i] + lost[i] + drawn[i], lost[i] if gap > 0 else won[i]
            root = exp(-abs(gap) / 2)
            total = 1 + root * (root + nu)
            against = upsets + drawn[i] / 2
            value += drawn[i] * log_tie - against * abs(gap) - games * log(total)
            share = games * root / total
            tie_slope += drawn[i] - share * nu
            slope = share * (root + nu / 2) - against
            gaps[i] = slope if gap > 0 else -slope
        for i in range(size):
            gradient[np.uint32(left[i])] += gaps[i]
            gradient[np.uint32(right[i])] -= gaps[i]
        for k in range(len(effects)):
            total = 0.0
            for i in range(size):
                total += gaps[i] * extra[i, k]
            gradient[effects[k]] += total
    if tie >= 0:
        gradient[tie] += tie_slope
    return value
