"""The figures of a result, reached as `fit.plot.heatmap()` and so on."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.labels import locate, several
from preflearn.display import charts, heatmaps
from preflearn.display.figures import Panels
from preflearn.display.respondents import Respondents
from preflearn.display.text import shortened
from preflearn.errors import check_choice, check_whole
from preflearn.results.answers import Answers, known_ranks
from preflearn.results.estimate import Estimate
from preflearn.results.fit import Fit, Prediction
from preflearn.results.normal import NORMAL_95
from preflearn.results.ranks import RankSample
from preflearn.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

USUAL_ITEMS = 200
_MOST_ITEMS = 1000
_USUAL_ASSESSORS = 40
_MOST_PANELS = 12
_ITEMS_TRACED = 3
_TITLE_LABEL_LENGTH = 60
_ASSESSOR_LABEL_LENGTH = 30


class Plots:
    """Each method returns a Matplotlib figure.

    Common arguments:
        assessor, cluster: Whose ranking, if not the whole group's.
        top: How many of the best items to show; 200 unless given.
        truth: A known ranking, as for `mean_squared_error`.
        people: Show the assessors' labels. Without it they appear by number.
        ax: Axes to draw on; a list of them for a figure with several panels.
    """

    def __init__(self, result: Result | Prediction) -> None:
        self.result = result
        self._items = result.items

    def __repr__(self) -> str:
        return f"<Plots: {', '.join(name for name in vars(Plots) if not name.startswith('_'))}>"

    def heatmap(
        self,
        assessor: Hashable = None,
        cluster: int | None = None,
        *,
        truth: Any = None,
        top: int | None = None,
        ax: Panels = None,
    ) -> "Figure":
        """The probability of each item at each rank, with a panel for each cluster of a mixture.

        With `truth`, the items are in its order and the title gives the mean squared error.
        """
        known = None if truth is None else known_ranks(truth, self._items)
        tables = {}
        for each in self._clusters(assessor, cluster):
            sample = self._answers.rank_sample(assessor, each)
            shown = self._best(sample.mean(sample.ranks) if known is None else known, top)
            title = self._whose(assessor, each)
            if known is not None:
                title += f", mse {self._answers.mean_squared_error(truth, assessor, each):.3g}"
            sample = sample.of(shown)
            last_rank = max(len(shown), int(sample.interval(0.99).max()))
            chances = sample.probabilities_up_to(last_rank)
            tables[title + self._extent(shown)] = pd.DataFrame(chances, self._items[shown])
        marks = None if known is None else pd.Series(known, self._items)
        return heatmaps.rank_chances(tables, marks, ax)

    def intervals(
        self,
        assessor: Hashable = None,
        cluster: int | None = None,
        *,
        top: int | None = None,
        ax: Panels = None,
    ) -> "Figure":
        """Each item's mean rank and 95% interval, with a mixture's clusters side by side.

        For a single estimate there are only the ranks.
        """
        if isinstance(self.result, Estimate):
            return self._estimated_ranks(self.result, cluster, top, ax)
        shown = self._best_in(self._answers.rank_sample(assessor, cluster), top)
        tables = {}
        for each in self._clusters(assessor, cluster):
            sample = self._answers.rank_sample(assessor, each).of(shown)
            values = np.column_stack([sample.mean(sample.ranks), *sample.interval()])
            tables[self._whose(assessor, each)] = pd.DataFrame(values, self._items[shown])
        whose = "Each cluster" if len(tables) > 1 else self._whose(assessor, cluster)
        title = f"{whose}: mean rank and 95% interval{self._extent(shown)}"
        return charts.intervals(tables, title, ax=ax)

    def pairwise(
        self,
        assessor: Hashable = None,
        cluster: int | None = None,
        *,
        top: int | None = None,
        ax: Panels = None,
    ) -> "Figure":
        """Who beats whom: `prefers(row, column)` for each two items."""
        sample = self._answers.rank_sample(assessor, cluster)
        shown = self._best_in(sample, top)
        table = pd.DataFrame(sample.of(shown).above(), self._items[shown], self._items[shown])
        title = f"{self._whose(assessor, cluster)}: who is above whom{self._extent(shown)}"
        return heatmaps.pairwise(table, title, ax)

    def top_k(
        self,
        k: int,
        assessors: Iterable[Hashable] | None = None,
        *,
        top: int | None = None,
        people: bool = False,
        ax: Panels = None,
    ) -> "Figure":
        """Each item's probability of being in the top `k` of the consensus and of each assessor.

        Without `assessors`, the first 40 are shown.
        """
        answers = self._answers
        if assessors is None:
            chosen = list(answers.assessors[:_USUAL_ASSESSORS])
            called = list(self._respondents.called(np.arange(len(chosen)), people))
        else:
            chosen = called = several(assessors)
        columns = [answers.top_k(k, person) for person in [None, *chosen]]
        table = pd.concat(columns, axis=1).set_axis(["Consensus", *map(str, called)], axis=1)
        shown = self._best_in(answers.rank_sample(), top)
        return heatmaps.top_k_by_assessor(table.iloc[shown], k, ax)

    def memberships(self, *, people: bool = False, ax: Panels = None) -> "Figure":
        """The probability that each assessor belongs to each cluster."""
        result = self.result
        whole = result.fit if isinstance(result, Prediction) else result
        if not isinstance(result, Answers | Estimate) or _n_clusters(whole) == 1:
            raise ValueError("There is one cluster. Fit a mixture, such as Mallows(clusters=3).")
        table = result.memberships()
        table.index = self._respondents.called(np.arange(len(table)), people)
        weighted = result is whole and whole.data.has_unequal_weights
        return heatmaps.memberships(table, whole.data.weighted_people if weighted else None, ax)

    def scores(
        self, cluster: int | None = None, *, top: int | None = None, ax: Panels = None
    ) -> "Figure":
        """Each item's score and 95% interval, for a score model's posterior or estimate."""
        values = self._scores_with_intervals()
        if cluster is not None:
            check_whole("cluster", cluster, least=0, most=len(values) - 1)
        clusters = [each or 0 for each in self._clusters(None, cluster)]
        shown = self._best(-values[clusters, :, 0].mean(axis=0), top)
        tables = {
            self._whose(None, each): pd.DataFrame(values[each, shown], self._items[shown])
            for each in clusters
        }
        title = f"Score and 95% interval{self._extent(shown)}"
        return charts.intervals(tables, title, "Score (higher is better)", ax)

    def trace(self, items: Iterable[Hashable] | None = None, *, ax: Panels = None) -> "Figure":
        """Each chain's path, for the parameters and for the ranks of `items`.

        Without `items`, the three whose ranks vary most are shown.
        """
        paths = self._parameters()
        ranks = self._fit.draws["consensus"]
        whose = ""
        if self._fit.n_clusters > 1:
            ranks = ranks[:, :, 0]
            whose = " in cluster 0"
        if items is None:
            chosen = np.argsort(-ranks.std(axis=(0, 1)), kind="stable")[:_ITEMS_TRACED]
        else:
            chosen = locate(self._items, several(items))
        names = shortened(self._items[chosen], _TITLE_LABEL_LENGTH)
        for name, item in zip(names, chosen, strict=True):
            paths[f"Rank of {name}{whose}"] = ranks[..., item]
        return charts.traces(paths, ax)

    def density(self, names: Iterable[str] | None = None, *, ax: Panels = None) -> "Figure":
        """The posterior of each of the model's `parameters()`, or of those in `names`."""
        parameters = self._parameters(names)
        if not parameters:
            raise ValueError("This model has no parameters besides those of the items.")
        return charts.densities(parameters, ax)

    def distance(
        self,
        truth: Any,
        assessor: Hashable = None,
        cluster: int | None = None,
        *,
        label: object = None,
        ax: Panels = None,
    ) -> "Figure":
        """The posterior distribution function of the footrule distance from a known ranking.

        To compare fits, draw each on the same `ax` with its own `label`.
        """
        sample = self._answers.rank_sample(assessor, cluster)
        distances = np.abs(sample.ranks - known_ranks(truth, self._items)).sum(axis=1)
        axis = "Footrule distance from the known ranking"
        return charts.cumulative(distances, sample.weights, axis, label, ax)

    @property
    def _answers(self) -> Answers:
        if not isinstance(self.result, Answers):
            raise ValueError("This plot needs a posterior, and this result is a single estimate.")
        return self.result

    @property
    def _fit(self) -> Fit:
        if not isinstance(self.result, Fit):
            raise ValueError("This plot needs the draws of a posterior, and this result has none.")
        return self.result

    @property
    def _respondents(self) -> Respondents:
        if isinstance(self.result, Prediction):
            return Respondents(self.result.individuals.data)
        return self.result.respondents()

    def _estimated_ranks(
        self, estimate: Estimate, cluster: int | None, top: int | None, ax: Panels
    ) -> "Figure":
        def ranks(cluster: int | None) -> pd.Series:
            return estimate.consensus(cluster=cluster)["rank"].reindex(self._items)

        shown = self._best(ranks(cluster).to_numpy(), top)
        tables = {}
        for each in self._clusters(None, cluster):
            own = ranks(each).iloc[shown]
            tables[self._whose(None, each)] = pd.DataFrame({"rank": own, "low": own, "high": own})
        return charts.intervals(tables, f"Estimated rank{self._extent(shown)}", ax=ax)

    def _scores_with_intervals(self) -> Array:
        """Of shape (cluster, item, 3): the score, and the two ends of its interval."""
        result = self.result
        if isinstance(result, Fit) and "scores" in result.draws:
            draws = result.draws["scores"]
            score = draws.mean(axis=(0, 1))
            low, high = np.quantile(draws, [0.025, 0.975], axis=(0, 1))
        elif isinstance(result, Estimate) and "scores" in result.values:
            score = result.values["scores"].loc[self._items].to_numpy().T
            errors = result.values.get("standard_errors")
            reach = 0 if errors is None else NORMAL_95 * errors.loc[self._items].to_numpy().T
            low = score - reach
            high = score + reach
        else:
            whole = result.fit if isinstance(result, Prediction) else result
            raise ValueError(f"{whole.model!r} gives the items no scores.")
        return np.stack([score, low, high], axis=-1).reshape(-1, len(self._items), 3)

    def _parameters(self, names: Iterable[str] | None = None) -> dict[str, Array]:
        known = self._fit.posterior.parameters(dict(self._fit.draws))
        names = list(known)[:_MOST_PANELS] if names is None else several(names)
        for name in names:
            check_choice("A parameter", name, known)
        return {name: known[name] for name in names}

    def _clusters(self, assessor: Hashable, cluster: int | None) -> list[int | None]:
        """Those to draw: every one of a mixture, unless one ranking is asked for."""
        count = _n_clusters(self.result)
        if assessor is None and cluster is None and count > 1:
            return list(range(min(count, _MOST_PANELS)))
        return [cluster]

    def _whose(self, assessor: Hashable, cluster: int | None) -> str:
        if assessor is not None:
            return f"Assessor {shortened([assessor], _ASSESSOR_LABEL_LENGTH)[0]}"
        if cluster is None:
            return "Consensus"
        if isinstance(self.result, Fit | Estimate) and self.result.n_clusters > 1:
            return f"Cluster {cluster} ({self.result.weights[cluster]:.0%})"
        return f"Cluster {cluster}"

    def _best_in(self, sample: RankSample, top: int | None) -> Array:
        return self._best(sample.mean(sample.ranks), top)

    def _best(self, ranks: Array, top: int | None) -> Array:
        top = USUAL_ITEMS if top is None else top
        check_whole("top", top, most=_MOST_ITEMS)
        return np.argsort(ranks, kind="stable")[:top]

    def _extent(self, shown: Array) -> str:
        """The end of a title, if some items are left out."""
        total = len(self._items)
        return f" (best {len(shown)} of {total:,})" if len(shown) < total else ""


def _n_clusters(result: Result | Prediction) -> int:
    return result.n_clusters if isinstance(result, Fit | Estimate) else 1
