"""Which rows belong together, and so are not independent evidence.

One person's answers go together, and so do the votes on one prompt. Each such set of rows is a
*unit*, and uncertainty is that of having drawn these units and not others.
"""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Clicks, Comparisons, Dataset, Preferences, Ratings
from preflearn.data.once import once
from preflearn.data.orders import as_rankings
from preflearn.data.spellings import keyword
from preflearn.errors import DataError, counted, listed, quoted, suggestion

ASSESSOR = "assessor"
# The headings of what a vote was about, the likeliest first. An id comes before the text, which a
# saved fit then need not store.
_SUBJECTS = (
    *("promptid", "prompt", "prompttext", "questionid", "qid", "question", "questiontext"),
    *("queryid", "query", "instructionid", "instruction", "problemid", "problem"),
    *("conversationid", "exampleid", "instanceid", "docid", "documentid"),
)


class Units(NamedTuple):
    """One way in which rows belong together.

    Attributes:
        name: `ASSESSOR`, or the heading of a further column.
        codes: For each part of the data, each row's unit, from 0 up.
        people: For each code, how many units have it: a row that several people gave has one.
    """

    name: Hashable
    codes: tuple[Array, ...]
    people: Array

    @property
    def n_units(self) -> int:
        return int(self.people.sum())

    def describe(self) -> str:
        if self.name == ASSESSOR:
            return counted(self.n_units, "assessor")
        return f"{counted(self.n_units, 'value')} of {quoted(self.name)}"


@once
def units_of(data: Dataset) -> tuple[Units, ...]:
    """By the data's `errors_by`, or else as their columns suggest. Empty if all rows are apart."""
    if data.errors_by is None:
        subjects = (_by_column(data, name) for name in _subject_columns(data))
        drawn = (units for units in subjects if not _numbers_pairs(data, units))
        return (*_first_that_joins(data, [_by_assessor(data)]), *_first_that_joins(data, drawn))
    named = [_named(data, name) for name in data.errors_by]
    for units in named:
        if not _are_several(data, units):
            raise DataError(
                f"errors_by needs at least two units, and all the rows that count have the same "
                f"{quoted(units.name)}."
            )
    return tuple(units for units in named if _joins_rows(data, units))


def answer_units(data: Dataset, *, or_each_person: bool = False) -> tuple[Units, ...]:
    """The units for a likelihood, to which a ranking is one answer however it is written.

    The codes are for the rows of `as_answers`.

    Args:
        or_each_person: If all answers are apart, take the assessors, unless `errors_by` is empty.
    """
    answers = as_answers(data)
    found = tuple(
        units
        for units in units_of(answers)
        if units.name != ASSESSOR or units.n_units < sum(map(_count_answers, answers.parts))
    )
    if found or not or_each_person or data.errors_by == ():
        return found
    people = _by_assessor(answers)
    return (people,) if _are_several(answers, people) else ()


def weighted_units(data: Dataset) -> tuple[Units, ...]:
    """Each person alone, for the rows of `as_answers`, where only her weight calls for a unit.

    The effective number of people says how precise a weighted sample is only if the weights are
    unrelated to the answers. How the people vary says so in any case.
    """
    if data.errors_by is not None or not data.has_unequal_weights:
        return ()
    people = _by_assessor(as_answers(data))
    return (people,) if people.n_units > 1 else ()


def as_answers(data: Dataset) -> Dataset:
    """The data as rankings and comparisons. Ratings and clicks give a ranking for each person."""
    if not any(isinstance(part, Ratings | Clicks) for part in data.parts):
        return data
    parts = [_as_answers(part, data.errors_by or ()) for part in data.parts]
    return Dataset(parts, data.items).with_errors_by(data.errors_by)


def crossed(one: Units, other: Units) -> Units:
    """Rows that are in the same unit of both kinds."""
    first = np.concatenate(one.codes).astype(np.int64)
    codes, cells = pd.factorize(first * len(other.people) + np.concatenate(other.codes))
    in_one, in_other = np.divmod(cells, len(other.people))
    ends = np.cumsum([len(each) for each in one.codes])
    people = one.people[in_one] * other.people[in_other]
    return Units((one.name, other.name), tuple(np.split(codes, ends[:-1])), people)


def are_values_of(data: Dataset, units: Units, column: Hashable) -> bool:
    """Whether one of `answer_units` and a column group the rows alike."""
    values = _by_column(as_answers(data), column)
    return values.n_units == units.n_units == crossed(units, values).n_units


def units_note(units: tuple[Units, ...]) -> str:
    """What was taken as the unit, for a user."""
    return (
        f"Rows that belong together were not counted as independent: the intervals are those of "
        f"having drawn {named_units(units)}. errors_by (--errors-by) names other units."
    )


def named_units(units: tuple[Units, ...]) -> str:
    return " and ".join(f"the {each.describe()}" for each in units)


