"""Ctrl-C, a scheduler's SIGTERM and a closed terminal's SIGHUP: each asks a command to stop.

A request raises `KeyboardInterrupt`, on which a sampler hands back its work.
"""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
# A command that has not begun to save so long after a request may be stuck, and heeds the next.
_PATIENCE_SECONDS = 20


@dataclass
class _Requests:
    """
    Attributes:
        first: When the first request came.
        has_unsaved_work: Whether further requests must wait for a fit to be saved.
        held: Whether even a first one must wait.
    """

    first: float | None = None
    has_unsaved_work: bool = False
    held: bool = False

    def receive(self, *_: object) -> None:
        now = time.monotonic()
        if self.first is None:
            self.first = now
        elif self.has_unsaved_work and now - self.first < _PATIENCE_SECONDS:
            # The signal may have come in the middle of a write to sys.stderr.
            with suppress(OSError):
                os.write(2, b"Saving the work first...\n")
            return
        if not self.held:
            raise KeyboardInterrupt


_requests = _Requests()


@contextmanager
def heeding_requests(*, until_exit: bool) -> Iterator[None]:
    """Handle the signals. One that is ignored, as SIGHUP is under `nohup`, stays ignored.

    Args:
        until_exit: The process ends after this, and no late signal may change its status.
    """
    global _requests
    _requests = _Requests()
    previous = {}
    if threading.current_thread() is threading.main_thread():
        for each in _SIGNALS:
            if signal.getsignal(each) not in (signal.SIG_IGN, None):
                previous[each] = signal.signal(each, _requests.receive)
    try:
        yield
    finally:
        _requests.held = True
        for each, handler in previous.items():
            signal.signal(each, signal.SIG_IGN if until_exit else handler)


def set_unsaved_work(unsaved: bool) -> None:
    """While there is any, a second Ctrl-C does not cut short the stop that the first began."""
    _requests.has_unsaved_work = unsaved


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A first request that comes within this takes effect at its end."""
    was_held = _requests.held
    was_requested = _requests.first is not None
    _requests.held = True
    try:
        yield
    finally:
        _requests.held = was_held
    if _requests.first is not None and not was_requested and not was_held:
        raise KeyboardInterrupt


def pass_point_of_no_return() -> None:
    """Stop here if that was ever requested. From here on, the command runs to its end."""
    _requests.held = True
    if _requests.first is not None:
        raise KeyboardInterrupt
