"""The flags that say where a command's results go: the terminal, files, or both."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from cyclopts import Group, Parameter

from preflearn.cli.status import say
from preflearn.errors import check_choice, check_whole
from preflearn.files import check_writable, replacing

if TYPE_CHECKING:
    import pandas as pd


class Form(Enum):
    """What goes into a file."""

    TABLES = auto()
    REPORT = auto()
    FIGURE = auto()
    FIT = auto()


_FORMS = {
    **dict.fromkeys((".csv", ".tsv", ".json", ".xlsx"), Form.TABLES),
    **dict.fromkeys((".html", ".htm"), Form.REPORT),
    **dict.fromkeys((".png", ".svg", ".pdf"), Form.FIGURE),
}
# A saved fit under one of these names would open in the wrong program.
_MISLEADING = (".txt", ".md", ".xls", ".ods", ".parquet", ".jsonl", ".gz", ".jpg", ".jpeg", ".docx")


def form_of(path: Path) -> Form:
    return _FORMS.get(path.suffix.lower(), Form.FIT)


@Parameter(name="*", group=Group("Output", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class Output:
    """
    Args:
        out: A file to write; may be repeated. The ending says what goes in it: .csv or .tsv (the
            main table), .xlsx or .json (every table), .html (the report), .png, .svg or .pdf (a
            figure), or any other, such as .fit (the saved fit).
        report: Write an HTML report that anyone can read.
        people: Show the respondents' labels. Without it, a group's answer has them by number.
        keep: A further column to store in the saved fit, which otherwise has only those that it
            used. May be repeated.
        json: Print one JSON object instead of text.
        rows: How many rows of each table to print. By default a terminal gets the first, and a
            pipe gets all.
        quiet: Print no notes.
    """

    out: Annotated[list[Path] | None, Parameter(alias="-o")] = None
    report: Path | None = None
    people: bool = False
    keep: list[str] | None = None
    json: bool = False
    rows: int | None = None
    quiet: Annotated[bool, Parameter(alias="-q")] = False

    @property
    def files(self) -> dict[Path, Form]:
        """Each file to write, and its form."""
        files = {path: form_of(path) for path in self.out or ()}
        if self.report is not None:
            files[self.report] = Form.REPORT
        return files

    def paths(self, form: Form) -> list[Path]:
        return [path for path, its_form in self.files.items() if its_form is form]

    def adding(self, path: Path) -> Self:
        return replace(self, out=[*(self.out or ()), path])

    def check(self, inputs: Sequence[str]) -> None:
        """Refuse, before any work, what could not be written or would destroy an input."""
        if self.rows is not None:
            check_whole("--rows", self.rows)
        for path, form in self.files.items():
            check_writable(path)
            if form is Form.FIT and (path.suffix.lower() in _MISLEADING or str(path) == "-"):
                raise ValueError(f"Cannot write {path}. Use .fit, or one of {', '.join(_FORMS)}.")
            _refuse_input(path, inputs)
        if self.report is not None:
            _check_name_of_report(self.report)
        if self.keep and not self.paths(Form.FIT):
            raise ValueError("--keep is for a saved fit. Add --out NAME.fit.")

    def refuse(self, forms: Collection[Form], why: str) -> None:
        """Refuse files of the forms that a command cannot give."""
        for path, form in self.files.items():
            if form in forms:
                raise ValueError(f"Cannot write {path}: {why}")

    def replacing_fit(self, file: str) -> Self:
        """These outputs, and the saved fit `file` too unless one of them is a saved fit."""
        for path, form in self.files.items():
            if form is not Form.FIT:
                _refuse_input(path, [file])
        return self if self.paths(Form.FIT) else self.adding(Path(file))

    def note(self, message: str) -> None:
        if not self.quiet:
            say(message)


def check_csv(out: Path | None) -> None:
    """Refuse, before any work, what `write_rows` could not write."""
    if out is not None:
        check_choice("The end of --out", out.suffix.lower(), (".csv", ".tsv"))
        check_writable(out)


def write_rows(frame: "pd.DataFrame", out: Path | None) -> None:
    """For a command whose whole result is data: CSV, to a file or else to standard output."""
    from preflearn.display.export import write_csv
    from preflearn.display.table import Table

    table = Table("data", frame)
    if out is None:
        write_csv(table, sys.stdout, line_end="\n")
        return
    with replacing(out) as stream:
        write_csv(table, stream, "\t" if out.suffix.lower() == ".tsv" else ",")


def is_same_file(one: Path, other: Path) -> bool:
    one = one.expanduser()
    other = other.expanduser()
    return one.exists() and other.exists() and one.samefile(other)


def _refuse_input(path: Path, inputs: Sequence[str]) -> None:
    if any(is_same_file(path, Path(file)) for file in inputs):
        raise ValueError(f"Writing {path} would destroy the input. Give another name.")


def _check_name_of_report(path: Path) -> None:
    ending = path.suffix.lower()
    if _FORMS.get(ending, Form.REPORT) is not Form.REPORT or ending in (".fit", *_MISLEADING):
        raise ValueError(f"The report is a web page, so end its name in .html, not {ending}.")
