"""The cells of an xlsb file, whose records are those of [MS-XLSB]."""

import zipfile
from collections.abc import Iterator
from typing import NamedTuple

from preflearn.io.reading.workbooks.stored import Cell, StoredSheet, little_endian
from preflearn.io.reading.workbooks.xlsx import workbook_part

_ROW_RECORD = 0
_VALUE_RECORDS = range(2, 12)
_SHEET_RECORD = 156


class _Record(NamedTuple):
    kind: int
    start: int
    body: int
    stop: int


def stored_sheets(archive: zipfile.ZipFile) -> Iterator[StoredSheet]:
    """There are none if the archive is no xlsb file."""
    book, members = workbook_part(archive, "workbook.bin")
    for record in _records(book):
        if record.kind == _SHEET_RECORD:
            # The sheet's visibility and its number come first, with 4 bytes each.
            link, after_link = _wide_string(book, record.body + 8)
            name, _ = _wide_string(book, after_link)
            if link in members:
                yield _XlsbSheet(name, members[link], archive.read(members[link]))


class _XlsbSheet(StoredSheet):
    def cells(self) -> Iterator[Cell]:
        row = 0
        for record in _records(self.content):
            # A row's record opens with its number, and a cell's with its column.
            if record.kind == _ROW_RECORD:
                row = little_endian(self.content, record.body, 4)
            elif record.kind in _VALUE_RECORDS:
                column = little_endian(self.content, record.body, 4)
                yield Cell(row, column, record.start, record.stop)

    def emptied(self, start: int, stop: int) -> bytes:
        return b""


def _records(content: bytes) -> Iterator[_Record]:
    start = 0
    while start < len(content):
        kind, after_kind = _varint(content, start)
        size, body = _varint(content, after_kind)
        yield _Record(kind, start, body, body + size)
        start = body + size


def _varint(content: bytes, start: int) -> tuple[int, int]:
    """A number of up to four bytes, in which the top bit says that another follows, and its end."""
    number = 0
    for index, byte in enumerate(content[start : start + 4]):
        number |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return number, start + index + 1
    return number, start + 4


def _wide_string(content: bytes, start: int) -> tuple[str, int]:
    """UTF-16 text after its length, and its end."""
    stop = start + 4 + 2 * little_endian(content, start, 4)
    return content[start + 4 : stop].decode("utf-16-le", errors="replace"), stop
