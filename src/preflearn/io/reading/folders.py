"""A folder of Parquet files, as counted rows.

The first rows tell which columns hold the preferences. The distinct rows of those columns are then
read once, as if they were one file, so that no partition can be understood in a way of its own.
"""

import math
from bisect import bisect_right
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from preflearn.arrays import Array
from preflearn.data import Comparisons, Preferences, Rankings
from preflearn.data.labels import EMPTY_CELL
from preflearn.data.weights import unit_weight
from preflearn.errors import DataError, RowError, counted, listed, quoted
from preflearn.inference import thread_count
from preflearn.inference.executors import Courier, Workers
from preflearn.io.reading.folder_files import files_in
from preflearn.io.reading.formats import as_frame, as_table
from preflearn.io.reading.judge import Reading, judge, read_table
from preflearn.io.reading.options import ReadOptions, entries_of
from preflearn.io.reading.partitions import (
    FIRST,
    TIMES,
    Partition,
    distinct_rows,
    levels_of,
    partitions_of,
)
from preflearn.io.reading.roles import Roles, is_usual_name, names_ids
from preflearn.io.reading.screening import asked_values, has_value
from preflearn.io.reading.table import Table
from preflearn.io.reading.values import tidy

_SAMPLE_ROWS = 5000
_SAMPLE_PARTS = 16
_NOT_KEPT = ("assessor", "time")


def read_folder(
    folder: Path, options: ReadOptions, threads: int | None, executor: Workers | None
) -> Preferences:
    """Comparisons or rankings in which each distinct row stands once, with its count."""
    files, notes = files_in(folder)
    partitions = partitions_of(folder, files)
    if not partitions:
        raise DataError(f"There are no data: the files in {folder} have no rows.")
    columns = list(dict.fromkeys(name for each in partitions for name in each.columns))
    needed, options = _plan(partitions, columns, options)
    _check_present(needed, partitions)
    with ThreadPoolExecutor(thread_count(threads)) as pool:
        rows = distinct_rows(partitions, needed, Courier(executor or pool))
    times = rows[TIMES].to_numpy()
    first = rows[FIRST].to_numpy()
    rows = rows.select(needed)
    if partitions[0].constants.keys() & needed:
        # A folder's name is text, and must match the same label in a stored column.
        rows = _integers_as_text(rows)
    table = as_table(as_frame(rows, ignore_metadata=True), "")
    try:
        data, roles = read_table(table, options)
    except RowError as error:
        raise _located(error, int(first[error.rows[0] - 1]), partitions) from None
    kept = np.arange(len(data)) if data.row_numbers is None else data.row_numbers - 1
    size = f"{counted(int(times.sum()), 'row')}, of which {len(times):,} are distinct"
    notes.insert(0, f"Read {counted(len(files), 'Parquet file')} with {size}.")
    if unused := [name for name in columns if name not in needed]:
        notes.append(
            f"Counted rows keep no {listed(unused)}: each is taken as another person's. If a few "
            "judges or prompts gave many rows, the intervals are then too narrow: keep their "
            "column with --columns segment=NAME, and give it to --errors-by."
        )
    if lost := int(times.sum() - times[np.unique(kept)].sum()):
        screened = roles.filters or options.skip_invalid
        which = "that are screened out or have" if screened else "with"
        notes.append(f"Left out {counted(lost, 'row')} {which} no known preference.")
    # The reader's own figures are of distinct rows.
    notes += [note for note in data.notes if note and not note.startswith(("Dropped", "Left out"))]
    data = data.replace(counts=data.counts * times[kept], notes=tuple(notes), row_numbers=None)
    if data.weights is not None:
        data.unit_weight = unit_weight(data.weights, data.counts)
    return data


def _integers_as_text(rows: pa.Table) -> pa.Table:
    fields = [
        field.with_type(pa.string()) if pa.types.is_integer(field.type) else field
        for field in rows.schema
    ]
    return rows.cast(pa.schema(fields))


def _check_present(columns: list[str], partitions: list[Partition]) -> None:
    """Columns come and go as a log grows, but those of the preferences must be in every file."""
    for partition in partitions:
        if missing := set(columns) - set(partition.columns):
            name = min(missing)
            other = next(each for each in partitions if name in each.columns)
            raise DataError(f"Only one of {other.name} and {partition.name} has {quoted(name)}.")


