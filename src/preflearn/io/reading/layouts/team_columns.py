"""Comparisons of teams with a column for each member, such as winner1 and winner2."""

import json
import re
from collections.abc import Iterator
from functools import partial

import pandas as pd

from preflearn.data import Preferences
from preflearn.io.reading.items import by_name, name_column
from preflearn.io.reading.layouts import sides, winners
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.side_columns import find_sides
from preflearn.io.reading.roles import Roles

_MARKS = [("winner", "loser"), ("a", "b"), ("1", "2"), ("home", "away"), ("red", "blue")]


def _propose(roles: Roles) -> Iterator[Proposal]:
    numbered = [name for name in roles.free() if re.search(r"\d(id|name)?$", roles.keys[name])]
    for marks in _MARKS:
        teams = {mark: _member_columns(roles, numbered, mark) for mark in marks}
        if min(map(len, teams.values())) < 1 or max(map(len, teams.values())) < 2:
            continue
        trial = roles.copy(roles.table.sample().copy())
        if _has_other_sides(roles, teams):
            return
        _join(trial, teams)
        if any(_proposals(trial)):
            yield Proposal("teams", Evidence.EXPORT, roles, partial(_read, teams))
            return


def _member_columns(roles: Roles, names: list[str], mark: str) -> list[str]:
    """One side's columns, by number. Ids come before names, which several may share."""
    team = rf"(?:team|t){mark}" + (rf"|{mark}(?:team)?" if mark.isalpha() else "")
    pattern = re.compile(rf"(?:(?:{team})(?:player|member|p)?|player{mark})(\d\d?)(id|name|)")
    matches = {name: match for name in names if (match := pattern.fullmatch(roles.keys[name]))}
    found = {
        int(match[1]): name
        for ending in ("name", "", "id")
        for name, match in matches.items()
        if match[2] == ending
    }
    return [found[number] for number in sorted(found)]


def _has_other_sides(roles: Roles, teams: dict[str, list[str]]) -> bool:
    """Where a club's line-up stands beside its name, the clubs are the items."""
    if roles.find("winner") and roles.find("loser"):
        return True
    members = {name for columns in teams.values() for name in columns}
    stems = tuple(roles.keys[name].removesuffix("id").removesuffix("name") for name in members)
    rest = roles.copy()
    rest.aside |= {name for name, key in roles.keys.items() if key.startswith(stems)}
    return any(find_sides(rest))


def _proposals(roles: Roles) -> Iterator[Proposal]:
    for layout in (winners.LAYOUT, sides.LAYOUT):
        yield from (each for each in layout.propose(roles.copy()) if each.evidence > Evidence.FAINT)


def _join(roles: Roles, teams: dict[str, list[str]]) -> None:
    """Put one column of lists in the place of each side's, as another file might have it."""
    table = roles.table
    ids = [name for columns in teams.values() for name in columns]
    names = [name for name in map(partial(name_column, roles), ids) if name]
    is_named = len(names) == len(ids) and not any(table.cells[name].hasnans for name in ids)
    labels = by_name(table, ids, names) if is_named else list(map(table.labels, ids))
    if len(names) == len(ids) and not is_named:
        # A team with an empty place has no id for it.
        labels = list(map(table.labels, names))
    members = dict(zip(ids, labels, strict=True))
    for name in (*ids, *names):
        del roles.keys[name]
    for mark, columns in teams.items():
        rows = zip(*(members[name].tolist() for name in columns), strict=True)
        lists = [json.dumps([str(cell) for cell in row if pd.notna(cell)]) for row in rows]
        name = mark if mark in _MARKS[0] else f"team_{mark}"
        roles.add_column(name, pd.Series(lists, dtype="category"))


def _read(teams: dict[str, list[str]], roles: Roles) -> Preferences:
    _join(roles, teams)
    proposal = next(_proposals(roles))
    roles.taken |= proposal.roles.taken
    return proposal.read(roles)


LAYOUT = Layout(
    _propose,
    Evidence.EXPORT,
    kinds=["comparisons"],
    roles=["outcome", "score_a", "score_b", "wins_a", "wins_b", "lead_a", "lead_b", "margin"],
)
