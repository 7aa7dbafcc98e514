"""Exit statuses, and remarks on standard error."""

import sys

from preflearn.display.escapes import plain

DONE = 0
BAD_INPUT = 2
NOT_CONVERGED = 3
INTERRUPTED = 130


def say(message: str) -> None:
    print("\n".join(map(plain, message.split("\n"))), file=sys.stderr)


def cause_of(error: Exception) -> str:
    """An error in a sentence, without Python's error numbers."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "There is not enough memory."
    return str(error)
