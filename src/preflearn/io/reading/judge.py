"""Layouts propose, and one judge decides.

Only the proposals with the strongest evidence are read. One sound reading is used, several are a
question, and none is a refusal. A weaker proposal never stands in for a stronger one that fails.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from preflearn.data import Choices, Clicks, Comparisons, Preferences, Rankings, Ratings
from preflearn.errors import DataError, Remedy, RowError, counted, listed
from preflearn.io.reading import nonsense
from preflearn.io.reading.advice import Trial, with_advice
from preflearn.io.reading.context import add_context
from preflearn.io.reading.layouts import LAYOUTS
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.options import ReadOptions, refuse_option
from preflearn.io.reading.refusals import other_content, refusal
from preflearn.io.reading.roles import SHARED_ROLES, Roles
from preflearn.io.reading.screening import blank_missing, screened
from preflearn.io.reading.table import Table
from preflearn.io.reading.weights import add_weights

_CLASSES: dict[str, type[Preferences]] = {
    "rankings": Rankings,
    "orderings": Rankings,
    "comparisons": Comparisons,
    "choices": Choices,
    "ratings": Ratings,
    "clicks": Clicks,
}
_SKIP = Remedy("to leave out such rows", skip_invalid=True)
# If more rows than this have a fault, it is the reading that is at fault.
_MOST_SHARE_INVALID = 0.5
_MOST_SHARE_OFFERED = 0.25
# Each fault takes another pass over the table.
_MOST_KINDS_OF_FAULT = 100
# Remedies are tried on at most so many cells.
_TRIAL_CELLS = 10**6
_FEWEST_TRIAL_ROWS = 200


class Reading(NamedTuple):
    """Data, and the columns that held them."""

    data: Preferences
    roles: Roles


def read_table(table: Table, options: ReadOptions) -> Reading:
    """The table's one sound reading, or an error that offers the options that lead to one."""
    try:
        return judge(table, options)
    except DataError as error:
        some = _rows_for_trials(table, error)
        trial = Trial(lambda other: judge(some, other).data, is_sample=len(some) < len(table))
        raise with_advice(error, options, trial) from None


def judge(table: Table, options: ReadOptions) -> Reading:
    """Like `read_table`, but an error's remedies are not tried yet. The table stays as it is."""
    roles = screened(table, options)
    proposals = _strongest(roles)
    if not proposals:
        raise refusal(roles).trying(*_guesses(roles))
    try:
        return _decide(proposals, roles.table)
    except DataError as error:
        is_question = isinstance(error, RowError) and not len(error.invalid)
        if proposals[0].evidence > Evidence.CELLS or options.column_entries or is_question:
            raise
        # Nothing but the cells spoke for this layout, so the table may well be something else.
        raise (other_content(roles) or error).trying(*_guesses(roles)) from None


def _strongest(roles: Roles) -> list[Proposal]:
    blanked = roles.copy(roles.table.copy()) if roles.options.missing is not None else roles
    blank_missing(blanked, blanked.free() + blanked.listed)
    best: list[Proposal] = []
    for layout in sorted(_layouts_for(roles), key=lambda each: -each.at_best):
        if best and layout.at_best < best[0].evidence:
            break
        for proposal in layout.propose(blanked.copy()):
            if not best or proposal.evidence > best[0].evidence:
                best = [proposal]
            elif proposal.evidence == best[0].evidence:
                best.append(proposal)
    return best


def _layouts_for(roles: Roles) -> list[Layout]:
    """The layouts that have a use for the options. Failing that, a reading tells which."""
    options = roles.options
    layouts = [
        layout
        for layout in LAYOUTS
        if options.kind in (None, *layout.kinds)
        and (not roles.listed or "columns" in layout.options)
        and (options.question is None or "question" in layout.options)
        and (not options.items_in_rows or "items_in_rows" in layout.options)
    ]
    named = roles.given.keys() - SHARED_ROLES
    return [layout for layout in layouts if named <= set(layout.roles)] or layouts


def _guesses(roles: Roles) -> Iterator[Remedy]:
    if not roles.listed and roles.given.keys() <= SHARED_ROLES:
        for layout in _layouts_for(roles):
            yield from layout.guess(roles.copy())


