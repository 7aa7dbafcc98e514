"""What a file says of an outcome besides who won: a margin, a share of the win, or "both bad"."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.spellings import keyword
from preflearn.errors import DataError, Remedy, quoted
from preflearn.io.reading.layouts.outcomes import Sides, is_graded, margin_in, share_in
from preflearn.io.reading.options import values_of
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import codes_of

# Further columns for `Comparisons`, with an entry for each row of the table.
Details: TypeAlias = dict[str, Array]

_BOTH_BAD = ("bothbad", "botharebad")
# The ends of scales whose middle needs no asking.
_USUAL_SCALES = [(1, 3), (1, 5), (1, 7), (1, 9), (0, 2), (0, 4), (0, 6), (0, 10), (0, 100)]
_ROUNDING = 0.011
# The difference of two decimals has a rounding error, which would make equal margins unequal.
_DECIMALS = 9


def details_in_words(roles: Roles, sides: Sides, name: str) -> Details:
    """From a column of outcomes such as A>>B, 3-1, "left is much better" or "tie (bothbad)"."""
    column = roles.table.labels(name)
    words = [str(word) for word in column.cat.categories]

    def by_row(meaning: Callable[[str], float]) -> Array:
        return np.array([*map(meaning, words), np.nan]).take(codes_of(column))

    details = {}
    if any(keyword(word).removesuffix("vote").endswith(_BOTH_BAD) for word in words):
        details["both_bad"] = by_row(lambda word: any(w in keyword(word) for w in _BOTH_BAD)) == 1
    if any(not np.isnan(share_in(word, sides)) for word in words):
        details["win_share"] = np.nan_to_num(by_row(lambda word: share_in(word, sides)), nan=1.0)
    elif any(map(is_graded, words)):
        details["margin"] = by_row(margin_in)
    return details


def details_of_scores(a: Array, b: Array) -> Details:
    """Two scores give a margin, unless they are the shares of one win."""
    sizes = np.abs(np.column_stack([a, b]))
    sizes = sizes[~np.isnan(sizes).any(axis=1)]
    if np.isinf(sizes).any():
        return {}
    if (np.abs(sizes.sum(axis=1) - 1) < _ROUNDING).all():
        return details_of_shares(np.abs(a) / (np.abs(a) + np.abs(b)))
    return {"margin": np.abs(a - b).round(_DECIMALS)}


def details_of_shares(of_one_side: Array) -> Details:
    shares = np.maximum(of_one_side, 1 - of_one_side)
    return {"win_share": shares} if ((shares > 0.5) & (shares < 1)).any() else {}


def stated_margins(roles: Roles, leads: Array, scores: list[str | None]) -> Details:
    """Beside who won, a column of margins or each side's score, if they suit every row.

    Args:
        leads: 1 where the side with the first score won, -1 where it lost, and 0 for a tie.
    """
    table = roles.table
    one, other = scores
    if name := roles.find("margin"):
        found, unread = table.parse(name)
        if "margin" in roles.given:
            found = table.numbers(name, "a margin").to_numpy(dtype=float, na_value=np.nan)
        elif unread.any() or np.isnan(found[leads != 0]).any() or np.nansum(found[leads == 0]):
            table.notes.append(f"{quoted(name)} was not used, as some rows have no sound margin.")
            return {}
        roles.taken["margin"] = name
        # A sign that only repeats who won says nothing more. Any other is a negative margin.
        signs = (np.sign(found) * leads)[leads != 0]
        repeats = (leads < 0).any() and ((signs >= 0).all() or (signs <= 0).all())
        return {"margin": np.abs(found) if repeats else found}
    if not one or not other or "margin" in roles.unwanted:
        return {}
    differences = (table.parse(one).numbers - table.parse(other).numbers).round(_DECIMALS)
    fits = (np.sign(differences) == leads) | (differences == 0)
    if not fits.all() or not differences.any():
        return {}
    table.notes.append(f"The margins are those of {quoted(one)} and {quoted(other)}.")
    return {"margin": np.abs(differences)}


def leads_on_scale(roles: Roles, name: str) -> Array:
    """How far each cell is above the middle of its scale, which `tie` may name."""
    points = roles.table.numbers(name, "a point on a scale").to_numpy(dtype=float, na_value=np.nan)
    low = np.nanmin(points, initial=np.inf)
    high = np.nanmax(points, initial=-np.inf)
    if given := values_of(roles.options.tie):
        middle = float(pd.to_numeric(next(iter(given)), errors="coerce"))
        if len(given) > 1 or np.isnan(middle):
            raise ValueError("On a scale, tie is one number: the point that favours neither side.")
    elif low < 0:
        middle = 0.0
    elif (low, high) in _USUAL_SCALES:
        middle = (low + high) / 2
    else:
        error = DataError(f"{quoted(name)} runs from {low:g} to {high:g}, with no clear middle.")
        raise error.trying(Remedy("if that favours neither side", tie=f"{(low + high) / 2:g}"))
    roles.table.notes.append(f"In {quoted(name)}, {middle:g} favours neither side.")
    return np.asarray(points - middle)
