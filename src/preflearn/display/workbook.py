"""An overview as an Excel workbook, with a sheet for each table. What does not fit is an error."""

from io import BytesIO
from typing import TYPE_CHECKING

import pandas as pd

from preflearn.display.overview import Overview
from preflearn.display.table import Simple, Table
from preflearn.errors import quoted
from preflearn.limits import check_limit

if TYPE_CHECKING:
    from xlsxwriter import Workbook
    from xlsxwriter.worksheet import Worksheet

_MOST_ROWS = 1_048_575
_MOST_COLUMNS = 16_384
_MOST_CHARACTERS = 32_767
# A workbook keeps 15 digits, so a longer identifier has to be text.
_TOO_LONG_FOR_A_NUMBER = 10**15
_ROWS_THAT_SET_THE_WIDTH = 200
_NARROWEST = 10
_WIDEST = 80
_ADVICE = "Write CSV or JSON instead of a workbook."


def workbook(overview: Overview) -> bytes:
    """The content of an .xlsx file. Its last sheet has the title and the notes."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import XlsxFileError

    remarks = filter(
        None, [overview.title, overview.subject, overview.check, overview.verdict, *overview.notes]
    )
    tables = [*overview.tables, Table("about", pd.DataFrame({"about": list(remarks)}))]
    for table in tables:
        n_rows, n_columns = table.flat().shape
        check_limit(f"rows of {table.name}", n_rows, _MOST_ROWS, _ADVICE)
        check_limit(f"columns of {table.name}", n_columns, _MOST_COLUMNS, _ADVICE)
    content = BytesIO()
    try:
        with Workbook(content, {"constant_memory": True, "use_zip64": True}) as book:
            for table in tables:
                _add_sheet(book, table)
    except (XlsxFileError, OSError) as error:
        raise OSError(f"The workbook could not be made in the temporary folder: {error}") from error
    return content.getvalue()


def _add_sheet(book: "Workbook", table: Table) -> None:
    sheet = book.add_worksheet(table.name)
    sheet.freeze_panes(1, 0)
    sheet.set_row(0, None, book.add_format({"bold": True}))
    names, columns = table.simple_columns()
    for position, (name, column) in enumerate(zip(names, columns, strict=True)):
        texts = [cell for cell in column[:_ROWS_THAT_SET_THE_WIDTH] if isinstance(cell, str)]
        width = max(map(len, [name, *texts])) + 2
        sheet.set_column(position, position, min(max(width, _NARROWEST), _WIDEST))
        _write_cell(sheet, 0, position, name)
    for row, values in enumerate(zip(*columns, strict=True), 1):
        for position, value in enumerate(values):
            _write_cell(sheet, row, position, value)


def _write_cell(sheet: "Worksheet", row: int, column: int, value: Simple) -> None:
    if isinstance(value, int) and abs(value) >= _TOO_LONG_FOR_A_NUMBER:
        value = str(value)
    if not isinstance(value, str):
        sheet.write(row, column, value)
        return
    if len(value) > _MOST_CHARACTERS:
        raise ValueError(
            f"{quoted(value)} has {len(value):,} characters, and a cell of a workbook holds "
            f"{_MOST_CHARACTERS:,}. {_ADVICE}"
        )
    if value.startswith("<r>"):
        # XlsxWriter would take this for markup of its own, unless it comes in pieces.
        sheet.write_rich_string(row, column, value[0], value[1], value[2:])
    else:
        sheet.write_string(row, column, value)
