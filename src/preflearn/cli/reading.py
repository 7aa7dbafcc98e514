"""The flags that say how to read a file, which are the options of `preflearn.read`."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import Group, Parameter

from preflearn.io.reading.options import ReadOptions

if TYPE_CHECKING:
    from preflearn.cli.modelling import Effort
    from preflearn.data import Preferences


@Parameter(name="*", group=Group("Reading the file", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Reading(ReadOptions):
    __doc__ = ReadOptions.__doc__

    columns: list[str] | None = None
    question: str | None = None
    items: list[str] | None = None

    def read(self, file: str, effort: "Effort | None" = None) -> "Preferences":
        from preflearn.io.reading.reader import read_file

        options = replace(self, items=self.items and listed_in(self.items))
        where = (None, None) if effort is None else (effort.threads, effort.executor)
        return read_file(file, options, *where)

    def read_beside(self, result: Any, file: str, effort: "Effort | None" = None) -> "Preferences":
        """More data for a fit. An empty cell means what it did there, unless a flag says else."""
        from preflearn.data import Rankings

        parts = result.data.parts
        if self.unranked is None and all(isinstance(part, Rankings) for part in parts):
            meanings = {part.unranked for part in parts} - {None}
            if len(meanings) == 1:
                return replace(self, unranked=meanings.pop()).read(file, effort)
        return self.read(file, effort)

    def read_all(self, files: Sequence[str], effort: "Effort | None" = None) -> Any:
        """One kind of data, or a list of them."""
        parts = [self.read(file, effort) for file in files]
        return parts[0] if len(parts) == 1 else parts


def listed_in(texts: Sequence[str]) -> list[str]:
    """The labels in repeated flags, each of which may hold several, as in a line of CSV."""
    return [label.strip() for row in csv.reader(texts, skipinitialspace=True) for label in row]


def is_saved_fit(files: Sequence[str]) -> bool:
    from preflearn.io.archive import is_archive

    saved = [file for file in files if is_archive(Path(file).expanduser())]
    if saved and len(files) > 1:
        raise ValueError(f"{saved[0]} is a saved fit, and cannot be joined with other files.")
    return bool(saved)
