"""What is settled before any layout looks: which rows are real, and which cells are no answers."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.errors import DataError, Remedy, counted, listed, quoted, suggestion
from preflearn.io.reading.options import ReadOptions, entries_of, values_of
from preflearn.io.reading.roles import (
    MODELS,
    NAMING_ROLES,
    TASKS,
    Roles,
    is_role_name,
    is_usual_name,
    names_ids,
    numbered_noun,
)
from preflearn.io.reading.table import Heading, Table, codes_of
from preflearn.io.reading.values import is_number, tidy, word_list


class _Mark(NamedTuple):
    """The values by which an export marks a row as not real.

    Attributes:
        others: The only other values of such a column, if they are known.
        beside: Columns that the export also has.
    """

    heading: str
    values: tuple[str, ...]
    meaning: str
    others: tuple[str, ...] = ()
    beside: tuple[str, ...] = ()


_NO = ("false", "0", "no")
_YES = ("true", "1", "yes")
# Qualtrics writes these as words or as numbers.
_NOT_RESPONSES = (
    *("survey preview", "survey test", "spam", "survey preview spam", "imported spam"),
    *("offline survey preview", "1", "2", "8", "9", "12", "17"),
)
_QUALTRICS = ("startdate", "responseid")
_MARKS = (
    _Mark("status", _NOT_RESPONSES, "a preview, a test or spam", beside=_QUALTRICS),
    _Mark("distributionchannel", ("preview", "test"), "a preview or a test"),
    _Mark("valid", _NO, "invalid", _YES),
    _Mark("isvalid", _NO, "invalid", _YES),
    _Mark("anony", _NO, "not blind", _YES),
    _Mark("assignmentstatus", ("rejected",), "rejected"),
    _Mark("comment", ("walkover",), "a walkover", beside=("winner", "loser")),
    _Mark("tainted", _YES, "untrusted", _NO, beside=("unitid",)),
)
_COUNTED = re.compile(r"^(\d+): +(\S.*)$")
_DISPLAY_ORDER = re.compile(r"_DO[_ ]|^DO-[QB]|(?i:display[ _]?order)")
_LABELS_LOOKED_AT = 200
# Fewer counts may run 1, 2, 3 by chance.
_FEWEST_NUMBERED_ROWS = 6
# Qualtrics's code for a question that was seen, but not answered.
_UNANSWERED = "-99"
# The columns by which a form's export is known, and those that it adds to the answers.
_FORMS = (
    (word_list("starttime completiontime"), word_list("id lastmodifiedtime totalpoints")),
    (word_list("submitdate lastpage"), word_list("id lastpage seed token refurl ipaddr")),
    (word_list("datesubmitted lastpage"), word_list("responseid lastpage seed")),
)


def screened(table: Table, options: ReadOptions) -> Roles:
    """Roles for a copy of the table, which has only the rows that count."""
    table = table.copy()
    _split_off_counts(table)
    roles = Roles(table, options)
    _know_by_cells(roles)
    _keep_asked_rows(roles)
    for mark in _MARKS:
        _leave_out_marked(roles, mark)
    _set_aside(roles)
    if options.kind in ("rankings", "ratings"):
        for name, steps in table.steps.items():
            table.replace(name, table.labels(name).map(steps).astype("category"))
    if table.survey:
        blank(roles.table, roles.free() + roles.listed, [_UNANSWERED])
    return roles


def blank_missing(roles: Roles, names: Iterable[str]) -> None:
    """Empty the cells that the option `missing` names. A number never empties an id or a count."""
    values = values_of(roles.options.missing)
    if not values:
        return
    naming = {roles.taken.get(role) for role in NAMING_ROLES}
    words = [value for value in values if not is_number(value)]
    for name in names:
        is_label = name in naming or names_ids(name) or is_usual_name("assessor", name)
        blank(roles.table, [name], words if is_label else values)


def has_value(table: Table, name: str, values: Collection[str]) -> Array:
    """Which cells of a column have one of these values, in any letter case or spelling of 7.0."""
    numbers = _numbers(pd.Index(list(values), dtype=object))
    numbers = numbers[~np.isnan(numbers)]
    if table.cells[name].dtype.kind in "iuf":
        return np.asarray(table.cells[name].isin(numbers), dtype=bool)
    column = table.labels(name)
    labels = column.cat.categories.astype(str)
    found = labels.str.casefold().isin([value.casefold() for value in values])
    if len(numbers):
        found |= np.isin(_numbers(labels), numbers)
    # The code of an empty cell is -1, and so picks what is appended.
    return np.asarray(np.append(found, "" in values)[codes_of(column)])


def _numbers(texts: pd.Index) -> Array:
    return np.asarray(pd.to_numeric(texts, errors="coerce"), dtype=float)


def blank(table: Table, names: Iterable[str], values: Collection[str]) -> None:
    """Empty the cells of some columns that have one of these values."""
    for name in names:
        if (found := has_value(table, name, values)).any():
            table.replace(name, table.labels(name).mask(found).cat.remove_unused_categories())


def _split_off_counts(table: Table) -> None:
    """Rows that each start as "7: A" does have their count in front, as in PrefLib."""
    name = table.names[0]
    if not table.is_text(name) or not _COUNTED.match(str(table.cells[name].iloc[0])):
        return
    parts = table.cells[name].astype(str).str.extract(_COUNTED)
    if "count" in table.cells or parts[0].hasnans:
        return
    table.headings = table.headings | {"count": Heading("count", "count")}
    table.replace(name, parts[1].astype("category"))
    table.replace("count", parts[0].astype("category"))
    table.notes.append("The number before each row's colon is its count.")


def _know_by_cells(roles: Roles) -> None:
    """Cells can say what a first column is, where its heading is empty or just "N"."""
    table = roles.table.sample()
    name = roles.table.names[0]
    if name not in roles.free():
        return
    if not table.headings[name].name and table.is_text(name):
        noun = numbered_noun(map(str, table.cells[name].dropna().iloc[:_LABELS_LOOKED_AT]))
        if noun is not None and noun in TASKS + MODELS:
            roles.know_as(name, noun)
    elif roles.keys[name] == "n" and _numbers_rows(roles.table.parse(name).numbers):
        roles.aside.add(name)


def _numbers_rows(numbers: Array) -> bool:
    return len(numbers) >= _FEWEST_NUMBERED_ROWS and bool((np.diff(numbers) == 1).all())


def asked_values(roles: Roles) -> dict[str, list[str]]:
    """Each column that `where` names, and the values given for it."""
    wanted: dict[str, list[str]] = {}
    for entry in entries_of(roles.options.where):
        name, equals, value = entry.partition("=")
        if not equals:
            raise ValueError(f"where needs a column and a value, as Wave=2, not {quoted(entry)}.")
        wanted.setdefault(roles.column(name), []).append(tidy(value))
    return wanted


def _keep_asked_rows(roles: Roles) -> None:
    """A row is kept if each column that `where` names has one of the values given for it."""
    table = roles.table
    for name, values in asked_values(roles).items():
        kept = has_value(table, name, values)
        if not kept.any():
            known = table.labels(name).dropna().unique()
            raise DataError(
                f"No row has {listed(values)} under {quoted(name)}, which has {listed(known)}."
                + suggestion(values[0], known)
            )
        rows = counted(int((~kept).sum()), "row")
        table.notes.append(f"Left out {rows} in which {quoted(name)} is not {listed(values)}.")
        table.keep(kept)
        roles.filters.add(name)
        if not is_role_name(name):
            roles.aside.add(name)


def _leave_out_marked(roles: Roles, mark: _Mark) -> None:
    """A column that `where` names is not free, so the user's word stands."""
    table = roles.table
    names = roles.headed([mark.heading])
    if not names or table.headings[names[0]].question:
        return
    if not set(mark.beside) <= set(roles.keys.values()):
        return
    name = names[0]
    marked = has_value(table, name, mark.values)
    is_plain = marked | has_value(table, name, mark.others) | table.cells[name].isna()
    if mark.others and not is_plain.all():
        return
    roles.filters.add(name)
    roles.aside.add(name)
    if marked.all():
        conditions = [f"{name}={value}" for value in table.labels(name).unique()]
        error = DataError(f"The column {quoted(name)} marks every row as {mark.meaning}.")
        raise error.trying(Remedy("to read them anyway", where=conditions))
    if marked.any():
        rows = counted(int(marked.sum()), "row")
        table.notes.append(f"Left out {rows} that {quoted(name)} marks as {mark.meaning}.")
        table.keep(~marked)


def _set_aside(roles: Roles) -> None:
    """A display order is no answer, and a form's row numbers identify nobody."""
    table = roles.table
    roles.aside.update(
        name
        for name in roles.free()
        if _DISPLAY_ORDER.search(f"{name} {table.headings[name].question}")
    )
    for signs, added in _FORMS:
        if len(roles.headed(signs)) == len(signs):
            roles.aside.update(roles.headed(added))
            roles.unwanted |= {"assessor"} - roles.given.keys()
