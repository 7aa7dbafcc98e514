"""Whether a matrix of numbers, with NaN for an empty cell, looks like rows of ranks."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.data.ragged import runs
from preflearn.io.reading.options import ReadOptions

HIGHEST_RATING = 10

# Numbers pass for ranks if this share of the rows has no ties, or only such ties as ranks have.
_LEAST_SHARE_STRICT = 0.8
_LEAST_SHARE_PLAUSIBLE = 0.9
# So many cells are not permutations by chance.
_FEWEST_CELLS_IN_A_RUN = 12
_RUN_LENGTHS = range(40, 2, -1)
_ROWS_FOR_RUNS = 200
_MOST_CODES = 2
_FEWEST_ITEMS_IN_ROWS = 3
_ROWS_TO_SHOW_A_SCALE = 20
_LEAST_SHARE_OF_SCALE = 1 / 3
_TIMES_CHANCE = 5


class _Rows(NamedTuple):
    """For each row that is not empty, whether its numbers have a pattern.

    Attributes:
        strict: No two are equal.
        sporting: They count from 1, with ties as in sport: 1, 2, 2, 4 or 1, 2.5, 2.5, 4.
        dense: They count from 1, with ties that skip no rank: 1, 2, 2, 3.
        complete: No cell is empty.
    """

    strict: Array
    sporting: Array
    dense: Array
    complete: Array


def _patterns(numbers: Array) -> _Rows:
    ranks = np.sort(numbers, axis=1)
    ranks = ranks[~np.isnan(ranks[:, 0])]
    if (ranks == np.arange(1, ranks.shape[1] + 1)).all():
        # Complete rankings have every pattern.
        return _Rows(*np.ones((len(_Rows._fields), len(ranks)), dtype=bool))
    given = ~np.isnan(ranks)
    rows, places = np.nonzero(given)
    ranks = ranks[given]
    start, size = runs(rows, ranks)
    first = places[start] + 1

    def everywhere(holds: Array) -> Array:
        return np.asarray(np.bincount(rows[~holds], minlength=len(given)) == 0)

    return _Rows(
        strict=everywhere(size == 1),
        sporting=everywhere(ranks == first) | everywhere(ranks == first + (size - 1) / 2),
        dense=everywhere(np.where(places == 0, ranks == 1, np.diff(ranks, prepend=0) <= 1)),
        complete=given.all(axis=1),
    )


def _share(rows: Array) -> float:
    return float(rows.sum() / max(len(rows), 1))


def share_without_ties(numbers: Array) -> float:
    return _share(_patterns(numbers).strict)


def are_mostly_ranks(numbers: Array) -> bool:
    """Whether most rows count from 1 without a tie, which ratings seldom do."""
    rows = _patterns(numbers)
    return _share(rows.strict & rows.sporting) >= 0.5


def are_free_ranks(numbers: Array) -> bool:
    """Whether the rows are ballots on which any item may get any rank, so that many tie or skip.

    Some voters still count 1, 2, 3 and leave the rest last. Raters do so only by chance, and so
    about as often as rows that are put together from different people's cells.
    """
    n = numbers.shape[1]
    if ((numbers < 1) | (numbers > n)).any():
        return False
    above_last = np.where(numbers == n, np.nan, numbers)
    mixed = np.column_stack([np.roll(column, at) for at, column in enumerate(above_last.T)])
    return _count_orderly(above_last) >= _TIMES_CHANCE * (_count_orderly(mixed) + 1)


def _count_orderly(numbers: Array) -> int:
    rows = _patterns(numbers[(numbers == 2).any(axis=1)])
    return int((rows.strict & rows.sporting).sum())


def are_ranks_by_column(numbers: Array) -> bool:
    """Whether it is the columns that rank the rows."""
    is_tall_enough = (
        len(numbers) >= _FEWEST_ITEMS_IN_ROWS and numbers.size >= _FEWEST_CELLS_IN_A_RUN
    )
    return is_tall_enough and are_mostly_ranks(numbers.T) and not are_mostly_ranks(numbers)


def could_be_ranks(numbers: Array) -> bool:
    """Whether the rows mostly have no ties, or else count from 1, as a rating scale's do not."""
    if are_ranks_by_column(numbers):
        return False
    rows = _patterns(numbers)
    is_small = len(numbers) < _ROWS_TO_SHOW_A_SCALE
    counting = _share(rows.sporting | rows.dense)
    return is_small or _share(rows.strict) >= 0.5 or counting >= _LEAST_SHARE_STRICT


def are_plainly_ranks(numbers: Array, *, ties: bool = True) -> bool:
    rows = _patterns(numbers)
    counting = rows.sporting if ties else rows.sporting & rows.strict
    return _share(counting) >= _LEAST_SHARE_PLAUSIBLE and bool((numbers > 1).any())


