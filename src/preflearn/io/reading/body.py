"""The rows of a CSV file below its header, as columns of text that pyarrow has parsed."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from preflearn.errors import DataError, RowError
from preflearn.io.reading.table import NO_ROWS
from preflearn.limits import check_memory

TOO_WIDE = "it has more cells than the header. Put quotes around a cell that holds a separator."
NEVER_CLOSED = "a quotation mark opens a cell and is never closed."

# A thread parses a block at a time, and each block costs a little for every column.
_BLOCK_BYTES = 2**20
_BLOCK_BYTES_PER_COLUMN = 2**14
# No row may be longer than a block.
_MOST_BLOCK_BYTES = 2**28
_MOST_STRING_BYTES = 2**31 - 1
_BYTES_PER_CELL = 16


class Dialect(NamedTuple):
    """How cells are kept apart. Unless they are `quoted`, a quotation mark is plain text."""

    separator: str
    quoted: bool = True


class _Uneven(NamedTuple):
    """A row with more or fewer cells than the rest, without separators at its end."""

    number: int
    text: str
    n_cells: int


def read_body(
    content: bytes, start: int, dialect: Dialect, width: int, *, widens: bool
) -> list[pa.ChunkedArray]:
    """The columns from byte `start` on. Short rows are filled up, and an empty cell is null.

    A row with more than `width` cells is an error, unless the table `widens`.
    """
    if start == len(content):
        raise DataError(NO_ROWS)
    text = pa.py_buffer(content)[start:]
    if not dialect.quoted or content.find(b'"', start) < 0:
        return list(_filled_up(text, dialect._replace(quoted=False), width, widens=widens).columns)
    # One more, empty row shows whether the last quoted cell was closed, which pyarrow never asks.
    text = pa.py_buffer(b"".join([text, b"\n" if content.endswith(b"\n") else b"\n\n"]))
    cells = _filled_up(text, dialect, width, widens=widens)
    n_rows = cells.num_rows - 1
    if any(column.null_count == 0 for column in cells.slice(n_rows).columns):
        raise RowError([n_rows + 1], NEVER_CLOSED)
    return list(cells.slice(0, n_rows).columns)


def _filled_up(text: pa.Buffer, dialect: Dialect, width: int, *, widens: bool) -> pa.Table:
    """Pyarrow takes only rows of one width. The others are set aside, filled up and put back."""
    with suppress(pa.ArrowInvalid):
        return _parse(text, dialect, width)
    even, uneven = _sorted_by_width(text, dialect, width)
    if not uneven:
        return even
    n_rows = even.num_rows + len(uneven)
    if dialect.quoted and uneven[-1].number == n_rows:
        raise RowError([n_rows], NEVER_CLOSED)
    wide = [row for row in uneven if row.n_cells > width]
    if wide and not widens:
        raise RowError([wide[0].number], TOO_WIDE)
    longest = max((row.n_cells for row in wide), default=width)
    check_memory(f"A table of {longest:,} columns", _BYTES_PER_CELL * n_rows * longest)
    if wide:
        return _filled_up(text, dialect, longest, widens=False)
    lines = (f"{row.text}{dialect.separator * (width - row.n_cells)}\n" for row in uneven)
    filled, _ = _sorted_by_width(pa.py_buffer("".join(lines).encode()), dialect, width)
    is_uneven = np.zeros(n_rows, dtype=bool)
    is_uneven[[row.number - 1 for row in uneven]] = True
    positions = np.where(is_uneven, even.num_rows + np.cumsum(is_uneven), np.cumsum(~is_uneven))
    return pa.concat_tables([even, filled], promote_options="permissive").take(positions - 1)


def _sorted_by_width(
    text: pa.Buffer, dialect: Dialect, width: int
) -> tuple[pa.Table, list[_Uneven]]:
    """The rows that have `width` cells, and the others."""
    uneven = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        bare = row.text.rstrip(dialect.separator)
        uneven.append(_Uneven(row.number, bare, row.actual_columns - len(row.text) + len(bare)))
        return "skip"

    try:
        return _parse(text, dialect, width, set_aside), uneven
    except pa.ArrowInvalid:
        raise DataError(
            f"A row has more than {_MOST_BLOCK_BYTES:,} bytes, or {NEVER_CLOSED}"
        ) from None


def _parse(
    text: pa.Buffer,
    dialect: Dialect,
    width: int,
    set_aside: Callable[[pyarrow.csv.InvalidRow], str] | None = None,
) -> pa.Table:
    """Only on one thread does pyarrow know the numbers of the rows to `set_aside`."""
    names = list(map(str, range(width)))
    block = max(_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * width) if set_aside is None else len(text)
    string = pa.string() if len(text) <= _MOST_STRING_BYTES else pa.large_string()
    return pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(
            use_threads=block < len(text),
            block_size=min(block, _MOST_BLOCK_BYTES),
            column_names=names,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char='"' if dialect.quoted else False,
            newlines_in_values=dialect.quoted,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, string),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
