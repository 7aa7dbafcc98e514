"""What describes the alternatives of a choice, and how it becomes numbers.

An alternative's utility is a sum over its attributes: an amount times a utility for each unit, or
the utility of its level of a category.
"""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array, Sparse
from preflearn.data import tables
from preflearn.data.labels import item_index, positions
from preflearn.data.spellings import keyword
from preflearn.errors import DataError, listed, quoted, suggestion
from preflearn.limits import check_limit

MAX_LEVELS = 1000
# Past this many levels, each must be shown a few times on average.
_FEW_LEVELS = 30
_FEWEST_SIGHTINGS = 3
_MOST_DIGITS = 20
# Text in a smaller share of a column of numbers is a slip.
_SHARE_OF_SLIPS = 0.02
_NAMES_OF_NONE = (
    *("none", "noneofthese", "noneoftheabove", "noneofthem", "neither"),
    *("nochoice", "nobuy", "nopurchase", "optout", "outsidegood", "outsideoption"),
)


class Attribute(NamedTuple):
    """A column that describes alternatives: a category with `levels`, or else an amount."""

    name: str
    levels: tuple[str, ...] = ()

    @property
    def labels(self) -> list[str]:
        """The names of its utilities."""
        return [f"{self.name}: {level}" for level in self.levels] or [self.name]


# The alternative of taking none of those on offer has a utility, and no other attribute.
NONE = Attribute("none")


class Profiles(NamedTuple):
    """Alternative a has the utility `values[a] @ utilities[entries[a]]`, over `items`."""

    attributes: tuple[Attribute, ...]
    items: pd.Index
    entries: Array
    values: Array


def names_none(label: object) -> bool:
    """Whether a label is a usual one for taking none of the alternatives."""
    return keyword(label) in _NAMES_OF_NONE


def are_none(frame: pd.DataFrame, names: Sequence[Hashable]) -> Array:
    """The rows that are the none alternative: marked as such, named so, or without attributes."""
    marked = np.zeros(len(frame), dtype=bool)
    if NONE.name in frame:
        marked |= tables.truths(frame[NONE.name])
    if "item" in frame:
        codes, labels = pd.factorize(frame["item"])
        marked |= np.array([*map(names_none, labels), False])[codes]
    return np.asarray(marked | np.all([are_empty(frame[name]) for name in names], axis=0))


def are_empty(column: pd.Series) -> Array:
    return np.asarray(column.isna() | column.eq("").fillna(False), dtype=bool)


def attribute_of(column: pd.Series) -> Attribute:
    """Numbers are amounts. Text, and whatever has pandas's categorical type, is a category."""
    name = str(column.name)
    given = column[~are_empty(column)]
    if isinstance(column.dtype, pd.CategoricalDtype):
        distinct = given.cat.remove_unused_categories().cat.categories
    else:
        distinct = pd.Index(given.unique())
        is_number = pd.to_numeric(distinct.astype(object), errors="coerce").notna()
        if is_number.all():
            return Attribute(name)
        _refuse_stray_text(column, distinct, is_number)
        distinct = sorted(distinct, key=_reading_order)
    if len(distinct) > max(_FEW_LEVELS, len(given) / _FEWEST_SIGHTINGS):
        cause = (
            "{} is text, as are so many different values that the choices say little of each. "
            "Write an amount as a plain number, or leave the column out."
        )
        tables.refuse(~are_empty(column), column, cause)
    check_limit(f"levels of {quoted(name)}", len(distinct), MAX_LEVELS, "Leave it out.")
    return Attribute(name, tuple(dict.fromkeys(map(_level_text, distinct))))


