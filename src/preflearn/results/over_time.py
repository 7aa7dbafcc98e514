"""A posterior over periods, which answers for one of them at a time."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.data import Dataset, Preferences
from preflearn.data.labels import locate, several
from preflearn.data.periods import MAX_PERIODS, PeriodLabel, Periods, clock_of
from preflearn.display.trajectories import trajectory_chart
from preflearn.errors import check_choice, check_whole
from preflearn.inference import Draws
from preflearn.limits import check_memory
from preflearn.results import Estimate, Fit
from preflearn.results.checks import Check
from preflearn.results.plots import Plots
from preflearn.results.posterior import Posterior
from preflearn.results.result import Result
from preflearn.results.views import ViewedFit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_AHEAD = 1000
# Sets the random streams of the periods apart from those of the chains.
_STREAM = 2**21
_ITEMS_PLOTTED = 5
_MOST_PLOTTED = 20
_COLUMNS_PLOTTED = {
    "score": ("score", "score_low", "score_high"),
    "rank": ("rank", "mean_rank", "low", "high"),
}


class DynamicPosterior(Posterior):
    """Its draws under the usual names, such as "consensus", are those of the latest period."""

    @cached_property
    def periods(self) -> Periods:
        return Periods.of(self.data, self.model.period)

    @cached_property
    def debuts(self) -> Array:
        """The first period in which each item has data."""
        return np.zeros(len(self.data.items), dtype=np.int64)

    @abstractmethod
    def draws_at(self, draws: Draws, position: int, stream: Array) -> Draws:
        """The draws that differ in another period. Those of both have one axis of draws."""


class OverTime(Result):
    """What posteriors and estimates of change share. A *position* is a period's number from 0."""

    posterior: DynamicPosterior

    @property
    def period(self) -> PeriodLabel:
        """The period that the answers are for."""
        return self.posterior.periods.label(self._position)

    @property
    def periods(self) -> pd.Index:
        """Every period from the first with data to the last."""
        return self.posterior.periods.labels

    @property
    def moment(self) -> str:
        """`period` in words, as the title has it."""
        periods = self.posterior.periods
        tense = "forecast for" if self._position >= periods.count else "shown for"
        return f"{tense} {periods.name(self._position)}"

    @property
    def plot(self) -> "DynamicPlots":
        """The figures: `plot.trajectories()`, and the usual ones for `period`."""
        return DynamicPlots(self)

    def main_figure(self, *, people: bool = False) -> "Figure":
        return self.plot.trajectories()

    def columns_used(self, part: Preferences) -> set[Hashable]:
        return super().columns_used(part) | {clock_of(part)}

    def at(self, period: object) -> Self:
        """The same result, answering for the period that holds a time, given all the data."""
        return self._moved(self.posterior.periods.position(period))

    def forecast(self, ahead: int = 1) -> Self:
        """The same result, answering for the period that comes `ahead` after the data's last."""
        check_whole("ahead", ahead, most=MOST_AHEAD)
        return self._moved(self._latest + ahead)

    def trajectories(self, items: Iterable[Hashable] | None = None, ahead: int = 0) -> pd.DataFrame:
        """A row for each item in each period from its first with data, and `ahead` more.

        A posterior gives `mean_rank` with its 95% interval `low` to `high`, and a score model
        `score` with `score_low` and `score_high`. An estimate gives `rank` and `score`.
        """
        check_whole("ahead", ahead, least=0, most=MOST_AHEAD)
        codes = np.arange(len(self.items)) if items is None else locate(self.items, several(items))
        if not len(codes):
            raise ValueError("items is empty.")
        debuts = self.posterior.debuts[codes]
        positions = range(int(debuts.min()), self._latest + 1 + ahead)
        check_memory("The trajectories", 200 * len(codes) * len(positions), "Name some items.")
        by_period = [self._moved(position)._columns(codes) for position in positions]
        which, when = np.nonzero(debuts[:, None] <= positions)
        labels = pd.Index([self.posterior.periods.label(position) for position in positions])
        table = pd.DataFrame({"item": self.items[codes[which]], "period": labels[when]})
        for name in by_period[0]:
            table[name] = np.array([columns[name] for columns in by_period])[when, which]
        return table

    def places_in(self, period: object) -> pd.Series:
        """Each item's place in a period, among those that have data by then."""
        moved = self.at(period)
        assert isinstance(moved, Fit | Estimate)
        ranks = moved.consensus()["rank"].reindex(self.items)
        present = self.posterior.debuts <= moved._position
        places: pd.Series = ranks.where(present).rank(method="min").astype("Int64")
        return places

    @property
    @abstractmethod
    def _position(self) -> int: ...

    @abstractmethod
    def _moved(self, position: int, /) -> Self: ...

    @abstractmethod
    def _columns(self, codes: Array) -> dict[str, Array]:
        """Some items' part of `trajectories` in this period."""

    @property
    def _latest(self) -> int:
        return self.posterior.periods.count - 1

    def _examined(self, data: Dataset) -> Check:
        """Against the answers of the period shown, since the others had other orders."""
        by_part = zip(data.parts, self.posterior.periods.codes, strict=True)
        parts = [part.take(periods == self._position) for part, periods in by_part]
        parts = [part for part in parts if part.row_weights.any()]
        if not parts:
            return Check(self.items, obstacle="the period shown has none")
        check = super()._examined(Dataset(parts, data.items).with_errors_by(data.errors_by))
        return replace(check, limits=(*check.limits, "other periods"))

    def _caption(self) -> str:
        return f" ({self.moment})"

    def _cautions(self) -> tuple[str, ...]:
        if self._position >= self._latest:
            return ()
        later = int((self.posterior.debuts > self._position).sum())
        note = (
            f"{later:,} of the items have no data until after "
            f"{self.posterior.periods.name(self._position)}, so their places are inferred from "
            "later periods."
        )
        return (note,) if later else ()


