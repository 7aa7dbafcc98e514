"""Tables as CSV, JSON or a workbook. A label stays text in each."""

import json
import re
from collections.abc import Iterator
from io import BytesIO, TextIOBase
from pathlib import Path
from typing import IO, Any, cast

import pandas as pd

from preflearn.display.overview import Overview
from preflearn.display.table import Table, simple
from preflearn.display.workbook import workbook
from preflearn.errors import check_choice
from preflearn.files import FilePath, replacing

_ROWS_AT_ONCE = 2**14
SUFFIXES = (".csv", ".tsv", ".json", ".xlsx")
# What a spreadsheet would run on opening a CSV file. A signed number is harmless.
_FORMULA = re.compile(r"\s*[=@]|[\t\r]|\s*[+-](?![0-9.]+([eE][+-]?[0-9]+)?\Z)")


def export(overview: Overview, path: FilePath) -> None:
    """Write the form that the end of `path` names."""
    suffix = Path(path).suffix.lower()
    check_choice("The end of the file's name", suffix, SUFFIXES)
    with replacing(path) as stream:
        if suffix == ".xlsx":
            stream.write(workbook(overview))
        elif suffix == ".json":
            stream.write(as_json(overview).encode() + b"\n")
        else:
            write_csv(overview.tables[0], stream, "\t" if suffix == ".tsv" else ",")


def as_json(overview: Overview) -> str:
    """One object: the facts, and each table as a list of rows."""
    content: dict[str, object] = {
        "title": overview.title,
        "data": overview.subject,
        "notes": list(overview.notes),
    }
    content |= {name: simple(value) for name, value in overview.facts.items()}
    for table in overview.tables:
        names, columns = table.simple_columns()
        rows = zip(*columns, strict=True)
        content[table.name] = [dict(zip(names, row, strict=True)) for row in rows]
    return json.dumps(content, allow_nan=False)


def write_csv(
    table: Table, stream: IO[str] | IO[bytes], separator: str = ",", line_end: str = "\r\n"
) -> None:
    """An apostrophe goes before text that a spreadsheet would take for a formula."""
    frame = table.flat()
    for position in range(frame.shape[1]):
        column = frame.iloc[:, position]
        if pd.api.types.is_numeric_dtype(column):
            continue
        if formulas := {value: _inert(value) for value in column.unique() if _is_formula(value)}:
            frame.isetitem(position, column.astype(object).replace(formulas))
    frame = frame.rename(columns=_inert)
    are_whole = frame.shape[1] > 1 and all(map(pd.api.types.is_integer_dtype, frame.dtypes))
    by_pandas = frame.head(0) if are_whole else frame
    by_pandas.to_csv(stream, sep=separator, index=False, lineterminator=line_end)
    if are_whole:
        for lines in _lines_of_whole_numbers(frame, separator):
            ended = lines.replace(b"\n", line_end.encode())
            cast(IO[Any], stream).write(ended.decode() if isinstance(stream, TextIOBase) else ended)


def _lines_of_whole_numbers(frame: pd.DataFrame, separator: str) -> Iterator[bytes]:
    """Arrow writes these as pandas does, and several times as fast."""
    import pyarrow as pa
    from pyarrow import csv

    names = list(map(str, range(frame.shape[1])))
    table = pa.table([pa.array(column) for _, column in frame.items()], names=names)
    options = csv.WriteOptions(include_header=False, delimiter=separator)
    for batch in table.to_batches(_ROWS_AT_ONCE):
        lines = BytesIO()
        csv.write_csv(batch, lines, options)
        yield lines.getvalue()


def _is_formula(value: object) -> bool:
    return isinstance(value, str) and _FORMULA.match(value) is not None


def _inert(value: object) -> object:
    return f"'{value}" if _is_formula(value) else value
