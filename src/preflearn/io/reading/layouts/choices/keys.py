"""In a row for each alternative, the columns that say whose task it is, and which."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.ragged import counting
from preflearn.io.reading.roles import Roles, names_ids, nouns
from preflearn.io.reading.values import word_list

CHOICE_NAMES = word_list(
    "best isbest most bestitem bestchoice choice chosen ischosen chose selected isselected picked "
    "chosenitem chosenalternative depvar"
)
TASK_NAMES = [
    *word_list("chid choiceid obsid obsnum tasknum setnum ques qid contestno"),
    *nouns("task choicetask choiceset choicesituation set question trial scenario screen"),
    *word_list("block case obs gid"),
]
_PEOPLE = [*word_list("sysrespnum respnum caseid pid responseid id"), *nouns("resp subject indiv")]
_MOST_IN_A_RUN = 12


class Grouping(NamedTuple):
    """One way in which rows make tasks. `tasks` has a number for each row."""

    assessor: str | None
    task: str | None
    tasks: Array

    def share_with_one(self, is_best: Array) -> float:
        """The share of the tasks that have several rows, of which one is the best."""
        is_sound = (np.bincount(self.tasks) > 1) & (np.bincount(self.tasks, is_best) == 1)
        return float(is_sound.mean())


def groupings(roles: Roles) -> Iterator[Grouping]:
    """The likeliest first."""
    table = roles.table
    tasks = [roles.given["task"]] if "task" in roles.given else roles.headed(TASK_NAMES)
    assessor = _assessor(roles, tasks)
    people = np.zeros(len(table), dtype=np.int64) if assessor is None else _codes(roles, assessor)
    for task in tasks:
        yield Grouping(assessor, task, _crossed(people, _codes(roles, task)))
    if len(tasks) > 1:
        # As with a block of the design, and a task within it.
        within = _crossed(_codes(roles, tasks[0]), _codes(roles, tasks[1]))
        yield Grouping(assessor, tasks[0], _crossed(people, within))
    first = table.names[0]
    if assessor is None and first in roles.free() and first not in tasks:
        for task in tasks:
            yield Grouping(first, task, _crossed(_codes(roles, first), _codes(roles, task)))
        yield Grouping(None, first, _codes(roles, first))
    if assessor is not None and not tasks:
        yield Grouping(assessor, None, people)
        yield from _runs(assessor, people)


def _assessor(roles: Roles, tasks: list[str]) -> str | None:
    if "assessor" in {*roles.given, *roles.unwanted}:
        return roles.find("assessor")
    first = roles.table.names[0]
    has_ids = first in roles.free() and first not in tasks and names_ids(first)
    return roles.find("assessor") or roles.find("assessor", _PEOPLE) or (first if has_ids else None)


def _runs(assessor: str, people: Array) -> Iterator[Grouping]:
    """Without a column of tasks, each person's rows may come so many to a task."""
    sizes = np.bincount(people)
    turn = np.empty(len(people), dtype=np.int64)
    turn[np.argsort(people, kind="stable")] = counting(sizes)
    for size in range(2, _MOST_IN_A_RUN + 1):
        if not (sizes % size).any():
            yield Grouping(assessor, None, _crossed(people, turn // size))


def _codes(roles: Roles, name: str) -> Array:
    return np.asarray(pd.factorize(roles.table.cells[name], use_na_sentinel=False)[0])


def _crossed(one: Array, other: Array) -> Array:
    return np.asarray(pd.factorize(one * (other.max() + 1) + other)[0])
