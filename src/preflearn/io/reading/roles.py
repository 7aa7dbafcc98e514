"""What each column is for, from the `columns` option and from the usual names."""

import re
from collections.abc import Iterable
from copy import copy
from typing import Literal

import pandas as pd

from preflearn.data.spellings import keyword
from preflearn.errors import DataError, check_choice, listed, quoted, suggestion
from preflearn.io.reading.options import Better, ReadOptions, parts_of
from preflearn.io.reading.table import Heading, Table
from preflearn.io.reading.values import ORDINALS, tidy


def nouns(words: str) -> list[str]:
    """Each word alone, and as in user_id or user_name."""
    return [
        word + ending for word in words.split() for ending in ("", "id", "name", "no", "number")
    ]


MODELS = nouns("model models method system algorithm classifier regressor estimator llm")
TASKS = nouns("task tasks dataset datasets benchmark benchmarks")
PROMPTS = nouns("question prompt query instance example sample segment seg sentence")
# The usual names for each role, as keywords. An earlier name wins over a later one.
_NAMES = {
    "assessor": nouns(
        "assessor grader rater judge reviewer annotator evaluator marker worker respondent voter "
        "user participant customer visitor person panelist pollster observer listener taster "
        "student"
    ),
    "item": nouns(
        "item submission movie film product candidate alternative option book song track artist "
        "game article video essay paper project driver model entry title isbn sku filename "
        "assessee reviewee gradee author student asin stockcode"
    ),
    "label": [],
    "contest": [],
    "rank": ["rank", "ranking", "place", "position", "finish"],
    "rating": ["rating", "stars", "score", "grade", "mark", "points", "bookrating", "overall"],
    "count": ["count", "counts", "frequency", "freq", "n", "votes"],
    "time": [
        *("time", "timestamp", "date", "datetime", "tstamp", "recordeddate", "completiontime"),
        *("enddate", "startdate", "createdat", "submittedat", "matchdate", "eventtime"),
        *("unixreviewtime", "invoicedate"),
    ],
    "ranking": ["ranking", "ordering", "order", "ballot", "preferences", "preference", "vote"],
    "winner": [*nouns("winner"), "winnertext", "preferred", "chosen", "better", "topitem", "won"],
    "loser": [*nouns("loser"), "losertext", "rejected", "worse", "bottomitem", "lost"],
    "tie": ["tie", "tied", "istie", "draw", "isdraw"],
    "first": ["first", "shownfirst", "home"],
    "segment": [],
    "weight": [],
    "a": [],
    "b": [],
    "outcome": [
        *("winner", "outcome", "result", "choice", "preferred", "chosen", "preference", "vote"),
        *("verdict", "ftr", "res", "winnername", "winnerid", "selected", "label", "score", "ft"),
    ],
    "score_a": [],
    "score_b": [],
    "wins_a": [],
    "wins_b": [],
    "lead_a": [],
    "lead_b": [],
    "margin": ["margin", "winmargin", "marginofvictory", "mov", "preferencestrength"],
    "team": nouns("team side"),
    "ties": ["ties", "draws", "tie", "draw", "winnertie", "tij"],
    "neutral": ["neutral", "neutralground", "neutralvenue", "neutralsite"],
    "task": [],
    "version": [],
    "best": ["best", "most", "bestitem", "mostpreferred"],
    "worst": ["worst", "least", "worstitem", "leastpreferred"],
}
_KNOWN = {name for names in _NAMES.values() for name in names} | {"id", "name"}
# Roles that any layout may have.
SHARED_ROLES = frozenset({"assessor", "count", "time", "weight", "segment"})
# Roles whose cells say who, what or how often, and not how good.
NAMING_ROLES = ("assessor", "item", "contest", "winner", "loser", "a", "b", "count", "time")
_ID = re.compile(r"(?i:(^|[\W_])(u?u?id|uri))$|[a-z\d](Id|ID)$")
_ROW_NUMBERS = ("rownames", "rownumber", "unnamed0")
_LONGEST_ENTRY = 40
_ORDINAL = re.compile("|".join(ORDINALS))
_PLACE = re.compile(
    r"(?:your|my)?(\d+)(?:st|nd|rd|th)(?:choice|place|preference|pick|favou?rite)?"
    r"|(?:place|position|pos|choice|preference|pref|rank|top|pick)(\d+)"
)


