"""Vectors for assessors who were not in a fit, with the items' vectors held as they are."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.lanes import padded
from preflearn.data import Data
from preflearn.data.labels import several
from preflearn.data.tables import TableLike
from preflearn.models.recommenders.factorization import steps
from preflearn.models.recommenders.factorization.learning import Learned
from preflearn.models.recommenders.factorization.least_squares import EXACT, solve
from preflearn.models.recommenders.factorization.lists import FactorLists, ItemSide
from preflearn.models.recommenders.factorization.problem import (
    ASSESSORS,
    ITEMS,
    Problem,
    Side,
    offset_column,
)
from preflearn.models.recommenders.features import read_features
from preflearn.models.recommenders.lists import newcomers
from preflearn.models.recommenders.observations import Observations, interactions
from preflearn.models.recommenders.workers import Workers


class Newcomers:
    """What solving for anyone's vector needs of a fit."""

    def __init__(self, side: ItemSide, learned: Learned) -> None:
        self.side = side
        self.solution = learned.solution
        known = side.observed
        width = side.vectors.shape[1]
        problem = Problem(known.matrix, known.implicit, side.offsets, side.scale)
        self.terms = problem.terms(learned.settings)
        self.penalties = problem.penalties(learned.settings, width)[ASSESSORS]
        self.usual_start = self._starts(1, None)
        self.usual_pull = self.usual_start * self.penalties
        self.scratch = padded(steps.SCRATCH_ROWS, width)
        self.scratch[: steps.EQUATION_ROWS] = self.solution.equations

    def lists(
        self,
        new_data: Data | None,
        assessors: Iterable[Hashable],
        given_features: "TableLike | None",
        threads: int | None,
    ) -> FactorLists:
        """The work of `Factorization.predict`."""
        side = self.side
        known = side.observed
        features = self._features(given_features)
        others = several(assessors)
        if new_data is None and features is not None and not others:
            others = list(features.index)
        data, unknown = newcomers(known, new_data, others)
        like = known.situations if new_data is not None and not known.implicit else None
        context = () if like is None else tuple(like.columns)
        both = (features, None)
        observed = Observations(interactions(data, both), both, context, like)
        vectors = self._starts(len(observed.data.assessors), observed.features[ASSESSORS])
        pull = vectors * self.penalties
        cells = self._cells(observed)
        equations = self.solution.equations
        with Workers(threads) as workers:
            solve(cells, self.terms, equations, side.vectors, vectors, pull, EXACT, workers)
        return FactorLists(side, observed, vectors, threads, unknown)

    def vector(self, values: dict[int, float]) -> Array:
        """A matrix with the vector of someone who has these ratings or counts, by item code."""
        side = self.side
        scaled = (np.fromiter(values.values(), np.float64) - side.centre) / side.scale
        vector = self.usual_start.copy()
        steps.solve_rows(
            np.array([0, len(values)], dtype=np.int64),
            np.fromiter(values, np.int32),
            scaled.astype(np.float32),
            self.terms,
            side.vectors,
            vector,
            self.usual_pull,
            *EXACT,
            self.scratch.copy(),
        )
        return vector

    def _features(self, given: "TableLike | None") -> pd.DataFrame | None:
        known = self.side.observed.features[ASSESSORS]
        if given is not None and known is None:
            raise ValueError("This fit has no assessor features, so it cannot use a newcomer's.")
        return None if given is None else read_features(given, "assessor", known)

    def _starts(self, count: int, features: pd.DataFrame | None) -> Array:
        """What is expected of newcomers before their ratings or clicks."""
        side = self.side
        vectors = padded(count, side.vectors.shape[1])
        if (coding := side.observed.codings[ASSESSORS]) is not None:
            # Without features of her own, a newcomer is drawn towards the average assessor.
            is_described = features is not None
            rows = coding.matrix(features) if is_described else coding.matrix(coding.table).mean(0)
            vectors[:] = rows @ self.solution.coefficients[ASSESSORS]
        if side.offsets:
            vectors[:, offset_column(side.factors, ITEMS)] = 1
        return vectors

    def _cells(self, observed: Observations) -> Side:
        """The newcomers' cells, on the scale of the fit."""
        side = self.side
        if observed.implicit:
            return Side(observed.matrix)
        values = observed.ratings - side.centre
        if side.context is not None and observed.situations is not None:
            values -= side.context.on_rows(observed.situations, observed.rows.item_codes)
        return Side(observed.matrix_of(values / side.scale))
