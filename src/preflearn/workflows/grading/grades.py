"""The grades of one class or of several, as a teacher gets them."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack

import pandas as pd

from preflearn.data import Data
from preflearn.display import charts
from preflearn.display.overview import Overview, Presentable
from preflearn.display.respondents import Respondents
from preflearn.errors import NotConverged, check_positive, check_whole, listed
from preflearn.files import FilePath
from preflearn.inference.settings import Changes
from preflearn.results import Fit
from preflearn.results.plots import USUAL_ITEMS
from preflearn.results.result import Result
from preflearn.workflows import several
from preflearn.workflows.grading import advice, page
from preflearn.workflows.grading.one_class import GradedClass, chance_columns
from preflearn.workflows.grading.schemes import Scheme

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_SURE = 0.6


class Grades(Presentable):
    """What `grade` gives. With `by`, every table begins with the column `class`.

    Attributes:
        fits: Each class's fit, by its label. The only class has the label None.
        scheme: None for marks without grades.
    """

    tag = "grades"

    def __init__(
        self,
        fits: Mapping[Hashable, Result],
        scheme: Scheme | None,
        sure: float = DEFAULT_SURE,
        by: str | None = None,
        notes: tuple[str, ...] = (),
    ) -> None:
        check_sure(sure)
        self.classes = {label: GradedClass(fit, scheme, sure) for label, fit in fits.items()}
        self.fits = {label: graded.fit for label, graded in self.classes.items()}
        self.scheme = scheme
        self.sure = sure
        self.by = by
        self.notes = notes
        self.converged = all(fit.converged for fit in self.fits.values())

    @property
    def fit(self) -> Fit:
        """The posterior of the only class."""
        if self.by is not None:
            raise ValueError(f"Each class has a fit of its own: {listed(self.fits)}. See fits.")
        return self.fits[None]

    def table(self) -> pd.DataFrame:
        """The submissions, best first. One that nobody marked or compared comes last, ungraded.

        Columns: `rank`; `grade`, its `probability`, whether that is `borderline`, the likeliest
        other grade (`alternative`), and `p_A` and so on for every grade; how many `graders` it had.
        Marks add the `mark` with its 95% interval `mark_low` to `mark_high`, the peers' `marks`
        and any `staff_mark`. Rankings add its `places`.
        """
        return self.joined(lambda graded: graded.table)

    def probabilities(self) -> pd.DataFrame:
        """The probability of each grade (columns) for each submission (rows, best first)."""
        scheme = self._required_scheme()
        return self.table()[chance_columns(scheme)].set_axis(scheme.names, axis=1)

    def borderline(self) -> pd.DataFrame:
        """The rows of `table` whose grade has a probability below `sure`, least sure first."""
        self._required_scheme()
        table = self.table()
        rows = table[table["borderline"]].drop(columns="borderline")
        return rows.sort_values("probability", kind="stable", na_position="first")

    def to_check(self, count: int | None = None) -> pd.DataFrame:
        """The submissions that staff should mark next, the most pressing first, and `why`.

        Args:
            count: How many in each class. By default a tenth, from 5 to 20, and no sure grade.
        """
        if count is not None:
            check_whole("count", count)
        return self.joined(partial(advice.to_check, count=count))

    def graders(self) -> pd.DataFrame:
        """The graders, with those who disagree most with everyone else first.

        Of a grader's `pairs` of submissions, `agreement` is the share that the other graders of
        those submissions put in the same order. Guessing gives about a half. Marks add the
        columns of `fit.judges()`.
        """
        return self.joined(lambda graded: graded.graders)

    def judges(self) -> pd.DataFrame:
        """The same as `graders`."""
        return self.graders()

    def joined(self, table_of: Callable[[GradedClass], pd.DataFrame]) -> pd.DataFrame:
        """A table of each class, one below another."""
        tables = []
        for label, graded in self.classes.items():
            tables.append(table_of(graded).copy())
            if self.by is not None:
                tables[-1].insert(0, "class", [label] * len(tables[-1]))
        return pd.concat([table for table in tables if len(table)] or tables[:1])

    def overview(self) -> Overview:
        return page.overview(self)

    def overview_to_share(self, people: bool) -> Overview:
        """Grading is about people, so the graders keep their labels."""
        return self.overview()

    def respondents(self) -> Respondents:
        return next(iter(self.fits.values())).respondents()

    def main_figure(self, *, people: bool = True) -> "Figure":
        table = self.table()
        if "mark" not in table:
            return self.fit.main_figure() if self.by is None else self._ranks_in_classes()
        if self.by is not None:
            table.index = table["class"].astype(str) + ": " + table.index.astype(str)
        marks = table[["mark", "mark_low", "mark_high"]].dropna().head(USUAL_ITEMS)
        return charts.intervals({"": marks}, "Mark and 95% interval", "Mark")

    def _ranks_in_classes(self) -> "Figure":
        ranks = pd.concat(
            fit.consensus().add_prefix(f"{label}: ", axis=0) for label, fit in self.fits.items()
        )
        shown = ranks[["mean_rank", "low", "high"]].head(USUAL_ITEMS)
        return charts.intervals({"": shown}, "Mean rank in the class, and 95% interval")

    def report(self, path: FilePath, title: str | None = None, *, people: bool = True) -> None:
        """Write one self-contained HTML page. It names the graders, whatever `people` says."""
        page.write(self, path, title or "Peer grading")

    def resume(self, **settings: Unpack[Changes]) -> Self:
        """Go on sampling every class's fit, as `Fit.resume` does."""
        resumed = several.resumed(list(self.fits.values()), settings)
        return self.with_fits(resumed).unless_unconverged()

    def update(self, more_data: Data, **settings: Unpack[Changes]) -> Self:
        """The grades of one class once late marks or rankings are added, as by `Fit.update`."""
        return self.with_fits([self.fit.update(more_data, **settings)])

    def with_fits(self, fits: Iterable[Result]) -> Self:
        by_class = dict(zip(self.fits, fits, strict=True))
        return type(self)(by_class, self.scheme, self.sure, self.by, self.notes)

    def unless_unconverged(self) -> Self:
        if not self.converged:
            raise NotConverged(page.verdict(self), self)
        return self

    def save(self, path: FilePath, *, keep: Iterable[Hashable] = ()) -> None:
        """Write the grades and their fits to one file, which `preflearn.load` opens."""
        state = {
            "classes": list(self.fits),
            "scheme": None if self.scheme is None else self.scheme._asdict(),
            "sure": self.sure,
            "by": self.by,
            "notes": self.notes,
        }
        several.save(path, self.tag, self.fits.values(), state, keep)

    @classmethod
    def from_saved_state(cls, fits: list[Fit], state: dict[str, Any]) -> Self:
        scheme = None if state["scheme"] is None else Scheme(**state["scheme"])
        by_class = dict(zip(state["classes"], fits, strict=True))
        return cls(by_class, scheme, state["sure"], state["by"], state["notes"])

    def _required_scheme(self) -> Scheme:
        if self.scheme is None:
            raise ValueError("These are marks without grades. Give grades= or thresholds= too.")
        return self.scheme


def check_sure(sure: float) -> None:
    check_positive("sure", sure, or_zero=True)
    if sure > 1:
        raise ValueError(f"sure is a probability, such as 0.6, and cannot be {sure}.")
