"""The cells of an xls file, whose records are those of [MS-XLS]. All sheets share one stream."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from preflearn.io.reading.workbooks.stored import Cell, StoredSheet, little_endian

# The stream's name since Excel 97, and before.
STREAMS = ("Workbook", "Book")

_HEADER = struct.Struct("<HH")
_END_RECORD = 0x0A
_PASSWORD_RECORD = 0x2F
_SHEET_RECORD = 0x85
_SIZE_RECORD = 0x200
# Formula, RString, LabelSst, Number, Label, BoolErr and RK.
_VALUE_RECORDS = {0x06, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E}
_RUN_OF_NUMBERS_RECORD = 0xBD
# It follows a formula whose result is text, and has no place of its own.
_FORMULA_TEXT_RECORD = 0x207
# Readers pass over a kind of record that they do not know.
_UNKNOWN_RECORD = 0x7FFF


class _Record(NamedTuple):
    kind: int
    start: int
    body: int
    stop: int


def stored_sheets(stream: str, content: bytes) -> Iterator[StoredSheet]:
    """There are none if the file is locked."""
    for record in _records(content, 0):
        if record.kind == _PASSWORD_RECORD:
            return
        if record.kind == _SHEET_RECORD:
            # Where the sheet starts (4 bytes), its kind (2), then its name's length and width.
            is_wide = little_endian(content, record.body + 7, 1) == 1
            name = content[record.body + 8 : record.stop]
            text = name.decode("utf-16-le" if is_wide else "latin-1", errors="replace")
            yield _XlsSheet(text, stream, content, little_endian(content, record.body, 4))


@dataclass
class _XlsSheet(StoredSheet):
    start: int

    def cells(self) -> Iterator[Cell]:
        row = column = 0
        for kind, start, body, stop in _records(self.content, self.start):
            if kind == _FORMULA_TEXT_RECORD:
                yield Cell(row, column, start, stop)
            elif kind in _VALUE_RECORDS or kind == _RUN_OF_NUMBERS_RECORD:
                row = little_endian(self.content, body, 2)
                column = last = little_endian(self.content, body + 2, 2)
                if kind == _RUN_OF_NUMBERS_RECORD:
                    last = little_endian(self.content, stop - 2, 2)
                for each in range(column, last + 1):
                    yield Cell(row, each, start, stop)

    def emptied(self, start: int, stop: int) -> bytes:
        """The same number of bytes, since the file finds each sheet by its offset."""
        size = stop - start - _HEADER.size
        return _HEADER.pack(_UNKNOWN_RECORD, size) + bytes(size)

    def size_records(self) -> Iterator[tuple[int, int]]:
        for record in _records(self.content, self.start):
            if record.kind == _SIZE_RECORD:
                yield record.start, record.stop
                return


def _records(content: bytes, start: int) -> Iterator[_Record]:
    """The records of one sheet or, from 0, those of the workbook itself."""
    while (body := start + _HEADER.size) <= len(content):
        kind, size = _HEADER.unpack_from(content, start)
        if kind == _END_RECORD or body + size > len(content):
            return
        yield _Record(kind, start, body, body + size)
        start = body + size
