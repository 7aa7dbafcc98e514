"""A table of items that are not to be recommended, to anyone or to some people."""

import pandas as pd

from preflearn.errors import DataError, listed
from preflearn.io.reading.opening import open_source, table_of
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.roles import is_usual_name
from preflearn.io.reading.table import Table


def read_exclusions(path: str, encoding: str | None = None) -> pd.DataFrame:
    """A column `item` and, if the file has one, `assessor`."""
    try:
        options = ReadOptions(encoding=encoding)
        return _exclusions(table_of(open_source(path, options), options))
    except DataError as error:
        raise DataError(f"{path}: {error}") from None


def _exclusions(table: Table) -> pd.DataFrame:
    item = _headed("item", table.names)
    if item is None and len(table.names) == 1:
        (only,) = table.names
        # With no header, the first item stands in its place.
        return pd.DataFrame({"item": [table.headings[only].name, *table.labels(only).dropna()]})
    if item is None:
        raise DataError(f"Head the column of items 'item'. The columns are {listed(table.names)}.")
    columns = {"item": item}
    if assessor := _headed("assessor", [name for name in table.names if name != item]):
        columns["assessor"] = assessor
    table.drop_empty([item])
    return pd.DataFrame({role: table.labels(name) for role, name in columns.items()})


def _headed(role: str, names: list[str]) -> str | None:
    return next((name for name in names if is_usual_name(role, name)), None)
