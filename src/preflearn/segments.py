"""Segments of a survey side by side, with the probability of each difference."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Preferences, Rankings, tables
from preflearn.data.labels import positions
from preflearn.deadline import INTERRUPTED, Deadline
from preflearn.display import charts
from preflearn.display.escapes import plain
from preflearn.display.overview import Overview, Presentable, Table
from preflearn.display.respondents import Respondents
from preflearn.errors import DataError, NotConverged, counted, listed, quoted, suggestion
from preflearn.files import FilePath
from preflearn.inference import Settings, seed_or_random
from preflearn.limits import check_limit
from preflearn.models.base import BayesianModel
from preflearn.models.choice import choose_model
from preflearn.results import Fit
from preflearn.results.plots import MOST_ITEMS
from preflearn.results.ranks import RankSample

MAX_SEGMENTS = 30
_LIKELY = 0.9


class Segments(Presentable):
    """One fit for everyone, and one for each segment.

    Attributes:
        fit: The fit to all the data.
        fits: Each segment's fit, by its label.
    """

    def __init__(self, by: str, fit: Fit, fits: Mapping[Any, Fit], notes: tuple[str, ...]) -> None:
        self.by, self.fit, self.fits, self.notes = by, fit, dict(fits), notes
        self.converged = all(each.converged for each in [fit, *fits.values()])

    def ranks(self) -> pd.DataFrame:
        """Each item's mean rank in each segment, with the items in their overall order."""
        columns = [fit.consensus()["mean_rank"] for fit in self.fits.values()]
        table = pd.concat(columns, axis=1).reindex(self.fit.consensus().index)
        return table.set_axis(pd.Index(self.fits, name=self.by, tupleize_cols=False), axis=1)

    def differences(self) -> pd.DataFrame:
        """For each item and each two segments, how its place differs; surest differences first.

        `higher`, `same` and `lower` are the probabilities that the item's rank in `segment` is
        better than, equal to and worse than in `other`. `places` is the mean gain in rank.
        """
        samples = {label: fit.rank_sample() for label, fit in self.fits.items()}
        items, parts = self.fit.items, []
        for one, other in combinations(samples, 2):
            first, second = samples[one], samples[other]
            higher, same = _higher_and_same(first, second)
            places = second.mean(second.ranks) - first.mean(first.ranks)
            lower, ahead = np.clip(1 - higher - same, 0, 1), places >= 0
            columns = {
                "item": items,
                "segment": [one if each else other for each in ahead],
                "other": [other if each else one for each in ahead],
                "places": np.abs(places),
                "higher": np.where(ahead, higher, lower),
                "same": same,
                "lower": np.where(ahead, lower, higher),
            }
            parts.append(pd.DataFrame(columns))
        table = pd.concat(parts).sort_values(["higher", "places"], ascending=False, kind="stable")
        return table.reset_index(drop=True)

    def overview(self) -> Overview:
        whole, differences = self.fit.overview(), self.differences()
        chances = ("higher", "same", "lower")
        likely = differences[differences["higher"] >= _LIKELY]
        sizes = {plain(label): fit.data.describe() for label, fit in self.fits.items()}
        sections = [
            Table("ranks", self.ranks(), "Each item's mean rank in each segment (1 is best):"),
            Table("segments", pd.Series(sizes, name="data").rename_axis("segment").to_frame()),
            Table("differences", differences, probabilities=chances, shown=False),
            Table("consensus", self.fit.consensus(), shown=False),
        ]
        notes = whole.notes + self.notes
        if len(likely):
            caption = "The chance that an item is placed higher in one segment than in another:"
            sections.insert(2, Table("likely_differences", likely, caption, chances))
            if len(differences) > 20:
                notes += (f"Of {len(differences):,} differences, a few may look likely by chance.",)
        else:
            notes += (f"No difference between segments has a chance of {_LIKELY:.0%} or more.",)
        unsettled = [label for label, fit in self.fits.items() if not fit.converged]
        verdict = "Converged in every segment." if self.fit.converged else whole.verdict
        if unsettled:
            verdict = f"NOT converged in {listed(unsettled)}."
            notes += (f"Do not rely on {listed(unsettled)}: the calculation had not settled.",)
        facts = whole.facts | {"by": self.by, "converged": self.converged}
        title = f"{whole.title}, by {self.by}"
        return Overview(title, whole.subject, tuple(sections), verdict, notes, facts)

    def main_figure(self, *, people: bool = False) -> Any:
        return self.plot(people=people)

    def respondents(self) -> Respondents:
        return self.fit.respondents()

    def overview_to_share(self, people: bool) -> Overview:
        if people:
            return self.overview()
        return self._by_number().overview().without_labels(self.respondents())

    def plot(self, ax: Any = None, *, people: bool = False) -> Any:
        """Each item's mean rank and 95% interval in each segment."""
        fits = self.fits if people else self._by_number().fits
        items, columns = self.fit.consensus().index[:MOST_ITEMS], ["mean_rank", "low", "high"]
        each = {label: fit.consensus().loc[items, columns] for label, fit in fits.items()}
        return charts.intervals(each, f"Mean rank and 95% interval, by {self.by}", None, ax)

    def report(self, path: FilePath, title: str | None = None, *, people: bool = False) -> None:
        """Write the report of the whole fit, with the segments in it."""
        from preflearn.display.report import write_report

        write_report(self.fit, path, title, segments=self.overview_to_share(people), people=people)

    def _by_number(self) -> "Segments":
        """These segments, with numbers in place of their labels if each is one respondent."""
        for label, fit in self.fits.items():
            if fit.data.parts[0].anonymous or list(map(str, fit.data.assessors)) != [str(label)]:
                return self
        numbers = self.respondents().numbers(positions(self.fit.data.assessors, self.fits))
        fits = dict(zip(numbers, self.fits.values(), strict=True))
        return Segments(self.by, self.fit, fits, self.notes)


