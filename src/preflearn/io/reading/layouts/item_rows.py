"""A row for each item and a column for each task or judge, as in a table of benchmark results."""

import re
from collections.abc import Iterator
from itertools import compress

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Preferences, Rankings, Ratings, tables
from preflearn.errors import DataError, Remedy, listed, quoted
from preflearn.io.reading.items import item_column
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.wide.rank_patterns import are_mostly_ranks, are_plainly_ranks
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
from preflearn.io.reading.roles import Roles, names_an_item, names_ids, nouns
from preflearn.io.reading.table import codes_of

_MODELS = nouns("model models method system algorithm classifier llm")
# Headings of what describes an item, or sums up its results.
_NO_TASK = re.compile(
    r"(?<![a-z])(avg|average|mean|median|overall|total|sum|rank|ranking|params?|parameters|size|"
    r"year|date|cost|price|votes|likes|downloads|std|stdev|sd|stderr|se|ci|tokens|dimensions?|"
    r"length|count|flops|memory|context|n)(?![a-z])|^#$|^unnamed"
)
_LOWER_IS_BETTER = re.compile(
    r"↓|(?<![a-z])(error|err|loss|wer|cer|rmse|mse|mae|perplexity|ppl|latency|time|fid)(?![a-z])"
)
_FULL_MARKS = 100
_FEWEST_GUESSED = 3
# A task whose order is so far from the others' may be one on which lower is better.
_OPPOSED = -0.5
_FEWEST_ITEMS_TO_OPPOSE = 8


def _propose(roles: Roles) -> Iterator[Proposal]:
    table = roles.table.sample()
    asked = roles.options.items_in_rows
    if "assessor" in roles.given:
        return
    name = roles.take("item", _MODELS)
    if asked and name is None:
        texts = [name for name in roles.free() if not is_numeric(table, name)]
        name = roles.taken["item"] = next(iter(texts), table.names[0])
    if name is None or (table.survey and not asked):
        return
    is_chosen = bool(roles.listed)
    roles.listed = roles.listed or _tasks(roles)
    if asked or (len(roles.listed) > 1 and not is_chosen and _are_results(roles)):
        yield Proposal("a row for each item", Evidence.ROLES, roles, _read)


def _are_results(roles: Roles) -> bool:
    """Not so where a model is the judge, and its row ranks the items in the headings."""
    table = roles.table.sample()
    items = table.cells[roles.taken["item"]].dropna()
    is_once_each = items.nunique() >= 0.9 * len(items)
    return is_once_each and not are_mostly_ranks(matrix_of(table, roles.listed))


def _tasks(roles: Roles) -> list[str]:
    table = roles.table.sample()
    return [
        name
        for name in roles.free()
        if table.headings[name].name or not any(each.name for each in table.headings.values())
        if is_numeric(table, name) and table.cells[name].nunique() > 1
        if not names_ids(name) and not _NO_TASK.search(table.headings[name].label.casefold())
    ]


def _guess(roles: Roles) -> Iterator[Remedy]:
    """The rows may be items if a first column names them, and most others are on one scale."""
    table = roles.table.sample()
    name = table.names[0]
    is_named = names_an_item(name) or not (roles.find("assessor") or names_ids(name))
    if not is_named or is_numeric(table, name) or not table.cells[name].is_unique:
        return
    tasks = _tasks(roles)
    if len(tasks) < max(_FEWEST_GUESSED, len(table.names) / 2):
        return
    numbers = matrix_of(table, tasks)
    if like_scales(numbers).all() and not are_mostly_ranks(numbers):
        yield Remedy(f"if each column scores the items in {quoted(name)}", items_in_rows=True)


def _read(roles: Roles) -> Preferences:
    table = roles.table
    options = roles.options
    if not roles.listed:
        raise DataError(f"No column of numbers scores the items in {quoted(roles.taken['item'])}.")
    table.drop_empty(roles.listed)
    column, items = item_column(roles)
    tables.refuse(column.duplicated().to_numpy(), column, "{} has more than one row.")
    tasks = _on_one_scale(roles)
    table.notes.append(f"The rows are the items, and each of {listed(tasks, 3)} is an assessor.")
    if others := [name for name in roles.free() if is_numeric(table.sample(), name)]:
        table.notes.append(f"These columns were not taken for results: {listed(others)}.")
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
    """Unless the user chose them, the columns that are of a size with most others."""
    if roles.options.column_entries and roles.options.items_in_rows:
        return roles.listed
    alike = like_scales(matrix_of(roles.table.sample(), roles.listed))
    roles.listed = list(compress(roles.listed, alike))
    return roles.listed


def _positions(roles: Roles, tasks: list[str]) -> Array:
    """Items by tasks, with lower better. A heading such as "WER" or "FID ↓" turns its column."""
    table = roles.table
    numbers = matrix_of(table.sample(), tasks)
    turned = [name for name in tasks if _LOWER_IS_BETTER.search(name.casefold())]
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
    if are_plainly_ranks(numbers.T):
        return "lower"
    is_model = roles.keys[roles.taken["item"]] in _MODELS
    if roles.options.better is None and not (is_model and np.nanmax(numbers) <= _FULL_MARKS):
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
