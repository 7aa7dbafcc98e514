"""What the data of every layout get: the time, covariates, notes and row numbers."""

import unicodedata

import pandas as pd

from preflearn.data import Comparisons, Preferences, Ratings
from preflearn.errors import counted, listed, quoted
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import Table
from preflearn.io.reading.values import as_text
from preflearn.io.reading.weights import notes_on_unused_weights

_MOST_LABELS_COMPARED = 5000


def add_context(data: Preferences, roles: Roles) -> None:
    """Complete the data that a layout made, in place."""
    table = roles.table
    if isinstance(data, Ratings) and data.unmerged is not None:
        add_context(data.unmerged, roles)
    if table.spelled is not None:
        if roles.options.items is None and data.items.dtype.kind == "i":
            data.items = as_text(data.items)
        if not data.anonymous and data.assessors.dtype.kind == "i":
            data.assessors = as_text(data.assessors)
    _add_columns(data, table, roles)
    data.headings = dict(roles.taken)
    data.notes = (*table.notes, *_last_notes(data, table, roles), *data.notes)


def _add_columns(data: Preferences, table: Table, roles: Roles) -> None:
    """The columns that are left become the time and the covariates."""
    # Repeated ratings may have been merged.
    kept = slice(None) if data.row_numbers is None else data.row_numbers - 1
    if data.time is None and isinstance(data, Comparisons):
        roles.take("time")
    if data.time is None and (name := roles.taken.get("time")):
        data.time = table.time(name).iloc[kept].reset_index(drop=True).rename("time")
    names = [
        name
        for name in roles.unused()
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
