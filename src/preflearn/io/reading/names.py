"""A table that gives each item a name to show."""

from collections.abc import Hashable, Iterable

import pandas as pd

from preflearn.data.spellings import keyword
from preflearn.errors import DataError, quoted
from preflearn.io.reading.opening import open_source, table_of
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.roles import names_an_item
from preflearn.io.reading.table import Table

_NAMES = ("title", "name", "label")


def read_names(
    path: str, encoding: str | None = None, items: Iterable[Hashable] = ()
) -> dict[str, str]:
    """Each item's name, from the column that holds the `items` and the one headed as names."""
    try:
        options = ReadOptions(encoding=encoding)
        table = table_of(open_source(path, options), options)
        return _names(table, set(map(str, items)))
    except DataError as error:
        raise DataError(f"{path}: {error}") from None


def as_items(labels: pd.Series, items: set[str]) -> pd.Series:
    """Labels as text, with 7.0 as 7 where only that is an item. Pandas often saves ids so."""
    texts = labels.astype(str)
    whole = texts.str.removesuffix(".0")
    return texts.mask(whole.isin(items) & ~texts.isin(items), whole)


def _columns(table: Table, items: set[str]) -> tuple[str, str]:
    """The column of items, and that of their names."""
    ids = [name for name in table.names if keyword(name).endswith("id")]
    headed = [name for name in table.names if keyword(name) in _NAMES]
    # A lone "title" holds the names, unless it comes first and no column is of ids.
    is_lone_title = len(headed) == 1 and (ids or headed[0] != table.names[0])
    titles = headed if is_lone_title else []

    def fitness(name: str) -> tuple[bool, int, bool, bool]:
        # Row numbers may match the items by chance, so a heading such as movieId counts for more.
        found = len(
            items.intersection(as_items(table.labels(name).dropna().drop_duplicates(), items))
        )
        is_item_id = name in ids and names_an_item(name)
        return is_item_id and found > 0, found, is_item_id, name in ids

    key = max((name for name in table.names if name not in titles), key=fitness)
    others = [name for name in table.names if name != key]
    texts = [name for name in others if names_an_item(name) and name not in ids]
    by_preference = [*(name for name in headed if name != key), *texts, *others]
    return key, by_preference[0]


def _names(table: Table, items: set[str]) -> dict[str, str]:
    if len(table.names) < 2:
        raise DataError("The file needs two columns: each item, and its name.")
    key, name = _columns(table, items)
    table.drop_empty([key])
    table.drop_empty([name])
    keys = as_items(table.labels(key), items)
    names = table.labels(name).astype(str)
    clash = keys.duplicated() & ~pd.concat([keys, names], axis=1).duplicated()
    if clash.any():
        raise DataError(f"The item {quoted(keys[clash].iloc[0])} has two names.")
    # With no header, the first item stands in its place.
    first = {table.headings[key].name: table.headings[name].name}
    return first | dict(zip(keys.tolist(), names.tolist(), strict=True))
