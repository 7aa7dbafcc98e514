"""log Z for the Spearman distance: exact counts up to 24 items, extrapolated beyond.

An item strays about 1/√rate places, so a ranking is s = n√rate such stretches long. At a fixed
s, (log Z - log n!) / n is a power series in 1/n, and a polynomial through the exact values
carries it to any n. That needs a small s. But once s is large the two ends of the ranking no
longer feel each other, and at a fixed rate log Z is linear in n. So the polynomial goes only as
far as the number of items at which that begins, and a straight line goes on from there.
"""

import math
from functools import cache
from pathlib import Path

import numpy as np

from preflearn.arrays import Array
from preflearn.permutations.exact import from_counts

MOST_EXACT = 24
COUNTS_FILE = Path(__file__).with_name("spearman_counts.txt")

# The extrapolation magnifies rounding errors to about this relative size.
NOISE = 1e-10
# The numbers of items whose exact values the polynomial goes through.
ANCHORS = (15, 17, 19, 21, 23, 24)
# The number of stretches from which log Z is linear in n.
_LINEAR_FROM = 6.0
_CORNER_WIDTH = 0.1


@cache
def stored_counts(n: int) -> list[int]:
    """The number of rankings at distance 0, 2, 4, ..., for n up to MOST_EXACT."""
    half = [int(word) for word in COUNTS_FILE.read_text().splitlines()[n - 1].split()]
    n_distances = (n**3 - n) // 6 + 1
    # The counts are symmetric, and of an odd number the middle one is not repeated.
    return half + half[: n_distances - len(half)][::-1]


def log_z(n: int, rates: Array) -> Array:
    """log Z at an array of positive rates."""
    return _exact(n, rates) if n <= MOST_EXACT else extrapolate(n, rates)


def extrapolate(n: int, rates: Array, anchors: tuple[int, ...] = ANCHORS) -> Array:
    """log Z for n items, from the exact values for the smaller numbers of items `anchors`."""
    # Hold the turning point between the last anchor and n, with rounded corners: no seam.
    log_growth = np.log(_LINEAR_FROM / np.sqrt(rates) / anchors[-1])
    growth = np.exp(_ramp(log_growth) - _ramp(log_growth - math.log(n / anchors[-1])))
    # The straight line goes through the polynomial at these two numbers of items.
    far = anchors[-1] * growth
    near = anchors[-2] * growth
    at_far = _polynomial(far, rates, anchors)
    at_near = _polynomial(near, rates, anchors)
    return np.asarray(at_far + (n - far) * (at_far - at_near) / (far - near))


def _exact(n: int, rates: Array) -> Array:
    with np.errstate(divide="ignore"):
        return from_counts(np.log(np.array(stored_counts(n), float)), 2 * rates)


def _ramp(x: Array) -> Array:
    """max(x, 0), smoothed by a Gaussian."""
    z = x / _CORNER_WIDTH
    chance = np.vectorize(math.erfc)(-z / math.sqrt(2)) / 2
    return np.asarray(x * chance + _CORNER_WIDTH * np.exp(-z * z / 2) / math.sqrt(2 * math.pi))


def _polynomial(sizes: Array, rates: Array, anchors: tuple[int, ...]) -> Array:
    """log Z for each (fractional) number of items, by Lagrange's formula in 1/n."""
    values = np.zeros(len(rates))
    factorials = np.vectorize(math.lgamma)(sizes + 1)
    for m in anchors:
        ratios = [m * (sizes - k) / (sizes * (m - k)) for k in anchors if k != m]
        weight = np.prod(ratios, axis=0) * (sizes / m)
        values += weight * _exact(m, rates * (sizes / m) ** 2)
        factorials -= weight * math.lgamma(m + 1)
    # Summed apart, the factorials cancel exactly at an anchor, where log Z may be tiny.
    return np.asarray(values + factorials)
