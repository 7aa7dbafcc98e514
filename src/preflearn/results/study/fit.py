"""The answers that every model of choices gives."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.data import Data, Dataset
from preflearn.data.attributes import joined_attributes
from preflearn.data.products import Products
from preflearn.data.studies import as_choices, is_study
from preflearn.display import charts
from preflearn.display.names import Names
from preflearn.display.overview import Overview
from preflearn.display.table import Table
from preflearn.errors import DataError, check_whole
from preflearn.files import FilePath
from preflearn.results.checks import Check
from preflearn.results.fit import Fit
from preflearn.results.plots import USUAL_ITEMS
from preflearn.results.study.check import ChoiceCheck, examine_choices
from preflearn.results.study.market import Market, share_table
from preflearn.results.study.overview import people_of, study_overview
from preflearn.results.study.report import write_study_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# By default an item reaches those for whom it is in the top fifth, but at most the top three.
_ITEMS_FOR_A_FAVOURITE = 5
_MOST_FAVOURITES = 3
_MARKET_NUMBERS = 4e7
_MARKET_DRAWS = (30, 250)
# Sets a random stream apart from those of the chains.
_STREAM = 2**21


class StudyFit(Fit):
    """A posterior of many people's utilities. If its data are a study, it reports as one."""

    @abstractmethod
    def utility_draws(self, n_draws: int = 100) -> Array:
        """Draws by assessors by items, the same at every call."""

    @abstractmethod
    def utilities(self) -> pd.DataFrame:
        """Each assessor's mean utilities."""

    @abstractmethod
    def utility_table(self) -> pd.DataFrame:
        """The group's `mean` utilities, from `low` to `high`, and their `spread` over people."""

    @abstractmethod
    def personal_columns(self) -> pd.DataFrame:
        """What the model adds to each assessor's row in the table of people."""

    @abstractmethod
    def model_tables(self) -> list[Table]:
        """What the model adds to a study's overview."""

    @cached_property
    def market(self) -> Market:
        """The population that the assessors stand for."""
        weights = self.data.assessor_weights
        return Market.of_sample(self._own_draws, self.data.people, weights, self.random())

    def random(self) -> np.random.Generator:
        """For what is drawn after the chains: the same at every call."""
        return generator(new_stream(self.settings.seed, _STREAM))

    @property
    def is_study(self) -> bool:
        return is_study(self.data)

    def shares(self, products: Any = None) -> pd.DataFrame:
        """The `share` of people who would pick each product, with its interval `low` to `high`.

        The shares add up to 1, and the rows are in the order given.

        Args:
            products: Some items, or by default all. After a conjoint study, a table with a row for
                each product, its attributes, and perhaps its name in `item`. A row without
                attributes is the none alternative.
        """
        names, design = Products.of(self.data, products)
        return share_table(self.market.share_draws(design), "share", names)

    def importances(self) -> pd.DataFrame:
        """Each attribute's `importance`, with its interval, largest first. They add up to 1.

        It is the range of a person's utility over the attribute's values in the study, as a share
        of all her ranges, averaged over people.
        """
        if not self.data.attributes:
            raise DataError("Importances are of attributes, and these data have items. See shares.")
        draws = self.market.importance_draws(as_choices(self.data))
        table = share_table(draws.to_numpy(), "importance", draws.columns)
        return table.sort_values("importance", ascending=False, kind="stable")

    def reach(self, k: int, top: int | None = None) -> pd.DataFrame:
        """The `k` items that together reach most people (TURF), each adding most to those above.

        `reach` is the share of people whom the item or one above it reaches, with its interval
        `low` to `high`, and `gain` is what the item adds.

        Args:
            top: An item reaches a person if it is among her best so many. By default that is a
                fifth of the items, and at most 3.
        """
        if self.data.attributes:
            raise DataError("Reach is of items, and these data have attributes. See shares.")
        if not self.utility_table()["spread"].any():
            raise DataError(
                "Reach needs each person's own tastes, and in this fit all have the same. Fit "
                "MixedLogit (--model mixed-logit)."
            )
        top = self.usual_top if top is None else top
        check_whole("k", k, most=len(self.items))
        check_whole("top", top, most=len(self.items))
        items, draws = self.market.reach_draws(k, top)
        table = share_table(draws, "reach", self.items[items])
        return table.assign(gain=np.diff(table["reach"], prepend=0))

    @property
    def usual_top(self) -> int:
        return min(int(np.ceil(len(self.items) / _ITEMS_FOR_A_FAVOURITE)), _MOST_FAVOURITES)

    def leading_table(self) -> pd.DataFrame:
        """What a study leads with, largest first: the items' shares, or else the importances."""
        if self.data.attributes:
            return self.importances()
        return self.shares().sort_values("share", ascending=False, kind="stable")

    def over_items(self, new_data: Data) -> Dataset:
        joined_attributes([self.data.attributes, Dataset(new_data).attributes])
        return super().over_items(new_data)

    def overview(self) -> Overview:
        return self.check().added_to(study_overview(self)) if self.is_study else super().overview()

    def people(
        self, count: int | None = None, *, names: Mapping[Any, str] | None = None
    ) -> pd.DataFrame:
        if not self.is_study:
            return super().people(count, names=names)
        if count is not None:
            check_whole("count", count)
        return people_of(self, Names(self.items, names)).iloc[:count]

    def main_figure(self, *, people: bool = False) -> "Figure":
        if not self.is_study:
            return super().main_figure(people=people)
        table = 100 * self.leading_table().head(USUAL_ITEMS)
        title = f"{table.columns[0].capitalize()} and 95% interval"
        return charts.intervals({title: table}, title, axis="Percent")

    def report(
        self,
        path: FilePath,
        title: str | None = None,
        *,
        names: Mapping[Any, str] | None = None,
        people: bool = False,
        segments: Overview | None = None,
    ) -> None:
        if self.is_study:
            write_study_report(self, path, title, Names(self.items, names), people, segments)
        else:
            super().report(path, title, names=names, people=people, segments=segments)

    def restore_check(self, state: dict[str, Any]) -> None:
        if self.is_study:
            self._check = ChoiceCheck.restored(state)
        else:
            super().restore_check(state)

    def _examined(self, data: Dataset) -> Check:
        if not self.is_study:
            return super()._examined(data.with_choices_ranked())
        if not self.converged:
            return ChoiceCheck(self.items, obstacle="the fit has not converged")
        return examine_choices(as_choices(data), self._own_draws)

    @cached_property
    def _own_draws(self) -> Array:
        n_numbers = len(self.data.assessors) * len(self.items)
        return self.utility_draws(int(np.clip(_MARKET_NUMBERS / n_numbers, *_MARKET_DRAWS)))
