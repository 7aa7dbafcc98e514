"""A single best answer, from maximum likelihood or from a voting rule."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.display.overview import Overview
from preflearn.errors import check_whole
from preflearn.results.checks import Check, examine
from preflearn.results.overviews import estimate_overview
from preflearn.results.ranks import RankSample
from preflearn.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Estimate(Result):
    """A consensus without a posterior.

    Args:
        ranks: Each item's rank from 1, with a row for each cluster in a mixture. Equal ranks
            are a tie.
        columns: Further columns of `consensus()`, each shaped like `ranks`.
        values: What else was estimated, such as `log_likelihood`, `alpha` or `scores`. Each is
            an attribute, and is a number, a truth value, text, or a pandas Series or table.
    """

    tag = "estimate"

    def __init__(
        self,
        model: Any,
        data: Dataset,
        title: str,
        ranks: Array,
        *,
        columns: Mapping[str, Array] | None = None,
        values: Mapping[str, Any] | None = None,
        notes: tuple[str, ...] = (),
    ) -> None:
        super().__init__(model, data, title, data.notes + notes)
        self.ranks = ranks
        self.columns = dict(columns or {})
        self.values = dict(values or {})

    @property
    def n_clusters(self) -> int:
        return 1 if self.ranks.ndim == 1 else len(self.ranks)

    def __getattr__(self, name: str) -> Any:
        values = vars(self).get("values", {})
        if name not in values:
            raise AttributeError(f"This estimate has no {name!r}. It has: {', '.join(values)}.")
        return values[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.values]

    def overview(self) -> Overview:
        return self.check().added_to(estimate_overview(self))

    def main_figure(self, *, people: bool = False) -> "Figure":
        return self.plot.scores() if "standard_errors" in self.values else self.plot.intervals()

    def consensus(self, *, cluster: int | None = None) -> pd.DataFrame:
        """The items, best first, with their `rank`.

        For a mixture without a `cluster`, the order is that of the clusters' ranks averaged by
        their weights.
        """
        if cluster is not None:
            check_whole("cluster", cluster, least=0, most=self.n_clusters - 1)
        columns = {"rank": self.ranks} | self.columns
        if self.ranks.ndim == 2 and cluster is None:
            mean = pd.Series(self.values["weights"].to_numpy() @ self.ranks)
            columns = {"rank": mean.rank(method="min").to_numpy(int), "mean_rank": mean.to_numpy()}
        elif self.ranks.ndim == 2:
            columns = {name: column[cluster] for name, column in columns.items()}
        table = pd.DataFrame(columns, index=self.items).astype({"rank": np.int64})
        return table.sort_values("rank", kind="stable")

    def saved_state(self) -> dict[str, Any]:
        notes = self.notes[len(self.data.notes) :]
        state = {"title": self.title, "ranks": self.ranks, "notes": notes}
        return state | {"columns": self.columns, "values": self.values}

    @classmethod
    def from_saved_state(cls, model: Any, data: Dataset, state: dict[str, Any]) -> Self:
        return cls(model, data, **state)

    def memberships(self) -> pd.DataFrame:
        """The probability that each assessor (rows) belongs to each cluster (columns)."""
        if "membership_table" in self.values:
            return self.values["membership_table"].copy()
        return pd.DataFrame(1.0, self.data.assessors, pd.RangeIndex(1, name="cluster"))

    def _examined(self, data: Dataset) -> Check:
        ranks = self.consensus()["rank"].reindex(self.items).to_numpy()
        return examine(data, RankSample(ranks[None]), self.model.claims(self), self.n_clusters)
