"""Staff marks as the user gives them, and their faults."""

from collections.abc import Hashable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from preflearn.data import tables
from preflearn.data.labels import positions
from preflearn.errors import RowError, quoted, suggestion
from preflearn.models.scores.marks.scale import SCALE_ADVICE, Scale

Anchors: TypeAlias = "pd.Series | Mapping[Hashable, float]"


def as_series(anchors: Anchors) -> pd.Series:
    """Numbers by submission, row for row. NaN is a submission that staff have not marked."""
    if isinstance(anchors, Mapping):
        anchors = pd.Series(list(anchors.values()), pd.Index(list(anchors), tupleize_cols=False))
    if not isinstance(anchors, pd.Series):
        raise ValueError("anchors must be a Series or a dict of staff marks by submission.")
    marks = tables.numbers(anchors.rename("anchors"), "a staff mark", required=False)
    return pd.Series(marks, anchors.index, name="anchors")


def located(anchors: pd.Series, submissions: pd.Index, scale: Scale) -> pd.Series:
    """The staff's mark by the submission's position. Several for one submission are averaged."""
    found = positions(submissions, anchors.index)
    marks = anchors.to_numpy()
    is_given = ~np.isnan(marks)
    for row in np.flatnonzero(is_given & (found < 0))[:1]:
        label = anchors.index[row]
        cause = (
            f"there is a staff mark for {quoted(label)}, which is not one of the submissions."
            f"{suggestion(label, submissions)} If no peer marked it, declare it with items= "
            "(--items)."
        )
        raise RowError([row + 1], cause, "anchors")
    for row in np.flatnonzero(scale.excludes(marks))[:1]:
        cause = (
            f"the staff mark {marks[row]:g} for {quoted(anchors.index[row])} is off the scale, "
            f"{scale}. {SCALE_ADVICE}"
        )
        raise RowError([row + 1], cause, "anchors")
    return pd.Series(marks[is_given]).groupby(found[is_given]).mean()
