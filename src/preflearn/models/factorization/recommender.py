"""The questions that a factorization answers, for its own assessors or for newcomers."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.lanes import padded_copy
from preflearn.data.labels import locate, positions, several
from preflearn.errors import DataError, check_whole, counted
from preflearn.models.factorization.best import Catalogue
from preflearn.models.factorization.context import Context, Situations, is_one_situation
from preflearn.models.factorization.observations import Observations
from preflearn.models.factorization.problem import ASSESSORS, ITEMS, offset_column
from preflearn.models.factorization.training import cell_scores
from preflearn.models.factorization.workers import Workers

# One label, or several.
Labels: TypeAlias = Hashable | Iterable[Hashable]


@dataclass(frozen=True)
class ItemSide:
    """What answers need to know of the items. A score is `centre` + `scale` × an inner product.

    Attributes:
        limits: The lowest and the highest rating, or None for clicks.
    """

    labels: pd.Index
    vectors: Array
    observed: Observations
    factors: int
    offsets: bool
    centre: float
    scale: float
    limits: tuple[float, float] | None
    context: Context | None

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.vectors)

    def scores(self, vectors: Array, people: Array, items: Array) -> Array:
        return self.centre + self.scale * cell_scores(vectors, self.vectors, people, items)

    def effects(self, context: Situations, items: Array) -> Array:
        """How the context favours each of these items."""
        if self.context is None:
            raise ValueError(
                "This fit knows no context. Name its columns with MatrixFactorization(context=...)."
            )
        return self.context.on(context, items)

    def factor_table(self, vectors: Array, labels: pd.Index) -> pd.DataFrame:
        factors = vectors[:, : self.factors].astype(np.float64) * self.scale**0.5
        return pd.DataFrame(factors, labels, pd.RangeIndex(self.factors, name="factor"))

    def offset_series(self, vectors: Array, labels: pd.Index, side: int) -> pd.Series:
        column = offset_column(self.factors, side)
        offsets = vectors[:, column] if self.offsets else np.zeros(len(labels))
        return pd.Series(offsets.astype(np.float64) * self.scale, labels, name="offset")


class Recommender:
    """Scores and lists for the assessors of `observed`, whose vectors are `vectors`."""

    def __init__(
        self, side: ItemSide, observed: Observations, vectors: Array, threads: int | None
    ) -> None:
        self.items = side.labels
        self.assessors = observed.data.assessors
        self.threads = threads
        self._side = side
        self._observed = observed
        self._vectors = vectors

    def __repr__(self) -> str:
        return f"<Prediction for {counted(len(self.assessors), 'new assessor')}>"

    @property
    def assessor_factors(self) -> pd.DataFrame:
        """A row for each assessor, a column for each factor."""
        return self._side.factor_table(self._vectors, self.assessors)

    @property
    def assessor_offsets(self) -> pd.Series:
        """How far above the mean each assessor rates; zeros in a model without offsets."""
        return self._side.offset_series(self._vectors, self.assessors, ASSESSORS)

    def recommend(
        self,
        m: int,
        assessors: Iterable[Hashable] | None = None,
        *,
        candidates: Iterable[Hashable] | None = None,
        context: Mapping[str, object] | None = None,
    ) -> pd.DataFrame:
        """Each assessor's best `m` items, best first, of those she has not rated or clicked.

        The columns are `assessor`, `item`, `score` and `popular`. Someone of whom nothing is known
        gets the popular items, and `popular` is true. A list is shorter if the items run out.
        For ratings, `score` is kept within their range, and the order is that of `scores`.

        Args:
            assessors: Whose lists; by default, everyone's.
            candidates: The only items that may be recommended.
            context: A value for each of the model's context columns.
        """
        check_whole("m", m)
        side = self._side
        people = codes_of(self.assessors, assessors)
        allowed = None if candidates is None else np.unique(codes_of(self.items, candidates))
        if context is None:
            effects = np.zeros(len(self.items))
            catalogue = side.catalogue if allowed is None else Catalogue(side.vectors, allowed)
        elif not is_one_situation(context):
            raise ValueError("context must be a dict with one value for each context column.")
        else:
            effects = side.effects(context, np.arange(len(self.items)))
            catalogue = Catalogue(self._shifted_vectors(effects), allowed)
        with Workers(self.threads) as workers:
            items, products = catalogue.best(
                self._vectors, people, self._observed.matrix, m, workers
            )
        scores = side.centre + side.scale * products.astype(np.float64)
        blank = self._blank[people]
        if blank.any():
            codes = np.sort(catalogue.codes)
            popular = self._shifted(side.observed.popularity, effects)
            best = codes[np.argsort(-popular[codes], kind="stable")[:m]]
            items[blank] = best
            scores[blank] = popular[best]
        if side.limits is not None:
            scores = np.clip(scores, *side.limits)
        found = items >= 0
        rows, _ = np.nonzero(found)
        return pd.DataFrame(
            {
                "assessor": self.assessors.take(people[rows]),
                "item": self.items.take(items[found]),
                "score": scores[found],
                "popular": blank[rows],
            },
            copy=False,
        )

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
        side = self._side
        scores = side.scores(self._vectors, people, codes)
        if side.observed.implicit:
            scores = np.where(self._blank[people], side.observed.popularity[codes], scores)
        return scores if context is None else self._shifted(scores, side.effects(context, codes))

    def predicted_ratings(
        self, assessors: Labels, items: Labels, context: "Situations | None" = None
    ) -> Array:
        """`scores`, kept within the range of the ratings in the data."""
        if self._side.limits is None:
            raise DataError("This fit is of clicks, so it has scores but predicts no ratings.")
        ratings: Array = np.clip(self.scores(assessors, items, context), *self._side.limits)
        return ratings

    @cached_property
    def _blank(self) -> Array:
        """Who has neither history nor features."""
        if self._observed.features[ASSESSORS] is not None:
            return np.zeros(len(self.assessors), dtype=bool)
        without_history: Array = np.diff(self._observed.matrix.indptr) == 0
        return without_history

    def _shifted(self, scores: Array, effects: Array) -> Array:
        """Scores in a context, which scales those of clicks and adds to ratings."""
        implicit = self._side.observed.implicit
        shifted: Array = scores * np.maximum(1 + effects, 0) if implicit else scores + effects
        return shifted

    def _shifted_vectors(self, effects: Array) -> Array:
        """Item vectors whose scores are those in a context."""
        side = self._side
        if side.observed.implicit:
            return padded_copy(self._shifted(side.vectors, effects[:, None]))
        vectors = padded_copy(side.vectors)
        vectors[:, offset_column(side.factors, ITEMS)] += effects / side.scale
        return vectors


def codes_of(index: pd.Index, labels: Labels) -> Array:
    """The positions of some labels, of one, or (for None) of all."""
    if labels is None:
        return np.arange(len(index))
    if isinstance(labels, pd.Series | pd.Index | np.ndarray):
        found = positions(index, pd.Index(labels))
        return found if (found >= 0).all() else locate(index, labels)
    return locate(index, several(labels))
