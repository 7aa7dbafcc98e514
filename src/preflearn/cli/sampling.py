"""The flags that steer a fit."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from preflearn.cli.flags import flag, given

if TYPE_CHECKING:
    from preflearn.deadline import Deadline
    from preflearn.results import Fit

Scheduler = Annotated[str | None, Parameter(name="--scheduler")]
_HARMLESS_IF_UNUSED = ("seed", "threads")


@Parameter(name="*", group=Group("Sampling", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class Effort:
    """
    Args:
        min_ess: The effective sample size that every parameter and rank must reach (400).
        max_seconds: When the whole command gives up (600, or 40 for each count of --clusters
            auto). With --out the work is saved, and can be resumed.
        threads: By default, one for each core.
        executor: The address of a Dask scheduler, whose workers then do the work.
    """

    min_ess: float | None = None
    max_seconds: float | None = None
    threads: int | None = None
    executor: Scheduler = None

    def start_clock(self) -> "Deadline":
        """The deadline of --max-seconds, so that reading the files counts towards it too."""
        from preflearn.deadline import Deadline

        # Like compiling, loading the libraries is no work on the data.
        import_module("preflearn.models.base")
        return Deadline(math.inf if self.max_seconds is None else self.max_seconds)

    def taken_by(self, call: Callable[..., object], what: str) -> dict[str, Any]:
        """The settings for a call. One that it has no use for is an error, which names `what`."""
        settings = given(self)
        known = inspect.signature(call).parameters
        if any(each.kind is each.VAR_KEYWORD for each in known.values()):
            return settings
        for name in settings:
            if name not in known and name not in _HARMLESS_IF_UNUSED:
                raise ValueError(f"{flag(name)} has no meaning for {what}.")
        return {name: value for name, value in settings.items() if name in known}

    def going_on_from(self, fit: "Fit") -> dict[str, Any]:
        """The settings for more work on a saved fit, which gets at least the usual time."""
        from preflearn.inference import Settings

        return {"max_seconds": max(fit.settings.max_seconds, Settings.max_seconds)} | given(self)


@Parameter(name="*", group=Group("Sampling", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class Sampling(Effort):
    seed: Annotated[int | None, Parameter(help="Gives the same result on every run.")] = None
    chains: Annotated[int | None, Parameter(help="How many chains to run (4).")] = None