def _sample(partitions: list[Partition], columns: list[str]) -> tuple[Table, Array]:
    """Rows from all over the log and from each set of columns, and their positions in the log."""
    spread = partitions[:: math.ceil(len(partitions) / _SAMPLE_PARTS)]
    first_of_shape = {frozenset(each.columns): each for each in reversed(partitions)}
    by_start = {each.start: each for each in (*spread, *first_of_shape.values())}
    parts = [by_start[start] for start in sorted(by_start)]
    size = max(_SAMPLE_ROWS // len(parts), 1)
    frames = [
        as_frame(next(part.batches(part.columns, size)), ignore_metadata=True) for part in parts
    ]
    rows = [part.start + np.arange(len(frame)) for part, frame in zip(parts, frames, strict=True)]
    # A column that is empty in one file says nothing of its type.
    frames = [frame.loc[:, frame.notna().any()] for frame in frames]
    table = as_table(pd.concat(frames, ignore_index=True).reindex(columns=columns), "")
    table.facts = {tidy(key) for part in parts for key in levels_of(part.name)}
    return table, np.concatenate(rows)


def _plan(
    partitions: list[Partition], columns: list[str], options: ReadOptions
) -> tuple[list[str], ReadOptions]:
    """The columns that hold the preferences, and the options for a table of only those."""
    options = replace(options, is_batch=True)
    table, rows = _sample(partitions, columns)
    for_sample = _leaving_a_row(table, options)
    try:
        data, roles = _without_assessors(table, for_sample) or read_table(table, for_sample)
    except RowError as error:
        _check_present([name for name in columns if name == error.column], partitions)
        raise _located(error, int(rows[error.rows[0] - 1]), partitions) from None
    if not isinstance(data, Comparisons | Rankings) or "item" in roles.taken:
        what = "rankings that take several rows" if isinstance(data, Rankings) else data.describe()
        raise DataError(
            f"A folder is reduced to counted rows, so each row must be a whole comparison or "
            f"ranking, and this one starts with {what}. Join its files into one."
        )
    used = {*roles.listed, *roles.filters, roles.given.get("segment")}
    used |= {name for role, name in roles.taken.items() if role not in _NOT_KEPT}
    # Whether the user chose the ranking's columns, and not the reader.
    chosen = bool(Roles(table, options).listed) or options.question is not None
    if isinstance(data, Rankings) and not chosen:
        # An item may be missing from every one of the first rows.
        used |= {name for name in roles.free() if table.cells[name].isna().all()}
    entries = [f"{role}={name}" for role, name in roles.given.items() if role not in _NOT_KEPT]
    entries += [f"{role}=" for role in (*_NOT_KEPT, *roles.unwanted)]
    if chosen:
        entries += roles.listed
    needed = [name for name in columns if tidy(name) in used]
    return needed, replace(options, columns=entries, question=None, weights=None)


def _leaving_a_row(sample: Table, options: ReadOptions) -> ReadOptions:
    """The rows that `where` asks for may all lie beyond the sample. Its first row then serves."""
    asked = asked_values(Roles(sample, options))
    matches = [has_value(sample, name, values) for name, values in asked.items()]
    if np.all(matches, axis=0).any():
        return options
    firsts = {name: sample.labels(name).iloc[0] for name in asked}
    like_first = {name: "" if pd.isna(label) else label for name, label in firsts.items()}
    return replace(options, where=entries_of(like_first))


def _without_assessors(table: Table, options: ReadOptions) -> Reading | None:
    """The assessors are not kept, so it does no harm that some rows lack one."""
    try:
        return judge(table, options)
    except RowError as error:
        if error.cause != EMPTY_CELL or "assessor" in Roles(table, options).given:
            return None
        others = table.copy()
        others.cells.pop(str(error.column), None)
        is_assessor = is_usual_name("assessor", str(error.column)) or names_ids(str(error.column))
        with suppress(DataError):
            return judge(others, options) if is_assessor else None
    except DataError:
        pass
    return None


def _located(error: RowError, row: int, partitions: list[Partition]) -> DataError:
    """The error with its file, and its row there, from the row's position in the whole log."""
    partition = partitions[bisect_right(partitions, row, key=lambda each: each.start) - 1]
    within = RowError([partition.offset + row - partition.start + 1], error.cause, error.column)
    return DataError(f"{partition.name}: {within}").trying(*error.remedies)
