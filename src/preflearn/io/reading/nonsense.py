"""Readings that cannot be what the file means, whatever the layout and the options."""

import re

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Preferences, Rankings, Ratings
from preflearn.data.interactions import Interactions
from preflearn.errors import DataError, Remedy, listed, quoted, typed
from preflearn.io.reading.numbers import are_timestamps, like_scales, matrix_of
from preflearn.io.reading.roles import Roles, is_usual_name, names_ids, numbered_noun
from preflearn.io.reading.table import Table

# What stands in a cell in place of an item. Among rankings and comparisons, NA is a label.
_MARKERS = ("undervote", "overvote", "skipped", "NULL", "\\N", "undefined", "#N/A", "(null)")
_MARKERS_IN_LOGS = (*_MARKERS, "NA", "N/A", "NaN")
_SPELLINGS = (str, str.lower, str.upper, str.capitalize)
# What stands in place of a rating, if all the others are small.
_CODES_FOR_MISSING = (-999, -99, -9, -1, 99, 999)
_HIGHEST_RATING = 10
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?|\d\d?[/.]\d\d?[/.]\d{4}( .*)?")
_MOST_RATINGS_PER_CELL = 3
_FEWEST_ROWS_TO_RECUR = 5
# In a round of a league each team plays once, and in Python such a file may be meant for `update`.
_MOST_ROWS_IN_A_ROUND = 100
_VALUE_ROLES = ("rank", "rating", "outcome")
_JUDGES = ("assessor", "grader", "rater", "judge", "reviewer", "annotator", "evaluator", "coder")
_LONGEST_NAME = 80
_MOST_SHARE_TIED = 0.1
_LABELS_LOOKED_AT = 200


class Nonsense(DataError):
    """The table can be read in this way, but what comes out means nothing."""


def check_columns(roles: Roles) -> None:
    """Refuse ids, times and counts as items, and columns on unlike scales as their ratings."""
    if roles.listed_as == "items":
        _check_item_columns(roles)
    elif roles.listed_as == "places":
        _check_place_columns(roles)


def check_data(data: Preferences, roles: Roles) -> None:
    """Refuse a marker as an item or as a rating, and items that are never seen twice."""
    options = roles.options
    if isinstance(data, Ratings) and options.missing is None:
        _check_ratings(data.values)
    if isinstance(data, Ratings) and data.time is not None and "time" not in roles.given:
        _check_few_corrections(data, len(roles.table))
    if isinstance(data, Rankings) and data.unranked == "unseen" and data.lengths.max() < 2:
        raise Nonsense("No ranking has two items, so none is preferred to another.")
    if options.items is not None or roles.listed_as == "items":
        return
    if options.missing is None or options.missing:
        _check_markers(data)
    if not options.is_batch:
        _check_items_recur(data, len(roles.table), may_be_batch=options.is_batch is None)


def _check_item_columns(roles: Roles) -> None:
    names = roles.listed
    numbers = matrix_of(roles.table.sample(), names)
    highest = np.fmax.reduce(numbers, axis=0, initial=-np.inf)
    # An item may be called Time or Count, and then its numbers are like the others'.
    doubtful = np.array([_names_no_item(name) for name in names])
    usual = max(highest[~doubtful].max(initial=0), len(names))
    odd = (doubtful & (highest > usual)) | are_timestamps(numbers)
    if odd.any():
        name = names[int(np.argmax(odd))]
        raise Nonsense(f"{quoted(name)} holds ids, times or counts, so it is no item.")
    labels = (roles.table.headings[name].label for name in names)
    if numbered_noun(labels) in _JUDGES and not roles.options.column_entries:
        raise Nonsense(
            f"{listed(names, 3)} seem to be judges, but no column names the items that they judge. "
            "If they compare two models, add the columns model_a and model_b with their names."
        )
    if not (roles.options.kind or roles.options.column_entries):
        _check_no_outcome(roles, numbers)
    is_rated = roles.options.kind == "ratings" or roles.options.better is not None
    if is_rated and not (alike := like_scales(numbers)).all():
        raise Nonsense(
            f"{quoted(names[int(np.argmin(alike))])} is on another scale than the other columns, "
            f"so they do not rate items alike. Name those that do with {typed(columns='A,B,C')}."
        )
    options = roles.options
    if options.better and options.missing is None and options.last is None:
        _check_ratings(numbers[~np.isnan(numbers)])


def _check_no_outcome(roles: Roles, numbers: Array) -> None:
    """An item may be called Result or Score, but then its numbers are ranks with the others'."""
    headed = [
        name for name in roles.listed if any(is_usual_name(role, name) for role in _VALUE_ROLES)
    ]
    if not headed:
        return
    own = numbers[:, [roles.listed.index(headed[0])]]
    is_no_rank = ((numbers == own).sum(axis=1) > 1) | (own < 1)[:, 0]
    if is_no_rank.mean() > _MOST_SHARE_TIED:
        raise Nonsense(
            f"{quoted(headed[0])} seems to be each row's outcome, but no columns say whose it is. "
            f"Name their roles, as in {typed(columns='assessor=NAME,item=NAME,rank=NAME')}."
        )


