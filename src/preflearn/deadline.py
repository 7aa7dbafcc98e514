"""Time limits that hold through every layer of a call.

A call that takes `max_seconds` does its work inside `with Deadline(max_seconds).applied()`. A
deadline made within another ends no later than that one. Long loops, however deep, ask
`out_of_time()` and end early with what they have; whoever set the deadline then discards that
result, or marks it as provisional.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, ParamSpec, TypeVar

from preflearn.compiled import compile_seconds
from preflearn.errors import plain_interrupts

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

# Work that is under way at the deadline gets this long to finish, so that it is not wasted.
GRACE_SECONDS = 0.3
INTERRUPTED = "Sampling was interrupted"

_current: ContextVar["Deadline | None"] = ContextVar("deadline", default=None)


class OutOfTime(Exception):
    """Raised by work that has nothing to give if it ends early, to whoever set the deadline."""


def working_time() -> float:
    """A clock that stands still while kernels are compiled or loaded."""
    return time.perf_counter() - compile_seconds()


class Deadline:
    """The moment at which no further work should begin.

    Args:
        seconds: From now, not counting compiling.
        nested: Whether it also ends with the deadline that applies where it is made.
        stated: The limit as the user gave it, if this is only a share of that.
    """

    def __init__(self, seconds: float, *, nested: bool = True, stated: float | None = None) -> None:
        self._end = working_time() + seconds
        self._reason = f"The time limit of {seconds if stated is None else stated:g} s was reached"
        self._stopped = False
        self._outer = _current.get() if nested else None

    @property
    def remaining(self) -> float:
        """In seconds, and negative once it has passed."""
        return self._earliest._end - working_time()

    @property
    def passed(self) -> bool:
        return self.remaining <= 0

    @property
    def overrun(self) -> bool:
        """Whether even the work that was under way has to end."""
        return self.remaining <= -GRACE_SECONDS

    @property
    def stopped(self) -> bool:
        """Whether `stop` ended it, and not the clock."""
        return self._stopped or (self._outer is not None and self._outer.stopped)

    @property
    def reason(self) -> str:
        """Why the work had to stop, as a sentence without its full stop."""
        return self._reason if self._stopped else self._earliest._reason

    def stop(self, reason: str = INTERRUPTED) -> None:
        """End it now, and with it every deadline made within it."""
        self._end = min(self._end, working_time())
        self._reason = reason
        self._stopped = True

    def extend(self, seconds: float) -> None:
        """Allow for time that does not count, such as another process's compiling."""
        if not self._stopped:
            self._end += seconds
        if self._outer is not None:
            self._outer.extend(seconds)

    @contextmanager
    def applied(self) -> Iterator["Deadline"]:
        """Make it the deadline of this thread. A new thread starts without one; see `call`."""
        token = _current.set(self)
        try:
            with plain_interrupts():
                yield self
        finally:
            _current.reset(token)

    def call(
        self,
        function: Callable[Arguments, Value],
        /,
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Value:
        """Call a function under this deadline, as in `pool.submit(deadline.call, function)`."""
        with self.applied():
            return function(*arguments, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process has another clock, so it is told how much time is left."""
        return partial(Deadline, nested=False), (self.remaining,)

    @property
    def _earliest(self) -> "Deadline":
        if self._outer is None:
            return self
        outer = self._outer._earliest
        return outer if outer._end <= self._end else self


def out_of_time() -> bool:
    """Whether a long loop should end early. What it has found by then is not to be kept."""
    deadline = _current.get()
    return deadline is not None and deadline.overrun


def give_up_if_late() -> None:
    """Work in pieces may have been cut short, and no answer may come of that."""
    if out_of_time():
        raise OutOfTime
