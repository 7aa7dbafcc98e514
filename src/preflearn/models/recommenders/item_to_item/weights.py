"""How much each item in a history speaks for each other item."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from preflearn.arrays import Array, Sparse
from preflearn.data.ragged import offsets_of, rows_of
from preflearn.deadline import give_up_if_late
from preflearn.inference.interruptible import interruptibly
from preflearn.limits import check_memory
from preflearn.models.recommenders.histories import Histories, with_values
from preflearn.models.recommenders.item_to_item.sums import (
    Base,
    Rows,
    best_sums,
    dense_sums,
)

# EASE inverts a dense matrix of the most chosen items: so many for the root of the cells' number.
_DENSE_ITEMS_A_ROOT = 8
_FEWEST_DENSE_ITEMS = 1000
MOST_DENSE_ITEMS = 4096
# The weights kept for an item, by EASE on average and among its neighbours at most.
_WEIGHTS_AN_ITEM = 200
_MOST_NEIGHBOURS_IN_ALL = 30_000_000
_SAMPLED_WEIGHTS = 200_000
_NEIGHBOURS_AT_ONCE = 2**20
_STRIP = 64
# An item's neighbours are the next so many in a history, and those of its own moment.
_FOLLOWING = 30
_MOST_BESIDE = 100
# In a cosine or a share, so many people are added to an item's own.
SHRINKAGE = 3
# This keeps the matrix positive definite in float32, as a share of its largest cell.
_LEAST_PENALTY = 1e-4
# Popularity always orders the items that a history does not reach.
_LEAST_POPULARITY = 1e-6


@dataclass(frozen=True)
class Settings:
    """The model's options, with every gap filled."""

    regularization: float
    neighbours: float
    fading: float
    liking: float
    popularity: float

    def base(self, shares: Array) -> Base:
        """What popularity adds to everyone's scores."""
        return Base.of(max(self.popularity, _LEAST_POPULARITY) * shares / (shares.max() or 1))

    def faded(self, ages: Array) -> Array:
        return np.asarray(1 / (1 + np.float32(self.fading) * ages))

    def queries(self, histories: Histories) -> Sparse:
        """How much each item of each history counts."""
        matrix = histories.matrix
        faded = self.faded(histories.ages)
        rows = rows_of(matrix.indptr)
        shares = (1 - self.popularity) * faded / np.bincount(rows, faded)[rows]
        return with_values(matrix, (shares * matrix.data).astype(np.float32))


