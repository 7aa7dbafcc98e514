"""Choose the settings that the user left out, by how well they predict some hidden cells."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.lanes import LANES
from preflearn.data.ragged import rows_of
from preflearn.deadline import out_of_time
from preflearn.models.recommenders.factorization.best import Catalogue
from preflearn.models.recommenders.factorization.least_squares import ROUGH
from preflearn.models.recommenders.factorization.problem import OFFSET_COLUMNS, Problem, Settings
from preflearn.models.recommenders.factorization.training import Solution, Training
from preflearn.models.recommenders.histories import only_cells
from preflearn.models.recommenders.validation import LIST_LENGTH, dealt_cells, hits_in, ndcg
from preflearn.models.recommenders.workers import Workers

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_TRIAL_ITERATIONS = 30
_TRIAL_TOLERANCE = 2e-3
# Where ratings are many, their error is level long before the loss is.
_MANY_RATINGS = 50_000
_TRIAL_TOLERANCE_IF_MANY = 1e-2

_MOST_FACTORS = 128
_FIRST_FACTORS_FOR_CLICKS = 32
_FIRST_FACTORS_FOR_RATINGS = 16
_FIRST_OFFSET_PENALTY = 4.0
_MOST_DOUBLINGS = 12
# The share by which a move must improve the RMSE; twice that for the noisier NDCG. More factors
# cost time and memory, so they have to earn their place.
_LEAST_GAIN = 5e-4
_LEAST_GAIN_OF_MORE_FACTORS = 3e-3
# Each setting in the order it is searched, with its step in doublings.
_MOVES = (
    ("regularization", -1),
    ("offset_regularization", 1.5),
    ("factors", 1),
    ("confidence", -1.5),
    ("regularization", -0.5),
)

# Each open setting's doublings from its start.
Point = dict[str, float]


class _Fold(NamedTuple):
    known: Problem
    hidden: "csr_array"


class Validation:
    """Folds, each of which hides a fifth of some assessors' cells."""

    def __init__(self, problem: Problem, seed: int, workers: Workers) -> None:
        self.problem = problem
        self.seed = seed
        self.workers = workers
        matrix = problem.matrix
        self.folds = [
            _Fold(problem.with_cells(only_cells(matrix, ~hidden)), only_cells(matrix, hidden))
            for hidden in dealt_cells(matrix, seed, for_lists=problem.implicit)
        ]

    def measure(self, settings: Settings) -> float:
        """The NDCG of the lists for clicks, or the RMSE for ratings."""
        values = []
        people = []
        for known, hidden in self.folds:
            solution = trial_solution(known, settings, self.seed, self.workers)
            values.append(self._judge(solution, known, hidden))
            sizes = np.diff(hidden.indptr)
            people.append(np.flatnonzero(sizes) if known.implicit else rows_of(hidden.indptr))
        weights = None
        if self.problem.weights is not None:
            weights = self.problem.stretches[np.concatenate(people), 0] ** 2
        mean = float(np.average(np.concatenate(values), weights=weights))
        return mean if self.problem.implicit else math.sqrt(mean) * self.problem.scale

    def _judge(self, solution: Solution, known: Problem, hidden: "csr_array") -> Array:
        """The squared error of each hidden rating, or the NDCG of each assessor's list."""
        if not known.implicit:
            errors: Array = solution.scores(rows_of(hidden.indptr), hidden.indices) - hidden.data
            return errors**2
        sizes = np.diff(hidden.indptr)
        people = np.flatnonzero(sizes)
        lists = lists_of(solution, known, people, self.workers)
        return ndcg(hits_in(lists, hidden[people]), sizes[people])


def trial_solution(known: Problem, settings: Settings, seed: int, workers: Workers) -> Solution:
    """Vectors that are good enough to judge the settings by."""
    training = Training(known, settings, seed, workers)
    many = not known.implicit and known.matrix.nnz > _MANY_RATINGS
    training.alternate(_TRIAL_ITERATIONS, _TRIAL_TOLERANCE_IF_MANY if many else _TRIAL_TOLERANCE)
    return training.finish(ROUGH)


def lists_of(solution: Solution, known: Problem, people: Array, workers: Workers) -> Array:
    assessors, items = solution.vectors
    return Catalogue(items).best(assessors, people, known.matrix, LIST_LENGTH, workers.threads)[0]


