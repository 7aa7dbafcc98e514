"""Hide some of each assessor's items, and see whether her list finds them."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array, Sparse
from preflearn.compiled.random import generator, new_stream
from preflearn.data.ragged import counting, rows_of
from preflearn.models.recommenders.histories import Histories, only_cells

LIST_LENGTH = 10
_FOLDS = 5
# Folds are added until so many lists, or so many ratings, are tested.
_ENOUGH_LISTS = 1000
_ENOUGH_RATINGS = 2000
# Fewer tested people than this understate their own variance, so their errors are doubled.
_FEW_PEOPLE = 30
_FEWEST_CELLS = 20
_MOST_ASSESSORS = 5000


def hits_in(lists: Array, wanted: Sparse) -> Array:
    """Whether each entry of each row of `lists` is a cell of that row of `wanted`."""
    width = np.int64(wanted.shape[1])
    cells = rows_of(wanted.indptr) * width + wanted.indices
    hits: Array = np.isin(np.arange(len(lists))[:, None] * width + lists, cells) & (lists >= 0)
    return hits


def ndcg(hits: Array, n_wanted: Array) -> Array:
    """Each list's discounted gain, as a share of the best that a list so long could reach."""
    discounts = 1 / np.log2(np.arange(2, hits.shape[1] + 2))
    gains: Array = hits @ discounts / np.cumsum(discounts)[np.minimum(n_wanted, len(discounts)) - 1]
    return gains


def lists_by_one_order(order: Array, barred: Sparse, m: int) -> Array:
    """For each row, the first `m` items of `order` that it does not bar; -1 where they run out."""
    # A row's list lies within the first m items of the order, plus as many as it bars.
    lengths = np.minimum(np.diff(barred.indptr) + m, len(order))
    row = np.repeat(np.arange(len(lengths)), lengths)
    item = order[counting(lengths)]
    width = np.int64(barred.shape[1])
    free = ~np.isin(row * width + item, rows_of(barred.indptr) * width + barred.indices)
    row = row[free]
    item = item[free]
    place = np.arange(len(row)) - np.searchsorted(row, row)
    listed = place < m
    lists = np.full((len(lengths), m), -1)
    lists[row[listed], place[listed]] = item[listed]
    return lists


def dealt_cells(matrix: Sparse, seed: int, *, for_lists: bool) -> list[Array]:
    """Up to five masks of the stored cells, each with a fifth of some assessors' cells.

    Large data need only one, of a sample of the assessors. Tiny data get none.
    """
    random = generator(new_stream(seed, 1))
    is_tested = _tested(matrix, random)
    cells = np.flatnonzero(np.repeat(is_tested, np.diff(matrix.indptr)))
    if len(cells) < _FEWEST_CELLS:
        return []
    rows = np.searchsorted(matrix.indptr, cells, side="right") - 1
    # Dealing each assessor's cells out in turn leaves her some in every fold.
    cells = cells[np.argsort(rows + random.random(len(rows)))]
    needed = _ENOUGH_LISTS / is_tested.sum() if for_lists else _ENOUGH_RATINGS * _FOLDS / len(cells)
    masks = []
    for fold in range(min(_FOLDS, math.ceil(needed))):
        hidden = np.zeros(matrix.nnz, dtype=bool)
        hidden[cells[fold::_FOLDS]] = True
        masks.append(hidden)
    return masks


def latest_cells(histories: Histories, is_tested: Array, folds: int = _FOLDS) -> Array:
    """A mask of the stored cells, with the last 1/`folds` of each tested assessor's."""
    sizes = np.diff(histories.matrix.indptr)
    n_hidden = np.where(is_tested, np.maximum(np.round(sizes / folds), 1), 0)
    hidden = np.empty(histories.matrix.nnz, dtype=bool)
    hidden[histories.timeline.cells] = counting(sizes) >= np.repeat(sizes - n_hidden, sizes)
    return hidden


def _tested(matrix: Sparse, random: np.random.Generator) -> Array:
    """Whether each assessor is in the sample of those who have a cell to spare."""
    sizes = np.diff(matrix.indptr)
    people = random.permutation(np.flatnonzero(sizes > 1))[:_MOST_ASSESSORS]
    return np.bincount(people, minlength=len(sizes)) > 0


class Fold(NamedTuple):
    """The `known` histories have the `kept` cells.

    Each of the tested `people` has a row of `theirs`, which is known, and one of `wanted`.
    """

    kept: Array
    known: Histories
    people: Array
    theirs: Histories
    wanted: Sparse


class ListValidation:
    """Judges lists by the liked among each person's latest items, or without times, any."""

    def __init__(self, histories: Histories, seed: int) -> None:
        matrix = histories.matrix
        self.is_timed = histories.moments is not None
        masks = dealt_cells(matrix, seed, for_lists=True)
        if masks and self.is_timed:
            masks = [latest_cells(histories, _tested(matrix, generator(new_stream(seed, 1))))]
        self.folds: list[Fold] = []
        for hidden in masks:
            wanted = only_cells(matrix, hidden & histories.liked)
            people = np.flatnonzero(np.diff(wanted.indptr) * histories.weights)
            known = histories.only(~hidden)
            if len(people) > 1 and known.likers.any():
                self.folds.append(
                    Fold(~hidden, known, people, known.of_people(people), wanted[people])
                )
        tested = np.concatenate([np.empty(0, dtype=int), *(fold.people for fold in self.folds)])
        people, self._whose = np.unique(tested, return_inverse=True)
        weights = histories.weights[people]
        self._shares = weights / weights.sum()

    @property
    def description(self) -> str:
        hidden = "each person's latest items" if self.is_timed else "hidden items"
        return f"NDCG@{LIST_LENGTH} on {hidden}"

    def gains(self, lists: Iterable[Array]) -> Array:
        """Each tested person's mean NDCG, from the lists for the `people` of each fold."""
        each = [
            ndcg(hits_in(found, fold.wanted), np.diff(fold.wanted.indptr))
            for found, fold in zip(lists, self.folds, strict=True)
        ]
        return np.asarray(np.bincount(self._whose, np.concatenate(each)) / np.bincount(self._whose))

    def mean(self, gains: Array) -> float:
        return float(self._shares @ gains)

    def leads(self, gains: Array, rival: Array, errors: float) -> bool:
        """Whether the first is ahead by more than so many paired standard errors."""
        gaps = gains - rival
        lead = self.mean(gaps)
        error = np.linalg.norm(self._shares * (gaps - lead))
        return bool(lead > errors * error * (2 if len(gaps) < _FEW_PEOPLE else 1))
