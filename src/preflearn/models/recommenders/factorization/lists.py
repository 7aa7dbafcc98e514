"""The lists of a factorization, for its own assessors or for newcomers."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from preflearn.arrays import Array, Sparse
from preflearn.compiled.lanes import padded_copy
from preflearn.models.recommenders.context import Context, Situations, is_one_situation
from preflearn.models.recommenders.factorization.best import Catalogue
from preflearn.models.recommenders.factorization.problem import ASSESSORS, ITEMS, offset_column
from preflearn.models.recommenders.factorization.training import cell_scores
from preflearn.models.recommenders.lists import NO_CONTEXT, Labels, Lists
from preflearn.models.recommenders.observations import Observations

# For similarity, this share of the mean squared length is added to each vector's.
_SIMILARITY_SHRINKAGE = 0.1


@dataclass(frozen=True)
class Likeness:
    """An item's row of `directions` times another's of `shrunk` is how like it the other is.

    Attributes:
        known: The codes of the items whose factors are not all zero.
    """

    directions: Array
    shrunk: Array
    known: Array

    @classmethod
    def of(cls, factors: Array) -> "Likeness":
        squares = np.einsum("ij,ij->i", factors, factors, dtype=np.float64)[:, None]
        lengths = np.sqrt(np.where(squares > 0, squares, 1))
        longer = np.sqrt(lengths**2 + _SIMILARITY_SHRINKAGE * squares.mean())
        known = np.flatnonzero(squares)
        return cls(padded_copy(factors / lengths), padded_copy(factors / longer), known)

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.shrunk, self.known)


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
    least_liked: float | None
    context: Context | None

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.vectors)

    @cached_property
    def likeness(self) -> Likeness:
        return Likeness.of(self.vectors[:, : self.factors])

    def catalogue_of(self, allowed: Array | None) -> Catalogue:
        return self.catalogue if allowed is None else Catalogue(self.vectors, allowed)

    def shown(self, products: Array) -> Array:
        """The scores in a list. For ratings they are kept within their range."""
        if self.limits is None:
            return products.astype(np.float64, copy=False)
        return self.within_limits(self.centre + self.scale * products.astype(np.float64))

    def within_limits(self, scores: Array) -> Array:
        if self.limits is None:
            return scores
        lowest, highest = self.limits
        return np.asarray(np.minimum(np.maximum(scores, lowest), highest))

    def scores(self, vectors: Array, people: Array, items: Array) -> Array:
        return self.centre + self.scale * cell_scores(vectors, self.vectors, people, items)

    def effects(self, context: Situations, items: Array) -> Array:
        """How the context favours each of these items."""
        if self.context is None:
            raise ValueError(NO_CONTEXT)
        return self.context.on(context, items)

    def factor_table(self, vectors: Array, labels: pd.Index) -> pd.DataFrame:
        factors = vectors[:, : self.factors].astype(np.float64) * self.scale**0.5
        return pd.DataFrame(factors, labels, pd.RangeIndex(self.factors, name="factor"))

    def offset_series(self, vectors: Array, labels: pd.Index, side: int) -> pd.Series:
        column = offset_column(self.factors, side)
        offsets = vectors[:, column] if self.offsets else np.zeros(len(labels))
        return pd.Series(offsets.astype(np.float64) * self.scale, labels, name="offset")


class FactorLists(Lists):
    """For the assessors of `observed`, whose vectors are `vectors`."""

    def __init__(
        self,
        side: ItemSide,
        observed: Observations,
        vectors: Array,
        threads: int | None,
        unknown_items: dict[Hashable, int] | None = None,
    ) -> None:
        Lists.__init__(self, side.labels, observed, side.least_liked, threads, unknown_items)
        self._side = side
        self._vectors = vectors

    @property
    def assessor_factors(self) -> pd.DataFrame:
        """A row for each assessor, a column for each factor."""
        return self._side.factor_table(self._vectors, self.assessors)

    @property
    def assessor_offsets(self) -> pd.Series:
        """How far above the mean each assessor rates; zeros in a model without offsets."""
        return self._side.offset_series(self._vectors, self.assessors, ASSESSORS)

    def _best(
        self,
        people: Array,
        barred: Sparse,
        allowed: Array | None,
        m: int,
        context: Mapping[str, object] | None,
    ) -> tuple[Array, Array]:
        if context is None:
            catalogue = self._side.catalogue_of(allowed)
        else:
            catalogue = Catalogue(self._shifted_vectors(self._effects(context)), allowed)
        items, products = catalogue.best(self._vectors, people, barred, m, self.threads)
        return items, self._side.shown(products)

    def _scores(self, people: Array, items: Array, context: "Situations | None") -> Array:
        side = self._side
        scores = side.scores(self._vectors, people, items)
        if side.observed.implicit:
            scores = np.where(self._blank[people], side.observed.popularity[items], scores)
        return scores if context is None else self._shifted(scores, side.effects(context, items))

    def _ratings(self, assessors: Labels, items: Labels, context: "Situations | None") -> Array:
        return self._side.within_limits(self.scores(assessors, items, context))

    def _popularity(self, context: Mapping[str, object] | None = None) -> Array:
        """The share of assessors who clicked each item, or its mean rating, shrunk if rare."""
        merits = self._side.observed.popularity
        if context is None:
            return merits
        return self._shifted(merits, self._effects(context))

    def _within_limits(self, scores: Array) -> Array:
        return self._side.within_limits(scores)

    def _support(self, cells: Array, items: Array) -> Array:
        likeness = self._side.likeness
        hers = self._observed.matrix.indices[cells]
        return cell_scores(likeness.directions, likeness.shrunk, items, hers)

    @cached_property
    def _blank(self) -> Array:
        """Features are knowledge of a person too."""
        if self._observed.features[ASSESSORS] is not None:
            return np.zeros(len(self.assessors), dtype=bool)
        return super()._blank

    def _effects(self, context: Mapping[str, object]) -> Array:
        if not is_one_situation(context):
            raise ValueError("context must be a dict with one value for each context column.")
        return self._side.effects(context, np.arange(len(self.items)))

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
