"""Where the unranked items go in rankings that give positions.

If a row's empty places are next to each other, its unranked items are one block in an unknown
order, which is exact. Otherwise only the order of its ranked items can be used. That loses
information but has no bias, provided that the items were not picked by their places.
"""

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Rankings
from preflearn.data.ragged import rows_of
from preflearn.errors import DataError, listed

_FEWEST_ALIKE = 5


def free_slots(given: Rankings) -> Array:
    """After how many of each row's entries its unranked items go, or -1 to leave them out."""
    from scipy.special import binom

    rows, lengths, n = rows_of(given.offsets), given.lengths, given.n_items
    empty_before = given.places - (given.blocks()[0] - given.offsets[rows])
    leading = np.bincount(rows[empty_before == 0], minlength=len(given))
    inside = (empty_before > 0) & (empty_before < (n - lengths)[rows])
    scattered = np.bincount(rows[inside], minlength=len(given)) > 0
    if not given.counts[scattered].any():
        return np.where(scattered, -1, leading)
    several = (lengths > 0) & (lengths < n - 1)
    counts, patterns = given.counts[several], binom(n, lengths[several])
    _check_places_vary(given, scattered, counts, 1 / patterns)
    # To use more of just those rows that luck left with one gap would favour their outcomes.
    lucky = not _beyond_chance(
        counts @ ~scattered[several], counts, (lengths[several] + 1) / patterns
    )
    return np.where(several if lucky else scattered, -1, leading)


def has_inner_gap(given: Rankings, slots: Array) -> Array:
    """Whether each row has several unranked items together, and ranked ones below them."""
    return np.asarray((slots >= 0) & (slots < given.lengths) & (given.lengths < given.n_items - 1))


def is_best_and_worst(given: Rankings) -> bool:
    """Whether every row ties all but its first and last item: a gap by design, and no real tie."""
    if not given.has_ties or given.unranked not in (None, "unseen"):
        return False
    rows = rows_of(given.offsets)
    at = np.arange(len(rows)) - given.offsets[rows]
    expected = np.where(at == given.lengths[rows] - 1, at, np.minimum(at, 1))
    return bool(given.counts.sum() >= _FEWEST_ALIKE and (given.places == expected).all())


def _beyond_chance(count: Array, trials: Array, chances: Array) -> bool:
    return bool(count > trials @ chances + 2 * np.sqrt(trials @ (chances * (1 - chances))))


def _check_places_vary(given: Rankings, scattered: Array, counts: Array, chances: Array) -> None:
    marks = np.random.default_rng(0).random(given.n_items)
    keys = np.bincount(rows_of(given.offsets), marks[given.places], len(given))[scattered]
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    alike = np.bincount(which, given.counts[scattered])
    if alike.max() >= max(_FEWEST_ALIKE, counts @ (1 + chances) / 2):
        row = np.flatnonzero(scattered)[first[alike.argmax()]]
        places = given.places[given.offsets[row] : given.offsets[row + 1]] + 1
        raise DataError(
            f"Most rankings give just the places {listed(places.tolist())}. Score models cannot "
            "use places between two gaps, and the order alone would exaggerate the differences. "
            "Use Mallows, or keep only the first and the last places."
        )