def is_role_name(name: str) -> bool:
    return keyword(name) in _KNOWN


def names_an_item(name: str) -> bool:
    key = keyword(name)
    return key in _NAMES["item"] or key.removesuffix("s") in _NAMES["item"]


def names_ids(name: str) -> bool:
    """Whether a heading is as "ID", "Book Id" or "segmentId", and not as "Madrid"."""
    key = keyword(name)
    is_known = key in _ROW_NUMBERS or (key.endswith("id") and key in _KNOWN)
    return is_known or _ID.search(name) is not None


def is_usual_name(role: str, name: str) -> bool:
    return keyword(name) in _NAMES[role]


def speaks_of(role: str, name: str) -> bool:
    """Whether a word of a heading is a usual name for a role, as in "Points given"."""
    return any(word in _NAMES[role] for word in re.findall(r"[a-z]+", name.casefold()))


def numbered_noun(labels: Iterable[str]) -> str | None:
    """The keyword that all of some labels number, as "Dataset 1" and "Dataset 2" do."""
    parts = [re.fullmatch(r"(\D+)\d+", keyword(label)) for label in labels]
    found = {part[1] if part else None for part in parts}
    return found.pop() if len(found) == 1 else None


def place_of(name: str) -> int | None:
    """The place that a heading such as "Second choice", "2nd" or "rank_2" stands for."""
    key = _ORDINAL.sub(lambda word: f"{ORDINALS.index(word[0]) + 1}th", keyword(name))
    match = _PLACE.fullmatch(key)
    return int(match[1] or match[2]) if match and len(re.findall(r"\d+", name)) < 2 else None


