"""Run several chains until they agree.

The work goes in rounds. After each, the draws are checked, and the next round is planned from
that check alone. The clock can only pause this plan, so a seed gives the same draws on any number
of threads, and whether or not the run was stopped and resumed.
"""

import math
import secrets
import time
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from itertools import cycle
from threading import Event
from typing import Any, NamedTuple, TypedDict

import numpy as np

from preflearn.compiled import compile_seconds
from preflearn.compiled.random import new_stream
from preflearn.data.threads import core_count
from preflearn.errors import check_choice, check_positive, check_whole
from preflearn.inference.chain import Chain, work
from preflearn.inference.convergence import Convergence
from preflearn.inference.executors import Courier, NotHeld, Workers, WorkersLost, as_executor, wake
from preflearn.inference.progress import ProgressBar
from preflearn.inference.sampler import Draws, Sampler
from preflearn.limits import check_memory

MAX_CHAINS = 1000
_FEWEST_DRAWS = 8
# A round shorter than this is over before threads would pay for themselves.
_TOO_SHORT_FOR_THREADS = 0.004
_COSTLY_SECONDS = 0.5
_SLICES_PER_REMOTE_TASK = 10
_LONGEST_COMPILE_SECONDS = 120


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
        given: dict[str, Any] = {k: v for k, v in changes.items() if v is not None}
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


@dataclass
class Run:
    """Chains, and where they stand in the plan.

    Attributes:
        thin, length: The current round ends when each chain has `length` draws, `thin` steps apart.
        draws, convergence: The aligned draws of the last check, and its result.
        stopped: Why the run ended before it converged.
        loaded: Whether the chains come from a file, and so perhaps from another release.
    """

    settings: Settings
    chains: list[Chain]
    thin: int
    length: int
    draws: Draws = field(init=False)
    convergence: Convergence = field(init=False)
    stopped: str | None = None
    loaded: bool = False

    @classmethod
    def new(cls, settings: Settings) -> "Run":
        # R-hat cannot see a short transient that all chains share, so the first draw comes late.
        late = settings.first_length // 5
        streams = [new_stream(settings.seed, number) for number in range(settings.chains)]
        chains = [Chain(stream, skipped=-late) for stream in streams]
        return cls(settings, chains, 1, settings.first_length)

    def continued(self, settings: Settings) -> "Run":
        """A run that goes on from this one and leaves it unchanged."""
        return Run(settings, [chain.copy() for chain in self.chains], self.thin, self.length)

    def inherit(self, sampler: Sampler, earlier: "Run", growth: float) -> None:
        """Start this new run from what a converged run on nearly the same data found out."""
        for chain, old in zip(self.chains, cycle(earlier.chains)):
            if old.state is not None and sampler.confers:
                chain.state = sampler.start(chain.stream.copy())
                sampler.inherit(chain.state, old.state, growth)

    def check(self, sampler: Sampler) -> None:
        """Gather and judge the draws that every chain has."""
        chains = self.chains
        if min(map(len, chains)) < _FEWEST_DRAWS:
            chains = [_provisional(sampler, chain) for chain in chains]
        length = min(map(len, chains))
        each = [chain.draws() for chain in chains]
        stacked = {name: np.stack([draws[name][:length] for draws in each]) for name in each[0]}
        self.draws = sampler.align(stacked)
        if chains is self.chains:
            self._share_memory(stacked)
        self.judge(sampler)

    def judge(self, sampler: Sampler) -> None:
        """Set `convergence` from `draws`. Provisional draws never pass."""
        self.convergence = Convergence.of(sampler.quantities(self.draws), self.settings.min_ess)
        if min(map(len, self.chains)) < _FEWEST_DRAWS:
            self.convergence.shares[:] = 0

    def plan(self, sampler: Sampler) -> None:
        """After a failed check, discard what now looks like warm-up and set the next round."""
        progress, first = self.convergence.progress, 0
        half = self.length // 2
        states = [chain.state for chain in self.chains if chain.state]
        if sampler.retune(states, self.draws, self.length * self.thin):
            self.thin, self.length = 1, self.settings.first_length
            for chain in self.chains:
                chain.blocks, chain.skipped = [], -self.length
            return
        if progress < 0.25:
            first = half
        else:
            late = {name: draws[:, half:] for name, draws in self.draws.items()}
            again = Convergence.of(sampler.quantities(late), self.settings.min_ess).progress
            if again > progress and self.convergence.largest_rhat > 1.02:
                first, progress = half, min(2 * again, 1.0)
        # A short run understates its progress, so costly ones look again sooner.
        costly = self.length * self.thin * sampler.seconds_per_step(states[0]) > _COSTLY_SECONDS
        length = self.length * min(max(1.15 / max(progress, 1e-9), 1.3), 2 if costly else 4)
        stride = 2 ** max(0, math.ceil(math.log2(length / self.settings.most_length)))
        if first or stride > 1:
            for chain in self.chains:
                chain.keep(first, stride)
        self.thin *= stride
        self.length = 2 * math.ceil(length / stride / 2)

    def _share_memory(self, stacked: Draws) -> None:
        for number, chain in enumerate(self.chains):
            if len(chain) == next(iter(stacked.values())).shape[1]:
                chain.blocks = [{name: draws[number] for name, draws in stacked.items()}]


