"""In a table with a row for each assessor, the columns that are about her and are no items."""

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Rankings
from preflearn.data.rank_rows import RankRows
from preflearn.data.spellings import CLOCKS, names_weights
from preflearn.io.reading.numbers import matrix_of
from preflearn.io.reading.options import ReadOptions, Unranked
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import Table
from preflearn.io.reading.values import word_list

_IDS = word_list(
    "responseid id name email emailaddress username subject subjectid index unnamed0 row no nr "
    "ballotid sessionid raceid rownames"
)
_IDS_IF_DISTINCT = word_list(
    "name email emailaddress username subject no row index student customer visitor worker voter"
)
_NEVER_ITEMS = ("assessor", "count", "id", "timestamp")
_PERSONAL_FACTS = {
    *word_list("age group gender sex student customer visitor worker voter"),
    *CLOCKS,
}


def rankings_of(
    roles: Roles, rows: RankRows, items: pd.Index, unranked: Unranked | None
) -> Rankings:
    """A ranking for each row of the table, with its assessor and its count."""
    count = roles.taken.get("count")
    counts = None if count is None else roles.table.numbers(count, "a count")
    assessors = roles.labels("assessor")
    return Rankings.from_rows(rows, items, unranked, counts=counts, assessors=assessors)


def take_people(roles: Roles) -> None:
    """Take the columns of ids, counts and times, unless they are items with such names."""
    table = roles.table
    sample = table.sample()
    candidates = {
        "assessor": roles.find("assessor", ["responseid"] if table.survey else None)
        or roles.find("assessor")
        or roles.find("assessor", _IDS),
        "count": roles.find("count"),
        "time": roles.find("time"),
    }
    free = roles.free()
    others = [name for name in free if name not in candidates.values()]

    def is_meant(role: str, name: str) -> bool:
        """Whether a column that was found by its name has that role."""
        if table.headings[name].question:
            return False
        if roles.keys[name] not in _NEVER_ITEMS:
            # Items may be lettered, and then N follows M.
            lettered = name == "N" and "M" in free
            if role == "count" and (lettered or table.survey or sample.parse(name).unread.any()):
                return False
            if (matrix_of(sample, [name]) <= len(free)).any():
                ranks = matrix_of(sample, [name, *others])
                facts = np.array([False, *(is_personal_fact(roles.keys[each]) for each in others)])
                if is_an_item(ranks[:, are_items(ranks, facts, roles.options)], 0):
                    return False
        return role != "assessor" or _names_people(table, name, roles)

    for role, name in candidates.items():
        if name is not None and (role in roles.given or is_meant(role, name)):
            roles.taken[role] = name
    first = table.names[0]
    if (
        "assessor" not in {*roles.taken, *roles.unwanted}
        and first in roles.free()
        and not is_personal_fact(roles.keys[first])
        and _is_index(sample, first)
    ):
        roles.taken["assessor"] = first


def _is_index(table: Table, name: str) -> bool:
    """Row names with no heading, or numbers that go on rising far past any rank."""
    if not table.headings[name].name:
        return any(heading.name for heading in table.headings.values())
    column = table.cells[name]
    counting = column.dtype.kind == "i" and _rises(column.to_numpy())
    return counting and len(table) > len(table.names)


def _rises(numbers: Array) -> bool:
    return bool((numbers[1:] > numbers[:-1]).all())


def _names_people(table: Table, name: str, roles: Roles) -> bool:
    """A name that is "anonymous" for everyone is no id, and nor is "Student" with yes or no."""
    if roles.keys[name] not in _IDS_IF_DISTINCT:
        return True
    column = table.cells[name]
    # A crowd's workers answer many times each.
    recurring = roles.keys[name] == "worker" and column.nunique() > 2
    return not column.hasnans and bool(recurring or column.is_unique)


def take_unnamed_ids(roles: Roles) -> None:
    """A first column in which all cells differ is an id, whatever its heading."""
    table = roles.table
    name = table.names[0]
    if "assessor" in roles.taken or name not in roles.free() or len(table) < 2:
        return
    column = table.cells[name]
    if is_personal_fact(roles.keys[name]) or table.survey or "assessor" in roles.unwanted:
        return
    if not column.hasnans and not str(column.iloc[0])[0].isdigit() and column.is_unique:
        roles.taken["assessor"] = name


def is_personal_fact(key: str) -> bool:
    """Whether a heading usually describes the assessor, though it could name an item."""
    return key in _PERSONAL_FACTS or names_weights(key)


def are_items(ranks: Array, facts: Array, options: ReadOptions) -> Array:
    """Every column but those named like facts, unless their numbers show them to be ranks."""
    items = ~facts
    doubtful = [at for at in np.flatnonzero(facts) if _could_be_ranks(ranks[:, at], len(facts))]
    for at in doubtful:
        items[at] = not (ranks[:, [at]] == ranks[:, ~facts]).any()
    if options.kind not in ("ratings", "clicks"):
        # An item may tie with another. Then it is missed by the ranks that go past the rest.
        for at in doubtful:
            items[at] |= (ranks[:, items] > items.sum()).any()
    return items


def _could_be_ranks(numbers: Array, n_items: int) -> bool:
    return not ((numbers < 1) | (numbers > n_items) | (numbers > np.floor(numbers))).any()


def is_an_item(ranks: Array, column: int) -> bool:
    """Whether a column named like "Time" or "Weight" has the ranks that the others lack."""
    own = ranks[:, column, None]
    others = np.delete(ranks, column, axis=1)
    if not _could_be_ranks(own, ranks.shape[1]) or (own == others).any():
        return False
    return bool((own < others).any())