def profiles_of(frame: pd.DataFrame, attributes: Sequence[Attribute], none: Array) -> Profiles:
    """The rows of a table with a column for each attribute. An empty level adds nothing."""
    items = item_index(label for attribute in attributes for label in attribute.labels)
    entries = np.zeros((len(frame), len(attributes)), dtype=np.int32)
    values = np.zeros(entries.shape)
    for k, attribute in enumerate(attributes):
        entries[:, k] = items.get_loc(attribute.labels[0])
        if attribute == NONE:
            values[:, k] = none
        elif attribute.levels:
            levels = _level_codes(frame[attribute.name].mask(none), attribute)
            entries[:, k] += np.maximum(levels, 0)
            values[:, k] = levels >= 0
        else:
            amounts = frame[attribute.name].mask(none)
            values[:, k] = np.nan_to_num(tables.numbers(amounts, "an amount", required=False))
            cause = "the cell is empty. Fill it in, with 0 if the attribute does not apply."
            tables.refuse(are_empty(amounts) & ~none, amounts, cause)
    return Profiles(tuple(attributes), items, entries, values)


def design_of(entries: Array, values: Array, n_items: int) -> Sparse:
    """The matrix, alternatives by items, that turns utilities into those of `Profiles`."""
    from scipy.sparse import csr_array

    starts = np.arange(len(entries) + 1) * entries.shape[1]
    cells = (values.ravel(), entries.ravel(), starts)
    return csr_array(cells, shape=(len(entries), n_items), copy=True)


def joined_attributes(batches: Iterable[Sequence[Attribute]]) -> tuple[Attribute, ...]:
    """The attributes of several batches of choices, with every level that any of them has."""
    first, *others = batches
    joined = {attribute.name: attribute for attribute in first}
    for batch in others:
        if _kinds(batch) != _kinds(first):
            raise DataError(
                f"Some of the choices are described by {_described(first)}, and others by "
                f"{_described(batch)}. Give all of them the same attributes."
            )
        for name, levels in batch:
            known = joined[name].levels if name in joined else ()
            joined[name] = Attribute(name, tuple(dict.fromkeys(known + levels)))
    return tuple(joined.values())


def check_columns(frame: pd.DataFrame, names: Iterable[Hashable]) -> None:
    for name in names:
        if name not in frame.columns:
            raise DataError(
                f"There is no column for the attribute {quoted(name)}. The table has "
                f"{listed(frame.columns, 12)}.{suggestion(name, frame.columns)}"
            )


def _kinds(attributes: Sequence[Attribute]) -> dict[str, bool]:
    return {each.name: bool(each.levels) for each in attributes if each != NONE}


def _described(attributes: Sequence[Attribute]) -> str:
    kinds = _kinds(attributes).items()
    words = (f"{quoted(name)} ({'a category' if levels else 'a number'})" for name, levels in kinds)
    return ", ".join(words) or "items alone"


def _level_text(level: object) -> str:
    """Beside an empty cell pandas makes 2.0 of 2, and it is the same level."""
    whole = isinstance(level, float) and level.is_integer()
    return str(level).removesuffix(".0") if whole else str(level).strip()


def _reading_order(level: object) -> list[str]:
    """Sorts text by its words, and the numbers in it by size: $5 comes before $10."""
    parts = re.split(r"(\d+)", str(level).casefold())
    return [part.zfill(_MOST_DIGITS) if part.isdecimal() else part for part in parts]


def _level_codes(column: pd.Series, attribute: Attribute) -> Array:
    """Each row's position among the levels, or -1 for an empty cell."""
    codes, distinct = pd.factorize(column)
    found = positions(pd.Index(attribute.levels), map(_level_text, distinct))
    levels: Array = np.append(found, -1)[codes]
    known = listed(attribute.levels, 12).replace("{", "{{").replace("}", "}}")
    tables.refuse((levels < 0) & ~are_empty(column), column, f"{{}} is not a level. Use {known}.")
    return levels


def _refuse_stray_text(column: pd.Series, distinct: pd.Index, is_number: Array) -> None:
    """One mistyped price must not make a category of all prices."""
    stray = column.isin(distinct[~is_number]).to_numpy()
    if stray.mean() < _SHARE_OF_SLIPS and is_number.sum() > 1:
        cause = "{} is text among numbers. Correct it, or make the column a category."
        tables.refuse(stray, column, cause)
