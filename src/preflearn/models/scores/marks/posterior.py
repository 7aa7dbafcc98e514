"""The posterior of the marks, and independent draws from it."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.errors import counted
from preflearn.inference import Draws
from preflearn.models.model_free.base import IndependentSampler
from preflearn.models.scores.marks.anchors import located
from preflearn.models.scores.marks.evidence import Evidence
from preflearn.models.scores.marks.scale import Scale
from preflearn.models.scores.marks.solution import Solution
from preflearn.results import Posterior
from preflearn.results.ranks import ranks_of_scores

if TYPE_CHECKING:
    from preflearn.models.scores.marks.model import Marks

# Among equal staff marks, the peers' opinion decides the order. This much of it counts.
_TIE_BREAK = 1e-4
# In lengths of the scale: full marks from staff rank above any that the peers suggest.
_BEYOND_THE_ENDS = 100


class MarkPosterior(Posterior):
    """Its `solution` gives the marks, and its draws are only their order."""

    model: "Marks"

    @cached_property
    def evidence(self) -> Evidence:
        scale = None if self.model.scale is None else Scale(*self.model.scale)
        return Evidence(self.data, scale, self.model.self_marks)

    @cached_property
    def anchors(self) -> pd.Series:
        """Staff marks by the submission's position."""
        if self.model.anchors is None:
            return pd.Series(dtype=float)
        return located(self.model.anchors, self.data.items, self.evidence.scale)

    @cached_property
    def solution(self) -> Solution:
        """That of the latest sampler, even if its set-up was cut short."""
        return Solution.of(self.evidence, self.anchors)

    @cached_property
    def title(self) -> str:
        title = f"Marks from {self.evidence.scale}, allowing for each grader's bias and care"
        if len(self.anchors):
            title += f", on the scale of {counted(len(self.anchors), 'staff mark')}"
        return title

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return tuple(self.evidence.notes)

    def new_sampler(self) -> "MarkSampler":
        self.solution = Solution.of(self.evidence, self.anchors)
        return MarkSampler(self.solution)


class MarkSampler(IndependentSampler):
    def __init__(self, solution: Solution) -> None:
        self._scale = solution.scale
        self._staff = solution.staff[solution.is_anchored]
        self._anchored = np.flatnonzero(solution.is_anchored)
        self._means = solution.means
        self._own_sds = solution.own_sds
        self._loadings = solution.loadings
        self.step_seconds = 1e-6 + 2e-7 * len(self._means)
        self.draw_bytes = 4 * len(self._means)

    def draw(self, random: np.random.Generator, stream: Array, draws: int) -> Draws:
        merits = random.standard_normal((draws, len(self._means)))
        merits *= self._own_sds
        merits += self._means
        for loadings in self._loadings:
            merits += random.standard_normal((draws, 1)) * loadings
        sides = (self._staff >= self._scale.top) * 1.0 - (self._staff <= self._scale.bottom)
        pinned = self._staff + _BEYOND_THE_ENDS * self._scale.length * sides
        merits[:, self._anchored] = pinned + _TIE_BREAK * (merits[:, self._anchored] - self._staff)
        return {"consensus": ranks_of_scores(merits)}
