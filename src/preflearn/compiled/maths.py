"""Functions of one number in forms that let the loops which call them vectorize."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from preflearn.compiled.kernels import helper

_LN2 = 0.6931471805599453
_HALF_ROOT_BITS = 0x3FE6A09E667F3BCD
_HALF_ROOT_BITS32 = 0x3F3504F3


@helper
def exp(x: float) -> float:
    """e^x to a relative error of 1e-13, with x clipped to [-700, 700]."""
    x = min(max(x, -700.0), 700.0)
    whole = np.floor(x * (1 / _LN2) + 0.5)
    r = x - whole * _LN2
    high = 1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880 + r * (1 / 3628800))))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * high)))))
    return series * np.int64((np.int64(whole) + 1023) << 52).view(np.float64)  # type: ignore[no-any-return]


@helper
def log(x: float) -> float:
    """ln x for a positive, normal, finite x, to an error of 1e-13."""
    bits = np.float64(x).view(np.int64)
    power = (bits - _HALF_ROOT_BITS) >> 52
    mantissa = np.int64(bits - (power << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    z = s * s
    high = 1 / 9 + z * (1 / 11 + z * (1 / 13 + z * (1 / 15)))
    return power * _LN2 + 2 * s * (1 + z * (1 / 3 + z * (1 / 5 + z * (1 / 7 + z * high))))


@helper
def log_add(a: float, b: float) -> float:
    """ln(e^a + e^b), for a finite a or b."""
    return max(a, b) + log(1.0 + exp(-abs(a - b)))


@helper
def exp32(x: np.float32) -> np.float32:
    """e^x in single precision, with x clipped to [-80, 80]."""
    f = np.float32
    x = min(max(x, f(-80)), f(80))
    whole = np.floor(x * f(1 / _LN2) + f(0.5))
    r = x - whole * f(_LN2)
    high = f(1 / 6) + r * (f(1 / 24) + r * (f(1 / 120) + r * f(1 / 720)))
    scale: np.float32 = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return f(f(1) + r * (f(1) + r * (f(0.5) + r * high))) * scale


@helper
def log32(x: np.float32) -> np.float32:
    """ln x in single precision, where twice as many fit in a vector."""
    one = np.float32(1)
    bits = np.float32(x).view(np.int32)
    power = np.int32(np.int32(bits - _HALF_ROOT_BITS32) >> 23)
    mantissa = np.int32(bits - (power << 23)).view(np.float32)
    s = (mantissa - one) / (mantissa + one)
    z = s * s
    series = np.float32(2 / 3) + z * (np.float32(2 / 5) + z * np.float32(2 / 7))
    return np.float32(power) * np.float32(_LN2) + s * (np.float32(2) + z * series)


@helper
def swapped_if(swaps: bool, one: Any, other: Any) -> tuple[Any, Any]:
    """Two integers, swapped or not, for storing back where they came from.

    A plain choice would compile to a masked store, which without AVX-512 is a branch or very slow.
    """
    difference = (one ^ other) * swaps
    return one ^ difference, other ^ difference


def _count_bits(_: Any, word: Any) -> Any:
    """How many bits of an integer are set."""
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


count_bits = intrinsic(_count_bits)
