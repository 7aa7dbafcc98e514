"""Format, then layout, then what every kind shares: time, covariates, notes and row numbers."""

import unicodedata
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from preflearn.data import Clicks, Comparisons, Preferences, Rankings, Ratings
from preflearn.errors import DataError, RowError, counted, listed, quoted
from preflearn.io.reading.long_rows import read_long_rows
from preflearn.io.reading.opening import ballots_of, open_source, table_of
from preflearn.io.reading.options import ReadOptions, option, refuse_option
from preflearn.io.reading.pairs import read_pairs
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.source import Origin, path_of
from preflearn.io.reading.table import Table
from preflearn.io.reading.values import as_text
from preflearn.io.reading.weights import add_weights, notes_on_unused_weights
from preflearn.io.reading.wide_rows import read_wide_rows

if TYPE_CHECKING:
    from preflearn.inference.executors import Workers

_CLASSES: dict[str, type[Preferences]] = {
    "rankings": Rankings,
    "orderings": Rankings,
    "comparisons": Comparisons,
    "ratings": Ratings,
    "clicks": Clicks,
}
_MOST_LABELS_COMPARED = 5000


def read_file(
    origin: Origin,
    options: ReadOptions,
    threads: int | None = None,
    executor: "Workers | None" = None,
) -> Preferences:
    """What `read` does, with its options in one object."""
    path = path_of(origin)
    if path is not None and path.is_dir():
        refuse_option("sheet", options.sheet, "workbooks")
        refuse_option("encoding", options.encoding, "text files")
        from preflearn.io.reading.folders import read_folder

        counted_rows = read_folder(path, options, threads, executor)
        _check_options(counted_rows, options)
        return counted_rows
    source = open_source(origin, options)
    try:
        data = ballots_of(source, options)
        if data is None:
            table = table_of(source, options)
            data = read_table(table, Roles(table, options), options)
    except RowError as error:
        space = "\n" if "\n" in error.cause else " "
        cause = f"{error.cause}{space}(Row 1 is the first row of data.)"
        raise RowError(error.rows, cause, error.column) from None
    _check_options(data, options)
    return data


def read_table(table: Table, roles: Roles, options: ReadOptions) -> Preferences:
    """The data in a table. Afterwards `roles` says which columns held them."""
    try:
        data = _read_layout(table, roles, options)
        add_weights(data, table, roles, options)
    except RowError as error:
        rows = error.rows if table.rows is None else np.unique(table.rows[np.array(error.rows) - 1])
        column = error.column
        if column not in table.headings:
            column = roles.taken.get(str(column), column)
        raise RowError(rows, error.cause, column) from None
    if unused := roles.given.keys() - roles.taken.keys() - {"ranking", "time", "segment"}:
        raise ValueError(f"The role {listed(sorted(unused))} has no use in {data.describe()}.")
    if table.spelled is not None:
        if options.items is None and data.items.dtype.kind == "i":
            data.items = as_text(data.items)
        if not data.anonymous and data.assessors.dtype.kind == "i":
            data.assessors = as_text(data.assessors)
    _add_context(data, table, roles)
    data.headings = dict(roles.taken)
    data.notes = (*table.notes, *_last_notes(data, table, roles), *data.notes)
    return data


def _read_layout(table: Table, roles: Roles, options: ReadOptions) -> Preferences:
    data: Preferences | None = None
    # These options pick the columns of a table with a row for each assessor.
    by_rows = not roles.listed and options.question is None and "ranking" not in roles.given
    if by_rows and options.kind in (None, "comparisons"):
        data = read_pairs(table, roles, options)
    if options.kind != "comparisons":
        if data is None and by_rows and not table.survey:
            data = read_long_rows(table, roles, options)
        if data is None:
            data = read_wide_rows(table, roles, options)
    if data is None:
        raise DataError(
            f"No {options.kind or 'preferences'} were found in the columns "
            f"{listed(table.names, 12)}. Name the roles of the columns, as in "
            f"{option('columns', 'winner=NAME,loser=NAME')}; other layouts take a, b and outcome, "
            "or assessor, item and rank or rating. If each row lists items, best first, add "
            f"{option('kind', 'orderings')}; if it has a rating for each item, --kind ratings."
        )
    return data


def _add_context(data: Preferences, table: Table, roles: Roles) -> None:
    """The columns that are left become the time and the covariates."""
    # Repeated ratings may have been merged.
    kept = slice(None) if data.row_numbers is None else data.row_numbers - 1
    if data.time is None and isinstance(data, Comparisons):
        roles.take("time")
    if data.time is None and (name := roles.taken.get("time")):
        data.time = table.time(name).rename("time")
    names = [
        name
        for name in roles.free()
        if table.headings[name].name or table.cells[name].notna().any()
    ]
    if "segment" in roles.given:
        names.insert(0, roles.given["segment"])
    if names:
        columns = pd.DataFrame({name: table.covariate(name) for name in names}, copy=False)
        data.covariates = columns.iloc[kept].reset_index(drop=True)
    if table.rows is not None:
        data.row_numbers = table.rows[kept]


def _last_notes(data: Preferences, table: Table, roles: Roles) -> list[str]:
    notes = []
    if roles.taken:
        parts = (
            role if role == name else f"{role}={quoted(name)}" for role, name in roles.taken.items()
        )
        notes.append(f"Columns: {', '.join(parts)}.")
    if data.covariates is not None:
        notes.append(f"Covariates: {listed(data.covariates.columns, 4)}.")
    notes += notes_on_unused_weights(roles)
    if table.n_empty:
        notes.append(f"Left out {counted(table.n_empty, 'empty row')}.")
    for labels in (data.items, data.assessors):
        if alike := _look_alikes(labels):
            notes.append(f"These look alike, but were kept apart: {listed(alike)}.")
    return notes


def _look_alikes(labels: pd.Index) -> list[str]:
    """Labels that differ only as typing does: in letter case, spaces or a full stop."""
    if len(labels) > _MOST_LABELS_COMPARED or not pd.api.types.is_string_dtype(labels):
        return []
    groups: dict[str, list[str]] = {}
    for label in labels.tolist():
        key = "".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        groups.setdefault(key, []).append(label)
    return [label for group in groups.values() if len(group) > 1 for label in group]


def _check_options(data: Preferences, options: ReadOptions) -> None:
    """Refuse an option that the data make meaningless."""
    if options.kind is not None and not isinstance(data, _CLASSES[options.kind]):
        raise DataError(f"The file holds {data.describe()}, not {options.kind}.")
    if not isinstance(data, Comparisons):
        refuse_option("drop_unknown", options.drop_unknown, "comparisons")
    implied = "below" if isinstance(data, Clicks) else "unseen"
    if not isinstance(data, Rankings) and options.unranked != implied:
        refuse_option(
            "unranked", options.unranked, f"rankings, and the file holds {data.describe()}"
        )
