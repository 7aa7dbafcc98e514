"""The cells of an ods file, in which one element may stand for many equal rows or cells."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

from preflearn.io.reading.source import check_size
from preflearn.io.reading.workbooks.markup import ATTRIBUTES, attribute, tags
from preflearn.io.reading.workbooks.stored import Cell, StoredSheet

_MEMBER = "content.xml"
_ROW_OR_CELL = re.compile(
    rb"<table:table-row\b([^>]*)>"
    rb"|<table:(?:covered-)?table-cell%b(?:/>|>.*?</table:(?:covered-)?table-cell>)" % ATTRIBUTES,
    re.DOTALL,
)
_BYTES_PER_CELL = 32


def stored_sheets(archive: zipfile.ZipFile) -> Iterator[StoredSheet]:
    """There are none if the archive is no ods file."""
    content = archive.read(_MEMBER) if _MEMBER in archive.namelist() else b""
    tables = list(tags(content, "table"))
    spans = pairwise([*(tag.start() for tag in tables), len(content)])
    for tag, span in zip(tables, spans, strict=True):
        yield _OdsSheet(attribute(tag[1], "name"), _MEMBER, content, span)


@dataclass
class _OdsSheet(StoredSheet):
    """All sheets share one member, of which this one has the bytes in `span`."""

    span: tuple[int, int]

    def cells(self) -> Iterator[Cell]:
        rows = range(0)
        columns = range(0)
        for found in _ROW_OR_CELL.finditer(self.content, *self.span):
            of_row, of_cell = found.groups()
            if of_row is not None:
                rows = range(rows.stop, rows.stop + _repeats(of_row, "number-rows-repeated"))
                columns = range(0)
                continue
            width = _repeats(of_cell, "number-columns-repeated")
            columns = range(columns.stop, columns.stop + width)
            if b"office:value" in of_cell:
                check_size(_BYTES_PER_CELL * len(rows) * width)
                for row, column in product(rows, columns):
                    yield Cell(row, column, *found.span())

    def emptied(self, start: int, stop: int) -> bytes:
        width = _repeats(self.content[start:stop], "number-columns-repeated")
        return b'<table:table-cell table:number-columns-repeated="%d"/>' % width


def _repeats(attributes: bytes, name: str) -> int:
    value = attribute(attributes, name)
    return int(value) if value.isdecimal() else 1
