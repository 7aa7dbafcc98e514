"""How long compiling takes, and the notice that explains the wait."""

import sys
import time
from contextlib import suppress
from threading import Lock
from typing import Any

from numba.core import event

from preflearn.compiled.cache import cache_root


def compile_seconds() -> float:
    """How long this process has spent compiling or loading kernels."""
    return _CLOCK.seconds()


class _Clock(event.Listener):  # type: ignore[misc]
    """Adds up the time for which some thread holds or awaits Numba's compiler lock."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._holders = 0
        self._since = 0.0
        self._total = 0.0

    def on_start(self, _: Any) -> None:
        with self._lock:
            if not self._holders:
                self._since = time.perf_counter()
            self._holders += 1

    def on_end(self, _: Any) -> None:
        with self._lock:
            if self._holders == 1:
                self._total += time.perf_counter() - self._since
            # The lock may have been taken before this began to listen.
            self._holders = max(self._holders - 1, 0)

    def seconds(self) -> float:
        with self._lock:
            return self._total + (time.perf_counter() - self._since if self._holders else 0.0)


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when one of our kernels is not in the cache."""

    given = False

    def on_start(self, compiling: Any) -> None:
        ours = compiling.data["dispatcher"].py_func.__module__.startswith("preflearn.")
        if ours and not self.given:
            self.given = True
            when = "first use only" if cache_root() else "set PREFLEARN_CACHE to keep the result"
            with suppress(OSError):
                print(f"preflearn: compiling for this machine ({when})...", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        pass


_CLOCK = _Clock()
event.register("numba:compiler_lock", _CLOCK)
event.register("numba:compile", _Notice())
