"""How many rankings lie at each Ulam distance, to rounding error at any number of items.

The distance is n - L, with L the longest increasing subsequence. When n is Poisson with mean z,
P(L ≤ l) is the determinant of I - K on l, l + 1, ..., where K(x, y) = Σ J(x + s) J(y + s) over
s ≥ 1 and J(m) is the Bessel function of order m at 2√z (Borodin, Okounkov and Olshanski, 2000).
Cauchy's integral around z = 0 picks out one n.
"""

import math
from functools import lru_cache

import numpy as np

from preflearn.arrays import Array

_POINTS = 40
_SERIES_TERMS = 24
# The integrand falls to nothing within an angle of this over the root of the radius.
_ARC = 18
# L is near 2√n, give or take some widths of n^(1/6). So many widths below, a length never matters.
_WIDTHS_BELOW = 8
# So many above, two rows of the shape are never both as long, and only K's diagonal counts.
_WIDTHS_COUPLED = 14
_FURTHER_ORDERS = 40
# From this order on, the Bessel function would underflow, and a series gives its log.
_LEAST_SERIES_ORDER = 100


@lru_cache(maxsize=8)
def log_counts(n: int) -> Array:
    """The log of the number of rankings at distance 0, 1, ..., n - 1."""
    split = min(int(4 * math.sqrt(n)), n // 2)
    by_length = np.append(_bulk(n, split), _tail(n, split + 1))
    by_length[-1] = 0.0  # Only the identity has L = n.
    return by_length[::-1].copy()


def _circle(radius: Array, power: Array) -> tuple[Array, Array, Array]:
    """Points z, log weights w and a level c, with [z^power] e^z f(z) = e^c Re Σ e^w f(z).

    There is a row for each radius. The integrand is a narrow bump about the real axis, so a
    large circle needs only an arc.
    """
    arc = np.minimum(np.pi, _ARC / np.sqrt(radius))
    turns = 1j * arc[:, None] * (np.arange(_POINTS) + 0.5) / _POINTS
    log_weights = radius[:, None] * np.expm1(turns) - power[:, None] * turns
    level = radius - power * np.log(radius) + np.log(arc / (np.pi * _POINTS))
    return radius[:, None] * np.exp(turns), log_weights, level


def _bulk(n: int, longest: int) -> Array:
    """Log counts for L = 1..longest. Lengths too short to matter at any rate get no count."""
    from scipy.special import jv

    centre = 2 * math.sqrt(n)
    width = n ** (1 / 6)
    shortest = max(1, int(centre - _WIDTHS_BELOW * width))
    orders = np.arange(shortest, longest + _FURTHER_ORDERS)
    (points,), (log_weights,), (level,) = _circle(np.array([float(n)]), np.array([n]))
    size = len(orders)
    bessel = np.pad(jv(orders, 2 * np.sqrt(points)[:, None]), ((0, 0), (0, size)))
    coupled = min(size, int(centre + _WIDTHS_COUPLED * width) - shortest)
    hankel = bessel[:, np.arange(coupled)[:, None] + np.arange(size)]
    matrix = hankel @ hankel.transpose(0, 2, 1)
    hazard = np.cumsum(bessel[:, size - 1 :: -1] ** 2, axis=1)[:, ::-1]
    # Eliminating from the long end leaves P(L = l | L ≤ l) on the diagonal, free of cancellation.
    for k in range(coupled - 1, -1, -1):
        hazard[:, k] = matrix[:, k, k]
        column = matrix[:, :k, k] / (1 - hazard[:, [k]])
        matrix[:, :k, :k] += column[:, :, None] * matrix[:, None, k, :k]
    at_most = np.cumprod(1 - hazard[:, :0:-1], axis=1)[:, ::-1]
    chances = (np.exp(log_weights) @ (hazard[:, :-1] * at_most)).real
    chances = np.append(np.zeros(shortest - 1), chances)[:longest]
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(chances.clip(0)) + level + 2 * math.lgamma(n + 1))


def _tail(n: int, shortest: int) -> Array:
    """Log counts for L = shortest..n, where P(L = l) is K(l - 1, l - 1).

    That is exact for l > n / 2, and holds to rounding error from 4√n. Each of its terms
    J(m)² = z^m F(z)² / m!² is integrated on the circle through its own saddle point.
    """
    from scipy.special import gammaln, jv

    m = np.arange(shortest, n + 1.0)
    radius = np.maximum(n - np.sqrt(np.maximum(m * m - 4 * (n - m), 0)), 0.5)
    points, log_weights, level = _circle(radius, n - m)
    log_f = np.empty_like(points)
    low = m < _LEAST_SERIES_ORDER
    order = m[low, None]
    z = points[low]
    log_f[low] = np.log(jv(order, 2 * np.sqrt(z))) + gammaln(order + 1) - order / 2 * np.log(z)
    log_f[~low] = _log_bessel_series(m[~low], points[~low])
    terms = log_weights + 2 * log_f
    peak = terms.real.max(axis=1)
    log_terms = peak + np.log(np.exp(terms - peak[:, None]).real.sum(axis=1))
    log_terms += level + 2 * (gammaln(n + 1) - gammaln(m + 1))
    return np.logaddexp.accumulate(log_terms[::-1])[::-1]


def _log_bessel_series(m: Array, points: Array) -> Array:
    """log 0F1(m + 1; -z) by Rayleigh's sums over the Bessel zeros, for |z| ≤ m² / 16."""
    sums = np.empty((_SERIES_TERMS, len(m)))
    sums[0] = 1 / (m + 1)
    for k in range(1, _SERIES_TERMS):
        sums[k] = (sums[:k] * sums[k - 1 :: -1]).sum(axis=0) / (m + k + 1)
    total = np.zeros_like(points)
    for k in range(_SERIES_TERMS, 0, -1):
        total = (total - sums[k - 1, :, None] / k) * points
    return total
