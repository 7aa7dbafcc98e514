import signal
import threading

import pytest

from preflearn.inference.interruptible import interruptibly


def test_results_and_errors_come_back():
    assert interruptibly(lambda: 3) == 3
    with pytest.raises(ZeroDivisionError):
        interruptibly(lambda: 1 / 0)


def test_ctrl_c_does_not_wait_for_the_work():
    released = threading.Event()

    def work():
        signal.raise_signal(signal.SIGINT)
        released.wait()

    with pytest.raises(KeyboardInterrupt):
        interruptibly(work)
    released.set()
