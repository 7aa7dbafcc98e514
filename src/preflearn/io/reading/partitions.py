"""The distinct rows of many Parquet files, counted without holding any file whole."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from preflearn.errors import DataError, quoted
from preflearn.inference.executors import Courier
from preflearn.limits import check_memory

# How often a distinct row occurs, and the number of its first occurrence in the whole log.
TIMES = "\x1ftimes"
FIRST = "\x1ffirst"

_CELLS_PER_BATCH = 2**20
_ROWS_PER_TASK = 2**22
_TASKS_AHEAD = 128
_FEWEST_ROWS_PER_BATCH = 1024
# Grouping rows takes up to this many times their own memory.
_MEMORY_TO_GROUP = 12
# Arrow cannot group by lists, so they are joined into text, with these control characters.
_LIST_SEPARATOR = "\x1f"
_NULL_ITEM = "\x1e"
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class Partition(NamedTuple):
    """Some row groups of one file.

    Attributes:
        name: The file's path within the folder.
        schema: The columns that the file stores.
        constants: The columns that folders such as day=12 stand for.
        start, offset: How many rows come before these in the whole log, and in the file.
    """

    path: Path
    name: str
    schema: pa.Schema
    constants: dict[str, str | None]
    groups: list[int]
    start: int
    offset: int

    @property
    def columns(self) -> list[str]:
        stored = [name for name in self.schema.names if "__index_level_" not in name]
        return [*stored, *self.constants]

    def batches(self, columns: list[str], rows: int) -> Iterator[pa.Table]:
        stored = [name for name in columns if name not in self.constants]
        with _opened(self.path, self.name) as file:
            for batch in file.iter_batches(rows, self.groups, stored, use_threads=False):
                yield pa.table(
                    {
                        name: batch[name]
                        if name in stored
                        else pa.repeat(pa.scalar(self.constants[name], pa.string()), len(batch))
                        for name in columns
                    }
                )


def partitions_of(folder: Path, files: list[Path]) -> list[Partition]:
    """The rows in pieces that each make a task."""
    partitions: list[Partition] = []
    start = 0
    for path in files:
        name = str(path.relative_to(folder))
        with _opened(path, name) as file:
            schema = file.schema_arrow.remove_metadata()
            sizes = [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)]
        if not any(sizes):
            continue
        constants = {key: x for key, x in levels_of(name).items() if key not in schema.names}
        offset = 0
        task = -1
        for group, size in enumerate(sizes):
            if not size:
                continue
            if offset // _ROWS_PER_TASK > task:
                task = offset // _ROWS_PER_TASK
                partitions.append(
                    Partition(path.resolve(), name, schema, constants, [], start, offset)
                )
            partitions[-1].groups.append(group)
            offset += size
            start += size
    return partitions


def levels_of(name: str) -> dict[str, str | None]:
    """The columns and values that the folders in a path such as day=12/part-0.parquet stand for."""
    levels = (part.partition("=") for part in Path(name).parent.parts if "=" in part)
    return {unquote(key): None if x == _HIVE_NULL else unquote(x) for key, _, x in levels}


def distinct_rows(partitions: list[Partition], columns: list[str], courier: Courier) -> pa.Table:
    """The distinct rows of `columns` with their TIMES and FIRST, in order of first appearance."""
    # For each column, the first file that has each type.
    types: dict[str, dict[pa.DataType, str]] = {name: {} for name in columns}

    def checked() -> Iterator[pa.Table]:
        for partition, part in zip(partitions, _results(partitions, columns, courier), strict=True):
            for name, seen in types.items():
                if (kind := part.schema.field(name).type) not in seen:
                    _check_type(name, kind, partition.name, seen)
                    seen[kind] = partition.name
            yield part

    table = _merged(checked()).sort_by(FIRST)
    item_types = {
        field.name: field.type.value_type
        for partition in partitions
        for field in partition.schema
        if _is_list(field.type) and not pa.types.is_null(field.type.value_type)
    }
    for at, name in enumerate(columns):
        cells = table[name]
        if name in item_types and pa.types.is_string(cells.type):
            cells = _as_lists(cells, item_types[name])
        elif pa.types.is_floating(cells.type) and any(map(pa.types.is_integer, types[name])):
            # One empty cell is enough for pandas to store a file's ids as floats.
            with suppress(pa.ArrowInvalid):
                cells = cells.cast(pa.int64())
        table = table.set_column(at, name, cells)
    return table


def _check_type(column: str, kind: pa.DataType, file: str, seen: dict[pa.DataType, str]) -> None:
    for other, earlier in seen.items():
        try:
            schemas = [pa.schema({column: each}) for each in (other, kind)]
            pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException:
            raise DataError(
                f"The files store {quoted(column)} in different types: {other} in {earlier}, and "
                f"{kind} in {file}. Write them again with one type."
            ) from None


def _results(
    partitions: list[Partition], columns: list[str], courier: Courier
) -> Iterator[pa.Table]:
    """Each partition's counted rows in turn, with only so many tasks out at once."""
    futures: deque[Future[pa.Table]] = deque()
    try:
        for partition in partitions:
            futures.append(courier.submit(_counted, partition, columns))
            while futures and (futures[0].done() or len(futures) == _TASKS_AHEAD):
                yield courier.result(futures.popleft())
        while futures:
            yield courier.result(futures.popleft())
    finally:
        for future in futures:
            future.cancel()


