"""Labels, arrays and tables as JSON, with the arrays set aside. This is part of the saved format.

Text, numbers, truth values, None and lists stand for themselves. Anything else is an object with
one key, its tag. A tag's meaning never changes, since every release must open earlier files.
"""

import datetime as dt
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import tables
from preflearn.errors import DataError, quoted
from preflearn.limits import check_memory

_MANY_NUMBERS = 2**16


def _zone(moment: Any) -> str | None:
    """The name of a time zone that is more than an offset."""
    return getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None)


def _timestamp(text: str, zone: str | None) -> pd.Timestamp:
    return pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text)


def _datetime(text: str, zone: str | None) -> dt.datetime:
    from zoneinfo import ZoneInfo

    moment = dt.datetime.fromisoformat(text)
    return moment.astimezone(ZoneInfo(zone)) if zone else moment


def _series(values: Any, index: pd.Index, name: Any) -> pd.Series:
    return pd.Series(values, index, values.dtype, name)


def _frame(index: pd.Index, names: pd.Index, *columns: Any) -> pd.DataFrame:
    numbered = {i: pd.Series(column, dtype=column.dtype) for i, column in enumerate(columns)}
    frame = pd.DataFrame(numbered, pd.RangeIndex(len(index)))
    return frame.set_axis(index).set_axis(names, axis=1)


def _coded(dtype: str, codes: Array, distinct: list[Any]) -> Any:
    # The code -1 of a missing value picks the last.
    values = pd.Series([*distinct, None] if (codes < 0).any() else distinct, dtype=object)
    if dtype == "str":
        # Before pandas 3 there is no such type, and text stays as objects.
        values = values.astype(pd.Series([""]).dtype)
    elif dtype != "object":
        try:
            values = values.astype(dtype)
        except (ImportError, TypeError, NotImplementedError):
            # An Arrow type, where PyArrow is not installed or has no name for it.
            values = values.infer_objects()
    return values.to_numpy()[codes] if values.dtype == object else values.array[codes]


def _widened(array: Array, dtype: str) -> Array:
    if np.dtype(dtype).kind != "i":
        raise ValueError(f"{dtype} is no type of whole number")
    check_memory("Opening the saved fit", array.size * np.dtype(dtype).itemsize)
    return array.astype(dtype)


class _Column:
    """Marks the values of an index or a Series."""

    def __init__(self, values: pd.Index | pd.Series) -> None:
        self.values = values


# Tag, type, the parts that are saved, and how they are put together. Subclasses come first.
_Parts = Callable[[Any], Any]
_TAGS: list[tuple[str, type, _Parts, Callable[..., Any]]] = [
    ("float", float, lambda x: [repr(x)], float),
    ("tuple", tuple, list, lambda *parts: parts),
    ("set", frozenset, list, lambda *parts: frozenset(parts)),
    ("pairs", Mapping, lambda x: map(list, x.items()), lambda *pairs: dict(pairs)),
    ("bytes", bytes, lambda x: [x.hex()], bytes.fromhex),
    ("decimal", Decimal, lambda x: [str(x)], Decimal),
    ("fraction", Fraction, lambda x: [x.numerator, x.denominator], Fraction),
    ("uuid", UUID, lambda x: [str(x)], UUID),
    ("na", type(pd.NA), lambda _: [], lambda: pd.NA),
    ("nat", type(pd.NaT), lambda _: [], lambda: pd.NaT),
    ("timestamp", pd.Timestamp, lambda x: [x.isoformat(), _zone(x)], _timestamp),
    ("datetime", dt.datetime, lambda x: [x.isoformat(), _zone(x)], _datetime),
    ("date", dt.date, lambda x: [x.isoformat()], dt.date.fromisoformat),
    ("time", dt.time, lambda x: [x.isoformat()], dt.time.fromisoformat),
    ("nanoseconds", pd.Timedelta, lambda x: [x.value], pd.Timedelta),
    ("timedelta", dt.timedelta, lambda x: [x.days, x.seconds, x.microseconds], dt.timedelta),
    (
        "period",
        pd.Period,
        lambda x: [x.ordinal, x.freqstr],
        lambda n, f: pd.Period(ordinal=n, freq=f),
    ),
    ("interval", pd.Interval, lambda x: [x.left, x.right, x.closed], pd.Interval),
    (
        "range",
        pd.RangeIndex,
        lambda x: [x.start, x.stop, x.step, x.name],
        lambda *parts: pd.RangeIndex(*parts[:3], name=parts[3]),
    ),
    (
        "levels",
        pd.MultiIndex,
        lambda x: map(x.get_level_values, range(x.nlevels)),
        lambda *levels: pd.MultiIndex.from_arrays(levels),
    ),
    (
        "index",
        pd.Index,
        lambda x: [_Column(x), x.name],
        lambda values, name: pd.Index(values, values.dtype, name=name, tupleize_cols=False),
    ),
    ("series", pd.Series, lambda x: [_Column(x), x.index, x.name], _series),
    (
        "table",
        pd.DataFrame,
        lambda x: [x.index, x.columns, *(_Column(column) for _, column in x.items())],
        _frame,
    ),
]
_BUILDERS: dict[str, Callable[..., Any]] = {tag: build for tag, _, _, build in _TAGS} | {
    "objects": lambda shape, values: np.fromiter(values, object, len(values)).reshape(shape),
    "coded": _coded,
    "narrowed": _widened,
    "categories": pd.Categorical.from_codes,
    "zoned": lambda utc, example: pd.array(utc).tz_localize("UTC").tz_convert(example.tzinfo),
}


