"""Find the maximum of an objective, and the curvature there."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.inference.objective import Objective

# Up to this many parameters, Newton's method on the whole Hessian is the quickest.
MOST_FOR_NEWTON = 600


class Maximum(NamedTuple):
    """`information` is None where the parameters are too many for a matrix."""

    point: Array
    value: float
    information: Array | None
    converged: bool


def one_blas_thread() -> AbstractContextManager[Any]:
    """Threads slow small matrices down, and would make their rounding depend on the machine."""
    limit: AbstractContextManager[Any] = _blas().limit(limits=1, user_api="blas")
    return limit


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (its own BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def maximize(objective: Objective, start: Array, *, dense: bool) -> Maximum:
    """With `dense`, finish by Newton's method and return the information matrix."""
    if not (dense and objective.analytic and objective.size <= MOST_FOR_NEWTON):
        found = _quasi_newton(objective, start)
        if not dense:
            return found
        start = found.point
    return _newton(objective, start)


def cholesky(matrix: Array) -> Array:
    """The lower factor, after adding to the diagonal whatever makes the matrix positive."""
    from scipy.linalg.lapack import dpotrf

    factor, failed = dpotrf(matrix, lower=True)
    ridge = 1e-12 * (np.abs(matrix.diagonal()).max() + 1e-12)
    while failed and np.isfinite(ridge):
        factor, failed = dpotrf(matrix + ridge * np.eye(len(matrix)), lower=True)
        ridge *= 30
    return np.asarray(factor)


def _newton(objective: Objective, point: Array) -> Maximum:
    from scipy.linalg.lapack import dpotrs

    value, gradient = objective.evaluate(point)
    for iteration in range(100):
        information = objective.information(point)
        step = dpotrs(cholesky(information), gradient, lower=True)[0]
        gain, longest = float(step @ gradient), float(np.abs(step).max())
        if longest < 1e-6 or gain < 1e-12:
            return Maximum(point + step, value + gain / 2, information, True)
        step *= min(1.0, 3 * 1.5**iteration / longest)
        # A gain this small is lost in the rounding of the value, and the step is safe.
        slack = 1e-5 + 1e-12 * abs(value)
        for _ in range(40):
            new_value, new_gradient = objective.evaluate(point + step)
            if new_value >= value + 0.1 * (step @ gradient) - slack:
                break
            step /= 2
        else:
            return Maximum(point, value, information, gain < 1e-3)
        point, value, gradient = point + step, new_value, new_gradient
    return Maximum(point, value, information, False)


def _quasi_newton(objective: Objective, point: Array) -> Maximum:
    """L-BFGS in units of rough standard errors, which are renewed as the search goes on."""
    from scipy.optimize import minimize

    def loss(units: Array, origin: Array, scale: Array) -> tuple[float, Array]:
        value, gradient = objective.evaluate(origin + scale * units)
        return (-value, -gradient * scale) if np.isfinite(value) else (1e300, 0 * gradient)

    for iterations in (6, 40, 400, 4000, 20_000):
        scale = 1 / np.sqrt(np.maximum(objective.diagonal(point), 1e-3))
        options = {"maxiter": iterations, "maxfun": 10**6, "ftol": 1e-15, "gtol": 1e-5}
        start = np.zeros(len(point))
        found = minimize(loss, start, (point, scale), "L-BFGS-B", jac=True, options=options)
        point = point + scale * found.x
        if found.nit < iterations:
            break
    settled = np.abs(found.jac).max() < 1e-2
    return Maximum(point, -float(found.fun), None, bool(settled))
