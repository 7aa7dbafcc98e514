"""Priors on the scores, and the log-posterior."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.buffers import spaced
from preflearn.compiled.maths import exp, log
from preflearn.data import tables
from preflearn.data.labels import positions
from preflearn.errors import DataError, RowError, listed, quoted
from preflearn.models.scores.likelihood import Likelihood, Objective, Parameter

_WIDEST_SD = 20.0
# The default counts as this many items, so that a few lopsided results cannot widen it much.
_STEADYING_ITEMS = 4


class Prior(ABC):
    """A prior on scores, under which their mean is independent of their differences."""

    @abstractmethod
    def evaluate(self, scores: Array) -> tuple[float, Array]:
        """The log density, up to a constant, and its gradient."""

    @abstractmethod
    def diagonal(self, scores: Array) -> Array: ...

    @abstractmethod
    def information(self, scores: Array) -> Array: ...

    @abstractmethod
    def describe(self) -> str: ...

    @property
    @abstractmethod
    def width(self) -> float:
        """About the standard deviation of one score."""

    @abstractmethod
    def widened(self, scores: Array, variances: Array) -> Self:
        """The prior of this family that suits uncertain scores, if it is wider than this one."""

    @abstractmethod
    def narrowed(self, factor: float) -> Self: ...


@dataclass(frozen=True)
class NormalPrior(Prior):
    """Independent normal scores."""

    sd: float

    @property
    def width(self) -> float:
        return self.sd

    def evaluate(self, scores: Array) -> tuple[float, Array]:
        return _normal(scores, self.sd**-2.0)

    def diagonal(self, scores: Array) -> Array:
        return np.full(len(scores), self.sd**-2.0)

    def information(self, scores: Array) -> Array:
        return np.diag(self.diagonal(scores))

    def describe(self) -> str:
        return f"normal prior with sd {self.sd:.3g}"

    def widened(self, scores: Array, variances: Array) -> Self:
        squares = len(scores) * scores.var() + variances.sum() + _STEADYING_ITEMS * self.sd**2
        sd = np.sqrt(squares / (len(scores) + _STEADYING_ITEMS))
        return replace(self, sd=float(np.clip(sd, self.sd, _WIDEST_SD)))

    def narrowed(self, factor: float) -> Self:
        return replace(self, sd=self.sd / factor)


@dataclass(frozen=True)
class GammaPrior(Prior):
    """Independent gamma worths. Their sum has no effect, so it is integrated out."""

    shape: float

    @property
    def width(self) -> float:
        return float(np.sqrt(1 / self.shape + 0.65 / self.shape**2))

    def evaluate(self, scores: Array) -> tuple[float, Array]:
        return _dirichlet(scores, self.shape)

    def diagonal(self, scores: Array) -> Array:
        shares = self._shares(scores)
        return np.asarray(len(scores) * self.shape * shares * (1 - shares) + 1 / len(scores))

    def information(self, scores: Array) -> Array:
        shares, n = self._shares(scores), len(scores)
        return np.asarray(n * self.shape * (np.diag(shares) - np.outer(shares, shares)) + 1 / n)

    def describe(self) -> str:
        return f"gamma prior with shape {self.shape:.3g}"

    def widened(self, scores: Array, variances: Array) -> Self:
        # Two thirds of Thom's estimate. A gamma that just fits presses too hard on the best items.
        spread = max(-np.log(len(scores) * self._shares(scores)).mean(), 1e-9)
        shape = (1 + np.sqrt(1 + 4 * spread / 3)) / (6 * spread)
        return replace(self, shape=float(np.clip(shape, 1 / _WIDEST_SD, self.shape)))

    def narrowed(self, factor: float) -> Self:
        return replace(self, shape=self.shape * factor**2 / 2)

    @staticmethod
    def _shares(scores: Array) -> Array:
        worths = np.exp(np.maximum(scores - scores.max(), -600))
        return np.asarray(worths / worths.sum())


class ItemDesign(NamedTuple):
    """Covariates of the items, centred and scaled, with a parameter for each column."""

    matrix: Array
    parameters: list[Parameter]

    @classmethod
    def of(cls, table: Any, items: pd.Index) -> Self:
        """From a table indexed by item, or with a column `item`. Text is a category."""
        if table is None:
            return cls(np.empty((len(items), 0)), [])
        frame = table.set_index("item") if "item" in table.columns else table
        if frame.index.has_duplicates:
            twice = frame.index[frame.index.duplicated()][0]
            raise DataError(f"item_covariates has two rows for {quoted(twice)}.")
        rows = positions(frame.index, items)
        if (rows < 0).any():
            raise DataError(f"item_covariates has no row for {listed(items[rows < 0])}.")
        columns: dict[str, Array] = {}
        for name, cells in frame.iloc[rows].items():
            try:
                columns |= _numeric_columns(cells)
            except RowError as error:
                where = f"item_covariates, item {quoted(items[error.rows[0] - 1])}"
                raise DataError(f"{where}, column {quoted(name)}: {error.cause}") from None
        matrix = np.column_stack(list(columns.values()))
        scales = matrix.std(axis=0)
        parameters = [
            Parameter(f"effect[{name}]", scale=scale)
            for name, scale in zip(columns, scales, strict=True)
        ]
        return cls((matrix - matrix.mean(axis=0)) / scales, parameters)


def _numeric_columns(cells: pd.Series) -> dict[str, Array]:
    if cells.nunique(dropna=False) < 2:
        raise DataError(f"The covariate {quoted(cells.name)} is the same for every item.")
    named = isinstance(cells.dtype, pd.CategoricalDtype)
    if not named and pd.to_numeric(cells, errors="coerce").notna().any():
        return {str(cells.name): tables.numbers(cells, "a covariate")}
    tables.refuse((cells.isna() | (cells == "")).to_numpy(), cells, "the cell is empty.")
    codes, levels = pd.factorize(cells, sort=True)
    return {f"{cells.name}={levels[k]}": (codes == k) * 1.0 for k in range(1, len(levels))}


class LogPosterior(Objective):
    """The likelihood's vector, followed by the effects of any item covariates.

    With those, the prior is on what they leave unexplained of each score.
    """

    def __init__(self, likelihood: Likelihood, prior: Prior, design: ItemDesign) -> None:
        self.likelihood, self.prior, self.design = likelihood, prior, design.matrix
        self.parameters = likelihood.parameters + design.parameters
        self.n_items, self.size = likelihood.n_items, likelihood.n_items + len(self.parameters)
        self.seconds = likelihood.seconds + 5e-6 + 5e-9 * self.size
        self.analytic = likelihood.analytic
        self._precisions = np.array([parameter.prior_sd**-2 for parameter in self.parameters])

    def unexplained(self, point: Array) -> Array:
        scores = point[: self.n_items]
        return scores - self.design @ point[self.likelihood.size :] if self.design.size else scores

    def evaluate(self, point: Array) -> tuple[float, Array]:
        value, gradient = self.likelihood.evaluate(point)
        density, slopes = self.prior.evaluate(self.unexplained(point))
        gradient[: self.n_items] += slopes
        if self.design.size:
            gradient[self.likelihood.size :] -= slopes @ self.design
        if self.parameters:
            pull = self._precisions * point[self.n_items :]
            gradient[self.n_items :] -= pull
            density -= pull @ point[self.n_items :] / 2
        return value + density, gradient

    def value(self, point: Array) -> float:
        return self.likelihood.value(point) + self._log_prior(point)

    def values(self, points: Array) -> Array:
        return np.asarray(self.likelihood.values(points) + [self._log_prior(at) for at in points])

    def _log_prior(self, point: Array) -> float:
        density = self.prior.evaluate(self.unexplained(point))[0]
        if self.parameters:
            density -= self._precisions @ point[self.n_items :] ** 2 / 2
        return density

    def diagonal(self, point: Array) -> Array:
        own = self.prior.diagonal(self.unexplained(point))
        diagonal: Array = self.likelihood.diagonal(point) + np.append(own, self._precisions)
        diagonal[self.likelihood.size :] += own @ self.design**2
        return diagonal

    def information(self, point: Array) -> Array:
        n, effects = self.n_items, slice(self.likelihood.size, None)
        matrix, own = (
            self.likelihood.information(point),
            self.prior.information(self.unexplained(point)),
        )
        matrix[:n, :n] += own
        matrix[n:, n:] += np.diag(self._precisions)
        matrix[:n, effects] = -own @ self.design
        matrix[effects, :n] = matrix[:n, effects].T
        matrix[effects, effects] += self.design.T @ own @ self.design
        return matrix


@kernel
def _normal(scores: Array, precision: float) -> tuple[float, Array]:
    total, gradient = 0.0, spaced(len(scores))
    for item in range(len(scores)):
        gradient[item] = -precision * scores[item]
        total += gradient[item] * scores[item]
    return total / 2, gradient


@kernel
def _dirichlet(scores: Array, shape: float) -> tuple[float, Array]:
    """The shares of the worths are Dirichlet, and the mean score is held near 0."""
    n, top, mean, total = len(scores), scores[0], 0.0, 0.0
    gradient = spaced(n)
    for item in range(n):
        top = max(top, scores[item])
        mean += scores[item] / n
    for item in range(n):
        gradient[item] = exp(scores[item] - top)
        total += gradient[item]
    for item in range(n):
        gradient[item] = shape * (1 - n * gradient[item] / total) - mean
    return float(n * (shape * (mean - top - log(total)) - mean * mean / 2)), gradient
