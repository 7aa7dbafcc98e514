"""The options of the model of marks."""

from dataclasses import dataclass, replace

import pandas as pd

from preflearn.data import Dataset
from preflearn.errors import counted
from preflearn.models.base import BayesianModel, Model
from preflearn.models.scores.marks.anchors import as_series
from preflearn.models.scores.marks.fit import MarkFit
from preflearn.models.scores.marks.posterior import MarkPosterior
from preflearn.models.scores.marks.scale import Scale
from preflearn.results import Estimate, Fit
from preflearn.results.checks import Claims


@dataclass(frozen=True, repr=False)
class Marks(BayesianModel[MarkFit]):
    """A mark is the work's merit + the grader's bias + her noise, rounded and clipped to the scale.

    Graders differ in bias and in noise, and a lazy one's marks ignore the work. How much they
    differ is learned from the class (after Piech et al., 2013). It takes `Ratings`, and beside
    them any rankings or comparisons, which order merit + noise. The posterior is approximated by
    expectation propagation.

    Args:
        anchors: Staff marks by submission, as a Series or a dict. They are final for those
            submissions, and put all other marks on the staff's scale.
        scale: The lowest and the highest mark possible. By default they follow from the marks.
        self_marks: Count the marks that graders gave to their own work.

    Example:
        >>> from preflearn import Ratings
        >>> rows = {"assessor": list("uuvv"), "item": list("ABBC"), "rating": [9, 6, 6, 2]}
        >>> list(Marks().fit(Ratings(rows), seed=1).marks().index)
        ['A', 'B', 'C']
    """

    anchors: pd.Series | None = None
    scale: tuple[float, float] | None = None
    self_marks: bool = False

    fit_type = MarkFit

    def __post_init__(self) -> None:
        if self.anchors is not None:
            object.__setattr__(self, "anchors", as_series(self.anchors))
        if self.scale is not None:
            object.__setattr__(self, "scale", tuple(Scale.given(self.scale)))
        if not isinstance(self.self_marks, bool):
            raise ValueError(f"self_marks must be True or False, not {self.self_marks!r}.")

    def posterior(self, data: Dataset) -> MarkPosterior:
        return MarkPosterior(self, data)

    def claims(self, result: Fit | Estimate) -> Claims:
        return Claims(has_model=False)

    def __repr__(self) -> str:
        """Staff marks are only counted."""
        call = Model.__repr__(replace(self, anchors=None))
        if self.anchors is None:
            return call
        anchors = f"anchors=<{counted(int(self.anchors.count()), 'mark')}>"
        return call.replace("(", f"({anchors}, ", 1).replace(", )", ")")
