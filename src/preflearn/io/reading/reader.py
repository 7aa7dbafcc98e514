"""From a file or a folder to data: its format first, and then the layout of its table."""

from typing import TYPE_CHECKING

import pyarrow as pa

from preflearn.data import Preferences
from preflearn.errors import DataError, RowError
from preflearn.io.reading.advice import Trial, with_advice
from preflearn.io.reading.judge import check_options, judge, read_table
from preflearn.io.reading.opening import ballots_of, open_source, table_of
from preflearn.io.reading.options import ReadOptions, refuse_option
from preflearn.io.reading.source import Origin, Source, path_of
from preflearn.io.reading.table import Table

if TYPE_CHECKING:
    from preflearn.inference.executors import Workers

_BYTES_WORTH_RELEASING = 2**25


def read_file(
    origin: Origin,
    options: ReadOptions,
    threads: int | None = None,
    executor: "Workers | None" = None,
) -> Preferences:
    """What `read` does, with its options in one object."""
    path = path_of(origin)
    if path is not None and path.is_dir():
        refuse_option("sheet", options.sheet, "workbooks")
        refuse_option("encoding", options.encoding, "text files")
        from preflearn.io.reading.folders import read_folder

        return read_folder(path, options, threads, executor)
    source = open_source(origin, options)
    try:
        data = _read_ballots(source, options)
        return read_table(_table(source, options), options).data if data is None else data
    except RowError as error:
        first, newline, rest = error.cause.partition("\n")
        cause = f"{first} (Row 1 is the first row of data.){newline}{rest}"
        raise error.saying(cause).trying(*error.remedies) from None


def _table(source: Source, options: ReadOptions) -> Table:
    try:
        table = table_of(source, options)
    except DataError as error:
        trial = Trial(lambda other: judge(table_of(source, other), other).data)
        raise with_advice(error, options, trial) from None
    if len(source.content) > _BYTES_WORTH_RELEASING:
        # Arrow would keep the memory of the cells' text, several times the file's size.
        pa.default_memory_pool().release_unused()
    return table


def _read_ballots(source: Source, options: ReadOptions) -> Preferences | None:
    """The data in a format that has one layout of its own, or None if the file is a table."""
    try:
        data = ballots_of(source, options)
    except DataError as error:
        trial = Trial(lambda other: ballots_of(source, other))
        raise with_advice(error, options, trial) from None
    if data is not None:
        for_tables = {
            "better": options.better,
            "missing": options.missing,
            "last": options.last,
            "tie": options.tie,
            "items_in_rows": options.items_in_rows,
            "where": options.where,
            "skip_invalid": options.skip_invalid,
        }
        for name, value in for_tables.items():
            refuse_option(name, value, "tables")
        check_options(data, options)
    return data
