"""Tasks for an executor whose workers may be other processes, or other machines.

Everything travels as bytes of our own pickling. Dask would otherwise search and hash the
arguments, and hand back arrays that are read-only views of its network buffers.
"""

import math
import pickle
import secrets
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from threading import Lock
from typing import Any, NamedTuple, TypeAlias

from preflearn import __version__
from preflearn.deadline import Deadline

# An executor, a Dask client, or the address of a Dask scheduler.
Workers: TypeAlias = Executor | str

# Below this size, sending a value with every task costs less than one task sent in vain.
_ALWAYS_SENT_BYTES = 2**16
_IDLE_SECONDS = 30
_CONNECT_SECONDS = 10
# A task that is not compiling comes back within about a second.
_SILENT_SECONDS = 2
# Dask restarts a worker that dies, which takes a few seconds.
_RESTART_SECONDS = 30
_LONGEST_COMPILE_SECONDS = 120

_clients: dict[str, Any] = {}
_held: dict[str, tuple[float, tuple[Any, ...]]] = {}
_holding = Lock()


class WorkersLost(BrokenExecutor, ConnectionError):
    """The executor itself failed, and not the task that it was given."""

    @classmethod
    def through(cls, error: BaseException) -> "WorkersLost":
        cause = f"{type(error).__name__}: {error}".removesuffix(": ")
        return cls(f"The workers failed ({cause})")


class NotHeld(Exception):
    """The worker has not got the shared values. Submit the task again, `whole`."""


class _Reply(NamedTuple):
    value: Any = None
    error: Exception | None = None
    compile_seconds: float = 0


def as_executor(workers: Any) -> Executor:
    """The executor that the option `executor` stands for."""
    if isinstance(workers, str):
        workers = _client(workers)
    executor: Executor = workers.get_executor() if hasattr(workers, "get_executor") else workers
    if not hasattr(executor, "submit"):
        raise ValueError(
            "executor must be a concurrent.futures.Executor, or a Dask client or address."
        )
    return executor


def wake(workers: Workers) -> bool:
    """Start the workers, and say whether they still take tasks.

    A pool that forks must do so before our threads exist: one might hold the compiler's lock.
    """
    try:
        as_executor(workers).submit(int)
    except Exception:
        return False
    return True


def _client(address: str) -> Any:
    if address in _clients and _clients[address].status == "running":
        return _clients[address]
    try:
        from distributed import Client
    except ImportError:
        raise ValueError('A scheduler needs Dask: pip install "preflearn[dask]".') from None
    host, _, port = address.rpartition("://")[2].rpartition(":")
    if not host or not port.isdecimal() or int(port) >= 2**16:
        raise ValueError(f"A scheduler's address is like tcp://HOST:8786, not {address!r}.")
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise ConnectionError(f"No Dask scheduler answers at {address}.") from None
    if not client.nthreads():
        print(f"preflearn: waiting for the first worker of {address}...", file=sys.stderr)
    _clients[address] = client
    return client


class Courier:
    """Runs `function(*shared, *arguments)` on workers, which keep `shared` between tasks.

    An executor does not let us choose the worker. So a task may go without large shared values,
    and a worker that lacks them says so.

    Args:
        deadline: Is put off by the time that workers in other processes spend compiling.
    """

    def __init__(self, workers: Workers, *shared: Any, deadline: Deadline | None = None) -> None:
        self.executor = as_executor(workers)
        self.shared = shared
        self.in_process = isinstance(self.executor, ThreadPoolExecutor)
        self._deadline = deadline or Deadline(math.inf)
        self._credited = time.perf_counter()
        self._last_reply = -math.inf
        self._last_worker_seen: float | None = None
        self._name = secrets.token_hex(16)
        self._parcel = b"" if self.in_process else _packed(shared)

    def submit(
        self, function: Callable[..., Any], *arguments: Any, whole: bool = True
    ) -> "Future[Any]":
        """A future for `result`. Unless `whole`, large shared values stay behind."""
        if self.in_process:
            task = (function, *self.shared, *arguments)
        else:
            parcel = self._parcel if whole or len(self._parcel) < _ALWAYS_SENT_BYTES else None
            task = (_serve, __version__, self._name, parcel, _packed((function, arguments)))
        try:
            return self.executor.submit(*task)
        except Exception as error:
            raise WorkersLost.through(error) from error

    def result(self, future: "Future[Any]") -> Any:
        """What the function returned or raised, unless `NotHeld` or `WorkersLost` is raised."""
        if self.in_process:
            return future.result()
        try:
            reply: _Reply = pickle.loads(future.result())
        except Exception as error:
            raise WorkersLost.through(error) from error
        self._last_reply = self._last_worker_seen = time.perf_counter()
        if reply.error is not None:
            raise reply.error
        # Workers that compile at the same time cost one wait, not one each.
        credit = min(reply.compile_seconds, time.perf_counter() - self._credited)
        self._deadline.extend(credit)
        self._credited += credit
        return reply.value

    @property
    def may_be_compiling(self) -> bool:
        """Past the deadline, whether the tasks that are out may only be late through compiling.

        Other processes tell how long they compiled only when their tasks return.
        """
        too_late = self._deadline.remaining < -_LONGEST_COMPILE_SECONDS or self._deadline.stopped
        return not self.in_process and self._silent and not too_late

    def check_workers(self) -> None:
        """Raise `WorkersLost` if a Dask cluster has no worker, since its tasks would wait for ever.

        Until the deadline, a first worker may still join and a dead one restart.
        """
        patient = not self._deadline.passed
        # Dask's executor has no public name for its client.
        client = getattr(self.executor, "_client", None)
        if client is None or self._deadline.stopped or (patient and not self._silent):
            return
        try:
            staffed = bool(client.nthreads())
        except Exception as error:
            raise WorkersLost.through(error) from error
        if staffed:
            self._last_worker_seen = time.perf_counter()
        elif self._last_worker_seen is None:
            if not patient:
                raise WorkersLost("The Dask cluster has no workers")
        elif not patient or time.perf_counter() - self._last_worker_seen > _RESTART_SECONDS:
            raise WorkersLost("The Dask cluster lost its last worker")

    @property
    def _silent(self) -> bool:
        return time.perf_counter() - self._last_reply > _SILENT_SECONDS


def _packed(value: Any) -> bytes:
    return pickle.dumps(value, protocol=5)


def _serve(version: str, name: str, parcel: bytes | None, task: bytes) -> bytes:
    from preflearn.compiled import compile_seconds

    before = compile_seconds()
    try:
        if version != __version__:
            raise ValueError(f"A worker has preflearn {__version__}, and this is {version}.")
        function, arguments = pickle.loads(task)
        value = function(*_shared(name, parcel), *arguments)
    except Exception as error:
        error.add_note(f"On the worker:\n{traceback.format_exc()}")
        return _packed(_Reply(error=error))
    return _packed(_Reply(value, None, compile_seconds() - before))


def _shared(name: str, parcel: bytes | None) -> tuple[Any, ...]:
    """A worker's copy of the shared values. Those that no task has used lately are let go."""
    with _holding:
        now = time.monotonic()
        for other, (used, _) in list(_held.items()):
            if other != name and now - used > _IDLE_SECONDS:
                del _held[other]
        if name in _held:
            values = _held[name][1]
        elif parcel is None:
            raise NotHeld
        else:
            values = pickle.loads(parcel)
        _held[name] = now, values
        return values
