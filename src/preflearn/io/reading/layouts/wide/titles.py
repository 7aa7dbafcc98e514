"""What a question's title says of its scale."""

import re

from preflearn.io.reading.options import Better

_TOP = r"most|best|highest|top|first|greatest|strongest|favou?rite|preferred"
_BOTTOM = r"least|worst|lowest|last|bottom|weakest|less|not"
_IS = r"(?:[-–=:(,]|is|are|being|as|means?|meaning|for|to|indicat\w+|represent\w*|denot\w+)"
_FILLER = (
    r"(?:(?:the|your|my|you|one|ones|item|option|that|which|would|like|feel|find|very|is)\s+)*"
)
_STATEMENT = re.compile(
    rf"(?<![\w.])(\d+)['\"”’]?\s*(?:{_IS}\s*)+['\"“‘]?{_FILLER}(?:({_BOTTOM})|{_TOP})\b"
)
# As in "from least (1) to most (5)".
_BRACKETED = re.compile(rf"\b(?:({_BOTTOM})|{_TOP})(?: \w+)? ?\((\d+)\)")
_BOTH_ENDS = re.compile(
    r"\b(most|best)\b\W*(and|or|&|/)\W*(\w+ ){0,3}(least|worst)\b"
    r"|\b(least|worst)\b\W*(and|or|&|/)\W*(\w+ ){0,3}(most|best)\b"
)


def direction_in(title: str) -> Better | None:
    """Which numbers are better by a title such as "Rank these (4 = most preferred)"."""
    title = title.casefold()
    ends = [(int(number), bool(bottom)) for bottom, number in _BRACKETED.findall(title)]
    ends = ends or [(int(number), bool(bottom)) for number, bottom in _STATEMENT.findall(title)]
    if not ends:
        return None
    # What is said of the lowest number decides. Of a lone number above 1, the opposite holds.
    number, is_bottom = min(ends)
    is_low_end = number <= 1 or len(ends) > 1
    return "higher" if is_bottom == is_low_end else "lower"


def asks_most_and_least(title: str) -> bool:
    return _BOTH_ENDS.search(title.casefold()) is not None
