"""The command line. Each command is a module that imports the heavy libraries only when it runs."""

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from preflearn import __version__
from preflearn.cli.interruptions import heeding_requests
from preflearn.cli.status import BAD_INPUT, DONE, INTERRUPTED, NOT_CONVERGED, cause_of, say
from preflearn.cli.streams import lasting_streams
from preflearn.errors import NotConverged, in_shell, plain_interrupts

COMMANDS = (
    "demo",
    "read",
    "fit",
    "report",
    "recommend",
    "suggest",
    "ask",
    "trajectories",
    "forecast",
    "judges",
    "grade",
    "compare",
    "resume",
    "update",
    "shares",
    "reach",
    "design",
    "simulate",
)
_HELP = """\
Learn from rankings, pair comparisons, choices, ratings and clicks, with honest uncertainty.

For example:

    preflearn demo
    preflearn read survey.csv
    preflearn fit survey.csv --report survey.html
    preflearn recommend clicks.csv --top 5

Each command has its own --help. Exit status: 0 done, 2 bad input or usage, 3 not converged.
"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    owns_process = arguments is None
    if owns_process:
        # Sweeping the objects of the libraries, as they load and again on the way out, would
        # take a fifth of a short command's time.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
    with lasting_streams():
        try:
            with plain_interrupts(), heeding_requests(until_exit=owns_process):
                status = _run(arguments)
                sys.stdout.flush()
        except (ValueError, OSError, MemoryError) as error:
            _explain(f"Error: {cause_of(error)}", error)
            return BAD_INPUT
        except NotConverged as error:
            _explain(str(error), error)
            return NOT_CONVERGED
        except RuntimeError as error:
            # Python has no class for this, which a tight limit on memory leads to.
            if "can't start new thread" not in str(error):
                raise
            _explain("Error: There is not enough memory to start a thread.", error)
            return BAD_INPUT
        except KeyboardInterrupt as error:
            _explain("Interrupted.", error)
            return INTERRUPTED
    return status


def _run(arguments: Sequence[str] | None) -> int:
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
        command = getattr(import_module(f"preflearn.cli.{name}"), name)
        app.command(command, sort_key=position)
    before = in_shell.set(True)
    try:
        return int(app(arguments, exit_on_error=False, print_error=False) or DONE)
    except CycloptsError as error:
        say(f"Error: {error}\nAdd --help to see the options.")
        return BAD_INPUT
    finally:
        in_shell.reset(before)


def _explain(message: str, error: BaseException) -> None:
    """A command may have added notes to the error, on what became of the user's files."""
    say("\n".join([message, *vars(error).get("__notes__", ())]))
