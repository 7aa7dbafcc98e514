"""From the file that a person has to one of the four kinds of data."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import IO, TYPE_CHECKING, Any

from preflearn.io.reading.options import Kind, ReadOptions, Unranked

if TYPE_CHECKING:
    from preflearn.data import Preferences

__all__ = ["ReadOptions", "read"]


def read(
    path: str | PathLike[str] | IO[Any],
    kind: Kind | None = None,
    unranked: Unranked | None = None,
    *,
    columns: str | Sequence[str] | Mapping[str, str] | None = None,
    question: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    items: Sequence[Any] | None = None,
    drop_unknown: bool = False,
) -> "Preferences":
    """Read rankings, comparisons, ratings or clicks from a file. `notes` says how it was read."""
    from preflearn.io.reading.reader import read_file

    options = ReadOptions(
        kind=kind, unranked=unranked, columns=columns, question=question, sheet=sheet,
        encoding=encoding, items=items, drop_unknown=drop_unknown,
    )  # fmt: skip
    return read_file(path, options)