def _decide(proposals: list[Proposal], table: Table) -> Reading:
    """Only nonsense rules a proposal out. One that needs an option or has a faulty row stays in."""
    rivals: list[tuple[Proposal, Reading | DataError]] = []
    senseless = []
    for proposal in proposals:
        try:
            rivals.append((proposal, _read_valid_rows(proposal, table)))
        except nonsense.Nonsense as error:
            senseless.append(error)
        except DataError as error:
            rivals.append((proposal, error))
    if len(rivals) > 1:
        names = listed([proposal.name for proposal, _ in rivals], 12)
        question = DataError(f"The file can be read in {len(rivals)} ways: {names}.")
        raise question.trying(*(proposal.remedy() for proposal, _ in rivals))
    result = rivals[0][1] if rivals else senseless[0]
    if isinstance(result, DataError):
        raise result
    return result


def _read_valid_rows(proposal: Proposal, table: Table) -> Reading:
    """Read, and if the options allow it, read again without the rows that had a fault."""
    options = proposal.roles.options
    valid = table.copy()
    faults: list[RowError] = []
    while True:
        try:
            reading = _read(proposal, valid.copy())
        except RowError as error:
            rest = np.isin(valid.row_numbers, np.asarray(error.invalid), invert=True)
            share = 1 - rest.sum() / len(table)
            is_missing = options.missing is not None and error.cause.startswith("the cell is empty")
            if len(faults) == _MOST_KINDS_OF_FAULT:
                raise
            if rest.all() or not rest.any() or (share > _MOST_SHARE_INVALID and not is_missing):
                raise
            if not (options.skip_invalid or is_missing):
                raise error.trying(_SKIP) if share <= _MOST_SHARE_OFFERED else error from None
            faults.append(error)
            valid.keep(rest)
            continue
        if faults:
            rows = counted(len(table) - len(valid), "invalid row")
            reading.data.notes += (f"Left out {rows}. {faults[0]}",)
        return reading


def _read(proposal: Proposal, table: Table) -> Reading:
    roles = proposal.roles.copy(table)
    options = roles.options
    blank_missing(roles, [*roles.listed, *roles.taken.values()])
    try:
        nonsense.check_columns(roles)
        data = proposal.read(roles)
        nonsense.check_data(data, roles)
        add_weights(data, roles)
    except RowError as error:
        raise _as_in_file(error, roles) from None
    if unused := roles.given.keys() - roles.taken.keys() - {"ranking", "time", "segment"}:
        raise ValueError(f"The role {listed(sorted(unused))} has no use in {data.describe()}.")
    if roles.better is None:
        refuse_option("better", options.better, "ranks, ratings and scores")
    if roles.better is None or roles.listed_as == "places":
        refuse_option("last", options.last, "ranks and scores")
    if not roles.taken.keys() & {"outcome", "lead_a", "lead_b"}:
        refuse_option("tie", options.tie, "a column of outcomes")
    check_options(data, options)
    add_context(data, roles)
    return Reading(data, roles)


def check_options(data: Preferences, options: ReadOptions) -> None:
    """Refuse an option that the data make meaningless."""
    if options.kind is not None and not isinstance(data, _CLASSES[options.kind]):
        raise DataError(f"The file holds {data.describe()}, not {options.kind}.")
    if not isinstance(data, Comparisons):
        refuse_option("drop_unknown", options.drop_unknown, "comparisons")
    if not isinstance(data, Choices):
        refuse_option("categories", options.categories, "choices")
        refuse_option("or_none", options.or_none, "choices")
        refuse_option("design", options.design, "choices")
    implied = "below" if isinstance(data, Clicks) else "unseen"
    if not isinstance(data, Rankings) and options.unranked not in (None, implied):
        scope = f"rankings, and the file holds {data.describe()}"
        refuse_option("unranked", options.unranked, scope)


def _as_in_file(error: RowError, roles: Roles) -> RowError:
    """The error with the file's own row numbers and heading."""
    numbers = roles.table.row_numbers
    column = error.column
    if column not in roles.table.headings:
        column = roles.taken.get(str(column), column)
    rows = np.unique(numbers[np.array(error.rows) - 1])
    invalid = numbers[np.array(error.invalid, dtype=np.int64) - 1]
    return RowError(rows, error.cause, column, invalid).trying(*error.remedies)


def _rows_for_trials(table: Table, error: DataError) -> Table:
    """A stretch of rows, since an answer may take several. It includes the row at fault."""
    size = max(_TRIAL_CELLS // len(table.names), _FEWEST_TRIAL_ROWS)
    if len(table) <= size or not error.remedies:
        return table
    fault = np.searchsorted(table.row_numbers, error.rows[0]) if isinstance(error, RowError) else 0
    start = int(np.clip(fault - size // 2, 0, len(table) - size))
    some = table.copy()
    some.keep(np.arange(start, start + size))
    return some
