"""Rows of different lengths, kept in one flat array with the offset at which each starts."""

from itertools import pairwise
from typing import Any

import numpy as np

from preflearn.arrays import Array


def offsets_of(lengths: Array) -> Array:
    """Where each row starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def rows_of(offsets: Array) -> Array:
    """The row that each element belongs to."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def counting(lengths: Array) -> Array:
    """Each element's position in its row, from 0."""
    if len(lengths) and lengths.min() == lengths.max():
        return np.tile(np.arange(lengths[0], dtype=np.int32), len(lengths))
    lengths = lengths[lengths > 0]
    steps = np.ones(lengths.sum(), dtype=np.int32)
    steps[:1] = 0
    steps[np.cumsum(lengths[:-1])] = 1 - lengths[:-1]
    return np.cumsum(steps, out=steps)


def spans(starts: Array, lengths: Array) -> Array:
    """The ranges that begin at `starts` and have `lengths`, end to end."""
    offsets = offsets_of(lengths)
    flat: Array = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
    return flat


def slices_by_size(lengths: Array, size: int) -> list[slice]:
    """Consecutive slices of whole rows, each of which has about `size` elements."""
    offsets = offsets_of(lengths)
    starts = np.searchsorted(offsets, np.arange(0, offsets[-1], size))
    bounds = np.unique(np.append(starts, len(lengths))).tolist()
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def take_rows(offsets: Array, rows: Any, *flat: Array) -> tuple[Array, ...]:
    """The offsets of some rows, given by position or by mask, and their elements of each array."""
    lengths = np.diff(offsets)
    if len(lengths) and lengths.min() == lengths.max():
        rows = np.arange(len(lengths))[rows]
        taken = (array.reshape(len(lengths), -1).take(rows, axis=0).ravel() for array in flat)
        return np.arange(len(rows) + 1) * lengths[0], *taken
    positions = spans(offsets[:-1][rows], lengths[rows])
    return offsets_of(lengths[rows]), *(array.take(positions) for array in flat)


def cells_of(rows: Array, columns: Array, n_columns: int) -> Array:
    """One number for each pair of row and column, in the narrowest type that sorts quickly."""
    fits = (int(rows.max(initial=0)) + 1) * n_columns < 2**31
    cells: Array = np.multiply(rows, n_columns, dtype=np.int32 if fits else np.int64)
    cells += columns
    return cells


def repeats(cells: Array) -> Array:
    """The numbers that occur more than once, in order."""
    if not (cells[1:] >= cells[:-1]).all():
        cells = np.sort(cells)
    repeated: Array = cells[1:][cells[1:] == cells[:-1]]
    return repeated


def runs(rows: Array, values: Array) -> tuple[Array, Array]:
    """For each element, the start and the length of its run of equal values within its row."""
    new = np.ones(len(values), dtype=bool)
    new[1:] = (values[1:] != values[:-1]) | (rows[1:] != rows[:-1])
    starts = np.flatnonzero(new)
    lengths = np.diff(starts, append=len(values))
    return np.repeat(starts, lengths), np.repeat(lengths, lengths)


def distinct_rows(matrix: Array) -> tuple[Array, Array]:
    """The first of each distinct row of a matrix, and which of those each row equals."""
    matrix = np.ascontiguousarray(matrix)
    keys = matrix.view(np.dtype((np.void, matrix.shape[1] * matrix.itemsize))).ravel()
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return first, which
