"""Which rows belong together, and so are not independent evidence.

One person's answers go together, and so do the votes on one prompt. Each such set of rows is a
*unit*, and uncertainty is that of having drawn these units and not others.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.dataset import Dataset
from preflearn.data.once import once
from preflearn.data.spellings import keyword
from preflearn.errors import DataError, counted, listed, quoted, suggestion

ASSESSOR = "assessor"
# The headings of what a vote was about, the likeliest first. Each may also end in "id".
_SUBJECTS = ("prompt", "question", "query", "instruction")


class Units(NamedTuple):
    """One way in which rows belong together.

    Attributes:
        name: `ASSESSOR`, or the heading of a further column.
        codes: For each part of the data, each row's unit, from 0 to `n_units` - 1.
    """

    name: Hashable
    codes: tuple[Array, ...]
    n_units: int

    def describe(self) -> str:
        if self.name == ASSESSOR:
            return counted(self.n_units, "assessor")
        return f"{counted(self.n_units, 'value')} of {quoted(self.name)}"


@once
def units_of(data: Dataset) -> tuple[Units, ...]:
    """By the data's `errors_by`, or else as their columns suggest. Empty if all rows are apart."""
    if data.errors_by is None:
        found = [_by_assessor(data), *(_by_column(data, name) for name in _subject_columns(data))]
        found = [units for units in found if units.n_units > 1 and _joins_rows(data, units)]
        # Two headings for the subject, such as its id and its text, say the same.
        subjects = [units for units in found if units.name != ASSESSOR]
        return (*(units for units in found if units.name == ASSESSOR), *subjects[:1])
    named = [_named(data, name) for name in data.errors_by]
    for units in named:
        if units.n_units < 2:
            raise DataError(f"errors_by needs at least two units, and there is {units.describe()}.")
    return tuple(units for units in named if _joins_rows(data, units))


def units_note(units: tuple[Units, ...]) -> str:
    """What was taken as the unit, for a user."""
    sources = " and the ".join(each.describe() for each in units)
    return (
        f"Rows that belong together were not counted as independent: the intervals are those of "
        f"having drawn the {sources}. errors_by (--errors-by) names other units."
    )


def _named(data: Dataset, name: Hashable) -> Units:
    columns = {column: column for part in data.parts for column in part.further_columns}
    roles = {heading: role for part in data.parts for role, heading in part.headings.items()}
    role = (roles | columns).get(name, name)
    if role == ASSESSOR:
        if all(part.anonymous and part.counts_people for part in data.parts):
            return _by_assessor(data)._replace(n_units=int(data.people.sum()))
        return _by_assessor(data)
    if role not in columns:
        raise DataError(
            f"There is no column {quoted(name)} for errors_by. Besides {ASSESSOR!r}, the data "
            f"have: {listed(columns, 20) or 'none'}.{suggestion(name, columns)}"
            + data.parts[0].advice_on_missing_column
        )
    return _by_column(data, role)


def _by_assessor(data: Dataset) -> Units:
    """A row that several people gave has one code, and is still several units."""
    if all(part.anonymous and part.counts_people for part in data.parts):
        # Joining the labels of millions of rows would take longer than the fit.
        starts = np.cumsum([0, *map(len, data.parts)])
        codes = (
            start + part.assessor_codes for start, part in zip(starts, data.parts, strict=False)
        )
        return Units(ASSESSOR, tuple(codes), int(starts[-1]))
    numbered = enumerate(data.parts)
    codes = (data.assessor_codes(number)[part.assessor_codes] for number, part in numbered)
    return Units(ASSESSOR, tuple(codes), len(data.assessors))


def _by_column(data: Dataset, name: Hashable) -> Units:
    """A row without a value is a unit of its own."""
    columns = [
        part.further_columns.get(name, pd.Series(np.nan, range(len(part)))) for part in data.parts
    ]
    if len(columns) > 1:
        # One batch may have numbers where another, from a file, has their text.
        columns = [column.astype(str).where(column.notna()) for column in columns]
    codes, values = pd.factorize(pd.concat(columns, ignore_index=True))
    alone = codes < 0
    codes[alone] = len(values) + np.arange(alone.sum())
    ends = np.cumsum([len(part) for part in data.parts])
    return Units(name, tuple(np.split(codes, ends[:-1])), len(values) + int(alone.sum()))


def _subject_columns(data: Dataset) -> list[Hashable]:
    headings = {
        keyword(name).removesuffix("id"): name
        for part in data.parts
        for name in part.further_columns
    }
    return [headings[subject] for subject in _SUBJECTS if subject in headings]


def _joins_rows(data: Dataset, units: Units) -> bool:
    """Whether some unit has more than one answer."""
    if units.name == ASSESSOR:
        return units.n_units < sum(map(len, data.parts)) or any(
            part.repeats.max() > 1 for part in data.parts
        )
    return units.n_units < data.size
