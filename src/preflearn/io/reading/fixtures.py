"""A file of comparisons that are yet to be made."""

import pandas as pd

from preflearn.data import tables
from preflearn.errors import DataError, listed
from preflearn.io.reading.layouts.comparing import teams_among, with_teams
from preflearn.io.reading.layouts.side_columns import ORDERED, find_sides
from preflearn.io.reading.opening import plain_table
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.source import Origin


def read_fixtures(origin: Origin) -> pd.DataFrame:
    """The table that `outcome_probabilities` takes, under the headings of a file of results."""
    table = plain_table(origin)
    roles = Roles(table, ReadOptions())
    sides = next(find_sides(roles), None)
    if sides is None:
        raise DataError(
            "Fixtures need a column for each side, such as a and b, or home and away. The file "
            f"has {listed(table.names, 12)}."
        )
    roles.taken |= {"a": sides.a, "b": sides.b}
    if sides.marks in ORDERED:
        roles.taken["first"] = sides.a
    else:
        roles.take("first")
    roles.take("assessor")
    columns = {}
    for role, name in roles.taken.items():
        cells = table.labels(name)
        columns[role] = with_teams(cells, teams_among(cells.cat.categories))
    if "first" in columns and (neutral := roles.find("neutral")):
        columns["first"] = columns["first"].mask(tables.truths(table.cells[neutral]), None)
    return pd.DataFrame(columns)
