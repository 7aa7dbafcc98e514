"""The notes of many batches of data, in a list that does not grow with their number."""

import re
from collections.abc import Iterable

_COUNTS_AND_PLURALS = re.compile(r"\d[\d,]*|s\b")
_OPENS_WITH_COUNT = re.compile(r"(\w+ ){0,2}\d")


def condensed(notes: Iterable[str]) -> tuple[str, ...]:
    """Each note once. Of those that count something, the latest stands for the rest."""
    alike: dict[str, list[str]] = {}
    for note in notes:
        counts = _OPENS_WITH_COUNT.match(note)
        alike.setdefault(_COUNTS_AND_PLURALS.sub("", note) if counts else note, []).append(note)
    return tuple(
        f"{group[-1]} (That is in the latest of {len(group):,} batches with such a note.)"
        if len(group) > 1 and _OPENS_WITH_COUNT.match(group[-1])
        else group[-1]
        for group in alike.values()
    )
