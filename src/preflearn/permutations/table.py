"""log Z, E[d] and Var[d] as piecewise polynomials in the rate, in one array that kernels read.

Each is kept as its logarithm, which holds relative accuracy as it tends to 0. Pieces are half
an octave of 1 + scale × rate, so a float's leading bits find one; where a distance has a sharp
transition they are halved further. Past the last piece all three decay exponentially.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from preflearn.arrays import Array
from preflearn.compiled import helper

ROUNDING_ERROR = 2e-13
_TERMS = 14
_NODES = chebyshev.chebpts1(_TERMS)
_AT_NODES = chebyshev.chebvander(_NODES, _TERMS - 1)
_MOST_HALVINGS = 10
# Past this rate only the rankings nearest to the consensus count, to double precision.
_LEAST_TOP_RATE = 60.0

# The header, then where each half octave's first piece starts, then the pieces.
_SCALE, _TOP_RATE, _DECAY, _DIRECTORY = range(4)
# A piece has its place, then the coefficients of the three polynomials.
_END, _CENTRE, _STRETCH, _LOG_Z = range(4)
_MEAN = _LOG_Z + _TERMS
_VARIANCE = _MEAN + _TERMS
_PIECE = _VARIANCE + _TERMS
# A float's bits from this one up are its exponent, with a bias of 1023, and its half of the octave.
_HALF_OCTAVE_BIT = 51
_FIRST_SLOT = 1023 * 2
_LARGEST_LOG = 700.0


@helper
def log_z(table: Array, log_rate: float) -> float:
    """log Z at rate = alpha / n."""
    return math.exp(_look_up(table, log_rate, _LOG_Z))


@helper
def mean_distance(table: Array, log_rate: float) -> float:
    """E[d], the mean distance of a ranking from the consensus."""
    return math.exp(_look_up(table, log_rate, _MEAN))


@helper
def log_variance(table: Array, log_rate: float) -> float:
    """log Var[d]: up to a constant, the default prior's log density in the rate."""
    return _look_up(table, log_rate, _VARIANCE)


@helper
def _look_up(table: Array, log_rate: float, column: int) -> float:
    # Conditions rather than min(), so that NaN too stays inside the table.
    wanted = math.exp(_LARGEST_LOG if log_rate > _LARGEST_LOG else log_rate)
    rate = wanted if wanted < table[_TOP_RATE] else table[_TOP_RATE]
    bits = np.float64(1.0 + table[_SCALE] * rate).view(np.int64)
    slot = (bits >> _HALF_OCTAVE_BIT) - _FIRST_SLOT
    piece = int(table[_DIRECTORY + slot])
    while rate > table[piece + _END]:
        piece += _PIECE
    x = (rate - table[piece + _CENTRE]) * table[piece + _STRETCH]
    # Horner's rule on the even and the odd powers apart, which the processor runs side by side.
    even = odd = 0.0
    for power in range(_TERMS - 2, -1, -2):
        even = even * (x * x) + table[np.uint64(piece + column + power)]
        odd = odd * (x * x) + table[np.uint64(piece + column + power + 1)]
    value: float = even + x * odd - table[_DECAY] * (wanted - rate)
    return value


def tabulate(
    source: Callable[[Array], Array],
    scale: float,
    least_distance: int,
    tolerance: float = ROUNDING_ERROR,
) -> Array:
    """The table of `source`, which gives log Z at an array of rates.

    1 / `scale` is about the rate at which order starts to show, and `least_distance` the
    smallest distance above 0. `tolerance` is relative, and must exceed the source's own noise.
    E[d] and Var[d] are the derivatives of the interpolant.
    """
    octaves = math.ceil(math.log2(1 + scale * _LEAST_TOP_RATE))
    edges = (np.outer(2.0 ** np.arange(octaves + 1), [1, 1.5]).ravel()[:-1] - 1) / scale
    pieces = _interpolate(source, edges, tolerance)
    of_log_z = pieces[:, _LOG_Z:]
    of_mean, of_variance = _moments(of_log_z, pieces[:, [_STRETCH]])
    to_powers = _chebyshev_to_powers()
    polynomials = [series @ to_powers for series in (of_log_z, of_mean, of_variance)]
    body = np.column_stack([pieces[:, :_LOG_Z], *polynomials])
    first_pieces = np.searchsorted(pieces[:, _CENTRE], edges).clip(max=len(pieces) - 1)
    directory = _DIRECTORY + len(edges) + _PIECE * first_pieces
    return np.concatenate([[scale, edges[-1], least_distance], directory, body.ravel()])


def _interpolate(source: Callable[[Array], Array], edges: Array, tolerance: float) -> Array:
    """A row for each piece, in order: its place, and the Chebyshev series of log log Z."""
    low = edges[:-1]
    high = edges[1:]
    accepted = []
    for halvings in range(_MOST_HALVINGS + 1):
        centre = (low + high) / 2
        rates = centre[:, None] + (high - centre)[:, None] * _NODES
        series = _series(np.log(source(rates.ravel())).reshape(rates.shape))
        # The last terms show the error, of which a large value is allowed more.
        error = np.abs(series[:, -2:]).max(axis=1)
        allowed = tolerance * np.maximum(1, np.abs(series[:, 0]) / 8)
        rough = (error > allowed) & (halvings < _MOST_HALVINGS)
        accepted.append(np.column_stack([high, centre, 1 / (high - centre), series])[~rough])
        if not rough.any():
            break
        low = np.append(low[rough], centre[rough])
        high = np.append(centre[rough], high[rough])
    pieces = np.concatenate(accepted)
    return pieces[np.argsort(pieces[:, _END])]


def _moments(of_log_z: Array, stretch: Array) -> tuple[Array, Array]:
    """The series of log E[d] and of log Var[d], from that of f = log log Z.

    E[d] = −(log Z)′ = −f′ log Z, and Var[d] = (log Z)″ = (f″ + f′²) log Z.
    """
    derivative = np.vstack([chebyshev.chebder(np.eye(_TERMS)), np.zeros(_TERMS)]).T
    level = of_log_z @ _AT_NODES.T
    slope = of_log_z @ derivative @ _AT_NODES.T * stretch
    bend = of_log_z @ derivative @ derivative @ _AT_NODES.T * stretch**2
    return _series(level + np.log(-slope)), _series(level + np.log(bend + slope**2))


def _series(values: Array) -> Array:
    """The Chebyshev series through each row's values at the nodes."""
    # Without its level a row's rounding errors are in proportion to its variation.
    level = values.mean(axis=1)
    series: Array = (values - level[:, None]) @ np.linalg.inv(_AT_NODES).T
    series[:, 0] += level
    return series


def _chebyshev_to_powers() -> Array:
    """Row k has the coefficients of the k-th Chebyshev polynomial."""
    powers = np.eye(_TERMS)
    for k in range(2, _TERMS):
        powers[k] = 2 * np.roll(powers[k - 1], 1) - powers[k - 2]
    return powers
