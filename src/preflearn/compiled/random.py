"""Random numbers inside kernels.

A stream is the four words of NumPy's SFC64 generator. Stepping it in line is several times
faster than calling a `numpy.random.Generator`, and it is saved like any other array.
"""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.kernels import helper
from preflearn.compiled.maths import log32

_GOLDEN = 0x9E3779B9
_MOST_WHOLE = 2**31 - 1


def new_stream(seed: int | None, *path: int) -> Array:
    """The stream for a seed. Each `path` (a chain number, say) gives an independent one."""
    source = np.random.SFC64(np.random.SeedSequence(seed, spawn_key=path))
    return np.array(source.state["state"]["state"], dtype=np.uint64)


def generator(stream: Array) -> np.random.Generator:
    """A NumPy generator seeded from the stream, which moves on."""
    with np.errstate(over="ignore"):
        return np.random.Generator(np.random.SFC64([int(bits(stream)), int(bits(stream))]))


@helper
def bits(stream: Array) -> np.uint64:
    """64 random bits."""
    a, b, c, count = stream[0], stream[1], stream[2], stream[3]
    result: np.uint64 = a + b + count
    stream[0] = b ^ (b >> np.uint64(11))
    stream[1] = c + (c << np.uint64(3))
    stream[2] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + result
    stream[3] = count + np.uint64(1)
    return result


@helper
def uniform(stream: Array) -> float:
    """Uniform on the open interval (0, 1)."""
    return (float(np.int64(bits(stream) >> np.uint64(12))) + 0.5) * 2.0**-52


@helper
def below(stream: Array, n: int) -> int:
    """Uniform on 0, ..., n - 1."""
    return int(uniform(stream) * n)


@helper
def exponential(stream: Array) -> float:
    """Exponential with mean 1: a Metropolis move is accepted if it costs less than this."""
    return -math.log(uniform(stream))


@helper
def normal(stream: Array) -> float:
    """Standard normal."""
    return math.sqrt(2 * exponential(stream)) * math.cos(2 * math.pi * uniform(stream))


@helper
def log_gamma(stream: Array, shape: float) -> float:
    """The log of a gamma variate (Marsaglia and Tsang), which is finite for the tiniest shape."""
    boost = -exponential(stream) / shape if shape < 1 else 0.0
    d = shape + (shape < 1) - 1 / 3
    while True:
        x = normal(stream)
        cube = (1 + x / math.sqrt(9 * d)) ** 3
        if cube > 0 and -exponential(stream) < x * x / 2 + d * (1 - cube + math.log(cube)):
            return math.log(d * cube) + boost


@helper
def shuffle(stream: Array, values: Array) -> None:
    """Put `values` in a uniformly random order."""
    for i in range(len(values) - 1, 0, -1):
        j = below(stream, i + 1)
        values[i], values[j] = values[j], values[i]


@helper
def fill_noise(stream: Array, out: Array, count: int, logistic: bool) -> None:
    """Fill float32 `out` with exponential or logistic variates, a vector at a time.

    Each is a hash of its place and of one word of the stream, so it needs no earlier one. All is
    in 32 bits, since only AVX-512 multiplies wider numbers. `out` must have room for `count`
    rounded up to a multiple of 16.
    """
    word = bits(stream)
    counter = np.uint32(word)
    key = np.uint32(word >> np.uint64(32))
    count = (count + 15) // 16 * 16
    for i in range(count):
        z = _mixed(counter, 16, 0x21F0AAAD)
        counter = np.uint32(counter + np.uint32(_GOLDEN))
        z = _mixed(np.uint32(z ^ key), 15, 0x735A2D97)
        whole = np.int32(_mixed(z, 15, 1) >> 1)
        low = np.float32(whole) + np.float32(0.5)
        rest = np.float32(np.int32(_MOST_WHOLE - whole)) + np.float32(0.5)
        out[i] = (rest if logistic else np.float32(2.0**31)) / low
    # In one loop, the chain of operations would be too long for the processor to overlap.
    for i in range(count):
        out[i] = log32(out[i])


@helper
def _mixed(z: np.uint32, shift: int, factor: int) -> np.uint32:
    """One round of a xorshift-multiply hash. The constants are from Wellons's hash prospector."""
    return np.uint32(np.uint32(z ^ np.uint32(z >> shift)) * np.uint32(factor))
