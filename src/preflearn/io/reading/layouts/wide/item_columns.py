"""Which columns of numbers are headed by the items of one question."""

import re
from collections.abc import Iterator
from itertools import compress

import numpy as np

from preflearn.arrays import Array
from preflearn.data.spellings import names_weights
from preflearn.io.reading.layouts.people import are_items, is_an_item, is_personal_fact
from preflearn.io.reading.layouts.wide.amounts import read_amounts
from preflearn.io.reading.layouts.wide.question import Question
from preflearn.io.reading.layouts.wide.rank_patterns import (
    are_plainly_ranks,
    permutation_runs,
    without_codes,
)
from preflearn.io.reading.layouts.wide.ranks import read_ranks
from preflearn.io.reading.numbers import is_numeric, matrix_of, share_of_numbers
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.roles import Roles, names_ids
from preflearn.io.reading.table import Table
from preflearn.io.reading.weights import weight_columns

# A column holds measures if under a tenth of its numbers could be ranks, or points on such a scale.
_USUAL_SCALE = 10
_FEWEST_IN_A_BLOCK = 3
_WORD_BREAK = re.compile(r"[\W_]+")


def question_of(roles: Roles, title: str, names: list[str]) -> Question:
    """Columns of numbers as a question. Rating grids come in the same shape as rankings."""
    if roles.options.kind in ("ratings", "clicks"):
        return Question(title, names, "items", read_amounts, is_likely=bool(title))
    ranks = np.sort(matrix_of(roles.table.sample(), names), axis=1)
    ranks = ranks[~np.isnan(ranks[:, 0])]
    outside = (ranks < 1) | (ranks > len(names))
    faulty = outside.any(axis=1) | (ranks[:, 1:] == ranks[:, :-1]).any(axis=1)
    is_likely = bool(2 * faulty.sum() < len(faulty) and (ranks > 1).any())
    return Question(title, names, "items", read_ranks, is_likely)


def grids(roles: Roles) -> Iterator[Question]:
    """The groups of columns that stand under one title."""
    table = roles.table.sample()
    groups: dict[str, list[str]] = {}
    for name in roles.free():
        if (title := table.headings[name].question) and not _is_comment(table, name):
            groups.setdefault(title, []).append(name)
    for title, names in groups.items():
        names = _without_weights(table, names, roles.options)
        if len(names) > 1 and share_of_numbers(table, names) > 0.5:
            yield question_of(roles, title, names)


def whole_table(roles: Roles) -> Question | None:
    """In a plain table, all the columns of numbers that are not about the assessor."""
    names = [] if roles.table.survey else _item_columns(roles)
    return question_of(roles, "", names) if names else None


def blocks(roles: Roles, names: list[str]) -> list[Question]:
    """Where some columns are not ranks as a whole, the groups of them that are."""
    table = roles.table.sample()
    numbers = matrix_of(table, names)
    if roles.options.kind in ("ratings", "clicks") or are_plainly_ranks(numbers):
        return []
    groups = {
        f"{names[run][0]} to {names[run][-1]}": names[run] for run in permutation_runs(numbers)
    }
    taken = {name for group in groups.values() for name in group}
    # An item that mostly has a code such as -1 passes for a measure, and is not among the names.
    for word, group in _families([name for name in roles.free() if is_numeric(table, name)]):
        is_part = len(group) >= _FEWEST_IN_A_BLOCK and not set(names) <= set(group)
        if is_part and taken.isdisjoint(group):
            ranks = without_codes(matrix_of(table, group))
            if are_plainly_ranks(ranks, ties=False):
                groups[word] = group
                taken.update(group)
    return [Question(title, group, "items", read_ranks, True) for title, group in groups.items()]


def _families(names: list[str]) -> Iterator[tuple[str, list[str]]]:
    """The headings that open with the same word, and then those that end with the same."""
    for end in (0, -1):
        families: dict[str, list[str]] = {}
        for name in names:
            if len(words := _WORD_BREAK.split(name)) > 1 and words[end]:
                families.setdefault(words[end], []).append(name)
        yield from families.items()


def _item_columns(roles: Roles) -> list[str]:
    """The columns of a plain table that are not about the assessor."""
    table = roles.table.sample()
    options = roles.options
    names = roles.free()
    if options.kind in ("ratings", "clicks"):
        # Unlike ranks, such numbers cannot show that "Weight" is an item.
        weights = weight_columns(table, roles)
        names = [name for name in names if name not in weights]
    if len(names) < 2 or (len(table) == 1 and share_of_numbers(table, names) < 0.5):
        return []
    parsed = [table.parse(name, "a rating") for name in names]
    ranks = np.array([column.numbers for column in parsed]).T
    text = np.array([column.unread for column in parsed]).T
    kept = np.ones(len(names), dtype=bool)
    if len(table) > 1:
        # A few words among numbers are mistakes, which are reported later.
        kept = np.count_nonzero(text, axis=0) <= 2 * (~np.isnan(ranks)).sum(axis=0)
        if options.kind not in ("ratings", "clicks") and options.better is None:
            measures = _are_measures(ranks, int(kept.sum()))
            # Beside measures alone there are no ranks, and they may be scores.
            kept &= ~measures | (kept <= measures).all()
    # A column that is headed as ids, or comes from a folder's name, has to prove to be an item.
    doubtful = np.array([name in table.facts or names_ids(name) for name in names])
    stored = np.flatnonzero(kept & ~doubtful)
    for at in np.setdiff1d(np.flatnonzero(kept), stored):
        kept[at] = is_an_item(ranks[:, [at, *stored]], 0)
    names = list(compress(names, kept))
    ranks = ranks[:, kept]
    facts = np.array([is_personal_fact(roles.keys[name]) for name in names], dtype=bool)
    names = list(compress(names, are_items(ranks, facts, options)))
    return names if len(names) > 1 else []


def _are_measures(numbers: Array, n_items: int) -> Array:
    """The columns in which no number could be a rank, such as ages. Those close by are mistakes."""
    in_range = (numbers >= 1) & (numbers <= max(_USUAL_SCALE, n_items))
    whole_or_half = 2 * numbers == np.floor(2 * numbers)
    n_possible = (in_range & whole_or_half).sum(axis=0)
    n_filled = (~np.isnan(numbers)).sum(axis=0)
    return np.asarray((n_filled > 1) & (10 * n_possible < n_filled) & (numbers > 0).any(axis=0))


def _without_weights(table: Table, names: list[str], options: ReadOptions) -> list[str]:
    """A column of weights that was added after a grid seems to stand under its question."""
    doubtful = np.array([names_weights(name) for name in names], dtype=bool)
    if not doubtful.any():
        return names
    numbers = matrix_of(table, names)
    if options.kind in ("ratings", "clicks"):
        has_fractions = (2 * numbers % 1 > 0).any(axis=0)
        return list(compress(names, ~(doubtful & has_fractions)))
    return list(compress(names, are_items(numbers, doubtful, options)))


def _is_comment(table: Table, name: str) -> bool:
    return "please specify" in table.headings[name].label.lower() and table.is_text(name)
