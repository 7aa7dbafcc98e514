"""A square table of how often each item beat each other."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from preflearn.data import Comparisons, tables
from preflearn.errors import DataError, Remedy
from preflearn.io.reading.items import declared_items
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.roles import Roles

_FEWEST_ITEMS = 3


def _propose(roles: Roles) -> Iterator[Proposal]:
    table = roles.table
    first, *names = table.names
    is_square = len(table) == len(names) >= _FEWEST_ITEMS
    if is_square and set(table.labels(first).astype(str)) == set(names):
        roles.listed = table.names
        yield Proposal("a table of wins", Evidence.SIGNATURE, roles, _read)


def _read(roles: Roles) -> Comparisons:
    table = roles.table
    first, *names = table.names
    options = roles.options
    cause = "Rows and columns have the same items, so this seems to be a table of wins."
    if options.kind is None and options.better is None:
        raise DataError(cause).trying(
            Remedy("if a cell counts the wins of its row", better="higher"),
            Remedy("if a cell counts the wins of its column", better="lower"),
        )
    own = pd.Index(names).get_indexer(table.labels(first).astype(str))
    counts = np.zeros((len(names), len(names)))
    for at, name in enumerate(names):
        column = table.numbers(name, "a count").fillna(0).mask(own == at, 0)
        counts[own, at] = tables.whole_counts(column) if column.any() else 0
    by_row = roles.direction("higher") == "higher"
    winners, losers = np.nonzero(counts if by_row else counts.T)
    table.notes.append(f"Each cell counts the wins of its {'row' if by_row else 'column'}.")
    table.rows = None
    items = pd.Index(names)
    wins = counts[winners, losers] if by_row else counts[losers, winners]
    declared = declared_items(options)
    columns = {"winner": items[winners], "loser": items[losers], "count": wins}
    return Comparisons(columns, items if declared is None else declared)


LAYOUT = Layout(_propose, Evidence.SIGNATURE, kinds=["comparisons"])
