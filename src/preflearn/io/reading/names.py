"""A table that gives each item a name to show."""

import pandas as pd

from preflearn.errors import DataError, quoted
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.reader import table_of
from preflearn.io.reading.source import decode, load
from preflearn.io.reading.table import Table
from preflearn.io.reading.values import keyword

_NAMES = ("title", "name", "label")


def read_names(path: str, encoding: str | None = None) -> dict[str, str]:
    """Each item's name, from the first column and the one headed as names, or else the second."""
    try:
        source = load(path)
        return _names(
            table_of(source if source.is_binary else decode(source, encoding), ReadOptions())
        )
    except DataError as error:
        raise DataError(f"{path}: {error}") from None


def _names(table: Table) -> dict[str, str]:
    if len(table.names) < 2:
        raise DataError("The file needs two columns: each item, and its name.")
    key, *others = table.names
    name = next((name for name in others if keyword(name) in _NAMES), others[0])
    if keyword(key) in _NAMES and keyword(name).endswith("id"):
        key, name = name, key
    table.drop_empty([key])
    table.drop_empty([name])
    items, names = (table.labels(column).astype(str) for column in (key, name))
    clash = items.duplicated() & ~pd.concat([items, names], axis=1).duplicated()
    if clash.any():
        raise DataError(f"The item {quoted(items[clash].iloc[0])} has two names.")
    # With no header, the first item stands in its place.
    first = {table.headings[key].name: table.headings[name].name}
    return first | dict(zip(items.tolist(), names.tolist(), strict=True))
