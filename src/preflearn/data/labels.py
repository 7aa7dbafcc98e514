"""Labels of items and assessors become integers here, and are looked up here."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.errors import DataError, RowError, quoted, suggestion
from preflearn.limits import MAX_ITEMS, check_limit


def item_index(labels: Iterable[Any]) -> pd.Index:
    """Distinct item labels, in the order given."""
    if isinstance(labels, str):
        raise DataError(f"items must be a list of labels, not the text {quoted(labels)}.")
    index = labels if isinstance(labels, pd.Index) else pd.Index(list(labels), tupleize_cols=False)
    check_limit("items", len(index), MAX_ITEMS)
    if index.has_duplicates:
        raise DataError(f"The item {quoted(index[index.duplicated()][0])} is listed twice.")
    if index.hasnans:
        raise DataError("An item has no label.")
    return index.rename("item")


def encode(
    columns: Sequence[pd.Series], known: Iterable[Any] | None = None
) -> tuple[list[Array], pd.Index]:
    """Integer codes for columns that share one set of labels, and those labels.

    Without `known`, numbers are put in order and other labels keep their first appearance.
    """
    factorized = [_factorize(column) for column in columns]
    if known is not None:
        labels = item_index(known)
    else:
        first, *rest = (distinct for _, distinct in factorized)
        labels = first.append(rest).unique() if rest else first
        if pd.api.types.is_numeric_dtype(labels):
            labels = labels.sort_values()
    encoded = []
    for column, (codes, distinct) in zip(columns, factorized, strict=True):
        recode = positions(labels, distinct).astype(np.int32)
        if (recode < 0).any():
            row = int(np.argmax(recode[codes] < 0))
            label = distinct[codes[row]]
            cause = f"{quoted(label)} is not one of the items." + suggestion(label, labels)
            raise RowError([row + 1], cause, column.name)
        encoded.append(recode[codes])
    return encoded, labels


def _factorize(column: pd.Series) -> tuple[Array, pd.Index]:
    codes, distinct = pd.factorize(column)
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.astype(distinct.categories.dtype)
    blank = distinct.get_loc("") if "" in distinct else -1
    if blank >= 0 or codes.min(initial=0) < 0:
        empty = np.flatnonzero((codes < 0) | (codes == blank))
        raise RowError(empty + 1, "the cell is empty.", column.name)
    return codes, distinct


def positions(index: pd.Index, labels: Any) -> Array:
    """Where each label is in `index`, or -1.

    A file's labels are text, so 7 also finds "7", and "7" finds 7, where there is no exact match.
    """
    if not isinstance(labels, pd.Index):
        labels = pd.Index(list(labels), tupleize_cols=False)
    found: Array = index.get_indexer(labels)
    missing = found < 0
    if missing.any() and index.dtype != labels.dtype:
        text = index.map(str)
        if text.is_unique:
            found[missing] = text.get_indexer(labels[missing].map(str))
    return found


def locate(index: pd.Index, labels: Iterable[Any]) -> Array:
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
            joined = joined.append(new)
    return joined
