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
_MOST_HALVINGS = 10
# Past this rate only the rankings nearest to the consensus count, to double precision.
_LEAST_TOP_RATE = 60.0

# The header, then where each half octave's first piece starts, then the pieces.
_SCALE, _TOP_RATE, _DECAY, _DIRECTORY = range(4)
_END, _CENTRE, _STRETCH, _LOG_Z = range(4)
_MEAN = _LOG_Z + _TERMS
_VARIANCE = _MEAN + _TERMS
_PIECE = _VARIANCE + _TERMS
_FIRST_SLOT = 1023 * 2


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
    wanted = math.exp(700.0 if log_rate > 700.0 else log_rate)
    rate = wanted if wanted < table[_TOP_RATE] else table[_TOP_RATE]
    slot = (np.float64(1.0 + table[_SCALE] * rate).view(np.int64) >> 51) - _FIRST_SLOT
    piece = int(table[_DIRECTORY + slot])
    while rate > table[piece + _END]:
        piece += _PIECE
    x = (rate - table[piece + _CENTRE]) * table[piece + _STRETCH]
    even = odd = 0.0
    for power in range(_TERMS - 2, -1, -2):
        even = even * (x * x) + table[np.uint64(piece + column + power)]
        odd = odd * (x * x) + table[np.uint64(piece + column + power + 1)]
    return even + x * odd - table[_DECAY] * (wanted - rate)  # type: ignore[no-any-return]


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
    nodes = chebyshev.chebpts1(_TERMS)
    basis = chebyshev.chebvander(nodes, _TERMS - 1)
    to_series = np.linalg.inv(basis).T

    def series(values: Array) -> Array:
        # Without its level a row's rounding errors are in proportion to its variation.
        level = values.mean(axis=-1, keepdims=True)
        return (values - level) @ to_series + level * (np.arange(_TERMS) == 0)  # type: ignore[no-any-return]

    low, high, accepted = edges[:-1], edges[1:], []
    for halvings in range(_MOST_HALVINGS + 1):
        centre = (low + high) / 2
        rates = centre[:, None] + (high - centre)[:, None] * nodes
        fit = series(np.log(source(rates.ravel())).reshape(rates.shape))
        rough = np.abs(fit[:, -2:]).max(axis=1) > tolerance * np.maximum(1, np.abs(fit[:, 0]) / 8)
        rough &= halvings < _MOST_HALVINGS
        accepted.append(np.column_stack([high, centre, 1 / (high - centre), fit])[~rough])
        if not rough.any():
            break
        low, high = np.append(low[rough], centre[rough]), np.append(centre[rough], high[rough])

    pieces = np.concatenate(accepted)
    pieces = pieces[np.argsort(pieces[:, _END])]
    fit, stretch = pieces[:, _LOG_Z:], pieces[:, [_STRETCH]]
    derivative = np.vstack([chebyshev.chebder(np.eye(_TERMS)), np.zeros(_TERMS)]).T
    level = fit @ basis.T
    slope = fit @ derivative @ basis.T * stretch
    bend = fit @ derivative @ derivative @ basis.T * stretch**2
    columns = fit, series(level + np.log(-slope)), series(level + np.log(bend + slope**2))
    to_powers = np.eye(_TERMS)
    for k in range(2, _TERMS):
        to_powers[k] = 2 * np.roll(to_powers[k - 1], 1) - to_powers[k - 2]
    body = np.column_stack([pieces[:, :_LOG_Z], *(column @ to_powers for column in columns)])
    first = np.searchsorted(pieces[:, _CENTRE], edges).clip(max=len(pieces) - 1)
    directory = _DIRECTORY + len(edges) + _PIECE * first
    return np.concatenate([[scale, edges[-1], least_distance], directory, body.ravel()])
