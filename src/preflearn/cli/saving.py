"""The saved fits that a command writes: their locks, their checkpoints and their columns."""

import shlex
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from preflearn.cli import interruptions
from preflearn.cli.flags import listed_in
from preflearn.cli.output import Form, Output, is_same_file
from preflearn.cli.status import cause_of, say
from preflearn.files import is_device, locked, real_path

if TYPE_CHECKING:
    from preflearn.cli.delivery import Several
    from preflearn.data import Data
    from preflearn.results.result import Result


class Saving:
    """Writes the files of `--out NAME.fit`, of which there may be none."""

    def __init__(self, output: Output) -> None:
        self.paths = output.paths(Form.FIT)
        self._output = output
        self._columns: list[Hashable] = []
        self._spare_checkpoint: Path | None = None

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Keep other commands from writing these files, and wait for any that does."""
        files = {real_path(path): path for path in self.paths if not is_device(path)}
        with ExitStack() as stack:
            # With locks taken in one order, no two commands can wait for each other.
            for _, path in sorted(files.items()):
                waiting = f"Waiting for another command to finish with {path}..."
                stack.enter_context(locked(path, partial(say, waiting)))
            yield

    def put_last(self, file: str) -> None:
        """Replace this file only once the others are written."""
        self.paths.sort(key=lambda path: is_same_file(path, Path(file)))

    def choose_columns(self, data: "Data") -> None:
        """Look up the columns of `--keep`, so that a misspelt one is refused before the fit."""
        from preflearn.data import Dataset
        from preflearn.io.saved_data import columns_to_keep

        if not self._output.keep:
            return
        dataset = Dataset(data)
        headings = {str(name) for part in dataset.parts for name in part.further_columns}
        names = []
        for entry in self._output.keep:
            # A survey's heading may hold commas of its own.
            names += [entry] if entry in headings else listed_in([entry])
        self._columns = columns_to_keep(dataset, names)

    def expect_work(self) -> None:
        """From now until it is saved, a second Ctrl-C waits."""
        interruptions.set_unsaved_work(bool(self.paths))

    @contextmanager
    def checkpoints(self, outdated: Path | None = None) -> Iterator[None]:
        """Save a fit now and then while it is sampled, so that a kill does not cost the work.

        A file that is there already may hold a better fit, so its checkpoints go beside it.

        Args:
            outdated: An unconverged fit that is being resumed, which a checkpoint may replace.
        """
        from preflearn.inference.checkpoints import checkpointing

        path = next((path for path in self.paths if not is_device(path)), None)
        if path is None:
            yield
            return
        is_outdated = outdated is not None and is_same_file(path, outdated)
        is_spare = path.expanduser().exists() and not is_outdated
        if is_spare:
            path = path.with_name(f"{path.name}.checkpoint")
        has_failed = False

        def save(fit: "Result") -> None:
            nonlocal has_failed
            try:
                # A zip file that is interrupted in mid-write fails with an error of its own.
                with interruptions.uninterrupted():
                    fit.save(path, keep=self._columns)
            except OSError as error:
                # There may be room again by the end, and the answer can be printed in any case.
                if not has_failed:
                    say(f"A checkpoint could not be written. {cause_of(error)}")
                has_failed = True
                return
            if is_spare and self._spare_checkpoint is None:
                self._spare_checkpoint = path
                self._output.note(f"Until the fit is done, the work is kept in {path}.")

        self.expect_work()
        with checkpointing(save):
            yield

    def save(self, result: "Result | Several") -> None:
        with interruptions.uninterrupted():
            for path in self.paths:
                result.save(path, keep=self._columns)
                self._output.note(f"Wrote {path}")
            if self._spare_checkpoint is not None:
                self._spare_checkpoint.expanduser().unlink(missing_ok=True)
            interruptions.set_unsaved_work(False)

    @property
    def way_on(self) -> str:
        """What to do about a fit that has not converged."""
        if not self.paths:
            return "Allow more --max-seconds, and add --out NAME.fit to keep the work."
        return resume_advice(self.paths[0])


def resume_advice(path: Path | str) -> str:
    return f"To go on: preflearn resume {shlex.quote(str(path))}"
