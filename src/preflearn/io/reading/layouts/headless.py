"""Tables with no header: ratings as MovieLens writes them, logs, and ballots after their count."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from preflearn.data import Preferences
from preflearn.errors import DataError, Remedy
from preflearn.io.reading.layouts.ballot_rules import opens_with_sizes
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.long_rows import read_long_rows
from preflearn.io.reading.numbers import are_timestamps, matrix_of
from preflearn.io.reading.roles import Roles

_HIGHEST_RATING = 10
_FEWEST_ROWS_IN_A_LOG = 20
_ROWS_LOOKED_AT = 20_000
_LISTS = ("rankings", "orderings")


def _propose(roles: Roles) -> Iterator[Proposal]:
    table = roles.table.sample()
    if any(heading.name for heading in table.headings.values()) or roles.options.column_entries:
        return
    if _are_ratings(roles):
        # MovieLens numbers its people and films. Amazon's ids are text, and come in either order.
        is_movielens = len(table.names) == 4 and not any(map(table.is_text, table.names[:2]))
        roles.taken |= zip(("assessor", "item", "rating", "time"), table.names, strict=False)
        read = partial(read_long_rows, "rating") if is_movielens else _ask_who_is_first
        yield Proposal("ratings with no header", Evidence.LABELS, roles, read)
    elif _is_a_log(roles):
        yield Proposal("a log with no header", Evidence.LABELS, roles, _ask_what_is_logged)
    elif _are_counted_ballots(roles):
        yield Proposal("ballots after their count", Evidence.LABELS, roles, _ask_if_counts)


def _are_ratings(roles: Roles) -> bool:
    table = roles.table.sample()
    if len(table.names) not in (3, 4) or any(column.hasnans for column in table.cells.values()):
        return False
    numbers = matrix_of(table, table.names)
    has_ids = not (numbers[:, :2] <= _HIGHEST_RATING).all()
    has_times = are_timestamps(numbers[:, 3:]).all()
    return bool(has_ids and has_times and (np.abs(numbers[:, 2]) <= _HIGHEST_RATING).all())


def _ask_who_is_first(roles: Roles) -> Preferences:
    rest = "rating=3,time=4" if len(roles.keys) == 4 else "rating=3"
    raise DataError("There is no header, and the third column seems to hold ratings.").trying(
        Remedy("if people come first", columns=f"assessor=1,item=2,{rest}"),
        Remedy("if items come first", columns=f"item=1,assessor=2,{rest}"),
    )


def _is_a_log(roles: Roles) -> bool:
    """Whether each pair of ids has one amount, and the first id's rows follow one another.

    Lists of three items that were sorted would repeat their first two.
    """
    table = roles.table
    if len(table.names) != 3 or len(table) < _FEWEST_ROWS_IN_A_LOG or roles.options.kind in _LISTS:
        return False
    cells = pd.DataFrame(table.cells).iloc[:_ROWS_LOOKED_AT]
    first, second, amount = table.names
    n_runs = (cells[first] != cells[first].shift()).sum()
    is_grouped = 1 < cells[first].nunique() == n_runs <= len(cells) / 2
    is_once_each = not cells[[first, second]].duplicated().any()
    numbers = matrix_of(table.sample(), [amount])
    is_large = (numbers > _HIGHEST_RATING).any() and not are_timestamps(numbers).all()
    return bool(is_grouped and is_once_each and is_large)


def _ask_what_is_logged(roles: Roles) -> Preferences:
    error = DataError("There is no header, and the rows seem to be of person, item and number.")
    raise error.trying(
        Remedy("if it counts clicks or plays", columns="assessor=1,item=2,count=3"),
        Remedy("if it is a rating", columns="assessor=1,item=2,rating=3"),
    )


def _are_counted_ballots(roles: Roles) -> bool:
    """Whether the first cell is a number, and is unlike the items that follow it."""
    table = roles.table.sample()
    numbers = matrix_of(table, table.names)
    counts = numbers[:, 0]
    if len(table.names) < 3 or not (counts == np.floor(counts)).all():
        return False
    return bool(not (numbers[:, 1:] >= counts.max()).any())


def _ask_if_counts(roles: Roles) -> Preferences:
    cause = "There is no header, and the first cell of each row seems to be a count."
    first, *rest = roles.table.names
    if opens_with_sizes(roles.table, first, rest):
        cause += " The first row is no ballot: it has the numbers of candidates and seats."
    counts = roles.table.parse(first).numbers
    role = "assessor" if (np.diff(counts) == 1).all() else "count"
    meaning = "if it is a count" if role == "count" else "if it only numbers the rows"
    raise DataError(cause).trying(Remedy(meaning, kind="orderings", columns=f"{role}=1"))


LAYOUT = Layout(_propose, Evidence.LABELS, kinds=["rankings", "orderings", "ratings"])
