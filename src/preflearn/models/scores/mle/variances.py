"""Variances of an estimate whose information matrix is too large to hold."""

from collections.abc import Callable

import numpy as np

from preflearn.arrays import Array
from preflearn.inference.objective import information_times
from preflearn.models.scores.likelihoods.likelihood import Likelihood

_FEWEST_DRAWS = 2
_MOST_DRAWS = 200
# The relative error to aim for in a typical standard error.
_PRECISION = 0.02
_MOST_LANCZOS_STEPS = 300
_LANCZOS_TOLERANCE = 2e-3


def simulated_variances(likelihood: Likelihood, theta: Array) -> tuple[Array, str]:
    """The variance of each centred score and other parameter, and a note on their precision.

    A variance is that given all the other parameters, which is known, plus the variance of the
    mean given them, which is small and is averaged over draws of the estimate's error.
    """
    n = likelihood.n_scores
    random = np.random.default_rng(0)
    diagonal = np.maximum(likelihood.diagonal(theta), 1e-12)
    scale = diagonal**-0.5
    unscaled_times = information_times(likelihood, theta)
    # The direction in which all scores rise together, which the data leave open.
    level = np.where(np.arange(len(theta)) < n, 1 / scale, 0)
    level /= np.linalg.norm(level)

    def times(vector: Array) -> Array:
        """The information, scaled to a unit diagonal and with the level pinned, times a vector."""
        return np.asarray(scale * unscaled_times(scale * vector) + level * (level @ vector))

    squares = np.zeros(len(theta))
    for count in range(1, _MOST_DRAWS + 1):
        error, pull = normal_draw(times, random.standard_normal(len(theta)))
        conditional_mean = scale * (error - pull)
        conditional_mean[:n] -= (scale * error)[:n].mean()
        squares += conditional_mean**2
        simulated = squares / count
        variances = 1 / diagonal + simulated
        noise = float(np.mean((simulated / variances)[:n])) / np.sqrt(2 * count)
        if count >= _FEWEST_DRAWS and noise < _PRECISION:
            break
    size = f"about {max(noise, 0.01):.0%}" if likelihood.analytic else "a rough approximation"
    return variances, f"With this many items the standard errors are simulated, to {size}."


def normal_draw(times: Callable[[Array], Array], noise: Array) -> tuple[Array, Array]:
    """H^(-1/2) and H^(1/2) times `noise`, by Lanczos's method, where `times` multiplies by H."""
    from scipy.linalg import eigh_tridiagonal

    length = float(np.linalg.norm(noise))
    basis = [noise / length]
    # H is tridiagonal in that basis.
    diagonal: list[float] = []
    beside: list[float] = []
    weights = np.empty(0)
    for _ in range(min(_MOST_LANCZOS_STEPS, len(noise))):
        vector = times(basis[-1])
        if beside:
            vector -= beside[-1] * basis[-2]
        diagonal.append(float(vector @ basis[-1]))
        vector -= diagonal[-1] * basis[-1]
        eigenvalues, eigenvectors = eigh_tridiagonal(diagonal, beside)
        roots = np.sqrt(np.maximum(eigenvalues, 1e-12))
        before = np.append(weights, 0)
        weights = eigenvectors @ (eigenvectors[0] / roots)
        beside.append(float(np.linalg.norm(vector)))
        settled = np.linalg.norm(weights - before) < _LANCZOS_TOLERANCE * np.linalg.norm(weights)
        if settled or beside[-1] < 1e-8:
            break
        basis.append(vector / beside[-1])
    stacked = np.array(basis[: len(weights)])
    root_weights = eigenvectors @ (eigenvectors[0] * roots)
    return length * weights @ stacked, length * root_weights @ stacked
