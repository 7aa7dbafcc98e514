"""Cast vote records with a column for each candidate at each rank, and 1 where it is marked."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from preflearn.data import Rankings, tables
from preflearn.errors import listed
from preflearn.io.reading.layouts import ballot_rules
from preflearn.io.reading.layouts.wide.question import Question
from preflearn.io.reading.numbers import matrix_of
from preflearn.io.reading.roles import Roles

# As Clear Ballot heads such a column, and as Dominion does: "Ann Lee(2)".
_HEADINGS = (
    re.compile(r"Choice_\d+_\d+:(?P<title>.*?):(?P<place>\d+):[^:]*:(?P<item>[^:]+):.*"),
    re.compile(r"(?P<title>)(?P<item>.*\S) ?\((?P<place>\d\d?)\)"),
)


def questions(roles: Roles) -> Iterator[Question]:
    contests: dict[str, list[str]] = {}
    for name in roles.free():
        if oval := _oval(name):
            contests.setdefault(oval["title"], []).append(name)
    for title, names in contests.items():
        items, places = _items_and_places(names)
        is_grid = len(names) == len(set(items)) * max(places) and 1 < max(places) < len(names)
        if is_grid and not (matrix_of(roles.table.sample(), names) > 1).any():
            yield Question(title, names, None, _read, roles.options.kind in (None, "rankings"))


def _oval(name: str) -> re.Match[str] | None:
    return next(filter(None, (heading.fullmatch(name) for heading in _HEADINGS)), None)


def _items_and_places(names: list[str]) -> tuple[list[str], list[int]]:
    ovals = list(filter(None, map(_oval, names)))
    return [oval["item"] for oval in ovals], [int(oval["place"]) for oval in ovals]


def _read(question: Question, roles: Roles) -> Rankings:
    table = roles.table
    items, places = _items_and_places(question.columns)
    item_codes, labels = pd.factorize(pd.Index([*items, "overvote"]))
    codes = np.full((len(table), max(places)), -1, dtype=np.int32)
    for name, item, place in zip(question.columns, item_codes, places, strict=False):
        is_marked = tables.truths(table.cells[name])
        so_far = codes[:, place - 1]
        so_far[is_marked] = np.where(so_far[is_marked] < 0, item, item_codes[-1])
    table.notes.append(f"A 1 marks a rank of {listed(labels[:-1], 3)}, and rank 1 is best.")
    codes, labels = ballot_rules.as_counted(table, codes, labels)
    ballot_rules.keep_best_of_repeats(table, codes)
    return ballot_rules.rankings_by_place(roles, codes, labels, is_record=True)
