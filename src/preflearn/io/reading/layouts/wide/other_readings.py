"""What else a column for each item may hold, where its numbers do not pass as ranks.

Nearly any numbers can be read as ratings, so a trial alone would not tell. Each remedy here has to
be borne out by their pattern.
"""

import re
from collections.abc import Iterator

import numpy as np

from preflearn.arrays import Array
from preflearn.errors import Remedy
from preflearn.io.reading.layouts.people import is_personal_fact
from preflearn.io.reading.layouts.wide import rank_patterns
from preflearn.io.reading.layouts.wide.question import Question
from preflearn.io.reading.numbers import HIGHER, LOWER, is_numeric, matrix_of
from preflearn.io.reading.roles import Roles, is_usual_name, names_ids

RANKS = Remedy("if they are ranks, and 1 is best", kind="rankings")
RATINGS = Remedy("if they are ratings, and higher is better", kind="ratings")
ORDERINGS = Remedy("if they are items, best first", kind="orderings")

# A heading that may stand for a place as well as for an item.
_PLACEHOLDER = re.compile(r"([VX]|col(umn)?)?[ _]?\d*", re.IGNORECASE)
# Beside a column with such a role, the others are no items.
_ROLES_OF_LONG_ROWS = ("rank", "rating", "outcome")


def other_readings(question: Question, roles: Roles, numbers: Array) -> Iterator[Remedy]:
    options = roles.options
    names = question.columns
    if options.better is not None:
        return
    if (codes := rank_patterns.codes_beside_ranks(numbers)) and not options.missing:
        yield Remedy("if that means no rank", missing=",".join(f"{code:g}" for code in codes))
        if codes == [0]:
            yield from (LOWER, HIGHER)
        return
    if not options.column_entries:
        for run in rank_patterns.permutation_runs(numbers, least_cells=0):
            yield Remedy("if only these are ranks", columns=roles.entry_for(names[run]))
    if rank_patterns.are_mostly_ranks(numbers) or rank_patterns.are_ranks_by_column(numbers):
        return
    labels = [roles.table.headings[name].label for name in names]
    is_strict = rank_patterns.share_without_ties(numbers) == 1
    if is_strict and all(map(_PLACEHOLDER.fullmatch, labels)):
        yield ORDERINGS
    if not _could_rate_items(question, roles):
        return
    if np.isin(numbers[~np.isnan(numbers)], (0, 1)).all():
        yield Remedy("if 1 marks a chosen item", kind="clicks")
        return
    yield RATINGS
    if np.nanmax(numbers) > max(len(names), 0 if is_strict else rank_patterns.HIGHEST_RATING):
        yield from (LOWER, HIGHER)


def _could_rate_items(question: Question, roles: Roles) -> bool:
    """In a plain table every column of numbers would be an item, also those too large for ranks."""
    table = roles.table.sample()
    names = question.columns
    if not question.title and not roles.options.column_entries:
        others = [name for name in roles.free() if not is_personal_fact(roles.keys[name])]
        further = [name for name in others if is_numeric(table, name)]
        names = [*names, *further]
        is_minor = len(names) < len(others) - len(further)
        if is_minor and len(names) == 2:
            return False
        if any(is_usual_name(role, name) for role in _ROLES_OF_LONG_ROWS for name in names):
            return False
    return not any(map(names_ids, names)) and rank_patterns.could_be_ratings(
        matrix_of(table, names)
    )
