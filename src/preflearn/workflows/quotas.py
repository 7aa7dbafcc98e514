"""The grades that a teacher gives, and the share of the submissions that gets each."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.errors import check_positive, quoted

Quotas: TypeAlias = "str | Mapping[Any, float] | pd.Series"

_EXAMPLE = "Give each grade and its percentage, best first, as in A=5,B=20,C=50,D=25."
# Thirds may be typed as 33.3 or 0.333.
_SLACK_IN_THE_SUM = 0.002
_ROUNDING_ERROR = 1e-9


def shares_of(grades: Quotas) -> pd.Series:
    """Each grade's share of the submissions, adding up to 1."""
    if isinstance(grades, str):
        pairs = _parsed(grades)
    elif isinstance(grades, Mapping | pd.Series):
        pairs = list(grades.items())
    else:
        raise ValueError(f"grades must be a dict or text. {_EXAMPLE}")
    names = pd.Index([name for name, _ in pairs], name="grade")
    if len(names) < 2 or "" in names:
        raise ValueError(f"There must be at least two grades, each with a name. {_EXAMPLE}")
    if names.has_duplicates:
        raise ValueError(f"The grade {quoted(names[names.duplicated()][0])} is given twice.")
    for name, share in pairs:
        check_positive(f"The share of grade {quoted(name)}", share, or_zero=True)
    shares = pd.Series([share for _, share in pairs], names, dtype=float)
    if not np.isclose(shares.sum(), [1, 100], rtol=_SLACK_IN_THE_SUM).any():
        raise ValueError(f"The grades' percentages add up to {shares.sum():g}, not 100.")
    return shares / shares.sum()


def last_ranks(shares: pd.Series, n_submissions: int) -> Array:
    """The last rank that gets each grade, to the nearest submission. A half rounds up."""
    exact = shares.cumsum().to_numpy() * n_submissions
    return np.asarray(np.floor(exact + 0.5 + _ROUNDING_ERROR), dtype=int)


def _parsed(text: str) -> list[tuple[Hashable, float]]:
    pairs: list[tuple[Hashable, float]] = []
    for entry in filter(str.strip, text.split(",")):
        name, _, share = entry.rpartition("=")
        try:
            pairs.append((name.strip(), float(share.strip().removesuffix("%"))))
        except ValueError:
            raise ValueError(f"The grades {quoted(text)} cannot be read. {_EXAMPLE}") from None
    return pairs
