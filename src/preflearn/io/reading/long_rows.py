"""Rows of assessor and item, with a rank, a rating, a count or nothing more."""

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Clicks, Preferences, Rankings, Ratings, tables
from preflearn.data.labels import encode
from preflearn.data.ragged import cells_of, offsets_of, repeats, runs
from preflearn.data.rank_rows import RankRows
from preflearn.data.spellings import CLOCKS, names_weights
from preflearn.errors import DataError, RowError, listed, quoted
from preflearn.io.reading.items import shared_labels
from preflearn.io.reading.options import ReadOptions, option
from preflearn.io.reading.questions import has_question
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import Table, codes_of
from preflearn.io.reading.values import word_list
from preflearn.io.reading.weights import check_one_weight_each, pass_over_weights_of_items

# Beside clicks, a weight with no word of sampling in its heading is a count.
_PLAIN_WEIGHTS = word_list("weight weights wt wgt")
_AMOUNTS = [
    *word_list("count counts clicks clicked click plays playcount views n purchases quantity"),
    *_PLAIN_WEIGHTS,
    *word_list("hours frequency"),
]
_OTHER_IDS = word_list("responseid ballot ballotid session sessionid raceid race id name email")
_YES_OR_NO = {"yes", "no", "true", "false"}
_VALUE_ROLES = {"rankings": "rank", "orderings": "rank", "ratings": "rating", "clicks": "count"}


def read_long_rows(table: Table, roles: Roles, options: ReadOptions) -> Preferences | None:
    """The data in a table with a row for each assessor and item, or None if it is not one."""
    if not roles.take("assessor"):
        roles.take("assessor", _OTHER_IDS)
    if "assessor" not in roles.taken or not roles.take("item") or _is_wide(table, roles, options):
        roles.taken.clear()
        return None
    role = _value_role(table, roles, options)
    roles.take("time")
    pass_over_weights_of_items(table, roles)
    (items,), labels = shared_labels([roles.labels("item")], options)
    if role == "rank":
        return _rankings(table, roles, items, options)
    columns = {"assessor": roles.labels("assessor"), "item": items}
    if role == "count" and role in roles.taken and _is_yes_or_no(table, roles.taken[role]):
        columns[role] = tables.truths(table.cells[roles.taken[role]]).astype(float)
    elif role in roles.taken:
        columns[role] = table.numbers(roles.taken[role], f"a {role}")
    if "time" in roles.taken:
        columns["time"] = table.time(roles.taken["time"])
    kind = Ratings if role == "rating" else Clicks
    data = kind(pd.DataFrame(columns, copy=False), labels)
    data.open_ended = role == "count" and options.items is None
    return data


def _is_wide(table: Table, roles: Roles, options: ReadOptions) -> bool:
    """In "id,Book,Film,Song" Book is an item, and in "id,Product,Ranking" Product is a fact."""
    name = roles.taken["item"]
    key = roles.keys[name]
    if "item" in roles.given or key.startswith("item") or key.endswith("id"):
        return False
    rank = roles.find("rank")
    if (rank and _is_numeric(table.sample(), rank)) or roles.find("rating"):
        return False
    if options.kind not in ("ratings", "clicks") and has_question(table, roles, options):
        return True
    sample = table.sample()
    count = roles.find("count", _AMOUNTS)

    def could_be_ranks(name: str) -> bool:
        numbers, text = sample.parse(name)
        return not text.any() and not (numbers > len(table.names)).any()

    others = set(roles.free()) - {count, *_times(roles)}
    return could_be_ranks(name) and any(map(could_be_ranks, others))


def _times(roles: Roles) -> set[str | None]:
    """The free columns that are named for a time or a period."""
    return {roles.find("time"), *(name for name in roles.free() if roles.keys[name] in CLOCKS)}


