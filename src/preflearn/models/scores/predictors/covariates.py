"""Covariates of items and of assessors, as centred and scaled columns of numbers."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Preferences, Rankings, tables
from preflearn.data.labels import positions
from preflearn.errors import DataError, RowError, listed, quoted, suggestion
from preflearn.limits import check_limit
from preflearn.models.scores.likelihoods.likelihood import Parameter

_MOST_LEVELS = 50


class ItemDesign(NamedTuple):
    """Covariates of the items, centred and scaled, with a parameter for each column."""

    matrix: Array
    parameters: list[Parameter]

    @classmethod
    def of(cls, table: pd.DataFrame, items: pd.Index) -> Self:
        """From a table indexed by item, or with a column `item`. Text is a category."""
        frame = table.set_index("item") if "item" in table.columns else table
        if frame.index.has_duplicates:
            twice = frame.index[frame.index.duplicated()][0]
            raise DataError(f"item_covariates has two rows for {quoted(twice)}.")
        rows = positions(frame.index, items)
        if (rows < 0).any():
            raise DataError(f"item_covariates has no row for {listed(items[rows < 0])}.")
        columns: dict[str, Array] = {}
        for name, values in frame.iloc[rows].items():
            if values.nunique(dropna=False) < 2:
                raise DataError(f"The covariate {quoted(name)} is the same for every item.")
            try:
                levels = _levels(values)
                found = _columns(values, levels)
            except RowError as error:
                where = f"item_covariates, item {quoted(items[error.rows[0] - 1])}"
                raise DataError(f"{where}, column {quoted(name)}: {error.cause}") from None
            named = list(zip(_names(name, levels), found.T, strict=True))
            # A category's first level is the reference for the others.
            columns |= named if levels is None else named[1:]
        matrix = np.column_stack(list(columns.values()))
        scales = matrix.std(axis=0)
        parameters = [
            Parameter(f"effect[{name}]", scale=scale)
            for name, scale in zip(columns, scales, strict=True)
        ]
        return cls((matrix - matrix.mean(axis=0)) / scales, parameters)


@dataclass(frozen=True)
class Context:
    """How covariates of the assessors become columns: one for a number, one for each level of text.

    Attributes:
        levels: By covariate: its levels, or None for a number.
        centres, scales: Of each column. All levels of a covariate are on one scale.
        lows, highs: The range of each column in the data.
    """

    levels: dict[str, pd.Index | None]
    centres: Array
    scales: Array
    lows: Array
    highs: Array

    @classmethod
    def of(cls, data: Dataset, names: Sequence[str]) -> Self:
        levels: dict[str, pd.Index | None] = {}
        for name in names:
            found = _levels(pd.concat([_covariate(part, name) for part in data.parts]))
            levels[name] = found
            if found is not None:
                check_limit(f"levels of {quoted(name)}", len(found), _MOST_LEVELS, "Merge some.")
        matrix = np.vstack([_raw(part, levels) for part in data.parts])
        # Rows that all count for nothing still get an average.
        weights = np.concatenate([_weights(part) for part in data.parts]) + 1e-300
        centres = np.average(matrix, axis=0, weights=weights)
        scales = np.sqrt(np.average((matrix - centres) ** 2, axis=0, weights=weights))
        lows = matrix.min(axis=0)
        highs = matrix.max(axis=0)
        context = cls(levels, centres, scales, lows, highs)
        for name, span in context.spans.items():
            if (lows[span] == highs[span]).all():
                raise DataError(f"The covariate {quoted(name)} is the same in every row.")
            if levels[name] is not None:
                # Two levels then differ by about as much as a number does between ±1 sd.
                scales[span] = 0.5**0.5
        return context

    @property
    def columns(self) -> list[str]:
        return [column for name, levels in self.levels.items() for column in _names(name, levels)]

    @property
    def spans(self) -> dict[str, slice]:
        """Where each covariate's columns are."""
        spans = {}
        start = 0
        for name, levels in self.levels.items():
            stop = start + (1 if levels is None else len(levels))
            spans[name] = slice(start, stop)
            start = stop
        return spans

    def rows(self, part: Preferences) -> Array:
        """The columns for each ranking or comparison; for ratings and clicks, for each assessor."""
        return np.asarray((_raw(part, self.levels) - self.centres) / self.scales)

    def in_users_units(self, slopes: Array) -> Array:
        """Draws by columns by items of slopes on `rows`, as slopes on the covariates themselves."""
        slopes = slopes / self.scales[:, None]
        for name, span in self.spans.items():
            if self.levels[name] is not None:
                # A level's effect is then its difference from the average assessor.
                slopes[:, span] -= (self.centres[span] @ slopes[:, span])[:, None]
        return slopes

    def at(self, values: Mapping[str, object]) -> Array:
        """The columns, in the user's units, at some values. The others are at their averages."""
        columns = self.centres.copy()
        for name, value in values.items():
            if name not in self.levels:
                known = list(self.levels)
                raise DataError(
                    f"The fit has no covariate {quoted(name)}; it has {listed(known)}."
                    + suggestion(name, known)
                )
            levels = self.levels[name]
            if levels is None and not isinstance(value, Real | str | np.bool_):
                raise DataError(f"{name} must be one number, not {quoted(value)}.")
            try:
                columns[self.spans[name]] = _columns(pd.Series([value], name=name), levels)[0]
            except RowError as error:
                raise DataError(f"{name}: {error.cause}") from None
        return columns


