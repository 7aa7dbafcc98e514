"""Handing a result over: the saved fit, the other files, the printed answer and the status."""

import shutil
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from preflearn.cli.output import Form, Output
from preflearn.cli.saving import Saving
from preflearn.cli.status import DONE, NOT_CONVERGED, say
from preflearn.files import FilePath, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from preflearn.display.overview import Overview
    from preflearn.results import Fit
    from preflearn.results.result import Result

_UNLIMITED_WIDTH = 100_000
_DOTS_PER_INCH = 150


class Finding(Protocol):
    """A result, or what was worked out from one, such as segments or grades."""

    def overview_to_share(self, people: bool) -> "Overview": ...

    def report(self, path: FilePath, title: str | None = ..., *, people: bool = ...) -> None: ...

    def main_figure(self, *, people: bool = ...) -> "Figure": ...


class Derived(Finding, Protocol):
    """What was worked out from a fit."""

    @property
    def fit(self) -> "Result": ...


@runtime_checkable
class Several(Finding, Protocol):
    """What has a fit for each segment or class, and is saved and resumed as a whole."""

    converged: bool

    @property
    def fits(self) -> "Mapping[Hashable, Fit]": ...

    def save(self, path: FilePath, *, keep: Iterable[Hashable] = ...) -> None: ...

    def resume(self) -> "Several": ...


@dataclass(frozen=True)
class View:
    """What a command shows in place of the usual.

    Attributes:
        revise: Makes what is printed and exported from the result's own overview.
        draw: Makes the figure.
        names: What the report calls the items.
        rows: How many rows of each table a terminal gets.
    """

    revise: "Callable[[Overview], Overview] | None" = None
    draw: "Callable[[], Figure] | None" = None
    names: Mapping[str, str] | None = None
    rows: int = 200


class Delivery:
    """One command's outputs. `source` is its first input, which names the report."""

    def __init__(self, output: Output, source: str) -> None:
        self.output = output
        self.saving = Saving(output)
        self._title = None if source == "-" else Path(source).name

    def deliver(self, result: "Result | Derived", view: View = View()) -> int:
        """Write the files, print the result, and return the exit status."""
        # The saved fit goes first: it is the work, and all else can be made from it.
        self.saving.save(result if isinstance(result, Several) else fit_of(result))
        return self.status(result, self.show(result, view))

    def show(self, result: "Result | Derived", view: View = View()) -> "Overview":
        """Write every file but the saved fit, and print the result."""
        people = self.output.people
        overview = result.overview_to_share(people)
        if view.revise is not None:
            overview = view.revise(overview)
        self.write_tables(overview)
        for path in self.output.paths(Form.REPORT):
            if view.names:
                fit_of(result).report(path, self._title, names=view.names, people=people)
            else:
                result.report(path, self._title, people=people)
            self.output.note(f"Wrote {path}")
        for path in self.output.paths(Form.FIGURE):
            _write_figure(view.draw() if view.draw else result.main_figure(people=people), path)
            self.output.note(f"Wrote {path}")
        self.print(overview, view.rows, _with_voters(overview.notes, fits_of(result)))
        return overview

    def write_tables(self, overview: "Overview") -> None:
        from preflearn.display.export import export

        for path in self.output.paths(Form.TABLES):
            export(overview, path)
            self.output.note(f"Wrote {path}")

    def print(
        self, overview: "Overview", terminal_rows: int = View.rows, notes: Sequence[str] = ()
    ) -> None:
        """The notes, or others in their place, go to standard error, and the rest to output."""
        from preflearn.display.export import as_json

        for note in notes or overview.notes:
            self.output.note(f"Note: {note}")
        if self.output.json:
            print(as_json(overview), flush=True)
            return
        without_notes = replace(overview, notes=())
        if not sys.stdout.isatty():
            print(without_notes.text(self.output.rows, _UNLIMITED_WIDTH), flush=True)
            return
        rows = self.output.rows or terminal_rows
        print(without_notes.text(rows, shutil.get_terminal_size().columns), flush=True)
        is_cut = any(len(table.frame) > rows for table in overview.tables if table.shown)
        if is_cut and self.output.rows is None:
            self.output.note("For every row, add --rows N or --out FILE.xlsx.")

    def status(self, result: "Result | Derived", overview: "Overview") -> int:
        """The exit status, after a warning if the result has not converged."""
        from preflearn.results import Fit

        if overview.converged:
            return DONE
        warning = f"Not converged: do not rely on this yet. {self.saving.way_on}"
        reasons = [fit.run.stopped for fit in fits_of(result) if isinstance(fit, Fit)]
        if reason := next(filter(None, reasons), None):
            warning = f"{reason}. {warning}"
        say(warning)
        return NOT_CONVERGED


@contextmanager
def delivering(output: Output, inputs: Sequence[str]) -> Iterator[Delivery]:
    """Check the outputs before any work, and hold the locks of the saved fits throughout."""
    if not inputs:
        raise ValueError("Name a file of data, or - for standard input.")
    output.check(inputs)
    delivery = Delivery(output, inputs[0])
    with delivery.saving.alone():
        yield delivery


def fit_of(result: "Result | Derived") -> "Result":
    from preflearn.results.result import Result

    return result if isinstance(result, Result) else result.fit


def fits_of(result: "Result | Derived") -> "list[Result]":
    return list(result.fits.values()) if isinstance(result, Several) else [fit_of(result)]


def _with_voters(notes: Sequence[str], fits: "Iterable[Result]") -> list[str]:
    """Whoever runs the command must know whose votes were discounted, though no file says."""
    if not any(note.startswith("Assessor") for note in notes):
        return list(notes)
    from preflearn.models.scores.judges.influence import names_voter

    originals: dict[str, str] = {}
    for fit in fits:
        named = list(filter(names_voter, fit.notes))
        originals.update(zip(fit.respondents().unnamed(named), named, strict=True))
    return [originals.get(note, note) for note in notes]


def _write_figure(figure: "Figure", path: Path) -> None:
    from matplotlib import pyplot

    with replacing(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower(), dpi=_DOTS_PER_INCH)
    pyplot.close(figure)
