"""A likelihood in which each row has scores of its own: score + Σ slope × the row's covariate."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.buffers import spaced
from preflearn.limits import check_memory
from preflearn.models.scores.likelihoods.term import Term


@dataclass(frozen=True)
class Sloped(Term):
    """The vector ends with a block of slopes for each covariate.

    A *cell* is an item at one set of covariate values. `inner` is the term of `plain` over a
    vector that has each cell's score, and then the other parameters, which end at `head`.

    Attributes:
        items, covariates: Of each cell; the covariates have the cell last.
    """

    plain: Any
    inner: Any
    n_items: int
    head: int
    items: Array
    covariates: Array

    @classmethod
    def of(cls, plain: Any, n_items: int, head: int, columns: Array, *, merge: bool) -> Self:
        """`columns` has the covariates of each row of the data that `plain.rows` refers to."""
        distinct, profiles = np.unique(columns, axis=0, return_inverse=True)
        profiles = profiles.ravel()[plain.entry_rows].astype(np.int64)
        cells, keys = pd.factorize(profiles * n_items + plain.entries)
        check_memory("Scores at each value of the covariates", 16 * len(keys) * columns.shape[1])
        inner = plain.reindexed(cells, len(keys))
        inner = inner.merged() if merge else inner
        covariates = np.ascontiguousarray(distinct[keys // n_items].T)
        return cls(plain, inner, n_items, head, (keys % n_items).astype(np.int32), covariates)

    @property
    def seconds(self) -> float:
        return float(self.inner.seconds + 5e-6 + 3e-9 * (len(self.items) + self.covariates.size))

    @property
    def rows(self) -> Array:
        return np.asarray(self.inner.rows)

    @property
    def weights(self) -> Array:
        return np.asarray(self.inner.weights)

    @property
    def entries(self) -> Array:
        return np.asarray(self.items[self.inner.entries])

    @property
    def entry_rows(self) -> Array:
        return np.asarray(self.inner.entry_rows)

    def reweighted(self, weights: Array) -> Self:
        return replace(self, inner=self.inner.reweighted(weights))

    def merged(self) -> Self:
        return replace(self, inner=self.inner.merged())

    def reindexed(self, entries: Array, n_scores: int) -> Self:
        raise NotImplementedError("Slopes belong to items, so they are added last.")

    def take(self, rows: Array) -> Self:
        return replace(self, inner=self.inner.take(rows))

    def edges(self, n_items: int) -> Any:
        return self.plain.edges(n_items)

    def evaluate(self, theta: Array, gradient: Array) -> float:
        pulls = np.zeros(len(self.items) + self.head - self.n_items)
        value = self.inner.evaluate(self._extended(theta), pulls)
        _gather(pulls, self.items, self.covariates, self.n_items, gradient)
        return float(value)

    def value(self, theta: Array) -> float:
        return float(self.inner.value(self._extended(theta)))

    def row_values(self, theta: Array) -> Array:
        return np.asarray(self.inner.row_values(self._extended(theta)))

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        own = np.zeros(len(self.items) + self.head - self.n_items)
        self.inner.add_diagonal(self._extended(theta), own)
        _gather(own, self.items, self.covariates**2, self.n_items, diagonal)

    def _extended(self, theta: Array) -> Array:
        return _extend(theta, self.items, self.covariates, self.n_items, self.head)


@kernel
def _extend(theta: Array, items: Array, covariates: Array, n: int, head: int) -> Array:
    extended = spaced(len(items) + head - n)
    cells = extended[: len(items)]
    for at in range(head - n):
        extended[len(items) + at] = theta[n + at]
    for cell in range(len(items)):
        cells[cell] = theta[np.uint32(items[cell])]
    for k in range(len(covariates)):
        slopes = theta[len(theta) - (len(covariates) - k) * n :]
        for cell in range(len(items)):
            cells[cell] += covariates[k, cell] * slopes[np.uint32(items[cell])]
    return extended


@kernel
def _gather(extended: Array, items: Array, covariates: Array, n: int, total: Array) -> None:
    """Add the transpose of `_extend` to `total`."""
    cells = extended[: len(items)]
    for at in range(len(extended) - len(items)):
        total[n + at] += extended[len(items) + at]
    for cell in range(len(items)):
        total[np.uint32(items[cell])] += cells[cell]
    for k in range(len(covariates)):
        slopes = total[len(total) - (len(covariates) - k) * n :]
        for cell in range(len(items)):
            slopes[np.uint32(items[cell])] += covariates[k, cell] * cells[cell]
