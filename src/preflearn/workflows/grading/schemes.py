"""The grades that a teacher gives: each to a share of the class, or each from a mark upward."""

from collections.abc import Hashable, Mapping
from typing import Any, Literal, NamedTuple, Self, SupportsFloat, TypeAlias

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.errors import check_positive, quoted
from preflearn.models.scores.marks.scale import Scale

GradeList: TypeAlias = "str | Mapping[Any, float] | pd.Series"

_QUOTAS = "Give each grade and its percentage, best first, as in A=5,B=20,C=50,D=25."
_THRESHOLDS = "Give each grade and its lowest mark, as in A=80,B=65,C=50,F=0."
_NOT_QUOTAS = " If they are each grade's lowest mark, give them as thresholds= (--thresholds)."
# Thirds may be typed as 33.3 or 0.333.
_SLACK_IN_THE_SUM = 0.002
_ROUNDING_ERROR = 1e-9


class Scheme(NamedTuple):
    """By grade, best first: its `share` of the submissions, or its `lowest_mark`."""

    kind: Literal["share", "lowest_mark"]
    values: pd.Series

    @classmethod
    def of(cls, grades: "GradeList | None", thresholds: "GradeList | None") -> Self | None:
        if grades is not None and thresholds is not None:
            raise ValueError("Give grades by quota or by thresholds, not both.")
        if grades is not None:
            return cls("share", _shares(grades))
        return None if thresholds is None else cls("lowest_mark", _lowest_marks(thresholds))

    @property
    def is_by_quota(self) -> bool:
        return self.kind == "share"

    @property
    def names(self) -> pd.Index:
        return self.values.index

    def last_ranks(self, n_submissions: int) -> Array:
        """The last rank that gets each grade, to the nearest submission. A half rounds up."""
        exact = self.values.cumsum().to_numpy() * n_submissions
        return np.asarray(np.floor(exact + 0.5 + _ROUNDING_ERROR), dtype=int)

    def check_against(self, scale: Scale) -> None:
        """Refuse thresholds that leave some marks without a grade, or are for another scale."""
        *_, last_but_one, last = self.values
        if last > scale.bottom:
            raise ValueError(
                f"A mark below {last:g} would have no grade. Add the lowest, as in "
                f"Fail={scale.bottom:g}."
            )
        if last_but_one > scale.top:
            raise ValueError(
                f"The marks seem to run from {scale}, so none reaches {last_but_one:g}. Give "
                "thresholds as marks, or give the scale's ends with scale= (--scale)."
            )


def _shares(grades: GradeList) -> pd.Series:
    """Each grade's share of the submissions, adding up to 1."""
    pairs = _pairs("grades", grades, _QUOTAS)
    for name, share in pairs.items():
        check_positive(f"The share of grade {quoted(name)}", share, or_zero=True)
    shares = pairs.astype(float)
    if not np.isclose(shares.sum(), [1, 100], rtol=_SLACK_IN_THE_SUM).any():
        hint = _NOT_QUOTAS if shares.is_monotonic_decreasing else ""
        raise ValueError(f"The grades' percentages add up to {shares.sum():g}, not 100.{hint}")
    return shares / shares.sum()


def _lowest_marks(thresholds: GradeList) -> pd.Series:
    if isinstance(thresholds, str) and "%" in thresholds:
        raise ValueError(f"Thresholds are marks, not percentages. {_THRESHOLDS}")
    pairs = _pairs("thresholds", thresholds, _THRESHOLDS)
    for name, mark in pairs.items():
        if not isinstance(mark, SupportsFloat) or np.isnan(float(mark)):
            raise ValueError(f"The threshold of grade {quoted(name)} is no number. {_THRESHOLDS}")
    marks = pairs.astype(float).sort_values(ascending=False)
    if not marks.is_unique:
        raise ValueError(f"Two grades start at {marks[marks.duplicated()].iloc[0]:g}.")
    return marks


def _pairs(option: str, given: GradeList, example: str) -> pd.Series:
    if isinstance(given, str):
        pairs = _parsed(option, given, example)
    elif isinstance(given, Mapping | pd.Series):
        pairs = list(given.items())
    else:
        raise ValueError(f"{option} must be a dict or text. {example}")
    names = pd.Index([name for name, _ in pairs], name="grade")
    if len(names) < 2 or "" in names:
        raise ValueError(f"There must be at least two grades, each with a name. {example}")
    if names.has_duplicates:
        raise ValueError(f"The grade {quoted(names[names.duplicated()][0])} is given twice.")
    return pd.Series([number for _, number in pairs], names, dtype=object)


def _parsed(option: str, text: str, example: str) -> list[tuple[Hashable, float]]:
    if option == "grades" and ">" in text:
        raise ValueError(f"The grades {quoted(text)} are no percentages.{_NOT_QUOTAS}")
    pairs: list[tuple[Hashable, float]] = []
    for entry in filter(str.strip, text.replace(">=", "=").split(",")):
        name, _, number = entry.rpartition("=")
        try:
            pairs.append((name.strip(), float(number.strip().removesuffix("%"))))
        except ValueError:
            raise ValueError(f"The {option} {quoted(text)} cannot be read. {example}") from None
    return pairs
