"""Parquet and JSON as tables."""

import json
import re
from collections.abc import Collection
from typing import TYPE_CHECKING, TypeGuard

import numpy as np
import pandas as pd

from preflearn.errors import DataError, RowError, quoted
from preflearn.io.reading.headers import heading_of
from preflearn.io.reading.source import Source, check_size
from preflearn.io.reading.table import Table, named
from preflearn.io.reading.values import tidy

if TYPE_CHECKING:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

# The least that a value takes, where that is under 8 bytes. INT32 also stores 8-bit numbers.
_VALUE_BYTES = {"BOOLEAN": 1, "INT32": 1, "FLOAT": 4}
_CELLS_TO_TELL_NESTING = 100
_BYTES_WORTH_THREADS = 2**24


def read_parquet(source: Source) -> Table:
    """Parquet stores types, so numbers that are labels stay numbers."""
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pyarrow.BufferReader(source.content))
        check_size(_unpacked_size(file), "In a folder of its own it is read a part at a time.")
        frame = as_frame(file.read())
    except MemoryError:
        raise
    except (pyarrow.ArrowException, OSError) as error:
        raise DataError(f"The Parquet file is damaged: {error}") from None
    unnamed = frame.index.names == [None] and frame.index.dtype.kind == "i"
    return as_table(frame.reset_index(drop=unnamed), "Read as Parquet.")


def _unpacked_size(file: "ParquetFile") -> int:
    """The least that the columns take in memory. Parquet stores a run of equal values only once."""
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    stored = sum(group.total_byte_size for group in groups)
    chunks = [group.column(number) for group in groups for number in range(group.num_columns)]
    values = sum(chunk.num_values * _VALUE_BYTES.get(chunk.physical_type, 8) for chunk in chunks)
    return int(max(stored, values))


def as_frame(stored: "pa.Table", *, ignore_metadata: bool = False) -> pd.DataFrame:
    """An Arrow table in pandas, which beside an empty cell would round 64-bit ids to floats."""
    from pyarrow.types import is_integer

    is_large = stored.nbytes > _BYTES_WORTH_THREADS
    frame: pd.DataFrame = stored.to_pandas(ignore_metadata=ignore_metadata, use_threads=is_large)
    for name, cells in zip(stored.column_names, stored.columns, strict=True):
        if cells.null_count and is_integer(cells.type) and name in frame:
            numbers = cells.fill_null(0).to_numpy()
            empty = cells.is_null().to_numpy()
            frame[name] = pd.arrays.IntegerArray(numbers, empty)
    return frame


def read_json(source: Source) -> Table:
    """One record a line, or a list of records. Numbers keep their spelling, as in a CSV file."""
    text = source.content.decode().strip()
    parse = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode
    lines = [line.strip() or "{}" for line in re.split(r"\r\n?|\n", text)]
    one_list = text.startswith("[") and not (len(lines) > 1 and lines[0].endswith("]"))
    try:
        records = parse(text if one_list else "[" + ",\n".join(lines) + "]")
    except json.JSONDecodeError as error:
        raise DataError(f"Line {error.lineno} is not JSON: {error.msg}.") from None
    except RecursionError:
        raise DataError("The JSON is nested too deeply.") from None
    for row, record in enumerate(records):
        if isinstance(record, list):
            records[row] = {"ranking": record}
        elif not isinstance(record, dict):
            raise RowError([row + 1], f"{quoted(record)} is not an object or a list of items.")
    note = f"Read as {'JSON' if one_list else 'JSON Lines'} ({source.encoding})."
    table = as_table(pd.DataFrame(records, dtype=object), note)
    # No column was parsed as numbers, so each is spelled as in the file already.
    table.spelled = lambda name: None
    return table


def as_table(frame: pd.DataFrame, note: str) -> Table:
    """Lists become text, and nested records, such as whole conversations, are left out."""
    columns = {}
    for name, column in frame.items():
        if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
            if any(map(_is_nested, column.dropna().head(_CELLS_TO_TELL_NESTING))):
                continue
            column = column.map(_as_text, na_action="ignore")
        columns[tidy(str(name))] = column
    if not columns:
        raise DataError("There are no data: the file has no columns of plain values.")
    headings = named([heading_of(name) for name in columns])
    cells = {name: x.rename(name) for name, x in zip(headings, columns.values(), strict=True)}
    return Table(cells, headings, [note])


def _is_list(cell: object) -> TypeGuard[Collection[object]]:
    return bool(pd.api.types.is_list_like(cell))


def _is_nested(cell: object) -> bool:
    if isinstance(cell, dict):
        return True
    return _is_list(cell) and any(isinstance(part, dict) for part in cell)


def _as_text(cell: object) -> str:
    if _is_list(cell):
        return json.dumps(cell, default=_for_json) if len(cell) else ""
    if isinstance(cell, bytes):
        # Hive, Impala and ClickHouse store UTF-8 as bytes. Binary ids have to stay distinct.
        return cell.decode(errors="backslashreplace")
    return str(cell)


def _for_json(part: object) -> object:
    if isinstance(part, np.ndarray):
        return part.tolist()
    return _as_text(part) if isinstance(part, bytes) else str(part)
