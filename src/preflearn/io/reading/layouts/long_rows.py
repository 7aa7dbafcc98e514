"""Rows of assessor and item, with a rank, a rating, a count or nothing more."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from preflearn.data import Clicks, Preferences, Ratings, tables
from preflearn.data.spellings import CLOCKS, names_weights
from preflearn.errors import DataError, Remedy, listed, quoted, typed
from preflearn.io.reading.items import item_column
from preflearn.io.reading.layouts.ballot_rows import is_ballot_record, rankings_of_ballots
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.ranked_rows import keys_apart, rankings_in_rows
from preflearn.io.reading.numbers import is_numeric, ratings_in
from preflearn.io.reading.roles import MODELS, PROMPTS, TASKS, Roles, names_ids, nouns, speaks_of
from preflearn.io.reading.table import Table
from preflearn.io.reading.values import word_list
from preflearn.io.reading.weights import pass_over_weights_of_items

# Beside clicks, a weight with no word of sampling in its heading is a count.
_PLAIN_WEIGHTS = word_list("weight weights wt wgt")
_AMOUNTS = [
    *word_list("count counts clicks clicked click plays playcount views n purchases quantity"),
    *_PLAIN_WEIGHTS,
    *word_list("hours frequency"),
]
_OTHER_IDS = word_list("responseid ballot ballotid session sessionid raceid race id name email")
# One assessor may give a ranking on each of these.
_OCCASIONS = [*PROMPTS, *TASKS, *nouns("trial set block category"), *CLOCKS]
_YES_OR_NO = {"yes", "no", "true", "false"}
_ROLE_OF_KIND = {"rankings": "rank", "orderings": "rank", "ratings": "rating", "clicks": "count"}
_KIND_OF_ROLE = {"rank": "rankings", "rating": "ratings", "count": "clicks"}
_MOST_POINTS_ON_A_SCALE = 21
_MOST_JUDGES_OF_MODELS = 4
_ROWS_LOOKED_AT = 20_000
_MOST_SHARE_REPEATED = 0.05
# Two judges whose lists overlap only in part name over half as many items as there are rows.
_MOST_SHARE_DISTINCT = 0.6
_MOST_COLUMNS_GUESSED = 30


def _propose(roles: Roles) -> Iterator[Proposal]:
    if roles.table.survey or not _take_assessor(roles):
        return
    is_benchmark = roles.keys[roles.taken["assessor"]] in PROMPTS
    if not (roles.take("item") or (is_benchmark and roles.take("item", MODELS))):
        yield from _with_unusual_items(roles)
        return
    if _is_wide(roles):
        return
    values = _value_columns(roles)
    if not values:
        evidence = Evidence.ROLES if _is_plainly_item(roles) else Evidence.LABELS
        yield Proposal("a row for each click", evidence, roles, _read_unnamed)
    for role, name in values.items():
        own = roles.copy()
        own.taken[role] = name
        is_plain = _is_plainly_item(roles) or role == "rating" or _is_numeric(roles, name, role)
        pin = Remedy(f"to read {quoted(name)}", kind=_KIND_OF_ROLE[role])
        evidence = Evidence.ROLES if is_plain else Evidence.LABELS
        yield Proposal(name, evidence, own, partial(read_long_rows, role), pin)


def _take_assessor(roles: Roles) -> bool:
    """Where few judges, or none, score the answers of models, it is the prompts that vary."""
    judge = roles.find("assessor")
    if "assessor" not in roles.given and roles.headed(MODELS) and roles.headed(PROMPTS):
        n_judges = roles.table.sample().cells[judge].nunique() if judge else 0
        is_few = n_judges <= (1 if roles.find("rank") else _MOST_JUDGES_OF_MODELS)
        if is_few and roles.take("assessor", PROMPTS):
            # A second rating is of another turn or by another judge, and corrects nothing.
            roles.unwanted.add("time")
            return True
    return bool(roles.take("assessor") or roles.take("assessor", _OTHER_IDS))


def _with_unusual_items(roles: Roles) -> Iterator[Proposal]:
    """As in judge, wine and rank: one column alone tells an assessor's rows apart."""
    values = _plain_values(roles)
    names = _partners(roles, roles.taken["assessor"], values) if len(values) == 1 else []
    if len(values) == 1 and "rank" in values:
        names = names or roles.headed(["choice", "team", "player"])
    # Plain numbers may as well count the trials.
    if len(names) == 1 and (roles.table.is_text(names[0]) or names_ids(names[0])):
        roles.taken |= {"item": names[0], **values}
        (role,) = values
        yield Proposal(
            "a row for each answer", Evidence.LABELS, roles, partial(read_long_rows, role)
        )


