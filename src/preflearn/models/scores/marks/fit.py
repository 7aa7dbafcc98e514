"""The answers from a posterior of marks."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from preflearn.data import Dataset, Preferences
from preflearn.display.overview import Overview
from preflearn.display.table import Section, Table
from preflearn.models.scores.marks.evidence import author_column
from preflearn.models.scores.marks.posterior import MarkPosterior
from preflearn.models.scores.marks.solution import Solution
from preflearn.results import Fit


class MarkFit(Fit):
    """A mark for each submission, and what is known of each grader. No seed changes these."""

    posterior: MarkPosterior

    @cached_property
    def solution(self) -> Solution:
        return self.posterior.solution

    def marks(self) -> pd.DataFrame:
        """The submissions, best first: the `mark`, and its 95% interval `mark_low` to `mark_high`.

        Without staff marks, it is the mark that a careful grader of average strictness would give.
        """
        table = pd.DataFrame(self.solution.marks(), self.items)
        return table.sort_values("mark", ascending=False, kind="stable")

    def judges(self) -> pd.DataFrame:
        """The graders, least reliable first. Each figure is shrunk toward the other graders'.

        `reliability` is the share of the variance of her marks that is merit, from 0 to 1. `bias`
        (`bias_low` to `bias_high`) is how much higher she marks than the others, and `noise` her
        typical error besides. `lazy` is the chance that her `marks` ignore the work.
        """
        table = self.solution.judges.set_axis(self.data.assessors)
        return table.sort_values("reliability", kind="stable")

    def overview(self) -> Overview:
        overview = super().overview()
        consensus, *others = overview.tables
        estimates = pd.Series(self.solution.parameters, name="value").rename_axis("quantity")
        tables = (
            replace(consensus, frame=consensus.frame.join(self.marks())),
            Table("estimates", estimates.to_frame(), section=Section.MODEL),
            *others,
        )
        return replace(overview, tables=tables)

    def columns_used(self, part: Preferences) -> set[Hashable]:
        return super().columns_used(part) | ({author_column(part)} - {None})

    def saved_state(self) -> dict[str, Any]:
        return super().saved_state() | {"solution": vars(self.solution)}

    @classmethod
    def from_saved_state(cls, model: Any, data: Dataset, state: dict[str, Any]) -> Self:
        fit = super().from_saved_state(model, data, state)
        fit.solution = Solution(**state["solution"])
        return fit
