"""Standard output and error that outlive their readers, whichever library writes to them."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import TextIO, cast

# A closed pipe or socket, a closed descriptor, a terminal that hung up, and a pipe on Windows.
_READER_IS_GONE = (errno.EPIPE, errno.ECONNRESET, errno.EBADF, errno.EIO, errno.EINVAL)
_LAST_STANDARD_DESCRIPTOR = 2


@contextmanager
def lasting_streams() -> Iterator[None]:
    """Within this, what nobody is left to read is dropped, and the command goes on."""
    _occupy_closed_descriptors()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with (
        redirect_stdout(cast(TextIO, _Lasting(sys.stdout, carries_results=True))),
        redirect_stderr(cast(TextIO, _Lasting(sys.stderr, carries_results=False))),
    ):
        yield


def _occupy_closed_descriptors() -> None:
    """Otherwise the next file that is opened would get whatever a C library prints."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= _LAST_STANDARD_DESCRIPTOR:
        pass
    os.close(descriptor)


class _Lasting(io.TextIOBase):
    """Passes text on to `stream` until that fails.

    Args:
        stream: None if it was closed from the start.
        carries_results: Whether text that a reader wanted and cannot get, as on a full disk, is
            an error.
    """

    def __init__(self, stream: TextIO | None, *, carries_results: bool) -> None:
        self._stream = stream
        self._carries_results = carries_results

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return "utf-8" if self._stream is None else self._stream.encoding

    def isatty(self) -> bool:
        return self._stream is not None and self._stream.isatty()

    def fileno(self) -> int:
        return super().fileno() if self._stream is None else self._stream.fileno()

    def write(self, text: str) -> int:
        if (stream := self._stream) is not None:
            try:
                stream.write(text)
            except OSError as error:
                self._give_up(stream, error)
        return len(text)

    def flush(self) -> None:
        if (stream := self._stream) is not None:
            try:
                stream.flush()
            except OSError as error:
                self._give_up(stream, error)

    def close(self) -> None:
        """The stream is not ours to close."""

    def _give_up(self, stream: TextIO, error: OSError) -> None:
        self._stream = None
        # Python flushes once more on its way out, and a failure then would change the status.
        with suppress(OSError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        is_unread = isinstance(error, BrokenPipeError) or error.errno in _READER_IS_GONE
        if self._carries_results and not is_unread:
            raise OSError(error.errno, error.strerror, "standard output") from error
