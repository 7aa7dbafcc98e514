"""A row for each alternative that was shown, as mlogit, xlogit, cregg and Sawtooth have it."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Choices, tables
from preflearn.data.attributes import names_none
from preflearn.data.labels import EMPTY_CELL
from preflearn.errors import DataError, Remedy, listed
from preflearn.io.reading.items import item_column, name_column
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.choices.building import (
    attribute_cells,
    choices_of,
    with_categories,
)
from preflearn.io.reading.layouts.choices.ends import BEST, UNKNOWN, WORST, ends_in
from preflearn.io.reading.layouts.choices.keys import CHOICE_NAMES, TASK_NAMES, Grouping, groupings
from preflearn.io.reading.layouts.side_columns import find_sides
from preflearn.io.reading.roles import Roles, is_usual_name, names_an_item, names_ids, nouns
from preflearn.io.reading.values import word_list

# These head other things too, so they need a column of tasks beside them.
_VAGUE_NAMES = word_list("response value decision answer selection bw bestworst y")
_WORST_NAMES = word_list("worst isworst least worstitem worstchoice")
_PLACES = [*nouns("alt alternative concept profile option card"), "altern", "conceptnum"]
_ORDERS = word_list("position pos order displayorder slot row rownumber index unnamed0")
_AVAILABLE = word_list("available availability avail av shown")
# With fewer sound tasks than this, the rows are grouped wrongly or are no choices.
_LEAST_SOUND = 0.5
_SOUND_IF_IN_DOUBT = 0.85
_FEW_SLIPS = 0.05
# A rating that is this often highest for the chosen alternative is an answer, and no attribute.
_TELLTALE = 0.9
_MOST_PICKS = 2
_MOST_CONSTANTS = 100


def _propose(roles: Roles) -> Iterator[Proposal]:
    is_asked = roles.options.kind == "choices" or "task" in roles.given
    if not is_asked and (roles.table.survey or next(find_sides(roles), None)):
        return
    for name in _answer_columns(roles):
        own = roles.copy()
        own.taken["best"] = name
        is_plain = name in roles.given.values() or roles.keys[name] not in _VAGUE_NAMES
        if (grouping := _sound_grouping(own, is_plain=is_plain, is_asked=is_asked)) is not None:
            keys = {"assessor": grouping.assessor, "task": grouping.task}
            own.taken |= {role: column for role, column in keys.items() if column}
            own.take("worst", _WORST_NAMES)
            read = partial(_read, pd.Series(grouping.tasks, own.table.row_numbers))
            yield Proposal("a row for each alternative", Evidence.EXPORT, own, read)
            return


def _answer_columns(roles: Roles) -> list[str]:
    if "best" in roles.given:
        return [roles.given["best"]]
    # As in ChosenImmigrant and chose_plan.
    longer = [name for name in roles.free() if roles.keys[name].startswith("chose")]
    return list(dict.fromkeys(roles.headed(CHOICE_NAMES) + longer + roles.headed(_VAGUE_NAMES)))


def _sound_grouping(roles: Roles, *, is_plain: bool, is_asked: bool) -> Grouping | None:
    for grouping in groupings(roles):
        is_named = grouping.task is not None and roles.keys[grouping.task] in TASK_NAMES
        is_named |= "task" in roles.given
        if not (is_plain or is_named or is_asked):
            continue
        ends = _ends(roles, roles.taken["best"], grouping.tasks)
        if (ends == UNKNOWN).mean() > _FEW_SLIPS:
            continue
        least = _LEAST_SOUND if is_plain and is_named else _SOUND_IF_IN_DOUBT
        if grouping.share_with_one(ends == BEST) >= least:
            return grouping
        # The user is sure that these are tasks, so she is to be told what is wrong with them.
        is_sure = is_asked or roles.keys[roles.taken["best"]] in ("best", "chosen", "choice")
        if (
            is_sure
            and is_named
            and len(roles.headed(TASK_NAMES)) < 2
            and _are_sets(grouping.tasks, ends)
        ):
            return grouping
    return None


def _are_sets(tasks: Array, ends: Array) -> bool:
    """Whether the tasks have several rows, and not many picks."""
    picks = np.bincount(tasks, ends == BEST)
    return bool(np.median(np.bincount(tasks)) > 1 and np.median(picks) <= _MOST_PICKS)


def _ends(roles: Roles, name: str, tasks: Array) -> Array:
    """As `ends_in`. A column may also name the chosen alternative, in any of the task's rows."""
    answers = roles.table.labels(name)
    ends = ends_in(answers)
    if not (ends == UNKNOWN).any():
        return ends
    named = answers.astype(object).mask(answers == "0").groupby(tasks).transform("first")
    for other in roles.headed(_PLACES) + roles.usual("item"):
        is_named = (roles.table.labels(other).astype(object) == named).to_numpy(dtype=bool)
        if np.bincount(tasks, is_named).astype(bool).mean() >= _LEAST_SOUND:
            return np.where(is_named, BEST, 0)
    return ends


