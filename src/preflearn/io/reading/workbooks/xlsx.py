"""The cells of an xlsx file."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from functools import cache

from preflearn.io.reading.workbooks.extent import COLUMN_GAP, ROW_GAP, column_number
from preflearn.io.reading.workbooks.markup import attribute, tags
from preflearn.io.reading.workbooks.stored import Cell, StoredSheet

_ROW_OR_CELL = re.compile(
    rb"<(?:\w+:)?(?:row\b(?P<row>[^>]*)>|c\b(?P<cell>[^>]*?)(?:/>|>(?P<inner>.*?)</(?:\w+:)?c>))",
    re.DOTALL,
)
_REFERENCE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)(\d{1,10})["']""")
_VALUE = re.compile(rb"<(?:\w+:)?(?:v\b[^>]*(?<!/)>[^<]|is\b)")
_BEYOND_Z = re.compile(rb' r="([A-Z]{2,})')
_LARGE_SHEET_BYTES = 2**20
_LEAST_BYTES_PER_CELL = 2


def stored_sheets(archive: zipfile.ZipFile) -> Iterator[StoredSheet]:
    """The sheets that may have far cells. There are none if the archive is no xlsx file."""
    book, members = workbook_part(archive, "workbook.xml")
    for tag in tags(book, "sheet"):
        if (member := members.get(attribute(tag[1], "id"))) is not None:
            content = archive.read(member)
            if not _is_large_and_compact(content):
                yield _XlsxSheet(attribute(tag[1], "name"), member, content)


def workbook_part(archive: zipfile.ZipFile, file_name: str) -> tuple[bytes, dict[str, str]]:
    """The member that lists the sheets, and the member that each of its links leads to."""
    members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    for path, book in members.items():
        folder, name = posixpath.split(path)
        links = members.get(posixpath.join(folder, "_rels", f"{name}.rels"))
        if name != file_name or links is None:
            continue
        targets = {}
        for tag in tags(archive.read(links), "Relationship"):
            target = posixpath.join(folder, attribute(tag[1], "Target").lower())
            if (member := members.get(posixpath.normpath(target).lstrip("/"))) is not None:
                targets[attribute(tag[1], "Id")] = member
        return archive.read(book), targets
    return b"", {}


class _XlsxSheet(StoredSheet):
    def cells(self) -> Iterator[Cell]:
        number_of = cache(lambda letters: column_number(letters.decode().upper()))
        row = column = -1
        for found in _ROW_OR_CELL.finditer(self.content):
            # A row or a cell without a reference follows the one before it.
            if found["row"] is not None:
                reference = _REFERENCE.search(found["row"])
                row = int(reference[2]) - 1 if reference else row + 1
                column = -1
                continue
            if reference := _REFERENCE.search(found["cell"]):
                row = int(reference[2]) - 1
                column = number_of(reference[1])
            else:
                column += 1
            if found["inner"] and _VALUE.search(found["inner"]):
                yield Cell(row, column, *found.span("inner"))

    def emptied(self, start: int, stop: int) -> bytes:
        return b""


def _is_large_and_compact(xml: bytes) -> bool:
    """Whether a sheet has no wide gaps, by a look that is far quicker than listing its cells.

    For speed the columns A to Z are all taken to be in use.
    """
    if len(xml) < _LARGE_SHEET_BYTES:
        return False
    rows = re.findall(rb'<row r="(\d+)', xml)
    if not rows:
        return False
    height = max(map(int, rows))
    beyond_z = {column_number(name.decode()) for name in set(_BEYOND_Z.findall(xml))}
    width = max(beyond_z, default=column_number("Z")) + 1
    n_unused_columns = width - column_number("AA") - len(beyond_z)
    has_gaps = height - len(rows) >= ROW_GAP or n_unused_columns >= COLUMN_GAP
    # Cells that have only a format may hide a gap, so the area is checked too.
    return not has_gaps and width * height * _LEAST_BYTES_PER_CELL <= len(xml)