def _as_answers(part: Preferences, columns: Iterable[Hashable]) -> Preferences:
    if not isinstance(part, Ratings | Clicks):
        return part
    # A person's ranking belongs where her first row does.
    rows = part.first_rows()
    kept = {
        name: column.iloc[rows].to_numpy()
        for name, column in part.further_columns.items()
        if name in columns
    }
    return as_rankings(part).replace(
        covariates=pd.DataFrame(kept) if kept else None, headings=part.headings
    )


def _count_answers(part: Preferences) -> int:
    if isinstance(part, Comparisons) and part.derived:
        return len(pd.unique(part.assessor_codes if part.row_numbers is None else part.row_numbers))
    return int(part.counts.sum())


def _named(data: Dataset, name: Hashable) -> Units:
    columns = {column: column for part in data.parts for column in part.further_columns}
    roles = {heading: role for part in data.parts for role, heading in part.headings.items()}
    role = (roles | columns).get(name, name)
    if role == ASSESSOR:
        return _by_assessor(data)
    if role not in columns:
        raise DataError(
            f"There is no column {quoted(name)} for errors_by. Besides {ASSESSOR!r}, the data "
            f"have: {listed(columns, 20) or 'none'}.{suggestion(name, columns)}"
            + data.parts[0].advice_on_missing_column
        )
    return _by_column(data, role)


def _by_assessor(data: Dataset) -> Units:
    if all(part.anonymous and part.counts_people for part in data.parts):
        # Joining the labels of millions of rows would take longer than the fit.
        starts = np.cumsum([0, *map(len, data.parts)])
        codes = (
            start + part.assessor_codes for start, part in zip(starts, data.parts, strict=False)
        )
        return Units(ASSESSOR, tuple(codes), np.concatenate([part.people for part in data.parts]))
    numbered = enumerate(data.parts)
    codes = (data.assessor_codes(number)[part.assessor_codes] for number, part in numbered)
    return Units(ASSESSOR, tuple(codes), data.people)


def _by_column(data: Dataset, name: Hashable) -> Units:
    """A row without a value is a unit of its own."""
    columns = [
        part.further_columns.get(name, pd.Series(np.nan, range(len(part)))) for part in data.parts
    ]
    if len(columns) > 1 or columns[0].dtype == object:
        # One batch may have numbers where another, from a file, has their text; and a prompt may
        # be a list of messages.
        columns = [column.astype(str).where(column.notna()) for column in columns]
    cells = pd.concat(columns, ignore_index=True)
    codes, values = pd.factorize(cells.mask(cells == ""))
    alone = codes < 0
    codes[alone] = len(values) + np.arange(alone.sum())
    ends = np.cumsum([len(part) for part in data.parts])
    counts = np.concatenate([part.people for part in data.parts])
    people = np.append(np.ones(len(values), dtype=np.int64), counts[alone])
    return Units(name, tuple(np.split(codes, ends[:-1])), people)


def _subject_columns(data: Dataset) -> list[Hashable]:
    headings = {keyword(name): name for part in data.parts for name in part.further_columns}
    return [headings[subject] for subject in _SUBJECTS if subject in headings]


def _first_that_joins(data: Dataset, candidates: Iterable[Units]) -> list[Units]:
    """A single judge, or a single prompt, is no unit: the answer is then about that one."""
    for units in candidates:
        if _are_several(data, units) and _joins_rows(data, units):
            return [units]
    return []


def _are_several(data: Dataset, units: Units) -> bool:
    """Whether more than one unit has any weight."""
    has_weight = np.zeros(len(units.people), dtype=bool)
    for part, codes in zip(data.parts, units.codes, strict=True):
        has_weight[codes[part.row_weights > 0]] = True
    return bool(units.people[has_weight].sum() > 1)


def _numbers_pairs(data: Dataset, units: Units) -> bool:
    """Whether each unit is one pair and each pair one unit, as a survey's fixed questions are."""
    pairs = []
    for part in data.parts:
        if not isinstance(part, Comparisons):
            return False
        items = data.item_codes(part).astype(np.int64)
        winners = items[part.winners]
        losers = items[part.losers]
        pairs.append(np.minimum(winners, losers) * len(data.items) + np.maximum(winners, losers))
    of_rows = np.concatenate(pairs)
    codes = np.concatenate(units.codes)
    of_units = np.empty(len(units.people), dtype=np.int64)
    of_units[codes] = of_rows
    return bool((of_units[codes] == of_rows).all()) and pd.Index(of_units).is_unique


def _joins_rows(data: Dataset, units: Units) -> bool:
    """Whether some unit has more than one answer."""
    if units.name == ASSESSOR:
        return len(units.people) < sum(map(len, data.parts)) or any(
            part.repeats.max(initial=0) > 1 for part in data.parts
        )
    return units.n_units < data.size
