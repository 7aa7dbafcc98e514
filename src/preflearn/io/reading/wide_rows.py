"""Tables with a row for each assessor: ranks or ratings by item, and lists of items."""

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Clicks, Preferences, Rankings, Ratings, rank_rows
from preflearn.data.labels import item_index, locate
from preflearn.data.ragged import rows_of, runs
from preflearn.data.rank_rows import RankRows
from preflearn.errors import DataError, RowError, counted, listed, quoted
from preflearn.io.reading import lists
from preflearn.io.reading.items import declared_items
from preflearn.io.reading.options import ReadOptions, Unranked, option
from preflearn.io.reading.questions import (
    Question,
    are_items,
    choose_question,
    is_an_item,
    is_personal_fact,
    matrix_of,
)
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import Table, texts_of
from preflearn.io.reading.values import is_number, word_list

_IDS = word_list(
    "responseid id name email emailaddress username subject subjectid index unnamed0 row no nr "
    "ballotid sessionid raceid"
)
_IDS_IF_DISTINCT = word_list(
    "name email emailaddress username subject no row index student customer visitor worker voter"
)
# Numbers pass for ranks if this share of the rows has no ties, or only such ties as ranks have.
_LEAST_SHARE_STRICT = 0.8
_LEAST_SHARE_PLAUSIBLE = 0.9
_HIGHEST_RATING = 10
# In a survey, at most one answer in so many may lack an item by a slip.
_ANSWERS_PER_SLIP = 100
_NEVER_ITEMS = ("assessor", "count", "id", "timestamp")
_OTHERWISE = (
    f"If the numbers are ratings, where higher is better, add {option('kind', 'ratings')}; if they "
    f"are items, best first, add {option('kind', 'orderings')}. If some columns are not items, "
    f"name those that are with {option('columns', 'A,B,C')}."
)


def read_wide_rows(table: Table, roles: Roles, options: ReadOptions) -> Preferences | None:
    """The data in a table with a row for each assessor, or None if no columns can hold them."""
    _take_context(table, roles, options)
    if roles.find("best") and roles.find("worst") and options.kind in (None, "rankings"):
        return _best_and_worst(table, roles, options)
    question = choose_question(table, roles, options)
    if question is None:
        return None
    roles.listed = question.columns
    _take_unnamed_ids(table, roles)
    table.drop_empty(question.columns)
    if question.title and question.layout != "lists":
        table.notes.append(f"The question is {quoted(question.title)}.")
    if options.kind in ("ratings", "clicks") and question.layout == "items":
        return _amounts_by_item(table, roles, question, options)
    unranked = options.unranked
    if question.layout == "items":
        rows, items = _ranks_by_item(table, question, options)
        unranked = unranked or _meaning_in_survey(table, question, rows, len(items))
    elif question.layout == "places":
        table.notes.append(f"Orderings: {listed(question.columns, 3)} name items, best first.")
        rows, items = lists.lists_by_place(table, question.columns, options).encoded(options)
    else:
        rows, items = _lists_in_cells(table, question.columns[0], options)
    data = _rankings(table, roles, rows, items, unranked)
    data.open_ended = question.layout != "items" and options.items is None and unranked == "below"
    return data


def _take_context(table: Table, roles: Roles, options: ReadOptions) -> None:
    """Take the columns of ids, counts and times, unless they are items with such names."""
    sample = table.sample()
    candidates = {
        "assessor": roles.find("assessor", ["responseid"] if table.survey else None)
        or roles.find("assessor")
        or roles.find("assessor", _IDS),
        "count": roles.find("count"),
        "time": roles.find("time"),
    }
    free = roles.free()
    others = [name for name in free if name not in candidates.values()]

    def is_meant(role: str, name: str) -> bool:
        """Whether a column that was found by its name has that role."""
        if table.headings[name].question:
            return False
        if roles.keys[name] not in _NEVER_ITEMS:
            # Items may be lettered, and then N follows M.
            lettered = name == "N" and "M" in free
            if role == "count" and (lettered or table.survey or sample.parse(name).unread.any()):
                return False
            if (matrix_of(sample, [name]) <= len(free)).any():
                ranks = matrix_of(sample, [name, *others])
                facts = np.array([False, *(is_personal_fact(roles.keys[each]) for each in others)])
                if is_an_item(ranks[:, are_items(ranks, facts, options)], 0):
                    return False
        return role != "assessor" or _names_people(table, name, roles)

    for role, name in candidates.items():
        if name is not None and (role in roles.given or is_meant(role, name)):
            roles.taken[role] = name
    first = table.names[0]
    if (
        "assessor" not in {*roles.taken, *roles.unwanted}
        and first in roles.free()
        and not is_personal_fact(roles.keys[first])
        and _is_index(sample, first)
    ):
        roles.taken["assessor"] = first


