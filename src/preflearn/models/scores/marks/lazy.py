"""Graders who do not look at the work, and the habits by which they then mark."""

import numpy as np

from preflearn.arrays import Array
from preflearn.models.scores.marks.beliefs import Readings, totals
from preflearn.models.scores.marks.evidence import MarkRows
from preflearn.models.scores.marks.scale import Scale

# Marks in a band around a level of her own. A width is a share of the range of all marks.
_WIDTHS = (0.025, 0.06)
_LEVELS_PER_WIDTH = 0.8
# The prior's shares for full marks, any one mark, marks at random, and the bands together.
_FULL = 0.25
_SAME = 0.15
_RANDOM = 0.25
_BANDS = 0.35
_NEVER = -1e4


def habits(rows: MarkRows, n_graders: int, scale: Scale, step: float) -> tuple[Array, Array]:
    """Each habit's prior share, and by habit and grader the log chance of her marks."""
    lowest = rows.marks.min()
    length = max(rows.marks.max() - lowest, step)
    log_cell = -np.log(length / step + 1)
    counts = np.bincount(rows.graders, minlength=n_graders)
    highs = np.full(n_graders, -np.inf)
    lows = np.full(n_graders, np.inf)
    np.maximum.at(highs, rows.graders, rows.marks)
    np.minimum.at(lows, rows.graders, rows.marks)
    shares = [_FULL, _SAME, _RANDOM]
    log_chances = [
        np.where(lows >= scale.top, 0, _NEVER),
        np.where(highs <= lows, log_cell * (counts > 0), _NEVER),
        log_cell * counts,
    ]
    distinct, which = np.unique(rows.marks, return_inverse=True)
    readings = Readings.of(distinct, scale, step)
    for width in _WIDTHS:
        levels = lowest + length * np.linspace(0, 1, round(_LEVELS_PER_WIDTH / width) + 1)
        variance = np.full(len(distinct), (width * length) ** 2)
        for level in levels:
            of_marks = readings.pull(np.full(len(distinct), level), variance).log_chance
            log_chances.append(totals(of_marks[which], rows.graders, n_graders))
            shares.append(_BANDS / len(_WIDTHS) / len(levels))
    return np.array(shares), np.array(log_chances)
