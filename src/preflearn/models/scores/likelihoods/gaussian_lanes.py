"""The integrals of `gaussian_integrals` at many points at once, for rows without ties.

A running sum cannot use vector instructions along the grid, but it can across the points, or
*lanes*. Every array here is flat, with the lanes of one edge side by side.
"""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.maths import log
from preflearn.models.scores.likelihoods.gaussian_integrals import (
    TINY,
    Grid,
    distance_to,
    mass_at,
    set_all,
    window_of,
)


@kernel
def lane_tables(grid: Grid, means: Array) -> tuple[Array, Array]:
    """From means of items by lanes: the probability of each bin, and of lying below each edge."""
    n_items, lanes = means.shape
    masses = np.empty((n_items, grid.bins * lanes))
    belows = np.empty((n_items, (grid.bins + 1) * lanes))
    for item in range(n_items):
        set_all(belows[item, :lanes], 0.0)
        for x in range(grid.bins):
            for lane in range(lanes):
                at = x * lanes + lane
                masses[item, at] = mass_at(grid, distance_to(grid, x, means[item, lane]))
                belows[item, at + lanes] = belows[item, at] + masses[item, at]
    return masses, belows


@kernel
def integrate_lanes(
    start: int,
    stop: int,
    offsets: Array,
    entries: Array,
    tails: Array,
    weights: Array,
    reach: Array,
    grid: Grid,
    masses: Array,
    belows: Array,
) -> Array:
    """Each lane's log-likelihood of the rows from `start` to `stop`."""
    lanes = masses.shape[1] // grid.bins
    level = np.empty((grid.bins + 1) * lanes)
    scale = np.empty(lanes)
    left = np.empty(lanes)
    totals = np.zeros(lanes)
    for row in range(start, stop):
        tail_start = offsets[row + 1] - max(tails[row], 1)
        if tail_start == offsets[row]:
            continue
        # Each level overwrites the one below, which is known up to the edge at `known`.
        first_edge, last_edge = window_of(grid, reach[tail_start - 1])
        known = lanes * last_edge
        product = level[lanes * first_edge : known + lanes]
        set_all(product, 1.0)
        for item in entries[tail_start : offsets[row + 1]]:
            below = belows[item, lanes * first_edge :]
            for at in range(len(product)):
                product[at] *= below[at]
        for k in range(tail_start - 1, offsets[row] - 1, -1):
            first_edge, last_edge = window_of(grid, reach[k])
            begin, end = lanes * first_edge, lanes * last_edge
            _close_level(level[known : end + lanes], weights[row], totals, scale)
            _single_level(masses[entries[k], begin:end], scale, left, level[begin:])
            known = end
        _close_level(level[known : known + lanes], weights[row], totals, scale)
    return totals


@helper
def _close_level(flat: Array, weight: float, totals: Array, scale: Array) -> None:
    """Count a level's total, which `flat` starts with, and continue the level at that height."""
    lanes = len(scale)
    for lane in range(lanes):
        total = flat[lane] + TINY
        totals[lane] += weight * log(total)
        scale[lane] = 0.5 / total
    for start in range(lanes, len(flat), lanes):
        ahead = flat[start:]
        for lane in range(lanes):
            ahead[lane] = flat[lane]


@helper
def _single_level(masses: Array, scale: Array, left: Array, level: Array) -> None:
    """The trapezoid rule in place. `left` keeps the lower level at the edge just overwritten."""
    lanes = len(scale)
    for lane in range(lanes):
        left[lane] = level[lane]
        level[lane] = 0.0
    for start in range(0, len(masses), lanes):
        mass = masses[start:]
        done, ahead = level[start:], level[start + lanes :]
        for lane in range(lanes):
            right = ahead[lane]
            ahead[lane] = done[lane] + scale[lane] * mass[lane] * (left[lane] + right)
            left[lane] = right
