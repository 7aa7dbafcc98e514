import sys

import psutil
import pytest

from preflearn.errors import DataError
from preflearn.limits import check_memory


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize(("name", "used"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_what_is_free_under_ulimit(name, used):
    process = psutil.Process()
    resource = getattr(psutil, name)
    before = process.rlimit(resource)
    process.rlimit(resource, (getattr(process.memory_info(), used) + 300_000_000, before[1]))
    try:
        check_memory("This", 2e8)
        with pytest.raises(DataError, match=r"needs about 0\.4 GB of memory, and 0\.3 GB is free"):
            check_memory("This", 4e8)
    finally:
        process.rlimit(resource, before)
