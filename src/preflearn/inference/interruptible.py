"""Keep answering Ctrl-C during one long call into compiled code."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

Value = TypeVar("Value")

_SECONDS_BETWEEN_CHECKS = 0.05


def interruptibly(work: Callable[[], Value], give_up: Callable[[], bool] = lambda: False) -> Value:
    """The result of `work`, which must release the GIL and change nothing that others use.

    It runs on a thread of its own. After Ctrl-C or `give_up`, that goes on until the work or the
    process ends.

    Raises:
        TimeoutError: If `give_up` comes true first.
    """
    future: Future[Value] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not wait([future], _SECONDS_BETWEEN_CHECKS).done:
        if give_up():
            raise TimeoutError
    return future.result()
