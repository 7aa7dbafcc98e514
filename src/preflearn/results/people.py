"""A row for each assessor: what she said, how it sits with the consensus, and what may suit her."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple, Protocol, cast

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Clicks, Comparisons, Data, Dataset, Rankings, Ratings
from preflearn.data.labels import positions
from preflearn.data.ragged import rows_of
from preflearn.display.escapes import plain
from preflearn.display.names import Names
from preflearn.display.text import percent
from preflearn.results import concordance
from preflearn.results.estimate import Estimate
from preflearn.results.exclusions import Exclude
from preflearn.results.fit import Fit
from preflearn.results.result import Result
from preflearn.results.tallies import average

_ITEMS_LISTED = 3
# A few rankings with a gap do not earn a column of suggestions among many that are complete.
_LEAST_SHARE_WITH_SUGGESTIONS = 0.05


class Recommending(Protocol):
    @property
    def notes(self) -> tuple[str, ...]: ...

    def recommend(
        self, m: int, assessors: Iterable[Hashable] | None = None, *, exclude: Exclude = None
    ) -> pd.DataFrame: ...


class Personal(Recommending, Protocol):
    """What a result offers if it `has_individuals`."""

    def predict(self, new_data: Data) -> Recommending: ...


class _Answers(NamedTuple):
    """Rows of one part, and for each the position of its assessor in the whole data."""

    rows: Rankings | Comparisons
    people: Array


def people_table(result: Result, count: int, names: Names, *, infer: bool = True) -> pd.DataFrame:
    """The first `count` assessors. Columns that the model or the data cannot fill are left out.

    Args:
        infer: Whether to add her group and her suggestions, for which rankings may be drawn.
    """
    data = result.data
    if data.has_teams:
        raise ValueError("Comparisons of teams show nobody's favourite.")
    table = pd.DataFrame(index=data.assessors[:count])
    answers = [_answers_of_first(data, number, count) for number in range(len(data.parts))]
    if infer and isinstance(result, Fit | Estimate) and result.n_clusters > 1:
        memberships = result.memberships().to_numpy()[:count]
        table["group"] = memberships.argmax(axis=1)
        table["chance_of_group"] = memberships.max(axis=1)
    if any(favourites := _favourites(answers, len(table), names)):
        table["first_choice"] = favourites
    if infer and leaves_items_unranked(data) and result.has_individuals:
        suggestions = _suggestions(cast(Personal, result), table.index, names)
        if sum(map(bool, suggestions)) > _LEAST_SHARE_WITH_SUGGESTIONS * len(table):
            table["likely_next" if "first_choice" in table else "likely_favourites"] = suggestions
    if isinstance(result, Fit | Estimate):
        agreeing, pairs = _concordance(answers, len(table), result.consensus().index)
        table["preferences"] = pairs.astype(np.int64)
        table["shared_with_consensus"] = average(agreeing, pairs)
    return table


def leaves_items_unranked(data: Dataset) -> bool:
    return not all(isinstance(part, Rankings) and part.unranked is None for part in data.parts)


def _answers_of_first(data: Dataset, number: int, count: int) -> _Answers:
    part = data.parts[number]
    if isinstance(part, Ratings | Clicks):
        part = part.to_rankings()
    assert isinstance(part, Rankings | Comparisons)
    people = data.assessor_codes(number)[part.assessor_codes]
    wanted = people < count
    return _Answers(part.take(wanted), people[wanted])


def _favourites(answers: list[_Answers], count: int, names: Names) -> list[str]:
    """The items that won the largest share of their contests in all of a person's rankings.

    Of those, it is the ones that won the most contests. In a single ranking they are its first.
    """
    texts = [""] * count
    ranked = [each for each in answers if isinstance(each.rows, Rankings)]
    if not ranked:
        return texts
    records = pd.concat(map(_records, ranked)).groupby(["person", "item"], sort=False).sum()
    left_out = sum(
        np.bincount(people, _above_unlisted(cast(Rankings, rows)), count) for rows, people in ranked
    )
    records["lost"] += np.take(left_out, records.index.get_level_values("person"))
    # An item that was ranked alone has no contests, and nothing against it.
    records["share_lost"] = (records["lost"] / (records["won"] + records["lost"])).fillna(0)
    for column, best in (("share_lost", "min"), ("won", "max")):
        records = records[records[column] == records.groupby("person")[column].transform(best)]
    lists: list[list[Hashable]] = [[] for _ in texts]
    for person, item in records.index:
        lists[person].append(item)
    for person, first in enumerate(lists):
        texts[person] = ", ".join(plain(names(item)) for item in first[:_ITEMS_LISTED])
        if len(first) > _ITEMS_LISTED:
            texts[person] += f" and {len(first) - _ITEMS_LISTED:,} more"
    return texts


def _records(answers: _Answers) -> pd.DataFrame:
    """For each entry, its person and item, and how many items it `won` and `lost` against.

    `lost` is less what the item would have lost, had the row left it out.
    """
    part = cast(Rankings, answers.rows)
    rows = rows_of(part.offsets)
    on_offer = part.lengths[rows] if part.unranked == "unseen" else part.n_items
    columns = {
        "person": answers.people[rows],
        "item": part.items[part.entries],
        "won": on_offer - part.places - part.blocks()[1],
        "lost": part.places - _above_unlisted(part)[rows],
    }
    return pd.DataFrame(columns)


def _above_unlisted(part: Rankings) -> Array:
    """For each row, how many items beat one that it leaves out."""
    return part.lengths if part.unranked == "below" else np.zeros(len(part), dtype=np.int64)


def _suggestions(result: Recommending, people: pd.Index, names: Names) -> list[str]:
    rows = result.recommend(_ITEMS_LISTED, people)
    texts = [plain(names(item)) for item in rows["item"]]
    if "probability" in rows:
        chances = map(percent, rows["probability"])
        texts = [f"{text} ({chance})" for text, chance in zip(texts, chances, strict=True)]
    lists: list[list[str]] = [[] for _ in people]
    for person, text in zip(positions(people, rows["assessor"]), texts, strict=True):
        lists[person].append(text)
    return [", ".join(each) for each in lists]


def _concordance(answers: list[_Answers], count: int, order: pd.Index) -> concordance.Concordance:
    """By person, over all her rows."""
    agreeing = np.zeros(count)
    pairs = np.zeros(count)
    for rows, people in answers:
        places = positions(order, rows.items).argsort().argsort()
        by_row = concordance.with_order(rows, places)
        agreeing += np.bincount(people, by_row.agreeing, count)
        pairs += np.bincount(people, by_row.pairs, count)
    return concordance.Concordance(agreeing, pairs)
