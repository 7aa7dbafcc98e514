"""A row for each respondent with her best and worst in each task, and a file of what was shown.

That is how Sawtooth exports a MaxDiff study, and how one from `preflearn design` comes back.
"""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Choices, tables
from preflearn.errors import DataError, RowError, counted, listed, typed
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.choices.building import choices_of
from preflearn.io.reading.layouts.choices.ends import chosen_places, marks_of
from preflearn.io.reading.layouts.choices.keys import TASK_NAMES
from preflearn.io.reading.layouts.people import take_people
from preflearn.io.reading.lists import code_matrix
from preflearn.io.reading.opening import plain_table
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.roles import Roles

_HEADINGS = (
    re.compile(r".*?(?P<task>\d+)[._ ]?(?P<end>b|w|best|worst|most|least)", re.IGNORECASE),
    re.compile(r"(.*[._ ])?(?P<end>b|w|best|worst|most|least)[._ ]?(?P<task>\d+)", re.IGNORECASE),
)
_BEST = ("b", "best", "most")


def _propose(roles: Roles) -> Iterator[Proposal]:
    tasks = _answer_columns(roles)
    if roles.options.design is not None and not tasks:
        raise DataError(
            "With a design, the file needs two columns for each task, such as best_1 and worst_1."
        )
    if len(tasks) > 1 or roles.options.design is not None:
        roles.listed = [name for ends in tasks.values() for name in ends]
        versions = [name for name in roles.free() if "version" in roles.keys[name]]
        roles.take("version", [roles.keys[name] for name in versions])
        roles.take("assessor", ["sysrespnum"])
        take_people(roles)
        # Without a design nothing can be read, so any other layout that suits is the better guess.
        evidence = Evidence.LABELS if roles.options.design is None else Evidence.EXPORT
        yield Proposal("answers to a design", evidence, roles, partial(_read, tasks))


def _answer_columns(roles: Roles) -> dict[int, tuple[str, str]]:
    """By the number of each task, the columns of its best and its worst."""
    found: dict[tuple[int, bool], str] = {}
    for name in roles.listed or roles.free():
        if parts := _HEADINGS[0].fullmatch(name) or _HEADINGS[1].fullmatch(name):
            key = int(parts["task"]), parts["end"].lower() in _BEST
            if key in found and roles.options.design is not None:
                raise DataError(
                    f"{listed([found[key], name])} answer the same task. Name the columns of one "
                    f"study with {typed(columns='3-20')}."
                )
            found[key] = name
    return {
        task: (name, found[task, False])
        for (task, is_best), name in found.items()
        if is_best and (task, False) in found
    }


class _Design:
    """`codes` is sets by places: positions in `labels`. `keys` has each set's version and task."""

    def __init__(self, roles: Roles) -> None:
        if roles.options.design is None:
            raise DataError(
                "These are each task's best and worst, but not what it showed. Give the design, "
                f"with a row for each version and task, as in {typed(design='design.csv')}."
            )
        table = plain_table(roles.options.design)
        own = Roles(table, ReadOptions())
        version = own.take("version", ["version"])
        task = own.take("task", TASK_NAMES)
        if task is None or len(own.free()) < 2:
            raise DataError(
                "A design has the columns version, task (or set), and one for each item shown. "
                f"This has {listed(table.names)}."
            )
        versions = table.labels(version).astype(str) if version else np.full(len(table), "1")
        self.keys = pd.MultiIndex.from_arrays([versions, table.numbers(task).astype(float)])
        if self.keys.has_duplicates:
            raise DataError("The design has two rows for one task of one version.")
        self.codes, self.labels = code_matrix(table, own.free())
        self.marks = marks_of([own.keys[name] for name in own.free()])

    def versions_in(self, roles: Roles) -> pd.Series:
        """Each respondent's."""
        known = self.keys.levels[0]
        if "version" in roles.taken:
            return roles.table.labels(roles.taken["version"]).astype(str)
        if len(known) > 1:
            raise DataError(
                f"The design has {len(known):,} versions. Name the column that says which each "
                f"person got, with {typed(columns='version=NAME')}."
            )
        return pd.Series(known[0], range(len(roles.table)), name="version")


def _read(tasks: dict[int, tuple[str, str]], roles: Roles) -> Choices:
    table = roles.table
    design = _Design(roles)
    table.drop_empty(roles.listed)
    versions = design.versions_in(roles)
    rows = np.repeat(np.arange(len(table)), len(tasks))
    numbers = np.tile(list(map(float, tasks)), len(table))
    sets = design.keys.get_indexer(pd.MultiIndex.from_arrays([versions.iloc[rows], numbers]))
    is_unknown = (sets < 0).reshape(len(table), -1).any(axis=1)
    tables.refuse(is_unknown, versions, "the design lacks the version {}, or some of its tasks.")
    codes = design.codes[sets]
    best, worst = _places(roles, list(tasks.values()), codes, design)
    task, places = np.nonzero((codes >= 0) & ((best >= 0) | (worst >= 0))[:, None])
    columns = {
        "task": task,
        "item": pd.Categorical.from_codes(codes[task, places], design.labels),
        "best": best[task] == places,
        "worst": worst[task] == places,
    }
    table.notes.append(f"Each row answers up to {counted(len(tasks), 'task')} of the design.")
    return choices_of(roles, pd.DataFrame(columns), rows[task], by_respondent=True)


def _places(roles: Roles, names: list[tuple[str, str]], codes: Array, design: _Design) -> Array:
    """For each task of each row in turn, the place of the best and that of the worst, or -1."""
    columns = []
    for end, own in enumerate(zip(*names, strict=True)):
        answers, labels = code_matrix(roles.table, own)
        columns.append(pd.Series(pd.Categorical.from_codes(answers.ravel(), labels), name=end))
    try:
        return chosen_places(columns, codes, design.labels, design.marks, may_lack=True)
    except RowError as error:
        row, task = divmod(error.rows[0] - 1, len(names))
        invalid = (np.asarray(error.invalid) - 1) // len(names) + 1
        cause = error.cause.replace("the row's items", "the items that the design shows here")
        raise RowError([row + 1], cause, names[task][error.column == 1], invalid) from None


LAYOUT = Layout(_propose, Evidence.EXPORT, ["choices"], ["version"], ["columns"])
