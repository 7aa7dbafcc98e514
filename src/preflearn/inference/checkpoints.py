"""Saving a long fit now and then, so that a kill costs little of its work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from preflearn.deadline import working_time

FIRST_SECONDS = 2.0
_LONGEST_GAP_SECONDS = 60.0
# At most this share of the time goes to saving.
_MOST_OVERHEAD = 0.05

_saver: ContextVar[Callable[[Any], None] | None] = ContextVar("checkpoints", default=None)


@contextmanager
def checkpointing(save: Callable[[Any], None]) -> Iterator[None]:
    """Within this, a fit that runs in this thread calls `save(unconverged_fit)` now and then."""
    token = _saver.set(save)
    try:
        yield
    finally:
        _saver.reset(token)


class Checkpoints:
    """When one run saves: each time that its age has doubled, and then every minute."""

    def __init__(self) -> None:
        self._save = _saver.get()
        self._started = working_time()
        self._due = self._started + FIRST_SECONDS

    def save_if_due(self, fit_so_far: Callable[[], Any]) -> None:
        if self._save is None or (before := working_time()) < self._due:
            return
        self._save(fit_so_far())
        after = working_time()
        gap = min(after - self._started, _LONGEST_GAP_SECONDS)
        self._due = after + max(gap, (after - before) / _MOST_OVERHEAD)
