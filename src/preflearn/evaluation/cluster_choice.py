"""The outcome of trying several numbers of clusters: a table, and a recommendation."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.display import charts
from preflearn.display.overview import Overview, Presentable
from preflearn.display.respondents import Respondents
from preflearn.display.table import Table
from preflearn.errors import counted, listed
from preflearn.evaluation.continuum import Contest
from preflearn.files import FilePath
from preflearn.inference.cluster_labels import pooled_surplus
from preflearn.results import Fit

_MOST_OF_THE_GAIN = 0.9
# A smaller difference in log predictive density says little, whatever its standard error.
_SLIGHT = 4.0
_FIGURES = ("within_distance", "score", "difference", "se", "gain")


class Candidate(NamedTuple):
    """One count's fit. The rest is None if its time ran out before it began.

    Attributes:
        scores, counts: Each distinct assessor's log predictive density, and how many she is.
    """

    fit: Any
    distances: Array | None
    scores: Array | None
    counts: Array | None


class SecondOpinion(NamedTuple):
    """Whether the clusters that predict best are real groups.

    Attributes:
        contest: None if it was not held, and then `obstacle` says why.
    """

    contest: Contest | None = None
    obstacle: str = ""


class ClusterChoice(Presentable):
    """Mixtures with different numbers of clusters, compared.

    Attributes:
        clusters, best: The recommended number, and its fit. The fit of one group may be the
            default's, which holds however tastes vary.
        favoured: The number that the scores in `table` alone would give.
        fits: Every fit, by its number of clusters.
        table: For each number: the mean `within_distance`; the `score` (the leave-one-out log
            predictive density, so higher is better); its `difference` from the highest, with the
            paired standard error `se`; its share of the largest `gain` over one cluster; how many
            clusters are `empty` or `duplicates`; and whether it `converged`.
        populations: Groups against one group with varied tastes, on held-out people. Empty if
            the scores already favour one cluster.
        within_distances: For each number, draws of the assessors' total distance from their own
            cluster's consensus.
        verdict, notes: The recommendation in words, and what to know before trusting it.
    """

    def __init__(
        self,
        candidates: list[Candidate],
        without_turn: list[int],
        cap: int,
        interrupted: bool,
        second_opinion: Callable[[Fit, int], SecondOpinion],
    ) -> None:
        """`second_opinion` takes the mixture that the scores favour, and its number of groups."""
        self.fits = {each.fit.n_clusters: each.fit for each in candidates}
        scored = {each.fit.n_clusters: each for each in candidates if each.scores is not None}
        if 1 not in scored:
            # Every gain is measured from one cluster.
            scored = {}
        self.within_distances: dict[int, Any] = {c: each.distances for c, each in scored.items()}
        self.table = _scores(scored).reindex(list(self.fits)).rename_axis("clusters")
        self.table["converged"] = [fit.converged for fit in self.fits.values()]
        self.favoured, self.verdict = _recommendation(self.table.loc[list(scored)], cap)
        self.clusters = self.favoured
        self.interrupted = interrupted
        self.notes = tuple(self._notes(scored, without_turn, cap))
        self.populations = pd.DataFrame()
        if self.clusters > 1:
            self._reconsider(second_opinion)
        self.best = self.fits[self.clusters]

    def _reconsider(self, second_opinion: Callable[[Fit, int], SecondOpinion]) -> None:
        """Lower the count to the number of real groups."""
        favoured = self.favoured
        # People who share no consensus are no group.
        groups = max(favoured - int(self.table["empty"][favoured]), 1)
        reason = "all but one hold only people who share no consensus"
        if groups > 1:
            contest, obstacle = second_opinion(self.fits[favoured], groups)
            if contest is None:
                self.notes += (f"Whether the clusters are real groups was not tested: {obstacle}.",)
                return
            self.populations = contest.table
            groups = contest.groups
            rivals = "one group predicts" if groups == 1 else f"{groups} groups predict"
            reason = f"in a more flexible model {rivals} held-out people as well"
        # A count that had no score in time has no fit worth showing.
        self.clusters = min(count for count in self.within_distances if count >= groups)
        if self.clusters == favoured:
            self.verdict += " They also predict better than one group with varied tastes."
            return
        answer = "One group, with varied tastes"
        if self.clusters > 1:
            answer = f"{self.clusters} clusters recommended"
        self.verdict = (
            f"{answer}: {self._model} alone would take {favoured} clusters, but {reason}."
        )

    @property
    def _model(self) -> str:
        return type(self.fits[1].model).__name__

    @property
    def _compared(self) -> bool:
        return bool(self.within_distances) and not self.interrupted

    @property
    def fit(self) -> Any:
        """The same as `best`."""
        return self.best

    def overview(self) -> Overview:
        """That of the recommended fit, followed by the comparison."""
        whole: Overview = self.best.overview()
        facts = whole.facts | {"recommended_clusters": self.clusters}
        facts["converged"] = self.best.converged and self._compared
        tables, verdict = whole.tables + self._tables(), f"{self.verdict} {whole.verdict}"
        return replace(
            whole, tables=tables, verdict=verdict, notes=whole.notes + self.notes, facts=facts
        )

    def plot(self, ax: Any = None) -> Any:
        """Box plots of the within-cluster distance, in which to look for an elbow."""
        late = [count for count, fit in self.fits.items() if not fit.converged]
        axis = "Within-cluster distance"
        return charts.elbow(self.within_distances, axis, self.clusters, ax, late)

    def main_figure(self, *, people: bool = False) -> Any:
        return self.plot()

    def respondents(self) -> Respondents:
        return Respondents(self.best.data)

    def report(self, path: FilePath, title: str | None = None, *, people: bool = False) -> None:
        """Write the report of the recommended fit, with the comparison in it."""
        counts, *others = self._tables()
        tables = (replace(counts, caption=self.verdict), *others)
        comparison = Overview("How many groups there are", "", tables, notes=self.notes)
        if not people:
            comparison = comparison.without_labels(self.respondents())
        self.best.report(path, title, segments=comparison, people=people)

    def _tables(self) -> tuple[Table, ...]:
        def remark(row: Any) -> str:
            holds = {
                "recommended": row.Index == self.clusters,
                "not converged": not row.converged,
                f"{row.empty:.0f} empty": row.empty > 0,
                f"{row.duplicates:.0f} duplicate": row.duplicates > 0,
            }
            return ", ".join(words for words in holds if holds[words])

        shown = self.table[list(_FIGURES)].round(dict.fromkeys(_FIGURES[:4], 1))
        shown["remarks"] = [remark(row) for row in self.table.itertuples()]
        caption = f"Clusters of {self._model}; a higher score predicts new assessors better:"
        tables = (
            Table("comparison", shown, caption, shares=["gain"]),
            Table("cluster_counts", self.table, shown=False),
        )
        if self.populations.empty:
            return tables
        caption = "Groups against varied tastes, in a more flexible model, on held-out assessors:"
        return (*tables, Table("populations", self.populations.round(1), caption))

    def _notes(self, scored: dict[int, Candidate], without_turn: list[int], cap: int) -> list[str]:
        notes = []
        if rough := [count for count in scored if not self.fits[count].converged]:
            notes.append(f"The figures for {listed(rough)} clusters are rough: not converged.")
        if late := [count for count in self.fits if count not in scored] + without_turn:
            notes.append(f"Time ran out for {listed(late)} clusters before there was a score.")
        if rough or late:
            notes[-1] += " A larger max_seconds gives each count longer."
        if self.interrupted:
            notes.append(f"Interrupted, with only {listed(list(self.fits))} of 1 to {cap} fitted.")
        return notes


def _scores(scored: dict[int, Candidate]) -> pd.DataFrame:
    if not scored:
        return pd.DataFrame(columns=[*_FIGURES, "empty", "duplicates"], dtype=float)
    terms = np.array([each.scores for each in scored.values()])
    counts = np.asarray(scored[1].counts, dtype=np.float64)
    totals = (terms * counts).sum(axis=1)
    gaps = terms - terms[np.argmax(totals)]
    differences = totals - totals.max()
    errors = np.sqrt(((gaps - differences[:, None] / counts.sum()) ** 2 * counts).sum(axis=1))
    real = -differences[0] > max(2 * errors[0], _SLIGHT)
    gains = 1 - differences / differences[0] if real else np.full(len(totals), np.nan)
    distances = [np.mean(np.asarray(each.distances)) for each in scored.values()]
    columns = dict(zip(_FIGURES, [distances, totals, differences, errors, gains], strict=True))
    table = pd.DataFrame(columns, list(scored)).assign(empty=0, duplicates=0)
    for count in list(scored)[1:]:
        empty, twin = pooled_surplus(scored[count].fit.run.draws)
        table.loc[count, ["empty", "duplicates"]] = empty.sum(), (twin >= 0).sum()
    return table


def _recommendation(table: pd.DataFrame, cap: int) -> tuple[int, str]:
    """Where the score levels off or, if it never does, where most of its gain is had."""
    if table.empty:
        return 1, "The time ran out before any count of clusters was scored."
    largest = int(table.index[-1])
    if largest == 1:
        return 1, "Only one cluster was scored."
    # Counts that differ by an empty cluster score alike, and the highest of several is a lucky one.
    errors = np.where(table["empty"].shift(-1) > table["empty"], 4, 2) * table["se"]
    near = -table["difference"] <= np.maximum(errors, _SLIGHT)
    distinct = table[table["duplicates"] == 0]
    level = distinct.index[near[distinct.index]]
    if len(level) and level[0] < largest:
        count = int(level[0])
        return count, f"{counted(count, 'cluster')} recommended: more predict no better."
    enough = distinct.index[distinct["gain"] >= _MOST_OF_THE_GAIN]
    count = int(enough[0] if len(enough) else distinct["score"].idxmax())
    text = f"{counted(count, 'cluster')} recommended: "
    if not len(enough):
        return count, text + "those that predict better repeat a consensus."
    text += f"the fewest that get {_MOST_OF_THE_GAIN:.0%} of the gain over one."
    if table["score"].idxmax() == cap:
        text += f" The score is still rising at {cap}; max_clusters allows more."
    return count, text
