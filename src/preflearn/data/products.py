"""Products that are put on an imagined market, described as those of a study were."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Sparse
from preflearn.data import Dataset, tables
from preflearn.data.attributes import (
    NONE,
    are_empty,
    are_none,
    check_columns,
    design_of,
    profiles_of,
)
from preflearn.data.labels import item_index, locate, several
from preflearn.data.spellings import keyword
from preflearn.errors import DataError, RowError, listed

_NAMES = ("item", "product", "name")


class Products(NamedTuple):
    """`design` is products by the study's items, and turns their utilities into the products'."""

    names: pd.Index
    design: Sparse

    @classmethod
    def of(cls, data: Dataset, products: Any) -> Self:
        """From some items, None for all of them, or a table with a column for each attribute."""
        if data.attributes:
            return cls(*_described(data, products))
        if products is None:
            products = data.items
        elif tables.is_table(products):
            products = _names(tables.as_frame(products))
        codes = locate(data.items, item_index(several(products)))[:, None]
        if not len(codes):
            raise DataError("There are no products: the list is empty.")
        return cls(data.items[codes[:, 0]], design_of(codes, np.ones(codes.shape), len(data.items)))


def _names(frame: pd.DataFrame) -> pd.Index:
    """The column that names the products, or else the index."""
    columns = {keyword(name): column for name, column in frame.items()}
    names = next((columns[name] for name in _NAMES if name in columns), frame.index)
    return pd.Index(names, name="item")


def _described(data: Dataset, products: Any) -> tuple[pd.Index, Sparse]:
    attributes = data.attributes
    names = [attribute.name for attribute in attributes if attribute != NONE]
    if products is None or not (tables.is_table(products) or _are_records(products)):
        raise DataError(
            f"Give a table with a row for each product, and the columns {listed(names, 20)}."
        )
    frame = tables.long_table(products, "Products", []).rename(columns=str)
    check_columns(frame, names)
    labels = _names(frame.drop(columns=names))
    frame = frame.reset_index(drop=True)
    none = are_none(frame, names)
    if none.any() and NONE not in attributes:
        cause = "this is the none alternative, which the study did not offer."
        raise RowError([int(np.argmax(none)) + 1], cause)
    for name in names:
        tables.refuse(are_empty(frame[name]) & ~none, frame[name], "the cell is empty.")
    profiles = profiles_of(frame, attributes, none)
    entries = locate(data.items, profiles.items)[profiles.entries]
    return labels, design_of(entries, profiles.values, len(data.items))


def _are_records(products: object) -> bool:
    return isinstance(products, list) and all(map(tables.is_table, products))
