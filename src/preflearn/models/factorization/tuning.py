"""Choose the settings that the user left out, by how well they predict some hidden cells."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.lanes import LANES
from preflearn.compiled.random import generator, new_stream
from preflearn.data.ragged import offsets_of, rows_of
from preflearn.models.factorization.best import Catalogue
from preflearn.models.factorization.problem import Problem, Settings
from preflearn.models.factorization.training import ROUGH, Solution, Training
from preflearn.models.factorization.workers import Workers

LIST_LENGTH = 10
_FOLDS = 5
_ENOUGH_CASES, _FEWEST_CELLS = 2000, 20
_MOST_ASSESSORS = 5000
_MOST_FACTORS = 128
# Each setting in the order it is searched, with its step in doublings.
_MOVES = (
    ("regularization", -1),
    ("offset_regularization", 1.5),
    ("factors", 1),
    ("confidence", -1.5),
    ("regularization", -0.5),
)

Point = dict[str, float]


def hits_in(lists: Array, wanted: Any) -> Array:
    """Whether each entry of each row of `lists` is a cell of that row of the CSR `wanted`."""
    width = np.int64(wanted.shape[1])
    cells = rows_of(wanted.indptr) * width + wanted.indices
    hits: Array = np.isin(np.arange(len(lists))[:, None] * width + lists, cells) & (lists >= 0)
    return hits


def ndcg(hits: Array, n_wanted: Array) -> Array:
    """Each list's discounted gain, as a share of the best that a list so long could reach."""
    discounts = 1 / np.log2(np.arange(2, hits.shape[1] + 2))
    gains: Array = hits @ discounts / np.cumsum(discounts)[np.minimum(n_wanted, len(discounts)) - 1]
    return gains


class Validation:
    """Up to five folds, each of which hides a fifth of some assessors' cells.

    Large data need only one fold, of a sample of the assessors.
    """

    def __init__(self, problem: Problem, seed: int, workers: Workers) -> None:
        self.problem, self.seed, self.workers = problem, seed, workers
        matrix, random = problem.matrix, generator(new_stream(seed, 1))
        sizes = np.diff(matrix.indptr)
        people = random.permutation(np.flatnonzero(sizes > 1))[:_MOST_ASSESSORS]
        cells = np.flatnonzero(np.repeat(np.bincount(people, minlength=len(sizes)) > 0, sizes))
        rows = np.searchsorted(matrix.indptr, cells, side="right") - 1
        # Dealing each assessor's cells out in turn leaves her some in every fold.
        cells = cells[np.argsort(rows + random.random(len(rows)))]
        # A list says about as much as one rating, however many hidden clicks it is judged on.
        cases = len(people) if problem.implicit else len(cells) / _FOLDS
        n_folds = min(_FOLDS, math.ceil(_ENOUGH_CASES / max(cases, 1)))
        self.folds = []
        for fold in range(n_folds if len(cells) >= _FEWEST_CELLS else 0):
            hidden = np.zeros(matrix.nnz, dtype=bool)
            hidden[cells[fold::_FOLDS]] = True
            self.folds.append((problem.with_cells(_only(matrix, ~hidden)), _only(matrix, hidden)))

    def measure(self, settings: Settings) -> float:
        """The NDCG of the lists for clicks, or the RMSE for ratings."""
        values = []
        for known, hidden in self.folds:
            training = Training(known, settings, self.seed, self.workers)
            # Where ratings are many, their error is level long before the loss is.
            plenty = not known.implicit and known.matrix.nnz > 50_000
            training.alternate(30, 1e-2 if plenty else 2e-3)
            values.append(self._judge(training.finish(ROUGH), known, hidden))
        mean = float(np.concatenate(values).mean())
        return mean if self.problem.implicit else math.sqrt(mean) * self.problem.scale

    def _judge(self, solution: Solution, known: Problem, hidden: Any) -> Array:
        if not known.implicit:
            errors: Array = solution.scores(rows_of(hidden.indptr), hidden.indices) - hidden.data
            return errors**2
        sizes = np.diff(hidden.indptr)
        people = np.flatnonzero(sizes)
        assessors, items = solution.vectors
        lists, _ = Catalogue(items).best(assessors, people, known.matrix, LIST_LENGTH, self.workers)
        return ndcg(hits_in(lists, hidden[people]), sizes[people])


def _only(matrix: Any, kept: Array) -> Any:
    starts = offsets_of(kept)[matrix.indptr].astype(matrix.indptr.dtype)
    return type(matrix)((matrix.data[kept], matrix.indices[kept], starts), shape=matrix.shape)


class Search:
    """Climbs one setting at a time. A point holds each open setting's doublings from its start.

    Args:
        given: Each field of `Settings`, or None where it is to be chosen.
    """

    def __init__(self, problem: Problem, given: dict[str, Any]) -> None:
        self.problem, self.given = problem, given
        self.point = {name: 0.0 for name, value in given.items() if value is None}
        self.measured: dict[Settings, float] = {}
        matrix = problem.matrix
        shape = [
            np.count_nonzero(np.diff(matrix.indptr)),
            np.count_nonzero(np.bincount(matrix.indices)),
        ]
        self.most_factors = min(_MOST_FACTORS, *matrix.shape)
        self.first_factors = min(32 if problem.implicit else 16, self.most_factors)
        # About the largest singular value of noise in these cells. A factor survives if its own
        # exceeds the penalty, so the best penalty is of this size.
        self.noise = sum(math.sqrt(matrix.nnz / size) for size in shape)
        self.typical_count = float(matrix.data.mean(dtype=np.float64))

    def settings(self, point: Point) -> Settings:
        def value(name: str, start: float) -> float:
            return _rounded(start * 2 ** point[name]) if name in point else float(self.given[name])

        factors = self.given["factors"]
        if factors is None:
            factors = round(self.first_factors * 2 ** point["factors"])
            # The offsets take two more columns, which are cheapest in whole vectors.
            factors -= 2 * (self.problem.offsets and factors >= LANES)
        implicit = self.problem.implicit
        confidence = value("confidence", 2 / self.typical_count) if implicit else 0.0
        size = 0.5 * (1 + confidence * self.typical_count) if implicit else 0.6 * self.problem.scale
        penalty = value("regularization", size * self.noise)
        return Settings(int(factors), penalty, confidence, value("offset_regularization", 4.0))

    def run(self, validation: Validation, show: Callable[[int], None]) -> Settings:
        """The best settings found, or plain ones if there is too little to validate on."""
        sign = -1 if self.problem.implicit else 1

        def cost(point: Point) -> float:
            settings = self.settings(point)
            if settings not in self.measured:
                self.measured[settings] = validation.measure(settings)
                show(len(self.measured))
            return sign * self.measured[settings]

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
            # More factors cost time and memory, so they have to earn their place.
            margin = 3e-3 if name == "factors" and stride > 0 else 5e-4
            margin *= 2 if self.problem.implicit else 1
            while self._allows(trial := point | {name: point[name] + stride}):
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
        in_range = "factors" not in point or 1 <= self.settings(point).factors <= self.most_factors
        return in_range and max(map(abs, point.values())) <= 12


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