class Search:
    """Climbs one setting at a time.

    Args:
        given: The fields of `Settings` that are not to be chosen.
    """

    def __init__(self, problem: Problem, given: dict[str, float]) -> None:
        self.problem = problem
        self.given = given
        self.point: Point = {name: 0.0 for name, _ in _MOVES if name not in given}
        self.measured: dict[Settings, float] = {}
        matrix = problem.matrix
        self.most_factors = min(_MOST_FACTORS, *matrix.shape)
        usual = _FIRST_FACTORS_FOR_CLICKS if problem.implicit else _FIRST_FACTORS_FOR_RATINGS
        self.first_factors = min(usual, self.most_factors)
        # About the largest singular value of noise in these cells. A factor survives if its own
        # exceeds the penalty, so the best penalty is of this size.
        n_assessors = np.count_nonzero(np.diff(matrix.indptr))
        n_items = np.count_nonzero(np.bincount(matrix.indices))
        self.noise = math.sqrt(matrix.nnz / n_assessors) + math.sqrt(matrix.nnz / n_items)
        self.typical_count = float(matrix.data.mean(dtype=np.float64))

    def settings(self, point: Point) -> Settings:
        def value(name: str, start: float) -> float:
            return _rounded(start * 2 ** point[name]) if name in point else float(self.given[name])

        if self.problem.implicit:
            confidence = value("confidence", 2 / self.typical_count)
            noise_scale = 0.5 * (1 + confidence * self.typical_count)
        else:
            confidence = 0.0
            noise_scale = 0.6 * self.problem.scale
        return Settings(
            factors=self._factors(point),
            regularization=value("regularization", noise_scale * self.noise),
            confidence=confidence,
            offset_regularization=value("offset_regularization", _FIRST_OFFSET_PENALTY),
        )

    def _factors(self, point: Point) -> int:
        if "factors" not in point:
            return int(self.given["factors"])
        factors: int = round(self.first_factors * 2 ** point["factors"])
        # Columns are cheapest in whole vectors, so the offsets take the place of two factors.
        return factors - OFFSET_COLUMNS if self.problem.offsets and factors >= LANES else factors

    def run(self, validation: Validation, show: Callable[[int], None]) -> Settings:
        """The best settings found, or plain ones if there is too little to validate on."""

        def cost(point: Point) -> float:
            settings = self.settings(point)
            if settings not in self.measured:
                self.measured[settings] = validation.measure(settings)
                show(len(self.measured))
            # A higher NDCG is better, and a lower RMSE.
            return -self.measured[settings] if self.problem.implicit else self.measured[settings]

        if validation.folds:
            for name, step in _MOVES:
                if name in self.point:
                    self.point = self._climb(cost, self.point, name, (step, -step))
        elif "regularization" in self.point:
            # In a handful of cells nothing stands out from noise, and no factor would survive.
            self.point["regularization"] = -2
        return self.settings(self.point)

    def _climb(
        self, cost: Callable[[Point], float], start: Point, name: str, strides: tuple[float, ...]
    ) -> Point:
        """Move one setting, by the first stride that helps, for as long as it clearly does."""
        point = start
        for stride in strides:
            more_factors = name == "factors" and stride > 0
            margin = _LEAST_GAIN_OF_MORE_FACTORS if more_factors else _LEAST_GAIN
            if self.problem.implicit:
                margin *= 2
            while self._allows(trial := point | {name: point[name] + stride}) and not out_of_time():
                enough = cost(point) - margin * abs(cost(point))
                if name == "factors" and "regularization" in point and cost(trial) >= enough:
                    # More factors may help only with a larger penalty, and fewer with a smaller.
                    shift = stride * (1 if self.problem.implicit else 0.5)
                    trial = self._climb(cost, trial, "regularization", (shift,))
                if cost(trial) >= enough:
                    break
                point = trial
            if point is not start:
                break
        return point

    def _allows(self, point: Point) -> bool:
        in_range = "factors" not in point or 1 <= self._factors(point) <= self.most_factors
        return in_range and max(map(abs, point.values())) <= _MOST_DOUBLINGS


def _rounded(value: float) -> float:
    """To two digits, so that a user can type the chosen settings."""
    return float(f"{value:.2g}")