def _check_place_columns(roles: Roles) -> None:
    """Any item may take any place, so a column whose labels no other has is something else."""
    table = roles.table.sample()
    names = roles.listed[:_LABELS_LOOKED_AT]
    labels = {name: table.labels(name).dropna().astype(str) for name in names}
    places = pd.concat([cells.drop_duplicates() for cells in labels.values()]).value_counts()
    shared = places.index[places > 1]
    odd = [
        name
        for name, cells in labels.items()
        if len(shared) and not cells.isin(shared).any() and _is_not_of_items(table, name, cells)
    ]
    if odd:
        error = Nonsense(
            f"{quoted(odd[0])} could hold ids, times or counts: none of its values is in another "
            "column of the ranking."
        )
        # Further columns about the row may stand before the first that has items.
        start = next(at for at, cells in enumerate(labels.values()) if cells.isin(shared).any())
        rest = [name for name in roles.listed[start:] if name not in odd]
        if len(rest) > 1 and not roles.options.column_entries:
            error.trying(Remedy("to read only these", columns=roles.entry_for(rest)))
        raise error


def _is_not_of_items(table: Table, name: str, cells: pd.Series) -> bool:
    if len(cells) < max(len(table), 2):
        return False
    return bool(cells.is_unique or _names_no_item(name) or _DATE.fullmatch(cells.iloc[0]))


def _names_no_item(name: str) -> bool:
    return names_ids(name) or any(is_usual_name(role, name) for role in ("time", "count"))


def _check_ratings(values: Array) -> None:
    for code in {values.min(initial=0), values.max(initial=0)}.intersection(_CODES_FOR_MISSING):
        others = values[values != code]
        # A scale such as -2 to 2 has -1 among its points, and -10 to 10 has -9.
        is_apart = (
            len(others) and np.abs(others - code).min() > 1 and (code > 0 or others.min() >= 0)
        )
        if is_apart and others.max() <= _HIGHEST_RATING and (code != -1 or others.max() > 1):
            raise Nonsense(
                f"The rating {code:g} lies apart from the others, which run from {others.min():g} "
                f"to {others.max():g}. If it is a real rating, give {typed(missing=[])}."
            ).trying(Remedy("if it means that there is none", missing=f"{code:g}"))


def _check_few_corrections(data: Ratings, n_rows: int) -> None:
    """Only a person's latest rating of an item counts, which must not cost most of the file."""
    if n_rows > max(_MOST_RATINGS_PER_CELL * len(data), _FEWEST_ROWS_TO_RECUR):
        raise Nonsense(
            f"Only {len(data):,} of {n_rows:,} ratings are an assessor's latest of an item, so the "
            f"others seem to be no corrections. If they are, give {typed(columns='time=NAME')}."
        ).trying(Remedy("to take their mean", columns="time="))


def _check_markers(data: Preferences) -> None:
    if not pd.api.types.is_string_dtype(data.items):
        return
    markers = _MARKERS_IN_LOGS if isinstance(data, Interactions) else _MARKERS
    spellings = {spell(marker) for marker in markers for spell in _SPELLINGS}
    if found := data.items[data.items.isin(spellings)].tolist():
        raise Nonsense(
            f"{listed(found)} seems to mark an empty cell, and would be read as an item. If it is "
            f"one, give {typed(missing=[])}."
        ).trying(Remedy("if it is no item", missing=",".join(found)))


def _check_items_recur(data: Preferences, n_rows: int, *, may_be_batch: bool) -> None:
    if len(data) < _FEWEST_ROWS_TO_RECUR:
        return
    lengths = [len(str(item)) for item in data.items[:_LABELS_LOOKED_AT]]
    are_texts = np.median(lengths) > _LONGEST_NAME
    if isinstance(data, Comparisons):
        # A few texts may be alike by chance.
        is_lone = data.n_items >= (0.9 if are_texts else 1) * int((data.members >= 0).sum())
    elif isinstance(data, Rankings):
        is_lone = data.n_items == len(data.entries)
    else:
        # Repeated ratings were merged, so it is the table's rows that count.
        is_lone = isinstance(data, Interactions) and data.n_items == n_rows
    if not is_lone or (isinstance(data, Comparisons | Rankings) and data.counts.max() > 1):
        return
    if isinstance(data, Interactions) and data.n_assessors == 1:
        raise Nonsense("These are one person's answers, and no item occurs twice.")
    if may_be_batch and not are_texts and len(data) <= _MOST_ROWS_IN_A_ROUND:
        return
    hint = (
        "They seem to be texts. To compare their writers, name the columns that hold those."
        if are_texts
        else f"If the file is a part of the data, list all the items with {typed(items='A,B')}."
    )
    raise Nonsense(f"No item occurs twice, so there is no order to learn. {hint}")
