"""A column for each item, with its rank in each row."""

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Rankings, rank_rows
from preflearn.data.ragged import rows_of, runs
from preflearn.data.rank_rows import RankRows
from preflearn.errors import DataError, Remedy, RowError, counted, listed, quoted, typed
from preflearn.io.reading.items import as_declared, declared_items
from preflearn.io.reading.layouts.people import rankings_of
from preflearn.io.reading.layouts.wide import rank_patterns
from preflearn.io.reading.layouts.wide.other_readings import (
    ORDERINGS,
    RANKS,
    RATINGS,
    other_readings,
)
from preflearn.io.reading.layouts.wide.question import Question, item_labels
from preflearn.io.reading.layouts.wide.titles import asks_most_and_least, direction_of_ranks
from preflearn.io.reading.numbers import (
    HIGHER,
    like_scales,
    matrix_of,
    meanings_of_words,
    positions_in,
    ranked_matrix,
)
from preflearn.io.reading.options import Better, Unranked
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.screening import blank
from preflearn.io.reading.table import Table

# In a survey, at most one answer in so many may lack an item by a slip.
_ANSWERS_PER_SLIP = 100
_FEWEST_ROWS_TO_TELL = 5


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
    better = direction_of_ranks(roles, question.title, question.columns)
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
        error.trying(*other_readings(question, roles, numbers))
        raise error.trying(RANKS) if rank_patterns.could_be_ranks(numbers) else error
    table.notes.append(f"Ranks: {listed(items, 3)} are the items, and {meaning}.")
    rows, items = as_declared(rows, items, options)
    unranked = options.unranked or _meaning_in_survey(table, question, rows, len(items))
    return rankings_of(roles, rows, items, unranked)


def _as_given(question: Question, roles: Roles, numbers: Array, n_items: int) -> RankRows:
    """The numbers as ranks from 1 to the number of items."""
    table = roles.table
    names = question.columns
    try:
        columns = [rank_rows.as_ranks(table.numbers(name, "a rank")) for name in names]
    except RowError as error:
        if any(_is_upside_down(table, name) for name in names):
            if _are_plainly_other(numbers, roles):
                raise _no_ranks(question, roles, numbers) from None
            # Leaving out these rows would read the rest the wrong way round.
            error.invalid = ()
            raise error.trying(HIGHER) from None
        remedies = meanings_of_words(table, names, "a rank")
        if not remedies and _are_plainly_other(numbers, roles):
            raise _no_ranks(question, roles, numbers) from None
        raise error.trying(*remedies) from None
    unlisted = [np.broadcast_to(np.nan, len(table))] * (n_items - len(columns))
    try:
        return rank_rows.from_columns([*columns, *unlisted], names)
    except RowError as error:
        if _are_plainly_other(numbers, roles):
            raise _no_ranks(question, roles, numbers) from None
        # The error knows only of the faults in one slice of the rows.
        outside = np.any([(ranks < 1) | (ranks > n_items) for ranks in columns], axis=0)
        error.invalid = np.union1d(np.array(error.invalid), np.flatnonzero(outside) + 1)
        raise error.trying(*other_readings(question, roles, numbers)) from None


def _are_plainly_other(numbers: Array, roles: Roles) -> bool:
    """Whether so few rows are ranks that it would mislead to name one as the fault."""
    if len(numbers) < _FEWEST_ROWS_TO_TELL or roles.options.kind:
        return False
    return not (
        rank_patterns.are_mostly_ranks(numbers) or rank_patterns.codes_beside_ranks(numbers)
    )


def _no_ranks(question: Question, roles: Roles, numbers: Array) -> DataError:
    where = quoted(question.title) if question.title else listed(question.columns, 3)
    remedies = list(other_readings(question, roles, numbers))
    cause = f"The numbers in {where} are not ranks from 1 to {len(question.columns)}."
    if not remedies and not question.title:
        cause = (
            f"The numbers in {where} seem to be measurements or results: a row has neither ranks "
            "nor ratings on one scale. If a row is one item's result, name the roles, as in "
            f"{typed(columns='contest=NAME,item=NAME,rating=NAME')}."
        )
    return DataError(cause).trying(*remedies)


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
    if rank_patterns.share_without_ties(numbers) > 0.5 and like_scales(numbers).all():
        raise error.trying(RANKS, ORDERINGS)
    raise error.trying(RATINGS) if rank_patterns.could_be_ratings(numbers) else error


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