def _provisional(sampler: Sampler, chain: Chain) -> Chain:
    """A few draws from a copy of a chain that has none, so that a stopped fit can answer."""
    state = sampler.cut_short(chain.copy().state or sampler.start(chain.stream.copy()))
    return Chain(chain.stream, state, True, [sampler.advance(state, _FEWEST_DRAWS, 1)])


class Crew(NamedTuple):
    """Threads that runs side by side share, and the signal that stands for Ctrl-C in them."""

    pool: Executor
    stop: Event


def run_chains(sampler: Sampler, run: Run, crew: Crew | None = None) -> Run:
    """Advance `run` until it converges, its time is up, or the user presses Ctrl-C."""
    settings = run.settings
    each = sampler.state_bytes + 2 * settings.most_length * sampler.draw_bytes
    check_memory("This fit", settings.chains * each, "Fewer chains or a lower min_ess need less.")
    with ExitStack() as stack:
        workers = _Workers(sampler, run, stack, crew)
        try:
            in_time = not sampler.confers or workers.confer()
            while in_time and workers.finish_round(run.length):
                run.check(sampler)
                if run.convergence.converged:
                    return run
                run.plan(sampler)
            run.stopped = f"The time limit of {settings.max_seconds:g} s was reached"
        except KeyboardInterrupt:
            run.stopped = "Sampling was interrupted"
            workers.settle()
        except WorkersLost as error:
            run.stopped, run.settings = str(error), replace(settings, executor=None)
            workers.settle()
    run.check(sampler)
    if run.convergence.converged:
        run.stopped = None
    return run


def _remote_work(sampler: Sampler, chain: Chain, *plan: int) -> Chain:
    """The chain is left as it was, so that an executor may run the task again."""
    return work(sampler, chain.copy(), *plan)


