"""Columns that together hold one answer of each assessor."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import pandas as pd

from preflearn.data import Preferences
from preflearn.data.labels import item_index
from preflearn.errors import DataError
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import Table


class Question(NamedTuple):
    """A column for each item, one for each place, or a single one of lists.

    Attributes:
        is_likely: Whether the cells look like what is wanted. Rating grids, tick boxes and
            comments come in the same shapes as rankings.
    """

    title: str
    columns: list[str]
    headed_by: Literal["items", "places"] | None
    read: Callable[["Question", Roles], Preferences]
    is_likely: bool


def item_labels(table: Table, question: Question) -> pd.Index:
    """The items that head a question's columns."""
    headings = [table.headings[name] for name in question.columns]
    if not any(heading.name for heading in headings):
        return pd.Index([str(number) for number in range(1, len(headings) + 1)], name="item")
    for name, heading in zip(question.columns, headings, strict=True):
        if not heading.name:
            raise DataError(f"Column {table.names.index(name) + 1} has numbers, but no heading.")
    one_question = len({heading.question for heading in headings}) == 1
    return item_index([heading.label if one_question else heading.name for heading in headings])
