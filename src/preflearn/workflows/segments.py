"""Segments of a survey side by side, and the differences between them that hold."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Clicks, Dataset, Preferences, Rankings, Ratings
from preflearn.data.labels import positions
from preflearn.data.units import units_note
from preflearn.deadline import Deadline
from preflearn.display import charts
from preflearn.display.escapes import plain
from preflearn.display.figures import Panels
from preflearn.display.overview import Overview, Presentable
from preflearn.display.respondents import Respondents
from preflearn.display.table import Table
from preflearn.errors import DataError, NotConverged, counted, listed, quoted
from preflearn.files import FilePath
from preflearn.inference import Settings, seed_or_random
from preflearn.inference.settings import Changes
from preflearn.limits import check_limit
from preflearn.models.base import BayesianModel, UnitAwareModel
from preflearn.models.choice import choose_model
from preflearn.models.model_free.contrasts import CLEAR, Contrast, contrasts, holm
from preflearn.results import Fit
from preflearn.results.plots import USUAL_ITEMS
from preflearn.results.ranks import RankSample
from preflearn.results.study import StudyFit
from preflearn.results.study.segments import tables_by_segment
from preflearn.workflows import several

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_SEGMENTS = 30
# Rankings that are compared pair by pair.
_PAIRED = ("unseen", "gaps")
_CHANCES = ("higher", "same", "lower")


class Segments(Presentable):
    """One fit for everyone, and one for each segment.

    Attributes:
        fit: The fit to all the data.
        fits: Each segment's fit, by its label.
    """

    tag = "segments"

    def __init__(
        self, by: str, fit: Fit, fits: Mapping[Hashable, Fit], notes: tuple[str, ...]
    ) -> None:
        self.by = by
        self.fit = fit
        self.fits = dict(fits)
        self.notes = notes
        self.converged = all(each.converged for each in [fit, *fits.values()])

    def ranks(self) -> pd.DataFrame:
        """Each item's mean rank in each segment, with the items in their overall order."""
        columns = [fit.consensus()["mean_rank"] for fit in self.fits.values()]
        table = pd.concat(columns, axis=1).reindex(self.fit.consensus().index)
        return table.set_axis(pd.Index(self.fits, name=self.by, tupleize_cols=False), axis=1)

    def differences(self) -> pd.DataFrame:
        """For each item and each two segments, how its place differs; surest differences first.

        `clear` says whether the difference holds, allowing for how many were looked at. It rests
        on people's own answers: `gap` is how much better those in `segment` treat the item than
        those in `other`, and `p_value` is that of the gap, corrected for their number.

        `higher`, `same` and `lower` are the probabilities that the item's rank in `segment` is
        better than, equal to and worse than in `other`. `places` is the mean gain in rank.
        """
        return self._differences.copy()

    @cached_property
    def _contrasts(self) -> dict[tuple[int, int], Contrast]:
        """They may rest on columns that no saved fit stores, so they are saved and handed on."""
        parts = Dataset([fit.data for fit in self.fits.values()], self.fit.items)
        return contrasts(parts.with_errors_by(self.fit.data.errors_by))

    def _with_fits(self, whole: Fit, fits: Mapping[Hashable, Fit]) -> Self:
        """Other fits of the same data."""
        segments = type(self)(self.by, whole, fits, self.notes)
        segments._contrasts = self._contrasts
        return segments

    @cached_property
    def _differences(self) -> pd.DataFrame:
        labels = list(self.fits)
        table = pd.concat(
            self._between(labels[one], labels[other], contrast)
            for (one, other), contrast in self._contrasts.items()
        )
        table["p_value"] = holm(table["p_value"].to_numpy())
        table["clear"] = table["p_value"] < CLEAR
        keys = ["p_value", "higher", "places"]
        table = table.sort_values(keys, ascending=[True, False, False], ignore_index=True)
        # Part-worths have no ranks.
        return table.drop(columns=["places", *_CHANCES]) if self.fit.data.attributes else table

    def overview(self) -> Overview:
        whole = self.fit.overview()
        differences = self.differences()
        clear = differences.loc[differences["clear"], ["item", "segment", "other", "gap"]]
        sizes = {plain(label): fit.data.describe() for label, fit in self.fits.items()}
        sections = [
            *self._side_by_side(),
            Table("segments", pd.Series(sizes, name="data").rename_axis("segment").to_frame()),
        ]
        notes = [*whole.notes, *self.notes]
        if len(clear):
            unit = _unit_of_gaps(self.fit.data)
            caption = (
                "Clear differences. The gap is how much better the segment treats the item, in"
            )
            if self._studies:
                caption += f" {unit}:"
            else:
                caption += f" {unit}; places are those in its overall order:"
                clear["places"] = differences["places"]
            sections.append(Table("likely_differences", clear, caption))
        sections.append(Table("differences", differences, probabilities=_CHANCES, shown=False))
        if not self.fit.data.attributes:
            sections.append(Table("consensus", self.fit.consensus(), shown=False))
        sections += [table for table in whole.tables if table.by_respondent]
        if unsettled := self._unsettled:
            notes.append(f"Do not rely on {listed(unsettled)}: the calculation had not settled.")
        facts = whole.facts | {"by": self.by, "converged": self.converged}
        title = f"{whole.title}, by {self.by}"
        verdict = self.verdict
        if clear.empty:
            verdict = f"No difference between the segments is clear. {verdict}"
        return Overview(title, whole.subject, tuple(sections), verdict, tuple(notes), facts)

    @property
    def verdict(self) -> str:
        """The line on convergence."""
        if self._unsettled:
            return f"NOT converged in {listed(self._unsettled)}."
        if not self.fit.converged:
            return self.fit.convergence.describe()
        return "Converged in every segment."

    def overview_to_share(self, people: bool) -> Overview:
        if people:
            return self.overview()
        return self._by_number().overview().without_labels(self.respondents())

    def respondents(self) -> Respondents:
        return self.fit.respondents()

    def plot(self, ax: Panels = None, *, people: bool = False) -> "Figure":
        """Each item's mean rank and 95% interval in each segment."""
        named = self if people else self._by_number()
        if studies := named._studies:
            order = next(iter(studies.values())).leading_table().head(USUAL_ITEMS)
            title = f"{order.columns[0].capitalize()} and 95% interval, by {self.by}"
            each = {
                label: 100 * fit.leading_table().loc[order.index] for label, fit in studies.items()
            }
            return charts.intervals(each, title, "Percent", ax)
        fits = named.fits
        items = self.fit.consensus().index[:USUAL_ITEMS]
        intervals = {
            label: fit.consensus().loc[items, ["mean_rank", "low", "high"]]
            for label, fit in fits.items()
        }
        return charts.intervals(intervals, f"Mean rank and 95% interval, by {self.by}", ax=ax)

    def main_figure(self, *, people: bool = False) -> "Figure":
        return self.plot(people=people)

    def report(self, path: FilePath, title: str | None = None, *, people: bool = False) -> None:
        """Write the report of the whole fit, with the segments in it."""
        self.fit.report(path, title, segments=self.overview_to_share(people), people=people)

    def resume(self, **settings: Unpack[Changes]) -> Self:
        """Go on sampling every fit, as `Fit.resume` does."""
        whole, *each = several.resumed([self.fit, *self.fits.values()], settings)
        segments = self._with_fits(whole, dict(zip(self.fits, each, strict=True)))
        if not segments.converged:
            raise NotConverged(segments.verdict, segments)
        return segments

    def save(self, path: FilePath, *, keep: Iterable[Hashable] = ()) -> None:
        """Write every fit to one file, which `preflearn.load` opens."""
        state = {
            "by": self.by,
            "segments": list(self.fits),
            "notes": self.notes,
            "contrasts": [[*pair, *contrast] for pair, contrast in self._contrasts.items()],
        }
        several.save(path, self.tag, [self.fit, *self.fits.values()], state, keep)

    @classmethod
    def from_saved_state(cls, fits: list[Fit], state: dict[str, Any]) -> Self:
        whole, *each = fits
        by_label = dict(zip(state["segments"], each, strict=True))
        segments = cls(state["by"], whole, by_label, state["notes"])
        segments._contrasts = {
            (one, other): Contrast(gaps, p_values)
            for one, other, gaps, p_values in state["contrasts"]
        }
        return segments

    @property
    def _unsettled(self) -> list[Hashable]:
        return [label for label, fit in self.fits.items() if not fit.converged]

    @property
    def _studies(self) -> dict[Hashable, StudyFit]:
        """`fits` if they are of a best-worst or conjoint study, and otherwise empty."""
        if not isinstance(self.fit, StudyFit) or not self.fit.is_study:
            return {}
        return {label: fit for label, fit in self.fits.items() if isinstance(fit, StudyFit)}

    def _side_by_side(self) -> list[Table]:
        if isinstance(self.fit, StudyFit) and self._studies:
            return tables_by_segment(self.fit, self._studies, self.by)
        caption = "Each item's likely rank in each segment's order (1 is best):"
        return [Table("ranks", self.ranks(), caption)]

    def _between(self, one: Hashable, other: Hashable, contrast: Contrast) -> pd.DataFrame:
        """The differences of two segments. For each item, the one that favours it comes first."""
        first = self.fits[one].rank_sample()
        second = self.fits[other].rank_sample()
        higher, same = _higher_and_same(first, second)
        lower = np.clip(1 - higher - same, 0, 1)
        gain = second.mean(second.ranks) - first.mean(first.ranks)
        is_ahead = np.where(contrast.p_values < CLEAR, contrast.gaps, gain) >= 0
        columns = {
            "item": self.fit.items,
            "segment": [one if ahead else other for ahead in is_ahead],
            "other": [other if ahead else one for ahead in is_ahead],
            "places": np.where(is_ahead, gain, 0 - gain),
            "higher": np.where(is_ahead, higher, lower),
            "same": same,
            "lower": np.where(is_ahead, lower, higher),
            "gap": np.where(is_ahead, contrast.gaps, 0 - contrast.gaps),
            "p_value": contrast.p_values,
        }
        return pd.DataFrame(columns)

    def _by_number(self) -> "Segments":
        """These segments, with numbers in place of their labels if each is one respondent's."""
        for label, fit in self.fits.items():
            if fit.data.parts[0].anonymous or list(map(str, fit.data.assessors)) != [str(label)]:
                return self
        numbers = self.respondents().numbers(positions(self.fit.data.assessors, self.fits))
        fits = dict(zip(numbers, self.fits.values(), strict=True))
        return self._with_fits(self.fit, fits)