def pass_for_ranks(numbers: Array, options: ReadOptions) -> bool:
    """Stars from 1 to 5 are also valid ranks, but tie far more often, and in other patterns."""
    rows = _patterns(numbers)
    if rows.sporting.all() and ((numbers > 1).any() or rows.strict.all()):
        return True
    # Ranks of a few items start at 1 unless they are positions among all, and stars need not.
    is_explained = (
        options.unranked == "gaps"
        or (options.unranked and _share((numbers == 1).any(axis=1)) >= 0.5)
        or (rows.strict & rows.complete).any()
        or (numbers > HIGHEST_RATING).any()
    )
    if _share(rows.strict) >= _LEAST_SHARE_STRICT and is_explained:
        return True
    is_plausible = _share(rows.sporting | rows.dense) >= _LEAST_SHARE_PLAUSIBLE
    return bool(is_plausible and (rows.strict & rows.sporting).any()) or are_free_ranks(numbers)


def has_zero_for_unranked(numbers: Array) -> bool:
    """Whether there are zeros beside ranks, and some row ranks every item without one."""
    if not (numbers == 0).any() or (numbers > numbers.shape[1]).any():
        return False
    rows = _patterns(np.where(numbers == 0, np.nan, numbers))
    return bool(rows.strict.all() and (rows.sporting & rows.complete).any())


def codes_beside_ranks(numbers: Array) -> list[float]:
    """A number or two, such as 0 or 99, without which the rest are ranks."""
    outside = (numbers < 1) | (numbers > numbers.shape[1])
    codes = np.unique(numbers[outside])
    rest = np.where(outside, np.nan, numbers)
    # A number just past the last rank is a slip, and no code.
    is_slip = (codes > 0) & (codes < 2 * numbers.shape[1] + 3) & (codes != 9)
    if len(codes) > _MOST_CODES or is_slip.any() or not (rest > 1).any():
        return []
    rows = _patterns(rest)
    return codes.tolist() if _share(rows.strict & rows.sporting) >= 0.5 else []


def without_codes(numbers: Array) -> Array:
    """The numbers with NaN in place of any `codes_beside_ranks`."""
    return np.where(np.isin(numbers, codes_beside_ranks(numbers)), np.nan, numbers)


def are_two_picks(numbers: Array) -> bool:
    """Whether each row has at most one 1 and one 2 among more items, and nothing else."""
    is_code = np.isnan(numbers) | (numbers == 1) | (numbers == 2)
    return numbers.shape[1] > 2 and bool(is_code.all()) and share_without_ties(numbers) == 1


def could_be_ratings(numbers: Array) -> bool:
    """Whether the columns use much the same part of one scale."""
    numbers = numbers[:, ~np.isnan(numbers).all(axis=0)]
    if numbers.shape[1] < 2:
        return False
    lowest = np.nanmin(numbers, axis=0)
    highest = np.nanmax(numbers, axis=0)
    # A column of yes and no is no rating beside one of stars.
    if ((lowest == 0) & (highest == 1)).any() and highest.max() > 1:
        return False
    is_rated_often = (~np.isnan(numbers)).sum(axis=0) >= _ROWS_TO_SHOW_A_SCALE
    is_narrow = highest - lowest < _LEAST_SHARE_OF_SCALE * (highest.max() - lowest.min())
    # On a scale of a few points, everyone may well agree on an item.
    if len(np.unique(numbers)) > HIGHEST_RATING + 2 and _share(is_narrow & is_rated_often) > 0.1:
        return False
    is_small = highest.max() <= HIGHEST_RATING and lowest.min() >= -HIGHEST_RATING
    overlap = lowest.max() <= np.median(highest) and highest.min() >= np.median(lowest)
    return bool(is_small or overlap)


def permutation_runs(numbers: Array, least_cells: int = _FEWEST_CELLS_IN_A_RUN) -> list[slice]:
    """Runs of columns, fewer than all, that hold 1, 2, 3, ... in every row that answers them."""
    numbers = numbers[:_ROWS_FOR_RUNS]
    n = numbers.shape[1]
    longest = _RUN_LENGTHS[0]
    # A sum of random keys, one for each rank, tells a permutation in one step. Key 0 is for an
    # empty cell, and the last is for any other number.
    keys = np.random.default_rng(0).integers(1, 2**40, longest + 2)
    keys[0] = 0
    is_rank = (numbers >= 1) & (numbers <= longest) & (numbers == np.floor(numbers))
    codes = np.where(np.isnan(numbers), 0, np.where(is_rank, numbers, longest + 1)).astype(int)
    sums = np.pad(keys[codes].cumsum(axis=1), ((0, 0), (1, 0)))
    taken = np.zeros(n, dtype=bool)
    found = []
    for length in (each for each in _RUN_LENGTHS if each < n):
        totals = sums[:, length:] - sums[:, :-length]
        n_right = (totals == keys[: length + 1].sum()).sum(axis=0)
        n_answered = np.maximum((totals > 0).sum(axis=0), 1)
        is_run = (n_right >= _LEAST_SHARE_PLAUSIBLE * n_answered) & (
            n_right * length >= least_cells
        )
        for start in np.flatnonzero(is_run).tolist():
            if not taken[start : start + length].any():
                taken[start : start + length] = True
                found.append(slice(start, start + length))
    return found
