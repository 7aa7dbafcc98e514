"""A folder of Parquet files, as counted rows.

The first rows tell which columns hold the preferences. The distinct rows of those columns are then
read once, as if they were one file, so that no partition can be understood in a way of its own.
"""

from bisect import bisect_right
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from preflearn.data import Comparisons, Preferences, Rankings
from preflearn.errors import DataError, RowError, counted, listed
from preflearn.io.reading.formats import as_table
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.partitions import FIRST, TIMES, Partition, distinct_rows, partitions_of
from preflearn.io.reading.reader import read_table
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import Table
from preflearn.io.reading.values import tidy
from preflearn.sampling import thread_count
from preflearn.sampling.remote import Courier, Workers

_SUFFIXES = (".parquet", ".parq", ".pq", "")
_SAMPLE_ROWS = 5000
_NOT_KEPT = ("assessor", "time")
# These tables keep replaced files beside the current ones.
_TABLE_LOGS = ("_delta_log", ".hoodie", "metadata/*.metadata.json")


def read_folder(
    folder: Path, options: ReadOptions, threads: int | None, executor: Workers | None
) -> Preferences:
    """Comparisons or rankings in which each distinct row stands once, with its count."""
    files, notes = _files_in(folder)
    partitions, columns = partitions_of(folder, files)
    if not partitions:
        raise DataError(f"There are no data: the files in {folder} have no rows.")
    needed, options = _plan(partitions, columns, options)
    with ThreadPoolExecutor(thread_count(threads)) as pool:
        rows = distinct_rows(partitions, needed, Courier(executor or pool))
    times, first = rows[TIMES].to_numpy(), rows[FIRST].to_numpy()
    rows = rows.select(needed)
    if partitions[0].constants.keys() & needed:
        # A folder's name is text, and must match the same label in a stored column.
        whole = (
            f.with_type(pa.string()) if pa.types.is_integer(f.type) else f for f in rows.schema
        )
        rows = rows.cast(pa.schema(whole))
    table = _table(rows)
    try:
        data = read_table(table, Roles(table, options), options)
    except RowError as error:
        raise _located(error, int(first[error.rows[0] - 1]), partitions) from None
    kept = np.arange(len(data)) if data.row_numbers is None else data.row_numbers - 1
    size = f"{counted(int(times.sum()), 'row')}, of which {len(times):,} are distinct"
    notes.insert(0, f"Read {counted(len(files), 'Parquet file')} with {size}.")
    if unused := [name for name in columns if name not in needed]:
        notes.append(f"Counted rows keep no {listed(unused)}: each is taken as another person's.")
    if lost := int(times.sum() - times[np.unique(kept)].sum()):
        notes.append(f"Left out {counted(lost, 'row')} with no known preference.")
    # The reader's own figures are of distinct rows.
    notes += [note for note in data.notes if note and not note.startswith(("Dropped", "Left out"))]
    return data.replace(counts=data.counts * times[kept], notes=tuple(notes), row_numbers=None)


def _files_in(folder: Path) -> tuple[list[Path], list[str]]:
    if any(any(folder.glob(pattern)) for pattern in _TABLE_LOGS):
        raise DataError(
            f"{folder} is a Delta, Hudi or Iceberg table, whose files include deleted rows. "
            "Export it as plain Parquet files."
        )
    # Writers mark their checksums and unfinished files with these characters.
    found = [
        path
        for path in sorted(folder.rglob("*"))
        if not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
        and not path.is_dir()
    ]
    files = [path for path in found if path.suffix.lower() in _SUFFIXES]
    if not files:
        raise DataError(f"{folder} is a folder with no Parquet files. Name one file of data.")
    others = [path.name for path in found if path.suffix.lower() not in _SUFFIXES]
    return files, [f"Not Parquet, and not read: {listed(others)}."] * bool(others)


def _plan(
    partitions: list[Partition], columns: list[str], options: ReadOptions
) -> tuple[list[str], ReadOptions]:
    """The columns that hold the preferences, and the options for a table of only those."""
    table = _table(next(partitions[0].batches(columns, _SAMPLE_ROWS)))
    roles = Roles(table, options)
    try:
        data = read_table(table, roles, options)
    except RowError as error:
        raise _located(error, error.rows[0] - 1, partitions) from None
    if not isinstance(data, Comparisons | Rankings) or "item" in roles.taken:
        what = "rankings that take several rows" if isinstance(data, Rankings) else data.describe()
        raise DataError(
            f"A folder is reduced to counted rows, so each row must be a whole comparison or "
            f"ranking, and this one starts with {what}. Join its files into one."
        )
    used = {*roles.listed, roles.given.get("segment")}
    used |= {name for role, name in roles.taken.items() if role not in _NOT_KEPT}
    chosen = bool(Roles(table, options).listed) or options.question is not None
    if isinstance(data, Rankings) and not chosen:
        # An item may be missing from every one of the first rows.
        used |= {name for name in roles.free() if table.cells[name].isna().all()}
    entries = [f"{role}={name}" for role, name in roles.given.items() if role not in _NOT_KEPT]
    entries += [f"{role}=" for role in (*_NOT_KEPT, *roles.unwanted)] + roles.listed * chosen
    needed = [name for name in columns if tidy(name) in used]
    return needed, replace(options, columns=entries, question=None)


def _table(rows: pa.Table) -> Table:
    return as_table(rows.to_pandas(ignore_metadata=True), "")


def _located(error: RowError, row: int, partitions: list[Partition]) -> DataError:
    """The error with its file, and its row there, from the row's position in the whole log."""
    partition = partitions[bisect_right(partitions, row, key=lambda each: each.start) - 1]
    within = RowError([partition.offset + row - partition.start + 1], error.cause, error.column)
    return DataError(f"{partition.name}: {within}")
