"""A row for each game of three or more, as in player1, score1, player2, score2, player3, ..."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from preflearn.data import Rankings
from preflearn.errors import DataError, listed
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.people import rankings_of
from preflearn.io.reading.lists import Lists, code_matrix
from preflearn.io.reading.numbers import HIGHER, LOWER, positions_in, ranked_matrix
from preflearn.io.reading.roles import Roles

_SEAT = re.compile(r"(player|system|model|team|item|p)(1|a)(|name|id)")
_RANKS = ("rank", "place", "position")
_SCORES = ("score", "points")
_FEWEST_SEATS = 3


def _propose(roles: Roles) -> Iterator[Proposal]:
    firsts = [match for key in roles.keys.values() if (match := _SEAT.fullmatch(key))]
    for noun, first, ending in (match.groups() for match in firsts):
        marks = "abcdefgh" if first == "a" else [str(number) for number in range(1, 31)]
        seats = roles.headed(noun + mark + ending for mark in marks)
        marks = marks[: len(seats)]
        for value in (*_RANKS, *_SCORES):
            for form in ("{noun}{mark}{value}", "{value}{mark}", "{noun}{value}{mark}"):
                keys = (form.format(noun=noun, mark=mark, value=value) for mark in marks)
                if len(values := roles.headed(keys)) == len(seats) >= _FEWEST_SEATS:
                    roles.listed = [*seats, *values]
                    read = partial(_read, seats, values, value in _RANKS)
                    yield Proposal("several players in a row", Evidence.EXPORT, roles, read)
                    return


def _read(seats: list[str], values: list[str], are_ranks: bool, roles: Roles) -> Rankings:
    table = roles.table
    options = roles.options
    if not are_ranks and options.better is None:
        error = DataError(
            f"The file does not say whether high {listed(values, 2)} win, or low ones."
        )
        raise error.trying(HIGHER, LOWER)
    for role in ("assessor", "time"):
        roles.take(role)
    table.drop_empty(values)
    positions = positions_in(roles, values, "lower")
    codes, labels = code_matrix(table, seats)
    # A negative rank marks an empty seat, or a task that was skipped.
    positions[(codes < 0) | (are_ranks and roles.better == "lower") & (positions < 0)] = np.nan
    rows = ranked_matrix(positions, codes)
    cells = pd.Series(pd.Categorical.from_codes(rows.entries, labels, validate=False))
    rows, items = Lists(rows.offsets, cells, rows.given).encoded(options)
    table.notes.append(
        f"Each row ranks {listed(seats, 3)} by {listed(values, 3)}, and {roles.better} is better."
    )
    return rankings_of(roles, rows, items, options.unranked or "unseen")


LAYOUT = Layout(_propose, Evidence.EXPORT, kinds=["rankings"])
