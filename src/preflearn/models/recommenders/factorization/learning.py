"""From observations to vectors: scale the data, choose the settings, and run a solver."""

from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Ratings
from preflearn.inference.progress import ProgressBar
from preflearn.models.recommenders.context import Context
from preflearn.models.recommenders.factorization.problem import Problem, Settings
from preflearn.models.recommenders.factorization.training import (
    MOST_ITERATIONS,
    SGD_PASSES,
    Solution,
    Training,
)
from preflearn.models.recommenders.factorization.tuning import Search, Validation
from preflearn.models.recommenders.observations import Observations
from preflearn.models.recommenders.workers import Workers

if TYPE_CHECKING:
    from preflearn.models.recommenders.factorization.model import MatrixFactorization

# ALS ends when solving for the items lowers the loss by less than this share.
_TOLERANCE = 2e-4
_WARM_SGD_PASSES = 9
_CONTEXT_ROUNDS = 3
# A rough offset is a mean in which this many average ratings are added.
_OFFSET_SHRINKAGE = 2
# For the progress bar: the share that choosing the settings takes, and its usual trials.
_SEARCH_SHARE = 0.8
_USUAL_TRIALS = 20
_ITERATIONS_STILL_EXPECTED = 5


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


class Posed(NamedTuple):
    """The matrix to factorize, what was taken off every rating, and the context's effects."""

    problem: Problem
    centre: float
    context: Context | None


def given_settings(model: "MatrixFactorization", implicit: bool) -> dict[str, float]:
    """The fields of `Settings` that the user gave, or that the data leave no choice in."""
    offset_penalty = model.offset_regularization
    if offset_penalty is None:
        offset_penalty = model.regularization if model.offsets and not implicit else 0.0
    settings = {
        "factors": model.factors,
        "regularization": model.regularization,
        "confidence": model.confidence if implicit else 0.0,
        "offset_regularization": offset_penalty,
    }
    return {name: value for name, value in settings.items() if value is not None}


def open_settings(model: "MatrixFactorization", implicit: bool) -> list[str]:
    """The fields of `Settings` that validation chooses."""
    given = given_settings(model, implicit)
    return [field.name for field in fields(Settings) if field.name not in given]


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
        if start is not None:
            training = Training(problem, start.settings, seed, workers, start.solution)
            solution = _train(model, training, bar)
            return replace(start, solution=solution, centre=centre, context=context)
        settings, validated = _choose_settings(model, problem, seed, workers, bar)
        solution = _train(model, Training(problem, settings, seed, workers), bar)
    n_cells = problem.matrix.nnz
    return Learned(settings, solution, seed, centre, problem.scale, context, validated, n_cells)


def _choose_settings(
    model: "MatrixFactorization", problem: Problem, seed: int, workers: Workers, bar: ProgressBar
) -> tuple[Settings, float | None]:
    """The settings and, if they were validated, their NDCG or RMSE."""

    def show(n_tried: int) -> None:
        bar.show(min(n_tried / _USUAL_TRIALS, _SEARCH_SHARE), "choosing settings")

    given = given_settings(model, problem.implicit)
    if not open_settings(model, problem.implicit):
        return Settings(int(given.pop("factors")), **given), None
    search = Search(problem, given)
    settings = search.run(Validation(problem, seed, workers), show)
    return settings, search.measured.get(settings)


def _train(model: "MatrixFactorization", training: Training, bar: ProgressBar) -> Solution:
    def show(done: int) -> None:
        expected = model.iterations or done + _ITERATIONS_STILL_EXPECTED
        bar.show(_SEARCH_SHARE + (1 - _SEARCH_SHARE) * done / expected, f"iteration {done}")

    if model.solver == "sgd":
        passes = _WARM_SGD_PASSES if training.warm else model.iterations or SGD_PASSES
        training.descend(passes, show)
    else:
        tolerance = _TOLERANCE if training.warm or model.iterations is None else 0.0
        training.alternate(model.iterations or MOST_ITERATIONS, tolerance, show)
    return training.finish()


def pose(model: "MatrixFactorization", observed: Observations, scale: float | None) -> Posed:
    """The observations as the solvers take them. Without a `scale`, ratings get that of theirs."""
    rows = observed.rows
    of_assessors, of_items = (
        None if coding is None else coding.matrix(coding.table) for coding in observed.codings
    )
    features = (of_assessors, of_items)
    weights = observed.data.assessor_weights if observed.data.has_weights else None
    context = None
    if observed.situations is not None:
        context = Context(observed.situations, observed.row_weights)
    if not isinstance(rows, Ratings):
        if context is not None:
            context.learn(rows.item_codes, rows.n_items, None)
        problem = Problem(observed.matrix, implicit=True, features=features, weights=weights)
        return Posed(problem, 0.0, context)
    of_rows = None if weights is None else observed.row_weights
    centre = float(np.average(rows.values, weights=of_rows)) if model.offsets else 0.0
    values = rows.values - centre
    if context is not None:
        effects = np.zeros(len(values))
        for _ in range(_CONTEXT_ROUNDS):
            residuals = _less_offsets(rows, values - effects) + effects
            effects = context.learn(rows.item_codes, rows.n_items, residuals)
        values -= effects
    if scale is None:
        scale = _root_mean_square(values, of_rows) or 1.0
    matrix = observed.matrix_of(values / scale)
    problem = Problem(
        matrix,
        implicit=False,
        offsets=model.offsets,
        scale=scale,
        features=features,
        weights=weights,
    )
    return Posed(problem, centre, context)


def _root_mean_square(values: Array, weights: Array | None) -> float:
    """Dividing by the largest first keeps the squares from overflowing."""
    largest = np.abs(values).max()
    if not largest:
        return 0.0
    return float(largest * np.sqrt(np.average((values / largest) ** 2, weights=weights)))


def _less_offsets(ratings: Ratings, values: Array) -> Array:
    """What is left of centred ratings after rough offsets, which the context must not take."""
    for _ in range(2):
        for codes in (ratings.item_codes, ratings.assessor_codes):
            offsets = np.bincount(codes, values) / (np.bincount(codes) + _OFFSET_SHRINKAGE)
            values = values - offsets[codes]
    return values
