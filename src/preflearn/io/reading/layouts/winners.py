"""Comparisons with a column of winners and one of losers."""

from collections.abc import Iterator

import numpy as np

from preflearn.data import Comparisons
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.comparing import compared_items, comparisons, keep_known
from preflearn.io.reading.roles import Roles


def _propose(roles: Roles) -> Iterator[Proposal]:
    if roles.take("winner") and roles.take("loser"):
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
    if name := roles.take("count"):
        columns["count"] = table.numbers(name, "a count")
    return comparisons(columns, roles, items)


LAYOUT = Layout(_propose, Evidence.SIGNATURE, ["comparisons"], ["winner", "loser", "tie", "first"])
