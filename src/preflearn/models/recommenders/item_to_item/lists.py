"""The lists of an item-to-item model, for its own assessors or for newcomers."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from preflearn.arrays import Array, Sparse
from preflearn.data.ragged import slices_by_size
from preflearn.models.recommenders.context import Situations
from preflearn.models.recommenders.histories import Histories
from preflearn.models.recommenders.item_to_item.sums import Base, Rows, best_sums
from preflearn.models.recommenders.item_to_item.weights import Settings
from preflearn.models.recommenders.lists import NO_CONTEXT, Labels, Lists
from preflearn.models.recommenders.observations import Observations

_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Links:
    """What answers need to know of the items.

    Attributes:
        weights: Items in a history by items to recommend.
        popularity: The share of people who clicked or liked each item.
    """

    labels: pd.Index
    settings: Settings
    weights: Sparse
    popularity: Array
    least_liked: float | None

    @cached_property
    def rows(self) -> Rows:
        return Rows.of(self.weights)

    @cached_property
    def base(self) -> Base:
        return self.settings.base(self.popularity)


class ItemLists(Lists):
    """For the assessors of `observed`.

    Args:
        raters: Gives the lists of a model of the same people that predicts ratings.
    """

    def __init__(
        self,
        links: Links,
        observed: Observations,
        histories: Histories,
        raters: Callable[[], Lists],
        threads: int | None,
        unknown_items: dict[Hashable, int] | None = None,
    ) -> None:
        Lists.__init__(self, links.labels, observed, links.least_liked, threads, unknown_items)
        self.notes += histories.notes
        self._links = links
        self._histories = histories
        self._raters = raters

    def _best(
        self,
        people: Array,
        barred: Sparse,
        allowed: Array | None,
        m: int,
        context: Mapping[str, object] | None,
    ) -> tuple[Array, Array]:
        _refuse(context)
        links = self._links
        queries = self._query_rows.take(people)
        bars = queries if barred is self._observed.matrix else Rows.of(barred).take(people)
        base = links.base.only(allowed)
        items, scores = best_sums(queries, links.rows, base, bars, m, self.threads)
        return items, scores.astype(np.float64)

    def _scores(self, people: Array, items: Array, context: "Situations | None") -> Array:
        _refuse(context)
        links = self._links
        scores = links.base.scores[items].astype(np.float64)
        lengths = np.diff(self._queries.indptr)[people] + np.diff(self._into.indptr)[items]
        for some in slices_by_size(lengths, _CELLS_AT_ONCE):
            scores[some] += (self._queries[people[some]] * self._into[items[some]]).sum(axis=1)
        return np.where(self._blank[people], links.popularity[items], scores)

    def _ratings(self, assessors: Labels, items: Labels, context: "Situations | None") -> Array:
        return self._rating_lists.predicted_ratings(assessors, items, context)

    def _popularity(self, context: Mapping[str, object] | None = None) -> Array:
        """The share of assessors who clicked or liked each item."""
        return self._links.popularity

    def _support(self, cells: Array, items: Array) -> Array:
        queries = self._queries
        return np.asarray(queries.data[cells] * self._links.weights[queries.indices[cells], items])

    @cached_property
    def _queries(self) -> Sparse:
        return self._links.settings.queries(self._histories)

    @cached_property
    def _query_rows(self) -> Rows:
        return Rows.of(self._queries)

    @cached_property
    def _into(self) -> Sparse:
        """The weights, with a row for each item to recommend."""
        return self._links.weights.T.tocsr()

    @cached_property
    def _rating_lists(self) -> Lists:
        return self._raters()


def _refuse(context: object) -> None:
    if context is not None:
        raise ValueError(NO_CONTEXT)
