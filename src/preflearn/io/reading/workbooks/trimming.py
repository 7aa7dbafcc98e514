"""Empty the far cells of a zipped workbook before calamine sees it.

Calamine allocates the whole rectangle that a sheet's cells span, and aborts the process if it
cannot. One cell in the last row and column would take 550 GB.
"""

import zipfile
from collections.abc import Iterator
from io import BytesIO
from itertools import chain
from typing import NamedTuple

import numpy as np

from preflearn.errors import quoted
from preflearn.io.reading.source import check_size, refusing_damage
from preflearn.io.reading.workbooks.extent import Extent, extent_of
from preflearn.io.reading.workbooks.stored_sheets import StoredSheet, stored_sheets
from preflearn.limits import check_memory

# Calamine takes 32 bytes for a cell, empty or not, and the table that is made of it some more.
_BYTES_PER_CELL = 48


class Trimmed(NamedTuple):
    """A workbook without far cells, and the extent of each sheet that may have had some."""

    content: bytes
    extents: dict[str, Extent]


class _Edit(NamedTuple):
    start: int
    stop: int
    replacement: bytes


def trimmed(content: bytes) -> Trimmed:
    """An xlsx, xlsb or ods file in which no sheet spans much more than its table."""
    extents = {}
    edits: dict[str, set[_Edit]] = {}
    with refusing_damage(), zipfile.ZipFile(BytesIO(content)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))
        for sheet in stored_sheets(archive):
            extents[sheet.name], blanks = _examined(sheet)
            if blanks:
                edits.setdefault(sheet.member, set()).update(blanks)
        return Trimmed(_rewritten(archive, edits) if edits else content, extents)


def _examined(sheet: StoredSheet) -> tuple[Extent, list[_Edit]]:
    """A sheet's extent, and the edits that empty the cells outside it."""
    cells = np.fromiter(chain.from_iterable(sheet.cells()), dtype=np.int64).reshape(-1, 4)
    rows, columns, starts, stops = cells.T
    extent = extent_of(rows, columns)
    check_memory(f"The sheet {quoted(sheet.name)}", _BYTES_PER_CELL * extent.area)
    far = ~extent.holds(rows, columns)
    spans = set(zip(starts[far].tolist(), stops[far].tolist(), strict=True))
    return extent, [_Edit(start, stop, sheet.emptied(start, stop)) for start, stop in spans]


def _rewritten(archive: zipfile.ZipFile, edits: dict[str, set[_Edit]]) -> bytes:
    content = BytesIO()
    with zipfile.ZipFile(content, "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            copy.writestr(name, b"".join(_edited(archive.read(name), edits.get(name, set()))))
    return content.getvalue()


def _edited(content: bytes, edits: set[_Edit]) -> Iterator[bytes]:
    done = 0
    for edit in sorted(edits):
        yield content[done : edit.start]
        yield edit.replacement
        done = edit.stop
    yield content[done:]
