"""A column for each item, with its rating or its count of clicks in each row."""

import numpy as np
import pandas as pd

from preflearn.data import Clicks, Preferences, Ratings
from preflearn.errors import DataError, listed
from preflearn.io.reading.items import declared_items
from preflearn.io.reading.layouts.wide.question import Question, item_labels
from preflearn.io.reading.numbers import ratings_in
from preflearn.io.reading.roles import Roles


def read_amounts(question: Question, roles: Roles) -> Preferences:
    table = roles.table
    kind = Ratings if roles.options.kind == "ratings" else Clicks
    if "count" in roles.taken:
        raise DataError(f"{kind.__name__} need a row for each assessor, so cannot have counts.")
    items = item_labels(table, question)
    table.notes.append(f"{kind.__name__}: {listed(items, 3)} are the items.")
    if kind is Ratings:
        cells = ratings_in(roles, question.columns)
        rows, columns = np.nonzero(~np.isnan(cells))
    else:
        cells = np.column_stack([table.numbers(name, "a count") for name in question.columns])
        rows, columns = np.nonzero(np.nan_to_num(cells))
    # Every column that stays is repeated for each item.
    for name in question.columns[1:]:
        del table.cells[name]
    table.keep(rows)
    people = roles.labels("assessor")
    long = {
        "assessor": rows if people is None else people,
        "item": pd.Categorical.from_codes(columns, items, validate=False),
        "rating" if kind is Ratings else "count": cells[rows, columns],
    }
    if "time" in roles.taken:
        long["time"] = table.time(roles.taken["time"])
    declared = declared_items(roles.options)
    data = kind(long, items if declared is None else declared)
    data.anonymous = people is None
    return data
