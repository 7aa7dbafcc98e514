"""What differs between the two sides of each comparison, from the data's further columns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Preferences, tables
from preflearn.errors import DataError, RowError, listed, quoted, suggestion


def covariate_columns(part: Preferences, names: Sequence[str]) -> Array:
    """For each comparison and each name, the winner's value less the loser's."""
    if not isinstance(part, Comparisons):
        raise DataError(f"covariates describe comparisons, and these are {type(part).__name__}.")
    columns = []
    for name in names:
        differences = _differences(part, name)
        if not differences.any():
            raise DataError(f"The covariate {quoted(name)} never differs between the two sides.")
        columns.append(differences)
    return np.column_stack(columns)


def _differences(part: Comparisons, name: str) -> Array:
    table = pd.DataFrame() if part.covariates is None else part.covariates

    def numbers(column: str) -> Array:
        try:
            return tables.numbers(table[column], "a covariate")
        except RowError as error:
            raise part.error(np.array(error.rows) - 1, error.cause, column) from None

    if f"winner_{name}" in table and f"loser_{name}" in table:
        return np.asarray(numbers(f"winner_{name}") - numbers(f"loser_{name}"))
    if f"first_{name}" in table and f"second_{name}" in table:
        if not part.first.all():
            cause = f"first_{name} needs the column 'first' to say which item was first."
            raise part.error([np.argmin(part.first != 0)], cause)
        return np.asarray((numbers(f"first_{name}") - numbers(f"second_{name}")) * part.first)
    if name not in table:
        raise DataError(
            f"There is no covariate {quoted(name)}, nor winner_{name} and loser_{name}. The "
            f"further columns are: {listed(table.columns) or 'none'}."
            + suggestion(name, table.columns)
            + part.advice_on_missing_column
        )
    values = numbers(name)
    if values.any() and not values.min() < 0 < values.max():
        raise DataError(
            f"The covariate {quoted(name)} never changes sign, so it cannot be the "
            f"winner's value less the loser's. Give both, as the columns winner_{name} "
            f"and loser_{name}."
        )
    return values
