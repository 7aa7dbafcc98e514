"""Peer grading: each student ranks a few submissions, and each submission gets a grade."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

import preflearn
from preflearn.arrays import Array
from preflearn.data import Preferences, Rankings, Ratings
from preflearn.data.ragged import rows_of
from preflearn.display.overview import Overview, Presentable, Table
from preflearn.display.respondents import Respondents
from preflearn.errors import DataError, check_positive, counted, listed, quoted
from preflearn.files import FilePath
from preflearn.results import Fit
from preflearn.results.people import concordance
from preflearn.results.ranks import RankSample, ranks_of_scores
from preflearn.results.result import Result

DEFAULT_SURE = 0.6
_LISTED_GRADERS = 10


class Grades(Presentable):
    """Grades by quota from the posterior of the submissions' order.

    Args:
        fit: Any posterior over the submissions. One fit serves every choice of grades.
        grades, sure: As for `grade`.
    """

    def __init__(self, fit: Result, grades: Any, sure: float = DEFAULT_SURE) -> None:
        self.shares, self.sure = check_grading(grades, sure), sure
        if not isinstance(fit, Fit):
            raise ValueError(
                f"The probability of a grade needs a posterior; {fit.model!r} has none."
            )
        self.fit = fit
        self.converged = fit.converged
        if len(fit.data.parts) > 1:
            raise DataError("Peer grading takes one table of rankings or ratings, not several.")
        self._data = as_rankings(fit.data.parts[0])
        rows = rows_of(self._data.offsets)
        informative = (self._data.counts * (self._data.lengths > 1))[rows]
        if self._data.unranked == "below":
            self._times = np.full(
                len(fit.items), (self._data.counts * (self._data.lengths > 0)).sum()
            )
        else:
            self._times = np.bincount(self._data.entries, informative, len(fit.items)).astype(int)

    def table(self) -> pd.DataFrame:
        """The submissions, best first.

        Columns: `rank`, `grade`, its `probability`, whether that is `borderline`, the likeliest
        other grade (`alternative`), how many `graders` ranked it, and `p_A` and so on for every
        grade. A submission that nobody compared with another comes last, with no grade.
        """
        return self._table.copy()

    def probabilities(self) -> pd.DataFrame:
        """The probability of each grade (columns) for each submission (rows, best first)."""
        table = self._table[[f"p_{name}" for name in self.shares.index]]
        return table.set_axis(self.shares.index, axis=1)

    def borderline(self) -> pd.DataFrame:
        """The rows of `table` that a teacher should check, least sure first."""
        rows = self._table[self._table["borderline"]].drop(columns="borderline")
        return rows.sort_values("probability", kind="stable", na_position="first")

    def graders(self) -> pd.DataFrame:
        """The graders, with those who disagree most with everyone else first.

        Of a grader's `pairs` of submissions, `agreement` is the share that the other graders of
        those submissions put in the same order. Guessing gives about a half.
        """
        data = self._data
        counts = concordance(data, self._places_by_others())
        agreeing, pairs = (np.bincount(data.assessor_codes, each) for each in counts)
        columns = {"agreement": agreeing / np.where(pairs > 0, pairs, np.nan), "pairs": pairs}
        table = pd.DataFrame(columns, data.assessors.rename("grader")).astype({"pairs": int})
        return table.sort_values(["agreement", "pairs"], ascending=[True, False], kind="stable")

    def overview(self) -> Overview:
        whole, table, doubtful = self.fit.overview(), self._table, self.borderline()
        chances = ["probability", *(f"p_{name}" for name in self.shares.index)]
        given = table["grade"].value_counts().reindex(self.shares.index, fill_value=0)
        quotas = pd.DataFrame({"share": self.shares, "submissions": given})
        caption = "Grades follow the order, by quota. Beside each is the chance that it is right:"
        check = f"To check by hand, since the grade has a chance below {self.sure:.0%}:"
        agree = "The share of each grader's pairs that the other graders agree with, lowest first:"
        brief = doubtful[["rank", "grade", "probability", "alternative", "graders"]]
        sections = (
            Table("grades", table, caption, chances),
            Table("quotas", quotas, shares=["share"]),
            Table("borderline", brief, check, chances, shown=len(brief) > 0),
            Table("graders", self.graders(), agree, shares=["agreement"]),
            Table("consensus", whole.tables[0].frame, shown=False),
        )
        notes = whole.notes
        if len(missed := self.fit.items[self._times == 0]):
            notes += (f"Nobody compared {listed(missed)} with another, so they have no grade.",)
        title = (
            f"Grades for {counted(len(table), 'submission')}, {len(doubtful):,} of them to check"
        )
        subject = f"{whole.title}. {whole.subject}."
        return Overview(title, subject, sections, whole.verdict, notes, whole.facts)

    def main_figure(self, *, people: bool = True) -> Any:
        return self.fit.main_figure()

    def respondents(self) -> Respondents:
        return self.fit.respondents()

    def overview_to_share(self, people: bool) -> Overview:
        """Grading is about people, so the graders keep their labels."""
        return self.overview()

    def report(self, path: FilePath, title: str | None = None, *, people: bool = True) -> None:
        """Write one self-contained HTML page. It names the graders, whatever `people` says."""
        from preflearn.display.report import write_report

        write_report(self.fit, path, title or "Peer grading", lead=self.overview(), people=True)

    @cached_property
    def _sample(self) -> RankSample:
        """Ranks among the submissions that were graded."""
        sample = self.fit.rank_sample()
        if self._times.all():
            return sample
        return RankSample(ranks_of_scores(sample.ranks[:, self._times > 0] * -1), sample.weights)

    @cached_property
    def _table(self) -> pd.DataFrame:
        sample, names, graded = self._sample, self.shares.index.to_numpy(), self._times > 0
        count = int(graded.sum())
        last_ranks = np.floor(self.shares.cumsum().to_numpy() * count + 0.5 + 1e-9).astype(int)
        at_least = np.array([sample.mean(sample.ranks <= last) for last in last_ranks])
        order = np.argsort(sample.mean(sample.ranks), kind="stable")
        chances = np.diff(at_least, axis=0, prepend=0).T[order]
        rows = np.arange(count)
        given = np.searchsorted(last_ranks, rows + 1)
        others = chances.copy()
        others[rows, given] = 0
        columns = {
            "rank": pd.array(rows + 1, dtype="Int64"),
            "grade": names[given],
            "probability": chances[rows, given],
            "borderline": chances[rows, given] < self.sure,
            "alternative": np.where(others.any(axis=1), names[others.argmax(axis=1)], None),
            "graders": self._times[graded][order],
        } | {f"p_{name}": chances[:, i] for i, name in enumerate(names)}
        items = self.fit.items.rename("submission")
        table = pd.DataFrame(columns, items[graded][order])
        if not graded.all():
            table = pd.concat(
                [table, pd.DataFrame({"borderline": True, "graders": 0}, items[~graded])]
            )
        return table

    def _places_by_others(self) -> Array:
        """For each entry, where the submission's other graders put it, on a normal scale.

        A grader's word on a submission is its place in her bundle, plus the level of that bundle.
        Leaving out her own word keeps her from agreeing with herself.
        """
        from scipy.special import ndtri

        data, sample = self._data, self._sample
        rows, (_, tied) = rows_of(data.offsets), data.blocks()
        level = np.zeros(data.n_items)
        level[self._times > 0] = ndtri((sample.mean(sample.ranks) - 0.5) / sample.ranks.shape[1])
        bundle = np.bincount(rows, level[data.entries])[rows] / data.lengths[rows]
        places = data.places + tied / 2
        word = bundle + ndtri(places / np.maximum(data.lengths[rows], places + 0.5))
        weights = (data.counts * (data.lengths > 1))[rows]
        total, graders = (
            np.bincount(data.entries, w)[data.entries] for w in (word * weights, weights)
        )
        return np.asarray((total - word) / np.where(graders > 1, graders - 1, np.nan))


def grade(
    data: Preferences | Fit,
    grades: Any,
    model: Any = None,
    *,
    sure: float = DEFAULT_SURE,
    **settings: Any,
) -> Grades:
    """Grade submissions from their peers' rankings.

    Args:
        data: Rankings with `unranked="unseen"`, in which the assessors are the graders and the
            items the submissions. Ratings count by their order. A fit is graded as it stands.
        grades: Each grade's percentage of the submissions, best first: `{"A": 5, "B": 20, "C":
            75}`, or the text "A=5,B=20,C=75". Fractions that add up to 1 do as well.
        model: `PlackettLuce()` unless given. `Mallows()` suits a small class.
        sure: A grade is borderline if its probability is below this.
        settings: As for `fit`: `seed`, `max_seconds` and so on.

    Raises:
        NotConverged: As `fit` does. Resume its fit, and pass that to `grade`.
    """
    check_grading(grades, sure)
    if isinstance(data, Fit):
        if model is not None or settings:
            raise ValueError("A fit is graded as it stands, so takes no model and no settings.")
        return Grades(data, grades, sure)
    model = preflearn.PlackettLuce() if model is None else model
    return Grades(model.fit(as_rankings(data), **settings), grades, sure)


def as_rankings(data: Any) -> Rankings:
    """Marks count only by their order, so that a harsh grader does no harm."""
    if not isinstance(data, Rankings | Ratings):
        raise DataError(f"Peer grading takes Rankings or Ratings, not {type(data).__name__}.")
    return data if isinstance(data, Rankings) else data.to_rankings()


def check_grading(grades: Any, sure: float) -> pd.Series:
    """Refuse bad options, and return each grade's share."""
    check_positive("sure", sure, or_zero=True)
    if sure > 1:
        raise ValueError(f"sure is a probability, such as 0.6, and cannot be {sure}.")
    return _shares(grades)


def _shares(grades: Any) -> pd.Series:
    """Each grade's share of the submissions, adding up to 1."""
    example = "Give each grade and its percentage, best first, as in A=5,B=20,C=50,D=25."
    if isinstance(grades, str):
        texts = [entry.rpartition("=")[::2] for entry in grades.split(",") if entry.strip()]
        try:
            pairs = [
                (name.strip(), float(share.strip().removesuffix("%"))) for name, share in texts
            ]
        except ValueError:
            raise ValueError(f"The grades {quoted(grades)} cannot be read. {example}") from None
    elif isinstance(grades, Mapping | pd.Series):
        pairs = list(grades.items())
    else:
        raise ValueError(f"grades must be a dict or text. {example}")
    names = pd.Index([name for name, _ in pairs], name="grade")
    if len(names) < 2 or "" in names:
        raise ValueError(f"There must be at least two grades, each with a name. {example}")
    if names.has_duplicates:
        raise ValueError(f"The grade {quoted(names[names.duplicated()][0])} is given twice.")
    for name, share in pairs:
        check_positive(f"The share of grade {quoted(name)}", share, or_zero=True)
    shares = pd.Series([share for _, share in pairs], names, dtype=float)
    # Thirds may be typed as 33.3 or 0.333.
    if not np.isclose(shares.sum(), [1, 100], rtol=0.002).any():
        raise ValueError(f"The grades' percentages add up to {shares.sum():g}, not 100.")
    return shares / shares.sum()
