"""A survey's row for each respondent, with a grid for each task that marks its best and worst."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Choices
from preflearn.errors import DataError, RowError, counted, listed
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.choices.building import choices_of
from preflearn.io.reading.layouts.choices.ends import are_two_codes, two_codes
from preflearn.io.reading.layouts.people import take_people
from preflearn.io.reading.lists import code_matrix
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import codes_of

# Qualtrics's own MaxDiff stores what place 2 of task 1 showed under this heading, and the answer
# under C1_2.
_SHOWN = re.compile(r"(\d+)\.(\d+)_MAXDIFF")
_FEWEST_ITEMS = 3
_LEAST_SHARE_SOUND = 0.9


class _Grid(NamedTuple):
    """The columns of one task's answers, and any that name the item shown in each place."""

    answers: list[str]
    shown: list[str]


def _propose(roles: Roles) -> Iterator[Proposal]:
    grids = _with_items_in_cells(roles) or _with_items_in_headings(roles)
    grids = [grid for grid in grids if _marks_two_ends(roles, grid)]
    if len(grids) > 1 or (grids and roles.options.kind == "choices"):
        roles.listed = [name for grid in grids for name in grid.answers + grid.shown]
        take_people(roles)
        yield Proposal("a grid for each task", Evidence.EXPORT, roles, partial(_read, grids))


def _with_items_in_cells(roles: Roles) -> list[_Grid]:
    grids: dict[str, _Grid] = {}
    for name in roles.free():
        if (at := _SHOWN.fullmatch(name)) and (answers := f"C{at[1]}_{at[2]}") in roles.keys:
            grid = grids.setdefault(at[1], _Grid([], []))
            grid.answers.append(answers)
            grid.shown.append(name)
    return list(grids.values())


def _with_items_in_headings(roles: Roles) -> list[_Grid]:
    """The questions that share items with another, as the tasks of one study do."""
    headings = roles.table.headings
    questions: dict[str, list[str]] = {}
    for name in roles.free():
        if headings[name].question:
            questions.setdefault(headings[name].question, []).append(name)
    if asked := roles.options.question:
        questions = {
            title: names
            for title, names in questions.items()
            if str(asked).casefold() in title.casefold()
        }
    times = pd.Series([headings[name].label for own in questions.values() for name in own])
    shared = set(times[times.duplicated()])
    return [
        _Grid(names, [])
        for names in questions.values()
        if len(questions) == 1 or any(headings[name].label in shared for name in names)
    ]


def _marks_two_ends(roles: Roles, grid: _Grid) -> bool:
    """Whether nearly all who answered gave each of two codes once, and left the rest empty."""
    if len(grid.answers) < _FEWEST_ITEMS:
        return False
    codes, labels = code_matrix(roles.table.sample(), grid.answers)
    codes = codes[(codes >= 0).any(axis=1)]
    if not are_two_codes(labels):
        return False
    once_each = ((codes == 0).sum(axis=1) <= 1) & ((codes == 1).sum(axis=1) <= 1)
    return bool(once_each.mean() >= _LEAST_SHARE_SOUND)


def _read(grids: list[_Grid], roles: Roles) -> Choices:
    table = roles.table
    codes, labels = code_matrix(table, [name for grid in grids for name in grid.answers])
    if not are_two_codes(labels):
        raise DataError(f"The tasks mark their best and worst in several ways: {listed(labels)}.")
    best, worst = two_codes(roles, labels)
    ends = np.cumsum([len(grid.answers) for grid in grids])
    tasks = []
    for number, (grid, marks) in enumerate(
        zip(grids, np.split(codes, ends[:-1], axis=1), strict=True)
    ):
        items = _items(roles, grid, marks >= 0)
        rows, places = np.nonzero(pd.notna(items) & (marks >= 0).any(axis=1, keepdims=True))
        columns = {
            "row": rows,
            "task": rows * len(grids) + number,
            "item": items[rows, places],
            "best": marks[rows, places] == best,
            "worst": marks[rows, places] == worst,
        }
        tasks.append(pd.DataFrame(columns))
    frame = pd.concat(tasks).sort_values("row", kind="stable", ignore_index=True)
    rows = frame.pop("row").to_numpy()
    table.notes.append(f"Each row has up to {counted(len(grids), 'best-worst task')}.")
    return choices_of(roles, frame, rows, by_respondent=True)


def _items(roles: Roles, grid: _Grid, is_marked: Array) -> Array:
    """Rows by places: the item that was shown there, or NaN."""
    table = roles.table
    if grid.shown:
        return np.column_stack([table.labels(name).astype(object) for name in grid.shown])
    labels = np.array([table.headings[name].label for name in grid.answers], dtype=object)
    is_shown = _in_display_order(roles, grid.answers)
    if len(unseen := np.flatnonzero((is_marked & ~is_shown).any(axis=1))):
        cause = "an item was picked that the display order does not have."
        raise RowError([unseen[0] + 1], cause, grid.answers[0], unseen + 1)
    return np.where(is_shown, labels, np.nan)


def _in_display_order(roles: Roles, answers: list[str]) -> Array:
    """Rows by columns: whether the item was shown. Without a display order, all were."""
    table = roles.table
    tag, _, _ = answers[0].rpartition("_")
    numbers = [name.rpartition("_")[2] for name in answers]
    each = [f"{tag}_DO_{number}" for number in numbers]
    if all(name in table.cells for name in each):
        return np.column_stack([table.cells[name].notna() for name in each])
    name = next((name for name in (f"DO-Q-{tag}", f"{tag}_DO") if name in table.cells), None)
    if name is None:
        return np.ones((len(table), len(answers)), dtype=bool)
    orders = table.labels(name)
    lists = [set(str(order).split("|")) for order in orders.cat.categories]
    spellings = [
        {number, table.headings[name].label} for number, name in zip(numbers, answers, strict=True)
    ]
    found = [[not item.isdisjoint(shown) for item in spellings] for shown in [*lists, set()]]
    return np.array(found)[codes_of(orders)]


LAYOUT = Layout(_propose, Evidence.EXPORT, kinds=["choices"], options=["question"])