def _read(all_tasks: pd.Series, roles: Roles) -> Choices:
    """`all_tasks` has the task of each row that the table had, by its number in the file."""
    table = roles.table
    for flag in roles.headed(_AVAILABLE):
        roles.aside.add(flag)
        table.keep(tables.truths(table.cells[flag]))
    tasks = pd.factorize(all_tasks.loc[table.row_numbers])[0]
    frame = pd.DataFrame({"task": tasks})
    for end in ("best", "worst"):
        if name := roles.taken.get(end):
            ends = _ends(roles, name, tasks)
            cause = "{} does not say whether this alternative was chosen. Write 1 or 0."
            tables.refuse(ends == UNKNOWN, table.cells[name], cause)
            frame[end] = ends == BEST
            if end == "best":
                frame["worst"] = ends == WORST
    if name := roles.taken.get("task"):
        tables.refuse(table.cells[name].isna().to_numpy(), table.cells[name], EMPTY_CELL)
    columns = _Columns(roles, tasks, frame["best"].to_numpy())
    rows = np.arange(len(table))
    if not (names := columns.attributes()):
        frame["item"] = item_column(roles)[0]
        return choices_of(roles, frame, rows)
    described = pd.DataFrame({name: attribute_cells(table, name) for name in names})
    described = described.mask(pd.Series(columns.are_none()), axis=0)
    is_sawtooth = bool(columns.keys_of_places & {"concept", "conceptnum", "conceptno"})
    described = with_categories(roles, described, all_codes=is_sawtooth)
    return choices_of(roles, frame.join(described), rows, names)


def _varying(column: pd.Series, groups: Array) -> Array:
    """For each group of rows, whether its cells differ."""
    codes = pd.factorize(column)[0]
    some_row = np.empty(groups.max() + 1, dtype=np.int64)
    some_row[groups] = np.arange(len(groups))
    return np.bincount(groups, codes != codes[some_row[groups]]) > 0


