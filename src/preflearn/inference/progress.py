"""A progress bar on standard error, for fits that take long enough to need one."""

import sys
import threading
import time
from typing import Any

_PATIENCE = 0.7


class ProgressBar:
    """Appears in a terminal or a notebook once the work has taken a moment, and then goes."""

    def __init__(self, label: str = "Sampling") -> None:
        self._label = label
        self._started = time.perf_counter()
        self._bar: Any = None
        # Fits that run side by side on other threads would draw over each other.
        self._wanted = threading.current_thread() is threading.main_thread() and (
            "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        )

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def show(self, done: float, detail: str = "") -> None:
        """`done` runs from 0 to 1."""
        if not self._wanted or time.perf_counter() - self._started < _PATIENCE:
            return
        if self._bar is None:
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.TextColumn(self._label),
                progress.BarColumn(bar_width=24),
                progress.TimeElapsedColumn(),
                progress.TextColumn("{task.description}", markup=False),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task("", total=1)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=min(done, 0.99), description=detail)
