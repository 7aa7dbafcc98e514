"""What the likelihoods of pairs share: an outcome that depends on the gap between two scores."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.data.pairs import Pairs
from preflearn.models.scores.likelihoods.pieces import PIECE_SECONDS, pieces
from preflearn.models.scores.likelihoods.term import UNWANTED, Term

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# What the kernels get for `tie` where there is no such parameter.
NO_TIE = -1
MOST_LOG_TIE = 300.0
_CALL_SECONDS = 4e-6
# Few enough for NumPy's temporary arrays to stay in the cache.
_ROWS_AT_ONCE = 2**15


class Derivatives(NamedTuple):
    """Of each row's weighted log-likelihood, in its gap and in the log of the tie parameter.

    The second derivatives have their sign changed.
    """

    gap: Array
    tie: Array
    gap_gap: Array
    gap_tie: Array
    tie_tie: Array


@dataclass(frozen=True)
class OverPairs(Term):
    """Pairs whose outcome depends on the gap: score of a − score of b + design · effects.

    The entries are every row's `a`, and then every row's `b`.

    Attributes:
        n_scores: How many scores the vector starts with.
        effects: Where the coefficients of the design's first columns are in the vector.
    """

    pairs: Pairs
    n_scores: int
    effects: Array

    @property
    def rows(self) -> Array:
        return self.pairs.rows

    @property
    def weights(self) -> Array:
        return self.pairs.weights

    @property
    def entries(self) -> Array:
        return np.append(self.pairs.a, self.pairs.b)

    @property
    def entry_rows(self) -> Array:
        return np.tile(self.pairs.rows, 2)

    def take(self, rows: Array) -> Self:
        return replace(self, pairs=self.pairs.take(rows))

    def reweighted(self, weights: Array) -> Self:
        weights = np.ascontiguousarray(weights, dtype=np.float64)
        return replace(self, pairs=replace(self.pairs, weights=weights))

    def reindexed(self, entries: Array, n_scores: int) -> Self:
        a, b = np.split(np.ascontiguousarray(entries, dtype=np.int32), 2)
        effects = self.effects + n_scores - self.n_scores
        return replace(
            self, pairs=replace(self.pairs, a=a, b=b), n_scores=n_scores, effects=effects
        )

    def merged(self) -> Self:
        return replace(self, pairs=self.pairs.merged())

    def edges(self, n_items: int) -> tuple[Array, Array]:
        pairs = self.pairs
        a_over_b = pairs.weights * (pairs.wins + pairs.ties) > 0
        b_over_a = pairs.weights * (pairs.losses + pairs.ties) > 0
        sources = np.append(pairs.a[a_over_b], pairs.b[b_over_a])
        targets = np.append(pairs.b[a_over_b], pairs.a[b_over_a])
        return sources, targets

    def gaps(self, theta: Array) -> Array:
        return self._gaps_of(self.pairs, theta)

    def _gaps_of(self, pairs: Pairs, theta: Array) -> Array:
        gaps: Array = theta[pairs.a] - theta[pairs.b]
        if len(self.effects):
            gaps += pairs.design[:, : len(self.effects)] @ theta[self.effects]
        return gaps

    def _by_group(
        self, slopes: Array, positions: Array | int, groups: Array, shape: tuple[int, int]
    ) -> "csr_array":
        """The sums of each row's slope in the element of the vector at its position."""
        from scipy.sparse import coo_array

        columns = np.broadcast_to(positions, len(slopes))
        return coo_array((slopes, (groups, columns)), shape).tocsr()

    def _through_gaps(self, slopes: Array, groups: Array, shape: tuple[int, int]) -> "csr_array":
        """Each group's gradient, from each row's slope in its gap."""
        gradients = self._by_group(slopes, self.pairs.a, groups, shape)
        gradients -= self._by_group(slopes, self.pairs.b, groups, shape)
        for effect, covariate in zip(self.effects, self.pairs.design.T, strict=False):
            gradients += self._by_group(slopes * covariate, effect, groups, shape)
        return gradients


