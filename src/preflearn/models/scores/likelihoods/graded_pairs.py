"""The likelihood of pairs with margins, or with "both bad". `outcomes` has the formula."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.buffers import spaced
from preflearn.compiled.maths import exp, log
from preflearn.data.pairs import Pairs
from preflearn.models.scores.likelihoods.outcomes import Grades, bounded_exp
from preflearn.models.scores.likelihoods.pair_term import OverPairs
from preflearn.models.scores.likelihoods.pieces import pieces

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BLOCK = 256
_CALL_SECONDS = 5e-5
_SECONDS_PER_CLASS = 6e-9
_WIDEST_EXPONENT = 300.0


class _Table(NamedTuple):
    """By grade, the log odds of an outcome are `logs` + `pulls` × gap + `slopes` × level."""

    logs: Array
    pulls: Array
    slopes: Array


@dataclass(frozen=True)
class GradedPairs(OverPairs):
    """The design's last column has each row's *grade*, which is negative where `b` won.

    A tie is 0, the classes of margins count from 1, and "both bad" comes after them. Parameters are
    placed by their distance from the last score.

    Attributes:
        margins: The places of the `margin_parameters`.
        frequencies: Those of the classes of margins.
        tie: That of the log of the tie parameter, if there are such ties.
        both_bad: Those of the log odds of "both bad" and of its slope, if it occurs.
    """

    margins: Array
    frequencies: Array
    tie: int | None
    both_bad: tuple[int, int] | None

    @property
    def seconds(self) -> float:
        return _CALL_SECONDS + len(self.pairs) * self._row_seconds

    def evaluate(self, theta: Array, gradient: Array) -> float:
        grades = self._grades(theta)
        table = self._table(theta, grades)
        slopes = np.zeros((len(table), len(table.logs)))
        value = 0.0
        for start, stop in pieces(range(len(self.pairs) + 1), self._row_seconds):
            pairs = self.pairs.between(start, stop)
            value += _graded_pairs(*pairs.columns, self.effects, *table, theta, gradient, slopes)
        places, in_parameters = self._in_parameters(grades, _Table(*slopes))
        gradient[places] += in_parameters
        return value

    def row_values(self, theta: Array) -> Array:
        values = np.zeros(len(self.pairs))
        for start, stop in pieces(range(len(self.pairs) + 1), 10 * self._row_seconds):
            values[start:stop] = self._rows(self.pairs.between(start, stop), theta).values
        return values

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        """It is the expected information, and for the parameters the observed squared slopes."""
        for start, stop in pieces(range(len(self.pairs) + 1), 10 * self._row_seconds):
            pairs = self.pairs.between(start, stop)
            rows = self._rows(pairs, theta)
            np.add.at(diagonal, pairs.a, rows.weights * rows.gap_variances)
            np.add.at(diagonal, pairs.b, rows.weights * rows.gap_variances)
            diagonal[self.effects] += rows.weights * rows.gap_variances @ pairs.design[:, :-1] ** 2
            diagonal[rows.places] += rows.weights @ rows.in_parameters**2

    def group_gradients(self, theta: Array, groups: Array, n_groups: int) -> "csr_array":
        rows = self._rows(self.pairs, theta)
        shape = n_groups, len(theta)
        gradients = self._through_gaps(rows.weights * rows.in_gap, groups, shape)
        for side in (self.pairs.a, self.pairs.b):
            gradients += self._by_group(rows.weights * rows.in_level / 2, side, groups, shape)
        for place, slopes in zip(rows.places, rows.in_parameters.T, strict=True):
            gradients += self._by_group(rows.weights * slopes, place, groups, shape)
        return gradients

    @property
    def _row_seconds(self) -> float:
        return _SECONDS_PER_CLASS * (3 + len(self.margins) // 2)

    def _grades(self, theta: Array) -> Grades:
        odds, steps = np.split(bounded_exp(theta[self.n_scores + self.margins]), 2)
        return Grades.of(odds, steps, self.frequencies)

    def _table(self, theta: Array, grades: Grades) -> _Table:
        table = _Table(*np.zeros((len(_Table._fields), len(grades.shares) + 2)))
        own = theta[self.n_scores :]
        table.logs[:] = -2 * _WIDEST_EXPONENT
        table.logs[1:-1] = np.log(grades.shares)
        table.pulls[1:-1] = grades.pulls
        if self.tie is not None:
            table.logs[0] = own[self.tie]
        if self.both_bad is not None:
            table.logs[-1], table.slopes[-1] = own[list(self.both_bad)]
        return table

    def _in_parameters(self, grades: Grades, slopes: _Table) -> tuple[Array, Array]:
        """The parameters' places in the vector, and their slopes from those in the table."""
        places = [*self.margins]
        found = [grades.chain_rule(slopes.logs[..., 1:-1], slopes.pulls[..., 1:-1])]
        if self.tie is not None:
            places.append(self.tie)
            found.append(slopes.logs[..., :1])
        if self.both_bad is not None:
            places += self.both_bad
            found += [slopes.logs[..., -1:], slopes.slopes[..., -1:]]
        return self.n_scores + np.array(places), np.concatenate(found, axis=-1)

    def _rows(self, pairs: Pairs, theta: Array) -> "_Rows":
        """What the kernel adds up, row by row and in plain NumPy."""
        grades = self._grades(theta)
        table = self._table(theta, grades)
        gaps = self._gaps_of(pairs, theta)[:, None]
        levels = (theta[pairs.a] + theta[pairs.b])[:, None] / 2
        for_a = bounded_exp(table.logs + table.pulls * gaps + table.slopes * levels)
        for_b = bounded_exp(table.logs - table.pulls * gaps) * (table.pulls > 0)
        totals = (for_a + for_b).sum(axis=1, keepdims=True)
        chances = (for_a + for_b) / totals
        leads = (for_a - for_b) / totals

        signed = pairs.design[:, -1:]
        seen = np.abs(signed) == np.arange(len(table.logs))
        logs = table.logs + table.pulls * gaps * np.sign(signed) + table.slopes * levels
        surprises = seen - chances
        signed_surprises = seen * np.sign(signed) - leads
        slopes = _Table(surprises, signed_surprises * gaps, surprises * levels)
        places, in_parameters = self._in_parameters(grades, slopes)
        games = pairs.wins + pairs.losses + pairs.ties
        return _Rows(
            values=games * (logs[seen] - np.log(totals[:, 0])),
            weights=games * pairs.weights,
            in_gap=signed_surprises @ table.pulls,
            in_level=surprises @ table.slopes,
            gap_variances=chances @ table.pulls**2 - (leads @ table.pulls) ** 2,
            places=places,
            in_parameters=in_parameters,
        )


