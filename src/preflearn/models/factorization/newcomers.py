"""Vectors for assessors who were not in a fit, with the items' vectors held as they are."""

from collections.abc import Hashable, Iterable

import pandas as pd

from preflearn.compiled.lanes import padded
from preflearn.data import Data, Dataset
from preflearn.data.labels import several
from preflearn.data.tables import TableLike
from preflearn.errors import DataError, listed
from preflearn.models.factorization.features import read_features
from preflearn.models.factorization.learning import Learned
from preflearn.models.factorization.least_squares import EXACT, solve
from preflearn.models.factorization.observations import Observations, interactions
from preflearn.models.factorization.problem import ASSESSORS, ITEMS, Problem, Side, offset_column
from preflearn.models.factorization.recommender import ItemSide, Recommender
from preflearn.models.factorization.workers import Workers


def recommender_for(
    side: ItemSide,
    learned: Learned,
    new_data: Data | None,
    assessors: Iterable[Hashable],
    features: "TableLike | None",
    threads: int | None,
) -> Recommender:
    """The work of `Factorization.predict`."""
    observed = _observations(side, new_data, assessors, features)
    problem = _problem(side, observed)
    solution = learned.solution
    width = side.vectors.shape[1]
    vectors = padded(observed.rows.n_assessors, width)
    pull = None
    if (coding := side.observed.codings[ASSESSORS]) is not None:
        table = observed.features[ASSESSORS]
        # Without features of her own, a newcomer is drawn towards the average assessor.
        described = coding.matrix(coding.table).mean(0) if table is None else coding.matrix(table)
        vectors[:] = described @ solution.coefficients[ASSESSORS]
        pull = vectors * problem.penalties(learned.settings, width)[ASSESSORS]
    if side.offsets:
        vectors[:, offset_column(side.factors, ITEMS)] = 1
    cells = Side(problem.matrix)
    terms = problem.terms(learned.settings)
    with Workers(threads) as workers:
        solve(cells, terms, solution.equations, side.vectors, vectors, pull, EXACT, workers)
    return Recommender(side, observed, vectors, threads)


def _problem(side: ItemSide, observed: Observations) -> Problem:
    """The newcomers' cells, on the scale of the fit."""
    if observed.implicit:
        return Problem(observed.matrix, implicit=True)
    values = observed.ratings - side.centre
    if side.context is not None and observed.situations is not None:
        values -= side.context.on_rows(observed.situations, observed.rows.item_codes)
    matrix = observed.matrix_of(values / side.scale)
    return Problem(matrix, implicit=False, offsets=side.offsets, scale=side.scale)


def _observations(
    side: ItemSide,
    new_data: Data | None,
    assessors: Iterable[Hashable],
    given_features: "TableLike | None",
) -> Observations:
    """The newcomers' data over the items of the fit, with an empty row for any who have none."""
    known = side.observed
    features = None
    if given_features is not None:
        if known.features[ASSESSORS] is None:
            raise ValueError("This fit has no assessor features, so it cannot use a newcomer's.")
        features = read_features(given_features, "assessor", known.features[ASSESSORS])
    others = pd.Index(several(assessors), name="assessor", tupleize_cols=False).unique()
    if new_data is None and features is None and others.empty:
        raise ValueError("Give the newcomers' data, their features, or their labels as assessors=.")
    parts = (
        [] if new_data is None else [interactions(Dataset(new_data, side.labels).without_weights())]
    )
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
    context = () if like is None else tuple(like.columns)
    return Observations(data, (features, None), context, like)
