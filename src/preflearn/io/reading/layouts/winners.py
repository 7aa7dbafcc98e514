"""Comparisons with a column of winners and one of losers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from preflearn.data import Comparisons, tables
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.comparing import compared_items, comparisons, keep_known
from preflearn.io.reading.layouts.graded import stated_margins
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.values import word_list

# The words that tell a winner's heading from a loser's, and the nouns that go with them.
_WORDS = [
    ("winner", "loser"),
    ("winning", "losing"),
    ("chosen", "rejected"),
    ("chosen", "notchosen"),
    ("preferred", "other"),
    ("w", "l"),
]
_NOUNS = word_list("model team teamid teamname player item candidate script image option tie")
_HEADINGS = [
    [form.format(word=word, noun=noun) for word in words]
    for words in _WORDS
    for noun in _NOUNS
    for form in ("{word}{noun}", "{noun}{word}")
]


def take_winners(roles: Roles) -> bool:
    """Take the two columns, if there are such. Beside texts, chosen_model names their writers."""
    has_plain = roles.find("winner") and roles.find("loser")
    is_settled = roles.given.keys() & {"winner", "loser"}
    if not is_settled and (not has_plain or roles.headed(["chosen"])):
        for keys in _HEADINGS:
            if len(names := roles.headed(keys)) == 2:
                roles.taken |= {"winner": names[0], "loser": names[1]}
                return True
    return bool(roles.take("winner") and roles.take("loser"))


_SCORES = ("score", "points", "pts", "goals")


def _propose(roles: Roles) -> Iterator[Proposal]:
    if take_winners(roles):
        if roles.headed(["winnertext"]):
            # In a wiki survey one visitor gives many votes.
            roles.take("assessor", ["sessionid"])
        yield Proposal("winners and losers", Evidence.SIGNATURE, roles, _read)


def _read(roles: Roles) -> Comparisons:
    table = roles.table
    if roles.options.drop_unknown:
        names = [roles.taken["winner"], roles.taken["loser"]]
        keep_known(roles, np.any([table.cells[name].isna() for name in names], axis=0), names[0])
    (winners, losers), items = compared_items(roles, "winner", "loser")
    columns = {"winner": winners, "loser": losers}
    for role in ("tie", "first"):
        if name := roles.take(role):
            columns[role] = table.labels(name)
    if "tie" not in columns and len(points := roles.headed(["ptsw", "ptsl"])) == 2:
        # Under "Winner/tie", only the points show a tie.
        columns["tie"] = table.numbers(points[0]) == table.numbers(points[1])
    if name := roles.take("count"):
        columns["count"] = table.numbers(name, "a count")
    leads = np.ones(len(table))
    if "tie" in columns:
        leads[tables.truths(columns["tie"])] = 0
    scores = [
        next(iter(roles.headed(side + noun for side in sides for noun in _SCORES)), None)
        for sides in (("winner", "w"), ("loser", "l"))
    ]
    details = stated_margins(roles, leads, scores)
    columns |= {role: pd.Series(column) for role, column in details.items()}
    for role in ("win_share", "both_bad", "side_a"):
        # The other columns that `Comparisons.to_table` writes.
        if role in roles.free() and not (role == "win_share" and details):
            roles.taken[role] = role
            columns[role] = table.numbers(role) if role == "win_share" else table.labels(role)
    return comparisons(columns, roles, items)


LAYOUT = Layout(
    _propose, Evidence.SIGNATURE, ["comparisons"], ["winner", "loser", "tie", "first", "margin"]
)
