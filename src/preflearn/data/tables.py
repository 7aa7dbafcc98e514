"""Columns of a user's table, checked and turned into arrays."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.errors import DataError, RowError, listed, quoted
from preflearn.limits import MAX_COUNT

if TYPE_CHECKING:
    from narwhals.typing import IntoDataFrame

# A pandas, Polars or Arrow table, a dict of columns or a list of records.
TableLike: TypeAlias = "pd.DataFrame | IntoDataFrame | Mapping[str, object] | list[object]"

LARGEST_EXACT_FLOAT = 2**53
THOUSANDS_OR_DECIMALS = (
    "{} could have thousands or decimals. Save the numbers with no thousands separator."
)
_HAS_BLOCKS = int(pd.__version__.partition(".")[0]) >= 3
_TRUTH = {"true": True, "yes": True, "1": True, "1.0": True}
_TRUTH |= {"false": False, "no": False, "0": False, "0.0": False, "": False}


def is_table(value: object) -> bool:
    """Whether `value` has named columns. The tables of the various libraries share no class."""
    return isinstance(value, Mapping) or hasattr(value, "columns")


def as_frame(table: TableLike) -> pd.DataFrame:
    """A pandas, Polars or Arrow table, a dict of columns or a list of records, as pandas."""
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, Mapping | list):
        try:
            return _from_python(table)
        except ValueError as error:
            raise DataError(f"The columns do not make a table: {error}") from None
    import narwhals

    try:
        frame = narwhals.from_native(table, eager_only=True)
    except TypeError:
        raise DataError(
            f"Expected a pandas, Polars or Arrow table, not {type(table).__name__}. "
            "For a file, use preflearn.read."
        ) from None
    converted = frame.to_pandas()
    for name in _rounded_columns(converted):
        if frame.schema[name].is_integer():
            empty = frame[name].is_null().to_numpy()
            converted[name] = pd.arrays.IntegerArray(frame[name].fill_null(0).to_numpy(), empty)
    return converted


def quick_frame(columns: list[Any], names: pd.Index, index: pd.Index | None = None) -> pd.DataFrame:
    """A table of NumPy or pandas arrays. The usual checks take longer than a recommendation."""
    rows = pd.RangeIndex.from_range(range(len(columns[0]))) if index is None else index
    usual = (np.ndarray, pd.arrays.ArrowStringArray)
    if not (_HAS_BLOCKS and all(isinstance(column, usual) for column in columns)):
        return pd.DataFrame(dict(zip(names, columns, strict=True)), rows, copy=False)
    blocks = [
        (column[None] if isinstance(column, np.ndarray) else column, np.array([place]))
        for place, column in enumerate(columns)
    ]
    return pd.api.internals.create_dataframe_from_blocks(blocks, rows, names.view())


def _from_python(table: Mapping[str, object] | list[object]) -> pd.DataFrame:
    frame = pd.DataFrame(table)
    if rounded := _rounded_columns(frame):
        given = pd.DataFrame(table, dtype=object)
        for name in rounded:
            if pd.api.types.infer_dtype(given[name]) in ("integer", "integer-na"):
                empty = given[name].isna().to_numpy()
                frame[name] = given[name].where(~empty, None)
    return frame


def _rounded_columns(frame: pd.DataFrame) -> list[str]:
    """Columns that may have been 64-bit ids, since beside an empty cell integers become floats."""
    floats = frame.select_dtypes(np.float64)
    return list(floats.columns[(floats.abs() >= LARGEST_EXACT_FLOAT).any()])


def long_table(table: TableLike, kind: str, required: Sequence[str]) -> pd.DataFrame:
    """A table with at least one row, and each of the required columns."""
    frame = as_frame(table)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise DataError(f"There are two columns named {quoted(repeated)}.")
    missing = [name for name in required if name not in frame.columns]
    if missing:
        raise DataError(
            f"{kind} need the columns {listed(required)}, and {listed(missing)} is missing. "
            f"The table has {listed(frame.columns, 12) or 'none'}."
        )
    if not len(frame):
        raise DataError(f"There are no {kind.lower()}: the table has no rows.")
    return frame


def refuse(bad: Array, column: pd.Series, cause: str) -> None:
    """Raise for the first row flagged `bad`. `{}` in `cause` stands for its value."""
    if bad.any():
        rows = np.flatnonzero(bad) + 1
        raise RowError(rows[:1], cause.format(quoted(column.iloc[rows[0] - 1])), column.name, rows)


def numbers(column: pd.Series, what: str, *, required: bool = True) -> Array:
    """A column as floats, with NaN for an empty cell. `what` names one value: 'a rank'."""
    if pd.api.types.is_numeric_dtype(column):
        values: Array = column.to_numpy(dtype=np.float64, na_value=np.nan)
    else:
        codes, distinct = pd.factorize(column)
        text = pd.Series(distinct.astype(object), dtype=object).map(str).str.strip()
        parsed = pd.to_numeric(text, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
        # The code of an empty cell is -1, and so picks what is appended.
        unreadable = np.append(np.isnan(parsed) & (text != "").to_numpy(), False)
        refuse(unreadable[codes], column, f"{{}} is text, and {what} must be a number.")
        refuse(np.append(_may_have_thousands(text), False)[codes], column, THOUSANDS_OR_DECIMALS)
        values = np.append(parsed, np.nan)[codes]
    refuse(np.isinf(values), column, f"{{}} is not {what}.")
    if required:
        refuse(np.isnan(values), column, f"the cell is empty, and needs {what}.")
    return values


def _may_have_thousands(texts: pd.Series) -> Array:
    """Such as 1.200 beside 950, where no other number shows that a point marks decimals."""
    has_point = texts.str.contains(".", regex=False).to_numpy(dtype=bool)
    either_way = texts[has_point].str.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}").all()
    return np.asarray(has_point & (either_way and (texts[~has_point] != "").any()))


def amounts(column: pd.Series) -> Array:
    """A column of counts that may be fractions."""
    values = numbers(column, "a count")
    refuse(values < 0, column, "the count {} is negative.")
    refuse(values > MAX_COUNT, column, f"the count {{}} is past the limit of {MAX_COUNT:,}.")
    if not values.any():
        raise DataError("Every count is zero, so there are no data.")
    return values


def whole_counts(column: pd.Series) -> Array:
    """A column of counts of people or games."""
    values = amounts(column)
    refuse(values != np.floor(values), column, "the count {} is not a whole number.")
    return values.astype(np.int64)


def truths(column: pd.Series) -> Array:
    """A column of true and false. An empty cell is false."""
    if column.dtype == bool:
        return np.array(column)
    codes, distinct = pd.factorize(column)
    meanings = [_TRUTH.get(str(value).strip().lower()) for value in distinct]
    meanings.append(False)  # The code of an empty cell is -1.
    unknown = np.array([meaning is None for meaning in meanings])
    refuse(unknown[codes], column, "{} is neither true nor false.")
    flags: Array = np.array(meanings, dtype=bool)[codes]
    return flags


def beside(values: object, name: str, n_rows: int) -> pd.Series:
    """Values given beside a table, one for each of its rows."""
    column = pd.Series(values, name=name).reset_index(drop=True)
    if len(column) != n_rows:
        raise DataError(f"{name} has {len(column):,} values, for {n_rows:,} rows.")
    return column


def moments(time: pd.Series) -> Array:
    """A time column as numbers or as datetime64, which compare in order of time."""
    if pd.api.types.is_numeric_dtype(time):
        return numbers(time, "a time")
    numeric = pd.to_numeric(time, errors="coerce") if time.dtype.kind != "M" else None
    if numeric is not None and numeric.notna().all():
        return np.asarray(numeric, dtype=np.float64)
    dates = pd.to_datetime(time, errors="coerce", format="ISO8601", utc=True)
    refuse(dates.isna().to_numpy(), time, "{} is not a number or a date of the form 2024-12-31.")
    return np.asarray(dates.dt.tz_localize(None))
