"""A column for each place, with the item that takes it: forms, ballots and cast vote records."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Rankings
from preflearn.data.spellings import keyword
from preflearn.errors import DataError, Remedy, RowError, listed, typed
from preflearn.io.reading.items import declared_items
from preflearn.io.reading.layouts import ballot_rules
from preflearn.io.reading.layouts.people import is_personal_fact
from preflearn.io.reading.layouts.wide.other_readings import ORDERINGS, RANKS
from preflearn.io.reading.layouts.wide.question import Question
from preflearn.io.reading.layouts.wide.titles import direction_of_places
from preflearn.io.reading.lists import code_matrix
from preflearn.io.reading.numbers import matrix_of, share_of_numbers
from preflearn.io.reading.roles import Roles, place_of
from preflearn.io.reading.table import Heading, Table
from preflearn.io.reading.values import ORDINALS

_NOUN = (
    "choice|rank(?:ing)?|preference|place|pick|priority|"
    "rango?|platz|keuze|choix|classement|clasificación|classificação|posizione"
)
_NTH = rf"\d+(?:st|nd|rd|th)|{'|'.join(ORDINALS)}"
# A place within a longer heading, as in "Mayor Choice 2 of 5" or "2nd choice for mayor".
_PLACE_WITHIN = re.compile(
    rf"(?<![a-z])(?:(?:{_NOUN})[ _#.]*(\d+)|({_NTH})[ _]*(?:{_NOUN}|favou?rite))(?![a-z\d])",
    re.IGNORECASE,
)
# A tabulator's own number for a column, or the points that its place is worth.
_SIDE_NUMBER = re.compile(r"\(\d+\)\s*$|\(?\b\d+ ?(points?|pts?)\b\)?", re.IGNORECASE)
# Under these headings, numbers could be the ranks of item 1, item 2, ...
_EITHER_WAY = re.compile(r"(rank|choice|pref|preference|pick)?\d+")


def questions(roles: Roles) -> Iterator[Question]:
    """The groups of columns whose headings differ only in a place."""
    table = roles.table.sample()
    groups: dict[str, list[str]] = {}
    for name in roles.free():
        title, place = _place_in(table, name)
        if place is not None:
            groups.setdefault(title, []).append(name)
    for title, names in groups.items():
        if len(names) > 1 and (question := question_of(roles, title, names)):
            yield question


def question_of(roles: Roles, title: str, names: list[str]) -> Question | None:
    """Some columns in order of place, if their cells name items."""
    table = roles.table.sample()
    kind = roles.options.kind
    places = [_place_in(table, name)[1] for name in names]
    if kind in ("ratings", "clicks"):
        return None
    is_numeric = share_of_numbers(table, names) > 0.5
    if None in places:
        are_items = kind == "orderings" or (names is roles.listed and not is_numeric)
        return Question(title, names, "places", _read, True) if are_items else None
    in_order = [name for _, name in sorted(zip(places, names, strict=True))]
    label = table.headings[in_order[0]].label
    could_be_ranks = is_numeric and not (matrix_of(table, names) > len(names)).any()
    if could_be_ranks and kind != "orderings" and _EITHER_WAY.fullmatch(keyword(label)):
        return None if kind else Question(title, in_order, "places", _ask_which, True)
    codes, _ = code_matrix(table, names)
    is_likely = bool((codes >= 0).any()) and ballot_rules.share_repeating(table, names) <= 0.5
    return (
        Question(title, in_order, "places", _read, is_likely)
        if is_likely or not is_numeric
        else None
    )


def whole_table(roles: Roles) -> Question | None:
    """All the columns as places: if the option says so, or if there are labels and no header."""
    table = roles.table.sample()
    names = [
        name
        for name in roles.free()
        if name not in table.facts and not is_personal_fact(roles.keys[name])
    ]
    if len(names) < 2 or table.survey:
        return None
    is_headless = not any(heading.name for heading in table.headings.values())
    if roles.options.kind == "orderings" or (is_headless and not share_of_numbers(table, names)):
        return Question("", names, "places", _read, False)
    return None


def guesses(roles: Roles) -> Iterator[Remedy]:
    """Neighbouring columns that draw on the same labels, and never repeat one in a row."""
    table = roles.table.sample()
    texts = [name for name in roles.free() if share_of_numbers(table, [name]) < 0.5]
    groups: list[list[str]] = []
    seen: set[object] = set()
    for name in texts:
        labels = set(table.cells[name].dropna())
        # Far down the longest lists, a column may have only labels that no other has.
        is_tail = len(groups[-1]) > 1 and table.cells[name].hasnans if groups else False
        if not labels & seen and not is_tail:
            groups.append([])
            seen = set()
        groups[-1].append(name)
        seen |= labels
    for names in groups:
        # Two such columns beside others are more often the sides of a game.
        is_list = len(names) > 2 or (len(names) == 2 == len(roles.free()))
        if is_list and ballot_rules.share_repeating(table, names) < 0.1 and _mingle(table, names):
            only = Remedy("if these name items, best first", columns=roles.entry_for(names))
            yield ORDERINGS if names == roles.free() else only


def _mingle(table: Table, names: list[str]) -> bool:
    """Whether labels that recur mostly do so in several columns.

    Unrelated questions have only the odd answer in common, such as "Other".
    """
    codes, labels = code_matrix(table, names)
    n_cells = np.bincount(codes[codes >= 0], minlength=len(labels))
    in_columns = [np.unique(column[column >= 0]) for column in codes.T]
    n_columns = np.bincount(np.concatenate(in_columns), minlength=len(labels))
    return bool(2 * n_cells[n_columns > 1].sum() >= n_cells[n_cells > 1].sum())


def _place_in(table: Table, name: str) -> tuple[str, int | None]:
    """A heading's title, and the place that it names, if any."""
    heading = table.headings[name]
    if place := place_of(heading.label):
        return heading.question, place
    if heading.question and heading.label.isdecimal() and table.is_text(name):
        # LimeSurvey heads a place with its number alone.
        return heading.question, int(heading.label)
    return _place_within(heading) if table.is_text(name) else ("", None)


