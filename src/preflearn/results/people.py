"""A row for each assessor: what she said, how it sits with the consensus, and what may suit her."""

from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.data import Comparisons, Data, Dataset, Preferences, Rankings
from preflearn.data.labels import positions
from preflearn.data.ragged import rows_of
from preflearn.display.escapes import plain
from preflearn.display.names import Names
from preflearn.display.text import percent

_LISTED = 3


def people_table(result: Any, count: int, name: Names) -> pd.DataFrame:
    """The first `count` assessors. Columns that the model or the data cannot fill are left out."""
    data = result.data
    table = pd.DataFrame(index=data.assessors[:count])
    if getattr(result, "n_clusters", 1) > 1:
        memberships = result.memberships().to_numpy()[:count]
        table["group"], table["chance_of_group"] = memberships.argmax(1), memberships.max(1)
    parts = [_first_people(data, number, count) for number in range(len(data.parts))]
    if any(favourites := _favourites(parts, len(table), name)):
        table["first_choice"] = favourites
    unsaid = not all(isinstance(part, Rankings) and part.unranked is None for part in data.parts)
    suggestions = (
        _suggestions(result, table.index, name) if unsaid and has_individuals(result) else []
    )
    # A few rankings with a gap do not earn a column among many that are complete.
    if sum(map(bool, suggestions)) > len(table) / 20:
        table["likely_next" if "first_choice" in table else "likely_favourites"] = suggestions
    if hasattr(result, "consensus"):
        order = result.consensus().index
        agreeing, total = np.zeros((2, len(table)))
        for part, people in parts:
            counts = _against_order(part, positions(order, part.items).argsort().argsort())
            agreeing += np.bincount(people, counts[0], len(table))
            total += np.bincount(people, counts[1], len(table))
        table["preferences"] = total.astype(np.int64)
        table["shared_with_consensus"] = agreeing / np.where(total > 0, total, np.nan)
    return table


class Recommending(Protocol):
    def recommend(self, m: int, assessors: Iterable[Any] | None = None) -> pd.DataFrame: ...


class Personal(Recommending, Protocol):
    def predict(self, new_data: Data) -> Recommending: ...


def has_individuals(result: Any) -> bool:
    """Whether the result knows each assessor's own preferences."""
    if not hasattr(result, "draws"):
        return hasattr(result, "recommend")
    try:
        return result.individuals is not None
    except ValueError:
        return False


def _first_people(data: Dataset, number: int, count: int) -> tuple[Preferences, Array]:
    """A part's rows from the first assessors, as rankings or comparisons, and whose they are."""
    part: Any = data.parts[number]
    part = part if isinstance(part, Rankings | Comparisons) else part.to_rankings()
    people = data.assessor_codes(number)[part.assessor_codes]
    return part.take(people < count), people[people < count]


def _favourites(parts: list[tuple[Preferences, Array]], count: int, name: Names) -> list[str]:
    texts = [""] * count
    for part, people in parts:
        if not isinstance(part, Rankings):
            continue
        names = [plain(name(item)) for item in part.items]
        for person, start, end in zip(people, part.offsets, part.offsets[1:], strict=False):
            first = part.entries[start:end][part.places[start:end] == 0]
            more = f" and {len(first) - _LISTED:,} more" if len(first) > _LISTED else ""
            texts[person] = texts[person] or ", ".join(names[i] for i in first[:_LISTED]) + more
    return texts


def _suggestions(result: Any, people: pd.Index, called: Names) -> list[str]:
    rows = result.recommend(_LISTED, people)
    names = [plain(called(item)) for item in rows["item"]]
    if "probability" in rows:
        names = [
            f"{name} ({percent(p)})" for name, p in zip(names, rows["probability"], strict=True)
        ]
    lists: list[list[str]] = [[] for _ in people]
    for person, name in zip(positions(people, rows["assessor"]), names, strict=True):
        lists[person].append(name)
    return [", ".join(each) for each in lists]


def _against_order(part: Any, places: Array) -> Array:
    """For each row, its pairs that agree with `places` (from 0, by item), and all its pairs."""
    if isinstance(part, Comparisons):
        decided = part.counts * ~part.ties
        return np.array([decided * (places[part.winners] < places[part.losers]), decided])
    counts = concordance(part, places[part.entries])
    if part.unranked == "below":
        ranked, n = part.lengths, part.n_items
        worse = np.bincount(rows_of(part.offsets), n - 1 - places[part.entries], len(part))
        counts += [worse - ranked * (ranked - 1) / 2, ranked * (n - ranked)]
    return counts


def concordance(data: Rankings, keys: Array) -> Array:
    """For each row, how many of its pairs of ranked items `keys` agrees with, and out of how many.

    There is a key for each entry, and smaller is better. Equal keys count a half, and a pair with
    a key of NaN is left out.
    """
    counts = np.zeros((2, len(data)))
    offsets, places = data.offsets.astype(np.int64), data.places.astype(np.int32)
    _count_pairs(offsets, places, keys.astype(np.float64), counts)
    return counts


@kernel
def _count_pairs(offsets: Array, places: Array, keys: Array, counts: Array) -> None:
    for row in range(len(offsets) - 1):
        agreeing = total = 0.0
        for better in range(offsets[row], offsets[row + 1]):
            for worse in range(better + 1, offsets[row + 1]):
                gap = keys[worse] - keys[better]
                if places[worse] != places[better] and gap == gap:
                    total += 1.0
                    agreeing += 1.0 if gap > 0 else 0.5 if gap == 0 else 0.0
        counts[0, row], counts[1, row] = agreeing, total