def encode(value: Any, keep: Callable[[Array], str]) -> Any:
    """JSON for a value. `keep` stores an array of plain numbers, and returns its name."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = pd.Series([value]).iloc[0]
    elif isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, list):
        return [part if type(part) is str else encode(part, keep) for part in value]
    if isinstance(value, Mapping) and all(type(key) is str for key in value):
        return {"record": {key: encode(part, keep) for key, part in value.items()}}
    if isinstance(value, np.ndarray) and value.dtype != object:
        return _encode_array(value, keep)
    if isinstance(value, np.ndarray):
        return {"objects": encode([list(value.shape), value.ravel().tolist()], keep)}
    if isinstance(value, _Column):
        return _encode_column(value.values, keep)
    for tag, kind, parts, _ in _TAGS:
        if isinstance(value, kind):
            return {tag: encode(list(parts(value)), keep)}
    if tables.is_table(value):
        return encode(tables.as_frame(value), keep)
    raise DataError(
        f"{quoted(value)} is a {type(value).__name__}, which a saved fit cannot hold. Use text, "
        "numbers, dates or tuples of them."
    )


def _encode_array(array: Array, keep: Callable[[Array], str]) -> Any:
    """Many small whole numbers, such as the items in a crowd's rankings, go in a smaller type."""
    if array.dtype.kind == "i" and array.size > _MANY_NUMBERS and array.min() >= 0:
        narrow = np.min_scalar_type(array.max())
        if narrow.itemsize < array.itemsize:
            return {"narrowed": [{"array": keep(array.astype(narrow))}, array.dtype.name]}
    return {"array": keep(array)}


def _encode_column(column: pd.Index | pd.Series, keep: Callable[[Array], str]) -> Any:
    dtype = column.dtype
    array = column.array
    if isinstance(dtype, pd.CategoricalDtype):
        return {"categories": encode([array.codes, dtype.categories, dtype.ordered], keep)}
    if isinstance(dtype, pd.DatetimeTZDtype):
        utc = array.tz_convert(None).to_numpy()
        return {"zoned": encode([utc, pd.Timestamp(0, tz=dtype.tz)], keep)}
    if isinstance(dtype, np.dtype) and pd.api.types.infer_dtype(column, skipna=False) != "string":
        return encode(column.to_numpy(), keep)
    codes, distinct = pd.factorize(column)
    return {"coded": encode([str(dtype), codes.astype(np.int32), distinct.tolist()], keep)}


def decode(value: Any, fetch: Callable[[str], Array]) -> Any:
    """The value that `encode` was given. `fetch` returns an array by its name."""
    if isinstance(value, list):
        return [part if type(part) is str else decode(part, fetch) for part in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag == "array":
        return fetch(content)
    if tag == "record":
        return {key: decode(part, fetch) for key, part in content.items()}
    return _BUILDERS[tag](*decode(content, fetch))