def _is_index(table: Table, name: str) -> bool:
    """Row names with no heading, or numbers that go on rising far past any rank."""
    if not table.headings[name].name:
        return any(heading.name for heading in table.headings.values())
    column = table.cells[name]
    counting = column.dtype.kind == "i" and _rises(column.to_numpy())
    return counting and len(table) > len(table.names)


def _rises(numbers: Array) -> bool:
    return bool((numbers[1:] > numbers[:-1]).all())


def _names_people(table: Table, name: str, roles: Roles) -> bool:
    """A name that is "anonymous" for everyone is no id, and nor is "Student" with yes or no."""
    if roles.keys[name] not in _IDS_IF_DISTINCT:
        return True
    column = table.cells[name]
    # A crowd's workers answer many times each.
    recurring = roles.keys[name] == "worker" and column.nunique() > 2
    return not column.hasnans and bool(recurring or column.is_unique)


def _take_unnamed_ids(table: Table, roles: Roles) -> None:
    """A first column in which all cells differ is an id, whatever its heading."""
    name = table.names[0]
    if "assessor" in roles.taken or name not in roles.free() or len(table) < 2:
        return
    column = table.cells[name]
    if is_personal_fact(roles.keys[name]) or table.survey or "assessor" in roles.unwanted:
        return
    if not column.hasnans and not str(column.iloc[0])[0].isdigit() and column.is_unique:
        roles.taken["assessor"] = name


def _rankings(
    table: Table, roles: Roles, rows: RankRows, items: pd.Index, unranked: Unranked | None
) -> Rankings:
    counts = table.numbers(roles.taken["count"], "a count") if "count" in roles.taken else None
    return Rankings.from_rows(
        rows, items, unranked, counts=counts, assessors=roles.labels("assessor")
    )


def _best_and_worst(table: Table, roles: Roles, options: ReadOptions) -> Rankings:
    if options.unranked not in (None, "unseen"):
        raise ValueError("The best and worst of a set say nothing of other items: they are unseen.")
    table.drop_empty([str(roles.take("best")), str(roles.take("worst"))])
    rows, items = lists.best_and_worst(table, roles).encoded(options)
    table.notes.append(f"Each row ranks the set in {listed(roles.listed)}; the rest are unseen.")
    return _rankings(table, roles, rows, items, "unseen")


def _lists_in_cells(table: Table, name: str, options: ReadOptions) -> tuple[RankRows, pd.Index]:
    column = table.cells[name] if table.is_text(name) else table.labels(name)
    rows, items = lists.lists_in_cells(column).encoded(options)
    if options.kind != "orderings" and all(is_number(str(item)) for item in items):
        separator = lists.list_separator([str(text) for text in texts_of(column)[1].tolist()])
        if separator not in (">", "≻", "="):
            raise DataError(
                f"The lists in {quoted(name)} are numbers, which could be ranks or items. If they "
                f"are items, best first, add {option('kind', 'orderings')}. Ranks need a column "
                "for each item, and every row needs all its separators."
            )
    table.notes.append(f"Orderings: each cell of {quoted(name)} lists items, best first.")
    return rows, items


def _item_labels(table: Table, question: Question) -> pd.Index:
    headings = [table.headings[name] for name in question.columns]
    if not any(heading.name for heading in headings):
        return pd.Index([str(number) for number in range(1, len(headings) + 1)], name="item")
    for name, heading in zip(question.columns, headings, strict=True):
        if not heading.name:
            raise DataError(f"Column {table.names.index(name) + 1} has numbers, but no heading.")
    one_question = len({heading.question for heading in headings}) == 1
    return item_index([heading.label if one_question else heading.name for heading in headings])


