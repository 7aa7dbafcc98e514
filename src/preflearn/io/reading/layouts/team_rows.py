"""Matches of teams, with a row for each player in each."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from preflearn.data import Comparisons, tables
from preflearn.io.reading.items import item_column, name_column
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.numbers import positions_in
from preflearn.io.reading.roles import Roles, nouns
from preflearn.io.reading.values import word_list

_MATCHES = nouns("match game")
_PLAYERS = [*nouns("player member"), "item", "name"]
_RESULTS = {
    "rank": word_list("rank teamrank place placement teamplacement position"),
    "outcome": word_list("won win iswinner winner result outcome"),
    "rating": word_list("teamscore score points goals"),
}
_MERITS = {
    **dict.fromkeys(word_list("1 true yes w win won winner victory"), 1.0),
    **dict.fromkeys(word_list("0.5 d t draw tie"), 0.5),
    **dict.fromkeys(word_list("0 false no l loss lose lost loser defeat"), 0.0),
}
_ROWS_LOOKED_AT = 2000
# A few faulty rows should be errors, and no reason to read the file in another way.
_MOST_SHARE_SPLIT = 0.2


def _propose(roles: Roles) -> Iterator[Proposal]:
    if not all([roles.take("contest", _MATCHES), roles.take("team"), roles.take("item", _PLAYERS)]):
        return
    for role in _RESULTS.keys() & roles.given.keys() or _RESULTS:
        for name in [roles.given[role]] if role in roles.given else roles.headed(_RESULTS[role]):
            if _is_shared_by_teams(roles, name):
                roles.taken[role] = name
                yield Proposal("matches of teams", Evidence.EXPORT, roles, _read)
                return


def _is_shared_by_teams(roles: Roles, name: str) -> bool:
    """In a motor race, say, each of a team's drivers has a place of her own."""
    columns = [roles.taken["contest"], roles.taken["team"], name]
    match, team, result = (roles.table.cells[each].iloc[:_ROWS_LOOKED_AT] for each in columns)
    teams = result.groupby([match, team], observed=True).agg(["size", "nunique"])
    split = teams["nunique"][teams["size"] > 1] > 1
    return len(split) > 0 and bool(split.mean() <= _MOST_SHARE_SPLIT)


def _read(roles: Roles) -> Comparisons:
    table = roles.table
    if "label" not in roles.given and (label := name_column(roles, roles.taken["item"])):
        roles.given = roles.given | {"label": label}
    players, items = item_column(roles)
    columns = {"match": roles.labels("contest"), "team": roles.labels("team"), "item": players}
    data = Comparisons.from_matches(pd.DataFrame(columns | _results(roles)), items)
    # From here on the table has a row for each pair of teams, which is its match's first.
    assert data.row_numbers is not None
    table.keep(data.row_numbers - 1)
    data.row_numbers = None
    table.notes.append("The sides are teams, and each member is an item.")
    return data


def _results(roles: Roles) -> dict[str, pd.Series]:
    if name := roles.taken.get("rank"):
        places = positions_in(roles, [name], "lower")[:, 0]
        # A last place is infinite.
        return {"rank": pd.Series(np.minimum(places, np.finfo(np.float32).max))}
    if name := roles.taken.get("rating"):
        scores = -positions_in(roles, [name], "higher", "a score")[:, 0]
        roles.table.notes.append(f"The {roles.better} score wins.")
        return {"score": pd.Series(scores)}
    column = roles.table.labels(roles.taken["outcome"])
    words = column.astype(str).str.lower().str.removesuffix(".0")
    merits = words.map(_MERITS).to_numpy(dtype=float)
    tables.refuse(np.isnan(merits), column, "{} is neither a win, a loss nor a draw.")
    return {"rank": pd.Series(-merits)}


LAYOUT = Layout(
    _propose,
    Evidence.EXPORT,
    kinds=["comparisons"],
    roles=["contest", "team", "item", "label", "rank", "rating", "outcome"],
)
