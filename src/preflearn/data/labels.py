"""Labels of items and assessors become integers here, and are looked up here."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar, overload

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.errors import DataError, RowError, quoted, suggestion
from preflearn.limits import MAX_ITEMS, check_limit

Label = TypeVar("Label")

EMPTY_CELL = "the cell is empty."
# If the labels are in order, all of them usually show up within so many cells for each.
_CELLS_PER_LABEL = 50
# Ids index a table directly if that has at most so many entries for each cell.
_MOST_TABLE_PER_CELL = 4


def item_index(labels: Iterable[Hashable]) -> pd.Index:
    """Distinct item labels, in the order given."""
    if isinstance(labels, str):
        raise DataError(f"items must be a list of labels, not the text {quoted(labels)}.")
    if isinstance(labels, set | frozenset):
        labels = sorted(labels, key=lambda label: (str(type(label)), label))
    index = labels if isinstance(labels, pd.Index) else pd.Index(list(labels), tupleize_cols=False)
    check_limit("items", len(index), MAX_ITEMS)
    if index.has_duplicates:
        raise DataError(f"The item {quoted(index[index.duplicated()][0])} is listed twice.")
    if index.hasnans:
        raise DataError("An item has no label.")
    return index.rename("item")


def encode(
    columns: Sequence[pd.Series], known: Iterable[Hashable] | None = None
) -> tuple[list[Array], pd.Index]:
    """Integer codes for columns that share one set of labels, and those labels.

    Without `known`, numbers are put in order and other labels keep their first appearance.
    """
    if known is not None:
        labels = item_index(known)
        return [_recode(column, *_factorize(column, labels), labels) for column in columns], labels
    if len(columns) > 1 and (encoded := _encoded_by_arrow(columns)) is not None:
        return encoded
    factorized = [_factorize(column) for column in columns]
    first, *rest = (distinct for _, distinct in factorized)
    labels = _appended(first, rest).unique() if rest else first
    if pd.api.types.is_numeric_dtype(labels) and not labels.is_monotonic_increasing:
        labels = labels.sort_values()
    pairs = zip(columns, factorized, strict=True)
    return [_recode(column, *found, labels) for column, found in pairs], labels


def _encoded_by_arrow(columns: Sequence[pd.Series]) -> tuple[list[Array], pd.Index] | None:
    """`encode` in one pass, if Arrow holds the columns as text and none has an empty cell."""
    dtype = columns[0].dtype
    is_text = isinstance(dtype, pd.StringDtype) and dtype.storage != "python"
    if not (is_text and all(column.dtype == dtype and len(column) for column in columns)):
        return None
    import pyarrow as pa

    chunks = [column.array.__arrow_array__().chunks for column in columns]
    encoded = pa.chunked_array([chunk for own in chunks for chunk in own]).dictionary_encode()
    distinct = encoded.chunk(0).dictionary
    if encoded.null_count or distinct.index("").as_py() >= 0:
        return None
    codes = np.concatenate([chunk.indices for chunk in encoded.chunks])
    ends = np.cumsum([len(column) for column in columns])
    return np.split(codes, ends[:-1]), pd.Index(dtype.__from_arrow__(distinct))


def _appended(first: pd.Index, rest: list[pd.Index]) -> pd.Index:
    """Labels end to end. Pandas would make floats of signed and unsigned 64-bit ids."""
    joined = first.append(rest)
    if joined.dtype.kind == "f" and all(index.dtype.kind in "iu" for index in (first, *rest)):
        return pd.Index([label for index in (first, *rest) for label in index.tolist()])
    return joined


def _recode(column: pd.Series, codes: Array, distinct: pd.Index, labels: pd.Index) -> Array:
    """Positions in `distinct` as positions in `labels`."""
    if distinct is labels or (distinct.dtype == labels.dtype and distinct.equals(labels)):
        return codes.astype(np.int32, copy=not codes.flags.owndata)
    recode = positions(labels, distinct).astype(np.int32)
    if (recode < 0).any():
        rows = np.flatnonzero(recode[codes] < 0)
        label = distinct[codes[rows[0]]]
        cause = f"{quoted(label)} is not one of the items." + suggestion(label, labels)
        raise RowError(rows[:1] + 1, cause, column.name, rows + 1)
    return recode.take(codes, mode="clip")


def _factorize(column: pd.Series, known: pd.Index | None = None) -> tuple[Array, pd.Index]:
    """Codes, and the distinct labels. An empty cell is an error."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.array.codes
        distinct = column.cat.categories
        ready = (known is not None and distinct.equals(known)) or is_in_order(codes, len(distinct))
        if not ready and codes.min(initial=0) >= 0:
            codes, used = pd.factorize(codes)
            distinct = distinct[used]
    elif isinstance(column.dtype, np.dtype) and (size := _table_size(numbers := column.to_numpy())):
        used = np.zeros(size, dtype=bool)
        used[numbers] = True
        codes = (np.cumsum(used, dtype=np.int32) - 1).take(numbers, mode="clip")
        return codes, pd.Index(np.flatnonzero(used).astype(numbers.dtype, copy=False), copy=False)
    else:
        codes, distinct = pd.factorize(column)
    blank = np.asarray(distinct == "" if distinct.dtype.kind == "O" else False, dtype=bool)
    if blank.any() or codes.min(initial=0) < 0:
        empty = np.flatnonzero((codes < 0) | np.isin(codes, np.flatnonzero(blank)))
        raise RowError(empty + 1, EMPTY_CELL, column.name)
    return codes, distinct


