"""The likelihood of pairs: logistic with Davidson's ties, and probit with a threshold for ties."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.buffers import spaced
from preflearn.compiled.maths import exp, log
from preflearn.models.scores.likelihood import Term
from preflearn.models.scores.pairs import Pairs

_ROWS_AT_ONCE = 2**15
_BLOCK = 256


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
        return 4e-5 + len(self.pairs) * 1e-7

    def evaluate(self, theta: Array, gradient: Array) -> float:
        # A diverging trajectory goes far enough to overflow, and is then rejected by its value.
        with np.errstate(over="ignore", invalid="ignore"):
            value, first = self._both(self.pairs, self._gaps(self.pairs, theta), self._tie(theta))
            gradient += self._spread(self.pairs, first.gap, len(theta))
            if self.tie is not None:
                gradient[self.tie] += first.tie.sum()
        return value

    def derivatives(self, pairs: Pairs, gaps: Array, tie: float) -> Derivatives:
        return self._both(pairs, gaps, tie)[1]

    @staticmethod
    def _both(pairs: Pairs, gaps: Array, tie: float) -> tuple[float, Derivatives]:
        from scipy.special import log_ndtr

        def ratio(z: Array, log_probability: Array) -> Array:
            return np.asarray(np.exp(-z * z / 2 - log_probability) / np.sqrt(2 * np.pi))

        value, (gap, cut, gap_gap, gap_cut) = 0.0, np.zeros((4, len(gaps)))
        for sign, counts in ((1, pairs.wins), (-1, pairs.losses)):
            z = sign * gaps - tie
            logs = log_ndtr(z)
            value += float((counts * logs).sum())
            hazard = ratio(z, logs)
            slope = counts * hazard
            bend = slope * (hazard + z)
            gap += sign * slope
            cut -= slope
            gap_gap += bend
            gap_cut -= sign * bend
        cut_cut = gap_gap.copy()
        if tie:
            side, high, low = np.where(gaps < 0, -1, 1), tie - abs(gaps), -tie - abs(gaps)
            upper = log_ndtr(high)
            logs = upper + np.log(np.maximum(-np.expm1(log_ndtr(low) - upper), 1e-300))
            value += float((pairs.ties * logs).sum())
            top, bottom = ratio(high, logs), ratio(low, logs)
            bend = high * top - low * bottom
            gap += pairs.ties * side * (bottom - top)
            cut += pairs.ties * (top + bottom)
            gap_gap += pairs.ties * (bend + (top - bottom) ** 2)
            cut_cut += pairs.ties * (bend + (top + bottom) ** 2)
            gap_cut -= pairs.ties * side * (high * top + low * bottom + top**2 - bottom**2)
        return value, Derivatives(
            gap, tie * cut, gap_gap, tie * gap_cut, tie * (tie * cut_cut - cut)
        )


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
