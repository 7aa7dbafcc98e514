"""Arithmetic on vectors, for helpers that run both in Python and inside kernels.

NumPy's own operations would allocate inside a kernel, which a helper may not do.
"""

from preflearn.arrays import Array
from preflearn.compiled.kernels import helper, kernel


@kernel
def dot(a: Array, b: Array) -> float:
    product = 0.0
    for i in range(len(a)):
        product += a[i] * b[i]
    return product


@kernel
def add_scaled(total: Array, factor: float, vector: Array) -> None:
    """Add factor × vector to `total`."""
    for i in range(len(total)):
        total[i] += factor * vector[i]


@kernel
def set_scaled(out: Array, factor: float, vector: Array) -> None:
    """Set `out` to factor × vector."""
    for i in range(len(out)):
        out[i] = factor * vector[i]


@kernel
def largest_size(vector: Array) -> float:
    largest = 0.0
    for i in range(len(vector)):
        largest = max(largest, abs(vector[i]))
    return largest


@helper
def mean(values: Array) -> float:
    whole = 0.0
    for value in values:
        whole += value
    return whole / len(values)
