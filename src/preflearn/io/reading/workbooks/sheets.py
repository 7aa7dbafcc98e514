"""Choose a workbook's sheet, and read it as the CSV file that a spreadsheet would save."""

import csv
import warnings
from collections.abc import Iterator, Sequence
from io import BytesIO, StringIO
from itertools import islice
from typing import NamedTuple

import numpy as np
import python_calamine as calamine

from preflearn.errors import DataError, listed, quoted, suggestion
from preflearn.io.reading.delimited import read_delimited
from preflearn.io.reading.options import ReadOptions, option
from preflearn.io.reading.source import Source
from preflearn.io.reading.table import Table
from preflearn.io.reading.workbooks.extent import Extent, extent_of
from preflearn.io.reading.workbooks.trimming import Trimmed, trimmed


class _Sheet(NamedTuple):
    """A sheet that is not empty, and the block of it that is read."""

    loaded: calamine.CalamineSheet
    extent: Extent

    @property
    def name(self) -> str:
        return self.loaded.name

    def rows(self) -> Iterator[Sequence[object]]:
        # Calamine starts at the sheet's first row, but at its first column that is in use.
        _, first_column = self.loaded.start or (0, 0)
        rows, columns = self.extent.rows, self.extent.columns
        kept = slice(max(columns.start - first_column, 0), columns.stop - first_column)
        for row in islice(self.loaded.iter_rows(), rows.start, rows.stop):
            yield row[kept]


def read_workbook(source: Source, options: ReadOptions) -> Table:
    """The sheet that `options` names, or the only one that has a table."""
    sheet = _chosen(_load_sheets(source, options.sheet))
    far_cells = sheet.extent.far_cells
    if sheet.extent.scattered:
        raise DataError(
            f"The sheet {quoted(sheet.name)} has cells far from its table: {listed(far_cells)}. "
            "Delete them, or move them next to the table."
        )
    text = StringIO()
    csv.writer(text).writerows(
        [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in row]
        for row in sheet.rows()
    )
    note = f"Read sheet {quoted(sheet.name)} of a workbook."
    table = read_delimited(Source(text.getvalue().encode(), source.name), ",", note, options)
    if far_cells:
        table.notes.append(f"Left out what lies alone, far from the table: {listed(far_cells)}.")
    return table


def _load_sheets(source: Source, wanted: str | None) -> list[_Sheet]:
    """The wanted sheet or all the visible ones, except any that is empty."""
    content, extents = trimmed(source.content) if source.is_zip else Trimmed(source.content, {})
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
    if not source.is_zip:
        return [_Sheet(sheet, _extent_of_loaded(sheet)) for sheet in filled]
    return [_Sheet(sheet, _with_far_cells(sheet, extents.get(sheet.name))) for sheet in filled]


def _with_far_cells(sheet: calamine.CalamineSheet, found: Extent | None) -> Extent:
    """All of a sheet that has been trimmed, and what trimming `found` outside it."""
    first_row, first_column = sheet.start or (0, 0)
    rows = range(first_row, first_row + sheet.height)
    columns = range(first_column, first_column + sheet.width)
    if found is None:
        return Extent(rows, columns, [], scattered=False)
    return found._replace(rows=rows, columns=columns)


def _extent_of_loaded(sheet: calamine.CalamineSheet) -> Extent:
    """An xls sheet is not trimmed beforehand, as it has at most 65,536 rows and 256 columns."""
    _, first_column = sheet.start or (0, 0)
    rows: list[int] = []
    columns: list[int] = []
    for number, row in enumerate(sheet.iter_rows()):
        if row.count("") < len(row):
            filled = [column for column, cell in enumerate(row, first_column) if cell != ""]
            rows += [number] * len(filled)
            columns += filled
    return extent_of(np.array(rows), np.array(columns))


def _chosen(sheets: list[_Sheet]) -> _Sheet:
    # Beside a table, a sheet with one column holds remarks.
    tables = [sheet for sheet in sheets if len(sheet.extent.columns) > 1] or sheets
    if len(tables) > 1:
        raise DataError(
            f"The workbook has the sheets {listed([sheet.name for sheet in tables], 12)}. "
            f"Choose one with {option('sheet', 'NAME')}."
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
