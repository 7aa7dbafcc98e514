"""Memory for the large arrays that come and go in every step of a calculation."""

import numpy as np

# The largest block whose release changes glibc's habits is just under 32 MiB.
_LARGE_BYTES = 2**25 - 2**16


def reuse_freed_arrays() -> None:
    """Have the allocator keep freed arrays for the next, as it does once a large one is freed.

    Until then glibc returns each to the system, and taking it back can double a fit's time. The
    block is never written, so this uses no memory, and on other systems it does nothing.
    """
    np.empty(_LARGE_BYTES, dtype=np.uint8)
