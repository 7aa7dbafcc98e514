"""Where xlsx, xlsb and ods files store each cell that has a value. The values are not read here."""

import html
import posixpath
import re
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product
from typing import NamedTuple

from preflearn.io.reading.source import check_size
from preflearn.io.reading.workbooks.extent import column_number

# A tag's attributes, whose values may hold a ">".
_ATTRIBUTES = rb"""((?:\s+[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'))*)\s*"""


class Cell(NamedTuple):
    """A cell's place in the sheet, from 0, and its bytes in the archive's member."""

    row: int
    column: int
    start: int
    stop: int


@dataclass
class StoredSheet(ABC):
    """A sheet, with the name and the content of the archive's member that holds it."""

    name: str
    member: str
    content: bytes

    @abstractmethod
    def cells(self) -> Iterator[Cell]:
        """The cells that have a value."""

    @abstractmethod
    def emptied(self, start: int, stop: int) -> bytes:
        """What to store in place of these bytes of a cell, so that no other cell moves."""


def stored_sheets(archive: zipfile.ZipFile) -> Iterator[StoredSheet]:
    """The sheets that may have far cells. Any damage is left for calamine to find."""
    members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    if "content.xml" in members:
        yield from _ods_sheets(members["content.xml"], archive.read(members["content.xml"]))
    for path, book in members.items():
        folder, file = posixpath.split(path)
        links = members.get(posixpath.join(folder, "_rels", f"{file}.rels"))
        if file not in ("workbook.xml", "workbook.bin") or links is None:
            continue
        is_binary = file == "workbook.bin"
        targets = _link_targets(archive.read(links), folder)
        sheet_links = _xlsb_sheet_links if is_binary else _xlsx_sheet_links
        for name, link in sheet_links(archive.read(book)):
            if (member := members.get(targets.get(link, ""))) is None:
                continue
            content = archive.read(member)
            if is_binary:
                yield _XlsbSheet(name, member, content)
            elif not _is_large_and_dense(content):
                yield _XlsxSheet(name, member, content)


def _attribute(attributes: bytes, name: str) -> str:
    """An attribute's value, whatever its namespace, or "" if there is none."""
    found = _attribute_pattern(name).search(attributes)
    return html.unescape(found[2].decode(errors="replace")) if found else ""


@cache
def _attribute_pattern(name: str) -> re.Pattern[bytes]:
    return re.compile(rb"""[\s:]%b\s*=\s*(["'])(.*?)\1""" % name.encode())


def _tags(xml: bytes, name: str) -> Iterator[re.Match[bytes]]:
    """The opening tags of this name. Group 1 has the attributes."""
    return re.finditer(rb"<(?:\w+:)?%b%b/?>" % (name.encode(), _ATTRIBUTES), xml)


def _link_targets(links: bytes, folder: str) -> dict[str, str]:
    """The member that each of a workbook's links leads to."""
    targets = {}
    for tag in _tags(links, "Relationship"):
        target = posixpath.join(folder, _attribute(tag[1], "Target").lower())
        targets[_attribute(tag[1], "Id")] = posixpath.normpath(target).lstrip("/")
    return targets


# xlsx

_XLSX_ROW_OR_CELL = re.compile(
    rb"<(?:\w+:)?(?:row\b(?P<row>[^>]*)>|c\b(?P<cell>[^>]*?)(?:/>|>(?P<inner>.*?)</(?:\w+:)?c>))",
    re.DOTALL,
)
_XLSX_REFERENCE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)(\d{1,10})["']""")
_XLSX_VALUE = re.compile(rb"<(?:\w+:)?(?:v\b[^>]*(?<!/)>[^<]|is\b)")
_LARGE_SHEET_BYTES = 2**20


class _XlsxSheet(StoredSheet):
    def cells(self) -> Iterator[Cell]:
        number_of = cache(lambda letters: column_number(letters.decode().upper()))
        row = column = -1
        for found in _XLSX_ROW_OR_CELL.finditer(self.content):
            # A row or a cell without a reference follows the one before it.
            if found["row"] is not None:
                reference = _XLSX_REFERENCE.search(found["row"])
                row = int(reference[2]) - 1 if reference else row + 1
                column = -1
                continue
            if reference := _XLSX_REFERENCE.search(found["cell"]):
                row = int(reference[2]) - 1
                column = number_of(reference[1])
            else:
                column += 1
            if found["inner"] and _XLSX_VALUE.search(found["inner"]):
                yield Cell(row, column, *found.span("inner"))

    def emptied(self, start: int, stop: int) -> bytes:
        return b""


