"""A row for each item and a column for each task or judge, as in a table of benchmark results."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Preferences, Rankings, Ratings, tables
from preflearn.errors import DataError, Remedy, listed, quoted
from preflearn.io.reading.items import item_column
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.contests import CONTESTS
from preflearn.io.reading.layouts.results import (
    FULL_MARKS,
    are_marks,
    bare,
    is_better_lower,
    note_other_numbers,
    result_columns,
)
from preflearn.io.reading.layouts.wide.rank_patterns import are_mostly_ranks, are_ranks_by_column
from preflearn.io.reading.numbers import (
    HIGHER,
    LOWER,
    is_numeric,
    like_scales,
    matrix_of,
    positions_in,
    ranked_matrix,
    ratings_in,
)
from preflearn.io.reading.options import Better
from preflearn.io.reading.roles import MODELS, TASKS, Roles, names_an_item
from preflearn.io.reading.table import Table, codes_of

_COLUMNS_OF_LABELS = 3
_LEAST_SHARE_DISTINCT = 0.9
_FEWEST_GUESSED = 3
# A task whose order is so far from the others' may be one on which lower is better.
_OPPOSED = -0.5
_FEWEST_ITEMS_TO_OPPOSE = 8


def _propose(roles: Roles) -> Iterator[Proposal]:
    table = roles.table.sample()
    asked = roles.options.items_in_rows
    if "assessor" in roles.given or (not asked and (table.survey or roles.listed)):
        return
    name = roles.find("item", MODELS) or _label_column(roles)
    if name is None or not (asked or roles.keys[name] in MODELS or names_an_item(name)):
        return
    roles.taken["item"] = name
    roles.table = bare(table)
    roles.listed = roles.listed or result_columns(roles)
    if asked or (len(roles.listed) > 1 and _are_results(roles)):
        yield Proposal("a row for each item", Evidence.ROLES, roles, _read)


def _label_column(roles: Roles) -> str | None:
    """The first column of text, or else the first of all."""
    table = roles.table.sample()
    names = roles.free()[:_COLUMNS_OF_LABELS]
    texts = [name for name in names if not is_numeric(table, name)]
    return next(iter(texts or names), None)


def _are_results(roles: Roles) -> bool:
    """Not so where a model is the judge, and its row ranks the items in the headings."""
    name = roles.taken["item"]
    numbers = matrix_of(roles.table.sample(), roles.listed)
    if roles.keys[name] not in MODELS:
        return are_ranks_by_column(numbers)
    return _share_distinct(roles, name) >= _LEAST_SHARE_DISTINCT and not are_mostly_ranks(numbers)


def _share_distinct(roles: Roles, name: str) -> float:
    return float(1 - _full_labels(roles, roles.table.sample(), name).duplicated().mean())


def _full_labels(roles: Roles, table: Table, name: str) -> pd.Series:
    """A name that recurs gains the text beside it, such as the data that a model was trained on."""
    labels = table.labels(name).astype(object)
    after = table.names[table.names.index(name) + 1 :][:1]
    if labels.is_unique or not after or is_numeric(table, after[0]):
        return labels
    # Then the rows are a model's results on one task each.
    if roles.keys[after[0]] in TASKS or after[0] in roles.given.values():
        return labels
    full = labels.astype(str) + " (" + table.labels(after[0]).astype(str) + ")"
    return labels.mask(labels.duplicated(keep=False) & labels.notna() & full.notna(), full)


def _guess(roles: Roles) -> Iterator[Remedy]:
    """The rows may be items if a first column names them, and most others are on one scale."""
    table = roles.table = bare(roles.table.sample())
    name = _label_column(roles)
    if name is None or name == roles.find("time") or table.survey:
        return
    if roles.keys[name] in CONTESTS and not names_an_item(name):
        return
    if is_numeric(table, name) or _share_distinct(roles, name) < 1:
        return
    if not names_an_item(name) and (roles.find("assessor") or roles.keys[name].endswith("id")):
        return
    tasks = result_columns(roles)
    if len(tasks) < max(_FEWEST_GUESSED, len(table.names) / 2):
        return
    numbers = matrix_of(table, tasks)
    if like_scales(numbers).all() and _overlap(numbers) and not are_mostly_ranks(numbers):
        yield Remedy(f"if each column scores the items in {quoted(name)}", items_in_rows=True)


def _overlap(numbers: Array) -> bool:
    """Whether nearly all columns reach into the middle column's range, as measurements do not."""
    lowest = np.nanmin(numbers, axis=0)
    highest = np.nanmax(numbers, axis=0)
    apart = (lowest > np.median(highest)) | (highest < np.median(lowest))
    return bool(
        apart.mean() < 0.2 and not ((lowest == 0) & (highest == 1) & (highest.max() > 1)).any()
    )


