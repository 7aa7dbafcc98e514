"""The flags that say how to read a file, which are the options of `preflearn.read`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from preflearn.cli.flags import listed_in
from preflearn.cli.sampling import Effort
from preflearn.errors import DataError
from preflearn.io.reading.options import ReadOptions

if TYPE_CHECKING:
    from preflearn.data import Data, Dataset, Preferences

_AGAIN = "Take a file although its rows are in the fit, or in another of the files, already."
COUNTED_TWICE = (
    "They would count twice, so give only the new rows. If they are new answers after all, or "
    "are meant to count twice, add --again."
)


@Parameter(name="*", group=Group("Reading the file", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Reading(ReadOptions):
    __doc__ = ReadOptions.__doc__

    columns: list[str] | None = None
    question: str | None = None
    missing: list[str] | None = None
    last: list[str] | None = None
    tie: list[str] | None = None
    categories: list[str] | None = None
    where: list[str] | None = None
    items: list[str] | None = None
    weights: str | None = None
    expects_weights: Annotated[bool, Parameter(parse=False)] = False
    is_batch: Annotated[bool | None, Parameter(parse=False)] = False
    again: Annotated[bool, Parameter(help=_AGAIN)] = False

    def read(self, file: str, effort: Effort = Effort()) -> "Preferences":
        from preflearn.io.reading.reader import read_file

        options = replace(self, items=self.items and listed_in(self.items))
        return read_file(file, options, effort.threads, effort.executor)

    def read_beside(self, data: "Dataset", file: str, effort: Effort = Effort()) -> "Preferences":
        """More of these data. An empty cell means what it did there, unless a flag says else."""
        from preflearn.data import Rankings

        reading = replace(self, expects_weights=data.has_weights, is_batch=True)
        if data.has_choices and self.kind is None:
            reading = replace(reading, kind="choices")
        if data.attributes and self.categories is None:
            levelled = [attribute.name for attribute in data.attributes if attribute.levels]
            reading = replace(reading, categories=levelled or ["none"])
        rankings = [part for part in data.parts if isinstance(part, Rankings)]
        meanings = {part.unranked for part in rankings} - {None}
        if self.unranked is None and len(rankings) == len(data.parts) and len(meanings) == 1:
            reading = replace(reading, unranked=meanings.pop())
        return reading.read(file, effort)

    def read_all(self, files: Sequence[str], effort: Effort = Effort()) -> "Data":
        """One kind of data, or a list of them."""
        reading = replace(self, is_batch=len(files) > 1)
        parts = [reading.read(file, effort) for file in files]
        self.refuse_repeats(files, parts)
        return parts[0] if len(parts) == 1 else parts

    def refuse_repeats(self, files: Sequence[str], parts: Sequence["Preferences"]) -> None:
        """Refuse a file that gives the rows of one before it, unless --again allows that."""
        from preflearn.data.overlap import first_repeated

        if self.again:
            return
        for number, part in enumerate(parts):
            if (earlier := first_repeated(part, parts[:number])) is not None:
                raise DataError(
                    f"{name_of(files[number])} repeats rows of {name_of(files[earlier])}. "
                    + COUNTED_TWICE
                )


def name_of(file: str) -> str:
    return "standard input" if file == "-" else file


def is_saved_fit(files: Sequence[str]) -> bool:
    from preflearn.io.archive import is_archive

    saved = [file for file in files if is_archive(Path(file).expanduser())]
    if saved and len(files) > 1:
        raise ValueError(f"{saved[0]} is a saved fit, and cannot be joined with other files.")
    return bool(saved)
