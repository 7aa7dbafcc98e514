"""Where a teacher's time is best spent: which submissions to mark, and which graders to ask."""

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.workflows.grading.one_class import GradedClass

_SHARE_TO_CHECK = 0.1
_FEWEST_TO_CHECK = 5
_MOST_TO_CHECK = 20
# Until staff have marked this many, the list has a strong, a middling and a weak submission.
_ANCHORS_FOR_A_SCALE = 3
_SCALE_SETTERS = np.array([0.1, 0.5, 0.9])
# In standard deviations of one mark, the range of marks that calls for a remark.
_WIDE_DISAGREEMENT = 3.5
# It takes more to accuse a grader who gave only a few marks.
_FEW_MARKS = 3
_PROBABLY = 0.9
_SURELY = 0.99
# As multiples of the class's noise.
_ERRATIC = 1.8
_NOTABLE_BIAS = 1.0
_FEWEST_PAIRS = 6
_WORSE_THAN_GUESSING = 0.35
_SHOWN = ["grade", "mark", "mark_low", "mark_high", "probability", "alternative", "marks", "places"]


def to_check(graded: GradedClass, count: int | None) -> pd.DataFrame:
    """See `Grades.to_check`."""
    n_graded = len(graded.order)
    table = graded.table
    if count is None:
        length = int(np.clip(_SHARE_TO_CHECK * len(table), _FEWEST_TO_CHECK, _MOST_TO_CHECK))
    else:
        length = count
    rows = _most_doubtful_first(graded, only_borderline=count is None)
    setters = _scale_setters(graded) if length > len(_SCALE_SETTERS) else rows[:0]
    rows = rows[~np.isin(rows, setters)][: length - len(setters)]
    # Absent students are no reason to check fewer of the others.
    ungraded = np.arange(n_graded, len(table))[:length]
    rows = np.concatenate([ungraded, rows, setters])[:count]
    reasons = np.append(_reasons(graded), ["No grader"] * (len(table) - n_graded)).astype(object)
    reasons[setters] = "Sets the scale"
    return table.iloc[rows].filter(_SHOWN).assign(why=reasons[rows])


def graders_to_ask(graded: GradedClass) -> pd.DataFrame:
    """The graders who clearly stand apart, with a `remark` on how."""
    table = graded.graders
    if graded.solution is None:
        is_contrary = table["agreement"].lt(_WORSE_THAN_GUESSING) & table["pairs"].ge(_FEWEST_PAIRS)
        return table[is_contrary].assign(remark="Ranks against the others")
    noise = graded.solution.parameters["noise_sd"]
    has_few = table["marks"] <= _FEW_MARKS
    remarks = {
        "Marks do not follow the work": table["lazy"] > np.where(has_few, _SURELY, _PROBABLY),
        "Erratic": (table["noise"] > _ERRATIC * noise) & ~has_few,
        "Generous": table["bias_low"] > _NOTABLE_BIAS * noise,
        "Harsh": table["bias_high"] < -_NOTABLE_BIAS * noise,
    }
    remark = np.select(list(remarks.values()), list(remarks), "")
    given = graded.opinions.marks_by_grader().reindex(table.index)
    return pd.DataFrame({"remark": remark, "gave": given, "bias": table["bias"]})[remark != ""]


def _most_doubtful_first(graded: GradedClass, *, only_borderline: bool) -> Array:
    """Rows of the class's table."""
    table = graded.table.iloc[: len(graded.order)]
    is_open = np.ones(len(table), dtype=bool)
    if graded.solution is not None:
        is_open = table["staff_mark"].isna().to_numpy()
    if graded.scheme is None:
        doubts = (table["mark_high"] - table["mark_low"]).to_numpy()
    else:
        doubts = graded.grades_off
        if only_borderline:
            is_open = is_open & table["borderline"].to_numpy()
    rows = np.argsort(-doubts, kind="stable")
    return rows[is_open[rows]]


def _scale_setters(graded: GradedClass) -> Array:
    """Rows of the class's table. Quotas need no scale."""
    solution = graded.solution
    if (
        solution is None
        or (graded.scheme is not None and graded.scheme.is_by_quota)
        or solution.is_anchored.sum() >= _ANCHORS_FOR_A_SCALE
        or len(graded.order) <= _MOST_TO_CHECK
    ):
        return np.empty(0, dtype=np.int64)
    rows = np.flatnonzero(~solution.is_anchored[graded.order])
    return np.asarray(rows[(_SCALE_SETTERS * len(rows)).astype(int)])


def _reasons(graded: GradedClass) -> Array:
    """For each graded submission, the first reason for doubt that applies."""
    opinions = graded.opinions
    reasons = {"Only one grader": opinions.n_graders == 1}
    if (solution := graded.solution) is not None:
        typical = np.hypot(solution.parameters["noise_sd"], solution.parameters["bias_sd"])
        reasons["Marks disagree"] = opinions.mark_ranges() > _WIDE_DISAGREEMENT * typical
        reasons["Graders may not have looked"] = solution.reliable < opinions.n_graders / 2
    if graded.scheme is None:
        otherwise = "Least certain"
    else:
        otherwise = "Near a boundary"
        if graded.scheme.is_by_quota:
            sizes = np.bincount(opinions.parts)
            reasons["Not linked to the rest"] = 2 * sizes[opinions.parts] <= sizes.sum()
    return np.asarray(np.select(list(reasons.values()), list(reasons), otherwise)[graded.order])
