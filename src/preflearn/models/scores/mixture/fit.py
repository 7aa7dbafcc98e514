"""The answers that Plackett-Luce posteriors give about groups."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.data import Rankings
from preflearn.data.labels import locate
from preflearn.data.ragged import rows_of
from preflearn.errors import check_positive, check_whole
from preflearn.models.scores.fit import ScoreFit
from preflearn.models.scores.mixture.ballots import Electorate, gather
from preflearn.models.scores.mixture.individuals import completed, evaluated, some_draws
from preflearn.models.scores.mixture.nonparametric import count_groups
from preflearn.results import Fit
from preflearn.results.ranks import ranks_of_scores

_RANKS_AT_ONCE = 2**18


class GroupMeasures(Fit):
    """What `choose_clusters` compares. A tie counts as an unknown order."""

    def pointwise_log_likelihood(self) -> tuple[Array, Array]:
        """Each distinct assessor's log-likelihood (columns) in some draws, and her count."""
        people = self._electorate()
        return np.array(list(self._pointwise(people))), people.ballots.counts

    def within_distance(self) -> Array:
        """Draws of the total footrule distance of the completed rankings from their consensus."""
        ballots, stream = self._electorate().ballots, new_stream(self.settings.seed)
        owners = rows_of(ballots.starts)
        people = ballots.counts[owners] * ballots.repeats
        # A ranking that very many gave is completed for only a share of them.
        fraction = min(1.0, _RANKS_AT_ONCE / (people.sum() * len(self.items)))
        copies = np.ceil(people * fraction).astype(np.int64)
        rows = np.repeat(np.arange(len(owners)), copies)
        scores, weights = some_draws(self, 40, atoms=True)
        totals, step = np.zeros(len(scores)), max(1, _RANKS_AT_ONCE // len(self.items))
        for draw, work in enumerate(evaluated(ballots, scores, weights)):
            consensus = ranks_of_scores(scores[draw])
            for some in np.split(rows, range(step, len(rows), step)):
                labels, ranks = completed(stream, ballots, work, len(consensus), owners[some], some)
                apart = np.abs(ranks - consensus[labels]).sum(axis=1)
                totals[draw] += (apart * people[some] / copies[some]).sum()
        return totals

    def _electorate(self) -> Electorate:
        return getattr(self.posterior, "electorate", None) or gather(self.data)

    def _pointwise(self, people: Electorate) -> Iterator[Array]:
        most = np.clip(4e6 / len(people.own_rows), 50, 1000)
        for work in evaluated(people.ballots, *some_draws(self, most, atoms=True)):
            yield work.values.copy()


class LuceFit(GroupMeasures, ScoreFit):
    """The posterior of a Plackett-Luce model with one group."""


class LuceMixtureFit(GroupMeasures):
    """The posterior of a mixture. Each cluster's scores are on the log scale, with mean zero."""

    @property
    def scores(self) -> pd.DataFrame:
        """The posterior mean score of each item (rows, in the data's order) in each cluster."""
        means = self.draws["scores"].mean(axis=(0, 1))
        return pd.DataFrame(means.T, self.items, self.weights.index)

    def score_table(self, cluster: int) -> pd.DataFrame:
        """A cluster's items, best first: `rank`, `score`, `sd` and 95% limits `low` and `high`."""
        check_whole("cluster", cluster, least=0, most=self.n_clusters - 1)
        draws = self.draws["scores"][:, :, cluster].reshape(-1, len(self.items))
        low, high = np.quantile(draws, [0.025, 0.975], axis=0)
        columns = {"score": draws.mean(axis=0), "sd": draws.std(axis=0, ddof=1)}
        table = pd.DataFrame(columns | {"low": low, "high": high}, self.items)
        return self.consensus(cluster=cluster)[["rank"]].join(table)

    def group_counts(self, least_share: float | None = None) -> pd.Series:
        """The posterior of the number of groups that hold `least_share` of the assessors.

        By default that is 25 people, kept between 1% and 5%. With 0, every cluster that holds
        anybody counts.
        """
        check_positive("least_share", least_share or 0, or_zero=True)
        if least_share is not None and least_share > 1:
            raise ValueError(f"least_share must be from 0 to 1, not {least_share}.")
        if "atom_members" not in self.draws:
            raise ValueError('The number of groups was given. Use clusters="nonparametric".')
        counts = pd.Series(count_groups(self.draws["atom_members"], least_share).ravel())
        shares = counts.value_counts(normalize=True).sort_index()
        return shares.rename("probability").rename_axis("groups")

    def pair_probabilities(self, a: Array, b: Array, assessors: Array | None = None) -> Array:
        """The probability that a fresh answer puts item `a` above item `b`.

        All three are positions, in `items` and in `assessors`; -1 or None is a new person.
        """
        n, people = len(self.items), self._electorate()
        pairs, which = np.unique(np.asarray(a, np.int64) * n + b, return_inverse=True)
        left, right = np.divmod(pairs, n)
        who = np.full(len(which), -1) if assessors is None else np.asarray(assessors)
        known, profiles = who >= 0, people.profiles[who[who >= 0]]
        scores, weights = some_draws(self, np.clip(3e6 / (1 + len(who)), 100, 1000), atoms=True)
        works, total = evaluated(people.ballots, scores, weights), np.zeros(len(who))
        for each, shares in zip(scores, weights, strict=True):
            wins = (1 + np.tanh((each.T[left] - each.T[right]) / 2)) / 2
            total[~known] += (wins * shares).sum(axis=1)[which[~known]]
            if len(profiles):
                own = next(works).shares[profiles, : len(shares)]
                total[known] += np.einsum("pc,pc->p", own, wins[which[known]])
        return total / len(scores)

    def win_probability(self, a: Any, b: Any, assessor: Any = None) -> float:
        """The probability that `assessor`, or else a new person, next puts `a` above `b`."""
        first, second = locate(self.items, [a, b])[:, None]
        who = None if assessor is None else locate(self.assessors, [assessor])
        return float(self.pair_probabilities(first, second, who)[0])

    def log_predictive(self, new_data: Rankings) -> Array:
        """The log probability of each row, as the answer of a new person."""
        if not isinstance(new_data, Rankings):
            raise NotImplementedError("log_predictive takes Rankings.")
        rows = np.arange(len(new_data), dtype=np.int32)
        each = new_data.replace(
            anonymous=True,
            assessor_codes=rows,
            assessors=pd.RangeIndex(len(rows)),
            counts=np.ones(len(rows), dtype=np.int64),
        )
        people = gather(self.over_items(each))
        if people.notes:
            raise NotImplementedError("Score models give no probability to positions with gaps.")
        logs = np.array(list(self._pointwise(people)))
        return np.asarray(np.logaddexp.reduce(logs)[people.profiles] - np.log(len(logs)))