@dataclass(frozen=True)
class PairTerm(OverPairs):
    """A win, a loss or a tie.

    Attributes:
        tie: Where the logarithm of the tie parameter is, or None if there are no ties.
    """

    tie: int | None

    @property
    @abstractmethod
    def row_seconds(self) -> float:
        """A rough cost of one row."""

    @abstractmethod
    def fill(self, pairs: Pairs, tie: int, theta: Array, gradient: Array, values: Array) -> float:
        """`evaluate` of some of the pairs, whose `row_values` are put in `values`.

        Either output may be `UNWANTED`, and `tie` may be `NO_TIE`.
        """

    @abstractmethod
    def derivatives(self, pairs: Pairs, gaps: Array, tie: float) -> Derivatives:
        """`tie` is the tie parameter itself, and 0 for none."""

    @property
    def seconds(self) -> float:
        return _CALL_SECONDS + len(self.pairs) * self.row_seconds

    @property
    def analytic(self) -> bool:
        return True

    def reindexed(self, entries: Array, n_scores: int) -> Self:
        tie = None if self.tie is None else self.tie + n_scores - self.n_scores
        return replace(super().reindexed(entries, n_scores), tie=tie)

    def evaluate(self, theta: Array, gradient: Array) -> float:
        return self._fill_in_pieces(theta, gradient, UNWANTED)

    def value(self, theta: Array) -> float:
        return self._fill_in_pieces(theta, UNWANTED, UNWANTED)

    def row_values(self, theta: Array) -> Array:
        values = np.zeros(len(self.pairs))
        self._fill_in_pieces(theta, UNWANTED, values)
        return values

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        tie_tie = 0.0
        for pairs, derivatives in self._derivatives_in_pieces(theta):
            np.add.at(diagonal, pairs.a, derivatives.gap_gap)
            np.add.at(diagonal, pairs.b, derivatives.gap_gap)
            diagonal[self.effects] += derivatives.gap_gap @ pairs.design**2
            tie_tie += derivatives.tie_tie.sum()
        if self.tie is not None:
            diagonal[self.tie] += abs(tie_tie)

    def add_information(self, theta: Array, matrix: Array) -> None:
        size = len(theta)
        flat = matrix.reshape(-1)
        for pairs, derivatives in self._derivatives_in_pieces(theta):
            a = pairs.a.astype(np.int64)
            b = pairs.b.astype(np.int64)
            curvature = derivatives.gap_gap
            for row, column, sign in ((a, a, 1), (b, b, 1), (a, b, -1), (b, a, -1)):
                np.add.at(flat, row * size + column, sign * curvature)
            for effect, covariate in zip(self.effects, pairs.design.T, strict=True):
                line = self._chain_rule(pairs, curvature * covariate, size)
                matrix[effect] += line
                # Each other effect fills in its own row.
                line[self.effects] = 0
                matrix[:, effect] += line
            if self.tie is not None:
                line = self._chain_rule(pairs, derivatives.gap_tie, size)
                matrix[self.tie] += line
                matrix[:, self.tie] += line
                matrix[self.tie, self.tie] += derivatives.tie_tie.sum()

    def group_gradients(self, theta: Array, groups: Array, n_groups: int) -> "csr_array":
        in_gap, in_tie = np.zeros((2, len(self.pairs)))
        done = 0
        for pairs, derivatives in self._derivatives_in_pieces(theta):
            in_gap[done : done + len(pairs)] = derivatives.gap
            in_tie[done : done + len(pairs)] = derivatives.tie
            done += len(pairs)
        shape = n_groups, len(theta)
        gradients = self._through_gaps(in_gap, groups, shape)
        if self.tie is not None:
            gradients += self._by_group(in_tie, self.tie, groups, shape)
        return gradients

    def _fill_in_pieces(self, theta: Array, gradient: Array, values: Array) -> float:
        tie = NO_TIE if self.tie is None else self.tie
        # On small data, working out the pieces would take as long as the kernel.
        if len(self.pairs.a) <= _ROWS_AT_ONCE:
            return self.fill(self.pairs, tie, theta, gradient, values)
        value = 0.0
        for start, stop in pieces(range(len(self.pairs) + 1), self.row_seconds):
            pairs = self.pairs.between(start, stop)
            value += self.fill(pairs, tie, theta, gradient, values[start:stop])
        return value

    def _derivatives_in_pieces(self, theta: Array) -> Iterator[tuple[Pairs, Derivatives]]:
        tie = 0.0 if self.tie is None else float(np.exp(min(theta[self.tie], MOST_LOG_TIE)))
        for start, stop in pieces(range(len(self.pairs) + 1), PIECE_SECONDS / _ROWS_AT_ONCE):
            pairs = self.pairs.between(start, stop)
            yield pairs, self.derivatives(pairs, self._gaps_of(pairs, theta), tie)

    def _chain_rule(self, pairs: Pairs, slopes: Array, size: int) -> Array:
        """From a derivative in each row's gap, that in each element of the vector."""
        line = np.zeros(size)
        line += np.bincount(pairs.a, slopes, size) - np.bincount(pairs.b, slopes, size)
        line[self.effects] += slopes @ pairs.design
        return line
