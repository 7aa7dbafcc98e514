"""The grades of one class, from its fit."""

from functools import cached_property

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.errors import counted, listed
from preflearn.models.scores.marks import MarkFit
from preflearn.models.scores.marks.solution import Solution
from preflearn.results import Fit
from preflearn.results.ranks import RankSample, ranks_of_scores
from preflearn.results.result import Result
from preflearn.workflows.grading.opinions import Opinions
from preflearn.workflows.grading.schemes import Scheme

# Marks that agree to so many decimals rest on the same evidence.
_EQUAL_MARKS = 7
# Within this share of the scale from full marks, nothing sets one submission above another.
_AS_GOOD_AS_AN_END = 0.002
# In standard deviations, how far a staff mark may be from the expected one without a note.
_SURPRISING = 3
_LONGEST_SCALE_IN_HUNDREDTHS = 10
# A grade with less of a chance is not named as the alternative.
_NO_CHANCE = 5e-4


class GradedClass:
    """
    Attributes:
        solution: None if the fit gives only an order.
        is_graded: For each of the fit's items, whether anything was said of it.
    """

    def __init__(self, fit: Result, scheme: Scheme | None, sure: float) -> None:
        if not isinstance(fit, Fit):
            raise ValueError(
                f"The probability of a grade needs a posterior; {fit.model!r} has none."
            )
        self.fit = fit
        self.scheme = scheme
        self.sure = sure
        self.solution = fit.solution if isinstance(fit, MarkFit) else None
        check_scheme(scheme, has_marks=self.solution is not None)
        self.opinions = Opinions(fit)
        self.is_graded = self.opinions.n_graders > 0
        if self.solution is not None:
            self.is_graded |= self.solution.is_anchored
            if scheme is not None and not scheme.is_by_quota:
                scheme.check_against(self.solution.scale)

    @cached_property
    def order(self) -> Array:
        """The positions of the graded submissions among the fit's items, best first."""
        return np.flatnonzero(self.is_graded)[np.argsort(self._standings, kind="stable")]

    @cached_property
    def table(self) -> pd.DataFrame:
        """See `Grades.table`."""
        ranks = pd.array(np.arange(1, len(self.order) + 1), dtype="Int64")
        columns = {"rank": ranks, **self._grade_columns()}
        table = pd.DataFrame(columns, self.order)
        table = table.reindex(np.append(self.order, np.flatnonzero(~self.is_graded)))
        if self.scheme is not None:
            table["borderline"] = ~(table["probability"] >= self.sure)
        table["graders"] = self.opinions.n_graders[table.index]
        if self.solution is None:
            table["places"] = pd.Series(self.opinions.places())
        else:
            table = table.join(self._marks[self.is_graded])
            table["marks"] = pd.Series(self.opinions.marks())
            table["staff_mark"] = self.solution.staff[table.index]
        first = ["rank", "grade", "mark", "mark_low", "mark_high", "probability", "borderline"]
        first += ["alternative", "graders", "marks", "places", "staff_mark"]
        table = table[[name for name in first if name in table] + chance_columns(self.scheme)]
        return table.set_axis(self.fit.items[table.index].rename("submission"))

    @cached_property
    def graders(self) -> pd.DataFrame:
        """See `Grades.graders`."""
        from scipy.special import ndtri

        levels = np.zeros(len(self.is_graded))
        levels[self.order] = ndtri((np.arange(len(self.order)) + 0.5) / len(self.order))
        table = self.opinions.agreement(levels)
        if isinstance(self.fit, MarkFit):
            return self.fit.judges().join(table).rename_axis("grader")
        table = table.sort_values(["agreement", "pairs"], ascending=[True, False], kind="stable")
        return table.rename_axis("grader")

    @cached_property
    def grades_off(self) -> Array:
        """In `order`, by how many grades each submission's is expected to be wrong."""
        steps = np.abs(np.arange(self._chances.shape[1]) - self._given[:, None])
        return np.asarray((self._chances * steps).sum(axis=1))

    @property
    def notes(self) -> list[str]:
        notes = []
        if len(missed := self.fit.items[~self.is_graded]):
            deed = "compared {} with another" if self.solution is None else "marked {}"
            notes.append(f"Nobody {deed.format(listed(missed))}, so they have no grade.")
        if self.solution is not None:
            notes += self._notes_on_marks(self.solution)
        if (parts := self.opinions.parts).any():
            notes.append(self._note_on_parts(parts))
        if self._is_by_quota and (raised := self._given != self._grades_by_rank).any():
            notes.append(
                f"Equal marks get the same grade, so {counted(int(raised.sum()), 'submission')} "
                "got a better one than the quotas allow."
            )
        return notes

    @property
    def decimals(self) -> int:
        """Those of a mark."""
        assert self.solution is not None
        return 2 if self.solution.scale.length <= _LONGEST_SCALE_IN_HUNDREDTHS else 1

    @property
    def _is_by_quota(self) -> bool:
        return self.scheme is not None and self.scheme.is_by_quota

    @cached_property
    def _marks(self) -> pd.DataFrame:
        """Rounded as they are shown, so that a mark that reads as a threshold reaches it."""
        assert self.solution is not None
        found = pd.DataFrame(self.solution.marks())
        unit = 10**self.decimals
        rounded = {
            "mark": found["mark"].round(self.decimals),
            "mark_low": np.floor(found["mark_low"] * unit) / unit,
            "mark_high": np.ceil(found["mark_high"] * unit) / unit,
        }
        table = pd.DataFrame(rounded).clip(*self.solution.scale)
        table[self.solution.is_anchored] = found
        return table

    @cached_property
    def _standings(self) -> Array:
        """For each graded submission, a number that is lower if it is better."""
        if self.solution is None:
            return self._sample.mean(self._sample.ranks)
        scale = self.solution.scale
        slack = _AS_GOOD_AS_AN_END * scale.length
        marks = np.clip(self.solution.marks()["mark"], scale.bottom + slack, scale.top - slack)
        return np.asarray(-marks[self.is_graded].round(_EQUAL_MARKS))

    @cached_property
    def _sample(self) -> RankSample:
        """Ranks among the submissions that were graded."""
        sample = self.fit.rank_sample()
        if self.is_graded.all():
            return sample
        return RankSample(ranks_of_scores(-sample.ranks[:, self.is_graded]), sample.weights)

    @cached_property
    def _grades_by_rank(self) -> Array:
        assert self.scheme is not None
        last_ranks = self.scheme.last_ranks(len(self.order))
        return np.searchsorted(last_ranks, np.arange(1, len(self.order) + 1))

    @cached_property
    def _given(self) -> Array:
        """In `order`, the number of each submission's grade; 0 is the best."""
        assert self.scheme is not None
        if self.solution is None:
            return self._grades_by_rank
        if self.scheme.is_by_quota:
            standings = np.sort(self._standings)
            return np.asarray(self._grades_by_rank[np.searchsorted(standings, standings)])
        marks = self._marks["mark"].to_numpy()[self.order]
        return np.asarray(np.searchsorted(-self.scheme.values.to_numpy(), -marks))

    @cached_property
    def _chances(self) -> Array:
        """Submissions in `order`, by grades."""
        assert self.scheme is not None
        if self.solution is None or self.scheme.is_by_quota:
            sample = _with_parts_anywhere(self._sample, self.opinions.parts[self.is_graded])
            at_least = np.zeros((len(self.scheme.names), len(self.is_graded)))
            for chances, last in zip(
                at_least, self.scheme.last_ranks(len(self.order)), strict=True
            ):
                chances[self.is_graded] = sample.mean(sample.ranks <= last)
        else:
            at_least = _chances_of_thresholds(self.solution, self.scheme, self.decimals)
        return np.diff(at_least, axis=0, prepend=0).T[self.order]

    def _grade_columns(self) -> dict[str, Array]:
        if self.scheme is None:
            return {}
        rows = np.arange(len(self.order))
        others = self._chances.copy()
        others[rows, self._given] = 0
        names = self.scheme.names.to_numpy()
        return {
            "grade": names[self._given],
            "probability": self._chances[rows, self._given],
            "alternative": np.where(
                others.max(axis=1) > _NO_CHANCE, names[others.argmax(axis=1)], None
            ),
            **dict(zip(chance_columns(self.scheme), self._chances.T, strict=True)),
        }

    def _notes_on_marks(self, solution: Solution) -> list[str]:
        notes = []
        if self.opinions.n_graders.max() == 1:
            notes.append(
                "No submission has two graders, so nothing shows how far graders err. Each mark is "
                "drawn toward the class's mean by a guess at that."
            )
        expected = np.clip(solution.means, *solution.scale)
        is_odd = np.abs(solution.staff - expected) > _SURPRISING * solution.sds
        if is_odd.any():
            notes.append(
                f"The staff mark for {listed(self.fit.items[is_odd])} is far from what the peers' "
                "marks suggest. It stands, so check that it is no slip."
            )
        return notes

    def _note_on_parts(self, parts: Array) -> str:
        note = (
            f"The class falls into {parts.max() + 1:,} parts that share no grader; one has "
            f"{listed(self.fit.items[parts == parts.max()], 4)}. "
        )
        if self.solution is None:
            note += "Nothing says which part is better"
        else:
            note += "One part's marks may be higher only because its graders are kinder"
        if self._is_by_quota:
            note += ", so no grade that depends on that is called sure"
        note += ". If they are separate classes, name their column with by= (--by)."
        return note + " Staff marks in each part also link them." * (self.solution is not None)


