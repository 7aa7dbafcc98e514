"""Data in a few words, by which a user can tell a right reading from a wrong one."""

from itertools import groupby

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Choices, Clicks, Comparisons, Preferences, Rankings, Ratings
from preflearn.data.ragged import rows_of
from preflearn.errors import counted, listed, quoted

_MOST_NAMED = 5


def outcome(data: Preferences) -> str:
    """As in "4 items, 42 people, 'pay' first"."""
    size = f"{data.n_assessors:,} {'person' if data.n_assessors == 1 else 'people'}"
    if isinstance(data, Comparisons):
        size = counted(int(data.counts.sum()), "comparison")
    elif isinstance(data, Rankings) and "contest" in data.headings:
        size = counted(len(data), "ranking")
    if isinstance(data, Choices) and data.attributes:
        return data.describe()
    text = f"{counted(data.n_items, 'item')}, {size}"
    merits = _merits(data)
    return text if merits is None else f"{text}, {quoted(data.items[np.argmax(merits)])} first"


def first_answer(data: Preferences) -> str:
    """As in "Row 1 prefers 'tea' to 'coffee' to 'juice'." It names nobody."""
    if isinstance(data, Choices):
        return f"The first task {_first_choice(data.take([0]))}."
    if isinstance(data, Rankings):
        row = int(np.argmax(data.lengths > 0))
        words = _ranking(data, row)
    elif isinstance(data, Comparisons):
        row = _first_verdict(data)
        winner, loser = (
            " + ".join(map(quoted, data.items[side[side >= 0]])) for side in data.members[row]
        )
        words = f"ties {winner} with {loser}" if data.ties[row] else f"prefers {winner} to {loser}"
    elif isinstance(data, Ratings):
        row = 0
        words = f"gives {quoted(data.items[data.item_codes[0]])} a rating of {data.values[0]:g}"
    elif isinstance(data, Clicks):
        row = 0
        words = f"gives {quoted(data.items[data.item_codes[0]])} a count of {data.counts[0]:g}"
    else:
        return ""
    if isinstance(data, Comparisons) and not data.headings:
        return f"The first comparison {words}."
    if isinstance(data, Rankings) and "item" in data.headings:
        return f"The first ranking {words}."
    return f"Row {row + 1 if data.row_numbers is None else data.row_numbers[row]} {words}."


def _first_verdict(data: Comparisons) -> int:
    """A file's row may count the wins of both sides, and then it is the larger count that tells."""
    row = int(np.argmax(data.counts > 0))
    if data.row_numbers is None:
        return row
    return int(np.argmax(data.counts * (data.row_numbers == data.row_numbers[row])))


def _first_choice(task: Choices) -> str:
    if not task.attributes:
        return _ranking(task.to_rankings(), 0)
    table = task.to_table()
    best = table[table["best"]].iloc[0].dropna()
    values = [
        f"{name} {quoted(best[name]) if levels else format(best[name], 'g')}"
        for name, levels in task.attributes
        if name in best
    ]
    return f"offers {len(table)} alternatives, and picks {', '.join(values) or 'none'}"


def _ranking(data: Rankings, row: int) -> str:
    start = data.offsets[row]
    stop = min(data.offsets[row + 1], start + _MOST_NAMED)
    ranked = zip(data.places[start:stop], data.items[data.entries[start:stop]], strict=True)
    blocks = [[item for _, item in block] for _, block in groupby(ranked, lambda pair: pair[0])]
    parts = [" = ".join(map(quoted, block)) for block in blocks]
    if n_more := data.offsets[row + 1] - stop:
        return f"prefers {' to '.join(parts)}, and ranks {n_more:,} more"
    if data.unranked == "below" and stop - start < data.n_items:
        parts.append("the rest")
    if len(parts) == 1:
        return f"{'ties' if len(blocks[0]) > 1 else 'ranks only'} {listed(blocks[0])}"
    return f"prefers {' to '.join(parts)}"


def _merits(data: Preferences) -> Array | None:
    """A plain average for each item, which is highest for the best."""
    if isinstance(data, Choices):
        weights = np.repeat(data.row_weights, data.lengths)
        return _means(data, data.entries[:, 0], 1.0 * data.is_best - data.is_worst, weights)
    if isinstance(data, Rankings):
        rows = rows_of(data.offsets)
        weights = data.row_weights[rows]
        if data.unranked == "below":
            return np.bincount(data.entries, weights * (data.n_items - data.places), data.n_items)
        field = data.lengths[rows] if data.unranked == "unseen" else data.n_items
        return _means(data, data.entries, -(data.places + 0.5) / field, weights)
    if isinstance(data, Comparisons):
        rows, sides, places = np.nonzero(data.members >= 0)
        leads = np.where(data.ties[rows], 0, 1 - 2 * sides)
        return _means(data, data.members[rows, sides, places], leads, data.row_weights[rows])
    if isinstance(data, Ratings):
        return _means(data, data.item_codes, data.values, data.row_weights)
    if isinstance(data, Clicks):
        return np.bincount(data.item_codes, data.row_weights, data.n_items)
    return None


def _means(data: Preferences, items: Array, values: Array, weights: Array) -> Array:
    """With one imagined answer at the overall mean, so that a rare item does not lead by luck."""
    centred = values - np.average(values, weights=weights)
    totals = np.bincount(items, weights * centred, data.n_items)
    return np.asarray(totals / (np.bincount(items, weights, data.n_items) + 1))
