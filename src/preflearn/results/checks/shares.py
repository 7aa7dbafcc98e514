"""Weighted shares of yes, and how far each is from what was expected."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.units import Units, units_of
from preflearn.results.normal import NORMAL_95

_TINY = 1e-12
_HALVINGS = 24


class Votes(NamedTuple):
    """What the rows of one part say on some numbered questions.

    Attributes:
        rows, questions: Of each vote.
        yes, cast: How much of the vote is a yes, and how much is cast at all, from 0 to 1.
    """

    rows: Array
    questions: Array
    yes: Array
    cast: Array | float = 1.0


class Squares(NamedTuple):
    """For each question, sums over independent units of the products of their weighted votes."""

    yes_yes: Array
    yes_cast: Array
    cast_cast: Array

    @classmethod
    def of(cls, questions: Array, yes: Array, cast: Array, size: int) -> Self:
        products = (yes * yes, yes * cast, cast * cast)
        return cls(*(np.bincount(questions, product, size) for product in products))

    def around(self, shares: Array) -> Array:
        """The sandwich variance of the weight of yes, if these are the true shares."""
        return np.asarray(self.yes_yes - 2 * shares * self.yes_cast + shares**2 * self.cast_cast)


class Shares(NamedTuple):
    """For each question, the weight of `yes` and of all votes `cast`.

    Attributes:
        effective: How many equal votes would be as precise, were all independent (Kish's number).
        squares: For each way in which rows belong together. Empty for equal, independent votes.
    """

    yes: Array
    cast: Array
    effective: Array
    squares: tuple[Squares, ...] = ()

    @classmethod
    def of(cls, data: Dataset, votes: Sequence[Votes], size: int) -> Self:
        """From the votes of each part, on questions numbered below `size`."""
        starts = np.cumsum([0, *map(len, data.parts)])
        rows = _joined([each.rows + at for each, at in zip(votes, starts, strict=False)])
        questions = _joined([each.questions for each in votes])
        weights = np.concatenate([part.row_weights for part in data.parts])[rows]
        yes = weights * _joined([each.yes for each in votes])
        cast = weights * _joined([np.broadcast_to(v.cast, len(v.rows)) for v in votes])
        all_yes = np.bincount(questions, yes, size)
        all_cast = np.bincount(questions, cast, size)
        units = units_of(data)
        if not units and not data.has_weights:
            return cls(all_yes, all_cast, all_cast)

        each_weight = np.concatenate([part.scaled_weights for part in data.parts])[rows]
        effective = all_cast**2 / np.bincount(questions, cast * each_weight, size).clip(_TINY)
        squares = []
        for kind in units or [None]:
            unit_of_row, copies = _units_and_copies(data, kind)
            # A row that c independent people gave varies as one row of √c times their weight.
            root = np.sqrt(np.maximum(copies, 1))[rows]
            asked, sums = questions, [yes / root, cast / root]
            # A row votes once on a question, so only units of several rows have votes to add up.
            if np.bincount(unit_of_row).max(initial=0) > 1:
                which, cells = pd.factorize(unit_of_row[rows] * size + questions)
                asked, sums = cells % size, [np.bincount(which, each) for each in sums]
            squares.append(Squares.of(asked, sums[0], sums[1], size))
        return cls(all_yes, all_cast, effective, tuple(squares))

    @property
    def shares(self) -> Array:
        """NaN where no vote was cast."""
        return np.asarray(self.yes / np.where(self.cast > 0, self.cast, np.nan))

    def interval(self) -> tuple[Array, Array]:
        """The 95% interval of each share: those that its test would not reject (Wilson, 1927)."""
        return self._last_not_rejected(toward=0.0), self._last_not_rejected(toward=1.0)

    def _last_not_rejected(self, toward: float) -> Array:
        observed = inside = self.shares
        outside = np.full(len(observed), toward)
        for _ in range(_HALVINGS):
            trial = (inside + outside) / 2
            squares = self._independent(trial) * (observed - trial) ** 2
            is_rejected = squares > NORMAL_95**2 * trial * (1 - trial)
            inside = np.where(is_rejected, inside, trial)
            outside = np.where(is_rejected, trial, outside)
        return inside

    def z_from_half(self) -> Array:
        """How clear each majority is: positive for yes, in standard errors."""
        half = np.full(len(self.cast), 0.5)
        observed = np.nan_to_num(self.shares, nan=0.5)
        deviance = 2 * self._independent(half) * _divergence(observed, half)
        return np.asarray(np.sign(observed - half) * np.sqrt(deviance))

    def z_from(self, imitated: "Shares") -> Array:
        """How far each share is from a simulated one, in standard errors.

        It is the root of the likelihood-ratio statistic, which also holds for rare outcomes.
        """
        compared = (self.cast > 0) & (imitated.cast > 0)
        expected = np.where(compared, imitated.shares, 0.5)
        observed = np.where(compared, self.shares, 0.5)
        real = self._independent(expected)
        simulated = imitated.effective
        pooled = (real * observed + simulated * expected) / (real + simulated).clip(_TINY)
        half = real * _divergence(observed, pooled) + simulated * _divergence(expected, pooled)
        return np.asarray(np.sign(observed - expected) * np.sqrt(2 * half))

    def _independent(self, shares: Array) -> Array:
        """The effective number of votes, less for those that go together.

        Residuals are taken from the shares under test, so k units never give a z much beyond √k.
        """
        residuals = self.yes * (1 - shares) ** 2 + (self.cast - self.yes) * shares**2
        apart = (residuals * self.cast / self.effective.clip(_TINY)).clip(_TINY)
        excess = sum(np.maximum(each.around(shares) / apart - 1, 0) for each in self.squares)
        return np.asarray(self.effective / (1 + excess))


def clear_z(tests: int | np.integer, level: float) -> float:
    """A z that chance exceeds in any of so many tests with less than the probability `level`.

    This is Chernoff's bound, which unlike the normal curve holds for a handful of votes.
    """
    return float(np.sqrt(2 * np.log(max(int(tests), 1) / level)))


def _joined(arrays: list[Array]) -> Array:
    """Without a copy, if there is only one."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _units_and_copies(data: Dataset, units: Units | None) -> tuple[Array, Array]:
    """Each row's unit, and how many independent units like it there are."""
    if units is None:
        copies = np.concatenate([part.counts for part in data.parts])
        return np.arange(len(copies)), copies
    codes = np.concatenate(units.codes).astype(np.int64)
    return codes, units.people[codes]


def _divergence(shares: Array, others: Array) -> Array:
    """Kullback and Leibler's, between two coins."""
    p = shares.clip(_TINY, 1 - _TINY)
    q = others.clip(_TINY, 1 - _TINY)
    return np.asarray(np.maximum(p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q)), 0))
