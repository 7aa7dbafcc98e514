"""Rankings that take a row for each of their items, with no table of assessors by items."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Rankings, tables
from preflearn.data.labels import encode
from preflearn.data.ragged import cells_of, offsets_of, repeats, runs
from preflearn.data.rank_rows import RankRows
from preflearn.errors import Remedy, RowError, quoted
from preflearn.io.reading.items import item_column
from preflearn.io.reading.numbers import LOWER, positions_in, ranked_rows
from preflearn.io.reading.options import Better, Unranked
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import Table, codes_of
from preflearn.io.reading.weights import check_one_weight_each

# Repeats beyond this share of the rows mean that several rankings go by one name.
_MOST_SHARE_REPEATED = 0.02


def rankings_in_rows(
    roles: Roles,
    keys: list[str],
    name: str,
    unranked: Unranked | None,
    by_order: Better | None = None,
) -> Rankings:
    """A ranking for each group of rows that agree in `keys`, by the numbers in the column `name`.

    Args:
        by_order: Which way is usually better, if the numbers are not ranks from 1.
    """
    table = roles.table
    options = roles.options
    items, labels = item_column(roles)
    groups, n_groups = groups_of(table, keys)
    positions = positions_in(roles, [name], by_order or "lower")[:, 0]
    _check_no_repeats(roles, groups, items, positions)
    check_one_weight_each(table, roles, groups)
    if by_order or options.better or options.last or _count_from_zero(groups, positions, n_groups):
        rows = ranked_rows(groups, codes_of(items), positions, n_groups)
        table.notes.append(f"In {quoted(name)}, {roles.better} numbers are better.")
    else:
        column = pd.Series(positions, name=name, copy=False)
        rows = _as_given(groups, items, column, n_groups)
        table.notes.append(f"In {quoted(name)}, 1 is best.")
    keep_one_row_each(roles, groups, n_groups)
    data = Rankings.from_rows(rows, labels, unranked, assessors=roles.labels("assessor"))
    data.open_ended = options.items is None and unranked == "below"
    return data


def groups_of(table: Table, keys: list[str]) -> tuple[Array, int]:
    """For each row, the number of the group of rows with the same keys. Then how many there are."""
    (groups,), labels = encode(table.ids(keys[0]))
    for name in keys[1:]:
        (codes,), more = encode(table.ids(name))
        groups, labels = pd.factorize(cells_of(groups, codes, len(more)))
    return groups, len(labels)


def keys_apart(roles: Roles, first: str, headings: list[str]) -> list[str]:
    """`first`, and those of the segment and these headings that tell the rankings apart.

    A track, say, has a race in each season, and a judge ranks the answers to each question.
    """
    table = roles.table
    keys = [first]
    # In one ranking neither an item nor, ties apart, a place occurs twice.
    within = [roles.taken[role] for role in ("item", "rank") if role in roles.taken]
    candidates = roles.headed(headings)
    if "segment" in roles.given:
        candidates.insert(0, roles.given["segment"])
    n_distinct = _count_distinct(table, keys, within) if candidates else 0
    for name in candidates:
        if n_distinct == len(within) * len(table) or table.cells[name].hasnans:
            continue
        more = _count_distinct(table, [*keys, name], within)
        if more > (1 + _MOST_SHARE_REPEATED) * n_distinct or more == len(within) * len(table):
            keys.append(name)
            n_distinct = more
    if len(keys) > 1:
        table.notes.append(f"Rankings are told apart by {' and '.join(map(quoted, keys))}.")
    return keys


def _count_distinct(table: Table, keys: list[str], within: list[str]) -> int:
    """For each column `within`, the rows that no earlier row of their group equals, in all."""
    groups, _ = groups_of(table, keys)
    n_repeats = 0
    for name in within:
        column = table.cells[name]
        is_counted = column.notna().to_numpy()
        if name != within[0]:
            # Several may have DNF for their place.
            is_counted = ~np.isnan(table.parse(name, "a rank").numbers)
        codes, labels = pd.factorize(column)
        n_repeats += len(repeats(cells_of(groups[is_counted], codes[is_counted], len(labels))))
    return len(within) * len(table) - n_repeats


def _count_from_zero(groups: Array, ranks: Array, n_groups: int) -> bool:
    """Whether each ranking has one 0, which is then no mark of the unranked."""
    return bool((np.bincount(groups[ranks == 0], minlength=n_groups) == 1).all())


def _as_given(groups: Array, items: pd.Series, column: pd.Series, n_groups: int) -> RankRows:
    """The numbers as ranks from 1 to the number of items."""
    ranks = tables.numbers(column, "a rank", required=False)
    n = len(items.cat.categories)
    if (outside := (ranks < 1) | (ranks > n)).any():
        rows = np.flatnonzero(outside)
        cause = f"the rank {ranks[rows[0]]:g} is out of range. Ranks run from 1 (best) to {n}."
        error = RowError(rows[:1] + 1, cause, column.name, rows + 1)
        if len(np.unique(ranks[outside])) == 1:
            error.trying(Remedy("if that means no rank", missing=f"{ranks[rows[0]]:g}"))
        raise error.trying(LOWER) if (ranks[outside] >= 0).all() else error
    empty = np.isnan(ranks)
    order = np.flatnonzero(~empty) if empty.any() else slice(None)
    # Doubled, a tie's average rank is a whole number too.
    keys = cells_of(groups[order], (2 * ranks[order]).astype(np.int32), 2 * n + 1)
    if (keys[1:] < keys[:-1]).any():
        order = np.arange(len(ranks))[order][np.argsort(keys, kind="stable")]
    offsets = offsets_of(np.bincount(groups[order], minlength=n_groups))
    given = ranks[order]
    if (fraction := given != np.floor(given)).any():
        start, size = runs(groups[order], given)
        best = start - offsets[groups[order]] + 1
        wrong = np.zeros(len(ranks), dtype=bool)
        wrong[order] = fraction & (given != best + (size - 1) / 2)
        tables.refuse(wrong, column, "the rank {} is not a whole number, nor a tie's average.")
        given = np.where(fraction, best, given)
    return RankRows(offsets, codes_of(items)[order].astype(np.int32), given.astype(np.int32))


def _check_no_repeats(roles: Roles, groups: Array, items: pd.Series, positions: Array) -> None:
    """Of an item's rows in one ranking, all but the best are invalid."""
    cells = cells_of(groups, codes_of(items), len(items.cat.categories))
    if not len(repeated := repeats(cells)):
        return
    rows = np.flatnonzero(cells == repeated[0])
    order = np.lexsort((positions, cells))
    invalid = np.sort(order[1:][cells[order[1:]] == cells[order[:-1]]])
    cause = f"{quoted(items.iloc[rows[0]])} is in one ranking more than once."
    error = RowError(rows + 1, cause, items.name, invalid + 1)
    raise error.trying(*_ways_to_tell_apart(roles, groups, cells))


def _ways_to_tell_apart(roles: Roles, groups: Array, cells: Array) -> Iterator[Remedy]:
    if "contest" in roles.given:
        return
    for name in roles.free():
        rows = pd.DataFrame({"group": groups, "cell": cells, "key": roles.table.cells[name]})
        # A column that differs in most of a ranking's rows would leave one item in each part.
        is_shared = rows.duplicated(["group", "key"], keep=False).mean() > 0.5
        if is_shared and not rows.duplicated(["cell", "key"]).any():
            yield Remedy("if it tells the rankings apart", columns=f"contest={name}")


def keep_one_row_each(roles: Roles, groups: Array, n_groups: int) -> None:
    """Each group's first row stands for its ranking, with the columns that do not vary."""
    table = roles.table
    # Backwards, so that of a group's runs of rows the earliest is assigned last.
    starts = np.flatnonzero(np.append(True, groups[1:] != groups[:-1]))[::-1]
    first = np.empty(n_groups, dtype=np.int64)
    first[groups[starts]] = starts
    for name in roles.unused():
        codes = pd.factorize(table.cells[name])[0]
        if (codes != codes[first][groups]).any():
            del table.cells[name], roles.keys[name]
    table.keep(first)