class Evidence:
    """What some histories say about pairs of items. Each part is worked out once, if it is used.

    Raises:
        OutOfTime: From any of it, if the deadline of an enclosing call passes.
    """

    def __init__(self, histories: Histories, threads: int | None) -> None:
        self.histories = histories
        self.threads = threads
        self.n_items = histories.matrix.shape[1]
        self._regressions: dict[float, Sparse] = {}

    def weights(self, settings: Settings) -> Sparse:
        """Items in a history by items to recommend."""
        give_up_if_late()
        parts = []
        if settings.neighbours < 1:
            parts.append(self.regression(settings.regularization) * (1 - settings.neighbours))
        if settings.neighbours > 0:
            parts.append(self.neighbours * settings.neighbours)
        blend = sum(parts[1:], parts[0])
        favour = (self._liking**settings.liking).astype(np.float32)
        return with_values(blend, blend.data * favour[blend.indices])

    def regression(self, penalty: float) -> Sparse:
        """EASE: each item's ridge regression on the others, with the small weights dropped."""
        if penalty not in self._regressions:
            gram = self._gram
            dense = interruptibly(lambda: ease(gram, penalty))
            least = np.float32(0)
            if len(dense) > _WEIGHTS_AN_ITEM:
                sample = np.random.default_rng(0).choice(dense.ravel(), _SAMPLED_WEIGHTS)
                least = np.float32(np.quantile(np.abs(sample), 1 - _WEIGHTS_AN_ITEM / len(dense)))
            kept = np.flatnonzero((dense > least) | (dense < -least))
            sources, targets = np.divmod(kept, len(dense))
            head = self._head
            counts = np.bincount(head[sources], minlength=self.n_items)
            self._regressions[penalty] = self._scaled(counts, head[targets], dense.ravel()[kept])
        return self._regressions[penalty]

    @cached_property
    def neighbours(self) -> Sparse:
        """For each item, the cosines of those that most often follow it or come with it."""
        n_items = self.n_items
        most = int(np.clip(_MOST_NEIGHBOURS_IN_ALL // n_items, 1, _WEIGHTS_AN_ITEM))
        needed = 48 * most * min(n_items, self.histories.matrix.nnz)
        check_memory("The item-to-item model", needed, "A factorization needs less.")
        occasions, company = self._company()
        each = np.arange(n_items + 1, dtype=np.int64)
        itself = Rows(each[:-1], each[1:], each.astype(np.int32), company.values)
        base = Base.zero(n_items)
        counts = []
        targets = []
        cosines = []
        step = _NEIGHBOURS_AT_ONCE // most
        for first in range(0, n_items, step):
            give_up_if_late()
            some = slice(first, first + step)
            queries = occasions.take(some)
            items, sums = best_sums(queries, company, base, itself.take(some), most, self.threads)
            found = sums > 0
            counts.append(found.sum(axis=1))
            targets.append(items[found])
            cosines.append(sums[found])
        matrix = self._scaled(*map(np.concatenate, (counts, targets, cosines)))
        matrix.sort_indices()
        return matrix

    def _company(self) -> tuple[Rows, Rows]:
        """For each item its places in the timeline, and for each place the items around it."""
        from scipy.sparse import csr_array

        histories = self.histories
        matrix = histories.matrix
        cells, moment_starts, moment_sizes = histories.timeline
        places = np.arange(matrix.nnz, dtype=np.int64)
        starts = np.maximum(moment_starts, places - _MOST_BESIDE)
        ends = np.minimum(moment_starts + moment_sizes, places + 1 + _MOST_BESIDE)
        ends = np.maximum(ends, places + 1 + _FOLLOWING)
        ends = np.minimum(ends, np.repeat(matrix.indptr[1:], np.diff(matrix.indptr)))
        items = matrix.indices[cells].astype(np.int32)
        values = (matrix.data[cells] / np.sqrt(histories.choosers + SHRINKAGE)[items]).astype("f4")
        # The more items are around one, the less each of them has to do with it.
        strengths = values * histories.cell_weights / np.sqrt(np.maximum(ends - starts - 1, 1))
        by_place = csr_array((strengths, items, np.append(places, len(places))))
        by_place.resize(len(places), self.n_items)
        return Rows.of(interruptibly(by_place.tocsc)), Rows(starts, ends, items, values)

    @cached_property
    def _head(self) -> Array:
        """The codes of the items that EASE covers, in order."""
        choosers = self.histories.choosers
        by_size = _DENSE_ITEMS_A_ROOT * math.isqrt(np.count_nonzero(self.histories.cell_weights))
        size = min(max(by_size, _FEWEST_DENSE_ITEMS), MOST_DENSE_ITEMS, np.count_nonzero(choosers))
        return np.sort(np.argsort(-choosers, kind="stable")[:size])

    @cached_property
    def _gram(self) -> Array:
        size = len(self._head)
        check_memory("The item-to-item model", 16 * size**2, "A factorization needs less.")
        matrix = self.histories.matrix[:, self._head]
        weights = np.repeat(self.histories.weights, np.diff(matrix.indptr))
        by_item = interruptibly(with_values(matrix, matrix.data * weights).tocsc)
        return dense_sums(Rows.of(by_item), Rows.of(matrix), size, self.threads)

    @cached_property
    def _liking(self) -> Array:
        """The share of each item's choosers who liked it, beside that share for all items."""
        histories = self.histories
        usual = histories.likers.sum() / histories.choosers.sum() or 1.0
        return np.asarray((histories.likers / usual + SHRINKAGE) / (histories.choosers + SHRINKAGE))

    def _scaled(self, counts: Array, targets: Array, values: Array) -> Sparse:
        """Rows with these `counts` of cells, scaled so that a typical item's largest is 1."""
        from scipy.sparse import csr_array

        offsets = offsets_of(counts).astype(np.int32)
        filled = np.flatnonzero(counts)
        if len(filled):
            largest = np.maximum.reduceat(np.abs(values), offsets[filled])
            values = values / np.average(largest, weights=self.histories.choosers[filled])
        cells = values.astype(np.float32), targets.astype(np.int32), offsets
        return csr_array(cells, (self.n_items, self.n_items))


def ease(gram: Array, penalty: float) -> Array:
    """With P the inverse of gram + penalty × I, the weight of i for j is −P[i, j] / P[j, j]."""
    from scipy.linalg.lapack import spotrf, spotri

    ridge = gram.copy()
    ridge[np.diag_indices(len(ridge))] += max(penalty, _LEAST_PENALTY * gram.diagonal().max())
    # The transpose has the layout that LAPACK works on in place. It fills in one triangle.
    root, _ = spotrf(ridge.T, overwrite_a=True)
    triangle, _ = spotri(root, overwrite_c=True)
    weights: Array = triangle.T
    scales = -weights.diagonal()
    # A strip at a time needs no second matrix, and stays in the processor's cache.
    for start in range(0, len(weights), _STRIP):
        strip = slice(start, start + _STRIP)
        weights[strip, start:] += weights[start:, strip].T
    weights /= scales
    np.fill_diagonal(weights, 0)
    return weights
