"""Linear algebra on information matrices, which are minus the Hessians of log densities."""

from contextlib import AbstractContextManager
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController


def one_blas_thread() -> AbstractContextManager[object]:
    """Threads slow small matrices down, and would make their rounding depend on the machine."""
    limit: AbstractContextManager[object] = _blas().limit(limits=1, user_api="blas")
    return limit


@cache
def _blas() -> "ThreadpoolController":
    import scipy.linalg  # noqa: F401  (its own BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def cholesky(matrix: Array) -> Array:
    """The lower factor, after adding to the diagonal whatever makes the matrix positive."""
    from scipy.linalg.lapack import dpotrf

    factor, failed = dpotrf(matrix, lower=True)
    ridge = 1e-12 * (np.abs(matrix.diagonal()).max() + 1e-12)
    while failed and np.isfinite(ridge):
        factor, failed = dpotrf(matrix + ridge * np.eye(len(matrix)), lower=True)
        ridge *= 30
    return np.asarray(factor)


def solve(information: Array, vector: Array) -> Array:
    """The inverse of the matrix times the vector."""
    from scipy.linalg.lapack import dpotrs

    solution, _ = dpotrs(cholesky(information), vector, lower=True)
    return np.asarray(solution)


def inverse(information: Array) -> Array:
    from scipy.linalg.lapack import dpotri

    lower, _ = dpotri(cholesky(information), lower=True)
    whole: Array = lower + lower.T
    whole[np.diag_indices(len(whole))] /= 2
    return whole
