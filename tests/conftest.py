import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("quick", deadline=None, derandomize=True, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_interrupts():
    """A shell starts its background jobs with Ctrl-C ignored, and some tests press it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def clock(monkeypatch):
    """The time that deadlines and checkpoints see. It moves only when a test adds to `now`."""
    clock = SimpleNamespace(now=0.0)
    for module in ("preflearn.deadline", "preflearn.inference.checkpoints"):
        monkeypatch.setattr(f"{module}.working_time", lambda: clock.now)
    return clock


@pytest.fixture(scope="session")
def shared():
    """The folder of real data sets and exact answers, which are not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("needs the real data and exact answers in ../shared")
    return SHARED
