"""Size limits, checked before the work or the allocation that they guard."""

from contextlib import suppress
from pathlib import Path

import psutil

from preflearn.errors import DataError

MAX_ITEMS = 10_000_000
MAX_COUNT = 10**12
MAX_FILE_BYTES = 4_000_000_000

# A container's own ceiling, which the machine's figures do not show.
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_ALWAYS_FITS = 2**26


def check_limit(what: str, size: int, limit: int, advice: str = "") -> None:
    """Refuse `size` of `what` (a plural noun phrase) past `limit`."""
    if size > limit:
        raise DataError(f"There are {size:,} {what}; the limit is {limit:,}. {advice}".strip())


def check_memory(what: str, n_bytes: float, advice: str = "") -> None:
    """Refuse work that needs more memory than is free."""
    if n_bytes < _ALWAYS_FITS:
        return
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        free = min(free, int(_CONTAINER_LIMIT.read_text()))
    if n_bytes > free:
        raise DataError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB "
            f"is free. {advice}".strip()
        )
