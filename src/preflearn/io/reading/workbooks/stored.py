"""Where a workbook stores each cell that has a value. The values are left to calamine."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple


class Cell(NamedTuple):
    """A cell's place in the sheet, from 0, and its bytes in the file's member."""

    row: int
    column: int
    start: int
    stop: int


@dataclass
class StoredSheet(ABC):
    """A sheet, with the name and the content of the file's member that holds it."""

    name: str
    member: str
    content: bytes

    @abstractmethod
    def cells(self) -> Iterator[Cell]:
        """The cells that have a value."""

    @abstractmethod
    def emptied(self, start: int, stop: int) -> bytes:
        """What to store in place of these bytes of a cell, so that no other cell moves."""

    def size_records(self) -> Iterator[tuple[int, int]]:
        """Where any records start and stop by which calamine would reserve room for far cells."""
        return iter(())


def little_endian(content: bytes, start: int, n_bytes: int) -> int:
    return int.from_bytes(content[start : start + n_bytes], "little")
