"""The usual rules for ballots with skipped ranks, overvotes and repeats.

Ballots are a matrix of item codes with a column for each place, and -1 for an empty cell.
"""

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Rankings
from preflearn.data.ragged import offsets_of
from preflearn.data.spellings import keyword
from preflearn.errors import counted
from preflearn.io.reading.layouts.people import rankings_of
from preflearn.io.reading.lists import Lists, code_matrix
from preflearn.io.reading.numbers import matrix_of
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import Table

_SKIPS = ("undervote", "undervotes", "skipped", "undervoted", "noranking", "blank")
_OVERVOTES = ("overvote", "overvotes", "overvoted")
# Such words also name items, so they count only on a ballot that is known as one.
_SIGNS = {*_SKIPS, *_OVERVOTES} - {"blank"}
_HEADINGS = {"castvoterecord", "cvr", "cvrnumber", "ballotstyle", "precinct"}
_MOST_PLACES_COMPARED = 30
_CANDIDATE_NUMBER = r"\s*\(\d+\)$"


def has_markers(labels: pd.Index) -> bool:
    return not _SIGNS.isdisjoint(map(keyword, labels))


def is_cast_vote_record(roles: Roles, labels: pd.Index) -> bool:
    return not _HEADINGS.isdisjoint(roles.keys.values()) or has_markers(labels)


def opens_with_sizes(table: Table, count: str, places: list[str]) -> bool:
    """Whether the first row has the numbers of candidates and of seats, as BLT files do."""
    if len(table) < 2 or table.headings[count].name or table.rows is not None:
        return False
    numbers = matrix_of(table, [count, *places])
    has_two_cells = np.count_nonzero(~np.isnan(numbers[0])) == 2
    return bool(has_two_cells and numbers[0, 0] == np.nanmax(numbers[1:, 1:], initial=0))


def as_counted(table: Table, codes: Array, labels: pd.Index) -> tuple[Array, pd.Index]:
    """A skipped rank is passed over, and an overvote ends its ballot."""
    keys = labels.map(keyword)
    # The code of an empty cell is -1, and so picks what is appended.
    is_over = np.append(keys.isin(_OVERVOTES), False)[codes]
    is_ended = np.logical_or.accumulate(is_over, axis=1)
    if n_ended := int(is_ended[:, -1].sum()):
        table.notes.append(f"{counted(n_ended, 'ballot')} ended at an overvote.")
    recode, labels = pd.factorize(_without_numbers(labels).where(~keys.isin(_SKIPS)))
    return np.where(is_ended, -1, np.append(recode, -1)[codes]), labels


def keep_best_of_repeats(table: Table, codes: Array) -> None:
    """Empty, in place, each cell that repeats an item from further up its row."""
    rows = np.flatnonzero(have_repeats(codes))
    if not len(rows):
        return
    order = np.argsort(codes[rows], axis=1, kind="stable")
    ordered = np.take_along_axis(codes[rows], order, axis=1)
    row, at = np.nonzero(ordered[:, 1:] == ordered[:, :-1])
    codes[rows[row], order[row, at + 1]] = -1
    table.notes.append(f"In {counted(len(rows), 'row')} a repeated item kept its best rank.")


def rankings_by_place(roles: Roles, codes: Array, labels: pd.Index, *, is_record: bool) -> Rankings:
    """A ranking for each row of the table that names any item."""
    table = roles.table
    options = roles.options
    answered = np.asarray((codes >= 0).any(axis=1))
    if answered.any() and not answered.all():
        table.n_empty += int((~answered).sum())
        table.keep(answered)
        codes = codes[answered]
    filled = codes >= 0
    cells = pd.Series(pd.Categorical.from_codes(codes[filled], labels, validate=False))
    skips_a_place = (filled[:, 1:] & ~filled[:, :-1]).any()
    given = np.nonzero(filled)[1] + 1 if skips_a_place else None
    rows, items = Lists(offsets_of(filled.sum(axis=1)), cells, given).encoded(options)
    unranked = options.unranked or ("below" if is_record else None)
    data = rankings_of(roles, rows, items, unranked)
    if data.unranked == "below" and options.unranked is None:
        table.notes.append("As on a ballot, whoever is not ranked is below those who are.")
    data.open_ended = options.items is None and unranked == "below"
    return data


def share_repeating(table: Table, names: list[str]) -> float:
    """Of the rows that have any item in these columns, the share that have one twice."""
    codes, labels = code_matrix(table, names)
    is_item = np.append(~labels.map(keyword).isin([*_SKIPS, *_OVERVOTES, "na", ""]), False)
    codes = np.where(is_item[codes], codes, -1)
    return float(have_repeats(codes).sum() / max(1, (codes >= 0).any(axis=1).sum()))


def have_repeats(codes: Array) -> Array:
    """Whether each row has an item twice. Comparing a few places is faster than sorting them."""
    if codes.shape[1] > _MOST_PLACES_COMPARED:
        ordered = np.sort(codes, axis=1)
        return np.asarray(((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).any(axis=1))
    places = np.ascontiguousarray(codes.T)
    found = np.zeros(len(codes), dtype=bool)
    for at, place in enumerate(places):
        found |= (places[:at] == place).any(axis=0) & (place >= 0)
    return found


def _without_numbers(labels: pd.Index) -> pd.Index:
    """Some tabulators add a number to a candidate's name, and not always the same one."""
    texts = labels.astype(str)
    bare = texts.str.replace(_CANDIDATE_NUMBER, "", regex=True)
    return bare if bare.has_duplicates else labels
