import signal
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("quick", deadline=None, derandomize=True, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_interrupts():
    """A shell starts its background jobs with Ctrl-C ignored, and some tests press it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data sets and exact answers, which are not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("needs the real data and exact answers in ../shared")
    return SHARED
