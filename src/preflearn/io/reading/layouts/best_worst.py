"""A set of items in each row, and the best and the worst of it."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Rankings, tables
from preflearn.data.ragged import offsets_of
from preflearn.data.spellings import keyword
from preflearn.errors import DataError, RowError, listed, quoted, typed
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.people import rankings_of, take_people
from preflearn.io.reading.lists import Lists, code_matrix
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import Table, codes_of

# A heading that ends in a number or a letter, such as variety_a.
_MARKED = re.compile(r"(.*?)(\d+|[a-z])")


def _propose(roles: Roles) -> Iterator[Proposal]:
    if roles.take("best") and roles.take("worst"):
        take_people(roles)
        yield Proposal("the best and worst of a set", Evidence.ROLES, roles, _read)


def _read(roles: Roles) -> Rankings:
    table = roles.table
    if roles.options.unranked not in (None, "unseen"):
        raise ValueError("The best and worst of a set say nothing of other items: they are unseen.")
    table.drop_empty([roles.taken["best"], roles.taken["worst"]])
    rows, items = _lists(table, roles).encoded(roles.options)
    table.notes.append(f"Each row ranks the set in {listed(roles.listed)}; the rest are unseen.")
    return rankings_of(roles, rows, items, "unseen")


def _lists(table: Table, roles: Roles) -> Lists:
    """Read a set of items, and the best and worst of it. The rest are tied between the two."""
    names = roles.listed or _set_columns(table, roles)
    roles.listed = names
    codes, labels = code_matrix(table, names)
    filled = codes >= 0
    marks = _marks([roles.keys[name] for name in names])
    best, worst = (
        _chosen(table.labels(roles.taken[end]), codes, labels, marks) for end in ("best", "worst")
    )
    cause = "{} is both the best and the worst."
    tables.refuse(best == worst, table.cells[roles.taken["worst"]], cause)
    lengths = filled.sum(axis=1)
    rows = np.arange(len(codes))
    # The middle of the set is tied second, and empty cells sort last.
    ranks = np.where(filled, 2, len(names) + 1)
    ranks[rows, best] = 1
    ranks[rows, worst] = lengths
    order = np.argsort(ranks, axis=1, kind="stable")
    codes, ranks = (np.take_along_axis(matrix, order, axis=1) for matrix in (codes, ranks))
    cells = pd.Series(pd.Categorical.from_codes(codes[codes >= 0], labels, validate=False))
    return Lists(offsets_of(lengths), cells, ranks[codes >= 0])


def _set_columns(table: Table, roles: Roles) -> list[str]:
    """Columns such as variety_a, variety_b and variety_c, which never repeat an item in a row."""
    groups: dict[str, list[str]] = {}
    for name in roles.free():
        if part := _MARKED.fullmatch(roles.keys[name]):
            groups.setdefault(part[1], []).append(name)
    sets = []
    for names in groups.values():
        if len(names) > 1:
            codes = np.sort(code_matrix(table, names)[0], axis=1)
            has_repeat = ((codes[:, 1:] == codes[:, :-1]) & (codes[:, 1:] >= 0)).any(axis=1)
            if has_repeat.mean() < 0.5:
                sets.append(names)
    if len(sets) != 1:
        raise DataError(
            f"{listed([roles.taken['best'], roles.taken['worst']])} are the best and worst of a "
            f"set. Name the columns that hold its items, with {typed(columns='A,B,C')}."
        )
    return sets[0]


def _marks(keys: Sequence[str]) -> dict[str, int]:
    """The column that each letter or number stands for: as the headings end, or else in turn."""
    parts = [_MARKED.fullmatch(key) for key in keys]
    marks = {key: at for at, key in enumerate(keys)}
    ends = [part[2] for part in parts if part]
    order = list(range(len(keys)))
    if len(set(ends)) == len(keys) and len({part[1] for part in parts if part}) == 1:
        # The zeros put 2 before 10.
        order.sort(key=lambda at: ends[at].zfill(9))
        marks |= {end: at for at, end in enumerate(ends)}
    letters = {chr(ord("a") + turn): at for turn, at in enumerate(order)}
    numbers = {str(turn + 1): at for turn, at in enumerate(order)}
    return letters | numbers | marks


def _chosen(column: pd.Series, codes: Array, labels: pd.Index, marks: dict[str, int]) -> Array:
    """Which of each row's items a column picks: by label, or else by letter or number."""
    words = column.cat.categories
    picked = codes_of(column)
    matches = codes == np.append(labels.get_indexer(words), -1)[picked][:, None]
    by_label = np.where((matches & (codes >= 0)).any(axis=1), matches.argmax(axis=1), -1)
    by_mark = np.array([marks.get(keyword(word), -1) for word in words] + [-1])[picked]
    by_mark[codes[np.arange(len(codes)), by_mark] < 0] = -1
    if (by_label >= 0).all() and (by_mark >= 0).all() and str(words[0]).isdecimal():
        cause = "{} could be an item or the number of a column. Give the items names."
        tables.refuse(by_label != by_mark, column, cause)
    chosen: Array = by_label if (by_label >= 0).sum() >= (by_mark >= 0).sum() else by_mark
    if (chosen < 0).any():
        invalid = np.flatnonzero(chosen < 0)
        row = invalid[0]
        cell = "an empty cell" if picked[row] < 0 else quoted(words[picked[row]])
        raise RowError(
            [row + 1], f"{cell} is not one of the row's items.", column.name, invalid + 1
        )
    return chosen


LAYOUT = Layout(_propose, Evidence.ROLES, ["rankings"], ["best", "worst"], ["columns"])