def _ranks_by_item(
    table: Table, question: Question, options: ReadOptions
) -> tuple[RankRows, pd.Index]:
    items = _item_labels(table, question)
    columns = [table.numbers(name, "a rank") for name in question.columns]
    declared = declared_items(options)
    spare = 0 if declared is None else max(0, len(declared) - len(items))
    unlisted = [np.broadcast_to(np.nan, len(table))] * spare
    try:
        rows = rank_rows.from_columns(
            [*map(rank_rows.as_ranks, columns), *unlisted], question.columns
        )
    except RowError as error:
        advice = "" if options.kind else f" The items seem to be {listed(items)}. {_OTHERWISE}"
        raise RowError(error.rows, error.cause + advice, error.column) from None
    if options.kind is None:
        _check_not_ratings(table.sample(), question, options)
    table.notes.append(f"Ranks: {listed(items, 3)} are the items, and 1 is best.")
    if declared is None:
        return rows, items
    return rows._replace(entries=locate(declared, items).astype(np.int32)[rows.entries]), declared


def _check_not_ratings(table: Table, question: Question, options: ReadOptions) -> None:
    """Stars from 1 to 5 are also valid ranks, but tie far more often, and in other patterns."""
    ranks = np.sort(matrix_of(table, question.columns), axis=1)
    given = ~np.isnan(ranks)
    rows, places = np.nonzero(given)
    ranks = ranks[given]
    start, size = runs(rows, ranks)
    first = places[start] + 1

    def everywhere(holds: Array) -> Array:
        return np.asarray(np.bincount(rows[~holds], minlength=len(table)) == 0)

    # Each row may have no ties; ties as in sport (1, 2, 2, 4, or 1, 2.5, 2.5, 4); or ties that
    # skip no rank (1, 2, 2, 3).
    strict = everywhere(size == 1)
    sporting = everywhere(ranks == first) | everywhere(ranks == first + (size - 1) / 2)
    dense = everywhere(np.where(places == 0, ranks == 1, np.diff(ranks, prepend=0) <= 1))
    complete = (strict & given.all(axis=1)).any()
    if sporting.all() and ((ranks > 1).any() or strict.all()):
        return
    if strict.mean() >= _LEAST_SHARE_STRICT and (
        options.unranked or complete or ranks.max() > _HIGHEST_RATING
    ):
        return
    if (sporting | dense).mean() >= _LEAST_SHARE_PLAUSIBLE and (strict & sporting).any():
        return
    empty = "" if given.all() else ", and say with --unranked what an empty cell means"
    raise DataError(
        f"The numbers in {listed(question.columns, 3)} tie or skip too often to be plainly ranks. "
        f"If they are ranks, where 1 is best, add {option('kind', 'rankings')}{empty}. {_OTHERWISE}"
    )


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


def _amounts_by_item(
    table: Table, roles: Roles, question: Question, options: ReadOptions
) -> Preferences:
    """Ratings, or counts of clicks, with a column for each item."""
    kind = Ratings if options.kind == "ratings" else Clicks
    role = "rating" if kind is Ratings else "count"
    if "count" in roles.taken:
        raise DataError(f"{kind.__name__} need a row for each assessor, so cannot have counts.")
    items = _item_labels(table, question)
    cells = np.column_stack([table.numbers(name, f"a {role}") for name in question.columns])
    rows, columns = np.nonzero(~np.isnan(cells) if kind is Ratings else np.nan_to_num(cells))
    table.keep(rows)
    people = roles.labels("assessor")
    long = {"assessor": rows if people is None else people, "item": items[columns]}
    long[role] = cells[rows, columns]
    if "time" in roles.taken:
        long["time"] = table.time(roles.taken["time"])
    meaning = "higher is better" if kind is Ratings else "the numbers are counts"
    table.notes.append(f"{kind.__name__}: {listed(items, 3)} are the items, and {meaning}.")
    declared = declared_items(options)
    data = kind(long, items if declared is None else declared)
    data.anonymous = people is None
    return data
