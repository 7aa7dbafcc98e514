"""Parquet and Feather as tables. They store types, so numbers that are labels stay numbers."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeGuard

import numpy as np
import pandas as pd
import pyarrow as pa

from preflearn.errors import DataError
from preflearn.io.reading.headers import heading_of
from preflearn.io.reading.source import FEATHER_MARK, Source, check_size
from preflearn.io.reading.table import Heading, Table, named
from preflearn.io.reading.values import tidy

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

NO_COLUMNS = "There are no data: the file has no columns of plain values."

# The least that a value takes, where that is under 8 bytes. INT32 also stores 8-bit numbers.
_VALUE_BYTES = {"BOOLEAN": 1, "INT32": 1, "FLOAT": 4}
_CELLS_TO_TELL_NESTING = 100
_BYTES_WORTH_THREADS = 2**24


def read_parquet(source: Source) -> Table:
    from pyarrow.parquet import ParquetFile

    with _refusing_damage("Parquet"):
        file = ParquetFile(pa.BufferReader(source.content))
        check_size(_unpacked_size(file), "In a folder of its own it is read a part at a time.")
        return _stored_table(file.read(), "Read as Parquet.")


def read_feather(source: Source) -> Table:
    """Arrow's own file or stream, which does not state its size, so is measured batch by batch."""
    with _refusing_damage("Feather"):
        if source.content.startswith(FEATHER_MARK):
            file = pa.ipc.open_file(source.content)
            batches = map(file.get_batch, range(file.num_record_batches))
        else:
            file = batches = pa.ipc.open_stream(source.content)
        held = []
        size = 0
        for batch in batches:
            size += batch.get_total_buffer_size()
            check_size(size, "That counts only as much as was read.")
            batch.validate(full=True)
            held.append(batch)
        return _stored_table(pa.Table.from_batches(held, file.schema), "Read as Feather.")


@contextmanager
def _refusing_damage(format_name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"The {format_name} file is damaged: {error}") from None


def _stored_table(stored: pa.Table, note: str) -> Table:
    """The parts of an inner record become columns, with names such as `style.length`."""
    nested = [field.name for field in stored.schema if _holds_records(field.type)]
    while any(map(pa.types.is_struct, stored.schema.types)):
        stored = stored.flatten()
    plain = [at for at, kind in enumerate(stored.schema.types) if not _holds_records(kind)]
    frame = as_frame(stored.select(plain))
    unnamed = frame.index.names == [None] and frame.index.dtype.kind == "i"
    table = as_table(frame.reset_index(drop=unnamed), note)
    for name in table.names:
        if name.partition(".")[0] in nested:
            table.headings[name] = field_heading(name.split("."))
    table.nested = nested
    return table


def _holds_records(kind: pa.DataType) -> bool:
    inner = (kind.field(at).type for at in range(kind.num_fields))
    return pa.types.is_struct(kind) or any(map(_holds_records, inner))


def field_heading(path: Sequence[str]) -> Heading:
    """The parts of one object are like the items of a survey's question."""
    *outer, last = map(tidy, path)
    return Heading(".".join([*outer, last]), last, ".".join(outer)) if outer else heading_of(last)


def _unpacked_size(file: "ParquetFile") -> int:
    """The least that the columns take in memory. Parquet stores a run of equal values only once."""
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    stored = sum(group.total_byte_size for group in groups)
    chunks = [group.column(number) for group in groups for number in range(group.num_columns)]
    values = sum(chunk.num_values * _VALUE_BYTES.get(chunk.physical_type, 8) for chunk in chunks)
    return int(max(stored, values))


def as_frame(stored: pa.Table, *, ignore_metadata: bool = False) -> pd.DataFrame:
    """An Arrow table in pandas, which beside an empty cell would round 64-bit ids to floats."""
    is_large = stored.nbytes > _BYTES_WORTH_THREADS
    frame: pd.DataFrame = stored.to_pandas(ignore_metadata=ignore_metadata, use_threads=is_large)
    for name, cells in zip(stored.column_names, stored.columns, strict=True):
        if cells.null_count and pa.types.is_integer(cells.type) and name in frame:
            numbers = cells.fill_null(0).to_numpy()
            empty = cells.is_null().to_numpy()
            frame[name] = pd.arrays.IntegerArray(numbers, empty)
    return frame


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
        raise DataError(NO_COLUMNS)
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
