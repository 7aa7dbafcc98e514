"""The command line. Each command is a module that imports the heavy libraries only when it runs."""

import atexit
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from preflearn import __version__
from preflearn.cli.status import BAD_INPUT, DONE, INTERRUPTED, NOT_CONVERGED, say
from preflearn.errors import NotConverged

COMMANDS = (
    "demo",
    "fit",
    "report",
    "recommend",
    "suggest",
    "ask",
    "trajectories",
    "grade",
    "compare",
    "resume",
    "update",
    "simulate",
)
_HELP = """\
Learn from rankings, pair comparisons, ratings and clicks, with honest uncertainty.

For example:

    preflearn demo
    preflearn fit survey.csv --report survey.html
    preflearn recommend clicks.csv --top 5

Each command has its own --help. Exit status: 0 done, 2 bad input or usage, 3 not converged.
"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    if arguments is None:
        # The process is ours. Sweeping the objects of the libraries, as they load and again on
        # the way out, would take a fifth of a short command's time.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    from cyclopts import App, CycloptsError, Parameter

    app = App(
        name="preflearn",
        help=_HELP,
        version=__version__,
        help_format="markdown",
        default_parameter=Parameter(negative=(), json_dict=False, json_list=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for position, name in enumerate(COMMANDS):
        app.command(getattr(import_module(f"preflearn.cli.{name}"), name), sort_key=position)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _termination_as_interrupt():
            status = app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Python flushes once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return DONE
    except CycloptsError as error:
        say(f"Error: {error}\nAdd --help to see the options.")
        return BAD_INPUT
    except (ValueError, OSError, MemoryError) as error:
        say(f"Error: {_cause(error)}")
        return BAD_INPUT
    except NotConverged as error:
        say(str(error))
        return NOT_CONVERGED
    except KeyboardInterrupt:
        say("Interrupted.")
        return INTERRUPTED
    return int(status or DONE)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return "There is not enough memory." if isinstance(error, MemoryError) else str(error)


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """A job scheduler's request to stop keeps the work, as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