class Roles:
    """One attempt at a table: the columns that the user named, and those that a layout has taken.

    Attributes:
        keys: Each column's `keyword`.
        given, listed: The columns named in the option, with a role and without one. A layout may
            list its own.
        listed_as: Whether the listed columns are headed by items, or have items in their cells.
        unwanted: The roles that the option gives no column, as in "count=".
        taken: The column of each role that is in use.
        aside: Columns that never hold answers, such as a display order. They become covariates.
        filters: Columns that say which rows count.
        better: Which way the numbers were read, once a layout has asked `direction`.
    """

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table = table
        self.options = options
        self.keys = {name: keyword(name) for name in table.names}
        self.given: dict[str, str] = {}
        self.listed: list[str] = []
        self.listed_as: Literal["items", "places"] | None = None
        self.unwanted: set[str] = set()
        self.taken: dict[str, str] = {}
        self.aside: set[str] = set()
        self.filters: set[str] = set()
        self.better: Better | None = None
        self._by_key: dict[str, list[str]] = {}
        for name, key in self.keys.items():
            self._by_key.setdefault(key, []).append(name)
        for entry in options.column_entries:
            # A column's own name may have a comma.
            is_one = self._lookup(entry) or self._lookup(entry.partition("=")[2])
            parts = [entry] if is_one else parts_of(entry)
            for part in parts:
                self._add(part)
        if options.weight_column is not None:
            self.given["weight"] = self.column(options.weight_column)
        elif options.weights is not None:
            self.unwanted.add("weight")

    def copy(self, table: Table | None = None) -> "Roles":
        """Roles that go their own way from here, on this table or on a copy of it."""
        other = copy(self)
        other.table = self.table if table is None else table
        other.keys = dict(self.keys)
        other.listed = list(self.listed)
        other.unwanted = set(self.unwanted)
        other.taken = dict(self.taken)
        other.aside = set(self.aside)
        return other

    def add_column(self, name: str, cells: pd.Series) -> None:
        """Go on with a column that a layout has made of others. The table must be its own copy."""
        self.table.headings = self.table.headings | {name: Heading(name, name)}
        self.table.replace(name, cells)
        self.know_as(name, keyword(name))

    def know_as(self, name: str, key: str) -> None:
        """Go on as if a column were headed with this keyword."""
        self.keys[name] = key
        self._by_key = self._by_key | {key: [name]}

    def direction(self, usual: Better) -> Better:
        """Which way is better: as the option says, or else as is usual for the layout."""
        self.better = self.options.better or usual
        return self.better

    def headed(self, keys: Iterable[str]) -> list[str]:
        """The free columns with these keywords, in the order of the keywords."""
        names = [name for key in keys for name in self._by_key.get(key, ()) if name in self.keys]
        used = self._used() if names else set()
        return [name for name in names if name not in used]

    def usual(self, role: str) -> list[str]:
        """The free columns with a usual name for a role, the likeliest first."""
        return self.headed(_NAMES[role])

    def find(self, role: str, names: Iterable[str] | None = None) -> str | None:
        """The column for a role: the one given, or a free one with a usual name."""
        if role in self.given or role in self.unwanted:
            return self.given.get(role)
        return next(iter(self.headed(_NAMES[role] if names is None else names)), None)

    def take(self, role: str, names: Iterable[str] | None = None) -> str | None:
        """Like `find`, and the column is no longer free."""
        if (name := self.find(role, names)) is not None:
            self.taken[role] = name
        return name

    def labels(self, role: str) -> pd.Series | None:
        """The labels in a role's column, if it has one."""
        return self.table.ids(self.taken[role])[0] if role in self.taken else None

    def free(self) -> list[str]:
        """The columns that have no role yet."""
        used = self._used()
        return [name for name in self.keys if name not in used]

    def unused(self) -> list[str]:
        """The columns that hold no part of an answer. A contest's may be its period, say."""
        used = {*self.taken.values(), *self.given.values(), *self.listed}
        if self.taken.get("contest") not in (self.taken.get("assessor"), self.taken.get("time")):
            used.discard(self.taken.get("contest", ""))
        return [name for name in self.keys if name not in used]

    def entry_for(self, names: list[str]) -> str:
        """Columns as the option `columns` lists them: by name if that is short, or by number."""
        text = ",".join(names)
        if len(text) <= _LONGEST_ENTRY and all(re.fullmatch(r"\w[\w .]*", name) for name in names):
            return text
        number_of = {name: number for number, name in enumerate(self.table.names, 1)}
        numbers = [number_of[name] for name in names]
        if len(names) > 1 and numbers == list(range(numbers[0], numbers[-1] + 1)):
            return f"{numbers[0]}-{numbers[-1]}"
        return ",".join(map(str, numbers))

    def _used(self) -> set[str]:
        return {*self.taken.values(), *self.given.values(), *self.listed, *self.aside}

    def _add(self, entry: str) -> None:
        """Note an entry: a column, role=column, role= or a span such as 3-7 or 3-."""
        role, equals, name = entry.partition("=")
        span = re.fullmatch(r"(\d+)-(\d*)", entry.strip())
        if found := self._lookup(entry):
            self.listed.append(found)
        elif equals:
            check_choice("A role in columns", role.strip(), _NAMES)
            if role.strip() == "segment":
                self.given["segment"] = self._lookup(name) or self._column_with(name)
            elif name.strip():
                self.given[role.strip()] = self.column(name)
            else:
                self.unwanted.add(role.strip())
        elif span:
            # Lists of any length may be one column, so a span can end past the last.
            is_open = not span[2] or not self._lookup(span[2])
            first = self.table.names.index(self.column(span[1]))
            last = len(self.keys) if is_open else self.table.names.index(self.column(span[2]))
            self.listed += self.table.names[first : last + 1]
        else:
            self.listed.append(self.column(entry))

    def column(self, name: str) -> str:
        """The column that the user means by a name or a number."""
        if found := self._lookup(name):
            return found
        raise DataError(
            f"There is no column {quoted(name)}. The file has {listed(self.keys, 12)}."
            + suggestion(name, self.keys)
        )

    def _column_with(self, words: str) -> str:
        """A survey's column is named by a whole question, so some of its words will do."""
        found = [name for name in self.keys if tidy(words).casefold() in name.casefold()]
        if len(found) > 1:
            raise DataError(f"{quoted(words)} could be {listed(found)}. Give more of the name.")
        return found[0] if found else self.column(words)

    def _lookup(self, name: str) -> str | None:
        """A column by its name, in any letter case, or by its number from 1."""
        name = tidy(name)
        if name in self.keys:
            return name
        alike = [
            column
            for column, heading in self.table.headings.items()
            if name and name.casefold() in (heading.name.casefold(), heading.label.casefold())
        ]
        if len(alike) > 1:
            raise DataError(f"{quoted(name)} could be {listed(alike)}. Give the column's number.")
        if not alike and name.isdecimal() and 1 <= int(name) <= len(self.keys):
            return self.table.names[int(name) - 1]
        return alike[0] if alike else None