def _counted(partition: Partition, columns: list[str]) -> pa.Table:
    def each_batch() -> Iterator[pa.Table]:
        start = partition.start
        n_rows = max(_FEWEST_ROWS_PER_BATCH, _CELLS_PER_BATCH // len(columns))
        for batch in partition.batches(columns, n_rows):
            cells = {name: _hashable(batch[name]) for name in columns}
            cells[TIMES] = np.ones(len(batch), dtype=np.int64)
            cells[FIRST] = np.arange(start, start + len(batch))
            start += len(batch)
            yield _grouped(pa.table(cells))

    return _merged(each_batch())


def _merged(tables: Iterable[pa.Table]) -> pa.Table:
    """Merging only when the rows have doubled keeps the work in proportion to the log."""
    held: list[pa.Table] = []
    waiting = 0
    for table in tables:
        held.append(table)
        waiting += len(table)
        if len(held) > 1 and waiting >= 2 * len(held[0]):
            held = [_grouped(_joined(held))]
            waiting = len(held[0])
    return _grouped(_joined(held))


def _joined(tables: list[pa.Table]) -> pa.Table:
    advice = "Too few of the rows repeat for the log to shrink. Read a sample of it."
    n_bytes = sum(table.nbytes for table in tables)
    check_memory("Counting the distinct rows", _MEMORY_TO_GROUP * n_bytes, advice)
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise DataError(f"The files store a column in different types: {error}") from None


def _grouped(table: pa.Table) -> pa.Table:
    columns = [name for name in table.column_names if name not in (TIMES, FIRST)]
    groups = table.group_by(columns, use_threads=False).aggregate([(TIMES, "sum"), (FIRST, "min")])
    groups = groups.select([*columns, f"{TIMES}_sum", f"{FIRST}_min"])
    return groups.rename_columns(table.column_names)


def _hashable(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """A column in a type that Arrow can group by, and that is the same in every file."""
    if column.null_count == len(column):
        return pa.nulls(len(column))
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if _is_list(column.type):
        column = column.combine_chunks().cast(pa.list_(pa.string()))
        return pc.binary_join(
            _with_items(column, column.values.fill_null(_NULL_ITEM)), _LIST_SEPARATOR
        )
    text = pa.types.is_large_string(column.type) or pa.types.is_string_view(column.type)
    return column.cast(pa.string()) if text else column


def _as_lists(texts: pa.ChunkedArray, item_type: pa.DataType) -> pa.ListArray:
    """The lists that `_hashable` joined."""
    filled = pc.if_else(pc.equal(texts, ""), None, texts)
    lists = pc.split_pattern(filled, _LIST_SEPARATOR).combine_chunks()
    items = pc.if_else(pc.equal(lists.values, _NULL_ITEM), None, lists.values)
    return _with_items(lists, items.cast(item_type))


def _with_items(lists: pa.ListArray, items: pa.Array) -> pa.ListArray:
    """Lists of the same lengths, with other items."""
    return pa.ListArray.from_arrays(lists.offsets.to_numpy(), items, mask=lists.is_null())


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


@contextmanager
def _opened(path: Path, name: str) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            yield file
    except MemoryError:
        raise
    except FileNotFoundError:
        raise DataError(f"There is no {path}. Every worker must see the folder there.") from None
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{name} cannot be read as Parquet: {error}") from None
