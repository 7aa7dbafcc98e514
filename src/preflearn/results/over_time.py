"""A posterior over periods, which answers for one of them at a time."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.data import Dataset, Preferences
from preflearn.data.labels import locate, several
from preflearn.data.periods import MAX_PERIODS, Periods, clock_of
from preflearn.display.trajectories import trajectory_chart
from preflearn.errors import check_choice, check_whole
from preflearn.inference import Draws
from preflearn.limits import check_memory
from preflearn.results import Fit
from preflearn.results.plots import Plots
from preflearn.results.posterior import Posterior
from preflearn.results.ranks import RankSample
from preflearn.results.result import Result

_STREAM = 2**21
_ITEMS_PLOTTED, _MOST_PLOTTED = 5, 20
MOST_AHEAD = 1000


class DynamicPosterior(Posterior):
    """Its draws under the usual names, such as "consensus", are those of the latest period.

    Attributes:
        debuts: The first period in which each item has data.
    """

    periods: Periods
    debuts: Array

    @abstractmethod
    def draws_at(self, draws: Draws, position: int, stream: Array) -> Draws:
        """The draws that differ in another period. Those of both have one axis of draws."""


class OverTime(Result):
    """What posteriors and estimates of change share.

    Attributes:
        period: The period that the answers are for.
        moment: The same in words, as the title has it.
    """

    _periods: Periods
    _debuts: Array
    _position: int

    @property
    def period(self) -> Any:
        return self._periods.label(self._position)

    @property
    def periods(self) -> pd.Index:
        """Every period from the first with data to the last."""
        return self._periods.labels

    @property
    def plot(self) -> "DynamicPlots":
        """The figures: `plot.trajectories()`, and the usual ones for `period`."""
        return DynamicPlots(self)

    def main_figure(self, *, people: bool = False) -> Any:
        return self.plot.trajectories()

    def columns_used(self, part: Preferences) -> set[Hashable]:
        return super().columns_used(part) | {clock_of(part)}

    def at(self, period: Any) -> Self:
        """The same result, answering for the period that holds a time, given all the data."""
        return self._moved(self._periods.position(period))

    def forecast(self, ahead: int = 1) -> Self:
        """The same result, answering for the period that comes `ahead` after the data's last."""
        check_whole("ahead", ahead, most=MOST_AHEAD)
        return self._moved(self._periods.count - 1 + ahead)

    def trajectories(self, items: Iterable[Any] | None = None, ahead: int = 0) -> pd.DataFrame:
        """A row for each item in each period from its first with data, and `ahead` more.

        A posterior gives `mean_rank` with its 95% interval `low` to `high`, and a score model
        `score` with `score_low` and `score_high`. An estimate gives `rank` and `score`.
        """
        check_whole("ahead", ahead, least=0, most=MOST_AHEAD)
        codes = np.arange(len(self.items)) if items is None else locate(self.items, several(items))
        if not len(codes):
            raise ValueError("items is empty.")
        positions = range(int(self._debuts[codes].min()), self._periods.count + ahead)
        check_memory("The trajectories", 200 * len(codes) * len(positions), "Name some items.")
        each = [self._moved(position)._columns(codes) for position in positions]
        which, when = np.nonzero(self._debuts[codes, None] <= positions)
        labels = pd.Index([self._periods.label(position) for position in positions])
        columns = {name: np.array([one[name] for one in each])[when, which] for name in each[0]}
        return pd.DataFrame({"item": self.items[codes[which]], "period": labels[when]} | columns)

    def places_in(self, period: Any) -> pd.Series:
        """Each item's place in a period, among those that have data by then."""
        position = self._periods.position(period)
        moved: Any = self._moved(position)
        ranks = moved.consensus()["rank"].reindex(self.items)
        places: pd.Series = ranks.where(self._debuts <= position).rank(method="min").astype("Int64")
        return places

    @abstractmethod
    def _moved(self, position: int) -> Self: ...

    @abstractmethod
    def _columns(self, codes: Array) -> dict[str, Array]:
        """Some items' part of `trajectories` in this period."""

    def _name_period(self, position: int) -> None:
        self._position = position
        tense = "forecast for" if position >= self._periods.count else "shown for"
        self.moment = f"{tense} {self._periods.name(position)}"
        self.title += f" ({self.moment})"
        if later := int((self._debuts > position).sum()):
            self.notes += (
                f"{later:,} of the items have no data until after {self._periods.name(position)}"
                ", so their places are inferred from later periods.",
            )


class DynamicFit(OverTime, Fit):
    """Every usual answer is for `period`: the latest, unless moved by `at` or `forecast`."""

    posterior: DynamicPosterior

    def __init__(self, posterior: DynamicPosterior, run: Any, position: int | None = None) -> None:
        Fit.__init__(self, posterior, run)
        self._periods, self._debuts = posterior.periods, posterior.debuts
        self._name_period(self._periods.count - 1 if position is None else position)

    @property
    def draws(self) -> "MappingProxyType[str, Any]":
        return MappingProxyType(self._own_draws)

    @cached_property
    def _own_draws(self) -> Draws:
        draws = self.run.draws
        if self._position == self._periods.count - 1:
            return draws
        flat = {name: each.reshape(-1, *each.shape[2:]) for name, each in draws.items()}
        stream = new_stream(self.settings.seed, _STREAM, self._position + MAX_PERIODS)
        own = self.posterior.draws_at(flat, self._position, stream)
        for name, each in own.items():
            own[name] = each.reshape(draws[name].shape)
            own[name].flags.writeable = False
        return draws | own

    def resume(self, **settings: Any) -> Self:
        """As for any fit. The new one answers for the same period."""
        return super().resume(**settings)._moved(self._position)

    def saved_state(self) -> dict[str, Any]:
        return super().saved_state() | {"position": self._position}

    @classmethod
    def from_saved_state(cls, model: Any, data: Dataset, state: dict[str, Any]) -> Self:
        return super().from_saved_state(model, data, state)._moved(state["position"])

    def _moved(self, position: int) -> Self:
        return type(self)(self.posterior, self.run, position)

    def _columns(self, codes: Array) -> dict[str, Array]:
        sample: RankSample = self.rank_sample().of(codes)
        low, high = sample.interval()
        return {"mean_rank": sample.mean(sample.ranks), "low": low, "high": high}


class DynamicPlots(Plots):
    result: Any

    def trajectories(
        self,
        items: Iterable[Any] | None = None,
        *,
        of: str | None = None,
        ahead: int = 0,
        ax: Any = None,
    ) -> Any:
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
        check_choice("of", of := of or choices[0], choices)
        names = ["score", "score_low", "score_high"]
        if of == "rank":
            names = ["rank"] if "rank" in table else ["mean_rank", "low", "high"]
        table = table[["item", "period", *(name for name in names if name in table)]]
        return trajectory_chart(table, of, result.periods[-1] if ahead else None, ax)
