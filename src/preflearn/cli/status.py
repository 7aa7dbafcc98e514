"""Exit statuses, and remarks on standard error."""

import sys

from preflearn.display.escapes import plain

DONE, BAD_INPUT, NOT_CONVERGED, INTERRUPTED = 0, 2, 3, 130


def say(message: str) -> None:
    print("\n".join(map(plain, message.split("\n"))), file=sys.stderr)