def _place_within(heading: Heading) -> tuple[str, int | None]:
    text = _SIDE_NUMBER.sub("", heading.label)
    found = list(_PLACE_WITHIN.finditer(text))
    if len(found) != 1:
        return "", None
    match = found[0]
    start, end = match.span(1 if match[1] else 2)
    words = f"{heading.question} {text[:start]}{text[end:]}".split()
    return " ".join(words).strip("_-: "), int(match[1]) if match[1] else place_of(match[2])


def _ask_which(question: Question, roles: Roles) -> Rankings:
    raise DataError(
        f"The numbers under {listed(question.columns, 3)} could be each item's rank, or the item "
        "at each place."
    ).trying(RANKS, ORDERINGS)


def _read(question: Question, roles: Roles) -> Rankings:
    table = roles.table
    names = question.columns
    _check_places(table, names)
    is_reversed = direction_of_places(roles, question.title) == "higher"
    first = "worst" if is_reversed else "best"
    table.notes.append(f"Orderings: {listed(names, 3)} name items, {first} first.")
    if "count" in roles.taken and ballot_rules.opens_with_sizes(table, roles.taken["count"], names):
        table.notes.append("Left out the first row, which has the numbers of candidates and seats.")
        table.keep(np.arange(1, len(table)))
    codes, labels = code_matrix(table, names)
    _blank_na(roles, codes, labels)
    if is_reversed:
        codes = codes[:, ::-1]
    is_record = ballot_rules.is_cast_vote_record(roles, labels)
    if is_record:
        codes, labels = ballot_rules.as_counted(table, codes, labels)
    if is_record or question.is_likely:
        ballot_rules.keep_best_of_repeats(table, codes)
    return ballot_rules.rankings_by_place(roles, codes, labels, is_record=is_record)


def _check_places(table: Table, names: list[str]) -> None:
    places = [_place_in(table, name)[1] for name in names]
    if None not in places and places != list(range(1, len(names) + 1)):
        raise DataError(
            f"The columns {listed(names)} are not the places 1 to {len(names)}, once each. "
            f"Name those of one ranking, as in {typed(columns='A,B,C')}."
        )


def _blank_na(roles: Roles, codes: Array, labels: pd.Index) -> None:
    """R ends a short list with NA, which could also be an item."""
    if "NA" not in labels:
        return
    declared = declared_items(roles.options)
    blank = codes == labels.get_loc("NA")
    precedes_an_item = (blank[:, :-1] & (codes[:, 1:] >= 0) & ~blank[:, 1:]).any()
    is_repeated = (blank.sum(axis=1) > 1).any()
    if "NA" not in declared if declared is not None else is_repeated:
        codes[blank] = -1
    elif declared is None and not precedes_an_item and roles.options.missing is None:
        row = int(np.argmax(blank.any(axis=1))) + 1
        cause = (
            "'NA' only ever ends a list, so it could be an empty cell. If it is an item, "
            f"give {typed(missing=[])}."
        )
        raise RowError([row], cause, invalid=()).trying(Remedy("if it is no item", missing="NA"))