def _plain_values(roles: Roles) -> dict[str, str]:
    """The columns of ranks and of ratings that hold numbers."""
    table = roles.table.sample()
    values = _value_columns(roles).items()
    return {role: name for role, name in values if role != "count" and is_numeric(table, name)}


def _partners(roles: Roles, known: str, values: dict[str, str]) -> list[str]:
    """The columns whose labels recur, though hardly ever beside the same label of `known`."""
    cells = {name: column.iloc[:_ROWS_LOOKED_AT] for name, column in roles.table.cells.items()}
    if cells[known].is_unique:
        return []
    found = []
    for name in set(roles.free()) - {known, *values.values(), *_times(roles)}:
        column = cells[name]
        is_label = roles.table.is_text(name) or column.dtype.kind == "i"
        most = len(column) - 1 if names_ids(name) else _MOST_SHARE_DISTINCT * len(column)
        if is_label and not column.hasnans and 1 < column.nunique() <= most:
            pairs = pd.DataFrame({"known": cells[known], "other": column})
            if pairs.duplicated().mean() <= _MOST_SHARE_REPEATED:
                found.append(name)
    return sorted(found, key=roles.table.names.index)


def _guess(roles: Roles) -> Iterator[Remedy]:
    """Beside ranks or ratings, columns with any heading may say who answered, and about what."""
    values = _plain_values(roles)
    assessor = roles.find("assessor")
    item = roles.find("item")
    if roles.table.survey or len(roles.keys) > _MOST_COLUMNS_GUESSED:
        return
    if not values:
        others = set(roles.free()) - {assessor, *roles.headed(nouns("round session trial"))}
        ids = list(filter(names_ids, others))
        if assessor and len(ids) == 1 and not roles.table.sample().cells[assessor].is_unique:
            yield Remedy("if it names the items", columns=f"item={ids[0]}")
    elif assessor:
        for name in _partners(roles, assessor, values):
            yield Remedy("if it names the items", columns=f"item={name}")
    elif item:
        for name in _partners(roles, item, values):
            yield Remedy("if it says who answered", columns=f"assessor={name}")
    else:
        labels = [name for name in roles.free() if name not in values.values()]
        for who in labels:
            for what in _partners(roles, who, values) if _could_answer(roles, who, values) else ():
                meaning = f"if each {quoted(who)} judges each {quoted(what)}"
                yield Remedy(meaning, columns=f"assessor={who},item={what}")


def _could_answer(roles: Roles, name: str, values: dict[str, str]) -> bool:
    """Whoever ranks starts at the top, and gives most ranks once.

    Of ratings, only a table of three columns tells.
    """
    if "rank" not in values:
        return len(roles.free()) == 3
    ranks = roles.table.parse(values["rank"], "a rank").numbers
    pairs = pd.DataFrame({"who": roles.table.cells[name], "rank": ranks}).iloc[:_ROWS_LOOKED_AT]
    tops = pairs.groupby("who", observed=True)["rank"].min()
    return bool(pairs.duplicated().mean() < 0.2 and (tops <= 1).mean() > 0.5)


def _is_numeric(roles: Roles, name: str, role: str) -> bool:
    """In "id,Product,Ranking" the ranking is a list, and Product is a fact."""
    return role == "rank" and is_numeric(roles.table.sample(), name)


def _is_plainly_item(roles: Roles) -> bool:
    key = roles.keys[roles.taken["item"]]
    return "item" in roles.given or key.startswith("item") or key.endswith("id")


def _is_wide(roles: Roles) -> bool:
    """In "id,Book,Film,Song" Book is an item."""
    if _is_plainly_item(roles) or roles.find("rank") or roles.find("rating"):
        return False
    table = roles.table.sample()

    def could_be_ranks(name: str) -> bool:
        numbers, text = table.parse(name)
        return not text.any() and not (numbers > len(table.names)).any()

    others = set(roles.free()) - {roles.find("count", _AMOUNTS), *_times(roles)}
    return could_be_ranks(roles.taken["item"]) and any(map(could_be_ranks, others))


def _times(roles: Roles) -> set[str | None]:
    """The free columns that are named for a time or a period."""
    return {roles.find("time"), *roles.headed(CLOCKS)}


def _value_columns(roles: Roles) -> dict[str, str]:
    """By role, the columns that are headed as ranks, ratings or counts, and that are wanted."""
    found = {
        "rank": roles.find("rank"),
        "rating": roles.find("rating"),
        "count": roles.find("count", _AMOUNTS),
    }
    values = {role: name for role, name in found.items() if name}
    if roles.options.kind in _ROLE_OF_KIND:
        wanted = [_ROLE_OF_KIND[roles.options.kind]]
    else:
        wanted = [role for role in values if role in roles.given] or list(values)
    # Beside ranks or ratings it is a survey's weight, not a number of plays.
    if len(wanted) > 1 and "count" in wanted and roles.keys[values["count"]] in _PLAIN_WEIGHTS:
        wanted.remove("count")
    return {role: values[role] for role in wanted if role in values}


