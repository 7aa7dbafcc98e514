"""How the situation of a rating or click, such as the device or the season, favours each item."""

from collections.abc import Mapping
from typing import TypeAlias, TypeGuard

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import tables
from preflearn.data.interactions import Interactions
from preflearn.errors import DataError, RowError, listed, quoted, suggestion
from preflearn.limits import check_limit, check_memory
from preflearn.models.recommenders.features import Coding, cleaned, tags_of

MAX_CONTEXT_COLUMNS = 200
# A direction in which the context varies less than this is a repeat of the others.
_LEAST_VARIANCE = 1e-7

# One value for each context column, or a table with a row for each item.
Situations: TypeAlias = "Mapping[str, object] | tables.TableLike"


def is_one_situation(context: Situations) -> TypeGuard[Mapping[str, object]]:
    """Whether it is a dict of single values, and not of columns."""
    return isinstance(context, Mapping) and not any(
        np.asarray(value).ndim for value in context.values()
    )


def context_table(
    part: Interactions, names: tuple[str, ...], like: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The named covariates of each row, cleaned."""
    known = [] if part.covariates is None else list(part.covariates.columns)
    for name in names:
        if name not in known:
            raise DataError(
                f"The data have no context column {quoted(name)}."
                + suggestion(name, known)
                + part.advice_on_missing_column
            )
    assert part.covariates is not None
    try:
        return cleaned(part.covariates[list(names)], like)
    except RowError as error:
        raise part.error(np.array(error.rows) - 1, error.cause, error.column) from None


class Context:
    """A linear effect of the context for each item, which is zero in the average context.

    It is added to a predicted rating. For clicks it is a relative change, which scales the score.

    Args:
        table: The cleaned context of each row of the data.
        weights: Each row's count.
    """

    def __init__(self, table: pd.DataFrame, weights: Array) -> None:
        self.coding = Coding(table)
        self.weights = weights / weights.mean()
        matrix = self.coding.matrix(table).astype(np.float64)
        check_limit("context numbers and tags", matrix.shape[1] - 1, MAX_CONTEXT_COLUMNS)
        weighted = matrix.multiply(self.weights[:, None] / len(table)).T
        self.centre = weighted.sum(axis=1)
        covariance = (weighted @ matrix).toarray() - np.outer(self.centre, self.centre)
        variances, axes = np.linalg.eigh(covariance)
        varying = variances > _LEAST_VARIANCE
        # In these directions the context has unit variance and no correlation.
        self.basis = axes[:, varying] / np.sqrt(variances[varying])
        self.effects = np.empty((0, 0))

    def learn(self, items: Array, n_items: int, residuals: Array | None) -> Array:
        """Set the effects from ratings' residuals, or from which item each click went to.

        An item's own effect is shrunk by as much as the spread between items warrants.
        Returns the effect on each row.
        """
        from scipy.sparse import csr_array

        width = self.basis.shape[1]
        check_memory("The context", 8 * width * (3 * len(items) + 2 * n_items * width))
        x = self._coded(self.coding.table)
        by_item = csr_array((self.weights, (items, np.arange(len(items)))), (n_items, len(items)))
        if residuals is None:
            shared = np.zeros(width)
            target = np.ones(len(items))
        else:
            shared = x.T @ residuals / len(x)
            target = residuals - x @ shared
        moments = x * target[:, None]
        sizes = by_item.sum(axis=1)
        sums = by_item @ moments
        # Products of two rows of one item have the variance between items as their mean.
        across = (sums**2).sum() - ((moments * self.weights[:, None]) ** 2).sum()
        n_products = width * (sizes @ sizes - self.weights @ self.weights)
        self.effects = np.tile(shared, (n_items, 1))
        if across > 0 and n_products > 1e-6:
            penalty = np.mean(target**2) * n_products / across
            if residuals is None:
                self.effects += sums / (sizes + penalty)[:, None]
            else:
                grams = np.stack([by_item @ (x * x[:, [j]]) for j in range(width)], axis=1)
                ridge = grams + penalty * np.eye(width)
                self.effects += np.linalg.solve(ridge, sums[:, :, None])[:, :, 0]
        return _row_products(x, self.effects[items])

    def on_rows(self, table: pd.DataFrame, items: Array) -> Array:
        """The effect of each row of a cleaned table on that row's item."""
        return _row_products(self._coded(table), self.effects[items])

    def on(self, context: Situations, items: Array) -> Array:
        """The effect on each item of a user's context: one dict, or a table row for each."""
        known = self.coding.table
        if is_one_situation(context):
            if extra := [name for name in context if name not in known.columns]:
                raise DataError(
                    f"The fit has no context {listed(extra)}, only {listed(known.columns)}."
                )
            table = cleaned(pd.DataFrame([dict(context)]), known)
            self._check_tags(table)
            effects: Array = (self.effects @ self._coded(table)[0])[items]
            return effects
        table = cleaned(tables.as_frame(context), known)
        if len(table) != len(items):
            raise DataError(f"context has {len(table):,} rows, not {len(items):,}.")
        return self.on_rows(table, items)

    def _check_tags(self, table: pd.DataFrame) -> None:
        for name, common in self.coding.tags.items():
            for tag in tags_of(table[name]).tags:
                if tag not in common and tag not in set(tags_of(self.coding.table[name]).tags):
                    message = f"The data have no {quoted(name)} of {quoted(tag)}."
                    raise DataError(message + suggestion(tag, common))

    def _coded(self, table: pd.DataFrame) -> Array:
        """Each row's context, centred and in the uncorrelated directions."""
        coded: Array = self.coding.matrix(table) @ self.basis - self.centre @ self.basis
        return coded


def _row_products(a: Array, b: Array) -> Array:
    products: Array = np.einsum("ij,ij->i", a, b)
    return products
