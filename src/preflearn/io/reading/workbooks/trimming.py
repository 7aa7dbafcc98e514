"""Empty a workbook's far cells before calamine sees it.

Calamine allocates the whole rectangle that a sheet's cells span, and aborts the process if it
cannot. One cell in the last row and column would take 550 GB. Any damage to the file is left for
calamine to find.
"""

import zipfile
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain
from typing import NamedTuple

import numpy as np

from preflearn.errors import quoted
from preflearn.io.reading.source import Source, check_size, refusing_damage
from preflearn.io.reading.workbooks import ods, xls, xlsb, xlsx
from preflearn.io.reading.workbooks.extent import Extent, extent_of
from preflearn.io.reading.workbooks.stored import Cell, StoredSheet
from preflearn.limits import check_memory

# Calamine takes 32 bytes for a cell, empty or not, and the table that is made of it some more.
_BYTES_PER_CELL = 48


class Trimmed(NamedTuple):
    """A workbook without far cells, and the extent of each sheet that may have had some."""

    content: bytes
    extents: dict[str, Extent]


class _Edit(NamedTuple):
    member: str
    start: int
    stop: int
    replacement: bytes


def trimmed(source: Source) -> Trimmed:
    """A workbook in which no sheet spans much more than its table."""
    return _trimmed_zip(source.content) if source.is_zip else _trimmed_xls(source.content)


def _trimmed_zip(content: bytes) -> Trimmed:
    with refusing_damage(), zipfile.ZipFile(BytesIO(content)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))
        sheets = chain.from_iterable(kind.stored_sheets(archive) for kind in (xlsx, xlsb, ods))
        extents, edits = _examined(sheets)
        if not edits:
            return Trimmed(content, extents)
        file = BytesIO()
        with zipfile.ZipFile(file, "w") as copy:
            for member in dict.fromkeys(archive.namelist()):
                copy.writestr(member, b"".join(_edited(member, archive.read(member), edits)))
    return Trimmed(file.getvalue(), extents)


def _trimmed_xls(content: bytes) -> Trimmed:
    from olefile import OleFileIO

    file = BytesIO(content)
    try:
        streams = OleFileIO(file, write_mode=True)
        name = next(filter(streams.exists, xls.STREAMS))
        stream = streams.openstream(name).read()
    except (OSError, StopIteration, ValueError):
        return Trimmed(content, {})
    extents, edits = _examined(xls.stored_sheets(name, stream))
    if edits:
        streams.write_stream(name, b"".join(_edited(name, stream, edits)))
    return Trimmed(file.getvalue(), extents)


def _examined(sheets: Iterable[StoredSheet]) -> tuple[dict[str, Extent], list[_Edit]]:
    """Each sheet's extent, and the edits that empty the cells outside them."""
    extents = {}
    edits = []
    for sheet in sheets:
        cells = np.fromiter(chain.from_iterable(sheet.cells()), dtype=np.int64)
        rows, columns, starts, stops = cells.reshape(-1, len(Cell._fields)).T
        extent = extents[sheet.name] = extent_of(rows, columns)
        check_memory(f"The sheet {quoted(sheet.name)}", _BYTES_PER_CELL * extent.area)
        far = ~extent.holds(rows, columns)
        if far.any():
            spans = {*zip(starts[far].tolist(), stops[far].tolist(), strict=True)}
            for start, stop in spans.union(sheet.size_records()):
                edits.append(_Edit(sheet.member, start, stop, sheet.emptied(start, stop)))
    return extents, edits


def _edited(member: str, content: bytes, edits: list[_Edit]) -> Iterator[bytes]:
    """A member's content in pieces, with those of the edits that concern it."""
    done = 0
    for edit in sorted({edit for edit in edits if edit.member == member}):
        yield content[done : edit.start]
        yield edit.replacement
        done = edit.stop
    yield content[done:]
