"""Teams as a table of item codes: rows × two sides × places, with `NOBODY` in the empty places."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.labels import EMPTY_CELL, encode
from preflearn.data.ragged import counting
from preflearn.errors import RowError, quoted
from preflearn.limits import check_limit

NOBODY = -1
MOST_MEMBERS = 100
# Arrow and Polars hand their lists over as arrays. A tuple is one label.
_TEAM_TYPES = (list, set, np.ndarray)


def members_of(cell: object) -> list[Hashable]:
    """The members of a team, or the one item that is none."""
    if isinstance(cell, set):
        return sorted(cell, key=str)
    return list(cell) if isinstance(cell, _TEAM_TYPES) else [cell]


def holds_teams(column: pd.Series) -> bool:
    if column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed"):
        return any(isinstance(cell, _TEAM_TYPES) for cell in column)
    return column.dtype.type is list


def encode_teams(
    sides: Sequence[pd.Series], known: Iterable[Hashable] | None
) -> tuple[Array, pd.Index]:
    """The table of two columns, and the labels of the members."""
    # Each row's two teams, one after the other.
    teams = [members_of(cell) for cells in zip(*sides, strict=True) for cell in cells]
    sizes = np.array([len(team) for team in teams])
    owners = np.repeat(np.arange(len(teams)), sizes)

    def error(team: int, cause: str) -> RowError:
        row, side = divmod(int(team), 2)
        return RowError([row + 1], cause, sides[side].name)

    if not sizes.all():
        raise error(int(sizes.argmin()), "the team has no members.")
    check_limit("members in one team", sizes.max(), MOST_MEMBERS)
    members = pd.Series([member for team in teams for member in team])
    if holds_teams(members):
        nested = np.argmax([isinstance(member, _TEAM_TYPES) for member in members])
        raise error(owners[nested], "a team is one list of labels, and this has a list inside.")
    try:
        (codes,), labels = encode([members], known)
    except RowError as fault:
        cause = "a member has no label." if fault.cause == EMPTY_CELL else fault.cause
        raise error(owners[fault.rows[0] - 1], cause) from None
    again = pd.Index(owners // 2 * len(labels) + codes).duplicated()
    if again.any():
        at = int(again.argmax())
        in_own_team = np.count_nonzero(codes[owners == owners[at]] == codes[at]) > 1
        where = "twice in one team" if in_own_team else "on both sides"
        raise error(owners[at], f"{quoted(labels[codes[at]])} is {where}.")
    table = np.full((len(teams), sizes.max()), NOBODY, dtype=np.int32)
    table[owners, counting(sizes)] = codes
    return table.reshape(len(teams) // 2, 2, -1), labels


def as_lists(side: Array, items: pd.Index) -> list[list[Hashable]]:
    """One side of the table, as each row's list of labels."""
    labels = items.tolist()
    return [[labels[code] for code in team if code != NOBODY] for team in side.tolist()]


def member_shares(teams: Array) -> Array:
    """What each member's score counts toward her side's: 1, if the sides are of one size.

    Otherwise both sides are scaled to their mean size, so that raising every score by the same
    amount changes no gap. What a further member is worth is an effect of its own.
    """
    present = teams != NOBODY
    sizes = present.sum(axis=2, keepdims=True)
    return np.asarray(present * sizes.mean(axis=1, keepdims=True) / sizes)


def extra_members(teams: Array) -> Array:
    """For each row, how many more members the first side has."""
    sizes = (teams != NOBODY).sum(axis=2)
    return np.asarray(sizes[:, 0] - sizes[:, 1], dtype=np.float64)
