"""Handing the chains' slices to threads or to an executor, and taking their work back."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from typing import Any

from preflearn.deadline import GRACE_SECONDS, Deadline
from preflearn.inference.chain import Chain, Task, work
from preflearn.inference.executors import Courier, NotHeld, WorkersLost
from preflearn.inference.run import Run
from preflearn.inference.sampler import Sampler
from preflearn.inference.settings import thread_count

# A round shorter than this is over before threads would pay for themselves.
_TOO_SHORT_FOR_THREADS = 0.004
_SLICES_WITHOUT_THREADS = 3
_SLICES_PER_REMOTE_TASK = 10
_POLL_SECONDS = 0.1


class Dispatcher:
    """Gives each chain a slice in turn, so that the chains stay level and the caller stays free.

    Args:
        pool: Threads that several runs share. Without them it starts its own when they pay.
        on_progress: Called several times a second.
    """

    def __init__(
        self,
        sampler: Sampler[Any],
        run: Run,
        deadline: Deadline,
        pool: Executor | None,
        on_progress: Callable[[], None],
    ) -> None:
        self._sampler = sampler
        self._run = run
        self._deadline = deadline
        self._pool = pool
        self._owns_pool = pool is None
        self._on_progress = on_progress
        executor = run.settings.executor
        self._courier = None if executor is None else Courier(executor, sampler, deadline=deadline)
        # The chains whose next task takes the sampler along.
        self._unsent = set(range(len(run.chains)))
        self._running: dict[Future[Chain], int] = {}
        self._length = 0

    def finish_round(self, length: int) -> bool:
        """Bring every chain through warm-up to `length` draws. False if the time ran out first."""
        self._length = length
        threads_pay = self._sampler.suits_threads and not self._is_short()
        inline = self._pool is None and self._courier is None and not threads_pay
        waiting = [number for number in range(len(self._run.chains)) if self._unfinished(number)]
        while waiting or self._running:
            if self._deadline.passed:
                if self._courier is None:
                    return False
                self._courier.check_workers()
                if not (self._running and self._courier.may_be_compiling):
                    return False
                done = self._await()
            elif inline:
                done = [waiting.pop(0)]
                task = self._task(done[0], _SLICES_WITHOUT_THREADS)
                self._receive(done[0], work(self._sampler, task))
            else:
                while waiting:
                    self._submit(waiting.pop(0))
                done = self._await()
            waiting += [number for number in done if self._unfinished(number)]
            self._on_progress()
        return True

    def close(self) -> None:
        """Keep the work of the slices that end soon, and leave the others behind."""
        begun = [future for future in self._running if not future.cancel()]
        if self._pool is not None and self._owns_pool:
            self._pool.shutdown(wait=False)
        patience = min(GRACE_SECONDS, self._deadline.remaining + GRACE_SECONDS)
        for future in wait(begun, timeout=max(patience, 0)).done:
            # Ctrl-C reaches the processes of a pool too.
            with suppress(WorkersLost, KeyboardInterrupt):
                self._collect(future)

    def _is_short(self) -> bool:
        run = self._run
        steps = sum(run.length - len(chain) for chain in run.chains) * run.thin
        return self._length > 0 and steps * self._sampler.step_seconds < _TOO_SHORT_FOR_THREADS

    def _unfinished(self, number: int) -> bool:
        chain = self._run.chains[number]
        return not chain.warm or len(chain) < self._length

    def _task(self, number: int, slices: int) -> Task:
        chain = self._run.chains[number]
        wanted = self._length - len(chain)
        return Task(replace(chain, blocks=[]), self._run.thin, wanted, slices, self._deadline)

    def _submit(self, number: int) -> None:
        if self._courier is not None:
            task = self._task(number, _SLICES_PER_REMOTE_TASK)
            future = self._courier.submit(work, task, whole=number in self._unsent)
            self._unsent.discard(number)
        else:
            if self._pool is None:
                settings = self._run.settings
                self._pool = ThreadPoolExecutor(
                    min(thread_count(settings.threads), settings.chains)
                )
            future = self._pool.submit(work, self._sampler, self._task(number, 1))
        self._running[future] = number

    def _await(self) -> list[int]:
        """The numbers of the chains whose tasks end within a moment."""
        finished = wait(self._running, _POLL_SECONDS, FIRST_COMPLETED).done
        if not finished and self._courier is not None:
            self._courier.check_workers()
        return [self._collect(future) for future in finished]

    def _collect(self, future: Future[Chain]) -> int:
        number = self._running.pop(future)
        try:
            chain = self._courier.result(future) if self._courier else future.result()
        except NotHeld:
            self._unsent.add(number)
        else:
            self._receive(number, chain)
        return number

    def _receive(self, number: int, chain: Chain) -> None:
        earlier = self._run.chains[number].blocks
        self._run.chains[number] = replace(chain, blocks=earlier + chain.blocks)
