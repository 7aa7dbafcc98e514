"""Which column of a file holds sampling weights.

A layout first takes its own columns, so a "Weight" that is ranked, or that counts clicks, is gone.
Any such column that is left is used, or asked about, or named in a note.
"""

import re

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Preferences, Rankings, Ratings
from preflearn.data.spellings import mentions_weight, names_weights
from preflearn.data.weights import checked_weights
from preflearn.errors import DataError, Remedy, RowError, listed, quoted, typed
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import Table, texts_of

_NO_WEIGHTS = Remedy("to weight nothing", weights=False)
# The heading of one side's attribute, as in winner_weight or weight_b.
_OF_ONE_SIDE = re.compile(
    r"(winner|loser|first|second|left|right|home|away|[ab12])weight"
    r"|weight(winner|loser|first|second|left|right|home|away|[ab12])"
)


def weight_columns(table: Table, roles: Roles) -> list[str]:
    """The column that was named, or else the free ones that may hold weights."""
    if "weight" in roles.given:
        return [roles.given["weight"]]
    if "weight" in roles.unwanted:
        return []
    names = [name for name in roles.free() if names_weights(name)]
    if "a" in roles.taken or "winner" in roles.taken:
        sided = [name for name in names if _OF_ONE_SIDE.fullmatch(roles.keys[name])]
        names = [name for name in names if name not in sided or len(sided) == 1]
    return [
        name for name in names if _has_numbers(table, name) and not _answers_a_question(roles, name)
    ]


def pass_over_weights_of_items(table: Table, roles: Roles) -> None:
    """In rows of assessor and item, a weight that goes with the item is no sampling weight."""
    names = weight_columns(table, roles)
    if "weight" in roles.given or len(names) != 1:
        return
    column = table.cells[names[0]]
    items = table.cells[roles.taken["item"]]
    people = table.cells[roles.taken["assessor"]]
    if not items.is_unique and not _varies(column, items).any() and _varies(column, people).any():
        roles.unwanted.add("weight")
        table.notes.append(f"{quoted(names[0])} goes with the item, so it weights no answers.")


def check_one_weight_each(table: Table, roles: Roles, rankings: Array) -> None:
    """Where several rows make up one ranking, they must agree on its weight."""
    for name in weight_columns(table, roles):
        differs = _varies(table.cells[name], pd.Series(rankings))
        if differs.any():
            cause = "this assessor's rows differ in weight, and a ranking has one."
            raise RowError([int(np.argmax(differs)) + 1], cause, name, ()).trying(_NO_WEIGHTS)


def add_weights(data: Preferences, roles: Roles) -> None:
    """Give the data the table's sampling weights, if it has any."""
    table = roles.table
    names = weight_columns(table, roles)
    if len(names) > 1:
        choices = (Remedy("to weight by it", weights=name) for name in names)
        error = DataError(f"Each of {listed(names)} could be the sampling weight.")
        raise error.trying(*choices, _NO_WEIGHTS)
    if not names:
        return
    (name,) = names
    if name in roles.listed or name in roles.taken.values():
        raise DataError(f"The column {quoted(name)} cannot be both the weights and something else.")
    is_named = "weight" in roles.given
    try:
        weights = checked_weights(table.numbers(name, "a weight"), np.ones(len(table)))
    except RowError as error:
        fault = RowError(error.rows, error.cause, name, error.invalid)
        raise fault if is_named else fault.trying(_NO_WEIGHTS) from None
    if not is_named and not roles.options.expects_weights:
        _check_plainly_weights(name, weights, data, roles)
    # Repeated ratings may have been merged.
    kept = slice(None) if data.row_numbers is None else data.row_numbers - 1
    data.set_weights(pd.Series(weights[kept], name=name))
    if isinstance(data, Ratings) and data.unmerged is not None:
        data.unmerged.set_weights(pd.Series(weights, name=name))
    roles.taken["weight"] = name
    table.notes.append(f"The answers are weighted by {quoted(name)}, as sampling weights.")


def notes_on_unused_weights(roles: Roles) -> list[str]:
    """For a column such as `youth_weight`, whose name is too unusual to go by."""
    if "weight" in {*roles.taken, *roles.unwanted}:
        return []
    notes = []
    for name in filter(mentions_weight, roles.free()):
        if _OF_ONE_SIDE.fullmatch(roles.keys[name]) or _answers_a_question(roles, name):
            continue
        remedy = ", as it has no numbers"
        if _has_numbers(roles.table, name):
            remedy = f"; {typed(weights=name)} makes it do so"
        notes.append(f"The column {quoted(name)} weights no answers{remedy}.")
    return notes


def _check_plainly_weights(name: str, weights: Array, data: Preferences, roles: Roles) -> None:
    remedies = [Remedy("if it is a sampling weight", weights=name), _NO_WEIGHTS]
    if roles.keys[name] == "weight" and any("height" in roles.keys[each] for each in roles.free()):
        raise DataError(f"Beside a height, {quoted(name)} may be a body's.").trying(*remedies)
    # Ones mean the same as counts and as weights.
    if (weights != np.floor(weights)).any() or (weights == 1).all():
        return
    has_counts = isinstance(data, Rankings | Comparisons) and "item" not in roles.taken
    if has_counts and not roles.taken.keys() & {"count", "wins_b"}:
        remedies.insert(0, Remedy("if it counts those who gave the row", columns=f"count={name}"))
    cause = f"The column {quoted(name)} has only whole numbers, so its meaning is not clear."
    raise DataError(cause).trying(*remedies)


def _varies(column: pd.Series, within: pd.Series) -> Array:
    """For each row, whether its cell differs from the first of its group."""
    codes = pd.factorize(column)[0]
    groups = pd.factorize(within, use_na_sentinel=False)[0]
    first_rows = np.unique(groups, return_index=True)[1]
    return np.asarray(codes != codes[first_rows][groups])


def _has_numbers(table: Table, name: str) -> bool:
    """Not so a column that is empty, or has only such words as "light" and "heavy"."""
    if not table.is_text(name):
        return bool(table.cells[name].notna().any())
    return any(re.search(r"\d", str(text)) for text in texts_of(table.cells[name])[1])


def _answers_a_question(roles: Roles, name: str) -> bool:
    """Whether the column is in a survey's grid, other than the one that was read."""
    table = roles.table
    heading = table.headings[name]
    if not heading.question or (heading.name == heading.label and not table.survey):
        return False
    grid = [other for other, each in table.headings.items() if each.question == heading.question]
    return len(grid) > 1 and set(roles.listed).isdisjoint(grid)
