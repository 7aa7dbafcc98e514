"""The errors that users catch, and the wording that messages share."""

import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from itertools import islice
from typing import Any, Self, SupportsFloat, SupportsIndex

# Whether the user is at the command line, so that messages spell options as flags.
in_shell: ContextVar[bool] = ContextVar("in_shell", default=False)

OptionValue = str | int | bool | Sequence[str]


class Remedy:
    """Options of `read` that may get past an error, and what choosing them would say."""

    def __init__(self, meaning: str, **options: OptionValue) -> None:
        self.meaning = meaning
        self.options = options

    def __repr__(self) -> str:
        return f"<{typed(**self.options)}: {self.meaning}>"


class DataError(ValueError):
    """The data, a label or a saved fit cannot be used. The message names the cause.

    Attributes:
        remedies: From `read`, the options that were tried and gave a sound reading.
    """

    remedies: tuple[Remedy, ...] = ()

    def trying(self, *remedies: Remedy) -> Self:
        """The same error, with further remedies for the reader to try."""
        self.remedies = (*self.remedies, *remedies)
        return self

    @property
    def cause(self) -> str:
        return str(self)

    def saying(self, cause: str) -> "DataError":
        """An error about the same place, in other words and with no remedies."""
        return DataError(cause)


class RowError(DataError):
    """A fault in particular rows, numbered from 1. A reader renumbers them to match its file.

    Attributes:
        invalid: Every row that has this fault, of which `rows` may name only the first. There are
            none if the error is a question, which leaving rows out would not answer.
    """

    def __init__(
        self,
        rows: Iterable[int],
        cause: str,
        column: object = None,
        invalid: Collection[int] | None = None,
    ) -> None:
        self.rows = [int(row) for row in rows]
        self._cause = cause
        self.column = column
        self.invalid = self.rows if invalid is None else invalid
        *others, last = self.rows
        if not others:
            where = f"Row {last}"
        elif len(others) < 6:
            where = f"Rows {listed(others)} and {last}"
        else:
            where = f"Rows {listed(self.rows)}"
        if column is not None:
            where += f", column {quoted(column)}"
        super().__init__(f"{where}: {cause}")

    @property
    def cause(self) -> str:
        return self._cause

    def saying(self, cause: str) -> "RowError":
        return RowError(self.rows, cause, self.column, self.invalid)

    def __reduce__(self) -> tuple[Any, ...]:
        return RowError, (self.rows, self.cause, self.column), vars(self)


class NotConverged(RuntimeError):
    """Sampling stopped before the chains agreed. `fit` holds the work, and can be resumed."""

    def __init__(self, message: str, fit: Any = None) -> None:
        super().__init__(message)
        self.fit = fit


def quoted(label: object) -> str:
    """A user's label for a message: shortened, with control characters escaped."""
    if not isinstance(label, str):
        return str(label)
    return repr(str(label) if len(label) <= 60 else label[:57] + "...")


def listed(labels: Collection[Any], most: int = 6) -> str:
    """The first few labels for a message, and how many more there are."""
    shown = ", ".join(quoted(label) for label in islice(labels, most))
    return shown if len(labels) <= most else f"{shown} and {len(labels) - most:,} more"


def typed(**options: OptionValue) -> str:
    """Options as the user would type them: in the shell or in Python, whichever is in use."""
    if not in_shell.get():
        return ", ".join(f"{name}={value!r}" for name, value in options.items())
    return " ".join(_as_flag(name, value) for name, value in options.items())


def option_name(name: str) -> str:
    """As the user would type it, like `typed`."""
    return "--" + name.replace("_", "-") if in_shell.get() else name


def _as_flag(name: str, value: OptionValue) -> str:
    flag = option_name(name)
    if isinstance(value, bool):
        return flag if value else f"{flag} none"
    texts = [str(value)] if isinstance(value, str | int) else value or [""]
    # After a space, a value such as -99 could pass for a flag.
    return " ".join(flag + ("=" if text[:1] == "-" else " ") + shlex.quote(text) for text in texts)


def counted(number: int, noun: str) -> str:
    """'1 item', '2 items'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggestion(word: object, known: Iterable[Any]) -> str:
    """A closing question that offers the nearest known word, if one is near."""
    near = get_close_matches(str(word), [str(label) for label in islice(known, 5000)], n=1)
    return f" Did you mean {quoted(near[0])}?" if near else ""


def check_choice(option: str, value: object, choices: Collection[Any]) -> None:
    """Refuse a value that is not one of an option's choices."""
    if value not in tuple(choices):
        raise ValueError(
            f"{option} must be one of {listed(choices, 20)}, not {quoted(value)}."
            + suggestion(value, choices)
        )


def check_whole(option: str, value: Any, least: int = 1, most: int | None = None) -> None:
    """Refuse anything but a whole number in range."""
    whole = isinstance(value, (int, SupportsIndex)) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):
        bounds = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise ValueError(f"{option} must be a whole number {bounds}, not {quoted(value)}.")


def check_positive(option: str, value: Any, *, or_zero: bool = False) -> None:
    """Refuse anything but a finite number above zero."""
    number = isinstance(value, SupportsFloat) and not isinstance(value, bool)
    if not number or not (0 < value < float("inf") or (or_zero and value == 0)):
        kind = "zero or a positive number" if or_zero else "a positive number"
        raise ValueError(f"{option} must be {kind}, not {quoted(value)}.")


@contextmanager
def plain_interrupts() -> Iterator[None]:
    """Numba turns a Ctrl-C that comes as a kernel returns into a `SystemError`. Turn it back."""
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise
