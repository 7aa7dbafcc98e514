"""The lists that every recommender gives, to its own assessors or to newcomers."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from preflearn.arrays import Array, Sparse
from preflearn.data import Data, Dataset
from preflearn.data.labels import locate, positions, several
from preflearn.data.ragged import offsets_of, slices_by_size, spans
from preflearn.data.tables import quick_frame
from preflearn.data.unknown_items import Known, over_known_items, unknown_notes
from preflearn.errors import DataError, check_whole, counted
from preflearn.models.recommenders.context import Situations
from preflearn.models.recommenders.histories import only_cells, with_values
from preflearn.models.recommenders.observations import Observations, interactions
from preflearn.models.recommenders.validation import lists_by_one_order
from preflearn.results.exclusions import Exclude, exclusions

# One label, or several.
Labels: TypeAlias = Hashable | Iterable[Hashable]

NO_CONTEXT = "This fit knows no context. Name its columns with MatrixFactorization(context=...)."
_COLUMNS = pd.Index(["assessor", "item", "score", "popular"])
_PAIRS_AT_ONCE = 2**22
_MOST_STRUCK = 500


class Lists(ABC):
    """Scores and lists for the assessors of `observed`.

    Args:
        least_liked: The lowest rating that counts as liked, or None for clicks.

    Attributes:
        unknown_items: How often newcomers named each item that the fit lacks. It was passed over.
    """

    def __init__(
        self,
        items: pd.Index,
        observed: Observations,
        least_liked: float | None,
        threads: int | None,
        unknown_items: dict[Hashable, int] | None = None,
    ) -> None:
        self.items = items
        self.assessors = observed.data.assessors
        self.least_liked = least_liked
        self.threads = threads
        self.unknown_items = unknown_items or {}
        self.notes = unknown_notes(self.unknown_items)
        self._observed = observed

    def __repr__(self) -> str:
        title = f"<Prediction for {counted(len(self.assessors), 'new assessor')}>"
        return "\n".join([title, *self.notes])

    def recommend(
        self,
        m: int,
        assessors: Iterable[Hashable] | None = None,
        *,
        candidates: Iterable[Hashable] | None = None,
        exclude: Exclude = None,
        because: bool = False,
        context: Mapping[str, object] | None = None,
    ) -> pd.DataFrame:
        """Each assessor's best `m` items, best first, of those she has not rated or clicked.

        The columns are `assessor`, `item`, `score` and `popular`. Someone of whom nothing is known
        gets the popular items, and `popular` is true. A list is shorter if the items run out.

        Args:
            assessors: Whose lists; by default, everyone's.
            candidates: The only items that may be recommended.
            exclude: Items to leave out; or a table of `assessor` and `item`, to leave each out for
                that person alone.
            because: Add a column with the item, of those she liked, that speaks most for each.
            context: A value for each of the model's context columns.
        """
        check_whole("m", m)
        people = codes_of(self.assessors, assessors)
        allowed = self._allowed(candidates)
        barred = self._observed.matrix
        excluded = exclusions(exclude, self.assessors, self.items)
        if excluded.pairs is not None:
            barred = with_values(barred, np.ones(barred.nnz, dtype=bool)) + excluded.pairs
        if len(excluded.items) * len(people) > _MOST_STRUCK:
            allowed = self._without(allowed, excluded.items)
            items, scores = self._best(people, barred, allowed, m, context)
        else:
            # Longer lists cost less than a search that is laid out anew for the other items.
            lists = self._best(people, barred, allowed, m + len(excluded.items), context)
            items, scores = _struck_out(*lists, excluded.items, m)
        blank = self._blank[people]
        if blank.any():
            merits = self._popularity(context)
            order = best_first(merits, self._without(allowed, excluded.items))
            items[blank] = lists_by_one_order(order, barred[people[blank]], items.shape[1])
            scores[blank] = self._within_limits(merits[items[blank]])
        found = items >= 0
        whose = people[found.nonzero()[0]]
        labels = [_labels_at(self.assessors, whose), _labels_at(self.items, items[found])]
        table = quick_frame([*labels, scores[found], self._blank[whose]], _COLUMNS)
        if because:
            names = np.append(self.items.to_numpy(dtype=object), np.array([None]))
            reasons = names[self._reasons(whose, items[found])]
            table["because"] = pd.Series(reasons, dtype=object)
        return table

    def scores(
        self, assessors: Labels, items: Labels, context: "Situations | None" = None
    ) -> Array:
        """The score of each assessor for the item beside her. One label stands for every row.

        `context` is one dict, or a table with a row for each pair.
        """
        people = codes_of(self.assessors, assessors)
        codes = codes_of(self.items, items)
        if len(people) != len(codes) and 1 not in (len(people), len(codes)):
            raise ValueError(f"There are {len(people):,} assessors for {len(codes):,} items.")
        people, codes = np.broadcast_arrays(people, codes)
        return self._scores(people, codes, context)

    def predicted_ratings(
        self, assessors: Labels, items: Labels, context: "Situations | None" = None
    ) -> Array:
        """The rating that each assessor would give the item beside her, within their range."""
        if self._observed.implicit:
            raise DataError("This fit is of clicks, so it has scores but predicts no ratings.")
        return self._ratings(assessors, items, context)

    @abstractmethod
    def _best(
        self,
        people: Array,
        barred: Sparse,
        allowed: Array | None,
        m: int,
        context: Mapping[str, object] | None,
    ) -> tuple[Array, Array]:
        """A row of item codes and one of scores for each of `people`; -1 where they run out."""

    @abstractmethod
    def _scores(self, people: Array, items: Array, context: "Situations | None") -> Array: ...

    @abstractmethod
    def _ratings(self, assessors: Labels, items: Labels, context: "Situations | None") -> Array: ...

    @abstractmethod
    def _popularity(self, context: Mapping[str, object] | None = None) -> Array:
        """Each item's score for someone of whom nothing is known."""

    def _within_limits(self, scores: Array) -> Array:
        """Scores as they are shown. Lists are ordered first, since this can make ties."""
        return scores

    @abstractmethod
    def _support(self, cells: Array, items: Array) -> Array:
        """How much each stored cell of a history speaks for the item beside it."""

    @cached_property
    def _blank(self) -> Array:
        """Of whom nothing is known."""
        without_history: Array = np.diff(self._observed.matrix.indptr) == 0
        return without_history

    @cached_property
    def _liked(self) -> Sparse:
        """The cells that were clicked or liked, each with its place among all the stored ones."""
        matrix = self._observed.matrix
        cells = with_values(matrix, np.arange(matrix.nnz))
        if self.least_liked is None:
            return cells
        return only_cells(cells, matrix.data >= self.least_liked)

    def _allowed(self, candidates: Iterable[Hashable] | None) -> Array | None:
        return None if candidates is None else np.unique(codes_of(self.items, candidates))

    def _without(self, allowed: Array | None, excluded: Array) -> Array:
        pool = np.arange(len(self.items)) if allowed is None else allowed
        return pool[~np.isin(pool, excluded)]

    def _reasons(self, people: Array, items: Array) -> Array:
        """For each pair, the code of her liked item with the most support, or -1 if none has."""
        matrix = self._observed.matrix
        liked = self._liked
        reasons = np.full(len(people), -1)
        lengths = np.diff(liked.indptr)[people]
        for some in slices_by_size(lengths, _PAIRS_AT_ONCE):
            pairs = np.flatnonzero(lengths[some]) + some.start
            sizes = lengths[pairs]
            starts = offsets_of(sizes)[:-1]
            cells = liked.data[spans(liked.indptr[people[pairs]], sizes)]
            support = self._support(cells, np.repeat(items[pairs], sizes))
            most = np.maximum.reduceat(support, starts)
            best = np.flatnonzero(support == np.repeat(most, sizes))
            first = best[np.searchsorted(best, starts)]
            reasons[pairs] = np.where(most > 0, matrix.indices[cells[first]], -1)
        return reasons


