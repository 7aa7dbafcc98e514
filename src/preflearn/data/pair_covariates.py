"""What differs between the two sides of each comparison, from the data's further columns."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Preferences, tables
from preflearn.data.spellings import keyword
from preflearn.errors import DataError, RowError, listed, quoted, suggestion

# Among the names of covariates, it stands for every count of style that the data have.
ALL_STYLE = "style"
_STYLE = (
    *("length", "len", "tokens", "words", "chars", "characters", "token_count", "word_count"),
    *("sum_assistant_tokens", "header_count", "list_count", "bold_count"),
)
# What tells the columns of side a from those of side b.
_MARKS = (
    *(("a", "b"), ("left", "right"), ("home", "away"), ("home", "visitor")),
    *(("white", "black"), ("1", "2"), ("x", "y"), ("i", "j")),
)


def covariate_names(data: Dataset, names: Sequence[str]) -> list[str]:
    """The names, with those that `ALL_STYLE` stands for in its place."""
    part = data.parts[0]
    if ALL_STYLE not in names or source_columns(part, ALL_STYLE):
        return list(names)
    if not (found := style_names(part)):
        raise DataError(
            "The data have no counts of style, such as length_a and length_b. The further "
            f"columns are: {listed(_table(part).columns) or 'none'}."
            + part.advice_on_missing_column
        )
    return list(dict.fromkeys([*found, *(name for name in names if name != ALL_STYLE)]))


def style_names(part: Preferences) -> list[str]:
    """The counts of style that have a column for each side."""
    return [name for name in _STYLE if len(source_columns(part, name)) == 2]


def is_relative(part: Preferences, name: str) -> bool:
    """Whether a covariate is a count of style, whose columns are named after sides a and b."""
    columns = source_columns(part, name)
    return name.lower() in _STYLE and bool(columns) and columns == _marked_columns(part, name)


def source_columns(part: Preferences, name: str) -> tuple[Hashable, ...]:
    """The columns of a covariate: one for each side, one with their difference, or none."""
    table = part.covariates
    if table is None:
        return ()
    for one, other in (("winner", "loser"), ("first", "second")):
        if f"{one}_{name}" in table and f"{other}_{name}" in table:
            return f"{one}_{name}", f"{other}_{name}"
    return _marked_columns(part, name) or ((name,) if name in table else ())


def stored_columns(part: Preferences, name: str) -> list[Hashable]:
    """The further columns that a covariate rests on."""
    return [each for source in source_columns(part, name) for each in _parts_of(part, source)]


def covariate_column(part: Preferences, name: str) -> Array:
    """For each comparison, the winner's value less the loser's; over their sum, if relative."""
    if not isinstance(part, Comparisons):
        raise DataError(f"covariates describe comparisons, and these are {type(part).__name__}.")
    columns = source_columns(part, name)
    if not columns:
        known = _table(part).columns
        raise DataError(
            f"There is no covariate {quoted(name)}, nor a column of it for each side, as in "
            f"winner_{name} and loser_{name}. The further columns are: {listed(known) or 'none'}."
            + suggestion(name, known)
            + part.advice_on_missing_column
        )
    relative = is_relative(part, name)
    values = [_numbers(part, column, are_counts=relative) for column in columns]
    if len(columns) == 2:
        differences = values[0] - values[1]
    else:
        differences = values[0]
        _check_signed(differences, name)
    if relative:
        totals = values[0] + values[1]
        differences /= np.where(totals > 0, totals, 1)
    return np.asarray(differences * _toward_winner(part, name, columns[0]))


def _table(part: Preferences) -> pd.DataFrame:
    return pd.DataFrame() if part.covariates is None else part.covariates


def _parts_of(part: Preferences, source: Hashable) -> list[Hashable]:
    table = _table(part)
    if source in table:
        return [source]
    return [heading for heading in table if str(heading).startswith(f"{source}.")]


def _marked_columns(part: Preferences, name: str) -> tuple[Hashable, ...]:
    """Such as length_a and length_b, or left_length and right_length.

    They may be fields inside an object, and have parts, as the Arena's meta.header_count_a.h1 has.
    It also has sum_assistant_a_tokens.
    """
    headings: dict[str, str] = {}
    for heading in _table(part):
        path = str(heading).split(".")
        headings |= {keyword(path[at]): ".".join(path[: at + 1]) for at in range(len(path))}
    start, _, end = name.rpartition("_")
    for marks in _MARKS:
        for before, after in ((name, ""), ("", name), (start, end)):
            one, other = (headings.get(keyword(before + mark + after)) for mark in marks)
            if one is not None and other is not None:
                return one, other
    return ()


def _toward_winner(part: Comparisons, name: str, column: Hashable) -> Array | int:
    """1 where a covariate's first column speaks for the winner, and -1 where for the loser."""
    if column == f"winner_{name}":
        return 1
    if column == f"first_{name}":
        if not part.first.all():
            cause = f"{column} needs the column 'first' to say which item was first."
            raise part.error([np.argmin(part.first != 0)], cause)
        return part.first
    if part.a_won is not None:
        return np.where(part.a_won, 1, -1)
    if column == name:
        return 1
    raise DataError(
        f"{quoted(column)} describes one side, and the data do not say whether that side won. "
        f"Name its item in a column 'side_a', or give winner_{name} and loser_{name}."
    )


def _numbers(part: Comparisons, source: Hashable, *, are_counts: bool) -> Array:
    """A column, or the sum of an object's fields, of which a row may lack some."""
    columns = _parts_of(part, source)
    total = np.zeros(len(part))
    for column in columns:
        cells = _table(part)[column]
        try:
            values = tables.numbers(cells, "a covariate", required=column == source)
            tables.refuse((values < 0) & are_counts, cells, "the count {} is negative.")
        except RowError as error:
            raise part.error(np.array(error.rows) - 1, error.cause, column) from None
        total += np.nan_to_num(values)
    return total


def _check_signed(values: Array, name: str) -> None:
    if values.any() and not values.min() < 0 < values.max():
        raise DataError(
            f"The covariate {quoted(name)} never changes sign, so it cannot be one side's value "
            f"less the other's. Give both, as the columns winner_{name} and loser_{name}, or "
            f"{name}_a and {name}_b."
        )
