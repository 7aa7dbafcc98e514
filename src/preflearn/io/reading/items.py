"""One list of items for all the columns that name them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from preflearn.data.labels import encode, item_index
from preflearn.io.reading.options import ReadOptions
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
