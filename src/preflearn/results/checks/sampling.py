"""A random part of the answers, so that a check takes about as long at any size."""

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Preferences, Rankings

# Counting a comparison takes about as long as this many pairs in a ranking.
_PAIRS_A_COMPARISON = 8
_PAIRS_AN_ENTRY = 4
_FEWEST_ANSWERS = 50


def thinned(data: Dataset, pairs_a_ballot: float, most_pairs: float) -> Dataset:
    """The data or, if counting them is more work than `most_pairs`, always the same sample."""
    costs = [_pairs_an_answer(part, pairs_a_ballot) for part in data.parts]
    if np.dot(costs, [_distinct_answers(part) for part in data.parts]) <= most_pairs:
        return data
    answers = [n_answers(part) for part in data.parts]
    share = max(most_pairs / np.dot(costs, answers), _FEWEST_ANSWERS / sum(answers))
    random = np.random.default_rng(0)
    parts = [
        _some(random, part, int(np.ceil(min(share, 1) * count))) if count else part
        for part, count in zip(data.parts, answers, strict=True)
    ]
    return Dataset(parts, data.items).with_errors_by(data.errors_by)


def n_answers(part: Preferences) -> int:
    """All of one person's ratings or clicks are one answer."""
    if isinstance(part, Rankings | Comparisons):
        return int(part.counts.sum())
    return len(part.assessors)


def rows_by_weight(random: np.random.Generator, part: Preferences, count: int) -> Array:
    """Rows with repeats, each about as often as its weight calls for."""
    ends = np.cumsum(part.row_weights)
    points = (np.arange(count) + random.random()) * ends[-1] / count
    return np.asarray(np.searchsorted(ends, points))


def _distinct_answers(part: Preferences) -> int:
    return len(part) if isinstance(part, Rankings | Comparisons) else len(part.assessors)


def _pairs_an_answer(part: Preferences, pairs_a_ballot: float) -> float:
    if isinstance(part, Comparisons):
        return _PAIRS_A_COMPARISON
    entries = len(part.entries) if isinstance(part, Rankings) else len(part)
    return pairs_a_ballot + _PAIRS_AN_ENTRY * entries / _distinct_answers(part)


def _some(random: np.random.Generator, part: Preferences, count: int) -> Preferences:
    """A row that many people gave keeps those of them who are picked."""
    picked = random.choice(n_answers(part), count, replace=False, shuffle=False)
    if not isinstance(part, Rankings | Comparisons):
        is_picked = np.zeros(len(part.assessors), dtype=bool)
        is_picked[picked] = True
        return part.take(is_picked[part.assessor_codes])
    owners = np.searchsorted(np.cumsum(part.counts), np.sort(picked), side="right")
    rows, counts = np.unique(owners, return_counts=True)
    return part.take(rows).replace(counts=counts)
