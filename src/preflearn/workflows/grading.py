"""Peer grading: each student ranks a few submissions, and each submission gets a grade."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Preferences, Rankings, Ratings
from preflearn.data.ragged import rows_of
from preflearn.display.overview import Overview, Presentable
from preflearn.display.respondents import Respondents
from preflearn.display.table import Table
from preflearn.errors import DataError, check_positive, counted, listed
from preflearn.files import FilePath
from preflearn.models.base import BayesianModel
from preflearn.models.scores import PlackettLuce
from preflearn.results import Fit, concordance
from preflearn.results.ranks import RankSample, ranks_of_scores
from preflearn.results.report import write_report
from preflearn.results.result import Result
from preflearn.results.tallies import average
from preflearn.workflows.quotas import Quotas, last_ranks, shares_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_SURE = 0.6


class Grades(Presentable):
    """Grades by quota from the posterior of the submissions' order.

    Args:
        fit: Any posterior over the submissions. One fit serves every choice of grades.
        grades, sure: As for `grade`.
    """

    def __init__(self, fit: Result, grades: Quotas, sure: float = DEFAULT_SURE) -> None:
        self.shares = check_grading(grades, sure)
        self.sure = sure
        if not isinstance(fit, Fit):
            raise ValueError(
                f"The probability of a grade needs a posterior; {fit.model!r} has none."
            )
        if len(fit.data.parts) > 1:
            raise DataError("Peer grading takes one table of rankings or ratings, not several.")
        self.fit = fit
        self.converged = fit.converged
        self._bundles = as_rankings(fit.data.parts[0])
        self._n_graders = _graders_of_each(self._bundles, len(fit.items))
        self._is_graded = self._n_graders > 0

    def table(self) -> pd.DataFrame:
        """The submissions, best first.

        Columns: `rank`, `grade`, its `probability`, whether that is `borderline`, the likeliest
        other grade (`alternative`), how many `graders` ranked it, and `p_A` and so on for every
        grade. A submission that nobody compared with another comes last, with no grade.
        """
        return self._table.copy()

    def probabilities(self) -> pd.DataFrame:
        """The probability of each grade (columns) for each submission (rows, best first)."""
        return self._table[self._chance_columns].set_axis(self.shares.index, axis=1)

    def borderline(self) -> pd.DataFrame:
        """The rows of `table` that a teacher should check, least sure first."""
        rows = self._table[self._table["borderline"]].drop(columns="borderline")
        return rows.sort_values("probability", kind="stable", na_position="first")

    def graders(self) -> pd.DataFrame:
        """The graders, with those who disagree most with everyone else first.

        Of a grader's `pairs` of submissions, `agreement` is the share that the other graders of
        those submissions put in the same order. Guessing gives about a half.
        """
        bundles = self._bundles
        by_bundle = concordance.with_keys(bundles, self._verdicts_of_others())
        agreeing = np.bincount(bundles.assessor_codes, by_bundle.agreeing)
        pairs = np.bincount(bundles.assessor_codes, by_bundle.pairs)
        columns = {"agreement": average(agreeing, pairs), "pairs": pairs.astype(int)}
        table = pd.DataFrame(columns, bundles.assessors.rename("grader"))
        return table.sort_values(["agreement", "pairs"], ascending=[True, False], kind="stable")

    def overview(self) -> Overview:
        whole = self.fit.overview()
        doubtful = self.borderline()[["rank", "grade", "probability", "alternative", "graders"]]
        chances = ["probability", *self._chance_columns]
        given = self._table["grade"].value_counts().reindex(self.shares.index, fill_value=0)
        quotas = pd.DataFrame({"share": self.shares, "submissions": given})
        tables = (
            Table(
                "grades",
                self._table,
                "Grades follow the order, by quota. Beside each is the chance that it is right:",
                probabilities=chances,
            ),
            Table("quotas", quotas, shares=["share"]),
            Table(
                "borderline",
                doubtful,
                f"To check by hand, since the grade has a chance below {self.sure:.0%}:",
                probabilities=chances,
                shown=len(doubtful) > 0,
            ),
            Table(
                "graders",
                self.graders(),
                "The share of each grader's pairs that the other graders agree with, lowest first:",
                shares=["agreement"],
            ),
            Table("consensus", whole.tables[0].frame, shown=False),
        )
        notes = whole.notes
        if len(missed := self.fit.items[~self._is_graded]):
            notes += (f"Nobody compared {listed(missed)} with another, so they have no grade.",)
        submissions = counted(len(self._table), "submission")
        title = f"Grades for {submissions}, {len(doubtful):,} of them to check"
        subject = f"{whole.title}. {whole.subject}."
        return Overview(title, subject, tables, whole.verdict, notes, whole.facts)

    def overview_to_share(self, people: bool) -> Overview:
        """Grading is about people, so the graders keep their labels."""
        return self.overview()

    def respondents(self) -> Respondents:
        return self.fit.respondents()

    def main_figure(self, *, people: bool = True) -> "Figure":
        return self.fit.main_figure()

    def report(self, path: FilePath, title: str | None = None, *, people: bool = True) -> None:
        """Write one self-contained HTML page. It names the graders, whatever `people` says."""
        write_report(self.fit, path, title or "Peer grading", lead=self.overview(), people=True)

    @property
    def _chance_columns(self) -> list[str]:
        return [f"p_{name}" for name in self.shares.index]

    @cached_property
    def _sample(self) -> RankSample:
        """Ranks among the submissions that were graded."""
        sample = self.fit.rank_sample()
        if self._is_graded.all():
            return sample
        return RankSample(ranks_of_scores(-sample.ranks[:, self._is_graded]), sample.weights)

    @cached_property
    def _table(self) -> pd.DataFrame:
        sample = self._sample
        order = np.argsort(sample.mean(sample.ranks), kind="stable")
        rows = np.arange(len(order))
        boundaries = last_ranks(self.shares, len(order))
        at_least = np.array([sample.mean(sample.ranks <= last) for last in boundaries])
        chances = np.diff(at_least, axis=0, prepend=0).T[order]
        given = np.searchsorted(boundaries, rows + 1)
        other_chances = chances.copy()
        other_chances[rows, given] = 0
        names = self.shares.index.to_numpy()
        runner_up = names[other_chances.argmax(axis=1)]
        columns = {
            "rank": pd.array(rows + 1, dtype="Int64"),
            "grade": names[given],
            "probability": chances[rows, given],
            "borderline": chances[rows, given] < self.sure,
            "alternative": np.where(other_chances.any(axis=1), runner_up, None),
            "graders": self._n_graders[self._is_graded][order],
            **dict(zip(self._chance_columns, chances.T, strict=True)),
        }
        submissions = self.fit.items.rename("submission")
        table = pd.DataFrame(columns, submissions[self._is_graded][order])
        if self._is_graded.all():
            return table
        ungraded = pd.DataFrame({"borderline": True, "graders": 0}, submissions[~self._is_graded])
        return pd.concat([table, ungraded])

    def _verdicts_of_others(self) -> Array:
        """For each entry, where the submission's other graders put it, on a normal scale.

        A grader's verdict on a submission is its place in her bundle, plus the level of that
        bundle. Leaving out her own verdict keeps her from agreeing with herself.
        """
        from scipy.special import ndtri

        bundles = self._bundles
        submissions = bundles.entries
        rows = rows_of(bundles.offsets)
        sizes = bundles.lengths[rows]

        mean_ranks = self._sample.mean(self._sample.ranks)
        levels = np.zeros(bundles.n_items)
        levels[self._is_graded] = ndtri((mean_ranks - 0.5) / len(mean_ranks))
        bundle_levels = np.bincount(rows, levels[submissions])[rows] / sizes

        _, n_tied = bundles.blocks()
        places = bundles.places + n_tied / 2
        # A ranking with gaps may have places beyond its own length.
        verdicts = bundle_levels + ndtri(places / np.maximum(sizes, places + 0.5))

        own_weights = bundles.scaled_weights[rows]
        weights = _counts_that_compare(bundles) * own_weights
        totals = np.bincount(submissions, verdicts * weights)[submissions]
        of_graders = np.bincount(submissions, weights)[submissions]
        return average(totals - verdicts * own_weights, of_graders - own_weights)


def grade(
    data: Preferences | Fit,
    grades: Quotas,
    model: BayesianModel[Any] | None = None,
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
    model = PlackettLuce() if model is None else model
    return Grades(model.fit(as_rankings(data), **settings), grades, sure)


def as_rankings(data: object) -> Rankings:
    """Marks count only by their order, so that a harsh grader does no harm."""
    if not isinstance(data, Rankings | Ratings):
        raise DataError(f"Peer grading takes Rankings or Ratings, not {type(data).__name__}.")
    return data if isinstance(data, Rankings) else data.to_rankings()


def check_grading(grades: Quotas, sure: float) -> pd.Series:
    """Refuse bad options, and return each grade's share."""
    check_positive("sure", sure, or_zero=True)
    if sure > 1:
        raise ValueError(f"sure is a probability, such as 0.6, and cannot be {sure}.")
    return shares_of(grades)


def _graders_of_each(bundles: Rankings, n_submissions: int) -> Array:
    """How many graders compared each submission with another."""
    if bundles.unranked == "below":
        # A top-k list says something of every submission.
        return np.full(
            n_submissions, bundles.counts[bundles.lengths * bundles.row_weights > 0].sum()
        )
    return np.bincount(bundles.entries, _counts_that_compare(bundles), n_submissions).astype(int)


def _counts_that_compare(bundles: Rankings) -> Array:
    """For each entry, the count of its row, or 0 if it is alone there or has no weight."""
    compares = (bundles.lengths > 1) & (bundles.row_weights > 0)
    return np.where(compares, bundles.counts, 0)[rows_of(bundles.offsets)]