def _value_role(table: Table, roles: Roles, options: ReadOptions) -> str:
    """Take the column of ranks, ratings or counts, and return its role."""
    found = {
        "rank": roles.find("rank"),
        "rating": roles.find("rating"),
        "count": roles.find("count", _AMOUNTS),
    }
    if (
        found["count"]
        and roles.keys[found["count"]] in _PLAIN_WEIGHTS
        and "count" not in roles.given
    ):
        # Beside ranks or ratings it is a survey's weight, not a number of plays.
        has_values = found["rank"] or found["rating"]
        if has_values and options.kind != "clicks":
            found["count"] = None
    choices = [role for role in found if role in roles.given]
    if options.kind in _VALUE_ROLES:
        choices = [_VALUE_ROLES[options.kind]]
    elif not choices:
        choices = [role for role, name in found.items() if name]
    if len(choices) > 1:
        kinds = {"rank": "rankings", "rating": "ratings", "count": "clicks"}
        ways = (f"{quoted(found[role])} with {option('kind', kinds[role])}" for role in choices)
        raise DataError(f"Say which column holds the preferences: {', or '.join(ways)}.")
    role = choices[0] if choices else "count"
    if name := found[role]:
        roles.taken[role] = name
        return role
    if options.kind == "clicks":
        return role
    sample = table.sample()
    spoken_for = {*_times(roles), *found.values(), *filter(names_weights, roles.free())}
    spare = [name for name in roles.free() if name not in spoken_for]
    spare = [name for name in spare if _is_numeric(sample, name) or _is_yes_or_no(sample, name)]
    if options.kind is None and not spare:
        return role
    if options.kind is not None and len(spare) == 1:
        roles.taken[role] = spare[0]
        return role
    if options.kind is not None:
        raise DataError(f"Name the column of {role}s with {option('columns', f'{role}=NAME')}.")
    raise DataError(
        f"It is not clear what {listed(spare)} holds. Say so with "
        f"{option('columns', 'rating=NAME')}, rank=NAME or count=NAME. If each row is just one "
        f"click, add {option('kind', 'clicks')}."
    )


def _is_numeric(table: Table, name: str) -> bool:
    numbers, text = table.parse(name, "a rating")
    return bool((~np.isnan(numbers)).sum() > np.count_nonzero(text))


def _is_yes_or_no(table: Table, name: str) -> bool:
    if not table.is_text(name):
        return bool(table.cells[name].dtype.kind == "b")
    first_words = table.labels(name).cat.categories[: len(_YES_OR_NO) + 1]
    answers = {str(word).lower() for word in first_words}
    return bool(answers) and answers <= _YES_OR_NO


def _rankings(table: Table, roles: Roles, items: pd.Series, options: ReadOptions) -> Rankings:
    """Sort the rows by assessor and rank, with no table of assessors by items."""
    labels = items.cat.categories
    (people,), assessors = encode([roles.labels("assessor")])
    column = table.numbers(roles.taken["rank"], "a rank")
    ranks = tables.numbers(column, "a rank", required=False)
    n = len(labels)
    cause = f"the rank {{}} is out of range. Ranks run from 1 (best) to {n}."
    tables.refuse((ranks < 1) | (ranks > n), column, cause)
    _check_no_repeats(people, items)
    check_one_weight_each(table, roles)
    empty = np.isnan(ranks)
    order = np.flatnonzero(~empty) if empty.any() else slice(None)
    # Doubled, a tie's average rank is a whole number too.
    keys = cells_of(people[order], (2 * ranks[order]).astype(np.int32), 2 * n + 1)
    if (keys[1:] < keys[:-1]).any():
        order = np.arange(len(table))[order][np.argsort(keys, kind="stable")]
    offsets = offsets_of(np.bincount(people[order], minlength=len(assessors)))
    given = ranks[order]
    if (fraction := given != np.floor(given)).any():
        start, size = runs(people[order], given)
        best = start - offsets[people[order]] + 1
        wrong = np.zeros(len(table), dtype=bool)
        wrong[order] = fraction & (given != best + (size - 1) / 2)
        tables.refuse(wrong, column, "the rank {} is not a whole number, nor a tie's average.")
        given = np.where(fraction, best, given)
    rows = RankRows(offsets, codes_of(items)[order].astype(np.int32), given.astype(np.int32))
    _keep_one_row_each(table, roles, people, len(assessors))
    data = Rankings.from_rows(rows, labels, options.unranked, assessors=assessors)
    data.open_ended = options.items is None and options.unranked == "below"
    return data


def _check_no_repeats(people: Array, items: pd.Series) -> None:
    cells = cells_of(people, codes_of(items), len(items.cat.categories))
    if len(repeated := repeats(cells)):
        rows = np.flatnonzero(cells == repeated[0])
        raise RowError(
            rows + 1,
            f"one assessor ranks {quoted(items.iloc[rows[0]])} more than once. If another column "
            f"tells the rankings apart, name it with {option('columns', 'assessor=NAME')}.",
            items.name,
        )


def _keep_one_row_each(table: Table, roles: Roles, people: Array, n_people: int) -> None:
    """Each assessor's first row stands for her ranking, with the columns that do not vary."""
    # Backwards, so that of an assessor's runs of rows the earliest is assigned last.
    starts = np.flatnonzero(np.append(True, people[1:] != people[:-1]))[::-1]
    first = np.empty(n_people, dtype=np.int64)
    first[people[starts]] = starts
    for name in roles.free():
        codes = pd.factorize(table.cells[name])[0]
        if (codes != codes[first][people]).any():
            del table.cells[name], roles.keys[name]
    table.keep(first)