def _struck_out(items: Array, scores: Array, excluded: Array, m: int) -> tuple[Array, Array]:
    """The first `m` of each list that are not `excluded`."""
    if not len(excluded):
        return items, scores
    is_out = (items[..., None] == excluded).any(axis=2)
    kept = np.arange(len(items))[:, None], np.argsort(is_out, axis=1, kind="stable")[:, :m]
    return np.where(is_out, -1, items)[kept], scores[kept]


def _labels_at(index: pd.Index, codes: Array) -> Any:
    """As an array for `quick_frame`."""
    is_plain = isinstance(index.dtype, np.dtype) and index.dtype.kind not in "mM"
    return index.values[codes] if is_plain else index.array.take(codes)


def best_first(merits: Array, allowed: Array | None = None) -> Array:
    """The codes of the allowed items, or of all, by their merits."""
    codes = np.arange(len(merits)) if allowed is None else allowed
    return codes[np.argsort(-merits[codes], kind="stable")].astype(np.int32)


def codes_of(index: pd.Index, labels: Labels) -> Array:
    """The positions of some labels, of one, or (for None) of all."""
    if labels is None:
        return np.arange(len(index))
    if isinstance(labels, pd.Series | pd.Index | np.ndarray):
        found = positions(index, pd.Index(labels))
        return found if (found >= 0).all() else locate(index, labels)
    labels = several(labels)
    return np.array([code_of(index, labels[0])]) if len(labels) == 1 else locate(index, labels)


def code_of(index: pd.Index, label: Hashable) -> int:
    """Like `locate` for one label, in a small part of its time."""
    try:
        found = index.get_loc(label)
    except KeyError:
        found = None
    # In an index of dates, a text may find a whole range.
    return found if isinstance(found, int) else int(locate(index, [label])[0])


def newcomers(known: Observations, new_data: Data | None, assessors: Iterable[Hashable]) -> Known:
    """Their data over the items of a fit, with an empty row for each further one of `assessors`."""
    others = pd.Index(several(assessors), name="assessor", tupleize_cols=False).unique()
    if new_data is None and others.empty:
        raise ValueError("Give the newcomers' data, their features, or their labels as assessors=.")
    parts = [] if new_data is None else [interactions(Dataset(new_data).without_weights())]
    if parts and not isinstance(parts[0].parts[0], type(known.parts[0])):
        kind = "clicks" if known.implicit else "ratings"
        raise DataError(f"The fit is of {kind}, and cannot use {parts[0].describe()}.")
    if len(others):
        nothing = known.rows.take([]).replace(assessors=others, time=None, weights=None)
        parts.append(Dataset(nothing))
    return over_known_items(parts, known.data.items)
