"""The answers that a model's crowd gives to the questions that the real people were asked."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Preferences, Rankings
from preflearn.data.ragged import rows_of
from preflearn.results.checks.claims import Crowd
from preflearn.results.checks.sampling import rows_by_weight

MOST_ITEMS = 1000
# More imagined people than this many for each real one would add little precision.
_TIMES_THE_REAL = 10
_MOST_TASTES = 120_000
_MOST_PAIRS = 600_000
_MOST_COMPARISONS = 150_000


class Imitation(NamedTuple):
    """Imagined `answers`, which only so many `people` gave."""

    answers: Dataset
    people: int


def imitation(ballots: Dataset, crowd: Crowd, pairs_a_ballot: int) -> Imitation:
    """Each row keeps a real one's items seen, length and ties. Rows are picked by their weights."""
    random = np.random.default_rng(0)
    weights = [part.row_weights.sum() for part in ballots.parts]
    people = _MOST_TASTES // len(ballots.items)
    most_rows = _MOST_COMPARISONS
    if any(isinstance(part, Rankings) for part in ballots.parts):
        most_rows = min(people, _MOST_PAIRS // pairs_a_ballot)
    n_rows = min(_TIMES_THE_REAL * sum(weights), most_rows)
    parts: list[Preferences] = []
    for part, weight in zip(ballots.parts, weights, strict=True):
        if not weight:
            continue
        count = int(np.ceil(n_rows * weight / sum(weights)))
        asked = _as_strangers(part, rows_by_weight(random, part, count))
        codes = ballots.item_codes(part)
        if isinstance(asked, Rankings):
            parts.append(_ranked(asked, crowd.merits(random, count)[:, codes]))
        else:
            assert isinstance(asked, Comparisons)
            tastes = crowd.tastes(random, min(count, people))[:, codes]
            parts.append(_compared(random, asked, crowd, tastes))
    return Imitation(Dataset(parts, ballots.items).with_errors_by([]), people)


def share_tied_by_choice(ballots: Dataset) -> float:
    """The share of ranked pairs that are tied where that may mean that the two are close.

    No model says which items a person ties, so her other pairs may be clearer than it expects. Ties
    at the same places in every answer, and those of clicks and top-k lists, are part of the design.
    """
    tied = 0.0
    every = 0.0
    for part in ballots.parts:
        if not isinstance(part, Rankings):
            continue
        every += float(part.row_weights @ (part.lengths * (part.lengths - 1.0)))
        if part.has_ties and part.unranked != "below" and not _has_one_pattern(part):
            tied += float(part.row_weights[rows_of(part.offsets)] @ (part.blocks()[1] - 1.0))
    return tied / every if tied else 0.0


def _has_one_pattern(part: Rankings) -> bool:
    if part.unranked is not None:
        return False
    places = part.places.reshape(-1, part.n_items)
    return bool((places == places[0]).all())


def _as_strangers(part: Preferences, rows: Array) -> Preferences:
    plain = part.replace(time=None, covariates=None, weights=None)
    return plain.take(rows).replace(counts=np.ones(len(rows), dtype=np.int64))


def _ranked(asked: Rankings, merits: Array) -> Rankings:
    if asked.unranked == "unseen":
        seen = np.zeros(merits.shape, dtype=bool)
        seen[rows_of(asked.offsets), asked.entries] = True
        merits = np.where(seen, merits, -np.inf)
    orders = np.argsort(-merits, axis=1).astype(np.int32)
    return asked.replace(entries=orders[np.arange(asked.n_items) < asked.lengths[:, None]])


def _compared(
    random: np.random.Generator, asked: Comparisons, crowd: Crowd, tastes: Array
) -> Comparisons:
    who = random.integers(len(tastes), size=len(asked))
    gaps = tastes[who, asked.winners] - tastes[who, asked.losers]
    stands = random.random(len(asked)) < crowd.win_chances(gaps, asked.first)
    return asked.replace(
        winners=np.where(stands, asked.winners, asked.losers),
        losers=np.where(stands, asked.losers, asked.winners),
        ties=np.zeros(len(asked), dtype=bool),
    )