def _read_unnamed(roles: Roles) -> Preferences:
    """No heading says what came of each row, so it is a click unless a column says more."""
    kind = roles.options.kind
    spare = _spare_columns(roles)
    if kind == "clicks" or (kind is None and not spare):
        return read_long_rows("count", roles)
    if kind is None:
        error = DataError(f"It is not clear what {listed(spare)} holds.")
        error.trying(*(remedy for name in spare for remedy in _meanings(roles, name)))
        if not any(speaks_of("rating", name) for name in spare):
            error.trying(Remedy("if each row is just one click", kind="clicks"))
        raise error
    role = _ROLE_OF_KIND[kind]
    if role == "rank" and roles.options.better and (name := roles.find("rating")):
        spare = [name]
    if len(spare) != 1:
        raise DataError(f"Name the column of {role}s with {typed(columns=f'{role}=NAME')}.")
    roles.taken[role] = spare[0]
    return read_long_rows(role, roles)


def _spare_columns(roles: Roles) -> list[str]:
    table = roles.table.sample()
    spoken_for = {*_times(roles), roles.find("rank"), roles.find("rating")}
    spoken_for |= {roles.find("count", _AMOUNTS), *filter(names_weights, roles.free())}
    names = [name for name in roles.free() if name not in spoken_for and not names_ids(name)]
    return [name for name in names if is_numeric(table, name) or _is_yes_or_no(table, name)]


def _meanings(roles: Roles, name: str) -> Iterator[Remedy]:
    """What a column could hold, by its numbers. Not so one that goes with item or person."""
    table = roles.table
    cells = pd.DataFrame({role: table.cells[roles.taken[role]] for role in ("assessor", "item")})
    cells["value"] = table.cells[name]
    for role in ("assessor", "item"):
        n_labels = cells[role].nunique()
        if 1 < n_labels < len(cells) and len(cells[[role, "value"]].drop_duplicates()) == n_labels:
            return
    numbers = table.parse(name, "a rating").numbers
    if _is_yes_or_no(table, name) or np.isin(numbers, (0, 1)).all():
        yield Remedy("if it marks a chosen item", columns=f"count={name}")
    elif np.nanmin(numbers) == 1 and not cells[["assessor", "value"]].duplicated().any():
        yield Remedy("if it is a rank, and 1 is best", columns=f"rank={name}")
    else:
        yield Remedy("if it is a rating, and higher is better", columns=f"rating={name}")
        if cells["value"].nunique() > _MOST_POINTS_ON_A_SCALE and not speaks_of("rating", name):
            yield Remedy("if it is a count", columns=f"count={name}")


def read_long_rows(role: str, roles: Roles) -> Preferences:
    """The data once the assessor and item are taken. `role` is "rank", "rating" or "count"."""
    table = roles.table
    roles.take("time")
    pass_over_weights_of_items(table, roles)
    if role == "rank":
        if is_ballot_record(roles):
            return rankings_of_ballots(roles)
        contest = roles.take("contest")
        assessor = roles.taken["assessor"]
        keys = [assessor, contest] if contest else keys_apart(roles, assessor, _OCCASIONS)
        return rankings_in_rows(roles, keys, roles.taken["rank"], roles.options.unranked)
    items, labels = item_column(roles)
    columns = {"assessor": roles.labels("assessor"), "item": items}
    name = roles.taken.get(role)
    if name and role == "rating":
        columns[role] = ratings_in(roles, [name])[:, 0]
    elif name and _is_yes_or_no(table, name):
        columns[role] = tables.truths(table.cells[name]).astype(float)
    elif name:
        columns[role] = table.numbers(name, "a count")
    if "time" in roles.taken:
        columns["time"] = table.time(roles.taken["time"])
    kind = Ratings if role == "rating" else Clicks
    data = kind(pd.DataFrame(columns, copy=False), labels)
    data.open_ended = role == "count" and roles.options.items is None
    return data


def _is_yes_or_no(table: Table, name: str) -> bool:
    if not table.is_text(name):
        return bool(table.cells[name].dtype.kind == "b")
    first_words = table.labels(name).cat.categories[: len(_YES_OR_NO) + 1]
    answers = {str(word).lower() for word in first_words}
    return bool(answers) and answers <= _YES_OR_NO


LAYOUT = Layout(
    _propose,
    Evidence.ROLES,
    kinds=["rankings", "orderings", "ratings", "clicks"],
    roles=["item", "label", "contest", "rank", "rating"],
    guess=_guess,
)
