"""One time limit, shared among the many fits of a comparison."""

import math

from preflearn.deadline import Deadline

# Fits that are under way or quick may still be scored for this long after the limit.
_CLOSING_SECONDS = 0.7
# The share of a fit's time that goes to sampling; the rest is for scoring it.
_SAMPLING = 0.75


class Budget:
    """Gives each fit an even share of the time that is left when it starts.

    Args:
        max_seconds: For the whole call. Without it each fit gets `usual_seconds`.
        at_once: How many fits run side by side.

    Attributes:
        deadline: No fit starts after it, and all of the work applies it.
    """

    def __init__(self, max_seconds: float | None, usual_seconds: float, at_once: int) -> None:
        self.unlimited = max_seconds is None
        self._usual_seconds = usual_seconds
        self._at_once = at_once
        limit = math.inf if max_seconds is None else max_seconds
        self.deadline = Deadline(limit + _CLOSING_SECONDS, stated=limit)

    def seconds_for(self, fits_left: int) -> float:
        """For the next of `fits_left` fits."""
        if self.unlimited:
            return self._usual_seconds
        left = max(self.deadline.remaining - _CLOSING_SECONDS, 0)
        return _SAMPLING * left * min(1, self._at_once / fits_left)
