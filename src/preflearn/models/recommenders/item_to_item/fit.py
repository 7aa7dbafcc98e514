"""A fitted item-to-item model."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import asdict, fields, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Data, Dataset, Preferences
from preflearn.data.labels import several
from preflearn.errors import DataError
from preflearn.models.recommenders.factorization.fit import Factorization
from preflearn.models.recommenders.factorization.model import MatrixFactorization
from preflearn.models.recommenders.fit import MOST_GROWTH, RecommenderFit, Request
from preflearn.models.recommenders.heaps import filled
from preflearn.models.recommenders.histories import Histories, interest_of, with_values
from preflearn.models.recommenders.item_to_item.learning import Learned, learn
from preflearn.models.recommenders.item_to_item.lists import ItemLists, Links
from preflearn.models.recommenders.item_to_item.sums import Base, Rows, best_sums
from preflearn.models.recommenders.item_to_item.weights import SHRINKAGE, Settings
from preflearn.models.recommenders.lists import Lists, newcomers
from preflearn.models.recommenders.observations import Observations, interactions
from preflearn.results.result import Result

if TYPE_CHECKING:
    from preflearn.models.recommenders.item_to_item.model import ItemToItem


class ItemToItemFit(RecommenderFit, ItemLists):
    """The weights of an `ItemToItem` model, and the answers that they give.

    Attributes:
        least_liked: The lowest rating that counts as liked, or None for clicks.
    """

    tag = "item-to-item"

    def __init__(
        self,
        model: "ItemToItem",
        observed: Observations,
        histories: Histories,
        learned: Learned,
        threads: int | None,
    ) -> None:
        self._learned = learned
        self.settings = learned.settings
        self.seed = learned.seed
        data = observed.data
        least = observed.least_liked
        links = Links(data.items, self.settings, learned.weights, histories.popularity, least)
        ItemLists.__init__(self, links, observed, histories, self._factorized, threads)
        family = "Popularity" if self.settings.popularity == 1 else "Item-to-item model"
        title = f"{family} of clicks"
        if least is not None:
            title = f"{family} of ratings, of which {least:g} or more is a liking"
        Result.__init__(self, model, data, title, observed.notes + histories.notes + learned.notes)

    @cached_property
    def factorization(self) -> Factorization:
        """A factorization of the same data, fitted at first use. It predicts the ratings."""
        return MatrixFactorization().fit(self.data, self.seed, self.threads)

    def columns_used(self, part: Preferences) -> set[Hashable]:
        """Times that cannot be read were not used."""
        return set() if self._histories.notes else {"time"}

    def predict(self, new_data: Data | None = None, *, assessors: Iterable[Hashable] = ()) -> Lists:
        """The same answers for assessors who were not in the fit, without refitting.

        Args:
            new_data: Their ratings or clicks. An item that the fit lacks is passed over.
            assessors: Labels of further people, who have no history.
        """
        data, unknown = newcomers(self._observed, new_data, several(assessors))
        observed = Observations(data)
        histories = Histories.of(observed, self.least_liked)
        raters = partial(self._factorized, data)
        return ItemLists(self._links, observed, histories, raters, self.threads, unknown)

    def update(self, more_data: Data, *, threads: int | None = None) -> "ItemToItemFit":
        """A new fit of the old and the new data together.

        The settings stay, until the data have doubled since they were chosen.
        """
        observed = Observations(interactions(Dataset([self.data, Dataset(more_data)])))
        observed.build_on(self._observed)
        if threads is None:
            threads = self.threads
        old = self._learned
        if observed.n_cells > MOST_GROWTH * old.cells_at_start:
            fit: ItemToItemFit = self.model.fit(observed.data, self.seed, threads)
            return fit
        histories = Histories.of(observed, observed.least_liked)
        new = learn(histories, old.settings, self.seed, old.notes, threads)
        new = replace(new, cells_at_start=min(new.cells_at_start, old.cells_at_start))
        return type(self)(self.model, observed, histories, new, threads)

    def saved_state(self) -> dict[str, Any]:
        learned = self._learned
        return asdict(self.settings) | {
            "seed": str(self.seed),
            "choice": self.choice,
            "notes": learned.notes,
            "cells_at_start": learned.cells_at_start,
            "offsets": learned.weights.indptr,
            "targets": learned.weights.indices,
            "weights": learned.weights.data,
        }

    @classmethod
    def from_saved_state(cls, model: "ItemToItem", data: Dataset, state: Mapping[str, Any]) -> Self:
        from scipy.sparse import csr_array

        try:
            cells = state["weights"], state["targets"], state["offsets"]
            weights = csr_array(cells, (len(data.items), len(data.items)))
            # The kernels trust the indices.
            weights.check_format()
        except ValueError:
            raise DataError("The saved fit is damaged: its weights do not fit its data.") from None
        learned = Learned(
            settings=Settings(**{field.name: state[field.name] for field in fields(Settings)}),
            weights=weights,
            seed=int(state["seed"]),
            notes=tuple(state["notes"]),
            cells_at_start=int(state["cells_at_start"]),
        )
        observed = Observations(data)
        fit = cls(model, observed, Histories.of(observed, observed.least_liked), learned, None)
        fit.explain_choice(state["choice"])
        return fit

    @property
    def _popularity_name(self) -> str:
        return "clicked_by" if self._observed.implicit else "liked_by"

    def _factorized(self, new_data: Dataset | None = None) -> Lists:
        return self.factorization if new_data is None else self.factorization.predict(new_data)

    def _for(self, person: int, request: Request) -> tuple[Array, Array]:
        query = self._query_rows.take(slice(person, person + 1))
        return _best_sum(query, self._links.rows, self._links.base, request)

    def _for_history(self, values: dict[int, float], request: Request) -> tuple[Array, Array]:
        settings = self.settings
        faded = settings.faded(np.arange(len(values), dtype=np.float32)[::-1])
        interest = interest_of(np.fromiter(values.values(), np.float64), self.least_liked)
        strengths = faded * interest * np.float32((1 - settings.popularity) / faded.sum())
        query = Rows.one(np.fromiter(values, np.int32), strengths)
        return _best_sum(query, self._links.rows, self._links.base, request)

    def _nearest(self, item: int, request: Request) -> tuple[Array, Array]:
        """By the cosine of who chose and liked each."""
        by_item, by_person, base = self._likeness
        codes, cosines = _best_sum(by_item.take(slice(item, item + 1)), by_person, base, request)
        return codes[cosines > 0], cosines[cosines > 0]

    @cached_property
    def _likeness(self) -> tuple[Rows, Rows, Base]:
        matrix = self._histories.matrix
        weights = self._histories.cell_weights
        squares = np.bincount(matrix.indices, weights * matrix.data**2, len(self.items))
        values = matrix.data / np.sqrt(squares + SHRINKAGE)[matrix.indices]
        by_item = with_values(matrix, values * weights).tocsc()
        return Rows.of(by_item), Rows.of(with_values(matrix, values)), Base.zero(len(self.items))


def _best_sum(query: Rows, rows: Rows, base: Base, request: Request) -> tuple[Array, Array]:
    barred = Rows.one(request.barred, query.values)
    return filled(*best_sums(query, rows, base.only(request.allowed), barred, request.m, 1))
