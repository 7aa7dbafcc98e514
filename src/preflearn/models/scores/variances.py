"""Variances of an estimate whose information matrix is too large to hold."""

from collections.abc import Callable

import numpy as np

from preflearn.arrays import Array
from preflearn.models.scores.likelihoods.likelihood import Likelihood

_FEWEST_PROBES, _MOST_PROBES = 2, 200
_MOST_STEPS = 300
_PRECISION = 0.02


def sampled_variances(likelihood: Likelihood, theta: Array) -> tuple[Array, str]:
    """The variance of each centred score and other parameter, and a note on their precision.

    A variance is that given all the other parameters, which is known, plus the variance of the
    mean given them, which is small and is averaged over draws of the estimate's error.
    """
    n, random = likelihood.n_items, np.random.default_rng(0)
    diagonal = np.maximum(likelihood.diagonal(theta), 1e-12)
    scale, here = diagonal**-0.5, likelihood.evaluate(theta)[1]
    level = np.where(np.arange(len(theta)) < n, np.sqrt(diagonal), 0)
    level /= np.linalg.norm(level)

    def times(vector: Array) -> Array:
        step = 1e-5 / np.abs(scale * vector).max()
        change = here - likelihood.evaluate(theta + step * scale * vector)[1]
        return np.asarray(scale * change / step + level * (level @ vector))

    extra = np.zeros(len(theta))
    for probes in range(1, _MOST_PROBES + 1):
        error, pull = _normal_draw(times, random.standard_normal(len(theta)))
        mean = scale * (error - pull)
        mean[:n] -= (scale * error)[:n].mean()
        extra += mean**2
        variances = 1 / diagonal + extra / probes
        noise = float(np.mean((extra / probes / variances)[:n])) / np.sqrt(2 * probes)
        if probes >= _FEWEST_PROBES and noise < _PRECISION:
            break
    size = f"about {max(noise, 0.01):.0%}" if likelihood.analytic else "a rough approximation"
    return variances, f"With this many items the standard errors are simulated, to {size}."


def _normal_draw(times: Callable[[Array], Array], noise: Array) -> tuple[Array, Array]:
    """H^(-1/2) and H^(1/2) times `noise`, by Lanczos's method, where `times` multiplies by H."""
    from scipy.linalg import eigh_tridiagonal

    length = float(np.linalg.norm(noise))
    basis, middle, beside = [noise / length], [], [0.0]
    weights = np.empty(0)
    for _ in range(min(_MOST_STEPS, len(noise))):
        vector = times(basis[-1]) - beside[-1] * basis[max(len(basis) - 2, 0)]
        middle.append(float(vector @ basis[-1]))
        vector -= middle[-1] * basis[-1]
        values, vectors = eigh_tridiagonal(middle, beside[1:])
        roots, before = np.sqrt(np.maximum(values, 1e-12)), np.append(weights, 0)
        weights = vectors @ (vectors[0] / roots)
        beside.append(float(np.linalg.norm(vector)))
        if np.linalg.norm(weights - before) < 2e-3 * np.linalg.norm(weights) or beside[-1] < 1e-8:
            break
        basis.append(vector / beside[-1])
    stacked = np.array(basis[: len(weights)])
    return length * weights @ stacked, length * (vectors @ (vectors[0] * roots)) @ stacked