def _xlsx_sheet_links(book: bytes) -> Iterator[tuple[str, str]]:
    """Each sheet's name and link."""
    for tag in _tags(book, "sheet"):
        yield _attribute(tag[1], "name"), _attribute(tag[1], "id")


def _is_large_and_dense(xml: bytes) -> bool:
    """Whether values fill half of a large sheet. This is ten times as quick as listing them."""
    if len(xml) < _LARGE_SHEET_BYTES:
        return False
    letters = set(re.findall(rb' r="([A-Z]+)', xml))
    rows = re.findall(rb'<row r="(\d+)', xml)
    if not letters or not rows:
        return False
    width = max(column_number(each.decode()) for each in letters) + 1
    n_values = xml.count(b"</v>") + xml.count(b"</is>")
    return width * max(map(int, rows)) <= 2 * n_values


# xlsb, whose record types are those of [MS-XLSB]

_ROW_RECORD = 0
_VALUE_RECORDS = range(2, 12)
_SHEET_RECORD = 156


class _Record(NamedTuple):
    kind: int
    start: int
    body: int
    stop: int


class _XlsbSheet(StoredSheet):
    def cells(self) -> Iterator[Cell]:
        row = 0
        for record in _records(self.content):
            # A row's record opens with its number, and a cell's with its column.
            if record.kind == _ROW_RECORD:
                row = _uint32(self.content, record.body)
            elif record.kind in _VALUE_RECORDS:
                yield Cell(row, _uint32(self.content, record.body), record.start, record.stop)

    def emptied(self, start: int, stop: int) -> bytes:
        return b""


def _xlsb_sheet_links(book: bytes) -> Iterator[tuple[str, str]]:
    """Each sheet's name and link. They follow its visibility and its number, of 4 bytes each."""
    for record in _records(book):
        if record.kind == _SHEET_RECORD:
            link, after_link = _wide_string(book, record.body + 8)
            name, _ = _wide_string(book, after_link)
            yield name, link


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


def _uint32(content: bytes, start: int) -> int:
    return int.from_bytes(content[start : start + 4], "little")


def _wide_string(content: bytes, start: int) -> tuple[str, int]:
    """UTF-16 text after its length, and its end."""
    stop = start + 4 + 2 * _uint32(content, start)
    return content[start + 4 : stop].decode("utf-16-le", errors="replace"), stop


# ods

_ODS_ROW_OR_CELL = re.compile(
    rb"<table:table-row\b([^>]*)>"
    rb"|<table:(?:covered-)?table-cell%b(?:/>|>.*?</table:(?:covered-)?table-cell>)" % _ATTRIBUTES,
    re.DOTALL,
)
_ODS_BYTES_PER_CELL = 32


@dataclass
class _OdsSheet(StoredSheet):
    """All sheets share one member, of which this one has the bytes in `span`."""

    span: tuple[int, int]

    def cells(self) -> Iterator[Cell]:
        rows = range(0)
        columns = range(0)
        for found in _ODS_ROW_OR_CELL.finditer(self.content, *self.span):
            of_row, of_cell = found.groups()
            if of_row is not None:
                rows = range(rows.stop, rows.stop + _repeats(of_row, "number-rows-repeated"))
                columns = range(0)
                continue
            width = _repeats(of_cell, "number-columns-repeated")
            columns = range(columns.stop, columns.stop + width)
            if b"office:value" in of_cell:
                check_size(_ODS_BYTES_PER_CELL * len(rows) * width)
                for row, column in product(rows, columns):
                    yield Cell(row, column, *found.span())

    def emptied(self, start: int, stop: int) -> bytes:
        width = _repeats(self.content[start:stop], "number-columns-repeated")
        return b'<table:table-cell table:number-columns-repeated="%d"/>' % width


def _ods_sheets(member: str, content: bytes) -> Iterator[StoredSheet]:
    tags = list(_tags(content, "table"))
    spans = pairwise([*(tag.start() for tag in tags), len(content)])
    for tag, span in zip(tags, spans, strict=True):
        yield _OdsSheet(_attribute(tag[1], "name"), member, content, span)


def _repeats(attributes: bytes, name: str) -> int:
    value = _attribute(attributes, name)
    return int(value) if value.isdecimal() else 1