def check_scheme(scheme: Scheme | None, *, has_marks: bool) -> None:
    if not has_marks and (scheme is None or not scheme.is_by_quota):
        raise ValueError(
            "Rankings, and models other than Marks, give an order and no marks. Give each grade's "
            "percentage with grades= (--grades), as in A=5,B=20,C=50,D=25."
        )


def chance_columns(scheme: Scheme | None) -> list[str]:
    return [] if scheme is None else [f"p_{name}" for name in scheme.names]


def _chances_of_thresholds(solution: Solution, scheme: Scheme, decimals: int) -> Array:
    """By grade and submission, the chance of that grade or a better one."""
    rounding = 0.5 / 10**decimals
    return np.array([solution.chances_of_reaching(mark, rounding) for mark in scheme.values])


def _with_parts_anywhere(sample: RankSample, parts: Array) -> RankSample:
    """The draws with the parts of the class one above another, in a new order each time."""
    if not parts.any():
        return sample
    # Each order comes with its reverse, so two parts are each on top exactly half of the time.
    random = np.random.default_rng(0)
    ranks = np.empty_like(sample.ranks)
    heights = np.arange(parts.max() + 1)
    for number, drawn in enumerate(sample.ranks):
        heights = -heights if number % 2 else random.permutation(len(heights))
        ranks[number] = ranks_of_scores(heights[parts] * (len(parts) + 1) - drawn)
    return RankSample(ranks, sample.weights)