def _covariate(part: Preferences, name: str) -> pd.Series:
    table = pd.DataFrame() if part.covariates is None else part.covariates
    if name not in table:
        raise DataError(
            f"There is no covariate {quoted(name)} in the {type(part).__name__.lower()}. The "
            f"further columns are: {listed(table.columns, 20) or 'none'}."
            + suggestion(name, table.columns)
            + part.advice_on_missing_column
        )
    return table[name]


def _raw(part: Preferences, levels: Mapping[str, pd.Index | None]) -> Array:
    """A part's columns in the user's units."""
    each = []
    for name, known in levels.items():
        try:
            columns = _columns(_covariate(part, name), known)
        except RowError as error:
            raise part.error(np.array(error.rows) - 1, error.cause, name) from None
        if not isinstance(part, Rankings | Comparisons):
            first = columns[np.unique(part.assessor_codes, return_index=True)[1]]
            differs = (first[part.assessor_codes] != columns).any(axis=1)
            if differs.any():
                cause = "the assessor has another value in an earlier row."
                raise part.error(np.flatnonzero(differs), cause, name)
            columns = first
        each.append(columns)
    return np.hstack(each)


def _weights(part: Preferences) -> Array:
    return part.row_weights if isinstance(part, Rankings | Comparisons) else part.assessor_weights


def _levels(values: pd.Series) -> pd.Index | None:
    """The levels of a category, in order, or None for numbers."""
    named = isinstance(values.dtype, pd.CategoricalDtype)
    if not named and pd.to_numeric(values, errors="coerce").notna().any():
        return None
    return pd.Index(pd.factorize(values, sort=True)[1].tolist())


def _names(name: Hashable, levels: pd.Index | None) -> list[str]:
    return [str(name)] if levels is None else [f"{name}={level}" for level in levels]


def _columns(values: pd.Series, levels: pd.Index | None) -> Array:
    """One column of numbers, or an indicator of each level."""
    if levels is None:
        return tables.numbers(values, "a covariate")[:, None]
    tables.refuse((values.isna() | (values == "")).to_numpy(), values, "the cell is empty.")
    codes = positions(levels, pd.Index(values.astype(object)))
    known = listed(levels).replace("{", "{{").replace("}", "}}")
    tables.refuse(codes < 0, values, f"{{}} is not one of {known}.")
    return np.eye(len(levels))[codes]
