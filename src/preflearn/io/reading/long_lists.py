"""Rows that each list hundreds or thousands of items, best first, under no header.

They become one column of lists. With a column for each place, one long row would make all long.
"""

import json
import re
from collections.abc import Sequence

import pyarrow as pa

from preflearn.errors import DataError, Remedy
from preflearn.io.reading.body import Dialect
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.roles import is_role_name
from preflearn.io.reading.rows import each_row, trimmed
from preflearn.io.reading.spelled import spelled_table
from preflearn.io.reading.table import Heading, Table
from preflearn.io.reading.values import is_number, tidy_all

_MOST_PLACES = 100
_MOST_COLUMNS_BEFORE = 20
_SPAN = re.compile(r"(\d+)-(\d*)")


def read_long_lists(
    content: bytes, dialect: Dialect, head: Sequence[list[str]], note: str, options: ReadOptions
) -> Table | None:
    """The table, or None if the file is not of this kind or the options say otherwise."""
    entries = [part.strip() for entry in options.column_entries for part in entry.split(",")]
    spans = [_SPAN.fullmatch(entry) for entry in entries if "=" not in entry]
    if options.kind not in (None, "orderings") or len(spans) > 1 or None in spans:
        return None
    start = _start_of_lists([row for row in map(trimmed, head) if row])
    if start is None or all(len(row) <= _MOST_PLACES for row in each_row(content, dialect)):
        return None
    if span := next(iter(spans), None):
        places = slice(max(int(span[1]), 1) - 1, int(span[2]) if span[2] else None)
    elif start:
        raise DataError(
            f"Each row seems to list items from column {start + 1} on, since no cell before that "
            "recurs further along a row."
        ).trying(Remedy("if the lists start there, best first", columns=f"{start + 1}-"))
    else:
        places = slice(0, None)
    if places.start > _MOST_COLUMNS_BEFORE:
        return None
    names = [*(f"column {at + 1}" for at in range(places.start)), "ranking"]
    rows = [_folded(tidy_all(row), places) for row in each_row(content, dialect)]
    columns = [pa.chunked_array([cells], pa.large_string()) for cells in zip(*rows, strict=True)]
    notes = [note, "There is no header row. The list of items in each row is its 'ranking'."]
    return spelled_table(columns, {name: Heading(name, name) for name in names}, notes)


def _start_of_lists(rows: Sequence[list[str]]) -> int | None:
    """The first column whose cells recur further along, if all rows are lists from there on."""
    if len(rows) < 2 or not all(map(all, rows)):
        return None
    top = rows[0]
    is_plain_table = len(top) <= _MOST_PLACES and len(set(map(len, rows))) == 1
    if is_plain_table or _may_be_ranks(rows) or any(map(is_role_name, top[:_MOST_COLUMNS_BEFORE])):
        return None
    # Files that were joined repeat their header.
    below = set().union(*(row for row in rows if row != top))
    if "NA" in below:
        return None
    furthest: dict[str, int] = {}
    for row in rows:
        furthest |= {cell: at for at, cell in enumerate(row) if at > furthest.get(cell, 0)}
    recurring = (
        at
        for at in range(_MOST_COLUMNS_BEFORE)
        if any(furthest.get(row[at], 0) > at for row in rows if at < len(row))
    )
    start = next(recurring, None)
    if start is None or below.isdisjoint(top[start:]):
        return None
    # A list with a repeat is a fault, which is reported later. Many are another kind of table.
    n_repeating = sum(len(set(row[start:])) < len(row[start:]) for row in rows)
    return None if 2 * n_repeating > len(rows) else start


def _may_be_ranks(rows: Sequence[list[str]]) -> bool:
    """Numbers are items only in rows of unequal length, which do not open with a count or an id."""
    row = rows[1]
    return is_number(row[-1]) and (is_number(row[0]) or len(set(map(len, rows))) == 1)


def _folded(row: list[str], places: slice) -> list[str | None]:
    before = [*row[: places.start], *[""] * (places.start - len(row))]
    items = row[places]
    return [*(cell or None for cell in before), json.dumps(items) if items else None]
