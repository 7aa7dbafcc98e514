"""From observations to vectors: scale the data, choose the settings, and run a solver."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from preflearn.arrays import Array
from preflearn.inference.progress import ProgressBar
from preflearn.models.factorization.context import Context
from preflearn.models.factorization.observations import Observations
from preflearn.models.factorization.problem import Problem, Settings
from preflearn.models.factorization.training import MOST_ITERATIONS, SGD_PASSES, Solution, Training
from preflearn.models.factorization.tuning import Search, Validation
from preflearn.models.factorization.workers import Workers

if TYPE_CHECKING:
    from preflearn.models.factorization.model import MatrixFactorization

# ALS ends when solving for the items lowers the loss by less than this share.
_TOLERANCE = 2e-4
_WARM_SGD_PASSES = 9


@dataclass(frozen=True)
class Learned:
    """The outcome of training. Ratings were fitted less `centre` and divided by `scale`.

    Attributes:
        validated: The NDCG or RMSE of the settings on hidden cells, if they were measured.
        cells_at_start: How many cells there were when the settings were chosen.
    """

    settings: Settings
    solution: Solution
    seed: int
    centre: float
    scale: float
    context: Context | None
    validated: float | None
    cells_at_start: int


def given_settings(model: "MatrixFactorization", implicit: bool) -> dict[str, Any]:
    """The fields of `Settings`, with None for each that is to be chosen."""
    offset_penalty = model.offset_regularization
    if offset_penalty is None:
        offset_penalty = model.regularization if model.offsets and not implicit else 0.0
    return {
        "factors": model.factors,
        "regularization": model.regularization,
        "confidence": model.confidence if implicit else 0.0,
        "offset_regularization": offset_penalty,
    }


def learn(
    model: "MatrixFactorization",
    observed: Observations,
    seed: int,
    threads: int | None,
    start: Learned | None = None,
) -> Learned:
    """Train from random vectors, or go on from `start` with its settings."""
    with Workers(threads) as workers, ProgressBar("Factorizing") as bar:
        problem, centre, context = pose(model, observed, None if start is None else start.scale)
        given, validated = given_settings(model, observed.implicit), None
        if start is not None:
            settings = start.settings
        elif None in given.values():
            search = Search(problem, given)
            settings = search.run(
                Validation(problem, seed, workers),
                lambda tried: bar.show(min(tried / 20, 0.8), "choosing settings"),
            )
            validated = search.measured.get(settings)
        else:
            settings = Settings(**given)
        training = Training(problem, settings, seed, workers, start.solution if start else None)

        def show(done: int) -> None:
            bar.show(0.8 + 0.2 * done / (model.iterations or done + 5), f"iteration {done}")

        if model.solver == "sgd":
            training.descend(_WARM_SGD_PASSES if start else model.iterations or SGD_PASSES, show)
        else:
            tolerance = _TOLERANCE if start or model.iterations is None else 0.0
            training.alternate(model.iterations or MOST_ITERATIONS, tolerance, show)
        solution = training.finish()
    if start is not None:
        return replace(start, solution=solution, centre=centre, context=context)
    cells = problem.matrix.nnz
    return Learned(settings, solution, seed, centre, problem.scale, context, validated, cells)


def pose(
    model: "MatrixFactorization", observed: Observations, scale: float | None
) -> tuple[Problem, float, Context | None]:
    """The matrix to factorize, what was taken off every rating, and the context's effects."""
    context = None
    of_assessors, of_items = (
        None if coding is None else coding.matrix(coding.table) for coding in observed.codings
    )
    if observed.situations is not None:
        context = Context(observed.situations, observed.rows.counts)
    if observed.implicit:
        if context is not None:
            context.learn(observed.rows.item_codes, observed.rows.n_items, None)
        return Problem(observed.matrix, True, features=(of_assessors, of_items)), 0.0, context
    rows = observed.rows
    centre = float(rows.values.mean()) if model.offsets else 0.0
    values = rows.values - centre
    if context is not None:
        effects = np.zeros(len(values))
        for _ in range(3):
            residuals = _less_offsets(rows, values - effects) + effects
            effects = context.learn(rows.item_codes, rows.n_items, residuals)
        values -= effects
    if scale is None:
        largest = np.abs(values).max()
        scale = float(largest * np.sqrt(np.mean((values / largest) ** 2))) if largest else 1.0
    matrix = observed.matrix_of(values / scale)
    return Problem(matrix, False, model.offsets, scale, (of_assessors, of_items)), centre, context


def _less_offsets(rows: Any, values: Array) -> Array:
    """What is left of centred ratings after rough offsets, which the context must not take."""
    for codes in (rows.item_codes, rows.assessor_codes) * 2:
        values = values - (np.bincount(codes, values) / (np.bincount(codes) + 2))[codes]
    return values