class _Workers:
    """Hands slices to threads in turn, so that the chains stay level and the caller stays free."""

    def __init__(self, sampler: Sampler, run: Run, stack: ExitStack, crew: Crew | None) -> None:
        self.sampler, self.run, self.stack, self.crew = sampler, run, stack, crew
        self.bar = stack.enter_context(ProgressBar())
        self.pool, self.length = crew.pool if crew else None, 0
        executor = run.settings.executor
        self.courier = None if executor is None else Courier(executor, sampler)
        # The chains whose next task takes the sampler along.
        self.unsent = set(range(len(run.chains)))
        self.running: dict[Future[Chain], int] = {}
        self.deadline = time.perf_counter() - compile_seconds() + run.settings.max_seconds

    def confer(self) -> bool:
        """Warm every chain up, and let them share their findings. False if the time ran out."""
        if not self.finish_round(0):
            return False
        if self.sampler.confer([chain.state for chain in self.run.chains if chain.state]):
            for chain in self.run.chains:
                chain.warm = False
        return True

    def finish_round(self, length: int) -> bool:
        """Bring every chain through warm-up to `length` draws. False if the time ran out first."""
        run, self.length = self.run, length
        steps = sum(run.length - len(chain) for chain in run.chains) * run.thin
        short = length > 0 and steps * self.sampler.step_seconds < _TOO_SHORT_FOR_THREADS
        waiting = [number for number in range(len(run.chains)) if self._unfinished(number)]
        while waiting or self.running:
            if self.crew and self.crew.stop.is_set():
                raise KeyboardInterrupt
            if self._late() and self._may_be_compiling():
                done = self._await()
            elif self._late():
                self.settle()
                return False
            elif waiting and short and self.pool is None and self.courier is None:
                done = [waiting.pop(0)]
                self._receive(done[0], work(self.sampler, *self._task(done[0]), 3))
            else:
                while waiting:
                    self._submit(waiting.pop(0))
                done = self._await()
            waiting += [number for number in done if self._unfinished(number)]
            self._show()
        return True

    def settle(self) -> None:
        """Withdraw the slices that have not begun, and keep the work of those that have."""
        for future in [future for future in self.running if future.cancel()]:
            del self.running[future]
        for future in list(self.running):
            # Ctrl-C reaches the processes of a pool too.
            with suppress(WorkersLost, *[KeyboardInterrupt] * (self.courier is not None)):
                self._collect(future)

    def _late(self, margin: float = 0) -> bool:
        compiling = compile_seconds() + (self.courier.compile_seconds if self.courier else 0)
        return time.perf_counter() - compiling >= self.deadline + margin

    def _may_be_compiling(self) -> bool:
        """Other processes tell how long they compiled only when their tasks return."""
        remote = self.courier is not None and not self.courier.in_process
        return remote and bool(self.running) and not self._late(_LONGEST_COMPILE_SECONDS)

    def _await(self) -> list[int]:
        finished = wait(self.running, timeout=0.2, return_when=FIRST_COMPLETED).done
        return [self._collect(future) for future in finished]

    def _unfinished(self, number: int) -> bool:
        chain = self.run.chains[number]
        return not chain.warm or len(chain) < self.length

    def _task(self, number: int) -> tuple[Chain, int, int]:
        chain = self.run.chains[number]
        return replace(chain, blocks=[]), self.run.thin, self.length - len(chain)

    def _submit(self, number: int) -> None:
        settings, task = self.run.settings, self._task(number)
        if self.courier is not None:
            whole = number in self.unsent
            future = self.courier.submit(_remote_work, *task, _SLICES_PER_REMOTE_TASK, whole=whole)
            self.running[future] = number
            self.unsent.discard(number)
            return
        if self.pool is None:
            self.pool = ThreadPoolExecutor(min(thread_count(settings.threads), settings.chains))
            self.stack.callback(self.pool.shutdown, cancel_futures=True)
        self.running[self.pool.submit(work, self.sampler, *task, 1)] = number

    def _collect(self, future: Future[Chain]) -> int:
        try:
            chain = self.courier.result(future) if self.courier else future.result()
        except NotHeld:
            self.unsent.add(self.running[future])
            return self.running.pop(future)
        number = self.running.pop(future)
        self._receive(number, chain)
        return number

    def _receive(self, number: int, chain: Chain) -> None:
        self.run.chains[number] = replace(
            chain, blocks=self.run.chains[number].blocks + chain.blocks
        )

    def _show(self) -> None:
        run = self.run
        if not all(chain.warm for chain in run.chains):
            self.bar.show(0, "warming up")
        elif not hasattr(run, "convergence"):
            self.bar.show(0.1 * min(map(len, run.chains)) / run.length, "first round")
        else:
            last = run.convergence
            detail = f"R-hat {last.largest_rhat:.2f}, effective draws {last.smallest_ess:,.0f}"
            self.bar.show(0.1 + 0.9 * last.progress, detail)