class _Rows(NamedTuple):
    """The slopes are those of one game, of which each row has `weights`."""

    values: Array
    weights: Array
    in_gap: Array
    in_level: Array
    gap_variances: Array
    places: Array
    in_parameters: Array


@helper
def _bounded(exponent: float) -> float:
    """What happened is bounded as its odds are, or else overflow would look like a good fit."""
    return min(max(exponent, -_WIDEST_EXPONENT), _WIDEST_EXPONENT)


@kernel
def _graded_pairs(
    a: Array,
    b: Array,
    wins: Array,
    losses: Array,
    ties: Array,
    design: Array,
    weights: Array,
    effects: Array,
    logs: Array,
    pulls: Array,
    slopes: Array,
    theta: Array,
    gradient: Array,
    in_table: Array,
) -> float:
    """The value. The slopes in the `_Table` are added to `in_table`, and the rest to `gradient`.

    Neighbouring rows that differ only in their grade are one *meeting*, whose odds are found once.
    The loops over a block's meetings are innermost, so that they vectorize.
    """
    bad = len(logs) - 1
    has_bad = logs[bad] > -_WIDEST_EXPONENT
    n_effects = len(effects)
    rows = np.empty(_BLOCK, np.uint64)
    gaps = spaced(_BLOCK)
    levels = spaced(_BLOCK)
    games = spaced(_BLOCK)
    bad_games = spaced(_BLOCK)
    totals = spaced(_BLOCK)
    in_gap = spaced(_BLOCK)
    odds = spaced(len(logs) * _BLOCK)
    leads = spaced(len(logs) * _BLOCK)
    value = 0.0
    for start in range(0, len(a), _BLOCK):
        # What happened.
        for i in range(_BLOCK):
            games[i] = 0.0
            bad_games[i] = 0.0
            in_gap[i] = 0.0
        size = 0
        before = np.uint64(start)
        for row in range(np.uint64(start), np.uint64(min(start + _BLOCK, len(a)))):
            one = theta[np.uint32(a[row])]
            other = theta[np.uint32(b[row])]
            gap = one - other
            is_new = (size == 0) | (a[row] != a[before]) | (b[row] != b[before])
            for k in range(n_effects):
                gap += theta[np.uint64(effects[k])] * design[row, k]
                is_new |= design[row, k] != design[before, k]
            size += is_new
            before = np.uint64(row)
            meeting = np.uint64(size - 1)
            count = weights[row] * (wins[row] + losses[row] + ties[row])
            grade = np.uint64(abs(design[row, n_effects]))
            lead = np.copysign(count, design[row, n_effects])
            value += count * logs[grade] + lead * _bounded(pulls[grade] * gap)
            in_table[0, grade] += count
            in_table[1, grade] += lead * gap
            rows[meeting] = row
            gaps[meeting] = gap
            levels[meeting] = (one + other) / 2
            games[meeting] += count
            bad_games[meeting] += count * (grade == bad)
            in_gap[meeting] += lead * pulls[grade]
        # What might have.
        odds_of_tie = exp(logs[0])
        of_bad = odds[bad * _BLOCK :]
        odds_of_bad = exp(logs[bad])
        slope_of_bad = slopes[bad]
        for i in range(size):
            totals[i] = odds_of_tie
        for i in range(size * has_bad):
            of_bad[i] = odds_of_bad * exp(_bounded(slope_of_bad * levels[i]))
            totals[i] += of_bad[i]
        for k in range(1, bad):
            share = exp(logs[k])
            pull = pulls[k]
            of_class = odds[k * _BLOCK :]
            lead_of_class = leads[k * _BLOCK :]
            for i in range(size):
                growth = exp(_bounded(pull * gaps[i]))
                of_class[i] = share * (growth + 1 / growth)
                lead_of_class[i] = 2 * share * growth - of_class[i]
            for i in range(size):
                totals[i] += of_class[i]
        all_scales = 0.0
        for i in range(size):
            value -= games[i] * log(totals[i])
            totals[i] = games[i] / totals[i]
            all_scales += totals[i]
        in_table[0, 0] -= all_scales * odds_of_tie
        for k in range(1, bad):
            pull = pulls[k]
            of_class = odds[k * _BLOCK :]
            lead_of_class = leads[k * _BLOCK :]
            in_log = 0.0
            in_pull = 0.0
            for i in range(size):
                in_log += totals[i] * of_class[i]
                in_pull += totals[i] * lead_of_class[i] * gaps[i]
                in_gap[i] -= totals[i] * lead_of_class[i] * pull
            in_table[0, k] -= in_log
            in_table[1, k] -= in_pull
        for i in range(size):
            gradient[np.uint32(a[rows[i]])] += in_gap[i]
            gradient[np.uint32(b[rows[i]])] -= in_gap[i]
        for k in range(n_effects):
            in_effect = 0.0
            for i in range(size):
                in_effect += in_gap[i] * design[rows[i], k]
            gradient[effects[k]] += in_effect
        for i in range(size * has_bad):
            expected = totals[i] * of_bad[i]
            surprise = bad_games[i] - expected
            value += bad_games[i] * _bounded(slope_of_bad * levels[i])
            in_table[0, bad] -= expected
            in_table[2, bad] += surprise * levels[i]
            gradient[np.uint32(a[rows[i]])] += surprise * slope_of_bad / 2
            gradient[np.uint32(b[rows[i]])] += surprise * slope_of_bad / 2
    return value
