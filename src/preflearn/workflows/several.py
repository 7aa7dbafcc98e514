"""What results with a fit for each of several groups share: the groups, the clock and the file."""

from collections.abc import Callable, Hashable, Iterable, Sequence, Sized
from functools import partial
from typing import Any

import pandas as pd

from preflearn.data import Preferences, Ratings, tables
from preflearn.deadline import INTERRUPTED, Deadline
from preflearn.errors import DataError, NotConverged, listed, quoted, suggestion
from preflearn.files import FilePath
from preflearn.inference.settings import Changes
from preflearn.results import Fit


def rows_to_group(data: Preferences, by: object) -> Preferences:
    """Ratings as they were given: one person's ratings of an item in two groups are no repeat."""
    if not isinstance(data, Ratings) or data.unmerged is None:
        return data
    is_for_merged_rows = not isinstance(by, str) and isinstance(by, Sized) and len(by) == len(data)
    return data if is_for_merged_rows else data.unmerged


def column_of_groups(data: Preferences, by: object, usual_name: str) -> tuple[str, pd.Series]:
    """The name and the values of `by`, which is words from a heading or a value for each row."""
    if not isinstance(by, str):
        # A column of pandas or of Polars has a name.
        return str(getattr(by, "name", None) or usual_name), tables.beside(by, "by", len(data))
    columns = data.further_columns
    if not data.anonymous:
        columns["assessor"] = pd.Series(data.assessors[data.assessor_codes])
    words = by.strip().casefold()
    found: list[Hashable] = (
        [name for name in columns if name == by]
        or [name for name in columns if str(name).strip().casefold() == words]
        or [name for name in columns if words in str(name).casefold()]
    )
    if len(found) == 1:
        return str(found[0]), columns[found[0]]
    if found:
        raise DataError(f"{quoted(by)} could be any of {listed(found)}. Give the whole name.")
    others = f"There are {listed(columns, 12)}." if columns else "There is no further column."
    raise DataError(
        f"There is no column {quoted(by)}. {others}{suggestion(by, columns)}"
        + data.advice_on_missing_column
    )


def are_filled(column: pd.Series) -> pd.Series:
    return column.notna() & (column.astype(str).str.strip() != "")


def fit_until(deadline: Deadline, fitting: Callable[[], Fit]) -> Fit:
    """The fit, converged or not. An interruption ends the time of the later fits too."""
    try:
        return deadline.call(fitting)
    except NotConverged as error:
        fit: Fit = error.fit
        if fit.run.stopped == INTERRUPTED:
            deadline.stop()
        return fit


def resumed(fits: Sequence[Fit], settings: Changes) -> list[Fit]:
    """Each fit resumed, converged or not. `max_seconds` is for all of them together."""
    deadline = Deadline(fits[0].settings.changed(settings).max_seconds)
    found = []
    for number, fit in enumerate(fits):
        own = settings.copy()
        if (seed := settings.get("seed")) is not None:
            own["seed"] = seed + number
        found.append(fit_until(deadline, partial(fit.resume, **own)))
    return found


def save(
    path: FilePath, tag: str, fits: Iterable[Fit], state: dict[str, Any], keep: Iterable[Hashable]
) -> None:
    from preflearn.io.archive import write_archive

    keep = keep if isinstance(keep, str) else list(keep)
    contents = [fit.saved_content(keep) for fit in fits]
    write_archive(path, {"result": tag, "fits": contents, "state": state})
