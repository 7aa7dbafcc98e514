"""The options that every Bayesian model's `fit` takes."""

import math
import secrets
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict

from preflearn.data.threads import core_count
from preflearn.errors import check_choice, check_positive, check_whole
from preflearn.inference.executors import Workers, as_executor, wake

MAX_CHAINS = 1000


class Changes(TypedDict, total=False):
    """Settings given anew. None leaves one as it was."""

    seed: int | None
    chains: int | None
    min_ess: float | None
    max_seconds: float | None
    threads: int | None
    executor: Workers | None


@dataclass(frozen=True)
class Settings:
    """The options of `fit`. A fit without a seed records the one that it was given at random."""

    seed: int
    chains: int = 4
    min_ess: float = 400
    max_seconds: float = 600
    threads: int | None = None
    executor: Workers | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        check_whole("seed", self.seed, least=0)
        check_whole("chains", self.chains, most=MAX_CHAINS)
        check_positive("min_ess", self.min_ess)
        if self.max_seconds != math.inf:
            check_positive("max_seconds", self.max_seconds, or_zero=True)
        thread_count(self.threads)
        if self.executor is not None:
            as_executor(self.executor)

    def __getstate__(self) -> dict[str, Any]:
        """An executor belongs to this process, and cannot be pickled."""
        return vars(self) | {"executor": None}

    def changed(self, changes: Changes) -> "Settings":
        """These settings with some given anew. A misspelt name is an error."""
        given: dict[str, Any] = {name: new for name, new in changes.items() if new is not None}
        for name in changes:
            check_choice("A setting", name, Changes.__annotations__)
        if "executor" not in given and self.executor is not None and not wake(self.executor):
            # It has been shut down since, and threads give the same draws.
            given["executor"] = None
        return replace(self, **given)

    @property
    def first_length(self) -> int:
        """Draws in each chain at the first check."""
        return 2 * max(50, math.ceil(1.25 * self.min_ess / self.chains))

    @property
    def most_length(self) -> int:
        """Draws that a chain keeps at most; a longer run is thinned."""
        return 5 * self.first_length // 2


def seed_or_random(seed: int | None) -> int:
    """The user's seed, or a fresh one that the result can record."""
    if seed is None:
        return secrets.randbits(52)
    check_whole("seed", seed, least=0)
    return int(seed)


def thread_count(threads: int | None) -> int:
    """The threads asked for, or else the cores that this process may use."""
    if threads is not None:
        check_whole("threads", threads)
        return threads
    return core_count()
