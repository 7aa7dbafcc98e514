"""The block of a sheet that holds its table, without the cells that lie far from it."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array

# So many empty lines set a cell apart from the table.
ROW_GAP = 100
COLUMN_GAP = 10
_MOST_LONE_CELLS = 10
# Blocks of cells that lie apart are read as one table, unless that is both large and mostly gaps.
_LARGE_AREA = 2**22
_MOST_AREA_PER_USED = 10


class Extent(NamedTuple):
    """Where a sheet's table is, counting from 0.

    Attributes:
        far_cells: The names, such as Z1048576, of some cells that lie outside.
        scattered: Whether those are more than lone cells, and so may be data.
    """

    rows: range
    columns: range
    far_cells: list[str]
    scattered: bool

    @property
    def area(self) -> int:
        return len(self.rows) * len(self.columns)

    def holds(self, rows: Array, columns: Array) -> Array:
        """Whether each of these cells is inside."""
        inside: Array = _within(rows, self.rows) & _within(columns, self.columns)
        return inside


def extent_of(rows: Array, columns: Array) -> Extent:
    """The extent of a sheet, from the row and the column of each cell that has a value."""
    if not len(rows):
        return Extent(range(0), range(0), [], scattered=False)
    extent = _block(rows, columns, largest_only=False)
    inside = extent.holds(rows, columns)
    used_area = len(np.unique(rows[inside])) * len(np.unique(columns[inside]))
    if extent.area > max(_LARGE_AREA, _MOST_AREA_PER_USED * used_area):
        extent = _block(rows, columns, largest_only=True)
        inside = extent.holds(rows, columns)
    far_cells = list(map(_cell_name, rows[~inside].tolist(), columns[~inside].tolist()))
    return extent._replace(far_cells=far_cells)


def column_number(letters: str) -> int:
    """0 for A, 26 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _cell_name(row: int, column: int) -> str:
    letters = ""
    while column >= 0:
        letters = chr(ord("A") + column % 26) + letters
        column = column // 26 - 1
    return f"{letters}{row + 1}"


def _block(rows: Array, columns: Array, *, largest_only: bool) -> Extent:
    kept_columns = _span(columns, COLUMN_GAP, largest_only=largest_only)
    kept_rows = _span(rows[_within(columns, kept_columns)], ROW_GAP, largest_only=largest_only)
    # A column may have had its only cell in a row that is now left out.
    remaining = columns[_within(columns, kept_columns) & _within(rows, kept_rows)]
    kept_columns = range(int(remaining.min()), int(remaining.max()) + 1)
    return Extent(kept_rows, kept_columns, [], scattered=largest_only)


def _span(lines: Array, gap: int, *, largest_only: bool) -> range:
    """The rows, or the columns, to keep. `lines` has that of each cell.

    Gaps split the lines into groups. The one with most cells is kept and, unless `largest_only`,
    so is any other that is more than a few cells, each alone in its line.
    """
    used, n_cells = np.unique(lines, return_counts=True)
    cuts = np.flatnonzero(np.diff(used) > gap) + 1
    groups = np.split(used, cuts)
    sizes = np.add.reduceat(n_cells, np.append(0, cuts))
    kept = [groups[int(sizes.argmax())]]
    if not largest_only:
        for group, size in zip(groups, sizes, strict=True):
            if size > min(len(group), _MOST_LONE_CELLS):
                kept.append(group)
    return range(min(int(group[0]) for group in kept), max(int(group[-1]) for group in kept) + 1)


def _within(lines: Array, span: range) -> Array:
    return (lines >= span.start) & (lines < span.stop)
