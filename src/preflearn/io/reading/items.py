"""One list of items for all the columns that name them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from preflearn.data.labels import encode, item_index, locate
from preflearn.data.rank_rows import RankRows
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import Table, texts_of
from preflearn.io.reading.values import tidy

# Any whole number of so many digits fits in 64 bits.
_MOST_DIGITS = 18


def declared_items(options: ReadOptions) -> pd.Index | None:
    """The `items` option, where one text may list them all, as in the shell."""
    if options.items is None:
        return None
    items = options.items.split(",") if isinstance(options.items, str) else options.items
    return item_index([tidy(item) if isinstance(item, str) else item for item in items])


def shared_labels(
    columns: Sequence[pd.Series], options: ReadOptions
) -> tuple[list[pd.Series], pd.Index]:
    """Columns as categoricals of the same items. Items that are all numbers are put in order."""
    encoded, items = encode(columns, declared_items(options))
    if options.items is None and pd.api.types.is_string_dtype(items):
        texts = items.tolist()
        if "".join(texts).isdecimal() and max(map(len, texts)) <= _MOST_DIGITS:
            order = np.argsort(np.array(list(map(int, texts))), kind="stable")
            if (np.diff(order) != 1).any():
                recode = np.argsort(order).astype(np.int32)
                encoded = [recode.take(codes) for codes in encoded]
                items = items[order]
    dtype = pd.CategoricalDtype(items)
    coded = [
        pd.Series(pd.Categorical.from_codes(codes, dtype=dtype, validate=False), name=column.name)
        for codes, column in zip(encoded, columns, strict=True)
    ]
    return coded, items


def name_column(roles: Roles, ids: str) -> str | None:
    """The column of names that goes with one of ids, as winner_name does with winner_id."""
    key = roles.keys[ids]
    if not key.endswith("id"):
        return None
    stem = key.removesuffix("id")
    return next(iter(roles.headed(stem + ending for ending in ("name", "text", "title"))), None)


def by_name(table: Table, ids: Sequence[str], names: Sequence[str]) -> list[pd.Series]:
    """Columns of ids with each id's name in its place. A name that is shared gains the id."""
    encoded, labels = encode([table.labels(name) for name in ids])
    found = np.full(len(labels), None, dtype=object)
    for codes, name in zip(encoded, names, strict=True):
        name_codes, texts = texts_of(table.labels(name))
        rows = np.flatnonzero(name_codes >= 0)
        latest = np.full(len(labels), -1)
        latest[codes[rows]] = name_codes[rows]
        found[latest >= 0] = texts.astype(str).to_numpy()[latest[latest >= 0]]
    keys = pd.Series(labels.astype(str))
    shown = pd.Series(found).fillna(keys).astype(str)
    dtype = pd.CategoricalDtype(shown.mask(shown.duplicated(keep=False), shown + " (" + keys + ")"))
    return [
        pd.Series(pd.Categorical.from_codes(codes, dtype=dtype, validate=False), name=name)
        for codes, name in zip(encoded, ids, strict=True)
    ]


def item_column(roles: Roles) -> tuple[pd.Series, pd.Index]:
    """The column of the role `item`, by the names in that of `label` if there is one."""
    table = roles.table
    names = [roles.taken["item"]]
    label = roles.take("label")
    columns = by_name(table, names, [label]) if label else table.ids(*names)
    (column,), items = shared_labels(columns, roles.options)
    return column, items


def as_declared(rows: RankRows, items: pd.Index, options: ReadOptions) -> tuple[RankRows, pd.Index]:
    """The same rows over the items that the options list, if they do."""
    if (declared := declared_items(options)) is None:
        return rows, items
    return rows._replace(entries=locate(declared, items).astype(np.int32)[rows.entries]), declared