def fit_segments(
    data: Preferences | Dataset,
    by: str | Iterable[Hashable],
    model: object = None,
    *,
    seed: int | None = None,
    errors_by: Iterable[Hashable] | Hashable | None = None,
    **settings: Any,
) -> Segments:
    """Fit each segment of the data on its own, and compare them.

    Args:
        by: The name of a covariate, or a value for each row. Rows with none are in no segment.
        model: A Bayesian model; by default the one that `choose_model` gives.
        errors_by: The columns whose rows are not independent, as for `preflearn.fit`.
        seed, settings: As for `fit`. `max_seconds` is for all the fits together.

    Raises:
        NotConverged: If any fit does not converge. Its `fit` is the `Segments`.
    """
    if isinstance(data, Dataset) and len(data.parts) == 1:
        data = data.parts[0]
    if not isinstance(data, Preferences):
        raise DataError("Segments need one kind of data, such as one Rankings.")
    if Dataset(data).has_teams:
        raise DataError("Segments cannot be compared on teams. Fit each segment's rows apart.")
    model = choose_model(data).model if model is None else model
    if not isinstance(model, BayesianModel):
        raise ValueError(f"Segments are compared by their posteriors, and {model!r} has none.")
    given = several.rows_to_group(data, by)
    name, column = several.column_of_groups(given, by, "segment")
    answered = given.row_weights > 0
    if isinstance(given, Rankings):
        answered &= given.lengths > 0
    has_value = several.are_filled(column).to_numpy()
    codes = np.full(len(given), -1)
    placed = answered & has_value
    codes[placed], labels = pd.factorize(column[placed], sort=True)
    if len(labels) < 2:
        raise DataError(f"{quoted(name)} has {counted(len(labels), 'value')}; segments need two.")
    check_limit(f"values of {quoted(name)}", len(labels), MAX_SEGMENTS, "Merge them into fewer.")
    notes = []
    if left_out := int((answered & ~has_value).sum()):
        notes.append(f"{counted(left_out, 'row')} with no {name} went into no segment.")

    seed = seed_or_random(seed)
    limit = Settings(seed, **settings).max_seconds
    deadline = Deadline(limit)
    # The segments together have as many rows as the whole, so it may take half of the time.
    with deadline.applied():
        half = Deadline(deadline.remaining / 2, stated=limit)
    whole = _fit_until(half, model, data, errors_by, seed, settings)
    if half.stopped:
        deadline.stop()
    fits = {}
    for code, label in enumerate(labels):
        # Open-ended data keep all their items, so that every segment ranks the same ones.
        rows = given.take(codes == code)
        if isinstance(rows, Ratings):
            rows.merge_repeats()
        try:
            fits[label] = _fit_until(deadline, model, rows, errors_by, seed + 1 + code, settings)
        except ValueError as error:
            raise DataError(
                f"In the segment {quoted(label)} of {quoted(name)}, which has "
                f"{counted(len(rows), 'row')}: {error} Merge that segment with another, or empty "
                "its cells to leave it out."
            ) from None
        notes += [
            f"In {quoted(label)}: {note}"
            for note in fits[label].notes
            if note not in whole.notes and note != units_note(fits[label].posterior.units)
        ]
    segments = Segments(name, whole, fits, tuple(notes))
    if not segments.converged:
        raise NotConverged(segments.verdict, segments)
    return segments


