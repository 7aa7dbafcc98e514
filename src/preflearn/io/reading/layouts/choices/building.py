"""From the alternatives that a layout found to `Choices`."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Choices, tables
from preflearn.data.attributes import NONE, are_empty, names_none
from preflearn.data.ragged import counting
from preflearn.data.spellings import keyword
from preflearn.errors import Remedy, RowError, listed, quoted, typed
from preflearn.io.reading.items import shared_labels
from preflearn.io.reading.options import refuse_option, values_of
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import Table
from preflearn.limits import check_memory

_SKIP = Remedy("to leave out such tasks", skip_invalid=True)
_AS_NONE = Remedy("if a task without a choice means none of them", or_none=True)
_OF_AN_AMOUNT = re.compile(r"price|cost|fee|time")
_EMPTY = ("NA", "N/A", "#N/A", "NaN", "NULL", "-", ".")
_BYTES_A_ROW = 500
_FEWEST_CODES = 3
_MOST_CODES = 20
# A column with more numbers than this is of amounts, and its text is a slip.
_SHARE_OF_NUMBERS = 0.98


def choices_of(
    roles: Roles,
    frame: pd.DataFrame,
    rows: Array,
    attributes: Sequence[str] = (),
    *,
    by_respondent: bool = False,
) -> Choices:
    """`frame` is a table for `Choices` without the assessors, and `rows` has each row's source.

    Args:
        by_respondent: Whether each row of the file is one person's, even if it does not name her.
    """
    options = roles.options
    items = None
    copies = np.zeros(len(frame), dtype=np.int64)
    if count := roles.taken.get("count"):
        repeats = tables.whole_counts(roles.table.numbers(count, "a count"))[rows]
        check_memory("Writing out the counted tasks", _BYTES_A_ROW * repeats.sum(dtype=float))
        copies = counting(repeats)
        frame = frame.loc[frame.index.repeat(repeats)].reset_index(drop=True)
        frame["task"] = frame["task"] * repeats.max() + copies
        rows = np.repeat(rows, repeats)
    if (assessors := roles.labels("assessor")) is not None:
        frame["assessor"] = assessors.array.take(rows)
    elif by_respondent:
        frame["assessor"] = rows * (copies.max() + 1) + copies
    if options.or_none:
        frame, rows = _with_none(frame, rows, has_items=not attributes)
    if not attributes:
        refuse_option("categories", options.categories, "choices with attributes")
        (frame["item"],), items = shared_labels([frame["item"]], options)
    try:
        data = Choices(frame, attributes, items=items, skip_invalid=options.skip_invalid)
    except RowError as error:
        fault = RowError(rows[np.array(error.rows) - 1] + 1, error.cause, error.column, ())
        if error.column in attributes:
            rest = [name for name in attributes if name != error.column and name in roles.keys]
            remedies = [Remedy("to leave it out", columns=roles.entry_for(rest))] if rest else []
        else:
            remedies = [_SKIP, _AS_NONE]
        raise fault.trying(*remedies) from None
    assert data.row_numbers is not None
    data.row_numbers = rows[data.row_numbers - 1] + 1
    data.anonymous = assessors is None
    return data


def attribute_cells(table: Table, name: str) -> pd.Series:
    """A column as numbers if it has nothing else, and otherwise as plain text."""
    if not table.is_text(name):
        return table.cells[name].astype(float)
    numbers, unread = table.parse(name)
    labels = table.labels(name)
    # Beside numbers "none" is a level, as of a warranty.
    has_none = any(map(names_none, labels.cat.categories))
    is_numeric = (unread == 0).mean() > _SHARE_OF_NUMBERS and not np.isnan(numbers).all()
    if is_numeric and not has_none:
        return table.numbers(name, "an amount")
    return labels.astype(object).mask(labels.isin(_EMPTY))


def with_categories(roles: Roles, described: pd.DataFrame, *, all_codes: bool) -> pd.DataFrame:
    """Attributes in which the codes of levels are categories, and rows of zeros are none.

    Args:
        all_codes: Whether the layout has only codes, as Sawtooth's does.
    """
    described = described.mask(pd.Series(_are_zero_rows(described, all_codes)), axis=0)
    numeric = list(described.select_dtypes("number"))
    if roles.options.categories is None:
        coded = [name for name in numeric if _are_codes(described[name], all_codes)]
    else:
        coded = _named(values_of(roles.options.categories), list(described))
    if all_codes:
        # A partial profile has 0 for the attributes that were not shown.
        described[coded] = described[coded].replace(0, np.nan)
    amounts = [name for name in numeric if name not in coded]
    kinds = {"categories": described.columns.drop(amounts), "amounts": amounts}
    told = [f"{kind}: {listed(names, 20)}" for kind, names in kinds.items() if len(names)]
    note = f"The attributes are {'; and '.join(told)}."
    if roles.options.categories is None and coded:
        other = typed(categories="A,B")
        note += f" The numbers in {listed(coded)} were taken as levels; {other} names others."
    roles.table.notes.append(note)
    return described.astype(dict.fromkeys(coded, "category"))


def _are_zero_rows(described: pd.DataFrame, all_codes: bool) -> Array:
    """The rows of zeros, if that is how none is written. Otherwise they are plain products."""
    is_blank = np.array([are_empty(cells) | cells.isin([0, "0"]) for _, cells in described.items()])
    zeros = is_blank.all(axis=0)
    # Some attribute is never 0 in a product, such as a brand or a price.
    is_a_code = all_codes or (len(is_blank) > 1 and (~is_blank[:, ~zeros]).all(axis=1).any())
    return np.asarray(zeros & is_a_code)


def _are_codes(column: pd.Series, all_codes: bool) -> bool:
    """Whether the numbers are just 1, 2, 3, ... With a 0 they are more likely a count."""
    values = np.unique(column.dropna())
    levels = values[values != 0]
    if not np.array_equal(levels, np.arange(1, len(levels) + 1)) or len(levels) > _MOST_CODES:
        return False
    if all_codes:
        return len(levels) > 1
    is_count = len(levels) < len(values)
    is_amount = _OF_AN_AMOUNT.search(keyword(column.name)) is not None
    return len(levels) >= _FEWEST_CODES and not is_count and not is_amount


def _named(wanted: list[str], attributes: list[str]) -> list[str]:
    by_keyword = {keyword(name): name for name in attributes}
    if wanted == ["none"]:
        return []
    for name in wanted:
        if keyword(name) not in by_keyword:
            raise ValueError(f"{quoted(name)} is not one of the attributes, {listed(attributes)}.")
    return [by_keyword[keyword(name)] for name in wanted]


def _with_none(frame: pd.DataFrame, rows: Array, *, has_items: bool) -> tuple[pd.DataFrame, Array]:
    """A further alternative in each task, which is the best where no other is."""
    keys = [name for name in ("assessor", "task") if name in frame]
    is_chosen = frame.groupby(keys, observed=True, dropna=False)["best"].transform("any")
    is_first = ~frame.duplicated(keys).to_numpy()
    nones = frame.loc[is_first, keys].assign(best=~is_chosen[is_first])
    if has_items:
        frame = frame.astype({"item": object})
        nones["item"] = NONE.name
    return pd.concat([frame, nones], ignore_index=True), np.append(rows, rows[is_first])