def is_in_order(codes: Array, n_labels: int) -> bool:
    """Whether codes first appear as 0, 1, 2, ... Few labels all show up early."""
    highest = np.append(-1, np.maximum.accumulate(codes[: _CELLS_PER_LABEL * n_labels]))
    return bool(highest[-1] == n_labels - 1 and (np.diff(highest) <= 1).all())


def _table_size(numbers: Array) -> int:
    """The size of a table that these ids can index, which is faster than hashing them, or 0."""
    if numbers.dtype.kind != "i" or not len(numbers) or numbers.min() < 0:
        return 0
    size = int(numbers.max()) + 1
    return size if size <= _MOST_TABLE_PER_CELL * len(numbers) else 0


def positions(index: pd.Index, labels: Iterable[Hashable]) -> Array:
    """Where each label is in `index`, or -1.

    A file's labels are text, so 7 also finds "7", and "7" finds 7, where there is no exact match.
    """
    wanted = labels if isinstance(labels, pd.Index) else pd.Index(list(labels), tupleize_cols=False)
    found: Array = index.get_indexer(wanted)
    missing = found < 0
    if missing.any() and _may_differ_in_type(index, wanted):
        text = index.map(str)
        if text.is_unique:
            found[missing] = text.get_indexer(wanted[missing].map(str))
    return found


@overload
def several(labels: Iterable[Label]) -> list[Label]: ...
@overload
def several(labels: Label | Iterable[Label]) -> list[Label]: ...
def several(labels: object) -> Sequence[object]:
    """Some labels, or one, as a list."""
    if isinstance(labels, Iterable) and not isinstance(labels, str):
        return list(labels)
    return [labels]


def _may_differ_in_type(a: pd.Index, b: pd.Index) -> bool:
    if a.dtype != b.dtype:
        return True
    return bool(a.dtype == object and not a.inferred_type == b.inferred_type == "string")


def locate(index: pd.Index, labels: Iterable[Hashable]) -> Array:
    """Like `positions`, but an unknown label is an error that names it."""
    labels = list(labels)
    found = positions(index, labels)
    if (found < 0).any():
        label = labels[int(np.argmax(found < 0))]
        raise DataError(f"There is no {index.name} {quoted(label)}." + suggestion(label, index))
    return found


def union(indexes: Sequence[pd.Index]) -> pd.Index:
    """Every label of several indexes, once, in order of first appearance."""
    joined, *rest = indexes
    for index in rest:
        new = index[positions(joined, index) < 0]
        if len(new):
            joined = _appended(joined, [new])
    return joined
