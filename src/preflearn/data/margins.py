"""Margins of victory, in a few ordered classes. Their units and their outliers have no effect."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset
from preflearn.data.once import once

_MOST_CLASSES = 6
# The widest wins are too few for classes of their own.
_SHARE_IN_LAST = 0.1


class MarginClasses(NamedTuple):
    """`limits` has the largest margin of each class but the last, and `frequencies` add up to 1."""

    limits: Array
    frequencies: Array
    labels: list[str]

    def of(self, margins: Array) -> Array:
        """The class of each margin, from 0."""
        return np.searchsorted(self.limits, margins)


ONE_CLASS = MarginClasses(np.empty(0), np.ones(1), ["any"])


@once
def margin_classes(data: Dataset) -> MarginClasses | None:
    """None unless every comparison has a margin, and the margins of wins differ."""
    margins = []
    counts = []
    for part in data.parts:
        if not isinstance(part, Comparisons) or part.derived:
            continue
        if part.margins is None:
            return None
        won = ~part.ties & (part.counts > 0)
        margins.append(part.margins[won])
        counts.append(part.counts[won])
    if not margins:
        return None
    values, which = np.unique(np.concatenate(margins), return_inverse=True)
    if len(values) < 2:
        return None
    totals = np.bincount(which, np.concatenate(counts))
    at_most = totals.cumsum() / totals.sum()
    ends = np.arange(np.searchsorted(at_most, 1 - _SHARE_IN_LAST) + 1)
    if len(ends) > _MOST_CLASSES:
        ends = np.unique(np.searchsorted(at_most, np.arange(1, _MOST_CLASSES) / _MOST_CLASSES))
    ends = np.unique(np.minimum(ends, len(values) - 2))
    lows = values[np.append(0, ends + 1)]
    highs = values[ends]
    labels = [_label(low, high) for low, high in zip(lows, highs, strict=False)]
    frequencies = np.diff(at_most[ends], prepend=0, append=1)
    return MarginClasses(highs, frequencies, [*labels, f"{lows[-1]:.12g}+"])


def _label(low: float, high: float) -> str:
    return f"{low:.12g}" if low == high else f"{low:.12g} to {high:.12g}"
