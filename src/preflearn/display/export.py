"""Tables as CSV, JSON or a workbook. A label stays text in each."""

import json
import math
import re
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from preflearn.display.overview import Overview, Table
from preflearn.errors import check_choice
from preflearn.files import FilePath, replacing
from preflearn.limits import check_limit

SUFFIXES = (".csv", ".tsv", ".json", ".xlsx")
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_575, 16_384
# What a spreadsheet would run on opening a CSV file. A signed number is harmless.
_FORMULA = re.compile(r"\s*[=@]|[\t\r]|\s*[+-](?![0-9.]+([eE][+-]?[0-9]+)?\Z)")


def export(overview: Overview, path: FilePath) -> None:
    """Write the form that the end of `path` names."""
    suffix = Path(path).suffix.lower()
    check_choice("The end of the file's name", suffix, SUFFIXES)
    with replacing(path) as stream:
        if suffix == ".xlsx":
            _write_workbook(overview, stream)
        elif suffix == ".json":
            stream.write(as_json(overview).encode() + b"\n")
        else:
            write_csv(overview.tables[0], stream, "\t" if suffix == ".tsv" else ",")


def as_json(overview: Overview) -> str:
    """One object: the facts, and each table as a list of rows."""
    content = {"title": overview.title, "data": overview.subject, "notes": list(overview.notes)}
    content |= {name: _simple(value) for name, value in overview.facts.items()}
    for table in overview.tables:
        names, columns = _simple_columns(table)
        rows: Any = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
        content[table.name] = rows
    return json.dumps(content, allow_nan=False)


def write_csv(table: Table, stream: IO[Any], separator: str = ",", line_end: str = "\r\n") -> None:
    """An apostrophe goes before text that a spreadsheet would take for a formula."""
    frame = table.flat()
    for position in range(frame.shape[1]):
        if not pd.api.types.is_numeric_dtype(column := frame.iloc[:, position]):
            changed = {
                value: safe for value in column.unique() if (safe := _inert(value)) is not value
            }
            if changed:
                frame.isetitem(position, column.astype(object).replace(changed))
    frame.rename(columns=_inert).to_csv(stream, sep=separator, index=False, lineterminator=line_end)


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _simple(value: Any) -> Any:
    """Text, a finite number, a truth value or None."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    return value if isinstance(value, str | int) else str(value)


def _simple_columns(table: Table) -> tuple[list[str], list[list[Any]]]:
    frame = table.flat()
    columns = [[_simple(value) for value in column.tolist()] for _, column in frame.items()]
    return [str(name) for name in frame.columns], columns


def _write_workbook(overview: Overview, stream: IO[bytes]) -> None:
    import xlsxwriter

    about = [overview.title, overview.subject, overview.verdict, *overview.notes]
    tables = [*overview.tables, Table("about", pd.DataFrame({"about": list(filter(None, about))}))]
    for table in tables:
        advice = "Write CSV or JSON instead of a workbook."
        check_limit(f"rows of {table.name}", len(table.frame), _SHEET_ROWS, advice)
        check_limit(f"columns of {table.name}", table.frame.shape[1], _SHEET_COLUMNS - 2, advice)
    with xlsxwriter.Workbook(stream, {"constant_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for table in tables:
            sheet = book.add_worksheet(table.name)
            sheet.freeze_panes(1, 0)
            names, columns = _simple_columns(table)
            for position, (name, column) in enumerate(zip(names, columns, strict=True)):
                words = [name, *(value for value in column[:200] if isinstance(value, str))]
                sheet.set_column(position, position, min(80, max(8, *map(len, words)) + 2))
                sheet.write_string(0, position, name, bold)
            for row, values in enumerate(zip(*columns, strict=True), 1):
                for position, value in enumerate(values):
                    # A workbook keeps 15 digits, so a longer identifier has to be text.
                    if isinstance(value, str) or (isinstance(value, int) and abs(value) >= 1e15):
                        sheet.write_string(row, position, str(value))
                    else:
                        sheet.write(row, position, value)
