"""What tables of benchmark results share, whether their rows are the models or the tasks."""

import re

import numpy as np

from preflearn.arrays import Array
from preflearn.errors import listed
from preflearn.io.reading.numbers import is_numeric
from preflearn.io.reading.roles import Roles, names_ids
from preflearn.io.reading.table import Table

# Headings of what describes an item, or sums up its results.
_NO_RESULT = re.compile(
    r"(?<![a-z])(avg|average|mean|median|overall|total|sum|rank|ranking|params?|parameters|size|"
    r"year|date|cost|price|votes|likes|downloads|std|stdev|stderr|tokens|dimensions?|"
    r"length|count|flops|memory|context)(?![a-z])|(?<![a-z])(sd|se|ci|n)$|^#$|^unnamed"
)
_LOWER_IS_BETTER = re.compile(
    r"↓|(?<![a-z])(error|err|loss|wer|cer|rmse|mse|mae|perplexity|ppl|latency|time|fid)(?![a-z])"
)
# A result as papers print it: in bold, as a percentage, with a mark or with its spread.
_DRESSED = re.compile(r"^\**(-?\d+(?:\.\d+)?)\** ?%?[*†‡]* ?(?:(?:±|\+/-|\().*)?$")
FULL_MARKS = 100
# Errors and losses are seldom so high a share of 1, or of 100.
_LEAST_TYPICAL_MARK = 0.3


def bare(table: Table) -> Table:
    """A copy in which cells such as "**61.2%**" and "61.2 ± 0.3" are plain numbers."""
    table = table.copy()
    for name in filter(table.is_text, table.names[1:]):
        cells = table.labels(name).astype(object)
        numbers = cells.astype(str).str.extract(_DRESSED)[0]
        if 2 * numbers.count() > cells.count() and (numbers != cells)[numbers.notna()].any():
            table.replace(name, numbers.fillna(cells).astype("category"))
    return table


def result_columns(roles: Roles) -> list[str]:
    """The free columns of numbers, but for those that describe a row or sum it up."""
    table = roles.table.sample()
    is_headless = not any(heading.name for heading in table.headings.values())
    return [
        name
        for name in roles.free()
        if (table.headings[name].name or is_headless) and not names_ids(name)
        if is_numeric(table, name) and table.cells[name].nunique() > 1
        if not _NO_RESULT.search(table.headings[name].label.casefold())
    ]


def note_other_numbers(roles: Roles) -> None:
    table = roles.table.sample()
    if others := [name for name in roles.free() if is_numeric(table, name)]:
        roles.table.notes.append(f"These columns were not taken for results: {listed(others)}.")


def is_better_lower(label: str) -> bool:
    """Whether a task is named as "WER" and "FID ↓" are."""
    return _LOWER_IS_BETTER.search(label.casefold()) is not None


def are_marks(numbers: Array) -> bool:
    """Whether numbers look like scores out of 1 or 100, of which more is better."""
    if np.isnan(numbers).all():
        return False
    highest = np.nanmax(numbers)
    full = 1 if highest <= 1 else FULL_MARKS
    return bool(highest <= full and np.nanmedian(numbers) >= _LEAST_TYPICAL_MARK * full)
