"""Where a command's results go: the terminal, files, or both."""

import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from preflearn.cli.status import DONE, NOT_CONVERGED, say
from preflearn.errors import check_whole
from preflearn.files import check_writable, replacing

if TYPE_CHECKING:
    from preflearn.display.overview import Overview

_FORMS = dict.fromkeys((".csv", ".tsv", ".json", ".xlsx"), "tables")
_FORMS |= dict.fromkeys((".html", ".htm"), "report")
_FORMS |= dict.fromkeys((".png", ".svg", ".pdf"), "figure")
# A saved fit under one of these names would open in the wrong program.
_MISLEADING = (".txt", ".md", ".xls", ".ods", ".parquet", ".jsonl", ".gz", ".jpg", ".jpeg", ".docx")
_UNLIMITED_WIDTH = 100_000


@Parameter(name="*", group=Group("Output", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class Output:
    """
    Args:
        out: A file to write; may be repeated. The ending says what goes in it: .csv or .tsv (the
            main table), .xlsx or .json (every table), .html (the report), .png, .svg or .pdf (a
            figure), or any other, such as .fit (the saved fit).
        report: Write an HTML report that anyone can read.
        json: Print one JSON object instead of text.
        rows: How many rows of each table to print. By default a terminal gets the first, and a
            pipe gets all.
        quiet: Print no notes.
    """

    out: Annotated[list[Path] | None, Parameter(alias="-o")] = None
    report: Path | None = None
    json: bool = False
    rows: int | None = None
    quiet: Annotated[bool, Parameter(alias="-q")] = False

    @property
    def files(self) -> dict[Path, str]:
        """Each file to write, and its form."""
        files = {path: form_of(path) for path in self.out or ()}
        return files | ({} if self.report is None else {self.report: "report"})

    def check(self, inputs: Sequence[str], refused: Sequence[str] = (), why: str = "") -> None:
        """Refuse, before any work, what could not be written or would destroy an input."""
        if self.rows is not None:
            check_whole("--rows", self.rows)
        for path, form in self.files.items():
            check_writable(path)
            if form == "fit" and (path.suffix.lower() in _MISLEADING or str(path) == "-"):
                raise ValueError(f"Cannot write {path}. Use .fit, or one of {', '.join(_FORMS)}.")
            if form in refused:
                raise ValueError(f"Cannot write {path}: {why}")
            path = path.expanduser()
            for file in map(Path.expanduser, map(Path, inputs)):
                if path.exists() and file.exists() and path.samefile(file):
                    raise ValueError(f"Writing {path} would destroy the input. Give another name.")
        ending = "" if self.report is None else self.report.suffix.lower()
        if _FORMS.get(ending, "report") != "report" or ending in (".fit", *_MISLEADING):
            raise ValueError(f"The report is a web page, so end its name in .html, not {ending}.")

    def replacing_fit(self, file: str) -> "Output":
        """These outputs, and the saved fit `file` too unless one of them is a saved fit."""
        others = [path for path, form in self.files.items() if form != "fit"]
        replace(self, out=others).check([file])
        if len(others) < len(self.files):
            return self
        return replace(self, out=[Path(file), *(self.out or ())])

    def note(self, message: str) -> None:
        if message and not self.quiet:
            say(message)

    def deliver(
        self,
        result: Any,
        source: str,
        overview: "Overview | None" = None,
        rows: int = 200,
        draw: Callable[[], Any] | None = None,
        save_last: bool = False,
        names: dict[str, str] | None = None,
    ) -> int:
        """Write the files, print the result, and return the exit status.

        Args:
            source: The input file, which names the report.
            overview: What to print and export, if not the result's own overview.
            rows: How many rows of each table a terminal gets.
            draw: Makes the figure, if it is not the result's usual one.
            save_last: Save the fit only once every other file is written.
            names: What the report calls the items.
        """
        from preflearn.display.export import export

        # The saved fit goes first: it is the work, and all else can be made from it.
        saved = [path for path, form in self.files.items() if form == "fit"]
        if not save_last:
            _save(result, saved)
        overview = overview or result.overview()
        for path, form in sorted(self.files.items(), key=lambda file: file[1] == "figure"):
            if form == "tables":
                export(overview, path)
            elif form == "report":
                title = None if source == "-" else Path(source).name
                result.report(path, title, **({"names": names} if names else {}))
            elif form == "figure":
                _write_figure(result, path, draw)
        if save_last:
            _save(result, saved)
        for note in overview.notes:
            self.note(f"Note: {note}")
        self._print(overview, rows)
        for path in self.files:
            self.note(f"Wrote {path}")
        if overview.facts.get("converged", True):
            return DONE
        advice = "Allow more --max-seconds, and add --out NAME.fit to keep the work."
        if saved:
            advice = f"To go on: preflearn resume {shlex.quote(str(saved[0]))}"
        stopped = getattr(getattr(getattr(result, "fit", result), "run", None), "stopped", None)
        say(f"{stopped + '. ' if stopped else ''}Not converged: do not rely on this yet. {advice}")
        return NOT_CONVERGED

    def _print(self, overview: "Overview", rows: int) -> None:
        from preflearn.display.export import as_json

        if self.json:
            print(as_json(overview), flush=True)
            return
        terminal = sys.stdout.isatty()
        width = shutil.get_terminal_size().columns if terminal else _UNLIMITED_WIDTH
        most = self.rows or (rows if terminal else None)
        print(replace(overview, notes=()).text(most, width), flush=True)
        if (
            self.rows is None
            and most
            and any(len(t.frame) > most for t in overview.tables if t.shown)
        ):
            self.note("For every row, add --rows N or --out FILE.xlsx.")


def form_of(path: Path) -> str:
    return _FORMS.get(path.suffix.lower(), "fit")


def _save(result: Any, paths: list[Path]) -> None:
    for path in paths:
        getattr(result, "fit", result).save(path)


def _write_figure(result: Any, path: Path, draw: Callable[[], Any] | None) -> None:
    import matplotlib

    matplotlib.use("agg")
    from matplotlib import pyplot

    plots = draw or getattr(result, "plot", None) or result.fit.plot
    if callable(plots):
        figure = plots()
    elif hasattr(plots, "trajectories"):
        figure = plots.trajectories()
    else:
        estimated_scores = hasattr(plots.result, "standard_errors")
        figure = plots.scores() if estimated_scores else plots.intervals()
    with replacing(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower(), dpi=150)
    pyplot.close(figure)
