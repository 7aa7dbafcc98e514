"""An error offers only options that were tried, each with what it gave."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from preflearn.data import Preferences
from preflearn.errors import DataError, OptionValue, Remedy, in_shell, typed
from preflearn.io.reading.gist import outcome
from preflearn.io.reading.options import ReadOptions

_MOST_OFFERS = 3
_MOST_TRIALS = 40
# A remedy may lead to a further question, and its answer to one more.
_MOST_STEPS = 3


class Offer(NamedTuple):
    """A remedy that leads to a sound reading, and that reading in a few words."""

    remedy: Remedy
    result: str


@dataclass
class Trial:
    """A way to read the file again with other options.

    Attributes:
        is_sample: Whether it reads only some rows, since the file is large.
        n_left: How many more times it may be run.
    """

    read: Callable[[ReadOptions], Preferences | None]
    is_sample: bool = False
    n_left: int = _MOST_TRIALS

    def offers(self, remedies: Iterable[Remedy], options: ReadOptions, steps: int) -> list[Offer]:
        """The first few remedies that work, at once or after further ones."""
        ways: dict[str, tuple[Remedy, list[Offer]]] = {}
        for remedy in remedies:
            text = typed(**remedy.options)
            is_new = text not in ways and _is_open(remedy, options) and len(ways) < _MOST_OFFERS
            if is_new and (found := self._follow(remedy, options, steps)):
                ways[text] = remedy, found
        if sum(len(found) for _, found in ways.values()) <= _MOST_OFFERS:
            return [offer for _, found in ways.values() for offer in found]
        # One answer to the further question must not stand for all of them.
        return [
            found[0] if len(found) == 1 else Offer(remedy, "a reading, after one more question")
            for remedy, found in ways.values()
        ]

    def _follow(self, remedy: Remedy, options: ReadOptions, steps: int) -> list[Offer]:
        if not self.n_left or not steps:
            return []
        self.n_left -= 1
        options = options.adding(remedy.options)
        try:
            data = self.read(options)
        except DataError as error:
            further = self.offers(error.remedies, options, steps - 1)
            return [Offer(_joined(remedy, offer.remedy), offer.result) for offer in further]
        except ValueError:
            return []
        return [] if data is None else [Offer(remedy, outcome(data))]


def with_advice(error: DataError, options: ReadOptions, trial: Trial) -> DataError:
    """The error as the user gets it: its cause, and a line for each remedy that works."""
    if not error.remedies:
        return error
    offers = trial.offers(error.remedies, options, _MOST_STEPS)
    # Any further lines are advice for those who build data in Python.
    lines = [error.cause.partition("\n")[0]]
    if offers:
        tried = " (tried on some of the rows)" if trial.is_sample else ""
        lines.append(f"Add {'this' if len(offers) == 1 else 'one of these'}{tried}:")
    for remedy, result in offers:
        # A flag may be repeated, but an argument may not.
        added = remedy.options if in_shell.get() else options.added_to(remedy.options)
        lines.append(f"  {typed(**added)}  ({remedy.meaning}) gives {result}")
    return error.saying("\n".join(lines)).trying(*(offer.remedy for offer in offers))


def _is_open(remedy: Remedy, options: ReadOptions) -> bool:
    """Whether a remedy adds to what the user said, and contradicts none of it."""
    said = {
        "kind": options.kind,
        "unranked": options.unranked,
        "question": options.question,
        "better": options.better,
        "weights": options.weights,
        "items_in_rows": options.items_in_rows or None,
        "skip_invalid": options.skip_invalid or None,
        "or_none": options.or_none or None,
        "drop_unknown": options.drop_unknown or None,
    }
    return all(said.get(name) is None for name in remedy.options)


def _joined(first: Remedy, then: Remedy) -> Remedy:
    options: dict[str, OptionValue] = dict(first.options)
    for name, value in then.options.items():
        options[name] = f"{options[name]},{value}" if name in options else value
    return Remedy(f"{first.meaning}; {then.meaning}", **options)
