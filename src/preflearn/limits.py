"""Size limits, checked before the work or the allocation that they guard."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil

from preflearn.errors import DataError

MAX_ITEMS = 10_000_000
MAX_COUNT = 10**12
MAX_FILE_BYTES = 4_000_000_000

# A container's own ceiling (cgroups 2 and 1), which the machine's figures do not show.
_CONTAINER_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)
_BYTES_THAT_ALWAYS_FIT = 2**26


def check_limit(what: str, size: int, limit: int, advice: str = "") -> None:
    """Refuse `size` of `what` (a plural noun phrase) past `limit`."""
    if size > limit:
        raise DataError(f"There are {size:,} {what}; the limit is {limit:,}. {advice}".strip())


def check_memory(what: str, n_bytes: float, advice: str = "") -> None:
    """Refuse work that needs more memory than is free."""
    if n_bytes < _BYTES_THAT_ALWAYS_FIT:
        return
    free = free_memory()
    if n_bytes > free:
        raise DataError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB "
            f"is free. {advice}".strip()
        )


def free_memory() -> int:
    """The bytes that the machine, a container and `ulimit` all allow this process to add."""
    allowances = [psutil.virtual_memory().available, *_room_under_ulimit()]
    for path in _CONTAINER_LIMITS:
        # The file is missing outside a container, and says "max" if there is no ceiling.
        with suppress(OSError, ValueError):
            allowances.append(int(path.read_text()))
    return max(int(min(allowances)), 0)


def _room_under_ulimit() -> list[int]:
    """What is left of `ulimit -v` and `ulimit -d`, where they are set. Only Linux enforces them."""
    if sys.platform != "linux":
        return []
    process = psutil.Process()
    memory = process.memory_info()
    room = []
    for resource, used in ((psutil.RLIMIT_AS, memory.vms), (psutil.RLIMIT_DATA, memory.data)):
        ceiling, _ = process.rlimit(resource)
        if ceiling != psutil.RLIM_INFINITY:
            room.append(ceiling - used)
    return room