def _fit_until(
    deadline: Deadline,
    model: BayesianModel[Fit],
    rows: Preferences,
    errors_by: Iterable[Hashable] | Hashable | None,
    seed: int,
    settings: Mapping[str, Any],
) -> Fit:
    # Any model's data carry `errors_by`, since the test of the differences needs it.
    data = Dataset(rows).with_errors_by(errors_by)
    if isinstance(model, UnitAwareModel):
        settings = {**settings, "errors_by": errors_by}
    return several.fit_until(deadline, lambda: model.fit(data, seed=seed, **settings))


def _unit_of_gaps(data: Dataset) -> str:
    part = data.parts[0]
    if data.attributes:
        return "how often it is picked (for an amount, with one sd more of it)"
    if isinstance(part, Ratings):
        return "points of rating"
    if not isinstance(part, Clicks) and (
        not isinstance(part, Rankings) or part.unranked in _PAIRED
    ):
        return "its share of wins"
    return "places of people's own rankings"


def _higher_and_same(first: RankSample, second: RankSample) -> tuple[Array, Array]:
    """For each item, the chances that a draw of `first` ranks it better than one of `second`,
    and the same."""
    n_draws, n_items = second.ranks.shape
    weights = np.full(n_draws, 1 / n_draws) if second.weights is None else second.weights
    higher = np.empty(n_items)
    same = np.empty(n_items)
    for item in range(n_items):
        order = np.argsort(second.ranks[:, item], kind="stable")
        others = second.ranks[order, item]
        cumulative = np.append(0, np.cumsum(weights[order]))
        own = first.ranks[:, item]
        other_is_better = cumulative[np.searchsorted(others, own, side="left")]
        other_is_no_worse = cumulative[np.searchsorted(others, own, side="right")]
        higher[item] = first.mean(1 - other_is_no_worse)
        same[item] = first.mean(other_is_no_worse - other_is_better)
    return np.clip(higher, 0, 1), np.clip(same, 0, 1)
