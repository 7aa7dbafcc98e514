"""A column for each item, with its rank in each row."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Rankings, rank_rows
from preflearn.data.labels import locate
from preflearn.data.ragged import rows_of, runs
from preflearn.data.rank_rows import RankRows
from preflearn.errors import DataError, Remedy, RowError, counted, listed, quoted
from preflearn.io.reading.items import declared_items
from preflearn.io.reading.layouts.people import rankings_of
from preflearn.io.reading.layouts.wide import rank_patterns
from preflearn.io.reading.layouts.wide.question import Question, item_labels
from preflearn.io.reading.layouts.wide.titles import asks_most_and_least, direction_in
from preflearn.io.reading.numbers import (
    HIGHER,
    LOWER,
    matrix_of,
    meanings_of_words,
    positions_in,
    ranked_matrix,
)
from preflearn.io.reading.options import Better, Unranked
from preflearn.io.reading.roles import Roles, names_ids
from preflearn.io.reading.screening import blank
from preflearn.io.reading.table import Table

# In a survey, at most one answer in so many may lack an item by a slip.
_ANSWERS_PER_SLIP = 100
# A heading that may stand for a place as well as for an item.
_PLACEHOLDER = re.compile(r"([VX]|col(umn)?)?[ _]?\d*", re.IGNORECASE)
_RANKS = Remedy("if they are ranks, and 1 is best", kind="rankings")
_RATINGS = Remedy("if they are ratings, and higher is better", kind="ratings")
_ORDERINGS = Remedy("if they are items, best first", kind="orderings")


def read_ranks(question: Question, roles: Roles) -> Rankings:
    table = roles.table
    options = roles.options
    items = item_labels(table, question)
    numbers = matrix_of(table.sample(), question.columns)
    if asks_most_and_least(question.title) and rank_patterns.are_two_picks(numbers):
        return _most_and_least(question, roles, items)
    if options.kind is None:
        _check_headed_by_items(table, question, numbers)
    if options.missing is None and rank_patterns.has_zero_for_unranked(numbers):
        blank(table, question.columns, ["0"])
        table.notes.append("A rank of 0 was read as none.")
        numbers = np.where(numbers == 0, np.nan, numbers)
    better = roles.direction(direction_in(question.title) or "lower")
    declared = declared_items(options)
    if better == "higher" or options.better or options.last:
        rows = _in_order(question, roles, better)
        meaning = f"{better} numbers are better"
    else:
        rows = _as_given(question, roles, numbers, len(items if declared is None else declared))
        meaning = "1 is best"
    if not (options.kind or options.better or rank_patterns.pass_for_ranks(numbers, options)):
        columns = listed(question.columns, 3)
        error = DataError(f"The numbers in {columns} tie or skip too often to be plainly ranks.")
        raise error.trying(*_other_readings(question, roles, numbers), _RANKS)
    table.notes.append(f"Ranks: {listed(items, 3)} are the items, and {meaning}.")
    if declared is not None:
        rows = rows._replace(entries=locate(declared, items).astype(np.int32)[rows.entries])
        items = declared
    unranked = options.unranked or _meaning_in_survey(table, question, rows, len(items))
    return rankings_of(roles, rows, items, unranked)


def _as_given(question: Question, roles: Roles, numbers: Array, n_items: int) -> RankRows:
    """The numbers as ranks from 1 to the number of items."""
    table = roles.table
    try:
        columns = [table.numbers(name, "a rank") for name in question.columns]
    except RowError as error:
        if any(_is_upside_down(table, name) for name in question.columns):
            raise error.trying(HIGHER) from None
        raise error.trying(*meanings_of_words(table, question.columns, "a rank")) from None
    unlisted = [np.broadcast_to(np.nan, len(table))] * (n_items - len(columns))
    try:
        return rank_rows.from_columns(
            [*map(rank_rows.as_ranks, columns), *unlisted], question.columns
        )
    except RowError as error:
        raise error.trying(*_other_readings(question, roles, numbers)) from None


def _is_upside_down(table: Table, name: str) -> bool:
    """Whether a column has a cell such as "1 (worst)", which is a number but no rank."""
    as_ranks = table.parse(name, "a rank")
    return bool((as_ranks.unread > table.parse(name, "a rating").unread).any())


def _in_order(question: Question, roles: Roles, better: Better) -> RankRows:
    """Any numbers, of which only the order counts."""
    what = "a rating" if better == "higher" else "a rank"
    positions = positions_in(roles, question.columns, better, what)
    if roles.options.unranked == "gaps" and np.isnan(positions).any():
        raise DataError("Gaps need ranks that are positions among all the items, from 1 for best.")
    return ranked_matrix(positions)


def _most_and_least(question: Question, roles: Roles, items: pd.Index) -> Rankings:
    """One item has the code for "most" and one that for "least". The rest are tied between."""
    if roles.options.better is None:
        raise DataError(
            f"In {quoted(question.title)} one code marks the most liked item and the other the "
            "least, and the file does not say which."
        ).trying(Remedy("if 2 is most", better="higher"), Remedy("if 1 is most", better="lower"))
    positions = positions_in(roles, question.columns, "lower")
    between = 1.5 if roles.better == "lower" else -1.5
    if roles.options.unranked != "unseen":
        positions[np.isnan(positions)] = between
    most = 1 if roles.better == "lower" else 2
    roles.table.notes.append(f"The code {most} marks the best of {listed(items, 3)}.")
    return rankings_of(roles, ranked_matrix(positions), items, roles.options.unranked)


def _check_headed_by_items(table: Table, question: Question, numbers: Array) -> None:
    labels = [table.headings[name].label for name in question.columns]
    if not any(labels):
        cause = "There is no header, so the numbers could be each item's rank, or the items."
    elif labels == [str(number) for number in range(1, len(labels) + 1)]:
        cause = f"The columns are headed {listed(labels)}, which could name items or places."
    else:
        return
    error = DataError(cause)
    if rank_patterns.share_without_ties(numbers) > 0.5:
        raise error.trying(_RANKS, _ORDERINGS)
    raise error.trying(_RATINGS) if rank_patterns.could_be_ratings(numbers) else error


def _other_readings(question: Question, roles: Roles, numbers: Array) -> Iterator[Remedy]:
    """What else numbers may be that do not pass as ranks. Ranks never pass for ratings."""
    table = roles.table
    names = question.columns
    if roles.options.better is not None:
        return
    if (codes := rank_patterns.codes_beside_ranks(numbers)) and not roles.options.missing:
        yield Remedy("if that means no rank", missing=",".join(f"{code:g}" for code in codes))
        if codes == [0]:
            yield from (LOWER, HIGHER)
        return
    if not roles.options.column_entries:
        for run in rank_patterns.permutation_runs(numbers, least_cells=0):
            yield Remedy("if only these are ranks", columns=roles.entry_for(names[run]))
    if rank_patterns.are_mostly_ranks(numbers):
        return
    labels = [table.headings[name].label for name in names]
    if all(map(_PLACEHOLDER.fullmatch, labels)) and rank_patterns.share_without_ties(numbers) == 1:
        yield _ORDERINGS
    if any(map(names_ids, names)) or not rank_patterns.could_be_ratings(numbers):
        return
    if np.isin(numbers[~np.isnan(numbers)], (0, 1)).all():
        yield Remedy("if 1 marks a chosen item", kind="clicks")
        return
    yield _RATINGS
    is_strict = rank_patterns.share_without_ties(numbers) == 1
    if np.nanmax(numbers) > max(len(names), 0 if is_strict else rank_patterns.HIGHEST_RATING):
        yield from (LOWER, HIGHER)


def _meaning_in_survey(table: Table, question: Question, rows: RankRows, n: int) -> Unranked | None:
    """A survey shows every item, so the odd answer that lacks one leaves it the only free rank."""
    if not table.survey and not question.title:
        return None
    lengths = np.diff(rows.offsets)
    partial = int((lengths < n).sum())
    if not partial or lengths.min() < n - 1 or partial > len(lengths) / _ANSWERS_PER_SLIP:
        return None
    says_unseen = any(map(table.is_text, question.columns)) and any(
        (table.cells[name].notna() & table.numbers(name, "a rank").isna()).any()
        for name in question.columns
    )
    tied = rows.given is not None and (runs(rows_of(rows.offsets), rows.given)[1] > 1).any()
    if says_unseen or tied:
        return None
    table.notes.append(f"In {counted(partial, 'row')} one item had no rank, and took the free one.")
    return "gaps"
