"""Vectors for assessors who were not in a fit, with the items' vectors held as they are."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from preflearn.compiled.lanes import padded
from preflearn.data import Data, Dataset
from preflearn.data.labels import several
from preflearn.errors import DataError, listed
from preflearn.models.factorization.features import read_features
from preflearn.models.factorization.learning import Learned
from preflearn.models.factorization.observations import Observations, interactions
from preflearn.models.factorization.problem import Problem, Side
from preflearn.models.factorization.recommender import ItemSide, Recommender
from preflearn.models.factorization.training import ASSESSORS, EXACT, solve
from preflearn.models.factorization.workers import Workers


def recommender_for(
    side: ItemSide,
    learned: Learned,
    new_data: Data | None,
    assessors: Iterable[Any],
    features: Any,
    threads: int | None,
) -> Recommender:
    """The work of `Factorization.predict`."""
    observed = _observations(side, new_data, assessors, features)
    solution, rows = learned.solution, observed.rows
    vectors, pull = padded(rows.n_assessors, side.vectors.shape[1]), None
    coding, coefficients = side.observed.codings[ASSESSORS], solution.coefficients[ASSESSORS]
    if observed.implicit:
        problem = Problem(observed.matrix, True)
    else:
        values = rows.values - side.centre
        if side.context is not None and observed.situations is not None:
            values -= side.context.on_rows(observed.situations, rows.item_codes)
        problem = Problem(observed.matrix_of(values / side.scale), False, side.offsets, side.scale)
    if coding is not None:
        table = observed.features[ASSESSORS]
        # Without features of her own, a newcomer is drawn towards the average assessor.
        described = coding.matrix(coding.table).mean(0) if table is None else coding.matrix(table)
        vectors[:] = described @ coefficients
        pull = vectors * problem.penalties(learned.settings, vectors.shape[1])[ASSESSORS]
    if side.offsets:
        vectors[:, side.factors + 1] = 1
    fixed = solution.equations, side.vectors
    with Workers(threads) as workers:
        terms = problem.terms(learned.settings)
        solve(Side(problem.matrix), terms, *fixed, vectors, pull, EXACT, workers)
    return Recommender(side, observed, vectors, threads)


def _observations(
    side: ItemSide, new_data: Data | None, assessors: Iterable[Any], features: Any
) -> Observations:
    known = side.observed
    if features is not None:
        if known.features[ASSESSORS] is None:
            raise ValueError("This fit has no assessor features, so it cannot use a newcomer's.")
        features = read_features(features, "assessor", known.features[ASSESSORS])
    others = pd.Index(several(assessors), name="assessor", tupleize_cols=False).unique()
    if new_data is None and features is None and others.empty:
        raise ValueError("Give the newcomers' data, their features, or their labels as assessors=.")
    parts = [] if new_data is None else [interactions(Dataset(new_data, side.labels))]
    if parts and not isinstance(parts[0].parts[0], type(known.rows)):
        kind = "clicks" if known.implicit else "ratings"
        raise DataError(f"The fit is of {kind}, and cannot use {parts[0].describe()}.")
    if len(others) or not parts:
        labels = others if features is None or len(others) else features.index
        parts.append(Dataset(known.rows.take([]).replace(assessors=labels)))
    data = interactions(Dataset(parts, side.labels), (features, None))
    if len(data.items) > len(side.labels):
        raise DataError(
            f"The fit has no item {listed(data.items[len(side.labels) :])}. "
            "To learn about new items, use update."
        )
    like = known.situations if new_data is not None and not known.implicit else None
    return Observations(data, (features, None), () if like is None else tuple(like.columns), like)
