"""The figures of a result, reached as `fit.plot.heatmap()` and so on."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.labels import locate, several
from preflearn.display import charts
from preflearn.display.respondents import Respondents
from preflearn.display.text import shortened
from preflearn.errors import check_choice, check_whole
from preflearn.results.answers import Answers, known_ranks
from preflearn.results.ranks import RankSample

MOST_ITEMS = 200
_MOST_ASSESSORS = 40
_MOST_PANELS = 12
_Z_95 = 1.959964


class Plots:
    """Each method returns a Matplotlib figure.

    Common arguments:
        assessor, cluster: Whose ranking, if not the whole group's.
        top: How many of the best items to show; 200 unless given.
        truth: A known ranking, as for `mean_squared_error`.
        ax: Axes to draw on; a list of them for a figure with several panels.
    """

    def __init__(self, result: Any) -> None:
        self.result, self._items = result, result.items

    def __repr__(self) -> str:
        return f"<Plots: {', '.join(name for name in vars(Plots) if name[0] != '_')}>"

    def heatmap(
        self,
        assessor: Any = None,
        cluster: int | None = None,
        *,
        truth: Any = None,
        top: int | None = None,
        ax: Any = None,
    ) -> Any:
        """The probability of each item at each rank, with a panel for each cluster of a mixture.

        With `truth`, the items are in its order and the title gives the mean squared error.
        """
        known = None if truth is None else known_ranks(truth, self._items)
        tables = {}
        for each in self._clusters(assessor, cluster):
            sample, name = self._sample(assessor, each), self._whose(assessor, each)
            shown = self._best(sample.mean(sample.ranks) if known is None else known, top)
            if known is not None:
                name += f", mse {self.result.mean_squared_error(truth, assessor, each):.3g}"
            sample = sample.of(shown)
            last = max(len(shown), int(sample.interval(0.99).max()))
            table = pd.DataFrame(sample.probabilities_up_to(last), self._items[shown])
            tables[name + self._part(shown)] = table
        marks = None if known is None else pd.Series(known, self._items)
        return charts.heat_plots(tables, marks, ax)

    def intervals(
        self,
        assessor: Any = None,
        cluster: int | None = None,
        *,
        top: int | None = None,
        ax: Any = None,
    ) -> Any:
        """Each item's mean rank and 95% interval, with a mixture's clusters side by side.

        For a single estimate there are only the ranks.
        """
        if not isinstance(self.result, Answers) and hasattr(self.result, "consensus"):
            return self._single_ranks(cluster, top, ax)
        overall = self._sample(assessor, cluster)
        shown = self._best(overall.mean(overall.ranks), top)
        tables = {}
        for each in self._clusters(assessor, cluster):
            sample = self._sample(assessor, each).of(shown)
            values = np.vstack([sample.mean(sample.ranks), sample.interval()])
            tables[self._whose(assessor, each)] = pd.DataFrame(values.T, self._items[shown])
        whose = "Each cluster" if len(tables) > 1 else next(iter(tables))
        name = f"{whose}: mean rank and 95% interval{self._part(shown)}"
        return charts.intervals(tables, name, None, ax)

    def pairwise(
        self,
        assessor: Any = None,
        cluster: int | None = None,
        *,
        top: int | None = None,
        ax: Any = None,
    ) -> Any:
        """Who beats whom: `prefers(row, column)` for each two items."""
        sample = self._sample(assessor, cluster)
        shown = self._best(sample.mean(sample.ranks), top)
        table = pd.DataFrame(sample.of(shown).above(), self._items[shown], self._items[shown])
        name = f"{self._whose(assessor, cluster)}: who is above whom{self._part(shown)}"
        return charts.pairwise(table, name, ax)

    def top_k(
        self,
        k: int,
        assessors: Iterable[Any] | None = None,
        *,
        top: int | None = None,
        people: bool = False,
        ax: Any = None,
    ) -> Any:
        """Each item's probability of being in the top `k` of the consensus and of each assessor.

        Without `assessors`, the first 40 are shown, by number unless `people` is true.
        """
        sample = self._sample(None, None)
        if assessors is None:
            chosen = list(self.result.assessors[:_MOST_ASSESSORS])
            called = list(self._respondents().called(np.arange(len(chosen)), people))
        else:
            chosen = called = several(assessors)
        columns = [self.result.top_k(k, person) for person in [None, *chosen]]
        table = pd.concat(columns, axis=1).set_axis(["Consensus", *map(str, called)], axis=1)
        shown = self._best(sample.mean(sample.ranks), top)
        return charts.top_k_by_assessor(table.iloc[shown], k, ax)

    def memberships(self, *, people: bool = False, ax: Any = None) -> Any:
        """Each assessor's probability of each cluster. She is a number unless `people` is true."""
        if getattr(getattr(self.result, "fit", self.result), "n_clusters", 1) < 2:
            raise ValueError("There is one cluster. Fit a mixture, such as Mallows(clusters=3).")
        table = self.result.memberships()
        table.index = self._respondents().called(np.arange(len(table)), people)
        return charts.memberships(table, ax)

    def scores(self, cluster: int | None = None, *, top: int | None = None, ax: Any = None) -> Any:
        """Each item's score and 95% interval, for a score model's posterior or estimate."""
        result = self.result
        if "scores" in getattr(result, "draws", ()):
            draws = result.draws["scores"]
            found = [draws.mean(axis=(0, 1)), *np.quantile(draws, [0.025, 0.975], axis=(0, 1))]
        elif isinstance(getattr(result, "scores", None), pd.Series | pd.DataFrame):
            score = result.scores.loc[self._items].to_numpy().T
            errors = getattr(result, "standard_errors", None)
            reach = 0 if errors is None else _Z_95 * errors.loc[self._items].to_numpy().T
            found = [score, score - reach, score + reach]
        else:
            raise ValueError(f"{result.model!r} gives the items no scores.")
        values = np.reshape(found, (3, -1, len(self._items)))
        if cluster is not None:
            check_whole("cluster", cluster, least=0, most=values.shape[1] - 1)
        clusters = [each or 0 for each in self._clusters(None, cluster)]
        shown = self._best(-values[0, clusters].mean(axis=0), top)
        name = f"Score and 95% interval{self._part(shown)}"
        names = [self._whose(None, each) for each in clusters] if values.shape[1] > 1 else [name]
        frames = (pd.DataFrame(values[:, each, shown].T, self._items[shown]) for each in clusters)
        tables = dict(zip(names, frames, strict=True))
        return charts.intervals(tables, name, "Score (higher is better)", ax)

    def trace(self, items: Iterable[Any] | None = None, *, ax: Any = None) -> Any:
        """Each chain's path, for the parameters and for the ranks of `items`.

        Without `items`, the three whose ranks vary most are shown.
        """
        parameters, ranks = self._parameters(), self.result.draws["consensus"]
        whose = "" if ranks.ndim == 3 else " in cluster 0"
        ranks = ranks if ranks.ndim == 3 else ranks[:, :, 0]
        if items is None:
            chosen = np.argsort(-ranks.std(axis=(0, 1)), kind="stable")[:3]
        else:
            chosen = locate(self._items, several(items))
        names = shortened(self._items[chosen], 60)
        paths = {
            f"Rank of {name}{whose}": ranks[..., i] for name, i in zip(names, chosen, strict=True)
        }
        return charts.traces(parameters | paths, ax)

    def density(self, names: Iterable[str] | None = None, *, ax: Any = None) -> Any:
        """The posterior of each of the model's `parameters()`, or of those in `names`."""
        parameters = self._parameters(names)
        if not parameters:
            raise ValueError("This model has no parameters besides those of the items.")
        return charts.densities(parameters, ax)

    def distance(
        self,
        truth: Any,
        assessor: Any = None,
        cluster: int | None = None,
        *,
        label: Any = None,
        ax: Any = None,
    ) -> Any:
        """The posterior distribution function of the footrule distance from a known ranking.

        To compare fits, draw each on the same `ax` with its own `label`.
        """
        sample = self._sample(assessor, cluster)
        distances = np.abs(sample.ranks - known_ranks(truth, self._items)).sum(axis=1)
        axis = "Footrule distance from the known ranking"
        return charts.cumulative(distances, sample.weights, axis, label, ax)

    def _respondents(self) -> Respondents:
        result = self.result
        return Respondents(result.individuals.data if isinstance(result, Answers) else result.data)

    def _single_ranks(self, cluster: int | None, top: int | None, ax: Any) -> Any:
        def ranks(number: int | None) -> pd.Series:
            return self.result.consensus(cluster=number)["rank"].reindex(self._items)

        shown = self._best(ranks(cluster).to_numpy(), top)
        tables = {
            self._whose(None, each): pd.concat([ranks(each).iloc[shown]] * 3, axis=1)
            for each in self._clusters(None, cluster)
        }
        return charts.intervals(tables, f"Estimated rank{self._part(shown)}", None, ax)

    def _sample(self, assessor: Any, cluster: int | None) -> RankSample:
        if not isinstance(self.result, Answers):
            raise ValueError("This plot needs a posterior, and this result is a single estimate.")
        return self.result.rank_sample(assessor, cluster)

    def _parameters(self, names: Iterable[str] | None = None) -> dict[str, Array]:
        if not hasattr(self.result, "draws"):
            raise ValueError("This plot needs the draws of a posterior, and this result has none.")
        known = self.result.posterior.parameters(dict(self.result.draws))
        names = list(known)[:_MOST_PANELS] if names is None else several(names)
        for name in names:
            check_choice("A parameter", name, known)
        return {name: known[name] for name in names}

    def _clusters(self, assessor: Any, cluster: int | None) -> list[int | None]:
        count = getattr(self.result, "n_clusters", 1)
        every = assessor is None and cluster is None and count > 1
        return list(range(min(count, _MOST_PANELS))) if every else [cluster]

    def _whose(self, assessor: Any, cluster: int | None) -> str:
        if assessor is not None:
            return f"Assessor {shortened([assessor], 30)[0]}"
        if cluster is not None and hasattr(self.result, "weights"):
            return f"Cluster {cluster} ({self.result.weights[cluster]:.0%})"
        return "Consensus" if cluster is None else f"Cluster {cluster}"

    def _best(self, ranks: Array, top: int | None) -> Array:
        top = MOST_ITEMS if top is None else top
        check_whole("top", top, most=5 * MOST_ITEMS)
        return np.argsort(ranks, kind="stable")[:top]

    def _part(self, shown: Array) -> str:
        total = len(self._items)
        return f" (best {len(shown)} of {total:,})" if len(shown) < total else ""
