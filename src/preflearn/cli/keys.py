"""Answers from the keyboard: single keys in a terminal, and otherwise lines."""

import os
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_ARROWS = {b"[D": "1", b"OD": "1", b"[C": "2", b"OC": "2"}
_ESCAPE = b"\x1b"
_END_OF_INPUT = b"\x04"
# An arrow comes as an escape and a few more bytes, at once.
_ARROW_SECONDS = 0.05
_MOST_ARROW_BYTES = 16


@contextmanager
def keyboard() -> Iterator[Callable[[], str]]:
    """A function that waits for a key. The side arrows are 1 and 2, and the end of input is q."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield lambda: (sys.stdin.readline() or "q").strip().lower()
        return
    import termios
    import tty

    terminal = sys.stdin.fileno()
    before = termios.tcgetattr(terminal)

    def key() -> str:
        try:
            first = os.read(terminal, 1)
        except OSError:
            # The terminal has hung up.
            return "q"
        if first == _ESCAPE and select.select([terminal], [], [], _ARROW_SECONDS)[0]:
            return _ARROWS.get(os.read(terminal, _MOST_ARROW_BYTES), "")
        return "q" if first in (b"", _END_OF_INPUT) else first.decode(errors="replace").lower()

    try:
        tty.setcbreak(terminal)
        yield key
    finally:
        with suppress(termios.error):
            termios.tcsetattr(terminal, termios.TCSAFLUSH, before)


def forget_early_keys() -> None:
    """A key that was pressed before a question is shown is no answer to it."""
    if sys.platform != "win32" and sys.stdin.isatty():
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