def fit_segments(
    data: Preferences, by: Any, model: Any = None, *, seed: int | None = None, **settings: Any
) -> Segments:
    """Fit each segment of the data on its own, and compare them.

    Args:
        by: The name of a covariate, or a value for each row. Rows with none are in no segment.
        model: A Bayesian model; by default the one that `choose_model` gives.
        seed, settings: As for `fit`. `max_seconds` is for all the fits together.

    Raises:
        NotConverged: If any fit does not converge. Its `fit` is the `Segments`.
    """
    model = choose_model(data).model if model is None else model
    if not isinstance(model, BayesianModel):
        raise ValueError(f"Segments are compared by their posteriors, and {model!r} has none.")
    name, column = _segment_column(data, by)
    answered = data.counts * (data.lengths if isinstance(data, Rankings) else 1) > 0
    given = answered & (column.notna() & (column.astype(str).str.strip() != "")).to_numpy()
    codes, labels = pd.factorize(column.where(given), sort=True)
    if len(labels) < 2:
        raise DataError(f"{quoted(name)} has {counted(len(labels), 'value')}; segments need two.")
    check_limit(f"values of {quoted(name)}", len(labels), MAX_SEGMENTS, "Merge them into fewer.")
    left_out = int((answered & ~given).sum())
    notes = (f"{counted(left_out, 'row')} with no {name} went into no segment.",) * (left_out > 0)
    seed = seed_or_random(seed)
    fits = []
    deadline = Deadline(Settings(seed, **settings).max_seconds)
    # Open-ended data keep all their items, so that every segment ranks the same ones.
    for number, rows in enumerate([data, *(data.take(codes == i) for i in range(len(labels)))]):
        try:
            fits.append(deadline.call(model.fit, rows, seed=seed + number, **settings))
        except NotConverged as error:
            fits.append(error.fit)
            if error.fit.run.stopped == INTERRUPTED:
                deadline.stop()
        except ValueError as error:
            if not number:
                raise
            raise DataError(
                f"In the segment {quoted(labels[number - 1])} of {quoted(name)}, which has "
                f"{counted(len(rows), 'row')}: {error} Merge that segment with another, or empty "
                "its cells to leave it out."
            ) from None
    for label, fit in zip(labels, fits[1:], strict=True):
        notes += tuple(f"In {quoted(label)}: {n}" for n in fit.notes if n not in fits[0].notes)
    segments = Segments(name, fits[0], dict(zip(labels, fits[1:], strict=True)), notes)
    if not segments.converged:
        raise NotConverged(segments.overview().verdict, segments)
    return segments


def _segment_column(data: Preferences, by: Any) -> tuple[str, pd.Series]:
    if not isinstance(data, Preferences):
        raise DataError("Segments need one kind of data, such as one Rankings.")
    if not isinstance(by, str):
        return str(getattr(by, "name", None) or "segment"), tables.beside(by, "by", len(data))
    columns = {} if data.covariates is None else dict(data.covariates.items())
    columns |= {} if data.time is None else {"time": data.time}
    columns |= {} if data.anonymous else {"assessor": data.assessors[data.assessor_codes]}
    words = by.strip().casefold()
    found = (
        [name for name in columns if name == by]
        or [name for name in columns if str(name).strip().casefold() == words]
        or [name for name in columns if words in str(name).casefold()]
    )
    if len(found) == 1:
        return str(found[0]), pd.Series(columns[found[0]])
    if found:
        raise DataError(f"{quoted(by)} could be any of {listed(found)}. Give the whole name.")
    others = f"There are {listed(columns, 12)}." if columns else "There is no further column."
    raise DataError(
        f"There is no column {quoted(by)}. {others}{suggestion(by, columns)}"
        + data.advice_on_missing_column
    )


def _higher_and_same(first: RankSample, second: RankSample) -> Array:
    """For each item, from every pair of a draw of one sample and a draw of the other."""
    weights = second.weights
    weights = np.full(len(second.ranks), 1 / len(second.ranks)) if weights is None else weights
    chances = np.empty((2, first.ranks.shape[1]))
    for item, (own, others) in enumerate(zip(first.ranks.T, second.ranks.T, strict=True)):
        order = np.argsort(others, kind="stable")
        below = np.append(0, np.cumsum(weights[order]))
        better, equal = (below[np.searchsorted(others[order], own, side)] for side in _SIDES)
        chances[:, item] = first.mean(1 - equal), first.mean(equal - better)
    return np.clip(chances, 0, 1)


_SIDES: tuple[Any, Any] = ("left", "right")
