"""The errors of the most probable walks, as draws from the normal approximation at them."""

import numpy as np

from preflearn.arrays import Array
from preflearn.inference.matrices import one_blas_thread
from preflearn.inference.metrics import MatrixMetric, displaced
from preflearn.inference.objective import information_times
from preflearn.models.scores.mle.variances import normal_draw
from preflearn.models.scores.over_time.density import WalkDensity

_MOST_FOR_MATRIX = 600
_DRAWS_BY_MATRIX = 2000
_DRAWS_BY_ITERATION = 100


def error_draws(density: WalkDensity, point: Array) -> Array:
    """Draws by the elements of the vector, with mean zero. The step is taken as known."""
    random = np.random.default_rng(0)
    zero = np.zeros(density.size)
    with one_blas_thread():
        if density.size <= _MOST_FOR_MATRIX:
            whole = MatrixMetric.dense(density.information(point))
            noise = random.standard_normal((_DRAWS_BY_MATRIX, density.size))
            return np.array([displaced(whole, zero, row) for row in noise])
        metric = density.metric(point)
        times = information_times(density, point)

        def whitened_times(units: Array) -> Array:
            """In the metric's units the information is near the identity, and the search short."""
            product = np.zeros(density.size)
            metric.leap(zero.copy(), product, times(displaced(metric, zero, units)), 1.0, 0.0)
            return product

        noise = random.standard_normal((_DRAWS_BY_ITERATION, density.size))
        return np.array([displaced(metric, zero, normal_draw(whitened_times, n)[0]) for n in noise])


def rough_error_draws(density: WalkDensity, point: Array) -> Array:
    """Much quicker draws, in which each item's walk takes its rivals' as known."""
    metric = density.metric(point)
    noise = np.random.default_rng(0).standard_normal((_DRAWS_BY_ITERATION, density.size))
    return np.array([displaced(metric, np.zeros(density.size), row) for row in noise])
