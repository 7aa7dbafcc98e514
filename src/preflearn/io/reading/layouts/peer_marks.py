"""Rows of grader and submission, with a mark or with the criteria of a rubric."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Ratings
from preflearn.errors import DataError, Remedy, RowError, counted, listed, quoted
from preflearn.io.reading.items import item_column
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.numbers import is_numeric, ratings_in
from preflearn.io.reading.roles import Roles, names_ids, nouns
from preflearn.io.reading.weights import pass_over_weights_of_items

_GRADERS = nouns("assessor grader marker reviewer peer rater evaluator judge")
_WORKS = [*nouns("submission essay assessee reviewee gradee"), "filename", "file"]
_AUTHORS = nouns("author student participant contestant presenter")
# As in "Score", "Total mark" or "Total Score (20)". A total wins over any other.
_TOTAL = re.compile(r"(total|overall)(score|marks?|points|grade)?(outof)?\d*")
_MARK = re.compile(r"(peer)?(score|marks?|points|grade|rating)(outof\d+|[1-9]\d+)?")
_NUMBERED_CRITERION = re.compile(r"(criteri(a|on)|rubric|part|item|question|q|c)\d+")
_CRITERIA = [*nouns("criterion criteria rubricitem"), "rubric"]


def _propose(roles: Roles) -> Iterator[Proposal]:
    if roles.table.survey or roles.find("rank") or roles.find("outcome", ["winner"]):
        return
    grader = roles.take("assessor", _GRADERS) or roles.take("assessor")
    is_by_grader = grader is not None and roles.keys[grader] in _GRADERS
    work = roles.take("item", _WORKS + _AUTHORS * (is_by_grader and _has_no_other_item(roles)))
    if not grader or not work or not (is_by_grader or roles.keys[work] in _WORKS):
        return
    if not roles.take("rating", []) and not roles.listed:
        _find_marks(roles)
    if "rating" in roles.taken or roles.listed:
        yield Proposal("a row for each mark", Evidence.EXPORT, roles, _read)
    elif len(_could_be_criteria(roles)) > 1:
        yield Proposal("a row for each rubric", Evidence.SIGNATURE, roles, _ask_for_criteria)


def _has_no_other_item(roles: Roles) -> bool:
    """In "reviewer, author, title, rating" it is the book that is rated."""
    authors = roles.headed(_AUTHORS)
    if item := roles.find("item"):
        return item in authors
    table = roles.table.sample()
    others = set(roles.free()) - {*authors, *roles.headed(_CRITERIA), roles.find("time")}
    labels = (table.cells[name] for name in others if names_ids(name) or table.is_text(name))
    return not any(1 < cells.nunique() <= cells.count() / 2 for cells in labels)


def _find_marks(roles: Roles) -> None:
    """Take a total or a mark, or else list the columns that are headed as criteria."""
    table = roles.table.sample()

    def headed_as(pattern: re.Pattern[str]) -> list[str]:
        names = [name for name in roles.free() if pattern.fullmatch(roles.keys[name])]
        return [name for name in names if is_numeric(table, name)]

    if marks := headed_as(_TOTAL) or headed_as(_MARK):
        roles.taken["rating"] = marks[0]
    elif len(criteria := headed_as(_NUMBERED_CRITERION)) > 1:
        roles.listed = criteria


def _could_be_criteria(roles: Roles) -> list[str]:
    table = roles.table.sample()
    names = [name for name in roles.free() if name != roles.find("time") and not names_ids(name)]
    return [name for name in names if is_numeric(table, name)]


def _ask_for_criteria(roles: Roles) -> Ratings:
    names = _could_be_criteria(roles)
    error = DataError(f"No column is headed as the mark or the total. Is it in {listed(names)}?")
    raise error.trying(
        Remedy("to add them up, as a rubric's criteria", columns=roles.entry_for(names)),
        *(Remedy("if that is the mark", columns=f"rating={name}") for name in names),
    )


def _read(roles: Roles) -> Ratings:
    table = roles.table
    names = [roles.taken["rating"]] if "rating" in roles.taken else roles.listed
    roles.take("time")
    pass_over_weights_of_items(table, roles)
    submissions, labels = item_column(roles)
    parts = ratings_in(roles, names)
    rows = pd.DataFrame({"assessor": roles.labels("assessor"), "item": submissions})
    rows["rating"] = _totals(parts, names)
    if len(names) > 1:
        table.notes.append(f"Each mark is the sum of {listed(names, 12)}.")
    if criterion := next(iter(roles.headed(_CRITERIA)), None):
        rows["rating"] = _sums_of_rows(rows, criterion, roles)
    elif n_empty := int(rows["rating"].isna().sum()):
        table.notes.append(f"Left out {counted(n_empty, 'row')} with no mark.")
    if "time" in roles.taken:
        rows["time"] = table.time(roles.taken["time"])
    is_marked = rows["rating"].notna().to_numpy()
    if not is_marked.any():
        raise DataError(f"There are no marks in {listed(names)}.")
    if not is_marked.all():
        table.keep(is_marked)
    return Ratings(rows[is_marked].reset_index(drop=True), labels)


def _totals(parts: Array, names: list[str]) -> Array:
    """NaN for a row with no part. A sum that lacks only some would be unfairly low."""
    is_empty = np.isnan(parts)
    if len(rows := np.flatnonzero(is_empty.any(axis=1) & ~is_empty.all(axis=1))):
        cause = "this criterion has no mark, and the others have."
        raise RowError(rows[:1] + 1, cause, names[is_empty[rows[0]].argmax()], rows + 1)
    return np.asarray(parts.sum(axis=1))


def _sums_of_rows(rows: pd.DataFrame, criterion: str, roles: Roles) -> pd.Series:
    """Where each criterion has a row: a review's total in its first row, and NaN in the others."""
    table = roles.table
    roles.taken["criterion"] = criterion
    segment = roles.given.get("segment")
    cells = rows.assign(
        criterion=table.labels(criterion), task=table.labels(segment) if segment else 0
    )
    cells = cells.dropna(subset="rating")
    review = ["task", "assessor", "item"]
    options = {"observed": True, "dropna": False}
    n_repeats = cells.groupby([*review, "criterion"], **options)["rating"].transform("size")
    reviews = cells.assign(rating=cells["rating"] / n_repeats).groupby(review, **options)
    n_marked = reviews["criterion"].transform("nunique")
    n_due = cells.groupby("task", **options)["criterion"].transform("nunique")
    if len(short := cells.index[n_marked < n_due]):
        cause = (
            f"{quoted(cells['assessor'][short[0]])} marks {quoted(cells['item'][short[0]])} on "
            f"{n_marked[short[0]]} of the {n_due[short[0]]} criteria, so the sum would be too low."
        )
        raise RowError(short[:1] + 1, cause, criterion, short + 1)
    table.notes.append(f"Each mark is the sum over {quoted(criterion)}.")
    if (n_repeats > 1).any():
        table.notes.append("Where a grader marked a criterion twice, the mean was used.")
    return reviews["rating"].transform("sum")[reviews.cumcount() == 0].reindex(rows.index)


LAYOUT = Layout(
    _propose,
    Evidence.EXPORT,
    kinds=["ratings"],
    roles=["item", "label", "rating"],
    options=["columns"],
)
