"""Choose a workbook's sheet, and read it as the CSV file that a spreadsheet would save."""

import warnings
from io import BytesIO
from itertools import islice

import python_calamine as calamine

from preflearn.errors import DataError, listed, quoted, suggestion, typed
from preflearn.io.reading.body import Dialect
from preflearn.io.reading.delimited import read_delimited
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.rows import as_csv
from preflearn.io.reading.source import Source
from preflearn.io.reading.table import Table
from preflearn.io.reading.workbooks.trimming import trimmed


def read_workbook(source: Source, options: ReadOptions) -> Table:
    """The sheet that `options` names, or the only one that has a table."""
    content, extents = trimmed(source)
    sheet = _chosen(_load_sheets(content, options.sheet))
    extent = extents.get(sheet.name)
    if extent is not None and extent.scattered:
        raise DataError(
            f"The sheet {quoted(sheet.name)} has cells far from its table: "
            f"{listed(extent.far_cells)}. Delete them, or move them next to the table."
        )
    # Calamine fills in the empty rows above the first cell.
    first_row, _ = sheet.start or (0, 0)
    text = as_csv(
        [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in row]
        for row in islice(sheet.iter_rows(), first_row, None)
    )
    note = f"Read sheet {quoted(sheet.name)} of a workbook."
    table = read_delimited(text, Dialect(","), note, options)
    if extent is not None and extent.far_cells:
        far_cells = listed(extent.far_cells)
        table.notes.append(f"Left out what lies alone, far from the table: {far_cells}.")
    return table


def _load_sheets(content: bytes, wanted: str | None) -> list[calamine.CalamineSheet]:
    """The wanted sheet or all the visible ones, except any that is empty."""
    try:
        book = calamine.load_workbook(BytesIO(content))
        if wanted is None:
            visible = calamine.SheetVisibleEnum.Visible
            names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
        else:
            names = [_sheet_named(str(wanted), book.sheet_names)]
        with warnings.catch_warnings():
            # Newer releases ask for an argument about merged cells, which older ones refuse.
            warnings.simplefilter("ignore", DeprecationWarning)
            filled = [sheet for sheet in map(book.get_sheet_by_name, names) if sheet.height]
    except (calamine.CalamineError, OSError) as error:
        raise DataError(f"The workbook is damaged or locked: {error}") from None
    if not filled:
        raise DataError(f"There are no data: {listed(names)} is empty.")
    return filled


def _chosen(sheets: list[calamine.CalamineSheet]) -> calamine.CalamineSheet:
    # Beside a table, a sheet with one column holds remarks.
    tables = [sheet for sheet in sheets if sheet.width > 1] or sheets
    if len(tables) > 1:
        raise DataError(
            f"The workbook has the sheets {listed([sheet.name for sheet in tables], 12)}. "
            f"Choose one with {typed(sheet='NAME')}."
        )
    return tables[0]


def _sheet_named(wanted: str, names: list[str]) -> str:
    if wanted in names:
        return wanted
    for name in names:
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    raise DataError(
        f"There is no sheet {quoted(wanted)}, only {listed(names, 12)}." + suggestion(wanted, names)
    )
