"""The data inside a saved fit. The names here are part of the saved format.

Further columns may hold personal data, so only those that are used or asked for are stored.
"""

from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any

import pandas as pd

from preflearn.data import Choices, Clicks, Comparisons, Dataset, Preferences, Rankings, Ratings
from preflearn.data.attributes import Attribute
from preflearn.data.comparisons import OPTIONAL_ARRAYS
from preflearn.data.labels import several
from preflearn.data.overlap import time_spans
from preflearn.errors import DataError, listed, quoted, suggestion

_SHARED = (
    *("items", "assessors", "anonymous", "assessor_codes", "counts"),
    *("time", "covariates", "notes", "row_numbers"),
)
_KINDS: dict[str, tuple[type[Preferences], tuple[str, ...]]] = {
    "rankings": (Rankings, ("offsets", "entries", "places", "unranked", "has_ties")),
    "comparisons": (Comparisons, ("winners", "losers", "ties", "first", "derived")),
    "choices": (
        Choices,
        ("offsets", "entries", "values", "best", "worst", "attributes", "table_rows"),
    ),
    "ratings": (Ratings, ("item_codes", "values")),
    "clicks": (Clicks, ("item_codes",)),
}


def data_state(
    data: Dataset, columns_used: Callable[[Preferences], Collection[Hashable]]
) -> dict[str, Any]:
    """A part's `items` are None where they are those of the whole."""
    # A column that was asked for once is also stored for the batches that come later.
    kept = {name for part in data.parts for name in part.kept}
    parts = []
    for part in data.parts:
        spans = time_spans(part)
        if not part.was_saved:
            part = _with_only(part, kept.union(columns_used(part)))
        kind = next(kind for kind, (cls, _) in _KINDS.items() if isinstance(part, cls))
        state = {name: getattr(part, name) for name in _SHARED + _KINDS[kind][1]}
        if isinstance(part, Comparisons):
            state["optional"] = {name: getattr(part, name) for name in OPTIONAL_ARRAYS}
        if part.items is data.items:
            state["items"] = None
        parts.append(
            {"kind": kind, **state, "kept": part.kept, "spans": spans, "weights": part.weights}
        )
    return {"items": data.items, "parts": parts, "errors_by": data.errors_by}


def restored_data(state: dict[str, Any]) -> Dataset:
    parts = []
    for saved in state["parts"]:
        cls, own = _KINDS[saved["kind"]]
        attributes = {name: saved[name] for name in _SHARED + own}
        part = cls.assemble(**attributes, **saved.get("optional", {}))
        part.items = state["items"] if saved["items"] is None else saved["items"]
        part.was_saved = True
        part.kept = saved.get("kept", ())
        part.spans = saved.get("spans")
        part.weights = saved.get("weights")
        if isinstance(part, Choices):
            part.attributes = tuple(Attribute(*each) for each in saved["attributes"])
        parts.append(part)
    # Format 1 took every row to be independent.
    return Dataset(parts, state["items"]).with_errors_by(state.get("errors_by", ()))


def columns_to_keep(data: Dataset, keep: Iterable[Hashable]) -> list[Hashable]:
    """The further columns that a user's `keep` names. An unknown name is an error."""
    columns = {name: name for part in data.parts for name in part.further_columns}
    # The file's own heading for the times, the assessors and so on.
    roles = {heading: role for part in data.parts for role, heading in part.headings.items()}
    known = roles | columns
    in_any_case = {str(heading).casefold(): name for heading, name in known.items()}
    found = []
    for heading in several(keep):
        name = known.get(heading, in_any_case.get(str(heading).casefold()))
        if name is None:
            raise DataError(
                f"There is no column {quoted(heading)} to keep. The further columns are: "
                f"{listed(columns, 20) or 'none'}.{suggestion(heading, known)}"
                + data.parts[0].advice_on_missing_column
            )
        if name in columns:
            found.append(name)
    return found


def _with_only(part: Preferences, names: Collection[Hashable]) -> Preferences:
    time = None
    if part.time is not None and "time" in names:
        time = _without_unused_categories(part.time)
    covariates = None
    if part.covariates is not None and (wanted := part.covariates.columns.isin(names)).any():
        columns = [column for _, column in part.covariates.loc[:, wanted].items()]
        covariates = pd.concat(map(_without_unused_categories, columns), axis=1)
    return part.replace(time=time, covariates=covariates)


def _without_unused_categories(column: pd.Series) -> pd.Series:
    """A categorical column still lists the values of rows that were filtered out."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories()
    return column