def _read(roles: Roles) -> Preferences:
    table = roles.table = bare(roles.table)
    options = roles.options
    if not roles.listed:
        raise DataError(f"No column of numbers scores the items in {quoted(roles.taken['item'])}.")
    table.drop_empty(roles.listed)
    name = roles.taken["item"]
    table.replace(name, _full_labels(roles, table, name).astype("category"))
    column, items = item_column(roles)
    tables.refuse(column.duplicated().to_numpy(), column, "{} has more than one row.")
    tasks = _on_one_scale(roles)
    table.notes.append(f"The rows are the items, and each of {listed(tasks, 3)} is an assessor.")
    note_other_numbers(roles)
    codes = codes_of(column)
    data: Preferences
    if options.kind == "ratings":
        numbers = ratings_in(roles, tasks).T
        who, rows = np.nonzero(~np.isnan(numbers))
        long = {"assessor": np.array(tasks)[who], "item": items[codes[rows]]}
        data = Ratings(long | {"rating": numbers[who, rows]}, items)
    else:
        positions = _positions(roles, tasks).T
        ranked = ranked_matrix(positions, np.broadcast_to(codes, positions.shape))
        data = Rankings.from_rows(ranked, items, options.unranked or "unseen", assessors=tasks)
    # The other columns describe items, and the rows of the data are not the file's.
    roles.listed = [name for name in table.names if name not in roles.taken.values()]
    table.rows = None
    return data


def _on_one_scale(roles: Roles) -> list[str]:
    """Unless the user chose them, the columns that could be marks, or are like most others."""
    if roles.options.column_entries and roles.options.items_in_rows:
        return roles.listed
    numbers = matrix_of(roles.table.sample(), roles.listed)
    alike = like_scales(numbers) | (np.nanmax(numbers, axis=0) <= FULL_MARKS)
    roles.listed = list(compress(roles.listed, alike))
    return roles.listed


def _positions(roles: Roles, tasks: list[str]) -> Array:
    """Items by tasks, with lower better. A heading such as "WER" or "FID ↓" turns its column."""
    table = roles.table
    turned = [name for name in tasks if is_better_lower(name)]
    numbers = matrix_of(table.sample(), [name for name in tasks if name not in turned])
    positions = positions_in(roles, tasks, _usual_direction(roles, numbers), "a rating")
    if roles.options.better is not None or roles.better == "lower":
        table.notes.append(f"{str(roles.better).capitalize()} numbers are better.")
        return positions
    positions[:, np.isin(tasks, turned)] *= -1
    but = f", except in {listed(turned, 3)}" if turned else ""
    table.notes.append(f"Higher numbers are better{but}.")
    _check_none_opposed(roles, tasks, positions)
    return positions


def _usual_direction(roles: Roles, numbers: Array) -> Better:
    """Ranks are told by their pattern, and models' scores out of 1 or 100 by their range."""
    if not numbers.size or are_ranks_by_column(numbers):
        return "lower"
    is_model = roles.keys[roles.taken["item"]] in MODELS
    if roles.options.better is None and not (is_model and are_marks(numbers)):
        error = DataError("The file does not say whether higher or lower numbers are better.")
        raise error.trying(HIGHER, LOWER)
    return "higher"


def _check_none_opposed(roles: Roles, tasks: list[str], positions: Array) -> None:
    if len(positions) < _FEWEST_ITEMS_TO_OPPOSE or len(tasks) < _FEWEST_GUESSED:
        return
    ranks = pd.DataFrame(positions, columns=tasks).rank(pct=True)
    with np.errstate(all="ignore"):
        agreement = ranks.corrwith(ranks.mean(axis=1))
    is_opposed = (agreement < _OPPOSED) & (ranks.count() >= _FEWEST_ITEMS_TO_OPPOSE)
    if opposed := list(compress(tasks, is_opposed)):
        rest = roles.entry_for(list(compress(tasks, ~is_opposed)))
        raise DataError(
            f"In {listed(opposed, 3)} the order is against the other columns', so lower may be "
            "better there."
        ).trying(Remedy("to read only these", items_in_rows=True, columns=rest), HIGHER)


LAYOUT = Layout(
    _propose,
    Evidence.ROLES,
    kinds=["rankings", "ratings"],
    roles=["item", "label"],
    options=["columns", "items_in_rows"],
    guess=_guess,
)
