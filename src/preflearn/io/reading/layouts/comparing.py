"""What the layouts of comparisons share."""

import ast
import json
import re
from contextlib import suppress

import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons
from preflearn.errors import Remedy, RowError, counted, listed
from preflearn.io.reading.items import by_name, name_column, shared_labels
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.values import tidy


def compared_items(roles: Roles, one: str, other: str) -> tuple[list[pd.Series], pd.Index]:
    """The items in the columns of two roles. Ids give way to names that stand beside them."""
    table = roles.table
    ids = [roles.taken[one], roles.taken[other]]
    names = [name for name in (name_column(roles, each) for each in ids) if name]
    if len(names) < 2 or roles.given.keys() & {one, other}:
        return shared_labels(table.ids(*ids), roles.options)
    roles.taken |= {f"{one}_name": names[0], f"{other}_name": names[1]}
    return shared_labels(by_name(table, ids, names), roles.options)


def comparisons(columns: dict[str, pd.Series], roles: Roles, items: pd.Index) -> Comparisons:
    if "assessor" in roles.taken or roles.take("assessor"):
        columns["assessor"] = roles.labels("assessor")
    teams = {} if roles.options.items is not None else teams_among(items)
    if not teams:
        return Comparisons(pd.DataFrame(columns, copy=False), items)
    for role in columns.keys() & {"winner", "loser", "first", "side_a"}:
        columns[role] = with_teams(columns[role], teams)
    roles.table.notes.append("The sides are teams, and each member is an item.")
    return Comparisons(pd.DataFrame(columns, copy=False))


def teams_among(labels: pd.Index) -> dict[str, list[str]]:
    """The labels that are lists, as JSON or Python writes them."""
    if not pd.api.types.is_string_dtype(labels):
        return {}
    teams = {}
    for label in labels[labels.str.startswith("[") & labels.str.endswith("]")]:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            members = _parsed(label)
            if isinstance(members, list) and all(isinstance(each, str | int) for each in members):
                teams[label] = [tidy(str(each)) for each in members]
    return teams


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        # NumPy prints no commas, and Python would then join the members into one.
        return ast.literal_eval(re.sub(r"(?<=['\"])\s+(?=['\"])", ", ", text))


def with_teams(cells: pd.Series, teams: dict[str, list[str]]) -> pd.Series:
    return pd.Series([teams.get(cell, cell) for cell in cells], dtype=object)


def keep_known(roles: Roles, unknown: Array, name: str, *remedies: Remedy) -> Array | slice:
    """Refuse the rows whose outcome is unknown, or drop and report them. Returns the rest."""
    if not unknown.any():
        return slice(None)
    table = roles.table
    cells = table.labels(name)[unknown]
    words = "" if name == roles.taken.get("score_a") else listed(cells.dropna().unique(), 3)
    what = f"{words} or empty" if words and cells.hasnans else words or "empty"
    if not (roles.options.drop_unknown or roles.options.skip_invalid) or unknown.all():
        cause = f"the outcome is not understood ({what})."
        raise RowError(unknown.nonzero()[0] + 1, cause, name, invalid=()).trying(*remedies)
    n_games = n_rows = int(unknown.sum())
    if count := roles.taken.get("count") or roles.find("count"):
        n_games = int(table.numbers(count, "a count")[unknown].sum())
    table.notes.append(
        f"Dropped {counted(n_games, 'comparison')} in {counted(n_rows, 'row')} whose outcome is "
        f"unknown ({what})."
    )
    table.keep(~unknown)
    return ~unknown