class _Columns:
    """The columns that vary within a task, which say what each alternative was."""

    def __init__(self, roles: Roles, tasks: Array, is_best: Array) -> None:
        self.roles = roles
        self.tasks = tasks
        self.is_best = is_best
        self.varying = [name for name in roles.free() if self._describes(name)]
        self.places = [name for name in self.varying if self._numbers_places(name)]
        self.keys_of_places = {roles.keys[name] for name in self.places}
        self.flags_of_none = [name for name in self.varying if names_none(name)]

    def attributes(self) -> list[str]:
        """Their names, or none if the choices are among items. All these columns are claimed."""
        roles = self.roles
        if roles.listed:
            names = list(roles.listed)
        else:
            apart = {*self.places, *self.flags_of_none, *roles.headed(_ORDERS)}
            names = self._without_items([name for name in self.varying if name not in apart])
        if names and "item" in roles.taken:
            del roles.taken["item"]
        roles.listed = [*dict.fromkeys(names + self.varying)]
        if not names and "item" not in roles.taken:
            raise DataError(
                "No column says which alternative each row is, or describes it."
            ).trying(*(Remedy("if it names them", columns=f"item={n}") for n in self.varying))
        return names

    def are_none(self) -> Array:
        """The rows that a flag or a name marks as the none alternative."""
        table = self.roles.table
        marked = np.zeros(len(table), dtype=bool)
        for name in self.flags_of_none:
            marked |= tables.truths(table.cells[name])
        for name in self.varying:
            if table.is_text(name) and (self.roles.keys[name] in _PLACES or names_an_item(name)):
                labels = table.labels(name)
                marked |= labels.isin(list(filter(names_none, labels.cat.categories))).to_numpy()
        return marked

    def _without_items(self, names: list[str]) -> list[str]:
        """Take the column of items if that says all, and otherwise give the attributes."""
        roles = self.roles
        if telltale := list(filter(self._gives_the_choice_away, names)):
            roles.table.notes.append(f"{listed(telltale)} is an answer, so it is no attribute.")
        names = [name for name in names if name not in telltale]
        item = roles.given.get("item") or self._item_among(names)
        if item is None:
            return [name for name in names if not names_ids(name)]
        if label := name_column(roles, item):
            roles.taken["label"] = label
        others = [name for name in names if name not in (item, label) and not names_ids(name)]
        codes = pd.factorize(roles.table.cells[item], use_na_sentinel=False)[0]
        is_name = roles.table.is_text(item) or label is not None or "item" in roles.given
        if not others or (
            is_name and not any(_varying(roles.table.cells[name], codes).any() for name in others)
        ):
            roles.taken["item"] = item
            return []
        # A named alternative, such as the bus, has a utility of its own. A number is only an id.
        has_constants = roles.table.is_text(item) and codes.max() < _MOST_CONSTANTS
        return [item, *others] if has_constants else others

    def _item_among(self, names: list[str]) -> str | None:
        named = [name for name in self.roles.usual("item") if name in names]
        if named or not names:
            return next(iter(named or self.places), None)
        if len(names) > 1:
            return None
        (name,) = names
        cells = pd.DataFrame({"task": self.tasks, "cell": self.roles.table.cells[name]})
        is_once_a_task = cells.duplicated().mean() < _FEW_SLIPS
        is_label = names_ids(name) or attribute_cells(self.roles.table, name).dtype == object
        return name if is_once_a_task and is_label else None

    def _describes(self, name: str) -> bool:
        """Not so a fact about the person that is mistyped in a row, or left out of some."""
        table = self.roles.table
        if _varying(table.cells[name], self.tasks).mean() <= _FEW_SLIPS:
            return False
        if "assessor" not in self.roles.taken or not table.cells[name].hasnans:
            return True
        people = table.cells[self.roles.taken["assessor"]]
        has_one_task_each = people.nunique() > self.tasks.max()
        most_values = table.cells[name].groupby(people, observed=True).nunique().max()
        return bool(has_one_task_each or most_values > 1)

    def _numbers_places(self, name: str) -> bool:
        """Whether it only counts or letters the alternatives of each task, as 1, 2, 3 and none."""
        if self.roles.keys[name] not in _PLACES and not names_an_item(name):
            return False
        labels = [str(label) for label in self.roles.table.labels(name).cat.categories]
        marks = {re.sub(r"^\D+(?=\d)|^.* ", "", label) for label in labels if not names_none(label)}
        are_marks = all(mark.isdecimal() or len(mark) == 1 for mark in marks)
        return are_marks and len(marks) <= np.bincount(self.tasks).max()

    def _gives_the_choice_away(self, name: str) -> bool:
        if not is_usual_name("rating", name) and not is_usual_name("rank", name):
            return False
        numbers = pd.Series(self.roles.table.parse(name).numbers)
        top = numbers.groupby(self.tasks).transform("min" if is_usual_name("rank", name) else "max")
        return bool((numbers == top)[self.is_best].mean() >= _TELLTALE)


LAYOUT = Layout(
    _propose,
    Evidence.EXPORT,
    kinds=["choices"],
    roles=["task", "item", "label", "best", "worst"],
    options=["columns"],
)
