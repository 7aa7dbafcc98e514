"""What a question's title, or the words beside its numbers, say of its scale."""

import re

import numpy as np

from preflearn.errors import DataError, Remedy, quoted
from preflearn.io.reading.numbers import matrix_of
from preflearn.io.reading.options import Better
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import Table

_TOP = "most|best|highest|top|first|greatest|strongest|favou?rite|preferred"
_BOTTOM = "least|worst|lowest|last|bottom|weakest|less|not"
_END = rf"\b(?:(?P<bottom>{_BOTTOM})|{_TOP})\b"
_NUMBER = r"(?<![\w.])(?P<number>\d+)(?:st|nd|rd|th)?(?!\w)"
# Numbers that are no point of the scale: its range, or how many to pick.
_NO_POINT = re.compile(
    r"\d+ ?(-|–|to|through|and|or) ?\d+|\b(top|your|these|following|up to|all|rank the) \d+"
)
_NUMBERING = re.compile(r"^(\w+: )?((question|part|section|round) )?\d+ ?[-–.):] ")
_LINK = r"""["'”’]? ?(?:[-–=:(]|(?:is|being|as|means?|for|points?|to|\w+ing|indicates)\b)"""
# As in "least (1)" and "highest = 5", or else as in "1 being the one you like least".
_STATEMENTS = (
    re.compile(rf"{_END}(?: \w+)? ?(?P<link>\((?=\d+\))|= ?){_NUMBER}"),
    re.compile(rf"{_NUMBER}(?P<link>{_LINK})?[^\w.?;)]*(?:[^\W\d]+[^\w.?;,)]+){{0,7}}?{_END}"),
)
_WORST_FIRST = re.compile(rf"\b({_BOTTOM})\b( \w+){{0,2}} to (the |your )?({_TOP})\b")
_POINTS = re.compile(r"(?<![a-z])(points?|pts|scores?|stars|number of votes)(?![a-z])")
_BOTH_ENDS = re.compile(
    r"\b(most|best)\b\W*(and|or|&|/)\W*(\w+ ){0,3}(least|worst)\b"
    r"|\b(least|worst)\b\W*(and|or|&|/)\W*(\w+ ){0,3}(most|best)\b"
)
_MOST_LABELS = 30


def direction_of_ranks(roles: Roles, title: str, names: list[str]) -> Better:
    """Which numbers are better. It is the lower, unless the file says or suggests otherwise."""
    table = roles.table.sample()
    highest = np.nanmax(matrix_of(table, names), initial=0)
    stated = _direction_in(_labels(table, names), highest)
    if stated := stated or _direction_in(_without_number(title), highest):
        return roles.direction(stated)
    texts = [f"{title} {table.headings[name].label}".casefold() for name in names]
    if roles.options.kind is None and all(_POINTS.search(x) and "rank" not in x for x in texts):
        _ask(roles, f"The numbers under {quoted(title or names[0])} could be ranks or points.")
    return direction_of_places(roles, title)


def direction_of_places(roles: Roles, title: str) -> Better:
    """Whether the first place is the best, which is "lower", or the last one is."""
    stated = _direction_in(_without_number(title))
    if stated is None and _WORST_FIRST.search(title.casefold()):
        _ask(roles, f"By the title {quoted(title)}, the worst item may come first.")
    return roles.direction(stated or "lower")


def asks_most_and_least(title: str) -> bool:
    return _BOTH_ENDS.search(title.casefold()) is not None


def _ask(roles: Roles, cause: str) -> None:
    if roles.options.better is None:
        raise DataError(cause).trying(
            Remedy("if 1 is worst", better="higher"), Remedy("if 1 is best", better="lower")
        )


def _labels(table: Table, names: list[str]) -> str:
    """The distinct cells of text, such as "5 (best)"."""
    texts = (table.labels(name).cat.categories for name in names if table.is_text(name))
    return "; ".join({str(cell) for cells in texts for cell in cells[:_MOST_LABELS]})


def _direction_in(text: str, highest: float | None = None) -> Better | None:
    """Which numbers are better by a text such as "Rank these (4 = most preferred)"."""
    text = _NO_POINT.sub(";", text.casefold())
    for statement in _STATEMENTS:
        found = list(statement.finditer(text))
        is_bottom = {int(each["number"]): bool(each["bottom"]) for each in found}
        if len(set(is_bottom.values())) == 2:
            return "higher" if is_bottom[min(is_bottom)] else "lower"
        # Alone, a number has to be an end of the scale, unlike that in "3 things you like most".
        for each in filter(lambda each: each["link"], found):
            if int(each["number"]) == 1:
                return "higher" if each["bottom"] else "lower"
            if int(each["number"]) == highest:
                return "lower" if each["bottom"] else "higher"
    return None


def _without_number(title: str) -> str:
    return _NUMBERING.sub("", title.casefold())
