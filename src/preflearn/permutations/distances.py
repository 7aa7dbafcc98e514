"""The six distances between rankings."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.errors import DataError, check_choice, listed, quoted

FOOTRULE, SPEARMAN, KENDALL, CAYLEY, HAMMING, ULAM = range(6)
DISTANCES = ("footrule", "spearman", "kendall", "cayley", "hamming", "ulam")

# Ranks by position, or by label in a dict, a Series or a table. A table has a ranking in each row.
Ranks: TypeAlias = ArrayLike | Mapping[Hashable, float]


@runtime_checkable
class _ArrowTable(Protocol):
    column_names: list[str]


@runtime_checkable
class _PandasLike(Protocol):
    def keys(self) -> Iterable[Hashable]: ...


@runtime_checkable
class _PolarsTable(Protocol):
    columns: list[str]


def distance_code(name: str) -> int:
    """The integer by which kernels know a distance."""
    check_choice("distance", name, DISTANCES)
    return DISTANCES.index(name)


def distance(a: Ranks, b: Ranks, distance: str = "footrule") -> int | Array:
    """The distance between two complete rankings, each given as the items' ranks (1 is best).

    Lists and arrays are matched by position; Series, dicts and tables by item label. Where `a` or
    `b` has one ranking a row, the result is an array with one value a row.

    >>> distance([1, 2, 3], [3, 1, 2], "kendall")
    2
    """
    code = distance_code(distance)
    a_items = _labels(a)
    b_items = _labels(b)
    first = _ranks(a, "a")
    second = _ranks(b, "b")
    if a_items is not None and b_items is not None and a_items != b_items:
        second = second[..., _positions(a_items, b_items)]
    if first.shape[-1] != second.shape[-1]:
        raise DataError(f"a ranks {first.shape[-1]:,} items and b ranks {second.shape[-1]:,}.")
    if first.ndim == second.ndim == 2 and len({len(first), len(second)} - {1}) > 1:
        raise DataError(f"a has {len(first):,} rankings and b has {len(second):,}.")
    rows, others = np.broadcast_arrays(np.atleast_2d(first), np.atleast_2d(second))
    # No distance changes if the items are renamed, so name them by their ranks in b.
    relative = np.empty(rows.shape, np.int32)
    np.put_along_axis(relative, others, rows, axis=1)
    values = from_identity(relative, code)
    return int(values[0]) if first.ndim == second.ndim == 1 else values


def from_identity(ranks: Array, code: int) -> Array:
    """Each row's distance from 0, 1, ..., n - 1. The rows must be permutations of that."""
    ranks = np.ascontiguousarray(ranks, np.int32)
    count, n = ranks.shape
    values = np.zeros(count, np.int64)
    if code in (KENDALL, CAYLEY, ULAM):
        measure = {KENDALL: _kendall, CAYLEY: _cayley, ULAM: _ulam}[code]
        measure(ranks, np.empty(n + 1, np.int32), values)
        return values
    shifts = ranks - np.arange(n, dtype=np.int32)
    if code == SPEARMAN:
        return np.einsum("ij,ij->i", shifts, shifts, dtype=np.int64, out=values)
    terms = np.abs(shifts) if code == FOOTRULE else shifts != 0
    return np.sum(terms, axis=1, out=values)


def _labels(ranking: object) -> list[Hashable] | None:
    """The items that the ranks belong to, if they are named."""
    if isinstance(ranking, _ArrowTable):
        return list(ranking.column_names)
    if isinstance(ranking, Mapping | _PandasLike):
        return list(ranking.keys())
    if isinstance(ranking, _PolarsTable):
        return list(ranking.columns)
    return None


def _positions(wanted: list[Hashable], given: list[Hashable]) -> list[int]:
    position = {item: i for i, item in enumerate(given)}
    if len(position) < len(given) or len(set(wanted)) < len(wanted):
        raise DataError("An item's label is repeated, so a and b cannot be matched by label.")
    if unmatched := sorted(set(wanted) ^ set(given), key=str):
        raise DataError(f"a and b must rank the same items; only one has {listed(unmatched)}.")
    return [position[item] for item in wanted]


def _ranks(ranking: Ranks, name: str) -> Array:
    """Zero-based ranks, checked."""
    try:
        ranks = np.asarray(list(ranking.values()) if isinstance(ranking, Mapping) else ranking)
        if ranks.dtype.kind not in "iuf":
            ranks = ranks.astype(float)
    except (TypeError, ValueError):
        ranks = np.empty(0)
    if ranks.ndim not in (1, 2) or not ranks.shape[-1]:
        raise DataError(f"{name} must hold a number for each item, its rank, or rows of these.")
    rows = np.atleast_2d(ranks)
    n = ranks.shape[-1]
    wrong = np.sort(rows, axis=1) != np.arange(1, n + 1)
    if wrong.any():
        row = int(wrong.any(axis=1).argmax())
        where = name if ranks.ndim == 1 else f"Row {row + 1} of {name}"
        absent = np.setdiff1d(np.arange(1, n + 1), rows[row])[0]
        raise DataError(
            f"{where} must hold each rank from 1 to {n} once, but has no {quoted(absent)}: "
            f"{listed(rows[row].tolist())}."
        )
    return ranks.astype(np.int32) - np.int32(1)


@kernel
def _kendall(ranks: Array, tree: Array, values: Array) -> None:
    """Inversions, counted with a Fenwick tree."""
    n = ranks.shape[1]
    for row in range(len(ranks)):
        for i in range(n + 1):
            tree[i] = 0
        for i in range(n):
            node = n - ranks[row, i]
            while node > 0:
                values[row] += tree[node]
                node &= node - 1
            node = n - ranks[row, i]
            while node <= n:
                tree[node] += 1
                node += node & -node


@kernel
def _cayley(ranks: Array, seen: Array, values: Array) -> None:
    """The number of items less the number of cycles."""
    n = ranks.shape[1]
    for row in range(len(ranks)):
        for i in range(n):
            seen[i] = 0
        for start in range(n):
            if not seen[start]:
                item = ranks[row, start]
                while item != start:
                    seen[item] = 1
                    values[row] += 1
                    item = ranks[row, item]


@kernel
def _ulam(ranks: Array, piles: Array, values: Array) -> None:
    """The number of items outside a longest increasing subsequence, by patience sorting."""
    n = ranks.shape[1]
    for row in range(len(ranks)):
        length = 0
        for i in range(n):
            low = 0
            high = length
            while low < high:
                middle = (low + high) >> 1
                if piles[middle] < ranks[row, i]:
                    low = middle + 1
                else:
                    high = middle
            piles[low] = ranks[row, i]
            length = max(length, low + 1)
        values[row] = n - length