class DynamicFit(OverTime, ViewedFit[int]):
    """Every usual answer is for `period`: the latest, unless moved by `at` or `forecast`."""

    saved_as = "position"
    posterior: DynamicPosterior

    @property
    def _position(self) -> int:
        return self._latest if self.viewpoint is None else self.viewpoint

    def _moved(self, position: int | None, /) -> Self:
        return ViewedFit._moved(self, position)

    def _changed_draws(self, draws: Draws) -> Draws:
        if self._position == self._latest:
            return {}
        stream = new_stream(self.settings.seed, _STREAM, self._position + MAX_PERIODS)
        return self.posterior.draws_at(draws, self._position, stream)

    def _columns(self, codes: Array) -> dict[str, Array]:
        sample = self.rank_sample().of(codes)
        low, high = sample.interval()
        return {"mean_rank": sample.mean(sample.ranks), "low": low, "high": high}


class DynamicPlots(Plots):
    result: Any

    def trajectories(
        self,
        items: Iterable[Hashable] | None = None,
        *,
        of: str | None = None,
        ahead: int = 0,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Each item's path with its 95% band; by default, of the five best in `period`.

        Args:
            of: "score" (the default, where there are scores) or "rank".
            ahead: How many periods of forecast to add.
        """
        result = self.result
        items = result.consensus().index[:_ITEMS_PLOTTED] if items is None else items
        items = list(dict.fromkeys(several(items)))
        check_whole("The number of items", len(items), most=_MOST_PLOTTED)
        table = result.trajectories(items, ahead)
        choices = ("score", "rank") if "score" in table else ("rank",)
        of = of or choices[0]
        check_choice("of", of, choices)
        shown = [name for name in _COLUMNS_PLOTTED[of] if name in table]
        table = table[["item", "period", *shown]]
        figure: Figure = trajectory_chart(table, of, result.periods[-1] if ahead else None, ax)
        return figure
