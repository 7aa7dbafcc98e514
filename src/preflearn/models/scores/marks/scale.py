"""The scale that marks are given on: its ends and its step."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array

SCALE_ADVICE = "Correct it, or give the scale's ends, as in scale=(0, 100) or --scale 0-100."
_TYPED = re.compile(r"\s*(-?[\d.]+)\s*(?:-|–|,|:|to)\s*(-?[\d.]+)\s*")
_USUAL_TOPS = (1, 5, 10, 20, 25, 50, 100, 200, 500, 1000)
_USUAL_STEPS = (10, 5, 1, 0.5, 0.25, 0.1, 0.05, 0.01)
# A few graders give 12.9 where the others give whole marks.
_SHARE_ON_THE_STEP = 0.8
_FEWEST_STEPS = 4
_FINEST_STEP = 1e-3
# So many marks on the highest or lowest one show that the scale ends there.
_FEWEST_IN_A_PILE = 5
_SHARE_IN_A_PILE = 0.02
_NEARLY_FULL = 0.9
# Whole marks up to this are taken to start at 1.
_LONGEST_LIKERT = 7
# A typo or a code for "missing" is rare, and far from the other marks.
_SHARE_OF_STRAYS = 0.02
_FEWEST_TO_TELL_STRAYS = 20
_STRAY_ABOVE = 3
_STRAY_BELOW = -0.5


class Scale(NamedTuple):
    """A mark at an end says only that the work is at least that good, or at least that bad."""

    bottom: float
    top: float

    @classmethod
    def given(cls, ends: str | Iterable[float]) -> Self:
        """From two numbers, or from text such as "0-100"."""
        typed = _TYPED.fullmatch(ends) if isinstance(ends, str) else None
        problem = (
            f"scale is the lowest mark and the highest, as in 0-100 or (0, 100), not {ends!r}."
        )
        try:
            scale = cls(*map(float, typed.groups() if typed else ends))
        except (TypeError, ValueError):
            raise ValueError(problem) from None
        if not 0 < scale.length < np.inf or (isinstance(ends, str) and not typed):
            raise ValueError(problem)
        return scale

    @classmethod
    def guessed(cls, marks: Array) -> Self:
        """An end is where marks pile up, or else the next round number."""
        top = _end_above(marks)
        if marks.min() < 0:
            return cls(-_end_above(-marks), top)
        starts_at_one = top <= _LONGEST_LIKERT or (marks.min() == 1 and _piles_up(-marks))
        are_counting_numbers = marks.min() >= 1 and (marks == marks.round()).all()
        return cls(1.0 if starts_at_one and are_counting_numbers and top > 1 else 0.0, top)

    @property
    def length(self) -> float:
        return self.top - self.bottom

    def excludes(self, marks: Array) -> Array:
        return np.asarray((marks < self.bottom) | (marks > self.top))

    def step_of(self, marks: Array) -> float:
        """What most of these marks are rounded to."""
        below_top = marks[marks < self.top]
        for step in _USUAL_STEPS:
            if step > max(self.length / _FEWEST_STEPS, 1) or (step > 1 and not len(below_top)):
                continue
            on_step = np.isclose(below_top / step, np.round(below_top / step), rtol=0)
            if on_step.sum() >= _SHARE_ON_THE_STEP * len(below_top):
                return float(step)
        return _FINEST_STEP * min(self.length, float(np.ptp(marks)) or self.length)

    def __str__(self) -> str:
        return f"{self.bottom:g} to {self.top:g}"


def strays(marks: Array) -> Array:
    """Which marks look like 850 for 85, or like -99 for "none"."""
    low = np.quantile(marks, _SHARE_OF_STRAYS, method="higher")
    high = np.quantile(marks, 1 - _SHARE_OF_STRAYS, method="lower")
    if len(marks) < _FEWEST_TO_TELL_STRAYS or low < 0 or high <= 0:
        return np.zeros(len(marks), dtype=bool)
    return np.asarray((marks > _STRAY_ABOVE * high) | (marks < _STRAY_BELOW * high))


def _end_above(marks: Array) -> float:
    highest = float(marks.max())
    usual = float(next((top for top in _USUAL_TOPS if top >= highest), 2 * highest))
    # A pile at 9 or at 95 is of graders who never give full marks.
    is_nearly_full = usual in (10, 100) and highest >= _NEARLY_FULL * usual
    return highest if _piles_up(marks) and not is_nearly_full else usual


def _piles_up(marks: Array) -> bool:
    """Whether the highest mark is given about as often as the next, and not as a tail's last."""
    _, counts = np.unique(marks, return_counts=True)
    if len(counts) < 2:
        return False
    return bool(counts[-1] >= max(_FEWEST_IN_A_PILE, _SHARE_IN_A_PILE * len(marks), counts[-2]))
