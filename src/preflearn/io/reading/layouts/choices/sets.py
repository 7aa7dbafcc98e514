"""A set of items in each row, with the best of it and perhaps the worst."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Choices, Rankings, tables
from preflearn.data.ragged import offsets_of
from preflearn.errors import DataError, RowError, listed, typed
from preflearn.io.reading.layouts.ballot_rules import have_repeats
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.choices.building import choices_of
from preflearn.io.reading.layouts.choices.ends import MARKED, chosen_places, marks_of
from preflearn.io.reading.layouts.choices.keys import CHOICE_NAMES
from preflearn.io.reading.layouts.people import rankings_of, take_people
from preflearn.io.reading.lists import Lists, code_matrix
from preflearn.io.reading.roles import Roles, names_an_item

# Two items and a choice are a comparison.
_FEWEST_FOR_ONE_CHOICE = 3


def _propose(roles: Roles) -> Iterator[Proposal]:
    as_choices = roles.options.kind == "choices"
    if roles.find("best") and roles.find("worst"):
        roles.take("best")
        roles.take("worst")
        take_people(roles)
        read = _read_choices if as_choices else _read_rankings
        yield Proposal("the best and worst of a set", Evidence.ROLES, roles, read)
    elif roles.options.kind != "rankings" and roles.take("best", CHOICE_NAMES):
        take_people(roles)
        sets = [roles.listed] if roles.listed else item_sets(roles, named_as_items=True)
        if len(sets) == 1 and (as_choices or len(sets[0]) >= _FEWEST_FOR_ONE_CHOICE):
            roles.listed = sets[0]
            if as_choices or _names_its_own(roles):
                yield Proposal("a choice from a set", Evidence.EXPORT, roles, _read_choices)


def _names_its_own(roles: Roles) -> bool:
    """Whether the column of choices mostly picks one of its row's items."""
    table = roles.table.sample()
    answers = table.labels(roles.taken["best"])
    marks = marks_of([roles.keys[name] for name in roles.listed])
    try:
        chosen_places([answers], *code_matrix(table, roles.listed), marks, may_lack=True)
    except RowError as error:
        return 2 * len(error.invalid) < len(table)
    return True


def _read_rankings(roles: Roles) -> Rankings:
    """The rest of each set are tied between the best and the worst."""
    if roles.options.unranked not in (None, "unseen"):
        raise ValueError("The best and worst of a set say nothing of other items: they are unseen.")
    codes, labels, (best, worst) = _picks(roles, may_lack=False)
    cause = "{} is both the best and the worst."
    tables.refuse(best == worst, roles.table.cells[roles.taken["worst"]], cause)
    lengths = (codes >= 0).sum(axis=1)
    rows = np.arange(len(codes))
    # Empty cells sort last.
    ranks = np.where(codes >= 0, 2, codes.shape[1] + 1)
    ranks[rows, best] = 1
    ranks[rows, worst] = lengths
    order = np.argsort(ranks, axis=1, kind="stable")
    codes, ranks = (np.take_along_axis(matrix, order, axis=1) for matrix in (codes, ranks))
    cells = pd.Series(pd.Categorical.from_codes(codes[codes >= 0], labels, validate=False))
    ranked, items = Lists(offsets_of(lengths), cells, ranks[codes >= 0]).encoded(roles.options)
    note = f"Each row ranks the set in {listed(roles.listed)}; the rest are unseen."
    roles.table.notes.append(note)
    return rankings_of(roles, ranked, items, "unseen")


def _read_choices(roles: Roles) -> Choices:
    codes, labels, picks = _picks(roles, may_lack=True)
    rows, places = np.nonzero(codes >= 0)
    columns = {"task": rows, "item": pd.Categorical.from_codes(codes[rows, places], labels)}
    columns |= {end: at[rows] == places for end, at in zip(("best", "worst"), picks, strict=False)}
    roles.table.notes.append(f"Each row is a choice among the items in {listed(roles.listed)}.")
    return choices_of(roles, pd.DataFrame(columns), rows)


def _picks(roles: Roles, *, may_lack: bool) -> tuple[Array, pd.Index, Array]:
    """The sets as codes and their labels, and the place of the best and of any worst."""
    table = roles.table
    ends = [roles.taken[end] for end in ("best", "worst") if end in roles.taken]
    if not roles.options.or_none:
        table.drop_empty(ends)
    if not roles.listed:
        sets = item_sets(roles, named_as_items=False)
        if len(sets) != 1:
            raise DataError(
                f"{listed(ends)} are the best and worst of a set. Name the columns that hold its "
                f"items, with {typed(columns='A,B,C')}."
            )
        roles.listed = sets[0]
    codes, labels = code_matrix(table, roles.listed)
    marks = marks_of([roles.keys[name] for name in roles.listed])
    columns = [table.labels(name) for name in ends]
    return codes, labels, chosen_places(columns, codes, labels, marks, may_lack=may_lack)


def item_sets(roles: Roles, *, named_as_items: bool) -> list[list[str]]:
    """Columns such as variety_a, variety_b and variety_c, which never repeat an item in a row.

    With `named_as_items`, they must be text or be headed as items are, and be the only such group.
    """
    table = roles.table.sample()
    groups: dict[str, list[str]] = {}
    for name in roles.free():
        if part := MARKED.fullmatch(roles.keys[name]):
            groups.setdefault(part[1], []).append(name)
    groups = {stem: names for stem, names in groups.items() if len(names) > 1}
    if named_as_items and len(groups) > 1:
        return []
    sets = []
    for stem, names in groups.items():
        has_repeat = have_repeats(code_matrix(table, names)[0])
        are_items = not named_as_items or names_an_item(stem) or table.is_text(names[0])
        if has_repeat.mean() < 0.5 and are_items:
            sets.append(names)
    return sets


LAYOUT = Layout(_propose, Evidence.EXPORT, ["rankings", "choices"], ["best", "worst"], ["columns"])
